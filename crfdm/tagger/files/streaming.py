"""Files through a tagger, a block at a time, so that memory does not grow with the text."""

import codecs
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import Any, BinaryIO

from crfdm.base.binary_files import binary_format
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.executor import Executor
from crfdm.base.source import BLOCK_BYTES, BOM, content_suffix, is_live
from crfdm.base.terminal import Terminal
from crfdm.data.documents import Document
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.columns.label_field import sparing_upos
from crfdm.io.columns.passage_blocks import in_whole_passages
from crfdm.io.detection import (
    documents_in,
    format_by_name,
    format_by_suffix,
    format_of,
    has_columns,
    promised_format,
    shared_options,
)
from crfdm.io.document_files import check_columns_apply, check_json_options_apply, text_documents
from crfdm.io.formats import FORMATS, JSON_FORMATS, SPAN_FORMATS, check_showable, check_written_by
from crfdm.io.formats.writer import FormatWriter, Seam, writer_of
from crfdm.io.options import ReadOptions
from crfdm.io.reading import stream
from crfdm.io.tagged_text import wants_colour
from crfdm.io.text_blocks import document_blocks, text_blocks, with_records_together
from crfdm.io.text_rows import holds_texts, row_documents
from crfdm.tagger.decoding.prediction import PredictOptions
from crfdm.tagger.files.block_job import Block, TaggingJob, seam_of
from crfdm.tagger.model.chain import TemplateModel, tagging_tokenizer
from crfdm.tagger.model.records import field_types

# Stands among the formats of the inputs for lines that are only text.
_PLAIN_TEXT = "plain text"
_TEXT_ROWS = "a table of texts"
_SMALLEST_BLOCK = 4096


@dataclass(frozen=True)
class FileTagging:
    """One call of `Tagger.tag_file`, which explains the fields. `output_name` is "" for a stream."""

    models: tuple[TemplateModel, ...]
    paths: Sequence[StrPath]
    options: PredictOptions
    is_text: bool
    pretokenized: bool
    documents: bool
    format: str | None
    output_name: StrPath
    constraints: Any
    reading: ReadOptions

    @cached_property
    def _formats(self) -> list[str | None]:
        """Each file's. JSON is read as such even where the others are plain text."""
        if self.documents:
            return []
        return list(map(self._format_of, self.paths))

    def _format_of(self, path: StrPath) -> str | None:
        first = self.models[0]
        parses = first.records.calibration is not None and first.layout.format != "csv"
        as_records = parses or self.format in ("fields", "csv", "excel")
        is_unlabelled = not (self.options.keep_labels or self.reading.label_column)
        if is_unlabelled and holds_texts(path, self.reading, is_text=self.is_text, as_records=as_records):
            return _TEXT_ROWS
        if not self.is_text:
            return format_of(path, self.reading)
        format = binary_format(path) or format_by_suffix(path)
        return format if format in JSON_FORMATS else _PLAIN_TEXT

    @property
    def _reads_passages(self) -> bool:
        return any(model.reads_passages for model in self.models)

    @property
    def keeps_rows(self) -> bool:
        """Whether the output is the input's own rows, with labels added."""
        return self._writer(self.output_format()).shows == "rows" and (
            self._keeps_tables or self._has_columns
        )

    @property
    def _has_columns(self) -> bool:
        return bool(self._formats) and all(map(has_columns, self._formats))

    @property
    def _keeps_suffix(self) -> bool:
        return all(content_suffix(path) == content_suffix(self.output_name) for path in self.paths)

    @property
    def _keeps_tables(self) -> bool:
        """Tables stay tables, unless a format is asked for, or a name that promises another."""
        is_free = promised_format(self.output_name) in (None, "csv") or self._keeps_suffix
        if self.format is not None or set(self._formats) != {"csv"}:
            return False
        return promised_format(self.output_name) == "csv" if any(map(binary_format, self.paths)) else is_free

    @property
    def _goes_back_to_excel(self) -> bool:
        """Whether workbooks become CSV in UTF-8, which Excel misreads without a byte order mark."""
        is_csv = self.format is None and promised_format(self.output_name) == "csv"
        is_utf8 = codecs.lookup(self.reading.encoding).name == "utf-8"
        return is_csv and is_utf8 and set(map(binary_format, self.paths)) == {"xlsx"}

    @cached_property
    def _kept_columns(self) -> Any | None:
        """The schema of the input's own columns, if the output is Parquet that has them with their types."""
        if self.output_format() != "parquet" or not self._formats:
            return None
        from crfdm.io.formats.parquet import shared_schema

        return shared_schema(self.paths) if set(self._formats) <= {"parquet", "arrow"} else None

    @property
    def _may_be_in_folder(self) -> bool:
        """A folder's files come one at a time, whatever their formats, and each goes to a stream."""
        return not (self.output_name or self.paths[1:])

    def _writer(self, format: str, colour: bool = False) -> FormatWriter:
        model, type_map = self.models[-1], self.options.type_map
        types = model.types
        if type_map:
            types = type_map.numbering(types, are_classes=model.codec.scheme is None)[0]
        return writer_of(format, colour=colour, types=field_types(types, model.codec))

    def write(self, output: BinaryIO, executor: Executor) -> None:
        on_terminal = self.output_name == "-" and sys.stdout.isatty()
        check_showable(format := self.output_format(on_terminal), output)
        writer = self._writer(format, colour=on_terminal and wants_colour(sys.stdout))
        if format == "text" and isinstance(output, Terminal):  # Its writer escapes all but its own colours.
            output = output.stream
        if not self.is_text and _TEXT_ROWS not in self._formats:
            check_columns_apply(self._formats, self.reading)
        if not self._may_be_in_folder:
            check_json_options_apply(self._formats, self.reading)
        job = TaggingJob(self.models, self.options, writer, self.pretokenized, self.documents)
        files_of_blocks, seams = deque[int](), deque[Seam]()
        blocks: Iterable[Block] = self._all_blocks(writer, files_of_blocks, seams)
        if self.constraints is not None:  # They hold for the input as a whole, so all of it is read first.
            blocks = list(blocks)
            job = job.constrained(blocks, self.constraints)
        # A pipe's writer may wait for an answer before it sends more.
        if any(map(is_live, self.paths)) or any(model.runs_own_threads for model in self.models):
            executor = executor.without_threads()
        results = writer.joined((data, seams.popleft()) for data in executor.map(job, blocks))
        if writer.shows == "rows":
            results = _separated(results, files_of_blocks, self.reading.encoding)
        for data in self._whole_file(writer, results):
            output.write(data)
            output.flush()

    def _whole_file(self, writer: FormatWriter, results: Iterator[bytes]) -> Iterator[bytes]:
        if self._goes_back_to_excel:
            return chain([BOM], writer.whole_file(results))
        if self._kept_columns is None:
            return writer.whole_file(results)
        from crfdm.io.formats.parquet import with_own_rows

        return with_own_rows(self.paths, self._kept_columns, results, in_folder=self._may_be_in_folder)

    def output_format(self, on_terminal: bool = False) -> str:
        """Return the format to write, after checking that the options go together."""
        format = self.format or self._format_by_name()
        is_detailed = self.options.marginals or self.options.nbest is not None
        if format is not None:
            check_written_by("tag", format)
            if is_detailed and self._writer(format).shows in ("entities", "fields"):
                raise CrfdmError(
                    f"the format {format} shows entities alone; for `marginals` or `nbest` use conll or jsonl"
                )
        self._check_plain_text()
        if format is not None:
            return format
        if set(self._formats) == {_TEXT_ROWS} and not is_detailed:
            return "csv"
        if all(one in (*SPAN_FORMATS, _TEXT_ROWS) for one in self._formats):
            return "jsonl"
        return "text" if self.is_text and on_terminal and not is_detailed else "conll"

    def _format_by_name(self) -> str | None:
        """Tagging gives back the rows of CoNLL-U, or of a table of tokens, with labels added."""
        promised = promised_format(self.output_name)
        is_alike = self._keeps_tables or (self._has_columns and self._keeps_suffix)
        if promised == "conllu" or (promised == "csv" and is_alike):
            return "conll"
        return format_by_name(self.output_name, "tag")

    def _check_plain_text(self) -> None:
        if self.options.keep_labels and (self.documents or _PLAIN_TEXT in self._formats):
            raise CrfdmError(
                "plain text has no labels to keep; give `keep_labels` a column or JSON lines file"
            )
        has_lines = self.documents or _PLAIN_TEXT in self._formats
        if has_lines and (self.reading.columns is not None or self.reading.label_column):
            raise CrfdmError("plain text has no columns; leave out `columns` and `label_column`")
        if self.documents and self.pretokenized:
            raise CrfdmError(
                "with `pretokenized` a line is a sentence, but `documents` joins lines; give one"
            )

    def _all_blocks(
        self, writer: FormatWriter, files_of_blocks: deque[int], seams: deque[Seam]
    ) -> Iterator[Block]:
        promises_conllu = not self.format and promised_format(self.output_name) == "conllu"
        for number, blocks in enumerate(self._runs(writer)):
            for block in blocks:
                if promises_conllu:
                    _require_conllu(block, self.output_name)
                files_of_blocks.append(number)
                seams.append(seam_of(block))
                yield block

    def _runs(self, writer: FormatWriter) -> Iterator[Iterable[Block]]:
        """Yield the blocks of each file. Files that are one document each share theirs."""
        # The more is written for each token, the fewer tokens a block holds.
        figures = int(self.options.nbest or 0) + self.options.marginals * len(self.models[-1].codec.states)
        size = max(BLOCK_BYTES // (1 + figures), _SMALLEST_BLOCK)
        if self.documents and writer.frame:
            from crfdm.io.long_documents import file_blocks

            yield file_blocks(self.paths, self.reading.encoding, tagging_tokenizer(self.models), size)
        elif self.documents:
            yield document_blocks(text_documents(self.paths, self.reading.encoding), size)
        for format, run in groupby(zip(self.paths, self._formats, strict=False), lambda file: file[1]):
            paths = [path for path, _ in run]
            if format is None or has_columns(format):
                yield from (self._column_blocks(path, writer, size) for path in paths)
            elif format in (_PLAIN_TEXT, "jsonl"):
                yield from (self._line_blocks(path, format == "jsonl", size) for path in paths)
            elif format == _TEXT_ROWS:
                yield from (document_blocks(row_documents(path, self.reading), size) for path in paths)
            elif self._keeps_tables and writer.shows == "rows":
                from crfdm.io.table_blocks import table_blocks

                yield from (table_blocks(path, self.reading, size) for path in paths)
            else:
                reading = shared_options(paths, format, self.reading)
                files = (documents_in(path, format, reading) for path in paths)
                files = (one if self._kept_columns is None else map(_without_cells, one) for one in files)
                runs = [chain.from_iterable(files)] if FORMATS[format].is_one_document else files
                yield from (document_blocks(documents, size) for documents in runs)

    def _line_blocks(self, path: StrPath, is_jsonl: bool, size: int) -> Iterable[Block]:
        """Whoever tags a block of lines also parses it."""
        blocks = text_blocks(path, self.reading, size, is_jsonl=is_jsonl)
        if is_jsonl and self._reads_passages:
            # A pipe's records do not wait for a block to fill.
            return with_records_together(blocks, 1 if is_live(path) else size)
        return blocks

    def _column_blocks(self, path: StrPath, writer: FormatWriter, size: int) -> Iterator[RawBlock]:
        first = self.models[0]
        blocks = stream(path, self.reading, size, first.codec.states)
        blocks = in_whole_passages(blocks) if self._reads_passages else blocks
        is_unchosen = not self.reading.label_column and first.layout.format != "conllu"
        return sparing_upos(blocks, first.codec) if is_unchosen and writer.shows == "rows" else blocks


def _without_cells(document: Document) -> Document:
    """Tokens need their row's text and its document. The writer takes the rest from the file."""
    fields = document.fields or {}
    return document._replace(fields={key: fields[key] for key in ("text", "document") if key in fields})


def _require_conllu(block: Block, output: StrPath) -> None:
    if not isinstance(block, RawBlock) or (block.dialect.layout.format != "conllu" and block.sample()):
        raise CrfdmError(
            "only CoNLL-U input is tagged as CoNLL-U; write a .conll file, then run crfdm convert on it",
            output,
        )


def _separated(results: Iterable[bytes], files: deque[int], encoding: str) -> Iterator[bytes]:
    """Put a blank line after a file that lacks one, so that no sentence runs on into the next file."""
    previous, ending = 0, b"\n\n"
    for data in results:
        file = files.popleft()
        if file != previous:
            missing = max(2 - len(ending) + len(ending.rstrip(b"\n")), 0)
            yield ("\n" * missing).encode(encoding).removeprefix("".encode(encoding))
            previous, ending = file, b"\n\n"
        ending = ending[-2:] + data[-16:].replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield data
