"""A folder with an output for each input file, which a later run can finish."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from crfdm.base.atomic import atomic_write, is_partial, remove_partials
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import content_suffix, split_packing
from crfdm.io.folders import files_in

_STAMP = ".crfdm"
_SUFFIXES = {
    "conll": ".conll",
    "jsonl": ".jsonl",
    "html": ".html",
    "text": ".txt",
    "label-studio": ".json",
    "doccano": ".jsonl",
}


class Errand(NamedTuple):
    """An input's absolute path, its name below the output folder, and its bytes."""

    source: str
    name: str
    size: int


@dataclass(frozen=True)
class OutputFolder:
    """An output gets its name only once it is whole. The folder's `stamp` tells one job from another."""

    path: Path
    stamp: str

    def errands(self, inputs: Iterable[StrPath], *, as_text: bool) -> list[Errand]:
        """One for each file of the inputs. No file is opened."""
        found: dict[str, Errand] = {}
        for errand in (errand for path in inputs for errand in self._errands_of(path, as_text)):
            if (other := found.setdefault(errand.name, errand)).source != errand.source:
                raise _clash(errand, other)
        for errand in found.values():
            for name in _possible_names(errand.name) - {errand.name}:
                if name in found:
                    raise _clash(errand, found[name])
        return list(found.values())

    def unfinished(self, errands: list[Errand]) -> list[Errand]:
        """Claim the folder, and return those with no output that is as new as their input."""
        written = dict(self._written())
        if not self._is_stamped():
            if written:
                raise CrfdmError(
                    "this folder has files that were not tagged with this model and these options; "
                    "name a new folder, or empty it",
                    self.path,
                )
            self.path.mkdir(exist_ok=True)
            with atomic_write(self.path / _STAMP) as stream:
                stream.write(self.stamp.encode())

        def is_finished(errand: Errand) -> bool:
            times = [written[name] for name in _possible_names(errand.name) if name in written]
            return bool(times) and max(times) >= Path(errand.source).stat().st_mtime_ns

        return [errand for errand in errands if not (written and is_finished(errand))]

    def check_shared(self) -> None:
        """On another machine, the same path may be missing, or on that machine's own disk."""
        if not self._is_stamped():
            raise CrfdmError(
                "a worker does not see this folder; every machine needs it, and the input, at the same path",
                self.path,
            )

    def target(self, errand: Errand, format: str, *, keeps_name: bool) -> Path:
        """Where an input's output goes, as `a.txt.conll.gz` for `a.txt.gz`. Its folder is made."""
        suffix = _SUFFIXES[format]
        is_fit = keeps_name or content_suffix(errand.name) == suffix
        target = self.path / (errand.name if is_fit else suffix.join(split_packing(errand.name)))
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def tidy(self, errands: list[Errand]) -> None:
        """Remove what a killed process left of these outputs. Other runs may be at work on other files."""
        names = (name for errand in errands for name in _possible_names(errand.name))
        remove_partials(self.path, names)

    def _errands_of(self, path: StrPath, as_text: bool) -> Iterator[Errand]:
        if path == "-":
            raise CrfdmError("standard input has no name to take in the output folder; name files or folders")
        root = Path(path).absolute()
        here, there = root.resolve(), self.path.resolve()
        if here.is_relative_to(there) or there.is_relative_to(here):
            raise CrfdmError("neither this input nor the output folder may lie inside the other", path)
        start = len(os.path.join(root if root.is_dir() else root.parent, ""))  # noqa: PTH118
        for source in map(str, files_in(root, as_text=as_text)):
            status = os.stat(source)  # noqa: PTH116
            if not S_ISREG(status.st_mode):
                raise CrfdmError("only regular files can be tagged into a folder; save it as one", source)
            yield Errand(source, source[start:], status.st_size)

    def _is_stamped(self) -> bool:
        file = self.path / _STAMP
        return file.is_file() and file.read_bytes() == self.stamp.encode()

    def _written(self) -> Iterator[tuple[str, int]]:
        """Each file's name below the folder, and when it was last changed. Half-written ones are left out."""
        start = len(str(self.path)) + 1
        for parent, _, names in os.walk(self.path):
            for name in names:
                if name != _STAMP and not is_partial(name):
                    path = f"{parent}{os.sep}{name}"
                    yield path[start:], os.lstat(path).st_mtime_ns


def _possible_names(name: str) -> set[str]:
    """Which of them an output takes can depend on what is in its input."""
    parts = split_packing(name)
    return {name, *(suffix.join(parts) for suffix in _SUFFIXES.values())}


def _clash(one: Errand, other: Errand) -> CrfdmError:
    return CrfdmError(
        f"its output could take the same name as that of {other.source}; rename one", one.source
    )
