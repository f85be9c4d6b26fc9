"""Rules on binary labels as integer and linear programs."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from crfdm.base.errors import CrfdmError
from crfdm.inference.dual_decomposition import Bound
from crfdm.inference.stars.pairwise import Array, LabelSets, RowRules


def row_bounds(rules: RowRules, size: int) -> list[Bound]:
    """The rules as bounds on one row's labels."""
    return [
        Bound("labels per row", dict.fromkeys(range(size), 1.0), rules.least, rules.most),
        *(Bound("exclusion", {p: 1.0, q: 1.0}, 0, 1) for p, q in rules.exclusions.tolist()),
        *(Bound("implication", {p: 1.0, q: -1.0}, -1, 0) for p, q in rules.implications.tolist()),
    ]


def _constraint(bounds: list[Bound], variables: int) -> LinearConstraint:
    matrix = sparse.lil_array((len(bounds), variables))
    for row, bound in enumerate(bounds):
        matrix[row, list(bound.terms)] = list(bound.terms.values())
    return LinearConstraint(matrix.tocsc(), [bound.low for bound in bounds], [bound.high for bound in bounds])


def feasible(bounds: list[Bound], variables: int, *, whole: bool) -> bool:
    """Whether values from 0 to 1, or if `whole` only those two, can meet the bounds."""
    constraint = _constraint(bounds, variables)
    return milp(np.zeros(variables), integrality=whole, bounds=Bounds(0, 1), constraints=constraint).success


def repair(gains: Array, rules: RowRules) -> LabelSets:
    """For each row, the labels of greatest total gain that obey the rules."""
    size = gains.shape[1]
    constraint = _constraint(row_bounds(rules, size), size)
    labels = np.empty(gains.shape, bool)
    for row, gain in enumerate(gains):
        cost = -gain / max(1.0, np.abs(gain).max())
        solution = milp(cost, integrality=1, bounds=Bounds(0, 1), constraints=constraint)
        if not solution.success:
            raise CrfdmError("contradictory rules: no row can obey them all")
        labels[row] = solution.x > 0.5
    return labels
