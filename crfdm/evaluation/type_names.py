"""Noticing that gold and predictions call their types by different names, as `person` and `PER`."""

from collections import Counter

import numpy as np

from crfdm.base.errors import warn
from crfdm.base.wording import some_listed
from crfdm.evaluation.alignment import Alignment

# With fewer chunks, a type may be on one side only by chance.
_FEWEST_CHUNKS, _LEAST_SHARE = 3, 0.01


def retyped(alignment: Alignment) -> Counter[tuple[str, str]]:
    """Count the wrong chunks whose ends are right, by their gold and their predicted type."""
    sides = alignment.missed, alignment.spurious
    width = len(alignment.scored) + 1
    gold, predicted = (side.starts * width + side.ends for side in sides)
    places = np.intersect1d(gold, predicted, return_indices=True)[1:]
    kinds = (side.kinds[own].tolist() for side, own in zip(sides, places, strict=True))
    return Counter((alignment.types[one], alignment.types[other]) for one, other in zip(*kinds, strict=True))


def warn_if_types_differ(
    gold: Counter[str], predicted: Counter[str], pairs: Counter[tuple[str, str]]
) -> None:
    """Warn if the sides share no type, or if most chunks of a type that only gold has get one that it lacks.

    `gold` and `predicted` count each type's chunks, and `pairs` is from `retyped`.
    """
    fewest = max(_FEWEST_CHUNKS, _LEAST_SHARE * gold.total())
    renamed = [
        (one, other)
        for (one, other), count in sorted(pairs.items())
        if not (predicted[one] or gold[other]) and count >= fewest and 2 * count > gold[one]
    ]
    if not gold & predicted and min(gold.total(), predicted.total()) >= _FEWEST_CHUNKS:
        ours, theirs = (some_listed(sorted(+side)) for side in (gold, predicted))
        fault = f"gold ({ours}) and the predictions ({theirs}) share no type"
    elif renamed:
        ours, theirs = map(some_listed, zip(*renamed, strict=True))
        fault = f"gold has {ours} where the predictions have {theirs}"
    else:
        return
    example = "=".join(renamed[0][::-1]) if renamed else "OLD=NEW"
    warn(
        f"the types differ: {fault}; a chunk of another type counts as wrong, "
        f"so give them one name, as in `map_types={example!r}`"
    )
