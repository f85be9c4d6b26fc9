"""Many texts at once: a list or a column of a data frame goes in, and a table of entities comes out."""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from crfdm.base.checks import as_list, check_string, is_missing, without_surrogates
from crfdm.base.errors import CrfdmError, import_extra
from crfdm.base.wording import counted
from crfdm.io.result_lists import ResultList
from crfdm.io.tagged_text import TaggedText, html_fragments

if TYPE_CHECKING:
    import pandas

_DRAWN = 20
_COLUMN_TYPES = {"start": "int64", "end": "int64", "text": "str", "label": "str", "confidence": "float64"}


class TaggedTexts(ResultList[TaggedText]):
    """What `Tagger.tag_text` returns for several strings: a list with a `TaggedText` for each.

    A notebook draws the first twenty.
    """

    def to_frame(self) -> "pandas.DataFrame":
        """Every entity that was found, as a pandas table of `row` and the fields of `Entity`.

        `row` is the text's label in the index of its column, or its position if it came from a list.
        """
        pandas = import_extra("pandas", "pandas")
        # Arrow's strings cannot hold half of a surrogate pair.
        entities = [
            entity._replace(text=without_surrogates(entity.text))
            for tagged in self._results
            for entity in tagged.entities
        ]
        table = pandas.DataFrame(entities, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)
        rows = self._index(pandas)
        table.insert(
            0, "row", rows.repeat([len(tagged.entities) for tagged in self._results]).to_flat_index()
        )
        return table

    def _repr_html_(self) -> str:
        drawn = "".join(f"<li>{fragment}</li>" for fragment in html_fragments(list(self[:_DRAWN])))
        rest = f"<p>and {counted(len(self) - _DRAWN, 'more text')}</p>" if len(self) > _DRAWN else ""
        return f'<ol start="0">{drawn}</ol>{rest}'


def texts_and_rows(texts: Any) -> tuple[list[str], Any]:
    """The strings, with an empty one for each missing value, and their index if they are a pandas column."""
    if isinstance(texts, str):
        return [texts], None
    if isinstance(texts, Mapping):
        raise CrfdmError('the text is a dict; give one of its values, as in record["text"]')
    if not isinstance(texts, Iterable) and is_missing(texts):
        check_string("the text", texts)
    if getattr(texts, "ndim", 1) > 1:
        raise CrfdmError('the text is a whole table; give one of its columns, as in table["text"]')
    lines = as_list("the text is", texts, "strings")
    pandas = sys.modules.get("pandas")
    rows = texts.index if pandas and isinstance(texts, pandas.Series) else None
    lines = ["" if is_missing(line) else line for line in lines]
    for row, line in zip(range(len(lines)) if rows is None else rows, lines, strict=True):
        check_string(f"row {row} of the text", line)
    return lines, rows
