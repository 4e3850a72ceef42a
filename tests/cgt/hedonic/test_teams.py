"""Optimal partitions under constraints and time limits, and games that stay sparse."""

import math
import pickle
import tracemalloc
from contextlib import nullcontext
from functools import cache
from itertools import combinations
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

import cgt
from cgt import hedonic
from cgt.engine.partitions.links import Links
from cgt.engine.partitions.local_search import _Search
from tests.cgt.hedonic.definitions import MOVES, deviations, partitions


@st.composite
def cases(draw, models=("additive", "fractional", "function")):
    n, least, more = draw(st.integers(2, 6)), draw(st.integers(1, 3)), draw(st.integers(0, 5))
    most = min(least + more, n)
    assume(least <= most and -(-n // most) <= n // least)
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    values = rng.integers(-4, 5, (n, n)) * (rng.random((n, n)) < 0.7) * 60
    model, scale = draw(st.sampled_from(models)), draw(st.sampled_from([1, 0.001, 1e40]))

    @cache
    def u(i, block):
        total = int(values[i, list(block)].sum())
        return {"additive": total, "fractional": total // len(block)}.get(model, abs(total) % 420)

    if model == "function":
        return hedonic.from_function(lambda i, S: u(i, S) * scale, n), u, scale, (least, most)
    return getattr(hedonic, model)(sparse.coo_array(values * scale)), u, scale, (least, most)


@pytest.mark.parametrize("objective", ["utilitarian", "egalitarian"])
@pytest.mark.parametrize("search", ["proof", "proof in time", "no list"])
@given(cases(), st.data())
def test_the_answer_is_feasible_and_its_bound_is_a_bound(objective, search, case, data):
    game, u, scale, sizes = case
    groups = st.lists(st.sets(st.sampled_from(game.players), min_size=2, max_size=3), max_size=1)
    together, apart = data.draw(groups), data.draw(groups)

    def score(partition):
        utilities = [u(i, block) for block in partition for i in block]
        fairness = min(utilities), -utilities.count(min(utilities))
        return (*fairness * (objective == "egalitarian"), sum(utilities))

    scores = {
        p: score(p)
        for p in partitions(game.n, *sizes)
        if all(any(group <= block for block in p) for group in together)
        and all(len(group & block) < 2 for group in apart for block in p)
    }
    options = {"sizes": sizes, "together": together, "apart": apart, "objective": objective}
    unlisted = patch.multiple("cgt.hedonic.optimum", _SEATS_A_SECOND=0, _PATIENCE=2)
    refusal = cgt.GameError if search == "no list" else cgt.UndefinedError
    outcome = nullcontext() if scores else pytest.raises(refusal)
    with unlisted if search == "no list" else nullcontext(), outcome:
        limit = None if search == "proof" else 600
        found = hedonic.optimal_partition(game, time_limit=limit, **options)
    if scores:
        best = max(scores.values())
        assert found.structure in scores and found.bound / scale >= best[0] - 1e-6
        assert found.is_optimal or search == "no list"
        if found.is_optimal:
            assert scores[found.structure] == best
            assert found.bound / scale == pytest.approx(best[0], abs=1e-6)


@pytest.mark.parametrize("concept", [*MOVES, "swap"])
@given(cases(["additive", "fractional"]), st.integers(0, 999))
def test_sparse_games_have_the_deviations_of_the_definitions(concept, case, pick):
    game, u, _, sizes = case
    with patch.object(Links, "is_dense", False):
        game = type(game)(game.players, game.links)
    admissible = partitions(game.n, *sizes)
    stable = [p for p in admissible if not any(deviations(u, p, concept, *sizes, ()))]
    for partition in (admissible[pick % len(admissible)], *stable[:2]):
        verdict = hedonic.is_stable(game, partition, concept, sizes=sizes)
        assert verdict.holds == (partition in stable)
    with nullcontext() if stable else pytest.raises(cgt.UndefinedError):
        found = hedonic.stable_partition(game, concept, sizes=sizes)
        assert found.structure in stable


def signed_network(n, links):
    rng = np.random.default_rng(0)
    upper = sparse.coo_array(
        (rng.choice([-1.0, 1], links), rng.integers(n, size=(2, links))), (n, n)
    )
    return (upper + upper.T).tocsr()


@pytest.mark.parametrize("concept", ["nash", "individual"])
def test_memory_follows_the_links(concept):
    values = signed_network(20_000, 100_000)
    hedonic.stable_partition(hedonic.additive(values), concept)  # the compiler takes memory too
    tracemalloc.start()
    found = hedonic.stable_partition(game := hedonic.additive(values), concept)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * values.nnz and hedonic.is_stable(game, found, concept)
    teams = found.to_pandas()["team"].to_numpy()
    values.setdiag(0)
    offers = values @ sparse.csr_array((np.ones(game.n), (np.arange(game.n), teams)))
    assert (offers[np.arange(game.n), teams] >= offers.max(axis=1).toarray().ravel()).all()


@pytest.mark.parametrize(("n", "sizes", "teams"), [(128, (4, 4), 32), (30, (7, 8), 4)])
def test_planted_teams_are_recovered_and_meet_the_bound(n, sizes, teams):
    rng = np.random.default_rng(n)
    planted = rng.permutation(n) % teams
    same = planted[:, None] == planted
    values = np.where(same, rng.uniform(1, 3, (n, n)), rng.uniform(-2, 0, (n, n)))
    found = hedonic.optimal_partition(hedonic.additive(values), sizes=sizes, time_limit=60)
    assert found.is_optimal and found.bound == found.welfare == pytest.approx(values[same].sum())
    with pytest.raises(cgt.TooLargeError, match="pass time_limit="):
        hedonic.optimal_partition(hedonic.additive(values), sizes=sizes)


@pytest.mark.parametrize("scale", [1, 0.25])
def test_the_bound_gives_each_player_its_best_averaged_pairs(scale):
    values = survey_of(61, 1).values * scale
    total = np.sort(values + values.T)[:, -4:].sum() / 2
    found = hedonic.optimal_partition(hedonic.additive(values), sizes=(4, 5), time_limit=0.2)
    assert found.bound == (math.floor(total) if scale == 1 else total)


def test_the_worst_off_is_raised_in_a_class_too_large_to_list():
    rng = np.random.default_rng(0)
    planted = rng.permutation(30) % 3
    values = np.where(planted[:, None] == planted, 1, rng.choice([-3, 5], (30, 30), p=[0.9, 0.1]))
    options = {"sizes": (10, 10), "time_limit": 60, "apart": [np.unique(planted, True)[1]]}
    with patch("cgt.hedonic.optimum._PATIENCE", 1):
        found = hedonic.optimal_partition(
            hedonic.additive(values), objective="egalitarian", **options
        )
    assert 10 <= min(found.utilities) <= found.bound < math.inf and not found.is_optimal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"together": ["AB"]}, "unknown player 'AB'"),
        ({"together": ["A", "B"]}, "groups of two players or more"),
        ({"apart": {"A": "B"}}, "groups of two players or more"),
        ({"together": [("A", "B")], "apart": [("B", "A")]}, r"\{A, B\} must be apart, but"),
        ({"together": [("A", "B"), ("B", "C")], "apart": [("A", "C")]}, r"\{A, C\} must be apart"),
        ({"together": [("A", "B"), ("B", "C")], "sizes": (2, 2)}, "at most 2 players"),
        ({"apart": [list("ABCD")], "sizes": (2, 2)}, "at most 3 blocks"),
        (
            {
                "together": combinations("AB", 2),
                "apart": [("A", p) for p in "CDEF"],
                "sizes": (3, 3),
            },
            "no partition meets",
        ),
        ({"objective": "fair"}, "objective must be one of"),
    ],
)
def test_constraints_that_cannot_hold_are_named(options, message):
    game = hedonic.additive(np.ones((6, 6)), players="ABCDEF")
    with pytest.raises(cgt.GameError, match=message):
        hedonic.optimal_partition(game, **options)


def survey_of(n, seed):
    """Three choices each, mostly within circles of six. The last three never answered."""
    rng, values = np.random.default_rng(seed), np.zeros((n, n))
    for i in range(n - 3):
        odds = np.where(np.arange(n) // 6 == i // 6, 12.0, 1) * (np.arange(n) != i)
        values[i, rng.choice(n, 3, replace=False, p=odds / odds.sum())] = 3, 2, 1
    return hedonic.additive(values)


@pytest.mark.parametrize("concept", ["nash", "swap", "core", ["nash", "swap"]])
@pytest.mark.parametrize("rules", [{}, {"together": [(0, 35)], "apart": [(1, 2, 3)]}])
def test_stable_teams_are_good_teams(concept, rules):
    game, limits = survey_of(36, 0), {"sizes": (3, 4), **rules}
    best = hedonic.optimal_partition(game, **limits)
    for seed in range(4):
        found = hedonic.stable_partition(game, concept, seed=seed, time_limit=None, **limits)
        assert found.welfare > 0.7 * best.welfare
        assert hedonic.is_stable(game, found.to_pandas(), concept, **limits)


def test_a_slow_start_that_fits_the_time_limit_gives_the_same_teams():
    game, limits, walk, walks = survey_of(36, 0), {"sizes": (3, 4)}, _Search._walk, []
    with (
        patch.object(_Search, "_walk", lambda *args: walks.append(1) or walk(*args)),
        patch("cgt.base.deadline.time", SimpleNamespace(monotonic=lambda: len(walks))),
    ):
        unhurried = hedonic.stable_partition(game, "nash", time_limit=None, **limits)
        limit = 2 * len(walks) + 1
        assert hedonic.stable_partition(game, "nash", time_limit=limit, **limits) == unhurried


def test_a_verdict_says_when_no_move_is_allowed():
    game, threes = survey_of(9, 0), np.arange(9).reshape(3, 3)
    for limits in ({"sizes": (3, 4)}, {"sizes": (2, 3)}, {"together": threes}):
        verdict = hedonic.is_stable(game, threes, "nash", **limits)
        assert verdict and "allow no move" in verdict.reason
    assert not hedonic.is_stable(hedonic.additive(np.zeros((9, 9))), threes, "nash").reason


@pytest.mark.parametrize("seats_a_second", [0, 1e6])
def test_the_fewest_are_left_at_a_minimum_that_cannot_rise(seats_a_second):
    game = hedonic.additive({"A": {"B": 9, "C": 1}, "B": {"D": 1}, "C": {"A": 1}})
    assert hedonic.optimal_partition(game, sizes=2).welfare == 9
    with patch("cgt.hedonic.optimum._SEATS_A_SECOND", seats_a_second):
        fair = hedonic.optimal_partition(game, sizes=(2, 2), objective="egalitarian", time_limit=60)
    assert fair.utilities.to_dict() == {"A": 1, "B": 1, "C": 1, "D": 0}


def test_a_frame_has_each_players_team():
    best = hedonic.optimal_partition(hedonic.additive({"A": {"C": 1, "B": -1}, "B": {}, "C": {}}))
    assert best.to_pandas().to_dict("list") == {"utilities": [1, 0, 0], "team": [0, 1, 0]}


@pytest.mark.parametrize("concept", ["nash", "core", ["individual", "nash"]])
def test_out_of_time_the_error_has_the_best_partition_and_counts_its_deviators(concept):
    rankings = {"a": ["b", "c"], "b": ["c", "a"], "c": ["a", "b"]} | {i: [i] for i in range(10)}
    game = hedonic.from_rankings(rankings)
    with (
        patch("cgt.hedonic.solutions._SECONDS_TO_COUNT", 60),
        pytest.raises(cgt.TimeLimitError, match="of the 13 players would leave") as caught,
    ):
        hedonic.stable_partition(game, concept, time_limit=0.5)
    best = pickle.loads(pickle.dumps(caught.value)).best
    home = {i: block for block in best.structure for i in block}
    if "nash" in concept:
        gains = {
            i for i in home for S in home.values() if game.utility(i, S | {i}) > best.utilities[i]
        }
    else:
        pairs = combinations("abc", 2)
        gains = {
            i for S in pairs if all(game.utility(j, S) > best.utilities[j] for j in S) for i in S
        }
    assert best.would_leave == len(gains) > 0
