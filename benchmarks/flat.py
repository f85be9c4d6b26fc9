"""Distribution matching on flat data: the paper's Table 1, its Figure 2, and scaling."""

import argparse
import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler

from benchmarks.common import data_path
from benchmarks.figures import mean_and_spread, rough
from benchmarks.pages import PAPERS, Benchmark, Rows
from crfdm import TransductiveClassifier

# The file, training sizes, and the published error with matching. The paper's size m may count the
# training half (vehicle has 2m rows) or both halves (svmguide2 has m), so both readings are run.
MULTICLASS = {
    "usps": ("usps-test.svm.gz", (730, 365), 0.125),
    "satimage": ("satimage.scale.gz", (620, 310), 0.186),
    "segment": ("segment.scale.gz", (693, 346), 0.206),
    "svmguide2": ("svmguide2", (195,), 0.256),
    "vehicle": ("vehicle.scale", (423, 211), 0.333),
}
BINARY = {
    "breast-cancer": "breast-cancer_scale",
    "diabetes": "diabetes_scale",
    "german": "german.numer.gz",
    "heart": "heart_scale",
    "ionosphere": "ionosphere_scale",
    "sonar": "sonar.txt",
    "splice": "splice.txt.gz",
    "svmguide3": "svmguide3.gz",
}
VARIANTS = {"default": {}, "paper": {"loss": "hinge", "mmd_form": "paper"}}
LOGISTIC, HINGE = ("Logistic", "Logistic, block matching"), ("Hinge", "Hinge, the paper's matching")

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--repeats", type=int, default=5, help="random splits of each set")
benchmark.flag(
    "--rows", type=int, nargs="+", default=[50_000, 200_000, 800_000, 3_200_000], help="for scaling"
)


def halves(file: str, rows: int | None, repeats: int) -> Iterator[list[Any]]:
    """Training and test features, and then their labels, for each split."""
    features, labels = load_svmlight_file(str(data_path(f"flat/{file}")))
    features = features.toarray()[:, 1 if file.startswith("breast") else 0 :]  # Its first feature is an id.
    features, rows = StandardScaler().fit_transform(features), rows or len(labels) // 2
    for seed in range(repeats):
        yield train_test_split(features, labels, train_size=rows, test_size=rows, random_state=seed)


def errors(file: str, rows: int | None, repeats: int, **options: Any) -> tuple[list[float], list[float]]:
    """Test errors without and with matching. The test half is the unlabelled set."""
    induction, transduction = [], []
    for seed, (train, test, known, wanted) in enumerate(halves(file, rows, repeats)):
        plain = TransductiveClassifier(random_state=seed, **options).fit(train, known)
        matched = TransductiveClassifier(alpha=plain.alpha_, random_state=seed, **options)
        induction.append(1 - plain.score(test, wanted))
        transduction.append(1 - matched.fit(train, known, test).score(test, wanted))
    return induction, transduction


@benchmark.table(
    PAPERS, "Sets with several classes", ["Set", "Training rows", *LOGISTIC, *HINGE, "Published"]
)
def multiclass(flags: argparse.Namespace) -> Rows:
    """Each set is standardised and split in two at random, and the test half is also the unlabelled set. Each
    figure is the mean test error of `TransductiveClassifier` over five splits. The logistic loss with block
    matching is its default, and the hinge loss is the paper's. The published error is with matching.
    """
    for name, (file, sizes, published) in MULTICLASS.items():
        for rows in sizes:
            runs = [errors(file, rows, flags.repeats, **options) for options in VARIANTS.values()]
            yield [name, rows, *(mean_and_spread(values, 3) for run in runs for values in run), published]


@benchmark.table(
    PAPERS, "The two closest sets", ["Set", "Training rows", *LOGISTIC, "Its range", "Peer", "Published"]
)
def closest(flags: argparse.Namespace) -> Rows:
    """The smaller sizes are run on 20 splits. The range is from the best split to the worst. The peer is
    scikit-learn's logistic regression, with C chosen by cross-validation on the training half.
    """
    peer = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.03, 0.3, 3, 30]})
    for name in ("usps", "satimage"):
        (file, (_, rows), published), splits = MULTICLASS[name], 4 * flags.repeats
        plain, matched = errors(file, rows, splits)
        theirs = [1 - peer.fit(X, y).score(test, wanted) for X, test, y, wanted in halves(file, rows, splits)]
        ours, span = (
            (mean_and_spread(run, 3) for run in (plain, matched)),
            f"{min(matched):.3f} to {max(matched):.3f}",
        )
        yield [name, rows, *ours, span, mean_and_spread(theirs, 3), published]


def verdict(induction: list[float], transduction: list[float]) -> str:
    """A win or loss by the mean, starred if a one-sided paired t-test at 95% agrees."""
    gain = np.subtract(induction, transduction)
    if abs(gain.mean()) < 5e-4:
        return "tie"
    sure = gain.std() == 0 or stats.ttest_1samp(gain, 0).pvalue < 0.1
    return ("win" if gain.mean() > 0 else "loss") + ("*" if sure else "")


@benchmark.table(PAPERS, "Sets with two classes", ["Set", *LOGISTIC, "Result", *HINGE, "Result"])
def binary(flags: argparse.Namespace) -> Rows:
    """The method is the same. Matching wins or loses by the mean error, and a star would mark a result that
    is significant in a one-sided paired t-test at 95%.
    """
    for name, file in BINARY.items():
        row: list[object] = [name]
        for options in VARIANTS.values():
            run = errors(file, None, flags.repeats, **options)
            row += [*(mean_and_spread(values, 3) for values in run), verdict(*run)]
        yield row


def generated(rows: int, seed: int, classes: int = 100, words: int = 12, vocabulary: int = 20_000) -> Any:
    """Bags of words, a quarter of them drawn from the class's own part of the vocabulary."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows, dtype=np.int32)
    features = random.integers(vocabulary, size=(rows, words), dtype=np.int32)
    own = vocabulary // classes
    features[:, : words // 4] = features[:, : words // 4] % own + own * labels[:, None]
    offsets = np.arange(0, features.size + 1, words, dtype=np.int32)
    values = np.ones(features.size, np.float32)
    return sparse.csr_array((values, features.ravel(), offsets), (rows, vocabulary)), labels


@benchmark.table(PAPERS, "Scaling", ["Rows", "CPU microseconds a row", "Memory, MB", "Test error"])
def scaling(flags: argparse.Namespace) -> Rows:
    """One epoch runs over generated sparse rows with 100 classes, and half of the rows are labelled. Memory
    is the peak that `fit` allocates.
    """
    model = TransductiveClassifier(alpha=1e-6, mmd_weight=1.0, epochs=1)
    model.fit(*generated(1000, 0), generated(1000, 1)[0])
    for rows in flags.rows:
        (train, known), (test, wanted) = generated(rows // 2, 0), generated(rows // 2, 1)
        tracemalloc.start()
        start = time.process_time()
        model.fit(train, known, test)
        seconds = time.process_time() - start
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        error = 1 - model.score(test[:20_000], wanted[:20_000])
        yield [f"{rows:,}", rough(1e6 * seconds / rows), f"{peak / 1e6:.0f}", f"{error:.3f}"]


if __name__ == "__main__":
    benchmark.main()
