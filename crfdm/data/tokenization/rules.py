"""A tokeniser's settings, which a model keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from crfdm.base import limits
from crfdm.base.container import Arrays, Container
from crfdm.base.errors import CrfdmError
from crfdm.base.expressions import compiled, is_expression
from crfdm.base.memory import without_cached
from crfdm.data.corpus import AFTER_LINE
from crfdm.data.tokenization.characters import CASELESS, DIGIT, KIND, LOWER, UPPER
from crfdm.data.tokenization.conventions import Conventions, title_keys, usual_table
from crfdm.data.tokenization.joining import ATOMS, BLANKS, PHRASES, WORDS
from crfdm.data.tokenization.key_table import WEIGHTS, KeyTable
from crfdm.data.tokenization.pieces import AFTER_PARAGRAPH, AFTER_TEXT

# With these kinds apart, a piece is a character with its marks.
CHARACTERS = 1 << DIGIT | 1 << UPPER | 1 << LOWER | 1 << CASELESS
_LONGEST_SPELLING = 24


@dataclass(frozen=True, eq=False)
class TokenizerRules:
    """How text is cut. The defaults cut words by the usual conventions.

    `unit` says where the chain joins pieces, and `apart` has a bit for each kind of character that makes no
    runs. If there is an `expression`, its matches are the tokens. `spellings` pair a mark with the corpus's
    name for it. `least_gap` and `unsplit_tokens` are those of `SentenceEnds`. A model that `sees_gaps` has
    learnt from text that these rules cut, so it can read no other tokens as they are.
    """

    learnt: KeyTable | None = None
    unit: int = WORDS
    apart: int = 0
    expression: str = ""
    spellings: tuple[tuple[str, str], ...] = ()
    least_gap: int = AFTER_LINE
    unsplit_tokens: int = 0
    sees_gaps: bool = False

    __getstate__ = without_cached

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, TokenizerRules) and other._digest == self._digest)

    def __hash__(self) -> int:
        return self._digest

    @cached_property
    def _digest(self) -> int:
        settings, arrays = self.to_container()
        return xxhash.xxh3_64_intdigest(
            b"".join([repr(settings).encode(), *map(np.ndarray.tobytes, arrays.values())])
        )

    @property
    def table(self) -> KeyTable:
        return self.learnt or usual_table()

    @property
    def splits_sentences(self) -> bool:
        return self.unsplit_tokens < limits.SENTENCE_TOKENS

    def unsplit(self) -> "TokenizerRules":
        """These rules for texts that are one sequence each, such as addresses."""
        return replace(self, unsplit_tokens=limits.SENTENCE_TOKENS, least_gap=AFTER_TEXT)

    @classmethod
    def atoms(cls, apart: int = 0) -> "TokenizerRules":
        """Rules under which every piece is a token."""
        return cls(KeyTable.of(title_keys()), ATOMS, apart)

    @classmethod
    def named(cls, name: str) -> "TokenizerRules":
        """The rules that the option `tokenizer` names."""
        if name == "characters":
            return cls.atoms(CHARACTERS)
        if name != "blanks" and not is_expression(name):
            raise CrfdmError(f"`tokenizer` is blanks, characters or an /expression/, not {name!r:.60}")
        if name != "blanks":
            compiled(name)
        return replace(cls.atoms(), unit=BLANKS, expression="" if name == "blanks" else name)

    def to_container(self) -> tuple[dict[str, Any], Arrays]:
        keys, weights = self.table.entries()
        settings = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return settings, {
            "tokenizer.keys": keys.view(np.int32),
            "tokenizer.weights": weights.astype(np.float16),
        }

    @classmethod
    def from_container(cls, container: Container) -> "TokenizerRules":
        if "habits" in container.metadata:
            return cls._from_conventions(**container.metadata["habits"])._checked()
        keys = container.array("tokenizer.keys", np.int32, None).view(np.uint32)
        weights = container.array("tokenizer.weights", np.float16, len(keys), WEIGHTS).astype(np.float32)
        if not np.isfinite(weights).all():
            raise ValueError("a weight of the tokeniser is out of range")
        return cls(KeyTable.of(keys, weights), **container.metadata["tokenizer"])._checked()

    @classmethod
    def _from_conventions(
        cls, spellings: Any, characters: bool, unsplit_tokens: int, **conventions: Any
    ) -> "TokenizerRules":
        """Migrate the tokeniser of formats 1 and 2, to which a line break was a space."""
        rules = cls.atoms(CHARACTERS) if characters else cls(Conventions(**conventions).table())
        rules = replace(rules, spellings=spellings, least_gap=AFTER_PARAGRAPH, unsplit_tokens=unsplit_tokens)
        return rules if rules.splits_sentences else rules.unsplit()

    def _checked(self) -> "TokenizerRules":
        """Take the lists that JSON gives back, and refuse what a kernel could not run on."""
        spellings: Mapping[str, str] = dict(self.spellings)
        rules = replace(self, spellings=tuple(spellings.items()))
        if not (
            all(type(getattr(rules, field.name)) is type(field.default) for field in fields(rules)[1:])
            and all(len(mark) == 1 and 0 < len(name) <= _LONGEST_SPELLING for mark, name in spellings.items())
            and "".join(spellings.values()).isprintable()
            and BLANKS <= rules.unit <= PHRASES
            and 0 <= rules.apart < 1 << KIND
            and AFTER_LINE <= rules.least_gap <= AFTER_TEXT
            and 0 <= rules.unsplit_tokens <= limits.SENTENCE_TOKENS
        ):
            raise ValueError("the tokeniser's settings are not valid")
        return rules
