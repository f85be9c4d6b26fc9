"""The public face of a trained chain model."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, overload

from crfdm.base import limits
from crfdm.base.checks import as_list, check_text, whole_number
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.threads import thread_count
from crfdm.base.wording import counted
from crfdm.data.corpus import Layout
from crfdm.data.tokenizer import Tokenizer
from crfdm.io.tagged_text import TaggedText
from crfdm.tagger.entities import tagged_texts, with_predictions
from crfdm.tagger.model import ChainModel, Sentences, as_corpus
from crfdm.tagger.prediction import Wanted, decode
from crfdm.tagger.storage import load_model, save_model


class Tagger:
    """A trained model, from `train` or `load`. Any number of threads may use it at once."""

    def __init__(self, model: ChainModel) -> None:
        self._model = model

    def __repr__(self) -> str:
        states, attributes = len(self._model.codec.states), self._model.featurizer.unary.size
        return f"<Tagger of {counted(states, 'state')}, {counted(attributes, 'attribute')}>"

    @property
    def layout(self) -> Layout:
        """How the training file was read. `read(path, like=tagger.layout)` reads another alike."""
        return self._model.layout

    def tag(
        self,
        sentences: Sentences,
        *,
        min_confidence: float | None = None,
        keep_labels: bool = False,
        constraints: Any = None,
        threads: int | None = None,
        scheduler: Any = None,
    ) -> list[list[str]]:
        """The best labels for a corpus, or for lists of tokens: strings, or tuples of columns.

        Args:
            min_confidence: Leave out entities that are less probable. A doubtful plain class becomes `?`.
            keep_labels: Keep the corpus's own labels, and decode those that are `?` or a choice `A|B`.
            constraints: Rules, or their file, that bound each type's share of all these tokens.
            threads, scheduler: How many threads, or which Dask cluster, share the work. They serve plain
                tagging, with neither `min_confidence` nor `keep_labels`.
        """
        corpus, model, threads = as_corpus(sentences), self._model, thread_count(threads)
        if constraints is not None:
            if keep_labels:
                raise CrfdmError("kept labels could break the constraints; give keep_labels or constraints")
            from crfdm.tagger.adapt import constrained_model

            model = constrained_model(model, corpus, constraints)
        wanted = Wanted(keep_labels=keep_labels, min_confidence=min_confidence)
        if wanted == Wanted():
            return model.predict(corpus, threads, scheduler).split(corpus.offsets)
        return decode(model, corpus, wanted).best.labels.split(corpus.offsets)

    @overload
    def tag_text(  # type: ignore[overload-overlap]
        self,
        text: str,
        *,
        pretokenized: bool = ...,
        min_confidence: float | None = ...,
        after: Sequence["Tagger"] = ...,
    ) -> TaggedText: ...

    @overload
    def tag_text(
        self,
        text: Iterable[str],
        *,
        pretokenized: bool = ...,
        min_confidence: float | None = ...,
        after: Sequence["Tagger"] = ...,
    ) -> list[TaggedText]: ...

    def tag_text(
        self,
        text: str | Iterable[str],
        *,
        pretokenized: bool = False,
        min_confidence: float | None = None,
        after: Sequence["Tagger"] = (),
    ) -> TaggedText | list[TaggedText]:
        """Find the entities in a string, or in each of several. It is cut as the training corpus was.

        Args:
            pretokenized: A string is one sentence, with spaces between its tokens.
            min_confidence: Leave out entities that are less probable.
            after: Taggers to run first. Each adds a column, such as the parts of speech for a chunker.
        """
        lines = [text] if isinstance(text, str) else as_list("the text is", text, "strings")
        for row, line in enumerate(lines):
            check_text("the text" if isinstance(text, str) else f"row {row} of the text", line)
        *earlier, _ = models = [model_of(tagger) for tagger in (*after, self)]
        cut = Tokenizer(models[0].habits, pretokenized=pretokenized).split(lines)
        wanted = Wanted(min_confidence=min_confidence, entities=True)
        results = tagged_texts(cut, decode(self._model, with_predictions(cut.corpus, earlier), wanted).best)
        return results[0] if isinstance(text, str) else results

    def marginals(self, sentences: Sentences) -> list[list[dict[str, float]]]:
        """Every label's probability at each token of each sentence."""
        corpus = as_corpus(sentences)
        decoding = decode(self._model, corpus, Wanted(marginals=True))
        tokens = [
            dict(zip(decoding.marginal_labels, row, strict=True)) for row in decoding.marginals.tolist()
        ]
        return [tokens[start:end] for start, end in pairwise(corpus.offsets.tolist())]

    def nbest(self, sentences: Sentences, n: int) -> list[list[tuple[list[str], float]]]:
        """Each sentence's `n` best lists of labels with their probabilities, or all if it has fewer."""
        corpus = as_corpus(sentences)
        decoding = decode(self._model, corpus, Wanted(nbest=whole_number("n", n, 1, limits.PATHS)))
        paths = zip(*(path.labels.split(corpus.offsets) for path in decoding.ranked), strict=True)
        return [
            [(labels, p) for labels, p in zip(ranked, probabilities, strict=True) if p >= 0]
            for ranked, probabilities in zip(paths, decoding.probabilities.tolist(), strict=True)
        ]

    def save(self, path: StrPath) -> None:
        """Write the model file. An earlier file is replaced only once the new one is whole."""
        save_model(self._model, path)


def load(
    path: StrPath, *, encoding: str | None = None, encoder: StrPath | None = None, device: str | None = None
) -> Tagger:
    """Open a model of crfdm's or of CRF++'s.

    Args:
        encoding: The encoding of a CRF++ model's strings, if it is not UTF-8.
        encoder: A folder with the encoder that the model was trained on, in place of the hub's.
        device: Where PyTorch runs that encoder.
    """
    return Tagger(load_model(path, encoding=encoding, encoder=encoder, device=device))


def model_of(source: "Tagger | ChainModel | StrPath") -> ChainModel:
    if isinstance(source, ChainModel):
        return source
    return source._model if isinstance(source, Tagger) else load_model(source)
