"""From the evidence and the user's options to what is done, and the words that explain it."""

from dataclasses import dataclass
from typing import Any

from crfdm.formats.constraints import ALL_LABELS, Rule, Share, rules_to_tables
from crfdm.sequence.adaptation.evidence import Evidence
from crfdm.sequence.adaptation.options import Options

# γ when every entity is missed. It falls to 0 with the deficit.
_FULL_MMD_WEIGHT = 1.0
_PAPER_MMD_WEIGHT = 1.0
# The estimated share's ceiling over its floor. It keeps matching from overshooting.
_HEADROOM = 1.15


@dataclass(frozen=True)
class Plan:
    method: str
    mmd_weight: float
    rules: list[Rule]
    agreement: bool

    @classmethod
    def of(cls, evidence: Evidence | None, options: Options, algorithm: str) -> "Plan":
        deficit = 0.0 if evidence is None else evidence.deficit
        weight = options.mmd_weight
        if weight is None:
            weight = (
                _PAPER_MMD_WEIGHT if options.mmd_form == "paper" else round(_FULL_MMD_WEIGHT * deficit, 3)
            )
        if options.adapt == "constraints" or algorithm != "sgd":
            weight = 0.0
        agreement = options.adapt == "auto" and evidence is not None and evidence.agreement_helps
        rules = options.constraints or []
        term_alone = options.adapt == "mmd" and (options.mmd_form == "paper" or not weight)
        if (
            not (rules or term_alone)
            and evidence is not None
            and (deficit or agreement)
            and evidence.has_outside
        ):
            low, high = (min(round(evidence.wanted_share * factor, 6), 1.0) for factor in (1, _HEADROOM))
            rules = [Share(ALL_LABELS, min=low, max=high)]
        return cls(options.adapt, float(weight), rules, agreement)

    @property
    def acts(self) -> bool:
        return bool(self.mmd_weight or self.rules or self.agreement)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "rules": rules_to_tables(self.rules)}

    def __str__(self) -> str:
        steps = [f"matching at weight {self.mmd_weight:g}"] if self.mmd_weight else []
        steps += ["word classes and agreement between a word's occurrences"] if self.agreement else []
        steps += [_spell(rule) for rule in self.rules[:5]]
        steps += [f"{len(self.rules) - 5} more rules"] if len(self.rules) > 5 else []
        return "; ".join(steps) or "the supervised model, since held-out text shows no safe gain"


def _spell(rule: Rule) -> str:
    assert isinstance(rule, Share)
    name = "entities" if rule.label == ALL_LABELS else rule.label
    return f"{name} on {rule.min or 0:.2%} to {1 if rule.max is None else rule.max:.2%} of tokens"


def reasons(evidence: Evidence | None) -> list[str]:
    if evidence is None:
        return ["there is too little labelled text to hold any out; give --dev, or more sentences"]
    lines = [
        f"{evidence.source}: F1 {100 * evidence.f1:.1f}, or {100 * evidence.best_f1:.1f} with a bias "
        f"towards entities; agreement adds {100 * evidence.agreement_gain:+.1f}"
    ]
    if evidence.has_outside:
        lines.append(
            f"unlabelled text: entities are found on {evidence.found_share:.2%} of tokens, "
            f"{evidence.ratio:.2f} times the held-out rate; {evidence.wanted_share:.2%} is worth finding "
            "even if it truly has fewer"
        )
    return lines
