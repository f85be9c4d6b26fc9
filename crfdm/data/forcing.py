"""Terms and regular expressions whose matches are always tagged."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from crfdm.base.errors import CrfdmError
from crfdm.base.expressions import compiled, is_expression, matches
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.data.labels.layers import longest_first, parted
from crfdm.data.spans import Span
from crfdm.data.terms import Terms, TermSources, TypedTerm, key_of, listed_terms
from crfdm.data.tokenization.tokenizer import with_text

_FLAGGED_PATTERN = re.compile("/.+/[gimsux]{1,3}")


class Forced:
    """An entry between slashes, as in `/INV-[0-9]+/`, is a regular expression, and any other is a term."""

    def __init__(self, entries: Iterable[TypedTerm]) -> None:
        self.entries = list(dict.fromkeys((term, kind) for term, kind in entries))
        self.types = sorted({kind for _, kind in self.entries})
        self._terms = Terms(entry for entry in self.entries if not is_expression(entry[0]))
        self._patterns = [(compiled(term), kind) for term, kind in self.entries if is_expression(term)]

    def described(self) -> list[str]:
        """The number of terms, and each expression."""
        patterns = [f"/{pattern.pattern}/" for pattern, _ in self._patterns]
        return [counted(len(self._terms.entries), "term"), *patterns]

    def spans(self, corpus: Corpus) -> list[Span]:
        """Find the matches, in tokens. Of two that overlap, the longer is kept."""
        terms = self._terms.spans(corpus) if self._terms.entries else []
        return parted(longest_first([*terms, *self._matches(corpus)]))[0]

    def _matches(self, corpus: Corpus) -> Iterator[Span]:
        """Find each expression's matches. One takes each token that it touches, but never splits a word."""
        if not (self._patterns and corpus.token_count):
            return
        documents = with_text(corpus).required_documents()
        starts, ends = documents.places()
        for document, (first, after) in zip(documents, pairwise(documents.bounds.tolist()), strict=True):
            text = document.text or ""
            found = ((one, kind) for pattern, kind in self._patterns for one in matches(pattern, text))
            for match, kind in found:
                start = first + int(ends[first:after].searchsorted(match.start(), "right"))
                end = first + int(starts[first:after].searchsorted(match.end()))
                if not match[0] or start >= end:
                    continue
                edges = (match.start(), starts[start]), (match.end(), ends[end - 1])
                if any(place != edge and text[place - 1 : place + 1].isalnum() for place, edge in edges):
                    continue
                # No entity runs on into another sentence.
                breaks = corpus.offsets[slice(*corpus.offsets.searchsorted([start + 1, end]))].tolist()
                yield from (Span(*piece, kind) for piece in pairwise(dict.fromkeys([start, *breaks, end])))


def read_forced(sources: TermSources, earlier: Forced | None = None, encoding: str = "utf-8") -> Forced:
    """Read the entries of some files or dicts. They replace those of an `earlier` list for the same text."""
    entries = []
    for term, kind, path, line in listed_terms(sources, encoding):
        if is_expression(term):
            compiled(term, path, line)
        elif _FLAGGED_PATTERN.fullmatch(term):
            raise CrfdmError(f"write the flags of {term!r:.60} inside it, as in /(?i)inv-[0-9]+/", path, line)
        entries.append((term, kind))
    given = {_identity(term) for term, _ in entries}
    kept = [entry for entry in earlier.entries if _identity(entry[0]) not in given] if earlier else []
    return Forced([*entries, *kept])


def _identity(term: str) -> str:
    return term if is_expression(term) else key_of(term)
