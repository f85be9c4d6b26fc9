"""CRF++ models, binary and text: load and tag."""

import io

import numpy as np

import crfdm
from crfdm.compat.crfpp.model_file import CrfppModel, write_binary, write_text
from tests.fuzz.common import check_tagging, overwrite_a_number, saved

MODEL = CrfppModel(
    [b"B-PER", b"O"],
    [b"U0:%x[0,0]", b"U1:%x[-1,0]/%x[0,1]", b"B", b"B1:%x[0,1]"],
    2,
    [b"U0:Anna", b"U1:_B-1/N", b"B", b"B1:V"],
    np.array([0, 2, 4, 8]),
    np.arange(12) / 4 - 1,
)

mutate = overwrite_a_number


def seeds(folder):
    binary, text = io.BytesIO(), io.BytesIO()
    write_binary(MODEL, binary)
    write_text(MODEL, text)
    return [binary.getvalue(), text.getvalue()]


def run(data, folder):
    check_tagging(crfdm.load(saved(data, folder)))
