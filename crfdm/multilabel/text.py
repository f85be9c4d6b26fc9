"""A column of text as features: scikit-learn's tf-idf, with its vocabulary held as plain data."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from crfdm.base.errors import CrfdmError
from crfdm.base.memory import WordMemo
from crfdm.data.privacy import LEAST_DOCUMENTS, fingerprint_of, in_place_of

# Pieces of words carry over to unseen ones, keep their capitals, and serve scripts that have no spaces.
_KINDS: tuple[dict[str, Any], ...] = (
    {"token_pattern": r"\w+"},
    {"analyzer": "char_wb", "ngram_range": (2, 4), "lowercase": False},
)
_MOST_TERMS = 50_000  # of each kind
_ROWS_TO_DROP_RARE_PIECES = 100


class TextColumn(NamedTuple):
    """`vocabularies` has the words and then the pieces, each with its inverse document frequency.

    A rare one is there only as a fingerprint. It is empty until the column has been `fitted`.
    """

    name: str
    vocabularies: tuple[dict[str, float], ...] = ()

    @property
    def width(self) -> int:
        return sum(map(len, self.vocabularies))

    def fitted(self, texts: Sequence[str]) -> "TextColumn":
        vocabularies = []
        for kind in _KINDS:
            least = 2 if "analyzer" in kind and len(texts) >= _ROWS_TO_DROP_RARE_PIECES else 1
            try:
                found = TfidfVectorizer(min_df=least, max_features=_MOST_TERMS, **kind).fit(texts)
            except ValueError as error:
                raise CrfdmError(f"there are no words to learn from in {self.name!r}") from error
            # idf = 1 + log((1 + n) / (1 + rows)), for a term that is in this many of n rows.
            is_common = np.rint((1 + len(texts)) * np.exp(1 - found.idf_)) - 1 >= LEAST_DOCUMENTS
            terms = zip(found.get_feature_names_out(), is_common, found.idf_.round(4).tolist(), strict=True)
            vocabulary = {term if common else in_place_of(term): idf for term, common, idf in terms}
            vocabularies.append(dict(sorted(vocabulary.items())))
        return self._replace(vocabularies=tuple(vocabularies))

    def features(self, texts: Sequence[str]) -> sparse.csr_array:
        if not texts:
            return sparse.csr_array((0, self.width))
        matrices = []
        for kind, vocabulary in zip(_KINDS, self.vocabularies, strict=True):
            # In sorted order, as a model file's keys are.
            terms = sorted(vocabulary)
            vectoriser = TfidfVectorizer(
                vocabulary=terms, sublinear_tf=True, analyzer=_analyser(kind, vocabulary)
            )
            vectoriser.idf_ = np.array([vocabulary[term] for term in terms])
            matrices.append(vectoriser.transform(texts))
        return sparse.csr_array(sparse.hstack(matrices, "csr"))

    @classmethod
    def from_json(cls, name: str, vocabularies: list[dict[str, float]]) -> "TextColumn":
        weights = np.array([weight for one in vocabularies for weight in one.values()], float)
        is_whole = isinstance(name, str) and len(vocabularies) == len(_KINDS) and all(vocabularies)
        if not (is_whole and ((weights > 0) & (weights < 1e3)).all()):
            raise ValueError("a text column's vocabulary is wrong")
        return cls(name, tuple(vocabularies))


def _analyser(kind: dict[str, Any], vocabulary: dict[str, float]) -> Callable[[str], list[str]]:
    """Return the function that splits a text into terms, each as the vocabulary would have it."""
    split = TfidfVectorizer(**kind).build_analyzer()
    spellings = WordMemo(lambda term: term if term in vocabulary else fingerprint_of(term))
    return lambda text: list(map(spellings.__getitem__, split(text)))
