"""Take rare strings out of a trained multi-label model, by the rules of `data/privacy.py`."""

from collections.abc import Sequence

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.privacy import LEAST_DOCUMENTS, in_place_of, is_fingerprint
from crfdm.multilabel.files.examples import Feature, Schema
from crfdm.multilabel.model import Model, Neighbours
from crfdm.multilabel.scaling import Scaling


def with_fingerprints(model: Model, counts: Indices | None = None) -> Model:
    """Return the model with fingerprints for its rare categories. `counts` has the rows of each feature.

    Without counts, nothing is known to be common, so the words of its texts get fingerprints too.
    """
    schema = model.schema
    if schema.features is None:
        return model
    features, sources = _concealed_features(schema.features, counts)
    texts, first = [], len(schema.features)
    for text in schema.texts:
        vocabularies = []
        for vocabulary in text.vocabularies:
            terms = sorted(vocabulary)
            spelt = terms if counts is not None else map(_hidden, terms)
            places = dict(sorted({term: place for place, term in enumerate(spelt)}.items()))
            vocabularies.append({term: vocabulary[terms[place]] for term, place in places.items()})
            sources += [first + place for place in places.values()]
            first += len(terms)
        texts.append(text._replace(vocabularies=tuple(vocabularies)))
    schema = schema._replace(width=len(sources), features=features, texts=tuple(texts))
    return _rearranged(model, schema, sources)


def _hidden(string: str) -> str:
    return string if is_fingerprint(string) else in_place_of(string)


def _concealed_features(
    features: Sequence[Feature], counts: Indices | None
) -> tuple[tuple[Feature, ...], list[int]]:
    """Return the new features, and the old place of each. Sorting hides which rows had the rare."""
    common, rare = {}, {}
    for place, (column, category) in enumerate(features):
        if category is None or (counts is not None and counts[place] >= LEAST_DOCUMENTS):
            common[Feature(column, category)] = place
        else:
            rare[Feature(column, _hidden(category))] = place
    places = common | dict(sorted(rare.items()))
    return tuple(places), list(places.values())


def _rearranged(model: Model, schema: Schema, sources: Sequence[int]) -> Model:
    """Return the model whose feature k is the old feature sources[k]."""
    (columns, centre, factor, dense), neighbours = model.scaling, model.neighbours
    rows = np.full(model.schema.width, -1)
    rows[columns] = np.arange(len(columns))
    rows = rows[sources]
    columns, rows = np.flatnonzero(rows >= 0), rows[rows >= 0]
    return model._replace(
        schema=schema,
        scaling=Scaling(columns, centre[rows], factor[rows], dense),
        linear=model.linear._replace(weights=model.linear.weights[rows]),
        neighbours=neighbours and Neighbours(neighbours.anchors[:, rows], neighbours.scores),
    )
