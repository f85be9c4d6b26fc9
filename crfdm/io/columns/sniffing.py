"""What a file's first rows say of the whole: its format, separator and width, or why it is no column file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from crfdm.base import limits
from crfdm.base.errors import CrfdmError
from crfdm.base.source import BOM, ByteBlock
from crfdm.data.labels.grammar import TYPED_TAG
from crfdm.io.columns.headings import are_headings

SAMPLE_ROWS = 200
CONLLU_WIDTH = 10
TABBED_COMMENT = rb"#+ [^\t\r\n]+\t[^\r\n]*"

_FILLED_LINE = re.compile(rb"[^ \t\r\n][^\r\n]*")
_BLANKS = re.compile(r"[ \t]+")
_TABS = re.compile(r"\t[ \t]*")
_NEVER_A_ROW = re.compile(r"-DOCSTART-(?:[ \t]|$)|# [^ ]* =")
_CAPITAL_TAG = re.compile(r"[A-Z]|[^a-z0-9]*$")
_WORD_ID = re.compile(r"\d+(?:[-.]\d+)?")
_TAG = re.compile(r"[A-Z]+(?:[-_|$/].*)?|.*\d")


class Line(NamedTuple):
    number: int
    text: str
    end: int  # where the text stops in its block


class Shape(NamedTuple):
    """`separator` is a tab where only tabs separate, and a space where any run of blanks does."""

    width: int
    separator: str

    def fields(self, text: str) -> list[str]:
        if self.separator != "\t":
            return _BLANKS.split(text, limits.COLUMNS)
        return [field.strip(" ") for field in _TABS.split(text, limits.COLUMNS)]


def filled_lines(block: ByteBlock) -> Iterator[Line]:
    """The lines that are not blank, trimmed."""
    start = len(BOM) if block.line == 1 and block.data.startswith(BOM) else 0
    data, number = block.data, block.line
    for match in _FILLED_LINE.finditer(data, start):
        gap = data[start : match.start()]
        number += 1 if gap == b"\n" else gap.count(b"\n") + gap.count(b"\r") - gap.count(b"\r\n")
        start = match.end()
        yield Line(number, match[0].rstrip(b" \t").decode(errors="surrogateescape"), start)


def sample_rows(block: ByteBlock) -> list[Line]:
    """The first lines that may be rows."""
    return list(
        islice((line for line in filled_lines(block) if not _NEVER_A_ROW.match(line.text)), SAMPLE_ROWS)
    )


def headings_in(text: str) -> list[str]:
    """The headings of a header. Any other line has none."""
    fields = Shape(0, "\t" if "\t" in text else " ").fields(text.lstrip("# \t"))
    return fields if are_headings(fields) else []


def spaced_label(text: str, width: int) -> str | None:
    """The label of a row that is too wide only because its type has spaces, as `B-Job Title` has."""
    first, *rest = Shape(0, " ").fields(text)[width - 1 :] or [""]
    is_type = rest and not any(word == "O" or TYPED_TAG.fullmatch(word) for word in rest)
    return " ".join([first, *rest]) if is_type and width > 1 and TYPED_TAG.fullmatch(first) else None


def shape_of(rows: Sequence[Line]) -> Shape:
    """The shape that most rows have."""
    blank_widths = Counter(len(Shape(0, " ").fields(row.text)) for row in rows)
    by_blanks = Shape(blank_widths.most_common(1)[0][0], " ")
    tabbed = [row for row in rows if "\t" in row.text]
    if 2 * len(tabbed) < len(rows):
        least = min(blank_widths)
        wider = [row for row in rows if len(by_blanks.fields(row.text)) > least]
        has_spaced_labels = len(wider) > 1 and all(spaced_label(row.text, least) for row in wider)
        return Shape(least, " ") if has_spaced_labels else by_blanks
    tab_widths = Counter(len(Shape(0, "\t").fields(row.text)) for row in tabbed)
    by_tabs = Shape(tab_widths.most_common(1)[0][0], "\t")
    # `paste` joins a column to a space-separated file with a tab; then every row has the same spaces.
    pasted = len(rows) > 2 and len(blank_widths) == 1 and by_blanks.width > by_tabs.width
    return by_blanks if pasted else by_tabs


def has_capital_tags(rows: Sequence[Line], shape: Shape) -> bool:
    """Whether every row ends in a tag such as `B-PER`, `NN` or `:`."""
    return shape.width > 1 and all(_CAPITAL_TAG.match(shape.fields(row.text)[-1]) for row in rows)


def is_conllu(rows: Sequence[Line], shape: Shape) -> bool:
    """Ten tab-separated fields, with a word's number first and its head's seventh."""

    def is_word(text: str) -> bool:
        fields = shape.fields(text)
        return len(fields) == CONLLU_WIDTH and all(
            _WORD_ID.fullmatch(field) for field in (fields[0], fields[6].replace("_", "0"))
        )

    return shape == (CONLLU_WIDTH, "\t") and _most(rows, is_word)


def opens_with_counter(rows: Sequence[Line], shape: Shape) -> bool:
    """Whether the first of three or more columns numbers the rows, through the file or in each sentence."""
    cells = [shape.fields(row.text)[0] for row in rows]
    if shape.width < 3 or not all(cell.isdecimal() and len(cell) < 18 for cell in cells):
        return False
    neighbours = zip(pairwise(rows), pairwise(map(int, cells)), strict=True)
    steps = [high - low for (one, other), (low, high) in neighbours if other.number == one.number + 1]
    return 10 * steps.count(1) > 9 * len(steps)


def has_tabbed_comments(marked: Sequence[Line], rows: Sequence[Line], shape: Shape) -> bool:
    """Whether lines such as KLUE's, `## id`, a tab and a text, are comments though they are as wide as rows.

    They open the file and end in no label. Where tokens are whole lines, they may be Markdown's headings.
    """
    pattern = re.compile(TABBED_COMMENT.decode())
    ends = {shape.fields(line.text)[-1] for line in marked if pattern.fullmatch(line.text)}
    if shape.separator != "\t" or not ends or marked[0].number > rows[0].number:
        return False
    split = [shape.fields(row.text) for row in rows]
    has_label = any(map(TYPED_TAG.fullmatch, ends)) or not ends.isdisjoint(fields[-1] for fields in split)
    return not has_label and 10 * sum(" " in fields[0] for fields in split) < len(rows)


def refuse_other_tables(rows: Sequence[Line], shape: Shape, name: str) -> None:
    """Name the cause when the rows are JSON, CSV or quoted, which would pass for odd tokens."""

    def refuse(test: Callable[[str], object], message: str) -> None:
        if _most(rows, test):
            row = next(row for row in rows if test(row.text))
            raise CrfdmError(message, name, row.number, row.text)

    refuse(re.compile(r'\{ ?"\w+": ?').match, "these are JSON lines; give `input_format='jsonl'`")
    for mark, marks in ((",", "commas"), (";", "semicolons"), ("|", "bars")):
        refuse(
            partial(_is_separated_by, mark),
            f"the columns are separated by {marks}; save the file with tabs or spaces between them"
            + ", or give it a header and `input_format='csv'`" * (mark != "|"),
        )
    refuse(
        lambda text: all(len(field) > 2 and field[0] == field[-1] == '"' for field in shape.fields(text)),
        "every field is in quotes; save the file without quoting",
    )


def has_sentence_lines(rows: Sequence[Line], shape: Shape) -> bool:
    """Whether the lines differ so much in width that they cannot be rows."""
    widths = [len(shape.fields(row.text)) for row in rows]
    return shape.separator == " " and len(set(widths)) > 2 and 2 * widths.count(shape.width) < len(widths)


def looks_like_prose(rows: Sequence[Line], shape: Shape, known_width: int | None) -> bool:
    """Whether the lines are sentences rather than tokens. `known_width` is a training file's."""
    if shape.separator == "\t":
        return False
    if shape.width == 1 and _most(rows, re.compile(r"\w\w.*[。！？，]").match):
        return True
    split = [shape.fields(row.text) for row in rows]
    after_token = [field for fields in split for field in fields[1:]]
    misfits = sum(len(fields) != shape.width for fields in split)
    if 2 * sum(bool(_TAG.fullmatch(field)) for field in after_token) >= len(after_token):
        # Words in capitals pass for tags. Rows would be narrower, or regular, or have chunk tags.
        is_wide = 2 * sum(len(fields) > (known_width or 2) + 1 for fields in split) >= len(rows)
        is_odd = 4 * misfits > len(rows) or not any(map(str.islower, "".join(row.text for row in rows)))
        chunked = sum(fields[-1] == "O" or bool(TYPED_TAG.fullmatch(fields[-1])) for fields in split)
        if not (is_wide and is_odd and 2 * chunked < len(rows)):
            return False
    if 4 * misfits > len(rows):
        return any(len(fields) > 2 for fields in split) or known_width is None
    return known_width is not None and shape.width > known_width and len(rows) < 20


def holds_only_tokens(rows: Sequence[Line]) -> bool:
    """Whether this could be the first column of a tab-separated file, where `10 000` is one token."""
    spaced = [row.text.rpartition(" ")[2] for row in rows if " " in row.text]
    single = len(rows) - len(spaced)
    tagged = sum(last.isupper() or last[1:2] == "-" for last in spaced)
    return 3 * single >= len(rows) and 4 * tagged < single and not any("\t" in row.text for row in rows)


def _is_separated_by(mark: str, text: str) -> bool:
    """`Anna,B-PER`, `Anna, B-PER` or `Anna , B-PER`, but not `1,000` or `, , O`."""
    if mark not in text:
        return False
    cells = [cell.strip(' "') for cell in text.rstrip(mark).split(mark, limits.COLUMNS)]
    plain = all(cell and not _BLANKS.search(cell) for cell in cells)
    return len(cells) > 1 and plain and cells[-1][0].isupper()


def _most(rows: Sequence[Line], test: Callable[[str], object]) -> bool:
    """Whether more than two thirds pass. It stops once a third have failed."""
    third = -(-len(rows) // 3)
    return len(list(islice((row for row in rows if not test(row.text)), third))) < third
