"""A labelled file, written again in another scheme or format."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.progress import log
from crfdm.base.source import content_suffix, source_name
from crfdm.base.spool import Spool
from crfdm.base.wording import counted
from crfdm.data import conversion
from crfdm.data.corpus import Corpus, place_of
from crfdm.data.joint_labels import label_parts
from crfdm.data.parts import CorpusParts
from crfdm.data.schemes import Scheme, previous_of, read_chunks, used_labels
from crfdm.io.annotation_tools import tool_records, whole_file
from crfdm.io.columns.blocks import ParsedBlock, RawBlock
from crfdm.io.columns.cutting import raw_blocks
from crfdm.io.columns.joining import block_parts
from crfdm.io.detection import format_by_suffix
from crfdm.io.json_lines import as_documents, document_line, sentence_lines
from crfdm.io.labels import settled_labels, vetted_for_rewriting
from crfdm.io.reading import is_column_file, read_in_parts, request_of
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
    """A file's text and scheme and, unless `columns` are chosen, its bytes around the labels."""

    def __init__(self, path: StrPath, *, scheme: str | None = None, **reading: Any) -> None:
        self.name, request = source_name(path), request_of(None, labeled=True, **reading)
        self._blocks = Spool[RawBlock]()
        self._keeps_bytes = request.columns is None and is_column_file(path, request)
        if self._keeps_bytes:
            blocks = map(self._kept, raw_blocks(path, request, patient=True))
            self.text = vetted_for_rewriting(block_parts(blocks), request)
        else:
            text = read_in_parts(path, **reading)
            self.text = text if text.depth > 1 else text.map(_with_label_parts)
        self.scheme = self.text.scheme
        if scheme is not None:
            self.scheme = replace(
                self.scheme or Scheme("IO", unprefixed=True), name=conversion.scheme_name(scheme)
            )

    def _kept(self, block: RawBlock) -> ParsedBlock:
        self._blocks.append(block)
        return block.parse()

    def flaws(self) -> Iterator[str]:
        """A line for each ill-formed label, with its place."""
        return _flaws(self.text, self.scheme)

    def relabelled(self, name: str | None, *, repair: bool = False, discard: bool = False) -> CorpusParts:
        """The text with its labels in the named scheme, spelt the usual way; or else in the file's own."""
        name = name and conversion.scheme_name(name)
        text, source, flaws = self.text, self.scheme, self.flaws()
        if source is None:
            if len(text) and (name or repair or discard):
                labels = text.first.required_labels()
                raise CrfdmError(
                    f"labels such as {labels.values[labels.ids[0]]!r:.40} are plain classes, "
                    "which have no scheme; if the chunk tags are in another column, "
                    "name it with `label_column`",
                    *text.first.place(0),
                )
            return text
        first = next(flaws, None)
        found = bool(first) + sum(1 for _ in flaws)
        if found and not (repair or discard):
            fate = "read as conlleval reads them" if name else "kept; `repair` or `discard` mends them"
            warn(f"{first}\n{counted(found, 'such label')} {fate}, and `check` lists them")
        if discard:
            text = text.map(lambda part: _without_ill_formed(part, source))
        target = Scheme(name, outside=source.outside and "O") if name else source
        if name or repair or discard:
            text = _converted(text, source, target)
        if repair or discard:
            left = sum(1 for _ in _flaws(text, target))
            log.info("mended %d of %s", found - left, counted(found, "ill-formed label"))
        if name == "IO":
            self._warn_of_merges(source)
        return text

    def _warn_of_merges(self, source: Scheme) -> None:
        merged = 0
        for labels, offsets in self.text.census(self.text.depth).runs():
            _, kind, begins, _ = read_chunks(labels, offsets, source)
            merged += int((begins & (kind == previous_of(kind, offsets, -1))).sum())
        if merged:
            warn(f"IO cannot part touching chunks of one type: {merged:,} were merged", self.name)

    def write(
        self, text: CorpusParts, out: BinaryIO, format: str | None, *, output_label: str | None = None
    ) -> None:
        """Write what `relabelled` gave in a format, by default the one that is most like the file's own."""
        read_as = text.first.layout.format
        own = "conllu" if read_as == "conllu" else "jsonl" if read_as in SPAN_FORMATS else "conll"
        format = format or own
        if output_label is not None and format != "conllu":
            raise CrfdmError("`output_label` is a field of CoNLL-U; add `format='conllu'`")
        if format == own and self._keeps_bytes and output_label is None:
            parts = iter(text)
            for block in map(RawBlock.parse, self._blocks):
                out.write(block.relabel((next(parts) if len(block.corpus) else block.corpus).layers))
        elif format == "conll":
            write_columns(text, out)
        elif format == "conllu":
            write_conllu(text, out, label_column=output_label)
        elif format in TOOL_FORMATS:
            out.writelines(
                whole_file(format, (tool_records(format, one, None) for one in as_documents(text)))
            )
        elif read_as != "jsonl" and text.first.required_documents().has_text:
            out.writelines(document_line(document).encode() for document in as_documents(text))
        else:
            out.writelines(line.encode() for line in sentence_lines(settled_labels(text)))


def _with_label_parts(part: Corpus) -> Corpus:
    return part.with_layers([one.respelt(str) for one in label_parts(part.required_labels(), part.layout)])


def _flaws(text: CorpusParts, scheme: Scheme | None) -> Iterator[str]:
    if scheme is None:
        return
    for part in text:
        found = (flaw for layer in part.layers for flaw in conversion.flaws(layer, part.offsets, scheme))
        yield from (f"{place_of(part, token)}: {message}" for token, message in sorted(found))


def _without_ill_formed(part: Corpus, scheme: Scheme) -> Corpus:
    return part.with_layers([conversion.without_ill_formed(one, part.offsets, scheme) for one in part.layers])


def _converted(text: CorpusParts, source: Scheme, target: Scheme) -> CorpusParts:
    used = [used_labels(layer) for layer in text.digest.layers]

    def converted(part: Corpus) -> Corpus:
        layers = zip(part.layers, used, strict=True)
        return part.with_layers(
            [conversion.convert_labels(one, part.offsets, source, target, known) for one, known in layers]
        )

    return text.map(converted)
