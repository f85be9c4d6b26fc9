"""Results that are kept to be used again, and left out of pickles."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

Remembered = TypeVar("Remembered")

_WORDS = 2**15
_LONGEST_WORD = 64


class WordMemo(dict[str, Remembered]):
    """memo[word] is function(word). Its size is bounded, and threads may share it.

    It forgets everything when it is full: the frequent words are back within a few sentences.
    """

    def __init__(self, function: Callable[[str], Remembered]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Remembered:
        result = self._function(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _WORDS:
                self.clear()
            self[word] = result
        return result


def without_cached(instance: Any) -> dict[str, Any]:
    """A `__getstate__` that leaves out cached properties."""
    kind, state = type(instance), vars(instance)
    return {name: state[name] for name in state if not isinstance(getattr(kind, name, None), cached_property)}
