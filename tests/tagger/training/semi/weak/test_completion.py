import json
import logging
import random
import warnings

import pytest

import crfdm
from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.data.rules import Share
from crfdm.tagger.training.semi.weak import completion
from tests.tagger.training.semi.weak.stories import TERMS, TEST, f1, listed, names, stories

FULL, HALF = stories(1200), stories(1200, marks=listed)


def entities_in(corpus):
    return sum(label.startswith("B-") for labels in corpus.labels for label in labels)


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "crfdm")
    return lambda: caplog.text


@pytest.fixture
def results_of(monkeypatch):
    """results_of(module, name) is a list that gathers what that function returns."""

    def watch(module, name):
        function, results = getattr(module, name), []

        def watched(*arguments):
            results.append(function(*arguments))
            return results[-1]

        monkeypatch.setattr(module, name, watched)
        return results

    return watch


def test_terms_and_raw_text_teach_names_that_are_not_listed(said, results_of):
    estimates = results_of(completion, "missing_entities")
    assert f1(crfdm.train(HALF)) < 0.72
    assert f1(crfdm.train(terms=TERMS, unlabeled=FULL.tokens)) > 0.85
    [missing] = estimates
    assert entities_in(HALF) + missing == pytest.approx(entities_in(FULL), rel=0.2)
    assert "as estimated" in said()


def test_the_labels_of_the_unlabelled_text_are_never_read():
    junk = crfdm.Corpus.from_sentences(FULL.tokens, [["B-JUNK"] * len(words) for words in FULL.tokens])
    ours, theirs = (crfdm.train(terms=TERMS, unlabeled=text) for text in (junk, FULL.tokens))
    assert ours.marginals(TEST[:9]) == theirs.marginals(TEST[:9])


@pytest.mark.parametrize("options", [{}, {"algorithm": "lbfgs"}, {"inner": "none"}])
def test_half_marked_text_is_completed(options):
    assert f1(crfdm.train(HALF, incomplete=True, **options)) > 0.85


@pytest.mark.parametrize("single", ["U-{}", "{}", "{}-S"])
def test_completed_labels_keep_their_scheme(single):
    def respelt(corpus):
        return [
            [label if label == "O" else single.format(label[2:]) for label in own] for own in corpus.labels
        ]

    tagger = crfdm.train(crfdm.Corpus.from_sentences(HALF.tokens, respelt(HALF)), incomplete=True)
    assert crfdm.score(respelt(TEST), tagger.tag(TEST)).f1 > 0.85


def test_marks_that_stop_at_random_get_a_warning_and_are_completed():
    chance = random.Random(0)
    patchy = stories(1200, marks=lambda *_: chance.random() < 0.15)
    with pytest.warns(CrfdmWarning, match=r"only [12]\d% of its other mentions.*`incomplete`"):
        assert f1(crfdm.train(patchy)) < 0.6
    assert f1(crfdm.train(patchy, incomplete=True)) > 0.85


def test_complete_labels_give_the_same_model_with_the_flag():
    assert crfdm.train(FULL, incomplete=True).marginals(TEST[:9]) == crfdm.train(FULL).marginals(TEST[:9])


def test_unknown_labels_and_choices_stand_among_half_marked_ones():
    labels = [["?", *own[1:]] if number % 7 == 0 else own for number, own in enumerate(HALF.labels)]
    labels = [[label.replace("B-LOC", "B-LOC|B-PER") for label in own] for own in labels[:99]] + labels[99:]
    assert f1(crfdm.train(crfdm.Corpus.from_sentences(HALF.tokens, labels), incomplete=True)) > 0.85


def test_dev_text_gives_the_share(said):
    assert f1(crfdm.train(HALF, incomplete=True, dev=stories(600, seed=2))) > 0.85
    assert "the share that `dev` has" in said()


def test_constraints_give_the_share(said, results_of):
    completions = results_of(completion, "completed")
    marked = entities_in(HALF)
    share = (marked + 100) / HALF.token_count
    crfdm.train(HALF, incomplete=True, constraints=[Share("*", max=share)])
    assert f"{share:.1%} of the tokens, within the bounds of `constraints`" in said()
    [completed] = completions
    assert 70 <= entities_in(completed.corpus) - marked <= 100


def test_a_rule_on_one_type_binds_that_type():
    share = sum(labels.count("B-LOC") for labels in HALF.labels) / HALF.token_count
    tagger = crfdm.train(HALF, incomplete=True, constraints=[Share("LOC", max=share * 1.01)])
    assert f1(tagger, "LOC") < 0.8 < 0.85 < f1(tagger, "PER")


def test_weak_labels_are_completed_and_yield_to_real_ones():
    assert f1(crfdm.train(weak=HALF)) > 0.85
    words = [["ask", "Bo"]]
    real, weak = (
        crfdm.Corpus.from_sentences(FULL.tokens[:99] + words * n, FULL.labels[:99] + [["O", label]] * n)
        for n, label in ((10, "B-PER"), (20, "B-LOC"))
    )
    assert crfdm.train(crfdm.Corpus.join([real, weak])).tag(words) == [["O", "B-LOC"]]
    assert crfdm.train(real, weak=weak).tag(words) == [["O", "B-PER"]]


def test_each_source_may_know_other_types(said):
    people = stories(200, seed=3, marks=lambda _, kind: kind == "PER")
    tagger = crfdm.train(people, terms=dict.fromkeys(names("LOC")[::2], "LOC"), unlabeled=FULL.tokens)
    assert min(f1(tagger, "PER"), f1(tagger, "LOC")) > 0.85
    assert "nothing in the labelled text is marked as LOC" in said()


def test_the_command_needs_no_labelled_file_and_reports_its_matches(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twofold = names("PER")[0]
    (tmp_path / "people.txt").write_text("\n".join(names("PER")[::2]))
    (tmp_path / "terms.tsv").write_text(
        "".join(f"{name}\tLOC\n" for name in [*names("LOC")[::2], twofold, "Nobody"])
    )
    (tmp_path / "raw.txt").write_text("".join(" ".join(words) + "\n" for words in FULL.tokens))
    rows = (zip(*pair, strict=True) for pair in zip(TEST.tokens, TEST.labels, strict=True))
    (tmp_path / "test.conll").write_text("\n".join("".join(f"{w} {y}\n" for w, y in row) for row in rows))
    sources = "--terms", "terms.tsv", "--terms", "PER=people.txt"
    trained = cli("train", "-o", "ner.crf", *sources, "--unlabeled-text", "raw.txt")
    assert trained.status == 0, trained.err
    assert "the most frequent are 'nobody' (LOC, 1" in trained.err
    assert f"more than one type, so the context decides: '{twofold.lower()}' (LOC|PER" in trained.err
    assert json.loads(cli("eval", "-m", "ner.crf", "test.conll", "--json").out)["f1"] > 0.75
    # A column of labels in the unlabelled file must not become a feature.
    assert cli("train", "-o", "other.crf", *sources, "--unlabeled", "test.conll").status == 0
    assert cli("tag", "-m", "other.crf", "--text", "raw.txt").status == 0


CLASSES = crfdm.Corpus.from_sentences([["dogs", "bark"]], [["NOUN", "VERB"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to learn from"),
        ({"terms": TERMS}, "or `terms` and `unlabeled`"),
        ({"terms": TERMS, "unlabeled": [["nothing"]]}, r"none of the \d+ terms occurs"),
        ({"terms": TERMS, "unlabeled": FULL, "incomplete": True}, "`incomplete` is about labelled text"),
        ({"corpus": CLASSES, "incomplete": True}, "have no O"),
        ({"corpus": CLASSES, "terms": TERMS, "unlabeled": FULL}, "plain classes in the labelled text"),
        ({"corpus": HALF, "incomplete": True, "constraints": [Share("ORG", min=0.1)]}, "ORG"),
        ({"corpus": HALF, "weak": [["a", "list"]]}, "train takes corpora"),
        ({"corpus": HALF.with_layers(HALF.layers * 2), "incomplete": True}, "nested.*`incomplete`"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(CrfdmError, match=message):
        crfdm.train(**options)


def test_a_term_that_ends_other_terms_may_be_a_piece_of_a_longer_name():
    kinds, chance = [name.lower() + "al" for name in names("kind", 80)], random.Random(0)
    frames = (
        "they had {} fever then",
        "a case of {} fever was seen",
        "he had fever then",
        "they had gone home then",
    )
    text = [chance.choice(frames).format(chance.choice(kinds)).split() for _ in range(800)]
    terms = dict.fromkeys(["fever", *(f"{kind} fever" for kind in kinds[::2])], "ILL")
    tagger = crfdm.train(terms=terms, unlabeled=text)
    sentences = [["they", "had", kinds[1], "fever", "then"], ["he", "had", "fever", "then"]]
    assert tagger.tag(sentences) == [["O", "O", "B-ILL", "I-ILL", "O"], ["O", "O", "B-ILL", "O"]]
    unlisted = tagger.tag([["they", "had", kind, "fever", "then"] for kind in kinds[1::2]])
    # Taken as whole, the matches would teach at most one of these 40. Samples of this text teach 15 to 28.
    assert unlisted.count(["O", "O", "B-ILL", "I-ILL", "O"]) >= 12


def test_a_half_marked_file_with_no_marks_says_nothing():
    blank = stories(1200, marks=lambda *_: False)
    assert f1(crfdm.train(blank, incomplete=True, weak=FULL[:400])) > 0.85


def test_a_rule_that_the_marks_alone_break_gets_a_warning():
    with pytest.warns(CrfdmWarning, match="within the rule"):
        crfdm.train(HALF[:300], incomplete=True, constraints=[Share("LOC", max=0.001)])


def test_with_no_text_to_label_terms_are_features(tmp_path):
    """Only the list tells a name from another word, and the test's names are not in the training text."""
    kinds = {f"w{n * 7919 % 1000}": ["O", 'B-A"%', "B-B"][n % 3] for n in range(600)}
    sentences, labels = [["see", word] for word in kinds], [["O", label] for label in kinds.values()]
    corpus, terms = (
        crfdm.Corpus.from_sentences(sentences, labels),
        {w: k[2:] for w, k in kinds.items() if k != "O"},
    )
    crfdm.train(corpus[:300], terms=terms).save(tmp_path / "model")
    assert crfdm.load(tmp_path / "model").tag(sentences[300:]) == labels[300:]
    with pytest.raises(CrfdmError, match="none of the 1 term"):
        crfdm.train(corpus, terms={"absent": "B"})
    with pytest.raises(CrfdmError, match="terms can only label text"):
        crfdm.train(corpus, terms=terms, init=tmp_path / "model")


def test_a_short_list_is_told_how_many_names_it_needs_and_what_the_model_will_miss():
    text = FULL[:300]
    used = sorted({word for words in text.tokens for word in words} & TERMS.keys())
    with pytest.warns(CrfdmWarning, match="marked: 19, where 20 are needed.*will not find new ones"):
        crfdm.train(terms={name: TERMS[name] for name in used[:19]}, unlabeled=text.tokens)
    with warnings.catch_warnings(action="error"):
        crfdm.train(terms={name: TERMS[name] for name in used[:20]}, unlabeled=text.tokens)


@pytest.mark.filterwarnings("ignore::crfdm.CrfdmWarning")
def test_plain_text_is_cut_at_the_matches_of_terms(tmp_path, caplog):
    lines = [
        "She takes vitamin D.",
        "We asked Yahoo! Japan today.",
        "Ms O’Keane left.",
        "우리는 서울에서 만났다",
    ]
    (tmp_path / "text.txt").write_text("\n".join(lines * 5), encoding="utf-8")
    terms = {"vitamin D": "DRUG", "Yahoo! Japan": "ORG", "O’Keane": "PER", "서울": "LOC"}
    with caplog.at_level(logging.INFO, "crfdm"):
        tagger = crfdm.train(terms=terms, unlabeled_text=tmp_path / "text.txt")
    assert "20 matches of 4 terms" in caplog.text
    assert tagger.types == sorted(terms.values())
