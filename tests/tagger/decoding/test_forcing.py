import json
import pickle
import re

import pytest

import crfdm
from crfdm.base import limits
from crfdm.base.container import read_container, write_container
from crfdm.base.errors import CrfdmError
from crfdm.data.forcing import Forced
from crfdm.tagger.files import streaming

WORDS = [["we", "met", "Ann", "Lee", "in", "Oslo"], ["we", "met", "them"]] * 9
LABELS = [["O", "O", "B-PER", "I-PER", "O", "B-LOC"], ["O", "O", "O"]] * 9
CORPUS = crfdm.Corpus.from_sentences(WORDS, LABELS)
RULES = {"Lee": "LOC", r"/INV-\d+/": "INVOICE"}


@pytest.fixture(scope="module")
def tagger():
    return crfdm.train(CORPUS)


def entities(tagger, text, **options):
    return [(one.text, one.label) for one in tagger.tag_text(text, **options).entities]


def test_the_rest_is_decoded_around_a_match(tagger):
    assert tagger.forcing(RULES).tag(WORDS[:1])[0][3:] == ["B-LOC", "O", "B-LOC"]
    assert tagger.forcing({"Ann": "PER"}).tag(WORDS[:1])[0][3] != "I-PER"
    assert tagger.tag(WORDS[:1]) == LABELS[:1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("we met INV-12 and (INV-345).", ["INV-12", "INV-345"]),
        ("we met INV-12x and AINV-1", ["INV-12", "INV-1"]),
        ("we met inv-12", []),
    ],
)
def test_exactly_the_match_of_an_expression_is_tagged(tagger, text, expected):
    found = entities(tagger.forcing(RULES), text, min_confidence=1)
    assert [text for text, label in found if label == "INVOICE"] == expected


def test_the_longer_of_two_matches_wins_and_no_sentence_ends_inside_one(tagger):
    forcing = tagger.forcing({"met": "A", "/met them/": "B", r"/Oslo\. We/": "C", "/x*/": "D"})
    assert entities(forcing, "we met them") == [("met them", "B")]
    assert entities(forcing, "in Oslo. We go") == [("Oslo. We", "C")]


def certain(tagger, text, **options):
    return [text for text, label in entities(tagger, text, **options) if label == "X"]


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        ("vitamin D", "She takes vitamin D. It helps.", "vitamin D"),
        ("Mr", "We met Mr. Holt.", "Mr"),
        ("Yahoo! Japan", "We asked Yahoo! Japan today.", "Yahoo! Japan"),
        ("Crohn’s disease", "She has Crohn’s disease.", "Crohn’s disease"),
        ("Rosenheim", "We drove to \u202aRosen\xadheim\u200e.", "Rosen\xadheim"),
        ("서울", "우리는 서울에서 만났다", "서울"),
        (r"/Ref\. No\. [A-Z][0-9]+/", "Pay under Ref. No. K204 today.", "Ref. No. K204"),
        ("/id=[0-9]+/", "See https://example.org/a?id=77&b=1 now", "id=77"),
        (r"/\s[0-9]+\s/", "we met 12 men", "12"),
        (r"/a\n\nb/", "a\n\nb", "a\n\nb"),
    ],
)
def test_rules_are_matched_before_the_text_is_cut(tagger, rule, text, expected):
    assert certain(tagger.forcing({rule: "X"}), text) == [expected]


GROUPS = [
    (r"/ID: (\d+)/", "ID: 12", "12"),
    (r"/(?i)id: (?P<number>\d+)/", "ID: 12", "12"),
    (r"/ID (\d+)|No (\d+)/", "No 12", "12"),
    (r"/(Mr|Mrs) ([A-Z]\w+)/", "Mrs Holt", "Holt"),
    (r"/Sex: ((M|F))/", "Sex: F", "F"),
    (r"/Sex: (?P<sex>M|F)/", "Sex: F", "F"),
    (r"/Sex: ([M|F)])/", "Sex: F", "F"),
    (r"/\(((?:a|b)\|)\)/", "(a|)", "a|"),
    (r"/((\d+)-(\d+)) kg/", "3-4 kg", "3-4"),
    (r"/(['*])(\w+)\1/", "*so*", "so"),
    (r"/(?x) ID \s (\d+)  # a (comment | or two/", "ID 12", "12"),
    (r"/(Mr|Mrs) [A-Z]\w+/", "Mrs Holt", "Mrs Holt"),
    (r"/(M|F)\d/", "F1", "F1"),
    (r"/(\w+ ?)+ GmbH/", "Acme Tools GmbH", "Acme Tools GmbH"),
    (r"/(\+\d\d )?\d{4}/", "+47 1234", "+47 1234"),
    (r"/(?:(\d)-)+x/", "1-2-x", "1-2-x"),
    (r"/(\d{3})-(\d{4})/", "555-0199", "555-0199"),
    (r"/(\w)\1x/", "aax", "aax"),
    (r"/(?=(a))ab/", "ab", "ab"),
]


@pytest.mark.parametrize(("rule", "text", "expected"), GROUPS)
def test_a_group_with_no_other_use_marks_the_part_to_tag(tagger, rule, text, expected):
    assert certain(tagger.forcing({rule: "X"}), f"we met: {text}, there") == [expected]


@pytest.mark.parametrize(("rule", "text", "expected"), GROUPS)
def test_the_expressions_of_a_released_model_still_tag_whole_matches(tagger, tmp_path, rule, text, expected):
    tagger.save(tmp_path / "old.crf")
    old = read_container(tmp_path / "old.crf")
    write_container(tmp_path / "old.crf", old.kind, old.metadata | {"forced": [[rule, "X"]]}, old.arrays)
    loaded = pickle.loads(pickle.dumps(crfdm.load(tmp_path / "old.crf")))
    assert certain(loaded, text) == [text]
    assert certain(pickle.loads(pickle.dumps(loaded.forcing({rule: "X"}))), text) == [expected]


def test_given_tokens_are_never_cut(tagger):
    forced, tokens = (
        tagger.forcing({r"/INV-\d+/": "X", "Acme": "X"}),
        ["(INV-1)", "AINV-2", "Acme-led", "Acme"],
    )
    tagged = forced.tag_text(" ".join(tokens), pretokenized=True)
    assert (tagged.tokens, tagged.labels) == ([tokens], forced.tag([tokens]))
    assert certain(forced, " ".join(tokens), pretokenized=True) == ["(INV-1)", "Acme"]


@pytest.mark.parametrize("mark", ["", "-DOCSTART-\n\n"])
def test_tokens_are_matched_a_sentence_at_a_time(tagger, cli, tmp_path, mark):
    (tmp_path / "rows.conll").write_text(f"{mark}it\ncost\n12\n\nWe\npaid\n\n")
    forced = tagger.forcing({"/[0-9]+ [A-Z][a-z]+/": "ADDRESS", "/^We/": "X"})
    forced.save(tmp_path / "ner.crf")
    labels = forced.tag(crfdm.read(tmp_path / "rows.conll", labeled=False))
    assert labels[1][0] == "B-X"
    rows = cli("tag", "-m", tmp_path / "ner.crf", tmp_path / "rows.conll").out.splitlines()
    assert [row.split()[1] for row in rows if row and "DOCSTART" not in row] == [*labels[0], *labels[1]]


def test_a_record_of_tokens_is_matched_on_any_text_that_it_has(tagger, cli, tmp_path):
    records = [{"tokens": ["INV", "-", "7"], "text": "INV-7"}, {"tokens": ["INV", "-", "7"]}]
    (tmp_path / "records.jsonl").write_text("\n".join(map(json.dumps, records)))
    tagger.forcing(RULES).save(tmp_path / "ner.crf")
    labels = tagger.forcing(RULES).tag(crfdm.read(tmp_path / "records.jsonl", labeled=False))
    assert ["I-INVOICE" in own for own in labels] == [True, False]
    lines = cli("tag", "-m", tmp_path / "ner.crf", tmp_path / "records.jsonl").out.splitlines()
    assert [json.loads(line)["tags"] for line in lines] == labels


@pytest.mark.filterwarnings("ignore:.*inside a word")
def test_every_use_of_a_text_cuts_it_at_the_matches(tagger, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, forced = "we met AINV-12x in Oslo", tagger.forcing(RULES)
    forced.save("ner.crf")
    (tmp_path / "text.txt").write_text(text)
    (tmp_path / "gold.jsonl").write_text(json.dumps({"text": text, "label": [[8, 14, "INVOICE"]]}))
    (tmp_path / "kept.jsonl").write_text(json.dumps({"text": text, "label": [[19, 23, "TOWN"]]}))
    expected = forced.tag_text(text)
    assert ("INV-12", "INVOICE") in entities(forced, text)
    assert forced.tag_text([text], documents=["a"])[0] == expected
    assert forced.tag(crfdm.read_text("text.txt", like=forced)) == expected.labels
    assert forced.annotate(crfdm.read("gold.jsonl", labeled=False)).labels == expected.labels
    gold = crfdm.read("gold.jsonl")
    assert crfdm.score(gold, forced.annotate(gold)).recall == 1
    kept = json.loads(cli("tag", "-m", "ner.crf", "kept.jsonl", "--keep-labels").out)["entities"]
    assert {("INV-12", "INVOICE"), ("Oslo", "TOWN")} <= {(one["text"], one["label"]) for one in kept}
    picked = cli("select", "-m", "ner.crf", "--text", "text.txt", "--format", "doccano").out
    assert [8, 14, "INVOICE"] in json.loads(picked)["label"]


def test_chained_models_each_have_their_own_matches(tagger):
    rows = [[("it", "B-INVOICE"), ("it", "O")], [("it", "O"), ("it", "B-INVOICE")]] * 9
    labels = [["B-PAID", "O"], ["O", "B-PAID"]] * 9
    last = crfdm.train(crfdm.Corpus.from_sentences(rows, labels)).forcing({"/[0-9]{3}/": "X"})
    found = entities(last, "it AINVx it a345b", after=[tagger.forcing({"/INV/": "INVOICE"})])
    assert ("345", "X") in found
    assert ("INV", "PAID") in found


def test_a_long_file_is_matched_as_a_whole(tagger, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 1)
    monkeypatch.setattr(streaming, "_SMALLEST_BLOCK", 500)
    monkeypatch.setattr(limits, "PASSAGE_TOKENS", 20)
    forced = tagger.forcing({"/^We/": "FIRST", r"/(?<=\. )We met/": "LATER", r"/No\. (\d+)/": "X"})
    text = "We met No. 12x in Oslo. " * 100
    forced.save(tmp_path / "ner.crf")
    (tmp_path / "long.txt").write_text(text)
    found = json.loads(cli("tag", "-m", tmp_path / "ner.crf", "--documents", tmp_path / "long.txt").out)
    assert found["entities"] == forced.tag_text(text).to_dict()["entities"]
    labels = [one["label"] for one in found["entities"]]
    assert [labels.count(label) for label in ("FIRST", "LATER", "X")] == [1, 99, 100]


def test_a_text_is_matched_once(tagger, monkeypatch):
    texts, matches = [], Forced._matches
    monkeypatch.setattr(Forced, "_matches", lambda rules, text: texts.append(text) or matches(rules, text))
    tagger.forcing(RULES).tag_text(["INV-1", "Lee"])
    assert texts == ["INV-1", "Lee"]


def test_kept_labels_win(tagger):
    given = crfdm.Corpus.from_sentences([["Lee", "met", "Lee", "INV-1"]], [["B-PER", "?", "?", "?"]])
    assert tagger.forcing(RULES).tag(given, keep_labels=True) == [["B-PER", "O", "B-LOC", "B-INVOICE"]]


def test_plain_classes_are_forced_token_by_token():
    tagger = crfdm.train(
        crfdm.Corpus.from_sentences([["dogs", "bark"]], [["NOUN", "VERB"]]), force={"/\\d+/": "NUM"}
    )
    assert tagger.tag([["12", "bark"]]) == [["NUM", "VERB"]]


def test_the_model_keeps_its_rules_and_tag_adds_to_them(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crfdm.train(CORPUS, force=RULES).save("ner.crf")
    loaded = crfdm.load("ner.crf")
    assert {"B-INVOICE", "I-INVOICE"} <= set(loaded.labels)
    for kept in (loaded, pickle.loads(pickle.dumps(loaded)), crfdm.train(CORPUS, init=loaded)):
        assert kept.tag([["INV-7", "met", "Lee"]]) == [["B-INVOICE", "O", "B-LOC"]]
    (tmp_path / "more.tsv").write_text("Lee\tORG\n")
    tagged = cli(
        "tag", "-m", "ner.crf", "--text", "--force", "more.tsv", "--format", "jsonl", stdin="INV-7 met Lee"
    )
    found = [(one["label"], one["confidence"]) for one in json.loads(tagged.out)["entities"]]
    assert found == [("INVOICE", 1), ("ORG", 1)]


def test_a_bad_pattern_names_its_line(tmp_path):
    (tmp_path / "rules.tsv").write_text("Lee\tLOC\n/INV-(/\tINVOICE\n")
    with pytest.raises(CrfdmError, match=r"rules.tsv:2: .* is not a regular expression"):
        crfdm.train(CORPUS, force=tmp_path / "rules.tsv")


@pytest.mark.parametrize(("line", "message"), [("/inv-1/i\tX", "flags"), ("Lee\tB-LOC", "type alone")])
def test_an_entry_that_would_mislead_is_refused(tagger, tmp_path, line, message):
    (tmp_path / "rules.tsv").write_text(line)
    with pytest.raises(CrfdmError, match=message):
        tagger.forcing(tmp_path / "rules.tsv")


def test_a_later_rule_wins_in_any_case_and_may_be_quoted(tagger, tmp_path):
    (tmp_path / "rules.tsv").write_text('"lee"\t"TOWN"\n')
    assert tagger.forcing(RULES).forcing(tmp_path / "rules.tsv").tag([["Lee"]]) == [["B-TOWN"]]


def test_inspect_shows_the_expressions(tagger, cli, tmp_path):
    tagger.forcing(RULES).save(tmp_path / "ner.crf")
    assert re.search(r"forced +'1 term', /INV-\\d\+/", cli("inspect", tmp_path / "ner.crf").out)


def test_a_repeat_inside_a_repeat_is_matched(tagger):
    forced = tagger.forcing({r"/(\w+ ?)+ GmbH/": "ORG"})
    text = "We flew from Dublin to Seville in September and it rained: Acme GmbH"
    assert entities(forced, text)[-1] == ("Acme GmbH", "ORG")


def test_a_rule_that_cannot_finish_is_stopped_and_named(tagger, monkeypatch):
    monkeypatch.setattr(limits, "RULE_SECONDS", 0.01)
    with pytest.raises(
        CrfdmError, match=r"the rule /\(a\|aa\)\+\$/ was stopped .* on a text of \d+ characters; "
    ):
        tagger.forcing({"/(a|aa)+$/": "X"}).tag_text("a" * 200 + "b")


@pytest.mark.parametrize("rule", ["/a{200000}/", "/x|(?=(a{500}){500})?/", f"/{'(' * 18}a{')+' * 18}/"])
def test_a_rule_that_would_fill_the_memory_is_refused(tagger, rule):
    with pytest.raises(CrfdmError, match="pass the limit of 100,000"):
        tagger.forcing({rule: "X"})


def test_a_long_rule_is_not_taken_for_many_repeats(tagger, monkeypatch):
    monkeypatch.setattr(limits, "RULE_REPEATS", 50)
    rule = f"/({'|'.join(f'w{number}x' for number in range(100))})-[0-9]{{4}}.{{0,900000}}/"
    assert entities(tagger.forcing({rule: "X"}), "w7x-2041") == [("w7x-2041", "X")]
