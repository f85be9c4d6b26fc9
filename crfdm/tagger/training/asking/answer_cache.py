"""A teacher's answers on disk, so that no question is paid for twice."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b

from crfdm.base.caches import cache_folder, private_database
from crfdm.base.errors import CrfdmError

_TABLES = """
CREATE TABLE IF NOT EXISTS answers (
    teacher BLOB NOT NULL, question BLOB NOT NULL, labels TEXT NOT NULL, UNIQUE (teacher, question)
);
CREATE TABLE IF NOT EXISTS written (content BLOB PRIMARY KEY);
"""


def digest(value: object) -> bytes:
    return blake2b(json.dumps(value).encode(), digest_size=16).digest()


class AnswerCache:
    """One teacher's answers. Of the teacher and of each question it holds only a digest."""

    def __init__(self, database: sqlite3.Connection, identity: str) -> None:
        self._database, self._teacher = database, digest(identity)

    def answers(self) -> dict[bytes, list[str]]:
        """Return the labels by their question's digest, in the order in which they came."""
        query = "SELECT question, labels FROM answers WHERE teacher = ? ORDER BY rowid"
        return {key: json.loads(labels) for key, labels in self._database.execute(query, (self._teacher,))}

    def add(self, question: bytes, labels: Sequence[str]) -> None:
        row = self._teacher, question, json.dumps(list(labels))
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", row)

    def forget(self, questions: Iterable[bytes]) -> None:
        rows = [(self._teacher, question) for question in questions]
        with self._database:
            self._database.executemany("DELETE FROM answers WHERE teacher = ? AND question = ?", rows)

    def note_written(self, content: bytes) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO written VALUES (?)", (blake2b(content).digest(),))

    def was_written(self, content: bytes) -> bool:
        """Tell whether a file of answers is just as some run wrote it."""
        query = "SELECT 1 FROM written WHERE content = ?"
        return bool(self._database.execute(query, (blake2b(content).digest(),)).fetchall())


@contextmanager
def answer_cache(identity: str) -> Iterator[AnswerCache]:
    """Answers may cost money, so a fault here stops the run, where the vector cache would only warn."""
    path = cache_folder() / "answers.sqlite"

    def refusal(error: Exception) -> CrfdmError:
        remedy = "set CRFDM_CACHE to a writable folder, or move this file away if it is damaged"
        return CrfdmError(f"the teacher's answers cannot be kept ({error}); {remedy}", path)

    try:
        database = private_database(path, _TABLES)
    except (sqlite3.Error, OSError) as error:
        raise refusal(error) from error
    with closing(database):
        try:
            # Each answer is a transaction. It outlives the process without waiting for the disk.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            yield AnswerCache(database, identity)
        except sqlite3.Error as error:
            raise refusal(error) from error
