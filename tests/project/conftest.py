import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

FORKING = str(Path(__file__).with_name("forking.py"))


def shell_function(*command):
    return f'crfdm() {{ {shlex.join([sys.executable, *command])} "$@"; }}'


@pytest.fixture(scope="session")
def real_crfdm():
    """A line of bash after which `crfdm` starts a process of its own."""
    if sys.platform == "win32":
        pytest.skip("the examples need a POSIX shell")
    return shell_function("-m", "crfdm")


@pytest.fixture(scope="session")
def forked_crfdm(real_crfdm):
    """A line of bash after which `crfdm` is forked from a warm process, where forking is safe."""
    if sys.platform != "linux":
        yield real_crfdm
        return
    # A socket's path has room for about 100 bytes, which pytest's own folders can pass.
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/socket"
        command = [sys.executable, "-P", FORKING, "serve", address]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield shell_function("-I", "-S", FORKING, "run", address)
            finally:
                server.kill()
