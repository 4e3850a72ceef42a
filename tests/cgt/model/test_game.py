import pickle
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from cgt import Game, GameError
from cgt.testing import games


def test_the_three_orders():
    subsets = [s for k in range(5) for s in combinations(range(4), k)]
    game = Game.from_dict({s: sum(2**i for i in s) for s in subsets})
    assert list(game.to_vector(order="bitmask")) == list(range(16))
    assert list(game.to_vector(order="size")) == [game(s) for s in subsets]
    assert list(game.to_vector(order="dictionary")) == [game(s) for s in sorted(subsets)]


@given(games(), st.sampled_from(["bitmask", "size", "dictionary"]), st.integers(0, 1))
def test_vectors_round_trip_with_or_without_the_empty_coalition(game, order, start):
    copy = Game.from_vector(game.to_vector(order=order)[start:], order=order)
    assert np.array_equal(copy.to_vector(order="bitmask"), game.to_vector(order="bitmask"))


def test_a_game_copies_its_input_and_cannot_be_changed():
    values = np.array([0.0, 1, 2, 4])
    game = Game.from_vector(values, order="bitmask", kind="cost")
    cgt.prenucleolus(game)
    assert list(values) == [0, 1, 2, 4] and values.flags.writeable
    values[3] = 9
    for copy in (game, pickle.loads(pickle.dumps(game))):
        assert copy([0, 1]) == 4
        with pytest.raises(ValueError, match="read-only"):
            copy.to_vector(order="bitmask")[1] = 5
    with pytest.raises(AttributeError):
        game.kind = "profit"


def test_dicts_as_users_write_them():
    game = Game.from_dict({(): 0, "Ann": 1, ("Bo",): 2, frozenset(["Bo", "Ann"]): 5})
    assert game.players == ("Ann", "Bo") and game("Bo") == 2 and game({"Ann", "Bo"}) == 5
    assert Game.from_dict({(2, 1): 3}, default=1).players == (1, 2)
    assert Game.from_dict({"A": 3}, players="ABC", default=1)(["B", "C"]) == 1


def test_worths_stay_exact():
    values = [0.1, Decimal("0.30000000000000000001"), Fraction(1, 3), 10**20 + 1, "8/3", 5, 7]
    expected = [0, Fraction(1, 10), *map(Fraction, values[1:])]
    by_mask = Game.from_function(lambda s: values[sum(2**i for i in s) - 1], 3, empty="zero")
    by_dict = Game.from_dict({by_mask.decode(k + 1): v for k, v in enumerate(values)})
    for game in (Game.from_vector(values, order="bitmask"), by_mask, by_dict, 1 * by_dict):
        assert list(game.to_vector(order="bitmask", exact=True)) == expected
    mixed = Game.from_vector([0.5, 2**60 + 1, 1], order="bitmask")
    assert mixed.to_vector(order="bitmask", exact=True)[2] == 2**60 + 1
    single = Game.from_vector(np.array([0.1], dtype=np.float32), order="size")
    assert single.to_vector(order="size", exact=True)[1] == Fraction(1, 10)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Game.from_vector([1, np.nan, 3], order="size"), "entry 1 .* nan"),
        (lambda: Game.from_vector([1, "two", 3], order="size"), "'two'"),
        (lambda: Game.from_vector([1, None, 3], order="size"), "None"),
        (lambda: Game.from_vector([1, 2j, 3], order="size"), "not a finite number"),
        (lambda: Game.from_vector([1, 2, 3, 4, 5], order="size"), "has 5"),
        (lambda: Game.from_vector(range(2**34), order="size"), "at most 30"),
        (lambda: Game.from_vector([], order="size"), "has 0"),
        (lambda: Game.from_vector([[1, 2], [3, 4]], order="size"), "flat"),
        (lambda: Game.from_vector([1, 2, 3, 4], order="size"), "empty coalition.*subtract"),
        (lambda: Game.from_vector([1, 2, 3], order="lex"), "order must be"),
        (lambda: Game.from_vector([1, 2, 3], order="size", players="ABC"), "not 3"),
        (lambda: Game.from_vector([1, 2, 3], order="size", players="AA"), "twice"),
        (lambda: Game.from_vector([1, 2, 3], order="size", kind="loss"), "kind must be"),
        (lambda: Game.from_dict({"A": 1, "B": 2}), r"\{A, B\} is missing"),
        (lambda: Game.from_dict({("A", "B"): 1, ("B", "A"): 2}, default=0), "listed twice"),
        (lambda: Game.from_dict({"A": 1, "C": 2}, players="AB"), "unknown player 'C'"),
        (lambda: Game.from_dict({"A": 1, "B": 1, "AB": 3}, default=0), "player or a coalition"),
        (lambda: Game.from_dict({"A": np.inf}), r"worth of \{A\}"),
        (lambda: Game.from_dict({}), "at least one player"),
        (lambda: Game.from_dict({tuple(range(50)): 1}, default=0), "at most 30"),
        (lambda: Game.from_function(len, 2)([True, False]), "labels"),
        (lambda: Game.from_function(len, 2)([0, 0]), "twice"),
        (
            lambda: Game.from_function(lambda s: 1 / (len(s) - 2), "AB", empty="zero").tabulate(),
            r"\{A, B\}",
        ),
        (lambda: Game.from_function(lambda s: np.nan, "AB").tabulate(), r"\{A\} is nan"),
        (lambda: Game.from_function(lambda s: [1, 2], "AB").tabulate(), "one worth"),
        (lambda: Game.from_function(np.sum, 3, vectorized=True).tabulate(), "one worth"),
        (lambda: cgt.games.random_uniform(45), "at most 30"),
        (lambda: cgt.games.random_ndcs(3, seed="x"), "seed"),
        (lambda: cgt.shapley_value([0, 1, 2, 3]), "from_vector"),
        (lambda: Game.from_function(len, 2) + Game.from_function(len, 3), "differ"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(GameError, match=cause):
        build()


@pytest.mark.parametrize(
    "concept",
    [
        cgt.shapley_value,
        cgt.nucleolus,
        cgt.least_core,
        lambda game: cgt.nucleolus(game, exact=True),
        lambda game: cgt.banzhaf_value(game, normalize=True),
        lambda game: cgt.core(game).bounds(),
    ],
)
def test_a_function_is_asked_once_about_each_coalition(concept):
    asked = []
    concept(Game.from_function(lambda s: asked.append(s) or len(s) ** 2, "CAB"))
    assert sorted(asked) == sorted(s for k in range(4) for s in combinations("CAB", k))


def test_a_vectorized_function_gets_bounded_batches():
    heights = []
    game = Game.from_function(
        lambda rows: heights.append(len(rows)) or rows.sum(1), 16, vectorized=True
    )
    assert list(cgt.shapley_value(game)) == pytest.approx([1] * 16)
    assert sum(heights) == 2**16 and max(heights) <= 2**14


def test_tabulate_in_parallel():
    table = Game.from_function(sum, 5).tabulate(n_jobs=2)
    assert list(cgt.shapley_value(table)) == pytest.approx(range(5))


def test_sums_match_players_by_label():
    first = Game.from_dict({"A": 1, "B": 2, ("A", "B"): 4})
    second = Game.from_dict({"B": 10, "A": 20, ("A", "B"): 50})
    assert list((np.float64(2) * first - second).to_vector(order="size")) == [0, -18, -6, -42]
    large = cgt.games.airport(range(1, 61))
    assert list(cgt.shapley_value(large + 2 * large)) == pytest.approx(
        list(3 * cgt.shapley_value(large))
    )


def test_random_games_follow_their_seed_and_distribution():
    first, second = (cgt.games.random_ndcs(14, seed=1).to_vector(order="bitmask") for _ in range(2))
    sizes = np.bitwise_count(np.arange(1, 2**14)).astype(float)
    standard = (first[1:] - sizes) / np.sqrt(sizes)
    assert np.array_equal(first, second) and abs(standard.mean()) < 0.03
    assert standard.std() == pytest.approx(1, abs=0.03)
    uniform = pd.Series(cgt.games.random_uniform(14, seed=1).to_vector(order="bitmask"))
    assert uniform.between(0, 1).all() and uniform.mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("n", [3, 9, 17])
def test_a_function_gets_each_coalition_once_in_player_order(n):
    players, asked = [(k, "x") for k in range(n, 0, -1)], []
    table = Game.from_function(
        lambda members: asked.append(members) or len(asked), players, empty="zero"
    )
    assert list(table.to_vector(order="bitmask")) == list(range(1 << n))
    for mask in range(1, 1 << n, 7):
        assert asked[mask - 1] == tuple(p for i, p in enumerate(players) if mask >> i & 1)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: Game({"A": 6, "B": 12, ("A", "B"): 20}), "from_dict"),
        (lambda: cgt.read_game(pd.DataFrame({"a": [1]})), "from_frame"),
        (lambda: cgt.games.weighted_voting(pd.DataFrame({"a": [1, 2]}), 2), "one column"),
        (lambda: cgt.nucleolus(cgt.ocf.threshold_task_game([1], [(1, 1)])), "cgt.ocf"),
        (lambda: cgt.weighted_voting, "cgt.games.weighted_voting"),
    ],
)
def test_a_newcomer_is_sent_to_the_right_function(mistake, advice):
    with pytest.raises((GameError, AttributeError), match=advice):
        mistake()


def test_a_dict_of_flags_is_not_read_by_its_keys():
    with pytest.raises(cgt.GameError, match="False ones"):
        cgt.Game.from_function(len, "AB")({"A": True, "B": False})
