"""The multi-label model on running text, with its labels as columns or as lists."""

import csv
import json

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import crfdm
from crfdm.base.container import read_container, write_container
from crfdm.multilabel.files.cells import is_prose, labels_in
from crfdm.multilabel.files.examples import read_rows
from crfdm.multilabel.text import TextColumn

TOPICS = {"fine art": ["paint", "canvas"], "law": ["judge", "court"], "sport": ["goal", "match"]}
FILLERS = ["the", "a", "today", "we", "saw", "new", "big", "near", "it,", '"so"', "was", "there"]


def posts(count, seed):
    random = np.random.default_rng(seed)
    truths = random.random((count, len(TOPICS))) < 0.35
    cues = [
        [random.choice(own) for own, on in zip(TOPICS.values(), row, strict=True) if on] for row in truths
    ]
    return [" ".join(random.permutation([*own, *random.choice(FILLERS, 6)])) for own in cues], truths


TRAIN, TEST = posts(90, 0), posts(30, 1)


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def with_lists(path, texts, truths, spell=json.dumps):
    lists = [spell([name for name, on in zip(TOPICS, row, strict=True) if on]) for row in truths]
    return write(path, ["post", "tags"], zip(texts, lists, strict=True))


def with_columns(path, texts, truths):
    return write(path, ["post", *TOPICS], ([text, *row] for text, row in zip(texts, truths * 1, strict=True)))


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("", []),
        ("[]", []),
        ("fine art, law", ["fine art", "law"]),
        ("c++|c#;", ["c++", "c#"]),
        ('["a, b", "caf\\u00e9", "\\ud83d\\ude00"]', ["a, b", "café", "😀"]),
        ("['law', \"it's\"]", ["law", "it's"]),
        ("['law' 'sport']", ["law", "sport"]),
        ("[ 3 14]", ["3", "14"]),
    ],
)
def test_lists_of_labels(cell, labels):
    assert labels_in(cell) == labels


def test_running_text_is_told_from_categories_ids_and_dates():
    assert is_prose(TEST[0]) and is_prose(["今日は新しい絵を見に行きました"] * 3)
    assert is_prose([f"cheap {chr(97 + n)}shoes" for n in range(20)])
    assert not is_prose(["New York", "Cape Town"] * 20) and not is_prose([f"id-{n}" for n in range(40)])
    assert not is_prose([f"2020-01-{n:02} 12:00" for n in range(1, 30)])


def test_the_features_are_scikit_learns():
    column = TextColumn("post").fitted(TRAIN[0])
    words = (
        TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True).fit(TRAIN[0]).transform(TEST[0]).toarray()
    )
    assert column.features(TEST[0]).toarray()[:, : words.shape[1]] == pytest.approx(words, abs=1e-4)


@pytest.mark.parametrize(("save", "labels"), [(with_columns, "3"), (with_lists, "tags"), (with_lists, "1")])
def test_a_csv_of_text_is_learnt(cli, tmp_path, save, labels):
    train = save(tmp_path / "train.csv", ["2024", "", *TRAIN[0][2:]], TRAIN[1] * (np.arange(90) > 1)[:, None])
    model = tmp_path / "model.crf"
    assert (
        "read as text: post"
        in cli("multilabel", "train", train, "--labels", labels, "-C", 64, "-o", model).err
    )
    scores = json.loads(
        cli("multilabel", "eval", "-m", model, save(tmp_path / "test.csv", *TEST), "--json").out
    )
    assert scores["micro_f1"] > 0.95 and list(scores["labels"]) == list(TOPICS)
    new = write(tmp_path / "new.csv", ["post"], [["the judge saw it"], ["17"], [""], ["goal"]])
    found = [
        json.loads(line)["labels"]
        for line in cli("multilabel", "predict", "-m", model, new, "--json").out.splitlines()
    ]
    assert len(found) == 4 and found[0] == ["law"] and "sport" in found[3]
    assert crfdm.MultiLabelCRF.load(model).predict(["the judge saw it"]).tolist() == [[0, 1, 0]]


def test_text_works_beside_other_columns_and_with_unlabelled_rows(cli, tmp_path):
    rows = [
        [text, n % 2, ",".join(["1"] * int(on[1]) + ["22"] * (n % 2))]
        for n, (text, on) in enumerate(zip(*TRAIN, strict=True))
    ]
    train, model = write(tmp_path / "train.csv", ["post", "odd", "tags"], rows), tmp_path / "model.crf"
    more = write(tmp_path / "more.csv", ["odd", "post"], [[1, f"zebra {text}"] for text in TEST[0]])
    flags = ("--labels", "tags", "--unlabeled", more, "--dev", train, "--no-smoothing", "-C", 64)
    assert cli("multilabel", "train", train, *flags, "--columns", "post,odd", "-o", model).status == 0
    assert "zebra" in read_container(model).metadata["texts"][0][1][0]
    outcome = cli(
        "multilabel",
        "eval",
        "-m",
        model,
        write(train, ["post", "odd", "tags"], [*rows, ["a", 0, "new"]]),
        "--json",
    )
    scores = json.loads(outcome.out)["labels"]
    assert min(scores["1"]["f1"], scores["22"]["f1"]) > 0.9 and "count as missed: new" in outcome.err
    with pytest.raises(crfdm.CrfdmError, match="beside other columns"):
        crfdm.MultiLabelCRF.load(model).predict(["a text"])


def test_columns_beside_the_text_are_left_out_and_named(cli, tmp_path):
    def table(name, texts, truths, first_id):
        views = ["1,200", "", "7"] * 30
        rows = ([first_id + n, text, views[n], *truths[n] * 1] for n, text in enumerate(texts))
        return write(tmp_path / name, ["number", "post", "views", *TOPICS], rows)

    model = tmp_path / "model.crf"
    outcome = cli("multilabel", "train", table("train.csv", *TRAIN, 1), "--labels", 3, "-C", 64, "-o", model)
    assert "left out 2 columns beside the text: number, views" in outcome.err and "--columns" in outcome.err
    files = [
        table("next.csv", *TEST, 91),
        table("later.csv", *TEST, 5000),
        with_columns(tmp_path / "bare.csv", *TEST),
    ]
    scores = [json.loads(cli("multilabel", "eval", "-m", model, file, "--json").out) for file in files]
    assert scores[0] == scores[1] == scores[2] and scores[0]["micro_f1"] > 0.95
    assert crfdm.MultiLabelCRF.load(model).predict(["the judge saw it"]).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [(None, ["post", "reply"]), ("reply", ["reply"]), ("slug, post", ["slug", "post"])],
)
def test_the_text_columns_can_be_chosen(tmp_path, columns, expected):
    rows = ([text.replace(" ", "-"), text, text, "law"] for text in TEST[0])
    path = write(tmp_path / "a.csv", ["slug", "post", "reply", "tags"], rows)
    schema = read_rows(path, labels="tags", columns=columns).schema
    assert ([text.name for text in schema.texts], schema.features) == (expected, ())


def test_labels_that_differ_only_in_case_are_warned_of(tmp_path):
    with pytest.warns(crfdm.CrfdmWarning, match="both 'Law' and 'law'"):
        read_rows(write(tmp_path / "a.csv", ["size", "tags"], [[1, "law"], [2, "art, Law"]]), labels="tags")


def test_the_estimator_takes_strings_and_saves_its_vocabulary(tmp_path):
    model = crfdm.MultiLabelCRF(C=64).fit(*TRAIN)
    model.save(path := tmp_path / "model.crf")
    assert (model.predict(np.array(TEST[0])) == TEST[1]).mean() > 0.97 and model.predict([]).shape == (0, 3)
    assert (crfdm.MultiLabelCRF.load(path).predict_proba(TEST[0]) == model.predict_proba(TEST[0])).all()
    for wrong in ("one text", ["a text", 7], np.ones((1, 3))):
        with pytest.raises(crfdm.CrfdmError, match="a string for each row"):
            model.predict(wrong)
    file = read_container(path)
    file.metadata["texts"][0][1][0]["judge"] = float("nan")
    write_container(path, file.kind, file.metadata, file.arrays)
    with pytest.raises(crfdm.CrfdmError, match="damaged"):
        crfdm.MultiLabelCRF.load(path)
