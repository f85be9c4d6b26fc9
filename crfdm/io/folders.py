"""The files that a folder stands for."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from crfdm.base.atomic import identity
from crfdm.base.checks import as_paths
from crfdm.base.errors import CrfdmError, StrPath

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_NOTES = ("readme", "license", "licence")


def files_in(paths: StrPath | Iterable[StrPath], *, as_text: bool = False) -> list[StrPath]:
    """The paths, with each folder replaced by the files in it and below it, in the order of their names.

    Where annotations stand beside their text, `as_text` takes the text, and otherwise the annotations.
    """
    files: list[StrPath] = []
    for path in as_paths(paths):
        if path == "-" or not Path(path).is_dir():
            files.append(path)
        elif found := _below(os.fspath(path), as_text):
            files += found
        else:
            raise CrfdmError("this folder has no file to read", path)
    if as_text:
        return files
    # The labels of `seq.in` are read with it.
    named = set(map(Path, files))
    return [
        file for file in files if Path(file).name != "seq.out" or Path(file).with_name("seq.in") not in named
    ]


def _below(folder: str, as_text: bool) -> list[str]:
    found, redirected = [], None
    # The shell makes the file that takes standard output before the command runs.
    with suppress(AttributeError, OSError, ValueError):
        redirected = identity(sys.stdout.fileno())
    for parent, folders, names in os.walk(folder, onerror=_reraise):
        folders[:] = sorted(filter(_is_shown, folders))
        files = [str(Path(parent, name)) for name in _data_files(sorted(filter(_is_shown, names)), as_text)]
        found += [file for file in files if redirected is None or identity(file) != redirected]
    return found


def _reraise(error: OSError) -> None:
    raise error


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _CLUTTER


def _data_files(names: list[str], as_text: bool) -> list[str]:
    if "seq.in" in names:
        return ["seq.in"]
    if any(name.endswith(".ann") for name in names):
        return [name for name in names if name.endswith(".txt" if as_text else ".ann")]
    return [name for name in names if as_text or not name.lower().startswith(_NOTES)]
