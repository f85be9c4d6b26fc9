"""`nlp.add_pipe("crfdm", config={"model": PATH})`. spaCy finds this module through an entry point."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span, SpanGroup, Token
from spacy.training import Example
from spacy.util import minibatch

import crfdm

_SAVED_NAME = "model.crf"


@Language.factory(
    "crfdm",
    default_config={"min_confidence": None},
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_component(nlp: Language, name: str, model: str, min_confidence: float | None) -> "SpacyComponent":
    return SpacyComponent(name, Path(model).absolute(), min_confidence)


class SpacyComponent:
    """Tags spaCy's tokens. Every entity goes to `doc.spans[name]`, and the outermost also to `doc.ents`."""

    def __init__(self, name: str, model: Path, min_confidence: float | None) -> None:
        self.name, self._model, self._min_confidence = name, model, min_confidence

    @cached_property
    def tagger(self) -> crfdm.Tagger:
        """Opened on first use: a saved pipeline has its own copy, and the configured file may be gone."""
        return crfdm.load(self._model)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            sentences = [_sentences(doc) for doc in docs]
            lines = [" ".join(token.text for token in tokens) for own in sentences for tokens in own]
            homes = [number for number, own in enumerate(sentences) for _ in own]
            tagged = iter(
                self.tagger.tag_text(
                    lines, pretokenized=True, min_confidence=self._min_confidence, documents=homes
                )
            )
            for doc, own in zip(docs, sentences, strict=True):
                self._annotate(doc, [one for tokens in own for one in _spans(tokens, next(tagged).entities)])
                yield doc

    def _annotate(self, doc: Doc, found: Sequence[tuple[Span, float]]) -> None:
        """As with spaCy's own recogniser, entities that are there already stay. Outer spans come first."""
        spans, scores = [span for span, _ in found], [score for _, score in found]
        doc.spans[self.name] = SpanGroup(doc, name=self.name, spans=spans, attrs={"scores": scores})
        entities = list(doc.ents)
        taken = {token.i for span in entities for token in span}
        for span in spans:
            if taken.isdisjoint(tokens := range(span.start, span.end)):
                entities.append(span)
                taken.update(tokens)
        doc.set_ents(entities)

    def score(self, examples: Iterable[Example], **options: object) -> dict[str, Any]:
        return get_ner_prf(examples)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        self.tagger.save(Path(path, _SAVED_NAME))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.tagger = crfdm.load(Path(path, _SAVED_NAME))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, _SAVED_NAME).read_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with TemporaryDirectory() as folder:
            Path(folder, _SAVED_NAME).write_bytes(data)
            return self.from_disk(folder)


def _sentences(doc: Doc) -> list[list[Token]]:
    """spaCy makes tokens of line breaks and extra spaces, which no corpus has."""
    sentences = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
    return [[token for token in sentence if not token.is_space] for sentence in sentences]


def _spans(tokens: Sequence[Token], entities: Iterable[crfdm.Entity]) -> Iterator[tuple[Span, float]]:
    """The entities count the characters of the tokens, joined by single spaces."""
    next_starts = list(accumulate(len(token) + 1 for token in tokens))
    for entity in entities:
        first, last = (tokens[bisect_right(next_starts, place)] for place in (entity.start, entity.end - 1))
        yield Span(first.doc, first.i, last.i + 1, entity.label), entity.confidence
