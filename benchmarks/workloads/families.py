"""Ready-made games and voting."""

from functools import partial

import numpy as np

import cgt
from benchmarks.workloads.registry import job, rng, solving


def shapley(name, *data, **options):
    return lambda: cgt.shapley_value(getattr(cgt.games, name)(*data, **options))


@job("attribution: Shapley value", "journeys", 20, 100_000, 1_000_000)
def journeys(count):
    steps = np.minimum(rng.zipf(1.5, (count, 6)), 40).tolist()
    paths = (
        " > ".join(f"channel {k}" for k in row[:length])
        for row, length in zip(steps, rng.integers(1, 7, count), strict=True)
    )
    return shapley("attribution", dict.fromkeys(paths, 1))


@job("r_squared: Shapley value, 10,000 rows", "predictors", 4, 20, 24)
def regression(n):
    X = rng.normal(size=(10_000, n)) + rng.normal(size=(10_000, 1))
    return shapley("r_squared", X, X @ rng.normal(size=n) + rng.normal(0, 3, len(X)))


@job("nearest_neighbours: Shapley value, 200 tests", "points", 30, 10_000, 100_000)
def neighbours(n):
    y = rng.integers(0, 4, n + 200)
    X = rng.normal(size=(len(y), 32)) + y[:, None] / 3
    return shapley("nearest_neighbours", X[:n], y[:n], X[n:], y[n:])


def distances(rows, columns):
    return np.linalg.norm(rows[:, None] - columns, axis=2)


@job("travelling_salesman: nucleolus", "customers", 4, 16, 20)
def tour(n):
    places = rng.random((n + 1, 2))
    return lambda: cgt.nucleolus(cgt.games.travelling_salesman(distances(places, places)))


@job("facility_location: least_core, 12 sites", "customers", 5, 30, 300)
def facilities(n):
    data = rng.uniform(40, 90, 12), 100 * distances(rng.random((n, 2)), rng.random((12, 2)))
    return lambda: cgt.least_core(cgt.games.facility_location(*data))


@job("minimum_spanning_tree: the folk rule", "towns", 5, 100, 1000)
def folk(n):
    places = rng.random((n + 1, 2))
    return lambda: cgt.games.minimum_spanning_tree(distances(places, places)).folk_allocation()


@job("ownership: Shapley value, 3 holding companies", "owners", 6, 45, 450)
def pyramid(n):
    holdings = {(f"holding {k}", "firm"): share for k, share in enumerate((35, 33, 32))}
    for k in range(3):
        stakes = rng.multinomial(1000, rng.dirichlet(np.ones(n // 3))) / 10
        holdings |= {(f"owner {k}.{i}", f"holding {k}"): s for i, s in enumerate(stakes) if s}
    return shapley("ownership", holdings, "firm")


def seats(n):
    return rng.lognormal(3, 1, n).astype(int) + 1


def majority(weights):
    return cgt.games.weighted_voting(weights, "majority")


@job("owen_value, blocs of five", "voters", 10, 100, 1000)
def blocs(n):
    unions = np.arange(n).reshape(-1, 5).tolist()
    return solving(lambda game: cgt.owen_value(game, unions), majority, seats(n))


@job("weighted_voting(rest=): Shapley-Shubik", "unlisted holders", 5, 400, 4000)
def free_float(n):
    def solve():
        game = cgt.games.weighted_voting([30, 18, 12], "majority", total=100, rest=40 / n)
        return cgt.shapley_shubik_index(game)

    return solve


@job("fit_weights", "voters", 5, 27, 270)
def fitting(n):
    target = np.sqrt(seats(n))
    return lambda: cgt.fit_weights(target, index="banzhaf")


@job("minimal_winning_coalitions on a line", "voters", 6, 100, 1000)
def connected(n):
    line = [(k, k + 1) for k in range(n - 1)]
    return solving(partial(cgt.minimal_winning_coalitions, graph=line), majority, seats(n))


@job("attribution, a column for each of 12 channels", "journeys", 20, 100_000, 1_000_000)
def channel_columns(count):
    import pandas as pd

    met = (rng.random((count, 12)) < 0.2) | (rng.integers(12, size=(count, 1)) == np.arange(12))
    frame = pd.DataFrame(met * 1).add_prefix("channel ").assign(conversions=rng.poisson(1, count))
    return lambda: cgt.shapley_value(cgt.games.attribution(frame))


@job("induced_subgraph: least_core(time_limit=3), signed", "nodes", 20, 200, 20_000)
def signed_network(n):
    import networkx as nx

    graph = nx.gnm_random_graph(n, 5 * n, seed=9041)
    nx.set_edge_attributes(graph, {edge: rng.normal(1, 1) for edge in graph.edges}, "weight")
    return solving(cgt.least_core, cgt.games.induced_subgraph, graph, time_limit=3)


@job("shapley_shubik_index of a voting rule's dual", "voters", 6, 200, 2000)
def blocking(n):
    return solving(lambda game: cgt.shapley_shubik_index(cgt.dual_game(game)), majority, seats(n))
