"""Words to rows of a pretrained table: several subwords each, or one whole word."""

import json
import re
from array import array
from itertools import chain
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError, StrPath, import_extra
from crfdm.base.normal_forms import normalized
from crfdm.tagger.features.pretrained import hub

# Only addresses and noise run longer, and their start says what they are.
MOST_PIECES = 32
_MOST_CHARACTERS = 400
_REMEMBERED_WORDS = 300_000
_ASCII_PART = re.compile(r"[0-9A-Za-z]+|[^ ]")


class Pieces(NamedTuple):
    """Word w is the rows ids[offsets[w]:offsets[w + 1]]. An unknown word has none."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]


class Splitter(Protocol):
    kind: str
    source: str  # the text that rebuilds it
    size: int  # every id is below this
    omits_space: bool

    def split(self, words: list[str]) -> Pieces: ...

    def vocabulary(self) -> list[str]: ...


class WordList:
    """Whole words. One that is not listed is looked up in lower case, as many lists are uncased."""

    kind = "words"
    omits_space = False

    def __init__(self, source: str) -> None:
        self.source = source
        words = normalized(source).split("\n")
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
        composed = normalized(word)
        return self._rows.get(composed, self._rows.get(composed.lower(), -1))

    def vocabulary(self) -> list[str]:
        return self.source.split("\n")


def import_tokenizers() -> ModuleType:
    """The library, unless something has installed a version that the extra excludes."""
    tokenizers = import_extra("tokenizers", "vectors")
    if not tokenizers.__version__.startswith("0."):
        raise CrfdmError(
            f'crfdm cannot use tokenizers {tokenizers.__version__}; run: pip install "tokenizers<1"'
        )
    return tokenizers


class Subwords:
    """A hub tokenizer, applied to each word as it would be in the middle of a sentence.

    A space before the word marks its start for byte-level tokenizers, and most others drop it. Llama 2's adds
    a mark of its own and would keep both. `omits_space` leaves ours out, and None asks the tokenizer.
    """

    kind = "subwords"

    def __init__(self, source: str, omits_space: bool | None = False, name: StrPath | None = None) -> None:
        self.source = source
        tokenizers = import_tokenizers()
        with hub.refusing_unreadable(name, tokenizers):
            self._load(tokenizers)
            self.omits_space = self._marks_words_itself() if omits_space is None else omits_space
        self._known: dict[str, bytes] = {}

    def _load(self, tokenizers: ModuleType) -> None:
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(self.source)
        except Exception:
            json.loads(self.source)  # The library's error does not tell a broken file from a newer format.
            raise
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.size: int = self._tokenizer.get_vocab_size()
        self._is_bert = (
            isinstance(self._tokenizer.normalizer, tokenizers.normalizers.BertNormalizer)
            and isinstance(self._tokenizer.pre_tokenizer, tokenizers.pre_tokenizers.BertPreTokenizer)
            and all(token.special for token in self._tokenizer.get_added_tokens_decoder().values())
        )
        self._lowers = self._is_bert and self._tokenizer.normalizer.lowercase

    def _marks_words_itself(self) -> bool:
        sentence, spaced, bare = (
            self._tokenizer.encode(words, is_pretokenized=True, add_special_tokens=False).ids
            for words in (["a a"], ["a", " a"], ["a", "a"])
        )
        return sentence == bare != spaced

    def without_spare_tokens(self, rows: int) -> "Subwords":
        """Leave out the added tokens that a table of so many rows lacks, such as one that marks a picture."""
        if self.size <= rows:
            return self
        parts = json.loads(self.source)
        parts["added_tokens"] = [token for token in parts.get("added_tokens", ()) if token["id"] < rows]
        return Subwords(json.dumps(parts), self.omits_space)

    def __reduce__(self) -> tuple[Any, ...]:
        return Subwords, (self.source, self.omits_space)

    def split(self, words: list[str]) -> Pieces:
        # Replaced and never cleared, for another thread may be reading it.
        if len(self._known) > _REMEMBERED_WORDS:
            self._known = {}
        known = self._known
        if new := [word for word in words if word not in known]:
            known.update(self._tokenise(new))
        packed = list(map(known.__getitem__, words))
        lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // 4
        return Pieces(np.frombuffer(bytearray().join(packed), np.int32), offsets_of(lengths))

    def _tokenise(self, words: list[str]) -> dict[str, bytes]:
        found: dict[str, list[int]] = {}
        spelt = {}
        tokenize = self._tokenizer.model.tokenize
        for word in words:
            text = normalized(word[:_MOST_CHARACTERS])
            if self._is_bert and (parts := self._bert_parts(text)):
                found[word] = [piece.id for part in parts for piece in tokenize(part)]
            else:
                found[word], spelt[word] = [], text if self.omits_space else " " + text
        encoding = self._tokenizer.encode([*spelt.values()], is_pretokenized=True, add_special_tokens=False)
        lists = [found[word] for word in spelt]
        for piece, word_index in zip(encoding.ids, encoding.word_ids, strict=True):
            lists[word_index].append(piece)
        if max(chain.from_iterable(found.values()), default=0) >= self.size:
            raise CrfdmError("the tokenizer's ids run past its vocabulary; the model may be damaged")
        return {word: array("i", ids[:MOST_PIECES]).tobytes() for word, ids in found.items()}

    def _bert_parts(self, text: str) -> list[str]:
        """A word cut at spaces and punctuation, as BERT's tokenizer would, or nothing if that is not plain.

        This is several times quicker than the whole tokenizer, and new words are most of tagging's cost.
        """
        if text.isascii() and text.isprintable():
            return _ASCII_PART.findall(text.lower() if self._lowers else text)
        normal = self._tokenizer.normalizer.normalize_str(text)
        return [normal] if normal.isalnum() else []

    def vocabulary(self) -> list[str]:
        ids = self._tokenizer.get_vocab(with_added_tokens=False)
        return sorted(ids, key=ids.get)

    def frame(self) -> tuple[list[int], list[int]]:
        """The special ids that go before and after a sentence."""
        encoding = self._tokenizer.encode("a")
        text = [place for place, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
        return encoding.ids[: text[0]], encoding.ids[text[-1] + 1 :]
