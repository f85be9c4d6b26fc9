"""Labelled text in the tokens and the labels of a model that already exists.

A file of spans is read without the model: its text becomes words, and its spans become tags such as `B-X`.
"""

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import AFTER_LINE, Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.grammar import IOB_PREFIXES
from crfdm.data.labels.schemes import UNKNOWN, UNTYPED, used_labels
from crfdm.data.tokenization.recutting import cut_by
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.tagger.model.chain import TemplateModel


def as_model_reads(
    corpus: Corpus, model: TemplateModel | None, rules: TokenizerRules | None = None
) -> Corpus:
    """Return text to learn from, cut by any `rules`, to go on from a `model` or to start afresh."""
    if model is not None and model.layout.line_tokens:  # Cutting would hide that spans are parts of a line.
        require_token_spans(corpus, model)
    corpus = corpus if rules is None else cut_by(corpus, rules)
    if model is None:
        return _with_bare_tags(corpus, [])
    require_token_spans(corpus, model)
    if not _foreign_tags(corpus, model.codec):
        return _with_bare_tags(corpus, model.codec.states)

    def plain(label: str) -> str:
        if label in model.codec.states:
            return label
        return UNKNOWN if label == "O" else "|".join(part.removeprefix("B-") for part in label.split("|"))

    return corpus.with_layers([layer.respelt(plain) for layer in corpus.layers])


def require_token_spans(corpus: Corpus, model: TemplateModel) -> None:
    """A span of one token is that token's class. A longer one could be one token of the model's or many."""
    if not (tags := _foreign_tags(corpus, model.codec)):
        return
    labels, fault = corpus.required_labels(), "a span of several tokens"
    is_wrong = labels.where(lambda label: label in tags and label.startswith("I-"))
    if model.layout.line_tokens and corpus.spacing is not None and not is_wrong.any():
        is_wrong, fault = corpus.spacing.gaps != AFTER_LINE, "only a part of a line"
    if is_wrong.any():
        token = int(is_wrong.argmax())
        kind = labels.values[labels.ids[token]][2:]
        raise CrfdmError(
            f"the model gives each token a plain class, but this {kind!r:.40} is {fault}; "
            "give a token and its class on each line, as crfdm tag writes them in columns",
            *corpus.place(token),
        )


def _foreign_tags(corpus: Corpus, codec: LabelCodec) -> list[str]:
    """The chunk tags that a model of plain classes cannot mean. CRF++'s classes may be chunk tags."""
    if codec.scheme is not None or corpus.label_column is None:
        return []
    states = set(codec.states)
    has_tags = any(state.startswith(IOB_PREFIXES) for state in states)
    tags = (label for label in used_labels(corpus.label_column) if label.startswith(IOB_PREFIXES))
    return [tag for tag in tags if tag not in states and (tag[2:] in states or not has_tags)]


def _with_bare_tags(corpus: Corpus, states: list[str]) -> Corpus:
    """Beside bare tags such as `B`, in the model or the text, a span called `chunk` is one of theirs."""
    suffix, labels = f"-{UNTYPED}", {label for layer in corpus.layers for label in layer.values}
    has_bare, has_named = "B" in labels or "B" in states, f"B{suffix}" in labels
    if not (has_bare and has_named) or any(state.endswith(suffix) for state in states):
        return corpus
    bare = {f"{role}{suffix}": role for role in "BI"}
    return corpus.with_layers([layer.respelt(lambda tag: bare.get(tag, tag)) for layer in corpus.layers])
