import pickle

import numpy as np
import pytest
from hypothesis import given

import cgt
from cgt.engine.partitions import search as partition_search
from cgt.testing import games
from tests.partitions import all_partitions, members


def table(worths, **options):
    return cgt.Game.from_vector(worths, order="bitmask", **options)


def family(name, n, seed=0):
    rng, sizes = np.random.default_rng(seed), members(n).sum(axis=1)
    return {
        "uniform": rng.random(2**n) * (sizes > 0),
        "sized uniform": rng.random(2**n) * sizes,
        "ndcs": rng.normal(sizes, np.sqrt(sizes)),
        "majority": 1.0 * (sizes > n / 2),
        "thirds": sizes // 3,
        "zero": 0 * sizes,
        "negative": -rng.random(2**n) * sizes,
        "cents": members(n) @ (rng.integers(1, 999, n) / 100),
        "binary": rng.integers(0, 2, 2**n) * (sizes > 1),
    }[name]


NAMES = (
    "uniform",
    "sized uniform",
    "ndcs",
    "majority",
    "thirds",
    "zero",
    "negative",
    "cents",
    "binary",
)


def assert_is_partition(result, game):
    assert sorted(player for block in result.structure for player in block) == sorted(game.players)
    assert result.welfare == pytest.approx(sum(map(game, result.structure)), rel=1e-12, abs=0)


@given(games(max_players=6, kind=None))
def test_the_optimum_equals_brute_force(game):
    worths, result = game.to_vector(order="bitmask"), cgt.optimal_structure(game)
    best = max if game.kind == "profit" else min
    assert_is_partition(result, game)
    assert result.welfare == best(worths[p].sum() for p in all_partitions(2**game.n - 1))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", ["profit", "cost"])
def test_the_search_agrees_with_dynamic_programming(name, kind):
    game = table(family(name, 15), kind=kind)
    result = cgt.optimal_structure(game)
    cover = cgt.engine.superadditive_cover_table(game.sign * game.to_vector(order="bitmask"))
    assert_is_partition(result, game)
    assert result.welfare == pytest.approx(game.sign * cover[-1], rel=1e-13)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [1, 2, 5, 9])
def test_the_search_is_right_with_any_prices_and_any_pauses(name, n, monkeypatch):
    monkeypatch.setattr(partition_search, "_STEPS_A_CALL", 50)
    worths, prices = family(name, n, seed=n), np.random.default_rng(n).normal(size=n)
    blocks = partition_search.partition_by_slack(worths, prices, steps=10**9)
    assert blocks.sum() == np.bitwise_or.reduce(blocks) == 2**n - 1
    assert worths[blocks].sum() == pytest.approx(cgt.engine.superadditive_cover_table(worths)[-1])


def test_the_search_gives_up_when_its_steps_run_out():
    assert partition_search.partition_by_slack(family("thirds", 10), np.ones(10) / 3, 100) is None


@pytest.mark.parametrize("n", [6, 16])
def test_the_structure_survives_scaling_shifts_and_outliers(n):
    worths = family("ndcs", n)
    expected = cgt.optimal_structure(table(worths))
    outlier = worths.copy()
    outlier[np.argmin(worths)] = -1e9
    shifted = worths + members(n) @ (1e8 * np.arange(1, n + 1))
    for changed in (1e-12 * worths, 1e18 * worths, shifted, outlier):
        result = cgt.optimal_structure(table(changed))
        assert (result.structure, result.method) == (expected.structure, expected.method)
    assert ("search" in expected.method) == (n == 16)


def test_labels_costs_and_pickling():
    costs = {"A": 4, "B": 4, "C": 1, ("A", "B"): 5}
    result = cgt.optimal_structure(cgt.Game.from_dict(costs, default=9, kind="cost"))
    assert (result.structure, result.welfare) == ((frozenset("AB"), frozenset("C")), 6)
    assert pickle.loads(pickle.dumps(result)) == result


def test_bad_input_is_refused_before_any_worth_is_asked_for():
    with pytest.raises(cgt.TooLargeError, match="26 players"):
        cgt.optimal_structure(cgt.Game(27))
    with pytest.raises(cgt.GameError, match=r"cgt\.Game"):
        cgt.optimal_structure([0, 1, 1, 3])
