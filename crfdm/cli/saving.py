"""Saving a model that took time to train."""

import secrets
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
        name = f"{Path(path).name[:100]}.{secrets.token_hex(3)}.rescued"
        beside = [Path(path).parent] if Path(path).is_file() or not Path(path).exists() else []
        for folder in (*beside, Path(tempfile.gettempdir())):
            with suppress(OSError, CrfdmError):
                save(folder / name)
            if (folder / name).exists():
                raise CrfdmError(f"{cause}; the model is saved as {folder / name} instead") from error
        raise
