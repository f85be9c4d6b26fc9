"""What a model holds: how it was trained, its transitions and its strongest features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import UNTYPED
from crfdm.tagger.inspection.overview import Overview, StrongFeature, Transition
from crfdm.tagger.model.chain import ChainModel, TemplateModel
from crfdm.tagger.model.concealing import as_featurised

Namer = Callable[[int], str]  # from a row of weights to its feature


def states_by_label(codec: LabelCodec) -> dict[str, list[int]]:
    """The states of each chunk type and of the outside, or else of each class."""
    groups: dict[str, list[int]] = {}
    for state, kind in enumerate(codec.state_type.tolist()):
        groups.setdefault(codec.states[state] if kind < 0 else codec.types[kind] or UNTYPED, []).append(state)
    return groups


def states_named(codec: LabelCodec, name: str) -> list[int]:
    """The states of a type or a class, or the one state of this name."""
    groups = states_by_label(codec)
    if name not in groups and name not in codec.states:
        raise CrfdmError(f"the model has no label {name!r}; it has {', '.join(groups):.300}")
    return groups.get(name) or [codec.states.index(name)]


def summary(model: TemplateModel) -> dict[str, Any]:
    """The facts of a model and its record of training. What it lacks is left out."""
    codec, featurizer, layout = model.codec, model.featurizer, model.layout
    scheme = "plain classes"
    if codec.scheme:
        scheme = codec.scheme.name + ("" if codec.inner == "none" else f", learnt as {codec.inner.upper()}")
    facts = {
        "labels": list(states_by_label(codec)),
        "scheme": scheme,
        "states": len(codec.states),
        "template": featurizer.template.name,
        "lexicons": list(featurizer.template.lexicons) or None,
        "features": featurizer.unary.size + featurizer.pair.size,
        "named_features": int(featurizer.unary.is_named.sum() + featurizer.pair.is_named.sum()),
        "nonzero_weights": sum(int(np.count_nonzero(table)) for table in model.weights.stored()),
        "vector_width": len(model.weights.dense) or None,
        "temperature": None if model.temperature == 1 else model.temperature,
        "format": layout.format,
        "encoding": layout.encoding,
        "columns": layout.columns,
        "label_column": layout.label_columns or layout.label,
        "forced": model.forced and model.forced.described(),
        "no_split": not model.tokenizer_rules.splits_sentences or None,
        "context": model.context is not None or None,
        "chains": model.nesting and 1 + len(model.nesting.chains),
    }
    return {name: value for name, value in (facts | model.record).items() if value is not None}


def transitions(model: ChainModel[Any]) -> list[Transition]:
    """The pairs of states that may follow each other, the most favoured first."""
    before, after = np.nonzero(model.codec.allowed)
    weights, states = model.weights.transition[before, after], model.codec.states
    order = np.argsort(-weights, kind="stable")
    rows = zip(weights[order].tolist(), before[order].tolist(), after[order].tolist(), strict=True)
    return [Transition(weight, states[first], states[second]) for weight, first, second in rows]


def strongest_features(
    model: ChainModel[Any], states: list[int], count: int, unary_name: Namer, pair_name: Namer
) -> list[StrongFeature]:
    """The features with the largest positive weight for any of these states, edge features included."""
    names, found = model.codec.states, []
    unary = model.weights.tables().unary[:, states]
    for row in _largest(unary.max(axis=1), count):
        best = int(unary[row].argmax())
        found.append(StrongFeature(float(unary[row, best]), names[states[best]], unary_name(row)))
    pair = np.where(model.codec.allowed[:, states], model.weights.pair[:, :, states], 0)
    for row in _largest(pair.max(axis=(1, 2)), count):
        before, best = divmod(int(pair[row].argmax()), len(states))
        edge = f"{names[before]} > {names[states[best]]}"
        found.append(StrongFeature(float(pair[row, before, best]), edge, pair_name(row)))
    return sorted((feature for feature in found if feature.weight > 0), reverse=True)[:count]


def _largest(values: np.ndarray, count: int) -> list[int]:
    if count >= len(values):
        return list(range(len(values)))
    return np.argpartition(-values, count)[:count].tolist()


def template_overview(
    model: TemplateModel, facts: dict[str, Any], labels: Sequence[str], top: int, text: Corpus | None
) -> Overview:
    """Only features with names are listed: the model's own, and those of the text."""
    featurizer = model.featurizer if text is None else model.featurizer.named_from(as_featurised(model, text))
    rows = [np.flatnonzero(table.is_named) for table in (featurizer.unary, featurizer.pair)]
    unary, pair = featurizer.unary.names.taken(rows[0]), featurizer.pair.names.taken(rows[1])
    named = replace(model, weights=model.weights.taken(*rows))
    return overview_of(named, summary(model) | facts, labels, top, unary.at, pair.at)


def overview_of(
    model: ChainModel[Any],
    facts: dict[str, Any],
    labels: Sequence[str],
    top: int,
    unary_name: Namer,
    pair_name: Namer = str,
) -> Overview:
    """The facts, the transitions, and the `top` features of these labels or else of all."""
    model = replace(model, weights=model.weights.tables())
    named = {name: states_named(model.codec, name) for name in labels} or states_by_label(model.codec)
    features = {
        name: strongest_features(model, states, top, unary_name, pair_name) for name, states in named.items()
    }
    return Overview(facts, list(model.codec.states), transitions(model), features, top)
