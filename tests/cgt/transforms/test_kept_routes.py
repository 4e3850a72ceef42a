"""Derived games keep the fast paths of their sources."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
from cgt.testing import check_oracle
from tests.cgt.games.family_strategies import FAMILIES
from tests.cgt.stability.test_optimistic_bounds import Pooling


@settings(max_examples=6)
@pytest.mark.parametrize("family", FAMILIES)
@given(data=st.data())
def test_a_subgame_s_oracle_finds_the_largest_excess(family, data):
    game, _ = data.draw(FAMILIES[family].filter(lambda drawn: drawn[0].n > 2))
    kept = data.draw(st.lists(st.sampled_from(game.players), min_size=2, unique=True))
    smaller = cgt.subgame(game, kept)
    assert check_oracle(smaller, points=3)
    x = cgt.prenucleolus(smaller, route="oracle")
    assert x.values == pytest.approx(cgt.prenucleolus(smaller.tabulate()).values, abs=1e-8)


def test_an_oracle_without_settled_serves_a_subgame_s_least_core():
    class Square(cgt.Game):
        def evaluate(self, coalitions):
            return (coalitions @ np.arange(1, self.n + 1)) ** 2

        def largest_excess(self, x):
            rows = (np.arange(1, 2**self.n - 1)[:, None] >> np.arange(self.n)) % 2 > 0
            return rows[np.argmax(self.evaluate(rows) - rows @ x)]

    smaller = cgt.subgame(Square(7), [0, 2, 3, 5])
    least = cgt.least_core(smaller, route="oracle").epsilon
    assert least == pytest.approx(cgt.least_core(smaller.tabulate()).epsilon) and least < 0


def test_subgames_multiples_and_sums_keep_the_bounds():
    months = [Pooling(14) for _ in range(3)]
    for k, month in enumerate(months):
        month.sizes = np.roll(month.sizes, k)
    fee = cgt.games.additive(np.arange(14))
    games = [cgt.subgame(months[0], range(1, 14)), months[0] / 3, sum(months) + fee]
    games.append(cgt.subgame(games[-1], range(13)))
    found = [cgt.prenucleolus(game) for game in games]
    assert months[0].asked < 2**14 / 4
    for x, game in zip(found, games, strict=True):
        assert x.method == "optimistic bounds, dual simplex"
        assert x.values == pytest.approx(cgt.prenucleolus(game.tabulate()).values)
    assert (months[0] - months[1]).capabilities.optimistic_bounds is None


@given(st.integers(0, 10**6), st.sampled_from(["one", "and", "or", "list"]))
def test_a_voting_rule_s_subgame_and_dual_are_rules(seed, shape):
    rng = np.random.default_rng(seed)
    first, second = (
        cgt.games.weighted_voting(rng.integers(1, 30, 7) / 10, share=rng.uniform(0.2, 0.9))
        for _ in range(2)
    )
    listed = cgt.games.simple_game(cgt.minimal_winning_coalitions(first), players=7)
    game = {"one": first, "and": first & second, "or": first | second, "list": listed}[shape]
    table, kept = game.tabulate(), rng.permutation(7)[:5].tolist()
    for transform in (cgt.dual_game, lambda game: cgt.subgame(game, kept)):
        derived, expected = transform(game), transform(table).to_vector(order="bitmask")
        assert np.array_equal(derived.to_vector(order="bitmask"), expected)
        is_a_rule = expected[-1] == 1 and (shape, transform) != ("list", cgt.dual_game)
        assert isinstance(derived, cgt.games.SimpleGame) == is_a_rule
    assert shape == "list" or check_oracle(-game, points=2)


def test_a_large_rule_can_lose_a_voter():
    votes = {f"state {k}": 3 + k % 17 + k // 5 for k in range(51)}
    game = cgt.games.weighted_voting(votes, "majority")
    del votes["state 7"]
    by_hand = cgt.games.weighted_voting(votes, game.quota)
    assert cgt.shapley_shubik_index(cgt.subgame(game, votes)) == cgt.shapley_shubik_index(by_hand)
