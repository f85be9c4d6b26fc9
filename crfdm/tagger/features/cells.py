"""Template lines laid over a corpus, as arrays: each macro runs once for each distinct word."""

import unicodedata
from collections.abc import Callable, Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.memory import WordMemo
from crfdm.base.normal_forms import normalized
from crfdm.data.corpus import GAPS, Column, Corpus
from crfdm.data.tokenization.spacing import gaps_of
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.macros import MACROS, padding
from crfdm.tagger.features.strings import KEY, POWER, ByteSpans, Strings, cut_affix, key_and_power
from crfdm.tagger.features.template import Macro, TemplateLine

# The columns of `Cells.macros`, and of a plan's views.
SOURCE, ROW, VIEW, PADDING, LITERAL = range(5)
_SOURCE, _SLOT, _AFFIX = range(3)
# The gaps between tokens are read as if they were a last column.
_GAPS = -1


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


class CellPlan:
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
        self.sources, self._widths = list(spellings), np.array(list(map(len, spellings.values())), np.int64)
        self._all_fixed = "\n".join(self._fixed)
        self._functions = [[spelling.function() for spelling in made] for made in spellings.values()]
        self._memos = [None if functions == [str] else _memo(functions) for functions in self._functions]
        self._first_macro = offsets_of([len(line.macros) for line in lines])
        self._macros = np.array(macros, np.int64).reshape(-1, 5)
        self._views = np.array(list(views), np.int64).reshape(-1, 3)
        lone = self._macros[self._first_macro[:-1][np.diff(self._first_macro) == 1]]
        # For each source: its views, and the lines that have one macro and read it.
        self._counts = [
            np.bincount(sources, minlength=len(spellings)).tolist()
            for sources in (self._views[:, _SOURCE], lone[:, SOURCE])
        ]

    @property
    def reads_cells_alone(self) -> bool:
        """Whether there are lines, and none needs a lexicon or a fixed position."""
        return bool(self.lines) and all(source[1:] == (None, None) for source in self.sources)

    def lay_out(self, corpus: Corpus) -> "LaidOut":
        columns = [self._read(source, corpus) for source in self.sources]
        ids = np.array([column.ids for column in columns], np.int32).reshape(len(columns), corpus.token_count)
        sizes = [len(column.values) for column in columns]
        text = self.room_for(np.array(corpus.offsets, np.int64), ids, sizes)
        return text._replace(strings=self.fill(text, [c.values for c in columns], np.array(sizes, np.int64)))

    def room_for(self, offsets: Indices, ids: NDArray[np.int32], sizes: Sequence[int]) -> "LaidOut":
        """Cells that are still to be filled, for sources with up to this many values."""
        count, lookups = (len(self._fixed) + sum(map(mul, sizes, each)) for each in self._counts)
        spans = ByteSpans(np.empty(0, np.uint8), np.empty(count, np.int64), np.empty(count, np.int64))
        views, hashes = np.empty(len(self._views) + 1, np.int64), np.empty((count, 2), np.uint64)
        views[0] = len(self._fixed)
        return LaidOut(Cells(offsets, ids, self._first_macro, self._macros, views, hashes), spans, lookups)

    def fill(self, text: "LaidOut", values: Sequence[Sequence[str]], sizes: Indices) -> ByteSpans:
        """Spell each source's values into the cells, and return all the strings."""
        joined, count = [self._all_fixed], len(self._fixed)
        for own, memo, functions in zip(values, self._memos, self._functions, strict=True):
            joined += own if memo is None else map(memo.__getitem__, own)
            count += len(own) * len(functions)
        content, bounds = Strings.of_joined(joined, count) or Strings.of(self._one_by_one(values))
        spans = ByteSpans(content, text.strings.starts, text.strings.ends)
        if not _fill_views(bounds, sizes, self._widths, self._views, text.cells, spans):
            raise ValueError("a column's ids must index its values")
        return spans

    def _one_by_one(self, values: Sequence[Sequence[str]]) -> list[str]:
        sources = zip(values, self._functions, strict=True)
        return self._fixed + [spell(value) for own, each in sources for value in own for spell in each]

    def _read(self, source: _Source, corpus: Corpus) -> Column:
        column = corpus.columns[source.column]
        if source.column == _GAPS:
            gaps = gaps_of(corpus) if corpus.spacing is None else corpus.spacing.gaps
            column = Column(list(GAPS), gaps.astype(np.int32))
        if source.lexicon is not None:
            column = self._lexicons[source.lexicon].marks(column, corpus.offsets)
        elif self._normalize and not unicodedata.is_normalized("NFC", "\n".join(column.values)):
            column = column._replace(values=[normalized(v) for v in column.values])
        return column if source.position is None else _at_position(column, corpus.offsets, source.position)


class LaidOut(NamedTuple):
    """Lines with one macro can spell at most `lone_lookups` different attributes."""

    cells: Cells
    strings: ByteSpans
    lone_lookups: int


def _parts_of(macro: Macro) -> tuple[_Source, _Spelling, int]:
    """What a macro reads, how it spells that, and how many characters it keeps from the start or end."""
    lexicon, affix = str(macro.argument) if macro.name == "lexicon" else None, MACROS[macro.name].affix
    source = _Source(
        _GAPS if macro.name == "gap" else macro.column, lexicon, macro.row if macro.absolute else None
    )
    if affix:
        whole = _Spelling("lower", None, False) if macro.lowered else _AS_IT_IS
        return source, whole, affix * int(macro.argument or 0)
    return source, _Spelling(macro.name, macro.argument, macro.lowered), 0


def _memo(functions: list[Callable[[str], str]]) -> WordMemo[str]:
    return WordMemo(lambda word: "\n".join([spell(word) for spell in functions]))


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
    for k in range(cells.views[-1]):
        cells.hashes[k, KEY], cells.hashes[k, POWER] = key_and_power(
            spans.content, spans.starts[k], spans.ends[k]
        )
    in_range = True
    for s in range(len(sizes)):
        for t in range(cells.offsets[-1]):
            in_range &= np.uint32(cells.sources[s, t]) < sizes[s]
    return in_range
