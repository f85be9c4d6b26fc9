"""`nlp.add_pipe("crfdm", config={"model": PATH})`. spaCy finds this module through an entry point."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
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
_Found = list[tuple[Span, float]]  # each with its confidence


@Language.factory(
    "crfdm",
    default_config={"min_confidence": None},
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    retokenizes=True,
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_component(nlp: Language, name: str, model: str, min_confidence: float | None) -> "SpacyComponent":
    # `spacy package` finds a component's distribution only by setuptools' top_level.txt, which ours lacks.
    requirements = nlp.meta.setdefault("requirements", [])
    if not any(str(one).startswith("crfdm") for one in requirements):
        requirements.append(f"crfdm>={crfdm.__version__}")
    return SpacyComponent(name, Path(model).absolute(), min_confidence)


class SpacyComponent:
    """Tags `doc.text`. Every entity goes to `doc.spans[name]`, and the outermost also to `doc.ents`."""

    def __init__(self, name: str, model: Path, min_confidence: float | None) -> None:
        self.name, self._model, self._min_confidence = name, model, min_confidence

    @cached_property
    def tagger(self) -> crfdm.Tagger:
        """Opened on first use: a saved pipeline has its own copy, and the configured file may be gone."""
        return crfdm.load(self._model)

    @property
    def labels(self) -> tuple[str, ...]:
        """The types of entity. `spacy.load` asks for them before it opens its own copy of the model."""
        if "tagger" not in vars(self) and not self._model.exists():
            return ()
        return tuple(self.tagger.types)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            of_texts = self._in_texts([doc for doc in docs if not doc.has_unknown_spaces])
            of_words = self._in_words([doc for doc in docs if doc.has_unknown_spaces])
            for doc in docs:
                self._annotate(doc, next(of_words if doc.has_unknown_spaces else of_texts))
                yield doc

    def _in_texts(self, docs: Sequence[Doc]) -> Iterator[_Found]:
        tagged = self.tagger.tag_text([doc.text for doc in docs], min_confidence=self._min_confidence)
        for doc, result in zip(docs, tagged, strict=True):
            _split_tokens(doc, {place for entity in result.entities for place in (entity.start, entity.end)})
            yield [(_span(doc, one.start, one.end, one.label), one.confidence) for one in result.entities]

    def _in_words(self, docs: Sequence[Doc]) -> Iterator[_Found]:
        """A `Doc` that was made from words alone has no real text, so its tokens and sentences are tagged."""
        sentences = [_sentences(doc) for doc in docs]
        lines = [" ".join(token.text for token in tokens) for own in sentences for tokens in own]
        homes = [number for number, own in enumerate(sentences) for _ in own]
        tagged = iter(
            self.tagger.tag_text(
                lines, pretokenized=True, min_confidence=self._min_confidence, documents=homes
            )
        )
        for own in sentences:
            yield [one for tokens in own for one in _spans(tokens, next(tagged).entities)]

    def _annotate(self, doc: Doc, found: _Found) -> None:
        """As in spaCy's recogniser, earlier entities and blocked tokens stay. Outer spans come first."""
        spans, scores = [span for span, _ in found], [score for _, score in found]
        doc.spans[self.name] = SpanGroup(doc, name=self.name, spans=spans, attrs={"scores": scores})
        entities = list(doc.ents)
        blocked = [doc[token.i : token.i + 1] for token in doc if _is_blocked(token)]
        taken = {token.i for span in (*entities, *blocked) for token in span}
        for span in spans:
            if taken.isdisjoint(tokens := range(span.start, span.end)):
                entities.append(span)
                taken.update(tokens)
        doc.set_ents(entities, blocked=blocked)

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


def _is_blocked(token: Token) -> bool:
    return token.ent_iob_ in ("B", "I") and not token.ent_type


def _split_tokens(doc: Doc, places: set[int]) -> None:
    """End a token at each of these characters, and keep what earlier components have set.

    A token's first piece takes its place in any parse, and the other pieces depend on that.
    """
    places = places - {place for token in doc for place in (token.idx, token.idx + len(token))}
    if not places:
        return
    # spaCy leaves the spans of `doc.spans` at their old token numbers.
    groups = {
        name: [(one.start_char, one.end_char, one.label, one.kb_id, one.id) for one in group]
        for name, group in doc.spans.items()
    }
    is_parsed, wholes = doc.has_annotation("DEP"), dict[int, int]()
    with doc.retokenize() as retokenizer:
        for token in doc:
            if cuts := [cut for cut in range(1, len(token)) if token.idx + cut in places]:
                pieces = [token.text[start:end] for start, end in pairwise([0, *cuts, len(token)])]
                heads: list[Any] = [(token, 0 if is_parsed else number) for number in range(len(pieces))]
                heads[0] = (token, 0) if token.head == token else token.head
                retokenizer.split(token, pieces, heads)
                wholes |= {token.idx + cut: token.idx for cut in cuts}
    tokens = {token.idx: token for token in doc}
    for start, first in wholes.items():
        _continue(tokens[first], tokens[start], is_parsed)
    doc.tensor = doc.tensor[: len(doc)]  # Each split adds a row too many.
    for name, rows in groups.items():
        spans = [_span(doc, *row) for row in rows]
        doc.spans[name] = SpanGroup(doc, name=doc.spans[name].name, spans=spans, attrs=doc.spans[name].attrs)


def _continue(first: Token, piece: Token, is_parsed: bool) -> None:
    """Annotate a later piece of a token. spaCy leaves it the attributes of whichever token had its number."""
    for name in ("tag", "pos", "morph", "ent_type", "ent_kb_id", "ent_id"):
        setattr(piece, name, getattr(first, name))
    piece.lemma_ = piece.text if first.lemma else ""
    piece.dep_ = "dep" if is_parsed else ""
    if not is_parsed:
        piece.is_sent_start = False if first.doc.has_annotation("SENT_START") else None


def _span(doc: Doc, start: int, end: int, label: int | str, kb_id: int = 0, span_id: int = 0) -> Span:
    found = doc.char_span(start, end, alignment_mode="expand") or doc[:0]
    return Span(doc, found.start, found.end, label, kb_id=kb_id, span_id=span_id)
