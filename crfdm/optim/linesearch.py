"""Choosing how far to go along a descent direction.

A search calls `probe(step)` and returns the point that it accepts, which is always the last one
probed, or None if it finds none.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

DECREASE = 1e-4  # the share of the first-order decrease that a step must achieve
_FLATTENING = 0.9  # the share of the first slope that may remain


class Point(NamedTuple):
    step: float
    loss: float
    slope: float


Probe = Callable[[float], Point]
LineSearch = Callable[[Probe, Point, float, int], Point | None]


def _decreases(origin: Point, point: Point) -> bool:
    return point.loss <= origin.loss + DECREASE * point.step * origin.slope


def backtracking(probe: Probe, origin: Point, step: float, trials: int, strong: bool = False) -> Point | None:
    """Halve or stretch the step until it meets Wolfe's conditions."""
    for _ in range(trials):
        point = probe(step)
        if not _decreases(origin, point) or (strong and point.slope > -_FLATTENING * origin.slope):
            step *= 0.5
        elif point.slope < _FLATTENING * origin.slope:
            step *= 2.1  # not 2, which could undo a halving for ever
        else:
            return point
    return None


def strong_backtracking(probe: Probe, origin: Point, step: float, trials: int) -> Point | None:
    return backtracking(probe, origin, step, trials, strong=True)


def more_thuente(probe: Probe, origin: Point, step: float, trials: int) -> Point | None:
    """Meet the strong Wolfe conditions by safeguarded interpolation (Moré and Thuente, 1994).

    `best` is the lowest point so far; once `bracketed`, an acceptable step lies between it and `other`.
    """
    best = other = origin
    bracketed, first_stage = False, True
    widths = [math.inf, math.inf]
    for _ in range(trials):
        point = probe(step)
        if not math.isfinite(point.loss + point.slope):
            step = best.step + 0.1 * (step - best.step)
            continue
        decreases = _decreases(origin, point)
        if decreases and abs(point.slope) <= -_FLATTENING * origin.slope:
            return point
        first_stage = first_stage and not (decreases and point.slope >= DECREASE * origin.slope)
        # At first, the function to minimise is the height above the line of sufficient decrease.
        tilt = DECREASE * origin.slope if first_stage and not decreases and point.loss <= best.loss else 0.0
        low, new, far = (Point(p.step, p.loss - tilt * p.step, p.slope - tilt) for p in (best, point, other))
        try:
            step = _next_step(low, new, far, bracketed)
        except ZeroDivisionError:  # rounding has made the points indistinguishable
            return None
        if new.loss > low.loss:
            other, bracketed = point, True
        elif new.slope * low.slope < 0:
            best, other, bracketed = point, best, True
        else:
            best = point
        if bracketed:
            width = abs(other.step - best.step)
            if width >= 0.66 * widths[-2]:
                step = (best.step + other.step) / 2
            widths.append(width)
            if not min(best.step, other.step) < step < max(best.step, other.step):
                return None
    return None


def _next_step(low: Point, new: Point, far: Point, bracketed: bool) -> float:
    """The four cases of the paper's section 4."""
    span = new.step - low.step
    cubic = _cubic_minimum(low, new)
    if new.loss > low.loss:
        quadratic = low.step + span * low.slope / (low.slope - (new.loss - low.loss) / span) / 2
        return cubic if abs(cubic - low.step) < abs(quadratic - low.step) else (cubic + quadratic) / 2
    limit = far.step if bracketed else new.step + 4 * span
    if new.slope * low.slope >= 0 and abs(new.slope) >= abs(low.slope):
        return _cubic_minimum(new, far) if bracketed else limit
    secant = new.step + span * new.slope / (low.slope - new.slope)
    if new.slope * low.slope < 0:
        return max(secant, cubic, key=lambda step: abs(step - new.step))
    if not (cubic - new.step) * span > 0:
        cubic = limit
    step = (min if bracketed else max)(secant, cubic, key=lambda step: abs(step - new.step))
    if bracketed:
        limit = low.step + 0.66 * (far.step - low.step)
    return min(step, limit) if limit > low.step else max(step, limit)


def _cubic_minimum(a: Point, b: Point) -> float:
    """Where the cubic with these two values and slopes has its minimum; NaN if it has none."""
    theta = a.slope + b.slope - 3 * (b.loss - a.loss) / (b.step - a.step)
    discriminant = theta * theta - a.slope * b.slope
    if discriminant < 0:
        return math.nan
    gamma = math.copysign(math.sqrt(discriminant), b.step - a.step)
    return a.step + (b.step - a.step) * (gamma - a.slope + theta) / (2 * gamma - a.slope + b.slope)
