"""The tabu search, against every partition of a few players and against planted answers."""

import math
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import cgt
from cgt.base import rows_of
from cgt.engine import all_partitions, search_partitions
from cgt.engine.partitions.links import Links


def inside(weights):
    return lambda rows: ((rows @ weights) * rows).sum(axis=1)


def meets(labels, together, apart):
    return all(len(set(labels[list(group)])) == 1 for group in together) and all(
        labels[i] != labels[j] for group in apart for i, j in combinations(group, 2)
    )


@pytest.mark.parametrize("kind", ["pairs", "table"])
@given(st.integers(0, 9999), st.integers(2, 7), st.integers(1, 3), st.integers(0, 6), st.data())
def test_a_few_players_get_their_best_feasible_partition(kind, seed, n, least, more, data):
    assume(-(-n // (least + more)) <= n // least)
    rng, groups = (
        np.random.default_rng(seed),
        st.sets(st.integers(0, n - 1), min_size=2, max_size=3),
    )
    together, apart = (data.draw(st.lists(groups, max_size=1)) for _ in range(2))
    assume(not (together and apart and len(together[0] & apart[0]) > 1))
    weights = rng.normal(size=(n, n)) * 10.0 ** rng.integers(-9, 9)
    table = inside(weights)(rows_of(np.arange(1 << n), n))
    if kind == "table":
        table = np.where(rng.random(1 << n) < 0.1, -np.inf, rng.permutation(table))
    worths = weights if kind == "pairs" else lambda rows: table[rows @ (1 << np.arange(n))]
    feasible = [
        table[np.unique(masks)].sum()
        for masks in all_partitions(n, least=least, most=least + more)
        if meets(masks, together, apart)
    ]
    best = max(feasible, default=-math.inf)
    options = {"sizes": (least, least + more), "together": together, "apart": apart}
    found = search_partitions(worths, n, bound=best, patience=60, **options)
    assert all(least <= size <= least + more for size in found.blocks.sizes)
    assert found.welfare == pytest.approx(best, rel=1e-9, abs=0)
    if best > -math.inf:
        assert meets(found.labels, together, apart)
        assert found.welfare == pytest.approx(table[found.blocks.masks].sum(), rel=1e-9, abs=0)


@pytest.mark.parametrize("is_dense", [True, False])
@pytest.mark.parametrize("sizes", [None, (5, 5)])
def test_a_planted_partition_is_found_region_by_region(is_dense, sizes):
    rng = np.random.default_rng(0)
    planted = rng.permutation(400) // 5
    same = planted[:, None] == planted
    weights = np.where(same, rng.uniform(1, 2, same.shape), -1.0 * (rng.random(same.shape) < 0.02))
    with patch.object(Links, "is_dense", is_dense):
        found = search_partitions(weights, 400, sizes=sizes, bound=weights[same].sum())
    assert found.is_optimal and (found.labels[:, None] == found.labels)[same].all()


def test_the_same_arguments_give_the_same_partition_and_a_start_is_never_made_worse():
    weights = np.random.default_rng(1).normal(size=(40, 40))
    for worths in (weights, inside(weights)):
        first, again = (search_partitions(worths, 40, sizes=(1, 3), patience=1) for _ in range(2))
        later = search_partitions(worths, 40, sizes=(1, 3), start=first.labels, patience=0, seed=5)
        assert list(first.blocks) == list(again.blocks) and later.welfare >= first.welfare
        assert first.bound == math.inf


def test_a_noisy_function_does_not_keep_a_walk_going():
    rng = np.random.default_rng(0)
    assert search_partitions(lambda rows: rng.random(len(rows)), 6, patience=2).welfare > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": (3, 3)}, "cannot be split"),
        ({"sizes": (2, 2), "start": [0, 0, 0, 1]}, "start must give"),
        ({"together": [(0, 1)], "apart": [(1, 0)]}, "both together and apart"),
        ({"start": [0, 1]}, "start must give"),
        ({"worths": np.ones((3, 3))}, "finite matrix"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(cgt.GameError, match=message):
        search_partitions(**{"worths": np.ones((4, 4)), "n": 4, **options})
