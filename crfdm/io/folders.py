"""The files that a folder stands for."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from crfdm.base.archives import is_folder, walk
from crfdm.base.atomic import identity
from crfdm.base.binary_files import naming_damage
from crfdm.base.checks import as_paths
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.file_kinds import partner_of, role_of
from crfdm.base.patterns import lazy_pattern
from crfdm.base.progress import log
from crfdm.base.source import whole_text
from crfdm.base.wording import counted, listed

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "_success", "_metadata", "_common_metadata")
# A README, a licence, or brat's settings, which may stand in a folder above its documents.
_NOTE = lazy_pattern(
    r"(?i:(?:readme|licen[cs]e)(?:\.(?:txt|rst|html|pdf)|.*\.md)?|readme[-_.].*\.txt|.*\.conf)"
    r"|LICEN[CS]E[-.][A-Z0-9.-]+(?:\.txt)?"
)
_NAMES_SHOWN = 10


def files_in(paths: StrPath | Iterable[StrPath], *, as_text: bool = False) -> list[StrPath]:
    """The paths, with each folder replaced by the files in it and below it, in the order of their names.

    A zip archive counts as a folder, unless it is found in one.
    Where annotations stand beside their text, `as_text` takes the text, and otherwise the annotations.
    Whatever a folder holds besides is named in the log or, if it may be data, in a warning.
    """
    files: list[StrPath] = []
    for path in as_paths(paths):
        if not is_folder(path):
            files.append(path)
        elif found := _Listing(os.fspath(path), as_text).files:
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


class _Listing:
    """The data files in a folder and below it, and whatever else stands there."""

    def __init__(self, folder: str, as_text: bool) -> None:
        self.files: list[str] = []
        self._passed: list[str] = []  # plainly no data
        self._unpaired: list[str] = []
        self._texts: list[str] = []
        self._as_text = as_text
        self._walk(folder)
        self._report(folder)

    def _walk(self, folder: str) -> None:
        root, redirected = Path(folder).resolve(), None
        # The shell makes the file that takes standard output before the command runs.
        with suppress(AttributeError, OSError, ValueError):
            redirected = identity(sys.stdout.fileno())
        # A link to a folder that is read anyway, or to one above, would give the same files again.
        seen = {root, *root.parents}
        for parent, folders, names in walk(folder):
            inner = self._shown(parent, folders)
            if "dataset_dict.json" in names:  # Its test set is not to be learnt by a slip.
                splits = listed(Path(path).name for path in inner)
                raise CrfdmError(f"this dataset has the splits {splits:.200}; name the folder of one", parent)
            folders.clear()
            for path in map(Path, inner):
                real = path.resolve()
                if real in seen or (path.is_symlink() and _is_walked(real, root)):
                    self._passed.append(str(path))
                else:
                    seen.add(real)
                    folders.append(path.name)
            files = self._shown(parent, names)
            self._sort([file for file in files if redirected is None or identity(file) != redirected])

    def _shown(self, parent: str, names: list[str]) -> list[str]:
        paths = {name: str(Path(parent, name)) for name in sorted(names)}
        self._passed += [path for name, path in paths.items() if _is_hidden(name)]
        return [path for name, path in paths.items() if not _is_hidden(name)]

    def _sort(self, files: list[str]) -> None:
        """Sort the files of one folder. Where it holds pairs, they alone are its data."""
        if shards := _saved_shards(files):
            self.files += shards
            self._passed += [file for file in files if file not in shards]
            return
        present = set(files)
        pairs = [f for f in files if role_of(f) == "seq.in" and (self._as_text or partner_of(f) in present)]
        if not pairs and (pairs := [file for file in files if role_of(file) == ".ann"]) and self._as_text:
            pairs = [file for file in files if role_of(file) == ".txt"]
        self.files += pairs
        is_brat = bool(pairs) and role_of(pairs[0]) != "seq.in"
        read = {*pairs, *map(partner_of, pairs)}
        for file in (file for file in files if file not in read):
            if self._as_text and not pairs and role_of(file) != ".ann":
                self.files.append(file)
            elif _NOTE.fullmatch(name := Path(file).name) or (pairs and name == "label"):  # ATIS's intents
                self._passed.append(file)
            elif is_brat and role_of(file) == ".txt":
                self._texts.append(file)
            else:
                (self._unpaired if pairs or self._as_text else self.files).append(file)

    def _report(self, folder: str) -> None:
        def named(paths: list[str]) -> str:
            more = f" and {len(paths) - _NAMES_SHOWN:,} more" * (len(paths) > _NAMES_SHOWN)
            return listed(os.path.relpath(path, folder) for path in paths[:_NAMES_SHOWN]) + more

        if self._passed:
            log.info("%s: left out %s", folder, named(self._passed))
        for paths, noun, cause, remedy in (
            (self._texts, "text", "with no .ann file", "give a text an empty one if it has no entities"),
            (self._unpaired, "file", "beside pairs of text and annotations", "to read such a file, name it"),
        ):
            if paths:
                names = f" ({named(paths)})" * (len(paths) > 1)
                warn(f"left out {counted(len(paths), noun)} {cause}{names}; {remedy}", paths[0])


def _saved_shards(files: list[str]) -> list[str]:
    """The files of rows that Hugging Face's `save_to_disk` lists. Any others are caches, or out of date."""
    if not any(file.endswith(".arrow") for file in files):
        return []
    for state in (file for file in files if Path(file).name == "state.json"):
        with naming_damage("list of a dataset's files", state):
            listing = json.loads(whole_text(state))["_data_files"]
            return [str(Path(state).with_name(one["filename"])) for one in listing]
    return []


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _is_walked(real: Path, root: Path) -> bool:
    return real.is_relative_to(root) and not any(map(_is_hidden, real.relative_to(root).parts))
