"""Sentence breaks for training text that came without them.

An online trainer takes one step a sentence, so a file with no blank lines would get one step an epoch.
"""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.data.labels.schemes import Flags, detect_scheme, known_tokens, read_chunks

_LONG_SENTENCE = 200
# Real corpora have a few very long sentences, such as tables. Those hold far less of the text than this.
_TELLING_SHARE = 0.1
_LONGEST_PIECE = 60
_STOP = re.compile("[.!?…。！？｡।؟]+")
# Some stops stay inside a piece, since the text to be tagged may well lack its breaks too.
_STOPS_A_JOIN = 3


def with_sentence_breaks(corpus: Corpus) -> Corpus:
    """The corpus, with its very long sentences cut if they make up much of it. No chunk is cut."""
    lengths = np.diff(corpus.offsets)
    long = lengths > _LONG_SENTENCE
    if lengths[long].sum() <= _TELLING_SHARE * corpus.token_count:
        return corpus
    words = corpus.columns[0]
    allowed = _between_chunks(corpus) & np.repeat(long, lengths)
    is_stop = np.array([bool(_STOP.fullmatch(word)) for word in words.values])[words.ids]
    after_stops = np.flatnonzero(allowed & np.roll(is_stop, 1) & ~is_stop)
    cuts = np.union1d(corpus.offsets, np.delete(after_stops, np.s_[_STOPS_A_JOIN - 1 :: _STOPS_A_JOIN]))
    # Where there are no stops, cut at even steps, each moved on to the next place that allows it.
    places = np.flatnonzero(allowed)
    spans = [(start, end) for start, end in pairwise(cuts) if end - start > _LONG_SENTENCE]
    steps = [step for start, end in spans for step in range(start + _LONGEST_PIECE, end, _LONGEST_PIECE)]
    cuts = np.union1d(cuts, np.append(places, corpus.token_count)[places.searchsorted(steps)])
    log.info(
        "%s seems to lack sentence breaks, so for training it is cut into %s",
        corpus.place(int(corpus.offsets[long.argmax()]))[0] or "the text",
        counted(len(cuts) - 1, "piece"),
    )
    return replace(corpus, offsets=cuts)


def _between_chunks(corpus: Corpus) -> Flags:
    """The tokens before which a break would neither cut a chunk nor settle an unknown label."""
    labels = corpus.label_column
    scheme = None if labels is None else detect_scheme(labels, corpus.offsets)
    if labels is None or scheme is None:
        return np.ones(corpus.token_count, bool)
    chunks, known = read_chunks(labels, corpus.offsets, scheme), known_tokens(labels, scheme)
    outside = chunks.kind < 0
    return (outside & np.roll(outside, 1)) | ((outside | chunks.begins) & known & np.roll(known, 1))
