"""What a caller passes in is checked here, before any kernel or file sees it."""

import codecs
import math
import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.patterns import lazy_pattern
from crfdm.base.wording import counted

_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")
_SURROGATE = lazy_pattern("[\ud800-\udfff]")


def check_range(name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False) -> None:
    """A finite number within the bounds, or None for the default."""
    if value is not None:
        _check_number(name, value, low, high, whole)


def whole_number(name: str, value: Any, low: float, high: float = math.inf) -> int:
    """A count that has no default, as Python's own integer, which cannot overflow as numpy's do."""
    _check_number(name, value, low, high, whole=True)
    return int(value)


def _check_number(name: str, value: Any, low: float, high: float, whole: bool) -> None:
    is_number = isinstance(value, Integral) or (
        not whole and isinstance(value, Real) and math.isfinite(value)
    )
    if not (is_number and low <= value <= high):
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise CrfdmError(f"{name} must be a {'whole ' if whole else ''}number {bounds}, not {value!r:.40}")


def check_paths_fit(paths: int, tokens: int) -> None:
    """The N best paths take a label for each path and token."""
    if paths * tokens > limits.PATH_LABELS:
        raise CrfdmError(
            f"{counted(paths, 'path')} through {counted(tokens, 'token')} pass the limit of "
            f"{limits.PATH_LABELS:,} labels; ask for fewer paths, or give less text or shorter sentences"
        )


def check_path(name: str, value: Any) -> None:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in str(value):
        raise CrfdmError(f"{name} must be a file's path, not {value!r:.40}")


def as_paths(paths: Any) -> list[StrPath]:
    """One path or several, as a list."""
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    if not listed:
        raise CrfdmError("name at least one file to read")
    for path in listed:
        check_path("what is read", path)
    return listed


def as_list(place: str, value: Any, items: str) -> list[Any]:
    """Any iterable but a string, whose characters would pass for the items."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        remedy = "; wrap it in a list" if isinstance(value, str) else ""
        raise CrfdmError(f"{place} {value!r:.40}, not a list of {items}{remedy}")
    return list(value)


def is_text(text: str) -> bool:
    """Whether a string can be saved. Bytes that were read undecoded can, but no other lone surrogate."""
    try:
        text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return False
    return True


def without_surrogates(text: str) -> str:
    """Put U+FFFD for each half of a surrogate pair, such as a cut emoji leaves. Offsets stay as they are."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def check_string(place: str, text: Any) -> None:
    if not isinstance(text, str):
        remedy = "for lists of tokens, use tag" if isinstance(text, list | tuple) else 'use "" for no text'
        raise CrfdmError(f"{place} is {text!r:.40}, not a string; {remedy}")


def label_texts(place: str, labels: list[Any]) -> list[str]:
    """One sentence's labels as strings. A number is spelt out, but a missing value is no label."""
    if set(map(type, labels)) <= {str} and is_text("".join(labels)):
        return labels
    for token in (token for token, label in enumerate(labels) if not _is_label(label)):
        raise CrfdmError(
            f"{place}, token {token}: {labels[token]!r:.40} is not a label; "
            'give a string of valid text, or "?" where the label is not known'
        )
    return list(map(label_text, labels))


def label_text(label: Any) -> str:
    """A string enum is its value, not the name that it prints."""
    return str.__str__(label) if isinstance(label, str) else str(label)


def _is_label(label: Any) -> bool:
    if isinstance(label, str):
        return is_text(label)
    return not (is_missing(label) or isinstance(label, bytes | bytearray))


def is_missing(value: Any) -> bool:
    """None, or what numpy or pandas puts in an empty cell. No string is."""
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaN", "NaT", "<NA>"))


def sound_matrix(name: str, matrix: Any) -> Any:
    """The matrix, once any sparse indices are known to be in range. scipy's routines trust them."""
    format = getattr(matrix, "format", None)
    try:
        if format in ("csr", "csc", "bsr"):
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # scipy skips this if the last is 0
                raise ValueError("indptr must not fall")
        elif format == "coo":
            type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
    except ValueError as error:
        raise CrfdmError(f"{name} is not a valid sparse matrix: {error}") from error
    return matrix


def codec_name(encoding: str) -> str:
    """Python's own name for a text encoding. A byte order mark is always allowed in UTF-8."""
    try:
        "\n".encode(encoding)
        name = codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, ValueError):
        name = None
    if name is None or name in _NOT_FOR_FILES:
        raise CrfdmError(
            f"unknown encoding {encoding!r}; give `encoding` a name such as utf-8, cp1252 or euc-jp"
        )
    return name
