"""A list of results that knows the row of each text."""

from collections.abc import Iterable
from copy import copy
from typing import Any, Self, SupportsIndex, TypeVar, overload

Result = TypeVar("Result")


class ResultList(list[Result]):
    """`rows` is the index of the texts' column, if they had one. A slice keeps its own rows."""

    def __init__(self, results: Iterable[Result] = (), rows: Any = None) -> None:
        super().__init__(results)
        # Kept apart, so that the rows stay right if the list is sorted or cut.
        self._results, self._rows = tuple(self), range(len(self)) if rows is None else rows

    @overload
    def __getitem__(self, index: SupportsIndex) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: SupportsIndex | slice) -> Result | Self:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = copy(self)
        part[:] = super().__getitem__(index)
        places = {id(result): place for place, result in enumerate(self._results)}
        kept = [places[id(result)] for result in part if id(result) in places]
        part._results, rows = tuple(self._results[place] for place in kept), self._rows
        part._rows = [rows[place] for place in kept] if isinstance(rows, range | list) else rows[kept]
        return part

    def _index(self, pandas: Any) -> Any:
        return pandas.Index(self._rows, "int64") if isinstance(self._rows, range | list) else self._rows
