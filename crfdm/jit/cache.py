"""Where compiled kernels are kept between runs.

numba's own cache misses an edit to a callee in another file, fails without a writable folder or with
a damaged index, can pair an index with the wrong code when processes race, and imports the whole
compiler to load one function. Here each signature has one self-checking file and there is no index.

This takes private names of numba's. Each is looked up where it is used, and any failure there means
only that the kernel is compiled.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash

from crfdm.base.progress import log
from crfdm.jit.fingerprint import fingerprint

_CHECKSUM_BYTES = 8


def cache_folders() -> list[Path]:
    """The folders to read in turn. The first that is writable takes new kernels."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / "crfdm"]
    try:
        from numba.misc.appdirs import user_cache_dir

        users = user_cache_dir("crfdm", appauthor=False)
    except ImportError:
        users = os.path.expanduser("~/.cache/crfdm")  # noqa: PTH111  (Path's raises without a home)
    return [Path(__file__).parent / "__pycache__", Path(users)]


def keep_between_runs(dispatcher: Any) -> None:
    """Give a kernel this cache, in the place of numba's."""
    if hasattr(dispatcher, "_cache"):
        dispatcher._cache = KernelCache(dispatcher)
    else:
        _warn_unsupported()


class KernelCache:
    """The cache of one kernel."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._replaced = dispatcher, dispatcher._cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._replaced, name)

    def _file_name(self, argument_types: Any, codegen: Any) -> str:
        versions = (sys.version, numba.__version__, np.__version__)
        setting = (versions, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        variant = xxhash.xxh3_64_hexdigest(repr((setting, [str(kind) for kind in argument_types])).encode())
        function = self._dispatcher.py_func
        code = fingerprint(self._dispatcher, *argument_types)
        return f"{function.__module__}.{function.__qualname__}-{variant}-{code}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = _unless_unsupported(lambda: self._load(sig, target_context))
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, sig: Any, cres: Any) -> None:
        _unless_unsupported(lambda: self._save(sig, cres))

    def _load(self, sig: Any, target_context: Any) -> Any:
        from numba.core.compiler import CompileResult

        name = self._file_name(sig, target_context.codegen())
        for folder in cache_folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                payload = content[_CHECKSUM_BYTES:]
                if xxhash.xxh3_64_digest(payload) != content[:_CHECKSUM_BYTES]:
                    continue
                # Only code that calls numba's runtime needs it set up, which is most of a start.
                if b"NRT_" in payload:
                    target_context.refresh()
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def _save(self, sig: Any, cres: Any) -> None:
        from numba.core.serialize import dumps

        if cres.library.has_dynamic_globals:
            return
        payload = dumps(cres._reduce())
        name = self._file_name(sig, cres.codegen)
        for folder in cache_folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                for outdated in folder.glob(f"{name.rpartition('-')[0]}-*.kernel"):
                    outdated.unlink(missing_ok=True)
                # A reader that meets half a file sees a wrong checksum, and compiles for itself.
                (folder / name).write_bytes(xxhash.xxh3_64_digest(payload) + payload)
                return
        _warn_unwritable()


def _unless_unsupported(use_private_names: Callable[[], Any]) -> Any:
    try:
        return use_private_names()
    except Exception:
        log.debug("the kernel cache failed", exc_info=True)
        _warn_unsupported()
        return None


@cache
def _announce_compiling() -> None:
    # Python prints this level on standard error even for a program that has not set up logging.
    log.warning("compiling crfdm's kernels for this machine; later runs start at once")


@cache
def _warn_unsupported() -> None:
    log.warning(
        "crfdm cannot keep its kernels with numba %s, so every run compiles; install an earlier numba",
        numba.__version__,
    )


@cache
def _warn_unwritable() -> None:
    folders = " or ".join(map(os.fspath, cache_folders()))
    log.warning(
        "cannot write to %s, so every run compiles; set NUMBA_CACHE_DIR to a writable folder", folders
    )
