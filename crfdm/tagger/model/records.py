"""What a model knows of a whole record: the rules that it keeps to, and how far to trust its best labels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import UNTYPED
from crfdm.inference.chain.record_rules import EVERYWHERE, Counting, Reach, RecordRules

if TYPE_CHECKING:
    from crfdm.data.rules import RowRule

# Scores in single precision cannot tell probabilities nearer to 1 apart.
_SUREST, _LEAST_SURE = -1e-5, -30.0


def log_odds(log_probability: float) -> float:
    log = max(min(log_probability, _SUREST), _LEAST_SURE)
    return log - math.log(-math.expm1(log))


class Calibration(NamedTuple):
    """Platt's scaling: a line through the log-odds of a path's probability at this `temperature`."""

    temperature: float
    slope: float = 1.0
    intercept: float = 0.0

    def confidence(self, log_probability: float) -> float:
        if log_probability == -math.inf:
            return 0.0
        return 0.5 + 0.5 * math.tanh(0.5 * (self.slope * log_odds(log_probability) + self.intercept))


@dataclass(frozen=True)
class RecordModel:
    """With no `calibration`, a record's confidence is its path's probability at the model's temperature."""

    rules: "tuple[RowRule, ...]" = ()
    calibration: Calibration | None = None
    reach: Reach = EVERYWHERE

    def with_rules(self, rules: "Iterable[RowRule]", codec: LabelCodec) -> "RecordModel":
        """Replace the rules with some that bind any text. An unknown type or a contradiction is an error."""
        from crfdm.inference.bounds import check_record_rules

        changed = replace(self, rules=tuple(rules), reach=EVERYWHERE)
        record_rules(changed.rules, codec)
        check_record_rules(changed.rules)
        return changed

    def to_dict(self) -> dict[str, Any]:
        from crfdm.data.rules import rules_to_tables

        return {
            "rules": [rules_to_tables([rule]) for rule in self.rules],
            "calibration": self.calibration and self.calibration._asdict(),
            "reach": None if self.reach == EVERYWHERE else self.reach._asdict(),
        }

    @classmethod
    def from_dict(cls, fields: Any, codec: LabelCodec) -> "RecordModel":
        from crfdm.data.rules import rules_from_tables, split_rules

        others, rules = split_rules([rule for one in fields["rules"] for rule in rules_from_tables(one)])
        line = fields["calibration"] and Calibration(
            *(float(fields["calibration"][k]) for k in Calibration._fields)
        )
        reach = (
            Reach(*(float(fields["reach"][key]) for key in Reach._fields)) if fields["reach"] else EVERYWHERE
        )
        if (
            others
            or not all(end > 0 for end in reach)
            or (line and not (1e-3 <= line.temperature <= 1e3 and np.isfinite(line).all()))
        ):
            raise ValueError("its settings for records are out of range")
        return replace(cls(calibration=line or None).with_rules(rules, codec), reach=reach)


NO_RECORDS = RecordModel()


def type_names(codec: LabelCodec) -> list[str]:
    return [kind or UNTYPED for kind in codec.types]


def field_types(types: Iterable[str], codec: LabelCodec) -> list[str]:
    """Leave out the plain class `O`, which is what lies between fields."""
    return [kind for kind in types if codec.scheme or kind != "O"]


def field_kinds(codec: LabelCodec) -> NDArray[np.int32]:
    """Each state's index in `types`, or -1 if it is in no field."""
    is_field = np.isin(codec.types, field_types(codec.types, codec))
    return np.where(np.append(is_field, False)[codec.state_type], codec.state_type, np.int32(-1))


def counting_of(codec: LabelCodec) -> Counting:
    """How to count a path's fields. With plain classes, a run of one class is one field."""
    joins = (np.eye(len(codec.states), dtype=bool) if codec.scheme is None else codec.joins) & codec.allowed
    may_open = (codec.can_start | (codec.allowed & ~joins).any(axis=0)) & (field_kinds(codec) >= 0)
    joins &= may_open
    opened = np.where(may_open, codec.state_type, -1).astype(np.int32)
    return Counting(opened, joins if joins.any() else np.zeros((0, 0), bool), len(codec.types))


def record_rules(rules: "Iterable[RowRule]", codec: LabelCodec, reach: Reach = EVERYWHERE) -> RecordRules:
    from crfdm.inference.bounds import record_choices

    types = type_names(codec)
    return RecordRules.of(
        [one for rule in rules for one in record_choices(rule, types)], counting_of(codec), reach
    )
