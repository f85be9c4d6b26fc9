"""Find gold and predicted labels in files, and make sure that they are of the same tokens."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import is_live, source_name
from crfdm.base.wording import counted
from crfdm.data.assembling import join_tokens
from crfdm.data.corpus import Column, Corpus, Layout, place_of
from crfdm.data.corpus_blocks import CorpusBlocks, as_blocks
from crfdm.data.labels.schemes import (
    IOB2,
    UNKNOWN,
    Scheme,
    known_tokens,
    parse_labels,
    read_chunks,
    warn_if_nearly_chunks,
    write_chunks,
)
from crfdm.data.spans import SpanMask
from crfdm.evaluation.texts import by_characters
from crfdm.io.columns.choice import choose_in_tagged_table
from crfdm.io.columns.declaration import field_names
from crfdm.io.columns.plausibility import counts_rows, has_chunk_tags
from crfdm.io.columns.treebank import keyed_values
from crfdm.io.detection import format_of, has_columns
from crfdm.io.formats import JSON_FORMATS, table
from crfdm.io.labels import settled_blocks
from crfdm.io.options import ReadOptions, column_names
from crfdm.io.reading import read_in_blocks, require_sentences

# A file that a nested model has tagged ends in two gold columns and two predicted ones, or more.
_FEWEST_NESTED_COLUMNS = 4


class Sides(NamedTuple):
    """The gold text and then each system's, all with the same tokens in the same blocks.

    `by_characters` says that those tokens are a grid on which to compare spans of characters.
    """

    texts: list[CorpusBlocks]
    by_characters: bool = False


def read_tagged(
    path: StrPath, predicted_columns: Sequence[int], reading: Mapping[str, Any]
) -> tuple[CorpusBlocks, CorpusBlocks]:
    """Read both sides from a file that has both. By default, gold is just before predicted.

    With several label columns, as many columns at the end are the predictions.
    """
    options = ReadOptions(labeled=False, **reading)
    if format_of(path, options) == "csv":
        return _tagged_table(path, predicted_columns, options)
    keywords: dict[str, Any] = {name: reading.get(name) for name in ("encoding", "input_format")}
    text = require_sentences(read_in_blocks(path, labeled=False, **keywords), path)
    rows = text.first
    if rows.layout.format != "columns" or len(rows.columns) < 2:
        raise CrfdmError(
            "this file does not hold both gold and predicted labels; run: crfdm eval GOLD PREDICTED",
            source_name(path),
        )
    named, token = (
        column_names(reading.get("label_column")),
        next(iter(column_names(reading.get("columns"))), None),
    )
    predicted = predicted_columns or range(-max(len(named), 1), 0)
    gold = [column for column in named or [predicted[0] - 1] if isinstance(column, int)]
    if isinstance(token, str) or len(gold) < len(named):
        raise CrfdmError("only CoNLL-U has named columns; give numbers, from 0", source_name(path))
    width = len(rows.columns)
    taken = {column % width for column in (*gold, *predicted)}
    if len(taken) < len(gold) + len(predicted):
        raise CrfdmError("gold and prediction are the same column; change `label_column`", source_name(path))
    others = [column for column in range(width) if column not in taken]
    if token is None:
        token = next((column for column in others if not counts_rows(rows.columns[column], rows.offsets)), 0)
    layout = replace(rows.layout, columns=(token,))
    sides = _side(text, token, gold, layout), _side(text, token, predicted, layout)
    if not named and not predicted_columns:
        _refuse_many_tag_columns(rows, path)
    if not named:
        _warn_of_likelier_gold(rows, rows.columns[predicted[0]], [gold[0] % width, *others])
    return sides


def _tagged_table(
    path: StrPath, predicted_columns: Sequence[int], options: ReadOptions
) -> tuple[CorpusBlocks, CorpusBlocks]:
    name, (header, lines) = source_name(path), table.opened(path, options)
    try:
        token, gold, predicted = choose_in_tagged_table(options, header.headings, predicted_columns)
    except CrfdmError as error:
        raise CrfdmError(str(error), name, header.line) from None
    options = replace(options, columns=(token, *gold, *predicted), label_column=())
    rows = join_tokens(list(table.documents_under(header, lines, name, options)), labeled=False)
    text, layout = as_blocks(require_sentences(rows, path)), Layout("csv", options.encoding, (token,))
    labels = range(1, len(rows.columns))
    return _side(text, 0, labels[: len(gold)], layout), _side(text, 0, labels[len(gold) :], layout)


def _refuse_many_tag_columns(rows: Corpus, path: StrPath) -> None:
    """Stop where the last columns may be the layers of nested entities, as nothing says which to score."""
    last = rows.columns[1:][-_FEWEST_NESTED_COLUMNS:]
    if sum(has_chunk_tags(column) or column.values == ["O"] for column in last) == _FEWEST_NESTED_COLUMNS:
        raise CrfdmError(
            f"this file ends in {_FEWEST_NESTED_COLUMNS} or more columns of tags; for nested entities, "
            "list the gold ones, as in `label_column=[1, 2]`, or score one column with `predicted_column=-1`",
            source_name(path),
        )


def _warn_of_likelier_gold(rows: Corpus, predicted: Column, candidates: list[int]) -> None:
    """Warn if the predictions are closer to another candidate than to the first, which was taken for gold."""
    shares = {column: 1 - rows.columns[column].differs(predicted).mean() for column in candidates}
    taken, best = candidates[0], max(shares, key=shares.__getitem__)
    if best != taken and shares[best] > 0.5:
        warn(
            f"column {taken} (from 0) is taken for gold, but the predictions are closer to column {best}; "
            f"if that is the gold one, give `label_column={best}`",
            rows.place(0)[0],
        )


def warn_if_untouched(gold: CorpusBlocks, system: CorpusBlocks, gold_path: StrPath, path: StrPath) -> None:
    """Warn of a perfect score if the two files do differ, but in a field that was not compared."""
    layout, theirs_read = gold.first.layout, system.first.layout
    alike = all(getattr(layout, key) == getattr(theirs_read, key) for key in ("format", "width", "keys"))
    if (
        not alike
        or not has_columns(layout.format)
        or layout.label_columns
        or (len(gold), gold.token_count) != (len(system), system.token_count)
        or gold.statistics().counts != system.statistics().counts
    ):
        return
    for one_block, other_block in zip(gold, system.regrouped(gold.sizes), strict=True):
        if one_block.labels != other_block.labels:
            return
    if any(name == "-" or is_live(name) for name in (gold_path, path)):
        return
    # CoNLL-U is never read without a label's field, so one that no model predicts stands in.
    is_conllu, names = layout.format == "conllu", field_names(layout)
    fields = [f for f in range(layout.width or 0) if not (is_conllu and names[f] == "form")]
    keywords: dict[str, Any] = {"columns": fields, "label_column": "form" if is_conllu else None}
    starts = [
        read_in_blocks(name, encoding=layout.encoding, labeled=False, **keywords).first
        for name in (gold_path, path)
    ]
    ours, theirs = (start[: min(map(len, starts))].columns for start in starts)
    for field, one, other in zip(fields, ours, theirs, strict=True):
        by_name = {names[field] if is_conllu else str(field): (one, other)}
        if is_conllu and names[field] == "misc":
            pairs = (
                pair for value in (*one.values, *other.values) for pair in value.split("|") if "=" in pair
            )
            keys = sorted({pair.partition("=")[0] for pair in pairs})
            by_name = {f"misc:{key}": (keyed_values(one, key), keyed_values(other, key)) for key in keys}
        for name, sides in by_name.items():
            if field not in (layout.columns or ()) and Column.differs(*sides).any():
                warn(
                    f"the compared labels are the same in both files, but column {name:.40} differs; "
                    f"to score that, give `label_column={name!r:.40}`",
                    source_name(path),
                )
                return


def read_predicted(path: StrPath, gold: Layout, columns: Sequence[int]) -> CorpusBlocks:
    """Read predictions from a file laid out as the gold one, or with the labels last or alone."""
    own = gold.label_columns or (() if gold.label is None else (gold.label,))
    labels = own if gold.format == "conllu" else ()
    if has_columns(format_of(path, ReadOptions(encoding=gold.encoding))) and not (labels and is_live(path)):
        text = require_sentences(read_in_blocks(path, encoding=gold.encoding, labeled=False), path)
        if (rows := text.first).layout.format == "columns":
            width, alike = len(rows.columns), gold.format == "columns"
            usual = (
                list(map(int, own)) if alike and own and width == gold.width else range(-max(len(own), 1), 0)
            )
            if len(own) < 2 and not columns and width > (gold.width or 1) + 1:
                _refuse_many_tag_columns(rows, path)
            token = gold.columns[0] if alike and gold.columns and width >= (gold.width or 0) else 0
            return _side(text, token, columns or usual, rows.layout)
    format = format_of(path, ReadOptions(encoding=gold.encoding))
    encoding = "utf-8" if format in JSON_FORMATS else gold.encoding
    if format == "csv" and not is_live(path):  # A tagged table still has its gold column.
        labels = tuple(columns or table.predicted_columns(path, encoding))
    # That table's tokens may stand under a heading that only the gold file's `columns` names.
    tokens = gold.columns[:1] if gold.columns and labels and format == gold.format == "csv" else None
    text = read_in_blocks(path, encoding=encoding, columns=tokens, label_column=labels, nested=True)
    return require_sentences(text, path)


def _side(text: CorpusBlocks, token: int, labels: Sequence[int], layout: Layout) -> CorpusBlocks:
    width = len(text.first.columns)
    for column in (token, *labels):
        if not -width <= column < width:
            raise CrfdmError(
                f"there is no column {column}; this file's are 0 to {width - 1}", *text.first.place(0)
            )

    def side(rows: Corpus) -> Corpus:
        tokens = replace(rows, columns=(rows.columns[token],), layout=layout)
        return tokens.with_layers([rows.columns[label] for label in labels])

    return settled_blocks(text.map(side))


def paired(
    gold: CorpusBlocks, systems: Sequence[CorpusBlocks], *, retokenize: bool, renames: bool = False
) -> Sides:
    """Put the gold text and the systems' in step.

    With `retokenize`, chunks of one text that was tokenised in different ways are compared by characters.
    If a map of types `renames` labels later, the sides need have none in common.
    """
    sides = [gold, *systems]
    if of_texts := by_characters([side.first for side in sides]):
        return _sides_by_characters(of_texts)
    for system in systems:
        _check_labels(gold, system, renames)
    found = [side.statistics().scheme for side in sides]
    schemes = [scheme for scheme in found if scheme is not None]
    if found[0] is None:
        warn_if_nearly_chunks(gold.statistics().counts)
    else:
        for side, scheme in zip(sides, found, strict=True):
            _warn_of_strays(side.digest, scheme or found[0])
    fingerprints = [_sentence_lengths(side) for side in sides]
    unlike = next(
        (side for side, own in zip(sides, fingerprints, strict=True) if own != fingerprints[0]), None
    )
    if unlike is None:
        gold = gold.in_small_blocks()
        regrouped = [system.regrouped(gold.sizes) for system in systems]
        for system, in_step in zip(systems, regrouped, strict=True):
            if system.first.columns[0] is not system.first.label_column:  # a file of labels alone
                _check_words(gold, in_step)
        return Sides([gold, *regrouped])
    whole = [side.whole() for side in sides]
    words = [[word.replace(" ", "") for word in side.columns[0].strings()] for side in whole]
    if not retokenize or len(schemes) < len(sides) or len({"".join(side) for side in words}) > 1:
        raise _mismatch(whole[0], unlike.whole())
    message = "this is the gold text cut in another way, so chunks are compared by characters"
    warn(message, unlike.first.place(0)[0])
    bounds = [offsets_of(list(map(len, side))) for side in words]
    return _sides_by_characters(_retokenized(whole, schemes, "".join(words[0]), bounds))


def _sides_by_characters(sides: Sequence[Corpus]) -> Sides:
    return Sides([as_blocks(side).in_small_blocks() for side in sides], by_characters=True)


def _sentence_lengths(text: CorpusBlocks) -> bytes:
    """Hash the lengths of the sentences, however they are dealt into blocks."""
    lengths = hashlib.sha256()
    for block in text:
        lengths.update(np.diff(block.offsets).astype(np.int64).tobytes())
    return lengths.digest()


def _check_labels(gold: CorpusBlocks, system: CorpusBlocks, renames: bool) -> None:
    """Refuse chunk tags against a column of something else, which is a wrong column and not a score of 0."""
    for one, other, name, flag in (
        (system, gold, "gold", "`label_column`"),
        (gold, system, "predicted", "`predicted_column`"),
    ):
        tags, statistics = one.statistics(), other.statistics()
        scheme = tags.scheme
        if scheme is None or not parse_labels(list(tags.counts), scheme)[0]:
            continue
        strays = sum(count for label, count in statistics.counts.items() if scheme.is_stray(label))
        if 2 * strays > other.token_count and statistics.scheme is None:
            labels = other.digest.required_labels()
            token = int(labels.where(scheme.is_stray).argmax())
            raise CrfdmError(
                f"the {name} label here is {labels.values[labels.ids[token]]!r:.40}, but the other side has"
                f" {scheme.name} tags; name its column with {flag}, or run: crfdm eval GOLD PREDICTED",
                *other.digest.place(token),
            )
    ours, theirs = gold.statistics().counts, system.statistics().counts
    if ours.keys().isdisjoint(theirs) and not renames:
        warn("gold and predicted labels have nothing in common; check the columns", system.first.place(0)[0])
    elif list(ours) == ["O"] and len(theirs) > 1:
        message = "every gold label is O; if they are in another column, give `label_column`"
        warn(message, gold.first.place(0)[0])


def _warn_of_strays(side: Corpus, scheme: Scheme) -> None:
    labels = side.required_labels()
    if (strays := labels.where(scheme.is_stray)).any():
        token = int(strays.argmax())
        label = labels.values[labels.ids[token]]
        warn(f"{label!r:.40} is no {scheme.name} label, so it is scored as outside", *side.place(token))


def _check_words(gold: CorpusBlocks, system: CorpusBlocks) -> None:
    count, contrast, place = 0, "", system.first.place(0)
    for one, other in zip(gold, system, strict=True):
        differing = np.flatnonzero(one.columns[0].differs(other.columns[0]))
        if len(differing) and not count:
            token = int(differing[0])
            theirs, ours = (side.columns[0].values[side.columns[0].ids[token]] for side in (other, one))
            contrast = f"the token is {theirs!r:.40}, but at {place_of(one, token)} it is {ours!r:.40}"
            place = other.place(token)
        count += len(differing)
    if count:
        warn(f"{contrast} ({count:,} differ in all)", *place)


def _mismatch(gold: Corpus, system: Corpus) -> CrfdmError:
    remedy = "predict for the gold file's own tokens, or run: crfdm eval -m MODEL GOLD"
    shared = min(len(gold), len(system)) + 1
    unequal = np.flatnonzero(gold.offsets[:shared] != system.offsets[:shared])
    if not len(unequal):
        return CrfdmError(
            f"{counted(len(system), 'sentence')}, but {gold.place(0)[0]} has {len(gold):,}; {remedy}",
            system.place(0)[0],
        )
    sentence = int(unequal[0]) - 1
    start = int(gold.offsets[sentence])
    theirs, ours = (int(side.offsets[sentence + 1]) - start for side in (system, gold))
    return CrfdmError(
        f"this sentence has {counted(theirs, 'token')}, but the one at {place_of(gold, start)} "
        f"has {ours}; {remedy}",
        *system.place(start),
    )


def _retokenized(
    sides: list[Corpus], schemes: list[Scheme], text: str, bounds: list[Indices]
) -> list[Corpus]:
    """Split a token wherever any side does, and a sentence only where all do."""
    splits = np.unique(np.concatenate(bounds))
    breaks = [np.unique(edges[side.offsets]) for side, edges in zip(sides, bounds, strict=True)]
    places, votes = np.unique(np.concatenate(breaks), return_counts=True)
    offsets = np.searchsorted(splits, places[votes == len(sides)])
    pieces = Column.of(text[start:end] for start, end in pairwise(splits.tolist()))
    corpora = []
    for side, scheme, edges in zip(sides, schemes, bounds, strict=True):
        token = np.searchsorted(edges, splits[:-1], side="right") - 1
        firsts, lasts = edges[token] == splits[:-1], edges[token + 1] == splits[1:]
        layers = []
        for labels in side.layers:
            types, kind, begins, ends = read_chunks(labels, side.offsets, scheme)
            chunks = SpanMask(types, kind[token], begins[token] & firsts, ends[token] & lasts)
            tags = write_chunks(chunks, offsets, IOB2)
            layers.append(tags.with_label(~known_tokens(labels, scheme)[token], UNKNOWN))
        lines = None if side.lines is None else side.lines[token]
        sources = tuple((int(token.searchsorted(first)), name) for first, name in side.sources)
        corpora.append(Corpus((pieces,), offsets, None, side.layout, lines, sources).with_layers(layers))
    return corpora
