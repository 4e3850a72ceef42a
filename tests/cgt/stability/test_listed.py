"""Stability where only some coalitions can form."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from tests.cgt.stability.reference import leximin

ROUTES = cgt.games.listed({"A": 10, "B": 10, "C": 10, ("A", "B"): 12, ("B", "C"): 13}, kind="cost")


@st.composite
def lists(draw):
    """Short lists with many ties, so that stages are degenerate, with or without everyone."""
    n, kind = draw(st.integers(2, 6)), draw(st.sampled_from(["profit", "cost"]))
    teams = st.frozensets(st.integers(0, n - 1), min_size=2)
    gains = draw(st.dictionaries(teams, st.integers(0, 3), max_size=10))
    sign = 1 if kind == "profit" else -1
    worths = {frozenset([i]): 5 + i for i in range(n)}
    worths |= {S: sum(5 + i for i in S) + sign * gain for S, gain in gains.items()}
    return cgt.games.listed(worths, players=range(n), kind=kind)


def best_partition(game, left):
    inside = [S for S in game.coalitions if left and min(left) in S and left >= S]
    return max((game.sign * game(S) + best_partition(game, left - S) for S in inside), default=0)


@given(lists(), st.booleans())
def test_only_listed_coalitions_object(game, exact):
    everyone = frozenset(game.players)
    proper = [S for S in game.coalitions if everyone != S]
    rows = np.array([game.encode(S) for S in proper], dtype=float)
    worths = game.sign * np.array([game(S) for S in proper])
    listed = everyone in game.coalitions
    total = game.sign * game(everyone) if listed else best_partition(game, everyone)
    alone = rows.sum(axis=1) == 1
    for concept, hard in [(cgt.nucleolus, alone), (cgt.prenucleolus, alone & False)]:
        expected = leximin(rows, worths, total, rows[hard], worths[hard])
        x = concept(game, exact=exact)
        assert game.sign * np.asarray(x) == pytest.approx(expected, abs=1e-6)
    epsilon = (worths - rows @ expected).max()
    least = cgt.least_core(game, exact=exact)
    assert least.epsilon == pytest.approx(epsilon, abs=1e-6)
    assert set(least.certificate) <= set(proper)
    assert cgt.excesses(game, x, exact=exact).max() == pytest.approx(least.epsilon, abs=1e-9)
    assert set(cgt.excesses(game, x).index) == set(proper)
    assert (x in cgt.core(game)) == bool(cgt.core(game)) == (least.epsilon <= 0)
    assert (cgt.cost_of_stability(game, exact=exact).subsidy > 0) == (least.epsilon > 0)


@given(lists())
def test_multiples_shifts_and_savings_keep_the_list(game):
    x, alone = cgt.nucleolus(game).values, np.array([game(i) for i in game.players])
    bonus = cgt.games.additive({i: i for i in reversed(game.players)}, kind=game.kind)
    shifted = cgt.nucleolus(bonus + 2 * game, exact=True)
    assert game.align(shifted) == pytest.approx(2 * x + np.arange(game.n))
    assert cgt.nucleolus(cgt.zero_normalized_game(game)).values == pytest.approx(x - alone)
    if game.kind == "cost":
        assert cgt.nucleolus(cgt.savings_game(game)).values == pytest.approx(alone - x)


def test_the_players_share_the_best_structure():
    assert cgt.least_core(ROUTES).epsilon == 0 and cgt.imputations(ROUTES).total == 22
    assert cgt.core(ROUTES).vertices().tolist() == [[9, 3, 10], [10, 2, 10]]
    assert list(cgt.min_norm_least_core(ROUTES)) == pytest.approx([9, 3, 10])
    assert cgt.core(ROUTES).objections([5, 7, 10]) == {frozenset("BC"): 4}


def test_no_table_is_needed():
    worths = {(i,): 0 for i in range(71)} | {(i, (i + 1) % 71): 2 for i in range(71)}
    ring = cgt.games.listed(worths)
    assert cgt.nucleolus(ring).values == pytest.approx(70 / 71)
    assert cgt.cost_of_stability(ring).subsidy == pytest.approx(1)
    assert list(cgt.core(ring).certificate.values()) == pytest.approx([0.5] * 71)


@pytest.mark.parametrize("kind", ["profit", "cost"])
@pytest.mark.parametrize("seed", range(12))
def test_kohlberg_s_criterion_counts_only_the_listed_coalitions(kind, seed):
    rng = np.random.default_rng(seed)
    groups = [S for size in (2, 3) for S in itertools.combinations(range(4), size)]
    worths = dict.fromkeys(range(4), 8) | {
        S: 8 * len(S) + int(rng.integers(-9, 10)) for S in groups if rng.random() < 0.6
    }
    game = cgt.games.listed(worths, kind=kind)
    x = cgt.prenucleolus(game)
    assert cgt.verify_nucleolus(game, cgt.nucleolus(game))
    assert cgt.verify_nucleolus(game, x, over="preimputations")
    moved = x.values + np.array([0.1, -0.1, 0, 0])
    assert not cgt.verify_nucleolus(game, moved, over="preimputations")


@pytest.mark.parametrize("seed", [0, 1, 39])
def test_the_point_of_least_norm_stays_in_a_flat_least_core(seed):
    rng, n = np.random.default_rng(seed), 60
    alone = 1.0 * rng.integers(1, 9, n)
    costs = {(i,): alone[i] for i in range(n)}
    for _ in range(2 * n):
        members = sorted(rng.choice(n, rng.integers(2, n - 2), replace=False).tolist())
        costs[tuple(members)] = round(alone[members].sum() * (1 - 0.2 * rng.random()), 2)
    game = cgt.games.listed(costs | {tuple(range(n)): round(0.98 * alone.sum(), 2)}, kind="cost")
    x = cgt.min_norm_least_core(game)
    assert cgt.excesses(game, x).max() == pytest.approx(cgt.least_core(game).epsilon, abs=1e-9)
    assert x.values.sum() == pytest.approx(game(game.players), abs=1e-10)


@pytest.mark.parametrize("factor", [1, 3])
def test_a_subgame_keeps_the_list(factor):
    fares = {"A": 1, "B": 1, "C": 1, "D": 1, ("A", "B"): "1.2", ("B", "C"): "4/3", ("C", "D"): 1}
    within = cgt.subgame(factor * cgt.games.listed(fares, kind="cost"), ["A", "B", "C"])
    assert set(within.coalitions) == set(map(frozenset, ["A", "B", "C", "AB", "BC"]))
    assert list(cgt.nucleolus(within, exact=True)) == [
        factor * Fraction(k, 15) for k in (14, 4, 15)
    ]


def test_a_list_in_which_most_cannot_stand_alone():
    game = cgt.games.listed({(1, 2): 10, (3, 4): 12, (2, 3): 7, (1, 4): 9, (1,): 8}, kind="cost")
    core = cgt.core(game)
    assert core.check({1: 4, 2: 3, 3: 4, 4: 5})
    assert core.check({1: 8.5, 2: 1, 3: 6, 4: 0.5}).witness == {1}
    for undefined in core.bounds, lambda: cgt.prenucleolus(game):
        with pytest.raises(cgt.UndefinedError, match="without limit"):
            undefined()
    x = cgt.prenucleolus(game, constraints=lambda x: [x[1] >= 4])
    assert list(x) == pytest.approx([4, 3, 4, 5])
