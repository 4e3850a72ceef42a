"""Games from optimisation models. The soak's part of the same name tries many random ones."""

import itertools
import pickle
import tracemalloc
from fractions import Fraction
from unittest import mock

import numpy as np
import pandas as pd
import pulp
import pytest

import cgt
from benchmarks.model_instances import (
    capacitated_facilities,
    households,
    lot_sizing,
    lot_sizing_of,
    rebuilt_worth,
    sites_and_customers,
)
from cgt.base import rows_of
from cgt.games import facility_location, from_pulp
from cgt.games.models.solving import CoalitionSolver
from cgt.games.tools.integer_program import IntegerOracle
from cgt.stability.sources import bounds as optimistic_bounds
from tests.solvers import HIGHS

SOLVERS = [None, HIGHS]
if "PULP_CBC_CMD" in pulp.listSolvers():
    SOLVERS.append("CBC")


def counted(owner, method):
    return mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def battery(problem, member):
    load = {1: [2, -6, -4, 3], 2: [1, 1, 2, 4], 3: [1, 0, 1, 2], 4: [3, 2, 2, 5]}
    level, bill = 0, []
    for t, price in enumerate([10, 20, 20, 30]):
        bought, sold, kept = (problem.add_variable(f"{name}{t}", 0) for name in "bsk")
        problem += kept == level + bought - sold - pulp.lpSum(load[p][t] * member[p] for p in load)
        problem += kept <= 5 * member[3] + 2 * member[4]
        level = kept
        bill += [price * bought, -5 * sold]
    problem += pulp.lpSum(bill)


def bin_packing(problem, member):
    sizes = {3: 50, 4: 50, 5: 50, 6: 51}
    put = {(i, b): problem.add_variable(f"p{i}{b}", cat="Binary") for i in sizes for b in (1, 2)}
    for b in 1, 2:
        problem += pulp.lpSum(sizes[i] * put[i, b] for i in sizes) <= 100 * member[b]
    for i in sizes:
        problem += put[i, 1] + put[i, 2] <= member[i]
    problem += pulp.lpSum(sizes[i] * chosen for (i, _), chosen in put.items())


ORDERS = lot_sizing_of({1: [10, 0, 20, 5], 2: [0, 15, 5, 10], 3: [5, 5, 0, 30]}, 30, 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("solver", SOLVERS, ids=["own", "HiGHS", "CBC"][: len(SOLVERS)])
@pytest.mark.parametrize(
    ("build", "kind", "epsilon", "subsidy", "nucleolus"),
    [
        (battery, "cost", -25 / 3, 0, [-65 / 2, 535 / 3, -20 / 3, 1205 / 6]),
        (ORDERS, "cost", -55 / 3, 0, [115 / 3, 100 / 3, 115 / 3]),
        (bin_packing, "profit", 49 / 3, 49 / 2, [51, 51, 49 / 3, 49 / 3, 49 / 3, 0]),
    ],
    ids=["battery", "lot sizing", "bin packing after Faigle and Kern"],
)
def test_small_games_have_their_known_answers(build, kind, epsilon, subsidy, nucleolus, solver):
    solver = pulp.PULP_CBC_CMD(msg=False) if solver == "CBC" else solver
    game = from_pulp(build, range(1, len(nucleolus) + 1), kind=kind, solver=solver)
    close = {"abs": 1e-9 if solver is None else 1e-4}
    assert cgt.least_core(game).epsilon == pytest.approx(epsilon, **close)
    assert cgt.cost_of_stability(game).subsidy == pytest.approx(subsidy, **close)
    assert cgt.nucleolus(game).values == pytest.approx(nucleolus, **close)
    assert cgt.core(game).is_empty == (epsilon > 0)


def test_the_battery_game_has_its_worths_plan_and_prices():
    game = from_pulp(battery, [1, 2, 3, 4], kind="cost")
    worths = [60, 190, 40, 220, 205, 10, 210, 180, 410, 210, 155, 355, 170, 400, 340]
    assert game.to_vector(order="size")[1:].tolist() == worths
    assert cgt.shapley_value(game, exact=True)[1] == Fraction(-145, 12)
    plan = game.solution([2])
    assert [plan[f"b{t}"] for t in range(4)] == [1, 1, 2, 4]
    assert len(plan) == 12
    assert cgt.core(game.tabulate()).check(game.dual_allocation())


@pytest.mark.parametrize("family", [households, capacitated_facilities, lot_sizing])
def test_worths_are_those_of_the_rebuilt_model(family):
    build = family(5, 0)
    game = from_pulp(build, 5, kind="cost")
    for coalition in [0], [1, 3], [0, 2, 3, 4]:
        assert game(coalition) == pytest.approx(rebuilt_worth(build, coalition), rel=1e-7)


@pytest.mark.parametrize("wrap", [lambda game: game, cgt.savings_game, lambda game: 2 * game])
def test_the_nucleolus_needs_few_solves_and_is_that_of_the_table(wrap):
    build = households(10, 1, peak_charge=0.5)
    with counted(CoalitionSolver, "solve") as solves, counted(IntegerOracle, "_search") as searches:
        x = cgt.nucleolus(wrap(from_pulp(build, 10, kind="cost")))
    assert solves.call_count < 100
    assert not searches.call_count
    table = wrap(from_pulp(build, 10, kind="cost").tabulate())
    assert x.values == pytest.approx(cgt.nucleolus(table).values, abs=1e-9)


def test_weak_cuts_hand_over_to_the_integer_program(monkeypatch):
    monkeypatch.setattr("cgt.games.models.cases._MOST_CASES", 1)
    game = from_pulp(lot_sizing(7, 0, periods=3), 7, kind="cost")
    with (
        counted(CoalitionSolver, "solve") as solves,
        counted(IntegerOracle, "_search") as searches,
        mock.patch.object(optimistic_bounds, "_MISSES", 2),
    ):
        x = cgt.nucleolus(game)
    assert searches.call_count
    assert solves.call_count < 100
    assert x.values == pytest.approx(cgt.nucleolus(game.tabulate()).values, abs=1e-7)


@pytest.mark.parametrize("most", [26, 0], ids=["table of bounds", "integer program"])
def test_every_choice_in_the_core_agrees_with_the_table(most):
    game = from_pulp(households(6, 3, steps=8, peak_charge=0.5), 6, kind="cost")
    table = from_pulp(households(6, 3, steps=8, peak_charge=0.5), 6, kind="cost").tabulate()
    cap = (cgt.nucleolus(table)[0] + cgt.core(table).bounds().lower[0]) / 2
    concepts = [
        lambda g: cgt.nucleolus(g, constraints=lambda x: [x[0] <= cap]),
        lambda g: cgt.nucleolus(g, constraints=lambda x: [x[0] - 0.3 * x[1] <= cap - 0.3 * g(1)]),
        lambda g: cgt.core(g).nearest(cgt.shapley_value(table)),
        lambda g: cgt.core(g).bounds().upper,
        lambda g: cgt.nucleolus(g, solver=HIGHS),
        cgt.per_capita_nucleolus,
    ]
    with mock.patch.object(optimistic_bounds, "MAX_BOUNDED_PLAYERS", most):
        for concept in concepts:
            assert concept(game).values == pytest.approx(concept(table).values, abs=1e-6)


def test_at_a_time_limit_the_bounds_hold():
    build = households(8, 2, steps=8)
    table = from_pulp(build, 8, kind="cost").tabulate()
    stopped = cgt.least_core(from_pulp(build, 8, kind="cost"), time_limit=0)
    assert not stopped.is_optimal
    assert stopped.bound - 1e-12 <= cgt.least_core(table).epsilon <= stopped.epsilon + 1e-12 < 1e-9
    assert cgt.core(table, epsilon=stopped.epsilon).check(stopped.allocation)
    with pytest.raises(cgt.TimeLimitError):
        cgt.nucleolus(from_pulp(build, 8, kind="cost"), time_limit=0)


def test_a_game_past_a_table_has_its_dual_prices_in_the_core():
    game = from_pulp(households(30, 0, steps=4), 30, kind="cost")
    prices = game.dual_allocation().values
    with counted(CoalitionSolver, "solve") as solves:
        assert cgt.core(game).check(prices)
    assert solves.call_count <= 8  # the prices are their own proof, once a few worths agree
    assert not cgt.core(game).check(prices - 0.01)
    assert not cgt.core(game, constraints=lambda x: [x[0] <= prices[0] - 1]).check(prices)
    assert not cgt.core(game).check(np.full(30, game(game.players) / 30))


def test_memory_stays_within_two_tables():
    game = from_pulp(households(21, 0, steps=4), 21, kind="cost")
    cgt.nucleolus(game)  # compiling takes memory of its own
    tracemalloc.start()
    cgt.nucleolus(game)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 8 * 2**21


def test_no_coalition_is_built_or_solved_twice():
    build = mock.Mock(side_effect=households(8, 0, steps=4))
    game = from_pulp(build, 8, kind="cost")
    build.reset_mock()
    cgt.shapley_value(game)
    with counted(CoalitionSolver, "solve") as solves:
        cgt.banzhaf_value(game)
        game([0, 5])
    assert (build.call_count, solves.call_count) == (0, 0)


def test_copies_workers_and_checkpoints_give_the_same_table(tmp_path):
    def new(seed=0):
        return from_pulp(households(6, seed, steps=6), 6, kind="cost")

    game = new()
    cgt.nucleolus(game)
    expected = pytest.approx(new().to_vector(order="bitmask"), abs=1e-10)
    assert pickle.loads(pickle.dumps(game)).to_vector(order="bitmask") == expected
    assert game.tabulate(n_jobs=2, checkpoint=tmp_path).stored() == expected
    assert new().tabulate(checkpoint=tmp_path).stored() == expected
    with pytest.raises(cgt.GameError):
        new(seed=1).tabulate(checkpoint=tmp_path)


def purchases(*, fixed=0, most=None, ignored=(), price=3, cat="Continuous"):
    def build(problem, member):
        bought = problem.add_variable("bought", 0, most, cat)
        needs = {"A": 2, "B": 3, "C": 4.5}
        problem += bought >= pulp.lpSum(needs[p] * member[p] for p in member if p not in ignored)
        if price is not None:
            problem += price * bought + fixed

    return build


def test_the_model_with_nobody_must_be_worth_nothing():
    with pytest.raises(cgt.GameError, match=r'empty coalition 7.*empty="subtract"'):
        from_pulp(purchases(fixed=7), "ABC", kind="cost")
    assert from_pulp(purchases(fixed=7), "ABC", kind="cost", empty="subtract")("A") == 6
    shared = from_pulp(purchases(fixed=9), "ABC", kind="cost", empty="zero")
    assert cgt.nucleolus(shared).values == pytest.approx([9, 12, 16.5])


@pytest.mark.parametrize("solver", [None, HIGHS])
@pytest.mark.parametrize("cat", ["Continuous", "Integer"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"most": 4}, r"model of \{C\} is infeasible"),
        ({"price": -1}, r"(?i)model of \{.*\} has no optimum.*unbounded"),
        ({"price": None}, "no objective"),
        ({"ignored": "B"}, "player 'B' appears nowhere"),
    ],
)
def test_a_faulty_model_is_refused_by_name(options, message, cat, solver):
    with pytest.raises(cgt.GameError, match=message):
        from_pulp(purchases(cat=cat, **options), "ABC", kind="cost", solver=solver)


def test_other_slips_are_refused():
    def maximises(problem, member):
        purchases()(problem, member)
        problem.sense = pulp.LpMaximize

    with pytest.raises(cgt.GameError, match="sense"):
        from_pulp(maximises, "ABC", kind="cost")
    with pytest.raises(cgt.GameError, match=r"raised KeyError\('D'\)"):
        from_pulp(purchases(), "ABCD", kind="cost")
    with pytest.raises(cgt.GameError, match="takes a function"):
        from_pulp(pulp.LpProblem("mine"), "ABC", kind="cost")
    with pytest.raises(cgt.GameError, match="PuLP solver"):
        from_pulp(purchases(), "ABC", kind="cost", solver="HiGHS")
    with pytest.raises(TypeError, match="kind"):
        from_pulp(purchases(), "ABC")
    with pytest.raises(cgt.UndefinedError, match="no dual prices"):
        from_pulp(purchases(cat="Integer"), "ABC", kind="cost").dual_allocation()


def test_players_who_cannot_all_join_share_their_best_structure():
    game = from_pulp(purchases(most=7, cat="Integer"), "ABC", kind="cost")
    assert game(["B", "C"]) == np.inf
    assert cgt.nucleolus(game).values == pytest.approx([6, 9, 15])
    with pytest.raises(cgt.UndefinedError, match="cannot form"):
        cgt.shapley_value(game)
    with pytest.raises(cgt.UndefinedError, match=r"\{B, C\} is infeasible"):
        game.solution(["B", "C"])


@pytest.mark.parametrize("most", [26, 0], ids=["table of bounds", "integer program"])
def test_a_coalition_that_cannot_form_does_not_object(most):
    def build(problem, member):  # two who go together need the third
        problem += member[0] + member[1] <= 1 + member[2]
        bonus = problem.add_variable("bonus", 0)
        problem += bonus <= member[0]
        problem += bonus <= member[1]
        problem += 6 * bonus

    game = from_pulp(build, 3, kind="profit")
    with mock.patch.object(optimistic_bounds, "MAX_BOUNDED_PLAYERS", most):
        assert cgt.nucleolus(game).values == pytest.approx([2, 2, 2])
        assert cgt.core(game).check([0, 0, 6])


@pytest.mark.parametrize(
    "options", [{"timeLimit": 1e-9}, {"gapRel": 0.2}, {"mip_abs_gap": 5.0}, {"mip": False}]
)
def test_a_solver_that_stops_short_gives_no_worth(options):
    solver = pulp.HiGHS(msg=False, **options)
    with pytest.raises(cgt.SolverError, match=r"without an optimum|accept a gap"):
        from_pulp(lot_sizing(3, 0), 3, kind="cost", solver=solver)


def test_the_chosen_solver_does_every_solve_at_zero_gap():
    gaps = []

    class Watched(pulp.HiGHS):
        def actualSolve(self, problem, **options):
            gaps.extend([self.gapRel] if problem.isMIP() else [])
            return super().actualSolve(problem, **options)

    solver = Watched(msg=False)
    with (
        mock.patch("cgt.engine.lp.highs.LinearModel._run", side_effect=AssertionError),
        mock.patch.object(optimistic_bounds, "MAX_BOUNDED_PLAYERS", 0),
    ):
        x = cgt.nucleolus(from_pulp(ORDERS, [1, 2, 3], kind="cost", solver=solver))
    assert x.values == pytest.approx([115 / 3, 100 / 3, 115 / 3])
    assert set(gaps) == {0}
    assert solver.gapRel is None


def test_solver_noise_does_not_prove_a_core_empty():
    class Noisy(pulp.HiGHS):
        def actualSolve(self, problem, **options):
            outcome = super().actualSolve(problem, **options)
            bought = max(problem.variables(), key=lambda variable: variable.name)
            bought.varValue *= 1 + (5e-8 if all(v.varValue for v in problem.variables()) else 0)
            return outcome

    game = from_pulp(purchases(), "ABC", kind="cost", solver=Noisy(msg=False))
    assert cgt.core(
        cgt.Game.from_vector(game.to_vector(order="size"), order="size", kind="cost")
    ).is_empty
    assert not cgt.core(game).is_empty
    assert not cgt.core(game.tabulate()).is_empty


@pytest.mark.parametrize("big", [1e4, 1e7, 1e10, 1e13, 1e20])
def test_a_big_m_gives_the_right_worth(big):
    def build(problem, member):
        made, runs = problem.add_variable("made", 0), problem.add_variable("runs", cat="Binary")
        problem += made >= 2 * member[0] + 3 * member[1]
        problem += made <= big * runs
        problem += made + 100 * runs

    assert from_pulp(build, 2, kind="cost").to_vector(order="size").tolist() == [0, 102, 103, 105]


def test_one_huge_member_hides_no_objection_of_small_ones():
    def build(problem, member):
        made = problem.add_variable("made", 0)
        problem += made <= 1e9 * member[0] + 2 * member[1] + member[3]
        problem += made <= 1e9 * member[0] + 3 * member[2] + member[3]
        problem += 1 * made

    core = cgt.core(from_pulp(build, 4, kind="profit"))
    assert core.check([1e9, 2, 0, 1])
    assert not core.check([1e9 + 0.01, 1.99, 0, 1])


def cheapest_service(opening, connection, coalition):
    sites = range(len(opening))
    choices = (list(c) for k in sites for c in itertools.combinations(sites, k + 1))
    return min(opening[c].sum() + connection[coalition][:, c].min(axis=1).sum() for c in choices)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("most_pairs", [0, 2**22])
def test_facility_location_agrees_with_brute_force(seed, most_pairs, monkeypatch):
    monkeypatch.setattr("cgt.games.models.facilities._MOST_PAIRS", most_pairs)
    rng = np.random.default_rng(seed)
    opening, connection = sites_and_customers(6, 5, seed)
    if seed % 2:  # ties, free facilities, and prohibitive connections
        opening, connection = rng.integers(0, 4, 5), rng.choice([1, 1, 3, 1e15], (6, 5))
        connection[:, 0] = 4
    unit = 10.0 ** rng.integers(-6, 10)
    game = facility_location(unit * opening, unit * connection)
    costs = [cheapest_service(opening, connection, row) for row in rows_of(np.arange(1, 64), 6)]
    table = cgt.Game.from_vector(costs, order="bitmask", kind="cost")
    assert cgt.nucleolus(game).values / unit == pytest.approx(cgt.nucleolus(table).values, abs=1e-9)
    assert game.to_vector(order="bitmask")[1:] / unit == pytest.approx(costs)


def test_facility_location_keeps_labels_and_is_stored_compactly(tmp_path):
    """The game is after Goemans and Skutella (2004). One facility is too dear to use."""
    connection = pd.DataFrame(
        [[1, 3, 1, 0], [1, 1, 3, 0], [3, 1, 1, 0]], index=list("ABC"), columns=list("wxyz")
    )
    game = facility_location({"z": 50, "w": 2, "x": 2, "y": 2}, connection)
    assert cgt.least_core(game, exact=True).epsilon == Fraction(2, 3)
    assert cgt.nucleolus(game)["B"] == pytest.approx(7 / 3)
    cgt.write_game(game, tmp_path / "game.json")
    copy = cgt.read_game(tmp_path / "game.json")
    assert type(copy) is type(game)
    assert copy.players == ("A", "B", "C")
    assert copy.to_vector(order="size").tolist() == [0, 3, 3, 3, 4, 4, 4, 7]
    with pytest.raises(cgt.GameError, match="labelled"):
        facility_location({"w": 2, "x": 2}, connection)
    with pytest.raises(cgt.GameError, match="row for each customer"):
        facility_location([1, 2], [[1, 2, 3]])


def test_a_time_limit_gives_bounds_when_the_dual_prices_break_a_constraint():
    game = from_pulp(households(8, 2, steps=8), 8, kind="cost")
    cap = game.dual_allocation()[0] - 0.3
    stopped = cgt.least_core(game, constraints=lambda x: [x[0] <= cap], time_limit=0)
    assert stopped.allocation[0] <= cap + 1e-9
    assert cgt.core(game.tabulate(), epsilon=stopped.epsilon).check(stopped.allocation)


@pytest.mark.parametrize("most_pairs", [0, 2**22])
@pytest.mark.parametrize("seed", range(3))
def test_both_oracles_of_facility_location_agree_with_the_table(seed, most_pairs, monkeypatch):
    monkeypatch.setattr("cgt.games.models.facilities._MOST_PAIRS", most_pairs)
    rng = np.random.default_rng(seed)
    game = facility_location(rng.integers(0, 30, 4), rng.integers(0, 20, (6, 4)))
    assert cgt.testing.check_oracle(game)


@pytest.mark.parametrize("in_objective", [False, True])
def test_a_variable_of_another_problem_is_never_taken_for_a_member(in_objective):
    other = pulp.LpProblem("other")
    spare = other.add_variable("spare", 2, 5)

    def build(problem, member):
        x = problem.add_variable("x", 0)
        problem += x >= member["A"] + 3 * member["B"] + (0 if in_objective else spare)
        problem += 1 * (spare if in_objective else x)

    if pulp.__version__ < "4":  # it joins the model
        game = from_pulp(build, "AB", kind="cost", empty="subtract")
        assert game(["A", "B"]) == (0 if in_objective else 4)
    else:
        with pytest.raises(cgt.GameError, match="PuLP problem"):
            from_pulp(build, "AB", kind="cost", empty="subtract")


@pytest.mark.parametrize("penalty", [1e3, 1e7, 1e9, 1e11])
@pytest.mark.parametrize("cat", ["Continuous", "Integer"])
def test_penalties_that_nobody_pays_do_not_hide_the_prices(penalty, cat):
    demand, price = {"A": 4, "B": 5, "C": 3}, {"A": 0.3, "B": 0.2, "C": 0.25}

    def build(problem, member):
        made = {p: problem.add_variable(f"made_{p}", 0, cat=cat) for p in member}
        over = {p: problem.add_variable(f"over_{p}", 0) for p in member}
        short = problem.add_variable("short", 0)
        for p in member:
            problem += made[p] <= 10 * member[p] + over[p]
        problem += pulp.lpSum(made[p] - demand[p] * member[p] for p in member) + short == 0
        problem += (
            pulp.lpSum(price[p] * made[p] + penalty * over[p] for p in member) + penalty * short
        )

    game = from_pulp(build, "ABC", kind="cost")
    costs = [0, 1.2, 1, 0.75, 1.8, 1.75, 1.6, 2.5]
    assert game.to_vector(order="size") == pytest.approx(costs, abs=1e-9)
    assert cgt.nucleolus(game).values == pytest.approx([0.9625, 0.8125, 0.725])


@pytest.mark.parametrize("big", [1e2, 1e7, 1e8, 1e9])
def test_a_big_m_lets_no_closed_plant_produce(big):
    demand, capacity, price, opening = [24, 28, 11], [40, 54, 55], [5, 2, 7], [35, 17, 16]

    def build(problem, member):
        made = [problem.add_variable(f"made_{p}", 0) for p in member]
        opened = [problem.add_variable(f"open_{p}", cat="Binary") for p in member]
        for p in member:
            problem += made[p] <= capacity[p] * member[p]
            problem += made[p] <= big * opened[p]
        problem += pulp.lpSum(made) == pulp.lpSum(demand[p] * member[p] for p in member)
        problem += pulp.lpDot(price, made) + pulp.lpDot(opening, opened)

    costs = from_pulp(build, 3, kind="cost").to_vector(order="bitmask")
    assert costs == pytest.approx([0, 155, 73, 121, 93, 210, 95, 204])


def test_a_large_fee_does_not_hide_the_prices():
    def build(problem, member):
        dear, cheap, paid = (problem.add_variable(name, 0) for name in ("dear", "cheap", "paid"))
        problem += paid >= member["A"] + member["B"]
        problem += dear + cheap == 10 * member["A"] + 2 * member["B"]
        problem += 0.3 * dear + 0.2 * cheap + 1e9 * paid

    assert from_pulp(build, "AB", kind="cost")(["A", "B"]) - 2e9 == pytest.approx(2.4, abs=1e-5)
