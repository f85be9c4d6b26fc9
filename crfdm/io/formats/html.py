"""Writing a page with the entities highlighted, under the names of their files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from crfdm.base.html_page import PAGE_END, isolated, page_start
from crfdm.base.source import source_name
from crfdm.data.corpus import Corpus
from crfdm.data.spans import Entity
from crfdm.io.formats.writer import FormatWriter, Seam
from crfdm.io.marked_text import Highlighter
from crfdm.io.tagged_text import PARAGRAPH_END, PARAGRAPH_START, TITLE, html_paragraph

_HEADING_START, _HEADING_END = "<h2>", "</h2>\n"


class Writer(FormatWriter):
    frame = (PARAGRAPH_START, PARAGRAPH_END)

    def tagged_block(self, corpus: Corpus, entities: Sequence[list[Entity]]) -> str:
        """A block does not know what came before it, so it names its first file too."""
        highlighter, documents, parts, named = Highlighter(self.types), corpus.required_documents(), [], None
        for document, first, own in zip(documents, documents.bounds.tolist(), entities, strict=False):
            path = document.path or corpus.place(first)[0]
            if path and path != named:
                parts.append(_heading(named := path))
            if document.text:
                parts.append(html_paragraph(document.text, own, highlighter))
        return "".join(parts)

    def joined(self, outputs: Iterable[tuple[bytes, Seam]]) -> Iterator[bytes]:
        return super().joined(_each_named_once(outputs))

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        return chain([page_start(TITLE).encode()], records, [PAGE_END.encode()])


def _heading(path: str) -> str:
    return _HEADING_START + isolated(path) + _HEADING_END


def _each_named_once(outputs: Iterable[tuple[bytes, Seam]]) -> Iterator[tuple[bytes, Seam]]:
    """Standard input needs no name, unless it comes after a file."""
    heading, opening, closing = map(str.encode, (_heading(source_name("-")), _HEADING_START, _HEADING_END))
    for data, seam in outputs:
        yield data.removeprefix(heading), seam
        if (start := data.rfind(opening)) >= 0:
            heading = data[start : data.index(closing, start) + len(closing)]
