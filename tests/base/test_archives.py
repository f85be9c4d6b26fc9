import unicodedata
import zipfile

import pytest

import crfdm
from crfdm.base import limits
from tests.io.formats.samples import FILES, TAG_NAMES, written

ROWS = "Ada\tB-PER\nleft\tO\n"


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, text in members:
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("format", FILES)
def test_an_archive_reads_as_its_folder_does(tmp_path, format):
    members = [(f"set/{name}", text) for name, text in FILES[format].items()]
    clutter = [("__MACOSX/set/._a", "\0"), ("README.md", "# A set"), ("empty/", "")]
    found = crfdm.read(zipped(tmp_path / "a.ZIP", members + clutter), tag_names=TAG_NAMES)
    expected = crfdm.read(written(format, tmp_path / "set"), tag_names=TAG_NAMES)
    assert (found.tokens, found.labels) == (expected.tokens, expected.labels)


def test_a_member_or_a_folder_of_an_archive_can_be_named(tmp_path):
    path = zipped(
        tmp_path / "a.zip", [("train\\b.conll", "Bo\tO\n"), ("train/a.conll", ROWS), ("test", "x\n")]
    )
    assert crfdm.read(path / "train").tokens == [["Ada", "left"], ["Bo"]]
    assert crfdm.read(path / "train" / "b.conll").tokens == [["Bo"]]
    with pytest.raises(crfdm.CrfdmError, match=r"a\.zip.test:1: 1 column"):
        crfdm.read(path)
    with pytest.raises(crfdm.CrfdmError, match="the archive has no such file"):
        crfdm.read(path / "dev")
    assert crfdm.read(zipped(path, [("dev", ROWS)]) / "dev").tokens == [["Ada", "left"]]


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_name_from_a_mac_is_the_name_that_one_types(tmp_path, is_declared):
    stored = unicodedata.normalize("NFD", name := "Αρχείο/שמות.conll")
    stand_in = stored if is_declared else "x" * len(stored.encode())  # zipfile declares all but ASCII.
    path = zipped(tmp_path / "a.zip", [(stand_in, ROWS)])
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), stored.encode()))
    assert crfdm.read(path / name).tokens == crfdm.read(path / "Αρχείο").tokens == [["Ada", "left"]]


def test_spans_that_overlap_are_converted_from_an_archive(cli, tmp_path):
    record = '{"text": "Bank of Oslo", "label": [[0, 12, "ORG"], [8, 12, "LOC"]]}\n'
    found = cli("convert", zipped(tmp_path / "a.zip", [("a.jsonl", record)]))
    assert '"ORG"' in found.out and '"LOC"' in found.out


@pytest.mark.parametrize("name", ["../a.conll", "/a.conll", "C:\\a.conll", "a/../../b", "a/" * 40 + "b"])
def test_a_path_that_leaves_the_archive_is_refused(tmp_path, name):
    with pytest.raises(crfdm.CrfdmError, match="leads out of the archive"):
        crfdm.read(zipped(tmp_path / "a.zip", [(name, ROWS)]))


def test_limits_and_faults_of_an_archive_are_named(tmp_path, monkeypatch):
    def refused(cause, path):
        with pytest.raises(crfdm.CrfdmError, match=cause):
            crfdm.read(path)

    refused("two files are named", zipped(tmp_path / "twice.zip", [("a/b", ROWS), ("a\\b", ROWS)]))
    refused("other than Deflate", zipped(tmp_path / "bz.zip", [("a", ROWS)], zipfile.ZIP_BZIP2))
    refused("no file to read", zipped(tmp_path / "none.zip", []))
    whole = zipped(tmp_path / "whole.zip", [("a", ROWS)], zipfile.ZIP_STORED).read_bytes()
    refused("a.zip: this is a zip archive", zipped(tmp_path / "outer.zip", [("a.zip", whole)]))
    for name, data in {"cut.zip": whole[:-30], "changed.zip": whole.replace(b"Ada", b"Eve")}.items():
        (tmp_path / name).write_bytes(data)
        refused("not a whole zip archive", tmp_path / name)
    flags = whole.index(b"PK\x01\x02") + 8
    (tmp_path / "locked.zip").write_bytes(whole[:flags] + b"\1" + whole[flags + 1 :])
    refused("password", tmp_path / "locked.zip")
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 1000)
    refused("200 times its size", zipped(tmp_path / "bomb.zip", [("a", "\n" * 10**6)]))
    monkeypatch.setattr(limits, "ARCHIVE_FILES", 1)
    refused("more files than the limit", zipped(tmp_path / "many.zip", [("a", ROWS), ("b", ROWS)]))
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10)
    refused("read whole", tmp_path / "whole.zip")


def test_an_archive_is_not_replaced_by_what_was_read_from_it(cli, tmp_path):
    before = (path := zipped(tmp_path / "a.zip", [("a.conll", ROWS)])).read_bytes()
    for source in (path, path / "a.conll"):
        assert cli("convert", source, "--format", "conll", "-o", path).status
    assert path.read_bytes() == before
