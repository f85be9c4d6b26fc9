"""Lists of terms with their types, and where they occur in text."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.data.corpus import Column, Corpus
from crfdm.data.matches import in_tokens
from crfdm.data.spans import Span
from crfdm.data.term_files import checked_type, file_terms
from crfdm.data.words import Words, as_seen, is_whole, key_of, needs_spaces

TypedTerm = tuple[str, str]
TermSource = StrPath | Mapping[str, str] | TypedTerm
TermSources = TermSource | Iterable[TermSource]


def longest_matches(
    keys: Sequence[str], words: Column, offsets: Indices, label_of: Callable[[int, int, str], str | None]
) -> Iterator[Span]:
    """Find the longest runs of a sentence's tokens, from the left, that spell one of the sorted `keys`.

    `label_of` takes a run's start, end and key, and refuses it with None. Sorted keys serve as a trie that
    costs nothing to build: the first key that is not below a text starts with it, if any does.
    """

    def next_key(text: str) -> str:
        index = bisect_left(keys, text)
        return keys[index] if index < len(keys) else ""

    word_keys = [key_of(word) for word in words.values]
    can_begin = np.array([bool(key) and next_key(key).startswith(key) for key in word_keys], bool)
    starts = np.flatnonzero(can_begin[words.ids])
    limits = offsets[offsets.searchsorted(starts, "right")]
    ids, free = words.ids.tolist(), 0
    for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
        if start < free:
            continue
        text, longest = "", None
        for token in range(start, limit):
            if not (more := word_keys[ids[token]]):  # An invisible token ends no match.
                continue
            text += more
            if not (key := next_key(text)).startswith(text):
                break
            if key == text and (label := label_of(start, token + 1, key)) is not None:
                longest = Span(start, token + 1, label)
        if longest is not None:
            free = longest.end
            yield longest


class Terms:
    """Terms match whole words of a text, or whole tokens where there is no text.

    A small letter of a term matches either case, and a capital only a capital, so `US` leaves `us` alone.
    With `any_case`, only a term that is all capitals needs its capitals.
    """

    def __init__(self, entries: Iterable[TypedTerm], *, any_case: bool = False) -> None:
        given = list(entries)
        keys = [key_of(term) for term, _ in given]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self.entries, self._keys = [given[index] for index in order], [keys[index] for index in order]
        self.types = sorted({kind for _, kind in given})
        self._any_case = any_case

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        """Find each text's longest matches from the left, in characters. None crosses a blank line."""
        found: list[list[Span]] = [[] for _ in texts]
        if not self.entries:
            return found
        text, firsts, words, starts, ends, paragraphs = Words.of(texts)
        typed = cache(partial(self._label, is_space=_is_written_space))

        def label_of(first: int, after: int, key: str) -> str | None:
            start, end = starts.item(first), ends.item(after - 1)
            return typed(text[start:end], key) if is_whole(text, start, end) else None

        shifts = firsts.tolist()
        for first, after, label in longest_matches(self._keys, words, paragraphs, label_of):
            start, end = starts.item(first), ends.item(after - 1)
            home = bisect_right(shifts, start) - 1
            found[home].append(Span(start - shifts[home], end - shifts[home], label))
        return found

    def spans(self, corpus: Corpus) -> list[Span]:
        """Find the longest matches from the left that are whole tokens of one sentence, in tokens."""
        if not self.entries:
            return []
        if corpus.documents is not None and corpus.documents.has_text:
            return in_tokens(corpus, self.find([one.text or "" for one in corpus.documents]), exactly=True)
        tokens, typed = corpus.columns[0].strings(), cache(partial(self._label, is_space=_is_likely_space))

        def label_of(start: int, end: int, key: str) -> str | None:
            return typed(" ".join(tokens[start:end]), key)

        return list(longest_matches(self._keys, corpus.columns[0], corpus.offsets, label_of))

    def _label(self, text: str, key: str, is_space: Callable[[str, str], bool]) -> str | None:
        """Return the type of the terms that a text with this key spells. Two types make the label `A|B`."""
        theirs, kinds = as_seen(text).split(), set()
        for term, kind in self.entries[bisect_left(self._keys, key) : bisect_right(self._keys, key)]:
            ours, any_case = as_seen(term).split(), self._any_case and not term.isupper()
            if ours == theirs or (
                _has_letters(ours, theirs, any_case) and _has_words(ours, theirs, is_space)
            ):
                kinds.add(kind)
        return "|".join(sorted(kinds)) or None


def _has_letters(ours: list[str], theirs: list[str], any_case: bool) -> bool:
    """Tell whether words with a term's key have its capitals, and its dot on a small i."""
    return not any(
        (own.isupper() and not other.isupper() and not any_case) or own + other in ("iı", "ıi", "ıİ", "İı")
        for own, other in zip("".join(ours), "".join(theirs), strict=False)
    )


def _has_words(ours: list[str], theirs: list[str], is_space: Callable[[str, str], bool]) -> bool:
    """Tell whether words with a term's key keep its words whole: `as a` is no `asa`.

    They may close up its spaces, as `bodyweight` does those of `body weight`.
    """
    spaces = set(accumulate(map(len, ours)))
    return not any(
        place not in spaces and is_space(left, right)
        for place, (left, right) in zip(accumulate(map(len, theirs)), pairwise(theirs), strict=False)
        if right.lower() != "n't"
    )


def _is_written_space(left: str, right: str) -> bool:
    """In a text, a space matters between two letters or two digits. Beside punctuation, habits differ."""
    around = left[-1] + right[0]
    return around.isdigit() or (around.isalpha() and all(map(needs_spaces, around)))


def _is_likely_space(left: str, right: str) -> bool:
    """Tokens may be single characters, or the parts of a word in a script that has no capitals."""
    return len(left + right) > 2 and all(one.islower() or one.isupper() for one in left[-1] + right[0])


def read_terms(sources: TermSources, encoding: str = "utf-8") -> Terms:
    """Read terms to learn from, which match in any case: files, dicts from term to type, or pairs."""
    return Terms(((term, kind) for term, kind, _, _ in listed_terms(sources, encoding)), any_case=True)


def as_sources(sources: Any) -> Iterable[Any]:
    is_one = isinstance(sources, str | os.PathLike | Mapping) or not isinstance(sources, Iterable)
    return [sources] if is_one else sources


def listed_terms(
    sources: TermSources, encoding: str = "utf-8"
) -> Iterator[tuple[str, str, str | None, int | None]]:
    """Each term with its type, and any file and line. A file with no column of types is `TYPE=FILE`."""
    for source in as_sources(sources):
        if isinstance(source, str | os.PathLike):
            yield from file_terms(source, encoding)
            continue
        for entry in source.items() if isinstance(source, Mapping) else [source]:
            is_pair = isinstance(entry, tuple | list) and len(entry) == 2
            if not (is_pair and all(isinstance(field, str) and field.strip() for field in entry)):
                raise CrfdmError(f"{entry!r:.60} is not a term and its type; give two strings, or a file")
            yield entry[0], checked_type(entry[1]), None, None
