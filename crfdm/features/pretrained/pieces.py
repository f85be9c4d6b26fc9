"""Words to rows of a pretrained table: several subwords each, or one whole word."""

import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from crfdm.errors import import_extra
from crfdm.formats.corpus import offsets_of

# Only addresses and noise run longer, and their start says what they are.
MOST_PIECES = 32
_MOST_CHARACTERS = 400
_REMEMBERED_WORDS = 300_000


class Pieces(NamedTuple):
    """Word w is the rows ids[offsets[w]:offsets[w + 1]]. An unknown word has none."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]


class Splitter(Protocol):
    kind: str
    source: str  # the text that rebuilds it
    size: int  # every id is below this

    def split(self, words: list[str]) -> Pieces: ...

    def vocabulary(self) -> list[str]: ...


class WordList:
    """Whole words. One that is not listed is looked up in lower case, as many lists are uncased."""

    kind = "words"

    def __init__(self, source: str) -> None:
        self.source = source
        words = unicodedata.normalize("NFC", source).split("\n")
        self.size = len(words)
        # Reversed, so that a word listed twice keeps its first row.
        self._rows = dict(zip(reversed(words), range(self.size - 1, -1, -1), strict=True))

    def split(self, words: list[str]) -> Pieces:
        rows = list(map(self._rows.get, words))
        ids = np.array(
            [self._respelt(word) if row is None else row for word, row in zip(words, rows, strict=True)],
            np.int32,
        )
        return Pieces(ids[ids >= 0], offsets_of((ids >= 0).astype(np.int64)))

    def _respelt(self, word: str) -> int:
        composed = unicodedata.normalize("NFC", word)
        return self._rows.get(composed, self._rows.get(composed.lower(), -1))

    def vocabulary(self) -> list[str]:
        return self.source.split("\n")


class Subwords:
    """A hub tokenizer, applied to each word as it would be in the middle of a sentence."""

    kind = "subwords"

    def __init__(self, source: str) -> None:
        self.source = source
        tokenizers = import_extra("tokenizers", "vectors")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(source)
        except Exception as error:  # tokenizers raises nothing narrower
            raise ValueError(f"its tokenizer is malformed: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.size: int = max(self._tokenizer.get_vocab().values(), default=0) + 1
        self._known: dict[str, bytes] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Subwords, (self.source,)

    def split(self, words: list[str]) -> Pieces:
        # Replaced and never cleared, for another thread may be reading it.
        if len(self._known) > _REMEMBERED_WORDS:
            self._known = {}
        known = self._known
        if new := [word for word in words if word not in known]:
            known.update(zip(new, self._tokenise(new), strict=True))
        packed = list(map(known.__getitem__, words))
        lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // 4
        return Pieces(np.frombuffer(bytearray().join(packed), np.int32), offsets_of(lengths))

    def _tokenise(self, words: list[str]) -> list[bytes]:
        # The space is what marks the start of a word for byte-level tokenizers; the others drop it.
        spaced = [" " + unicodedata.normalize("NFC", word[:_MOST_CHARACTERS]) for word in words]
        encoding = self._tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        ids = np.array(encoding.ids, np.int32).tobytes()
        bounds = 4 * np.searchsorted(encoding.word_ids, np.arange(len(words) + 1))
        return [ids[start:end][: 4 * MOST_PIECES] for start, end in pairwise(bounds.tolist())]

    def vocabulary(self) -> list[str]:
        ids = self._tokenizer.get_vocab(with_added_tokens=False)
        return sorted(ids, key=ids.get)

    def frame(self) -> tuple[list[int], list[int]]:
        """The special ids that go before and after a sentence."""
        encoding = self._tokenizer.encode("a")
        text = [place for place, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
        return encoding.ids[: text[0]], encoding.ids[text[-1] + 1 :]
