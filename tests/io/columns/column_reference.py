"""A slow, obvious reader of column files whose separator and width are known."""

import re


def is_comment(line, fields, width):
    if not line.startswith("#"):
        return False
    if re.match(r"# [^ ]* =", line) or (line.startswith("# ") and len(fields) == 1):
        return True
    lost_its_label = len(fields) == width - 1 and line[1:2] > "#" and "=" not in line
    return len(fields) != width and not lost_its_label


def read_rows(text, width, tabs_only):
    """Sentences of (line number, fields). A row of another width raises ValueError(line number)."""
    sentences = [[]]
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1):
        line = raw.strip(" \t")
        fields = [field.strip(" ") for field in re.split("\t" if tabs_only else "[ \t]", line)]
        fields = [field for field in fields if field]
        if not fields or re.match(r"-DOCSTART-([\0- ]|$)", line):
            sentences.append([])
        elif sentences[-1] or not is_comment(line, fields, width):
            if len(fields) != width:
                raise ValueError(number)
            sentences[-1].append((number, fields))
    return [sentence for sentence in sentences if sentence]


def append_field(text, values_by_line, separator):
    """Put each value after the last field of its line."""
    parts = re.split(r"(\r\n|\r|\n)", text)
    for number, value in values_by_line.items():
        line = parts[2 * (number - 1)]
        body = line.rstrip(" \t")
        parts[2 * (number - 1)] = body + separator + value + line[len(body) :]
    return "".join(parts)
