"""A game of the user's own that offers optimistic bounds, and no oracle."""

import numpy as np
import pytest

import cgt


class Pooling(cgt.Game):
    """The worth is the square root of a sum, which lies below each of its tangents."""

    def __init__(self, n, slack=0.0):
        super().__init__(n)
        self.sizes, self.slack, self.asked = np.random.default_rng(n).uniform(1, 9, n), slack, 0

    def evaluate(self, coalitions):
        self.asked += len(coalitions)
        return np.sqrt(coalitions @ self.sizes)

    def optimistic_bounds(self, coalitions):
        roots = np.sqrt(coalitions @ self.sizes)
        return roots / 2 + self.slack, self.sizes / (2 * roots[:, None])


def test_bounds_spare_most_evaluations():
    game, table = Pooling(14), Pooling(14).tabulate()
    assert cgt.prenucleolus(game).values == pytest.approx(cgt.prenucleolus(table).values)
    x = cgt.shapley_value(table)
    assert cgt.core(game).check(x).witness == cgt.core(table).check(x).witness
    assert game.asked < 2**14 / 10


@pytest.mark.parametrize("slack", [100.0, np.inf])
def test_useless_bounds_give_the_same_answer(slack):
    expected = cgt.prenucleolus(Pooling(13).tabulate()).values
    assert cgt.prenucleolus(Pooling(13, slack)).values == pytest.approx(expected)


def test_a_bound_that_is_not_optimistic_is_refused():
    with pytest.raises(cgt.GameError, match="beats the optimistic bound"):
        cgt.least_core(Pooling(14, slack=-0.1))


@pytest.mark.parametrize("factor", [0.5, -1])
@pytest.mark.parametrize("n", [5, 14])
def test_wrong_slopes_are_refused_although_each_bound_fits_its_own_coalition(factor, n):
    class Wrong(Pooling):
        def optimistic_bounds(self, coalitions):
            slopes = factor * super().optimistic_bounds(coalitions)[1]
            return self.evaluate(coalitions) - (slopes * coalitions).sum(axis=1), slopes

    with pytest.raises(cgt.GameError, match="beats the optimistic bound"):
        cgt.prenucleolus(Wrong(n))
    game = Wrong(n)
    slopes = game.optimistic_bounds(np.ones((1, n), dtype=bool))[1][0]
    with pytest.raises(cgt.GameError, match="beats the optimistic bound"):
        cgt.core(game, epsilon=100).check(slopes + (game(game.players) - slopes.sum()) / n)


def test_bounds_are_used_from_a_few_players_on():
    game = Pooling(12)
    assert cgt.prenucleolus(game).method.startswith("optimistic bounds") and game.asked < 500
