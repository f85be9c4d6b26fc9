"""Reading a table of static vectors: a hub model's input embeddings, or a word-vector file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import CrfdmError, import_extra
from crfdm.base.source import content_suffix
from crfdm.tagger.features.pretrained import hub
from crfdm.tagger.features.pretrained.pieces import Splitter, Subwords, WordList, import_tokenizers
from crfdm.tagger.features.pretrained.word_vectors import read_word_vectors

_FILE_SUFFIXES = (".txt", ".vec", ".bin")
# What BERT, XLNet, GPT-2, T5, Llama, ModernBERT and static embedding models call their input table.
_TABLE_NAMES = (
    "word_embeddings",
    "word_embedding",
    "wte",
    "shared",
    "embed_tokens",
    "tok_embeddings",
    "embedding",
    "embeddings",
)
_STATIC_NAMES = ("embeddings", "embedding.weight")


class VectorTable(NamedTuple):
    origin: hub.Origin
    splitter: Splitter
    rows: NDArray[np.float32]


def read_table(origin: hub.Origin, most_words: int) -> VectorTable:
    """Read the table that `origin` names, and refuse it if `origin` expects another."""
    path = Path(origin.name).expanduser()
    if not path.is_dir() and (path.exists() or content_suffix(path) in _FILE_SUFFIXES):
        if not path.exists():
            raise CrfdmError("no such file; say where it is with `vectors`", path)
        words, rows = read_word_vectors(path, most_words)
        table = VectorTable(origin._replace(name=str(path.resolve())), WordList("\n".join(words)), rows)
    else:
        table = _subword_table(origin)
    fingerprint = hub.fingerprint_of(table.splitter.vocabulary(), iter([table.rows]))
    return table._replace(origin=table.origin.confirmed(fingerprint, "`vectors`"))


def _subword_table(origin: hub.Origin) -> VectorTable:
    tokenizers = import_tokenizers()
    safetensors = import_extra("safetensors", "vectors")
    folder, origin = hub.locate(origin, "vectors")
    if not (folder / "tokenizer.json").is_file():
        raise CrfdmError("it has no tokenizer.json; choose a model that has one", origin.name)
    with hub.refusing_unreadable(origin.name, tokenizers):
        subwords = Subwords((folder / "tokenizer.json").read_text("utf-8"), None, origin.name)
    with hub.refusing_unreadable(origin.name, safetensors):
        rows = _read_rows(folder, origin.name)
    subwords = subwords.without_spare_tokens(len(rows))
    if len(rows) < subwords.size:
        raise CrfdmError(
            f"its tokenizer has {subwords.size:,} subwords, but its table has {len(rows):,} vectors; "
            "fetch it again, or choose another model",
            origin.name,
        )
    if not np.isfinite(rows).all():
        raise CrfdmError("its table has numbers that are not finite; choose another model", origin.name)
    return VectorTable(origin, subwords, rows[: subwords.size])


def _read_rows(folder: Path, model: str) -> NDArray[np.float32]:
    def read(name: str) -> NDArray[np.float32]:
        return next(hub.read_tensors(folder, [name]))

    types = hub.tensor_types(folder)
    name = next(filter(_names_a_table, types), None)
    # A static model's bytes share one scale, which standardising cancels. Other models scale each row apart.
    if name and types[name] not in hub.FLOATS and not (types[name] == "I8" and name in _STATIC_NAMES):
        raise CrfdmError(f"its table is quantised, as {types[name]}; choose a copy that is not", model)
    if name is None or (rows := read(name)).ndim != 2:
        raise CrfdmError("it has no table with a vector for each subword; choose another model", model)
    if "mapping" not in types:
        return rows
    # Model2Vec's subwords may share the rows of their clusters, and then `weights` has each one's length.
    rows = rows[read("mapping").astype(np.int64)]
    return rows * read("weights")[:, None] if "weights" in types else rows


def _names_a_table(name: str) -> bool:
    return name.removesuffix(".weight").rpartition(".")[2] in _TABLE_NAMES
