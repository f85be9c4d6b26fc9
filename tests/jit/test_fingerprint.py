"""A kernel's key changes with all that its machine code depends on, and with nothing else."""

import importlib
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import crfdm
from crfdm.jit.fingerprint import COMPILER, fingerprint
from crfdm.jit.signatures import signature_of

CALLEE = """
from enum import IntEnum
from typing import NamedTuple
import numpy as np
from numba import types
from numba.extending import intrinsic
from crfdm.jit.decorators import inlined, subkernel

LIMIT = 100
TABLE = np.arange(2000)
UNREAD = 300

class Pair(NamedTuple):
    left: int
    right: int

class Mode(IntEnum):
    FAST = 400

def returning(number):
    @intrinsic
    def constant(typing):
        return types.int64(), lambda context, builder, *_: context.get_constant(types.int64, number)
    return constant

constant = returning(500)

@subkernel
def step(x, shift=600):
    return step(x - 700) if x > LIMIT else Pair(x, shift).left + TABLE[x] + Mode.FAST + constant()

def uncalled():
    return 800
"""
IMPORTS = [
    ("from crfdm.trial_step import step", "step"),
    ("from .trial_step import (\n    step as other,\n)", "other"),
    ("from crfdm import trial_step as steps", "steps.step"),
    ("import crfdm.trial_step", "crfdm.trial_step.step"),
]


@pytest.fixture(params=IMPORTS, ids=lambda form: form[1])
def key(request, tmp_path, monkeypatch):
    """key(source) is that of a kernel whose callee's module has this source."""
    monkeypatch.setattr(crfdm, "__path__", [*crfdm.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    statement, name = request.param
    (tmp_path / "trial_kernel.py").write_text(f"{statement}\ndef run(x):\n    return {name}(x)\n")

    def key(source):
        (tmp_path / "trial_step.py").write_text(source)
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("crfdm.trial_kernel").run)
        finally:
            for module in ("trial_kernel", "trial_step"):
                del sys.modules[f"crfdm.{module}"], vars(crfdm)[module]

    return key


@pytest.mark.parametrize(
    "edit",
    [
        *((f"{number}00", f"{number}01") for number in (1, 4, 5, 6, 7)),
        ("arange(2000)", "arange(2000); TABLE[1000] = 0"),
        ("x - ", "x + "),
        ("left: int\n    right", "right: int\n    left"),
        ("@subkernel", "@inlined"),
        ("int64, number", "int64, -number"),
    ],
)
def test_an_edit_to_what_is_compiled_changes_the_key(key, edit):
    assert key(CALLEE.replace(*edit)) != key(CALLEE)


def test_other_edits_leave_the_key(key):
    assert key("# A comment\n" + CALLEE.replace("300", "301").replace("800", "801")) == key(CALLEE)


def test_the_order_of_an_arguments_fields_counts():
    one, other = (NamedTuple("Pair", [(name, int) for name in names]) for names in ("ab", "ba"))
    assert fingerprint(signature_of(((one(1, 2),), 3))) != fingerprint(signature_of(((other(1, 2),), 3)))


def test_every_key_holds_the_whole_compiler():
    files = Path(crfdm.__file__).parent.glob("jit/compiler/[!_]*.py")
    assert {f"compiler.{file.stem}" for file in files} == {name for name in COMPILER if "." in name}
