"""A list that waits on disk, for what must be gone through several times but need not fit in memory."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Generic, TypeVar

Kept = TypeVar("Kept")


class Spool(Generic[Kept]):
    """The first item stays in memory, so a small input touches no disk. The rest go to a nameless file."""

    def __init__(self, items: Iterable[Kept] = ()) -> None:
        self._first: list[Kept] = []
        self._file: IO[bytes] | None = None
        self._places: list[int] = []
        for item in items:
            self.append(item)

    def append(self, item: Kept) -> None:
        if not self._first:
            self._first.append(item)
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._places.append(self._file.seek(0, os.SEEK_END))
            data = memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            error.filename = "the temporary folder, which TMPDIR names"
            raise

    def __iter__(self) -> Iterator[Kept]:
        yield from self._first
        for place in self._places:
            assert self._file is not None
            self._file.seek(place)
            yield pickle.load(self._file)
