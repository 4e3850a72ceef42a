import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pulp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import cgt
from cgt.engine import ExcessProgram, Rows, Span, solve
from cgt.engine.excess import simplex, stages
from tests.families import game_of
from tests.solvers import both_solvers


@both_solvers
@given(st.integers(0, 2**32), st.integers(2, 6), st.booleans())
def test_general_rows_match_scipy(solver, seed, n, generated):
    rng = np.random.default_rng(seed)
    half = rng.normal(size=(3 * n, n))
    rows = Rows(np.vstack([half, -half]), rng.normal(size=6 * n), rng.uniform(0.1, 3, 6 * n))
    lower = np.where(rng.random(n) < 0.5, 0.0, -np.inf)
    program = ExcessProgram(np.ones((1, n)), np.ones(1), lower=lower)

    def most_violated(x, epsilon, span):
        worst = np.argmin(rows.coefficients @ x + rows.weights * epsilon - rows.worths)
        return Rows.of(rows.matrix[[worst]])

    program = replace(program, **({"generator": most_violated} if generated else {"rows": rows}))
    solution = solve(program, solver=solver)
    bounds = [(bound, None) for bound in [*lower, None]]
    best = linprog(
        np.eye(n + 1)[-1], -rows.matrix[:, :-1], -rows.worths, [[1] * n + [0]], [1], bounds
    )
    assert solution.epsilon == pytest.approx(best.fun)
    assert solution.duals @ solution.binding.weights == pytest.approx(1)
    assert np.ptp(solution.duals @ solution.binding.coefficients) < 1e-9


@both_solvers
def test_infeasible_and_unbounded_programs_say_so(solver):
    total = np.ones((1, 2)), np.ones(1)
    with pytest.raises(cgt.InfeasibleError):
        solve(ExcessProgram(*total, rows=Rows(np.eye(2), [0, 0]), lower=np.ones(2)), solver=solver)
    with pytest.raises(cgt.SolverError, match="unbounded"):
        solve(ExcessProgram(*total, rows=Rows([[1, 0]], [0])), solver=solver)
    floored = ExcessProgram(*total, rows=Rows([[1, 0]], [0]), floor=-2.0)
    assert solve(floored, solver=solver).epsilon == pytest.approx(-2)


def test_pulp_takes_over_when_the_compiled_answer_fails():
    game, honest = game_of("convex", 6, 0), stages.solve_compiled
    with mock.patch.object(stages, "solve_compiled", lambda *a: (simplex.FAILED, *honest(*a)[1:])):
        x = cgt.nucleolus(game)
    assert x.method == "table, PuLP (HiGHS)" and list(x) == pytest.approx(list(cgt.nucleolus(game)))


def test_the_check_notices_a_damaged_inverse():
    basis = simplex.new_basis.interpreted(2)
    simplex.restart(basis, -10.0, 1.0)
    simplex.add_equality(basis, np.ones(2), 1.0)
    pool = np.ascontiguousarray(Rows(np.eye(2), [0, 0]).matrix.T)
    assert simplex.optimise(basis, pool, 2, np.empty(2), np.inf)[0] == simplex.OPTIMAL
    assert sorted(simplex.checked_duals(basis)) == [0, 0.5, 0.5]
    basis.inverse[0, 2] += 1e-3
    assert len(simplex.checked_duals(basis)) == 0


def test_a_solver_that_stops_early_is_an_error():
    hurried = pulp.HiGHS(msg=False, presolve="off", simplex_iteration_limit=1)
    with pytest.raises(cgt.SolverError, match="without an optimum"):
        cgt.least_core(game_of("uniform", 6, 0), solver=hurried)
    with pytest.raises(cgt.SolverError, match="failed"):
        cgt.least_core(game_of("uniform", 3, 0), solver=pulp.GLPK_CMD(path="no-such-program"))
    with pytest.raises(cgt.GameError, match="PuLP solver"):
        cgt.least_core(game_of("uniform", 3, 0), solver="highs")


@pytest.mark.skipif(not hasattr(pulp, "PULP_CBC_CMD"), reason="only PuLP 3 bundles CBC")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("family", ["random", "voting", "convex", "outlier"])
def test_a_solver_that_prints_eight_digits_gives_twelve(family):
    game = game_of(family, 5, 3, scale=1e-9)
    x = cgt.prenucleolus(game, solver=pulp.PULP_CBC_CMD(msg=False))
    exact = np.asarray(cgt.prenucleolus(game, exact=True))
    assert "CBC" in x.method and np.abs(np.asarray(x) - exact).max() <= 1e-12 * np.abs(exact).sum()


@given(st.integers(0, 2**32), st.integers(1, 7))
def test_span_agrees_with_rank(seed, k):
    rng = np.random.default_rng(seed)
    rows, candidates = rng.integers(0, 2, (k, 6)), rng.integers(0, 2, (40, 6))
    rank = np.linalg.matrix_rank(rows)
    expected = [np.linalg.matrix_rank([*rows, row]) == rank for row in candidates]
    assert list(Span(rows).contains(candidates)) == expected
    assert list(Span(rows / 2).contains(candidates / 4)) == expected


@pytest.mark.parametrize(("n", "largest"), [(12, 1), (60, 1), (6, 10**6), (4, 10**15)])
def test_a_span_is_exact_past_machine_integers(n, largest):
    rows = np.random.default_rng(n).integers(0, largest + 1, (n - 2, n))
    directions = Span(rows).directions
    assert len(directions) == n - np.linalg.matrix_rank(rows)
    assert directions.any(axis=1).all() and not (rows.astype(object) @ directions.T).any()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_ctrl_c_inside_the_compiled_solver_is_a_keyboard_interrupt():
    # In a process of its own, where every kernel is compiled before the first signal.
    code = """
import signal, cgt, pytest
from tests.families import game_of
game = game_of("convex", 21, 0)
cgt.prenucleolus(game)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(5):
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.005)
        for _ in range(1000):
            cgt.prenucleolus(game)
"""
    environment, root = os.environ | {"CGT_KERNELS": "compiled"}, Path(__file__).parents[3]
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=root, check=True)
