"""The error and the warning that bad input gets."""

import importlib
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any, TypeVar

StrPath = str | os.PathLike[str]
Value = TypeVar("Value")

_EXCERPT_LENGTH = 120

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


def _located(message: str, path: StrPath | None, line: int | None, excerpt: str | None) -> str:
    place = ":".join(str(part) for part in (path, line) if part is not None)
    if path is None and line is not None:
        place = f"line {line}"
    text = f"{place}: {message}" if place else message
    if excerpt is None:
        return text
    ellipsis = "..." if len(excerpt) > _EXCERPT_LENGTH else ""
    return f"{text}\n  {'' if line is None else line} | {excerpt[:_EXCERPT_LENGTH]}{ellipsis}"


class CrfdmError(ValueError):
    """Input that crfdm cannot use. The message gives the place, the cause and the remedy."""

    def __init__(
        self, message: str, path: StrPath | None = None, line: int | None = None, excerpt: str | None = None
    ) -> None:
        super().__init__(_located(message, path, line, excerpt))


class CrfdmWarning(UserWarning):
    """Input that crfdm can use, but that looks like a mistake."""


def warn(
    message: str, path: StrPath | None = None, line: int | None = None, excerpt: str | None = None
) -> None:
    """Issue a `CrfdmWarning` laid out as errors are."""
    text, held = _located(message, path, line, excerpt), _held.get()
    if held is None:
        warnings.warn(text, CrfdmWarning, stacklevel=_callers_level())
    else:
        held.append(text)


def _callers_level() -> int:
    """Return the `stacklevel`, as `warn` counts it, of the nearest code that is not crfdm's."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("crfdm", "contextlib"):
        frame, level = frame.f_back, level + 1
    return level


@contextmanager
def setting(variable: ContextVar[Any], value: Value) -> Iterator[Value]:
    """Give a context variable this value meanwhile."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def holding_warnings() -> AbstractContextManager[list[str]]:
    """Meanwhile this thread's warnings go into a list, so that they can be issued somewhere else."""
    return setting(_held, list[str]())


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CrfdmError(
            f"this needs the '{extra}' extra ({error}); in crfdm's folder, run: pip install \".[{extra}]\""
        ) from error
