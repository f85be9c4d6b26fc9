import csv
import io
import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file

from crfdm.multilabel.estimator import MultiLabelCRF
from tests.multilabel.samples import sample

NAMES = ["=cmd()", "b,c", "\x1b[2Jö"]


def write_csv(path, rows, seed, labelled=True):
    features, labels = sample(rows, seed)
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow([f"x{i}" for i in range(8)] + NAMES * labelled)
        writer.writerows([*x, *y[: 3 * labelled]] for x, y in zip(features, labels, strict=True))
    return path


@pytest.fixture
def model(cli, tmp_path):
    training = write_csv(tmp_path / "train.csv", 60, 0)
    assert cli("multilabel", "train", training, "--labels", 3, "-C", 16, "-o", tmp_path / "m").status == 0
    return tmp_path / "m"


def test_predictions_are_the_librarys_and_names_stay_text(cli, model, tmp_path):
    new = write_csv(tmp_path / "new.csv", 20, 1, labelled=False)
    expected = MultiLabelCRF.load(model).predict(sample(20, 1)[0])
    header, *rows = csv.reader(io.StringIO(cli("multilabel", "predict", "-m", model, new).out))
    assert header == ["'=cmd()", "b,c", "\\x1b[2Jö"]
    assert (np.array(rows, int) == expected).all()
    assert cli("multilabel", "predict", "-m", model, new, "-o", tmp_path / "out.csv").out == ""
    assert (tmp_path / "out.csv").read_bytes() == cli("multilabel", "predict", "-m", model, new).data
    piped = cli(
        "multilabel",
        "predict",
        "-m",
        model,
        "-",
        "--format",
        "csv",
        "--json",
        "--probabilities",
        stdin=new.read_bytes(),
    )
    records = list(map(json.loads, piped.out.splitlines()))
    assert [[name in record["labels"] for name in NAMES] for record in records] == expected.tolist()
    assert list(records[0]["probabilities"]) == NAMES


def test_scores_are_scikit_learns(cli, model, tmp_path):
    test, (features, gold) = write_csv(tmp_path / "test.csv", 50, 2), sample(50, 2)
    predicted = MultiLabelCRF.load(model).predict(features)
    scores = json.loads(cli("multilabel", "eval", "-m", model, test, "--json").out)
    assert scores["micro_f1"] == pytest.approx(metrics.f1_score(gold, predicted, average="micro"))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(gold, predicted, average="macro"))
    assert scores["hamming_loss"] == pytest.approx(metrics.hamming_loss(gold, predicted))
    assert scores["subset_accuracy"] == pytest.approx(metrics.accuracy_score(gold, predicted))
    assert scores["labels"]["b,c"]["recall"] == pytest.approx(
        metrics.recall_score(gold[:, 1], predicted[:, 1])
    )
    table = cli("multilabel", "eval", "-m", model, test).out
    assert f"{scores['micro_f1']:.4f}" in table
    assert "\x1b" not in table


@pytest.mark.plot
def test_libsvm_with_unlabelled_rows_dev_rows_rules_and_a_plot(cli, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train", "more", "dev"]):
        dump_svmlight_file(*sample(50, seed), name, multilabel=True)
    with (tmp_path / "dev").open("a") as stream:
        stream.write("7 20:1\n")
    (tmp_path / "rules.toml").write_text("[labels_per_row]\nmin = 1\nmax = 1\n")
    options = ["--unlabeled", "more", "--dev", "dev", "--constraints", "rules.toml", "--plot", "rounds.svg"]
    trained = cli("multilabel", "train", "train", "-o", "m", *options)
    assert "round 10 (smoothed features" in trained.err
    assert "held-out macro-F1" in (tmp_path / "rounds.svg").read_text()
    lines = cli("multilabel", "predict", "-m", "m", "dev", "--json").out.splitlines()
    assert [len(json.loads(line)["labels"]) for line in lines] == [1] * 51
    scored = cli("multilabel", "eval", "-m", "m", "dev", "--json")
    assert json.loads(scored.out)["labels"]["7"] == {"precision": 0, "recall": 0, "f1": 0, "support": 1}
    assert "never saw" in scored.err


def test_a_model_fitted_on_arrays_reads_columns_by_position(cli, tmp_path):
    MultiLabelCRF(C=16).fit(*sample(60)).save(tmp_path / "m")
    scored = cli(
        "multilabel", "eval", "-m", tmp_path / "m", write_csv(tmp_path / "test.csv", 50, 2), "--json"
    )
    assert json.loads(scored.out)["micro_f1"] > 0.8


@pytest.mark.parametrize("name", ["empty.csv", "empty.svm", "empty.arff"])
def test_an_empty_file_cannot_train_and_predicts_nothing(cli, model, tmp_path, name):
    (tmp_path / name).touch()
    assert cli("multilabel", "predict", "-m", model, tmp_path / name)[:2] == (0, b"")
    refused = cli("multilabel", "train", tmp_path / name, "-o", tmp_path / "other")
    assert (refused.status, "no rows" in refused.err) == (1, True)


def test_faults_come_before_training(cli, tmp_path):
    training = write_csv(tmp_path / "train.csv", 20, 0)
    (tmp_path / "rules.toml").write_text("[[share]]\nlabel = 'x'\nmin = 0.1\n")
    for options, message in [
        (["-o", tmp_path / "absent/m"], "does not exist"),
        (["-o", tmp_path / "m", "--constraints", tmp_path / "rules.toml"], "no label 'x'"),
        (["-o", tmp_path / "m", "--plot", tmp_path / "plot.doc"], ".png"),
    ]:
        refused = cli("multilabel", "train", training, "--labels", 3, *options)
        assert (refused.status, message in refused.err, "round" in refused.err) == (1, True, False)
