"""Plain text and JSON lines, a block of lines at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crfdm.base.errors import StrPath
from crfdm.base.source import BOM, line_chunks, source_name
from crfdm.data.tokenizer import Tokenized, Tokenizer
from crfdm.io.jsonl import parse_records, tokenized_records, unlabeled_fields


@dataclass(frozen=True)
class TextBlock:
    """Whole lines as UTF-8, from line `line` on. It can be pickled."""

    name: str
    line: int
    data: bytes
    is_jsonl: bool

    def parse(self, tokenizer: Tokenizer, *, labeled: bool = False) -> tuple[Tokenized, list[dict[str, Any]]]:
        """The tokens, and for JSON lines each object's fields but its labels.

        If `labeled`, the tokens outside every span are unknown.
        """
        lines = list(
            map(bytes.decode, (self.data.removeprefix(BOM) if self.line == 1 else self.data).splitlines())
        )
        if self.is_jsonl:
            records = list(parse_records(enumerate(lines, self.line), self.name))
            text = tokenized_records(records, tokenizer, labeled=labeled, outside="?")
            corpus, fields = text.corpus, list(map(unlabeled_fields, records))
        else:
            text, fields = tokenizer.split(lines), []
            assert text.corpus.lines is not None
            corpus = replace(text.corpus, lines=text.corpus.lines + np.int32(min(self.line, 2**30) - 1))
        corpus = replace(corpus, sources=((0, self.name),))
        return text._replace(corpus=corpus), fields


def text_blocks(path: StrPath, encoding: str, *, is_jsonl: bool, block_bytes: int) -> Iterator[TextBlock]:
    for line, data in line_chunks(path, encoding, block_bytes):
        yield TextBlock(source_name(path), line, data, is_jsonl)
