"""Regular expressions of the package's own, for those that are slow to compile and that few runs use."""

import re
from typing import Any, AnyStr, cast


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, but it compiles when a method is first used. The functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _LazyPattern(pattern, flags))


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # such as what `copy` and `pickle` look for
            raise AttributeError(name)
        vars(self)[name] = found = getattr(re.compile(self.pattern, self._flags), name)
        return found
