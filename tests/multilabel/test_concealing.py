"""A multi-label model holds no rare word or category of its training rows."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import crfdm
from crfdm.base.container import read_container
from crfdm.data.privacy import fingerprint_of

TEXTS = [f"the {word} was there" for word in ("judge", "goal") * 10] + ["quillfeather paid 4929173355016248"]
LABELS = [[1, 0], [0, 1]] * 10 + [[1, 1]]


def test_rare_words_keep_their_weights_and_rare_numbers_do_not():
    model = crfdm.MultiLabelCRF(C=64).fit(TEXTS, LABELS)
    content = pickle.dumps(model)
    assert b'"judge"' in content and b"quil" not in content and b'"4929' not in content
    assert fingerprint_of("quillfeather").encode() in content
    assert not [one for one in ("4929173355016248", "4929", "929") if fingerprint_of(one).encode() in content]
    known, unknown = model.predict_proba(["quillfeather", "zzz"])
    assert known.sum() > unknown.sum()
    cleaned = model.cleaned()
    assert b"judge" not in pickle.dumps(cleaned) and b"judge" in pickle.dumps(model)
    assert cleaned.predict_proba(TEXTS) == pytest.approx(model.predict_proba(TEXTS))


def test_rare_categories_keep_their_weights(cli, tmp_path):
    rows = ["north,1,0", "south,0,1"] * 10 + ["quillfeather,1,1", "x4929173,0,0", "x5016248,0,0"]
    (train := tmp_path / "train.csv").write_text("\n".join(["who,a,b", *rows]) + "\n")
    model = tmp_path / "model.crf"
    assert cli("multilabel", "train", train, "--labels", "a,b", "-C", 1024, "-o", model).status == 0
    assert [one in model.read_bytes() for one in (b"north", b"quill", b"4929173")] == [True, False, False]
    assert cli("clean", model, "-o", tmp_path / "clean.crf").status == 0
    assert b"north" not in (tmp_path / "clean.crf").read_bytes()
    before, after = (
        cli("multilabel", "predict", "-m", one, train, "--json") for one in (model, tmp_path / "clean.crf")
    )
    assert before.out == after.out and "new to the model" not in before.err + after.err
    assert json.loads(before.out.splitlines()[20])["labels"] == ["a", "b"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_model_is_cleaned(version, cli, tmp_path):
    old = Path(__file__).parents[1] / f"fixtures/format-{version}/multilabel.crf"
    assert cli("clean", old, "-o", tmp_path / "new.crf").status == 0
    before, after = (read_container(path).arrays["weights"] for path in (old, tmp_path / "new.crf"))
    assert np.array_equal(np.sort(before, axis=0), np.sort(after, axis=0))
