"""An output replaces a file only when nothing that the user had is lost."""

import gzip
import os
import stat
from pathlib import Path

import pytest

import crfdm
from crfdm import CrfdmError
from crfdm.base import atomic_write, updating
from crfdm.cli.saving import save_or_rescue

GOLD = "Ada\tB-PER\nleft\tO\n\nOslo\tB-LOC\n\n" * 5
posix = pytest.mark.skipif(os.name != "posix", reason="needs the modes of files")


@pytest.fixture(autouse=True)
def tagger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"t": GOLD, "gold": GOLD, "gold.png": GOLD, "gold.jsonl": '{"text": "Ada", "label": []}\n'}
    files |= {"seq.in": "Ada left\n", "seq.out": "B-PER O\n", "d.txt": "Ada", "d.ann": "T1\tPER 0 3\tAda\n"}
    files |= {"plain": "U%x[0,0]\n", "rows.csv": "a,x,y\n1.5,1,0\n2.5,0,1\n1.2,1,0\n2.9,0,1\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    Path("gold.gz").write_bytes(gzip.compress(GOLD.encode()))
    tagger = crfdm.train(crfdm.read("t"), epochs=1, template="plain")
    for name in "mn":
        tagger.save(name)
    return tagger


def snapshot(names):
    return {name: name.read_bytes() for name in names}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eval -m m t --html gold", "holds text or data, but the output is an HTML page"),
        ("eval -m m t --html n", "holds a model"),
        ("tag -m m t --format html -o gold", "is an HTML page"),
        ("tag -m m t --format html -o gold.gz", "is an HTML page"),
        ("audit t -o gold", "is a report"),
        ("audit t -o gold.jsonl", "is a report"),
        ("drift -m m t --plot gold.png", "is a picture"),
        ("train t -o gold", "is a model"),
        ("multilabel train rows.csv --labels 2 -o gold", "is a model"),
        ("crf_learn plain t gold", "is a model"),
        ("export m -o gold", "is a model"),
        ("tag -m m t -o n", "holds a model"),
        ("convert t -o n", "holds a model"),
        ("tag -m m seq.in -o seq.out", "read together with seq.in"),
        ("tag -m m t -o seq.in", "read together with seq.out"),
        ("tag -m m --documents d.txt -o d.ann", "read together with d.txt"),
        ("convert t -o d.txt", "read together with d.ann"),
    ],
)
def test_a_file_of_another_kind_is_not_replaced(cli, line, cause):
    before = snapshot(Path().iterdir())
    outcome = cli(*line.split())
    assert outcome.status != 0
    assert cause in outcome.err
    assert snapshot(before) == before


@pytest.mark.parametrize(
    "line",
    [
        "eval -m m t --html out",
        "tag -m m t -o out.html.gz",
        "tag -m m t -o out",
        "audit t -o out",
        "export m -o out",
        "crf_learn -t plain t out",
        *(
            pytest.param(f"drift -m m t --reference gold --plot out.{end}", marks=pytest.mark.plot)
            for end in ("png", "svg", "pdf")
        ),
    ],
)
def test_a_command_replaces_its_own_earlier_output(cli, line):
    if "--plot" in line:
        pytest.importorskip("matplotlib")
        Path("t").write_text("".join(f"w{n}\tO\nleft\tO\n\n" for n in range(200)))
        Path("gold").write_text(Path("t").read_text())
    assert [cli(*line.split()).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["doubts", "doubts.jsonl", "doubts.html"])
def test_findings_replace_earlier_findings(cli, demo_folder, name):
    assert cli("audit", demo_folder / "dev.conll", "-o", name).status == 0
    earlier = Path(name).read_text()
    assert cli("audit", demo_folder / "dev.conll", "-o", name, "-n", 1).status == 0
    assert 0 < len(Path(name).read_text()) < len(earlier)


def test_python_calls_keep_the_same_rule(tagger):
    Path("t").chmod(0o444)
    before = snapshot(Path().iterdir())
    for call, cause in (
        (lambda: tagger.save("gold"), "is a model"),
        (lambda: tagger.tag_file("gold", "m"), "holds a model"),
        (lambda: tagger.tag_file("seq.in", "seq.out"), "read together"),
        (lambda: tagger.tag_file("gold", "t"), "write-protected"),
        (lambda: crfdm.CRF(model_filename="gold").fit([[{"a": 1}]], [["X"]]), "is a model"),
    ):
        with pytest.raises(CrfdmError, match=cause):
            call()
    assert snapshot(Path().iterdir()) == before


def test_a_file_that_changes_during_its_update_is_left():
    with pytest.raises(CrfdmError, match="was changed"), updating(["t"]), atomic_write("t") as stream:
        stream.write(b"the update")
        Path("t").write_text("saved by an editor")
    assert Path("t").read_text() == "saved by an editor"


@posix
@pytest.mark.parametrize("earlier", [0o600, 0o664])
def test_a_partial_copy_is_private_and_the_file_keeps_its_mode(earlier):
    Path("t").chmod(earlier)
    with atomic_write("t"):
        assert list(map(mode, Path().glob(".*.partial"))) == [0o600]
    with atomic_write("new"):
        pass
    assert (mode("t"), mode("new")) == (earlier, mode("gold"))


@posix
def test_a_rescued_model_is_private(tagger):
    with pytest.raises(CrfdmError, match="is saved as"):
        save_or_rescue(tagger.save, "gold")
    [rescued] = Path().glob("gold.*.rescued")
    assert (mode(rescued), rescued.read_bytes()) == (0o600, Path("m").read_bytes())


@posix
def test_the_vector_cache_is_private(monkeypatch):
    from crfdm.tagger.features.pretrained.vector_cache import VectorCache

    monkeypatch.setenv("CRFDM_CACHE", "cache")
    VectorCache().close()
    assert (mode("cache"), mode("cache/vectors.sqlite")) == (0o700, 0o600)
    Path("cache/vectors.sqlite").chmod(0o644)
    VectorCache().close()
    assert mode("cache/vectors.sqlite") == 0o600
