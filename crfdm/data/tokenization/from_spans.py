"""Choose how to cut texts with spans: finely enough for the spans, and with no sentence end inside one."""

from dataclasses import replace

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.corpus import Corpus
from crfdm.data.labels.layers import spans_by_layer
from crfdm.data.tokenization.characters import INVISIBLE, KIND, Text
from crfdm.data.tokenization.fitting import with_entities_whole, with_inner_cuts, with_joins
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer

# Records, such as citations, are short and are mostly fields. They stay whole, even if somewhat longer.
_SHARE_IN_FIELDS, _USUAL_RECORD_TOKENS, _ROOM_TO_GROW = 0.5, 256, 2


def rules_for_spans(corpus: Corpus, name: str | None = None) -> TokenizerRules:
    """Learn from the text and the labels of a corpus. A `name` settles all but the sentences."""
    texts = [document.text or "" for document in corpus.required_documents()]
    rules = TokenizerRules.atoms() if name is None else TokenizerRules.named(name)
    text = Tokenizer(rules).text_of(texts)
    starts, ends = span_places(corpus, text.firsts)
    if name is None:
        cuts = np.union1d(starts, ends)
        rules = with_joins(with_inner_cuts(rules, text, cuts), text, cuts)
    rules = with_entities_whole(rules, text, starts, ends)
    return replace(rules, sees_gaps=True, unsplit_tokens=_record_tokens(rules, text, starts, ends))


def token_places(corpus: Corpus, firsts: Indices) -> tuple[Indices, Indices]:
    """Return each token's start and end in all the texts together, which begin at `firsts`."""
    documents = corpus.required_documents()
    shifts, (starts, ends) = np.repeat(firsts[:-1], np.diff(documents.bounds)), documents.places()
    return starts + shifts, ends + shifts


def span_places(corpus: Corpus, firsts: Indices) -> tuple[Indices, Indices]:
    """As `token_places`, for the entities of every layer."""
    starts, ends = token_places(corpus, firsts)
    spans = np.array([span[:2] for layer in spans_by_layer(corpus) for span in layer], np.int64).reshape(
        -1, 2
    )
    return starts[spans[:, 0]], ends[spans[:, 1] - 1]


def _record_tokens(rules: TokenizerRules, text: Text, starts: Indices, ends: Indices) -> int:
    """Return the most tokens that a text may have and stay whole, or 0 if these texts are not records."""
    if text.covered(starts, ends)[text.traits & KIND > INVISIBLE].mean() < _SHARE_IN_FIELDS:
        return 0
    lengths = np.diff(Tokenizer(rules).tokens_of(text).bounds)
    if np.median(lengths) > _USUAL_RECORD_TOKENS:
        return 0
    return _ROOM_TO_GROW * max(int(np.quantile(lengths, 0.999)), _USUAL_RECORD_TOKENS)
