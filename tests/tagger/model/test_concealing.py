"""A model holds no rare string of its training text, and nothing that ties a rare number's digits."""

import hashlib
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import crfdm
from crfdm.data.privacy import spells_a_number
from crfdm.data.tokenization.from_tokens import rules_for_tokens
from crfdm.tagger.features.attribute_table import AttributeTable, find_keys
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.strings import Strings
from crfdm.tagger.model import concealing
from crfdm.tagger.tagger import chain_of

FIXTURES = Path(__file__).parents[2] / "fixtures"
SECRET = ["Zebulon", "Quillfeather", "paid", "by", "4929173355016248", "from", "212", "555", "0147"]
SECRET_LABELS = ["B-PER", "I-PER", "O", "O", "B-CARD", "O", "B-TEL", "I-TEL", "I-TEL"]
PLANTED = ["zebulon", "zebul", "quill", "ather", "49291", "16248", "4929", "555 0147", "0147"]


def usual(count=60):
    draw = random.Random(0).choice
    names, towns = ["Lena", "Omar", "Rosa", "Ken"], ["Oslo", "Turin", "Denver"]
    sentences = [[draw(names), "moved", "to", draw(towns), "in", "1999", "."] for _ in range(count)]
    return sentences, [["B-PER", "O", "O", "B-LOC", "O", "B-DATE", "O"]] * count


def corpus(copies=1, documents=None):
    sentences, labels = usual()
    return crfdm.Corpus.from_sentences(
        [SECRET] * copies + sentences, [SECRET_LABELS] * copies + labels, documents=documents
    )


def found(model, planted=PLANTED):
    """A tagger pickles as its file."""
    content = pickle.dumps(model).lower()
    return [string for string in planted if string.encode() in content]


def known(tagger, sentence):
    """The sentence's features that the model has, as someone who guesses it would learn."""
    featurizer = chain_of(tagger).featurizer
    guess, _ = TemplateFeaturizer.empty(featurizer.template).grown(crfdm.Corpus.from_sentences([sentence]), 1)
    rows = np.empty(guess.unary.size, np.int32)
    find_keys(featurizer.unary.slots, guess.unary.names.keys(), rows)
    return guess.unary.names.select(rows >= 0).to_list()


@pytest.fixture(scope="module")
def whole():
    return crfdm.train(corpus(), names="all")


@pytest.fixture(scope="module")
def default():
    return crfdm.train(corpus())


def test_rare_names_go_and_their_weights_stay(whole, default, tmp_path):
    assert found(whole) == PLANTED and found(default) == []
    assert found(default, ["lena", "1999"]) == ["lena", "1999"]
    default.save(tmp_path / "model.crf")
    words = [SECRET[:3], *usual(5)[0]]
    assert crfdm.load(tmp_path / "model.crf").marginals(words) == default.marginals(words)
    assert default.marginals([SECRET[:2]]) == whole.marginals([SECRET[:2]])


def test_no_guess_finds_part_of_a_rare_number(whole, default):
    assert {"Up5:49291", "Ull+1:555 0147"} <= set(known(whole, SECRET))
    values = [name.partition(":")[2].replace("_B", " ") for name in known(default, SECRET)]
    assert "zebulon" in values and "49" in values
    assert not [value for value in values if sum(map(str.isdigit, value)) > 2]


@pytest.mark.parametrize(
    ("string", "is_number"),
    [("492", True), ("4 9", True), ("٤٩٢", True), ("4x9", True), ("49", False), ("il 2", False), ("", False)],
)
def test_what_spells_a_number(string, is_number):
    assert spells_a_number(string) == is_number


@pytest.mark.parametrize("line", ["U123:%x[0,0]", "u:pre-12=3=%x[0,0]", "U45=%x[0,0]"])
def test_a_lines_own_digits_do_not_count_and_those_of_any_script_do(line, tmp_path):
    (template := tmp_path / "one.template").write_text(f"{line}\n")
    words = ["rare", "é7", "12:x", "12:3", "４９２", "๔๙๒"]  # The last five are one long number.
    tagger = crfdm.train(crfdm.Corpus.from_sentences([words], [list("ababab")]), template=template)
    assert [bool(known(tagger, [word])) for word in words] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    ("sentence", "stays"),
    [
        ("error 404 near 28046", True),
        ("404 Main 28046", True),
        ("( 404 ) - 555", False),
        ("404 x 555", False),
        ("call 404 5 5 5", False),
    ],
)
def test_short_numbers_keep_their_weights(sentence, stays):
    words = sentence.split()
    labels = ["code" if word == "404" else "other" for word in words]
    tagger = crfdm.train(crfdm.Corpus.from_sentences([words], [labels]))
    assert ("Uw:404" in known(tagger, words)) == stays and found(tagger, ["uw:404"]) == []


def test_a_further_column_keeps_its_clusters_and_loses_its_numbers():
    rows = [("one", "0110101"), ("two", "4929173"), ("555123", "lemma555")]
    tagger = crfdm.train(crfdm.Corpus.from_sentences([rows], [list("xyz")]))
    assert [one for one in known(tagger, rows) if one.startswith("U1.c:")] == ["U1.c:0110101"]


def test_documents_are_counted_or_else_sentences(monkeypatch):
    assert found(crfdm.train(corpus(4))) == [] and found(crfdm.train(corpus(5))) == PLANTED
    repeated = corpus(20, documents=[0] * 20 + list(range(1, 61)))
    assert found(at_once := crfdm.train(repeated)) == []
    monkeypatch.setattr(concealing, "_TOKENS_A_BLOCK", 9 * 7)
    assert found(in_blocks := crfdm.train(repeated)) == []
    assert found(at_once, ["lena"]) == found(in_blocks, ["lena"]) == ["lena"]


def test_the_order_of_the_rows_is_not_that_of_the_text():
    tables = [
        chain_of(crfdm.train(text, algorithm="lbfgs")).featurizer.unary for text in (corpus(), corpus()[::-1])
    ]
    assert np.array_equal(tables[0].fingerprints(), tables[1].fingerprints())


def test_none_keeps_no_name_and_tags_alike(default):
    nameless = crfdm.train(corpus(), names="none")
    assert found(nameless, ["lena", "1999", "ubias\n"]) == []
    assert nameless.marginals(corpus()) == default.marginals(corpus())
    assert not any(nameless.inspect().features.values())


def test_unlabelled_text_and_teachers_leave_nothing(whole):
    pool = [SECRET] * 4 + usual()[0]
    plain = crfdm.Corpus.from_sentences(*usual())
    for options in ({"teacher": whole, "terms": {"Oslo": "LOC"}}, {"adapt": "mmd"}, {"adapt": "constraints"}):
        tagger = crfdm.train(plain, unlabeled=pool, **options)
        assert found(tagger) == []
        assert tagger.identity["sources"] == sorted({"corpus", "unlabeled", *options} - {"adapt"})
    assert found(crfdm.train(corpus(3), unlabeled=corpus(3).tokens, adapt="mmd")) == []


def test_going_on_keeps_only_names_that_are_known_to_be_common(whole, default):
    more = crfdm.Corpus.from_sentences([["Ana", "left"]], [["B-PER", "O"]])
    from_whole, from_default = (crfdm.train(more, init=earlier) for earlier in (whole, default))
    assert found(from_whole, [*PLANTED, "lena"]) == [] and found(from_default, [*PLANTED, "lena"]) == ["lena"]
    assert from_default.tag([SECRET[:3]]) == [SECRET_LABELS[:3]]
    assert from_default.identity["sources"] == ["corpus", "init"]
    assert "zebulon" in found(crfdm.train(corpus(5), init=default))


def test_each_chain_of_nested_entities_is_concealed(tmp_path):
    record = {"text": " ".join(SECRET), "label": [[0, 20, "PER"], [8, 20, "FAMILY"]]}
    (path := tmp_path / "nested.jsonl").write_text(json.dumps(record) + "\n")
    whole = crfdm.train(text := crfdm.read(path, nested=True), names="all")
    assert chain_of(whole).nesting and found(whole)
    assert found(crfdm.train(text)) == found(whole.cleaned()) == found(whole.cleaned(text)) == []


def test_the_tokeniser_is_the_same_whatever_the_digits():
    def rules(number):
        sentences = [["call", number, "or", f"ab-{number}", "."]] * 3
        return rules_for_tokens(crfdm.Corpus.from_sentences(sentences))

    assert rules("212-555-0147") == rules("907-123-8863") != rules("212.555.0147")


def test_inspect_names_the_rare_features_of_a_given_text(default, cli, tmp_path):
    default.save(model := tmp_path / "model.crf")
    (text := tmp_path / "text.conll").write_text("\n".join(SECRET) + "\n")
    alone, given = (cli("inspect", model, *more, "--top", 99).out for more in ([], [text]))
    assert "Ul:lena" in alone and "zebulon" not in alone and "Ul:zebulon" in given
    assert hashlib.sha256(model.read_bytes()).hexdigest() in alone
    assert "Ul:zebulon" in [reason.feature for reason in default.explain([SECRET], "Zebulon")[0].reasons]
    assert found(default) == []


def test_export_asks_for_the_names(cli, tmp_path):
    (template := tmp_path / "word.template").write_text("U:%x[0,0]\nB\n")
    crfdm.train(corpus(), template=template).save(model := tmp_path / "model.crf")
    assert "names" in cli("export", model, "-o", tmp_path / "model.txt").err


def test_clean_gives_what_training_would(whole, default, cli, tmp_path):
    whole.save(model := tmp_path / "model.crf")
    crfdm.write(corpus(), text := tmp_path / "train.conll")
    assert cli("clean", model, text, "-o", model).status == 0
    assert crfdm.load(model).identity == default.identity


@pytest.mark.parametrize("name", ["1/chain", "1/adapted", "2/chain", "2/documents", "2/nested", "2/parts"])
def test_clean_takes_every_name_out_of_a_released_model(name, cli, tmp_path):
    old = crfdm.load(path := FIXTURES / f"format-{name}.crf")
    names = [one for one in chain_of(old).featurizer.unary.names.to_list() if one not in old.template]
    assert cli("clean", path, "-o", tmp_path / "new.crf").status == 0
    content = (tmp_path / "new.crf").read_bytes()
    assert names and not [one for one in names if f"{one}\n".encode() in content]
    words = sorted({one.partition(":")[2] for one in names if one.partition(":")[2].isalpha()})
    text = crfdm.Corpus.from_sentences([[(word,) * len(old.layout.columns or [0]) for word in words]])
    scores = [next(chain_of(one).scores_in_blocks(text)).unary for one in (old, tmp_path / "new.crf")]
    assert words and np.array_equal(*scores)


def test_attributes_that_share_a_fingerprint_leave_one_row_or_their_names():
    table = AttributeTable.of(Strings.of([f"U:{n}" for n in random.Random(0).sample(range(10**13), 200_000)]))
    prints, everything = table.fingerprints(), np.ones(table.size, bool)
    assert (distinct := len(np.unique(prints))) < table.size
    counts = np.zeros(table.size, np.int64)
    rows = concealing._sorted_rows(table, everything, counts, ~everything)
    assert table.taken(rows, False).size == distinct
    assert table.taken(concealing._sorted_rows(table, everything, counts, everything)).size == table.size


def test_the_fingerprint_is_that_of_saved_models():
    key = sum((byte + 1) * 0x9E6C63D0676A9A9B**n for n, byte in enumerate(b"Ul:oslo"[::-1])) % 2**64
    code = (key ^ key >> 29) * 0x9E3779B97F4A7C15 % 2**64
    assert AttributeTable.of(Strings.of(["Ul:oslo"])).fingerprints().tolist() == [code >> 32]
