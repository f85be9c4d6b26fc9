"""Each token's probability of being in any entity, and the spans in which it passes a threshold."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import UNTYPED
from crfdm.data.spans import Span
from crfdm.inference import chain
from crfdm.tagger.decoding.probabilities import tempered
from crfdm.tagger.model.chain import TemplateModel


@dataclass(frozen=True)
class Chances:
    """Token t is in an entity with probability inside[t]. If it is, its likeliest type is types[kind[t]],
    and `begins` tells whether it is likelier than not to be that entity's first token.
    """

    corpus: Corpus
    types: list[str]
    inside: NDArray[np.float32]
    kind: NDArray[np.intp]
    begins: NDArray[np.bool_]

    @classmethod
    def of(cls, model: TemplateModel, corpus: Corpus) -> "Chances":
        """Sum the marginals of each type's states, in one chain."""
        codec, count = model.codec, corpus.token_count
        member = _membership(codec)
        starting = (member.any(axis=1) & codec.state_begins & (codec.scheme is not None)).astype(np.float32)
        inside, kind, begins = np.zeros(count, np.float32), np.zeros(count, np.intp), np.zeros(count, bool)
        end = 0
        for scores in model.scores_in_blocks(corpus) if count else ():
            posterior = chain.marginals(tempered(scores, model.temperature), count_edges=False)
            states = posterior.unary[:, : len(member)]
            by_type, tokens = states @ member, slice(end, end := end + len(states))
            inside[tokens], kind[tokens] = by_type.sum(axis=1), by_type.argmax(axis=1)
            begins[tokens] = states @ starting > inside[tokens] / 2
        if not starting.any():  # These labels do not say where an entity begins.
            begins[1:] = np.diff(kind) != 0
        begins[corpus.offsets[:-1][np.diff(corpus.offsets) > 0]] = True
        return cls(corpus, [name or UNTYPED for name in codec.types], inside, kind, begins)

    def spans(self, threshold: float) -> list[list[Span]]:
        """Return each document's runs of tokens that pass, in characters, cut where an entity begins."""
        documents, (tokens,) = self.corpus.required_documents(), (self.inside > threshold).nonzero()
        opens = self.begins[tokens] | (np.diff(tokens, prepend=-2) > 1)
        firsts, lasts = tokens[opens], tokens[np.roll(opens, -1)]
        starts, ends = documents.places()
        labels = map(self.types.__getitem__, self.kind[firsts].tolist())
        spans = list(map(Span, starts[firsts].tolist(), ends[lasts].tolist(), labels))
        return [spans[low:high] for low, high in pairwise(firsts.searchsorted(documents.bounds).tolist())]


def require_entities(model: TemplateModel) -> None:
    if _membership(model.codec).any(axis=1).all() or not model.codec.types:
        raise CrfdmError("redaction needs a model that finds entities, and leaves other tokens outside as O")


def _membership(codec: LabelCodec) -> NDArray[np.float32]:
    """(states, types), with a 1 where a state is of a type. The plain class O is of none."""
    is_entity = np.array([state != "O" for state in codec.states])
    return ((codec.state_type[:, None] == np.arange(len(codec.types))) & is_entity[:, None]).astype(
        np.float32
    )
