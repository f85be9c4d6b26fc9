"""CSV files of features and labels."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, dropwhile, islice

import numpy as np
from scipy import sparse

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.normal_forms import normalized
from crfdm.base.source import source_name
from crfdm.io.formats.table_files import table_lines
from crfdm.multilabel.files.cells import is_prose
from crfdm.multilabel.files.sheet import Sheet

_Parsed = tuple[Sequence[float | None], list[str] | None]  # a column's numbers, and any categories

_SEPARATORS = ",;\t|"
_MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a"}
_DRESSED_NUMBER = re.compile(r"[-+−($€£¥\s]*\d[\d.,'’\s]*[-%$€£¥)\s]*")
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


def _records(
    path: StrPath, encoding: str, free: Collection[str | int]
) -> tuple[str, Iterator[tuple[int, list[str]]]]:
    """The separator, which is the first row's commonest, and each row that holds something with its line."""
    lines = dropwhile(lambda entry: not entry[1].strip(), table_lines(path, encoding))
    number, first = next(lines, (1, ""))
    ahead = list(islice(lines, 1))
    # A first row with no separator at all is a lone column's name, or else a title.
    samples = [re.sub('"[^"]*"', "", text) for _, text in [(number, first), *ahead]]
    separator = max(_SEPARATORS, key=lambda mark: [sample.count(mark) for sample in samples])
    if re.fullmatch("sep=.", first):  # Excel's own way to name it
        separator, first = first[-1], ""
    keeps_empty = first.strip('"') in free  # In a lone column of text, "" is a row that needs its answer.
    texts = (f"{text}\n" for _, text in chain([(number, first)], ahead, lines))

    def records() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]) or (keeps_empty and len(cells) == 1):
                    yield number - 1 + reader.line_num, stripped
        except csv.Error as error:
            raise CrfdmError(
                f"not valid CSV: {error}", source_name(path), number - 1 + reader.line_num
            ) from error

    return separator, records()


def _as_number(cell: str, decimal_comma: bool) -> float | None:
    if cell.lower() in _MISSING:
        return np.nan
    try:
        return float(cell.translate(_SWAP_MARKS) if decimal_comma else cell)
    except ValueError:
        return None


def read_csv(path: StrPath, encoding: str = "utf-8", free: Collection[str | int] = ()) -> Sheet:
    """Read a table. If its first row is all numbers there is no header, and the columns are numbered.

    Running text may have numbers among its cells, and so may the columns in `free`, where -1 is the last.
    """
    name = source_name(path)
    separator, records = _records(path, encoding, free)
    found = list(records)
    if not found:
        return Sheet.empty(name)
    first_line, names = found[0]
    decimal_comma = separator == ";" and any(
        _COMMA_NUMBER.fullmatch(cell) for _, row in found for cell in row
    )
    for line, cells in found:
        if (len(cells) < len(names) and any(names[len(cells) :])) or any(cells[len(names) :]):
            message = f"{len(cells)} cells, but line {first_line} has {len(names)}"
            remedy = "the file must be one row of names, with no title above it, and then rows of values"
            raise CrfdmError(f"{message}; {remedy}", name, line, separator.join(cells))
    numbered_by_pandas = names == [str(column) for column in range(len(names))] and len(names) > 2
    if numbered_by_pandas or any(_as_number(cell, decimal_comma) is None for cell in names):
        del found[0]
    else:
        names = [f"column{column}" if cell else "" for column, cell in enumerate(names, 1)]
    lines = [line for line, _ in found]
    columns = {
        column: [cells[column] if column < len(cells) else "" for _, cells in found]
        for column in range(len(names))
    }
    # A first column without a name is the index that pandas and R write.
    kept = [column for column in columns if names[column] or (column > 0 and any(columns[column]))]
    for text, count in Counter(names[column] for column in kept).items():
        if not text or count > 1:
            fault = f"two columns are named {text!r}" if text else "a column has no name"
            raise CrfdmError(
                f"{fault}; the first row must name each, with no title above it", name, first_line
            )
    parsed, faults = [], {}
    for place, column in enumerate(kept):
        try:
            if names[column] not in free and not (column == kept[-1] and -1 in free):
                parsed.append(_parse_column(columns[column], decimal_comma, names[column], name, lines))
                continue
        except CrfdmError as error:
            faults[place] = error
        parsed.append(_parse_free_column(columns[column]))
    cells_by_column = np.array([values for values, _ in parsed], float).reshape(len(kept), len(lines))
    categories = [own for _, own in parsed]
    matrix = sparse.csc_array(cells_by_column.T)
    return Sheet(name, [names[column] for column in kept], categories, matrix, lines, faults=faults)


def _parse_column(
    cells: Sequence[str], decimal_comma: bool, name: str, path: str, lines: Sequence[int]
) -> _Parsed:
    """Numbers, or else categories. A mix of the two is more likely a slip than either."""
    numbers = [_as_number(cell, decimal_comma) for cell in cells]
    texts = {cell: row for row, cell in reversed(list(enumerate(cells))) if numbers[row] is None}
    if not texts:
        return numbers, None
    if is_prose(cells):
        return _parse_free_column(cells)
    if all(map(_DRESSED_NUMBER.fullmatch, texts)) or any(x is not None and not np.isnan(x) for x in numbers):
        row = min(texts.values())
        message = f"column {name!r} holds numbers, but {cells[row][:40]!r} is not a plain one"
        raise CrfdmError(f"{message}, such as {'1234,5' if decimal_comma else '1234.5'}", path, lines[row])
    return _as_categories(cells, texts)


def _parse_free_column(cells: Sequence[str]) -> _Parsed:
    numbers = [_as_number(cell, decimal_comma=False) for cell in cells]
    if None not in numbers:
        return numbers, None
    return _as_categories(cells, {cell for cell in cells if cell.lower() not in _MISSING})


def _as_categories(cells: Sequence[str], texts: Collection[str]) -> _Parsed:
    composed = {text: normalized(text) for text in texts}
    codes = {text: code for code, text in enumerate(sorted(set(composed.values())))}
    return [codes[composed[cell]] if cell in composed else np.nan for cell in cells], list(codes)
