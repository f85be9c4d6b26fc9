"""Starting from a zip file, without the compiler, or with a numba whose private names have gone."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import crfdm
from crfdm.jit.cache import cache_folders

pytestmark = pytest.mark.slow

PACKAGE = Path(crfdm.__file__).parent
TEMPLATES = Path(__file__).parents[2] / "feature_templates"

KERNEL = """
import numpy as np
from crfdm.jit.decorators import kernel
from crfdm.jit.rows import dot

@kernel
def square(row):
    return dot(row, row)

row = np.ones(8)
row.flags.writeable = False
print(square(row))
"""
# numba needs some of these names itself, so those are hidden from crfdm alone.
WITHOUT = {
    "modules": """
for name in ("core.caching", "core.compiler", "core.serialize", "misc.appdirs", "core.cpu"):
    hidden.add(f"numba.{name}")
""",
    "_rebuild": "del numba.core.compiler.CompileResult._rebuild",
    "_reduce": "del numba.core.compiler.CompileResult._reduce",
    "magic_tuple": "del numba.core.codegen.CPUCodegen.magic_tuple",
    "_cache": """
def only_for_numba(self):
    if not sys._getframe(1).f_globals["__name__"].startswith("numba"):
        raise AttributeError("_cache")
    return self._renamed
def keep(self, cache):
    self._renamed = cache
numba.core.dispatcher.Dispatcher._cache = property(only_for_numba, keep)
""",
    "options": """
from numba.core.cpu import CPUTargetOptions
for name in ("_nrt", "no_cfunc_wrapper", "no_cpython_wrapper", "forceinline"):
    delattr(next(base for base in CPUTargetOptions.__mro__ if name in vars(base)), name)
""",
}
HIDING = """
import builtins, sys, numba
from numba.core.registry import cpu_target
cpu_target.target_context.refresh()
hidden, plain_import = set(), builtins.__import__
def hiding_import(name, globals=None, *rest, **keywords):
    if name in hidden and globals["__name__"].startswith("crfdm"):
        raise ModuleNotFoundError(name)
    return plain_import(name, globals, *rest, **keywords)
builtins.__import__ = hiding_import
"""


def python(*words, cwd, **environment):
    variables = {name: str(value) for name, value in (os.environ | environment).items()}
    return subprocess.run([sys.executable, *words], cwd=cwd, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    first = python("-c", KERNEL, cwd=folder, NUMBA_CACHE_DIR=folder)
    assert first.stdout == "8.0\n"
    return folder, first.stderr


def test_a_library_call_says_when_it_compiles(filled_cache):
    folder, first_notice = filled_cache
    assert first_notice.startswith("compiling")
    assert python("-c", KERNEL, cwd=folder, NUMBA_CACHE_DIR=folder).stderr == ""


@pytest.mark.parametrize("name", WITHOUT)
def test_a_numba_without_a_private_name_is_only_slower(name, filled_cache, tmp_path):
    # `_rebuild` is reached only where there is something to load, and `_reduce` only where there is not.
    folder = filled_cache[0] if name == "_rebuild" else tmp_path
    run = python("-c", f"{HIDING}{WITHOUT[name]}\n{KERNEL}", cwd=tmp_path, NUMBA_CACHE_DIR=folder)
    assert run.stdout == "8.0\n", run.stderr
    assert ("every run compiles" in run.stderr) == (name != "options")


def test_the_users_cache_folder_is_found_without_numbas_help(monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setitem(sys.modules, "numba.misc.appdirs", None)
    assert cache_folders()[-1] == Path.home() / ".cache" / "crfdm"


def test_without_the_compiler_one_line_names_the_cause(demo_folder):
    run = python("-m", "crfdm", "convert", "dev.conll", "--check", cwd=demo_folder, NUMBA_DISABLE_JIT=1)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert "unset NUMBA_DISABLE_JIT" in line


@pytest.mark.parametrize("templates", ["crfdm/feature_templates", "feature_templates", None])
def test_a_zipped_package_trains_or_says_what_it_lacks(templates, demo_folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "crfdm.zip", "w") as archive:
        for file in PACKAGE.rglob("*.py"):
            archive.write(file, file.relative_to(PACKAGE.parent))
        for file in TEMPLATES.iterdir() if templates else ():
            archive.write(file, f"{templates}/{file.name}")
    script = f"""
import crfdm
from crfdm.jit import cache
assert ".zip" in crfdm.__file__
folders = [*cache.cache_folders(), cache.Path({str(cache_folders()[0])!r})]  # The last is warm.
cache.cache_folders = lambda: folders
crfdm.train(crfdm.read({str(demo_folder / "dev.conll")!r})).save("model")
print(len(crfdm.load("model").tag([["Paris"]])))
"""
    run = python("-c", script, cwd=tmp_path, PYTHONPATH="crfdm.zip", XDG_CACHE_HOME=tmp_path)
    if templates:
        assert run.stdout == "1\n", run.stderr
    else:
        assert "lacks the built-in templates" in run.stderr.splitlines()[-1]
