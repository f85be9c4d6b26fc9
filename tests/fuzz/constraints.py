"""Constraint files: read, store as a model does, and turn into bounds."""

import json

from crfdm.data.rules import Share, read_constraints, rules_from_tables, rules_to_tables
from crfdm.inference.bounds import token_bounds
from tests.fuzz.common import saved

RULES = [
    b'[[share]]\nlabel = "PER"\nmin = 0.02\nmax = 0.5\n[[share]]\nlabel = "*"\nmax = 0.7\n',
    b'[[together]]\nlabels = ["PER", "LOC"]\nmax = 0.1\n',
    b"[labels_per_row]\nmin = 1\nmax = 2\n",
    b'[[exclusion]]\nlabels = ["PER", 3]\n',
    b'[[implication]]\nlabel = "PER"\nimplies = "LOC"\n',
]


def seeds(folder):
    return [*RULES, b"\n".join(RULES)]


def run(data, folder):
    rules = read_constraints(saved(data, folder))
    assert rules_from_tables(json.loads(json.dumps(rules_to_tables(rules)))) == rules
    token_bounds([rule for rule in rules if isinstance(rule, Share)], {"PER": [1, 2], "LOC": [3]}, 1000)
