"""Tables for a terminal."""

import unicodedata
from collections.abc import Container, Iterable, Sequence

from crfdm.base.terminal import printable


def format_table(rows: Iterable[Sequence[object]], *, left: Container[int] = (0,)) -> str:
    """Line up rows of cells, to the right but for the columns in `left`. Users' text stays text."""
    cells = [[printable(str(cell)).replace("\n", "\\n").replace("\t", "\\t") for cell in row] for row in rows]
    widths: dict[int, int] = {}
    for row in cells:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 0), _width(cell))

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - _width(cell))
        return cell + padding if column in left else padding + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip(" ") for row in cells)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
