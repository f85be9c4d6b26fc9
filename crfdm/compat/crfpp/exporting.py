"""A chain model as a CRF++ model that gives the same labels.

CRF++ has no forbidden paths, bias or temperature, so all three are folded into weights.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.compat.crfpp.importing import ENDING_ROLE, SHARED_SCHEME, refuse_other_macros
from crfdm.compat.crfpp.model_file import CrfppModel, is_crfpp, read_crfpp
from crfdm.data.labels.codec import LabelCodec
from crfdm.tagger.features.template import TemplateLine
from crfdm.tagger.model.chain import TemplateModel, require_flat
from crfdm.tagger.model.storage import load_model

# No sum of trained weights makes up for this, and CRF++'s float32 sums hold it with ease.
_FORBIDDEN = -1e4


def read_as_crfpp(path: StrPath) -> CrfppModel:
    """A model file of either tool."""
    return read_crfpp(path) if is_crfpp(path) else to_crfpp(load_model(path))


def to_crfpp(model: TemplateModel) -> CrfppModel:
    featurizer, template, layout = model.featurizer, model.featurizer.template, model.layout
    require_flat(model, "be exported")
    if model.embedder is not None:
        raise CrfdmError(
            "CRF++ cannot use pretrained vectors; to export, train without `vectors` or `encoder`"
        )
    if model.forced is not None:
        raise CrfdmError("CRF++ cannot force a term's type; to export, train without `force`")
    if model.records.rules:
        raise CrfdmError("CRF++ cannot keep a record's rules; to export, give `constraints` an empty file")
    refuse_other_macros(template, "to export, train with a template of %x macros", as_written=False)
    if not (featurizer.unary.is_named.all() and featurizer.pair.is_named.all()):
        raise CrfdmError("a CRF++ model is made of its features' names; to export, train with `names='all'`")
    labels, order = _labels(model.codec)
    columns = (
        layout.columns if layout.format == "columns" and layout.columns else range(template.columns_needed)
    )

    # For each kind, U and B: the template lines, and every feature string's weights.
    lines = {
        "U": [_line_text("U", line, list(columns)) for line in template.unary_lines],
        "B": [_line_text("B", line, list(columns)) for line in template.pair_lines],
    }
    features: dict[str, NDArray[np.floating]] = {}
    for kind, table, rows in (
        ("U", featurizer.unary, model.weights.tables().unary[:, order]),
        ("B", featurizer.pair, model.weights.pair[:, order][:, :, order]),
    ):
        features.update(zip((_of_kind(kind, name) for name in table.names.to_list()), rows, strict=True))

    def add(line: str, feature: str, weights: NDArray[np.floating]) -> None:
        if weights.any():
            lines[line[0]].append(line)
            features[feature] = weights

    transition_mask = model.transition_mask
    edges = np.maximum(model.weights.transition + transition_mask.transition, _FORBIDDEN)[order][:, order]
    transition = _of_kind("B", template.transition_line.text) if template.transition_line else "B~"
    add(transition, transition, edges)
    add("U~bias", "U~bias", transition_mask.unary[0, order])
    for row, name, allowed in ((-1, "first", model.codec.can_start), (1, "last", model.codec.can_end)):
        line = f"U~{name}:%x[{row},{columns[0] if columns else 0}]"
        add(line, f"U~{name}:_B{row:+d}", _FORBIDDEN * ~allowed[order])

    encoding = layout.template_encoding
    try:
        strings = [
            [s.encode(encoding, "surrogateescape") for s in texts]
            for texts in (labels, lines["U"] + lines["B"], features)
        ]
    except UnicodeError as error:
        raise CrfdmError(f"the model holds text that its corpus's encoding cannot spell ({error})") from None
    if not (all(strings) and all(strings[0])) or any(b"\n" in b"".join(texts) for texts in strings):
        raise CrfdmError("a CRF++ model cannot hold an empty label, a line break in a string, or no features")
    weights = np.concatenate([row.ravel() for row in features.values()], dtype=np.float64) / model.temperature
    bases = offsets_of([row.size for row in features.values()])[:-1]
    needed = max(columns[: max(template.columns_needed, 1)], default=0) + 1
    return CrfppModel(strings[0], strings[1], needed, strings[2], bases, weights)


def _of_kind(kind: str, string: str) -> str:
    """Wapiti's u, b and * lines get the letter that CRF++ needs."""
    return string if string[0] == kind else f"{kind}~{string}"


def _line_text(kind: str, line: TemplateLine, columns: list[int]) -> str:
    """The line, reading the training file's own columns."""
    macros = tuple(macro._replace(text=f"%x[{macro.row},{columns[macro.column]}]") for macro in line.macros)
    return _of_kind(kind, line._replace(macros=macros).text)


def _labels(codec: LabelCodec) -> tuple[list[str], list[int]]:
    """The states under the names that CRF++ should print, and the order in which they are written."""
    scheme, order = codec.scheme, list(range(len(codec.states)))
    if scheme is None or codec.inner == "none" or (codec.inner, scheme.name) == ("bio", "IOB2"):
        return codec.states, order
    parsed = [replace(scheme, name="IOBES").parse(state) for state in codec.states]
    if codec.inner == "bioes" and scheme.roles == "BIES":
        return [scheme.label(role, kind) for role, kind in parsed], order
    if codec.inner == "bioes" and scheme == SHARED_SCHEME:
        outer_role = {inner: outer for outer, inner in ENDING_ROLE.items()}
        order.sort(key=lambda state: parsed[state][0] not in outer_role)
        outer = [scheme.label(outer_role.get(role, role), kind) for role, kind in parsed]
        return [outer[state] for state in order], order
    warn(f"CRF++ will print the inner {codec.inner} labels; for the corpus's own, train with `inner='none'`")
    return codec.states, order
