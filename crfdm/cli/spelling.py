"""The library's messages name its keywords. On the command line they are spelt as flags."""

import re
from collections.abc import Mapping

# A keyword stands in backticks, perhaps with a value, or else opens a message about its range.
_KEYWORD = re.compile(r"`(\w+)(?:=([^`]+))?`|(?<=^error: )(\w+)(?= must be )")
_PYTHON_PUNCTUATION = re.compile(r"[\[\]'\" ]")


def with_flags(message: str, flags: Mapping[str, str]) -> str:
    """Respell the keywords that have a flag. A line that is quoted from a user's file stays as it is."""

    def as_flag(match: re.Match[str]) -> str:
        flag = flags.get(match[1] or match[3])
        if flag is None:
            return match[0]
        return (
            flag if match[2] in (None, "True", "False") else f"{flag} {_PYTHON_PUNCTUATION.sub('', match[2])}"
        )

    lines = message.split("\n")
    return "\n".join(line if re.match(r"  \d* \| ", line) else _KEYWORD.sub(as_flag, line) for line in lines)
