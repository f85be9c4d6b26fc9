"""CRFsuite's model file, which sklearn-crfsuite and python-crfsuite also use."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import offsets_of
from crfdm.base.container import refusing_damage
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.compat.crfsuite.cqdb import read_strings, table_of

# lCRF, size, FOMC, version, 0, labels, attributes, and where each of the five chunks starts
_HEADER = struct.Struct("<4sI4sIIII5I")
_CHUNK = struct.Struct("<4sII")  # name, size, count
_VERSION = 100

STATE, TRANSITION = 0, 1
FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])


@dataclass(frozen=True, eq=False)
class CrfsuiteModel:
    """A FEATURE's source is an attribute if its kind is STATE, and else the previous label."""

    labels: list[str]
    attributes: list[str]
    features: NDArray[np.void]


def parse_crfsuite(content: bytes, path: StrPath | None = None) -> CrfsuiteModel:
    """Read a model, and check all that a kernel would rely on."""
    if not content.startswith(b"lCRF"):
        raise CrfdmError("this is not a CRFsuite model", path)
    with refusing_damage(path or "the model in memory"):
        try:
            return _parse(content)
        except struct.error:
            raise ValueError("it ends early") from None


def header_fields(content: bytes) -> dict[str, str]:
    """A model's header, named and spelt as in CRFsuite's dump."""
    magic, size, kind, *numbers = _HEADER.unpack_from(content)
    names = "magic size type version num_features num_labels num_attrs"
    places = "off_features off_labels off_attrs off_labelrefs off_attrrefs"
    values = [magic.decode(), size, kind.decode(), *numbers[:4], *(f"0x{start:X}" for start in numbers[4:])]
    return dict(zip(f"{names} {places}".split(), map(str, values), strict=True))


def _parse(content: bytes) -> CrfsuiteModel:
    _, size, kind, version, _, label_count, attribute_count, *starts = _HEADER.unpack_from(content)
    if (kind, version) != (b"FOMC", _VERSION) or size != len(content):
        raise ValueError("its header does not match its content")
    name, _, count = _CHUNK.unpack_from(content, starts[0])
    features = np.frombuffer(content, FEATURE, count, starts[0] + _CHUNK.size)
    labels, attributes = (
        [string.decode(errors="surrogateescape") for string in read_strings(content, start)]
        for start in starts[1:3]
    )
    if name != b"FEAT" or (len(set(labels)), len(set(attributes))) != (label_count, attribute_count):
        raise ValueError("its header does not match its content")
    if (len(labels), len(attributes)) != (label_count, attribute_count):
        raise ValueError("a name is listed twice")
    if not 0 < label_count <= limits.LABELS or label_count * attribute_count > limits.WEIGHTS:
        raise ValueError(f"it has {label_count} labels and {attribute_count} attributes")
    sources = np.where(features["kind"] == STATE, attribute_count, label_count)
    if np.any(
        (features["kind"] > TRANSITION) | (features["source"] >= sources) | (features["label"] >= label_count)
    ):
        raise ValueError("a weight belongs to no attribute or label")
    if not np.all(np.abs(features["weight"]) < limits.WEIGHT_SIZE):
        raise ValueError("a weight is not a finite number")
    return CrfsuiteModel(labels, attributes, features)


def crfsuite_bytes(model: CrfsuiteModel) -> bytes:
    """The file that CRFsuite would write."""
    content = bytearray(_HEADER.size)
    starts = [len(content)]
    content += _CHUNK.pack(b"FEAT", _CHUNK.size + model.features.nbytes, len(model.features))
    content += model.features.tobytes()
    for names in (model.labels, model.attributes):
        starts.append(len(content))
        content += table_of([name.encode(errors="surrogateescape") for name in names])
    content += bytes(-len(content) % 4)
    # CRFsuite leaves two unused places after the labels' references.
    for name, kind, count, unused in (
        (b"LFRF", TRANSITION, len(model.labels), 2),
        (b"AFRF", STATE, len(model.attributes), 0),
    ):
        starts.append(len(content))
        words = _references(model.features, kind, count, unused, len(content) + _CHUNK.size)
        content += _CHUNK.pack(name, _CHUNK.size + words.nbytes, count + unused) + words.tobytes()
    counts = len(model.labels), len(model.attributes)
    _HEADER.pack_into(content, 0, b"lCRF", len(content), b"FOMC", _VERSION, 0, *counts, *starts)
    return bytes(content)


def _references(
    features: NDArray[np.void], kind: int, count: int, unused: int, start: int
) -> NDArray[np.uint32]:
    """The file offset of a list for each source, and then the lists: a length and the features' numbers."""
    numbers = np.flatnonzero(features["kind"] == kind)
    sources = features["source"][numbers].astype(np.int64)
    lengths = np.bincount(sources, minlength=count)
    firsts = offsets_of(lengths)[:-1]
    lists = np.insert(numbers[np.argsort(sources, kind="stable")], firsts, lengths)
    places = start + 4 * (count + unused + firsts + np.arange(count))
    return np.concatenate([places, np.zeros(unused, np.int64), lists]).astype("<u4")
