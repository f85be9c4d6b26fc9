"""A sentence on each line of `seq.in`, and its labels on the same line of `seq.out`, as in ATIS and SNIPS."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from crfdm.base.archives import is_file
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import partner_of, role_of
from crfdm.base.source import decoded_lines, source_name
from crfdm.base.wording import counted
from crfdm.data.documents import Document, TokenSentence
from crfdm.io.options import ReadOptions

_ITEM = re.compile(r"[^ \t]+")


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    role, partner = role_of(path), partner_of(path) or ""
    if options.labeled and role not in ("seq.in", "seq.out"):
        raise CrfdmError("this format is a pair of files; name them seq.in and seq.out", source_name(path))
    if (options.labeled or role == "seq.out") and is_file(path) and not is_file(partner):
        raise CrfdmError(f"this format needs {Path(partner).name} beside this file; put it there", path)
    words, tags = (partner, path) if role == "seq.out" else (path, partner)
    name = source_name(words)
    sides = _items(words, options.encoding), _items(tags, options.encoding) if options.labeled else ()
    for number, (tokens, labels) in enumerate(zip_longest(*sides, fillvalue=list[str]()), 1):
        if options.labeled and len(tokens) != len(labels):
            message = (
                f"{counted(len(tokens), 'token')}, but this line of {Path(tags).name} has "
                f"{counted(len(labels), 'label')}; give each token one"
            )
            raise CrfdmError(message, name, number, " ".join(tokens))
        if tokens:
            sentence = TokenSentence([tokens], [number] * len(tokens), [labels] if labels else [])
            yield Document(sentences=[sentence], path=name)


def _items(path: StrPath, encoding: str) -> Iterator[list[str]]:
    return (_ITEM.findall(line) for _, line in decoded_lines(path, encoding))
