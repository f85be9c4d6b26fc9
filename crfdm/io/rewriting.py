"""A labelled file, written again in another scheme or format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.progress import log
from crfdm.base.source import content_suffix, source_name
from crfdm.base.wording import counted
from crfdm.data import conversion
from crfdm.data.corpus import Column, place_of
from crfdm.data.joint_labels import label_parts
from crfdm.data.layers import scheme_of
from crfdm.data.schemes import Scheme, previous_of, read_chunks
from crfdm.io.annotation_tools import tool_records, whole_file
from crfdm.io.columns.joining import join_blocks
from crfdm.io.detection import format_by_suffix, format_of, has_columns
from crfdm.io.json_lines import as_documents, document_line, sentence_lines
from crfdm.io.labels import settled_labels, vetted_for_rewriting
from crfdm.io.reading import read, request_of, stream
from crfdm.io.request import JSON_FORMATS, SPAN_FORMATS, TOOL_FORMATS
from crfdm.io.writing import write_columns, write_conllu


def format_by_name(path: StrPath) -> str | None:
    """The format that a file's extension promises, if any."""
    if format_by_suffix(path) in JSON_FORMATS:
        return "jsonl"
    return {".conllu": "conllu", ".conll": "conll", ".tsv": "conll", ".txt": "conll"}.get(
        content_suffix(path)
    )


class LabelledFile:
    """A file's corpus and scheme and, unless `columns` are chosen, its bytes around the labels."""

    def __init__(self, path: StrPath, *, scheme: str | None = None, **reading: Any) -> None:
        self.name, request = source_name(path), request_of(None, labeled=True, **reading)
        self._blocks = []
        if request.columns is None and has_columns(format_of(path, request)) and not Path(path).is_dir():
            self._blocks = [block.parse() for block in stream(path, labeled=True, **reading)]
            self.corpus = vetted_for_rewriting(join_blocks(self._blocks), request)
        else:
            corpus = read(path, **reading)
            self.corpus = (
                corpus
                if corpus.further_layers
                else corpus.with_layers(label_parts(corpus.required_labels(), corpus.layout))
            )
        self._offsets, self.scheme = self.corpus.offsets, scheme_of(self.corpus.layers, self.corpus.offsets)
        if scheme is not None:
            self.scheme = replace(
                self.scheme or Scheme("IO", unprefixed=True), name=conversion.scheme_name(scheme)
            )

    def flaws(self) -> list[str]:
        """A line for each ill-formed label, with its place."""
        found = sorted(self._flaws(self.corpus.layers, self.scheme))
        return [f"{place_of(self.corpus, token)}: {message}" for token, message in found]

    def _flaws(self, layers: Sequence[Column], scheme: Scheme | None) -> list[conversion.Flaw]:
        return (
            [flaw for layer in layers for flaw in conversion.flaws(layer, self._offsets, scheme)]
            if scheme
            else []
        )

    def labels_in(self, name: str | None, *, repair: bool = False, discard: bool = False) -> Sequence[Column]:
        """Each label column in the named scheme, spelt the usual way; or else in the file's own."""
        name = name and conversion.scheme_name(name)
        layers, source, found = list(self.corpus.layers), self.scheme, self.flaws()
        if source is None:
            if len(self.corpus) and (name or repair or discard):
                raise CrfdmError(
                    f"labels such as {layers[0].values[layers[0].ids[0]]!r:.40} are plain classes, "
                    "which have no scheme; if the chunk tags are in another column, "
                    "name it with `label_column`",
                    *self.corpus.place(0),
                )
            return layers
        if found and not (repair or discard):
            fate = "read as conlleval reads them" if name else "kept; `repair` or `discard` mends them"
            warn(f"{found[0]}\n{counted(len(found), 'such label')} {fate}, and `check` lists them")
        if discard:
            layers = [conversion.without_ill_formed(labels, self._offsets, source) for labels in layers]
        target = Scheme(name, outside=source.outside and "O") if name else source
        if name or repair or discard:
            layers = [conversion.convert_labels(labels, self._offsets, source, target) for labels in layers]
        if repair or discard:
            left = len(self._flaws(layers, target))
            log.info("mended %d of %s", len(found) - left, counted(len(found), "ill-formed label"))
        if name == "IO":
            self._warn_of_merges(source)
        return layers

    def _warn_of_merges(self, source: Scheme) -> None:
        chunked = (read_chunks(labels, self._offsets, source) for labels in self.corpus.layers)
        touching = (
            chunks.begins & (chunks.kind == previous_of(chunks.kind, self._offsets, -1)) for chunks in chunked
        )
        if merged := sum(int(flags.sum()) for flags in touching):
            warn(f"IO cannot part touching chunks of one type: {merged:,} were merged", self.name)

    def write(
        self, layers: Sequence[Column], out: BinaryIO, format: str | None, *, output_label: str | None = None
    ) -> None:
        """Write the file with these labels in a format, by default the one that is most like its own."""
        corpus, read_as = self.corpus.with_layers(layers), self.corpus.layout.format
        own = "conllu" if read_as == "conllu" else "jsonl" if read_as in SPAN_FORMATS else "conll"
        format = format or own
        if output_label is not None and format != "conllu":
            raise CrfdmError("`output_label` is a field of CoNLL-U; add `format='conllu'`")
        if format == own and self._blocks and output_label is None:
            bounds = offsets_of([block.corpus.token_count for block in self._blocks])
            for block, start, end in zip(self._blocks, bounds, bounds[1:], strict=False):
                out.write(block.relabel([Column(values, ids[start:end]) for values, ids in layers]))
        elif format == "conll":
            write_columns(corpus, out)
        elif format == "conllu":
            write_conllu(corpus, out, label_column=output_label)
        elif format in TOOL_FORMATS:
            out.writelines(
                whole_file(format, (tool_records(format, one, None) for one in as_documents(corpus)))
            )
        elif read_as != "jsonl" and corpus.required_documents().has_text:
            out.writelines(document_line(document).encode() for document in as_documents(corpus))
        else:
            out.writelines(line.encode() for line in sentence_lines(settled_labels(corpus)))
