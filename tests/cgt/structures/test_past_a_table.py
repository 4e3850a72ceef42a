import itertools
import math
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import cgt
from cgt.base import Deadline
from cgt.engine import CoalitionList, superadditive_cover_table
from cgt.engine.partitions import columns as partition_columns
from cgt.engine.partitions.table import best_table_partition
from tests.partitions import all_partitions, members

SEEDS, KINDS = st.integers(0, 10**6), st.sampled_from(["profit", "cost"])
STYLES = st.sampled_from(["normal", "whole", "tiny", "huge", "outliers", "forbidden", "mixed"])
FOREVER = 1e6  # seconds: with a limit, small nets do not go by their table


class Countdown(Deadline):
    """Passes when it has been read so often, so that a search stops anywhere and repeatably."""

    def __init__(self, readings):
        self.readings = readings

    @property
    def seconds_left(self):
        self.readings -= 1
        return FOREVER if self.readings >= 0 else 0.0

    def share(self, part):
        return Countdown(part * self.readings)


def numbers(style, count, rng):
    normal, rare = rng.normal(size=count), rng.random(count) < 0.15
    return {
        "normal": normal,
        "whole": np.rint(2 * normal),
        "tiny": 1e-30 * normal,
        "huge": 1e30 * normal,
        "outliers": np.where(rare, 1e9, 1) * normal,
        "forbidden": np.where(rare, -1e18, normal),
        "mixed": 10.0 ** rng.integers(-8, 9, count) * normal,
    }[style]


def random_list(n, style, seed, kind="profit"):
    rng = np.random.default_rng(seed)
    drawn = {tuple(sorted(rng.permutation(n)[: rng.integers(2, 5)])) for _ in range(6 * n)}
    coalitions = sorted(drawn | {(i,) for i in range(n)})
    worths = numbers(style, len(coalitions), rng) * list(map(len, coalitions))
    return cgt.games.listed(zip(coalitions, worths, strict=True), players=n, kind=kind)


def random_graph(n, style, seed, kind="profit"):
    rng, graph = np.random.default_rng(seed), nx.gnp_random_graph(n, 0.8, seed=seed)
    graph.add_edge(0, 0)
    weights = numbers(style, len(graph.edges), rng)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    return cgt.games.induced_subgraph(graph, kind=kind)


def random_net(n, style, seed, kind="profit"):
    rng, rules = np.random.default_rng(seed), []
    for value in numbers(style, 3 * n, rng):
        named, present = rng.permutation(n)[: rng.integers(1, 5)], rng.integers(1, 4)
        rules.append((named[:present], named[present:], value))
    return cgt.games.marginal_contribution_net(rules, players=n, kind=kind)


def random_types(n, style, seed, kind="profit"):
    rng = np.random.default_rng(seed)
    counts = np.unique(rng.integers(0, 3, n), return_counts=True)[1]
    worths = numbers(style, np.prod(counts + 1), rng)
    worths[0] = 0
    return cgt.games.few_types(counts, worths.reshape(counts + 1), kind=kind)


FAMILIES = [random_list, random_graph, random_net, random_types]


def profits(game):
    if not game.capabilities.listed:
        return game.sign * game.to_vector(order="bitmask")
    table = np.full(2**game.n, -np.inf)
    table[list(map(game.players.mask, game.coalitions))] = list(map(game, game.coalitions))
    table[0] = 0
    return np.where(np.isinf(table), table, game.sign * table)


def assert_sound(found, table, optimum):
    """The blocks are a partition of that worth, the bound holds, and a claim of optimality too."""
    masks = found.blocks.sums(1 << np.arange(found.blocks.n))
    assert sorted(found.blocks.members) == list(range(found.blocks.n))
    rounding = 1e-11 * (np.abs(table[masks]).sum() + abs(optimum))
    assert found.welfare == pytest.approx(math.fsum(table[masks]), abs=rounding, rel=0)
    assert found.bound >= max(optimum - rounding, found.welfare)


@pytest.mark.parametrize("family", FAMILIES)
@given(st.integers(1, 7), STYLES, SEEDS, KINDS)
def test_the_optimum_equals_brute_force(family, n, style, seed, kind):
    game = family(n, style, seed, kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition_columns, "_TABLE_UP_TO", 0)
        patch.setattr(partition_columns, "_FULL_TABLE_UP_TO", 0)
        found, table = game.capabilities.best_structure(Deadline(FOREVER)), profits(game)
    assert_sound(found, table, max(math.fsum(table[p]) for p in all_partitions(2**n - 1)))
    assert found.is_optimal


@pytest.mark.parametrize("family", FAMILIES)
@given(st.integers(9, 13), STYLES, SEEDS, KINDS, st.integers(0, 30) | st.integers(0, 1000))
@example(13, "forbidden", 91, "profit", 1)
@example(11, "forbidden", 1022, "profit", 1000)
@example(9, "forbidden", 1052, "profit", 1000)
def test_a_search_is_sound_wherever_it_stops(family, n, style, seed, kind, readings):
    game = family(n, style, seed, kind)
    found, table = game.capabilities.best_structure(Countdown(readings)), profits(game)
    assert_sound(found, table, superadditive_cover_table(table)[-1])


@given(st.sampled_from([3, 9, 15]), STYLES, SEEDS, st.integers(0, 12))
def test_a_tables_search_is_sound_wherever_it_stops(n, style, seed, readings):
    table = numbers(style, 2**n, np.random.default_rng(seed)) * members(n).sum(axis=1)
    found = best_table_partition(table, Countdown(readings))
    assert_sound(found, table, superadditive_cover_table(table)[-1])


@given(STYLES, SEEDS, st.sampled_from([2, 3]))
def test_a_list_needs_no_singletons(style, seed, size):
    rng = np.random.default_rng(seed)
    teams = [S for S in itertools.combinations(range(12), size) if rng.random() < 0.9 / size]
    listed, worths = CoalitionList.of(teams, 12), numbers(style, len(teams), rng)
    table = np.full(2**12, -np.inf)
    table[0], table[listed.sums(1 << np.arange(12))] = 0, worths
    if (optimum := superadditive_cover_table(table)[-1]) == -np.inf:
        with pytest.raises(cgt.InfeasibleError):
            partition_columns.best_listed_partition(listed, worths, Deadline(None))
    else:
        found = partition_columns.best_listed_partition(listed, worths, Deadline(None))
        assert_sound(found, table, optimum)
        assert found.is_optimal


@pytest.mark.parametrize("seed", range(5))
def test_huge_worths_that_only_the_relaxation_can_use_hide_no_small_gain(seed):
    small = random_list(12, "normal", seed)
    worths = {S: small(S) for S in small.coalitions}
    worths |= dict.fromkeys([12, 13, 14], -3e15) | {(12, 13, 14): 0}
    worths |= dict.fromkeys(itertools.combinations([12, 13, 14], 2), 1e15)
    best = cgt.optimal_structure(cgt.games.listed(worths))
    assert best.is_optimal
    assert best.welfare == pytest.approx(superadditive_cover_table(profits(small))[-1], rel=1e-12)


def test_improving_a_few_blocks_at_a_time_keeps_the_optimum(monkeypatch):
    def optima():
        return [cgt.optimal_structure(random_list(45, "normal", k)).welfare for k in range(4)]

    expected = optima()
    monkeypatch.setattr(partition_columns, "_REGIONS_FROM", 0)
    monkeypatch.setattr(partition_columns, "_REGION", 9)
    assert optima() == pytest.approx(expected)


def test_the_karate_clubs_modularity():
    club, pairs = nx.Graph(nx.karate_club_graph().edges), nx.Graph()
    m, d = club.size(), club.degree
    for i, j in itertools.combinations(club, 2):
        pairs.add_edge(i, j, weight=club.has_edge(i, j) / m - d[i] * d[j] / (2 * m * m))
    best = cgt.optimal_structure(cgt.games.induced_subgraph(pairs))
    modularity = best.welfare - sum(degree**2 for _, degree in d) / (4 * m * m)
    assert (round(modularity, 4), len(best.structure), best.is_optimal) == (0.4198, 4, True)
    assert modularity == pytest.approx(nx.community.modularity(club, best.structure))


def test_hundreds_of_players_of_two_types():
    crews = cgt.games.few_types([100, 250], lambda pilots, hands: 7 * (pilots >= 1 and hands >= 3))
    best = cgt.optimal_structure(crews)
    assert (best.welfare, best.bound, best.is_optimal) == (7 * 83, 7 * 83, True)
    assert sum(map(crews, best.structure)) == 7 * 83


@pytest.mark.parametrize("family", FAMILIES)
def test_with_no_time_a_cost_game_gets_a_structure_and_a_lower_bound(family):
    game = family(12, "normal", 1, "cost")
    hurried, best = cgt.optimal_structure(game, time_limit=0), cgt.optimal_structure(game)
    assert hurried.bound < best.bound == best.welfare <= hurried.welfare
    assert (hurried.is_optimal, best.is_optimal) == (False, True)
    assert hurried.welfare == pytest.approx(sum(map(game, hurried.structure)))


@pytest.mark.parametrize("family", FAMILIES)
def test_multiples_shifts_and_savings_keep_the_search(family):
    game = (
        family(28, "whole", 2, "cost")
        if family is not random_graph
        else family(9, "whole", 2, "cost")
    )
    fees = cgt.games.additive(dict.fromkeys(game.players[::-1], 3), kind="cost")
    cost, alone = cgt.optimal_structure(game).welfare, sum(game([i]) for i in game.players)
    for image, welfare in [
        (fees + 2 * game, 2 * cost + 3 * game.n),
        (cgt.savings_game(game), alone - cost),
    ]:
        best = cgt.optimal_structure(image, time_limit=FOREVER)
        assert best.welfare == best.bound == welfare == sum(map(image, best.structure))


def test_cuts_close_the_gap_that_fractions_of_a_car_leave(monkeypatch):
    cars = [S for k in range(4) for S in itertools.combinations(range(13), k + 1)]
    monkeypatch.delattr(partition_columns._Search, "_branch")
    monkeypatch.setattr(partition_columns, "_FULL_TABLE_UP_TO", 0)
    best = cgt.optimal_structure(cgt.games.listed(dict.fromkeys(cars, 10.5), kind="cost"))
    assert (best.welfare, best.is_optimal) == (42, True)


def test_worths_that_were_not_evaluated_leave_no_bound():
    hurried = cgt.optimal_structure(cgt.Game.from_function(len, 20), time_limit=0)
    assert (hurried.welfare, hurried.bound, hurried.is_optimal) == (20, math.inf, False)


def test_a_short_limit_never_waits_for_the_compiler(tmp_path):
    program = """
import sys, cgt, networkx as nx, numpy as np
graph = nx.from_numpy_array(np.random.default_rng(0).normal(size=(80, 80)))
for game in cgt.games.induced_subgraph(graph), cgt.games.random_ndcs(18, seed=0):
    best = cgt.optimal_structure(game, time_limit=0.5)
    assert 0 < best.welfare <= best.bound
assert "numba" not in sys.modules
"""
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "CGT_KERNELS": ""}
    subprocess.run([sys.executable, "-c", program], env=cold, check=True)


def test_additive_hedonic_games_need_no_table():
    circles = np.arange(60) // 6
    values = np.where(circles[:, None] == circles, 1.0, -0.2)
    values += np.random.default_rng(0).uniform(-0.25, 0.25, (60, 60))
    best = cgt.hedonic.optimal_partition(cgt.hedonic.additive(values))
    assert best.structure == tuple(frozenset(range(k, k + 6)) for k in range(0, 60, 6))
