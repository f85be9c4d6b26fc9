"""Which of a file's columns are observed and which is the label, by the user's word or a model's."""

import re
from collections.abc import Sequence
from dataclasses import replace

from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted, listed
from crfdm.data.corpus import Layout
from crfdm.io.columns.declaration import field_names, usual_label
from crfdm.io.columns.headings import ANY_PREDICTED, LABEL, PLACE, TOKEN, last_predicted, matching, number_of
from crfdm.io.options import ReadOptions

_Names = Sequence[int | str]
Choice = tuple[tuple[int, ...], tuple[int | str, ...]]  # the observed columns, and the label's


def layout_of(format: str, options: ReadOptions, choice: Choice, width: int, separator: str) -> Layout:
    columns, labels = choice
    label, several = labels[0] if labels else None, labels if labels[1:] else ()
    return Layout(format, options.encoding, columns, label, width, separator, several)


def label_columns_of(layout: Layout) -> tuple[int | str, ...]:
    return layout.label_columns or (() if layout.label is None else (layout.label,))


def choose_in_columns(options: ReadOptions, width: int, headings: Sequence[str] = ()) -> Choice:
    """The observed columns and the label of a column file. Errors lack only their place."""
    like = options.like
    if _opens_with_places(headings, options) and len(headings) == width:
        return choose_in_table(options, headings)
    labels = _numbers(options.label_column, width, "`label_column`", headings)
    if options.labeled and width == 1:
        raise CrfdmError(
            "1 column, but a token and a label are needed; separate them by a tab or a space, not by , or ;"
        )
    if options.columns is not None:
        columns = _numbers(options.columns, width, "`columns`", headings)
    elif like is not None and like.columns is not None:
        columns, usual_label = _as_before(like, width, options.labeled)
        if not labels and usual_label is not None:
            several = like.label_columns if like.format == "columns" else ()
            labels = _numbers(several, width, "the model's label column") or (usual_label,)
    elif not labels:
        columns = tuple(range(width - options.labeled))
    else:
        columns = tuple(range(min(labels))) or tuple(n for n in range(width) if n not in labels)
    labels = labels or ((width - 1,) if options.labeled else ())
    _check_apart(columns, labels)
    return columns, labels


def choose_in_declared(options: ReadOptions, names: Sequence[str], rows: Sequence[Sequence[str]]) -> Choice:
    """As `choose_in_columns`, where a declaration names them. A model's own file is read as it was."""
    like = options.like or Layout()
    if not reads_as_trained(names, like):
        if options.labeled and not options.label_column and names[1:]:
            options = replace(options, label_column=(usual_label(names, rows, must_be_sure=True),))
        if matching(TOKEN, names) and (like.columns == (0,) or (options.labeled and not like.columns)):
            return choose_in_table(options, names)
    return choose_in_columns(options, len(names), names)


def reads_as_trained(names: Sequence[str], like: Layout) -> bool:
    """Whether a model was trained on such a file as columns, with the words for its tokens."""
    is_alike = (like.format, like.width) == ("columns", len(names))
    return is_alike and like.columns is not None and like.columns[0] in matching(TOKEN, names)


def with_declared_token(options: ReadOptions, names: Sequence[str]) -> ReadOptions:
    """The options for rows that have gained or lost a column since their declaration, as by tagging."""
    like, token = options.like or Layout(), next(iter(matching(TOKEN, names)), 0)
    is_free = options.columns is None and like.columns is None
    return replace(options, columns=(token,)) if is_free and token else options


def without_counter(options: ReadOptions, width: int) -> ReadOptions:
    """The options for a file whose first column numbers the rows, and so holds no tokens."""
    like = options.like or Layout()
    if options.columns is not None:
        return options
    if like.columns is None and options.labeled:
        labels = [int(label) % width for label in options.label_column if str(label).lstrip("-").isdecimal()]
        return replace(options, columns=tuple(range(1, min(labels, default=width - 1))) or None)
    return replace(options, columns=(1,)) if like.columns == (0,) and like.width != width else options


def _opens_with_places(headings: Sequence[str], options: ReadOptions) -> bool:
    """Whether the column that would be taken for the token holds ids, by its heading.

    A model that was trained on more than the token of such a file goes on reading the same columns.
    """
    like = options.like
    is_free = options.labeled if like is None else like.format != "columns" or like.columns == (0,)
    return is_free and options.columns is None and bool(matching(PLACE, headings[:1]))


def choose_in_table(options: ReadOptions, headings: Sequence[str]) -> Choice:
    """The observed columns and the label of a table, by the user's word, a model's or the headings."""
    like, width = options.like or Layout(), len(headings)
    labels = _numbers(options.label_column, width, "`label_column`", headings)
    as_before = _is_laid_out_alike(headings, like)
    if options.labeled and not labels:
        trained = label_columns_of(like) if as_before and width == like.width else ()
        labels = _numbers(trained, width, "the model's label column")
        labels = labels or _headed_labels(headings)
    if options.columns is not None:
        columns = _numbers(options.columns, width, "`columns`", headings)
    elif as_before and like.columns:
        columns = like.columns
    else:
        token = _headed(TOKEN, headings, "token", "`columns`")[0]
        end = min((label for label in labels if label > token), default=width)
        places = matching(PLACE, headings)
        features = [column for column in range(token + 1, end) if column not in places]
        columns = (token, *features)[: len(like.columns) if like.columns else None]
    _check_apart(columns, labels)
    return columns, labels if options.labeled else ()


def _headed_labels(headings: Sequence[str]) -> tuple[int, ...]:
    """Corrections may have been made in the predictions or in the labels beside them, and nothing tells."""
    if not (predicted := last_predicted(headings)):
        return (_headed(LABEL, headings, "label", "`label_column`")[-1],)
    earlier = matching(ANY_PREDICTED, headings[: predicted[0]]) + matching(LABEL, headings)
    if earlier:
        raise CrfdmError(
            f"both {headings[earlier[-1]]!r:.40} and {headings[predicted[0]]!r} may hold the labels; "
            "name one with `label_column`, or delete the other"
        )
    return tuple(predicted)


def choose_in_tagged_table(
    options: ReadOptions, headings: Sequence[str], predicted_columns: Sequence[int]
) -> tuple[int, list[int], list[int]]:
    """The token, the gold labels and the predictions of a table that has them all."""
    width = len(headings)
    predicted = list(_numbers(predicted_columns, width, "`predicted_column`"))
    predicted = predicted or last_predicted(headings)
    gold = list(_numbers(options.label_column, width, "`label_column`", headings))
    gold = gold or [column for column in matching(LABEL, headings) if column not in predicted][-1:]
    if not (gold and predicted):
        raise CrfdmError(
            "the headings do not name both gold and predicted labels; give `label_column` and "
            "`predicted_column`, or run: crfdm eval GOLD PREDICTED"
        )
    if set(gold) & set(predicted):
        raise CrfdmError("gold and prediction are the same column; change `label_column`")
    columns, _ = choose_in_table(replace(options, label_column=tuple(gold)), headings)
    return columns[0], gold, predicted


def _is_laid_out_alike(headings: Sequence[str], like: Layout) -> bool:
    """Whether a table has a training table's columns in their places, perhaps without those at its end."""
    if like.format != "csv" or not like.columns or not max(like.columns) < len(headings) <= (like.width or 0):
        return False
    own, labels = [headings[like.columns[0]]], label_columns_of(like)
    has_shifted = len(headings) != like.width and any(int(label) < max(like.columns) for label in labels)
    return not (has_shifted or matching(PLACE, own) or matching(LABEL, own))


def _headed(kind: re.Pattern[str], headings: Sequence[str], noun: str, flag: str) -> list[int]:
    if found := matching(kind, headings):
        return found
    raise CrfdmError(
        f"no heading says which column holds the {noun}; name it with {flag}, "
        "or start the file with a header such as word,tag"
    )


def choose_in_conllu(options: ReadOptions, names: Sequence[str], rows: Sequence[Sequence[str]]) -> Choice:
    """The observed fields and the label of CoNLL-U whose fields have these names. A model's go by name."""
    like = options.like or Layout()
    same_format, trained = like.format == "conllu", field_names(like)
    if options.columns is not None:
        columns = tuple(_conllu_field(name, names) for name in options.columns)
    elif same_format and like.columns is not None:
        columns = tuple(_conllu_field(trained[_conllu_field(n, trained)], names) for n in like.columns)
    elif like.columns is not None and len(like.columns) > 1:
        raise CrfdmError(
            f"the model reads {len(like.columns)} columns; say which CoNLL-U fields they are, "
            "as in `columns=['form', 'xpos']`"
        )
    else:
        columns = (names.index("form"),)
    chosen = options.label_column or (_trained_labels(like, names, options.labeled) if same_format else ())
    chosen = chosen or (usual_label(names, rows, must_be_sure=options.labeled),)
    fields = [conllu_label(name, names) for name in chosen]
    if any(names[field] == "id" for field, _ in fields):
        raise CrfdmError("the first field of CoNLL-U numbers the words; choose another `label_column`")
    labels = tuple(field if key is None else f"{names[field]}:{key}" for field, key in fields)
    _check_apart(columns, [*labels, *{field for field, key in fields if key is not None}])
    return columns, labels


def _trained_labels(like: Layout, names: Sequence[str], labeled: bool) -> _Names:
    """A model's own fields. In a file that lacks one, tagging fills a key of MISC instead."""
    trained, labels = field_names(like), list[str]()
    for field, key in (conllu_label(label, trained) for label in label_columns_of(like)):
        if (name := trained[field]) in names:
            labels.append(name if key is None else f"{name}:{key}")
        elif labeled:
            return ()
        elif "misc" in names:
            labels.append(f"misc:{key or name.rpartition(':')[2].upper()}")
        else:
            raise CrfdmError(
                f"the model fills {name.upper():.40}, which this file lacks; name a field with `label_column`"
            )
    return labels


def conllu_label(label: int | str, names: Sequence[str]) -> tuple[int, str | None]:
    """The field that holds the label, and its key there if the field is a list of `key=value`."""
    if str(label).lower() in names:  # A project's own names have colons too.
        return _conllu_field(label, names), None
    name, colon, key = str(label).partition(":")
    field = _conllu_field(name, names)
    if colon and (names[field] not in ("feats", "misc") or not key or set(key) & set("=| \t\r\n")):
        raise CrfdmError(f"`label_column={label!r}`: write misc:KEY or feats:KEY, as in misc:name")
    return field, key or None


def _as_before(like: Layout, width: int, labeled: bool) -> tuple[tuple[int, ...], int | None]:
    """Find a training file's columns in a file that may lack its label, or be of another format."""
    columns = like.columns or (0,)
    if like.format in ("columns", "crfpp") and isinstance(like.label, int) and like.width is not None:
        label, usual_width = like.label, like.width
    else:
        columns, label, usual_width = tuple(range(len(columns))), len(columns), len(columns) + 1
    if labeled and label == usual_width - 1:
        label = width - 1
    if width < usual_width and not labeled:
        only_observed = width == len(columns)
        columns = tuple(sorted(columns).index(c) if only_observed else c - (c > label) for c in columns)
    needed = max(columns) + 1 + (labeled and label == width - 1 and label in columns)
    if width < needed or (labeled and label >= width):
        listing = f"column{'s' * (len(columns) > 1)} {', '.join(map(str, columns))}"
        missing = f"column {max(columns)}" if max(columns) >= width else "the label or one of them"
        raise CrfdmError(
            f"{counted(width, 'column')}, but the model reads {listing} (from 0){' and a label' * labeled}: "
            f"{missing} is missing; give the columns that the training file had, or name them with `columns`"
        )
    return columns, label if labeled else None


def _numbers(names: _Names, width: int, flag: str, headings: Sequence[str] = ()) -> tuple[int, ...]:
    numbers = []
    for name in names:
        try:
            number: int | None = int(name)
        except ValueError:
            number = number_of(str(name), headings)
        if number is None:
            cause = f"the headings are {listed(headings):.300}" if headings else "this file has no header"
            raise CrfdmError(f"{flag} {name}: {cause}; give a column's number, from 0")
        if not -width <= number < width:
            raise CrfdmError(f"{flag} {name}: this file's columns are 0 to {width - 1}")
        numbers.append(number % width)
    return tuple(numbers)


def _conllu_field(column: int | str, names: Sequence[str]) -> int:
    name = str(column).lower()
    if name in names:
        return names.index(name)
    if name in map(str, range(-len(names), len(names))):
        return int(name) % len(names)
    raise CrfdmError(
        f"this CoNLL-U has no field {column}; give 0 to {len(names) - 1}, or one of {', '.join(names):.300}"
    )


def _check_apart(columns: Sequence[int], labels: _Names) -> None:
    if not columns:
        raise CrfdmError("no column is left for the token; name one with `columns`")
    if len(set(labels)) < len(labels):
        raise CrfdmError("`label_column` names one column twice")
    for label in set(labels) & set(columns):
        raise CrfdmError(f"column {label} is the label, so it cannot be in `columns`; change one of them")
