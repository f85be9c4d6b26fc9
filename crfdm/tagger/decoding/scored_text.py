"""A whole text's scores, and its best labels under corpus-wide counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Vector
from crfdm.base.errors import CrfdmError, warn
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.rules import Rule, as_rules, split_rules
from crfdm.evaluation.scores import f1
from crfdm.inference import chain, dual_decomposition
from crfdm.inference.bounds import token_bounds
from crfdm.inference.chain.structure import Chains
from crfdm.inference.dual_decomposition import Bound, Decoding
from crfdm.inference.structure import Bias
from crfdm.tagger.decoding.prediction import Decoder
from crfdm.tagger.model.chain import TemplateModel, require_flat
from crfdm.tagger.weights.batch import Batch, Features
from crfdm.tagger.weights.potentials import AnyWeights


@dataclass(frozen=True)
class ScoredText:
    """Blocks of sentences with their scores. A `bias` has a number a state, added at every token."""

    blocks: Sequence[chain.ChainScores]
    codec: LabelCodec

    @classmethod
    def of(
        cls, model: TemplateModel, batch: Batch, weights: AnyWeights, text: Corpus | None = None
    ) -> "ScoredText":
        """Score a batch under other weights for the same model. A second pass needs its `text`."""
        blocks = replace(model, weights=weights, bias=None).scores_in_blocks(Features(batch, corpus=text))
        return cls(list(blocks), model.codec)

    @classmethod
    def join(cls, texts: Sequence["ScoredText"]) -> "ScoredText":
        return cls([block for text in texts for block in text.blocks], texts[0].codec)

    @property
    def tokens(self) -> int:
        return sum(len(block.unary) for block in self.blocks)

    @property
    def inside(self) -> NDArray[np.bool_]:
        """Which states are inside an entity."""
        return self.codec.state_type >= 0

    def _biased(self, bias: Bias | None) -> Iterable[chain.ChainScores]:
        return self.blocks if bias is None else Chains(self.blocks).shifted(bias).shifted_blocks()

    def shifted(self, bias: Bias) -> "ScoredText":
        """Add a bias to these scores. It may have a row for each token."""
        return replace(self, blocks=list(self._biased(bias)))

    def states(self, bias: Bias | None = None) -> NDArray[np.int32]:
        return Decoder(self.codec).paths(self._biased(bias)).states[0]

    def share(self, bias: Bias | None = None) -> float:
        """The share of tokens that the best labels put inside an entity."""
        return float(self.inside[self.states(bias)].mean())

    def f1(self, states: NDArray[np.int32], gold: Corpus) -> float:
        return f1(gold.required_labels(), self.codec.decode(states, gold.offsets), gold.offsets)

    def type_marginals(self, bias: Bias | None = None) -> NDArray[np.float32]:
        """Each token's probability of being outside, in column 0, and then of each entity type."""
        membership = np.eye(len(self.codec.types) + 1, dtype=np.float32)[self.codec.state_type + 1]
        # Block by block, since the states' marginals are several times the size of the types'.
        marginals = (Chains([block]).marginals() for block in self._biased(bias))
        return np.concatenate([block @ membership for block in marginals])

    def decode(self, rules: Sequence[Rule], start: Vector | None = None) -> Decoding:
        bounds = bounds_of(rules, self.codec, self.tokens)
        return dual_decomposition.decode(Chains(self.blocks), bounds, start=start)


def bounds_of(rules: Sequence[Rule], codec: LabelCodec, tokens: int) -> list[Bound]:
    """Turn rules into bounds on the counts of states. An unknown type or a contradiction is an error."""
    states = {
        name: np.flatnonzero(codec.state_type == kind).tolist() for kind, name in enumerate(codec.types)
    }
    return token_bounds(rules, states, tokens)


def warn_of_violations(decoding: Decoding) -> None:
    for violation in decoding.violations:
        warn(f"no labels were found within the rule {violation}; widen its interval")


def with_bias(model: TemplateModel, decoding: Decoding) -> TemplateModel:
    """Give the model the bias under which its plain Viterbi gives this decoding."""
    if not decoding.bias.any():
        return model
    bias = decoding.bias + (0 if model.bias is None else model.bias)
    return replace(model, bias=bias.astype(np.float32))


def constrained_model(model: TemplateModel, corpus: Corpus, constraints: Any) -> TemplateModel:
    """Make the model's labels for this corpus keep to some rules or their file, in place of its own rules."""
    rules, for_records = split_rules(as_rules(constraints))
    require_flat(model, "keep to `constraints`")
    model = replace(model, records=model.records.with_rules(for_records, model.codec))
    if for_records and rules:
        raise CrfdmError("a record's rules could break the bounds on shares; give `constraints` one kind")
    if for_records:
        return model
    bounds_of(rules, model.codec, corpus.token_count)
    if corpus.token_count == 0:
        return model
    decoding = ScoredText(list(model.scores_in_blocks(corpus)), model.codec).decode(rules)
    log.info("constraints: %d of %d bind", np.count_nonzero(decoding.multipliers), len(rules))
    log.debug("duality gap %.3g after %s", decoding.gap, counted(decoding.calls, "pass", "passes"))
    warn_of_violations(decoding)
    return with_bias(model, decoding)
