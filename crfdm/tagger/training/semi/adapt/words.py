"""What a whole text says about each word: the labels that it gets elsewhere, and the company it keeps."""

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.base.normal_forms import normalized
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.schemes import Flags
from crfdm.tagger.decoding.scored_text import Bias, ScoredText
from crfdm.tagger.features.spelling import shapes_of

# Probabilities well under this are all alike, so agreement moves only the tokens that are in doubt.
_DOUBT = 0.1
_LEAST_STRENGTH = 0.4
_CLASS_DIMENSIONS = 32
# A direction with less than this share of the first one's eigenvalue is noise, past the table's rank.
_ROUNDING = 1e-6


def _word_ids(tokens: Column) -> NDArray[np.int32]:
    """A number for each token, the same whatever its case."""
    return tokens.respelt(lambda word: normalized(word).lower()).ids


def times_seen(text: Corpus, training: Corpus) -> NDArray[np.int64]:
    """How often each token's word occurs in the training text."""
    words = _word_ids(Column.join([text.columns[0], training.columns[0]]))
    own, others = np.split(words, [text.token_count])
    return np.bincount(others, minlength=words.max() + 1)[own]


def in_agreement(scores: ScoredText, text: Corpus, seen: NDArray[np.int64], bias: Bias) -> ScoredText:
    """Move each token's scores towards those of all its word's occurrences in the text.

    With p a token's marginals over entity types under `bias`, and p̄ their mean over its word, each
    type's states gain s · log((p̄ + ε) / (p + ε)). A word that occurs once stays as it is. The
    strength s is greatest for words that training has `seen` least, whose own weights say least.
    """
    words, own = _word_ids(text.columns[0]), scores.type_marginals(bias)
    totals = np.column_stack([np.bincount(words, column) for column in own.T])
    mean = (totals / np.maximum(np.bincount(words), 1)[:, None]).astype(np.float32)
    offsets = np.log(mean + _DOUBT)[words] - np.log(own + _DOUBT)
    offsets *= (_LEAST_STRENGTH + 1 / (1 + seen))[:, None]
    return scores.shifted(offsets[:, scores.codec.state_type + 1])


def word_classes(texts: list[Corpus], seed: int, is_counted: Flags | None = None) -> NDArray[np.float32]:
    """A standardised vector for each token of the texts: soft word classes, induced from them alone.

    They are the leading singular vectors of a table with a row a word, which counts the words and
    shapes next to it and its own shapes, at all tokens or those that `is_counted` marks.
    """
    from scipy import sparse
    from scipy.sparse.linalg import aslinearoperator, eigsh

    tokens = Column.join([text.columns[0] for text in texts])
    words = _word_ids(tokens)
    shapes = Column.of(shapes_of(list(map(normalized, tokens.values)))).ids[tokens.ids]
    is_first = np.zeros(len(words) + 1, bool)
    is_first[offsets_of(np.concatenate([np.diff(text.offsets) for text in texts]))] = True
    contexts = [2 * shapes + is_first[:-1]]
    for ids in (words, shapes):
        contexts += [(np.roll(ids, 1) + 1) * ~is_first[:-1], (np.roll(ids, -1) + 1) * ~is_first[1:]]
    ones = np.ones(len(words), np.float32) if is_counted is None else is_counted.astype(np.float32)
    counts = sparse.hstack([sparse.csr_array((ones, (words, context))) for context in contexts], "csr")
    table = (sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1)) @ counts).sqrt()
    if min(table.shape) <= _CLASS_DIMENSIONS:
        return np.empty((len(words), 0), np.float32)
    # On repetitive text ARPACK restarts from random vectors, and `svds` gives no way to seed those.
    rng, rows = np.random.default_rng(seed), aslinearoperator(table)
    start = rng.normal(size=table.shape[0])
    values, vectors = eigsh(rows @ rows.T, _CLASS_DIMENSIONS, tol=1e-4, v0=start, rng=rng)
    vectors = vectors[:, values > _ROUNDING * values.max()].astype(np.float32)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    frequencies = np.bincount(words, minlength=len(vectors))
    vectors -= np.average(vectors, 0, frequencies)
    vectors /= np.sqrt(np.average(vectors**2, 0, frequencies)) + 1e-6
    return vectors[words]
