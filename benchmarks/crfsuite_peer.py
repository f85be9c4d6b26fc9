"""What a competent user of python-crfsuite would write for CRF++'s chunking template.

python -m benchmarks.crfsuite_peer train FILE MODEL pa|lbfgs
python -m benchmarks.crfsuite_peer tag FILE MODEL
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pycrfsuite

ALGORITHMS = {"pa": {"max_iterations": 10}, "lbfgs": {}}


def sentences(path: str) -> Iterator[list[list[str]]]:
    rows: list[list[str]] = []
    with Path(path).open(encoding="utf-8") as lines:
        for line in lines:
            if cells := line.split():
                rows.append(cells)
            elif rows:
                yield rows
                rows = []
    if rows:
        yield rows


def features(rows: list[list[str]]) -> list[list[str]]:
    w, p = (["_B-2", "_B-1", *(row[column] for row in rows), "_B+1", "_B+2"] for column in (0, 1))
    windows = zip(w, w[1:], w[2:], w[3:], w[4:], p, p[1:], p[2:], p[3:], p[4:], strict=False)
    return [
        [
            f"00{a}", f"01{b}", f"02{c}", f"03{d}", f"04{e}", f"05{b}/{c}", f"06{c}/{d}",
            f"10{f}", f"11{g}", f"12{h}", f"13{i}", f"14{j}",
            f"15{f}/{g}", f"16{g}/{h}", f"17{h}/{i}", f"18{i}/{j}",
            f"20{f}/{g}/{h}", f"21{g}/{h}/{i}", f"22{h}/{i}/{j}",
        ]
        for a, b, c, d, e, f, g, h, i, j in windows
    ]  # fmt: skip


def train(path: str, model: str, algorithm: str) -> None:
    trainer = pycrfsuite.Trainer(algorithm, ALGORITHMS[algorithm], verbose=False)
    for rows in sentences(path):
        trainer.append(features(rows), [row[-1] for row in rows])
    trainer.train(model)


def tag(path: str, model: str) -> None:
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    for rows in sentences(path):
        pairs = zip(rows, tagger.tag(features(rows)), strict=True)
        sys.stdout.write("".join([f"{' '.join(row)} {label}\n" for row, label in pairs]) + "\n")


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
