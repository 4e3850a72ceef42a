"""Optimal structures of functions past a table, and of lists that lack singletons."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt

ROUTES = {(1, 2): 10, (3, 4): 12, (2, 3): 7, (1, 4): 9, (1,): 8}


@pytest.mark.parametrize("kind", ["profit", "cost"])
def test_a_function_of_thirty_players_gets_its_planted_structure(kind, monkeypatch):
    monkeypatch.setattr("cgt.structures.optimal._PATIENCE", 0.2)
    club, sign = np.random.default_rng(0).permutation(30) // 5, 1 if kind == "profit" else -1

    def worth(members):
        fellows = np.bincount(club[list(members)], minlength=6)
        return sign * (fellows.max() ** 2 - len(members) if len(members) <= 8 else -math.inf)

    game = cgt.Game.from_function(worth, 30, kind=kind)
    found = cgt.optimal_structure(game, time_limit=600)
    assert (found.welfare, found.bound, found.is_optimal) == (120 * sign, math.inf * sign, False)
    assert sum(map(game, found.structure)) == found.welfare
    with pytest.raises(cgt.TooLargeError, match="Pass time_limit="):
        cgt.optimal_structure(game)


def test_a_list_in_which_most_cannot_go_alone(tmp_path):
    path = tmp_path / "routes.csv"
    path.write_text("route,cost\n1+2,10\n3+4,12\n2+3,7\n1+4,9\n1,8\n")
    for game in (cgt.games.listed(ROUTES, kind="cost"), cgt.read_game(path, missing="infeasible")):
        best = cgt.optimal_structure(game)
        assert (set(best.structure), best.welfare) == ({frozenset({2, 3}), frozenset({1, 4})}, 16)


@given(st.integers(0, 9999), st.integers(3, 10), st.sampled_from([1, 0.01, 1e9]))
def test_set_partitioning_without_singletons_matches_brute_force(seed, n, scale):
    rng = np.random.default_rng(seed)
    groups = [rng.permutation(n)[: rng.integers(1, 5)] for _ in range(rng.integers(n, 5 * n))]
    worths = {int((1 << S).sum()): scale * rng.integers(-9, 30) for S in groups}
    best = {0: 0}
    for mask in range(1, 1 << n):
        fits = (v + best[mask - S] for S, v in worths.items() if S & mask == S and S & mask & -mask)
        best[mask] = max(fits, default=-math.inf)
    listed = {tuple(i for i in range(n) if S >> i & 1): v for S, v in worths.items()}
    if best[mask] == -math.inf:
        with pytest.raises(cgt.GameError, match=r"no partition of the|is in no coalition"):
            cgt.optimal_structure(cgt.games.listed(listed, players=n))
    else:
        found = cgt.optimal_structure(cgt.games.listed(listed, players=n))
        assert found.is_optimal and found.welfare == pytest.approx(best[mask], abs=1e-9 * scale)


@pytest.mark.parametrize("concept", [cgt.nucleolus, cgt.superadditive_cover])
def test_sharing_says_that_it_needs_the_singletons(concept):
    with pytest.raises(cgt.UndefinedError, match="player 2 cannot stand alone, nor can 2 more"):
        concept(cgt.games.listed(ROUTES, kind="cost"))


def test_a_misspelt_name_does_not_pass_for_a_player_who_cannot_go_alone():
    fares = {"Ana": 5, "Ben": 5, ("Ana", "ben"): 7}
    with pytest.raises(cgt.GameError, match="'Ben' and 'ben' look like two spellings"):
        cgt.games.listed(fares, kind="cost")
    assert cgt.games.listed(fares | {"ben": math.inf}, kind="cost").n == 3
