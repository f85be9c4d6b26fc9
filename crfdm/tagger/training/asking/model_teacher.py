"""One of our models, or a transformer that classifies tokens, as a teacher."""

from collections.abc import Generator, Sequence

import numpy as np
import xxhash

from crfdm.base.arrays import block_bounds
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.schemes import Scheme, detect_scheme, read_chunks, write_chunks
from crfdm.data.rules import Rule
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.decoding.scored_text import ScoredText, warn_of_violations
from crfdm.tagger.features.pretrained.classifier import TokenClassifier
from crfdm.tagger.model.chain import ChainModel, TemplateModel
from crfdm.tagger.model.storage import model_bytes
from crfdm.tagger.training.asking.teachers import Answer, Teacher
from crfdm.tagger.training.training_data import types_of

# A run that is stopped loses at most this much of the teacher's work.
_TOKENS_AT_A_TIME = 4096


class ModelTeacher(Teacher):
    def __init__(self, model: TemplateModel | TokenClassifier) -> None:
        self.model, states = model, Column.of(model.codec.states)
        # A model from CRF++ has plain classes even where they are chunk tags.
        self.scheme = model.codec.scheme or detect_scheme(states, np.arange(len(states.ids) + 1))
        self.types = types_of(states, self.scheme)

    def identity(self) -> str:
        if isinstance(self.model, ChainModel):
            return xxhash.xxh3_128_hexdigest(model_bytes(self.model).data)
        return repr((self.model.origin.fingerprint, self.model.codec.states))

    def answers(self, questions: Corpus) -> Generator[Answer, None, None]:
        for first, after in block_bounds(questions.offsets, _TOKENS_AT_A_TIME):
            block = questions[first:after]
            labels = well_formed(self.best_labels(block), block, self.model.codec.scheme)
            yield from map(Answer, range(first, after), labels.split(block.offsets))

    def best_labels(self, text: Corpus, rules: Sequence[Rule] = ()) -> Column:
        model = self.model
        if isinstance(model, ChainModel) and not rules:
            return predict(model, text).labels
        decoding = ScoredText(list(model.scores_in_blocks(text)), model.codec).decode(rules)
        warn_of_violations(decoding)
        return model.codec.decode(decoding.labels, text.offsets)


def well_formed(labels: Column, text: Corpus, scheme: Scheme | None) -> Column:
    """Mend the labels of a transformer, which is free to write any sequence."""
    if scheme is None:
        return labels
    return write_chunks(read_chunks(labels, text.offsets, scheme), text.offsets, scheme)
