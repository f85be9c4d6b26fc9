"""Tagging as `crf_test` does, in its output formats."""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.container import is_container, refusing_damage
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import is_live
from crfdm.base.terminal import Terminal, printable
from crfdm.base.threads import ordered_map
from crfdm.compat.crfpp.importing import chain_of, undecoded
from crfdm.compat.crfpp.model_file import read_crfpp
from crfdm.data.corpus import Layout
from crfdm.data.labels.codec import LabelCodec
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.options import ReadOptions
from crfdm.io.reading import stream
from crfdm.tagger.decoding.prediction import Paths, PredictOptions, predict
from crfdm.tagger.model.chain import ChainModel


class CrfTest:
    """With `paths` above 0, it writes that many for each sentence."""

    def __init__(self, path: StrPath, *, verbose: int, paths: int, cost_factor: float) -> None:
        if paths > limits.PATHS:
            raise CrfdmError(f"-n is limited to {limits.PATHS:,} paths")
        if is_container(path):
            raise CrfdmError("this is a crfdm model; use crfdm tag, or crfdm export it first", path)
        model = read_crfpp(path)
        with refusing_damage(path):
            featurizer, weights = chain_of(model, undecoded(model.templates), undecoded(model.features))
        if cost_factor != 1:
            if cost_factor * max(float(np.abs(model.weights).max(initial=0)), 1) >= limits.WEIGHT_SIZE:
                raise CrfdmError(f"the cost factor {cost_factor:g} makes scores overflow; lower -c")
            for table in weights:
                table *= cost_factor
        self._labels, self._verbose, self._paths = model.labels, verbose, paths
        self._chain = ChainModel(featurizer, LabelCodec.numbered(len(model.labels)), weights)
        self._options = PredictOptions(marginals=verbose > 0, nbest=paths or (1 if verbose else None))
        columns = max(model.columns, 1)
        self._layout = Layout("crfpp", columns=tuple(range(columns)), label=columns, width=columns + 1)

    def write(self, paths: Sequence[StrPath], output: BinaryIO) -> None:
        # A block's output grows with the paths and the probabilities asked for.
        block_bytes = 2**20 // (max(self._paths, 1) * (8 if self._verbose > 1 else 1))
        for path in paths:
            blocks = stream(path, ReadOptions(like=self._layout, labeled=False), block_bytes)
            for data in ordered_map(self._tagged, blocks, 1 if is_live(path) else None):
                out = output
                if isinstance(output, Terminal):  # CRF++'s files are in the locale's encoding.
                    text = data.decode(sys.stdout.encoding, "surrogateescape")
                    out, data = output.stream, printable(text).encode(sys.stdout.encoding)
                out.write(data)
                out.flush()

    def _tagged(self, raw: RawBlock) -> bytes:
        block = raw.parse()
        paths = predict(self._chain, block.corpus, self._options).paths
        return b"".join(self._sentences(paths, block.joined_rows()))

    def _sentences(self, paths: Paths, rows: list[bytes]) -> Iterator[bytes]:
        spans = [slice(*span) for span in pairwise(paths.offsets.tolist())]
        if not (self._verbose or self._paths):
            lines = self._lines(rows, paths.states[0], None)
            yield from (b"".join([*lines[span], b"\n"]) for span in spans)
            return
        for span, chances in zip(spans, paths.probabilities.T, strict=True):
            for rank, probability in enumerate(chances[chances >= 0].tolist()):
                yield b"# %d %f\n" % (rank, probability) if self._paths else b"# %f\n" % probability
                shown = np.minimum(paths.marginals[:, span].T, 1) if self._verbose else None
                yield b"".join([*self._lines(rows[span], paths.states[rank, span], shown), b"\n"])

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
