import gzip
import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import crfdm
from crfdm.base import locking
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.tagger.files import folder_job
from crfdm.tagger.files.block_job import TaggingJob
from crfdm.tagger.tagger import chain_of

NOT_FOUND = "No such file" if os.name == "posix" else "absent"  # Windows has its own words.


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
    monkeypatch.setattr(folder_job, "_BATCH_BYTES", task_bytes)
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
    Path("out/c.jsonl").write_bytes(b"corrected")
    os.utime("in/c.jsonl", (2**31 - 1, 2**31 - 1))
    tagger.tag_file("in", "out/")
    assert files() == whole | {"c.jsonl": b"corrected", ".z.tsv.0123abcd.partial": b"another run's"}


def tag(cli, source="in"):
    return cli("tag", "-m", "model", source, "-o", "out/")


def change(name="in/c.jsonl"):
    """Give a file other words, but the same size and time."""
    status = Path(name).stat()
    Path(name).write_text(Path(name).read_text().replace("Oslo", "Rome"))
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_input_is_known_by_its_bytes(cli):
    tag(cli)
    change()
    assert "tagged 1 file into" in tag(cli).err
    assert b"Rome" in files()["c.jsonl"]


def test_both_files_of_a_pair_are_its_input(cli):
    Path("pair").mkdir()
    Path("pair/d.txt").write_text("to Oslo")
    Path("pair/d.ann").touch()
    tag(cli, "pair")
    change("pair/d.txt")
    tag(cli, "pair")
    assert b"to Rome" in files()["d.ann.jsonl"]


def test_a_corrected_output_is_not_replaced(cli):
    tag(cli)
    Path("out/c.jsonl").write_text("corrected")
    change()
    outcome = tag(cli)
    assert (outcome.status, files()["c.jsonl"]) == (1, b"corrected")
    assert "c.jsonl: this file is not as it was written" in outcome.err


def test_another_inputs_output_is_not_replaced_but_inputs_may_move(cli):
    tag(cli)
    Path("out/a.tsv").write_text("corrected")
    before = files()
    shutil.copytree("in", "feb")
    change("feb/c.jsonl")
    outcome = tag(cli, "feb")
    assert (outcome.status, files()) == (1, before)
    assert f"this is the output of {Path('in/c.jsonl').absolute()}" in outcome.err
    shutil.rmtree("in")
    assert (tag(cli, "feb").status, files()["a.tsv"]) == (0, b"corrected")
    assert b"Rome" in files()["c.jsonl"]


@pytest.mark.skipif(os.name != "posix", reason="replaces a file that is open")
def test_an_input_that_changes_meanwhile_gets_no_output(cli, monkeypatch):
    usual = TaggingJob.__call__

    def saving_again(job, block):
        Path("new").write_text('{"text": "Rome"}\n')
        Path("new").replace("in/c.jsonl")
        return usual(job, block)

    with monkeypatch.context() as patch:
        patch.setattr(TaggingJob, "__call__", saving_again)
        assert "changed while it was being tagged" in tag(cli, "in/c.jsonl").err
    assert files() == {}
    tag(cli, "in/c.jsonl")
    assert b"Rome" in files()["c.jsonl"]


def test_the_output_of_a_deleted_input_is_named(cli):
    tag(cli)
    assert "warning" not in tag(cli, "in/a.tsv").err
    Path("in/c.jsonl").unlink()
    assert "c.jsonl: kept 1 output whose input has since changed or gone" in tag(cli).err


def test_outputs_that_a_killed_run_did_not_record_are_taken_up(cli):
    tag(cli)
    whole, journal = files(), Path("out/.crfdm")
    journal.write_bytes(journal.read_bytes()[:50])
    assert (tag(cli).status, files()) == (0, whole)
    assert "skipped 3" in tag(cli).err


def test_every_part_of_a_model_tells_it_from_another():
    model = chain_of(crfdm.load("model"))
    crfdm.Tagger(model).tag_file("in", "out/")
    for other in (replace(model, temperature=9.0), replace(model, tokenizer_rules=TokenizerRules())):
        with pytest.raises(crfdm.CrfdmError, match="not tagged with this model"):
            crfdm.Tagger(other).tag_file("in", "out/")


def test_a_model_is_the_same_once_it_is_saved(cli):
    tagger = crfdm.train(crfdm.read("in/a.tsv"), epochs=1)
    tagger.tag_file("in", "out/")
    tagger.save("model")
    assert "skipped 3" in tag(cli).err


def test_a_second_run_waits_for_the_first(monkeypatch):
    waiting = threading.Event()
    monkeypatch.setattr(locking.log, "info", lambda *_: waiting.set())
    second = threading.Thread(target=crfdm.load("model").tag_file, args=["in", "out/"])
    Path("out").mkdir()
    with locking.locked(Path("out")):
        second.start()
        assert waiting.wait(60)
        assert not Path("out/.crfdm").exists()
    second.join()
    assert len(files()) == 3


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
        ("-m model absent -o new/", NOT_FOUND),
        ("-m model in -o absent/new/", NOT_FOUND),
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
