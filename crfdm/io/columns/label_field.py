"""Where a model that was not trained on CoNLL-U puts its labels in a treebank."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import UNKNOWN, used_labels
from crfdm.io.columns.blocks import Dialect, RawBlock
from crfdm.io.columns.declaration import field_names


def sparing_upos(blocks: Iterable[RawBlock], codec: LabelCodec) -> Iterator[RawBlock]:
    """The labels go to a key of MISC, unless UPOS is empty or holds labels such as the model's own.

    In CoNLL-U Plus, the project's own column stands for UPOS.
    """
    dialect = None
    for block in blocks:
        if dialect is None and block.dialect.layout.format == "conllu":
            dialect = _dialect(block, codec)
        yield block if dialect is None else replace(block, dialect=dialect)


def _dialect(block: RawBlock, codec: LabelCodec) -> Dialect | None:
    """None until a block has a word with a UPOS."""
    corpus = replace(block, dialect=replace(block.dialect, labeled=True)).parse().corpus
    counts = {label: count for label, count in used_labels(corpus.required_labels()).items() if label != "_"}
    if not counts:
        return None
    scheme, own = codec.scheme, {UNKNOWN, *codec.states}
    if scheme is not None:
        own |= {scheme.label(role, kind) for role in (*scheme.roles, "O") for kind in codec.types}
    if 2 * sum(count for label, count in counts.items() if label in own) > sum(counts.values()):
        return block.dialect
    names = field_names(block.dialect.layout)
    field = names[int(block.dialect.layout.label or 0)].upper()
    if block.dialect.labeled or "misc" not in names:
        remedy = "name the field to fill with `label_column`"
        remedy = "name the field to keep, as in `label_column='misc:NER'`" if "misc" in names else remedy
        raise CrfdmError(f"{field} does not hold this model's labels; {remedy}", *corpus.place(0))
    key = "NER" if scheme else "Label"
    log.info("%s has other labels in %s, so the model's go to MISC, under %s", block.dialect.name, field, key)
    return replace(block.dialect, layout=replace(block.dialect.layout, label=f"misc:{key}"))
