import gzip
import io
import pickle
import sqlite3
import sys
import tarfile
import zipfile
import zlib

import pytest

import crfdm
from crfdm.base.binary_files import check_is_text


def zipped(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "<a/>")
    return data.getvalue()


def tarred():
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("train.conll"))
    return data.getvalue()


def database():
    (connection := sqlite3.connect(":memory:")).execute("create table notes (text)")
    data = connection.serialize()
    connection.close()
    return data


FILES = {
    "a Word document": zipped("[Content_Types].xml", "_rels/.rels", "word/document.xml"),
    "a PowerPoint presentation": zipped("[Content_Types].xml", "ppt/presentation.xml"),
    "a zip archive": zipped("notes/a.txt", "xl/b.txt"),
    "a file of PyTorch's": zipped("archive/data.pkl"),
    "an old Office file": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(40),
    "a PDF file": b"%PDF-1.7\n1 0\n",
    "an RTF file": b"{\\rtf1 O\n",
    "a Python pickle": pickle.dumps([("Ada left", {"entities": []})]),
    "a SQLite database": database(),
    "a tar archive": tarred(),
    "a compressed file": gzip.compress(b"Ada B-PER\n"),
    "a picture": b"\x89PNG\r\n\x1a\n",
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("name", ["a.dat", "a.csv", "a.jsonl"])
def test_a_file_that_is_not_text_is_named_whatever_it_is_called(tmp_path, kind, name):
    (path := tmp_path / name).write_bytes(FILES[kind])
    for read in (crfdm.read, crfdm.read_text):
        with pytest.raises(crfdm.CrfdmError, match=f"{name}: this is {kind}"):
            read(path, encoding="latin-1")


def test_a_pipe_and_a_compressed_file_are_named_too(cli, tmp_path):
    assert "<stdin>: this is a Word document" in cli("convert", "-", stdin=FILES["a Word document"]).err
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(tarred()))
    assert "this is a tar archive" in cli("convert", tmp_path / "a.tar.gz").err


@pytest.mark.parametrize("word", ["PAR1", "PK", "ORC", "ARROW1", "x^2", "BZh9", "GIF89a", "Obj", "鱸", "Ҁ"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_text_that_starts_like_a_signature_is_text(tmp_path, word, encoding):
    (path := tmp_path / "a.conll").write_text(f"{word}\tB-X\nleft\tO\n", encoding)
    assert crfdm.read(path, encoding=encoding).tokens == [[word, "left"]]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("value", [["Ada", "left"], {"text": "Ada"}, ValueError("Ada")])
def test_each_binary_protocol_of_pickle_is_named(protocol, value):
    with pytest.raises(crfdm.CrfdmError, match="a Python pickle"):
        check_is_text(pickle.dumps(value, protocol), "a")


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("nlu.yml", "nlu:\n- intent: go\n", "YAML"),
        ("a.html", "<p>Ada</p>\n", "HTML"),
        ("a.dat", "<!DOCTYPE html>\n<html><body><p>Ada</p></body></html>\n", "HTML"),
        ("a.xml", "<TEI><text><p>Ada</p></text></TEI>\n", "TEI"),
        ("a.xmi", '<?xml version="1.0"?><xmi:XMI xmlns:xmi="a"><a><b>c</b></a></xmi:XMI>\n', "UIMA"),
        ("a.dat", "<collection><source>x</source><document><a><b>1</b></a></document></collection>", "XML"),
    ],
)
def test_a_format_of_text_that_is_not_read_is_named(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text)
    with pytest.raises(crfdm.CrfdmError, match=kind):
        crfdm.read(tmp_path / name)


@pytest.mark.parametrize(
    ("data", "module", "library", "extra"),
    [
        (b"PAR1\x15", "arrow", "pyarrow", "parquet"),
        (zipped("xl/workbook.xml"), "xlsx", "openpyxl", "xlsx"),
        (zlib.compress(b"\x89\xa7version\xa30.1\xa5attrs"), "docbin", "spacy", "spacy"),
    ],
    ids=["parquet", "xlsx", "spacy"],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, data, module, library, extra):
    monkeypatch.delitem(sys.modules, f"crfdm.io.formats.{module}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(crfdm.CrfdmError, match=f"needs the '{extra}' extra"):
        crfdm.read(tmp_path / "a")
