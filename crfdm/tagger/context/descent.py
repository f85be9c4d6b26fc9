"""Training the network: Adam on the chain's log-loss with a margin. The first pass's scores stay fixed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, gather_runs
from crfdm.inference import chain
from crfdm.tagger.context.features import FEATURES, Candidates
from crfdm.tagger.context.mentions import ROLES
from crfdm.tagger.context.network import HIDDEN, Layers
from crfdm.tagger.context.pooling import Numbers

_SENTENCES_A_STEP, _MOST_STEPS, _MOST_EPOCHS = 128, 300, 10
_RATE, _DECAY, _MARGIN = 0.01, 0.3, 1.0
_FORGETTING = 0.1, 0.01  # Adam's 1 - β₁ and 1 - β₂


class UnseenText(NamedTuple):
    """Labelled text, as scored by chains that did not learn from it. `Targets` explains the last three."""

    scores: chain.ChainScores
    found: Candidates
    states: NDArray[np.int32]
    choices: Numbers
    sentence_weights: Numbers


def fitted_layers(text: UnseenText, role_states: Indices, seed: int) -> Layers:
    generator = np.random.default_rng(seed)
    layers = Layers(
        generator.normal(0, FEATURES**-0.5, (FEATURES, HIDDEN)).astype(np.float32),
        *(np.zeros((rows, HIDDEN), np.float32) for rows in (len(role_states), ROLES)),
    )
    means, squares = ([np.zeros_like(table) for table in layers] for _ in range(2))
    runs = text.found.tokens.searchsorted(text.scores.offsets)
    sentences = np.flatnonzero(np.diff(runs) * text.sentence_weights[: len(runs) - 1])
    steps = min(-(-_MOST_EPOCHS * len(sentences) // _SENTENCES_A_STEP), _MOST_STEPS)
    order = np.resize(generator.permutation(sentences), (steps, _SENTENCES_A_STEP))
    for step, batch in enumerate(order, 1):
        rate, (fast, slow) = _RATE * min(1, 2 * (1 - (step - 1) / steps)), _FORGETTING
        slopes = gradient(layers, text, runs, batch, role_states)
        for table, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += fast * (slope - mean)
            square += slow * (slope**2 - square)
            spread = np.sqrt(square / (1 - (1 - slow) ** step)) + 1e-6
            table -= rate * (mean / (1 - (1 - fast) ** step) / spread + _DECAY * table)
    return layers


def gradient(
    layers: Layers, text: UnseenText, runs: Indices, sentences: Indices, role_states: Indices
) -> Layers:
    """Of some sentences' loss. Sentence s has the candidates from runs[s] up to runs[s + 1]."""
    tokens, offsets = gather_runs(text.scores.offsets, sentences)
    chosen, own_runs = gather_runs(runs, sentences)
    homes = np.arange(len(sentences)).repeat(np.diff(own_runs))
    places = text.found.tokens[chosen] + (offsets[:-1] - text.scores.offsets[sentences])[homes]
    features, types = text.found.features[chosen], text.found.types[chosen]
    hidden = np.maximum(features @ layers.hidden_weights + layers.by_type[types], 0)
    candidates, roles = np.nonzero(role_states[types] >= 0)
    cells = places[candidates], role_states[types[candidates], roles]
    scores = chain.ChainScores(offsets, text.scores.unary[tokens], text.scores.edges)
    scores.unary[cells] += (hidden @ layers.output_weights.T)[candidates, roles]
    excess = np.zeros((len(chosen), ROLES), np.float32)
    excess[candidates, roles] = _excess(scores, text.states[tokens], text.choices)[cells]
    excess *= text.sentence_weights[sentences][homes, None]
    inner = (excess @ layers.output_weights) * (hidden > 0)
    by_type = (np.arange(len(role_states))[:, None] == types).astype(np.float32) @ inner
    return Layers(features.T @ inner, by_type, excess.T @ hidden)


def _excess(scores: chain.ChainScores, states: NDArray[np.int32], choices: Numbers) -> Numbers:
    """Each state's probability, less its probability given the labels: the gradient in the scores."""
    known = np.flatnonzero(states >= 0)
    scores.unary[known, states[known]] -= _MARGIN
    excess = chain.marginals(scores, count_edges=False).unary
    if len(known) == len(states):
        excess[known, states] -= 1
        return excess
    allowed = np.full_like(scores.unary, -np.inf)
    allowed[known, states[known]], allowed[states < 0] = 0, choices[-1 - states[states < 0]]
    excess -= chain.marginals(scores._replace(unary=scores.unary + allowed), count_edges=False).unary
    return excess
