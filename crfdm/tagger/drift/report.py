"""Whether a text has drifted, how far, and what changed."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.pictures import check_picture
from crfdm.base.text_tables import format_table
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, require_tokens
from crfdm.data.forms import CASES, FORMS, new_words_of_another_domain
from crfdm.io.json_lines import JsonResult
from crfdm.tagger.drift.plot import draw
from crfdm.tagger.drift.sampling import as_if_held_out, profile_of, stretches_of
from crfdm.tagger.drift.two_sample import compare
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.model.profile import Profile
from crfdm.tagger.weights.potentials import Weights

_LEVEL = 0.05
# Lengths and shares are worth a mention when they have changed by this factor.
_NOTABLE = 1.4
_RARE_TYPE = 0.005
_TYPES_SHOWN = 10
# Text that a model has not learnt has more new words than this.
_LEAST_NEW_WORDS = 0.002
_NEW_WORDS, _LENGTH = "unseen words", "sentence length"


@dataclass(frozen=True)
class Drift(JsonResult):
    """How a text differs from the one that a model was made for. `Tagger.drift` gives it, and it prints.

    Attributes:
        drifted: Whether the scores, the spelling or the words differ by more than samples of one kind do.
        distance: How far the entities' scores have moved, from 0 to 1. It tends to rise with the loss of F1.
        p_value: Of the test that the scores differ no more than is usual. Under 0.05 they have drifted.
        sentences: How many sentences the text has.
        changes: What changed, as sentences. There are none unless the text has drifted.
        figures: The `usual` and the `new` value of each thing that is compared, such as "unseen words".
        types: The `usual` and the `new` share of the tokens that the model gives to each type.
    """

    drifted: bool
    distance: float
    p_value: float
    sentences: int
    changes: list[str]
    figures: dict[str, dict[str, float]]
    types: dict[str, dict[str, float]]

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain data, which is what `crfdm drift --json` prints."""
        return asdict(self)

    def __str__(self) -> str:
        verdict = "The text has drifted." if self.drifted else "The text has not drifted."
        distance = (
            f"Over {counted(self.sentences, 'sentence')}, its distance is {self.distance:.2f} out of 1."
        )
        rows = [["", "usual", "this text"]]
        for name, pair in self.figures.items():
            if name in (_NEW_WORDS, _LENGTH, *(form.name for form in CASES[:2])) or _has_moved(pair):
                style = ".1f" if name == _LENGTH else ".1%"
                rows.append([name, *(format(one, style) for one in pair.values())])
        for name in sorted(self.types, key=lambda name: -max(self.types[name].values()))[:_TYPES_SHOWN]:
            rows.append([f"labelled {name}", *(f"{share:.1%}" for share in self.types[name].values())])
        changes = format_table([f"- {change}"] for change in self.changes)
        return "\n\n".join(filter(None, [f"{verdict} {distance}", changes, format_table(rows)]))


def _pair(usual: float, new: float) -> dict[str, float]:
    return {"usual": round(float(usual), 4), "new": round(float(new), 4)}


def _has_moved(pair: dict[str, float]) -> bool:
    return max(pair.values()) > max(_NOTABLE * min(pair.values()), _RARE_TYPE)


def _new_words(profile: Profile) -> float:
    return float(profile.words[:, 1].sum() / max(profile.words.sum(), 1))


def _causes(usual: Profile, new: Profile) -> Iterator[str]:
    """The changes of spelling and of words that are too large to be chance."""
    is_recased, sentences = False, min(usual.sentences, new.sentences)
    for form, old, now in zip(FORMS, usual.forms, new.forms, strict=True):
        has_changed = form.rate(old, now, sentences) or form.rate(now, old, sentences)
        if has_changed and not (is_recased and form in CASES):
            is_recased |= form in CASES  # Text in capitals also has a capital on every word.
            yield f"{now:.0%} of the text is {form.name}, where {old:.0%} is usual."
    if usual.words.any() and new.words.any():
        old, now, sizes = _new_words(usual), _new_words(new), usual.words.sum(axis=1)
        squared_error = np.sum((usual.words[:, 1] - old * sizes) ** 2) / sizes.sum() ** 2
        error = np.sqrt(squared_error * (1 + sizes.sum() / new.words.sum()))
        if now > new_words_of_another_domain(old) + 2 * error:
            yield f"{now:.0%} of its words are unseen, where {old:.0%} is usual: it is another domain."


def _against(usual: Profile, new: Profile, type_names: list[str]) -> Drift:
    figures = {_LENGTH: _pair(*(profile.tokens / profile.sentences for profile in (usual, new)))}
    if usual.words.any():
        figures[_NEW_WORDS] = _pair(_new_words(usual), _new_words(new))
    figures |= {form.name: _pair(*pair) for form, *pair in zip(FORMS, usual.forms, new.forms, strict=True)}
    types = {name: _pair(*pair) for name, *pair in zip(type_names, usual.types, new.types, strict=True)}
    (distance, p_value), changes = compare(usual, new), list(_causes(usual, new))
    if p_value < _LEVEL:
        changes.append("The model's scores are distributed differently.")
    if changes:
        if _has_moved(figures[_LENGTH]):
            old, now = figures[_LENGTH].values()
            changes.append(f"Sentences have {now:.0f} tokens, where {old:.0f} is usual.")
        moved = [name for name in types if _has_moved(types[name])]
        for name in sorted(moved, key=lambda name: -np.ptp([*types[name].values()]))[:_TYPES_SHOWN]:
            old, now = types[name].values()
            changes.append(f"The model finds {name} on {now:.1%} of tokens, where {old:.1%} is usual.")
    return Drift(bool(changes), round(distance, 4), p_value, new.sentences, changes, figures, types)


def _of_reference(model: TemplateModel, text: Corpus) -> Profile:
    stretches = stretches_of(text)
    if len(stretches) < 3:
        raise CrfdmError(
            "the `reference` needs two sentences or more, and a few hundred are best", text.place(0)[0]
        )
    text = text[: stretches[-1]]
    profile = profile_of(model, text, stretches)
    knows_every_word = profile.words.any() and _new_words(profile) < _LEAST_NEW_WORDS
    if not (knows_every_word or model.record.get("tokens") == text.token_count):
        return profile
    # This is the training text.
    nothing = Weights.zeros(len(model.codec.states), model.featurizer.unary.size)
    held_out = as_if_held_out(model, model.featurizer.encode(text), stretches, nothing)
    return profile_of(held_out, text, stretches)


def drift_of(model: TemplateModel, text: Corpus, reference: Corpus | None, plot: StrPath | None) -> Drift:
    """A model that was adapted has a profile of each of its texts, and the nearer one counts."""
    if plot is not None:
        check_picture(plot)
    require_tokens(text, "look for drift")
    profiles = model.profiles if reference is None else (_of_reference(model, reference),)
    if not profiles:
        raise CrfdmError(
            "this model keeps no sample to compare with; give text like its training text as `reference`"
        )
    pairs = [(one, profile_of(model, text, np.array([0, len(text)]), scale=one.scale)) for one in profiles]
    drifts = [_against(*pair, model.codec.types) for pair in pairs]
    nearest = min(range(len(pairs)), key=lambda n: (drifts[n].drifted, drifts[n].distance))
    if plot is not None:
        draw(plot, *pairs[nearest], model.codec.types, str(drifts[nearest]).split("\n")[0])
    return drifts[nearest]
