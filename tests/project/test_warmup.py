"""Run as a script, this rewrites the list of the calls that each job of `crfdm warmup` makes."""

import importlib
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import crfdm
from crfdm.cli import warmup
from crfdm.cli.main import main
from crfdm.jit.ahead import call_name
from crfdm.jit.kernels import Kernel
from crfdm.jit.signatures import signature_of

pytestmark = pytest.mark.slow
EXPECTED = Path(crfdm.__file__).parent / "jit/expected.txt"


def _modules_with_kernels():
    """Only these are imported, since some of the others need an extra."""
    package = Path(crfdm.__file__).parent
    for path in package.rglob("*.py"):
        if "crfdm.jit.kernels" in path.read_text("utf-8"):
            yield importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))


def _watch_warmup():
    """The lines of the list, and the kernels of every module that warmup leaves without machine code."""
    jobs, callers, run_job, call = [], defaultdict(dict), warmup.run_job, Kernel.__call__

    def watched(kernel, *arguments):
        callers[call_name(kernel, signature_of(arguments))][jobs[-1]] = None
        return call(kernel, *arguments)

    warmup.run_job, Kernel.__call__ = lambda job: jobs.append(job) or run_job(job), watched
    assert main(["warmup"]) == 0
    lines = [f"{','.join(callers[name])} {name}" for name in sorted(callers)]
    uncompiled = [
        f"{module.__name__}.{name}"
        for module in _modules_with_kernels()
        for name, value in vars(module).items()
        if isinstance(value, Kernel) and value.__module__ == module.__name__ and not value.signatures
    ]
    return {"lines": lines, "uncompiled": uncompiled}


@pytest.fixture(scope="module")
def watched():
    return json.loads(subprocess.check_output([sys.executable, "-P", __file__, "--json"]))


def test_warmup_compiles_every_kernel_and_each_call_is_listed(watched):
    assert len(watched["lines"]) > 20
    # The product calls these only from other kernels, whose cached code holds them.
    assert set(watched["uncompiled"]) <= {
        "crfdm.optim.mmd.add_block_gradient",
        "crfdm.optim.mmd.pairwise_estimate",
        "crfdm.io.columns.scanning._split_at_each_tab",
    }
    assert EXPECTED.read_text().splitlines() == watched["lines"], "run python -m tests.project.test_warmup"


if __name__ == "__main__":
    found = _watch_warmup()
    if "--json" in sys.argv:
        print(json.dumps(found))
    else:
        EXPECTED.write_text("".join(f"{line}\n" for line in found["lines"]))
        print("Warmup does not call", ", ".join(found["uncompiled"]))
