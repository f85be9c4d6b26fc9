"""What the writers of all formats have in common."""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, ClassVar, Literal, NamedTuple

from crfdm.base.checks import without_surrogates
from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.corpus_documents import as_documents
from crfdm.data.documents import Document
from crfdm.data.spans import Entity
from crfdm.io.formats import FORMATS
from crfdm.io.parsed_records import ParsedRecord


class Seam(NamedTuple):
    """Whether a block starts a document, and whether it ends one."""

    opens: bool = True
    closes: bool = True


@dataclass(frozen=True)
class FormatWriter:
    """A format's `Writer` needs only `record`. Tagging and converting then work through it.

    Attributes:
        shows: `entities` alone, or else `rows` of tokens or `records` of JSON, which tagging makes itself
            and which have room for marginals and further paths. A writer of `fields` has `parsed`.
        types: Those that the tagger can give.
        frame: What a record has before and after it, if the rest can be joined from a long text's pieces.
    """

    shows: ClassVar[Literal["entities", "rows", "records", "fields"]] = "entities"
    frame: ClassVar[tuple[str, str] | None] = None
    takes_output_label: ClassVar[bool] = False

    colour: bool = False
    output_label: str | None = None
    types: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.output_label is not None and not self.takes_output_label:
            raise CrfdmError("`output_label` is a field of CoNLL-U; add `format='conllu'`")

    def record(self, document: Document, confidences: Sequence[float] | None) -> str:
        """Return a text with its spans. With confidences they are predictions, or else annotations."""
        raise NotImplementedError

    def tagged(self, document: Document, entities: list[Entity]) -> str:
        """Return a text with the entities that were found in it."""
        return self.record(document.with_entities(entities), [entity.confidence for entity in entities])

    def tagged_block(self, corpus: Corpus, entities: Sequence[list[Entity]]) -> str:
        """Return each document of a corpus, with the entities that were found in it."""
        return "".join(map(self.tagged, corpus.required_documents(), entities))

    def parsed(self, document: Document, record: ParsedRecord) -> str:
        """Return a text with the fields that were found in it."""
        raise NotImplementedError

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        """Yield runs of records, with whatever the file has around them."""
        return iter(records)

    def joined(self, outputs: Iterable[tuple[bytes, Seam]]) -> Iterator[bytes]:
        """Yield the outputs of blocks, with those of a document's pieces made into one."""
        opening, closing = map(str.encode, self.frame or ("", ""))
        for data, seam in outputs:
            data = data if seam.opens else data.removeprefix(opening)
            yield data if seam.closes else data.removesuffix(closing)

    def write(self, text: CorpusBlocks, out: BinaryIO) -> None:
        """Write a corpus as a whole file."""
        records = (without_surrogates(self.record(document, None)) for document in as_documents(text))
        out.writelines(self.whole_file(map(str.encode, records)))


def writer_of(
    format: str, *, colour: bool = False, output_label: str | None = None, types: Sequence[str] | None = None
) -> FormatWriter:
    """Tagging gives the `types` of its model."""
    name = (types is not None and FORMATS[format].tag_writer) or FORMATS[format].writer
    module = importlib.import_module(f"crfdm.io.formats.{name}")
    writer: FormatWriter = module.Writer(colour, output_label, types or ())
    return writer
