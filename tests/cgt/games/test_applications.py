"""The ready-made games against their definitions, published cases and bad input."""

import itertools
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

import cgt
from cgt.games import (
    attribution,
    nearest_neighbours,
    ownership,
    r_squared,
    travelling_salesman,
    weighted_voting,
)
from cgt.games.tools import all_subsets

SEEDS = range(8)


def assert_is(game, definition, *, exact=True, atol=1e-12):
    """Check single worths, the table, the Shapley value and a batch against a definition."""
    expected = cgt.Game.from_function(definition, game.players, kind=game.kind, empty="zero")
    expected = expected.as_table()
    rows = cgt.base.rows_of(np.arange(1 << game.n), game.n)
    close = {"rtol": 0, "atol": atol}
    for row in rows[:: 1 + len(rows) // 9]:
        np.testing.assert_allclose(game.worths(row[None]), expected.worths(row[None]), **close)
    np.testing.assert_allclose(game.worths(rows), expected.stored(), **close)
    np.testing.assert_allclose(game.as_table().stored(), expected.stored(), **close)
    np.testing.assert_allclose(cgt.shapley_value(game), cgt.shapley_value(expected), **close)
    if exact:
        assert list(game.worths(rows, exact=True)) == list(expected.stored(True))
        assert cgt.shapley_value(game, exact=True) == cgt.shapley_value(expected, exact=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_attribution_is_its_definition(seed):
    rng = np.random.default_rng(seed)
    journeys = [rng.choice(list("fbdcae"), rng.integers(1, 6)).tolist() for _ in range(40)]
    counts = [F(int(c), 3 if seed % 2 else 10) for c in rng.integers(0, 99, 40)]
    given = counts if seed % 2 else list(map(float, counts))
    frame = pd.DataFrame({"id": range(40), "steps": map(" >".join, journeys), "sales": given})
    game = attribution(frame, path="steps", value="sales")
    pairs = list(zip(journeys, counts, strict=True))
    assert_is(game, lambda S: sum(c for journey, c in pairs if set(journey) <= set(S)), atol=1e-9)


def test_attribution_takes_every_form_and_many_channels():
    forms = [
        attribution(["b > a", "a", "a>b > a"]),
        attribution({("a", "b"): 2, "a": 1}),
        attribution(pd.Series([1, 1, 1], ["a,b", "a, b", "a"]), separator=","),
        attribution(pd.DataFrame({"path": [["a", "b"], ["b", "a"], ["a"]]})),
        attribution(pd.DataFrame({"path": ["a > b", "a"], "conversions": [2, 1]})),
    ]
    assert all(cgt.shapley_value(game).to_dict() == {"a": 2, "b": 1} for game in forms)
    assert list(cgt.shapley_value(attribution(["a"], players="ba"))) == [0, 1]
    ring = attribution({(i, (i + 1) % 500): 2 for i in range(500)})
    assert set(cgt.shapley_value(ring)) == {2}


def fit(X, y):
    design = np.column_stack([np.ones(len(y)), X])
    residuals = y - design @ np.linalg.lstsq(design, y, rcond=1e-11)[0]
    return 1 - residuals.var() / y.var()


@pytest.mark.parametrize("seed", SEEDS)
def test_r_squared_is_least_squares_even_on_collinear_columns(seed, monkeypatch):
    monkeypatch.setattr(all_subsets, "_FEW_FACTORS", 4)
    monkeypatch.setattr(all_subsets, "_TALLEST_BLOCK", 16)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5 if seed == 0 else 40, 8)) @ rng.normal(size=(8, 8)) + 5
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], X[:, 4] - 3 * X[:, 5], 7
    if seed % 2:
        X[:, 6] = (X[:, 4] + X[:, 7]).round(6)
    X = X[:, rng.permutation(8)]
    y = X @ rng.normal(size=8) + 5 * rng.normal(size=len(X))
    assert_is(r_squared(X, y), lambda S: fit(X[:, list(S)], y), exact=False, atol=1e-8)
    groups = {"late": [7, 2, 4], "pair": [1, 5]}
    grouped = r_squared(X, y, groups=groups)
    assert grouped.players == (0, "pair", "late", 3, 6)

    def worth(members):
        return fit(X[:, [k for player in members for k in groups.get(player, [player])]], y)

    assert_is(grouped, worth, exact=False, atol=1e-8)


def test_r_squared_from_correlations():
    matrix = [[1, 0.5, 0.2, 0.6], [0.5, 1, 0.3, 0.5], [0.2, 0.3, 1, 0.4], [0.6, 0.5, 0.4, 1]]
    lmg = cgt.shapley_value(r_squared(correlations=matrix))
    assert list(lmg) == pytest.approx([0.244606227, 0.128113553, 0.09728022], abs=1e-9)


def test_r_squared_matches_by_label_and_ignores_units():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("aybc"))
    frame["d"] = frame.a + frame.b
    expected = cgt.shapley_value(r_squared(frame, "y"))
    for game in [
        r_squared(frame.drop(columns="y") * [1e-9, 1, 1e9, 1], frame.y.sample(frac=1) + 100),
        r_squared(correlations=frame.corr().iloc[:, ::-1], y="y"),
        r_squared(correlations=frame.cov(), y="y"),
    ]:
        assert cgt.shapley_value(game).to_dict() == pytest.approx(expected.to_dict(), abs=1e-10)


def test_r_squared_of_many_predictors_is_sampled():
    X = np.random.default_rng(0).normal(size=(400, 40))
    game = r_squared(X, X[:, 0])
    with pytest.raises(cgt.TooLargeError, match="estimate_shapley"):
        cgt.shapley_value(game)
    assert cgt.estimate_shapley(game, budget=500, seed=0).allocation[0] > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_nearest_neighbours_is_its_definition_with_ties_by_row(seed):
    rng = np.random.default_rng(seed)
    k, grid, tests = 1 + seed, rng.integers(0, 4, (6, 2)), rng.integers(0, 4, (4, 2))
    y, y_test = [0, 1, *rng.integers(0, 3, 4)], rng.integers(0, 2, 4)

    def worth(members):
        matches = 0
        for point, label in zip(tests, y_test, strict=True):
            ranked = sorted(members, key=lambda i: (np.square(grid[i] - point).sum(), i))
            matches += sum(y[i] == label for i in ranked[:k])
        return F(int(matches), 4 * k)

    shift = 10**9 * (seed % 2)
    assert_is(nearest_neighbours((grid + shift) / 10, y, (tests + shift) / 10, y_test, k=k), worth)


def test_nearest_neighbours_known_values_and_labels():
    X = pd.DataFrame({"a": range(6), "b": 9.0}, index=list("uvwxyz"))
    y = pd.Series(list("pqppqp"), X.index).iloc[::-1]
    game = nearest_neighbours(X, y, pd.DataFrame({"b": [9], "a": [0]}), ["p"], k=2)
    sixtieths = dict(zip("uvwxyz", [13, -17, 13, 13, -2, 10], strict=True))
    assert {p: 60 * v for p, v in cgt.shapley_value(game, exact=True).items()} == sixtieths


def test_a_far_outlier_does_not_blur_the_ranking():
    X = np.append(np.random.default_rng(0).random(7), 1e12)
    y = [0, 1] * 4
    game = nearest_neighbours(X, y, [0.5], [0], k=1)
    assert_is(game, lambda S: 1 - y[min(S, key=lambda i: abs(X[i] - 0.5))])


@pytest.mark.parametrize("seed", SEEDS)
def test_travelling_salesman_is_the_shortest_of_all_tours(seed):
    n = 1 + seed % 6
    whole = np.random.default_rng(seed).integers(0, 99, (n + 1, n + 1))
    exact = whole.astype(object) * F(1, 10) + F(seed // 6, 3**40)
    depot = seed % (n + 1)

    def worth(members):
        tours = ([depot, *order, depot] for order in itertools.permutations(members))
        return min(sum(exact[leg] for leg in itertools.pairwise(tour)) for tour in tours)

    assert_is(travelling_salesman(exact if seed > 5 else whole / 10, depot), worth)


def test_tamirs_tour_game_has_an_empty_core():
    """Tamir (1989), Operations Research Letters 8: shortest paths in a graph of unit edges."""
    distances = 2 - 2 * np.eye(7)
    for i, j in [(0, 4), (0, 5), (0, 6), (1, 4), (2, 5), (3, 6), (1, 2), (2, 3), (1, 3)]:
        distances[i, j] = distances[j, i] = 1
    game = travelling_salesman(pd.DataFrame(distances).iloc[::-1])
    assert cgt.least_core(game, exact=True).epsilon == F(1, 3)
    assert cgt.nucleolus(game, exact=True).to_dict() == {
        i: F(5 + 6 * (i > 3), 6) for i in game.players
    }
    assert cgt.shapley_value(game, exact=True)[1] == F(43, 30)


def test_small_coalitions_of_many_customers_need_no_table():
    places = np.arange(41)
    game = travelling_salesman(np.abs(places - places[:, None]))
    assert game([3, 40, 17]) == 80
    with pytest.raises(cgt.TooLargeError, match="at most 26"):
        game(game.players)


def controls(holdings, members):
    held = set(members)
    for _ in holdings:
        held |= {
            company
            for _, company in holdings
            if sum(s for (h, c), s in holdings.items() if c == company and h in held) > 50
        }
    return int("T" in held)


@pytest.mark.parametrize("seed", range(20))
def test_ownership_is_the_least_fixed_point(seed):
    rng, holdings = np.random.default_rng(seed), {}
    for company, others in {"T": "HG", "H": "GT", "G": "H"}.items():
        owners = rng.choice(7, 4, replace=False).tolist()
        stakes = [*rng.multinomial(60, [0.25] * 4), *rng.multinomial(40, [0.4] * len(others))]
        holdings |= {(h, company): int(s) for h, s in zip([*owners, *others], stakes, strict=True)}
    game = ownership(holdings, "T")
    assert_is(game, lambda S: controls(holdings, S))
    table = cgt.Game.from_vector(
        game.to_vector(order="bitmask"), order="bitmask", players=game.players
    )
    pd.testing.assert_frame_equal(cgt.power_table(game), cgt.power_table(table))
    assert cgt.veto_players(game) == cgt.veto_players(table)
    assert cgt.null_players(game) == cgt.null_players(table)


def test_a_pyramid_of_many_owners_is_counted():
    holdings = {((c, i), c): 4 for c in "ABC" for i in range(25)} | {(c, "T"): 33 for c in "ABC"}
    frame = pd.DataFrame([(*p, s) for p, s in holdings.items()], columns=["by", "company", "share"])
    swings = cgt.banzhaf_value(ownership(frame, "T", holder="by"), exact=True)
    assert set(swings) == {cgt.banzhaf_value(weighted_voting([1] * 25, 13), exact=True)[0] / 2}


def test_half_is_no_control_however_it_was_rounded():
    game = ownership({("A", "T"): 0.1 + 0.2, ("B", "T"): 0.2, ("C", "T"): 0.5, ("D", "X"): 1}, "T")
    assert game.players == ("A", "B", "C")
    assert (game(["A", "B"]), game(["C"]), game(["B", "C"])) == (0, 0, 1)


RANDOM = np.random.default_rng(1).random((6, 6))
CHAIN = {("A", "H"): 0.3, ("B", "H"): 0.3, ("C", "T"): 0.4, ("H", "T"): 1 / 3, ("A", "T"): 0.2}


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize(
    "game",
    [
        attribution({"a > b": 0.1, "c": 2, "b > a": 0.2}),
        r_squared(RANDOM[:, :4], RANDOM[:, 4], groups={"g": ["b", "d"]}, columns="abcd"),
        r_squared(correlations=pd.DataFrame(RANDOM[:, :4], columns=list("abcd")).corr(), y="b"),
        nearest_neighbours(RANDOM.round(2), list("aabbab"), RANDOM[:2].round(1), ["b", "a"], k=2),
        travelling_salesman(RANDOM, 2),
        ownership(CHAIN, "T"),
        ownership(CHAIN, "H"),
    ],
)
def test_each_game_reads_back_exactly(game, suffix, tmp_path):
    cgt.write_game(game, tmp_path / f"game.{suffix}")
    back = cgt.read_game(tmp_path / f"game.{suffix}")
    assert (back.players, back.kind) == (game.players, game.kind)
    worths = [list(g.to_vector(order="bitmask", exact=True)) for g in (back, game)]
    assert worths[0] == worths[1]


FRAME = pd.DataFrame({"a": [1.0, 2, 4], "b": [1.0, 0, 1]})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: attribution({"a": np.nan}), "journey 'a' is nan"),
        (lambda: attribution({"a": -1}), "negative"),
        (lambda: attribution({"a > > b": 1}), "blank"),
        (lambda: attribution({(): 1}), "at least one channel"),
        (lambda: attribution({"a -> b": 1}), "separator="),
        (lambda: attribution({"a, b": 1}), "separator="),
        (lambda: attribution({}), "at least one journey"),
        (lambda: attribution(["a"], players="bc"), "unknown player"),
        (lambda: attribution(pd.DataFrame({"path": ["a", None]})), "journey 1"),
        (lambda: attribution(pd.DataFrame({"path": ["a"], "id": [7]})), "value="),
        (lambda: attribution(FRAME), "path="),
        (lambda: r_squared(FRAME.assign(b=[1, None, 2]), [1, 2, 3]), "row 1, column 'b'"),
        (lambda: r_squared(FRAME.assign(b=list("xyz")), [1, 2, 3]), "column 'b', is 'x'"),
        (lambda: r_squared(FRAME, [1, np.inf, 3]), "y in row 1"),
        (lambda: r_squared(FRAME, [2, 2, 2]), "constant"),
        (lambda: r_squared(FRAME, [1, 2]), "3 rows"),
        (lambda: r_squared(FRAME, "c"), "y="),
        (lambda: r_squared(FRAME.corr(), "b"), "correlations="),
        (lambda: r_squared(FRAME), "either X and y"),
        (lambda: r_squared(FRAME, pd.Series([1, 2, 3], [1, 2, 3])), "by label"),
        (lambda: r_squared(FRAME, [1, 2, 3], groups={"g": ["c"]}), "unknown"),
        (lambda: r_squared(FRAME, [1, 2, 3], groups={"g": "a", "h": "a"}), "in 'g' and in 'h'"),
        (lambda: r_squared(FRAME, [1, 2, 3], groups={"b": "a"}), "rename"),
        (lambda: r_squared(correlations=[[1, 0], [0.5, 1]]), "symmetric"),
        (lambda: r_squared(correlations=[[1, 1.2], [1.2, 1]]), "negative eigenvalue"),
        (lambda: nearest_neighbours(FRAME, [0, 1, 0], [[1]], [0]), "2 features"),
        (lambda: nearest_neighbours(FRAME, [0, 1, 0], FRAME[["a"]], [0] * 3), "column 'b'"),
        (lambda: nearest_neighbours(FRAME, [0, None, 0], [[1, 1]], [0]), "row 1 of y"),
        (lambda: nearest_neighbours(FRAME, [0, 1, 0], [[1, 1]], [np.nan]), "row 0 of y_test"),
        (lambda: nearest_neighbours(FRAME, [0, 1, 0], [[1, 1]], ["0"]), "none is in both"),
        (lambda: nearest_neighbours(FRAME, [0, 1, 0], [[1, np.nan]], [0]), "X_test"),
        (lambda: nearest_neighbours(FRAME, [0, 1, 0], [[1, 1]], [0], k=0), "k must"),
        (lambda: travelling_salesman([[0, 1, 2], [1, 0, 3]]), "square"),
        (lambda: travelling_salesman([[0, -1], [1, 0]]), "from 0 to 1 is -1"),
        (lambda: travelling_salesman([[0, np.inf], [1, 0]]), "for 0 and 1 is inf"),
        (lambda: travelling_salesman([[0, 1], [1, 0]], "home"), "depot="),
        (lambda: travelling_salesman(FRAME), "same labels"),
        (lambda: ownership({("A", "T"): 60, ("B", "T"): 41}, "T"), "101%"),
        (lambda: ownership({("A", "T"): 0.6, ("B", "T"): 0.6}, "T"), "120%"),
        (lambda: ownership({("A", "T"): np.nan}, "T"), "'A' in 'T' is nan"),
        (lambda: ownership({("A", "T"): 50}, "T"), "50.00% of 'T'"),
        (lambda: ownership({("H", "T"): 60, ("A", "H"): 10}, "T"), "do not control 'H'"),
        (lambda: ownership({("H", "T"): 60, ("A", "H"): 0.9}, "T"), "one unit"),
        (lambda: ownership({("H", "T"): 60, ("T", "H"): 60}, "T"), "no ultimate owner"),
        (lambda: ownership({("A", "T"): 60}, "t"), "nobody holds"),
        (lambda: ownership({"AT": 60}, "T"), "a holder and a company"),
        (lambda: ownership(pd.Series([30, 30], [("A", "T")] * 2), "T"), "twice"),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, message):
    with pytest.raises(cgt.GameError, match=message):
        build()


def test_a_column_of_journeys_counts_each_once():
    game = cgt.games.attribution(pd.Series(["a > b", "a"]))
    assert cgt.shapley_value(game).to_dict() == {"a": 1.5, "b": 0.5}
    with pytest.raises(cgt.GameError, match="may not be one channel"):
        cgt.games.attribution(["['a']", "['b']"])
