"""A teacher labels unlabelled text, which then counts as training text.

The student learns the teacher's best labels. Matching its marginals instead was no more accurate on
dev sets, and would tie the student to the teacher's states and to one trainer.
"""

from collections.abc import Sequence

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.schemes import Scheme, detect_scheme, read_chunks, write_chunks
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.rules import Rule
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.decoding.scored_text import ScoredText, bounds_of, warn_of_violations
from crfdm.tagger.model.chain import ChainModel
from crfdm.tagger.training.label_sources.base import LabelSource, Setup, Teacher
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.training_data import LabelledText, types_of


class Source(LabelSource):
    """The teacher's best labels for the pool, under any rules."""

    @classmethod
    def is_used(cls, options: TrainOptions) -> bool:
        return options.terms is None  # They call the teacher themselves, and label over it.

    def labelled(self, text: Corpus, before: Sequence[LabelledText], setup: Setup) -> LabelledText:
        assert setup.teacher is not None
        return taught(setup.teacher, text, before, setup.rules, setup.type_map)


def taught(
    teacher: Teacher,
    pool: Corpus,
    before: Sequence[LabelledText],
    rules: Sequence[Rule],
    type_map: TypeMap | None,
) -> LabelledText:
    if before:
        _check_same_task(before[0], teacher, type_map)
    labels = _best_labels(teacher, pool, rules)
    # A model from CRF++ has plain classes even where they are chunk tags.
    scheme = teacher.codec.scheme or detect_scheme(labels, pool.offsets)
    if scheme is not None:  # A transformer's labels may be ill-formed.
        labels = write_chunks(read_chunks(labels, pool.offsets, scheme), pool.offsets, scheme)
    text, checked = pool.with_layers([labels]), _types(teacher, scheme, type_map)
    if type_map:
        text = type_map.block(text, scheme)
        type_map.check()
    return LabelledText("the teacher's labels", text, scheme, checked=checked)


def _types(teacher: Teacher, scheme: Scheme | None, type_map: TypeMap | None) -> frozenset[str]:
    types = types_of(Column.of(teacher.codec.states), scheme)
    return frozenset(type_map.numbering([*types], are_classes=scheme is None)[0]) if type_map else types


def _best_labels(teacher: Teacher, pool: Corpus, rules: Sequence[Rule]) -> Column:
    bounds_of(rules, teacher.codec, pool.token_count)  # A bad rule is refused before the text is encoded.
    log.info("the teacher labels %s, %s", counted(len(pool), "sentence"), counted(pool.token_count, "token"))
    if isinstance(teacher, ChainModel) and not rules:
        return predict(teacher, pool).labels
    decoding = ScoredText(list(teacher.scores_in_blocks(pool)), teacher.codec).decode(rules)
    warn_of_violations(decoding)
    return teacher.codec.decode(decoding.labels, pool.offsets)


def _check_same_task(first: LabelledText, teacher: Teacher, type_map: TypeMap | None) -> None:
    states = Column.of(teacher.codec.states)
    theirs = teacher.codec.scheme or detect_scheme(states, np.arange(len(states.ids) + 1))
    our_types = types_of(first.corpus.required_labels(), first.scheme)
    their_types = _types(teacher, first.scheme and theirs, type_map)
    if our_types and our_types.isdisjoint(their_types):
        raise CrfdmError(
            f"the teacher has none of the training text's labels: it has {_some(their_types)}, and the text "
            f"has {_some(our_types)}; give `teacher` a model of the same task, or give `map_types`"
        )


def _some(names: frozenset[str]) -> str:
    return ", ".join(map(repr, sorted(names)[:5])) + (", …" if len(names) > 5 else "")
