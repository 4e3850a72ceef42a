import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cgt
from cgt.stability.surplus import largest_surpluses
from cgt.testing import balanced_games, games, simple_games, superadditive_games
from tests import definitions
from tests.definitions import alone, gains, members, moved
from tests.solvers import HIGHS

any_games = games(kind=None) | balanced_games(kind=None) | superadditive_games() | simple_games()
solvers = st.sampled_from([None, None, HIGHS])
seeds = st.integers(0, 2**16)


def an_allocation(game, seed):
    """Efficient, an imputation if there is one, and often on the boundary or with ties."""
    parts = np.random.default_rng(seed).integers(0, 3, game.n) + np.eye(game.n)[seed % game.n]
    return game.sign * (alone(game) + (gains(game)[-1] - alone(game).sum()) * parts / parts.sum())


def has_imputations(game):
    return alone(game).sum() <= gains(game)[-1]


@pytest.mark.parametrize(("n", "kind"), [(1, "profit"), (5, "cost"), (14, "profit"), (14, "cost")])
def test_the_one_pass_surpluses_and_their_coalitions(n, kind):
    game, x = cgt.games.random_ndcs(n, seed=n, kind=kind), np.linspace(0.5, 1.5, n)
    surplus, masks = largest_surpluses(game.stored(), x, game.sign)
    assert_allclose(surplus, definitions.surplus(game, x), atol=1e-10)
    for i, j in np.argwhere(~np.eye(n, dtype=bool)):
        assert masks[i, j] >> i & 1 > masks[i, j] >> j & 1
    assert_allclose(definitions.excesses(game, x)[masks], surplus, atol=1e-10)


@given(any_games, seeds, solvers)
def test_points_and_membership_follow_the_definition(game, seed, solver):
    start = an_allocation(game, seed)
    points = [cgt.prekernel_point(game, solver=solver), cgt.prekernel_point(game, start=start)]
    assert all(definitions.in_kernel(game, x, False) for x in points)
    if has_imputations(game):
        points += [cgt.kernel_point(game, solver=solver), cgt.kernel_point(game, start=start)]
        assert all(definitions.in_kernel(game, x, True) for x in points[2:])
    for x in [*points, start, start + 1]:
        assert bool(cgt.is_in_kernel(game, x)) == definitions.in_kernel(game, x, True)
        assert bool(cgt.is_in_prekernel(game, x)) == definitions.in_kernel(game, x, False)


@given(any_games, seeds, st.sampled_from([1e-12, 0.01, 1e18]), st.sampled_from([0, 0.7, 1e8]))
def test_units_and_shifts_change_no_verdict(game, seed, scale, size):
    shift = size * np.array([1, 3, -2, 0.1, 1])[: game.n]
    other, start = moved(game, scale, shift), an_allocation(game, seed)
    for x in (start, cgt.prenucleolus(game).values):
        for test in (cgt.is_in_kernel, cgt.is_in_prekernel, cgt.is_in_bargaining_set):
            assert bool(test(other, scale * (x + shift))) == bool(test(game, x))
    assert cgt.is_in_prekernel(other, cgt.prekernel_point(other, start=scale * (start + shift)))


def test_transfers_settle_in_a_larger_game_and_from_far_away():
    game = cgt.games.random_ndcs(10, seed=0)
    start = np.array([1e9, -1e9, game(game.players), *[0] * 7])
    assert definitions.in_kernel(game, cgt.prekernel_point(game, start=start), False)
    assert start[0] == 1e9


def test_witnesses_and_refusals():
    game = cgt.Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size", players="ABC")
    assert cgt.is_in_kernel(game, [3, 3, 3]).witness == ("C", "A")
    assert cgt.is_in_kernel(game, [-1, 5, 5]).witness == {"A"}
    assert cgt.is_in_prekernel(game, [1, 1, 1]).witness == set("ABC")
    assert not cgt.is_in_kernel(game, [2.001, 3, 3.999])
    assert cgt.is_in_kernel(game, {"C": 3.999, "B": 3, "A": 2.001}, tol=0.01)
    with pytest.raises(cgt.GameError, match="start must be an imputation"):
        cgt.kernel_point(game, start=[-1, 5, 5])
    with pytest.raises(cgt.GameError, match="start must be efficient"):
        cgt.prekernel_point(game, start=[0, 0, 0])


def assert_justified(game, x, objection):
    inside, rows = game.encode(objection.coalition), members(game.n)
    offered = np.array(x, dtype=float)
    offered[inside] = objection.payoffs.values
    assert objection.objector in objection.coalition and objection.target not in objection.coalition
    assert objection.payoffs.sum() == pytest.approx(game(objection.coalition))
    assert (game.sign * (offered - x)[inside] > 0).all()
    counters = rows[:, objection.target] > rows[:, objection.objector]
    assert definitions.excesses(game, offered)[counters].max() < 0


@given(any_games, seeds, st.sampled_from([0, 0.75, 0.875]), st.booleans(), solvers)
def test_the_bargaining_set_follows_the_definition(game, seed, pull, bounded, solver):
    bounded = bounded and has_imputations(game)
    centre = (cgt.nucleolus if bounded else cgt.prenucleolus)(game).values
    x = (1 - pull) * an_allocation(game, seed) + pull * centre
    over = "imputations" if bounded else "preimputations"
    verdict = cgt.is_in_bargaining_set(game, x, over=over, solver=solver)
    assert bool(verdict) != definitions.has_justified_objection(game, x)
    assert cgt.is_in_bargaining_set(game, centre, over=over)
    if not verdict:
        assert_justified(game, x, pickle.loads(pickle.dumps(verdict)).witness)


@pytest.mark.parametrize(
    ("share", "holds"), [(0.07, False), (1 / 13, True), (1 / 7, True), (0.15, False)]
)
def test_the_bargaining_set_of_an_apex_game_is_wider_than_its_kernel(share, holds):
    game = cgt.Game.from_vector(members(5) @ [3, 1, 1, 1, 1] >= 4, order="bitmask")
    x = np.array([1 - 4 * share, *[share] * 4])
    assert definitions.has_justified_objection(game, x) != holds
    assert bool(cgt.is_in_bargaining_set(game, x)) == holds


def test_the_bargaining_set_against_coopgame():
    coopgame = pytest.importorskip("coopgame")
    verdicts = []
    for seed in range(12):
        sizes = members(6).sum(axis=1)
        worths = np.random.default_rng(seed).uniform(0.5, 1, 64) * sizes * (sizes > 1)
        game = cgt.Game.from_vector(worths, order="bitmask")
        x = (seed * cgt.nucleolus(game).values + an_allocation(game, seed)) / (seed + 1)
        verdicts.append(bool(cgt.is_in_bargaining_set(game, x)))
        assert verdicts[-1] == coopgame.bargaining_set(coopgame.Game(list(worths[1:])), x)["member"]
    assert len(set(verdicts)) == 2


def test_the_search_for_an_objection_has_a_limit():
    game = cgt.Game.from_vector(np.arange(1 << 21) & 3 == 3, order="bitmask")
    assert cgt.is_in_bargaining_set(game, np.eye(21)[0])
    with pytest.raises(cgt.TooLargeError, match="at most 20"):
        cgt.is_in_bargaining_set(game, np.eye(21)[5])
