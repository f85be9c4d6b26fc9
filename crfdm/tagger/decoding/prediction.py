"""The one way to predict: the best labels and, on request, confidences, marginals and runners-up."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import Indices, block_bounds, offsets_of
from crfdm.base.checks import check_paths_fit, check_range
from crfdm.base.executor import SERIAL, Executor
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import IOB2
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.passages import as_bare_passages, passage_bounds
from crfdm.inference import chain
from crfdm.inference.chain.nbest import BestPaths, nbest
from crfdm.inference.chain.path_probabilities import path_log_probabilities
from crfdm.inference.chain.record_rules import RecordRules
from crfdm.tagger.decoding.constrained import DecodedPath, LabelConstraints
from crfdm.tagger.decoding.probabilities import LabelMarginals, chunk_confidence, tempered
from crfdm.tagger.model.chain import ChainModel, Nesting, require_flat
from crfdm.tagger.model.records import Calibration

_TOKENS_A_SHARD = 2**16


@dataclass(frozen=True)
class PredictOptions:
    """`entities` asks for the confidence of chunks, and `confidence` for that of outside tokens too.

    `records` asks for the probability that each sentence is wholly right.
    With `whole_spans`, the labels to keep are spans in IOB2, and none may grow.
    """

    keep_labels: bool = False
    whole_spans: bool = False
    min_confidence: float | None = None
    entities: bool = False
    confidence: bool = False
    marginals: bool = False
    nbest: int | None = None
    type_map: TypeMap | None = None
    records: bool = False

    def __post_init__(self) -> None:
        check_range("min_confidence", self.min_confidence, 0, 1)
        check_range("nbest", self.nbest, 1, limits.PATHS, whole=True)


LABELS_ALONE = PredictOptions()


class Paths(NamedTuple):
    """Row r is about each sentence's path of rank r. What was not asked for has no rows."""

    offsets: Indices
    states: NDArray[np.int32]  # (ranks, tokens)
    confidence: NDArray[np.float64]  # (ranks, tokens)
    probabilities: NDArray[np.float64]  # (ranks, sentences), and NaN once a sentence's paths run out
    marginals: NDArray[np.floating[Any]]  # (labels, tokens)
    records: NDArray[np.float64]  # (1, sentences): the probability that the best path is right

    @classmethod
    def join(cls, blocks: Sequence["Paths"]) -> "Paths":
        if len(blocks) == 1:
            return blocks[0]
        offsets, *others = zip(*blocks, strict=True)
        lengths = np.concatenate([np.diff(bounds) for bounds in offsets])
        return cls(offsets_of(lengths), *(np.concatenate(arrays, axis=1) for arrays in others))


@dataclass(frozen=True)
class Decoder:
    """Turns scores into paths, with the probabilities that the `options` ask for."""

    codec: LabelCodec
    temperature: float = 1.0
    options: PredictOptions = LABELS_ALONE
    rules: RecordRules | None = None
    calibration: Calibration | None = None

    @cached_property
    def label_marginals(self) -> LabelMarginals:
        return LabelMarginals(self.codec)

    def paths(self, blocks: Iterable[chain.ChainScores]) -> Paths:
        """Decode one block of sentences after another, holding one block's scores at a time."""
        return Paths.join(list(map(self._block_paths, blocks)))

    def _block_paths(self, scores: chain.ChainScores) -> Paths:
        """Marginals and further paths come from the shifted scores, where the ruled labels are the best.

        Confidences come from the chain's own, so that what the rules force on a text is doubtful.
        """
        options, rules = self.options, self.rules
        paths = self._labels(scores, None) if rules is None else self._ruled_labels(scores, rules)
        if options.records:
            calibration = self.calibration or Calibration(self.temperature)
            logs = path_log_probabilities(scores, paths.states[0], calibration.temperature)
            if rules:
                logs[rules.breaks_ban(paths.states[0], scores.offsets)] = -np.inf
            paths = paths._replace(records=np.array([list(map(calibration.confidence, logs.tolist()))]))
        if options.entities or options.confidence or options.min_confidence:
            soft = tempered(scores, self.temperature)
            judged = paths.states if options.entities else paths.states[:1]
            masks = (self.codec.chunks(path, scores.offsets) for path in judged)
            rows = [chunk_confidence(self.codec, soft, mask, outside=options.confidence) for mask in masks]
            paths = paths._replace(confidence=np.array(rows))
        return paths

    def _ruled_labels(self, scores: chain.ChainScores, rules: RecordRules) -> Paths:
        from crfdm.inference.chain.records import decode_records, shifted_blocks

        found = decode_records(scores, rules)
        if self.options.nbest or self.options.marginals:
            return Paths.join([self._labels(*block) for block in shifted_blocks(scores, rules, found)])
        return self._labels(scores, found.labels)

    def _labels(self, scores: chain.ChainScores, best: NDArray[np.int32] | None) -> Paths:
        """The best labels, with any further paths and marginals."""
        options = self.options
        ranked: BestPaths | None
        if options.nbest and options.type_map:
            from crfdm.tagger.decoding.mapped_types import distinct_nbest

            ranked = distinct_nbest(scores, int(options.nbest), self.codec, self.temperature)
        else:
            ranked = nbest(scores, int(options.nbest)) if options.nbest else None
        states = ranked.labels if ranked else (chain.argmax(scores) if best is None else best)[None]
        no_tokens, no_sentences = np.empty((0, len(scores.unary))), np.empty((0, len(scores.offsets) - 1))
        paths = Paths(scores.offsets, states, no_tokens, no_sentences, no_tokens, no_sentences)
        if not (ranked or options.marginals):
            return paths
        soft = tempered(scores, self.temperature)
        posterior = chain.marginals(soft, count_edges=False)
        if ranked:
            logs = ranked.scores.T / self.temperature - posterior.log_partition
            probabilities = np.where(logs > -np.inf, np.exp(np.minimum(logs, 0)), np.nan)
            paths = paths._replace(probabilities=probabilities)
        if options.marginals:
            paths = paths._replace(marginals=self.label_marginals.of(soft, posterior.unary).T)
        return paths


@dataclass(frozen=True, eq=False)
class Prediction:
    """Probabilities are at the model's temperature, and given any labels that were kept."""

    codec: LabelCodec
    paths: Paths
    marginal_labels: list[str]
    corrected: Sequence[DecodedPath] = ()  # each layer's labels, where those are not just the best path's

    @property
    def states(self) -> NDArray[np.int32]:
        """Each token's state on the best path."""
        return self.paths.states[0]

    @property
    def labels(self) -> Column:
        """The best labels, in the training file's scheme."""
        return self.best.labels if self.corrected else self.codec.decode(self.states, self.paths.offsets)

    @cached_property
    def layers(self) -> Sequence[DecodedPath]:
        """The best path, and any further ones of nested entities."""
        return self.corrected or [self._path(0)]

    @property
    def best(self) -> DecodedPath:
        return self.layers[0]

    @cached_property
    def ranked(self) -> list[DecodedPath]:
        return [self._path(rank) for rank in range(len(self.paths.probabilities))]

    def nbest_lists(self, ranked: Iterable[Column]) -> list[list[tuple[list[Any], float]]]:
        """List each sentence's paths as these columns give them, each with its probability."""
        sentences = zip(*(labels.split(self.paths.offsets) for labels in ranked), strict=True)
        return [
            [(labels, chance) for labels, chance in zip(paths, chances, strict=True) if chance >= 0]
            for paths, chances in zip(sentences, self.paths.probabilities.T.tolist(), strict=True)
        ]

    def marginal_dicts(self, labels: Sequence[Any], marginals: NDArray[Any]) -> list[list[dict[Any, float]]]:
        """Give each token of each sentence its {label: probability}, from a row a token."""
        tokens = [dict(zip(labels, row, strict=True)) for row in marginals.tolist()]
        return [tokens[start:end] for start, end in pairwise(self.paths.offsets.tolist())]

    def _path(self, rank: int) -> DecodedPath:
        offsets, states, confidence = self.paths.offsets, self.paths.states[rank], self.paths.confidence
        sure = confidence[rank] if rank < len(confidence) else np.ones(len(states))
        return DecodedPath(self.codec.decode(states, offsets), self.codec.chunks(states, offsets), sure)


def predict(
    model: ChainModel[Any], text: Any, options: PredictOptions = LABELS_ALONE, executor: Executor = SERIAL
) -> Prediction:
    """Label anything that the model can score. Only a corpus has labels to keep, or can be shared out."""
    if model.nesting is not None:
        return _predict_nested(model, model.nesting, text, options, executor)
    constraints = None
    if options.keep_labels or options.min_confidence or (model.forced and isinstance(text, Corpus)):
        constraints = LabelConstraints.of(
            text, model.codec, model.forced, keep_labels=options.keep_labels, whole_spans=options.whole_spans
        )
        given = constraints.given
        text = text.with_layers([given] if given else [])
        options = replace(options, keep_labels=bool(given))
    if isinstance(text, Corpus):
        check_paths_fit(options.nbest or 0, text.token_count)
    shown = model.codec
    if options.type_map:
        from crfdm.tagger.decoding.mapped_types import mapped_codec

        shown = mapped_codec(model.codec, options.type_map)
    decoder = Decoder(shown, model.temperature, options, model.record_rules, model.records.calibration)
    marginal_labels = decoder.label_marginals.labels if options.marginals else []
    decode = partial(_decode_text, model, decoder)
    if _is_worth_sharing(text, model, executor):
        paths = Paths.join(list(executor.map(decode, _shards(text))))
    else:
        paths = decode(text)
    prediction = Prediction(shown, paths, marginal_labels)
    if constraints is None:
        return prediction
    best = constraints.applied(replace(prediction, codec=model.codec).best, options.min_confidence)
    if options.type_map:
        from crfdm.tagger.decoding.mapped_types import mapped_path

        best = mapped_path(best, options.type_map, paths.offsets, model.codec.scheme)
    return replace(prediction, corrected=[best])


def _predict_nested(
    model: ChainModel[Any], nesting: Nesting, text: Corpus, options: PredictOptions, executor: Executor
) -> Prediction:
    for name in ("keep_labels", "marginals", "nbest"):
        if getattr(options, name):
            require_flat(model, f"take `{name}`")
    sure = PredictOptions(
        entities=True, confidence=options.confidence, type_map=options.type_map, records=options.records
    )
    each = [predict(one, text, sure, executor) for one in (replace(model, nesting=None), *nesting.chains)]
    paths = [prediction.best for prediction in each]
    arrangement = nesting.arrangement
    if type_map := options.type_map:
        arrangement = replace(arrangement, types=[type_map.numbering([*own])[0] for own in arrangement.types])
    from crfdm.tagger.decoding.nesting import merged_layers

    layers = merged_layers(
        paths, arrangement, text.offsets, model.codec.scheme or IOB2, options.min_confidence
    )
    records = np.prod([prediction.paths.records for prediction in each], axis=0)
    return replace(each[0], paths=each[0].paths._replace(records=records), corrected=layers)


def _shards(text: Corpus) -> Iterator[Corpus]:
    tokens = as_bare_passages(text)  # Workers need no text.
    runs = block_bounds(text.offsets, _TOKENS_A_SHARD, passage_bounds(tokens))
    return (tokens[first:last] for first, last in runs)


def _is_worth_sharing(text: Any, model: ChainModel[Any], executor: Executor) -> bool:
    if not (isinstance(text, Corpus) and len(text)):
        return False
    has_threads = executor.threads != 1 and not model.runs_own_threads
    return executor.scheduler is not None or (has_threads and text.token_count > _TOKENS_A_SHARD)


def _decode_text(model: ChainModel[Any], decoder: Decoder, text: Any) -> Paths:
    return decoder.paths(_scores(model, text, keep_labels=decoder.options.keep_labels))


def _scores(model: ChainModel[Any], text: Any, *, keep_labels: bool) -> Iterator[chain.ChainScores]:
    """Score each block, with kept labels as the only choice. An empty text has one empty block."""
    if keep_labels:
        states, choices = model.codec.encode(text.required_labels(), text.offsets)
    start, scores = 0, None
    for scores in model.scores_in_blocks(text):
        if keep_labels:
            _forbid_others(scores, states[start : start + len(scores.unary)], choices)
        start += len(scores.unary)
        yield scores
    if scores is None:
        transition = model.weights.transition
        yield chain.ChainScores(np.zeros(1, np.int64), transition[:0], transition[None])


def _forbid_others(scores: chain.ChainScores, states: NDArray[np.int32], choices: NDArray[np.bool_]) -> None:
    # Choice k has the code -1 - k, which as an index counts from the table's end.
    is_barred = ~np.vstack([np.eye(choices.shape[1], dtype=bool), choices[::-1]])
    np.copyto(scores.unary[:, : choices.shape[1]], -np.inf, where=is_barred.take(states, axis=0))
