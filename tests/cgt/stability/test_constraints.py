"""Constraints, objectives and projections, against textbook programs on SciPy."""

import itertools
import json
import pickle
from fractions import Fraction

import numpy as np
import pulp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import cgt
from tests.cgt.stability.cases import cases, feasible_cases
from tests.cgt.stability.reference import leximin
from tests.solvers import oracles_only

ESTATE = cgt.Game.from_vector([0, 0, 0, 0, 0, 100, 200], order="size", players="ABC")

OWN_MODEL = pulp.LpProblem("own")
OWN_VARIABLES = [OWN_MODEL.add_variable(f"y{k}") for k in range(5)]


@pytest.fixture(autouse=True, scope="module")
def _use_oracles():
    with oracles_only():
        yield


@given(cases(), st.booleans())
def test_the_nucleolus_is_maschlers_over_the_constraints(case, imputations):
    bounds = (np.eye(case.n), case.alone) if imputations else (np.empty((0, case.n)), [])
    hard, least = np.r_[bounds[0], case.hard], np.r_[bounds[1], case.least]
    concept = cgt.nucleolus if imputations else cgt.prenucleolus
    if imputations and case.alone.sum() > case.total:
        return
    if not case.optimum(np.zeros(case.n), hard, least).success:
        with pytest.raises(cgt.InfeasibleError) as error:
            concept(case.game, **case.options)
        case.check_conflict(error, *bounds)
        return
    expected = case.sign * leximin(case.coalitions, case.worths, case.total, hard, least)
    assert concept(case.game, **case.options).values == pytest.approx(expected, abs=1e-6)
    case.scales[:] = 1
    exact = concept(case.game, exact=True, **case.options)
    assert np.asarray(exact) == pytest.approx(expected, abs=1e-6)
    assert exact.sum() == case.sign * case.total
    assert (hard.astype(int) @ (case.sign * exact.values) >= least).all()


@given(feasible_cases(), st.booleans())
def test_the_least_core_has_a_certificate_that_names_the_constraints(case, exact):
    if exact:
        case.scales[:] = 1
    result = cgt.least_core(case.game, exact=exact, **case.options)
    y = case.sign * np.asarray(result.allocation)
    assert (case.hard @ y >= case.least - 1e-9).all() and y.sum() == pytest.approx(case.total)
    assert (case.worths - case.coalitions @ y).max() == pytest.approx(result.epsilon, abs=1e-9)
    certificate = result.certificate
    gain = case.sign * case.check_certificate(certificate) - certificate.cover * case.total
    assert gain / sum(certificate.values()) == pytest.approx(result.epsilon, abs=1e-9)
    assert result.is_optimal and result.bound == result.epsilon
    has_points = case.optimum(np.zeros(case.n), *case.core_rows()).success
    assert bool(cgt.core(case.game, **case.options)) == has_points


@given(cases(), st.booleans())
def test_the_cost_of_stability_respects_constraints(case, exact):
    if exact:
        case.scales[:] = 1
    rows, least = np.r_[case.coalitions, np.ones((1, case.n))], np.r_[case.worths, case.total]
    found = case.optimum(np.ones(case.n), np.r_[rows, case.hard], np.r_[least, case.least], False)
    if not found.success:
        with pytest.raises(cgt.InfeasibleError) as error:
            cgt.cost_of_stability(case.game, exact=exact, **case.options)
        case.check_conflict(error, rows, least, efficient=False)
        return
    result = cgt.cost_of_stability(case.game, exact=exact, **case.options)
    y = case.sign * np.asarray(result.allocation)
    assert result.subsidy == pytest.approx(found.fun - case.total, abs=1e-7)
    assert y.sum() == pytest.approx(found.fun)
    assert (np.r_[rows, case.hard] @ y >= np.r_[least, case.least] - 1e-9).all()
    if result.subsidy:
        assert case.check_certificate(result.certificate) == pytest.approx(case.sign * found.fun)


@given(feasible_cases(bonus=12), st.integers(0, 99))
def test_every_method_of_the_core_respects_constraints(case, seed):
    stable = case.core_with_points()
    rows, least = case.core_rows(stable.epsilon + 1e-10)
    vertices, (lower, upper) = stable.vertices(), stable.bounds()
    for costs in np.random.default_rng(seed).integers(-2, 3, (3, case.n)).tolist():
        best = case.optimum(case.sign * np.array(costs), rows, least).fun
        assert (vertices @ costs).min() == pytest.approx(best, abs=1e-6)
        x = stable.optimize(lambda x, c=costs: 7 - sum(c[i] * x[i] for i in x), maximize=True)
        assert x in stable and x.values @ costs == pytest.approx(best, abs=1e-6)
    assert lower.values == pytest.approx(vertices.min(axis=0), abs=1e-9)
    assert upper.values == pytest.approx(vertices.max(axis=0), abs=1e-9)
    assert all(x in stable for x in [*vertices, stable.point(), stable.centroid()])
    problem = stable.to_pulp()
    problem += 1 * problem.payoffs[0]
    cgt.engine.solve_problem(problem)
    assert problem.payoffs[0].value() == pytest.approx(lower[0], abs=1e-5)


@given(feasible_cases(bonus=12), st.integers(0, 99), st.sampled_from([1, 30, 1e9]))
def test_the_nearest_point_meets_the_conditions_for_a_projection(case, seed, distance):
    stable = case.core_with_points()
    reference = 40 + distance * np.random.default_rng(seed).normal(size=case.n)
    x = stable.nearest(reference)
    assert x in stable
    rows, least = case.core_rows(stable.epsilon)
    tight = rows[rows @ (case.sign * x.values) <= least + 1e-8 + 1e-13 * distance]
    normals = np.r_[tight, np.ones((1, case.n)), -np.ones((1, case.n))]
    assert nnls(normals.T, case.sign * (x.values - reference))[1] <= 1e-8 * distance


@given(feasible_cases(bonus=12))
def test_equal_profit_is_the_leximin_of_the_differences_of_ratios(case):
    stable = case.core_with_points()
    ratios = np.diag(40 / case.alone)
    pairs = np.array([a - b for a, b in itertools.permutations(ratios, 2)])
    rows, least = case.core_rows(stable.epsilon + 1e-11)
    expected = case.sign * leximin(pairs, np.zeros(len(pairs)), case.total, rows, least)
    x = cgt.equal_profit_allocation(case.game, epsilon=stable.epsilon, **case.options)
    assert x.values == pytest.approx(expected, abs=1e-5)


def test_equal_profit_refuses_where_it_is_undefined():
    with pytest.raises(cgt.UndefinedError, match="player 'A' is 0"):
        cgt.equal_profit_allocation(ESTATE)
    with pytest.raises(cgt.UndefinedError, match="the core is empty"):
        cgt.equal_profit_allocation(cgt.Game.from_vector([1, 1, 1], order="size"))
    assert list(cgt.equal_profit_allocation(cgt.Game.from_vector([3], order="size"))) == [3]


def test_closed_forms_give_way_to_constraints():
    for game in (cgt.games.bankruptcy(200, [100, 200, 300]), cgt.games.airport([30, 90, 180])):
        assert cgt.nucleolus(game, time_limit=60).method == "closed form"
        cap = cgt.nucleolus(game)[2] - 5
        options = {"constraints": lambda x, cap=cap: [x[2] <= cap]}
        assert cgt.nucleolus(game, **options)[2] == pytest.approx(cap)
        assert cgt.core(game, **options).bounds().upper[2] == pytest.approx(cap)


def test_a_conflict_is_minimal_among_many_constraints():
    def rules(x):
        harmless = {f"cap {k}": x["A"] <= 200 + k for k in range(40)}
        return harmless | {"A": x["A"] >= 120, "far": x["C"] <= 1e18, "B": x["B"] >= 90}

    with pytest.raises(cgt.InfeasibleError, match="imputation meets the constraints 'A' and 'B' "):
        cgt.nucleolus(ESTATE, constraints=rules)
    assert list(cgt.prenucleolus(ESTATE, constraints=rules)) == [120, 90, -10]


def test_constraints_that_only_rounding_sets_apart_are_feasible():
    game = cgt.Game.from_vector([0, 0, 0, 0, 0, 0, 0.6], order="size")
    x = cgt.nucleolus(game, constraints=lambda x: [x[0] == 0.1, x[1] == 0.2, x[2] == 0.1 + 0.2])
    assert x.values == pytest.approx([0.1, 0.2, 0.3])
    with pytest.raises(cgt.InfeasibleError):
        cgt.nucleolus(game, constraints=lambda x: [x[0] == 0.3, x[1] >= 0.3 + 1e-10])


def test_check_names_the_broken_constraint():
    stable = cgt.core(ESTATE, constraints=lambda x: {"same": x["B"] == x["C"]})
    assert [50, 75, 75] in stable and stable.check([50, 70, 80]).witness == "same"


def test_results_show_and_keep_the_constraints_that_bind():
    options = {"constraints": lambda x: {"too much": x["A"] >= 110}}
    for concept in cgt.core, cgt.least_core, cgt.cost_of_stability:
        result = pickle.loads(pickle.dumps(concept(ESTATE, **options)))
        assert "constraints: too much: 1" in repr(result)
        assert json.loads(result.to_json())["constraints"] == {"too much": pytest.approx(1)}


def test_exact_constraints_read_floats_as_decimals():
    x = cgt.nucleolus(ESTATE, constraints=lambda x: 0.3 * x["A"] <= 0.1, exact=True)
    assert x["A"] == Fraction(1, 3)


def test_a_tiny_coefficient_still_orders_the_excesses():
    # It lets A's excess, the largest, fall a little if B gives way, until another is as large.
    game = cgt.Game.from_vector([40, 0, 0, 0, 0, 0, 100], order="size")
    x = cgt.prenucleolus(game, constraints=lambda x: [x[0] + 1e-12 * x[1] <= 10])
    assert x.values == pytest.approx([10, -30, 120]) and not x.exact


def test_an_empty_list_of_constraints_changes_nothing():
    assert cgt.nucleolus(ESTATE, constraints=lambda x: []) == cgt.nucleolus(ESTATE)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (lambda x: [10 <= x["A"] <= 20], "each comparison on its own"),
        (lambda x: [x["A"] >= 10 and x["B"] >= 10], "each comparison on its own"),
        (lambda x: [x["A"] + x["B"]], "without a comparison"),
        (lambda x: {"typo": len(x) < 4}, "'typo' is True"),
        (lambda x: None, "is None, not a constraint"),
        (lambda x: [x["D"] <= 1], "'D'"),
        (lambda x: [x["A"] <= OWN_VARIABLES[-1]], "use only those in x"),
        (lambda x: [x["A"] <= 1e200], r"constraints\[0\]"),
        ([1, 2], "must be a function"),
    ],
)
def test_bad_constraints_are_refused(constraints, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.nucleolus(ESTATE, constraints=constraints)
    problem = pulp.LpProblem("afterwards")
    assert bool(problem.add_variable("y") <= 1)


def test_an_objective_is_no_constraint():
    with pytest.raises(cgt.GameError, match="linear expression"):
        cgt.core(ESTATE).optimize(lambda x: x["A"] <= 3)


def test_tol_overlooks_a_gap_without_enlarging_the_core():
    noisy = cgt.Game.from_vector([0, 0, 0, 2, 2, 2, 3 - 3e-7], order="size")
    assert cgt.core(noisy).is_empty and cgt.core(noisy, tol=1e-7).is_empty
    stable = cgt.core(noisy, tol=1e-6)
    assert [1, 1, 1] in stable and not stable.check([1, 1, 1], tol=0)
    assert stable.nearest([3, 0, 0]).values == pytest.approx([1, 1, 1], abs=1e-6)
    assert stable.vertices() == pytest.approx(np.ones((1, 3)), abs=1e-6)
    assert cgt.core(ESTATE, tol=1).bounds().upper["A"] == 100
    with pytest.raises(cgt.GameError, match="tol"):
        cgt.core(ESTATE, tol=-1)


@pytest.mark.parametrize("rule", [lambda x: [x[0] < 20], lambda x: [abs(x[0]) <= 20]])
def test_what_pulp_cannot_state_is_our_own_error(rule):
    with pytest.raises(cgt.GameError, match="<=, >= or =="):
        cgt.nucleolus(cgt.Game.from_vector([1, 1, 5], order="size"), constraints=rule)


def test_a_variable_of_another_problem_is_never_taken_for_a_share():
    other = pulp.LpProblem("other")
    cap, game = other.add_variable("cap"), cgt.Game.from_function(len, 3)
    with pytest.raises(cgt.GameError, match="use only those"):
        cgt.nucleolus(game, constraints=lambda x: [x[2] <= cap])


@pytest.mark.parametrize(("n", "total"), [(3, 5), (3, 7), (6, 11), (7, 23)])
def test_constraints_that_fix_every_share_need_no_subsidy(n, total):
    game = cgt.Game.from_function(lambda members: total * bool(members), n, kind="cost")
    result = cgt.cost_of_stability(game, constraints=lambda x: [n * x[i] == total for i in x])
    assert result.subsidy == 0 and result.allocation.values == pytest.approx(total / n)


def test_an_infinite_bound_is_refused():
    with pytest.raises(cgt.GameError, match="finite"):
        cgt.nucleolus(cgt.Game.from_function(len, 2), constraints=lambda x: [x[0] <= np.inf])


@pytest.mark.parametrize("exact", [False, True])
def test_an_impossible_constraint_is_told_how_far_to_give(exact):
    game = cgt.Game.from_dict({"A": 6, "B": 12, ("A", "B"): 14}, kind="cost")
    with pytest.raises(cgt.InfeasibleError, match=r"'cap': loosen it by 3$"):
        cgt.nucleolus(game, constraints=lambda x: {"cap": 2 * x["A"] <= 1}, exact=exact)
