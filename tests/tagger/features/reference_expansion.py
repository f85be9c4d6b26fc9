"""Template expansion the slow, obvious way: a string for every token and line."""

import re

MACRO = re.compile(r"%(\w+)\[(-?\d+),(\d+)(?:,(\d+))?\]")
TRANSFORMS = {
    "x": lambda cell, n: cell,
    "lower": lambda cell, n: cell.lower(),
    "prefix": lambda cell, n: cell[: int(n)] * (len(cell) >= int(n)),
    "Suffix": lambda cell, n: cell[-int(n) :].lower(),
}


def expand(line, sentence, position):
    def fill(match):
        name, row, column, argument = match.groups()
        index = position + int(row)
        if index < 0:
            return f"_B{index}"
        if index >= len(sentence):
            return f"_B+{index - len(sentence) + 1}"
        return TRANSFORMS[name](sentence[index][int(column)], argument)

    return MACRO.sub(fill, line)


def attributes(lines, sentences, kind):
    """A list a token. B lines do not fire at a sentence's first token."""
    return [
        [expand(line, sentence, t) for line in lines if line[0] == kind and (t or kind == "U")]
        for sentence in sentences
        for t in range(len(sentence))
    ]
