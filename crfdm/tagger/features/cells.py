"""Template lines laid over a corpus, as arrays: each macro runs once for each distinct word."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.data.corpus import Column, Corpus
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.macros import MACROS, padding
from crfdm.tagger.features.strings import ByteSpans, Strings
from crfdm.tagger.features.template import Macro, TemplateLine

# The columns of `Cells.macros`.
SOURCE, ROW, VALUES, VALUE_COUNT, PADDING, LITERAL = range(6)


class Cells(NamedTuple):
    """At token t, line n spells string n and then two strings for each of its macros m:

    VALUES + sources[SOURCE, t + ROW], or PADDING + (distance - 1) outside the sentence; then LITERAL.
    """

    offsets: NDArray[np.int64]
    sources: NDArray[np.int32]  # (sources, tokens): ids of columns, lexicon marks and fixed positions
    first_macro: NDArray[np.int64]
    macros: NDArray[np.int64]
    hashes: NDArray[np.uint64]


class _Builder:
    def __init__(self, corpus: Corpus, lexicons: dict[str, Lexicon], normalize: bool) -> None:
        self.corpus, self.lexicons, self.normalize = corpus, lexicons, normalize
        self.strings: list[str] = []
        # Affixes go after all the strings. Until those are counted, affix k is called -1-k.
        self.affixes: dict[tuple[int, int, int], int] = {}
        self.sources: list[Column] = []
        self._source_numbers: dict[object, int] = {}
        self._value_starts: dict[object, int] = {}

    def add(self, strings: list[str]) -> int:
        self.strings += strings
        return len(self.strings) - len(strings)

    def macro(self, macro: Macro, literal: str) -> list[int]:
        kind = MACROS[macro.name]
        source = self._source(macro)
        if kind.affix:
            whole = self._values(source, "lower" if macro.lowered else "x", None, False)
            run = (whole, len(self.sources[source].values), kind.affix * int(macro.argument or 0))
            values = -1 - self.affixes.setdefault(run, sum(count for _, count, _ in self.affixes))
        else:
            values = self._values(source, macro.name, macro.argument, macro.lowered)
        row = 0 if macro.absolute else macro.row
        distances = range(1, row + 1) if row > 0 else range(-1, row - 1, -1)
        outside = self.add([padding(kind, macro.argument, distance) for distance in distances])
        return [source, row, values, len(self.sources[source].values), outside, self.add([literal])]

    def _values(self, source: int, name: str, argument: int | str | None, lowered: bool) -> int:
        view = (source, name, argument, lowered)
        if view not in self._value_starts:
            values = MACROS[name].transform(self.sources[source].values, argument)
            self._value_starts[view] = self.add(list(map(str.lower, values)) if lowered else values)
        return self._value_starts[view]

    def _source(self, macro: Macro) -> int:
        lexicon = str(macro.argument) if macro.name == "lexicon" else None
        key = (macro.column, lexicon, macro.row if macro.absolute else None)
        if key not in self._source_numbers:
            column = self.corpus.columns[macro.column]
            if lexicon is not None:
                column = self.lexicons[lexicon].marks(column, self.corpus.offsets)
            elif self.normalize and not unicodedata.is_normalized("NFC", "\n".join(column.values)):
                column = column._replace(values=[unicodedata.normalize("NFC", v) for v in column.values])
            self._source_numbers[key] = len(self.sources)
            self.sources.append(
                _at_position(column, self.corpus.offsets, macro.row) if macro.absolute else column
            )
        return self._source_numbers[key]


def _at_position(column: Column, offsets: NDArray[np.int64], position: int) -> Column:
    """Give every token its sentence's value at `position`: 1 is the first, -1 the last."""
    tokens = offsets[1:] + position if position < 0 else offsets[:-1] + position - 1
    inside = (offsets[:-1] <= tokens) & (tokens < offsets[1:])
    ids = np.full(len(tokens), len(column.values), np.int32)
    ids[inside] = column.ids[tokens[inside]]
    return Column([*column.values, "_B+1" if position > 0 else "_B-1"], np.repeat(ids, np.diff(offsets)))


def lay_out(
    lines: Sequence[TemplateLine], corpus: Corpus, lexicons: dict[str, Lexicon], normalize: bool
) -> tuple[Cells, ByteSpans]:
    builder = _Builder(corpus, lexicons, normalize)
    builder.add([line.literals[0] for line in lines])
    macros = [
        builder.macro(macro, literal)
        for line in lines
        for macro, literal in zip(line.macros, line.literals[1:], strict=True)
    ]
    sources = np.empty((len(builder.sources), corpus.token_count), np.int32)
    for target, column in zip(sources, builder.sources, strict=True):
        target[:] = column.ids
        if len(target) and target.view(np.uint32).max() >= len(column.values):
            raise ValueError("a column's ids must index its values")
    strings = Strings.of(builder.strings).spans().with_affixes(list(builder.affixes))
    for macro in macros:
        if macro[VALUES] < 0:
            macro[VALUES] = len(builder.strings) - 1 - macro[VALUES]
    cells = Cells(
        np.require(corpus.offsets, np.int64, ["C", "W"]),
        sources,
        offsets_of([len(line.macros) for line in lines]),
        np.array(macros, np.int64).reshape(-1, 6),
        strings.keys_and_powers(),
    )
    return cells, strings
