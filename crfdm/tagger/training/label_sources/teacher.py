"""A model labels all the unlabelled text, which then counts as training text.

The student learns the teacher's best labels. Matching its marginals instead was no more accurate on
dev sets, and would tie the student to the teacher's states and to one trainer.
"""

from collections.abc import Sequence

from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.data.labels.schemes import detect_scheme
from crfdm.data.rules import Rule
from crfdm.tagger.decoding.scored_text import bounds_of
from crfdm.tagger.training.asking.model_teacher import ModelTeacher, well_formed
from crfdm.tagger.training.asking.teachers import types_taught
from crfdm.tagger.training.label_sources.base import LabelSource, Setup
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.training_data import LabelledText


class Source(LabelSource):
    """The teacher's best labels for the pool, under any rules."""

    @classmethod
    def is_used(cls, options: TrainOptions) -> bool:
        return options.terms is None and not options.asks  # Terms call the teacher, and label over it.

    def labelled(self, text: Corpus, before: Sequence[LabelledText], setup: Setup) -> LabelledText:
        return taught(text, before, setup, setup.rules)


def taught(pool: Corpus, before: Sequence[LabelledText], setup: Setup, rules: Sequence[Rule]) -> LabelledText:
    teacher, type_map = setup.teacher, setup.type_map
    assert isinstance(teacher, ModelTeacher)
    types = types_taught(teacher, before, type_map)
    codec = teacher.model.codec
    bounds_of(rules, codec, pool.token_count)  # A bad rule is refused before the text is encoded.
    log.info("the teacher labels %s, %s", counted(len(pool), "sentence"), counted(pool.token_count, "token"))
    labels = teacher.best_labels(pool, rules)
    scheme = codec.scheme or detect_scheme(labels, pool.offsets)
    text = pool.with_layers([well_formed(labels, pool, scheme)])
    if type_map:
        text = type_map.block(text, scheme)
        type_map.check()
    return LabelledText("the teacher's labels", text, scheme, checked=types)
