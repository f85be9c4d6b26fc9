"""Fail if one of the ten tasks falls below its figure in docs/results.md by more than its noise.

python -m benchmarks.regression [TASK...]
"""

import statistics
import sys
from collections.abc import Sequence

from benchmarks.atoms import TASKS
from benchmarks.pages import DOCS, RESULTS, SECTION
from benchmarks.tasks import HEADER, on_atoms, on_raw_text

# Two means of three seeds differ by 0.82 of one seed's standard deviation, so this is three such differences.
_DEVIATIONS = 2.5
# Three seeds can agree by chance, and the page rounds.
_LEAST_NOISE = 0.3


def published(page: str) -> dict[str, dict[str, str]]:
    """The cells of the page's table, by task and column."""
    [table] = (found[2] for found in SECTION.finditer(page) if found[1] == "benchmarks.tasks accuracy")
    rows = (line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("| "))
    return {row[0]: dict(zip(HEADER, row, strict=True)) for row in rows if row[0] in TASKS}


def has_fallen(cell: str, scores: Sequence[float]) -> bool:
    mean, deviation = map(float, cell.split(" ± "))
    return statistics.fmean(scores) < mean - max(_DEVIATIONS * deviation, _LEAST_NOISE)


def main(tasks: Sequence[str]) -> int:
    cells, falls = published((DOCS / RESULTS).read_text("utf-8")), 0
    for task in tasks or TASKS:
        for column, scores in (("crfdm, raw text", on_raw_text(task)), ("crfdm, atoms", on_atoms(task))):
            fell = has_fallen(cells[task][column], scores)
            verdict = "FELL from" if fell else "holds at"
            print(
                f"{task}: {column}: {statistics.fmean(scores):.1f} {verdict} {cells[task][column]}",
                flush=True,
            )
            falls += fell
    return int(falls > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
