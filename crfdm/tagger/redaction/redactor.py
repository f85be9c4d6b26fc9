"""What to hide in a text, and what takes its place."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError
from crfdm.data.builtin_rules import builtin_matches
from crfdm.data.forcing import Forced, read_forced
from crfdm.data.spans import Span
from crfdm.data.terms import TermSources
from crfdm.data.words import key_of
from crfdm.io.readable import TEXT_FORMATS
from crfdm.io.readable.formats import text_format, view_of
from crfdm.io.readable.view import Piece, View
from crfdm.io.text_columns import texts_and_rows
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.redaction import STYLES, THRESHOLD
from crfdm.tagger.redaction.chances import Chances, require_entities
from crfdm.tagger.redaction.names import Names

_LIKELY = 0.5
# A type is the user's text, and must not end a tag, a string or a cell.
_SYNTAX = re.compile(r"""[\s<>&"'`\\,;]""")


class Found(NamedTuple):
    """Spans of a view's text, which may overlap. The `passing` ones include the `likely` ones' tokens."""

    matches: list[Span]
    likely: list[Span]
    passing: list[Span]


class Document:
    """What holds throughout one document: its names, and the numbers of their stand-ins."""

    def __init__(self, style: str) -> None:
        self._style, self._names = style, Names()
        self._stand_ins, self._counts = dict[str, str](), Counter[str]()

    def learn(self, view: View, found: Found) -> None:
        """Note the names in one part. All the parts come here before any is hidden."""
        phones = [match for match in found.matches if match.label == "PHONE"]  # found by the words before it
        self._names.add(view.text, view.divided(found.likely), view.divided([*found.passing, *phones]))

    def hidden(self, view: View, found: Found) -> list[Span]:
        """Join the spans that overlap, under the type of a rule's match, or else of the longest."""
        certain = set(found.matches)
        guesses = dict.fromkeys((*found.passing, *self._names.mentions(view.text)))
        spans = [*found.matches, *view.divided(span for span in guesses if span not in certain)]
        joined, best = list[Span](), (False, 0)
        for span in sorted(spans, key=lambda span: span.start):
            rank = span in certain, span.end - span.start
            if not joined or span.start >= joined[-1].end:
                joined.append(span)
                best = rank
            else:
                start, end, kind = joined[-1]
                joined[-1] = Span(start, max(end, span.end), span.label if rank > best else kind)
                best = max(best, rank)
        return joined

    def redacted(self, view: View, found: Found) -> str:
        """Return the view's source with each hidden piece replaced."""
        pieces: list[tuple[Piece, str]] = []
        for start, end, kind in self.hidden(view, found):
            stand_in = self._stand_in(view.text[start:end], kind)
            pieces += [(piece, stand_in) for piece in view.pieces(start, end)]
        parts, done = [], 0
        for (start, end, goes_on, is_number), stand_in in sorted(pieces, key=lambda one: one[0].start):
            if end <= done:  # It was read in two ways.
                continue
            if self._style == "mask":
                stand_in = "*" * (end - max(start, done))
            elif goes_on or start < done:
                stand_in = ""
            parts += [view.source[done:start], f'"{stand_in}"' if is_number else stand_in]
            done = end
        return "".join([*parts, view.source[done:]])

    def _stand_in(self, mention: str, kind: str) -> str:
        """All mentions of one spelling take the first one's type."""
        key = key_of(mention).strip(".,;:!?")
        if key not in self._stand_ins:
            kind = _SYNTAX.sub("_", kind)
            self._counts[kind] += 1
            self._stand_ins[key] = (
                f"[{kind}-{self._counts[kind]}]" if self._style == "number" else f"[{kind}]"
            )
        return self._stand_ins[key]


@dataclass(frozen=True)
class Redactor:
    """The options of `Tagger.redact`. `force_encoding` is that of the files of `force`."""

    model: TemplateModel | None
    threshold: float = THRESHOLD
    style: str = STYLES[0]
    format: str | None = None
    builtin: bool = True
    force: TermSources | None = None
    force_encoding: str = "utf-8"

    def __post_init__(self) -> None:
        check_range("threshold", self.threshold, 0, 1)
        if self.threshold is None or self.threshold == 1:
            raise CrfdmError("no token can pass this `threshold`; give a number below 1")
        for name, choices in (("style", STYLES), ("format", (*TEXT_FORMATS, None))):
            if getattr(self, name) not in choices:
                raise CrfdmError(f"`{name}` must be one of {', '.join(filter(None, choices))}")
        if self.model is not None:
            require_entities(self.model)
        if not (self._forced or self.builtin or self.model):
            raise CrfdmError("with no model and no rules, nothing would be hidden")

    @cached_property
    def _forced(self) -> Forced | None:
        """The user's rules, with any that the model keeps."""
        kept = self.model.forced if self.model else None
        return read_forced(self.force, kept, self.force_encoding) if self.force else kept

    def chances(self, views: Sequence[View]) -> list[Chances]:
        """Run the model on the views' prose. A model of nested entities has several chains."""
        if self.model is None:
            return []
        corpus = self.model.tokenizer().split([view.text[: view.prose_end] for view in views])
        chains = (self.model, *(self.model.nesting.chains if self.model.nesting else ()))
        return [Chances.of(chain, corpus) for chain in chains]

    def found(self, views: Sequence[View], chances: Sequence[Chances] | None = None) -> list[Found]:
        """Find each view's spans by itself. `chances` saves running the model again."""
        texts = [view.text for view in views]
        found = [Found(builtin_matches(text) if self.builtin else [], [], []) for text in texts]
        for own, matches in zip(found, self._forced.find(texts) if self._forced else (), strict=False):
            own.matches[:0] = matches
            own.passing.extend(matches)
        for chain in self.chances(views) if chances is None else chances:
            spans = chain.spans(max(self.threshold, _LIKELY)), chain.spans(self.threshold)
            for own, likely, passing in zip(found, *spans, strict=True):
                own.likely.extend(likely)
                own.passing.extend(passing)
        return found

    def strings(self, text: str | Iterable[str | None]) -> str | list[str]:
        results = self.redacted(texts_and_rows(text)[0], self.format)
        return results[0] if isinstance(text, str) else results

    def redacted(self, texts: Sequence[str], format: str | None, start: str | None = None) -> list[str]:
        """Redact each text as a document of its own. `start` is that of the file which they come from."""
        views = [view_of(text, format or text_format("", text), start) for text in texts]
        return [self.document(*one).redacted(*one) for one in zip(views, self.found(views), strict=True)]

    def document(self, view: View, found: Found) -> Document:
        """Return the document of which this view is the whole."""
        document = Document(self.style)
        document.learn(view, found)
        return document
