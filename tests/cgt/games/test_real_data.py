"""The ready-made games on data as users have it: narrow types, odd labels and rounding errors."""

from fractions import Fraction
from io import StringIO
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import cgt
from cgt import games
from cgt.externalities import PartitionGame

PATHS = pd.DataFrame({"path": ["a > b", "b"], "conversions": [6, 4]})
ROADS = pd.DataFrame([[0, 1, 10], [1, 0, 10], [10, 10, 0]], list("DAB"), list("DAB"))
NUMBERED = pd.DataFrame(ROADS.to_numpy(), [0, 10, 20], [0, 10, 20])
POINTS = pd.DataFrame({"x": [0.0, 1.0], "y": [2.5, 1.0]}, index=["p", "q"])


def holdings(*rows):
    return pd.read_csv(StringIO("\n".join(["holder,company,share", *rows])))


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32"])
def test_a_narrow_float_means_the_decimal_that_it_prints_as(dtype):
    shares = pd.Series({"A": 0.3, "B": 0.2, "C": 0.5}, dtype=dtype)
    power = cgt.shapley_shubik_index(games.weighted_voting(shares, "majority"))
    assert power.values == pytest.approx([1 / 6, 1 / 6, 2 / 3])
    stakes = holdings("A,F,0.3", "B,F,0.2", "C,F,0.45").astype({"share": dtype})
    assert cgt.shapley_shubik_index(games.ownership(stakes, "F")).values == pytest.approx(
        power.values
    )
    assert cgt.nucleolus(games.listed(shares), exact=True)["A"] == Fraction(3, 10)
    assert "$0.3$" in cgt.to_latex(shares)


def test_float32_breaks_no_tie_between_neighbours():
    train, test = np.float32([[0.3], [0.1]]), np.float32([[0.2]])
    game = games.nearest_neighbours(train, ["a", "b"], test, ["a"], k=1)
    assert list(cgt.shapley_value(game)) == [1, 0]


@pytest.mark.parametrize("span", [1e3, 1e5, 3e7])
def test_r_squared_does_not_fit_the_rounding_of_large_numbers(span):
    rng = np.random.default_rng(0)
    start, (other, duration) = rng.uniform(0, span, 20), rng.uniform(0, 10, (2, 20))
    y = duration + other + 5 * rng.normal(size=20)
    small = np.column_stack([other, start, start + duration, duration])
    large = small + np.array([0, 1.7e9, 1.7e9, 0])
    found = games.r_squared(large, y).to_vector(order="bitmask")
    assert found == pytest.approx(games.r_squared(small, y).to_vector(order="bitmask"), abs=1e-6)
    assert found[0b1110] == pytest.approx(found[0b1010], abs=1e-6)


@pytest.mark.parametrize("span", [1e8, 1e9])
@pytest.mark.parametrize("seed", range(3))
def test_r_squared_gains_nothing_from_a_short_duration_beside_its_ends(span, seed):
    rng = np.random.default_rng(seed)
    start, (other, duration) = rng.uniform(0, span, 20), rng.uniform(0, 10, (2, 20))
    X = pd.DataFrame({"other": other, "start": start, "end": start + duration, "d": duration})
    y = duration + other + 5 * rng.normal(size=20)
    expected = games.r_squared(X[["start", "d"]], y)(["start", "d"])
    for order in permutations(X):
        game = games.r_squared(X[list(order)], y)
        for way in (game, game.tabulate()):
            found = way(["start", "end", "d"]), way(["start", "end"])
            assert found == pytest.approx([expected] * 2, abs=1e-6)


def test_r_squared_does_not_fit_the_rounding_of_float32():
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.normal(size=20), rng.dirichlet([1, 1, 1], 20)], rng.normal(size=20)
    wide, narrow = (games.r_squared(X.astype(dtype), y) for dtype in (np.float64, np.float32))
    assert cgt.shapley_value(narrow).values == pytest.approx(
        cgt.shapley_value(wide).values, abs=1e-6
    )


def test_r_squared_keeps_the_precision_of_its_data_in_a_file(tmp_path):
    rng = np.random.default_rng(0)
    shares = pd.DataFrame(rng.dirichlet([1, 1, 1], 20), dtype="float32").assign(k=range(20))
    game = games.r_squared(shares, rng.normal(size=20))
    assert game([0, 1, 2]) == pytest.approx(game([0, 1]), abs=1e-6)
    cgt.write_game(game, tmp_path / "game.json")
    assert cgt.read_game(tmp_path / "game.json")([0, 1, 2]) == pytest.approx(game([0, 1, 2]))


def test_r_squared_takes_quarters_for_exact():
    years = 2020 + np.arange(8) / 4
    assert games.r_squared(np.c_[years, years**2], (years - 2021) ** 2)([0, 1]) == pytest.approx(1)


def test_float32_in_one_place_rounds_nothing_else():
    far = games.nearest_neighbours(
        [1000000.03, 1000000.01], ["a", "b"], np.float32([1e6]), ["b"], k=1
    )
    assert far(far.players) == 1


def test_counts_may_be_text():
    assert games.attribution(pd.Series({"a > b": "3", "a": "2"})).players == ("a", "b")


def test_r_squared_keeps_a_small_difference_that_is_real():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    assert games.r_squared(np.c_[x, x + 1e-7 * y], y)([0, 1]) == pytest.approx(1)


def test_journeys_indexed_by_customer_count_once_each():
    journeys = pd.Series({"ann": ("a", "b"), "bob": ("b",)})
    assert cgt.shapley_value(games.attribution(journeys)).to_dict() == {"a": 0.5, "b": 1.5}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: games.ownership(holdings("Ann,200,60", "200,100,60"), 100), "200 and '200'"),
        (lambda: games.ownership(holdings("Ann,H,60", "H ,F,60"), "F"), "may be one holder"),
        (
            lambda: games.ownership(holdings("A,F,30", "B,F,15", "Total,F,45"), "F"),
            "'Total' is the sum",
        ),
        (lambda: games.attribution(PATHS.path, value=PATHS.conversions), "whole frame"),
        (lambda: games.attribution(PATHS, value=PATHS.conversions), "heading of a column"),
        (lambda: games.attribution([("a", 6), ("b", 4)]), "6 may not be one channel"),
        (lambda: games.attribution(PATHS.to_dict("records")), "text or a tuple"),
        (lambda: games.attribution(PATHS.path.str.split(">")), "'a ' may not be one channel"),
        (lambda: games.attribution(PATHS[["path"]].value_counts()), "'a > b' may not be"),
        (lambda: games.attribution(["['a', 'b']"], separator=","), "may not be one channel"),
        (lambda: games.travelling_salesman(ROADS, "D", players="BA"), "another order"),
        (lambda: games.minimum_spanning_tree(ROADS, "D", players="BA"), "another order"),
        (lambda: games.travelling_salesman(NUMBERED, players=[20, 10]), "another order"),
        (
            lambda: games.nearest_neighbours(POINTS, [0, 1], POINTS, [0, 1], players="qp"),
            "another order",
        ),
        (lambda: games.travelling_salesman(ROADS.astype("timedelta64[ns]"), "D"), "durations"),
        (lambda: games.r_squared(POINTS.cov(), "y"), "covariances"),
        (lambda: games.r_squared(POINTS, POINTS.y), "among the predictors"),
        (lambda: games.r_squared(POINTS.set_index("x", append=True), POINTS.x), "by label"),
        (lambda: games.facility_location([1, 1], POINTS.rename({"q": "p"}), players=["p"]), "'p'"),
        (lambda: cgt.owen_value(cgt.Game.from_function(len, 2), {0: "", 1: ""}), "name a block"),
        (
            lambda: PartitionGame.from_dict({("A", "B"): pd.Series({"B": 2, "A": 1})}),
            "a sequence of 2 worths",
        ),
    ],
)
def test_what_would_be_misread_is_refused(build, message):
    with pytest.raises(cgt.GameError, match=message):
        build()
