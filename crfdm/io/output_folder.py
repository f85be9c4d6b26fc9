"""A folder with an output for each input file, which a later run can finish."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO, NamedTuple, cast

import xxhash

from crfdm.base.archives import is_member
from crfdm.base.atomic import is_partial, remove_partials, revision
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.file_kinds import partner_of
from crfdm.base.locking import locked
from crfdm.base.sink import open_output
from crfdm.base.source import content_suffix, open_bytes, split_packing
from crfdm.base.wording import counted
from crfdm.io.folder_journal import JOURNAL, Entry, Journal
from crfdm.io.folders import files_in
from crfdm.io.formats import FORMATS, output_formats

_SUFFIXES = {format: FORMATS[format].suffixes[0] for format in output_formats("tag")}


class Task(NamedTuple):
    """An input's absolute path, its name below the output folder, its bytes, and its journal entries."""

    source: str
    name: str
    size: int
    earlier: tuple[Entry, ...] = ()


class _AlreadyWrittenError(Exception):
    """Gives up a new output, because the file in its place already stands for it."""


class _DigestingStream:
    def __init__(self, stream: BinaryIO) -> None:
        self.digest, self._stream, self.flush = xxhash.xxh3_128(), stream, stream.flush

    def write(self, data: bytes) -> int:
        self.digest.update(data)
        return self._stream.write(data)


@dataclass(frozen=True)
class OutputFolder:
    """An output gets its name only once it is whole. The folder's `stamp` tells one job from another."""

    path: Path
    stamp: str

    def tasks(self, inputs: Iterable[StrPath], *, as_text: bool) -> list[Task]:
        """One for each file of the inputs. No file is opened."""
        found: dict[str, Task] = {}
        for task in (task for path in inputs for task in self._tasks_of(path, as_text)):
            if (other := found.setdefault(task.name, task)).source != task.source:
                raise _clash(task, other)
        for task in found.values():
            for name in _possible_names(task.name) - {task.name}:
                if name in found:
                    raise _clash(task, found[name])
        return list(found.values())

    @property
    def journal(self) -> Journal:
        return Journal(self.path, self.stamp)

    @contextmanager
    def claimed(self, tasks: list[Task]) -> Iterator[list[Task]]:
        """Hold the folder against other runs. The tasks come back with what earlier runs did for them."""
        self.path.mkdir(exist_ok=True)
        with locked(self.path):
            if not self.journal.is_ours():
                if self._has_files():
                    raise CrfdmError(
                        "this folder has files that were not tagged with this model and these options; "
                        "name a new folder, or empty it",
                        self.path,
                    )
                self.journal.rewrite({})
            entries = self.journal.entries()
            yield [
                task._replace(earlier=tuple(filter(None, map(entries.get, _possible_names(task.name)))))
                for task in tasks
            ]

    def check_shared(self) -> None:
        """On another machine, the same path may be missing, or on that machine's own disk."""
        if not self.journal.is_ours():
            raise CrfdmError(
                "a worker does not see this folder; every machine needs it, and the input, at the same path",
                self.path,
            )

    def fulfil(
        self, task: Task, name: Callable[[], str], write: Callable[[BinaryIO], None]
    ) -> tuple[Entry, bool]:
        """Write an input's output, unless it has one from these very bytes. Also return whether it is new."""
        files = [file for file in (task.source, partner_of(task.source)) if file and Path(file).is_file()]
        revisions = list(map(revision, files))
        read = " ".join(map(_digest, files))
        for entry in task.earlier:
            if (entry.source, entry.read) == (task.source, read) and (self.path / entry.output).is_file():
                return entry, False
        target = self.path / (output := name())
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(_AlreadyWrittenError), open_output(target) as stream:
            write(cast(BinaryIO, digesting := _DigestingStream(stream)))
            if revisions != list(map(revision, files)):
                raise CrfdmError("this file changed while it was being tagged", task.source)
            entry = Entry(output, task.source, read, digesting.digest.hexdigest())
            if target.is_file():
                _check_replaceable(target, entry, {one.output: one for one in task.earlier}.get(output))
        return entry, True

    def tidy(self, tasks: list[Task], current: set[str]) -> None:
        """Remove what killed processes left, and name the outputs that their inputs no longer bear out."""
        remove_partials(self.path, (name for task in tasks for name in _possible_names(task.name)))
        entries = {
            name: entry
            for name, entry in self.journal.entries().items()
            if name in current or (self.path / name).exists()
        }
        self.journal.rewrite(entries)
        sources = {task.source for task in tasks}
        others = (entries[name] for name in sorted(entries.keys() - current))
        if stale := [one for one in others if one.source in sources or not Path(one.source).exists()]:
            message = f"kept {counted(len(stale), 'output')} whose input has since changed or gone"
            warn(message + ", of which this is the first" * (len(stale) > 1), self.path / stale[0].output)

    def _tasks_of(self, path: StrPath, as_text: bool) -> Iterator[Task]:
        if path == "-":
            raise CrfdmError("standard input has no name to take in the output folder; name files or folders")
        root = Path(path).absolute()
        here, there = root.resolve(), self.path.resolve()
        if here.is_relative_to(there) or there.is_relative_to(here):
            raise CrfdmError("neither this input nor the output folder may lie inside the other", path)
        start = len(os.path.join(root if root.is_dir() else root.parent, ""))  # noqa: PTH118
        for source in map(str, files_in(root, as_text=as_text)):
            if is_member(source):
                message = "an archive's files, and a named sheet, cannot be tagged into a folder"
                raise CrfdmError(f"{message}; unpack the archive, or write one file", path)
            status = os.stat(source)  # noqa: PTH116
            if not S_ISREG(status.st_mode):
                raise CrfdmError("only regular files can be tagged into a folder; save it as one", source)
            yield Task(source, source[start:], status.st_size)

    def _has_files(self) -> bool:
        """The journal, its lock and half-written files do not count."""
        names = (name for _, _, own in os.walk(self.path) for name in own)
        return any(not (name.startswith(JOURNAL) or is_partial(name)) for name in names)


def output_name(task: Task, format: str, *, keeps_name: bool) -> str:
    """The name of an input's output below the folder, as `a.txt.conll.gz` for `a.txt.gz`."""
    if keeps_name or content_suffix(task.name) == _SUFFIXES[format]:
        return task.name
    return _SUFFIXES[format].join(split_packing(task.name))


def _check_replaceable(target: Path, new: Entry, old: Entry | None) -> None:
    """An output is replaced only if nobody has edited it, and if it is not another input's of that name."""
    if old and old.written == new.written:
        raise _AlreadyWrittenError
    # A run that was killed may not have recorded its last outputs.
    if (found := _digest(target, open_bytes)) == new.written:
        raise _AlreadyWrittenError
    if old is None or found != old.written:
        message = "this file is not as it was written, and its input now gives another; move it or delete it"
        raise CrfdmError(message, target)
    if old.source != new.source and old.read != new.read and Path(old.source).exists():
        raise CrfdmError(f"this is the output of {old.source}; name another folder, or delete it", target)


def _digest(path: StrPath, opener: Callable[[StrPath], Any] = FileIO) -> str:
    with opener(path) as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def _possible_names(name: str) -> set[str]:
    """Which of them an output takes can depend on what is in its input."""
    parts = split_packing(name)
    return {name, *(suffix.join(parts) for suffix in _SUFFIXES.values())}


def _clash(one: Task, other: Task) -> CrfdmError:
    return CrfdmError(
        f"its output could take the same name as that of {other.source}; rename one", one.source
    )
