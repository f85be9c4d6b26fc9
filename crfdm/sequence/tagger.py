"""The public face of a trained chain model."""

from crfdm.errors import StrPath
from crfdm.formats.corpus import Layout
from crfdm.sequence.model import ChainModel, Sentences, as_corpus
from crfdm.sequence.storage import load_model, save_model


class Tagger:
    """A trained model, from `train` or `load`. Any number of threads may use it at once."""

    def __init__(self, model: ChainModel) -> None:
        self._model = model

    def __repr__(self) -> str:
        model = self._model
        return f"<Tagger of {len(model.codec.states)} states, {model.featurizer.unary.size} attributes>"

    @property
    def layout(self) -> Layout:
        """How the training file was read. `read(path, like=tagger.layout)` reads another alike."""
        return self._model.layout

    def tag(self, sentences: Sentences, *, threads: int | None = None) -> list[list[str]]:
        """The best labels for a corpus, or for lists of tokens: strings, or tuples of columns."""
        corpus = as_corpus(sentences)
        return self._model.predict(corpus, threads).split(corpus.offsets)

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
