"""From matches in a text's characters to spans of its tokens."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from crfdm.base.arrays import offsets_of
from crfdm.data.corpus import Corpus
from crfdm.data.spans import Span
from crfdm.data.words import as_seen


def in_tokens(corpus: Corpus, found: Sequence[Sequence[Span]], *, exactly: bool) -> list[Span]:
    """Turn each document's matches into spans of the corpus's tokens. None runs on into another sentence.

    Where the text was not cut at the matches, one may not fit. It is left out if it must fit `exactly`.
    Otherwise it takes each token that it touches, unless it ends inside a word.
    """
    if not any(found) or not corpus.token_count:
        return []
    documents = corpus.required_documents()
    texts = [document.text or "" for document in documents]
    text, shifts = "\n".join(texts), offsets_of([len(one) + 1 for one in texts])[:-1]
    starts, ends = (side + np.repeat(shifts, np.diff(documents.bounds)) for side in documents.places())
    matches = [span for own in found for span in own]
    places = np.array([span[:2] for span in matches]) + np.repeat(shifts, list(map(len, found)))[:, None]
    firsts, afters = ends.searchsorted(places[:, 0], "right"), starts.searchsorted(places[:, 1])
    sentences = corpus.offsets.searchsorted(np.column_stack([firsts + 1, afters]))

    def fitted() -> Iterator[Span]:
        rows = zip(
            matches, places.tolist(), firsts.tolist(), afters.tolist(), sentences.tolist(), strict=True
        )
        for match, (start, end), first, after, (low, high) in rows:
            if first >= after:
                continue
            left, right = starts.item(first), ends.item(after - 1)
            if exactly:
                if low == high and not as_seen(text[left:start] + text[end:right]):
                    yield Span(first, after, match.label)
            elif not any(text[at - 1 : at + 1].isalnum() for at in (start, end) if left < at < right):
                cuts = dict.fromkeys([first, *corpus.offsets[low:high].tolist(), after])
                yield from (Span(*piece, match.label) for piece in pairwise(cuts))

    return list(fitted())


def matches_among(corpus: Corpus, first: int, after: int) -> Mapping[int, Sequence[Span]] | None:
    """Return the corpus's `matches` that lie in a run of its tokens, counted from the first of those."""
    return corpus.matches and {
        rules: [
            Span(start - first, end - first, label) for start, end, label in own if first <= start < after
        ]
        for rules, own in corpus.matches.items()
    }
