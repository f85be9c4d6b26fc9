"""Which states of the chain agree with labels that are only partly known."""

from collections.abc import Sequence
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.data.corpus import Column
from crfdm.data.labels.schemes import (
    APART,
    JOINED,
    OUTSIDE,
    PARTING_SCHEMES,
    ROLES,
    TOUCHING,
    UNKNOWN,
    Codes,
    Flags,
    Scheme,
    link_between,
    next_of,
    parse_labels,
    previous_of,
    read_chunks,
    with_neighbours,
    write_chunks,
)


class Automaton(NamedTuple):
    """The states of an inner scheme, and the paths through them."""

    scheme: Scheme
    states: list[str]
    types: list[str]
    role: Codes
    kind: NDArray[np.int32]
    allowed: Flags
    can_start: Flags
    can_end: Flags
    joins: Flags

    @classmethod
    def of(cls, states: list[str], scheme: Scheme, *, touching: bool = True) -> "Automaton":
        """The well-formed paths; unless `touching`, only those where no two chunks of a type touch."""
        types, role, kind = parse_labels(states, scheme)
        link = link_between(role[:, None], kind[:, None], role, kind)
        allowed = scheme.permits(role[:, None], role, link) & ((link != TOUCHING) | touching)
        edge, apart = np.array(OUTSIDE), np.array(APART)
        can_start, can_end = scheme.permits(edge, role, apart), scheme.permits(role, edge, apart)
        return cls(scheme, states, types, role, kind, allowed, can_start, can_end, link == JOINED)


class Choices:
    """Sets of states, each coded as its only state or else as -1-k for the k-th set."""

    def __init__(self, state_count: int) -> None:
        self._state_count = state_count
        self._codes: dict[tuple[int, ...], int] = {}
        self._sets: list[tuple[int, ...]] = []

    def code(self, states: Sequence[int]) -> int:
        """The code of some states. None at all stands for every state."""
        members = tuple(sorted(set(states)) or range(self._state_count))
        if len(members) == 1:
            return members[0]
        if members not in self._codes:
            self._sets.append(members)
            self._codes[members] = -len(self._sets)
        return self._codes[members]

    def members(self, code: int) -> list[int]:
        return [code] if code >= 0 else list(self._sets[-1 - code])

    def pack(self, codes: NDArray[np.int32]) -> tuple[NDArray[np.int32], Flags]:
        """The codes, renumbered to the sets that they use, and those sets as rows."""
        open_tokens = codes < 0
        used, rank = np.unique(codes[open_tokens], return_inverse=True)
        codes[open_tokens] = -1 - rank
        rows = np.zeros((len(used), self._state_count), bool)
        for row, code in zip(rows, used.tolist(), strict=True):
            row[self.members(code)] = True
        return codes, rows


def plain_classes(counts: dict[str, int], known: Sequence[str] = ()) -> list[str]:
    """The labels that are classes of their own, rather than `?` or a choice between classes.

    A tag set in which most labels with a bar are no choices is made of feature bundles throughout.
    """
    labels = [label for label in counts if label != UNKNOWN]
    alone = {*labels, *known}
    barred = [label for label in labels if "|" in label]
    choices = {label for label in barred if "=" not in label and alone.issuperset(label.split("|"))}
    return sorted(set(labels) - choices if 2 * len(choices) >= len(barred) else labels)


def encode_classes(labels: Column, states: list[str]) -> tuple[NDArray[np.int32], Flags]:
    """Code plain classes. A class that is no state counts as unknown."""
    number = {state: index for index, state in enumerate(states)}
    choices = Choices(len(states))

    def code(label: str) -> int:
        if label in number:
            return number[label]
        options = [] if "=" in label else label.split("|")
        return choices.code(
            [number[option] for option in options] if all(option in number for option in options) else []
        )

    return choices.pack(np.array([code(label) for label in labels.values], np.int32)[labels.ids])


def encode_chunks(
    labels: Column, offsets: Indices, scheme: Scheme, inner: Automaton
) -> tuple[NDArray[np.int32], Flags]:
    """Code chunk labels, so that some allowed path agrees with every sentence."""
    readings = _Readings(labels.values, scheme, inner)
    chunks = read_chunks(labels, offsets, scheme)
    if scheme.name == "IO":
        chunks = read_chunks(write_chunks(chunks, offsets, scheme), offsets, scheme)
    written = write_chunks(chunks, offsets, inner.scheme)
    number = {state: index for index, state in enumerate(inner.states)}
    codes = np.array([number.get(label, -1) for label in written.values], np.int32)[written.ids]

    known = np.array([len(options) == 1 for options in readings.options[:-1]], bool)[labels.ids]
    unsure = with_neighbours(~known, offsets) | (codes < 0)
    tokens = np.flatnonzero(unsure)
    if len(tokens):
        before, after = previous_of(labels.ids, offsets, -1), next_of(labels.ids, offsets, -1)
        windows = np.stack([before[tokens], labels.ids[tokens], after[tokens]])
        firsts = np.flatnonzero(np.append(True, (windows[:, 1:] != windows[:, :-1]).any(axis=0)))
        found = list(starmap(cache(readings.code_between), windows[:, firsts].T.tolist()))
        codes[tokens] = np.repeat(found, np.diff(firsts, append=len(tokens)))
        for run in _dead_ends(codes, unsure, offsets, inner, readings.choices):
            codes[run] = [readings.code_by_type(label) for label in labels.ids[run].tolist()]
    return readings.choices.pack(codes)


class _Readings:
    """What each label may stand for, as rows of (role, kind). Label -1 is the edge of a sentence."""

    def __init__(self, labels: list[str], scheme: Scheme, inner: Automaton) -> None:
        self.scheme, self.inner = scheme, inner
        self.choices = Choices(len(inner.states))
        self.any_state = self.choices.code([])
        # Whether a state says all that its label says of the neighbours. Inner BIO does not show an end.
        self.states_show_links = scheme.name not in PARTING_SCHEMES and {*scheme.roles} <= {
            *inner.scheme.roles
        }
        # The last row is that of kind -1, outside.
        self.state_of = np.full((len(inner.types) + 1, len(ROLES)), -1)
        self.state_of[inner.kind, inner.role] = np.arange(len(inner.states))
        kinds = {kind: index for index, kind in enumerate(inner.types)}
        outside = [(OUTSIDE, -1)] if scheme.outside is not None else []
        self.anything = np.array(
            outside + [(ROLES.index(role), kind) for kind in kinds.values() for role in scheme.roles]
        )
        self.options = []
        for label in labels:
            parsed = [scheme.parse(option) for option in scheme.alternatives(label)]
            rows = [
                (ROLES.index(role), kinds[kind]) for role, kind in parsed if role != "O" and kind in kinds
            ]
            rows += outside if ("O", "") in parsed else []
            self.options.append(np.array(rows) if rows else self.anything)
        self.options.append(np.array([(OUTSIDE, -1)]))
        self.links = cache(self._links)

    def _links(self, first: int, second: int) -> tuple[Flags, Flags]:
        """The links that each option of two neighbours can have; any link if all pairs are ill-formed."""
        (role_a, kind_a), (role_b, kind_b) = (
            self.options[first].T[:, :, None],
            self.options[second].T[:, None],
        )
        link = link_between(role_a, kind_a, role_b, kind_b)
        permitted = self.scheme.permits(role_a, role_b, link)
        possible = (link[:, :, None] == np.arange(3)) & (permitted | ~permitted.any())[:, :, None]
        return possible.any(axis=1), possible.any(axis=0)

    def code_between(self, before: int, label: int, after: int) -> int:
        if self.options[label] is self.anything and self.states_show_links:
            return self.any_state  # The allowed paths narrow it, and the sets stay few.
        left, right = self.links(before, label)[1], self.links(label, after)[0]
        option, link_before, link_after = np.nonzero(left[:, :, None] & right[:, None, :])
        kind = self.options[label][option, 1]
        role = np.where(kind < 0, OUTSIDE, self.inner.scheme.role_table[link_before, link_after])
        states = self.state_of[kind, role]
        states = states[states >= 0].tolist()
        return self.choices.code(states) if states else self.code_by_type(label)

    def code_by_type(self, label: int) -> int:
        """Every state of a label's types, wherever in a chunk."""
        return self.choices.code(np.flatnonzero(np.isin(self.inner.kind, self.options[label][:, 1])).tolist())


def _dead_ends(
    codes: NDArray[np.int32], unsure: Flags, offsets: Indices, inner: Automaton, choices: Choices
) -> list[slice]:
    """The runs of unsure tokens that no allowed path crosses, such as `B-X ? E-Y`."""
    edge = len(inner.states)
    allowed = np.block([[inner.allowed, inner.can_end[:, None]], [inner.can_start, True]])

    @cache
    def members(code: int) -> frozenset[int]:
        return frozenset(choices.members(code))

    @cache
    def successors(states: frozenset[int]) -> frozenset[int]:
        return frozenset(np.flatnonzero(allowed[list(states)].any(axis=0)).tolist())

    @cache
    def steps(reached: frozenset[int], code: int, count: int) -> frozenset[int]:
        """The states in which a path can be after so many more tokens of one code."""
        for _ in range(count):
            before, reached = reached, successors(reached) & members(code)
            if reached == before:
                break
        return interned(reached)

    interned = cache(lambda states: states)  # One object a set, so that look-ups compare by identity.
    opens, closes = unsure & ~previous_of(unsure, offsets, False), unsure & ~next_of(unsure, offsets, False)
    starts, lasts = np.flatnonzero(opens), np.flatnonzero(closes)
    entries, exits = previous_of(codes, offsets, edge)[starts], next_of(codes, offsets, edge)[lasts]
    # Tokens of one code are taken together, since most of a text may be unknown.
    differs = codes[1:] != codes[:-1]
    firsts = np.flatnonzero(opens | (unsure & np.append(False, differs)))
    counts = np.flatnonzero(closes | (unsure & np.append(differs, False))) + 1 - firsts
    stretches = list(zip(codes[firsts].tolist(), counts.tolist(), strict=True))
    lows, highs = firsts.searchsorted(starts), firsts.searchsorted(lasts, "right")
    dead = []
    for run, (entry, low, high, exit_state) in enumerate(
        np.column_stack([entries, lows, highs, exits]).tolist()
    ):
        reached = members(entry)
        for code, count in [*stretches[low:high], (exit_state, 1)]:
            reached = steps(reached, code, count)
        if not reached:
            dead.append(slice(starts[run], lasts[run] + 1))
    return dead
