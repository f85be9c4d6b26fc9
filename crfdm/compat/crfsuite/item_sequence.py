"""python-crfsuite's `ItemSequence`."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from crfdm.compat.crfsuite.dicts import attributes_of, tokens_of

_IMMUTABLE = {str, bool, float, int}


class ItemSequence:
    """A sentence's features as they are now, whatever the caller later does to its dicts."""

    def __init__(self, pyseq: Iterable[Any]) -> None:
        self._tokens = [list(one) if isinstance(one, Iterator) else _copied(one) for one in tokens_of(pyseq)]

    def items(self) -> list[dict[str, float]]:
        """Each token's {attribute: value}, under the names that a model has."""
        return list(map(attributes_of, self._tokens))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tokens)

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def _copied(features: Any) -> Any:
    if not isinstance(features, dict):
        return copy(features)
    return {key: item if type(item) in _IMMUTABLE else _copied(item) for key, item in features.items()}
