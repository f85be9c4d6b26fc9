"""brat's standoff format: a document's text in a `.txt` file, and its annotations in the `.ann` beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from crfdm.base import limits
from crfdm.base.archives import is_file
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import partner_of
from crfdm.base.source import BOM, content_suffix, open_bytes, source_name, whole_text
from crfdm.data.documents import Document
from crfdm.io.formats.standoff import Mention, spans_in
from crfdm.io.options import ReadOptions

_PIECE = "[0-9]{1,12} [0-9]{1,12}"
_ANY_PIECE = r"[0-9]{1,12}\s+[0-9]{1,12}"
_ENTITY = re.compile(rf"T\S*\t(\S[^\t]*?) ({_PIECE}(?:;{_PIECE})*+) ?(?:\t(.*))?")
# Converters put tabs between all the fields, and editors turn tabs into spaces.
_RESPACED = re.compile(rf"T\S*\s+(\S+)\s+({_ANY_PIECE}(?:;{_ANY_PIECE})*+)(?:\s+(.*))?")
# Relations, events, attributes, modifications, normalisations, notes and equivalences mark no text.
_OTHER_ANNOTATION = re.compile(r"[REAMN#*]\S*\t|(?:[REAMN#][0-9]+|\*) ")


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    name, partner = source_name(path), partner_of(path)
    if partner is None or content_suffix(path) not in (".ann", ".txt"):
        raise CrfdmError("brat keeps a document in a .txt and an .ann file; name one, or their folder", name)
    text_file, annotations = (partner, name) if content_suffix(path) == ".ann" else (name, partner)
    if not is_file(partner) and is_file(path) and (options.labeled or partner == text_file):
        raise CrfdmError(f"brat needs {Path(partner).name} beside this file; put it there", name)
    text = whole_text(text_file, options.encoding)
    mentions = list(_mentions(annotations, options.encoding)) if options.labeled else []
    with open_bytes(text_file) as stream:
        has_mark = stream.read(len(BOM)) == BOM
    spans = spans_in(text, _without_mark(text, mentions) if has_mark else mentions, annotations)
    yield Document(text, spans, Path(text_file).name.rpartition(".txt")[0] or None, path=text_file)


def _mentions(path: str, encoding: str) -> Iterator[Mention]:
    for number, line in enumerate(re.split("\r\n|\r|\n", whole_text(path, encoding)), 1):
        if entity := _ENTITY.fullmatch(line) or _RESPACED.fullmatch(line):
            if entity[2].count(";") >= limits.ENTITY_PIECES:
                message = f"this entity has more pieces than the limit of {limits.ENTITY_PIECES}; join some"
                raise CrfdmError(message, path, number, line)
            pieces = [(int(start), int(end)) for start, end in map(str.split, entity[2].split(";"))]
            yield Mention(pieces, entity[1], entity[3] or "", number)
        elif line.strip() and not _OTHER_ANNOTATION.match(line):
            message = "not a brat annotation; an entity is an id, a tab, 'PER 0 4', a tab and its text"
            raise CrfdmError(message, path, number, line)


def _without_mark(text: str, mentions: list[Mention]) -> list[Mention]:
    """brat counts a byte order mark as a character, unless an editor added the mark afterwards."""
    moved = [one._replace(pieces=[(max(a - 1, 0), b - 1) for a, b in one.pieces]) for one in mentions]
    fits = all(text[slice(*one.pieces[0])] == one.quoted for one in moved if len(one.pieces) == 1)
    return moved if fits and any(len(one.pieces) == 1 for one in moved) else mentions
