"""The map between the user's labels and the states that the chain learns."""

from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import Indices
from crfdm.base.errors import CrfdmError, warn
from crfdm.base.memory import without_cached
from crfdm.data.corpus import Column
from crfdm.data.labels.partial import Automaton, encode_chunks, encode_classes, plain_classes
from crfdm.data.labels.schemes import (
    APART,
    BEGIN,
    END,
    JOINED,
    PARTING_SCHEMES,
    SINGLE,
    UNKNOWN,
    Flags,
    Scheme,
    chunk_labels,
    detect_scheme,
    used_labels,
    warn_if_nearly_chunks,
)
from crfdm.data.spans import SpanMask

INNER_SCHEMES = {"bioes": "IOBES", "bio": "IOB2", "none": None}

# The schemes in which a chunk of one token has a role that longer chunks cannot make do with.
_LONE_ROLE = {"IOB2": "B", "IOE2": "E", "IOBES": "S", "BILOU": "S", "BMES": "S"}


class LabelCodec:
    """The chain's L states, the paths through them that encode well-formed labels, and the way back.

    allowed[i, j]   state j may follow state i; `can_start` and `can_end` hold at a sentence's edges
    joins[i, j]     state j after state i goes on in the same chunk
    state_type[i]   the state's index in `types`, or -1 outside
    state_begins[i] the state begins a chunk wherever it stands; under "bioes" and "bio" no other does
    state_ends[i]   the state ends a chunk wherever it stands; under "bioes" no other does

    Plain classes have no scheme and no constraints, and each token is a chunk of its class.
    """

    def __init__(self, states: list[str], scheme: Scheme | None = None, inner: str = "none") -> None:
        _check_inner(inner)
        if not states:
            raise CrfdmError(f"there are no labels to learn; label some tokens with other than {UNKNOWN}")
        if len(states) > limits.LABELS:
            raise CrfdmError(
                f"{len(states):,} labels, but the limit is {limits.LABELS:,}; check that `label_column`"
                " names the labels" + ("" if scheme is None or inner == "none" else ", or use `inner='none'`")
            )
        if len(set(states)) < len(states):
            raise CrfdmError("a label is listed twice")
        self.states, self.scheme, self.inner = states, scheme, inner if scheme else "none"
        self._automaton: Automaton | None = None
        count = len(states)
        self.types, self.state_type = states, np.arange(count, dtype=np.int32)
        self.allowed, self.joins = np.ones((count, count), bool), np.zeros((count, count), bool)
        self.can_start, self.can_end, self.state_begins, self.state_ends = np.ones((4, count), bool)
        if scheme is not None:
            paths = Automaton.of(states, _inner_scheme(scheme, inner), touching=scheme.name != "IO")
            self._automaton, self.types, self.state_type = paths, paths.types, paths.kind
            self.allowed, self.joins = paths.allowed, paths.joins
            self.can_start, self.can_end = paths.can_start, paths.can_end
            self.state_begins = np.isin(paths.role, (BEGIN, SINGLE))
            self.state_ends = np.isin(paths.role, (END, SINGLE))

    @classmethod
    def plain(cls, labels: list[str]) -> "LabelCodec":
        """These labels as the states, in this order, with no scheme and no constraints."""
        return cls(list(labels))

    @classmethod
    def numbered(cls, count: int) -> "LabelCodec":
        """Plain states for another tool's labels, which need be neither text nor all different."""
        return cls(list(map(str, range(count))))

    @classmethod
    def fit(
        cls, labels: Column, offsets: Indices, inner: str = "bioes", previous: "LabelCodec | None" = None
    ) -> "LabelCodec":
        """Make the codec of some training labels.

        `previous` keeps its states first and in order, its scheme, and its inner scheme.
        """
        _check_inner(inner)
        counts = used_labels(labels)
        kept = previous.states if previous else []
        found = None if previous and previous.scheme is None else detect_scheme(labels, offsets)
        scheme = _continued(previous.scheme, found, counts) if previous and previous.scheme else found
        if scheme is None:
            if previous is None:
                warn_if_nearly_chunks(counts)
            return cls(list(dict.fromkeys([*kept, *plain_classes(counts, kept)])))
        for label in filter(scheme.is_stray, counts):
            warn(f"{label!r} is no {scheme.name} label, so it counts as unknown; correct it")
        inner = previous.inner if previous else inner
        needed = _needed_states(list(counts), scheme, _inner_scheme(scheme, inner), (found or scheme).name)
        return cls(list(dict.fromkeys([*kept, *needed])), scheme, inner)

    def encode(self, labels: Column, offsets: Indices) -> tuple[NDArray[np.int32], Flags]:
        """Return each token's state, where -1-k means any state of row k of the second array.

        Ill-formed sequences are repaired, and a label that the states cannot encode counts as unknown,
        so an allowed path always agrees with the result.
        """
        if self.scheme is None or self._automaton is None:
            return encode_classes(labels, self.states)
        return encode_chunks(labels, offsets, self.scheme, self._automaton)

    def decode(self, states: NDArray[np.int32], offsets: Indices) -> Column:
        """Return the labels of a path, in the user's scheme."""
        if self.scheme is None or self.inner == "none":
            return Column(self.states, np.asarray(states, np.int32))
        (labels, ids), links = self.labels_by_links, self._links_along(states, offsets)
        return Column(labels, ids.take(states * 9 + links[:-1] * 3 + links[1:]))

    def chunks(self, states: NDArray[np.int32], offsets: Indices) -> SpanMask:
        """Return the chunks of a path. Their kinds index `types`."""
        kind = self.state_type.take(states)
        inside = kind >= 0
        if self._automaton is None:
            return SpanMask(self.types, kind, inside, inside.copy())
        is_cut = self._links_along(states, offsets) != JOINED
        return SpanMask(self.types, kind, inside & is_cut[:-1], inside & is_cut[1:])

    def _links_along(self, states: NDArray[np.int32], offsets: Indices) -> NDArray[np.int32]:
        """The link before each token, and after the last."""
        links = np.empty(len(states) + 1, np.int32)
        self.links.take(states[:-1] * len(self.states) + states[1:], out=links[1:-1], mode="wrap")
        links[offsets] = APART
        return links

    @cached_property
    def links(self) -> NDArray[np.int32]:
        """How state i and a following state j are linked."""
        alike = (self.state_type[:, None] == self.state_type) & (self.state_type >= 0)
        return np.add(alike, self.joins, dtype=np.int32)

    @cached_property
    def labels_by_links(self) -> tuple[list[str], NDArray[np.int32]]:
        """The labels, and the id of one for each state, link before it and link after it."""
        if self.scheme is None or self.inner == "none":
            return self.states, np.arange(len(self.states), dtype=np.int32).repeat(9).reshape(-1, 3, 3)
        labels, ids = chunk_labels(self.types, self.scheme)
        return labels, ids[self.state_type]

    __getstate__ = without_cached

    def to_dict(self) -> dict[str, Any]:
        return {"states": self.states, "scheme": self.scheme and asdict(self.scheme), "inner": self.inner}

    @classmethod
    def from_dict(cls, fields: Any) -> "LabelCodec":
        """The codec that `to_dict` described. Anything else is a `CrfdmError`."""
        try:
            states, saved_scheme, inner = fields["states"], fields["scheme"], fields["inner"]
            if not (isinstance(states, list) and all(isinstance(state, str) for state in states)):
                raise TypeError("the states are not a list of strings")
            codec = cls(states, None if saved_scheme is None else Scheme(**saved_scheme), inner)
        except (KeyError, TypeError) as error:
            raise CrfdmError(f"the model's labels are damaged ({error})") from error
        if codec.scheme and codec._automaton and not _is_complete(codec._automaton, codec.scheme):
            raise CrfdmError("the model's labels are damaged (its states do not fit its tagging scheme)")
        return codec


def _check_inner(inner: str) -> None:
    if inner not in INNER_SCHEMES:
        raise CrfdmError(f"no inner scheme {inner!r}; choose from {', '.join(INNER_SCHEMES)}")


def _inner_scheme(scheme: Scheme, inner: str) -> Scheme:
    return replace(scheme, name=INNER_SCHEMES[inner] or scheme.name)


def _continued(scheme: Scheme, found: Scheme | None, counts: dict[str, int]) -> Scheme:
    """A model's scheme, widened by what further training labels show."""
    stray = next(filter(scheme.is_stray, counts), None)
    if found is not None and found.writes_types_alone != scheme.writes_types_alone:
        stray, found = next((label for label in counts if label not in ("O", UNKNOWN)), None), None
    if found is not None and found.writes_types_alone and found.outside not in ("O", scheme.outside):
        stray, found = found.outside, None
    if stray is not None and (found is None or found.suffix != scheme.suffix):
        raise CrfdmError(
            f"the model has {scheme.name} labels such as {scheme.label('I', 'X')}, but the new labels"
            f" include {stray!r}; spell them alike, or train a new model"
        )
    if found is None:
        return scheme
    name = found.name if scheme.name == "IO" and found.name in PARTING_SCHEMES else scheme.name
    return replace(scheme, name=name, outside=scheme.outside or found.outside)


def _needed_states(labels: list[str], scheme: Scheme, inner: Scheme, read_as: str) -> list[str]:
    """List the states that encode every well-formed sequence of these labels."""
    seen: dict[str, set[str]] = {}
    for label in labels:
        for role, kind in map(scheme.parse, scheme.alternatives(label)):
            if role != "O":
                seen.setdefault(kind, set()).add(role)
    states = [] if scheme.outside is None else [scheme.outside]
    for kind, roles in sorted(seen.items()):
        if roles == {_LONE_ROLE.get(read_as)} and inner.name in _LONE_ROLE and scheme.name != "IO":
            needed = _LONE_ROLE[inner.name]
        elif roles == {"I"} and inner.name in PARTING_SCHEMES:
            needed = "I"
        else:
            needed = inner.roles
        states += [inner.label(role, kind) for role in needed]
    return states


def _is_complete(automaton: Automaton, scheme: Scheme) -> bool:
    """Whether the states are a set that fitting can make, which has paths of every length."""
    inner = automaton.scheme
    expected = set() if scheme.outside is None else {scheme.outside}
    states = set(automaton.states)
    for kind in automaton.types:
        every = {inner.label(role, kind) for role in inner.roles}
        lone = {inner.label(_LONE_ROLE.get(inner.name, "I"), kind)}
        expected |= every if every <= states or scheme.name == "IO" else lone
    return states == expected
