"""Files through a tagger, a block at a time, so that memory does not grow with the text."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.executor import Executor
from crfdm.base.source import CHUNK_BYTES, content_suffix, is_live
from crfdm.base.terminal import printable
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.reading import is_jsonl, stream
from crfdm.io.tagged_text import PAGE_END, PAGE_START, wants_colour
from crfdm.io.text_blocks import text_blocks
from crfdm.tagger.block_job import Block, TaggingJob
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.prediction import Wanted

_FORMAT_BY_SUFFIX = {".html": "html", ".htm": "html"} | dict.fromkeys(
    (".conll", ".conllu", ".tsv", ".txt"), "conll"
)
_FORMATS = ("conll", "jsonl", "html", "text")


@dataclass(frozen=True)
class FileTagging:
    """One call of `Tagger.tag_file`, which explains the fields. `output_name` is "" for a stream."""

    models: tuple[TemplateModel, ...]
    paths: Sequence[StrPath]
    wanted: Wanted
    is_text: bool
    pretokenized: bool
    format: str | None
    output_name: StrPath
    constraints: Any
    encoding: str | None
    columns: Sequence[int | str] | None
    label_column: int | str | None

    def write(self, output: BinaryIO, executor: Executor) -> None:
        on_terminal = self.output_name == "-" and sys.stdout.isatty()
        format, files_of_blocks = self._output_format(on_terminal), deque[int]()
        job = TaggingJob(
            self.models, self.wanted, format, self.pretokenized, on_terminal and wants_colour(sys.stdout)
        )
        blocks: Iterable[Block] = self._all_blocks(files_of_blocks)
        if self.constraints is not None:  # They hold for the input as a whole, so all of it is read first.
            blocks = list(blocks)
            job = job.constrained(blocks, self.constraints)
        # A pipe's writer may wait for an answer before it sends more.
        if any(map(is_live, self.paths)) or any(model.runs_own_threads for model in self.models):
            executor = executor.without_threads()
        results = executor.map(job, blocks)
        if format == "conll":
            results = _parted(results, files_of_blocks, self.encoding or self.models[0].layout.encoding)
        elif format == "html":
            results = chain([PAGE_START.encode()], results, [PAGE_END.encode()])
        for data in results:
            output.write(_for_terminal(data) if on_terminal and format == "conll" else data)
            output.flush()

    def _output_format(self, on_terminal: bool) -> str:
        """The format, after checking that the options go together."""
        name, wanted = self.output_name, self.wanted
        asked = self.format or ("jsonl" if is_jsonl(name) else _FORMAT_BY_SUFFIX.get(content_suffix(name)))
        all_jsonl, detailed = all(map(is_jsonl, self.paths)), wanted.marginals or wanted.nbest is not None
        if asked not in (None, *_FORMATS):
            raise CrfdmError(f"format must be one of {', '.join(_FORMATS)}, not {asked!r:.40}")
        if detailed and asked in ("html", "text"):
            raise CrfdmError(
                f"the format {asked} shows entities alone; for `marginals` or `nbest` use conll or jsonl"
            )
        if self.is_text and not all_jsonl and wanted.keep_labels:
            raise CrfdmError(
                "plain text has no labels to keep; give `keep_labels` a column or JSON lines file"
            )
        if self.is_text and (self.columns is not None or self.label_column is not None):
            raise CrfdmError("plain text has no columns; leave out `columns` and `label_column`")
        return asked or (
            "jsonl" if all_jsonl else "text" if self.is_text and on_terminal and not detailed else "conll"
        )

    def _all_blocks(self, files_of_blocks: deque[int]) -> Iterator[Block]:
        promises_conllu = not self.format and content_suffix(self.output_name) == ".conllu"
        for number, path in enumerate(self.paths):
            for block in self._blocks(path):
                if promises_conllu:
                    _require_conllu(block, self.output_name)
                files_of_blocks.append(number)
                yield block

    def _blocks(self, path: StrPath) -> Iterator[Block]:
        # The more is written for each token, the fewer tokens a block holds.
        figures = int(self.wanted.nbest or 0) + self.wanted.marginals * len(self.models[-1].codec.states)
        size, layout = max(CHUNK_BYTES // (1 + figures), 4096), self.models[0].layout
        if self.is_text or is_jsonl(path):
            encoding = self.encoding or ("utf-8" if is_jsonl(path) else layout.encoding)
            return text_blocks(path, encoding, is_jsonl=is_jsonl(path), block_bytes=size)
        return stream(
            path,
            layout,
            encoding=self.encoding,
            columns=self.columns,
            label_column=self.label_column,
            labeled=self.wanted.keep_labels,
            block_bytes=size,
            model_labels=self.models[0].codec.states,
        )


def _require_conllu(block: Block, output: StrPath) -> None:
    if not isinstance(block, RawBlock) or (block.dialect.layout.format != "conllu" and block.sample()):
        raise CrfdmError(
            "only CoNLL-U input is tagged as CoNLL-U; write a .conll file, then run crfdm convert on it",
            output,
        )


def _parted(results: Iterable[bytes], files: deque[int], encoding: str) -> Iterator[bytes]:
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


def _for_terminal(data: bytes) -> bytes:
    return printable(data.decode(errors="backslashreplace").replace("\r\n", "\n")).encode()
