"""Where results are kept for later runs."""

import os
import sqlite3
from pathlib import Path


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("CRFDM_CACHE") or Path(home, "crfdm")).expanduser()


def private_database(path: Path, tables: str) -> sqlite3.Connection:
    """Open a database that only its owner can read, since what is made of a text gives the text away.

    SQLite gives its journal the mode of the database.
    """
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    path.chmod(0o600)
    database = sqlite3.connect(path, timeout=60)
    try:
        database.executescript(tables)
    except sqlite3.Error:
        database.close()
        raise
    return database
