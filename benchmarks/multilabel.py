"""The multi-label model on the Mulan sets: python -m benchmarks.multilabel [PART ...]

protocol   macro-F1 with 1 to 8% of the training rows labelled, beside Chang et al. (2013)
variants   the other learners, exact inference, and each kind of constraint
full       fully labelled sets, against one-vs-rest logistic regression
decoding   how often dual decomposition finds, and proves, the optimum
scale      time and memory of a semi-supervised fit on rcv1; run it on a quiet machine
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import data_path, mean_and_spread, print_table
from crfdm.inference.stars.enumeration import ExactSlave
from crfdm.inference.stars.max_product import StarSlaves
from crfdm.inference.stars.pairwise import RowRules, pair_count
from crfdm.multilabel.decoding import ROW_SWEEPS
from crfdm.multilabel.estimator import MultiLabelCRF
from crfdm.multilabel.files.examples import read_rows


class Run(NamedTuple):
    sets: list[str]
    percents: list[int]
    partitions: int | None


class Source(NamedTuple):
    files: tuple[str, ...]
    labels: str | None
    training_rows: int  # of the usual fully labelled split
    partitions: int
    published: tuple[float, float]  # semi-supervised macro-F1 with 1% and 4% labelled


SETS = {
    "scene": Source(("scene/scene-train.arff.gz", "scene/scene-test.arff.gz"), "6", 1211, 10, (55.2, 63.8)),
    "yeast": Source(("yeast/yeast_train.svm.gz", "yeast/yeast_test.svm.gz"), "14", 1500, 10, (42.9, 45.2)),
    "emotions": Source(("emotions/emotions.arff.gz",), "6", 391, 10, (51.3, 58.8)),
    "rcv1": Source(("rcv1/rcv1subset1.svm.gz",), None, 2000, 3, (30.5, 36.4)),
    "tmc2007": Source(
        ("tmc2007-500/tmc2007-500-train.arff.gz", "tmc2007-500/tmc2007-500-test.arff.gz"),
        "22",
        21519,
        2,
        (42.0, 44.1),
    ),
}

VARIANTS: dict[str, dict[str, Any]] = {
    "composite likelihood": {},
    "TSVM+": {"learner": "tsvm"},
    "CoDL+": {"learner": "codl"},
    "exact likelihood and decoding": {"learner": "exact", "decoder": "exact"},
    "input-dependent pairs": {"pairs": "input"},
    "no constraints": {"estimate": ()},
    "shares only": {"estimate": ("shares",)},
    "shares and labels a row": {"estimate": ("shares", "labels_per_row")},
}


@cache
def load(name: str, labels: int = 30) -> tuple[Any, Any]:
    """rcv1 is cut to its first 3,000 rows and commonest labels, less its faulty last feature."""
    first, *others = (data_path(f"multilabel/{file}") for file in SETS[name].files)
    head = read_rows(first, labels=SETS[name].labels)
    parts = [head, *(read_rows(path, like=head.schema) for path in others)]
    X, Y = sparse.vstack([part.features for part in parts], "csr"), np.vstack([part.truths for part in parts])
    if name == "rcv1":
        return X[:3000, :47236], Y[:3000, np.argsort(-Y[:3000].sum(axis=0), kind="stable")[:labels]]
    return (X if name == "tmc2007" else X.toarray()), Y


def partition(rows: int, percent: int, seed: int) -> list[Any]:
    """Labelled, unlabelled, validation and test rows: 49% training in all, then 21% and 30%."""
    order = np.random.default_rng(seed).permutation(rows)
    return np.split(order, [round(share * rows) for share in (0.0049 * percent, 0.49, 0.7)])


def macro_f1(
    name: str, percent: int, partitions: int, *, semi: bool = True, validated: bool = True, **options: Any
) -> list[float]:
    (X, Y), scores = load(name), []
    for seed in range(partitions):
        labelled, unlabelled, dev, test = partition(len(Y), percent, seed)
        model = MultiLabelCRF(metric="macro_f1", **options)
        model.fit(
            X[labelled],
            Y[labelled],
            X[unlabelled] if semi else None,
            *((X[dev], Y[dev]) if validated else ()),
        )
        scores.append(100 * f1_score(Y[test], model.predict(X[test]), average="macro", zero_division=0))
    return scores


def protocol(run: Run) -> None:
    def rows() -> Iterator[list[object]]:
        for name in run.sets:
            count, published = (
                run.partitions or SETS[name].partitions,
                dict(zip((1, 4), SETS[name].published, strict=True)),
            )
            for percent in run.percents:
                ours = [mean_and_spread(macro_f1(name, percent, count, semi=semi)) for semi in (False, True)]
                yield [name, f"{percent}%", count, *ours, published.get(percent, "")]

    print_table(["Set", "Labelled", "Partitions", "Supervised", "Semi-supervised", "Published"], rows())


def variants(run: Run) -> None:
    """Without smoothing, so that only the learner or the constraints differ."""
    cells = [(name, percent) for name in ("scene", "yeast") if name in run.sets for percent in (1, 4)]

    def row(title: str, **options: Any) -> list[str]:
        def cell(name: str, percent: int) -> str:
            if name == "yeast" and options.get("learner") == "exact":
                return "not run"  # its 16,384 label sets would take longer than the rest of the table
            return f"{np.mean(macro_f1(name, percent, run.partitions or 3, smoothing=False, **options)):.1f}"

        return [title, *(cell(name, percent) for name, percent in cells)]

    def rows() -> Iterator[list[str]]:
        for title, options in VARIANTS.items():
            if "estimate" not in options and title != "CoDL+":
                yield row(f"{title}, supervised", semi=False, **options)
            yield row(title, **options)
        yield row("no validation rows, supervised", semi=False, validated=False)
        yield row("no validation rows", validated=False)

    print_table(["Variant", *(f"{name} {percent}%" for name, percent in cells)], rows())


def usual_split(name: str) -> tuple[Any, Any, Any, Any]:
    (X, Y), cut = load(name), SETS[name].training_rows
    return X[:cut], Y[:cut], X[cut:], Y[cut:]


def full(run: Run) -> None:
    def row(name: str) -> list[str]:
        X, Y, X_test, Y_test = usual_split(name)
        logistic = OneVsRestClassifier(LogisticRegression(max_iter=1000))
        models = [
            MultiLabelCRF(),
            logistic,
            make_pipeline(StandardScaler(with_mean=not sparse.issparse(X)), logistic),
        ]
        return [
            name,
            *(
                f"{100 * f1_score(Y_test, model.fit(X, Y).predict(X_test), average='micro'):.1f}"
                for model in models
            ),
        ]

    print_table(["Set", "crfdm", "Logistic regression", "The same, standardised"], map(row, run.sets))


def decoding(run: Run) -> None:
    def rows() -> Iterator[list[str]]:
        for name in (name for name in ("scene", "yeast", "emotions") if name in run.sets):
            X, Y = load(name)
            size, (labelled, unlabelled, dev, test) = Y.shape[1], partition(len(Y), 4, 0)
            training, rules = np.concatenate([labelled, unlabelled]), RowRules(0, size)
            for title, options, fitted, extra in [
                ("all labelled", {}, training, None),
                ("all labelled, input-dependent pairs", {"pairs": "input"}, training, None),
                ("4% labelled", {}, labelled, X[unlabelled]),
            ]:
                model = MultiLabelCRF(**options).fit(X[fitted], Y[fitted], extra, X[dev], Y[dev])._model
                scores, none = model.scores(X[test]).shifted(model.offsets), np.zeros(size + pair_count(size))
                slaves = StarSlaves(scores, rules, ROW_SWEEPS)
                same = (slaves(none).labels == ExactSlave(scores, rules)(none).labels).all(axis=1)
                yield [name, title, f"{same.mean():.1%}", f"{np.mean(slaves.gaps == 0):.1%}"]

    print_table(["Set", "Model", "Optimal", "Proved optimal"], rows())


def _timed_fit(labels: int) -> list[object]:
    X, Y = load("rcv1", labels)
    labelled, unlabelled, dev, _ = partition(len(Y), 4, 0)
    MultiLabelCRF(schedule=[1]).fit(X[:20], Y[:20], X[20:40])  # compiles or loads the kernels
    wall, cpu = time.perf_counter(), time.process_time()
    MultiLabelCRF().fit(X[labelled], Y[labelled], X[unlabelled], X[dev], Y[dev])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [labels, f"{time.perf_counter() - wall:.0f}", f"{time.process_time() - cpu:.0f}", f"{peak:.0f}"]


def scale(run: Run) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print_table(["rcv1 labels", "Seconds", "CPU seconds", "Peak MiB"], pool.imap(_timed_fit, [30, 100]))


def main() -> None:
    parts = {part.__name__: part for part in (protocol, variants, full, decoding, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--percents", nargs="+", type=int, default=[1, 2, 4, 8], help="for the protocol")
    parser.add_argument("--partitions", type=int, help="default: 10 for the small sets, fewer for the large")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    for name in arguments.parts or parts:
        parts[name](Run(arguments.sets, arguments.percents, arguments.partitions))


if __name__ == "__main__":
    main()
