import contextlib
import gzip
import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfdm.base.errors import CrfdmError
from crfdm.compat.crfpp.double_array import build_trie, list_trie
from crfdm.compat.crfpp.model_file import CrfppModel, read_crfpp, write_binary, write_text

MODEL = CrfppModel(
    [b"O", b"P"],
    [b"U0:%x[0,0]", b"B"],
    1,
    [b"U0:a b ", b"U0:\xc6\xfc\r", b"B"],
    np.array([0, 2, 4]),
    np.arange(8) / 4 - 1,
)


def written(write, model=MODEL):
    stream = io.BytesIO()
    write(model, stream)
    return stream.getvalue()


def read(folder, content):
    (folder / "model").write_bytes(content)
    return read_crfpp(folder / "model")


@given(st.sets(st.binary(max_size=12).map(lambda key: key.replace(b"\0", b"a")), max_size=40))
def test_a_trie_lists_the_keys_it_was_built_from(keys):
    keys = sorted(keys)
    found, values = list_trie(build_trie(keys, np.arange(len(keys)) * 3))
    assert dict(zip(found, values, strict=True)) == {key: 3 * i for i, key in enumerate(keys)}


@pytest.mark.parametrize("case", ["basenp", "seg", "basenp_bigram"])
def test_both_files_come_out_byte_for_byte_as_crfpp_wrote_them(case, shared, tmp_path):
    binary, text = (
        gzip.decompress(shared(f"corpora/crfpp/{case}/{name}.gz").read_bytes())
        for name in ("model", "model.txt")
    )
    assert written(write_text, read(tmp_path, text)) == text
    assert written(write_binary, read(tmp_path, binary)) == binary
    converted = written(write_binary, read(tmp_path, text))
    weights = 4 * len(read(tmp_path, text).weights)
    assert converted[:-weights] == binary[:-weights]
    np.testing.assert_allclose(*(np.frombuffer(c[-weights:], "<f4") for c in (converted, binary)), atol=1e-12)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(),
        lambda text: text + b"\n\n",
    ],
)
def test_a_text_model_survives_an_editor(save, tmp_path):
    assert written(write_text, read(tmp_path, save(written(write_text)))) == written(write_text)


@pytest.mark.parametrize("write", [write_binary, write_text])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"bases": np.array([0, 2, 5])}, "do not match"),
        ({"bases": np.array([0, 0, 4])}, "do not match"),
        ({"weights": np.full(8, np.nan)}, "finite"),
        ({"labels": [b"O"]}, "do not match"),
        ({"templates": [b"X"]}, "neither U nor B"),
        ({"columns": 10**6}, "columns"),
    ],
)
def test_a_model_that_contradicts_itself_is_refused(write, damage, message, tmp_path):
    with pytest.raises(CrfdmError, match=message):
        read(tmp_path, written(write, replace(MODEL, **damage)))


def test_a_truncated_binary_model_is_refused(tmp_path):
    content = written(write_binary)
    for size in [*range(70), *range(70, len(content), 97)]:
        with pytest.raises(CrfdmError):
            read(tmp_path, content[:size])


@pytest.mark.parametrize("write", [write_binary, write_text])
def test_a_flipped_bit_is_refused_or_leaves_a_sound_model(write, tmp_path):
    content = np.frombuffer(written(write), np.uint8)
    for place in np.flatnonzero(content):
        flipped = content.copy()
        flipped[place] ^= 1 << place % 8
        with contextlib.suppress(CrfdmError):
            model = read(tmp_path, flipped.tobytes())
            assert sorted(model.bases) == [0, 2, 4]
            assert len(model.weights) == 8


def test_a_trie_with_a_loop_is_refused():
    units = np.zeros((600, 2), np.int32)
    units[0], units[5], units[10] = (1, 0), (-1, 5), (5, 5)
    with pytest.raises(ValueError, match="not a tree"):
        list_trie(units)
