import gzip
from importlib.resources import files

import numpy as np
import pytest

import crfdm

DEMO = files("crfdm") / "demo_corpus"
TEMPLATE = "U0:%x[0,0]\nu1:%x[-1,0]\n*2:%x[+1,0]\nB\n"


@pytest.fixture
def exported(cli, tmp_path):
    def run(*flags, template=TEMPLATE, train=DEMO / "train.conll"):
        (tmp_path / "template").write_text(template)
        flags = ("--epochs", 2, "--names", "all", *flags)
        cli("train", train, "-t", tmp_path / "template", "-o", tmp_path / "ours", *flags)
        return cli("export", tmp_path / "ours", "-o", tmp_path / "text")

    return run


@pytest.mark.parametrize("inner", ["bioes", "bio", "none"])
@pytest.mark.parametrize("template", [TEMPLATE, "U\nU0:%x[0,0]\nU1:%x[-1,0]\n"])
def test_an_exported_model_gives_the_same_labels(inner, template, exported, cli, tmp_path):
    assert exported("--inner", inner, template=template)[::2] == (0, "")
    cli("crf_learn", "-C", tmp_path / "text", tmp_path / "binary")
    expected = cli("tag", "-m", tmp_path / "ours", DEMO / "test.conll").data.split()
    assert b"I-PER" in expected
    for command in ("crf_test", "tag"):
        assert cli(command, "-m", tmp_path / "binary", DEMO / "test.conll").data.split() == expected


def test_it_gives_the_same_probabilities(exported, tmp_path):
    exported()
    ours, theirs = (
        crfdm.load(tmp_path / name).marginals([["Anna", "left", "Rome"]])[0] for name in ("ours", "text")
    )
    np.testing.assert_allclose(
        *([token[label] for token in tokens for label in ours[0]] for tokens in (ours, theirs)), atol=1e-5
    )


def test_it_reads_the_training_files_own_columns(exported, cli, tmp_path):
    (tmp_path / "train").write_text("1 a X\n2 b Y\n\n1 b Y\n2 a X\n")
    exported("--columns", 1, template="U:%x[0,0]\n", train=tmp_path / "train")
    assert cli("crf_test", "-m", tmp_path / "text", stdin="7 b\n8 a\n").out == "7\tb\tY\n8\ta\tX\n\n"


@pytest.mark.parametrize(("scheme", "warns"), [("BILOU", False), ("IOE2", True)])
def test_other_schemes_keep_their_labels_or_warn(scheme, warns, exported, cli, tmp_path):
    (tmp_path / "train").write_bytes(cli("convert", DEMO / "train.conll", "--scheme", scheme).data)
    assert ("--inner none" in exported(train=tmp_path / "train").err) == warns
    ours, theirs = (
        cli(*words, DEMO / "test.conll").data.split()
        for words in (["tag", "-m", tmp_path / "ours"], ["crf_test", "-m", tmp_path / "text"])
    )
    assert (ours != theirs) == warns


def test_outputs_are_compressed_if_their_names_say_so(exported, cli, tmp_path):
    exported()
    for words in (["export", tmp_path / "ours"], ["crf_test", "-m", tmp_path / "text", DEMO / "dev.conll"]):
        cli(*words, "-o", out := tmp_path / f"{words[0]}.gz")
        assert gzip.decompress(out.read_bytes()) == cli(*words).data != b""


def test_the_macro_that_prevents_it_is_named(exported, tmp_path):
    outcome = exported(template="U0:%x[0,0]\nU1:%suffix[0,0,3]\n")
    assert (outcome.status, (tmp_path / "text").exists()) == (1, False)
    assert "CRF++ has no macro %suffix[0,0,3]" in outcome.err


def test_no_feature_holds_a_blank_at_which_crfpp_would_cut_it(exported, cli, tmp_path):
    exported(template="U:word is=%x[ 0,0]\nU:word\tbefore=%x[-1,0]\nB \n")
    dictionary = (tmp_path / "text").read_bytes().split(b"\n\n")[3].splitlines()
    assert {len(line.split()) for line in dictionary} == {2}
    ours, theirs = (cli("tag", "-m", tmp_path / name, DEMO / "test.conll").out for name in ("ours", "text"))
    assert ours == theirs


def test_features_that_escaping_would_merge_are_refused(exported):
    outcome = exported(template="U:a b%x[0,0]\nU:a\\sb%x[0,0]\n")
    assert (outcome.status, "two of these features the same" in outcome.err) == (1, True)
