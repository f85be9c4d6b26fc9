"""The options of reading files. The keywords of `read` and `tag_file`, and the flags, follow from them.

`--help` lists them, so this imports no numerical library.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from crfdm.base.checks import codec_name
from crfdm.base.errors import StrPath
from crfdm.base.options import check_all, declared, option
from crfdm.io.formats import INPUT_FORMATS

if TYPE_CHECKING:
    from crfdm.data.corpus import Layout
    from crfdm.data.labels.type_map import TypeMap
    from crfdm.data.tokenization.rules import TokenizerRules

OFFSET_UNITS = ("characters", "utf16", "graphemes")

ColumnName = int | str
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user chose, and then what the caller knows about the files."""

    input_format: str | None = option(
        "The format. By default a file's extension or its signature decides.", choices=INPUT_FORMATS
    )
    encoding: str = option("The files' encoding.", "E", default="utf-8")
    columns: tuple[ColumnName, ...] | None = option(
        "The columns that the model sees, from 0, the token first. By default they are a model's own, or "
        "those before the label. CoNLL-U's fields, a table's headings and the keys of JSON go by name.",
        "LIST",
    )
    label_column: tuple[ColumnName, ...] = option(
        "The labels' column, by default the last. In CoNLL-U it is upos, or a field such as xpos or "
        "misc:KEY, and in JSON a key. Several columns of chunk tags are layers of nested entities, and "
        "any others are one joint label.",
        "LIST",
    )
    tag_names: Sequence[str] | StrPath | None = option(
        "The names of numbered tags in JSON, from 0: a file with one on each line, or a list, which a "
        "command takes with commas between.",
        "NAMES",
    )
    offsets: str | None = option("What the offsets of spans in JSON count.", choices=OFFSET_UNITS)
    nested: bool = option(
        "Keep spans that overlap, as layers. Otherwise the longer one is kept.", default=False, is_switch=True
    )

    labeled: bool = True
    like: "Layout | None" = None
    tokenizer_rules: "TokenizerRules | None" = None  # for the text of documents
    prose_remedy: str | None = None  # what to suggest if an unlabelled file is prose, which None accepts
    every_record: bool = False  # whether to keep the records that nobody labelled, as tagging does
    feature: str | None = None  # the one that holds the labels in all of WebAnno's files
    type_map: "TypeMap | None" = None  # the spans of the types that it drops are not read

    def __post_init__(self) -> None:
        check_all(self)
        settled = vars(self)  # The class is frozen.
        settled["encoding"] = codec_name(self.encoding or "utf-8")
        settled["columns"] = None if self.columns is None else column_names(self.columns)
        settled["label_column"] = column_names(self.label_column)
        settled["labeled"] = bool(self.labeled)
        if self.like is not None:
            settled["nested"] = self.nested or self.like.nested
            if self.input_format is None and self.like.format == "crfpp":
                settled["input_format"] = "crfpp"


def column_names(names: ColumnName | Sequence[ColumnName] | None) -> tuple[ColumnName, ...]:
    """Return one column or several as a tuple. A string may have several, with commas between."""
    if names is None:
        return ()
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(","))
    return tuple(names) if hasattr(names, "__iter__") else (names,)


def with_reading_keywords(*, but: str | None = None) -> Callable[[_Function], _Function]:
    """Put the options in place of a function's `**reading`: in its signature, and at the end of its help."""
    options = [(name, what, default) for name, what, default in declared(ReadOptions) if name != but]

    def decorate(function: _Function) -> Any:
        *own, _ = (signature := inspect.signature(function)).parameters.values()
        known = inspect.signature(ReadOptions).parameters
        signature = signature.replace(parameters=[*own, *(known[name] for name, _, _ in options)])

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            if unknown := keywords.keys() - signature.parameters.keys():
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {min(unknown)!r}")
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = signature
        lines = [f"    {name}: {what.described(default)}" for name, what, default in options]
        checked.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
        return checked

    return decorate
