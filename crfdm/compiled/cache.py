"""Where compiled kernels are kept between runs.

numba's own cache misses an edit to a callee in another file, fails without a writable folder or with
a damaged index, can pair an index with the wrong code when processes race, and imports the whole
compiler to load one function. Here each signature has one self-checking file and there is no index.
"""

import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from crfdm.progress import log

_IMPORT = re.compile(r"^from (crfdm[\w.]*) import ([\w, ]*)", re.MULTILINE)
_CHECKSUM_BYTES = 8


def cache_folders() -> list[Path]:
    """The folders to read in turn. The first that is writable takes new kernels."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / "crfdm"]
    return [Path(__file__).parent / "__pycache__", Path(user_cache_dir("crfdm", appauthor=False))]


@cache
def _source_digest(module: str) -> str:
    """A digest of a module's source and of all that it imports from this package."""
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    digests = []
    for package, names in _IMPORT.findall(source):
        submodules = [f"{package}.{name}" for name in names.split(", ") if f"{package}.{name}" in sys.modules]
        digests += [_source_digest(name) for name in submodules or [package] if name in sys.modules]
    return xxhash.xxh3_64_hexdigest("".join([source, *digests]).encode())


@cache
def _announce_compiling() -> None:
    log.info("compiling kernels for this machine; later runs start at once")


class KernelCache(NullCache):
    """The cache of one kernel, in the place of numba's."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = _source_digest(function.__module__)

    def _file_name(self, argument_types: Any, codegen: Any) -> str:
        setting = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        variant = xxhash.xxh3_64_hexdigest(repr((setting, [str(kind) for kind in argument_types])).encode())
        return f"{self._name}-{variant}-{self._source}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for folder in cache_folders():
            with suppress(OSError):
                content = (folder / self._file_name(sig, target_context.codegen())).read_bytes()
                payload = content[_CHECKSUM_BYTES:]
                if xxhash.xxh3_64_digest(payload) != content[:_CHECKSUM_BYTES]:
                    continue
                # Only code that calls numba's runtime needs it set up, which is most of a start.
                if b"NRT_" in payload:
                    target_context.refresh()
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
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
        _warn_uncached()


@cache
def _warn_uncached() -> None:
    folders = " or ".join(map(os.fspath, cache_folders()))
    log.warning(
        "cannot write to %s, so every run compiles; set NUMBA_CACHE_DIR to a writable folder", folders
    )
