import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
from cgt.testing import games
from tests.cases import answers, table_of
from tests.cgt.stability.reference import check_certificate, core_range
from tests.families import FAMILIES, game_of
from tests.solvers import HIGHS, both_solvers

MAJORITY = cgt.Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")
PAIR = cgt.Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})


@both_solvers
def test_published_least_cores(solver):
    for name, epsilon, tolerance in answers("least_core_epsilon"):
        result = cgt.least_core(table_of(name), solver=solver)
        assert result.epsilon == pytest.approx(epsilon, abs=tolerance), name
        assert cgt.core(table_of(name), solver=solver).is_empty == (epsilon > 0)


@both_solvers
def test_least_core_traps(solver):
    def epsilon(values, **options):
        game = cgt.Game.from_vector(values, order="size")
        return cgt.least_core(game, solver=solver, **options).epsilon

    assert epsilon([0, 0, 1]) == pytest.approx(-0.5)
    assert epsilon([0, 0, 0, 10, 0, 0, 2]) == pytest.approx(4)
    assert epsilon([0, 0, 0, 10, 0, 0, 2], over="imputations") == pytest.approx(8)
    assert epsilon([0, 0, 0, 10, 0, 0, 2], over="nonnegative", exact=True) == 8
    assert epsilon([7]) == 0


@both_solvers
def test_nonnegative_bounds_the_cost_shares_not_their_negatives(solver):
    game = table_of("gametheoryallocation_help_example")
    assert min(cgt.least_core(game, solver=solver).allocation) < 0
    assert min(cgt.least_core(game, over="nonnegative", solver=solver).allocation) == 0
    with pytest.raises(cgt.UndefinedError, match="negative worth"):
        cgt.least_core(-game, over="nonnegative", solver=solver)


@both_solvers
def test_the_majority_game_is_proved_empty(solver):
    stable = cgt.core(MAJORITY, solver=solver)
    assert stable.is_empty and not stable
    pairs = [frozenset(pair) for pair in ((0, 1), (0, 2), (1, 2))]
    assert dict(stable.certificate) == pytest.approx(dict.fromkeys(pairs, 0.5))
    assert not cgt.core(MAJORITY, epsilon=1 / 3, solver=solver).is_empty
    for question in (stable.point, stable.bounds):
        with pytest.raises(cgt.UndefinedError, match="empty"):
            question()
    exact = cgt.least_core(MAJORITY, exact=True, solver=solver)
    assert exact.certificate.worth == Fraction(3, 2)


@both_solvers
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(-12, 18))
def test_rounding_does_not_empty_a_core(solver, seed, n, power):
    game = game_of("cents", n, seed, scale=10.0**power)
    alone = [game(player) for player in game.players]
    stable = cgt.core(game, solver=solver)
    assert not stable.is_empty and stable.certificate is None and alone in stable
    for end in stable.bounds():
        assert list(end) == pytest.approx(alone, abs=1e-12 * sum(alone))


@both_solvers
def test_the_core_of_one_tenth_and_two_tenths_is_a_point(solver):
    stable = cgt.core(cgt.Game.from_vector([0.1, 0.2, 0.3], order="size"), solver=solver)
    assert list(stable.point()) == pytest.approx([0.1, 0.2])


@both_solvers
@settings(max_examples=60)
@given(
    st.sampled_from(list(FAMILIES)),
    st.integers(2, 8),
    st.integers(0, 2**32),
    st.sampled_from(["profit", "cost"]),
    st.booleans(),
    st.integers(-12, 18),
)
def test_every_least_core_meets_its_certificate(solver, family, n, seed, kind, per_capita, power):
    game = game_of(family, n, seed, kind=kind, scale=10.0**power)
    result = cgt.least_core(game, per_capita=per_capita, solver=solver)
    size = np.abs(result.allocation).sum() + abs(result.epsilon) + 10.0**power
    check_certificate(game, result, per_capita, 1e-12 * size)
    assert (
        result.allocation == cgt.least_core(game, per_capita=per_capita, solver=solver).allocation
    )


@given(
    games(min_players=2, kind=None), st.sampled_from(["imputations", "nonnegative"]), st.booleans()
)
def test_solvers_agree_under_bounds(game, over, per_capita):
    options = {"over": over, "per_capita": per_capita}
    try:
        exact = cgt.least_core(game, exact=True, **options)
    except cgt.UndefinedError:
        floors = sum(map(game, game.players)) if over == "imputations" else 0
        assert (game(game.players) - floors) * (game.sign if over == "imputations" else 1) < 0
        return
    for solver in (None, HIGHS):
        found = cgt.least_core(game, solver=solver, **options)
        assert found.epsilon == pytest.approx(float(exact.epsilon))
    proof = exact.certificate
    covers = {
        sum(w for s, w in proof.items() if p in s) + proof.bounds.get(p, 0) for p in game.players
    }
    assert len(covers) == 1
    weight = sum(w * (len(s) if per_capita else 1) for s, w in proof.items())
    gap = proof.worth - covers.pop() * Fraction(game(game.players))
    assert game.sign * gap / weight == exact.epsilon


@both_solvers
@settings(max_examples=15)
@given(games(min_players=2, max_players=5, kind=None), st.sampled_from([0, 0.5, 3]))
def test_bounds_equal_the_full_programs(solver, game, room):
    epsilon = cgt.least_core(game).epsilon + room
    lower, upper = cgt.core(game, epsilon=epsilon, solver=solver).bounds()
    for i in game.players:
        assert [lower[i], upper[i]] == pytest.approx(core_range(game, epsilon + 1e-9, i), abs=1e-6)


def test_membership_takes_every_form_of_allocation():
    stable = cgt.core(PAIR)
    for x in ([8, 12], np.array([8, 12]), {"B": 12, "A": 8}, pd.Series({"B": 12, "A": 8})):
        assert x in stable
    assert stable.check([12, 8]).witness == {"B"}
    assert stable.check([8, 13]).witness == {"A", "B"}
    assert not stable.check([8.01, 11.99]) and stable.check([8.01, 11.99], tol=0.02)
    for bad, cause in (([1], "2 numbers"), ({"A": 1, "C": 2}, "unknown"), ([1, np.nan], "nan")):
        with pytest.raises(cgt.GameError, match=cause):
            stable.check(bad)


def test_one_huge_payoff_hides_no_objection():
    game = cgt.Game.from_dict({(0, 1): 1, (0, 1, 2): 1e9}, default=0)
    assert cgt.core(game).check([0.49, 0.49, 1e9 - 0.98]).witness == {0, 1}


def test_objections_come_largest_first():
    found = cgt.core(MAJORITY).objections([0.5, 0.3, 0.2])
    assert list(found) == [{1, 2}, {0, 2}, {0, 1}]
    assert list(found.values()) == pytest.approx([0.5, 0.3, 0.2])
    assert list(cgt.core(MAJORITY, epsilon=0.4).objections([0.5, 0.3, 0.2])) == [{1, 2}]


def test_to_pulp_reaches_the_bounds_of_a_cost_game():
    stable = cgt.core(table_of("skane_water_supply"))
    problem = stable.to_pulp()
    problem += -1 * problem.payoffs["K"]
    cgt.engine.solve_problem(problem)
    assert problem.payoffs["K"].value() == pytest.approx(stable.bounds().upper["K"])


def test_no_label_reaches_an_lp_file(tmp_path):
    game = cgt.Game.from_vector([1, 2, 4], order="size", players=["<b>\nEnd", "=1+1"])
    problem = cgt.core(game).to_pulp()
    problem += 1 * problem.payoffs["=1+1"]
    problem.writeLP(str(tmp_path / "core.lp"))
    text = (tmp_path / "core.lp").read_text()
    assert "coalition_2: x1 >= 2" in text and "<b>" not in text and "1+1" not in text


def test_results_survive_pickling():
    result = cgt.least_core(MAJORITY)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result and not copy.allocation.values.flags.writeable
    assert pickle.loads(pickle.dumps(cgt.core(PAIR))).bounds() == cgt.core(PAIR).bounds()


@given(st.integers(0, 2**32), st.integers(1, 10), st.sampled_from([1, 5, 2000]), st.booleans())
def test_objections_are_the_largest_excesses_in_order(seed, n, top, cost):
    game = game_of("zero-one", n, seed, kind="cost" if cost else "profit", scale=3)
    x = np.random.default_rng(seed).integers(-1, 3, n)
    excesses = cgt.excesses(game, x)
    found = cgt.core(game).objections(x, top=top)
    assert list(found.items()) == list(excesses[excesses > 0].iloc[:top].items())


@both_solvers
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("n", [5, 11])
def test_a_least_core_far_smaller_than_its_epsilon(solver, scale, n):
    by_size = scale * np.array([0, 1, 4, 9, 8, 15, 12, 21, 0, 9, 20, 0])
    by_size[n:] = 0
    game = cgt.Game.from_vector(by_size[np.bitwise_count(np.arange(2**n))], order="bitmask")
    for epsilon in (by_size.max(), cgt.least_core(game).epsilon):
        stable = cgt.core(game, epsilon=epsilon, solver=solver)
        assert not stable.is_empty and stable.point() in stable and [0] * n in stable
        assert np.abs(stable.bounds().to_pandas().to_numpy()).max() <= 1e-12 * epsilon
    assert cgt.core(game, epsilon=by_size.max() * (1 - 1e-12), solver=solver).is_empty
