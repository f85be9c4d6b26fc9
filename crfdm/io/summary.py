"""What was read, in words, so that a wrong column or format shows at once."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from crfdm.base.progress import log
from crfdm.base.wording import counted, listed
from crfdm.data.corpus import Column, Corpus
from crfdm.data.corpus_blocks import CorpusBlocks, as_blocks
from crfdm.data.labels.layers import spans_in
from crfdm.data.labels.schemes import UNTYPED, Scheme, read_chunks, used_labels
from crfdm.io.columns.declaration import field_names
from crfdm.io.formats import COLUMN_FORMATS, SPAN_FORMATS

_COUNTS_WIDTH = 160


def log_summary(text: Corpus | CorpusBlocks) -> None:
    if len(text):
        log.info("%s", "\n  ".join(_lines(as_blocks(text))))


def _lines(text: CorpusBlocks) -> Iterator[str]:
    corpus = text.first
    layout, files = corpus.layout, [name for _, name in corpus.sources]
    yield f"read {files[0] if len(files) == 1 else counted(len(files), 'file')} in the format {layout.format}"
    if layout.format in (*COLUMN_FORMATS, "csv", "iob") and layout.columns:
        token, *others = layout.columns
        features = f", features from {_columns(corpus, others)}" if others else ""
        labels = _columns(corpus, layout.label_columns or [layout.label])
        yield f"tokens from {_columns(corpus, [token])}{features}, labels from {labels}"
    elif layout.format == "webanno":
        yield f"labels from {layout.label}"
    cells = (column.values[column.ids[0]] for column in (*corpus.columns, *corpus.layers))
    yield f"first row: {listed(cells):.200}"
    sizes = {"document": text.document_count or len(files), "sentence": len(text), "token": text.token_count}
    if layout.format in SPAN_FORMATS and corpus.required_documents().has_text:  # Training cuts it afresh.
        del sizes["sentence"], sizes["token"]
    yield ", ".join(counted(count, noun) for noun, count in sizes.items())
    if text.scheme is None:
        counts = text.statistics().counts
        total = f"{counted(len(counts), 'class', 'classes')} and no entities"
    else:
        counts = sum((_entity_counts(block, text.scheme) for block in text), Counter())
        total = counted(counts.total(), "entity", "entities")
        total += f" in {len(corpus.layers)} layers" if corpus.further_layers else ""
    yield f"{total}: {_commonest(counts)}" if counts else total


def _entity_counts(corpus: Corpus, scheme: Scheme) -> Counter[str]:
    if corpus.further_layers:  # An entity may stand in several.
        return Counter(span.label for span in set().union(*spans_in(corpus, scheme)))
    types, kind, begins, _ = read_chunks(corpus.required_labels(), corpus.offsets, scheme)
    return Counter(used_labels(Column([name or UNTYPED for name in types], kind[begins])))


def _commonest(counts: Counter[str]) -> str:
    """As many as fit a line or two, for a joint label can be long and there can be hundreds."""
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    entries = [f"{listed([name])} {count:,}" for name, count in ranked]
    fitting = max(1, bisect_right(list(accumulate(len(entry) + 2 for entry in entries)), _COUNTS_WIDTH))
    return ", ".join(entries[:fitting] + [f"and {len(entries) - fitting:,} more"] * (fitting < len(entries)))


def _columns(corpus: Corpus, columns: Iterable[int | str | None]) -> str:
    if corpus.layout.format == "conllu":
        names = field_names(corpus.layout)
        return listed(names[column].upper() if isinstance(column, int) else column for column in columns)
    numbers = list(columns)
    return f"column{'s' * (len(numbers) > 1)} {listed(numbers)}"
