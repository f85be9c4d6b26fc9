import shlex

import pytest

import crfdm


def rows(outcome):
    """F1 by the last words of each row."""
    assert outcome.status == 0, outcome.err
    return {line[23:]: float(line[:6]) for line in outcome.out.splitlines() if line[3:4] == "."}


def test_folds_are_held_out_runs_of_sentences(cli, demo):
    corpus = crfdm.read(demo / "dev.conll")
    first, second = corpus[: len(corpus) // 2], corpus[len(corpus) // 2 :]
    predicted = crfdm.train(second, epochs=2).tag(first) + crfdm.train(first, epochs=2).tag(second)
    scores = rows(cli("tune", demo / "dev.conll", "--folds", 2, "--epochs", "1,2", "-f", 1))
    assert list(scores) == ["the defaults", "--epochs 1 -f 1", "--epochs 2 -f 1"]
    assert scores["--epochs 2 -f 1"] == pytest.approx(100 * crfdm.score(corpus, predicted).f1, abs=0.006)


def test_the_advised_command_gives_the_best_score(cli, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("tune", demo / "dev.conll", "--dev", demo / "test.conll", "--seed", 3)
    assert cli(*shlex.split(outcome.out.splitlines()[-1])[1:]).status == 0
    assert f"F1 {max(rows(outcome).values()):.2f}" in cli("eval", "-m", "tuned.crf", demo / "test.conll").out


def test_a_line_that_holds_the_answer_earns_its_keep(cli, write):
    text = "".join(f"w{n} {n % 3} T{n % 3}\n\n" for n in range(60))
    outcome = cli("tune", write("f", text), "-t", write("t", "U0:%x[0,0]\nU1:%x[0,1]\n"), "--lines")
    assert rows(outcome)["1   U0:%x[0,0]"] == 100
    assert "clearly help: 2. Lines that clearly hurt: none." in outcome.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--folds", 1], "at least 2"),
        (["--folds", 99], "lower --folds"),
        (["--dropout", "0,7"], "dropout must"),
    ],
)
def test_bad_settings_are_refused_before_any_training(cli, demo, words, message):
    outcome = cli("tune", demo / "dev.conll", *words)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
