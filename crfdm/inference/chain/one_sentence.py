"""The passes over one short sentence after another, in working memory that is made once."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import aligned
from crfdm.inference.chain.lattice import Lattice, ScoreArray, new_lattice
from crfdm.inference.chain.passes import ChainScores, all_best_paths
from crfdm.inference.chain.path_probabilities import PathWork, all_paths
from crfdm.inference.chain.record_rules import RecordRules
from crfdm.inference.chain.records import RecordPaths, Search, all_records
from crfdm.inference.chain.span_probabilities import Chunking, SpanWork, all_spans
from crfdm.inference.chain.viterbi import new_trellis

SHORT = 128  # tokens
Mask = tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.bool_]]  # a `SpanMask` without its types


class SentencePasses:
    """The caller sets offsets[1] to the sentence's length, and fills that many rows of `unary`."""

    def __init__(
        self, edges: ScoreArray, chunking: Chunking, temperature: float, rules: RecordRules | None = None
    ) -> None:
        (_, labels, width), dtype = edges.shape, edges.dtype
        self.offsets, self.unary = np.zeros(2, np.int64), aligned((SHORT, width), dtype)
        self._scores, self._chunking = ChainScores(self.offsets, self.unary, edges), chunking
        self._trellis, self.path = new_trellis(SHORT, labels, dtype, edges), np.zeros(SHORT, np.int32)
        self._scale = np.float32(1 / temperature)
        self._rules, self._is_searched = rules, False
        self._bans = rules if rules is not None and rules.is_ban.any() else None
        self._path_work: dict[float, PathWork] = {}
        self._log = np.zeros(1)
        if rules is not None:
            self._search = Search.of(SHORT, edges, rules)
            self._found = RecordPaths.room(SHORT, 1, rules)._replace(labels=self.path)

    def find_path(self) -> None:
        if self._rules is None:
            all_best_paths(self._scores, self._trellis, self.path)
        else:
            self._is_searched = all_records(self._scores, self._rules, self._search, self._found)

    def path_log_probability(self, temperature: float) -> float:
        """Compute that of the best path, which is 0 if it breaks a ban."""
        bans = self._bans if self._is_searched else None
        if bans and bans.breaks_ban(self.path[: self.offsets[1]], self.offsets)[0]:
            return -np.inf
        if temperature not in self._path_work:
            self._path_work[temperature] = PathWork.of(SHORT, self._scores.edges, temperature)
        all_paths(self._scores, self.path, self._path_work[temperature], self._log)
        return self._log.item()

    def span_probabilities(self, length: int, mask: Mask) -> NDArray[np.float64]:
        """Give each token the probability of its span. The scores are used up."""
        scores, lattice, work, result = self._for_spans
        unary = self.unary[:length]
        np.multiply(unary, self._scale, unary)
        all_spans(scores, mask, False, self._chunking, lattice, work, result)
        return result

    @cached_property
    def _for_spans(self) -> tuple[ChainScores, Lattice, SpanWork, NDArray[np.float64]]:
        edges = self._scores.edges
        return (
            self._scores._replace(edges=edges * self._scale),
            new_lattice(SHORT, edges.shape[1], False, edges.dtype),
            SpanWork.of(SHORT, edges),
            np.empty(SHORT),
        )
