"""Each concept with a time limit ends in time, on a hard and large game of each route."""

from contextlib import suppress
from functools import partial

import networkx as nx
import numpy as np
import pulp
import pytest

import cgt
from benchmarks.model_instances import capacitated_facilities
from docs import route_table
from tests.timing import in_time

LIMIT = 0.2


def signed_graph(n=500):
    graph, rng = nx.gnm_random_graph(n, 5 * n, seed=1), np.random.default_rng(1)
    graph.add_weighted_edges_from([(*edge, rng.normal(0.5)) for edge in graph.edges])
    return cgt.games.induced_subgraph(graph)


def long_list(n=400):
    rng = np.random.default_rng(2)
    worths = {tuple(rng.choice(n, 4, replace=False)): rng.uniform(2, 6) for _ in range(10 * n)}
    return cgt.games.listed(worths | {(i,): 0 for i in range(n)} | {tuple(range(n)): n})


def slow_function():
    return cgt.Game.from_function(lambda members: sum(range(10**4)) * len(members) ** 2, 16)


GAMES = {
    "oracle": signed_graph,
    "list": long_list,
    "table": slow_function,
    "bounds": lambda: cgt.games.from_pulp(capacitated_facilities(40, 3), 40, kind="cost"),
}


@pytest.fixture(scope="module", params=GAMES)
def game(request):
    game = GAMES[request.param]()
    with suppress(cgt.TimeLimitError):  # imports, and compiles the game's own loops
        cgt.least_core(game, time_limit=LIMIT)
    return game


@pytest.mark.parametrize("name", route_table.concepts())
def test_a_concept_ends_within_a_second_of_its_limit(game, name):
    options = {"top": 50} if name == "excesses" else {}
    arguments = route_table.arguments(name, game)
    if name in ("verify_nucleolus", "explain"):
        arguments[0] = cgt.equal_surplus_value(game)

    def call(time_limit):
        with suppress(cgt.TimeLimitError, cgt.TooLargeError, cgt.UndefinedError):
            answer = getattr(cgt, name)(game, *arguments, time_limit=time_limit, **options)
            if name == "core":
                answer.bounds()

    in_time(call, LIMIT)


def test_the_least_core_of_a_signed_graph_of_2000_nodes_has_a_bound_in_time():
    game = signed_graph(2000)
    least = in_time(partial(cgt.least_core, game), 1)
    assert not least.is_optimal and least.bound >= -game(game.players) / 2000 - 1e-9


@pytest.mark.parametrize("concept", [cgt.least_core, cgt.nucleolus])
def test_the_limit_stops_one_coalition_s_hard_integer_program(concept):
    weights = np.random.default_rng(0).integers(100, size=(6, 50))

    def build(problem, member):  # a market-split problem, which branch and bound cannot finish
        chosen = [problem.add_variable(f"x{j}", cat="Binary") for j in range(50)]
        misses = [problem.add_variable(f"miss{k}", 0) for k in range(6)]
        together = pulp.lpSum(member.values()) - (len(member) - 1)
        for row, miss in zip(weights.tolist(), misses, strict=True):
            load = pulp.lpSum(w * x for w, x in zip(row, chosen, strict=True))
            problem += load <= sum(row) // 2
            problem += load + miss >= sum(row) // 2 * together
        problem += pulp.lpSum(misses)

    def call(time_limit):
        with pytest.raises(cgt.TimeLimitError):
            concept(cgt.games.from_pulp(build, 5, kind="cost"), time_limit=time_limit)

    in_time(call, LIMIT)
