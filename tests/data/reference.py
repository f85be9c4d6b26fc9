"""Slow, obvious tagging schemes. A sentence is its length and its chunks, as (start, end, type)."""

from hypothesis import strategies as st

from crfdm.base.arrays import offsets_of
from crfdm.data.corpus import Column

NAMES = ["IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU", "BMES", "IO"]


def spell(length, chunks, name):
    labels = ["O"] * length
    for start, end, kind in chunks:
        size = end - start
        letters = ["I"] * size
        if name == "IOB2" or (name == "IOB1" and any((e, k) == (start, kind) for _, e, k in chunks)):
            letters[0] = "B"
        if name == "IOE2" or (name == "IOE1" and any((s, k) == (end, kind) for s, _, k in chunks)):
            letters[-1] = "E"
        if name in ("IOBES", "BILOU", "BMES"):
            first, middle, last, single = {"IOBES": "BIES", "BILOU": "BILU", "BMES": "BMES"}[name]
            letters = [single] if size == 1 else [first, *middle * (size - 2), last]
        labels[start:end] = [f"{letter}-{kind}" for letter in letters]
    return labels


def every_chunking(length, types, start=0):
    if start == length:
        yield []
        return
    yield from every_chunking(length, types, start + 1)
    for end in range(start + 1, length + 1):
        for kind in types:
            for rest in every_chunking(length, types, end):
                yield [(start, end, kind), *rest]


def _sentence(pieces):
    chunks, length = [], 0
    for size, kind in pieces:
        if kind is not None:
            chunks.append((length, length + size, kind))
        length += size
    return length, chunks


sentences = st.lists(
    st.tuples(st.integers(1, 3), st.sampled_from([None, "X", "creative-work", "人名"])), max_size=5
).map(_sentence)


def column(text):
    """The labels and offsets of "B-X I-X / O", or of lists of labels."""
    rows = [part.split() for part in text.split("/")] if isinstance(text, str) else text
    return Column.of(label for row in rows for label in row), offsets_of([len(row) for row in rows])
