"""Lists of many players, which HiGHS solves: against the compiled simplex and known answers."""

import tracemalloc
from fractions import Fraction
from itertools import combinations
from unittest import mock

import numpy as np
import pytest

import cgt
from cgt.engine.excess import stages
from cgt.stability.sources import listed

SPARSE = "list, HiGHS interior point"


def teams(n, flavour):
    rng = np.random.default_rng(n)
    drawn = (
        frozenset(rng.choice(n, rng.integers(2, 5), replace=False).tolist()) for _ in range(4 * n)
    )
    groups = [*(frozenset([i]) for i in range(n)), *dict.fromkeys(drawn), frozenset(range(n))]
    sizes = np.array(list(map(len, groups)))
    worths = np.append((sizes**1.2 * rng.random(len(groups)) * (sizes > 1))[:-1], 0.8 * n)
    shift = rng.normal(0, 1e6, n)
    worths = {
        "plain": worths,
        "tied": worths.round(),
        "tiny": worths * 1e-12,
        "shifted": worths + [shift[list(S)].sum() for S in groups],
        "prohibitive": np.where(np.arange(len(groups)) == n, -1e18, worths),
        "huge": np.where(np.arange(len(groups)) == n, 1e12, worths),
    }[flavour]
    return cgt.games.listed(dict(zip(groups, worths, strict=True)), players=range(n))


def ring(n):
    pairs = {(i, (i + 1) % n): 2 for i in range(n)}
    return cgt.games.listed({(i,): 0 for i in range(n)} | pairs | {tuple(range(n)): n - 1})


@pytest.mark.parametrize("flavour", ["plain", "tied", "tiny", "shifted", "prohibitive", "huge"])
@pytest.mark.parametrize("constraints", [None, lambda x: [x[2] == x[3], x[0] >= x[1]]])
def test_both_solvers_give_one_prenucleolus(flavour, constraints):
    game = teams(24, flavour)
    dense = cgt.prenucleolus(game, constraints=constraints)
    with mock.patch.object(stages, "SPARSE_FROM", 1):
        sparse = cgt.prenucleolus(game, constraints=constraints)
    assert (dense.method, sparse.method) == ("list, dual simplex", SPARSE)
    assert sparse.values == pytest.approx(
        dense.values, rel=0, abs=1e-12 * np.abs(dense.values).sum()
    )


def test_a_long_ring_shares_equally():
    game = ring(301)
    least = cgt.least_core(game)
    assert (least.method, least.epsilon) == (SPARSE, pytest.approx(2 / 301))
    assert list(least.certificate.values()) == pytest.approx([0.5] * 301)
    assert cgt.nucleolus(game).values == pytest.approx(300 / 301)


def test_fractions_go_on_from_the_sparse_solver():
    with mock.patch.object(stages, "SPARSE_FROM", 1):
        assert list(cgt.nucleolus(ring(9), exact=True)) == [Fraction(8, 9)] * 9


def test_conflicting_constraints_are_named():
    with pytest.raises(cgt.InfeasibleError, match=r"low.*high"):
        cgt.least_core(ring(151), constraints=lambda x: {"low": x[0] <= 1, "high": x[0] >= 2})


@pytest.mark.parametrize("n", [20, 200])
@pytest.mark.parametrize("per_capita", [False, True])
def test_a_list_that_runs_out_of_time_gives_true_bounds(n, per_capita):
    game, options = (
        teams(n, "plain"),
        {"per_capita": per_capita, "constraints": lambda x: [x[0] >= 3]},
    )
    stopped = cgt.least_core(game, time_limit=0, **options)
    assert not stopped.is_optimal and stopped.allocation[0] >= 3 - 1e-9
    assert stopped.bound <= cgt.least_core(game, **options).epsilon <= stopped.epsilon
    excesses = cgt.excesses(game, stopped.allocation)
    sizes = excesses.index.map(len) if per_capita else 1
    assert (excesses / sizes).max() == pytest.approx(stopped.epsilon)
    with pytest.raises(cgt.TimeLimitError):
        cgt.nucleolus(game, time_limit=0)


@pytest.mark.parametrize("concept", [cgt.nucleolus, cgt.per_capita_nucleolus])
def test_a_sparse_list_agrees_with_the_dense_one(concept):
    game, options = teams(24, "plain"), {"constraints": lambda x: [x[0] >= x[1] + 0.3]}
    with mock.patch.object(stages, "SPARSE_FROM", 1), mock.patch.object(listed, "SPARSE_FROM", 1):
        sparse = concept(game, **options)
    assert sparse.values == pytest.approx(concept(game, **options).values, abs=1e-11)


def test_the_memory_of_a_list_does_not_grow_with_players_times_coalitions():
    n, rng = 200, np.random.default_rng(0)
    pairs = {frozenset(pair): rng.random() for pair in combinations(range(n), 2)}
    game = cgt.games.listed({(i,): 0 for i in range(n)} | pairs | {tuple(range(n)): n})
    cgt.least_core(ring(151))  # imports
    tracemalloc.start()
    cgt.least_core(game)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * n * len(pairs)
