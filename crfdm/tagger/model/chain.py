"""A trained chain, and how it scores text. `Tagger`, `CRF` and `crf_test` all hold one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.base.errors import CrfdmError
from crfdm.base.memory import without_cached
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.passages import passage_bounds
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer, pretokenizer
from crfdm.inference.chain import ChainScores
from crfdm.inference.chain.record_rules import RecordRules
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.model.given_tokens import merged_scores
from crfdm.tagger.model.profile import Profile
from crfdm.tagger.model.records import NO_RECORDS, RecordModel, record_rules, type_names
from crfdm.tagger.weights.batch import Features
from crfdm.tagger.weights.potentials import AnyWeights, TransitionMask, scores_in_blocks

if TYPE_CHECKING:
    from crfdm.data.forcing import Forced
    from crfdm.tagger.context.network import SecondPass
    from crfdm.tagger.model.nesting import Arrangement


class Featurizer(Protocol):
    """Where tokens' attributes come from: a template over a corpus, or the user's feature dicts."""

    def features(self, text: Any, /) -> Features: ...


class Embedder(Protocol):
    """Where tokens' dense vectors come from."""

    @property
    def width(self) -> int: ...

    @property
    def runs_own_threads(self) -> bool: ...

    @property
    def reads_passages(self) -> bool: ...

    def vectors(self, corpus: Corpus) -> NDArray[np.float32]:
        """(tokens, width), for training."""

    def scores(self, corpus: Corpus, dense_weights: NDArray[Any]) -> NDArray[np.float32]:
        """vectors @ dense_weights, by any route."""

    def save(self, dense_weights: NDArray[Any]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The metadata and arrays for the model file."""


class Nesting(NamedTuple):
    """The further chains of a model of nested entities, and how their spans are laid out in columns."""

    chains: "tuple[ChainModel[Any], ...]"
    arrangement: "Arrangement"


AnyFeaturizer = TypeVar("AnyFeaturizer", bound=Featurizer)


@dataclass(frozen=True, eq=False, repr=False)
class ChainModel(Generic[AnyFeaturizer]):
    """A trained chain. It never changes, so threads may share it.

    `bias` is added to every token's scores. `temperature` divides all scores wherever probabilities
    are reported. `record` says how the model was trained. With `nesting`, this is the chain of the
    outermost entities. `profiles` describe the texts that it was made for.
    The matches of `forced` are always tagged. `context` corrects the scores of sentences in documents.
    `records` has the rules that each sentence keeps to.
    """

    featurizer: AnyFeaturizer
    codec: LabelCodec
    weights: AnyWeights
    layout: Layout = field(default_factory=Layout)
    tokenizer_rules: TokenizerRules = field(default_factory=TokenizerRules)
    embedder: Embedder | None = None
    bias: NDArray[np.float32] | None = None
    temperature: float = 1.0
    record: dict[str, Any] = field(default_factory=dict)
    nesting: Nesting | None = None
    profiles: tuple[Profile, ...] = ()
    forced: "Forced | None" = None
    context: "SecondPass | None" = None
    records: RecordModel = NO_RECORDS

    __getstate__ = without_cached

    def tokenizer(self, pretokenized: bool = False) -> Tokenizer:
        """Return a tokenizer that splits text as the training corpus was split."""
        return pretokenizer() if pretokenized else self._tokenizer

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.tokenizer_rules)

    @cached_property
    def transition_mask(self) -> TransitionMask:
        """The allowed paths, with the bias."""
        transition_mask = TransitionMask.of(self.codec.allowed, self.codec.can_start, self.codec.can_end)
        if self.bias is not None:
            transition_mask.unary[:, : len(self.bias)] += self.bias
        return transition_mask

    @property
    def types(self) -> list[str]:
        """The types of entity, or the plain classes, that any of its chains or forced matches can give."""
        chains = (self, *(self.nesting.chains if self.nesting else ()))
        forced = self.forced.types if self.forced else ()
        return sorted({*forced, *(kind for chain in chains for kind in type_names(chain.codec))})

    @cached_property
    def record_rules(self) -> RecordRules | None:
        """The rules of `records`, as the decoder takes them."""
        return (
            record_rules(self.records.rules, self.codec, self.records.reach) if self.records.rules else None
        )

    @property
    def runs_own_threads(self) -> bool:
        """Whether it keeps all cores busy by itself, as an encoder does."""
        return self.embedder is not None and self.embedder.runs_own_threads

    @property
    def reads_passages(self) -> bool:
        """Whether a sentence's labels depend on the other sentences of its passage."""
        chains = (self, *(self.nesting.chains if self.nesting else ()))
        return any(chain.context or (chain.embedder and chain.embedder.reads_passages) for chain in chains)

    def scores_in_blocks(self, text: Any) -> Iterator[ChainScores]:
        """Score one block of sentences after another, each with offsets from 0.

        `text` is what the featurizer reads, or `Features` that were made earlier, with any vectors in them.
        """
        if self.tokenizer_rules.sees_gaps and isinstance(text, Corpus):
            from crfdm.data.tokenization.recutting import is_cut_by, refined

            if not is_cut_by(text, self.tokenizer_rules):
                fine, firsts = refined(text, self.tokenizer_rules)
                return merged_scores(self.scores_in_blocks(fine), firsts, self.codec)
        corpus = text.corpus if isinstance(text, Features) else text
        if self.context is not None and corpus is not None and corpus.documents is not None:
            bounds = passage_bounds(corpus)
            if len(bounds) <= len(corpus):
                return self.context.corrected(
                    self._first_pass(text, bounds), corpus, bounds, self.codec, self.bias
                )
        return self._first_pass(text)

    def _first_pass(self, text: Any, cuts: Indices | None = None) -> Iterator[ChainScores]:
        weights, dense = self.weights, None
        if not isinstance(text, Features):
            if self.embedder is not None and text.token_count:
                dense = self.embedder.scores(text, weights.dense)
            text = self.featurizer.features(text)
        if text.dense_ids is not None:
            weights = weights._replace(dense=weights.unary_rows(text.dense_ids))
        start = 0
        for scores in scores_in_blocks(text.batch, weights, self.transition_mask, cuts):
            if dense is not None:
                np.add(scores.unary, dense[start : start + len(scores.unary)], out=scores.unary)
            start += len(scores.unary)
            yield scores


TemplateModel = ChainModel[TemplateFeaturizer]


def tagging_tokenizer(models: Sequence[ChainModel[Any]], pretokenized: bool = False) -> Tokenizer:
    """Return the first model's tokenizer, which also cuts the text at the matches of every model's rules."""
    tokenizer, rules = models[0].tokenizer(pretokenized), [model.forced for model in models if model.forced]
    if not rules:
        return tokenizer
    from crfdm.data.forcing import ForcingTokenizer

    return ForcingTokenizer(tokenizer, rules, cuts=not pretokenized)


def require_flat(model: ChainModel[Any], purpose: str) -> None:
    if model.nesting is not None:
        raise CrfdmError(
            f"a model of nested entities is several chains, so it cannot {purpose}; train on one layer"
        )
