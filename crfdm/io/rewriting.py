"""A labelled file, written again in another scheme or format, or with other types."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

from crfdm.base.archives import is_folder
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.progress import log
from crfdm.base.source import source_name
from crfdm.base.spool import Spool
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, place_of
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.labels import conversion
from crfdm.data.labels.schemes import Scheme, outside_among_types, previous_of, read_chunks, used_labels
from crfdm.data.labels.type_map import TypeMap, TypeNames
from crfdm.io.columns.blocks import ParsedBlock, RawBlock
from crfdm.io.columns.choice import conllu_label
from crfdm.io.columns.cutting import raw_blocks
from crfdm.io.columns.declaration import field_names
from crfdm.io.columns.joining import corpus_blocks
from crfdm.io.detection import format_of
from crfdm.io.document_files import check_json_options_apply
from crfdm.io.formats import SPAN_FORMATS
from crfdm.io.formats.writer import writer_of
from crfdm.io.labels import typed_blocks, vetted_blocks
from crfdm.io.options import ReadOptions, column_names
from crfdm.io.reading import is_column_file, read_in_blocks
from crfdm.io.writing import nearest_format, with_label_parts, write


class LabelledFile:
    """A file's text and scheme and, unless `columns` are chosen, its bytes around the labels.

    It is to be written in `format`, by default the one that is most like its own.
    """

    def __init__(
        self,
        path: StrPath,
        format: str | None,
        *,
        scheme: str | None = None,
        map_types: TypeNames | None = None,
        **reading: Any,
    ) -> None:
        self.name, options = source_name(path), ReadOptions(**reading)
        self._type_map, self._is_replaced = TypeMap.of(map_types), False
        self._blocks = Spool[RawBlock]()
        self._keeps_bytes = options.columns is None and is_column_file(path, options)
        if self._keeps_bytes:
            text = corpus_blocks(map(self._kept, raw_blocks(path, options, patient=True)))
            try:  # A `_` stays as it is, and what could not be trained on can still be rewritten.
                vetted_blocks(text, options)
            except CrfdmError as error:
                warn(str(error))
            self.text = typed_blocks(text)
        else:
            # Spans are written as they were given, so none that overlap are left out.
            has_rows = format is not None and writer_of(format).shows == "rows"
            if not has_rows and (is_folder(path) or format_of(path, options) in SPAN_FORMATS):
                reading["nested"] = True
            text = read_in_blocks(path, type_map=self._type_map, **reading)
            self.text = text if text.depth > 1 else text.map(with_label_parts)
        read_as = self.text.first.layout.format
        if len(self.text) and not is_folder(path):
            check_json_options_apply([read_as], options)
        own = nearest_format(read_as)
        self.format = format or own
        self._keeps_bytes &= self.format == own
        self.scheme = self.text.scheme
        if scheme is not None:
            outside = outside_among_types(self.text.statistics(self.text.depth).counts)
            spelling = self.scheme or Scheme("IO", outside=outside, unprefixed=True)
            self.scheme = replace(spelling, name=conversion.scheme_name(scheme))

    def _kept(self, block: RawBlock) -> ParsedBlock:
        self._blocks.append(block)
        return block.parse()

    def check_replaceable(self) -> None:
        """Refuse to write over the file itself, unless nothing but its labels would change."""
        if not self._keeps_bytes:
            raise CrfdmError(
                "only a column file or CoNLL-U that keeps its format and its columns can be converted "
                "in place, for more than the labels would change; give the output another name",
                self.name,
            )
        self._is_replaced = True

    def flaws(self) -> Iterator[str]:
        """Yield a line for each ill-formed label, with its place."""
        return _flaws(self.text, self.scheme)

    def relabelled(self, name: str | None, *, repair: bool = False, discard: bool = False) -> CorpusBlocks:
        """Return the text with its labels in the named scheme, or else in the file's own, and mapped."""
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
            return self._mapped(text, None)
        first = next(flaws, None)
        found = bool(first) + sum(1 for _ in flaws)
        if found and not (repair or discard):
            fate = "read as conlleval reads them" if name else "kept; `repair` or `discard` mends them"
            warn(f"{first}\n{counted(found, 'such label')} {fate}, and `check` lists them")
        if discard:
            text = text.map(lambda block: _without_ill_formed(block, source))
        target = Scheme(name, outside=source.outside and "O") if name else source
        if name or repair or discard:
            text = _converted(text, source, target)
        if repair or discard:
            left = sum(1 for _ in _flaws(text, target))
            log.info("mended %d of %s", found - left, counted(found, "ill-formed label"))
        if name == "IO":
            self._warn_of_merges(source)
        return self._mapped(text, target)

    def _mapped(self, text: CorpusBlocks, scheme: Scheme | None) -> CorpusBlocks:
        if self._type_map:
            text = text.map(partial(self._type_map.block, scheme=scheme))
            self._type_map.check(refuses=self._is_replaced)  # A mistyped name could not be undone.
        return text

    def _warn_of_merges(self, source: Scheme) -> None:
        merged = 0
        for labels, offsets in self.text.statistics(self.text.depth).runs():
            _, kind, begins, _ = read_chunks(labels, offsets, source)
            merged += int((begins & (kind == previous_of(kind, offsets, -1))).sum())
        if merged:
            warn(f"IO cannot part touching chunks of one type: {merged:,} were merged", self.name)

    def write(self, text: CorpusBlocks, out: BinaryIO, *, output_label: str | None = None) -> None:
        """Write what `relabelled` gave."""
        if not self._keeps_bytes:
            write(text, out, self.format, output_label=output_label)
            return
        writer = writer_of(self.format, output_label=output_label)
        blocks, places = iter(text), column_names(writer.output_label)
        for raw in self._blocks:
            block = raw.parse(conllu_label(place, field_names(raw.dialect.layout))[0] for place in places)
            out.write(block.relabel((next(blocks) if len(block.corpus) else block.corpus).layers, places))


def _flaws(text: CorpusBlocks, scheme: Scheme | None) -> Iterator[str]:
    if scheme is None:
        return
    for block in text:
        found = (flaw for layer in block.layers for flaw in conversion.flaws(layer, block.offsets, scheme))
        yield from (f"{place_of(block, token)}: {message}" for token, message in sorted(found))


def _without_ill_formed(block: Corpus, scheme: Scheme) -> Corpus:
    return block.with_layers(
        [conversion.without_ill_formed(one, block.offsets, scheme) for one in block.layers]
    )


def _converted(text: CorpusBlocks, source: Scheme, target: Scheme) -> CorpusBlocks:
    used = [used_labels(layer) for layer in text.digest.layers]

    def converted(block: Corpus) -> Corpus:
        layers = zip(block.layers, used, strict=True)
        return block.with_layers(
            [conversion.convert_labels(one, block.offsets, source, target, known) for one, known in layers]
        )

    return text.map(converted)
