"""Write a corpus to a file, in any format that `crfdm convert` writes."""

from functools import partial
from os import PathLike
from typing import BinaryIO

from crfdm.base.errors import StrPath
from crfdm.base.progress import log
from crfdm.base.sink import open_output
from crfdm.base.wording import counted, listed
from crfdm.data.corpus import Corpus, as_corpus
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.labels.joint import is_joint, label_parts
from crfdm.data.labels.type_map import TypeMap, TypeNames
from crfdm.io.detection import format_by_name
from crfdm.io.formats import SPAN_FORMATS, check_showable, check_written_by
from crfdm.io.formats.writer import writer_of


def write(
    corpus: Corpus | CorpusBlocks,
    path: StrPath | BinaryIO,
    format: str | None = None,
    *,
    output_label: str | None = None,
    map_types: TypeNames | None = None,
) -> None:
    """Write a corpus as UTF-8, in any format that `crfdm convert` writes.

    Args:
        path: A file, which is compressed if its name says so, or a binary stream. `-` is standard output.
        format: A name that `crfdm convert --format` takes. By default the file's extension decides, or else
            the format that the corpus was read from.
        output_label: The field of CoNLL-U that takes the labels, such as `misc:name`.
        map_types: New names for types, as for `train`.
    """
    text = corpus if isinstance(corpus, CorpusBlocks) else CorpusBlocks([as_corpus(corpus)])
    if type_map := TypeMap.of(map_types):
        text = text.map(partial(type_map.block, scheme=text.scheme))
        type_map.check()
    name = path if isinstance(path, str | PathLike) else ""
    format = format or format_by_name(name, "convert") or nearest_format(text.first.layout.format)
    check_written_by("convert", format)
    writer = writer_of(format, output_label=output_label)
    if writer.shows == "rows":
        _log_fields_left_out(text.first)
    with open_output(path) as out:
        check_showable(format, out)
        writer.write(text.map(with_label_parts) if is_joint(text.first) else text, out)


def nearest_format(read_as: str | None) -> str:
    """Return the format to write that keeps the most of a file that was read in this one."""
    if read_as in SPAN_FORMATS:
        return "jsonl"
    return "conllu" if read_as == "conllu" else "conll"


def _log_fields_left_out(corpus: Corpus) -> None:
    records = (fields for one in corpus.documents or () for fields in one.records or [one.fields or {}])
    written = {"text", "tokens", "words", "columns", "document", *corpus.layout.keys}
    if keys := sorted({key for fields in records for key in fields} - written):
        log.info("left out %s that rows have no place for: %.200s", counted(len(keys), "field"), listed(keys))


def with_label_parts(corpus: Corpus) -> Corpus:
    return corpus.with_layers(
        [one.respelt(str) for one in label_parts(corpus.required_labels(), corpus.layout)]
    )
