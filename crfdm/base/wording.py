"""Counts and lists in plain English."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """As in `1 sentence` and `1,024 sentences`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[object]) -> str:
    """Names with commas between. Those that could be taken for the list's own punctuation are quoted."""

    def spelt(name: str) -> str:
        is_plain = any(map(str.isalnum, name)) and not any(c.isspace() or c in ",'" for c in name)
        return name if is_plain else repr(name)

    return ", ".join(spelt(str(name)) for name in names)


def some_listed(names: Sequence[object], most: int = 8) -> str:
    """As `listed`, but a long list is cut short."""
    return listed(names[:most]) + (", …" if names[most:] else "")
