"""Optimal structures past a table, beside the plain integer program on HiGHS and Louvain."""

import itertools
import math
from functools import partial

import networkx as nx
import numpy as np

import cgt
from benchmarks.harness import compare, duration
from cgt.base import Deadline
from cgt.engine.lp.highs import Entries, LinearModel

PLAIN = "plain integer program on HiGHS"
_MISSED = " **missed**"
HEADER = "| Job | Case | Time | Found | Baseline | Its time | It found | Target |\n|---|---|--:|--:|---|--:|--:|---|"  # noqa: E501


def rides(n, count, seed):
    """Up to four riders who live close together share a taxi home from the station."""
    homes = np.random.default_rng(seed).uniform(-10, 10, (n, 2))
    apart, far = np.linalg.norm(homes[:, None] - homes, axis=2), np.linalg.norm(homes, axis=1)
    groups, close = [(i,) for i in range(n)], [set() for _ in range(n)]
    pairs = np.transpose(np.triu_indices(n, 1))
    for i, j in pairs[np.argsort(apart[tuple(pairs.T)])].tolist():
        both = close[i] & close[j]
        groups += [(i, j), *((i, j, k) for k in both)]
        groups += [(i, j, k, m) for k in both for m in both & close[k] if k < m]
        close[i].add(j)
        close[j].add(i)
        if len(groups) >= count:
            break

    def fare(group):
        stops = sorted(group, key=far.__getitem__)
        return 2 + far[stops[0]] + sum(apart[leg] for leg in itertools.pairwise(stops))

    return {group: fare(group) for group in groups[:count]}, "cost"


def some_rides(n, count, seed):
    """A random quarter of a longer list. It is harder: few parts of a group are listed too."""
    fares, kind = rides(n, 4 * count, seed)
    groups, rng = list(fares), np.random.default_rng(seed)
    kept = [*range(n), *(n + rng.permutation(len(groups) - n)[: count - n])]
    return {groups[k]: fares[groups[k]] for k in kept}, kind


def teams(n, count, seed):
    """Teams of up to five among a player's 12 nearest neighbours, with NDCS worths."""
    rng = np.random.default_rng(seed)
    places = rng.random((n, 2))
    near = np.argsort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1:13]
    groups = dict.fromkeys((i,) for i in range(n))
    while len(groups) < count:
        i = int(rng.integers(n))
        groups[tuple(sorted([i, *rng.permutation(near[i])[: rng.integers(1, 5)].tolist()]))] = None
    return {group: rng.normal(len(group), math.sqrt(len(group))) for group in groups}, "profit"


def modularity_weights(graph):
    """Return the pairs' weights, and what is left of the modularity."""
    links = nx.to_numpy_array(graph, weight=None)
    degrees, twice = links.sum(axis=1), links.sum()
    weights = 2 * (links - np.outer(degrees, degrees) / twice) / twice
    return np.triu(weights, 1), np.trace(weights) / 2


def subgraph_game(weights):
    return cgt.games.induced_subgraph(nx.from_numpy_array(weights + weights.T))


def plain_set_partitioning(worths, kind, n, seconds=None):
    model = LinearModel(maximize=kind == "profit")
    model.add_rows(np.zeros((n, 0)), 1, 1)
    entries = np.array([(k, i) for k, group in enumerate(worths) for i in group])
    columns = Entries(*entries.T, 1.0, (len(worths), n))
    model.add_variables(list(worths.values()), upper=1, integer=True, columns=columns)
    return model.solve(deadline=Deadline(seconds)).objective


def plain_clique_partitioning(weights, seconds=None):
    """A variable for each pair, and three rows for each triple. With no answer, all stay alone."""
    n, deadline = len(weights), Deadline(seconds)
    model, pair = LinearModel(maximize=True), np.zeros((n, n), dtype=np.int64)
    upper = np.triu_indices(n, 1)
    pair[upper] = model.add_variables(weights[upper], upper=1, integer=True)
    i, j, k = np.array(list(itertools.combinations(range(n), 3))).T
    sides = np.column_stack([pair[i, j], pair[j, k], pair[i, k]]).ravel()
    for signs in 1 - 2 * np.eye(3):
        rows = Entries(np.arange(len(sides)) // 3, sides, np.tile(signs, len(i)), (len(i), n * n))
        model.add_rows(rows, upper=1)
    return max(model.solve(deadline=deadline).objective, 0.0)


def line(job, case, ours, baseline="", theirs=None, *, target="", holds=None, shift=0, **goals):
    """Time both sides, and set what they found side by side. `holds` judges the two answers."""
    answers = {}
    row = compare(
        job,
        case,
        lambda: answers.update(ours=ours()),
        baseline,
        theirs and (lambda: answers.update(theirs=theirs())),
        **goals,
    )
    best, other = answers["ours"], answers.get("theirs")
    proof = "proved" if best.is_optimal else f"bound {best.bound + shift:.6g}"
    met = row.met and (holds is None or holds(best, other))
    its = [duration(row.baseline_seconds), f"{other + shift:.6g}"] if theirs else ["", ""]
    found = f"{best.welfare + shift:.6g}, {proof}"
    return [
        job,
        case,
        duration(row.seconds),
        found,
        baseline,
        *its,
        target + _MISSED * (not met),
    ]


def proved(best, other, sign=1):
    """A baseline that ran out of time may have found less, but never more."""
    return best.is_optimal and (other is None or no_worse(best, other, sign))


def no_worse(best, other, sign=1):
    return sign * (best.welfare - other) >= -1e-9 * abs(other)


def listed_lines(small, large):
    def solve(worths, kind, **limit):  # a game remembers its answer, so each run builds it anew
        return cgt.optimal_structure(cgt.games.listed(worths, kind=kind), **limit)

    for draw in (rides, some_rides, teams):
        for seed in (101, 102)[: 1 + (draw is rides)]:
            listed = draw(small, 100 * small, seed)
            yield line(
                "listed",
                f"{draw.__name__}, {small} players, {100 * small:,} coalitions, seed {seed}",
                partial(solve, *listed),
                f"{PLAIN}, up to 30 s",
                partial(plain_set_partitioning, *listed, small, 30),
                target="proved, 2×",
                holds=partial(proved, sign=-1 if listed[1] == "cost" else 1),
                times_faster=2,
            )
    fares, case = rides(small, 100 * small, 101)[0], f"rides, {small} players, with the structure"
    for concept in (cgt.least_core, cgt.nucleolus):
        job = concept.__name__.replace("_", " ")
        row = compare(
            job, case, lambda f=concept: f(cgt.games.listed(fares, kind="cost")), within=1
        )
        yield [job, case, duration(row.seconds), "", "", "", "", "1 s" + _MISSED * (not row.met)]
    for draw in (rides, some_rides, teams):
        listed = draw(large, 100 * large, 103)
        yield line(
            "listed",
            f"{draw.__name__}, {large:,} players, {100 * large:,} coalitions",
            partial(solve, *listed, time_limit=9.3),
            f"{PLAIN}, 10 s",
            partial(plain_set_partitioning, *listed, large, 10),
            target="within 1% of the bound in 10 s",
            holds=lambda best, _: abs(best.welfare - best.bound) <= 0.01 * abs(best.bound),
            within=10,
        )
    ring, square = nx.circulant_graph(60, [1, 2, 3]), lambda members: len(members) ** 2
    limited = partial(cgt.limit_coalitions, cgt.Game.from_function(square, 60), graph=ring)
    case = "60 players in connected teams of five, with the listing"
    yield line("listed", case, lambda: cgt.optimal_structure(limited(max_size=5)))


def graph_lines(clustered, dense, patience):
    def on(weights, **limit):
        return partial(cgt.optimal_structure, subgraph_game(weights), **limit)

    job, rng = "induced subgraph", np.random.default_rng(104)
    weights, rest = modularity_weights(nx.karate_club_graph())
    plain = partial(plain_clique_partitioning, weights)
    goals = {"target": "proved in 0.5 s", "holds": proved, "within": 0.5, "shift": rest}
    yield line(job, "karate club, modularity", on(weights), PLAIN, plain, **goals)

    groups = rng.integers(0, 8, clustered)
    noisy = np.where(groups[:, None] == groups, 1, -1) + rng.normal(size=(clustered, clustered))
    planted = nx.planted_partition_graph(6, clustered // 6, 0.4, 0.02, seed=105)
    for case, (weights, rest) in {
        "8 clusters, weights ±1 plus N(0, 1)": (np.triu(noisy, 1), 0),
        "6 clusters, modularity": modularity_weights(planted),
    }.items():
        goals = {"target": "proved in 5 s", "holds": proved, "within": 5, "shift": rest}
        yield line(job, f"{clustered} nodes, {case}", on(weights, time_limit=20), **goals)

    goals = {"target": "no worse, in 5 s", "holds": no_worse, "within": 5}
    for n in dense:
        weights = np.triu(rng.normal(size=(n, n)), 1)
        # The plain program has n**3 / 2 rows: 62 million for 500 nodes, which do not fit in memory.
        plain = partial(plain_clique_partitioning, weights, patience) if n <= 120 else None
        versus = goals if plain else {"within": 5, "target": "5 s"}
        name = f"{PLAIN}, {patience} s" if plain else ""
        yield line(job, f"{n} nodes, N(0, 1)", on(weights, time_limit=4.8), name, plain, **versus)
    for n in dense[0], dense[-1]:
        graph = nx.gnp_random_graph(n, 0.2, seed=106)
        weights, rest = modularity_weights(graph)

        def louvain(graph=graph, rest=rest):
            found = (nx.community.louvain_communities(graph, seed=seed) for seed in range(10))
            return max(nx.community.modularity(graph, blocks) for blocks in found) - rest

        case, name = f"{n} nodes, random graph, modularity", "Louvain in NetworkX, best of 10"
        yield line(job, case, on(weights, time_limit=4.8), name, louvain, shift=rest, **goals)


def other_lines(n):
    rng, rules = np.random.default_rng(107), []
    for value in rng.normal(size=n):
        named = rng.permutation(n)[: rng.integers(2, 5)].tolist()
        rules.append((named[:2], named[2:], value))
    net = cgt.games.marginal_contribution_net(rules, players=n)
    yield line("contribution net", f"{n} players and rules", partial(cgt.optimal_structure, net))
    sizes = np.indices((n + 1,) * 3).sum(axis=0)
    types = cgt.games.few_types([n] * 3, rng.normal(sizes, np.sqrt(sizes)))
    yield line("few types", f"3 types of {n}, NDCS", partial(cgt.optimal_structure, types))


def lines(small=100, large=1000, clustered=150, dense=(60, 500), patience=60):
    cgt.optimal_structure(subgraph_game(np.triu(np.random.default_rng(0).normal(size=(21, 21)), 1)))
    yield from listed_lines(small, large)
    yield from graph_lines(clustered, dense, patience)
    yield from other_lines(small)
