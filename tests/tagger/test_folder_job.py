import gzip
import os
import shutil
from pathlib import Path

import pytest

import crfdm
from crfdm.tagger import folder_job
from crfdm.tagger.block_job import TaggingJob


@pytest.fixture(scope="module")
def models(tmp_path_factory, demo_folder):
    folder, corpus = tmp_path_factory.mktemp("models"), crfdm.read(demo_folder / "dev.conll")
    for seed, name in enumerate(("model", "other")):
        crfdm.train(corpus, epochs=1, seed=seed).save(folder / name)
    return folder


@pytest.fixture(autouse=True)
def _corpus(tmp_path, monkeypatch, demo_folder, models):
    shutil.copytree(models, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    shutil.copy(demo_folder / "dev.conll", "in/a.tsv")
    Path("in/deep/b.conll.gz").write_bytes(gzip.compress((demo_folder / "test.conll").read_bytes()))
    Path("in/c.jsonl").write_text('{"text": "We flew to Oslo."}\n')


def files(folder="out"):
    found = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".crfdm")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.mark.parametrize("task_bytes", [2**23, 100])
def test_each_output_is_what_tagging_its_file_alone_gives(cli, monkeypatch, task_bytes):
    monkeypatch.setattr(folder_job, "_TASK_BYTES", task_bytes)
    assert "tagged 3 files" in cli("tag", "-m", "model", "in", "-o", "out/", "--threads", 2).err
    written = files()
    written["deep/b.conll.gz"] = gzip.decompress(written["deep/b.conll.gz"])
    assert written == {name: cli("tag", "-m", "model", f"in/{name}").data for name in files("in")}


def test_another_format_adds_its_extension(cli):
    Path("out").mkdir()
    crfdm.load("model").tag_file("in", Path("out"), format="jsonl")
    assert sorted(files()) == ["a.tsv.jsonl", "c.jsonl", "deep/b.conll.jsonl.gz"]
    assert "skipped 3" in cli("tag", "-m", "model", "in", "-o", "out", "--format", "jsonl").err


def test_a_second_run_does_only_what_is_missing_or_changed():
    tagger = crfdm.load("model")
    tagger.tag_file("in", "out/")
    whole = files()
    Path("out/a.tsv").rename("out/.a.tsv.0123abcd.partial")  # as a killed process leaves it
    Path("out/.z.tsv.0123abcd.partial").write_bytes(b"another run's")
    for name in ("c.jsonl", "deep/b.conll.gz"):
        Path("out", name).write_bytes(b"kept")
    os.utime("out/c.jsonl", (0, 0))
    tagger.tag_file("in", "out/")
    assert files() == whole | {"deep/b.conll.gz": b"kept", ".z.tsv.0123abcd.partial": b"another run's"}


def test_an_interrupted_file_is_not_finished(cli, monkeypatch):
    def interrupt(job, block):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TaggingJob, "__call__", interrupt)
        assert cli("tag", "-m", "model", "in", "-o", "out/").status == 130
    assert files() == {}
    assert "tagged 3 files" in cli("tag", "-m", "model", "in", "-o", "out/").err


def test_a_bad_file_stops_no_other_and_is_tried_again(cli):
    Path("in/bad.tsv").write_bytes(Path("in/a.tsv").read_bytes() + b"\xff\n")
    outcome = cli("tag", "-m", "model", "in", "-o", "out/")
    assert (outcome.status, len(files())) == (1, 3)
    assert "1 file could not be tagged" in outcome.err
    assert "bad.tsv:372: this is not utf-8" in outcome.err
    shutil.copy("in/a.tsv", "in/bad.tsv")
    assert "tagged 1 file into" in cli("tag", "-m", "model", "in", "-o", "out/").err


def test_a_files_warnings_reach_the_caller():
    Path("few.tsv").write_text("to O\nOslo I-LOC\n")
    with pytest.warns(crfdm.CrfdmWarning, match="few.tsv:2"):
        crfdm.load("model").tag_file("few.tsv", "out/", keep_labels=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-m other in -o out", "not tagged with this model"),
        ("-m model in -o out --confidence", "not tagged with this model"),
        ("-m model in/c.jsonl -o in/deep", "not tagged with this model"),
        ("-m model in -o in/", "inside the other"),
        ("-m model in -o in/new/", "inside the other"),
        ("-m model out/a.tsv -o out", "inside the other"),
        ("-m model in out/a.tsv -o new/", "the same name"),
        ("-m model in a.tsv.conll -o new/", "the same name"),
        ("-m model -o new/", "standard input has no name"),
        ("-m model absent -o new/", "No such file"),
        ("-m model in -o absent/new/", "No such file"),
        ("-m model in -o model/", "model"),
        ("-m model in -o new/ --constraints a.tsv.conll", "must be one file"),
        ("-m model in -o new/ --format html --nbest 2", "shows entities alone"),
    ],
)
def test_what_would_mix_or_lose_files_is_refused(cli, words, message):
    cli("tag", "-m", "model", "in", "-o", "out/")
    Path("a.tsv.conll").write_text("a\n")
    before, outcome = files("."), cli("tag", *words.split())
    assert (outcome.status, files(".")) == (1, before)
    assert message in outcome.err
    assert not Path("new").exists()
