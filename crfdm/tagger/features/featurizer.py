"""A template and the attributes that it has made: from a corpus to a batch of attribute ids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import padded
from crfdm.base.container import Container
from crfdm.base.errors import CrfdmError
from crfdm.base.memory import without_cached
from crfdm.data.corpus import Corpus
from crfdm.inference.chain.passes import longest_sentence
from crfdm.tagger.features.attribute_table import AttributeTable, empty_slots
from crfdm.tagger.features.cells import CellPlan, LaidOut
from crfdm.tagger.features.expansion import find_attributes, spell_attributes, tally_attributes
from crfdm.tagger.features.lexicon import Lexicon
from crfdm.tagger.features.strings import Strings
from crfdm.tagger.features.template import EVERY_FURTHER_COLUMN, Template
from crfdm.tagger.weights.batch import NO_ROWS, Batch, Features, SparseRows


@dataclass(frozen=True)
class TemplateFeaturizer:
    """As in CRF++, an attribute is a template line with its macros filled in, and equal strings are one.

    `unary` attributes own a weight a label, and `pair` ones a weight for each two labels.
    `normalize` reads composed and decomposed accents alike.
    """

    template: Template
    unary: AttributeTable
    pair: AttributeTable
    normalize: bool = True

    @classmethod
    def empty(cls, template: Template, *, normalize: bool = True) -> "TemplateFeaturizer":
        """One that knows no attribute yet. The template has been through `for_columns`."""
        nothing = AttributeTable(Strings.of([]), empty_slots(0))
        return cls(template, nothing, nothing, normalize)

    __getstate__ = without_cached

    def grown(self, corpus: Corpus, labels: int, min_count: int = 1) -> tuple["TemplateFeaturizer", Batch]:
        """One that also has the attributes that fire at least `min_count` times, and what it encodes.

        Known attributes keep their rows.
        """
        width = padded(labels)
        unary, rows = self._grown_table(corpus, False, min_count, width, limits.WEIGHTS)
        room = limits.WEIGHTS - unary.size * width
        pair, edges = self._grown_table(corpus, True, min_count, labels * width, room)
        return replace(self, unary=unary, pair=pair), _batch(corpus, rows, edges)

    def encode(self, corpus: Corpus) -> Batch:
        """The corpus's known attributes, with no dense vectors."""
        return _batch(corpus, self._find(corpus, False), self._find(corpus, True))

    def features(self, corpus: Corpus) -> Features:
        return Features(self.encode(corpus))

    def named_from(self, corpus: Corpus) -> "TemplateFeaturizer":
        """Return one in which the corpus's attributes have their names again, in place of fingerprints."""
        if self.unary.is_named.all() and self.pair.is_named.all():
            return self
        own, _ = self.empty(self.template, normalize=self.normalize).grown(corpus, labels=0)
        unary, pair = self.unary.named_from(own.unary.names), self.pair.named_from(own.pair.names)
        return replace(self, unary=unary, pair=pair)

    def line_counts(self, corpus: Corpus, on_edges: bool, min_count: int = 1) -> list[int]:
        """How many new attributes each of the template's unary or pair lines would bring."""
        plan, table = self._sides[on_edges]
        if not plan.lines:
            return []
        tally, _ = tally_attributes(self._lay_out(plan, corpus).cells, table, on_edges, min_count)
        return list(np.bincount(tally.lines, minlength=len(plan.lines)).tolist())

    @property
    def token_plan(self) -> CellPlan:
        return self._sides[False][0]

    @cached_property
    def _sides(self) -> list[tuple[CellPlan, AttributeTable]]:
        """Those of tokens, and of edges."""
        template = self.template
        sides = (template.unary_lines, self.unary), (template.pair_lines, self.pair)
        return [(CellPlan(lines, template.lexicons, self.normalize), table) for lines, table in sides]

    @cached_property
    def _columns_needed(self) -> int:
        return self.template.columns_needed

    def _lay_out(self, plan: CellPlan, corpus: Corpus) -> LaidOut:
        if len(corpus.columns) < self._columns_needed and corpus.token_count:
            raise CrfdmError(
                f"the model reads columns 0 to {self._columns_needed - 1}, but this text lacks "
                f"column {len(corpus.columns)}; "
                "add it, put a model that predicts it before this one, "
                "or train on the token's column alone, as with `columns=[0]`",
                *corpus.place(0),
            )
        longest_sentence(corpus.offsets, len(corpus.columns[0].ids))
        return plan.lay_out(corpus)

    def _find(self, corpus: Corpus, on_edges: bool) -> SparseRows:
        plan, table = self._sides[on_edges]
        if not (plan.lines and corpus.token_count):
            return NO_ROWS
        return find_attributes(self._lay_out(plan, corpus), table, on_edges)

    def _grown_table(
        self, corpus: Corpus, on_edges: bool, min_count: int, weights_each: int, room: int
    ) -> tuple[AttributeTable, SparseRows]:
        plan, table = self._sides[on_edges]
        if not (plan.lines and corpus.token_count):
            return table, NO_ROWS
        cells, strings, _ = self._lay_out(plan, corpus)
        tally, rows = tally_attributes(cells, table, on_edges, min_count)
        weights = (table.size + len(tally.counts)) * weights_each
        if weights > room:
            by_line = np.bincount(tally.lines, minlength=len(plan.lines))
            line = plan.lines[int(by_line.argmax())]
            raise CrfdmError(
                f"the model would need {weights:,} weights ({4 * weights / 1e9:,.1f} GB), past the limit of "
                f"{limits.WEIGHTS:,}; this line makes {int(by_line.max()) * weights_each:,} of them. "
                "Remove it, or drop rare features with `min_count`",
                self.template.name,
                line.number,
                line.text,
            )
        return table.followed_by(spell_attributes(cells, strings, tally)), rows

    def to_container(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata = {
            "name": self.template.name,
            "lines": [line.text for line in self.template.lines],
            "lexicons": {name: lexicon.entries for name, lexicon in self.template.lexicons.items()},
            "normalize": self.normalize,
        }
        return metadata, self.unary.to_arrays("unary") | self.pair.to_arrays("pair")

    @classmethod
    def from_container(cls, metadata: dict[str, Any], container: Container) -> "TemplateFeaturizer":
        lexicons = {name: Lexicon(entries) for name, entries in metadata["lexicons"].items()}
        template = replace(Template.parse(metadata["lines"], str(metadata["name"])), lexicons=lexicons)
        for line in template.lines:
            line.text.encode("utf-8", "surrogateescape")
            for macro in line.macros:
                if macro.column == EVERY_FURTHER_COLUMN or (
                    macro.name == "lexicon" and macro.argument not in lexicons
                ):
                    raise ValueError(f"{macro.text} has nothing to read")
        unary, pair = (AttributeTable.from_container(container, prefix) for prefix in ("unary", "pair"))
        return cls(template, unary, pair, bool(metadata["normalize"]))


def _batch(corpus: Corpus, unary: SparseRows, pair: SparseRows) -> Batch:
    return Batch(
        np.array(corpus.offsets, np.int64), unary, pair, np.empty((corpus.token_count, 0), np.float32)
    )
