"""What is not a label passes through `tag` unchanged, and what is given to keep comes back."""

import csv
import json

import pytest

import crfdm

TEXT = "Marie Curie was born in Warsaw."
FOUND = [("Marie Curie", "PER"), ("Warsaw", "LOC")]
TREE = "# sent_id = 1\n1\tWarsaw\tWarsaw\t{}\tNNP\t_\t0\troot\t_\t{}\n\n".format


@pytest.fixture(scope="module")
def model(demo_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    crfdm.train(crfdm.read(demo_folder / "train.conll")).save(path)
    return path


@pytest.fixture
def tag(cli, model, tmp_path):
    def run(name, text, *flags):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return cli("tag", "-m", model, tmp_path / name, *flags)

    return run


@pytest.fixture
def tag_records(tag):
    def run(*records, flags=(), name="a.jsonl"):
        text = json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records))
        outcome = tag(name, text, *flags)
        assert (outcome.status, outcome.err) == (0, "")
        return [json.loads(line) for line in outcome.out.splitlines()]

    return run


def names(record):
    return [(entity["text"], entity["label"]) for entity in record.pop("entities")]


@pytest.mark.parametrize(
    "fields",
    [
        {"label": "spam", "tags": ["urgent", "billing"], "labels": ["inbox"], "annotations": "seen by Kim"},
        {"label": 1, "labels": [{"name": "bug"}], "layers": 3, "annotations": [], "spans": "two pages"},
    ],
)
def test_fields_that_are_not_spans_stay(tag_records, fields):
    [record] = tag_records({"text": TEXT, **fields})
    assert names(record) == FOUND
    assert record == {"text": TEXT, **fields}


def test_a_field_in_the_way_of_a_result_is_renamed(tag_records):
    post = {"text": TEXT, "entities": {"hashtags": ["physics"]}, "label": "spam", "tags": ["a"]}
    [record] = tag_records(post)
    assert (names(record), record["original_entities"]) == (FOUND, post["entities"])
    [example] = tag_records(post, flags=["--format", "doccano"])
    assert (example["original_label"], example["tags"], len(example["label"])) == ("spam", ["a"], 2)


def test_a_list_of_tokens_keeps_its_text_and_its_other_lists(tag_records):
    tokens = ["Marie", "Curie", "was", "born", "in", "Warsaw", "."]
    own = {"tokens": tokens, "text": f"  {TEXT}", "pos_tags": [1] * 7, "label": "biography"}
    [record] = tag_records(own | {"ner_tags": [0] * 7})
    assert [own["text"][one["start"] : one["end"]] for one in record.pop("entities")] == [
        "Marie Curie",
        "Warsaw",
    ]
    assert record == own | {"tags": ["B-PER", "I-PER", "O", "O", "O", "B-LOC", "O"]}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_every_record_comes_back_with_every_given_span(tag_records, name):
    spans = [
        {"start": 0, "end": 11, "label": "ORG", "kb_id": "Q1"},
        {"start": 6, "end": 11, "label": "UNIT"},
        {"start": 6, "end": 15, "label": "CROSSING"},
        {"start": 24, "end": 30, "label": "LOC|PER", "note": "unsure"},
        {"start": 16, "end": 20, "label": "X", "answer": "reject"},
    ]
    ignored = {"text": TEXT, "spans": [{"start": 24, "end": 30, "label": "ORG"}], "answer": "ignore"}
    given = {"text": TEXT, "entities": spans}, ignored, {"text": TEXT}
    first, second, third = tag_records(*given, flags=["--keep-labels"], name=name)
    assert (first["entities"][0]["kb_id"], first["entities"][-1]["note"]) == ("Q1", "unsure")
    assert names(first) == [("Marie Curie", "ORG"), ("Curie was", "CROSSING"), ("Curie", "UNIT"), FOUND[1]]
    assert first["rejected_spans"] == spans[-1:]
    assert (second["answer"], names(second), names(third)) == ("ignore", [FOUND[0], ("Warsaw", "ORG")], FOUND)


def test_inner_spans_reach_a_tool_and_are_counted_where_rows_cannot_hold_them(tag, tag_records):
    record = {"text": TEXT, "label": [[0, 11, "ORG"], [6, 11, "PER"]]}
    [example] = tag_records(record, flags=["--keep-labels", "--format", "doccano"])
    assert example["label"] == [*record["label"], [24, 30, "LOC"]]
    rows = tag("a.jsonl", json.dumps(record), "--keep-labels", "--format", "conll")
    assert "no place for 1 given span" in rows.err


def test_a_task_that_nobody_annotated_is_tagged_with_the_others(tag_records):
    result = [{"type": "labels", "value": {"start": 24, "end": 30, "labels": ["ORG"]}}]
    tasks = ({"data": {"text": TEXT}, "annotations": own} for own in ([], [{"result": result}]))
    records = tag_records(*tasks, flags=["--keep-labels"], name="a.json")
    assert list(map(names, records)) == [FOUND, [FOUND[0], ("Warsaw", "ORG")]]


def test_further_layers_of_tags_are_kept(tag_records):
    given = {"tokens": ["Marie", "Curie"], "tags": ["B-ORG", "I-ORG"], "layers": [["O", "B-PER"]]}
    [record] = tag_records(given, flags=["--keep-labels"])
    assert (record["tags"], record["layers"]) == (given["tags"], given["layers"])


def test_a_table_keeps_its_rows_and_scores_as_tagged(tag, cli, tmp_path):
    rows = [
        "sep=;",
        "doc_id;Sentence #;Word;Tag;note",
        'd1;1;in;O;"a;b"',
        "d1;;Warsaw;B-PER;",
        ";;;;",
        "d2;2;in;O;x",
    ]
    added = ["", ";predicted", ";O", ";B-LOC", "", ";O"]
    given = "\r\n".join(row + ";;" * (number == 2) for number, row in enumerate(rows))
    tag("a.csv", given, "-o", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines() == list(map(str.__add__, rows, added))
    assert json.loads(cli("eval", "--json", tmp_path / "a.csv", tmp_path / "b.csv").out)["f1"] == 0
    assert tag("a.csv", given, "--confidence").out.splitlines()[1].endswith(";predicted;confidence")
    assert tag("a.csv", given, "--format", "conll").out.startswith("in\tO\nWarsaw\tB-LOC\n")


def test_a_long_table_keeps_its_encoding_and_every_row(tag, monkeypatch):
    monkeypatch.setattr("crfdm.tagger.files.streaming.BLOCK_BYTES", 1)
    rows = [f"{number},é" for number in range(3000)]
    outcome = tag("a.csv", "\n".join(["sentence,word", *rows]).encode("utf-16"), "--encoding", "utf-16")
    assert [row.rpartition(",")[0] for row in outcome.data.decode("utf-16").splitlines()] == [
        "sentence,word",
        *rows,
    ]


def test_a_table_of_whole_texts_is_not_tagged_as_tokens(tag):
    rows = csv.DictReader(tag("a.csv", f"id,text\n1,{TEXT}\n2,We left\n").out.splitlines())
    assert [(row["id"], row["PER"], row["LOC"]) for row in rows] == [
        ("1", "Marie Curie", "Warsaw"),
        ("2", "", ""),
    ]


def test_entities_go_to_misc_rather_than_over_parts_of_speech(tag):
    label = tag("a.conll", "Warsaw\n").out.split()[-1]
    assert tag("a.conllu", TREE("PROPN", "SpaceAfter=No")).out == TREE("PROPN", f"SpaceAfter=No|NER={label}")
    for upos in ("_", "B-PER"):
        assert tag("a.conllu", TREE(upos, "_")).out == TREE(label, "_")
    assert "--label-column misc:NER" in tag("a.conllu", TREE("PROPN", "_"), "--keep-labels").err


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("a.jsonl", ["--label-column", "2"], "give it the name of a key"),
        ("a.conll", ["--offsets", "utf16"], "--offsets is for JSON"),
    ],
)
def test_a_flag_that_the_format_cannot_use_is_refused(tag, name, flags, cause):
    assert cause in tag(name, "", *flags).err


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_numbers_pass_through_as_they_were_written(tag, cli, model, tmp_path, name):
    numbers = '"n": [1735540152.123456789, {"é": 12345678901234567.89}, 1e400, 1.10, 1E-400, 0.5, 7]'
    record = f'{{{numbers}, "text": "{TEXT}", "label": [[0, 11.00, "PER"]]}}'
    assert numbers in tag(name, f"[{record}]" if name == "a.json" else record).out
    for format in ("jsonl", "label-studio", "doccano"):
        assert numbers in cli("convert", tmp_path / name, "--format", format).out
    for flags in ([], ["--format", "doccano"]):
        assert numbers in cli("select", "-m", model, tmp_path / name, *flags).out


@pytest.mark.parametrize("key", ["words", "tokens"])
def test_words_that_do_not_spell_the_text_are_a_field_like_any_other(tag_records, key):
    given = {"text": TEXT, key: ["Curie", "born"], "tags": ["science", "history"]}
    [record] = tag_records(given)
    assert [(one["text"], one["label"]) for one in record.pop("entities")] == FOUND
    assert record == given
    assert len(tag_records(given, flags=["--columns", key])[0]["tags"]) == 2


@pytest.mark.parametrize("given", [{"text": TEXT + " \ud83d"}, {"tokens": ["in", "Warsaw", "\ud83d"]}])
def test_half_a_surrogate_pair_is_tagged_and_comes_back(tag, tag_records, given):
    [record] = tag_records(given)
    assert record.items() >= given.items() and "Warsaw" in [one["text"] for one in record["entities"]]
    for format in ("conll", "html", "text", "doccano", "label-studio"):
        outcome = tag("a.jsonl", json.dumps(given), "--format", format)
        assert outcome.status == 0 and "Warsaw" in outcome.out


def test_tagging_a_table_again_sets_its_earlier_predictions_aside(tag):
    once = tag("a.csv", 'word,"a,b",predicted\nin,x,B-PER\nWarsaw,y,O\n').out
    assert once == 'word,"a,b",original_predicted,predicted\nin,x,B-PER,O\nWarsaw,y,O,B-LOC\n'
    assert tag("b.csv", once).out.startswith(
        'word,"a,b",original_predicted,original_original_predicted,predicted\n'
    )


@pytest.mark.parametrize("name", ["b.xlsx", "b.parquet.gz"])
def test_no_rows_are_written_under_the_name_of_another_format(tag, tmp_path, name):
    outcome = tag("a.conll", "in\nWarsaw\n", "-o", tmp_path / name)
    assert outcome.status and "cannot be written as" in outcome.err and not (tmp_path / name).exists()
