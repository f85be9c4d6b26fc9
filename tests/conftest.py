import io
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import crfdm
from crfdm.cli.main import main
from tests.warming import warm_up

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# The README's install compiles no bytecode. Unless it is kept, each test's process parses NumPy anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

DATA = Path(os.environ.get("CRFDM_DATA", Path(__file__).parents[2] / "shared"))
NO_DATA = "is not in the data folder; set CRFDM_DATA"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips, unless it lacks data")
    parser.addoption("--no-warmup", action="store_true", help="compile only the kernels that the tests call")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """This runs before xdist starts its workers."""
    config = session.config
    if hasattr(config, "workerinput") or config.option.collectonly or config.option.no_warmup:
        return
    has_workers = bool(config.option.numprocesses)
    if has_workers:
        # The workers fill the cores, so a numerical library's own threads would only spin.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    warm_up(after_edits=has_workers)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and item.config.option.no_skips and NO_DATA not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[-1]}, which --no-skips forbids"
    return report


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty folder for the caches, in place of the user's."""
    monkeypatch.setenv("CRFDM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def shared():
    """shared("corpora/wnut17") is that path in the data folder; the test skips if it is absent."""

    def find(relative):
        if not (DATA / relative).exists():
            pytest.skip(f"{relative} {NO_DATA}")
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
