"""ARFF files as Mulan and MEKA write them, read by liac-arff, and Mulan's XML list of labels."""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any
from xml.etree import ElementTree

import arff
import numpy as np
from scipy import sparse

from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import decoded_lines, open_bytes, source_name
from crfdm.multilabel.files.sheet import Sheet

_MEKA_LABELS = re.compile(r"(?:^|[\s:])-[Cc]\s+(-?\d{1,9})\b")
_NUMBER_TYPE = re.compile(r"(?<=\s)(?:integer|real|numeric)(?:\s*[\[(][^\[\]()]*[\])])?$", re.IGNORECASE)
_SPARSE_INDEX = re.compile(r"[{,]\s*(\d+)\s")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_STARTS_A_VALUE = r"(?<![^\s,{])"
_QUOTED_VALUE = re.compile(f"{_STARTS_A_VALUE}({_QUOTED})")
_QUOTED_OR_COMMENT = re.compile(rf"""{_STARTS_A_VALUE}({_QUOTED})|(?<=[\s'"}}])%.*""")
_ATTRIBUTE = re.compile(
    rf"""@attribute ({_QUOTED}|'.*'|".*"|[^\s{{}}%,]+)(?:\s+|(?={{))(.+)""", re.IGNORECASE
)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"t": "\t", "n": "\n", "r": "\r"}
_GAP = re.compile(r"[ \t]*+,[ \t]*|[ \t]+")
_WEIGHT = re.compile(r"(?<=.)\{\s*([-+.\deE]+)\s*\}$")


class _Empty(Exception):
    """The file holds nothing, not even a header."""


class _Lines:
    """A file's lines in the forms that liac-arff takes, and the place that it has reached."""

    def __init__(self, path: StrPath, encoding: str) -> None:
        self.source = ((line, _uncommented(text.strip())) for line, text in decoded_lines(path, encoding))
        self.name, self.line, self.text = source_name(path), 0, ""
        self.attributes: dict[str, int] = {}

    def _content(self) -> Iterator[str]:
        for self.line, self.text in self.source:  # noqa: B020
            if self.text and not self.text.startswith("%"):
                yield self.text

    def header(self) -> list[tuple[int, str]]:
        """Up to @data. Weka allows tabs, and a range after a number's type; liac-arff does not."""
        lines = []
        for text in self._content():
            if not text.startswith("@"):
                raise ValueError("an ARFF file starts with @relation, @attribute and @data lines")
            lines.append((self.line, _NUMBER_TYPE.sub("numeric", " ".join(text.split(maxsplit=1)))))
            if text.lower().startswith("@data"):
                return lines
        raise ValueError("there is no @data line") if lines else _Empty()

    def replay(self, header: list[tuple[int, str]]) -> Iterator[str]:
        for self.line, self.text in header:
            match = _ATTRIBUTE.fullmatch(self.text)
            yield self._attribute(*match.groups()) if match else self.text

    def _attribute(self, name: str, kind: str) -> str:
        """liac-arff leaves the escapes in a name, so it is given a number in the name's place."""
        name = unescaped(name[1:-1]) if name[0] in "'\"" else name
        if (word := kind.split()[0].lower()) in ("date", "relational"):
            raise CrfdmError(
                f"{word} attributes are not supported: the type must be numeric, string or a list of values; "
                f"convert or remove {name!r:.40}",
                self.name,
                self.line,
                self.text,
            )
        if kind[0] + kind[-1] == "{}":
            kind = f"{{{_with_commas(kind[1:-1].strip())}}}"
        return f"@attribute {self.attributes.setdefault(name, len(self.attributes))} {kind}"

    def rows(self) -> Iterator[str]:
        """Weka allows blanks between values, and a weight after them; liac-arff does not."""
        warned = False
        for text in self._content():
            if text.endswith("}") and (weight := _WEIGHT.search(text)):
                if float(weight[1]) != 1 and not warned:
                    warn("row weights are ignored, so every row counts once", self.name, self.line, text)
                    warned = True
                text = text[: weight.start()].rstrip().removesuffix(",").rstrip()
            yield text if text.startswith("{") else _with_commas(text)

    def decode(self) -> dict[str, Any]:
        """The header is decoded, and `data` yields a list or, if the rows are sparse, a dict a row."""
        header, rows = self.header(), self.rows()
        first, first_line = list(islice(rows, 1)), self.line
        kind = arff.LOD_GEN if first and first[0].startswith("{") else arff.DENSE_GEN
        lines = chain(self.replay(header + [(first_line, text) for text in first]), rows)
        return arff.load(lines, encode_nominal=True, return_type=kind)


def unescaped(name: str) -> str:
    """What the text between ARFF's quotes stands for."""
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), name)


def _uncommented(text: str) -> str:
    """A % that ends a bare value, as in `50%`, is a part of it."""
    return _QUOTED_OR_COMMENT.sub(r"\1", text).rstrip() if "%" in text else text


def _with_commas(values: str) -> str:
    if " " not in values and "\t" not in values:
        return values
    parts = _QUOTED_VALUE.split(values)
    parts[::2] = [_GAP.sub(",", part) for part in parts[::2]]
    return "".join(parts)


def read_arff(path: StrPath, encoding: str = "utf-8") -> Sheet:
    name, stream = source_name(path), _Lines(path, encoding)
    values, columns, starts, lines = array("d"), array("q"), [0], []
    try:
        content = stream.decode()
        names = list(stream.attributes)
        kinds = [kind for _, kind in content["attributes"]]
        texts: dict[int, dict[str, int]] = {i: {"": 0} for i, kind in enumerate(kinds) if kind == "STRING"}
        for row in content["data"]:
            cells = row if isinstance(row, dict) else dict(enumerate(row))
            if row is cells and "'" not in stream.text and len(_SPARSE_INDEX.findall(stream.text)) > len(row):
                raise ValueError("an index is repeated")
            for column in texts.keys() & cells.keys():
                if cells[column] is not None:
                    cells[column] = texts[column].setdefault(cells[column], len(texts[column]))
            columns.extend(cells)
            values.extend(np.nan if value is None else value for value in cells.values())
            starts.append(len(values))
            lines.append(stream.line)
    except _Empty:
        return Sheet.empty(name)
    except CrfdmError:
        raise
    except Exception as error:  # on bad lines liac-arff also lets IndexError, NameError and csv.Error out
        raise CrfdmError(
            f"not valid ARFF: {_cause(error)}", name, stream.line or None, stream.text
        ) from error
    categories = [kind if isinstance(kind, list) else None for kind in kinds]
    categories = [list(texts[i]) if i in texts else kind for i, kind in enumerate(categories)]
    matrix = sparse.csr_array((values, columns, starts), shape=(len(lines), len(names))).tocsc()
    matrix.eliminate_zeros()
    meka = _MEKA_LABELS.search(content["relation"])
    return Sheet(name, names, categories, matrix, lines, int(meka[1]) if meka else None)


def _cause(error: Exception) -> str:
    """liac-arff's own messages count lines wrongly, and fail on a row that holds a % sign."""
    causes = {
        arff.BadRelationFormat: "quote the relation's name",
        arff.BadAttributeFormat: "expected @attribute NAME TYPE, with the name quoted if it has spaces",
        arff.BadAttributeType: "the type must be numeric, string or a list of values such as {0,1}",
        arff.BadAttributeName: "two attributes have this name",
        arff.BadDataFormat: "the row does not have one value for each attribute",
        arff.BadNominalValue: "a value is not among those that its attribute lists",
        arff.BadNumericalValue: "a numeric attribute has a value that is not a number",
        arff.BadLayout: "a line is out of place, lacks quotes, or is dense among sparse rows",
    }
    return causes.get(type(error)) or (
        str(error) if type(error) is ValueError else "this line cannot be read"
    )


def read_label_names(path: StrPath) -> list[str]:
    """The labels of a Mulan XML file, at any depth of its hierarchy."""
    with open_bytes(path) as stream:
        try:
            elements = ElementTree.parse(stream).iter()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise CrfdmError(f"not valid XML: {error}", path) from error
    names = [element.get("name", "") for element in elements if element.tag.rpartition("}")[2] == "label"]
    if not names:
        raise CrfdmError('no labels are listed; each needs an element <label name="..."/>', path)
    return names
