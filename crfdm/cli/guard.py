"""The guard between a command's inputs and its outputs.

A command marks each argument that names a file, as `type=InputFile` or `type=OutputFile`.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from crfdm.base import CrfdmError, Identity, check_writable, identity, names_a_folder, reserving


class InputFile(str):
    """A file that the command reads. `-` is standard input."""


class OutputFile(str):
    """A file that the command writes. `-` is standard output only where it `streams`."""

    streams = may_be_folder = False
    may_replace: str | None = None


def output_file(
    *, streams: bool = False, may_be_folder: bool = False, may_replace: str | None = None
) -> type[OutputFile]:
    """`may_replace` names the argument whose file the command can update in place."""
    return type(
        "output",
        (OutputFile,),
        {"streams": streams, "may_be_folder": may_be_folder, "may_replace": may_replace},
    )


@contextmanager
def guarding(arguments: argparse.Namespace) -> Iterator[None]:
    """Refuse, before any work, an output that cannot be written or that would destroy another file in use.

    Files that only an input names, such as a template's lexicons, are refused when they are opened.
    """
    named = [
        (name, value)
        for name, values in vars(arguments).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    inputs = [(name, _input_identity(value)) for name, value in named if isinstance(value, InputFile)]
    outputs = [(name, value) for name, value in named if isinstance(value, OutputFile)]
    _check_apart([path for _, path in outputs])
    if (redirected := _stream_identity(sys.stdout)) and any(file == redirected for _, file in inputs):
        raise CrfdmError("standard output is redirected to an input file; send it to another")
    reserved = []
    for name, path in outputs:
        setattr(arguments, name, str(path))
        if (path == "-" and path.streams) or (path.may_be_folder and names_a_folder(path)):
            continue
        if path == "-":
            raise CrfdmError("this output cannot go to standard output; name a file in place of -")
        check_writable(path, [file for source, file in inputs if source != path.may_replace])
        if not any(file == identity(path) for _, file in inputs):
            reserved.append(path)
    with reserving(reserved):
        yield


def _input_identity(path: str) -> Identity | None:
    return _stream_identity(sys.stdin) if path == "-" else identity(path)


def _stream_identity(stream: IO[Any]) -> Identity | None:
    with suppress(OSError, ValueError):
        return identity(stream.fileno())
    return None


def _check_apart(outputs: list[OutputFile]) -> None:
    places = [identity(path) or Path(path).resolve() for path in outputs if path != os.devnull]
    if len(set(places)) < len(places):
        raise CrfdmError("two outputs are the same file; give them different names", outputs[-1])
