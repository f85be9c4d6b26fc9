import numpy as np
import pytest

from crfdm.base.errors import CrfdmError
from crfdm.optim.curvature import Curvature
from crfdm.optim.lbfgs import Landscape, minimize
from crfdm.optim.linesearch import Point, backtracking, more_thuente, strong_backtracking
from crfdm.optim.owlqn import WithL1


def rosenbrock(w):
    x, y = w[::2], w[1::2]
    gradient = np.stack([-400 * x * (y - x * x) - 2 * (1 - x), 200 * (y - x * x)], axis=1)
    return np.sum(100 * (y - x * x) ** 2 + (1 - x) ** 2), gradient.ravel()


def bowl(size):
    random = np.random.default_rng(0)
    centre, stiffness = random.normal(size=size), random.uniform(0.5, 20, size)
    return lambda w: (np.sum(stiffness * (w - centre) ** 2) / 2, stiffness * (w - centre)), centre, stiffness


@pytest.mark.parametrize("search", [more_thuente, backtracking, strong_backtracking])
def test_finds_the_bottom_of_a_curved_valley(search):
    start = np.tile([-1.2, 1.0], 3)
    found = minimize(Landscape(rosenbrock, search), start, epsilon=1e-9, period=0)
    assert found.reason == "gradient"
    assert found.iterations < 60
    np.testing.assert_allclose(found.weights, 1, atol=1e-6)
    assert start[0] == -1.2


@pytest.mark.parametrize("first_step", [1e-3, 1e-1, 10, 1e3])
def test_line_search_meets_the_strong_wolfe_conditions(first_step):
    def probe(a):
        return Point(a, -a / (a * a + 2), (a * a - 2) / (a * a + 2) ** 2)

    point = more_thuente(probe, probe(0.0), first_step, 20)
    assert point.loss <= -0.5e-4 * point.step
    assert abs(point.slope) <= 0.45


def test_direction_is_that_of_the_dense_bfgs_update():
    objective, _, _ = bowl(300)
    path = np.random.default_rng(1).normal(size=(6, 300))
    gradients = np.array([objective(w)[1] for w in path])
    curvature, state = Curvature(300, 3, 1), (path[0].copy(), gradients[0].copy())
    for w, g in zip(path[1:], gradients[1:], strict=True):
        curvature.learn(state, (w, g), g)
    steps, changes = np.diff(path, axis=0)[-3:], np.diff(gradients, axis=0)[-3:]
    inverse = np.eye(300) * (steps[-1] @ changes[-1]) / (changes[-1] @ changes[-1])
    for s, y in zip(steps, changes, strict=True):
        projection = np.eye(300) - np.outer(s, y) / (s @ y)
        inverse = projection @ inverse @ projection.T + np.outer(s, s) / (s @ y)
    direction = np.empty(300)
    curvature.descend(gradients[-1], direction)
    np.testing.assert_allclose(direction, -inverse @ gradients[-1], atol=1e-5)


def test_l1_gives_the_soft_threshold_with_exact_zeros():
    objective, centre, stiffness = bowl(200)
    found = minimize(WithL1(objective, 3.0), np.zeros(200), epsilon=1e-7, period=0)
    expected = np.sign(centre) * np.maximum(abs(centre) - 3 / stiffness, 0)
    np.testing.assert_allclose(found.weights, expected, atol=1e-5)
    np.testing.assert_array_equal(found.weights == 0, expected == 0)


def test_threads_change_nothing():
    objective, _, _ = bowl(300_001)
    one, three = (minimize(objective, np.zeros(300_001), max_iterations=4, threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.weights, three.weights)


def test_each_rule_stops_the_descent():
    start = np.array([-1.2, 1.0])
    assert minimize(rosenbrock, start, max_iterations=3)[2:] == (3, "iterations")
    assert minimize(rosenbrock, start, callback=lambda step: step.number == 2)[2:] == (2, "callback")
    assert minimize(rosenbrock, start, period=1, delta=0.5).reason == "progress"
    assert minimize(rosenbrock, np.ones(2))[2:] == (0, "gradient")
    assert minimize(rosenbrock, np.zeros(0))[2:] == (0, "gradient")
    uphill = minimize(lambda w: (rosenbrock(w)[0], -rosenbrock(w)[1]), start)
    assert uphill.reason == "search"
    np.testing.assert_array_equal(uphill.weights, start)


def test_an_objective_that_is_not_finite_is_an_error():
    with pytest.raises(CrfdmError, match="not finite"):
        minimize(lambda w: (np.nan, w), np.ones(2))
