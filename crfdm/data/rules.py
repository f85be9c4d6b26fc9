"""What users know about their labels: the rules, and their TOML file. See docs/classifying.md."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from crfdm.base.errors import CrfdmError, StrPath

ALL_LABELS = "*"

_FILE_BYTES = 16 * 2**20
# A tagger pays this for breaking a rule that has no `cost`. It is far more than paths differ by.
HIGHEST_COST = 1000.0


@dataclass(frozen=True)
class Rule:
    """A constraint. `table` is its name in a file, and its fields are that table's keys."""

    table: ClassVar[str]

    def __str__(self) -> str:
        settings = (f"{key} = {value!r}" for key, value in _settings(self).items())
        return f"{self.table} ({', '.join(settings)})"

    def _require(self, condition: bool, message: str) -> None:
        if not condition:
            raise CrfdmError(f"rule {self}: {message}")

    def _name(self, value: Any) -> str:
        """A label's name. Labels without names go by their numbers."""
        self._require(_is_a(value, str | Integral), f"{value!r} is not a label's name")
        return str(value)

    def _set_names(self, values: Any) -> None:
        listed = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        self._require(listed, 'labels must be a list, such as ["a", "b"]')
        names = tuple(map(self._name, values))
        object.__setattr__(self, "labels", names)
        self._require(len(set(names)) == len(names) > 1, "it needs two or more labels, each named once")

    def _set_interval(self, low: Any, high: Any, *, whole: bool = False) -> None:
        self._require(low is not None or high is not None, "it needs min, max or both")
        for key, end in (("min", low), ("max", high)):
            if end is None:
                continue
            if whole:
                self._require(_is_a(end, Integral) and 0 <= end < 2**31, f"{key} must be a count, such as 2")
            else:
                self._require(
                    _is_a(end, Real) and 0 <= end <= 1, f"{key} must be a number from 0 to 1: 0.05 is 5%"
                )
            object.__setattr__(self, key, int(end) if whole else float(end))
        self._require(low is None or high is None or low <= high, "min is above max")


@dataclass(frozen=True)
class Share(Rule):
    """The share of the whole set that has a label: of rows, or for an entity type, of tokens.

    The label "*" stands for all labels together.
    """

    table = "share"
    label: str
    _: KW_ONLY
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self._name(self.label))
        self._set_interval(self.min, self.max)


@dataclass(frozen=True)
class Together(Rule):
    """The share of all rows that have both of two labels."""

    table = "together"
    labels: tuple[str, ...]
    _: KW_ONLY
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        self._set_names(self.labels)
        self._require(len(self.labels) == 2, "it takes exactly two labels")
        self._set_interval(self.min, self.max)


@dataclass(frozen=True, kw_only=True)
class RowRule(Rule):
    """A rule for each row by itself. A tagger's row is a record or a sentence, whose labels are entities.

    With a `cost`, a tagger may break the rule, and loses that much score for each entity that does.
    """

    cost: float | None = None

    def __post_init__(self) -> None:
        if self.cost is not None:
            is_cost = _is_a(self.cost, Real) and 0 < self.cost <= HIGHEST_COST
            self._require(is_cost, f"cost must be a number above 0 and at most {HIGHEST_COST:g}")
            object.__setattr__(self, "cost", float(self.cost))


@dataclass(frozen=True, kw_only=True)
class LabelsPerRow(RowRule):
    """The least and the most labels that a row has, or entities that a record has.

    A tagger also takes a `label`, to count only that type, and a `cost` at which it may break the rule.
    """

    table = "labels_per_row"
    label: str | None = None
    min: int | None = None
    max: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label is not None:
            object.__setattr__(self, "label", self._name(self.label))
        self._set_interval(self.min, self.max, whole=True)


@dataclass(frozen=True)
class Exclusion(RowRule):
    """No row or record has more than one of these labels. A tagger may break the rule at a `cost`."""

    table = "exclusion"
    labels: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_names(self.labels)


@dataclass(frozen=True)
class Implication(RowRule):
    """Every row or record that has `label` also has `implies`. A tagger may break the rule at a `cost`."""

    table = "implication"
    label: str
    implies: str

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "label", self._name(self.label))
        object.__setattr__(self, "implies", self._name(self.implies))
        self._require(self.label != self.implies, "it needs two different labels")


_KINDS = {kind.table: kind for kind in (Share, Together, LabelsPerRow, Exclusion, Implication)}


def _is_a(value: Any, kind: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _keys(kind: type[Rule]) -> list[str]:
    return sorted((field.name for field in fields(kind)), key="cost".__eq__)


def _settings(rule: Rule) -> dict[str, Any]:
    given = ((key, value) for key in _keys(type(rule)) if (value := getattr(rule, key)) is not None)
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given}


def rules_to_tables(rules: Iterable[Rule]) -> dict[str, list[dict[str, Any]]]:
    """The rules as plain data, in the shape of their file."""
    tables: dict[str, list[dict[str, Any]]] = {}
    for rule in rules:
        tables.setdefault(rule.table, []).append(_settings(rule))
    return tables


def rules_from_tables(tables: Mapping[str, Any]) -> list[Rule]:
    rules: list[Rule] = []
    for table, entries in tables.items():
        if table not in _KINDS:
            raise CrfdmError(f"{table!r} is not a kind of rule; the kinds are {', '.join(_KINDS)}")
        keys = _keys(_KINDS[table])
        required = {field.name for field in fields(_KINDS[table]) if field.default is MISSING}
        for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
            if not isinstance(entry, dict):
                raise CrfdmError(f"write each {table} rule as a table, under a line [[{table}]]")
            if wrong := sorted(entry.keys() - keys) or sorted(required - entry.keys()):
                fault = "has the unknown key" if wrong[0] in entry else "lacks the key"
                raise CrfdmError(
                    f"{table} rule {number} {fault} {wrong[0]!r}; its keys are {', '.join(keys)}"
                )
            rules.append(_KINDS[table](**entry))
    return rules


def read_constraints(path: StrPath) -> list[Rule]:
    """Read the rules of a TOML file."""
    import tomllib

    with Path(path).open("rb") as stream:
        content = stream.read(_FILE_BYTES + 1)
    if len(content) > _FILE_BYTES:
        raise CrfdmError(f"a constraints file may hold at most {_FILE_BYTES >> 20} MiB", path)
    try:
        return rules_from_tables(tomllib.loads(content.decode("utf-8-sig")))
    except CrfdmError as error:
        raise CrfdmError(str(error), path) from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CrfdmError("this is not UTF-8, as TOML must be; save it as UTF-8", path, line) from error
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        raise CrfdmError(
            f"this is not valid TOML: {error}", path, int(place[1]) if place else None
        ) from error


def as_rules(constraints: StrPath | Rule | Iterable[Rule] | None) -> list[Rule]:
    """The rules that a `constraints` option stands for: a file's, a list of them, or none."""
    if isinstance(constraints, str | PathLike):
        return read_constraints(constraints)
    if constraints is None:
        return []
    rules = list(constraints) if isinstance(constraints, Iterable) else [constraints]
    if not all(isinstance(rule, Rule) for rule in rules):
        raise CrfdmError("constraints must be a TOML file's path, or a list of rules such as Share")
    return rules


def split_rules(rules: list[Rule]) -> tuple[list[Rule], list[RowRule]]:
    """Return the rules for a whole set, and those for each row."""
    for_rows = [rule for rule in rules if isinstance(rule, RowRule)]
    return [rule for rule in rules if not isinstance(rule, RowRule)], for_rows
