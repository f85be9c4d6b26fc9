"""Records into fields: `parse`, its formats, and the rules that training learns."""

import asyncio
import csv
import io
import json
import pickle
import random
from dataclasses import replace

import pytest

import crfdm
from crfdm import CrfdmError, Exclusion, Implication, LabelsPerRow
from crfdm.tagger.model.records import RecordModel
from crfdm.tagger.tagger import chain_of
from crfdm.tagger.training import records

ADDRESSES = [
    [("12", "Number"), ("Example Road", "Street"), ("Nowhere", "City")],
    [("7", "Number"), ("Sample Lane", "Street"), ("Elsewhere", "City")],
    [("Mock Street", "Street"), ("9", "Number"), ("Somewhere", "City")],
] * 5
TWO_NUMBERS = "12 Mock Street 9 Somewhere"
WORDS = [
    "12",
    "9",
    "7",
    "Mock",
    "Example",
    "Road",
    "Lane",
    "Street",
    "Nowhere",
    "Somewhere",
    ",",
    ".",
    "é",
    "=1",
]
TEXTS = [" ".join(random.Random(seed).choices(WORDS, k=seed % 9)) for seed in range(60)]


def with_spans(fields):
    text = " ".join(value for value, _ in fields)
    return {
        "text": text,
        "label": [[text.index(one), text.index(one) + len(one), kind] for one, kind in fields],
    }


def as_classes(addresses):
    tokens = [[(word, kind) for value, kind in fields for word in value.split()] for fields in addresses]
    return crfdm.Corpus.from_sentences(*([[pair[side] for pair in one] for one in tokens] for side in (0, 1)))


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "train.jsonl"
    path.write_text("".join(json.dumps(with_spans(fields)) + "\n" for fields in ADDRESSES))
    return path


@pytest.fixture(scope="module", params=["spans", "classes"])
def model(request, labelled):
    path = labelled.with_name(f"{request.param}.crf")
    crfdm.train(labelled if request.param == "spans" else as_classes(ADDRESSES)).save(path)
    return path


@pytest.fixture(scope="module")
def parser(model):
    return crfdm.load(model)


def test_a_record_is_a_dict_with_a_confidence(parser):
    record = parser.parse("7 Example Road Somewhere")
    assert record == {"Number": "7", "Street": "Example Road", "City": "Somewhere"}
    assert record.text == "7 Example Road Somewhere"
    assert parser.parse("Lane , 9 é").confidence < 0.8 < record.confidence <= 1
    assert pickle.loads(pickle.dumps(record)).to_json() == record.to_json()
    empty = [*parser.parse(["", None, " "]), parser.parse(""), parser.parse(" ")]
    assert [(record, record.confidence) for record in empty] == [({}, 0)] * 5
    assert parser.parse([]) == []


def test_each_field_comes_once_unless_the_rules_are_replaced(parser, labelled):
    assert all(isinstance(value, str) for value in parser.parse(TWO_NUMBERS).values())
    free = crfdm.train(labelled, constraints=[])
    assert free.constraints == []
    assert free.parse(TWO_NUMBERS)["Number"] == ["12", "9"]
    labels = parser.tag([TWO_NUMBERS.split()], constraints=[LabelsPerRow(label="Number", max=2)])
    assert sum(label.endswith("Number") for label in labels[0]) == 2


def test_every_route_gives_the_same_fields(parser, model, cli, tmp_path):
    def words(pairs):
        kinds = {}
        for kind, text in pairs:
            kinds.setdefault(kind, []).extend(text.split())
        return kinds

    together = parser.parse(TEXTS)
    (tmp_path / "texts.txt").write_text("".join(f"{text}\n" for text in TEXTS))
    lines, ranked = (
        map(
            json.loads,
            cli("tag", "-m", model, "--text", tmp_path / "texts.txt", "--format", *more).out.splitlines(),
        )
        for more in (["fields"], ["jsonl", "--nbest", "2", "--marginals"])
    )
    for record, tagged, line, detailed in zip(together, parser.tag_text(TEXTS), lines, ranked, strict=True):
        alone = parser.parse(record.text)
        assert alone == record == line["fields"]
        assert [alone.confidence, line["confidence"]] == pytest.approx([record.confidence] * 2, abs=1e-5)
        fields = words(
            (kind, " ".join(one) if isinstance(one, list) else one) for kind, one in record.items()
        )
        for entities in (tagged.entities, parser.tag_text(record.text).entities):
            assert [one[:4] for one in entities] == [tuple(one.values())[:4] for one in detailed["entities"]]
            assert [one.confidence for one in entities] == pytest.approx(
                [one.confidence for one in tagged.entities], abs=1e-4
            )
            found = words((one.label, one.text) for one in entities)
            assert {kind: "".join(one) for kind, one in found.items()} == {
                kind: "".join(one) for kind, one in fields.items()
            }


def test_a_table_has_a_column_for_each_type_and_runs_no_formula(labelled, cli, tmp_path):
    crfdm.train(labelled, constraints=[]).save(tmp_path / "m.crf")
    texts = [TWO_NUMBERS, "=HYPERLINK(1)", "7 Sample\rLane;=1+1"]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"id": 5, "text": text}) + "\n" for text in texts))
    assert cli("tag", "-m", tmp_path / "m.crf", tmp_path / "in.jsonl", "-o", tmp_path / "out.csv").status == 0
    written = (tmp_path / "out.csv").read_bytes().decode()
    header, *rows = csv.reader(io.StringIO(written, newline=""))
    assert header == ["id", "text", "City", "Number", "Street", "confidence"]
    assert rows[0][:5] == ["5", TWO_NUMBERS, "Somewhere", "12 | 9", "Mock Street"]
    assert [row[1] for row in rows[1:]] == ["'=HYPERLINK(1)", texts[2]]
    assert not any(cell.startswith("=") for row in rows for cell in row)
    command = "tag", "-m", tmp_path / "m.crf", tmp_path / "in.jsonl", "--format", "fields"
    assert list(json.loads(cli(*command).out.splitlines()[0])) == ["id", "text", "fields", "confidence"]
    assert "nbest" in cli(*command, "--nbest", "2").err


@pytest.mark.pandas
def test_a_column_gives_a_table():
    pandas = pytest.importorskip("pandas")
    renamed = [[(value, kind.replace("Street", "text")) for value, kind in one] for one in ADDRESSES]
    parser = crfdm.train(as_classes(renamed), constraints=[])
    table = parser.parse(pandas.Series([TWO_NUMBERS, None], ["x", "y"])).to_frame()
    assert list(table.columns) == ["text", "City", "Number", "field_text", "confidence"]
    assert table.loc["x"].tolist()[:4] == [TWO_NUMBERS, "Somewhere", ["12", "9"], "Mock Street"]
    assert table.loc["y"].isna().tolist() == [False, True, True, True, False]
    assert not any(cell is None for cell in table.loc["y"])
    for call in (parser.parse, parser.tag_text):
        for texts, last in ((pandas.Series(["7", "12"], ["x", "y"]), "y"), (["7", "12"], 1)):
            part = call(texts)[::-1][:1].to_frame()
            assert list(part.get("row", part.index)) == [last]
            assert list(part["text"]) == ["12"]
    assert list(parser.parse([]).to_frame().columns) == list(table.columns)


@pytest.mark.serve
def test_the_server_parses(parser):
    pytest.importorskip("starlette")
    from crfdm.integrations.server.routes import application

    sent = asyncio.Queue()

    async def receive():
        return {"type": "http.request", "body": json.dumps({"texts": TEXTS}).encode()}

    request = {"type": "http", "method": "POST", "path": "/parse", "headers": []}
    for token, status in (("secret", 401), (None, 200)):
        asyncio.run(application(parser.tag_text, parser.parse, [], token)(request, receive, sent.put))
        assert sent.get_nowait()["status"] == status
        body = json.loads(sent.get_nowait()["body"])
    assert body == [record.to_dict() for record in parser.parse(TEXTS)]


@pytest.mark.filterwarnings("ignore:.*its own training text", "ignore:.*is broken by")
def test_given_rules_are_checked_kept_and_obeyed(labelled, cli, tmp_path):
    rules = [Exclusion(("Number", "City")), Implication("City", "Street", cost=3), LabelsPerRow(max=2)]
    parser = pickle.loads(pickle.dumps(crfdm.train(labelled, constraints=rules)))
    assert parser.constraints == rules
    for record in parser.parse(TEXTS):
        assert len(record) <= 2
        assert not {"Number", "City"} <= record.keys()
    with pytest.raises(CrfdmError, match="did you mean 'Number'"):
        crfdm.train(labelled, constraints=[LabelsPerRow(label="Numbre", max=1)])
    with pytest.raises(CrfdmError, match="needs unlabelled text"):
        crfdm.train(labelled, constraints=[crfdm.Share("City", max=0.5)])
    with pytest.raises(CrfdmError, match="one kind"):
        parser.tag([["7"]], constraints=[crfdm.Share("City", max=0.5), *rules])
    with pytest.raises(CrfdmError, match="cost must be"):
        LabelsPerRow(max=1, cost=float("nan"))
    with pytest.raises(CrfdmError, match="only a tagger takes a cost"):
        crfdm.MultiLabelCRF(constraints=[LabelsPerRow(max=1, cost=1)]).fit([[0], [1]], [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    "rules",
    [
        [LabelsPerRow(label="City", min=2), LabelsPerRow(label="City", max=1)],
        [LabelsPerRow(label="City", min=1), Implication("City", "Street"), Exclusion(("Street", "City"))],
        [LabelsPerRow(label="City", min=1), Implication("City", "Street"), LabelsPerRow(max=1)],
    ],
)
def test_rules_with_no_cost_may_not_contradict_each_other(parser, rules):
    with pytest.raises(CrfdmError, match="contradictory rules"):
        parser.tag([["7"]], constraints=rules)
    assert parser.tag([["7"]], constraints=[*rules[:-1], replace(rules[-1], cost=1)])


def test_an_explanation_is_of_the_labels_that_keep_the_rules(parser):
    explanations = [why for word in ("12", "9") for why in parser.explain(TWO_NUMBERS, word)]
    assert "(the rules of the record)" in [reason.feature for why in explanations for reason in why.reasons]
    for why in explanations:
        assert [why.labels] == parser.tag_text(TWO_NUMBERS).labels
        assert sum(reason.weight for reason in why.reasons) == pytest.approx(why.gap, abs=0.01)


def test_a_rule_that_the_corpus_sometimes_breaks_can_be_broken():
    corner = [("Mock Street", "Street"), ("and", "Joint"), ("Sample Lane", "Street"), ("Nowhere", "City")]
    parser = crfdm.train(as_classes(ADDRESSES * 4 + [corner] * 4))
    assert parser.parse("Example Road and Sample Lane Nowhere")["Street"] == ["Example Road", "Sample Lane"]
    assert LabelsPerRow(label="City", max=1, cost=20) in parser.constraints


def test_learnt_rules_give_way_to_a_text_of_several_records(parser, labelled):
    text = " ".join(value for fields in ADDRESSES[:2] for value, _ in fields)
    assert parser.parse(text)["Number"] == parser.parse([text, ""])[0]["Number"] == ["12", "7"]
    strict = crfdm.train(labelled, constraints=[LabelsPerRow(label="Number", max=1)])
    assert isinstance(strict.parse(text)["Number"], str)


def test_learnt_rules_give_way_where_two_types_repeat(parser):
    text = "12 Nowhere 7 Elsewhere"
    free = crfdm.Tagger(replace(chain_of(parser), records=RecordModel()))
    assert parser.parse(text) == free.parse(text) == {"Number": ["12", "7"], "City": ["Nowhere", "Elsewhere"]}


def test_what_the_rules_force_is_doubtful(parser):
    for record in (parser.parse(TWO_NUMBERS), parser.parse([TWO_NUMBERS, ""])[0]):
        assert record.confidence < 0.1
    for tagged in (parser.tag_text(TWO_NUMBERS), parser.tag_text([TWO_NUMBERS, ""])[0]):
        assert min(entity.confidence for entity in tagged.entities) < 0.2


@pytest.mark.filterwarnings("ignore:.*its own training text")
def test_a_ban_that_cannot_be_kept_is_a_warning_and_leaves_no_confidence(labelled):
    with pytest.warns(crfdm.CrfdmWarning, match="rule 2 .* is broken by 15 of the 15 training"):
        parser = crfdm.train(labelled, constraints=[LabelsPerRow(max=20), LabelsPerRow(min=9)])
    assert [record.confidence for record in (parser.parse("7"), *parser.parse(["7", TWO_NUMBERS]))] == [0] * 3


def test_the_plain_class_o_is_no_field(cli, tmp_path):
    parser = crfdm.train(as_classes([[*fields[:2], ("in", "O"), fields[2]] for fields in ADDRESSES]))
    assert parser.constraints
    assert "'O'" not in repr(parser.constraints)
    text, fields = "7 Sample Lane in Nowhere", {"Number": "7", "Street": "Sample Lane", "City": "Nowhere"}
    assert [parser.parse(text), *parser.parse([text, text])] == [fields] * 3
    parser.save(tmp_path / "m.crf")
    (tmp_path / "in.txt").write_text(text)
    written = cli("tag", "-m", tmp_path / "m.crf", "--text", tmp_path / "in.txt", "--format", "csv").out
    assert next(csv.reader(written.splitlines())) == ["text", "City", "Number", "Street", "confidence"]


def test_a_record_that_lost_a_field_is_not_whole(model, cli, tmp_path):
    (tmp_path / "in.txt").write_text("\n".join(TEXTS))
    command = "tag", "-m", model, "--text", tmp_path / "in.txt", "--format", "fields", "--min-confidence"
    whole, cut = (list(map(json.loads, cli(*command, least).out.splitlines())) for least in ("0", "0.6"))
    assert whole != cut
    for before, after in zip(whole, cut, strict=True):
        assert after["confidence"] == (before["confidence"] if before["fields"] == after["fields"] else 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [({"text": "7"}, "is a dict"), (None, "None, not a string"), (float("nan"), "nan, not a string")],
)
def test_what_is_no_text_is_refused(parser, text, message):
    for call in (parser.parse, parser.tag_text):
        with pytest.raises(CrfdmError, match=message):
            call(text)


@pytest.mark.parametrize(
    ("name", "mark", "heading", "flags"),
    [
        ("a.csv", ",", "text", []),
        ("a.csv", ";", "Text", ["--text"]),
        ("a.tsv", "\t", "text", ["--format", "excel"]),
        ("a.csv", ",", "address", ["--columns", "address"]),
    ],
)
def test_each_row_of_a_table_is_a_record(parser, model, cli, tmp_path, name, mark, heading, flags):
    texts = ["7 Example Road Somewhere", "", 'Mock "Street", 9\nNowhere', "é"]
    rows = [["id", heading, "City"], *([str(n), text, "x" * (n % 2)] for n, text in enumerate(texts))]
    with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=mark).writerows(rows)
    written = cli("tag", "-m", model, tmp_path / name, *flags).data
    assert written.startswith(b"\xef\xbb\xbf") == ("excel" in flags)
    header, *found = csv.reader(io.StringIO(written.decode("utf-8-sig")))
    assert header == ["id", heading, "original_City", "City", "Number", "Street", "confidence"]
    assert [row[:3] for row in found] == rows[1:]
    assert found[0][3:6] == ["Somewhere", "7", "Example Road"]
    lines = cli("tag", "-m", model, tmp_path / name, *flags, "--format", "fields").out.splitlines()
    assert [json.loads(line)["fields"] for line in lines] == parser.parse(texts)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,address\nAda,7 Sample Lane\n", "the one of the text"),
        ("id,text\n1,7 Sample Lane\n2,Mock Street, Nowhere\n", ":3: 3 cells"),
        ('id,text\n1,7 Sample Lane\n2,"Mock Street\n3,Nowhere\n', ":3: this row is not valid CSV"),
    ],
)
def test_a_faulty_table_of_records_is_refused(model, cli, tmp_path, table, message):
    (tmp_path / "a.csv").write_text(table)
    assert message in cli("tag", "-m", model, tmp_path / "a.csv").err


def test_training_counts_only_the_sentences_that_it_learns_from(labelled, cli, tmp_path):
    said = cli("train", labelled, "-o", tmp_path / "m.crf").err
    assert "15 documents\n" in said
    assert said.count("sentences") == said.count("training on 15 sentences") == 1


def test_a_typed_table_may_have_stray_spaces(model, cli, tmp_path):
    (tmp_path / "a.csv").write_text('id, text\n1, "7 Sample Lane, Nowhere"\n  \n2, Mock Street\n')
    lines = cli("tag", "-m", model, tmp_path / "a.csv", "--format", "fields").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["7 Sample Lane, Nowhere", "Mock Street"]


def test_a_table_of_tokens_stays_one(model, cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,7\n1,Sample\n1,Lane\n2,Nowhere\n")
    lines = cli("tag", "-m", model, tmp_path / "a.csv", "--format", "fields").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["7 Sample Lane", "Nowhere"]


def test_further_training_keeps_only_the_rules_that_still_hold():
    earlier = crfdm.train(as_classes(ADDRESSES))
    later = crfdm.train(as_classes([[("3", "Number"), *ADDRESSES[2]]] * 5), init=earlier)
    assert set(earlier.constraints) - set(later.constraints) == {LabelsPerRow(label="Number", max=1, cost=20)}


def test_records_of_tokens_keep_their_commas_and_stay_whole():
    names = ["Mobipo", "Faripu", "Dimire", "Totaro", "Vinire"]
    addresses = [
        [
            (f"{n}1", "Number"),
            (f"{names[n % 5]} St.", "Street"),
            (f"{names[n % 4]}a,", "City"),
            ("ZZ", "State"),
        ]
        for n in range(40)
    ]
    record = crfdm.train(as_classes(addresses)).parse("12 Example St. Nowhere, ZZ")
    assert record == {"Number": "12", "Street": "Example St.", "City": "Nowhere,", "State": "ZZ"}


def test_other_corpora_train_no_further_chain(demo_folder, monkeypatch):
    monkeypatch.setattr(records, "fit", lambda *_: pytest.fail("a chain was trained for the rules"))
    tagger = crfdm.train(demo_folder / "train.conll", epochs=2)
    assert tagger.constraints == []
    tokens = ["We", "flew", "to", "Oslo"]
    assert tagger.parse(" ".join(tokens)).confidence == pytest.approx(
        tagger.nbest([tokens], 1)[0][0][1], abs=1e-4
    )
