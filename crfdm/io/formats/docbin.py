"""spaCy's DocBin, in files named `.spacy`. A `Doc` is read as a record of JSON is."""

import json
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, BinaryIO

from crfdm.base.binary_files import check_unpacked_size, naming_damage
from crfdm.base.checks import without_surrogates
from crfdm.base.errors import CrfdmError, StrPath, import_extra, warn
from crfdm.base.source import BLOCK_BYTES, open_bytes, required_binary_format, source_name
from crfdm.base.wording import counted, listed
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.corpus_documents import with_spans_of_labels
from crfdm.data.documents import Document
from crfdm.data.labels.schemes import UNKNOWN
from crfdm.data.spans import Span
from crfdm.io.formats import json_records
from crfdm.io.formats.json_keys import chosen_columns, chosen_labels
from crfdm.io.formats.json_parsing import Record
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.options import ReadOptions

spacy = import_extra("spacy", "spacy")

_KIND = "spaCy DocBin"
_ATTRIBUTES = ("tag", "pos", "morph", "lemma")
_ENTITIES, _GROUP = "entities", "sc"  # spaCy's span categoriser learns the group of this name.


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    return json_records.documents_from(_records(_docs(path), source_name(path), options), options)


def _docs(path: StrPath) -> list[Any]:
    required_binary_format(path, {"docbin": _KIND})
    with open_bytes(path, unpack=False) as stream, naming_damage(_KIND, path):
        unpacker, size, rest = zlib.decompressobj(), 0, (data := stream.read())
        while piece := unpacker.decompress(rest, 16 * BLOCK_BYTES):
            check_unpacked_size(size := size + len(piece), path)
            rest = unpacker.unconsumed_tail
        docs = spacy.tokens.DocBin().from_bytes(data)
        docs.user_data = []
        return list(docs.get_docs(spacy.vocab.Vocab()))


def _records(docs: list[Any], path: str, options: ReadOptions) -> Iterator[Record]:
    """Docs that were made from a list of words have no real text, so they are read as tokens."""
    asked, groups = chosen_labels(options), sorted({name for doc in docs for name in doc.spans})
    has_entities = any(doc.has_annotation("ENT_IOB") for doc in docs)
    choices = [*[_ENTITIES] * has_entities, *groups, *_ATTRIBUTES]
    keys = [key for key in (*chosen_columns(options), *asked) if key in _ATTRIBUTES]
    chosen = [name for name in asked if name in groups] or groups * (len(groups) == 1 and not has_entities)
    if options.label_column and (unknown := set(asked) - set(choices)):
        raise CrfdmError(
            f"`label_column` names {min(unknown)!r:.40}; choose from {listed(choices):.200}", path
        )
    if options.labeled and docs and not (has_entities or chosen or keys):
        raise CrfdmError(f"no Doc has entities; give `label_column` one of {listed(choices):.200}", path)
    if options.labeled and has_entities and not options.label_column:
        _warn_of_groups(docs, path)
    is_spaced = any(len(doc) > 1 for doc in docs) and all(one.whitespace_ for doc in docs for one in doc)
    for number, doc in enumerate(docs, 1):
        fields = {"cats": doc.cats} if doc.cats else {}
        if keys or (is_spaced and not chosen and _ENTITIES not in asked):
            for tokens in _sentences(doc):
                own = _token_lists(tokens, keys) | ({"tags": list(map(_tag, tokens))} if has_entities else {})
                yield Record(fields | own | {"document": number}, path, number)
            continue
        for name in chosen:
            if name in doc.spans:
                spans = [[one.start_char, one.end_char, one.label_] for one in doc.spans[name]]
                fields[name if name in asked else _ENTITIES] = spans
        if doc.has_annotation("ENT_IOB") and (_ENTITIES in asked or not chosen):
            fields[_ENTITIES] = _entities(doc)
        yield Record({"text": doc.text} | fields, path, number, unit="characters")


def _warn_of_groups(docs: list[Any], path: str) -> None:
    """A group that only repeats the entities loses nothing."""
    unread = Counter[str]()
    for doc in docs:
        entities = {(one.start, one.end, one.label) for one in doc.ents}
        for name, group in doc.spans.items():
            unread[name] += len({(one.start, one.end, one.label) for one in group} - entities)
    if unread := +unread:
        message = f"only the entities are read, and not {counted(unread.total(), 'other span')}"
        warn(f"{message} in {listed(unread):.200}; give `label_column` a group's name to read it", path)


def _sentences(doc: Any) -> Iterator[list[Any]]:
    sentences = doc.sents if doc.has_annotation("SENT_START") else [doc]
    return filter(None, ([token for token in one if not token.is_space] for one in sentences))


def _token_lists(tokens: list[Any], keys: Sequence[str]) -> dict[str, Any]:
    lists = {"tokens": [token.text for token in tokens]}
    for key in keys:
        if key == "morph":  # A token may be known to have no features.
            lists[key] = [(str(token.morph) or "_") if token.has_morph() else UNKNOWN for token in tokens]
        else:
            lists[key] = [getattr(token, f"{key}_") or UNKNOWN for token in tokens]
    return lists


def _tag(token: Any) -> str:
    return f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O" if token.ent_iob else UNKNOWN


def _entities(doc: Any) -> list[list[Any]]:
    """The tokens that spaCy calls missing are unknown."""
    spans = [[one.start_char, one.end_char, one.label_] for one in doc.ents]
    for is_known, run in groupby(doc, lambda token: token.ent_iob != 0):
        if not is_known and (words := [token for token in run if not token.text.isspace()]):
            spans.append([words[0].idx, words[-1].idx + len(words[-1]), UNKNOWN])
    return spans


class Writer(FormatWriter):
    def record(self, document: Document, confidences: Sequence[float] | None) -> str:
        return json.dumps([without_surrogates(document.text or ""), document.spans]) + "\n"

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        nlp = spacy.blank("xx")
        texts = (json.loads(line) for data in records for line in data.splitlines())
        yield _packed(_doc(nlp, Document(text, list(map(Span._make, spans)))) for text, spans in texts)

    def write(self, text: CorpusBlocks, out: BinaryIO) -> None:
        out.write(_packed(_corpus_docs(text)))


def _corpus_docs(text: CorpusBlocks) -> Iterator[Any]:
    """A file of tokens keeps them, with a Doc for each sentence, as `spacy convert` makes by default."""
    nlp = spacy.blank("xx")
    for block in text:
        if block.required_documents().has_text:
            yield from (_doc(nlp, one, is_labelled=bool(block.layers)) for one in block.required_documents())
            continue
        sentences = with_spans_of_labels(replace(block, documents=None), text.scheme) if text.scheme else []
        labels = block.layers[0].split(block.offsets) if block.layers else []
        for number, words in enumerate(block.tokens):
            doc = spacy.tokens.Doc(nlp.vocab, words, sent_starts=[True, *[False] * (len(words) - 1)])
            if text.scheme:
                _mark(doc, sentences[number])
            for token, label in zip(doc, labels[number] if labels and not text.scheme else (), strict=False):
                token.tag_ = "" if label == UNKNOWN else label
            yield doc


def _doc(nlp: Any, document: Document, *, is_labelled: bool = True) -> Any:
    """Cut a text as spaCy does for any language, and also wherever a span starts or ends."""
    text = document.text or ""
    cuts = {place for token in nlp.tokenizer(text) for place in (token.idx, token.idx + len(token))}
    cuts |= {place for span in document.spans for place in span[:2]}
    words, spaces = list[str](), list[bool]()
    for start, end in pairwise(sorted(cuts | {len(text)})):
        if text[start:end] == " " and words and not spaces[-1]:
            spaces[-1] = True
        else:
            words.append(text[start:end])
            spaces.append(False)
    doc = spacy.tokens.Doc(nlp.vocab, words, spaces)
    return _mark(doc, document) if is_labelled else doc


def _mark(doc: Any, document: Document) -> Any:
    starts = [token.idx for token in doc]
    spans = [
        spacy.tokens.Span(doc, bisect_left(starts, start), bisect_left(starts, end), label)
        for start, end, label in dict.fromkeys(document.spans)
    ]
    doc.spans[_GROUP] = known = [span for span in spans if span.label_ != UNKNOWN]
    entities = spacy.util.filter_spans(known)
    taken = {token.i for span in entities for token in span}
    unknown = {token.i for span in spans if span.label_ == UNKNOWN for token in span} - taken
    missing = [doc[token : token + 1] for token in unknown]
    doc.set_ents(entities, missing=missing, default="outside" if document.is_complete else "missing")
    return doc


def _packed(docs: Iterable[Any]) -> bytes:
    packed, inner = spacy.tokens.DocBin(["ENT_IOB", "ENT_TYPE", "TAG", "SENT_START"]), 0
    for doc in docs:
        inner += len(doc.spans.get(_GROUP, ())) - len(doc.ents)
        packed.add(doc)
    if inner:
        message = f"a Doc's entities cannot overlap, so they lack {counted(inner, 'span')}"
        warn(f"{message}; the group {_GROUP} has them all, and `label_column='{_GROUP}'` reads it")
    return bytes(packed.to_bytes())
