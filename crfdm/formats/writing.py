"""Write a corpus as a column file or as CoNLL-U, so that reading it back gives the same corpus."""

import codecs
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from crfdm.errors import CrfdmError
from crfdm.formats import treebank
from crfdm.formats.corpus import Column, Corpus
from crfdm.formats.selection import CONLLU_FIELDS, FORM, ID, UPOS, conllu_label
from crfdm.formats.source import codec_name

_BATCH_SENTENCES = 2_000
_UNFIT = {
    "\t": re.compile(r"[\t\r\n\0]|^ | $|^$"),
    " ": re.compile(r"[ \t\r\n\0]|^$"),
}


def write_columns(
    corpus: Corpus,
    out: BinaryIO,
    *,
    extra: Sequence[Column] = (),
    separator: str = "\t",
    encoding: str = "utf-8",
) -> None:
    """Write a row a token: its observed columns, its label if it has one, and then `extra`."""
    if separator not in _UNFIT:
        raise CrfdmError(f"the separator is a tab or a space, not {separator!r}")
    labels = [] if corpus.label_column is None else [corpus.label_column]
    _write_rows(corpus, [*corpus.columns, *labels, *extra], out, separator, encoding)


def write_conllu(
    corpus: Corpus, out: BinaryIO, *, label_column: int | str | None = None, encoding: str = "utf-8"
) -> None:
    """Write the token as FORM and the label as UPOS, or where `label_column` says, such as `misc:name`.

    A corpus that was read from CoNLL-U puts its columns and label back in their own fields. Any other
    keeps its further columns in MISC.
    """
    layout, lengths = corpus.layout, np.diff(corpus.offsets)
    was_conllu = layout.format == "conllu"
    fields = [Column(["_"], np.zeros(corpus.token_count, np.int32))] * len(CONLLU_FIELDS)
    numbers = np.arange(corpus.token_count) - np.repeat(corpus.offsets[:-1], lengths)
    fields[ID] = Column([str(n + 1) for n in range(lengths.max(initial=0))], numbers.astype(np.int32))
    places = layout.columns if was_conllu and layout.columns else (FORM,)
    for place, column in zip(places, corpus.columns, strict=False):
        fields[place] = column
    for number, column in enumerate(corpus.columns[len(places) :], len(places)):
        fields[-1] = treebank.with_key(fields[-1], f"Column{number}", column)
    if corpus.label_column is not None:
        usual = layout.label if was_conllu and layout.label is not None else UPOS
        place, key = conllu_label(usual if label_column is None else label_column)
        if place == ID or place in places:
            raise CrfdmError(f"the field {CONLLU_FIELDS[place]} is taken; choose another --label-column")
        labels = corpus.label_column
        fields[place] = labels if key is None else treebank.with_key(fields[place], key, labels)
    _write_rows(corpus, fields, out, "\t", encoding)


def _write_rows(
    corpus: Corpus, columns: Sequence[Column], out: BinaryIO, separator: str, encoding: str
) -> None:
    codec = codec_name(encoding)
    for column in columns:
        _check_fits(corpus, column, separator, codec)
    encoder = codecs.getincrementalencoder(codec)("surrogateescape")
    for first in range(0, len(corpus), _BATCH_SENTENCES):
        offsets = corpus.offsets[first : first + _BATCH_SENTENCES + 1]
        cells = [Column(values, ids[offsets[0] : offsets[-1]]).strings() for values, ids in columns]
        rows = list(map(separator.join, zip(*cells, strict=True)))
        sentences = (rows[start:end] for start, end in pairwise((offsets - offsets[0]).tolist()))
        out.write(encoder.encode("".join("\n".join(rows) + "\n\n" for rows in sentences if rows)))


def _check_fits(corpus: Corpus, column: Column, separator: str, codec: str) -> None:
    """Refuse, before anything is written, a value that would not be read back as one field."""
    for value_id in np.unique(column.ids).tolist():
        value = column.values[value_id]
        try:
            value.encode(codec, "surrogateescape")
        except UnicodeError:
            problem = f"cannot be written in {codec}; choose another --encoding"
        else:
            if not _UNFIT[separator].search(value):
                continue
            problem = "cannot be a field, for it is empty or holds a separator; correct it"
        raise CrfdmError(f"{value!r:.60} {problem}", *corpus.place(int(np.argmax(column.ids == value_id))))
