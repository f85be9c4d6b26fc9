import zlib

import pytest

import crfdm
from crfdm.base import limits
from tests.io.formats.samples import SPANS, TAGS, TEXTS, TOKENS, written

spacy = pytest.importorskip("spacy")
pytestmark = pytest.mark.spacy


def saved(path, docs):
    spacy.tokens.DocBin(docs=docs).to_disk(path)
    return path


def opened(path):
    return list(spacy.tokens.DocBin().from_disk(path).get_docs(spacy.vocab.Vocab()))


def entities_of(docs):
    return [[(one.start_char, one.end_char, one.label_) for one in doc.ents] for doc in docs]


def spans_of(corpus):
    return [list(map(tuple, document.spans)) for document in corpus.documents]


@pytest.fixture
def docs():
    return list(spacy.blank("xx").pipe(TEXTS))


def test_entities_are_read_with_their_text_and_missing_tokens_are_unknown(tmp_path, docs):
    docs[0].set_ents([docs[0].char_span(*SPANS[0][0])], missing=[docs[0][3:4]])
    with pytest.warns(crfdm.CrfdmWarning, match=":2: left out 1 record"):
        corpus = crfdm.read(saved(tmp_path / "a.spacy", docs))
    assert [one.text for one in corpus.documents] == TEXTS[:1]
    assert corpus.labels == [["B-PER", "I-PER", "O", "?", "O"]]


def test_a_group_of_spans_or_an_attribute_can_be_the_label(tmp_path, docs):
    with pytest.raises(crfdm.CrfdmError, match="no Doc has entities"):
        crfdm.read(saved(tmp_path / "a.spacy", docs))
    for doc, spans in zip(docs, SPANS, strict=True):
        doc.spans["mine"] = [doc.char_span(*span) for span in spans]
        for token in doc[1:]:
            token.pos_ = "X"
    path = saved(tmp_path / "a.spacy", docs)
    assert spans_of(crfdm.read(path)) == spans_of(crfdm.read(path, label_column="mine")) == SPANS
    assert crfdm.read(path, label_column="pos").labels[0] == ["?", "X", "X", "X", "X"]
    with pytest.raises(crfdm.CrfdmError, match="'ours'; choose from mine, tag"):
        crfdm.read(path, label_column="ours")


def test_spans_that_are_passed_over_for_the_entities_are_counted(tmp_path, docs):
    spans = [docs[0].char_span(*span) for span in SPANS[0]]
    docs[0].ents, docs[0].spans["same"], docs[0].spans["mine"] = spans[:1], spans[:1], spans
    path = saved(tmp_path / "a.spacy", docs[:1])
    with pytest.warns(crfdm.CrfdmWarning, match="only the entities are read, and not 1 other span in mine;"):
        assert spans_of(crfdm.read(path)) == [SPANS[0][:1]]
    assert spans_of(crfdm.read(path, label_column="mine")) == SPANS[:1]


def test_tokens_keep_their_bounds_and_their_labels(tmp_path):
    tokens, tags = [*TOKENS, ["10 000", "can't"]], [*TAGS, ["B-SUM", "?"]]
    crfdm.write(crfdm.Corpus.from_sentences(tokens, tags), path := tmp_path / "a.spacy")
    assert [[token.text for token in doc] for doc in opened(path)] == tokens
    assert ((corpus := crfdm.read(path)).tokens, corpus.labels) == (tokens, tags)
    crfdm.write(crfdm.Corpus.from_sentences([["We", "sang"]], [["PRP", "VBD"]]), path)
    assert crfdm.read(path, label_column="tag").labels == [["PRP", "VBD"]]


def test_a_text_is_kept_exactly_and_spans_that_overlap_are_in_a_group(cli, tmp_path):
    record = '{"text": " Oslos  bank\\n😀 ", "spans": [[1, 5, "LOC"], [1, 12, "ORG"]]}\n'
    found = cli("convert", "-", "--input-format", "jsonl", "-o", path := tmp_path / "a.spacy", stdin=record)
    assert "they lack 1 span" in found.err
    [doc] = opened(path)
    assert (doc.text, entities_of([doc])) == (" Oslos  bank\n😀 ", [[(1, 12, "ORG")]])
    assert [span.text for span in doc.spans["sc"]] == ["Oslo", "Oslos  bank"]


def test_spacy_learns_from_what_is_tagged(tmp_path):
    tagger = crfdm.train(crfdm.Corpus.from_sentences(TOKENS * 20, TAGS * 20), threads=1)
    tagger.tag_file(written("doccano", tmp_path), path := tmp_path / "a.spacy")
    assert entities_of(opened(path)) == SPANS
    examples = list(spacy.training.Corpus(path)(spacy.blank("en")))
    assert examples[1].get_aligned_ner() == [*["O"] * 6, "B-LOC", "L-LOC", "O"]
    crfdm.write(crfdm.read_text(written("seq", tmp_path) / "seq.in"), path)
    assert not any(doc.has_annotation("ENT_IOB") for doc in opened(path))


def test_damage_and_limits_are_named(tmp_path, docs, monkeypatch):
    whole = saved(path := tmp_path / "a.spacy", docs).read_bytes()
    path.write_bytes(whole[:-10])
    with pytest.raises(crfdm.CrfdmError, match="not a whole spaCy DocBin"):
        crfdm.read(path)
    path.write_bytes(zlib.compress(zlib.decompress(whole) + bytes(10**7)))
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 1000)
    with pytest.raises(crfdm.CrfdmError, match="200 times its size"):
        crfdm.read(path)
