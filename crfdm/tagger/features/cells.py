"""Template lines laid over a corpus, as arrays: each macro runs once for each distinct word."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.memory import WordMemo
from crfdm.data.corpus import Column, Corpus
from crfdm.jit.decorators import kernel
from crfdm.jit.simd import rolled_loops
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.macros import MACROS, padding
from crfdm.tagger.features.strings import KEY, POWER, ByteSpans, Strings, cut_affix, key_and_power
from crfdm.tagger.features.template import Macro, TemplateLine

# The columns of `Cells.macros`, and of a plan's views.
SOURCE, ROW, VIEW, PADDING, LITERAL = range(5)
_SOURCE, _SLOT, _AFFIX = range(3)


class Cells(NamedTuple):
    """At token t, line n spells string n and then two strings for each of its macros:

    views[VIEW] + sources[SOURCE, t + ROW], or PADDING + (distance - 1) outside the sentence; then LITERAL.
    """

    offsets: Indices
    sources: NDArray[np.int32]  # (sources, tokens): ids of columns, lexicon marks and fixed positions
    first_macro: Indices
    macros: Indices
    views: Indices  # view v has a string for each value of its source, up to views[v + 1]
    hashes: NDArray[np.uint64]


class _Source(NamedTuple):
    column: int
    lexicon: str | None
    position: int | None


class _Spelling(NamedTuple):
    name: str
    argument: int | str | None
    lowered: bool

    def function(self) -> Callable[[str], str]:
        spell = MACROS[self.name].spelling(self.argument)
        return (lambda word: spell(word).lower()) if self.lowered else spell


_AS_IT_IS = _Spelling("x", None, False)


class Plan:
    """All that some template lines need before they see a text. Threads may share one.

    Python makes each distinct spelling of a source's values. A view is one of those, or an affix of one.
    """

    def __init__(self, lines: Sequence[TemplateLine], lexicons: dict[str, Lexicon], normalize: bool) -> None:
        self.lines, self._lexicons, self._normalize = lines, lexicons, normalize
        self._fixed = [line.literals[0] for line in lines]
        spellings: dict[_Source, dict[_Spelling, int]] = {}
        views: dict[tuple[int, int, int], int] = {}
        macros = []
        for line in lines:
            for macro, literal in zip(line.macros, line.literals[1:], strict=True):
                source, spelling, affix = _parts_of(macro)
                slots = spellings.setdefault(source, {})
                number, slot = list(spellings).index(source), slots.setdefault(spelling, len(slots))
                view = views.setdefault((number, slot, affix), len(views))
                row, outside = 0 if macro.absolute else macro.row, len(self._fixed)
                distances = range(1, row + 1) if row > 0 else range(-1, row - 1, -1)
                self._fixed += [padding(MACROS[macro.name], macro.argument, step) for step in distances]
                macros.append((number, row, view, outside, len(self._fixed)))
                self._fixed.append(literal)
        self._sources, self._widths = list(spellings), np.array(list(map(len, spellings.values())), np.int64)
        self._memos = [
            None if list(made) == [_AS_IT_IS] else _memo(list(made)) for made in spellings.values()
        ]
        self._first_macro = offsets_of([len(line.macros) for line in lines])
        self._macros = np.array(macros, np.int64).reshape(-1, 5)
        self._views = np.array(list(views), np.int64).reshape(-1, 3)
        self._view_counts = np.bincount(self._views[:, _SOURCE]).tolist()
        lone = self._macros[self._first_macro[:-1][np.diff(self._first_macro) == 1]]
        self._lone_counts = np.bincount(lone[:, SOURCE], minlength=len(spellings)).tolist()

    def lay_out(self, corpus: Corpus) -> "LaidOut":
        spelt, sizes = self._fixed.copy(), []
        count = lookups = len(spelt)
        sources = np.empty((len(self._sources), corpus.token_count), np.int32)
        for number, (source, memo) in enumerate(zip(self._sources, self._memos, strict=True)):
            values, sources[number] = self._read(source, corpus)
            spelt += values if memo is None else chain.from_iterable(map(memo.__getitem__, values))
            sizes.append(len(values))
            count += len(values) * self._view_counts[number]
            lookups += len(values) * self._lone_counts[number]
        strings = Strings.of(spelt)
        spans = ByteSpans(strings.content, np.empty(count, np.int64), np.empty(count, np.int64))
        offsets, views = np.array(corpus.offsets, np.int64), np.empty(len(self._views) + 1, np.int64)
        views[0], hashes = len(self._fixed), np.empty((count, 2), np.uint64)
        cells = Cells(offsets, sources, self._first_macro, self._macros, views, hashes)
        if not _fill_views(
            strings.starts, np.array(sizes, np.int64), self._widths, self._views, cells, spans
        ):
            raise ValueError("a column's ids must index its values")
        return LaidOut(cells, spans, lookups)

    def _read(self, source: _Source, corpus: Corpus) -> Column:
        column = corpus.columns[source.column]
        if source.lexicon is not None:
            column = self._lexicons[source.lexicon].marks(column, corpus.offsets)
        elif self._normalize and not unicodedata.is_normalized("NFC", "\n".join(column.values)):
            column = column._replace(values=[unicodedata.normalize("NFC", v) for v in column.values])
        return column if source.position is None else _at_position(column, corpus.offsets, source.position)


class LaidOut(NamedTuple):
    """Lines with one macro can spell at most `lone_lookups` different attributes."""

    cells: Cells
    strings: ByteSpans
    lone_lookups: int


def _parts_of(macro: Macro) -> tuple[_Source, _Spelling, int]:
    """What a macro reads, how it spells that, and how many characters it keeps from the start or end."""
    lexicon, affix = str(macro.argument) if macro.name == "lexicon" else None, MACROS[macro.name].affix
    source = _Source(macro.column, lexicon, macro.row if macro.absolute else None)
    if affix:
        whole = _Spelling("lower", None, False) if macro.lowered else _AS_IT_IS
        return source, whole, affix * int(macro.argument or 0)
    return source, _Spelling(macro.name, macro.argument, macro.lowered), 0


def _memo(spellings: list[_Spelling]) -> WordMemo[list[str]]:
    functions = [spelling.function() for spelling in spellings]
    return WordMemo(lambda word: [spell(word) for spell in functions])


def _at_position(column: Column, offsets: Indices, position: int) -> Column:
    """Give every token its sentence's value at `position`: 1 is the first, -1 the last."""
    tokens = offsets[1:] + position if position < 0 else offsets[:-1] + position - 1
    inside = (offsets[:-1] <= tokens) & (tokens < offsets[1:])
    ids = np.full(len(tokens), len(column.values), np.int32)
    ids[inside] = column.ids[tokens[inside]]
    return Column([*column.values, "_B+1" if position > 0 else "_B-1"], np.repeat(ids, np.diff(offsets)))


@kernel
def _fill_views(
    bounds: Indices, sizes: Indices, widths: Indices, views: Indices, cells: Cells, spans: ByteSpans
) -> bool:
    """Place and hash every string, and say whether the sources' ids are in range.

    `bounds` are those of the fixed strings, and then of widths[s] spellings for each of sizes[s] values.
    """
    rolled_loops()
    for k in range(cells.views[0]):
        spans.starts[k], spans.ends[k] = bounds[k], bounds[k + 1] - 1
    for v in range(len(views)):
        source, first = views[v, _SOURCE], cells.views[0] + views[v, _SLOT]
        for s in range(source):
            first += sizes[s] * widths[s]
        cells.views[v + 1] = cells.views[v] + sizes[source]
        for k in range(cells.views[v], cells.views[v + 1]):
            spans.starts[k], spans.ends[k] = bounds[first], bounds[first + 1] - 1
            first += widths[source]
            if views[v, _AFFIX]:
                cut_affix(spans, k, views[v, _AFFIX])
    for k in range(len(cells.hashes)):
        cells.hashes[k, KEY], cells.hashes[k, POWER] = key_and_power(
            spans.content, spans.starts[k], spans.ends[k]
        )
    in_range = True
    for s in range(len(sizes)):
        for t in range(cells.sources.shape[1]):
            in_range &= np.uint32(cells.sources[s, t]) < sizes[s]
    return in_range
