"""Faults that only a file's many rows show: the wrong column, an unknown header, a misspelt label."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, warn
from crfdm.base.normal_forms import normalized
from crfdm.base.patterns import lazy_pattern
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus, Layout
from crfdm.data.labels.grammar import POSSIBLE_TAG, TYPED_TAG, tag_pattern
from crfdm.data.labels.schemes import detect_scheme, read_chunks, used_labels
from crfdm.io.columns.declaration import field_names
from crfdm.io.columns.sentence_rows import check_rows_are_tokens
from crfdm.io.columns.sniffing import headings_in

_LABEL = tag_pattern(r"\S+") + r"|\d+"
# What a cell holds where a row is a whole sentence: tags with spaces between, or a list as pandas saves it.
_MANY_LABELS = lazy_pattern(rf"(?:{_LABEL})(?: (?:{_LABEL}))++|\[[^, ]*[, ].*\]")
_QUOTED_QUOTE = '"' * 4
_MOST_WARNINGS = 5
_FEWEST_LONE_TOKENS = 20
_FEWEST_WORDS = 50


def check_labelled(corpus: Corpus, occurrences: Mapping[str, int]) -> None:
    """Raise on what cannot be meant, and warn of what is unlikely to be.

    The corpus is one file's, or its digest, and `occurrences` counts the whole file's labels.
    """
    labels = corpus.required_labels()
    counts = [occurrences.get(label, 0) for label in labels.values]
    if corpus.layout.format in ("columns", "csv"):
        _check_one_label_a_row(corpus, counts)
        check_rows_are_tokens(corpus)
    if len(labels.values) > limits.LABELS:
        raise CrfdmError(
            f"more different labels than the limit of {limits.LABELS:,}; check `label_column`",
            *_first_place(corpus, limits.LABELS),
        )
    if corpus.layout.format == "crfpp":
        return
    if corpus.layout.format == "conllu":
        _check_conllu_field(corpus)
    if corpus.layout.format == "columns":
        _check_first_row(corpus, counts)
        _check_later_headers(corpus)
    if corpus.layout.format in ("columns", "csv"):
        _check_token_column(corpus)
    strays = _stray_labels(labels, counts)
    for label in sorted(strays)[:_MOST_WARNINGS]:
        times = "once" if counts[label] == 1 else f"{counts[label]} times"
        warn(
            f"the label {labels.values[label]!r:.60} ({times}) {strays[label]}", *_first_place(corpus, label)
        )


def check_label_is_not_first(corpus: Corpus, *, is_new: bool) -> None:
    """For a token column that nobody chose: stop if it holds the labels, so that the words would be classes.

    Chunk tags show that in any file. The few values of plain classes show it only if the file `is_new`,
    since a model may have been trained on such tokens.
    """
    tokens, labels = corpus.columns[0], corpus.required_labels()
    if has_chunk_tags(labels) or counts_rows(tokens, corpus.offsets):
        return
    if has_chunk_tags(tokens) or _are_tags_of_words(tokens, labels, corpus.offsets, is_new):
        number = (corpus.layout.columns or (0,))[0]
        raise CrfdmError(
            f"the tokens look like labels; if the label comes first, use `label_column={number}`, "
            f"and if these are the tokens, `columns=[{number}]`",
            *corpus.place(0),
        )


def _are_tags_of_words(tags: Column, words: Column, offsets: NDArray[np.int64], is_new: bool) -> bool:
    """A text has many more words than tags, and about half of its distinct words occur once."""
    tag_counts, word_counts = used_labels(tags), list(used_labels(words).values())
    if len(word_counts) <= len(tag_counts) or 3 * word_counts.count(1) < len(word_counts):
        return False
    if tag_counts.keys() & {"O", "0"} and detect_scheme(tags, offsets) and not detect_scheme(words, offsets):
        return True
    return is_new and len(tag_counts) > 1 and len(word_counts) > max(5 * len(tag_counts), _FEWEST_WORDS)


def warn_of_likelier_labels(corpus: Corpus) -> None:
    """For a label column that nobody chose: name a feature column whose chunk tags seem to be meant.

    Chunk tags of other types, as the phrases of CoNLL-2003 are, make a feature however many there are.
    """
    numbers = corpus.layout.columns or ()
    rivals = [pair for pair in zip(numbers[1:], corpus.columns[1:], strict=False) if has_chunk_tags(pair[1])]
    if not rivals or counts_rows(corpus.columns[0], corpus.offsets):  # which has its own warning
        return
    own = _tokens_by_type(corpus.required_labels(), corpus.offsets)
    counts = {number: _tokens_by_type(column, corpus.offsets) for number, column in rivals}
    likelier = [
        number
        for number, types in counts.items()
        if types.total() > 2 * own.total() and (not own or own.keys() & types.keys())
    ]
    if likelier:
        number, label = max(likelier, key=lambda number: counts[number].total()), corpus.layout.label
        warn(
            f"the labels are read from column {label} (from 0), but column {number} has "
            f"{'many more' if own else 'the only'} entities; give `label_column={number}` to read those, "
            f"or `label_column={label}` to keep these",
            corpus.place(0)[0],
        )


def _tokens_by_type(labels: Column, offsets: NDArray[np.int64]) -> Counter[str]:
    if (scheme := detect_scheme(labels, offsets)) is None:
        return Counter()
    types, kind, _, _ = read_chunks(labels, offsets, scheme)
    return +Counter(dict(zip(types, np.bincount(kind[kind >= 0]).tolist(), strict=False)))


def check_narrower(corpus: Corpus, like: Layout, model_labels: Collection[str] = ()) -> None:
    """A file narrower than the training file does not say which columns it lacks, so the guess is tested."""
    layout = corpus.layout
    if layout.format != "columns" or not 1 < (layout.width or 0) < (like.width or 0):
        return
    if _holds_labels(corpus.columns[0], model_labels):
        raise CrfdmError(
            f"{counted(layout.width or 0, 'column')}, but the training file had {like.width}, and column "
            f"{(layout.columns or (0,))[0]} (from 0) holds labels where the model expects tokens; "
            "name the columns to read with `columns`, the token first",
            *corpus.place(0),
        )


def check_text_to_tag(corpus: Corpus, model_labels: Collection[str] = ()) -> None:
    """Warn if a model is about to read the wrong column. The corpus is one file's, or its start."""
    if corpus.layout.format != "columns" or corpus.layout.width == 1:
        return
    remedy = "name the token's column, from 0, as in `columns=[1]`"
    if counts_rows(corpus.columns[0], corpus.offsets):
        warn(f"the token column only counts the rows; {remedy}", *corpus.place(0))
    elif _holds_labels(corpus.columns[0], model_labels):
        warn(f"the tokens look like labels; {remedy}", *corpus.place(0))


def counts_rows(column: Column, offsets: NDArray[np.int64]) -> bool:
    """Whether a column numbers the tokens of each sentence."""
    if len(column.ids) < 2 or not all(value.isdecimal() and len(value) < 18 for value in column.values):
        return False
    steps = np.diff(np.array(list(map(int, column.values)))[column.ids])
    inside = np.delete(steps, offsets[1:-1] - 1)
    return bool(len(inside) and (inside == 1).mean() > 0.9)


def _holds_labels(tokens: Column, model_labels: Collection[str]) -> bool:
    """Punctuation alone proves nothing, as many tag sets give each mark itself for its label."""
    known = {"O", "?", *model_labels}
    fits = [value in known or bool(TYPED_TAG.fullmatch(value)) for value in tokens.values]
    telling = any(fit and re.search(r"[\w?]", value) for fit, value in zip(fits, tokens.values, strict=True))
    return telling and bool(np.array(fits)[tokens.ids].mean() > 0.7)


def has_chunk_tags(labels: Column) -> bool:
    """Whether most tokens' labels are chunk tags, and one at least has a type."""
    return any(map(TYPED_TAG.fullmatch, labels.values)) and labels.where(POSSIBLE_TAG.fullmatch).mean() > 0.7


def _first_place(corpus: Corpus, label: int) -> tuple[str | None, int | None]:
    return corpus.place(int(np.argmax(corpus.required_labels().ids == label)))


def _check_conllu_field(corpus: Corpus) -> None:
    values, label = corpus.required_labels().values, corpus.layout.label
    field = field_names(corpus.layout)[label].upper() if isinstance(label, int) else label
    if values == ["_"]:
        raise CrfdmError(
            f"no word has a label in {field}; say where they are, as in `label_column='xpos'` or misc:name",
            *corpus.place(0),
        )
    for index, value in enumerate(values if field == "MISC" else []):
        if "=" in value:
            key = value.rpartition("|")[2].partition("=")[0]
            raise CrfdmError(
                f"MISC holds key=value pairs; name the label's key, as in `label_column='misc:{key:.40}'`",
                *_first_place(corpus, index),
            )


def _check_one_label_a_row(corpus: Corpus, counts: list[int]) -> None:
    labels = corpus.required_labels().values
    many = [index for index, label in enumerate(labels) if _MANY_LABELS.fullmatch(label)]
    if 2 * sum(counts[index] for index in many) > sum(counts):
        raise CrfdmError(
            f"{labels[many[0]]!r:.60} is a whole sentence's labels; give each token a row of its own, "
            'or write JSON lines with a "tokens" and a "tags" list',
            *_first_place(corpus, many[0]),
        )


def _check_first_row(corpus: Corpus, counts: list[int]) -> None:
    """A header or a title as wide as the rows leaves a label that is used once, and is unlike the others."""
    labels = corpus.required_labels()
    first, *others = labels.values
    if counts[0] > 1 or not others or POSSIBLE_TAG.fullmatch(_respelt(first)):
        return
    among_capitals = len(others) > 2 and all(other == other.upper() for other in others)
    is_unlike_them = among_capitals and first.upper() not in labels.values
    if is_unlike_them or has_chunk_tags(Column(labels.values, labels.ids[1:])):
        raise CrfdmError(
            f"this looks like a header or a title, since no other row has a label like {first!r:.60}; "
            "delete the line, or correct the label",
            *corpus.place(0),
        )


def _check_later_headers(corpus: Corpus) -> None:
    """A header below a title, or one left by joining files, makes a label that goes with no other token."""
    tokens, labels = corpus.columns[0], corpus.required_labels()
    for label, value in enumerate(labels.values):
        if headings_in(f"word\t{value}"):
            used = np.unique(tokens.ids[labels.ids == label]).tolist()
            if all(headings_in(f"{tokens.values[token]}\t{value}") for token in used):
                raise CrfdmError("this looks like a header; delete the line", *_first_place(corpus, label))


def _check_token_column(corpus: Corpus) -> None:
    tokens = corpus.columns[0]
    if _QUOTED_QUOTE in tokens.values:
        warn(
            f"the token {_QUOTED_QUOTE} is how a spreadsheet saves a quote; save the file without quoting",
            *corpus.place(int(np.argmax(tokens.ids == tokens.values.index(_QUOTED_QUOTE)))),
        )
    if counts_rows(tokens, corpus.offsets):
        warn(
            "the token column only counts the rows; name the token's column, from 0, as in `columns=[1]`",
            *corpus.place(0),
        )
    if len(corpus) == corpus.token_count >= _FEWEST_LONE_TOKENS:
        warn("every sentence has one token; a blank line belongs only between sentences", *corpus.place(0))


def _respelt(label: str) -> str:
    return re.sub("[_‐-―]", "-", normalized(label, "NFKC").upper()).rstrip(".")


def _stray_labels(labels: Column, counts: list[int]) -> dict[int, str]:
    """What is odd about each label that looks like a slip."""
    strays: dict[int, str] = {}
    usual: dict[str, int] = {}
    are_chunk_tags = has_chunk_tags(labels)

    def rank(label: int) -> tuple[int, bool]:
        return -counts[label], not TYPED_TAG.fullmatch(labels.values[label])

    for label in sorted(range(len(counts)), key=rank):
        value = labels.values[label]
        twin = usual.setdefault(_respelt(value), label)
        is_tag = TYPED_TAG.fullmatch(_respelt(value))
        if twin != label and (are_chunk_tags or is_tag or 10 * counts[label] <= counts[twin]):
            strays[label] = f"looks like a misspelling of {labels.values[twin]!r:.60}; correct it"
        elif are_chunk_tags and not all(map(POSSIBLE_TAG.fullmatch, value.split("|"))):
            strays[label] = "is not a chunk tag, as the others are; correct it"
        elif value == "0" and "O" in usual and not any(map(str.isdecimal, set(labels.values) - {"0"})):
            strays[label] = "looks like a misspelling of 'O'; correct it"
    return strays
