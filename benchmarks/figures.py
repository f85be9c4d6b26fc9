"""How figures are taken and rounded."""

import statistics
import time
from collections.abc import Callable, Sequence

import crfdm


def f1(tagger: crfdm.Tagger, test: crfdm.Corpus) -> float:
    return 100 * crfdm.score(test, tagger.tag(test)).f1


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def mean_and_spread(values: Sequence[float], digits: int = 1) -> str:
    spread = f" ± {statistics.stdev(values):,.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):,.{digits}f}{spread}"


def change(difference: float) -> str:
    rounded = round(difference, 1)
    return f"{rounded:+.1f}" if rounded else "0.0"


def rough(value: float) -> str:
    """Two significant digits, which is all that a time or a speed can bear."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def ratio(value: float) -> str:
    """A ratio of times moves by a quarter between runs, so a second digit is kept only after a 1 or a 2."""
    digits = 2 if value >= 1 and f"{value:e}"[0] in "12" else 1
    return f"{float(f'{value:.{digits}g}'):,g}"
