import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import crfdm
from crfdm.tagger.tagger import chain_of

TRAIN = "Ana B-PER\nsaw O\nSan B-LOC\nRemo I-LOC\n\nBo B-PER\nleft O\n\nRome B-LOC\n"


@pytest.fixture
def small(tmp_path):
    (tmp_path / "t").write_text("Uw:%x[0,0]\nBw:%x[0,0]\nB\n")
    (tmp_path / "train").write_text(TRAIN)
    crfdm.train(crfdm.read(tmp_path / "train"), template=tmp_path / "t", inner="bio").save(tmp_path / "m")
    return tmp_path / "m"


def test_the_overview_has_training_transitions_and_features(cli, small):
    overview = json.loads(cli("inspect", small, small.with_name("train"), "--json", "--top", 50).out)
    assert overview["model"].items() >= {"sentences": 3, "tokens": 7, "scheme": "IOB2, learnt as BIO"}.items()
    steps = [(step["before"], step["after"]) for step in overview["transitions"]]
    assert ("B-LOC", "I-LOC") in steps
    assert ("O", "I-LOC") not in steps
    people = [row["feature"] for row in overview["features"]["PER"] if row["feature"].startswith("U")]
    assert set(people) == {"Uw:Ana", "Uw:Bo"}
    assert {"state": "B-LOC > I-LOC", "feature": "Bw:Remo"}.items() <= next(
        row for row in overview["features"]["LOC"] if row["feature"] == "Bw:Remo"
    ).items()
    text = cli("inspect", small, small.with_name("train"), "--label", "PER").out
    assert "Uw:Ana" in text
    assert "Uw:Rome" not in text


def test_the_template_can_be_printed(cli, small):
    assert cli("inspect", small, "--template").out == "Uw:%x[0,0]\nBw:%x[0,0]\nB\n"
    saved = small.with_name("saved.template")
    assert "add --template" in cli("inspect", small, "-o", saved).err
    assert cli("inspect", small, "--template", "-o", saved).status == 0
    assert saved.read_bytes() == b"Uw:%x[0,0]\nBw:%x[0,0]\nB\n"


@pytest.mark.parametrize("token", range(3))
def test_an_explanation_equals_enumeration(small, token):
    model = replace(chain_of(small), bias=np.array([0.1, -0.2, 0.3, 0.2], np.float32), temperature=2.0)
    sentence = crfdm.Corpus.from_sentences([["Ana", "San", "Remo"]])
    [(_, unary, edges)] = model.scores_in_blocks(sentence)
    paths = np.array(list(product(range(4), repeat=3)))
    totals = np.array([sum(unary[range(3), p]) + edges[1, p[0], p[1]] + edges[2, p[1], p[2]] for p in paths])
    kinds = model.codec.state_type[paths[:, token]]
    alike = kinds == kinds[totals.argmax()]

    [why] = crfdm.Tagger(model).explain(sentence, sentence.tokens[0][token])
    assert why.gap == pytest.approx(totals.max() - totals[~alike].max(), abs=1e-5)
    assert sum(reason.weight for reason in why.reasons) == pytest.approx(why.gap, abs=1e-5)
    assert why.probability == pytest.approx(
        np.exp(totals / 2)[alike].sum() / np.exp(totals / 2).sum(), abs=1e-4
    )


def test_a_token_is_named_by_word_or_line(cli, small, tmp_path):
    by_word = cli("inspect", small, "--text", "Ana saw San Remo", "--token", "San", "--versus", "PER")
    assert by_word.out.startswith("San is B-LOC")
    assert "Uw:San" in by_word.out
    assert cli("inspect", small, tmp_path / "train", "--line", 3, "--versus", "PER").out == by_word.out
    entities = json.loads(cli("inspect", small, "--text", "Ana saw San Remo", "--json").out)
    assert [why["token"] for why in entities] == [0, 2]


def test_python_gives_what_the_command_prints(cli, small):
    tagger = crfdm.load(small)
    overview = tagger.inspect("PER", top=2)
    assert list(overview.features) == ["PER"]
    assert cli("inspect", small, "--label", "PER", "--top", 2).out == f"{overview}\n"
    ana, san = tagger.explain("Ana saw San Remo", top=1)
    assert (ana.labels[ana.token], san.labels[san.token]) == ("B-PER", "B-LOC")
    assert cli("inspect", small, "--text", "Ana saw San Remo", "--top", 1).out == f"{ana}\n\n{san}\n"
    printed = json.loads(cli("inspect", small, "--text", "Ana saw San Remo", "--json").out)
    assert printed == [ana.to_dict(), json.loads(san.to_json())]
    [against] = tagger.explain([["Ana", "saw", "San", "Remo"]], "San", versus="PER")
    assert against.rival[2] == "B-PER"


def test_many_states_are_listed_rather_than_tabulated(cli, tmp_path):
    (tmp_path / "pos").write_text("".join(f"w\x1b{n} T{n}\n" for n in range(20)))
    crfdm.train(crfdm.read(tmp_path / "pos")).save(tmp_path / "m")
    out = cli("inspect", tmp_path / "m").out
    assert "most favoured transitions" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--label", "ORG"], "no label 'ORG'; it has O, LOC, PER"),
        (["--text", "Ana", "--token", "Cy"], "no token 'Cy'"),
        (["--text", "Ana", "--versus", "I-LOC"], "no other reading as I-LOC"),
        (["--text", ""], "no entity"),
        (["--token", "Ana"], "--text"),
        (["--top", "0"], "at least 1"),
    ],
)
def test_bad_requests_get_one_message(cli, small, words, message):
    outcome = cli("inspect", small, *words)
    assert outcome.status == 1
    assert message in outcome.err
