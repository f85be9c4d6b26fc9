"""What every trainer of the chain takes: a problem and settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import gather_runs, padded
from crfdm.base.checks import check_range
from crfdm.tagger.potentials import Batch, Grammar, Weights, check_batch


class Targets(NamedTuple):
    """What is known of each token's label.

    A state from 0 is the label. State -1-k allows the labels that choices[k] scores 0 rather than -inf.
    """

    states: NDArray[np.int32]
    choices: NDArray[np.float32]  # (K, P)
    sentence_weights: NDArray[np.float32]

    @classmethod
    def of(
        cls,
        states: NDArray[np.int32],
        sentences: int,
        labels: int,
        choices: NDArray[np.bool_] | None = None,
        weight: float | NDArray[np.floating[Any]] = 1.0,
    ) -> "Targets":
        masks = np.full((0 if choices is None else len(choices), padded(labels)), -np.inf, np.float32)
        if choices is not None:
            masks[:, :labels][choices] = 0
        weights = np.full(sentences, weight, np.float32)
        return cls(np.require(states, np.int32, ["C", "W"]), masks, weights)

    @classmethod
    def join(cls, parts: Sequence["Targets"]) -> "Targets":
        states, earlier_choices = [], 0
        for part in parts:
            states.append(np.where(part.states < 0, part.states - np.int32(earlier_choices), part.states))
            earlier_choices += len(part.choices)
        choices = np.concatenate([part.choices for part in parts])
        return cls(np.concatenate(states), choices, np.concatenate([p.sentence_weights for p in parts]))


@dataclass(frozen=True)
class Problem:
    """Labelled sentences, and the weights to start from.

    With no `transitions`, those stay as they are. `outside` is the state of tokens in no chunk.
    """

    batch: Batch
    targets: Targets
    grammar: Grammar
    start: Weights
    transitions: bool = True
    outside: int | None = None

    @property
    def labels(self) -> int:
        return len(self.start.transition)

    @property
    def sentences(self) -> int:
        return len(self.batch.offsets) - 1

    def take(self, sentences: NDArray[np.int64]) -> "Problem":
        tokens, _ = gather_runs(self.batch.offsets, sentences)
        states, choices, weights = self.targets
        targets = Targets(states[tokens], choices, weights[sentences])
        return replace(self, batch=self.batch.take(sentences), targets=targets)

    def joined(self, batch: Batch, targets: Targets) -> "Problem":
        """This problem with more sentences after its own."""
        return replace(
            self, batch=Batch.join([self.batch, batch]), targets=Targets.join([self.targets, targets])
        )

    def check(self) -> int:
        """Return the longest sentence, after checking every index that a kernel will follow."""
        longest = check_batch(self.batch, self.start, self.grammar)
        states, choices, weights = self.targets
        width = padded(self.labels)
        if (len(states), len(weights)) != (len(self.batch.dense), self.sentences):
            raise ValueError("targets need a state a token and a weight a sentence")
        if choices.shape[1] != width:
            raise ValueError("choices must have padded rows")
        if states.min(initial=0) < -len(choices) or states.max(initial=0) >= self.labels:
            raise ValueError("a target is no label")
        return longest


@dataclass(frozen=True)
class Settings:
    """How to train. None leaves a choice to the trainer. `train` documents the fields."""

    algorithm: str = "sgd"
    epochs: int | None = None
    c: float | None = None
    l1: float | None = None
    dropout: float | None = None
    margin: float | None = None
    seed: int = 0
    threads: int | None = None
    scheduler: Any = None
    step: float | None = None
    recall: float | None = None
    dense_step: float = 0.05
    dense_dropout: float = 0.2

    def __post_init__(self) -> None:
        check_range("epochs", self.epochs, 1, whole=True)
        check_range("seed", self.seed, 0, whole=True)
        check_range("threads", self.threads, 1, whole=True)
        check_range("c", self.c, 1e-9)
        check_range("l1", self.l1, 0)
        check_range("dropout", self.dropout, 0, 0.95)
        check_range("margin", self.margin, 0, 50)
        check_range("recall_margin", self.recall, -20, 20)
