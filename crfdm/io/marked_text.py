"""A text with its spans drawn in it, however they nest or cross, and in either direction of writing."""

import re
import zlib
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple
from unicodedata import bidirectional

from crfdm.base.html_page import CAPTION_STYLE, MARK_STYLE, escape

# At this opacity any two differ by over 20 in CIELAB, on a light page and on a dark one.
_COLOURS = ("f00", "0ae", "0f0", "f0c", "ed0", "03f", "f9c", "760", "2fa")
_LOOKS = [f"background:#{colour}6{line}" for line in ("", ";border-bottom:2px solid") for colour in _COLOURS]

_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
# The blocks that Unicode keeps for right-to-left scripts, and the right-to-left mark.
_RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_NEIGHBOURHOOD = 200  # characters
# A browser gives a form feed or a lone carriage return no width, so two lines would run together.
_UNSEEN_BREAK = re.compile("(?:\f|&#13;)(?!\n|&#13;)")


class Mark(NamedTuple):
    """Characters to draw, with a label and perhaps a note. A faint mark only gives context to the others."""

    start: int
    end: int
    label: str
    note: str = ""
    is_faint: bool = False


def interleaved(
    text: str, marks: Iterable[Mark], plain: Callable[[str], str], marked: Callable[[Mark, str], str]
) -> str:
    """Draw text with `plain`, and marks with `marked`. One that crosses another's end has two parts."""
    queue = deque(sorted(marks, key=_outer_first))

    def drawn(position: int, end: int) -> str:
        pieces = []
        while queue and queue[0].start < end:
            mark = queue.popleft()
            if mark.end > end:
                insort(
                    queue,
                    mark._replace(start=mark.end - len(text[end : mark.end].lstrip())),
                    key=_outer_first,
                )
            pieces.append(plain(text[position : mark.start]))
            position = min(mark.end, end)
            pieces.append(marked(mark._replace(end=position), drawn(mark.start, position)))
        return "".join([*pieces, plain(text[position:end])])

    return drawn(0, len(text))


def _outer_first(mark: Mark) -> tuple[int, int]:
    return mark.start, -mark.end


class Highlighter:
    """Draws marks in HTML. A label's name chooses its colour, unless another of the `labels` has that one.

    What is `standalone` needs no style sheet.
    """

    def __init__(self, labels: Iterable[str], *, standalone: bool = False) -> None:
        self._looks: dict[str, str] = {}
        for label in sorted(set(labels)):
            self._look(label)
        self._mark_style = [MARK_STYLE] * standalone
        self._caption_style = f' style="{CAPTION_STYLE}"' * standalone

    def _look(self, label: str) -> str:
        if label not in self._looks:
            first, taken = zlib.crc32(label.encode(errors="replace")) % len(_COLOURS), {*self._looks.values()}
            choices = _LOOKS[first : len(_COLOURS)] + _LOOKS[:first] + _LOOKS[len(_COLOURS) :]
            self._looks[label] = next((one for one in choices if one not in taken), _LOOKS[first])
        return self._looks[label]

    def html(self, text: str, marks: Iterable[Mark]) -> str:
        """Return the inside of an element. Without its `small` captions, that has exactly this text."""
        is_mixed = not text.isascii() and _RIGHT_TO_LEFT.search(text)

        def marked(mark: Mark, inside: str) -> str:
            own = _direction(text[mark.start : mark.end]) if is_mixed else None
            style = [] if mark.is_faint else [self._look(mark.label), *self._mark_style]
            if own and _orders_its_line(text, mark, own):
                style.append("unicode-bidi:embed")
            look = ' class="faint"' * mark.is_faint + f' style="{";".join(style)}"' * bool(style)
            note = f"&nbsp;{escape(mark.note)}" if mark.note else ""
            label = f"<bdi><b>{escape(mark.label)}</b>{note}</bdi>"
            caption = f"<small{self._caption_style}>&nbsp;{label}</small>"
            # Where words have no spaces between them, a line would otherwise break inside a caption.
            wrap = "<wbr>" * text[mark.end : mark.end + 1].isalpha()
            return f'<mark dir="{own or "ltr"}"{look}>{inside}{caption}</mark>{wrap}'

        return interleaved(text, marks, lambda part: _UNSEEN_BREAK.sub(r"\g<0><br>", escape(part)), marked)


def _orders_its_line(text: str, mark: Mark, direction: str) -> bool:
    """Whether a mark has its line's first letter, or is part of a longer run in its own direction.

    Such a mark is embedded, which keeps it whole as isolating does. Unicode's algorithm takes an isolate for
    neutral, so a Hebrew line would draw `[Microsoft] Office` as `Office [Microsoft]`.
    """
    before = text[max(mark.start - _NEIGHBOURHOOD, 0) : mark.start].rpartition("\n")[2]
    after = text[mark.end : mark.end + _NEIGHBOURHOOD].partition("\n")[0]
    return _direction(before[::-1]) in (None, direction) or _direction(after) == direction


def _direction(text: str) -> str | None:
    """Return the direction of the first letter, if there is one."""
    return next(filter(None, map(_DIRECTIONS.get, map(bidirectional, text))), None)


def main_direction(text: str) -> str:
    """Return the direction of most words. An excerpt may start with a foreign word."""
    words = list(map(_direction, text.split()))
    return "rtl" if words.count("rtl") > words.count("ltr") else "ltr"
