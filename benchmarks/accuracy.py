"""Test F1 with default settings, beside sklearn-crfsuite with affix, shape and window features."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import sklearn_crfsuite

import crfdm
from benchmarks.common import CORPORA, data_path, mean_and_spread, print_table


def peer_features(corpus: crfdm.Corpus) -> list[list[dict[str, object]]]:
    columns = [column.split(corpus.offsets) for column in corpus.columns]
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
    train, test = (
        {name: crfdm.read(data_path(splits[k])) for name, splits in CORPORA.items()} for k in (0, 2)
    )
    crfpp_template = data_path("corpora/crfpp/chunking/template")
    yield "CoNLL-2000", train["conll2000"], test["conll2000"], [crfpp_template, "chunking", "ner"]
    yield "NCBI disease", train["ncbi"], test["ncbi"], ["ner"]
    yield "NCBI disease, first 270 sentences", train["ncbi"][:270], test["ncbi"], ["ner"]
    yield "WNUT-17", train["wnut"], test["wnut"], ["ner"]
    yield "EWT part of speech, dev to test (accuracy)", train["ewt"], test["ewt"], ["ner", "pos"]
    for name, folder, encoding, templates in (
        ("Japanese NE, CRF++'s split", "JapaneseNE", "euc-jp", ["ner"]),
        ("Japanese segmentation, CRF++'s split", "seg", "utf-8", ["ner", "cjk"]),
    ):
        files = (data_path(f"corpora/crfpp/{folder}/{split}.data.gz") for split in ("train", "test"))
        first, second = (crfdm.read(path, encoding=encoding) for path in files)
        yield name, first, second, list(templates)


def _rows(seeds: int, with_peer: bool) -> Iterator[list[str]]:
    for name, train, test, templates in _tasks():
        peer = ""
        if with_peer:
            crf = sklearn_crfsuite.CRF(c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
            predicted = crf.fit(peer_features(train), train.labels).predict(peer_features(test))
            peer = f"{100 * crfdm.score(test.labels, [list(labels) for labels in predicted]).f1:.2f}"
        for template in templates:
            taggers = (crfdm.train(train, template=template, seed=seed) for seed in range(seeds))
            scores = [100 * crfdm.score(test.labels, tagger.tag(test)).f1 for tagger in taggers]
            shown = f"`{template}`" if isinstance(template, str) else "CRF++'s"
            yield [name, shown, f"{scores[0]:.2f}", mean_and_spread(scores, 2), peer]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    header = ["Corpus", "Template", "crfdm", f"Over {arguments.seeds} seeds", "sklearn-crfsuite"]
    print_table(header, _rows(arguments.seeds, not arguments.no_peer))
