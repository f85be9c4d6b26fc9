"""The corpora of a training run, read from the files that `crfdm train` names."""

from collections.abc import Sequence
from typing import Any

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.data.corpus import Corpus
from crfdm.io.reading import read
from crfdm.io.summary import log_summary
from crfdm.tagger.prose import read_text
from crfdm.tagger.tagger import Tagger, chain_of


def read_labelled(paths: Sequence[StrPath], init: Tagger | None, **reading: Any) -> Corpus:
    """The training files, in the columns of any model that training goes on from."""
    # A model that CRF++ trained has no record, and does not know where its label column was.
    corpus = read(paths, like=init.layout if init and init.record else None, **reading)
    log_summary(corpus)
    return corpus


def read_unlabelled(
    tokenised: Sequence[StrPath], prose: Sequence[StrPath], corpus: Corpus, teacher: Tagger | None
) -> Corpus | None:
    """All these files as one corpus, with the training corpus's columns or any more that a teacher reads."""
    layout = corpus.layout
    if teacher is not None and chain_of(teacher).featurizer.template.columns_needed > len(corpus.columns):
        layout = teacher.layout
    if prose and len(corpus.columns) > 1:
        raise CrfdmError(
            f"prose has tokens alone, but the training text has {len(corpus.columns)} columns; "
            "train with `columns=[0]`, or tag the prose into columns and give it as `unlabeled`",
            prose[0],
        )
    parts = [read(path, like=layout, labeled=False, text_flag="`unlabeled_text`") for path in tokenised]
    parts += [read_text(path, like=corpus) for path in prose]
    for path, part in zip([*tokenised, *prose], parts, strict=True):
        if part.token_count == 0:
            raise CrfdmError("this unlabelled file has no text", path)
    return Corpus.join(parts) if parts else None
