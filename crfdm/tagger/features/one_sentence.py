"""The attributes of one short sentence after another, in working memory that is made once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crfdm.inference.chain.one_sentence import SHORT
from crfdm.tagger.features.attribute_table import AttributeTable
from crfdm.tagger.features.cells import CellPlan
from crfdm.tagger.features.expansion import Search, find_rows
from crfdm.tagger.features.spelling import learn_kinds
from crfdm.tagger.features.strings import find_starts

_MOST_BYTES = 2**16


class SentenceAttributes:
    """It serves one thread. Each token has a value of its own, unless the caller writes to `ids_of`."""

    def __init__(self, plan: CellPlan, table: AttributeTable, offsets: NDArray[np.int64], room: int) -> None:
        """A sentence has offsets[1] tokens, and there is `room` for that many ids."""
        self._plan, self._slots = plan, table.slots
        self._sizes = np.full(len(plan.sources), SHORT, np.int64)
        ids = np.tile(np.arange(room, dtype=np.int32), (len(plan.sources), 1))
        text = plan.room_for(offsets, ids, self._sizes.tolist())
        self._cells, self._search = text.cells, Search.of(text)
        self.rows = self._search.rows
        strings, self._spellings = plan.line_spellings()
        fixed = "".join(f"{string}\n" for string in strings).encode("utf-8", "surrogateescape")
        self._start, self._fixed = len(fixed), len(strings)
        self._spans = text.strings._replace(content=plan.room_to_respell(len(fixed) + _MOST_BYTES))
        self._bounds = np.empty(
            self._fixed + SHORT * sum(len(own) for _, own in self._spellings) + 1, np.int64
        )
        # Python writes to a memoryview several times as fast as to an array.
        self._bytes, self._counts = self._spans.content.data, self._sizes.data
        self._bytes[: len(fixed)] = fixed

    def ids_of(self, column: int) -> NDArray[np.int32] | None:
        """Return where to say which value each token has in a column, if the template reads it."""
        own = (
            ids for ids, (read, _) in zip(self._cells.sources, self._spellings, strict=True) if read == column
        )
        return next(own, None)

    def find(self, columns: Sequence[str]) -> bool:
        """Fill `rows`, unless the text is too long. A column is its values, with a line feed after each."""
        spelt, count = "", self._fixed
        for source, (column, spellings) in enumerate(self._spellings):
            values = columns[column]
            self._counts[source] = size = values.count("\n")
            if size > SHORT:
                return False
            for spell in spellings:
                spelt += spell(values)
                count += size
        content = spelt.encode("utf-8", "surrogateescape")
        if len(content) > _MOST_BYTES:
            return False
        end, bounds = self._start + len(content), self._bounds[: count + 1]
        self._bytes[self._start : end] = content
        if not find_starts(self._spans.content[:end], bounds):
            return False
        while not self._plan.fill_views(bounds, self._sizes, self._cells, self._spans):
            learn_kinds([spelt])
        find_rows(self._cells, self._slots, False, self._search)
        return True
