"""Test F1 with default settings, beside sklearn-crfsuite with affix, shape and window features."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import crfdm
from benchmarks.common import CORPORA, CRFPP_TEMPLATE, FEW, FEW_NAME, corpus, data_path
from benchmarks.figures import f1, mean_and_spread
from benchmarks.pages import RESULTS, Benchmark, Rows

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--seeds", type=int, default=5)
benchmark.flag(
    "--no-peer", action="store_true", help="leave out sklearn-crfsuite, which takes most of the time"
)


def peer_features(text: crfdm.Corpus) -> list[list[dict[str, object]]]:
    columns = [column.split(text.offsets) for column in text.columns]
    return [_sentence_features(words, further) for words, *further in zip(*columns, strict=True)]


def _sentence_features(words: list[str], further: list[list[str]]) -> list[dict[str, object]]:
    kinds = [
        "".join("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in w)
        for w in words
    ]
    shapes = [re.sub(r"(.)\1+", r"\1", kind) for kind in kinds]
    tokens = []
    for t, word in enumerate(words):
        token: dict[str, object] = {"bias": 1.0, "word": word}
        for n in range(1, 5):
            token[f"prefix{n}"], token[f"suffix{n}"] = word[:n].lower(), word[-n:].lower()
        for row in range(-2, 3):
            if not 0 <= t + row < len(words):
                token[f"outside{row}"] = 1.0
                continue
            token[f"lower{row}"], token[f"shape{row}"] = words[t + row].lower(), shapes[t + row]
            token |= {f"column{k}{row}": column[t + row] for k, column in enumerate(further)}
        tokens.append(token)
    return tokens


def _tasks() -> Iterator[tuple[str, crfdm.Corpus, crfdm.Corpus, list[str | Path]]]:
    train, test = ({name: corpus(name, split) for name in CORPORA} for split in ("train", "test"))
    crfpp_template = data_path(CRFPP_TEMPLATE)
    yield "CoNLL-2000", train["conll2000"], test["conll2000"], [crfpp_template, "chunking", "ner"]
    yield "NCBI disease", train["ncbi"], test["ncbi"], ["ner"]
    yield FEW_NAME, train["ncbi"][:FEW], test["ncbi"], ["ner"]
    yield "WNUT-17", train["wnut"], test["wnut"], ["ner"]
    yield "EWT part of speech, dev to test", train["ewt"], test["ewt"], ["ner", "pos"]
    for name, folder, encoding, templates in (
        ("Japanese NE, CRF++'s split", "JapaneseNE", "euc-jp", ["ner"]),
        ("Japanese segmentation, CRF++'s split", "seg", "utf-8", ["ner", "cjk"]),
    ):
        files = (data_path(f"corpora/crfpp/{folder}/{split}.data.gz") for split in ("train", "test"))
        first, second = (crfdm.read(path, encoding=encoding) for path in files)
        yield name, first, second, list(templates)


def _peer_f1(train: crfdm.Corpus, test: crfdm.Corpus) -> float:
    import sklearn_crfsuite

    crf = sklearn_crfsuite.CRF(c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    predicted = crf.fit(peer_features(train), train.labels).predict(peer_features(test))
    return 100 * crfdm.score(test.labels, [list(labels) for labels in predicted]).f1


@benchmark.table(RESULTS, "F1 with default settings", ["Corpus", "Template", "crfdm", "sklearn-crfsuite"])
def corpora(flags: argparse.Namespace) -> Rows:
    """Each figure is test F1 after training with no development set, and crfdm's is the mean of five seeds.
    sklearn-crfsuite runs once for each corpus, with affix, shape and window features on the same columns,
    `c1=c2=0.1` and 100 iterations.
    """
    for name, train, test, templates in _tasks():
        peer = "" if flags.no_peer else f"{_peer_f1(train, test):.1f}"
        for template in templates:
            scores = [f1(crfdm.train(train, template=template, seed=n), test) for n in range(flags.seeds)]
            shown = f"`{template}`" if isinstance(template, str) else "CRF++'s"
            yield [name, shown, mean_and_spread(scores), peer if template == templates[0] else ""]


if __name__ == "__main__":
    benchmark.main()
