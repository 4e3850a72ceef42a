"""The habits of the solvers that PuLP drives. The commercial ones are skipped where missing."""

import pulp
import pytest

import cgt
from benchmarks.model_instances import lot_sizing
from cgt.games import from_pulp

BUILD = lot_sizing(3, 0, periods=5)


def worths(solver):
    return from_pulp(BUILD, 3, kind="cost", solver=solver).to_vector(order="size")


def commercial(name, **options):
    pytest.importorskip({"GUROBI": "gurobipy", "CPLEX_PY": "cplex"}[name])
    if not (solver := getattr(pulp, name)(msg=False, **options)).available():
        pytest.skip("no licence")
    return solver


@pytest.mark.parametrize("name", ["GUROBI", "CPLEX_PY"])
def test_one_solver_object_serves_many_problems(name):
    solver, game = commercial(name), cgt.datasets.load("skane")
    assert cgt.nucleolus(game, solver=solver).values == pytest.approx(cgt.nucleolus(game).values)
    assert worths(solver) == pytest.approx(worths(None))


@pytest.mark.parametrize("name", ["GUROBI", "CPLEX_PY"])
def test_a_time_out_is_no_worth(name):
    with pytest.raises(cgt.SolverError):
        worths(commercial(name, timeLimit=1e-9))


def test_a_false_claim_of_infeasibility_is_no_worth():
    class Impatient(pulp.HiGHS):
        def actualSolve(self, problem, **options):
            if problem.isMIP() and "give" not in problem.variablesDict():
                problem += problem.variables()[0] <= -1
            return super().actualSolve(problem, **options)

    with pytest.raises(cgt.SolverError, match="stopped or unbounded"):
        worths(Impatient(msg=False))


def test_a_limit_on_iterations_is_no_gap():
    solver = pulp.HiGHS(msg=False, simplex_iteration_limit=10**6)
    assert worths(solver) == pytest.approx(worths(None))


def test_the_solver_of_a_concept_gets_the_integer_programs_of_a_family():
    class Watched(pulp.HiGHS):
        integer_programs = 0

        def actualSolve(self, problem, **options):
            self.integer_programs += problem.isMIP()
            return super().actualSolve(problem, **options)

    solver = Watched(msg=False)
    game = cgt.games.linear_production([[1, 2], [2, 1]], [6, 8], [[28, 0], [14, 42], [3, 3]])
    x = cgt.nucleolus(2 * game, solver=solver, route="oracle")
    assert x.values == pytest.approx(2 * cgt.nucleolus(game).values)
    assert solver.integer_programs
