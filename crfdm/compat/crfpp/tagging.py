"""Tagging as `crf_test` does, in its output formats."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.container import is_container, refusing_damage
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.compat.crfpp.importing import undecoded_parts
from crfdm.compat.crfpp.model_file import read_crfpp
from crfdm.data.corpus import Layout
from crfdm.inference.chain.nbest import nbest
from crfdm.inference.chain.passes import ChainScores, argmax, marginals
from crfdm.io.columns.blocks import RawBlock
from crfdm.tagger.potentials import Grammar, scores_in_parts


class CrfppTagger:
    """Turns blocks that were read like `layout` into output. With `paths` above 0, that many a sentence."""

    def __init__(self, path: StrPath, *, verbose: int, paths: int, cost_factor: float) -> None:
        if is_container(path):
            raise CrfdmError("this is a crfdm model; use crfdm tag, or crfdm export it first", path)
        model = read_crfpp(path)
        with refusing_damage(path):
            self._featurizer, self._weights = undecoded_parts(model)
        if cost_factor != 1:
            if cost_factor * max(float(np.abs(model.weights).max(initial=0)), 1) >= limits.WEIGHT_SIZE:
                raise CrfdmError(f"the cost factor {cost_factor:g} makes scores overflow; lower -c")
            for table in self._weights:
                table *= cost_factor
        self._labels, self._verbose, self._paths = model.labels, verbose, paths
        self._grammar = Grammar.free(len(model.labels))
        columns = max(model.columns, 1)
        self.layout = Layout("crfpp", columns=tuple(range(columns)), label=columns, width=columns + 1)

    def __call__(self, raw: RawBlock) -> bytes:
        block = raw.parse()
        rows, start, pieces = block.joined_rows(), 0, list[bytes]()
        for scores in scores_in_parts(self._featurizer.encode(block.corpus), self._weights, self._grammar):
            pieces += self._sentences(scores, rows[start : start + len(scores.unary)])
            start += len(scores.unary)
        return b"".join(pieces)

    def _sentences(self, scores: ChainScores, rows: list[bytes]) -> Iterator[bytes]:
        spans = [slice(*span) for span in pairwise(scores.offsets.tolist())]
        if not (self._verbose or self._paths):
            lines = self._lines(rows, argmax(scores), None)
            yield from (b"".join([*lines[span], b"\n"]) for span in spans)
            return
        posterior, paths = marginals(scores, count_edges=False), nbest(scores, self._paths or 1)
        logs = np.minimum(paths.scores - posterior.log_partition[:, None], 0)
        for span, sentence_logs in zip(spans, logs, strict=True):
            for rank, probability in enumerate(np.exp(sentence_logs[sentence_logs > -np.inf]).tolist()):
                yield b"# %d %f\n" % (rank, probability) if self._paths else b"# %f\n" % probability
                shown = np.minimum(posterior.unary[span, : len(self._labels)], 1) if self._verbose else None
                yield b"".join([*self._lines(rows[span], paths.labels[rank, span], shown), b"\n"])

    def _lines(
        self, rows: list[bytes], states: NDArray[np.int32], shown: NDArray[np.floating] | None
    ) -> list[bytes]:
        labels = map(self._labels.__getitem__, states.tolist())
        if shown is None:
            return list(map(b"%s\t%s\n".__mod__, zip(rows, labels, strict=True)))
        form, numbers = b"%s\t%s/%f", shown[np.arange(len(states)), states, None]
        if self._verbose > 1:
            form += b"".join(b"\t%s/%%f" % label.replace(b"%", b"%%") for label in self._labels)
            numbers = np.hstack([numbers, shown])
        form += b"\n"
        return [
            form % (row, label, *rest)
            for row, label, rest in zip(rows, labels, numbers.tolist(), strict=True)
        ]
