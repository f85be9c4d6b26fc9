"""The second pass's features and corrections, against their definitions."""

import numpy as np
import pytest

from crfdm import Corpus
from crfdm.base.arrays import aligned
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import IOB2
from crfdm.inference import chain
from crfdm.tagger.context.features import FEATURES, candidates_in
from crfdm.tagger.context.network import HIDDEN, Layers, SecondPass, with_passages

CODEC = LabelCodec(["O", *(f"{role}-{kind}" for kind in "AB" for role in "IBES")], IOB2, "bioes")
STATES = np.arange(1, 9).reshape(2, 4)
WORDS = ["the", "of", "Wilms", "wilms", "WILMS", "Wilmson", "tumour", "rumour", "WT", "x"]
DEFINITIONS = {"Wilms tumour ( WT )": 1, "rumour ( QZ )": 0}


def passages(generator):
    def sentence():
        words = generator.choice(WORDS, generator.integers(1, 7)).tolist()
        words.insert(generator.integers(len(words)), generator.choice([*DEFINITIONS, "", ""]))
        return " ".join(words).split()

    return [[sentence() for _ in range(size)] for size in (6, 1, 2, 9)]


def odds(probability):
    probability = np.clip(probability, 0, 1)
    return np.log((probability + 0.003) / (1.003 - probability)) / 4


def reference(passage, marginals):
    """Yield each candidate's token, type and features."""
    words = [word for sentence in passage for word in sentence]
    homes = [number for number, sentence in enumerate(passage) for _ in sentence]
    tokens, folded, entity = range(len(words)), [word.lower() for word in words], 1 - marginals[:, 0]
    before = [folded[t - 1] if t and homes[t - 1] == homes[t] else "" for t in tokens]
    after = [folded[t + 1] if homes[t + 1 : t + 2] == [homes[t]] else "" for t in tokens]
    in_headline = [not any(map(str.islower, passage[home])) for home in homes]
    rows, long_forms, defining = np.zeros((len(words), 3, 8)), np.zeros((len(words), 2, 6)), []
    rows[:, :2, :4] = marginals[:, STATES]
    rows[:, :2, 4], rows[:, :2, 5] = rows[:, :2, :4].sum(axis=2), rows[:, :2, :3].sum(axis=2)
    for t, word in enumerate(words):
        must = in_headline[t] or not before[t]
        rows[t, 2] = 1, entity[t], word.islower(), word != folded[t] and not must, word.isupper(), 0, 0, must
    for phrase, matches in DEFINITIONS.items():
        size = len(phrase.split())
        defining += [(t, t + size - 3, matches) for t in tokens if words[t : t + size] == phrase.split()]
    for first, opening, matches in defining:
        rows[opening + 1, :2, 6] = rows[opening - 1, :2, 4]
        rows[opening + 1, :2, 7] = rows[first:opening, :2, 4].mean(axis=0) * matches
        rows[opening + 1, 2, 5:7] = 1, matches
    for first, opening, _ in filter(lambda one: one[2], defining):
        belief = rows[[word == words[opening + 1] for word in words], :2, 4].max(axis=0)
        for k, chosen in enumerate((slice(first, opening), first, opening - 1)):
            long_forms[chosen, :, k], long_forms[chosen, :, 3 + k] = belief, 1
    near = {folded[t] for t in tokens if entity[t] > 0.05}
    near |= {word for first, opening, _ in defining for word in folded[first : opening + 2]}
    mentions = [t for t in tokens if folded[t] in near and len(passage) > 1]
    for t in mentions:
        same = [u for u in mentions if u != t and folded[u] == folded[t]]
        others = [u for u in mentions if folded[u] != folded[t]]
        maxima = same, [u for u in same if words[u] == words[t]]
        sums = same, [u for u in same if before[u] == before[t]], [u for u in same if after[u] == after[t]]
        names = (
            [u for u in others if folded[u][:5] == folded[t][:5]],
            [u for u in others if folded[u][-4:] == folded[t][-4:]],
            others,
            [u for u in mentions if u != t and homes[u] == homes[t]],
        )
        pools = [rows[t], *(rows[some].max(axis=0, initial=0) for some in maxima)]
        weighted = rows * entity[:, None, None]
        for total in [rows[some].sum(axis=0) for some in sums] + [
            weighted[some].sum(axis=0) for some in names
        ]:
            pools.append(total / (total[2, 0] + 0.1))
            pools[-1][2, 0] = total[2, 0] / (total[2, 0] + 2)
        pools = np.array(pools)
        for kind in range(2):
            if max(*pools[:2, kind, 4], *pools[[0, 2], kind, 6], long_forms[t, kind, 0]) > 0.05:
                faded = odds(pools[:, kind, 4]) * np.minimum(3 * pools[:, 2, 0], 1)
                last = odds(entity[t]), in_headline[t]
                yield t, kind, np.concatenate([pools[:, [kind, 2]].ravel(), faded, long_forms[t, kind], last])


@pytest.mark.parametrize("seed", range(6))
def test_features_and_corrections_are_as_defined(seed):
    generator = np.random.default_rng(seed)
    text = passages(generator)
    corpus = Corpus.from_sentences([sentence for passage in text for sentence in passage])
    bounds = np.cumsum([0, *map(len, text)])
    unary, edges = aligned((corpus.token_count, 16), np.float32), np.zeros((1, 9, 16), np.float32)
    unary[:, :9], unary[:, 9:] = generator.normal(size=(len(unary), 9)) * 2, -np.inf
    unary[:, 0] += [20 if word in ("the", "x", "(", "WT") else 4 for word in corpus.columns[0].strings()]
    scores = chain.ChainScores(corpus.offsets, unary, edges)

    ((_, described, pools),) = with_passages(iter([scores]), corpus, bounds, CODEC, 1.4)
    found, starts = candidates_in(described, pools), corpus.offsets[bounds]
    marginals = np.split(chain.marginals(scores).unary.astype(float), starts[1:-1])
    expected = [
        (start + token, kind, features)
        for start, passage, own in zip(starts, text, marginals, strict=False)
        for token, kind, features in reference(passage, own)
    ]
    tokens, kinds, features = map(np.array, zip(*expected, strict=True))
    assert (found.tokens.tolist(), found.types.tolist()) == (tokens.tolist(), kinds.tolist())
    np.testing.assert_allclose(found.features, features, atol=2e-4)

    layers = Layers(*(generator.normal(0, 0.2, (rows, HIDDEN)).astype("f") for rows in (FEATURES, 2, 4)))
    hidden, corrected = np.maximum(features @ layers.hidden_weights + layers.by_type[kinds], 0), unary.copy()
    corrected[tokens[:, None], STATES[kinds]] += 1.4 * hidden @ layers.output_weights.T
    (result,) = SecondPass(layers, 1.4).corrected(iter([scores]), corpus, bounds, CODEC, None)
    np.testing.assert_allclose(result.unary, corrected, atol=1e-3)
