"""Where compiled kernels are kept between runs.

numba's own cache misses an edit to a callee in another file, fails without a writable folder or with
a damaged index, can pair an index with the wrong code when processes race, and imports the whole
compiler to load one function. Here each signature has one self-checking object file and there is no index.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

from crfdm.base.progress import log
from crfdm.jit import ahead, machine
from crfdm.jit.fingerprint import fingerprint
from crfdm.jit.signatures import Signature

_CHECKSUM_BYTES = 8
_LONGEST_WAIT = 30  # seconds, in case the process that is compiling a kernel has been suspended


def cache_folders() -> list[Path]:
    """The folders to read in turn. The first that is writable takes new kernels."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "crfdm")]
    users = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    # Path's own expanduser raises without a home.
    return [Path(__file__).parent / "__pycache__", Path(os.path.expanduser(users), "crfdm")]  # noqa: PTH111


def object_code(kernel: Any, signature: Signature) -> bytes:
    """A kernel's machine code, which is compiled and kept unless a folder has it or a process is at it."""
    name = _file_name(kernel, signature)
    if code := _kept(name):
        return code
    _announce_compiling()
    deadline = time.monotonic() + _LONGEST_WAIT
    while True:
        with claimed(name) as is_ours:
            if is_ours:
                ahead.start_workers(kernel, signature)
            if is_ours is not False or time.monotonic() > deadline:
                return _kept(name) or _compile(name, kernel, signature)
        time.sleep(0.01)


def compile_unless_begun(kernel: Any, signature: Signature) -> None:
    name = _file_name(kernel, signature)
    with claimed(name) as is_ours:
        if is_ours and not _kept(name):
            _compile(name, kernel, signature)


@contextmanager
def claimed(work: str, file: str = "kernels.lock") -> Iterator[bool | None]:
    """Say whether no other process has this work in hand, or None if there is no folder to share it through.

    A claim is a lock on one byte of the file, so it ends with its process.
    """
    with ExitStack() as open_files:
        is_ours = None
        for folder in cache_folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                is_ours = _lock(open_files.enter_context((folder / file).open("ab")), work)
                break
        yield is_ours


def _lock(file: BinaryIO, work: str) -> bool:
    place = xxhash.xxh32_intdigest(work.encode()) // 2
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(file.fileno(), place, os.SEEK_SET)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _kept(name: str) -> bytes | None:
    for folder in cache_folders():
        with suppress(OSError):
            content = (folder / name).read_bytes()
            if xxhash.xxh3_64_digest(content[_CHECKSUM_BYTES:]) == content[:_CHECKSUM_BYTES]:
                return content[_CHECKSUM_BYTES:]
    return None


def _compile(name: str, kernel: Any, signature: Signature) -> bytes:
    from crfdm.jit.compiler import require_numba
    from crfdm.jit.compiler.linking import compile_kernel

    require_numba()
    code = compile_kernel(kernel, signature)
    _keep(name, code)
    return code


def _file_name(kernel: Any, signature: Signature) -> str:
    setting = (sys.version, np.__version__, machine.target(), os.environ.get("NUMBA_BOUNDSCHECK"))
    variant = xxhash.xxh3_64_hexdigest(repr((setting, signature)).encode())
    return f"{kernel.__module__}.{kernel.__qualname__}-{variant}-{fingerprint(kernel, signature)}.kernel"


def _keep(name: str, code: bytes) -> None:
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            for outdated in folder.glob(f"{name.rpartition('-')[0]}-*.kernel"):
                outdated.unlink(missing_ok=True)
            # A reader that meets half a file sees a wrong checksum, and compiles for itself.
            (folder / name).write_bytes(xxhash.xxh3_64_digest(code) + code)
            return
    _warn_unwritable()


@cache
def _announce_compiling() -> None:
    # Python prints this level on standard error even for a program that has not set up logging.
    log.warning("compiling crfdm's kernels for this machine; later runs start at once")


@cache
def _warn_unwritable() -> None:
    folders = " or ".join(map(os.fspath, cache_folders()))
    log.warning(
        "cannot write to %s, so every run compiles; set NUMBA_CACHE_DIR to a writable folder", folders
    )
