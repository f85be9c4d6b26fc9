"""sklearn-crfsuite's feature dicts as attribute ids.

{"k": "v"} is the attribute `k:v` with the value 1, and {"k": 2.5} is `k` with 2.5. Containers add their
members under `k:`, and so does a numpy vector, whose attributes `k:0`, `k:1`… are kept as dense columns.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError
from crfdm.compat.crfsuite.dict_walk import Spelt, spell
from crfdm.tagger.features.attribute_table import AttributeTable, find_keys, insert_keys, with_room
from crfdm.tagger.features.strings import Strings
from crfdm.tagger.weights.batch import NO_ROWS, Batch, Features, SparseRows

Ids = NDArray[np.int32]
Entry = tuple[int, Any, Any]  # a token's number, and one of its keys with its item
KeyedVectors = dict[str, tuple[list[int], list[NDArray[Any]]]]  # for each key: its tokens, and their vectors

_TOKENS_A_RUN = 2048  # few enough that their names stay in the cache, and other threads get a turn
_COLLECTIONS = (list, tuple, set, frozenset)
_LARGEST = 1e15  # sums of such values times weights still fit float32


class DictFeaturizer:
    """The attributes that a model knows. Threads may share one, as long as none asks it to grow."""

    def __init__(self, attributes: Sequence[str] = (), vector_sizes: Mapping[str, int] | None = None) -> None:
        names = Strings.of(attributes)
        self._slots = AttributeTable.of(names).slots
        self._names = [names]
        self.size = names.size
        self.vector_sizes = dict(vector_sizes or {})

    def names(self, keep: NDArray[np.bool_]) -> list[str]:
        """The chosen attributes, in the order of their ids."""
        masks = np.split(keep, offsets_of([names.size for names in self._names])[1:-1])
        return [name for names in map(Strings.select, self._names, masks) for name in names.to_list()]

    def features(self, sentences: Iterable[Any], *, grow: bool = False) -> Features:
        """Unknown attributes get the next ids if `grow` is set, or else are left out. Values of 0 stay."""
        lists = [s if type(s) is list else tokens_of(s, index) for index, s in enumerate(sentences)]
        offsets = offsets_of(list(map(len, lists)))
        tokens = list(chain.from_iterable(lists))
        if len(tokens) > limits.SENTENCE_TOKENS and max(map(len, lists)) > limits.SENTENCE_TOKENS:
            raise CrfdmError(f"a sentence has over {limits.SENTENCE_TOKENS:,} tokens; split it")
        vectors: KeyedVectors = {}
        try:
            runs = [
                self._encode_run(tokens[first : first + _TOKENS_A_RUN], first, vectors, grow)
                for first in range(0, len(tokens) or 1, _TOKENS_A_RUN)
            ]
            dense, dense_ids = self._dense_columns(vectors, len(tokens), grow)
        except (TypeError, ValueError, OverflowError, RecursionError):
            _blame(lists, dict(self.vector_sizes))
            raise
        rows = SparseRows.join(runs) if len(runs) > 1 else runs[0]
        return Features(Batch(offsets, rows, NO_ROWS, dense), dense_ids)

    def _encode_run(self, tokens: list[Any], first: int, vectors: KeyedVectors, grow: bool) -> SparseRows:
        if not set(map(type, tokens)) <= {dict, list}:
            tokens = list(map(_as_token, tokens))
        (owners, names, values), others = spell(tokens)
        ids = self._ids(names, grow)
        if others:
            nested, others = _spell_inner_dicts(others)
            more = [nested, _spell_others(others, first, vectors, cache(self._knows))] if others else [nested]
            owners = np.concatenate([owners, *(one.owners for one in more)])
            order = np.argsort(owners, kind="stable")
            ids = np.concatenate([ids, *(self._ids(one.names, grow) for one in more)])[order]
            owners, values = owners[order], np.concatenate([values, *(one.values for one in more)])[order]
        _require_finite(values)
        known = ids >= 0
        starts = owners[known].searchsorted(np.arange(len(tokens) + 1))
        return SparseRows(starts, ids[known], values[known].astype(np.float32))

    def _knows(self, name: str) -> bool:
        return bool(self._ids(Strings.of([name]), False)[0] >= 0)

    def _ids(self, names: Strings, grow: bool) -> Ids:
        """Each name's id, or -1."""
        keys, ids = names.keys(), np.empty(names.size, np.int32)
        if not grow:
            find_keys(self._slots, keys, ids)
            return ids
        self._slots = with_room(self._slots, self.size + names.size)
        highest = np.concatenate([[self.size - 1], ids])
        self.size = insert_keys(self._slots, keys, self.size, ids)
        highest[1:] = ids
        self._names.append(names.select(ids > np.maximum.accumulate(highest)[:-1]))
        return ids

    def _dense_columns(
        self, vectors: KeyedVectors, tokens: int, grow: bool
    ) -> tuple[NDArray[np.float32], Ids]:
        if not vectors:
            return np.empty((tokens, 0), np.float32), np.empty(0, np.int32)
        blocks, names = [np.empty((tokens, 0), np.float32)], []
        for key, (owners, rows) in vectors.items():
            size = self.vector_sizes.get(key, len(rows[0]))
            if set(map(len, rows)) != {size}:
                raise ValueError("its vectors differ in length")
            if grow:
                self.vector_sizes[key] = size
            if size == 1:  # a lone number is an ordinary attribute
                continue
            block = np.zeros((tokens, size), np.float32)
            with np.errstate(over="ignore"):
                block[owners] = rows
            _require_finite(block)
            blocks.append(block)
            names += [f"{key}:{column}" for column in range(size)]
        ids = self._ids(Strings.of(names), grow)
        return np.hstack(blocks).compress(ids >= 0, axis=1), ids[ids >= 0]


def _spell_inner_dicts(entries: Iterable[Entry]) -> tuple[Spelt, list[Entry]]:
    """As `spell`, for the dicts one level down, in which parserator's parsers put a token's neighbours."""
    owners, dicts, rest = [], [], []
    for owner, key, item in entries:
        if type(item) is dict and {type(key), *map(type, item)} == {str}:
            owners.append(owner)
            dicts.append({f"{key}:{name}": member for name, member in item.items()})
        else:
            rest.append((owner, key, item))
    spelt, deeper = spell(dicts)
    rest += [(owners[number], key, item) for number, key, item in deeper]
    return spelt._replace(owners=np.array(owners, np.int64)[spelt.owners]), rest


def _spell_others(
    entries: Iterable[Entry],
    first: int,
    vectors: KeyedVectors,
    is_known: Callable[[str], bool],
) -> Spelt:
    """The attributes of containers and of rarer types. Vectors are set aside.

    A string enum stands for its value, unless the model has the attribute as it prints, `k:Kind.A`.
    """
    owners, names, values = [], [], []
    for owner, key, item in entries:
        for parts, value in _flatten((_name(key),), item):
            name, is_vector = ":".join(parts), isinstance(value, np.ndarray)
            if any(isinstance(part, Enum) for part in parts):
                printed = ":".join(map(format, parts))
                name = printed if is_known(f"{printed}:0" if is_vector else printed) else name
            if is_vector:
                tokens, rows = vectors.setdefault(name, ([], []))
                tokens.append(first + owner)
                rows.append(value)
                if len(value) != 1:
                    continue
            owners.append(owner)
            names.append(name)
            values.append(value[0] if is_vector else value)
    return Spelt(np.array(owners, np.int64), Strings.of(names), np.array(values, np.float64))


def _require_finite(values: NDArray[np.floating]) -> None:
    if not np.maximum.reduce(np.abs(values), None, initial=0) <= _LARGEST:
        raise ValueError(f"its value is NaN, infinite or beyond {_LARGEST:g}; leave it out or scale it")


def _name(text: Any) -> str:
    if isinstance(text, bytes):
        return text.decode(errors="surrogateescape")
    if not isinstance(text, str):
        raise TypeError(f"a name must be a string, not {text!r:.40}; numbers go in a dict or a numpy array")
    return text


def attributes_of(token: Any) -> dict[str, float]:
    """One token's {attribute: value}, with each vector spelt out."""
    features, attributes = _as_token(token), dict[str, float]()
    for parts, value in _flatten((), features):
        name = ":".join(parts)
        is_spread = np.size(value) != 1
        for column, number in enumerate(np.ravel(value).tolist()):
            attributes[f"{name}:{column}" if is_spread else name] = float(number)
    return attributes


def tokens_of(sentence: Any, index: int = 0) -> list[Any]:
    if type(sentence).__name__ == "ItemSequence" and not isinstance(sentence, Iterable):  # python-crfsuite's
        return list(sentence.items())
    if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
        raise CrfdmError(f"sentence {index} is {sentence!r:.40}, not a list of tokens; wrap it in a list")
    return list(sentence)


def _as_token(token: Any) -> dict[Any, Any] | list[str]:
    if isinstance(token, Mapping):
        return dict(token)
    if isinstance(token, str | bytes) or not isinstance(token, Iterable):
        raise TypeError(
            f"{token!r:.40} is neither a dict of features nor a list of names; is a list missing?"
        )
    return _member_names(token)


def _member_names(collection: Iterable[Any]) -> list[str]:
    """Sets are sorted, because their order changes from one process to the next."""
    names = list(map(_name, collection))
    return sorted(names) if isinstance(collection, set | frozenset) else names


def _flatten(name: tuple[str, ...], item: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The (attribute, number or vector) pairs that an item stands for. Colons will join a name's parts."""
    is_array = isinstance(item, np.ndarray)
    if is_array and item.ndim == 1 and item.dtype.kind in "biuf":
        yield name, item
    elif is_array and item.size == 1:
        yield from _flatten(name, item.item())
    elif isinstance(item, str | bytes):
        yield (*name, _name(item)), 1.0
    elif isinstance(item, Mapping):
        for key, member in item.items():
            yield from _flatten((*name, _name(key)), member)
    elif isinstance(item, _COLLECTIONS):
        yield from (((*name, member), 1.0) for member in _member_names(item))
    elif hasattr(item, "__float__") and not is_array:
        yield name, float(item)
    else:
        raise TypeError(f"its value is {item!r:.40}; give a string, a number or a one-dimensional array")


def _blame(sentences: list[list[Any]], vector_sizes: dict[str, int]) -> None:
    """Go through the tokens one by one, to say where the fault that a run met lies."""
    for s, sentence in enumerate(sentences):
        for t, token in enumerate(sentence):
            place = f"sentence {s}, token {t}"
            try:
                features = _as_token(token)
                items = features if isinstance(features, dict) else dict.fromkeys(features, 1)
                for key, item in items.items():
                    place = f"sentence {s}, token {t}, feature {key!r:.40}"
                    for parts, value in _flatten((_name(key),), item):
                        name = ":".join(parts)
                        name.encode(errors="surrogateescape")
                        _require_finite(np.asarray(value))
                        if np.ndim(value) and len(value) != vector_sizes.setdefault(name, len(value)):
                            raise ValueError(
                                f"its length is {len(value)}, but was {vector_sizes[name]} before"
                            )
            except (TypeError, ValueError, OverflowError, RecursionError) as error:
                raise CrfdmError(f"{place}: {error}") from None
