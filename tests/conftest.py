import io
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import crfdm
from crfdm.cli.main import main

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("CRFDM_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """shared("corpora/wnut17") is that path in the data folder; the test skips if it is absent."""

    def find(relative):
        if not (DATA / relative).exists():
            pytest.skip(f"{relative} is not in the data folder; set CRFDM_DATA")
        return DATA / relative

    return find


class Outcome(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()


@pytest.fixture
def cli(capfdbinary, monkeypatch):
    """cli("tag", "-m", path, stdin=b"...") runs a command line in this process."""

    def run(*words, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)), "utf-8"))
        capfdbinary.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        out, err = capfdbinary.readouterr()
        return Outcome(status, out, err.decode(errors="replace"))

    return run


@pytest.fixture(scope="session")
def demo_folder():
    """The folder of train.conll, dev.conll, test.conll and text.txt that ships with the package."""
    return Path(crfdm.__file__).parent / "demo_corpus"
