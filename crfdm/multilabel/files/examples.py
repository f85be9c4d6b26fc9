"""A multi-label set from an ARFF, CSV or LIBSVM file, in the columns that a model remembers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crfdm.base import limits
from crfdm.base.binary_files import binary_format
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import content_suffix, source_name
from crfdm.base.wording import counted
from crfdm.data.privacy import fingerprint_of, in_place_of
from crfdm.multilabel.files.arff import read_arff, read_label_names, unescaped
from crfdm.multilabel.files.cells import labels_in
from crfdm.multilabel.files.choice import input_columns
from crfdm.multilabel.files.delimited import read_csv
from crfdm.multilabel.files.libsvm import read_libsvm
from crfdm.multilabel.files.sheet import Sheet
from crfdm.multilabel.text import TextColumn

_FORMATS = {".arff": "arff", ".csv": "csv", ".tsv": "csv"}
_BINARY = ["0", "1"]


class Feature(NamedTuple):
    """A column's number or, given a category, whether the column holds that category."""

    column: str
    category: str | None = None


class Schema(NamedTuple):
    """The features of the `texts` come after the others, and count in `width`."""

    labels: tuple[str, ...]
    width: int
    features: tuple[Feature, ...] | None = None  # None if they are known only by number
    texts: tuple[TextColumn, ...] = ()
    list_column: str | None = None  # lists each row's labels, which otherwise have a column each

    def with_vocabularies(self, texts: Sequence[Sequence[str]]) -> "Schema":
        """The schema with each of its text columns fitted to these rows."""
        columns = tuple(column.fitted(rows) for column, rows in zip(self.texts, texts, strict=True))
        return self._replace(texts=columns, width=self.width + sum(column.width for column in columns))


class Examples(NamedTuple):
    """If a file has indices or labels beyond those expected, they follow, and `schema` has them."""

    features: sparse.csr_array
    truths: NDArray[np.bool_]  # (rows, labels), or (rows, 0) if the labels were not asked for
    schema: Schema
    texts: Sequence[list[str]] = ()  # the rows of each text column

    def matrix(self, schema: Schema) -> sparse.csr_array:
        """All the features that a model of this schema reads."""
        resized = self.features.copy()
        resized.resize(resized.shape[0], schema.width - sum(column.width for column in schema.texts))
        texts = [column.features(rows) for column, rows in zip(schema.texts, self.texts, strict=True)]
        return sparse.hstack([resized, *texts], "csr") if texts else resized


def read_rows(
    path: StrPath,
    *,
    labels: str | None = None,
    columns: str | None = None,
    like: Schema | None = None,
    labeled: bool = True,
    format: str | None = None,
    encoding: str = "utf-8",
) -> Examples:
    """Read a training file, with `labels` and `columns` as in the flags, or a later one `like` it."""
    format = format or ("csv" if binary_format(path) else _FORMATS.get(content_suffix(path), "libsvm"))
    if format not in ("arff", "csv"):
        if columns is not None:
            raise CrfdmError("LIBSVM has no column names, so `columns` cannot be used", source_name(path))
        return _numbered_rows(path, labels, like, labeled, encoding)
    sheet = read_arff(path, encoding) if format == "arff" else read_csv(path, encoding, _free(labels, like))
    if not sheet.lines and like:
        nothing = np.zeros((0, len(like.labels)), bool)
        return Examples(sparse.csr_array((0, like.width)), nothing, like, [[] for _ in like.texts])
    if not sheet.lines:
        raise CrfdmError("there are no rows", sheet.path)
    schema = like or _schema(sheet, _label_columns(sheet, labels), columns)
    features, names = (
        _by_position(sheet, schema) if schema.features is None else (schema.features, schema.labels)
    )
    if labeled and schema.list_column is not None:
        truths, schema = _listed_labels(sheet, schema, *_find(sheet, [schema.list_column]))
    else:
        each = [_label(sheet, column) for column in _find(sheet, names if labeled else [])]
        truths = np.array(each, bool).reshape(-1, len(sheet.lines)).T
    texts = [sheet.strings(column) for column in _find(sheet, [text.name for text in schema.texts])]
    return Examples(_features(sheet, features), truths, schema, texts)


def _free(labels: str | None, like: Schema | None) -> list[str | int]:
    """The columns that hold text, or that may hold lists of labels."""
    if like:
        return [*(text.name for text in like.texts), *filter(None, [like.list_column])]
    return [-1] if labels in ("1", "-1") else [labels.strip()] if labels else []


def _listed_labels(sheet: Sheet, schema: Schema, column: int) -> tuple[NDArray[np.bool_], Schema]:
    """Labels that the schema lacks follow its own."""
    lists = [labels_in(cell) for cell in sheet.strings(column)]
    found = sorted({name for own in lists for name in own})
    index = {name: number for number, name in enumerate(dict.fromkeys([*schema.labels, *found]))}
    if len(index) > limits.MULTILABEL_LABELS:
        raise CrfdmError(
            f"column {sheet.names[column]!r} lists {len(index):,} labels, past the limit of "
            f"{limits.MULTILABEL_LABELS:,}; put commas between a row's labels, and drop the rarest",
            sheet.path,
        )
    _warn_of_twins(sheet, column, list(index))
    return _indicators(lists, index), schema._replace(labels=tuple(index))


def _indicators(lists: Sequence[Sequence[str]], index: dict[str, int]) -> NDArray[np.bool_]:
    truths = np.zeros((len(lists), len(index)), bool)
    for row, own in enumerate(lists):
        truths[row, [index[name] for name in own]] = True
    return truths


def _numbered_rows(
    path: StrPath, count: str | None, like: Schema | None, labeled: bool, encoding: str
) -> Examples:
    name = source_name(path)
    try:
        features, sets, declared = read_libsvm(path, encoding)
    except CrfdmError as error:
        error.args = (f"{error}\nthe file was read as LIBSVM; if it is ARFF or CSV, say so with `format`",)
        raise
    if like and like.features is not None and sets:
        raise CrfdmError("LIBSVM has no column names, which the training file had; use ARFF or CSV", name)
    if like and features.shape[1] == like.width + 1 and features.indices.min(initial=1) > 0:
        warn(f"indices end at {like.width}, the model's at {like.width - 1}; are they one off?", name)
    texts = {label: f"{label:.15g}" for label in sorted({label for own in sets for label in own})}
    if count is not None:
        if not re.fullmatch("[0-9]{1,9}", count):
            raise CrfdmError("LIBSVM labels are numbers, so `labels` takes only how many there are", name)
        declared = int(count)
    known = list(like.labels) if like else []
    if declared and not like:
        first = int(0 not in texts and declared in texts)
        known = [str(label) for label in range(first, first + min(declared, limits.MULTILABEL_LABELS + 1))]
        if stray := [text for text in texts.values() if text not in known]:
            raise CrfdmError(
                f"label {stray[0]} is not one of the {declared} declared; correct `labels`", name
            )
    index = {text: i for i, text in enumerate(dict.fromkeys([*known, *texts.values()] if labeled else known))}
    if len(index) > limits.MULTILABEL_LABELS:
        raise CrfdmError(f"there are more labels than the limit of {limits.MULTILABEL_LABELS:,}", name)
    schema = Schema(tuple(index), features.shape[1])
    if not labeled:
        no_texts: list[list[str]] = [[] for _ in like.texts] if like else []
        return Examples(features, np.zeros((len(sets), 0), bool), schema, no_texts)
    return Examples(features, _indicators([[texts[label] for label in own] for own in sets], index), schema)


def _label_columns(sheet: Sheet, choice: str | None) -> Sequence[int]:
    if choice is not None and not re.fullmatch("[-+]?[0-9]{1,9}", choice):
        is_xml = content_suffix(choice) == ".xml"
        names = read_label_names(choice) if is_xml else _names_in(choice)
        return sorted(set(_find(sheet, names)))
    count, width = int(choice) if choice else sheet.meka_labels, len(sheet.names)
    if count is None:
        message = (
            "say which columns are labels, with `labels`: a Mulan XML file, their number, or their names"
        )
        raise CrfdmError(message, sheet.path)
    if not 0 < abs(count) < width:
        raise CrfdmError(
            f"{counted(width, 'column')} cannot hold {counted(abs(count), 'label')} and features", sheet.path
        )
    first, last = range(abs(count)), range(width - abs(count), width)

    def binary(columns: range) -> bool:
        return not any(np.isinf(sheet.truths(column)).any() for column in columns)

    leading = count > 0 and (count == sheet.meka_labels or (not binary(last) and binary(first)))
    return first if leading else last


def _names_in(choice: str) -> list[str]:
    return [name.strip() for name in choice.split(",")]


def _schema(sheet: Sheet, label_columns: Sequence[int], choice: str | None) -> Schema:
    chosen = input_columns(sheet, label_columns, None if choice is None else _find(sheet, _names_in(choice)))
    sheet.require_sound(chosen)
    features, texts = [], []
    for column, is_text in chosen.items():
        name, categories = sheet.names[column], sheet.categories[column]
        if is_text:
            texts.append(TextColumn(name))
            continue
        if categories is None or sorted(categories) == _BINARY:
            features.append(Feature(name))
            continue
        if len(categories) >= len(sheet.lines) > 20:
            warn(
                f"column {name!r} has a different text in each row, so nothing is learnt from it", sheet.path
            )
        _warn_of_twins(sheet, column, categories)
        features += [Feature(name, category) for category in categories]
    names = tuple(sheet.names[column] for column in label_columns)
    schema = Schema(names, len(features), tuple(features), tuple(texts))
    truths = sheet.truths(label_columns[0])
    if len(names) == 1 and np.isinf(truths).sum() > np.isfinite(truths).sum():
        return schema._replace(labels=(), list_column=names[0])
    return schema


def _warn_of_twins(sheet: Sheet, column: int, values: Sequence[str]) -> None:
    folded = {value.casefold(): value for value in values}
    if twin := next((value for value in values if folded[value.casefold()] != value), None):
        both = f"{twin!r} and {folded[twin.casefold()]!r}"
        warn(f"column {sheet.names[column]!r} has both {both}; they count apart", sheet.path)


def _by_position(sheet: Sheet, schema: Schema) -> tuple[Sequence[Feature], Sequence[str]]:
    """For a model without column names: the features, then perhaps the labels."""
    named = set(schema.labels) <= set(sheet.names)
    labels = schema.labels if named else sheet.names[schema.width :] or schema.labels
    features = [Feature(name) for name in sheet.names if name not in labels]
    if (len(features), len(labels)) != (schema.width, len(schema.labels)):
        message = (
            f"the model knows its {counted(schema.width, 'feature')} by number, and these columns differ"
        )
        raise CrfdmError(f"{message}; use the training file's format", sheet.path)
    return features, labels


def _find(sheet: Sheet, names: Sequence[str]) -> list[int]:
    index = {name: column for column, name in enumerate(sheet.names)}
    names = [name if name in index else unescaped(name) for name in names]  # a model may hold ARFF's escapes
    if missing := [name for name in names if name not in index]:
        raise CrfdmError(f"there is no column {missing[0]!r}; the first is {sheet.names[0]!r}", sheet.path)
    return [index[name] for name in names]


def _label(sheet: Sheet, column: int) -> NDArray[np.bool_]:
    truths = sheet.truths(column)
    if not np.isfinite(truths).all():
        row = int(np.isfinite(truths).argmin())
        raise sheet.fault(row, column, "a label must be 0 or 1, true or false, or yes or no")
    return truths == 1


def _features(sheet: Sheet, features: Sequence[Feature]) -> sparse.csr_array:
    """Columns that already hold the feature's number are copied in bulk; the others are translated."""
    columns = _find(sheet, [feature.column for feature in features])
    sheet.require_sound(columns)
    translated: dict[int, dict[str | None, int]] = {}
    copied = []
    for position, (column, feature) in enumerate(zip(columns, features, strict=True)):
        if feature.category is None and sheet.categories[column] in (None, _BINARY):
            copied.append(position)
        else:
            translated.setdefault(column, {})[feature.category] = position
    bulk = sheet.cells[:, np.array(columns, np.intp)[copied]].tocoo()
    entries = [(bulk.data, bulk.row, np.array(copied, np.intp)[bulk.col])]
    for column, positions in translated.items():
        texts, which = sheet.texts(column)
        if None in positions:
            values = np.array([float(text) if text in _BINARY else np.nan for text in texts])[which]
            targets = np.full(len(which), positions[None])
        else:  # a missing or a new category is none of the known ones
            found = [positions.get(text, positions.get(fingerprint_of(text or ""), -1)) for text in texts]
            unknown = [text for text, position in zip(texts, found, strict=True) if text and position < 0]
            if new := [text for text in unknown if in_place_of(text) not in positions]:
                warn(
                    f"column {sheet.names[column]!r} has values new to the model, such as {new[0]!r}",
                    sheet.path,
                )
            targets = np.array(found)[which]
            values = (targets >= 0).astype(float)
        rows = np.flatnonzero(values)
        entries.append((values[rows], rows, targets[rows]))
    values, rows, targets = map(np.concatenate, zip(*entries, strict=True))
    if len(faulty := np.flatnonzero(~np.isfinite(values))):
        worst = faulty[rows[faulty].argmin()]
        raise sheet.fault(rows[worst], columns[targets[worst]], "put a finite number there, or drop the row")
    return sparse.csr_array((values, (rows, targets)), shape=(len(sheet.lines), len(features)))
