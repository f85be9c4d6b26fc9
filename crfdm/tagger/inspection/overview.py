"""A model's weights, laid out to be read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from crfdm.base.terminal import printable
from crfdm.base.text_tables import format_table
from crfdm.base.wording import listed
from crfdm.io.json_lines import JsonResult
from crfdm.tagger.model.record import RECORD_KEYS

_MATRIX_STATES = 13


class StrongFeature(NamedTuple):
    weight: float
    state: str
    feature: str


class Transition(NamedTuple):
    weight: float
    before: str
    after: str


@dataclass(frozen=True, repr=False)
class Overview(JsonResult):
    """What `Tagger.inspect` and `CRF.inspect` return. It prints as `crfdm inspect` shows it.

    Attributes:
        model: Facts about the model, by name.
        states: The labels that the weights belong to.
        transitions: `(weight, before, after)` for each allowed pair of labels, the most favoured first.
        features: For each label or type, its strongest features as `(weight, state, feature)`.
        top: The most rows that are printed of any list.
    """

    model: dict[str, Any]
    states: list[str]
    transitions: list[Transition]
    features: dict[str, list[StrongFeature]]
    top: int

    def to_dict(self) -> dict[str, Any]:
        """What `crfdm inspect --json` prints."""
        return {
            "model": self.model,
            "transitions": [row._asdict() for row in self.transitions],
            "features": {name: [row._asdict() for row in rows] for name, rows in self.features.items()},
        }

    def __repr__(self) -> str:
        return "\n\n".join(self._paragraphs())

    def _paragraphs(self) -> Iterator[str]:
        keywords = {key: keyword for keyword, key in RECORD_KEYS.items()}
        facts = [
            [keywords.get(name, name).replace("_", " "), _formatted(value)]
            for name, value in self.model.items()
        ]
        yield format_table(facts, left=(0, 1))
        states, steps = self.states, self.transitions
        if len(states) <= _MATRIX_STATES:
            cells = {(before, after): f"{weight:+.2f}" for weight, before, after in steps}
            rows = [[before, *(cells.get((before, after), ".") for after in states)] for before in states]
            matrix = format_table([["", *states], *rows])
            yield f"Transitions, from a row to a column; a dot is forbidden\n{matrix}"
        else:
            yield f"The most favoured transitions\n{_tabled(steps[: self.top])}"
            yield f"The least favoured that are allowed\n{_tabled(steps[: -self.top - 1 : -1])}"
        for name, features in self.features.items():
            yield f"Strongest features of {printable(name)}\n{_tabled(features)}"


def _tabled(rows: Iterable[tuple[float, str, str]]) -> str:
    return format_table([[f"  {weight:+.2f}", *names] for weight, *names in rows], left=(1, 2))


def _formatted(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_formatted(part)}" for name, part in value.items())
    if isinstance(value, list | tuple):
        return listed(map(_formatted, value))
    return format(value, {int: ",", float: ".4g"}.get(type(value), ""))
