import gzip

import numpy as np
import pytest

from crfdm.base.errors import CrfdmError
from crfdm.tagger.features.pretrained.pieces import WordList
from crfdm.tagger.features.pretrained.word_vectors import read_word_vectors

CLEAN = "the 0.5 -1 2e-1\n1999 1 2 3\ncafé 0 0 4\n"
VALUES = np.float32([[0.5, -1, 0.2], [1, 2, 3], [0, 0, 4]])


def read(tmp_path, content, name="words.vec", most=100):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_word_vectors(tmp_path / name, most)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "3 3\n" + CLEAN,
        "\ufeff3 3\r\n" + CLEAN.replace("\n", " \r\n"),
        "\n" + CLEAN.replace(" ", "\t").replace("\n", "\n\n"),
        CLEAN.replace(" ", "   ").strip(),
    ],
)
def test_every_saved_form_gives_the_same_table(tmp_path, content):
    words, vectors = read(tmp_path, content)
    assert words == ["the", "1999", "café"]
    np.testing.assert_array_equal(vectors, VALUES)


def test_compressed(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, gzip.compress(CLEAN.encode()), "w.TXT.gz")[1], VALUES)


def test_only_the_first_words_are_read(tmp_path):
    assert read(tmp_path, "4 3\n" + CLEAN + "broken 1\n", most=3)[0] == ["the", "1999", "café"]


def test_words_may_hold_spaces(tmp_path):
    words, _ = read(tmp_path, CLEAN + ". . . 1 1 1\n\u00a0 2 2 2\n")
    assert words[3:] == [". . .", "\u00a0"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "short 1 2\n", r"words.vec:4: 2 numbers, but the first row has 3"),
        (CLEAN + "long 1 2 3 4\n", r"words.vec:4: 4 numbers, but the first row has 3"),
        ("3 4\n" + CLEAN, r"words.vec:2: 3 numbers, but the header says 4"),
        ("9 3\n" + CLEAN, "promises 9 words, but the file ends after 3"),
        (CLEAN + "bad 1 nan 3\n", r"words.vec:4: a number is NaN"),
        (CLEAN + "bad 1 1e39 3\n", r"words.vec:4: .* too large"),
        ("the 0,5 1,5\n", r"words.vec:1: .*'0,5'"),
        ("the,0.5,1.5\n", r"words.vec:1: there are no numbers here; .* spaces or tabs"),
        (b"1 2\nthe \x00\x00\x80\xbf\x00\x00\x80\x3f\n", r"words.vec:2: this is not UTF-8 text; .* not .bin"),
        ("", "no word vectors"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(CrfdmError, match=message):
        read(tmp_path, content)


def test_lookup_prefers_the_exact_word_and_its_first_row():
    pieces = WordList("us\nUS\ncafé\nus").split(["US", "Us", "us", "nowhere", "Cafe\u0301"])
    assert pieces.ids.tolist() == [1, 0, 0, 2]
    assert pieces.offsets.tolist() == [0, 1, 2, 3, 3, 4]
