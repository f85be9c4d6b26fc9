"""Take the training text out of a finished chain, by the rules of `data/privacy.py`.

Training gives attributes their rows in the order in which it meets them, which would spell the text too.
So the rows are sorted: the commonest first, where they share the processor's cache, and then by fingerprint.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, block_bounds
from crfdm.data.corpus import Corpus
from crfdm.data.privacy import LEAST_DOCUMENTS, documents_of, spells_a_number, without_long_numbers
from crfdm.data.tokenization.recutting import cut_by
from crfdm.jit.kernels import kernel
from crfdm.tagger.features.attribute_table import AttributeTable, Flags
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.strings import Strings
from crfdm.tagger.features.template import Template
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.weights.batch import SparseRows

_TOKENS_A_BLOCK = 2**18
_PADDING = r"_[Bx][-+]\d"
_COUNT, _LAST_DOCUMENT = 0, 1


class _Verdicts(NamedTuple):
    """For each row of a table: its documents if it is common, and whether it may stay and keep its name."""

    counts: Indices
    may_stay: Flags
    is_named: Flags


class Concealment(NamedTuple):
    """What a model may keep of its attributes. No weight bears on it, so it is found during training."""

    featurizer: TemplateFeaturizer
    named: TemplateFeaturizer  # which also has the texts' names for any fingerprints
    names: str
    verdicts: Sequence[_Verdicts]  # of tokens and then of edges, unless all names are kept

    @classmethod
    def of(
        cls,
        featurizer: TemplateFeaturizer,
        texts: Sequence[Corpus],
        names: str,
        earlier: TemplateModel | None,
    ) -> "Concealment":
        """Plan to keep `all` the names, the `common` ones or `none`.

        The `texts` show what is common. So does an `earlier` model with common names, whose rows come first.
        """
        named = featurizer
        for text in texts:
            named = named.named_from(_in_short_sentences(text))
        verdicts = () if names == "all" else _verdicts(featurizer, named, texts, names == "common", earlier)
        return cls(featurizer, named, names, list(verdicts))

    def applied(self, model: TemplateModel) -> TemplateModel:
        """Return a model that has this featurizer without what it may not keep, and with no row of zeros."""
        weights, sides = model.weights, (self.featurizer.unary, self.featurizer.pair)
        used = weights.used_rows(), np.asarray(weights.pair.any(axis=(1, 2)))
        rows, keeps_name = list(map(np.flatnonzero, used)), list[Flags | bool]([True, True])
        for side, (counts, may_stay, is_named) in enumerate(self.verdicts):
            rows[side] = _sorted_rows(sides[side], used[side] & may_stay, counts, is_named)
            keeps_name[side] = is_named[rows[side]]
        unary, pair = map(AttributeTable.taken, (self.named.unary, self.named.pair), rows, keeps_name)
        return replace(
            model,
            featurizer=replace(self.featurizer, unary=unary, pair=pair),
            weights=weights.taken(*rows),
            record=model.record | {"names": self.names},
        )


def cleaned(model: TemplateModel, texts: Sequence[Corpus]) -> TemplateModel:
    """Return a saved model with only the names that are common in these texts, in each of its chains."""
    own = [as_featurised(model, text) for text in texts]
    nesting = model.nesting and model.nesting._replace(
        chains=tuple(cleaned(one, own) for one in model.nesting.chains)
    )
    names = "common" if own else "none"
    result = Concealment.of(model.featurizer, own, names, model).applied(model)
    # A model from CRF++ is known by its lack of a record.
    return replace(result, nesting=nesting, record=model.record and result.record)


def as_featurised(model: TemplateModel, text: Corpus) -> Corpus:
    """Return a text in the tokens that the model's features are made of."""
    return cut_by(text.with_layers([]), model.tokenizer_rules)


def _verdicts(
    featurizer: TemplateFeaturizer,
    named: TemplateFeaturizer,
    texts: Sequence[Corpus],
    keeps_names: bool,
    earlier: TemplateModel | None,
) -> Iterator[_Verdicts]:
    all_counts = _documents_with(featurizer, texts)
    elsewhere = _documents_with(featurizer, list(map(without_long_numbers, texts)))
    for side, counts, outside in zip(("unary", "pair"), all_counts, elsewhere, strict=True):
        table: AttributeTable = getattr(featurizer, side)
        if earlier is not None and earlier.record.get("names") == "common":
            known = np.flatnonzero(getattr(earlier.featurizer, side).is_named)
            counts[known] = counts[known].clip(LEAST_DOCUMENTS)
        counts[counts < LEAST_DOCUMENTS] = 0
        is_dropped = _spell_numbers(table.names, featurizer.template, counts + outside == 0)
        yield _Verdicts(counts, ~is_dropped, getattr(named, side).is_named & (counts > 0) & keeps_names)


def _sorted_rows(table: AttributeTable, is_kept: Flags, counts: Indices, is_named: Flags) -> Indices:
    """Of several rows with one fingerprint, those with names stay, or else the commonest."""
    rows = np.flatnonzero(is_kept)
    rows = rows[np.argsort(-(2 * counts + is_named)[rows], kind="stable")]
    # Each number has a fingerprint and then a place, so that one plain sort orders both.
    pairs = np.sort(
        table.fingerprints()[rows].astype(np.uint64) << 32 | np.arange(len(rows), dtype=np.uint64)
    )
    rows, is_first = rows[pairs.astype(np.uint32)], np.diff((pairs >> 32).view(np.int64), prepend=-1) != 0
    rows = rows[is_first | is_named[rows]]
    return rows[np.argsort(-counts[rows], kind="stable")]


def _spell_numbers(names: Strings, template: Template, among: Flags) -> Flags:
    """Flag those of some names that spell a number. The digits of a line's own id do not count."""
    ids = sorted({line.literals[0] for line in template.lines if line.macros}, key=len, reverse=True)
    not_text = re.compile(f"^(?:{'|'.join(map(re.escape, ids))})|{_PADDING}")
    rows, flags = np.flatnonzero(among), np.zeros(names.size, bool)
    rows = rows[_may_have_two_digits(names.taken(rows), after_colon=all(":" in one for one in ids))]
    flags[rows] = [spells_a_number(not_text.sub(" ", name)) for name in names.taken(rows).to_list()]
    return flags


def _may_have_two_digits(names: Strings, after_colon: bool) -> Flags:
    """Rule out most names at once, by counting the bytes of their digits."""
    content, starts = names
    spelt = content.tobytes()
    for digit in filter(str.isdecimal, set(content[content > 127].tobytes().decode("utf-8", "ignore"))):
        spelt = spelt.replace(digit.encode(), b"0" * len(digit.encode()))
    digits, firsts = np.flatnonzero(np.frombuffer(spelt, np.uint8) - ord("0") < 10), starts[:-1]
    if after_colon:
        colons = np.append(np.flatnonzero(content == ord(":")), len(content))
        firsts = colons[colons.searchsorted(firsts)]
    return digits.searchsorted(starts[1:]) - digits.searchsorted(firsts) >= 2


def _in_short_sentences(text: Corpus) -> Corpus:
    """Return the bare text, with no sentence longer than a block."""
    offsets = np.union1d(text.offsets, np.arange(0, text.token_count, _TOKENS_A_BLOCK))
    return Corpus(text.columns, offsets, spacing=text.spacing)


def _documents_with(featurizer: TemplateFeaturizer, texts: Sequence[Corpus]) -> list[Indices]:
    """Count the documents that have each attribute, of tokens and then of edges.

    The text with the most counts alone, since the unlabelled text may repeat the labelled.
    """
    most = [np.zeros(table.size, np.int64) for table in (featurizer.unary, featurizer.pair)]
    for text in texts:
        tallies = [np.zeros((len(counts), 2), np.int32) for counts in most]
        documents, bare = documents_of(text), _in_short_sentences(text)
        for first, last in block_bounds(bare.offsets, _TOKENS_A_BLOCK):
            batch = featurizer.encode(bare if last - first == len(bare) else bare[first:last])
            for rows, tally in zip((batch.unary, batch.pair), tallies, strict=True):
                _count_documents(rows, documents[bare.offsets[first] :], tally)
        most = [np.maximum(counts, tally[:, _COUNT]) for counts, tally in zip(most, tallies, strict=True)]
    return most


@kernel
def _count_documents(rows: SparseRows, documents: NDArray[np.int32], tally: NDArray[np.int32]) -> None:
    for token in range(len(rows.starts) - 1):
        for entry in range(rows.starts[token], rows.starts[token + 1]):
            row = np.uint64(rows.ids[entry])
            tally[row, _COUNT] += tally[row, _LAST_DOCUMENT] != documents[token]
            tally[row, _LAST_DOCUMENT] = documents[token]
