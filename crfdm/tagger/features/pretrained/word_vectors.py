"""The text files of word2vec, GloVe and fastText: a word and its numbers a line, perhaps under a header."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import decoded_lines

_HEADER = re.compile(r"([0-9]{1,12})[ \t]+([0-9]{1,12})")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_FORM = "a row is a word and then its numbers, with spaces or tabs between them"
# Squares of the values are summed in float32.
_LARGEST = 1e15


def read_word_vectors(path: StrPath, most_words: int) -> tuple[list[str], NDArray[np.float32]]:
    """The first `most_words` words and their vectors. The rest of the file is not read."""
    lines = _filled_lines(path)
    first = list(islice(lines, 1))
    header = _HEADER.fullmatch(first[0][1]) if first else None
    promised, width = map(int, header.groups()) if header else (0, None)
    words, vectors = [], []
    for line, text in islice(lines if header else chain(first, lines), most_words):
        fields = text.replace("\t", " ").split(" ")
        if "" in fields:
            fields = [field for field in fields if field]
        width = len(fields) - 1 if width is None else width
        try:
            vectors.append(_vector(fields, width, "the header says" if header else "the first row has"))
        except ValueError as error:
            raise CrfdmError(f"{error}; {_FORM}", path, line, text) from error
        words.append(" ".join(fields[:-width]))
    if len(words) < min(promised, most_words):
        raise CrfdmError(
            f"the header promises {promised} words, but the file ends after {len(words)}; "
            "fetch it again, or correct the header",
            path,
        )
    if not words:
        raise CrfdmError(f"there are no word vectors here; {_FORM}", path)
    return words, np.stack(vectors)


def _vector(fields: list[str], width: int, authority: str) -> NDArray[np.float32]:
    if width < 1:
        raise ValueError("there are no numbers here")
    # A few of GloVe's words hold spaces, so only a number among the spare fields shows a long row.
    if len(fields) <= width or any(map(_NUMBER.fullmatch, fields[1:-width])):
        raise ValueError(f"{len(fields) - 1} numbers, but {authority} {width}")
    vector = np.fromiter(map(float, fields[-width:]), np.float64, width)
    if not np.abs(vector).max() < _LARGEST:
        raise ValueError("a number is NaN, infinite or far too large")
    return vector.astype(np.float32)


def _filled_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    line = 0
    try:
        for line, text in decoded_lines(path):
            if filled := text.strip(" \t"):
                yield line, filled
    except CrfdmError as error:
        # That message would offer --encoding, which describes the corpus and not this file.
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise CrfdmError(
            "this is not UTF-8 text; use the text form of the vectors (.txt or .vec, not .bin), in UTF-8",
            path,
            line + 1,
        ) from error
