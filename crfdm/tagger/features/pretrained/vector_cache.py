"""Encoded sentences on disk, so that a text is encoded once however often it is trained on."""

import math
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import xxhash

from crfdm.base.caches import cache_folder, private_database
from crfdm.base.errors import CrfdmError, warn

DEFAULT_GIGABYTES = 4.0

_CHECKSUM_BYTES = 8


def _limit_bytes() -> int:
    setting = os.environ.get("CRFDM_VECTOR_CACHE_GB") or DEFAULT_GIGABYTES
    try:
        gigabytes = float(setting)
    except ValueError:
        gigabytes = math.nan
    if not 0 <= gigabytes < math.inf:
        raise CrfdmError(f"CRFDM_VECTOR_CACHE_GB is {setting!r}; set it to a number, or to 0 for no cache")
    return int(gigabytes * 1e9)


def cache_path() -> Path:
    return cache_folder() / "vectors.sqlite"


class VectorCache:
    """Bytes by key, dropping the oldest past a size. Processes may share it.

    It only saves time, so after a fault it warns once and then holds nothing.
    """

    def __init__(self) -> None:
        self._limit = _limit_bytes()
        self._path = cache_path()
        self._database: sqlite3.Connection | None = None
        if self._limit:
            with self._giving_up_on_faults():
                self._database = private_database(
                    self._path,
                    "PRAGMA auto_vacuum = FULL;"
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE NOT NULL, content BLOB NOT NULL);",
                )

    def get(self, key: bytes) -> bytes | None:
        if self._database is not None:
            with self._giving_up_on_faults():
                for (row,) in self._database.execute("SELECT content FROM vectors WHERE key = ?", (key,)):
                    content = row[_CHECKSUM_BYTES:]
                    if xxhash.xxh3_64_digest(content) == row[:_CHECKSUM_BYTES]:
                        return content
        return None

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        if self._database is None:
            return
        rows = [(key, xxhash.xxh3_64_digest(content) + content) for key, content in entries.items()]
        with self._giving_up_on_faults(), self._database as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            oldest = "DELETE FROM vectors WHERE rowid = (SELECT min(rowid) FROM vectors)"
            while _used_bytes(database) > self._limit and database.execute(oldest).rowcount:
                pass

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    @contextmanager
    def _giving_up_on_faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            warn(
                f"encoded text is not being kept for later runs ({error}); "
                "delete this file, or set CRFDM_CACHE to a writable folder",
                self._path,
            )


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
