"""A labelled file, written again in another scheme or format."""

from dataclasses import replace
from typing import BinaryIO

from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.progress import log
from crfdm.base.source import content_suffix, source_name
from crfdm.base.wording import counted
from crfdm.data import conversion
from crfdm.data.corpus import Column, Corpus, place_of
from crfdm.data.schemes import Scheme, detect_scheme, previous_of, read_chunks
from crfdm.io.jsonl import jsonl_lines
from crfdm.io.reading import is_jsonl, read, stream
from crfdm.io.writing import write_columns, write_conllu


def format_by_name(path: StrPath) -> str | None:
    """The format that a file's extension promises, if any."""
    if is_jsonl(path):
        return "jsonl"
    return {".conllu": "conllu", ".conll": "conll", ".tsv": "conll", ".txt": "conll"}.get(
        content_suffix(path)
    )


class LabelledFile:
    """A file's corpus and scheme and, unless `columns` are chosen, its bytes around the labels."""

    def __init__(
        self,
        path: StrPath,
        *,
        encoding: str | None = None,
        columns: str | None = None,
        label_column: str | None = None,
        scheme: str | None = None,
    ) -> None:
        self.name = source_name(path)
        self._blocks = []
        if is_jsonl(path) or columns is not None:
            self.corpus = read(path, encoding=encoding, columns=columns, label_column=label_column)
        else:
            raw = stream(path, encoding=encoding, label_column=label_column, labeled=True)
            self._blocks = [block.parse() for block in raw]
            parts = [block.corpus for block in self._blocks if len(block.corpus)]
            self.corpus = Corpus.join(parts) if parts else Corpus.from_sentences([], [])
        self._labels, self._offsets = self.corpus.required_labels(), self.corpus.offsets
        self.scheme = detect_scheme(self._labels, self._offsets)
        if scheme is not None:
            self.scheme = replace(self.scheme or Scheme("IO"), name=conversion.scheme_name(scheme))

    def flaws(self) -> list[str]:
        """A line for each ill-formed label, with its place."""
        found = conversion.flaws(self._labels, self._offsets, self.scheme) if self.scheme else ()
        return [f"{place_of(self.corpus, token)}: {message}" for token, message in found]

    def labels_in(self, name: str | None, *, repair: bool = False, discard: bool = False) -> Column:
        """The labels in the named scheme, spelt the usual way; or, without a name, in the file's own."""
        name = name and conversion.scheme_name(name)
        labels, source, found = self._labels, self.scheme, self.flaws()
        if source is None:
            if len(self.corpus) and (name or repair or discard):
                raise CrfdmError(
                    f"labels such as {labels.values[labels.ids[0]]!r:.40} are plain classes, which have no"
                    " scheme; if the chunk tags are in another column, name it with `label_column`",
                    *self.corpus.place(0),
                )
            return labels
        if found and not (repair or discard):
            fate = "read as conlleval reads them" if name else "kept; `repair` or `discard` mends them"
            warn(f"{found[0]}\n{counted(len(found), 'such label')} {fate}, and `check` lists them")
        if discard:
            labels = conversion.without_ill_formed(labels, self._offsets, source)
        target = Scheme(name, outside=source.outside and "O") if name else source
        if name or repair or discard:
            labels = conversion.convert_labels(labels, self._offsets, source, target)
        if repair or discard:
            left = sum(1 for _ in conversion.flaws(labels, self._offsets, target))
            log.info("mended %d of %d ill-formed labels", len(found) - left, len(found))
        if name == "IO":
            chunks = read_chunks(self._labels, self._offsets, source)
            touching = chunks.begins & (chunks.kind == previous_of(chunks.kind, self._offsets, -1))
            if merged := int(touching.sum()):
                warn(f"IO cannot part touching chunks of one type: {merged:,} were merged", self.name)
        return labels

    def write(
        self, labels: Column, out: BinaryIO, format: str | None, *, output_label: str | None = None
    ) -> None:
        """Write the file with these labels, as `conll`, `conllu`, `jsonl` or, by default, what it was."""
        corpus = replace(self.corpus, label_column=labels)
        own = corpus.layout.format if corpus.layout.format in ("conllu", "jsonl") else "conll"
        format = format or own
        if output_label is not None and format != "conllu":
            raise CrfdmError("`output_label` is a field of CoNLL-U; add `format='conllu'`")
        if format == own and self._blocks and output_label is None:
            start = 0
            for block in self._blocks:
                end = start + block.corpus.token_count
                out.write(block.relabel(Column(labels.values, labels.ids[start:end])))
                start = end
        elif format == "conll":
            write_columns(corpus, out)
        elif format == "conllu":
            write_conllu(corpus, out, label_column=output_label)
        else:
            scheme = detect_scheme(labels, corpus.offsets)
            chunks = conversion.chunks_by_sentence(labels, corpus.offsets, scheme) if scheme else None
            out.writelines(line.encode() for line in jsonl_lines(corpus, chunks))
