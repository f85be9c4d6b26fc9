"""What a template makes of a text, before any training."""

from typing import NamedTuple

from crfdm.base.arrays import padded
from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.tokenization.recutting import cut_by, rules_for
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import template_for
from crfdm.tagger.inspection.explanation import find_token, sentence_of
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.run import template_over


class LineCost(NamedTuple):
    """`line` is the number of a template line, and `bytes` is the memory of its weights alone."""

    line: str
    text: str
    features: int
    weights: int
    bytes: int


class Preview(NamedTuple):
    """Each token that was asked for, with its label and features. The last of the `costs` is their total."""

    tokens: list[tuple[str, str, list[str]]]
    states: int
    costs: list[LineCost]


def preview_of(corpus: Corpus, options: TrainOptions, number: int, line: int | None) -> Preview:
    """Apply a template to the token on a line of the file, or else to the sentence with this number."""
    corpus = cut_by(corpus, rules_for(corpus, options.tokenizer, no_split=options.no_split))
    template = template_over(corpus, template_for(corpus, options.template))
    if line is not None:
        sentence, token = sentence_of(corpus, find_token(corpus, line))
        shown = slice(token, token + 1)
    elif 1 <= number <= len(corpus):
        sentence, shown = corpus[[number - 1]], slice(None)
    else:
        raise CrfdmError(f"`sentence` goes from 1 to {len(corpus):,} in this file", corpus.place(0)[0])
    tokens = list(zip(*sentence.tokens, *sentence.labels, _token_features(template, sentence), strict=True))
    states = len(LabelCodec.fit(corpus.required_labels(), corpus.offsets, options.inner).states)
    return Preview(tokens[shown], states, _line_costs(template, corpus, states, options.min_count))


def _token_features(template: Template, sentence: Corpus) -> list[list[str]]:
    """Each token's features: one for each U line and, after the first token, for each B line with macros."""
    featurizer, batch = TemplateFeaturizer.empty(template).grown(sentence, labels=1)
    features: list[list[str]] = [[] for _ in range(sentence.token_count)]
    for rows, table in ((batch.unary, featurizer.unary), (batch.pair, featurizer.pair)):
        for found, start, end in zip(features, rows.starts, rows.starts[1:], strict=False):
            found += map(table.name_at, rows.ids[start:end].tolist())
    return features


def _line_costs(template: Template, corpus: Corpus, states: int, min_count: int) -> list[LineCost]:
    """What each line adds to a model of this corpus. A feature that two lines make is charged once."""
    featurizer = TemplateFeaturizer.empty(template)
    transition = template.transition_line
    sides = [
        (template.unary_lines, featurizer.line_counts(corpus, False, min_count), 1),
        (template.pair_lines, featurizer.line_counts(corpus, True, min_count), states),
        ((transition,) if transition else (), [1], states),
    ]
    costs = [
        LineCost(str(line.number), line.text, count, count * rows * states, 4 * count * rows * padded(states))
        for lines, counts, rows in sides
        for line, count in zip(lines, counts, strict=False)
    ]
    costs.sort(key=lambda cost: int(cost.line))
    _, _, *amounts = zip(*costs, strict=True)
    return [*costs, LineCost("", "total", *map(sum, amounts))]
