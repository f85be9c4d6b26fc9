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
    assert parser.parse(["", None, " "]) == [{}, {}, {}]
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
    assert header == ["text", "City", "Number", "Street", "confidence"]
    assert rows[0][:4] == [TWO_NUMBERS, "Somewhere", "12 | 9", "Mock Street"]
    assert [row[0] for row in rows[1:]] == ["'=HYPERLINK(1)", texts[2]]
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


@pytest.mark.filterwarnings("ignore:.*its own training text")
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
