"""The files that a folder stands for."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from crfdm.base.atomic import identity
from crfdm.base.checks import as_paths
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.wording import counted

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_NOTES = ("readme", "license", "licence")
_PAIRED_NAME = re.compile(r"(.*?)(\.ann|\.txt|seq\.in|seq\.out)(\.gz|\.bz2|\.xz)?", re.DOTALL)
_PARTNERS = {".ann": ".txt", ".txt": ".ann", "seq.in": "seq.out", "seq.out": "seq.in"}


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
    # A pair is read together, so it counts once when both of its files are named.
    named = set(map(Path, files))
    return [
        file
        for file in files
        if role_of(file) not in (".txt", "seq.out") or Path(partner_of(file) or "") not in named
    ]


def role_of(path: StrPath) -> str | None:
    """Which half of a pair of files a name could be: `.txt` or `.ann`, `seq.in` or `seq.out`."""
    match = _PAIRED_NAME.fullmatch(os.fspath(path))
    return match[2] if match else None


def partner_of(path: StrPath) -> str | None:
    """The name of the other half, whether or not that file exists."""
    match = _PAIRED_NAME.fullmatch(os.fspath(path))
    return match[1] + _PARTNERS[match[2]] + (match[3] or "") if match else None


def _below(folder: str, as_text: bool) -> list[str]:
    found, redirected = [], None
    # The shell makes the file that takes standard output before the command runs.
    with suppress(AttributeError, OSError, ValueError):
        redirected = identity(sys.stdout.fileno())
    for parent, folders, names in os.walk(folder, onerror=_reraise):
        folders[:] = sorted(filter(_is_shown, folders))
        files = [str(Path(parent, name)) for name in sorted(filter(_is_shown, names))]
        files = [file for file in files if redirected is None or identity(file) != redirected]
        found += _data_files(files, as_text)
    return found


def _reraise(error: OSError) -> None:
    raise error


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _CLUTTER


def _data_files(files: list[str], as_text: bool) -> list[str]:
    """Of the files in one folder, those that hold the data."""
    by_role = defaultdict[str | None, list[str]](list)
    for file in files:
        by_role[role_of(file)].append(file)
    if sequences := [file for file in by_role["seq.in"] if as_text or partner_of(file) in files]:
        return sequences
    if as_text:
        return by_role[".txt"] if by_role[".ann"] else files
    if not by_role[".ann"]:
        return [file for file in files if not _is_note(file)]
    texts = set(map(partner_of, by_role[".ann"]))
    if alone := [file for file in by_role[".txt"] if file not in texts and not _is_note(file)]:
        message = (
            f"left out {counted(len(alone), 'text')} with no .ann file, of which this is the first; "
            "give a text an empty .ann file if it has no entities"
        )
        warn(message, alone[0])
    return by_role[".ann"]


def _is_note(file: str) -> bool:
    """brat's settings may stand in a folder above its documents."""
    name = Path(file).name.lower()
    return name.startswith(_NOTES) or name.endswith(".conf")
