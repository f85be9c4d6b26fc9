"""Saving a model that took time to train."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crfdm.base import CrfdmError, StrPath


def save_or_rescue(save: Callable[[StrPath], None], path: StrPath) -> None:
    """If the path fails, keep the model beside it or else in the temporary folder, and say where."""
    try:
        save(path)
    except (OSError, CrfdmError) as error:
        cause = f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        name = f"{Path(path).name[:100]}."
        beside = [Path(path).parent] if Path(path).is_file() or not Path(path).exists() else []
        for folder in (*beside, Path(tempfile.gettempdir())):
            if rescued := _rescued(save, folder, name):
                raise CrfdmError(f"{cause}; the model is saved as {rescued} instead") from error
        raise


def _rescued(save: Callable[[StrPath], None], folder: Path, prefix: str) -> Path | None:
    """Save under a new name, in a file that only its owner can read, since a model tells of its text."""
    file = None
    with suppress(OSError, CrfdmError):
        descriptor, name = tempfile.mkstemp(".rescued", prefix, folder)
        os.close(descriptor)
        save(file := Path(name))
        return file
    if file is not None:
        file.unlink(missing_ok=True)
    return None
