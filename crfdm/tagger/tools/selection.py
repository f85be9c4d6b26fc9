"""`select`: the sentences of a pool that are most worth labelling."""

from dataclasses import replace
from itertools import islice

from crfdm.base.checks import whole_number
from crfdm.base.errors import StrPath
from crfdm.data.corpus import Corpus, Sentences, as_corpus
from crfdm.data.tokenization.tokenizer import with_text
from crfdm.io.formats.writer import writer_of
from crfdm.tagger.decoding.entities import document_entities
from crfdm.tagger.decoding.prediction import PredictOptions, predict
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.tagger import Tagger, chain_of
from crfdm.tagger.training.asking.doubts import by_worth, distinct


def select(
    tagger: Tagger | StrPath, pool: Sentences, count: int = 50, *, exclude: Sentences | None = None
) -> list[int]:
    """The indices of up to `count` sentences of the pool that are worth labelling, the best first.

    No two have the same words, and none has the words of a sentence in `exclude`. The pool's own
    labels are never read.
    """
    count = whole_number("count", count, 1)
    corpus = as_corpus(pool)
    if not corpus.token_count:
        return []
    candidates = distinct(corpus, [] if exclude is None else [as_corpus(exclude)])
    return list(islice(by_worth(chain_of(tagger), corpus, candidates), min(count, len(corpus))))


def for_annotation(model: TemplateModel, picked: Corpus, format: str) -> bytes:
    """Sentences with the model's entities, as the file that an annotation tool imports."""
    corpus = with_text(picked if picked.required_documents().has_text else replace(picked, documents=None))
    entities = document_entities(corpus, predict(model, corpus, PredictOptions(entities=True)).layers)
    writer = writer_of(format)
    records = map(writer.tagged, corpus.required_documents(), entities)
    return b"".join(writer.whole_file(map(str.encode, records)))
