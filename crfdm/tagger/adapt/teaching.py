"""A teacher labels unlabelled text, which then counts as training text.

The student learns the teacher's best labels. Matching its marginals instead was no more accurate on
dev sets, and would tie the student to the teacher's states and to one trainer.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import CrfdmError, warn
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.rules import Rule
from crfdm.data.schemes import UNKNOWN, Scheme, detect_scheme, read_chunks, used_labels, write_chunks
from crfdm.tagger.adapt.scored_text import ScoredText, bounds_of, warn_of_violations
from crfdm.tagger.embedders import with_vector_cache
from crfdm.tagger.model import TemplateModel, require_flat
from crfdm.tagger.prediction import predict


def taught_corpus(corpus: Corpus, teacher: TemplateModel, pool: Corpus, rules: Sequence[Rule]) -> Corpus:
    """`corpus` and then `pool`, with the teacher's labels, within the rules and spelt as the corpus's are."""
    if len(pool.columns) < len(corpus.columns):
        raise CrfdmError(
            f"the unlabelled text has {counted(len(pool.columns), 'column')}, but the training text has "
            f"{len(corpus.columns)}; give both the same",
            pool.place(0)[0],
        )
    require_flat(teacher, "be a teacher")
    ours, codec = corpus.required_labels(), teacher.codec
    scheme = detect_scheme(ours, corpus.offsets)
    _check_same_task(list(used_labels(ours)), scheme, teacher)
    log.info("the teacher labels %s, %s", counted(len(pool), "sentence"), counted(pool.token_count, "token"))
    labels = codec.decode(_best_states(with_vector_cache(teacher), pool, rules), pool.offsets)
    # A model from CRF++ has plain classes even where they spell chunks.
    theirs = codec.scheme or detect_scheme(labels, pool.offsets)
    if scheme is not None and theirs is not None:
        labels = write_chunks(read_chunks(labels, pool.offsets, theirs), pool.offsets, scheme)
    return Corpus.join(
        [corpus, replace(pool, columns=pool.columns[: len(corpus.columns)], label_column=labels)]
    )


def _best_states(teacher: TemplateModel, pool: Corpus, rules: Sequence[Rule]) -> NDArray[np.int32]:
    if not rules:
        return predict(teacher, pool).states
    bounds_of(rules, teacher.codec, pool.token_count)  # A bad rule is refused before the text is encoded.
    decoding = ScoredText(list(teacher.scores_in_parts(pool)), teacher.codec).decode(rules)
    warn_of_violations(decoding)
    return decoding.labels


def _check_same_task(labels: list[str], scheme: Scheme | None, teacher: TemplateModel) -> None:
    states = teacher.codec.states
    their_scheme = teacher.codec.scheme or detect_scheme(Column.of(states), np.arange(len(states) + 1))
    ours, theirs = _types(labels, scheme), _types(states, their_scheme if scheme else None)
    if ours and ours.isdisjoint(theirs):
        raise CrfdmError(
            f"the teacher has none of the training text's labels: it has {_some(theirs)}, and the text has "
            f"{_some(ours)}; give `teacher` a model of the same task"
        )
    if missing := ours - theirs:
        warn(f"the teacher does not know {_some(missing)}, so it will teach the student to miss them")


def _types(labels: list[str], scheme: Scheme | None) -> set[str]:
    if scheme is None:
        return {label for label in labels if label != UNKNOWN and "|" not in label}
    parsed = (scheme.parse(one) for label in labels for one in scheme.alternatives(label))
    return {kind for role, kind in parsed if role != "O"}


def _some(names: set[str]) -> str:
    return ", ".join(map(repr, sorted(names)[:5])) + (", …" if len(names) > 5 else "")
