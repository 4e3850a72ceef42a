import itertools
import math
import pickle
from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import pulp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import cgt

ROUTES = {"A": 10, "B": 10, "C": 10, ("A", "B"): 12, ("B", "C"): 13}
INF = math.inf


def entries(game):
    return {coalition: game(coalition) for coalition in game.coalitions}


@pytest.fixture
def routes():
    return cgt.games.listed(ROUTES, kind="cost")


def test_the_routes(routes):
    assert entries(routes) == {frozenset(key): cost for key, cost in ROUTES.items()}
    assert (routes(["A", "C"]), routes([])) == (INF, 0)
    assert cgt.optimal_structure(routes).welfare == routes._grand_worth() == 22
    assert entries(pickle.loads(pickle.dumps(routes))) == entries(routes)


def test_the_players_share_the_grand_coalition_if_it_is_listed():
    game = cgt.games.listed({**ROUTES, ("A", "B", "C"): 25}, kind="cost")
    assert (game._grand_worth(), cgt.optimal_structure(game).welfare) == (25, 22)


def test_worths_stay_exact():
    game = cgt.games.listed({0: Fraction(1, 3), 1: 10**20 + 1, (0, 1): -INF})
    assert game._grand_worth(exact=True) == Fraction(1, 3) + 10**20 + 1


@pytest.mark.parametrize("infinity", [INF, np.float32("inf")])
def test_every_spelling_gives_one_game(routes, infinity):
    full = {**ROUTES, ("A", "C"): infinity, ("A", "B", "C"): infinity}
    vector = [10, 10, 10, 12, infinity, 13, infinity]
    by_members = {frozenset(key): cost for key, cost in full.items()}
    function = cgt.Game.from_function(lambda S: by_members[frozenset(S)], "ABC", kind="cost")
    for game in [
        cgt.games.listed(full, kind="cost"),
        cgt.games.listed([*ROUTES.items(), (["B", "A"], 12.0), ((), 0)], kind="cost"),
        cgt.Game.from_dict(full, kind="cost"),
        cgt.Game.from_dict(ROUTES, kind="cost", default=infinity),
        cgt.Game.from_vector(vector, order="size", players="ABC", kind="cost"),
        cgt.Game.from_vector(np.array(vector), order="size", players="ABC", kind="cost"),
        cgt.limit_coalitions(function),
    ]:
        assert (entries(game), game.kind) == (entries(routes), "cost")


def test_a_default_fills_the_gaps_beside_an_infinity():
    game = cgt.Game.from_dict({(0, 1): -INF, (0, 1, 2): 5}, default=0)
    assert len(game.coalitions) == 6 and game([0, 2]) == 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cgt.nucleolus(cgt.games.listed({"A": 1, ("A", "B"): 3})), "'B' cannot stand"),
        (lambda: cgt.games.listed({"A": 1, "B": -INF}), "'B' is in no coalition"),
        (lambda: cgt.games.listed({"A": 1}, players="ABC"), "'B' is in no coalition"),
        (lambda: cgt.games.listed({0: 1, 1: 1, (0, 1): 3, (1, 0): 4}), "listed twice"),
        (lambda: cgt.games.listed({0: 1, 1: 1, (0, 1): 0, (1, 0): -INF}), "listed twice"),
        (lambda: cgt.games.listed({0: 1, (): 2}), "empty coalition"),
        (lambda: cgt.games.listed({0: math.nan}), "is nan"),
        (lambda: cgt.game_from_dividends({0: 1, (0, 1): -INF}), "dividend is infinite"),
        (lambda: cgt.games.listed([1, 2]), "takes a mapping"),
        (lambda: cgt.games.listed({0: 1, 1: 1, (0, 1): INF}), 'pass kind="cost"'),
        (lambda: cgt.Game.from_dict({0: 1, 1: 1, (0, 1): -INF}, kind="cost"), "change the sign"),
        (lambda: cgt.Game.from_dict({0: 1, 1: 1}, default=INF), "default is inf"),
        (lambda: cgt.Game.from_dict({0: 1, 1: 1, 2: 1, (0, 1): -INF}), "is missing"),
        (lambda: cgt.Game.from_vector([1, 1, INF], order="size"), "entry 2 of the vector is inf"),
        (lambda: cgt.Game.from_vector([-INF, 1, 1, 2], order="size"), "empty coalition"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(cgt.GameError, match=message):
        build()


@pytest.mark.parametrize("n", [3, 50])
@pytest.mark.parametrize(
    "concept", [cgt.shapley_value, cgt.banzhaf_value, cgt.is_convex, cgt.tau_value]
)
def test_concepts_that_need_every_worth_name_the_cover(concept, n):
    with pytest.raises(cgt.GameError, match="superadditive_cover"):
        concept(cgt.games.listed({**dict.fromkeys(range(n), 1), (0, 1): 3}))


def test_an_infinite_answer_of_a_function_names_the_list():
    game = cgt.Game.from_function(lambda S: len(S) if len(S) < 3 else -INF, 3)
    with pytest.raises(cgt.UndefinedError, match="limit_coalitions"):
        cgt.shapley_value(game)


def test_the_cover_gives_each_coalition_its_best_partition(routes):
    cover = cgt.superadditive_cover(routes)
    assert cover.to_vector(order="size").tolist() == [0, 10, 10, 10, 12, 20, 13, 22]
    thirds = cgt.games.listed({0: Fraction(1, 3), 1: 0, 2: 0, (1, 2): Fraction(1, 7)})
    assert sum(cgt.shapley_value(cgt.superadditive_cover(thirds), exact=True)) == Fraction(10, 21)


def test_the_cover_of_many_players_needs_no_table():
    pairs = {(k, k + 1): 3 for k in range(39)}
    cover = cgt.superadditive_cover(cgt.games.listed({**dict.fromkeys(range(40), 1), **pairs}))
    assert (cover(range(40)), cover([0, 1, 2, 7]), cover([39])) == (60, 5, 1)


@given(st.integers(1, 7), st.integers(0, 10**6), st.floats(0, 1), st.none() | st.integers(1, 8))
def test_limits_keep_the_connected_coalitions_and_evaluate_no_other(n, seed, density, max_size):
    graph, asked = nx.gnp_random_graph(n, density, seed=seed), []
    game = cgt.Game.from_function(lambda S: asked.append(S) or sum(S) + 1, n, empty="zero")
    small = [S for k in range(max_size or n) for S in itertools.combinations(range(n), k + 1)]
    wanted = {frozenset(S): sum(S) + 1 for S in small if nx.is_connected(graph.subgraph(S))}
    assert entries(cgt.limit_coalitions(game, graph=graph, max_size=max_size)) == wanted
    assert len(asked) == len(wanted)
    by_size = cgt.limit_coalitions(game, max_size=max_size)
    assert set(by_size.coalitions) == set(map(frozenset, small))
    assert entries(cgt.limit_coalitions(by_size, graph=graph)) == wanted


@pytest.mark.parametrize("limits", [{}, {"max_size": 9}, {"graph": nx.complete_graph(60)}])
def test_too_many_coalitions_are_refused_before_any_is_evaluated(limits):
    with pytest.raises(cgt.TooLargeError, match="lower max_size"):
        cgt.limit_coalitions(cgt.Game(60), **limits)


def test_limits_keep_exact_worths():
    game = cgt.Game.from_function(lambda S: Fraction(len(S) ** 2, 3), 4)
    for source in (game, game.tabulate()):
        assert cgt.limit_coalitions(source, max_size=2)._grand_worth(exact=True) == Fraction(8, 3)


def test_limits_drop_the_infeasible_coalitions_of_a_model():
    def van(problem, member):  # it carries 5, and customer k orders k + 1
        load = problem.add_variable("load", 0, 5)
        problem += load == pulp.lpSum((k + 1) * member[k] for k in range(4))
        hired = problem.add_variable("hired", 0, 1, cat="Integer")
        problem += load <= 5 * hired
        problem += 10 * hired + load

    routes = cgt.limit_coalitions(cgt.games.from_pulp(van, 4, kind="cost"), max_size=2)
    assert {tuple(sorted(S)) for S in routes.coalitions if len(S) > 1} == {
        (0, 1),
        (0, 2),
        (0, 3),
        (1, 2),
    }
    best = cgt.optimal_structure(routes)
    assert (best.structure, best.welfare) == (({0, 3}, {1, 2}), pytest.approx(30))


@pytest.mark.parametrize(
    "route",
    [
        "Ana+Ben",
        "Ana, Ben",
        "Ana|Ben",
        "Ana and Ben",
        "{Ana; New York}",
        "Depot>Ana>Ben>Depot",
        "7-Ana",
    ],
)
@pytest.mark.parametrize("build", [cgt.games.listed, partial(cgt.Game.from_dict, default=0)])
def test_names_joined_in_one_text_are_not_taken_for_a_player(build, route):
    costs = {"Ana": 10, "Ben": 10, "New York": 5, 7: 1, ("Ana", 7): 9, route: 12}
    with pytest.raises(cgt.GameError, match="could be a player or a coalition"):
        build(costs)
    assert build(costs, players=["Ana", "Ben", "New York", 7, route]).n == 5


def test_routes_that_are_all_text_are_not_taken_for_players():
    with pytest.raises(cgt.GameError, match="could be a player or a coalition"):
        cgt.games.listed({"Depot-Ana-Depot": 10, "Depot-Ben-Depot": 10, "Depot-Ana-Ben-Depot": 12})


def test_a_list_is_drawn_without_its_shapley_value(routes):
    legend = cgt.plot.allocations(routes, ax=Figure().subplots()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["range in the core", "nucleolus"]
