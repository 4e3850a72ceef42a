import _thread
import math
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pulp
import pytest
from scipy import optimize, sparse

import cgt
from cgt.base import Deadline
from cgt.engine.lp import highs
from cgt.engine.lp.highs import Entries, LinearModel


def market_split(rows=5):
    """A small integer program that takes hours to prove, and has easy feasible points."""
    weights = np.random.default_rng(0).integers(100, size=(rows, 10 * rows))
    model = LinearModel()
    model.add_variables(np.zeros(10 * rows), upper=1, integer=True)
    model.add_variables(np.ones(2 * rows))
    half = weights.sum(axis=1) // 2
    model.add_rows(np.hstack([weights, np.eye(rows), -np.eye(rows)]), half, half)
    return model


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("deaf_seconds", [0.0, 0.25])
def test_changed_models_agree_with_fresh_ones(maximize, deaf_seconds, monkeypatch):
    monkeypatch.setattr(highs, "_DEAF_SECONDS", deaf_seconds)
    rng = np.random.default_rng(1)
    matrix, limits = rng.random((4, 6)), rng.random(4) + 1
    model = LinearModel(maximize=maximize)
    variables = model.add_variables(np.zeros(6))
    model.add_rows(matrix, upper=limits)
    sign = -1 if maximize else 1
    for _ in range(10):
        costs, upper = rng.normal(size=6), rng.random(6) + 0.5
        matrix, limits = np.vstack([matrix, rng.random(6)]), rng.random(len(limits) + 1) + 1
        model.set_costs(variables[::-1], costs[::-1])
        model.set_bounds(variables[::-1], 0, upper[::-1])
        model.add_rows(matrix[-1:])
        model.set_row_bounds(np.arange(len(limits)), -math.inf, limits)
        outcome = model.solve()
        fresh = optimize.linprog(sign * costs, matrix, limits, bounds=[(0, u) for u in upper])
        assert outcome.objective == outcome.bound == pytest.approx(sign * fresh.fun)
        assert outcome.x == pytest.approx(fresh.x)
        assert outcome.duals == pytest.approx(sign * fresh.ineqlin.marginals)
        assert outcome.reduced_costs == pytest.approx(costs - outcome.duals @ matrix)


@pytest.mark.parametrize(
    "matrix",
    [
        np.array([[0, 0], [2, 1]]),
        sparse.csc_array([[0, 0], [2, 1]]),
        Entries([1, 1, 1], [0, 1, 0], 1, (2, 2)),
    ],
)
def test_every_form_of_a_matrix_gives_the_same_rows(matrix):
    model = LinearModel(maximize=True)
    model.add_variables([5, 1])
    rows = model.add_rows(matrix, upper=[0, 4])
    first = model.solve()
    model.add_variables([3], columns=np.array([[0, 1]]))
    assert (first.objective, model.solve().objective) == (10, 12)
    assert first.x.tolist() == [2, 0]
    model.delete_rows(rows[1:])
    assert model.solve().status == "unbounded"


@pytest.mark.parametrize("integer", [False, True])
def test_infeasible_and_unbounded_are_told_apart(integer):
    model = LinearModel()
    model.add_variables([-1, 0, 0], integer=integer)
    rows = model.add_rows(np.array([[0, 1, 1], [0, 1, 1]]), [1, 0], [5, 3])
    assert (model.solve().status, model.solve().bound) == ("unbounded", -math.inf)
    model.set_row_bounds(rows[0], 4, 5)
    assert model.solve().status == "infeasible"
    with pytest.raises(cgt.InfeasibleError):
        _ = model.solve().x


def test_a_model_without_variables_still_has_rows():
    model = LinearModel()
    rows = model.add_rows(np.zeros((1, 0)), upper=1)
    assert (model.solve().x.tolist(), model.solve().duals.tolist()) == ([], [0])
    model.set_row_bounds(rows, 1, 2)
    assert model.solve().status == "infeasible"


def test_a_deadline_leaves_the_best_point_and_a_bound():
    model = market_split()
    outcome = model.solve(deadline=Deadline(0))
    assert (outcome.status, outcome.has_point, outcome.bound) == ("stopped", False, -math.inf)
    outcome = model.solve(deadline=Deadline(0.5), start=np.zeros(50))
    assert outcome.status == "stopped"
    assert outcome.bound <= outcome.objective == pytest.approx(outcome.x[50:].sum())
    with pytest.raises(cgt.SolverError, match="limit"):
        outcome.require_optimal()


def test_ctrl_c_stops_a_solve_and_leaves_the_model_usable(request):
    # A shell's background job starts with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    model = market_split()
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.solve()
    model.set_bounds(np.arange(45), 0, 0)
    assert model.solve().status == "optimal"


def test_copies_solve_side_by_side():
    model = market_split(2)

    def best_with(variable):
        twin = model.copy()
        twin.set_bounds(np.arange(variable + 8), 1, 1)
        return twin.solve().objective

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(best_with, range(6))) == list(map(best_with, range(6)))


def test_a_named_solver_may_change_the_number_of_threads():
    game = cgt.Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})
    for threads in (None, 2, 3, None):
        solver = pulp.HiGHS(msg=False, threads=threads)
        assert cgt.least_core(game, solver=solver).epsilon == pytest.approx(-1)
        assert market_split(1).solve().status == "optimal"


def test_a_solver_that_breaks_down_raises_our_error():
    class Unreadable(pulp.LpSolver):
        def actualSolve(self, problem, **options):
            raise IndexError("list index out of range")

    with pytest.raises(cgt.SolverError, match="IndexError"):
        cgt.least_core(cgt.games.glove(1, 2), solver=Unreadable())
