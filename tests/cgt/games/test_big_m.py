"""Models whose numbers a solver's tolerances would blur. The soak tries many random ones."""

import time
from fractions import Fraction
from unittest import mock

import numpy as np
import pulp
import pytest

import cgt
from cgt.base import Deadline
from cgt.engine.lp.chosen import oracles_use
from cgt.engine.lp.highs import LinearModel
from cgt.games import from_pulp
from cgt.model.capabilities import SearchStopped
from tests.soak import integer_models
from tests.soak.integer_models import lot_sizing_of
from tests.solvers import HIGHS, both_solvers

SMALL = [(0, 3.16, 0), (0, 0, 0.57), (61.01, 0, 61.51)], [602, 198, 249]
MIXED = (
    [(0, 0.79, 0), (5634.47, 0, 0), (5700144.92, 7002588.54, 4651847.26)],
    [360871, 301348, 774342],
)


@both_solvers
@pytest.mark.parametrize(
    ("data", "big", "alone"), [(SMALL, 1e8, 198), (SMALL, 1e15, 198), (MIXED, 17360216, 301348)]
)
def test_lot_sizing_has_the_costs_of_the_dynamic_program(data, big, alone, solver):
    build, kind, cost = lot_sizing_of(*data, big)
    game = from_pulp(build, 3, kind=kind, solver=solver)
    rows = cgt.base.rows_of(np.arange(1, 8), 3)
    assert game(0) == alone
    assert game.worths(rows) == pytest.approx([cost(row) for row in rows], rel=1e-12)


@pytest.mark.parametrize("seed", [*range(6), 527])
def test_random_integer_models_have_their_enumerated_worths(seed):
    assert integer_models.check(seed)


@pytest.mark.parametrize("big", [1e9, 1e12])
def test_a_big_m_may_stand_in_an_equation(big):
    build, kind, cost = lot_sizing_of(*SMALL, big, with_slack=True)
    rows = cgt.base.rows_of(np.arange(1, 8), 3)
    worths = from_pulp(build, 3, kind=kind).worths(rows)
    assert worths == pytest.approx([cost(row) for row in rows], rel=1e-12)


def test_a_big_m_does_not_make_the_search_exponential():
    rng = np.random.default_rng(0)
    build, kind, cost = lot_sizing_of(rng.uniform(1, 60, (1, 24)), rng.uniform(99, 600, 24), 1e12)
    spy = {"autospec": True, "side_effect": LinearModel.set_integer}
    with mock.patch.object(LinearModel, "set_integer", **spy) as searches:
        assert from_pulp(build, 1, kind=kind)(0) == pytest.approx(cost(np.ones(1)), rel=1e-12)
    assert searches.call_count < 10


@pytest.mark.parametrize("big", [1e9, 1e14, 1e20, 1e30])
@pytest.mark.parametrize("kind", ["cost", "profit"])
def test_a_big_m_on_a_membership_hides_no_amount(big, kind):
    def build(problem, member):
        bought = [problem.add_variable(f"bought{p}", 0) for p in member]
        for p, need in enumerate([9, 4, 5]):
            problem += bought[p] <= big * member[p]
            problem += bought[p] >= need * member[p] if kind == "cost" else bought[p] <= need
        problem += pulp.lpSum(bought)

    game = from_pulp(build, 3, kind=kind)
    assert game.to_vector(order="size").tolist() == [0, 9, 4, 5, 13, 14, 9, 18]
    assert cgt.nucleolus(game).values == pytest.approx([9, 4, 5])
    assert game.largest_excess(np.array([9, 4 - game.sign, 5 + game.sign]))[0, 1]


def one_variable(row, kind, cat, price=1000, n=2, **options):
    def build(problem, member):
        y = problem.add_variable("y", 0, cat=cat)
        problem += row(y, *member.values())
        problem += price * y

    return from_pulp(build, n, kind=kind, **options)


@both_solvers
@pytest.mark.parametrize(
    ("row", "kind", "cat", "worth"),
    [
        (lambda y, a, b: 2000000.01 * y <= 1e6 * (a + b), "profit", "Binary", 0),
        (lambda y, a, b: (2e11 + 0.01) * y <= 1e11 * (a + b), "profit", "Binary", 0),
        (lambda y, a, b: 2e7 * y >= 1e7 * a + (1e7 + 0.01) * b, "cost", "Integer", 2000),
        (lambda y, a, b: 0.3 * y >= 0.1 * a + 0.2 * b, "cost", "Integer", 1000),
        (lambda y, a, b: (0.1 + 0.2) * y <= 0.15 * (a + b), "profit", "Integer", 1000),
    ],
)
def test_a_row_holds_to_rounding_and_no_further(row, kind, cat, worth, solver):
    assert one_variable(row, kind, cat, solver=solver)([0, 1]) == worth


def test_a_coalition_that_misses_by_a_cent_cannot_form():
    def build(problem, member):
        load = problem.add_variable("load", 0, 2e7)
        problem += load >= 1e7 * member[0] + (1e7 + 0.01) * member[1]
        problem += 1 * load

    assert from_pulp(build, 2, kind="cost")([0, 1]) == np.inf


def test_a_big_m_may_be_the_only_limit():
    def build(problem, member):
        sold, small = problem.add_variable("sold", 0), problem.add_variable("small", 0)
        opened = problem.add_variable("opened", cat="Binary")
        problem += sold <= 1e12 * opened
        problem += opened <= member[0]
        problem += small <= 3 * member[1]
        problem += sold + small

    worths = from_pulp(build, 2, kind="profit").to_vector(order="size")
    assert worths.tolist() == [0, 1e12, 3, 1e12 + 3]


def test_exact_answers_are_those_of_the_true_fractions_or_refused(tmp_path):
    game = one_variable(lambda y, *all_: 3 * y <= 5 * sum(all_), "profit", "Continuous", 1, n=3)
    assert cgt.least_core(game, exact=True).epsilon == 0
    assert list(cgt.nucleolus(game.tabulate(), exact=True)) == [Fraction(5, 3)] * 3
    untidy = one_variable(lambda y, a, b: np.pi * y <= a + b, "profit", "Continuous", 1)
    with pytest.raises(cgt.GameError, match="leave exact=True out"):
        cgt.nucleolus(untidy, exact=True)
    cgt.write_game(2 * untidy, tmp_path / "game.csv")
    assert cgt.read_game(tmp_path / "game.csv")(0) == pytest.approx(2 / np.pi)


@both_solvers
def test_the_integer_oracle_obeys_its_deadline(solver):
    rng = np.random.default_rng(0)
    rules = [(rng.choice(120, 3, replace=False).tolist(), rng.normal()) for _ in range(1500)]
    game = cgt.games.marginal_contribution_net(rules)
    game.worths(np.eye(120, dtype=bool))  # which may compile
    x, began = np.zeros(120), time.monotonic()
    with oracles_use(solver), pytest.raises(SearchStopped) as stopped:
        game.largest_excess(x, deadline=Deadline(1))
    assert time.monotonic() - began < 6
    assert stopped.value.bound >= game(range(60))
    assert HIGHS.timeLimit is None
