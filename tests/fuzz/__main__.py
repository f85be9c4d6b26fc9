"""Fuzz one parser with atheris: python -m tests.fuzz HARNESS FOLDER [libFuzzer flags].

FOLDER keeps the growing corpus, and a file for each finding. Set NUMBA_BOUNDSCHECK=1, so that a
kernel's stray index is one.
"""

import importlib
import inspect
import random
import sys
from pathlib import Path

import atheris

from tests.fuzz.common import HARNESSES, accepts


def instrument_plain_functions():
    """Instrumenting on import would rewrite the kernels too, and numba could not compile them."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("crfdm.", "tomllib.")) and not name.startswith("crfdm.jit"):
            owners = [module, *(value for value in vars(module).values() if inspect.isclass(value))]
            members = (
                getattr(value, "__func__", value) for owner in owners for value in vars(owner).values()
            )
            for function in set(filter(inspect.isfunction, members)):
                if function.__code__.co_filename == module.__file__:
                    atheris.instrument_func(function)


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in HARNESSES:
        raise SystemExit(f"{__doc__}\nHarnesses: {', '.join(HARNESSES)}")
    harness = importlib.import_module(f"tests.fuzz.{sys.argv[1]}")
    folder = Path(sys.argv[2], sys.argv[1])
    corpus, scratch = folder / "corpus", folder / "scratch"
    corpus.mkdir(parents=True, exist_ok=True)
    scratch.mkdir(exist_ok=True)
    for number, seed in enumerate(harness.seeds(scratch)):
        (corpus / f"seed-{number}").write_bytes(seed)
        accepts(harness, seed, scratch)  # imports and compiles all that the runs need
    instrument_plain_functions()

    def mutate(data, most_bytes, seed):
        chooser = random.Random(seed)
        if hasattr(harness, "mutate") and chooser.random() < 0.7:
            return harness.mutate(data, chooser)[:most_bytes]
        return atheris.Mutate(data, most_bytes)

    flags = [f"-artifact_prefix={folder}/", "-max_total_time=600", "-print_final_stats=1", *sys.argv[3:]]
    arguments = [sys.argv[0], *flags, str(corpus)]
    atheris.Setup(arguments, lambda data: accepts(harness, data, scratch), custom_mutator=mutate)
    atheris.Fuzz()


main()
