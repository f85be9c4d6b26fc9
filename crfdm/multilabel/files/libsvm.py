"""LIBSVM files, read by scikit-learn once each line is in the strict form that it takes."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import decoded_lines, source_name

_HEADER = re.compile(r"\d+\s+\d+\s+(\d{1,9})", re.ASCII)  # rows, features, labels
_LABELS = re.compile(r"[^\s:,]+(?:\s*,\s*[^\s:,]+)*,?(?!\S)")


class LibsvmRows(NamedTuple):
    features: sparse.csr_array  # column j is index j, whether or not the file uses index 0
    labels: list[tuple[float, ...]]
    label_count: int | None  # if a header gives it


class _StrictLines(io.RawIOBase):
    """What scikit-learn takes for an open file. It keeps its place, which scikit-learn's errors lack."""

    def __init__(self, path: StrPath, encoding: str) -> None:
        self.source = decoded_lines(path, encoding)
        self.line, self.text = 0, ""
        self.lines: list[int] = []
        self.label_count: int | None = None

    def __iter__(self) -> Iterator[bytes]:
        for self.line, self.text in self.source:  # noqa: B020
            content = self.text.partition("#")[0].strip()
            if not self.lines and (header := _HEADER.fullmatch(content)):
                self.label_count = int(header[1])
            elif content:
                self.lines.append(self.line)
                yield _strict(content).encode()


def _strict(content: str) -> str:
    labels = match[0] if (match := _LABELS.match(content)) else ""
    entries = [entry for entry in content[len(labels) :].split() if not entry.startswith("qid:")]
    if stray := [entry for entry in entries if ":" not in entry]:
        raise ValueError(f"{stray[0]!r} is not index:value")
    by_index = {int(entry.partition(":")[0]): entry for entry in entries}
    if len(by_index) < len(entries):
        repeated = next(entry for entry in entries if by_index[int(entry.partition(":")[0])] is not entry)
        raise ValueError(f"index {repeated.partition(':')[0]} is repeated")
    if max(by_index, default=0) >= limits.FEATURES:
        raise ValueError(f"index {max(by_index)} is past the limit of {limits.FEATURES:,} features")
    ordered = [by_index[index] for index in sorted(by_index)]
    return " ".join(["".join(labels.split()).rstrip(","), *ordered])


def read_libsvm(path: StrPath, encoding: str = "utf-8") -> LibsvmRows:
    """Read rows of any number of labels. A single-label file gives tuples of one."""
    stream = _StrictLines(path, encoding)
    try:
        features, labels = load_svmlight_file(stream, multilabel=True, zero_based=True)
    except CrfdmError:
        raise
    except (ValueError, OverflowError) as error:
        message = f"{error}; a LIBSVM row looks like: 0,3 1:0.5 7:2"
        raise CrfdmError(message, source_name(path), stream.line, stream.text) from error
    faulty = np.searchsorted(features.indptr, np.flatnonzero(~np.isfinite(features.data)), "right") - 1
    if rows := faulty.tolist() or [row for row, own in enumerate(labels) if not np.isfinite(sum(own))]:
        raise CrfdmError("a value is NaN or infinite; replace it", source_name(path), stream.lines[rows[0]])
    return LibsvmRows(sparse.csr_array(features), labels, stream.label_count)
