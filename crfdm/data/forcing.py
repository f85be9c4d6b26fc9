"""Terms and regular expressions whose matches are always tagged."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import xxhash

from crfdm.base.errors import CrfdmError
from crfdm.base.expressions import is_expression
from crfdm.base.wording import counted
from crfdm.data.assembling import with_own_text
from crfdm.data.builtin_rules import BUILTIN, RULES, with_builtin_entries
from crfdm.data.corpus import Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.labels.layers import longest_first, parted
from crfdm.data.matches import in_tokens
from crfdm.data.rule_expressions import Expression, unmarked
from crfdm.data.spans import Span
from crfdm.data.terms import Terms, TermSources, TypedTerm, listed_terms
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.data.words import key_of

_FLAGGED_PATTERN = re.compile("/.+/[gimsux]{1,3}")


class Forced:
    """An entry between slashes, as in `/INV-[0-9]+/`, is a regular expression.

    One such as `builtin:email` is a built-in rule, and any other is a term.
    """

    def __init__(self, entries: Iterable[TypedTerm]) -> None:
        self.entries = list(dict.fromkeys((term, kind) for term, kind in entries))
        self.types = sorted({kind for _, kind in self.entries})
        self._terms = Terms(entry for entry in self.entries if not _is_pattern(entry[0]))
        self._expressions = [
            (RULES.get(term) or Expression(term), kind) for term, kind in self.entries if _is_pattern(term)
        ]

    @cached_property
    def digest(self) -> int:
        """These rules' key in `Corpus.matches`, which is the same in every process."""
        return xxhash.xxh3_64_intdigest(json.dumps(self.entries).encode())

    def described(self) -> list[str]:
        """The number of terms, and each expression."""
        return [counted(len(self._terms.entries), "term"), *(one.entry for one, _ in self._expressions)]

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        """Find each text's matches, in characters. Of two that overlap, the longer is kept."""
        both = zip(self._terms.find(texts), map(self._matches, texts), strict=True)
        return [parted(longest_first([*terms, *others]))[0] if others else terms for terms, others in both]

    def spans(self, corpus: Corpus) -> Sequence[Span]:
        """Return the matches in tokens: those at which the text was cut, or else those that fit it."""
        if corpus.matches and self.digest in corpus.matches:
            return corpus.matches[self.digest]
        found = self._terms.spans(corpus)
        if self._expressions and corpus.token_count:
            corpus = _with_texts(corpus)
            matches = [self._matches(document.text or "") for document in corpus.required_documents()]
            found += in_tokens(corpus, matches, exactly=False)
        return parted(longest_first(found))[0]

    def _matches(self, text: str) -> list[Span]:
        return [
            Span(*place, kind) for expression, kind in self._expressions for place in expression.find(text)
        ]


class ForcingTokenizer(Tokenizer):
    """A tokenizer that first matches rules on the text, cuts it there, and notes the matches in the corpus.

    Unless it `cuts`, the tokens are the user's own, and the rules are matched on them.
    """

    def __init__(self, plain: Tokenizer, rules: Sequence[Forced], *, cuts: bool) -> None:
        vars(self).update(vars(plain))
        self._plain, self._forced, self._cuts_at_matches = plain, rules, cuts

    def split(self, texts: Sequence[str], spans: Sequence[Sequence[Span]] | None = None) -> Corpus:
        """Tokenise the texts. A match that overlaps one of the given `spans` is left out."""
        if not self._cuts_at_matches:
            corpus = self._plain.split(texts, spans)
            tokens = replace(corpus, documents=None)
            return replace(corpus, matches={rules.digest: rules.spans(tokens) for rules in self._forced})
        given = spans or [[]] * len(texts)
        found = {rules.digest: list(map(_beside, rules.find(texts), given)) for rules in self._forced}
        cuts = [[span for own in same for span in own] for same in zip(given, *found.values(), strict=True)]
        corpus = self._plain.split(texts, cuts if any(cuts) else spans)
        matches = {key: parted(in_tokens(corpus, own, exactly=False))[0] for key, own in found.items()}
        return replace(corpus, matches=matches)


def _is_pattern(entry: str) -> bool:
    return entry in RULES or is_expression(entry)


def _beside(matches: list[Span], given: Sequence[Span]) -> list[Span]:
    if not (matches and given):
        return matches
    is_given = np.zeros(max(span.end for span in given), bool)
    for start, end, _ in given:
        is_given[start:end] = True
    return [match for match in matches if not is_given[match.start : match.end].any()]


def _with_texts(corpus: Corpus) -> Corpus:
    """Where there is no text, make each sentence one. A record of one sentence may have brought its own."""
    documents = corpus.required_documents()
    if documents.has_text:
        return corpus
    records = {
        tuple(documents.bounds[n : n + 2].tolist()): one for n, one in enumerate(documents) if one.fields
    }
    bare = Document()
    items = [records.get(tokens, bare) for tokens in pairwise(corpus.offsets.tolist())]
    return with_own_text(replace(corpus, documents=Documents(items, corpus.offsets)))


def read_forced(sources: TermSources, earlier: Forced | None = None, encoding: str = "utf-8") -> Forced:
    """Read the entries of some files or dicts. They replace those of an `earlier` list for the same text."""
    entries = []
    for term, kind, path, line in listed_terms(with_builtin_entries(sources), encoding):
        if is_expression(term):
            Expression(term, path, line)
        elif term.startswith(f"{BUILTIN}:") and term not in RULES:
            raise CrfdmError(f"there is no rule {term!r:.60}; choose from {', '.join(RULES)}", path, line)
        elif _FLAGGED_PATTERN.fullmatch(term):
            raise CrfdmError(f"write the flags of {term!r:.60} inside it, as in /(?i)inv-[0-9]+/", path, line)
        entries.append((term, kind))
    if earlier is None:
        return Forced(entries)
    given = {_identity(term) for term, _ in entries}
    return Forced([*entries, *(entry for entry in earlier.entries if _identity(entry[0]) not in given)])


def _identity(term: str) -> str:
    return unmarked(term) if is_expression(term) else key_of(term)
