"""Invented reports. A name shows its type once, and its other mentions could be of either."""

import random

import crfdm

TELLING = {"PER": ("then", "Mrs", "{}", "spoke"), "LOC": ("we", "flew", "to", "{}")}
SILENT = (("it", "was", "about", "{}", "again"), ("they", "all", "like", "{}", "now"))


def report(generator):
    """Its sentences, each with its labels."""
    sentences = []
    for kind, telling in TELLING.items():
        name = "".join(generator.choices("bdgklmnprstaeiou", k=7)).title()
        for words in (telling, *SILENT):
            labels = [f"B-{kind}" if word == "{}" else "O" for word in words]
            sentences.append(([word.format(name) for word in words], labels))
    generator.shuffle(sentences)
    return sentences


def reports(count, seed):
    generator = random.Random(seed)
    rows = [(*sentence, number) for number in range(count) for sentence in report(generator)]
    tokens, labels, documents = zip(*rows, strict=True)
    return crfdm.Corpus.from_sentences(tokens, labels, documents=documents)


def as_columns(corpus, mark="-DOCSTART- O\n\n"):
    starts, text = set(corpus.documents.bounds.tolist()), []
    for start, words, labels in zip(corpus.offsets.tolist(), corpus.tokens, corpus.labels, strict=False):
        rows = (f"{word} {label}\n" for word, label in zip(words, labels, strict=True))
        text += [mark * (start in starts), *rows, "\n"]
    return "".join(text)
