"""Each search for a partition ends within its limit and a second, on a hard and large input."""

import time
from contextlib import suppress
from functools import cache, partial
from itertools import count

import numpy as np
import pytest
from scipy import sparse

import cgt
from cgt import hedonic
from cgt.base import subset_sums
from cgt.engine.partitions import structure_search
from tests.timing import in_time

LIMIT = 0.5


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def slowly(*arguments):
    until = time.process_time() + 1e-3
    while time.process_time() < until:
        pass
    return hash(arguments) % 1000 * len(arguments[-1])


def network(n):
    ends = np.random.default_rng(0).integers(n, size=(2, 5 * n))
    return hedonic.additive(sparse.coo_array((normal(5 * n), ends), (n, n)))


def table(n):
    sizes = np.bitwise_count(np.arange(1 << n)).astype(float)
    return cgt.TableGame(sizes // 3 + 0.01 * normal(1 << n) * (sizes > 0), n)


def routes(n):
    rng = np.random.default_rng(0)
    groups = [frozenset(rng.integers(n, size=4).tolist()) for _ in range(40 * n)]
    return cgt.games.listed(dict.fromkeys(range(n), 0) | {S: rng.normal(4) for S in groups})


GAMES = {
    "table": lambda: table(20),
    "list": lambda: routes(500),
    "slow function": lambda: cgt.Game.from_function(slowly, 20),
    "wide function": lambda: cgt.Game.from_function(slowly, 5000),
    "12": lambda: hedonic.additive(normal(12, 12)),
    "20": lambda: hedonic.fractional(normal(20, 20)),
    "100": lambda: hedonic.additive(normal(100, 100)),
    "1000": lambda: hedonic.additive(normal(1000, 1000)),
    "network": lambda: network(50_000),
    "slow utility": lambda: hedonic.from_function(slowly, 60),
}
FOURS = {"sizes": (4, 4)}
EGALITARIAN = partial(hedonic.optimal_partition, objective="egalitarian")


def stable(concept, **options):
    return partial(hedonic.stable_partition, concept=concept, **options)


def check(concept):
    teams = np.arange(100).reshape(-1, 4)
    return partial(hedonic.is_stable, partition=teams, concept=concept, **FOURS)


ANSWERS = [
    ("table", cgt.structure_least_core),
    *((name, cgt.optimal_structure) for name in list(GAMES)[:4]),
    *((name, hedonic.optimal_partition) for name in ("20", "1000", "network")),
    *((name, partial(hedonic.optimal_partition, **FOURS)) for name in list(GAMES)[6:]),
    *((name, partial(EGALITARIAN, **FOURS)) for name in list(GAMES)[6:]),
]
MAY_GIVE_UP = [
    ("slow function", cgt.structure_least_core),
    *((name, stable("nash")) for name in list(GAMES)[7:]),
    *((name, stable("swap", **FOURS)) for name in list(GAMES)[6:]),
    *((name, stable("core", **FOURS)) for name in ("1000", "slow utility")),
    *((name, stable("popular", **FOURS)) for name in ("100", "slow utility")),
    ("network", stable("individual")),
    ("20", stable("pareto")),
    ("100", check("pareto")),
    ("12", partial(hedonic.stable_partitions, concept="pareto")),
    ("12", partial(hedonic.stable_partitions, concept="individually_rational")),
]


@cache
def game_named(name):
    return GAMES[name]()


@pytest.mark.parametrize(("name", "search"), ANSWERS)
def test_a_search_returns_its_best_in_time(name, search):
    game = game_named(name)
    found = in_time(partial(search, game), LIMIT)
    assert sum(map(len, found.structure)) == game.n


@pytest.mark.parametrize(("name", "search"), MAY_GIVE_UP)
def test_a_search_answers_or_gives_up_in_time(name, search):
    game = game_named(name)

    def call(time_limit):
        with suppress(cgt.TimeLimitError):
            search(game, time_limit=time_limit)

    in_time(call, LIMIT)


@pytest.mark.parametrize("programs", [0, 1])
def test_a_stopped_structure_least_core_pays_its_blocks_and_brackets_the_least(
    programs, monkeypatch
):
    game = cgt.TableGame(np.append(0, normal(255) + np.bitwise_count(np.arange(1, 256))), 8)
    least, solve, solved = cgt.structure_least_core(game), structure_search.solve, count()

    def solve_until_late(program, solver):
        if next(solved) == programs:
            raise cgt.TimeLimitError
        return solve(program)

    monkeypatch.setattr(structure_search, "solve", solve_until_late)
    found = cgt.structure_least_core(game, time_limit=600, solver=cgt.engine.default_solver())
    assert least.is_optimal and not found.is_optimal
    assert found.bound - 1e-9 <= least.epsilon <= found.epsilon + 1e-9
    excesses = game.stored() - subset_sums(found.allocation.values)
    assert excesses.max() == pytest.approx(found.epsilon)
    assert excesses[list(map(game.players.mask, found.structure))] == pytest.approx(0, abs=1e-9)
