"""From the evidence and the user's options to what is done, and the words that explain it."""

from dataclasses import dataclass
from typing import Any

from crfdm.base.wording import counted
from crfdm.data.rules import ALL_LABELS, Rule, Share, rules_to_tables
from crfdm.tagger.adapt.evidence import Evidence
from crfdm.tagger.options import TrainOptions

# γ when every entity is missed. It falls to 0 with the deficit.
_FULL_MMD_WEIGHT = 1.0
_PAPER_MMD_WEIGHT = 1.0
# A smaller deficit is within the error of the estimated share.
_LEAST_DEFICIT = 0.07
# Beside word classes and agreement, matching pays only where this much is missed.
_DEFICIT_FOR_BOTH = 0.4
# The estimated share's ceiling over its floor. It keeps matching from overshooting.
_HEADROOM = 1.1
# Agreement has to gain this much F1 for a good model. A weak one has little held-out text to show a
# gain on and much to gain, so only a clear loss counts against it.
_LEAST_GAIN = 0.005
_WEAK_F1 = 0.7
_CLEAR_LOSS = 0.03
_RULES_SPELT = 5


@dataclass(frozen=True)
class Plan:
    method: str
    mmd_weight: float
    rules: list[Rule]
    agreement: bool
    word_classes: bool
    relabel: bool

    @classmethod
    def of(
        cls,
        evidence: Evidence | None,
        options: TrainOptions,
        given: list[Rule],
        *,
        can_match: bool,
        has_vectors: bool,
    ) -> "Plan":
        deficit, agreement, weak = 0.0, False, False
        if evidence is not None:
            deficit, gain = _deficit(evidence), evidence.agreed_f1 - evidence.biased_f1
            weak = deficit > 0 or evidence.f1 < _WEAK_F1
            agreement = options.method == "auto" and gain >= (-_CLEAR_LOSS if weak else _LEAST_GAIN)
        weight = options.mmd_weight
        if weight is None:
            weight = round(_FULL_MMD_WEIGHT * deficit, 3)
            if options.mmd_form == "paper":
                weight = _PAPER_MMD_WEIGHT
            elif options.method == "auto" and deficit < _DEFICIT_FOR_BOTH:
                weight = 0.0
        if options.method == "constraints" or not can_match:
            weight = 0.0
        rules = given
        term_alone = options.method == "mmd" and (options.mmd_form == "paper" or not weight)
        if evidence and evidence.labelled_share < 1 and (deficit or agreement) and not (rules or term_alone):
            share = max(evidence.wanted_share, evidence.found_share)
            low, high = (min(round(share * factor, 6), 1.0) for factor in (1, _HEADROOM))
            rules = [Share(ALL_LABELS, min=low, max=high)]
        classes = agreement and weak and not has_vectors
        relabel = options.method != "mmd" and bool(weight or (rules and (weak or given)))
        return cls(options.method, float(weight), rules, agreement, classes, relabel or classes)

    @property
    def acts(self) -> bool:
        return bool(self.mmd_weight or self.rules or self.agreement)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "rules": rules_to_tables(self.rules)}

    def __str__(self) -> str:
        steps = [f"matching at weight {self.mmd_weight:g}"] if self.mmd_weight else []
        steps += ["word classes"] if self.word_classes else []
        steps += ["agreement between a word's occurrences"] if self.agreement else []
        steps += ["self-training"] if self.relabel else []
        steps += [_spell(rule) for rule in self.rules[:_RULES_SPELT]]
        steps += [counted(len(self.rules) - _RULES_SPELT, "more rule")] if self.rules[_RULES_SPELT:] else []
        return "; ".join(steps) or "the supervised model: there is no clear gain to be had"


def _deficit(evidence: Evidence) -> float:
    """The part of the wanted share that the supervised model misses, if that is clearly above 0."""
    if evidence.found_share >= (1 - _LEAST_DEFICIT) * evidence.wanted_share:
        return 0.0
    return 1 - evidence.found_share / evidence.wanted_share


def _spell(rule: Rule) -> str:
    assert isinstance(rule, Share)
    name = "entities" if rule.label == ALL_LABELS else rule.label
    return f"{name} on {rule.min or 0:.2%} to {1 if rule.max is None else rule.max:.2%} of tokens"


def reasons(evidence: Evidence | None) -> list[str]:
    if evidence is None:
        return ["there is too little labelled text to hold any out; give `dev`, or more sentences"]
    lines = [
        f"{evidence.source}: F1 {100 * evidence.f1:.1f}; {100 * evidence.biased_f1:.1f} with a bias towards "
        f"entities; {100 * evidence.agreed_f1:.1f} when a word's occurrences also agree"
    ]
    if evidence.labelled_share < 1:
        lines.append(
            f"entities cover {evidence.labelled_share:.2%} of its tokens, and an estimated "
            f"{evidence.estimated_share:.2%} of the unlabelled text's, where the supervised model finds "
            f"{evidence.found_share:.2%}"
        )
    return lines
