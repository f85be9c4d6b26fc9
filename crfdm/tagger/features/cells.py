"""Template lines laid over a corpus, as arrays: each macro runs once for each distinct word."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from itertools import filterfalse
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.memory import WordMemo
from crfdm.base.normal_forms import normalized
from crfdm.data.corpus import GAPS, Column, Corpus
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.macros import MACROS, padding
from crfdm.tagger.features.spelling import CLASS, KINDS, learn_kinds, respell
from crfdm.tagger.features.strings import KEY, POWER, ByteSpans, Strings, cut_affix, key_and_power
from crfdm.tagger.features.template import Macro, TemplateLine

# The columns of `Cells.macros`, and of a plan's views.
SOURCE, ROW, VIEW, PADDING, LITERAL = range(5)
_SOURCE, _SLOT, _AFFIX, _LONGEST_RUN, _CASE = range(5)
# The gaps between tokens are read as if they were a last column.
_GAPS = -1
_is_composed = partial(unicodedata.is_normalized, "NFC")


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
    """A value as it is or in lower case, or else what the macro with this `name` makes of it in Python."""

    lowered: bool
    name: str = ""
    argument: int | str | None = None

    def function(self) -> Callable[[Sequence[str]], Sequence[str]]:
        """Return what spells a source's values. Its strings may hold several, with line feeds between."""
        if not self.name:
            return (lambda words: ["\n".join(words).lower()] if words else []) if self.lowered else list
        make = MACROS[self.name].spelling
        assert make is not None
        spell = make(self.argument)
        memo = WordMemo((lambda word: spell(word).lower()) if self.lowered else spell)
        return lambda words: list(map(memo.__getitem__, words))

    def of_lines(self) -> Callable[[str], str]:
        """Return the same for one string, which has a line feed after each value."""
        if not self.name:
            return str.lower if self.lowered else str
        spell = self.function()
        return lambda lines: "\n".join([*spell(lines.split("\n")[:-1]), ""])


class CellPlan:
    """All that some template lines need before they see a text. Threads may share one.

    A view is a spelling of a source's values, or the affixes, shapes or classes of one.
    """

    def __init__(self, lines: Sequence[TemplateLine], lexicons: dict[str, Lexicon], normalize: bool) -> None:
        self.lines, self._lexicons, self._normalize = lines, lexicons, normalize
        self._fixed = [line.literals[0] for line in lines]
        spellings: dict[_Source, dict[_Spelling, int]] = {}
        views: dict[tuple[int, ...], int] = {}
        macros = []
        for line in lines:
            for macro, literal in zip(line.macros, line.literals[1:], strict=True):
                source, spelling, derivation = _parts_of(macro)
                slots = spellings.setdefault(source, {})
                number, slot = list(spellings).index(source), slots.setdefault(spelling, len(slots))
                view = views.setdefault((number, slot, *derivation), len(views))
                row, outside = 0 if macro.absolute else macro.row, len(self._fixed)
                distances = range(1, row + 1) if row > 0 else range(-1, row - 1, -1)
                self._fixed += [padding(MACROS[macro.name], macro.argument, step) for step in distances]
                macros.append((number, row, view, outside, len(self._fixed)))
                self._fixed.append(literal)
        self.sources, self._widths = list(spellings), np.array(list(map(len, spellings.values())), np.int64)
        self._spellings = spellings
        self._all_fixed = "\n".join(self._fixed)
        self._functions = [[spelling.function() for spelling in made] for made in spellings.values()]
        self._first_macro = offsets_of([len(line.macros) for line in lines])
        self._macros = np.array(macros, np.int64).reshape(-1, 5)
        self._views = np.array(list(views), np.int64).reshape(-1, 5)
        self._respelt = int(np.count_nonzero(self._views[:, _LONGEST_RUN]))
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
        if any((own.view(np.uint32) >= size).any() for own, size in zip(ids, sizes, strict=True)):
            raise ValueError("a column's ids must index its values")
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
        for own, functions in zip(values, self._functions, strict=True):
            for spell in functions:
                joined += spell(own)
            count += len(own) * len(functions)
        spelt, bounds = Strings.of_joined(joined, count) or Strings.of(self._one_by_one(values))
        content = self.room_to_respell(len(spelt))
        content[: len(spelt)] = spelt
        spans = ByteSpans(content, text.strings.starts, text.strings.ends)
        while not self.fill_views(bounds, sizes, text.cells, spans):
            learn_kinds(joined)
        return spans

    def room_to_respell(self, size: int) -> NDArray[np.uint8]:
        """Make room for this many bytes of spellings, and then for their shapes and classes."""
        return np.empty(size * (1 + self._respelt), np.uint8)

    def fill_views(self, bounds: Indices, sizes: Indices, cells: Cells, spans: ByteSpans) -> bool:
        return _fill_views(bounds, sizes, self._widths, self._views, cells, spans, KINDS)

    def line_spellings(self) -> tuple[list[str], list[tuple[int, list[Callable[[str], str]]]]]:
        """Return the fixed strings, and each source's column with what spells its values as lines."""
        sources = self._spellings.items()
        return self._fixed, [(source.column, [one.of_lines() for one in own]) for source, own in sources]

    def _one_by_one(self, values: Sequence[Sequence[str]]) -> list[str]:
        sources = zip(values, self._functions, strict=True)
        return self._fixed + [spell([value])[0] for own, each in sources for spell in each for value in own]

    def _read(self, source: _Source, corpus: Corpus) -> Column:
        column = corpus.columns[source.column]
        if source.column == _GAPS:
            from crfdm.data.tokenization.spacing import gaps_of

            gaps = gaps_of(corpus) if corpus.spacing is None else corpus.spacing.gaps
            column = Column(list(GAPS), gaps.astype(np.int32))
        if source.lexicon is not None:
            column = self._lexicons[source.lexicon].marks(column, corpus.offsets)
        elif self._normalize and (odd := list(filterfalse(_is_composed, column.values))):
            composed = dict(zip(odd, map(normalized, odd), strict=True))
            column = column._replace(values=list(map(composed.get, column.values, column.values)))
        return column if source.position is None else _at_position(column, corpus.offsets, source.position)


class LaidOut(NamedTuple):
    """Lines with one macro can spell at most `lone_lookups` different attributes."""

    cells: Cells
    strings: ByteSpans
    lone_lookups: int


def _parts_of(macro: Macro) -> tuple[_Source, _Spelling, tuple[int, int, int]]:
    """Return what a macro reads, how that is spelt, and the last three columns of its view."""
    kind, column = MACROS[macro.name], _GAPS if macro.name == "gap" else macro.column
    lexicon = str(macro.argument) if macro.name == "lexicon" else None
    source = _Source(column, lexicon, macro.row if macro.absolute else None)
    if kind.spelling is not None:
        return source, _Spelling(macro.lowered, macro.name, macro.argument), (0, 0, 0)
    if kind.kinds:
        return source, _Spelling(False), (0, int(macro.argument or CLASS), macro.lowered)
    affix = kind.affix and kind.affix * int(macro.argument or 0)
    return source, _Spelling(macro.lowered or kind.lowers), (affix, 0, 0)


def _at_position(column: Column, offsets: Indices, position: int) -> Column:
    """Give every token its sentence's value at `position`: 1 is the first, -1 the last."""
    tokens = offsets[1:] + position if position < 0 else offsets[:-1] + position - 1
    inside = (offsets[:-1] <= tokens) & (tokens < offsets[1:])
    ids = np.full(len(tokens), len(column.values), np.int32)
    ids[inside] = column.ids[tokens[inside]]
    return Column([*column.values, "_B+1" if position > 0 else "_B-1"], np.repeat(ids, np.diff(offsets)))


@kernel
def _fill_views(
    bounds: Indices,
    sizes: Indices,
    widths: Indices,
    views: Indices,
    cells: Cells,
    spans: ByteSpans,
    kinds: NDArray[np.uint8],
) -> bool:
    """Place and hash every string, unless the kind of some character is not known.

    `bounds` are those of the fixed strings, and then of widths[s] runs of sizes[s] spellings for each source.
    """
    rolled_loops()
    size = bounds[-1]
    for k in range(cells.views[0]):
        spans.starts[k], spans.ends[k] = bounds[k], bounds[k + 1] - 1
    for v in range(len(views)):
        source = views[v, _SOURCE]
        first = cells.views[0] + views[v, _SLOT] * sizes[source]
        for s in range(source):
            first += sizes[s] * widths[s]
        cells.views[v + 1] = cells.views[v] + sizes[source]
        for k in range(cells.views[v], cells.views[v + 1]):
            spans.starts[k], spans.ends[k] = bounds[first], bounds[first + 1] - 1
            first += 1
            if views[v, _AFFIX]:
                cut_affix(spans, k, views[v, _AFFIX])
            elif views[v, _LONGEST_RUN]:
                size = respell(spans, k, views[v, _LONGEST_RUN], views[v, _CASE], kinds, size)
                if size < 0:
                    return False
    for k in range(cells.views[-1]):
        cells.hashes[k, KEY], cells.hashes[k, POWER] = key_and_power(
            spans.content, spans.starts[k], spans.ends[k]
        )
    return True
