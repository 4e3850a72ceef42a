from fractions import Fraction

import numpy as np
import pytest

import cgt
from cgt import Game, GameError


def score(members):
    return 50 + 10 * ("a" in members) + 2 * ("b" in members)


@pytest.mark.parametrize(
    ("f", "vectorized"), [(score, False), (lambda rows: 50 + rows @ np.array([10, 2]), True)]
)
def test_a_worth_of_the_empty_coalition_needs_a_decision(f, vectorized):
    with pytest.raises(GameError, match=r'coalition 50.*empty="subtract".*empty="zero"'):
        Game.from_function(f, "ab", vectorized=vectorized)
    for empty, expected in (("subtract", [10, 2]), ("zero", [35, 27])):
        game = Game.from_function(f, "ab", vectorized=vectorized, empty=empty)
        assert list(cgt.shapley_value(game)) == pytest.approx(expected)
        assert game([]) == 0


@pytest.mark.parametrize(
    "f", [max, np.mean, lambda s: s[0] if s else None, lambda s: s[0] if s else -np.inf]
)
def test_no_answer_about_the_empty_coalition_means_zero_but_cannot_be_subtracted(f):
    assert Game.from_function(f, [3, 5])([5]) == 5
    with pytest.raises(GameError, match=r"needs the worth of the empty coalition.*empty=0\.5"):
        Game.from_function(f, [3, 5], empty="subtract")
    assert Game.from_function(f, [3, 5], empty=0.5)([5]) == 4.5


@pytest.mark.parametrize(("empty", "times"), [(None, 1), ("subtract", 1), ("zero", 0), (0.5, 0)])
def test_the_empty_coalition_is_asked_about_at_most_once(empty, times):
    asked = []
    Game.from_function(lambda s: asked.append(s) or len(s), 3, empty=empty).tabulate()
    assert asked.count(()) == times


@pytest.mark.parametrize("baseline", [Fraction(1, 7), 10**20])
def test_subtracting_keeps_exact_worths_exact(baseline):
    game = Game.from_function(lambda s: baseline + len(s), 2, empty="subtract")
    assert list(game.to_vector(order="bitmask", exact=True)) == [0, 1, 1, 2]


def test_subtracting_a_large_amount_leaves_an_additive_game_its_core():
    game = Game.from_function(lambda s: 1e10 + sum(s), [0.1, 0.2, 0.7, 0.3], empty="subtract")
    assert not cgt.core(game).is_empty


@pytest.mark.parametrize("empty", ["none", True, np.nan, [1]])
def test_an_unknown_choice_is_refused(empty):
    with pytest.raises(GameError, match=r"^empty "):
        Game.from_function(len, 2, empty=empty)


@pytest.mark.parametrize("divisor", [3, 3.0, np.int64(3), Fraction(3)])
def test_a_third_of_a_game_is_exact(divisor):
    game = Game.from_vector([1, 2, 7], order="bitmask")
    third = game / divisor
    assert list(third.to_vector(order="bitmask", exact=True) * 3) == [0, 1, 2, 7]
    assert list(sum([third] * 3).to_vector(order="bitmask", exact=True)) == [0, 1, 2, 7]


def test_a_game_is_divided_only_by_a_number_other_than_zero():
    game = Game.from_function(len, 2)
    for divisor in (0, np.inf, np.nan):
        with pytest.raises(GameError, match=r"by 0|not a finite"):
            game / divisor
    with pytest.raises(TypeError):
        game / game


MASKED = np.ma.masked_equal([1, 2, 3], 2)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Game.from_function(lambda s: np.ma.masked, 2).tabulate(),
        lambda: Game.from_function(lambda s: np.ma.masked if 1 in s else len(s), 2)([1]),
        lambda: Game.from_function(
            lambda rows: np.ma.masked_equal(rows.sum(1), 2), 2, vectorized=True
        ).tabulate(),
        lambda: Game.from_vector(MASKED, order="size"),
        lambda: Game.from_vector(list(MASKED), order="size"),
        lambda: Game.from_dict({"A": np.ma.masked}),
        lambda: Game.from_dict({"A": 1}, players="AB", default=np.ma.masked),
        lambda: Game(3).align(MASKED),
        lambda: Game(3).align(MASKED, exact=True),
        lambda: Game(3).align(dict(enumerate(MASKED))),
        lambda: Game.from_function(len, 2) * np.ma.masked,
        lambda: cgt.Allocation(tuple("ABC"), MASKED, "mine"),
        lambda: cgt.weighted_shapley_value(Game.from_function(len, 3), MASKED),
        lambda: cgt.sweeps.run_sweep(lambda task, rng: {"x": MASKED}, [0]),
        lambda: cgt.games.airport(MASKED),
        lambda: cgt.games.weighted_voting(MASKED, 3),
        lambda: cgt.games.weighted_voting([1, 2], np.ma.masked),
        lambda: cgt.games.bankruptcy(2, MASKED),
        lambda: cgt.games.assignment([MASKED, MASKED]),
        lambda: cgt.games.assignment([[1, np.ma.masked], [2, 3]]),
        lambda: cgt.games.assignment(np.ma.masked_equal([[1, 2], [3, 4]], 2)),
        lambda: cgt.games.linear_production([[1, 1, 1]], [1], [MASKED, MASKED]),
        lambda: cgt.ocf.welfare_bound(
            cgt.ocf.OCFGame.from_function(lambda r: np.ma.masked, [1, 1], resolution=1)
        ),
    ],
)
def test_a_masked_number_is_refused(build):
    with pytest.raises(GameError, match=r"masked|is None"):
        build()


def test_a_masked_array_that_hides_nothing_is_read():
    assert Game.from_vector(np.ma.masked_equal([1, 2, 3], 9), order="size")([0, 1]) == 3
