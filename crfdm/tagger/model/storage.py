"""A chain model in the model file."""

from dataclasses import asdict, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from crfdm.base import limits
from crfdm.base.arrays import padded
from crfdm.base.container import (
    Arrays,
    Container,
    FileBytes,
    container_bytes,
    is_container,
    read_container,
    refusing_damage,
    write_container,
)
from crfdm.base.errors import StrPath
from crfdm.data.corpus import Layout
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.jit.ahead import expect
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.model.chain import ChainModel, Nesting, TemplateModel
from crfdm.tagger.model.profile import Profile
from crfdm.tagger.model.records import NO_RECORDS, RecordModel
from crfdm.tagger.weights.packed_rows import PackedRows
from crfdm.tagger.weights.potentials import AnyWeights, QuantizedWeights, Weights

if TYPE_CHECKING:
    from crfdm.data.forcing import Forced

KIND = "chain"
# By name, since the stand-ins for other tools are built on this package.
_FOREIGN_LOADER = "crfdm.compat.crfpp.importing:load_crfpp"


def save_model(model: TemplateModel, path: StrPath) -> None:
    write_container(path, KIND, *_content(model))


def model_bytes(model: TemplateModel) -> FileBytes:
    """Return the file that `save_model` writes."""
    return container_bytes(KIND, *_content(model))


def _content(model: TemplateModel) -> tuple[dict[str, Any], Arrays]:
    metadata, arrays = _chain_content(model)
    if model.nesting is not None:
        metadata["nesting"] = {"chains": [], **asdict(model.nesting.arrangement)}
        for number, chain in enumerate(model.nesting.chains, 1):
            own, own_arrays = _chain_content(chain)
            metadata["nesting"]["chains"].append(own)
            arrays |= {f"chain{number}.{name}": array for name, array in own_arrays.items()}
    return metadata, arrays


def _chain_content(model: TemplateModel) -> tuple[dict[str, Any], Arrays]:
    features, arrays = model.featurizer.to_container()
    tokenizer, tokenizer_arrays = model.tokenizer_rules.to_container()
    metadata = {
        "features": features,
        "labels": model.codec.to_dict(),
        "layout": asdict(model.layout),
        "tokenizer": tokenizer,
        "temperature": model.temperature,
        "record": model.record,
        "embedder": None,
        "profiles": [profile.to_dict() for profile in model.profiles],
    }
    weight_metadata, weight_arrays = model.weights.to_container()
    metadata |= weight_metadata
    arrays |= weight_arrays | tokenizer_arrays
    if model.forced is not None:
        metadata["rules"] = model.forced.entries
    if model.records != NO_RECORDS:
        metadata["records"] = model.records.to_dict()
    if model.bias is not None:
        arrays["weights.bias"] = model.bias
    if model.context is not None:
        metadata["context"], context_arrays = model.context.to_container()
        arrays |= context_arrays
    if model.embedder is not None:
        metadata["embedder"], embedder_arrays = model.embedder.save(model.weights.dense)
        arrays |= embedder_arrays
    return metadata, arrays


def load_model(
    path: StrPath, *, encoding: str | None = None, encoder: StrPath | None = None, device: str | None = None
) -> TemplateModel:
    if not is_container(path):
        return cast(TemplateModel, resolve_name(_FOREIGN_LOADER)(path, encoding))
    return model_from(read_container(path, KIND), encoder=encoder, device=device)


def model_from(
    container: Container, *, encoder: StrPath | None = None, device: str | None = None
) -> TemplateModel:
    """Rebuild a model, and check all that a kernel will rely on."""
    expect("tag", "nbest")
    model = _chain_from(container, encoder, device)
    if (nesting := container.metadata.get("nesting")) is None:
        return model
    with refusing_damage(container.path):
        from crfdm.tagger.model.nesting import Arrangement

        arrangement = Arrangement.from_json(nesting)
        inner = [
            container.inner(f"chain{number}.", dict(own)) for number, own in enumerate(nesting["chains"], 1)
        ]
        if max(len(inner), len(arrangement.types)) > limits.LAYERS:
            raise ValueError("it has too many layers")
    chains = tuple(_chain_from(content, encoder, device) for content in inner)
    return replace(model, nesting=Nesting(chains, arrangement))


def _chain_from(container: Container, encoder: StrPath | None, device: str | None) -> TemplateModel:
    with refusing_damage(container.path):
        model = _without_embedder(container)
    if not container.metadata["embedder"] and encoder is None:
        return model
    from crfdm.tagger.model.embedders import load_embedder

    embedder = load_embedder(container, model.weights.dense, encoder=encoder, device=device)
    return replace(model, embedder=embedder)


def _without_embedder(container: Container) -> TemplateModel:
    metadata = container.metadata
    featurizer = TemplateFeaturizer.from_container(metadata["features"], container)
    codec = LabelCodec.from_dict(metadata["labels"])
    "".join(codec.states).encode("utf-8", "surrogateescape")
    labels = len(codec.states)
    temperature = float(metadata["temperature"])
    if not 1e-3 <= temperature <= 1e3:
        raise ValueError("its temperature is out of range")
    context = None
    if "context" in metadata:
        from crfdm.tagger.context.network import SecondPass

        context = SecondPass.from_container(metadata["context"], container, codec)
    return ChainModel(
        featurizer,
        codec,
        _weights(container, labels, featurizer, has_dense=bool(metadata["embedder"])),
        _layout(metadata["layout"]),
        TokenizerRules.from_container(container),
        bias=container.weights("weights.bias", labels) if "weights.bias" in container.arrays else None,
        temperature=temperature,
        record=dict(metadata["record"]),
        profiles=tuple(Profile.from_dict(one, len(codec.types)) for one in metadata.get("profiles", ())),
        forced=_forced(metadata),
        context=context,
        records=RecordModel.from_dict(metadata["records"], codec) if "records" in metadata else NO_RECORDS,
    )


def _forced(metadata: dict[str, Any]) -> "Forced | None":
    """Format 2 has the key `forced`, in whose expressions no group marks the part to tag."""
    if not metadata.keys() & {"forced", "rules"}:
        return None
    from crfdm.data.forcing import read_forced
    from crfdm.data.rule_expressions import unmarked

    if "forced" in metadata:
        return read_forced((unmarked(entry), kind) for entry, kind in metadata["forced"])
    return read_forced(map(tuple, metadata["rules"]))


def _weights(
    container: Container, labels: int, featurizer: TemplateFeaturizer, has_dense: bool
) -> AnyWeights:
    width = padded(labels)
    others = (
        container.weights("weights.transition", labels, width),
        container.weights("weights.pair", featurizer.pair.size, labels, width),
        container.weights("weights.dense", None if has_dense else 0, width),
    )
    if "weight_step" in container.metadata:
        return QuantizedWeights(PackedRows.from_container(container, featurizer.unary.size, width), *others)
    return Weights(container.weights("weights.unary", featurizer.unary.size, width), *others)


def _layout(fields: dict[str, Any]) -> Layout:
    columns = fields["columns"]
    several = tuple(fields.get("label_columns", ()))
    layout = Layout(
        **{**fields, "columns": None if columns is None else tuple(columns), "label_columns": several}
    )
    labels = (label or 0 for label in (layout.label, *several) if not isinstance(label, str))
    numbers = [*(columns or []), layout.width or 0, *labels]
    texts = [layout.format or "", layout.encoding, layout.separator or ""]
    if not (all(type(n) is int and n >= 0 for n in numbers) and all(isinstance(text, str) for text in texts)):
        raise ValueError("its columns are out of range")
    return layout
