"""Plain text files as unlabelled sentences."""

import os
from collections.abc import Iterable
from dataclasses import replace

from crfdm.base.errors import StrPath
from crfdm.base.source import decoded_lines, source_name
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.habits import Habits
from crfdm.data.tokenizer import Tokenizer


def read_text(
    paths: StrPath | Iterable[StrPath], habits: Habits, *, encoding: str = "utf-8", pretokenized: bool = False
) -> Corpus:
    """One plain text file or several, a sentence or a paragraph a line, as unlabelled sentences."""
    tokenizer = Tokenizer(habits, pretokenized=pretokenized)
    parts = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        corpus = tokenizer.split([line for _, line in decoded_lines(path, encoding)]).corpus
        parts.append(replace(corpus, layout=Layout("text", encoding), sources=((0, source_name(path)),)))
    return Corpus.join(parts) if parts else Corpus.from_sentences([])
