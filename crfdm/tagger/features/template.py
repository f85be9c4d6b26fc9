"""The grammar of feature templates: CRF++'s, with Wapiti's additions and our own macros."""

import re
import warnings
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, warn
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.macros import MACROS, MacroKind

EVERY_FURTHER_COLUMN = -1

_MACRO = re.compile(
    r"""%(?P<name>[A-Za-z]+)\[
        (?P<absolute>@?)[ \t]*(?P<row>[-+]?[0-9]{0,9}),
        [ \t]*(?P<column>[0-9]{0,9}|\*)
        (?:,(?:(?P<number>[0-9]{1,9})|"(?P<text>(?:[^"\\]|\\.)*)"))?
    \]""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_SET_OR_ESCAPE = re.compile(rf"\[\^?\]?(?:[^\]\\]|\\.)*\]|{_ESCAPE.pattern}")
_WAPITI_CLASSES = {"a": "[A-Za-z]", "l": "[a-z]", "u": "[A-Z]", "p": "[!-/:-@\\[-`{-~]"}
_USAGE = {None: "", "number": ",N", "regex": ',"REGEX"', "file": ',"FILE"'}


class Macro(NamedTuple):
    """`%name[row,column,argument]`. A capital first letter lower-cases the result, as in Wapiti."""

    name: str
    row: int
    column: int
    argument: int | str | None
    lowered: bool
    absolute: bool  # the row counts from the sentence's start or, below zero, its end
    text: str


class TemplateLine(NamedTuple):
    """One line: literals[0], macros[0], literals[1], … literals[-1]."""

    number: int
    literals: tuple[str, ...]
    macros: tuple[Macro, ...]

    @property
    def text(self) -> str:
        pairs = zip(self.macros, self.literals[1:], strict=True)
        return self.literals[0] + "".join(macro.text + literal for macro, literal in pairs)

    @property
    def scores_tokens(self) -> bool:
        return self.literals[0][0] in "Uu*"

    @property
    def scores_edges(self) -> bool:
        return self.literals[0][0] in "Bb*"


@dataclass(frozen=True)
class Template:
    """The lines of a template, and the lexicons that they name."""

    lines: tuple[TemplateLine, ...]
    name: str = "template"
    lexicons: dict[str, Lexicon] = field(default_factory=dict)

    @classmethod
    def parse(cls, lines: Iterable[str], name: str = "template", *, lenient: bool = False) -> "Template":
        """`lenient` skips unknown lines with a warning, where CRF++ skips them silently."""
        parsed = []
        for number, text in enumerate(lines, 1):
            if not text.strip() or text.lstrip().startswith("#"):
                continue
            if text[0] in ("UB" if lenient else "UBub*"):
                parsed.append(_parse_line(text, name, number))
            elif lenient:
                warn("this line is ignored: it does not start with U or B", name, number, text)
            else:
                raise CrfdmError("a line must start with U, B, * or #, with no indent", name, number, text)
            if len(parsed) > limits.TEMPLATE_LINES:
                raise CrfdmError(f"more than {limits.TEMPLATE_LINES:,} template lines", name, number)
        if not parsed:
            raise CrfdmError("the template has no U or B line, so there is nothing to learn", name)
        return cls(tuple(parsed), name)

    @property
    def unary_lines(self) -> tuple[TemplateLine, ...]:
        return tuple(line for line in self.lines if line.scores_tokens)

    @property
    def transition_line(self) -> TemplateLine | None:
        """The first B line with no macro. Its weights are the model's transitions."""
        return next((line for line in self.lines if line.scores_edges and not line.macros), None)

    @property
    def pair_lines(self) -> tuple[TemplateLine, ...]:
        """The other B lines."""
        transition = self.transition_line
        return tuple(line for line in self.lines if line.scores_edges and line is not transition)

    @property
    def columns_needed(self) -> int:
        return max((macro.column + 1 for line in self.lines for macro in line.macros), default=0)

    def for_columns(self, count: int, skipped: Container[int] = (), *, has_gaps: bool = False) -> "Template":
        """Check the template against text with this many observed columns, and spell out its `*` columns.

        Lines that read a gap are left out, unless the text `has_gaps`.
        """
        lines = []
        for line in self.lines:
            if not has_gaps and any(macro.name == "gap" for macro in line.macros):
                continue
            highest = max((macro.column for macro in line.macros), default=-1)
            if highest >= count:
                raise CrfdmError(
                    f"this line reads column {highest}, but the text has only "
                    f"{'column 0' if count == 1 else f'columns 0 to {count - 1}'} besides its label; "
                    "change the line, or choose another template with `template`",
                    self.name,
                    line.number,
                    line.text,
                )
            if any(macro.column == EVERY_FURTHER_COLUMN for macro in line.macros):
                lines += [_for_column(line, column) for column in range(1, count) if column not in skipped]
            else:
                lines.append(line)
        if not 0 < len(lines) <= limits.TEMPLATE_LINES:
            raise CrfdmError(f"for {count} columns the template has {len(lines):,} lines", self.name)
        return replace(self, lines=tuple(lines))


def _for_column(line: TemplateLine, column: int) -> TemplateLine:
    macros = tuple(
        macro._replace(column=column, text=macro.text.replace(",*", f",{column}", 1))
        if macro.column == EVERY_FURTHER_COLUMN
        else macro
        for macro in line.macros
    )
    # Equal strings share weights, so each copy needs a name of its own.
    head = line.literals[0]
    return TemplateLine(line.number, (f"{head[0]}{column}.{head[1:]}", *line.literals[1:]), macros)


def _parse_line(text: str, name: str, number: int) -> TemplateLine:
    literals, macros, position = [], [], 0
    try:
        while (percent := text.find("%", position)) >= 0:
            match = _MACRO.match(text, percent)
            if match is None:
                raise ValueError("% must begin a macro such as %x[-1,0], with no spaces after a number")
            literals.append(text[position:percent])
            macros.append(_parse_macro(match))
            position = match.end()
    except ValueError as error:
        raise CrfdmError(str(error), name, number, text) from None
    return TemplateLine(number, (*literals, text[position:]), tuple(macros))


def _parse_macro(match: re.Match[str]) -> Macro:
    written = match["name"]
    name = written[0].lower() + written[1:]
    if name not in MACROS:
        raise ValueError(f"there is no macro %{written}; there are %{', %'.join(MACROS)}")
    row = int(match["row"]) if match["row"].strip("+-") else 0
    if abs(row) > limits.TEMPLATE_ROW:
        raise ValueError(f"a macro may look at most {limits.TEMPLATE_ROW:,} tokens away")
    column = EVERY_FURTHER_COLUMN if match["column"] == "*" else int(match["column"] or 0)
    argument = _parse_argument(match, name, MACROS[name])
    return Macro(name, row, column, argument, written != name, bool(match["absolute"]), match[0])


def _parse_argument(match: re.Match[str], name: str, kind: MacroKind) -> int | str | None:
    number, text = match["number"], match["text"]
    if number is None and text is None and (kind.argument is None or kind.default):
        return kind.default
    if kind.argument == "number" and number and int(number):
        return int(number)
    if kind.argument == "regex" and text is not None:
        pattern = _SET_OR_ESCAPE.sub(_in_python, text) if kind.wapiti else text
        _check_regex(pattern, kind)
        return pattern
    if kind.argument == "file" and text:
        return text
    raise ValueError(f"write %{name}[ROW,COLUMN{_USAGE[kind.argument]}]" + (", N ≥ 1" if number else ""))


def _wapiti_class(escape: str) -> str | None:
    """Python's spelling of a class that only Wapiti has. A capital negates it."""
    members = _WAPITI_CLASSES.get(escape.lower())
    return f"[^{members[1:]}" if members and escape.isupper() else members


def _in_python(set_or_escape: re.Match[str]) -> str:
    return _wapiti_class(set_or_escape[1] or "") or set_or_escape[0]


def _check_regex(pattern: str, kind: MacroKind) -> None:
    for escape in _ESCAPE.findall(pattern):
        # Python's \A anchors, but in Wapiti's own macros it means "not a letter".
        if (spelling := _wapiti_class(escape)) and (escape != "A" or kind.wapiti):
            raise ValueError(
                f"\\{escape} is a Wapiti class, which works only in %t and %m, and not inside [ ]; "
                f"write {spelling}"
            )
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError) as error:
        raise ValueError(f"not a Python regex: {error}") from None
