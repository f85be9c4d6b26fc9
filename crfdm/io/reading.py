"""Read files of any format as a corpus, or a column file a block at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, Protocol, TypeVar, runtime_checkable

from crfdm.base.archives import is_folder
from crfdm.base.binary_files import binary_format
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import BLOCK_BYTES, decoded_lines, source_name
from crfdm.base.wording import counted
from crfdm.data.assembling import tokenize_documents
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.corpus_blocks import CorpusBlocks, as_blocks
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.columns.cutting import empty_block, raw_blocks
from crfdm.io.columns.joining import corpus_blocks, join_blocks
from crfdm.io.columns.passage_blocks import in_whole_passages
from crfdm.io.columns.plausibility import check_narrower, check_text_to_tag
from crfdm.io.detection import documents_in, format_by_suffix, format_of, has_columns, shared_options
from crfdm.io.document_files import (
    check_columns_apply,
    check_json_options_apply,
    read_documents,
    text_documents,
)
from crfdm.io.folders import files_in
from crfdm.io.formats import JSON_FORMATS
from crfdm.io.labels import settled_blocks, settled_labels, vetted, vetted_blocks
from crfdm.io.options import ReadOptions, with_reading_keywords
from crfdm.io.text_rows import holds_texts, row_documents

_Read = TypeVar("_Read", Corpus, CorpusBlocks)


@runtime_checkable
class _Trained(Protocol):
    """A `Tagger`, which this folder cannot import."""

    @property
    def layout(self) -> Layout: ...

    @property
    def _tokenizer_rules(self) -> TokenizerRules: ...

    def _tokenizer(self, pretokenized: bool) -> Tokenizer: ...


Example = Layout | Corpus | _Trained


@with_reading_keywords()
def read(
    paths: StrPath | Iterable[StrPath], *, labeled: bool = True, like: Example | None = None, **reading: Any
) -> Corpus:
    """Read files or folders, plain or compressed, as one corpus. The path `-` is standard input.

    Args:
        labeled: If false, no label is read, and the file need not have any.
        like: A corpus or a tagger, to read the same columns and to tokenise any text alike. A `layout` of
            either gives only the columns.
    """
    rules = _tokenizer_rules(like)
    layout = like if isinstance(like, Layout | None) else like.layout
    remedy = "crfdm.read_text"
    options = ReadOptions(labeled=labeled, like=layout, tokenizer_rules=rules, prose_remedy=remedy, **reading)
    return read_corpus(paths, options)


def read_text(
    paths: StrPath | Iterable[StrPath],
    *,
    like: Example | None = None,
    encoding: str | None = None,
    pretokenized: bool = False,
    documents: bool = False,
) -> Corpus:
    """Read plain text, a sentence or a paragraph a line, as a corpus with no labels.

    Of a table, of Parquet or of JSON, the text of each row or record is read.

    Args:
        like: A corpus or a tagger, to tokenise the text as that corpus, or the tagger's, was. A `layout`
            says nothing of tokens, so with one the usual rules apply.
        encoding: The text encoding. By default it is UTF-8, whatever `like` was read in.
        pretokenized: A line is one sentence, with spaces between its tokens.
        documents: Each file is one document, whose lines are joined up to a blank line.
    """
    if isinstance(like, _Trained):
        tokenizer = like._tokenizer(pretokenized)
    else:
        tokenizer = Tokenizer(_tokenizer_rules(like), pretokenized=pretokenized)
    layout = Layout("text", encoding or "utf-8")
    files = files_in(paths, as_text=True)
    if documents:
        corpus = tokenize_documents(list(text_documents(files, layout.encoding)), tokenizer)
        return replace(corpus, layout=layout)
    corpora = []
    for path in files:
        corpus = tokenizer.split(_texts(path, layout.encoding))
        corpora.append(replace(corpus, layout=layout, sources=((0, source_name(path)),)))
    return Corpus.join(corpora)


def _texts(path: StrPath, encoding: str) -> list[str]:
    """The texts of a table or of records, as `tag_file` finds them, or else the file's lines."""
    options = ReadOptions(labeled=False, encoding=encoding)
    if holds_texts(path, options, is_text=True, as_records=False):
        documents = row_documents(path, options)
    elif (format := binary_format(path) or format_by_suffix(path)) in JSON_FORMATS:
        documents = documents_in(path, str(format), options)
    else:
        return [line for _, line in decoded_lines(path, encoding)]
    return [one.text or " ".join(chain(*(own.columns[0] for own in one.sentences))) for one in documents]


def _tokenizer_rules(like: Example | None) -> TokenizerRules:
    if isinstance(like, Layout | None):
        return TokenizerRules()
    if isinstance(like, Corpus):
        from crfdm.data.tokenization.recutting import rules_for

        return rules_for(like)
    if not isinstance(like, _Trained):
        raise CrfdmError(f"like must be a corpus, a tagger or the layout of one, not {like!r:.40}")
    return like._tokenizer_rules


def read_corpus(
    paths: StrPath | Iterable[StrPath],
    options: ReadOptions,
    join: Callable[[list[Corpus]], Corpus] = Corpus.join,
) -> Corpus:
    files, like, corpora = files_in(paths), options.like, list[Corpus]()
    formats = {path: format_of(path, options) for path in files}
    check_columns_apply(formats.values(), options)
    for corpus in _corpora(files, formats, options):
        if not (len(corpus) or corpus.documents):
            continue
        _check_alike(corpus, corpora[0] if corpora else corpus)
        if like is not None and options.columns is None:
            check_narrower(corpus, like)
        if like is not None and not options.labeled:
            check_text_to_tag(corpus)
        corpora.append(vetted(corpus, options) if options.labeled else corpus)
    whole = join(corpora) if corpora else empty_block(files[0], options).parse().corpus
    return settled_labels(whole) if options.labeled else whole


def read_in_blocks(path: StrPath, **reading: Any) -> CorpusBlocks:
    """Read a column file or CoNLL-U in blocks, with the fields of `ReadOptions`. Any other is read whole."""
    options = ReadOptions(**reading)
    if not is_column_file(path, options):
        return as_blocks(read_corpus(path, options))
    blocks = in_whole_passages(raw_blocks(path, options, patient=True))
    text = corpus_blocks(map(RawBlock.parse, blocks))
    if not len(text):
        return as_blocks(empty_block(path, options).parse().corpus)
    if options.like is not None and options.columns is None:
        check_narrower(text.first, options.like)
    return settled_blocks(vetted_blocks(text, options)) if options.labeled else text


def is_column_file(path: StrPath, options: ReadOptions) -> bool:
    return not is_folder(path) and has_columns(format_of(path, options))


def check_shared_options(paths: Sequence[StrPath], **reading: Any) -> None:
    """Refuse those options of `read` that are given for all of a command's inputs, but that none obeys."""
    options = ReadOptions(**reading)
    if options.tag_names is not None or options.offsets is not None:
        files = files_in(paths) if paths else []
        check_json_options_apply([format_of(path, options) for path in files], options)


def require_sentences(corpus: _Read, path: StrPath) -> _Read:
    if not len(corpus):
        raise CrfdmError("this file has no sentences", source_name(path))
    return corpus


def _corpora(
    files: Sequence[StrPath], formats: Mapping[StrPath, str | None], options: ReadOptions
) -> Iterator[Corpus]:
    """Yield a corpus for each column file, and one for each run of files in another format."""
    for format in dict.fromkeys(formats.values()):
        options = shared_options([path for path in files if formats[path] == format], format, options)
    for format, run in groupby(files, formats.get):
        if format is None or has_columns(format):
            for path in run:
                yield join_blocks(block.parse() for block in raw_blocks(path, options))
        else:
            yield from read_documents(run, format, options)


def stream(
    path: StrPath, options: ReadOptions, block_bytes: int = BLOCK_BYTES, model_labels: Collection[str] = ()
) -> Iterator[RawBlock]:
    """Yield a column or CoNLL-U file in blocks of whole sentences, once its start is seen to suit a model.

    From a pipe or a terminal, sentences come as soon as they are finished. A block may hold none.
    `model_labels` help to tell when the column that the model takes for tokens holds labels.
    """
    blocks, like = raw_blocks(path, options, block_bytes), options.like
    for block in blocks:
        sample = block.sample() if like and block.dialect.layout.format == "columns" else None
        if like and sample:
            if options.columns is None:
                check_narrower(sample, like, model_labels)
            check_text_to_tag(sample, model_labels)
        yield block
        if sample is None or len(sample):
            break
    yield from blocks


def _check_alike(corpus: Corpus, first: Corpus) -> None:
    """Files that are read together must agree in their columns."""
    here, before = len(corpus.columns), len(first.columns)
    if corpus.label_column is not None and corpus.layout.format == first.layout.format:
        here, before = corpus.layout.width or here, first.layout.width or before
    if here != before:
        raise CrfdmError(
            f"{counted(here, 'column')}, but {first.place(0)[0]} has {before}; "
            "give all files the same columns",
            *corpus.place(0),
        )
