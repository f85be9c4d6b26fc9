"""The demo corpus as feature dicts."""

from importlib.resources import files

import crfdm


def features(words, t):
    word = words[t]
    before = {"word": words[t - 1].lower()} if t else True
    return {
        "bias": 1.0,
        "word": word,
        "ending": word[-2:],
        "title": word.istitle(),
        "size": len(word) / 8,
        "-1": before,
    }


def as_dicts(name):
    corpus = crfdm.read(files("crfdm") / "demo_corpus" / name)
    return [[features(words, t) for t in range(len(words))] for words in corpus.tokens], corpus.labels


TRAIN, DEV = as_dicts("train.conll"), as_dicts("dev.conll")
