"""Rows of scores and weights are padded to whole vectors."""

LANES = 8


def padded(labels: int) -> int:
    """P, the length of a row for L labels."""
    return -(-labels // LANES) * LANES
