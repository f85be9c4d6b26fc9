"""Writing CoNLL-U. `io.columns` reads it."""

from typing import BinaryIO

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.base.spool import Spool
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.io.columns import treebank
from crfdm.io.columns.choice import conllu_label, label_columns_of
from crfdm.io.columns.declaration import CONLLU_FIELDS, field_names
from crfdm.io.columns.writing import row_batches
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.options import column_names


class Writer(FormatWriter):
    """Writes the token as FORM and the label as UPOS, or where `output_label` says, such as `misc:name`.

    A corpus that was read from CoNLL-U puts its columns and label back in their own fields. Any other
    keeps its further columns in MISC.
    """

    shows = "rows"
    takes_output_label = True

    def write(self, text: CorpusBlocks, out: BinaryIO) -> None:
        batches = Spool[bytes]()
        if (names := field_names(text.first.layout)) != CONLLU_FIELDS:
            batches.append(f"# global.columns = {' '.join(names).upper()}\n".encode())
        for corpus, goes_on in text.with_continuations():
            marks = _marks(corpus, goes_on) if text.has_long_documents else {}
            for _, _, data in row_batches(corpus, _fields(corpus, self.output_label), marks):
                batches.append(data)
        out.writelines(batches)  # Nothing is written until every field is known to be sound.


def _marks(corpus: Corpus, goes_on: bool) -> dict[int, str]:
    documents = corpus.required_documents()
    names = (" ".join((document.name or "").split()) for document in documents)
    lines = [f"# newdoc id = {name}\n" if name else "# newdoc\n" for name in names]
    return dict(zip(documents.bounds[goes_on:].tolist(), lines[goes_on:], strict=False))


def _fields(corpus: Corpus, label_column: int | str | None) -> list[Column]:
    layout, lengths = corpus.layout, np.diff(corpus.offsets)
    was_conllu, own = layout.format == "conllu", field_names(layout)
    fields = [Column(["_"], np.zeros(corpus.token_count, np.int32))] * len(own)
    numbers = np.arange(corpus.token_count) - np.repeat(corpus.offsets[:-1], lengths)
    ids = Column([str(n + 1) for n in range(lengths.max(initial=0))], numbers.astype(np.int32))
    fields[own.index("id")] = ids
    places = layout.columns if was_conllu and layout.columns else (own.index("form"),)
    for place, column in zip(places, corpus.columns, strict=False):
        fields[place] = column
    for number, column in enumerate(corpus.columns[len(places) :], len(places)):
        fields[-1] = treebank.with_key(fields[-1], f"Column{number}", column)
    usual = (label_columns_of(layout) if was_conllu else ()) or ("upos",)
    names = column_names(label_column) or usual
    if corpus.layers and len(names) != len(corpus.layers):
        raise CrfdmError(
            f"there are {counted(len(corpus.layers), 'label column')}; "
            "name a field for each with `output_label`"
        )
    for name, labels in zip(names, corpus.layers, strict=False):
        place, key = conllu_label(name, own)
        if own[place] == "id" or place in places:
            raise CrfdmError(f"the field {own[place]} is taken; choose another `label_column`")
        is_sorted = own[place] == "feats"
        fields[place] = (
            labels if key is None else treebank.with_key(fields[place], key, labels, sort=is_sorted)
        )
    return fields
