"""PubTator: a title line and an abstract line for each article, and then a line for each mention."""

import re
from collections.abc import Iterator

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import decoded_lines, source_name
from crfdm.data.documents import Document
from crfdm.io.formats.standoff import Mention, spans_in
from crfdm.io.options import ReadOptions

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"([^\t]+)\t([0-9]{1,12})\t([0-9]{1,12})\t([^\t]*)\t *+([^\t]*\S) *(?:\t.*)?")
_RELATION = re.compile(r"[^\t]+\t[^\W\d][^\t]*\t[^\t]+\t.+")
_NOTE = re.compile(r"([^\t]+)\t[^\W\d].*")

Lines = list[tuple[int, str]]


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    name, article, size = source_name(path), Lines(), 0
    for number, line in decoded_lines(path, options.encoding):
        line = line.removeprefix("\ufeff")  # Joining files leaves their byte order marks.
        if article and (passage := _PASSAGE.match(line)) and passage[2] == "t":
            yield _document(article, name, options.labeled)
            article, size = [], 0
        if line.strip():
            article.append((number, line))
        if (size := size + len(line)) > limits.DOCUMENT_BYTES:
            message = f"this article passes the limit of {limits.DOCUMENT_BYTES >> 20} MiB; split it"
            raise CrfdmError(message, name, number)
    if article:
        yield _document(article, name, options.labeled)


def _document(article: Lines, path: str, labeled: bool) -> Document:
    (first, opening), *rest = article
    title = _PASSAGE.fullmatch(opening)
    if title is None or title[2] != "t":
        raise CrfdmError("a PubTator article starts with ID|t|TITLE; add that line", path, first, opening)
    passages, mentions = [title[3]], []
    for number, line in rest:
        found = _PASSAGE.fullmatch(line) or _MENTION.fullmatch(line)
        if found is None and _RELATION.fullmatch(line):
            continue
        found = found or _NOTE.fullmatch(line)
        if found is None:
            message = (
                "not a PubTator line; a mention is an id, a start, an end, its text and a type, with tabs"
            )
            raise CrfdmError(message, path, number, line)
        if found[1] != title[1]:
            message = f"this line stands in the article {title[1]:.40}; move it below its own title"
            raise CrfdmError(message, path, number, line)
        if found.re is _PASSAGE:
            passages.append(found[3])
        elif labeled and found.re is _MENTION:
            mentions.append(Mention([(int(found[2]), int(found[3]))], found[5], found[4], number))
    # Offsets count one character between the title and the abstract.
    text = " ".join(passages)
    return Document(text, spans_in(text, mentions, path), title[1], path=path, line=first)
