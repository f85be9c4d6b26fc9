"""The texts that the sources label become one set of training data, with one scheme and the same columns."""

from collections.abc import Sequence
from dataclasses import replace

from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.labels.conversion import convert_labels
from crfdm.data.labels.schemes import Scheme
from crfdm.tagger.training.sources import Sources
from crfdm.tagger.training.training_data import LabelledText, TrainingData


def labelled_texts(sources: Sources) -> list[LabelledText]:
    """Ask each source for its labels."""
    texts: list[LabelledText] = []
    for name, (source, text) in sources.labels.items():
        if text is not None:
            texts.append(source.labelled(text, texts, sources))
        elif sources.pool is not None:
            width = pool_width(sources.pool, texts, sources)
            texts.append(narrowed(source.labelled(sources.pool, texts, sources), width, texts, sources))
        else:
            raise CrfdmError(f"`{name}` needs text to label; give `unlabeled`")
    return texts


def gathered(texts: Sequence[LabelledText], sources: Sources) -> TrainingData:
    """The first text, or an earlier model, sets the scheme and columns."""
    first, *others = texts
    return TrainingData([first, *(_like(first, text) for text in others)], sources.options.marks_all_types)


def pool_width(pool: Corpus, before: Sequence[LabelledText], sources: Sources) -> int:
    """Return how many of the pool's columns are learnt from. A teacher may read more."""
    earlier = sources.earlier
    needed = max(earlier.featurizer.template.columns_needed, 1) if earlier else 1
    width = len(before[0].corpus.columns) if before else needed
    _check_columns("the unlabelled text", pool, width)
    return width


def narrowed(
    text: LabelledText, width: int, before: Sequence[LabelledText], sources: Sources
) -> LabelledText:
    """Return labelled text of the pool as the student reads it."""
    earlier = sources.earlier
    layout = earlier.layout if earlier else Layout(encoding=text.corpus.layout.encoding)
    text = text._replace(corpus=replace(text.corpus, columns=text.corpus.columns[:width], layout=layout))
    return _converted(text, earlier.codec.scheme) if earlier and not before else text


def _like(first: LabelledText, text: LabelledText) -> LabelledText:
    """Give a text the columns and the scheme of the first."""
    corpus, width = text.corpus, len(first.corpus.columns)
    _check_columns(text.name, corpus, width)
    if (text.scheme is None) != (first.scheme is None):
        chunked, plain = (first, text) if text.scheme is None else (text, first)
        raise CrfdmError(
            f"there are entities in {chunked.name}, but plain classes in {plain.name}; give one task",
            corpus.place(0)[0],
        )
    return _converted(text._replace(corpus=replace(corpus, columns=corpus.columns[:width])), first.scheme)


def _converted(text: LabelledText, scheme: Scheme | None) -> LabelledText:
    if text.scheme is None or scheme is None or scheme == text.scheme:
        return text
    labels = convert_labels(text.corpus.required_labels(), text.corpus.offsets, text.scheme, scheme)
    return text._replace(corpus=text.corpus.with_layers([labels]), scheme=scheme)


def _check_columns(name: str, corpus: Corpus, width: int) -> None:
    if len(corpus.columns) < width:
        raise CrfdmError(
            f"there is {counted(len(corpus.columns), 'column')} in {name}, but the training text has "
            f"{width}; give both the same",
            corpus.place(0)[0],
        )
