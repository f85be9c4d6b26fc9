"""Why a token got its label.

A token's own weights do not settle that, since its neighbours pull too. So the best path is set against
its rival, the best path that labels the token otherwise. A path's score is a sum of weights, so the gap
between the two splits exactly among the features and transitions at which they differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError
from crfdm.base.terminal import printable
from crfdm.base.text_tables import format_table
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.passages import passage_bounds
from crfdm.inference import chain
from crfdm.inference.chain.records import decode_records, shifted_blocks
from crfdm.io.json_lines import JsonResult
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.decoding.probabilities import tempered
from crfdm.tagger.inspection.weights import states_by_label, states_named
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.weights.batch import SparseRows

Path = NDArray[np.int32]

_CONTEXT_TOKENS = 3  # shown on each side of those at which the two paths differ


class Reason(NamedTuple):
    """What a feature at a token adds to the best path's score, less what it adds to the rival's."""

    weight: float
    token: int
    feature: str


@dataclass(frozen=True, repr=False)
class Explanation(JsonResult):
    """Why a token got its label, from `Tagger.explain`. It prints as `crfdm inspect` shows it.

    Attributes:
        tokens: The sentence.
        token: The index in it of the token that is explained.
        labels: The best labelling of the sentence.
        rival: The best labelling that gives the token another type, or the one that `versus` names.
        probability: The probability of the token's type or class.
        gap: The score of `labels` less that of `rival`.
        reasons: `(weight, token, feature)` for each share of the gap, the largest first.
        top: The most reasons that are printed for the best labelling, and against it.
    """

    tokens: list[str]
    token: int
    labels: list[str]
    rival: list[str]
    probability: float
    gap: float
    reasons: list[Reason]
    top: int

    def to_dict(self) -> dict[str, Any]:
        """What `crfdm inspect --json` prints."""
        fields = {name: value for name, value in vars(self).items() if name != "top"}
        return fields | {"reasons": [reason._asdict() for reason in self.reasons]}

    def __repr__(self) -> str:
        word, label = self.tokens[self.token], self.labels[self.token]
        heading = printable(f"{word} is {label}; its type has probability {self.probability:.3f}")
        reasons = format_table([*self._reason_rows(1, "for"), *self._reason_rows(-1, "against")], left=(1, 2))
        verdict = f"The best reading beats its rival by {self.gap:.2f}:"
        return f"{heading}\n\n{self._paths_table()}\n\n{verdict}\n{reasons}"

    def _paths_table(self) -> str:
        involved = [self.token, *np.flatnonzero(np.not_equal(self.labels, self.rival))]
        shown = slice(max(min(involved) - _CONTEXT_TOKENS, 0), max(involved) + _CONTEXT_TOKENS + 1)
        rows = [["", *self.tokens[shown]], ["  best", *self.labels[shown]], ["  rival", *self.rival[shown]]]
        return format_table(rows, left=range(len(rows[0])))

    def _reason_rows(self, sign: int, side: str) -> Iterator[list[str]]:
        reasons = [reason for reason in self.reasons if sign * reason.weight > 0]
        for weight, token, feature in reasons[: self.top]:
            yield [f"  {weight:+.2f}", self.tokens[token], feature]
        if rest := reasons[self.top :]:
            yield [f"{sum(reason.weight for reason in rest):+.2f}", "", f"({len(rest)} more {side})"]


def explanations(
    model: TemplateModel, text: Corpus, word: str | None, line: int | None, versus: str | None, top: int
) -> list[Explanation]:
    """Explain the first token that is this word and on this line, or else the start of each entity."""
    if word is not None or line is not None:
        return [_explanation(model, text, find_token(text, line, word), versus, top)]
    starts = np.flatnonzero(predict(replace(model, nesting=None), text).best.chunks.begins).tolist()
    if not starts:
        raise CrfdmError("the model finds no entity in this text; name a word to explain with `token`")
    return [_explanation(model, text, start, versus, top) for start in starts]


def _explanation(model: TemplateModel, text: Corpus, place: int, versus: str | None, top: int) -> Explanation:
    sentence, token = sentence_of(text, place)
    [words] = sentence.tokens
    [alone] = model.scores_in_blocks(sentence)
    scores = alone
    if model.reads_passages:
        scores = alone._replace(unary=_scores_in_passage(model, text, place - token, len(words)))
    unruled = scores
    if (rules := model.record_rules) is not None:
        [(scores, _)] = shifted_blocks(scores, rules, decode_records(scores, rules))
    best = chain.argmax(scores)

    own = next(states for states in states_by_label(model.codec).values() if best[token] in states)
    rivals = _rival_states(model.codec, best[token], own, versus)
    forced = scores._replace(unary=scores.unary.copy())
    forced.unary[token] = -np.inf
    forced.unary[token, rivals] = scores.unary[token, rivals]
    rival = chain.argmax(forced)
    gap = chain.path_score(scores, best) - chain.path_score(forced, rival)
    if not np.isfinite(gap):
        named = f" as {versus}" if versus else ""
        raise CrfdmError(f"{words[token]!r:.40} has no other reading{named} to compare with")

    reasons = [*_reasons(model, sentence, best, rival)]
    for t in np.flatnonzero(best != rival).tolist():
        ours, theirs = (unruled.unary[t, path[t]] - alone.unary[t, path[t]] for path in (best, rival))
        reasons.append(Reason(float(ours - theirs), t, "(the rest of the document)"))
    by_rules = gap - (chain.path_score(unruled, best) - chain.path_score(unruled, rival))
    reasons.append(Reason(round(by_rules, 4), token, "(the rules of the record)"))
    cooled = tempered(scores, model.temperature)
    return Explanation(
        tokens=words,
        token=token,
        labels=model.codec.decode(best, sentence.offsets).strings(),
        rival=model.codec.decode(rival, sentence.offsets).strings(),
        probability=float(chain.marginals(cooled, count_edges=False).unary[token, own].sum()),
        gap=gap,
        reasons=sorted((one for one in reasons if one.weight), key=lambda one: -abs(one.weight)),
        top=top,
    )


def _rival_states(codec: LabelCodec, best: int, own: list[int], versus: str | None) -> list[int]:
    """The states of `versus`, or else of any other type. In segmentation the rival is another boundary."""
    if versus is not None:
        return sorted(set(states_named(codec, versus)) - {best})
    everything = set(range(len(codec.states)))
    return sorted(everything - set(own) or everything - {best})


def _scores_in_passage(model: TemplateModel, text: Corpus, start: int, length: int) -> NDArray[np.float32]:
    """The scores of some tokens of one sentence, when the sentences around it are read too."""
    bounds = passage_bounds(text)
    after = int(text.offsets[bounds].searchsorted(start, "right"))
    passage = text[bounds[after - 1] : bounds[after]]
    first = start - text.offsets[bounds[after - 1]]
    unary = np.concatenate([scores.unary for scores in model.scores_in_blocks(passage)])
    return unary[first : first + length]


def find_token(corpus: Corpus, line: int | None, word: str | None = None) -> int:
    """The first token that is on this line and is this word."""
    fits = corpus.columns[0].where(lambda value: word in (None, value))
    if word and not fits.any() and corpus.spacing is not None:
        fits = _starts_of(word, corpus)
    if line is not None:
        fits &= corpus.lines == line
    if not fits.any():
        named = "" if word is None else f" {word!r:.40}"
        near = f"; the tokens begin: {' '.join(corpus[:1].tokens[0]):.200}" if word and len(corpus) else ""
        raise CrfdmError(f"there is no token{named} here{near}", corpus.place(0)[0], line)
    return int(fits.argmax())


def _starts_of(word: str, corpus: Corpus) -> NDArray[np.bool_]:
    """Flag each token that spells the word together with those after it."""
    tokens, letters = corpus.columns[0].strings(), "".join(word.split())
    spelt, places = "".join(tokens), offsets_of(list(map(len, tokens))).tolist()
    ends = set(places)
    return np.array([spelt.startswith(letters, at) and at + len(letters) in ends for at in places[:-1]], bool)


def sentence_of(corpus: Corpus, token: int) -> tuple[Corpus, int]:
    """A token's sentence, and its place there."""
    index = int(np.searchsorted(corpus.offsets, token, side="right")) - 1
    return corpus[[index]], token - int(corpus.offsets[index])


def _reasons(model: TemplateModel, sentence: Corpus, best: Path, rival: Path) -> Iterator[Reason]:
    featurizer, weights, states = model.featurizer.named_from(sentence), model.weights, model.codec.states
    batch = featurizer.encode(sentence)
    dense = model.embedder.scores(sentence, weights.dense) if model.embedder else None
    differs = best != rival
    for t in np.flatnonzero(differs).tolist():
        ids = _rows(batch.unary, t)
        names = map(featurizer.unary.name_at, ids)
        rows = list(zip(names, weights.unary_rows(np.array(ids, int)), strict=True))
        rows += [] if dense is None else [("(pretrained vectors)", dense[t])]
        rows += [] if model.bias is None else [("(label bias)", model.bias)]
        yield from (Reason(float(row[best[t]] - row[rival[t]]), t, name) for name, row in rows)
    for t in (1 + np.flatnonzero(differs[1:] | differs[:-1])).tolist():
        ours, theirs = (best[t - 1], best[t]), (rival[t - 1], rival[t])
        step = "({} > {}, not {} > {})".format(*(states[state] for state in (*ours, *theirs)))
        tables = [(featurizer.pair.name_at(row), weights.pair[row]) for row in _rows(batch.pair, t)]
        for name, table in [(step, weights.transition), *tables]:
            yield Reason(float(table[ours] - table[theirs]), t, name)


def _rows(rows: SparseRows, token: int) -> list[int]:
    return rows.ids[rows.starts[token] : rows.starts[token + 1]].tolist() if len(rows.starts) else []
