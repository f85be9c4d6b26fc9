import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

import crfdm
from tests.tagger.context.reports import reports

spacy = pytest.importorskip("spacy")
pytestmark = pytest.mark.spacy

TEXT = "Ada  Lovelace left London.\n\nWe flew to Oslo."
FOUND = [("Ada  Lovelace", "PER"), ("London", "LOC"), ("Oslo", "LOC")]


def pipeline(model, *before, **config):
    nlp = spacy.blank("en")
    for name in before:
        nlp.add_pipe(name)
    nlp.add_pipe("crfdm", config={"model": str(model), **config})
    return nlp


def named(spans):
    return [(span.text, span.label_) for span in spans]


@pytest.mark.parametrize("before", [(), ("sentencizer",)])
def test_entities_lie_on_spacys_own_tokens(ner_model, before):
    nlp = pipeline(ner_model, *before)
    doc = nlp(TEXT)
    assert [token.text for token in doc] == [token.text for token in nlp.make_doc(TEXT)]
    assert named(doc.ents) == named(doc.spans["crfdm"]) == FOUND
    assert {token.ent_iob_ for token in doc} == set("BIO")
    assert [named(nlp(text).ents) for text in ("", " \n")] == [[], []]


def test_scores_are_the_taggers_and_doubtful_entities_can_be_left_out(ner_model, tagger):
    text = "Ada Lovelace met Zyx near London."
    scores = [entity.confidence for entity in tagger.tag_text(text).entities]
    assert pipeline(ner_model)(text).spans["crfdm"].attrs["scores"] == scores
    assert len(pipeline(ner_model, min_confidence=min(scores) + 1e-4)(text).ents) == len(scores) - 1


def test_a_token_may_hold_a_space(ner_model):
    nlp = pipeline(ner_model)
    doc = nlp(spacy.tokens.Doc(nlp.vocab, ["Ada Lovelace", "left", "London", "."]))
    assert [(span.start, span.end, span.label_) for span in doc.ents] == [(0, 1, "PER"), (2, 3, "LOC")]


def test_earlier_entities_stay(ner_model):
    nlp = pipeline(ner_model, "entity_ruler")
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "SURNAME", "pattern": "Lovelace"}])
    doc = nlp(TEXT)
    assert named(doc.ents) == [("Lovelace", "SURNAME"), *FOUND[1:]]
    assert named(doc.spans["crfdm"]) == FOUND


def test_blocked_tokens_stay_blocked(ner_model):
    nlp = pipeline(ner_model)
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], blocked=[doc[4:5]], default="unmodified")
    assert named(nlp(doc).ents) == [FOUND[0], FOUND[2]]
    assert (doc[4].text, doc[4].ent_iob_, doc[4].ent_type_) == ("London", "B", "")


@pytest.fixture
def with_rules(tagger, tmp_path):
    tagger.forcing({"/[0-9]{3}-[0-9]{4}/": "PHONE"}).save(tmp_path / "rules.crf")
    return tmp_path / "rules.crf"


def test_the_pipeline_lists_the_types(with_rules, tagger):
    assert pipeline(with_rules).meta["labels"]["crfdm"] == sorted([*tagger.types, "PHONE"])
    assert {"PER", "LOC"} <= set(tagger.types)


def test_a_package_of_the_pipeline_requires_crfdm(ner_model, tmp_path):
    from spacy.cli.package import get_meta

    nlp = pipeline(ner_model)
    nlp.to_disk(tmp_path)
    required = get_meta(tmp_path, spacy.load(tmp_path).meta)["requirements"]
    assert [one for one in required if "crfdm" in one] == [f"crfdm>={crfdm.__version__}"]


def test_a_token_is_split_where_an_entity_ends(with_rules):
    doc = pipeline(with_rules, "sentencizer")("Call tel555-0199x12. It rang.")
    assert ("555-0199", "PHONE") in named(doc.ents)
    assert doc.text == "Call tel555-0199x12. It rang."
    assert [sentence.text for sentence in doc.sents] == ["Call tel555-0199x12.", "It rang."]


def test_a_split_keeps_what_earlier_components_set(with_rules):
    nlp = pipeline(with_rules)
    doc = spacy.tokens.Doc(
        nlp.vocab,
        ["call", "tel555-0199x", "now", "555-0100y", "rang"],
        [True] * 5,
        tags=["VB", "NN", "RB", "CD", "VBD"],
        lemmas=["call", "tel", "now", "555", "ring"],
        heads=[0, 0, 0, 4, 4],
        deps=["ROOT", "obj", "advmod", "nsubj", "ROOT"],
        ents=["O", "O", "B-TIME", "O", "O"],
    )
    doc.tensor = np.ones((5, 2), np.float32)
    doc.spans["own"] = [spacy.tokens.Span(doc, 2, 5, "REST", kb_id="Q1")]
    doc.spans["own"].attrs["note"] = 1
    nlp(doc)
    assert [(token.text, token.tag_, token.lemma_, token.dep_, token.head.text) for token in doc] == [
        ("call", "VB", "call", "ROOT", "call"),
        ("tel", "NN", "tel", "obj", "call"),
        ("555-0199", "NN", "555-0199", "dep", "tel"),
        ("x", "NN", "x", "dep", "tel"),
        ("now", "RB", "now", "advmod", "call"),
        ("555-0100", "CD", "555-0100", "nsubj", "rang"),
        ("y", "CD", "y", "dep", "555-0100"),
        ("rang", "VBD", "ring", "ROOT", "rang"),
    ]
    assert named(doc.ents) == [("555-0199", "PHONE"), ("now", "TIME"), ("555-0100", "PHONE")]
    assert [sentence.text for sentence in doc.sents] == ["call tel555-0199x now", "555-0100y rang"]
    [own] = doc.spans["own"]
    assert (own.text, own.label_, own.kb_id_) == ("now 555-0100y rang", "REST", "Q1")
    assert doc.spans["own"].attrs == {"note": 1}
    assert len(doc.tensor) == len(doc)


def test_given_words_are_never_split(with_rules):
    nlp, words = pipeline(with_rules), ["call", "(555-0199)", "now"]
    docs = list(nlp.pipe([spacy.tokens.Doc(nlp.vocab, words), "call (555-0199) now"]))
    assert [token.text for token in docs[0]] == words
    assert [named(doc.ents) for doc in docs] == [[("(555-0199)", "PHONE")], [("555-0199", "PHONE")]]


def test_nested_entities_are_in_spans(tmp_path):
    rows = "the O O\nBank B-ORG O\nof I-ORG O\nOslo I-ORG B-LOC\nshut O O\n\n"
    (tmp_path / "nested").write_text(rows * 10)
    crfdm.train(crfdm.read(tmp_path / "nested", label_column=[1, 2])).save(tmp_path / "model")
    doc = pipeline(tmp_path / "model")("the Bank of Oslo shut")
    assert named(doc.ents) == [("Bank of Oslo", "ORG")]
    assert named(doc.spans["crfdm"]) == [("Bank of Oslo", "ORG"), ("Oslo", "LOC")]


def test_pipe_makes_one_call_a_batch(ner_model, monkeypatch):
    nlp, sizes, tag_text = pipeline(ner_model), [], crfdm.Tagger.tag_text

    def counting(tagger, lines, **options):
        sizes.append(len(lines))
        return tag_text(tagger, lines, **options)

    monkeypatch.setattr(crfdm.Tagger, "tag_text", counting)
    docs = nlp.pipe([TEXT, " ", "It rained.", TEXT, TEXT], batch_size=3)
    assert [named(doc.ents) for doc in docs] == [FOUND, [], [], FOUND, FOUND]
    assert len(sizes) == 2


def test_a_saved_pipeline_needs_neither_the_model_file_nor_an_import(ner_model, tmp_path):
    model = shutil.copy(ner_model, tmp_path / "copy.crf")
    nlp = pipeline(model)
    nlp.to_disk(tmp_path / "pipeline")
    model.unlink()
    script = (
        "import spacy, sys; print([(e.text, e.label_) for e in spacy.load(sys.argv[1])(sys.argv[2]).ents])"
    )
    command = [sys.executable, "-c", script, tmp_path / "pipeline", TEXT]
    assert subprocess.check_output(command, text=True) == f"{FOUND}\n"
    assert named(pipeline(model).from_bytes(nlp.to_bytes())(TEXT).ents) == FOUND
    assert named(pickle.loads(pickle.dumps(nlp))(TEXT).ents) == FOUND
    with pytest.raises(FileNotFoundError, match=r"copy\.crf"):
        pipeline(model)(TEXT)


def test_several_processes_and_evaluation_work(ner_model):
    nlp = pipeline(ner_model)
    assert [named(doc.ents) for doc in nlp.pipe([TEXT] * 4, n_process=2, batch_size=1)] == [FOUND] * 4
    example = spacy.training.Example.from_dict(nlp.make_doc(TEXT), {"entities": [(19, 25, "LOC")]})
    assert nlp.evaluate([example])["ents_f"] == pytest.approx(0.5)


def test_a_model_of_documents_reads_each_docs_sentences_together(tmp_path):
    test, tagger = reports(5, seed=1), crfdm.train(reports(60, seed=0))
    tagger.save(tmp_path / "model")
    nlp, docs = pipeline(tmp_path / "model"), []
    for report in (test[first : first + 6].tokens for first in range(0, len(test), 6)):
        starts = [t == 0 for words in report for t in range(len(words))]
        docs.append(
            spacy.tokens.Doc(nlp.vocab, [word for words in report for word in words], sent_starts=starts)
        )
    found = [f"B-{span.label_}" for doc in nlp.pipe(docs) for span in doc.ents]
    assert found == [label for labels in test.labels for label in labels if label != "O"]
