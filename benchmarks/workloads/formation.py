"""Lists, structures, teams and externalities."""

import numpy as np

import cgt
from benchmarks.workloads.functions import function_game
from benchmarks.workloads.registry import job, rng, solving


def deliveries(n, shared=True):
    """Each shop is served alone, or in some 20 rounds of up to four nearby shops."""
    shops = rng.uniform(-20, 20, (n, 2))
    far = np.hypot(*shops.T)
    near = np.argsort(np.hypot(*(shops[:, None] - shops).T))[:, 1:11]
    costs = {(i,): 10 + 2 * far[i] for i in range(n)}
    for first in np.repeat(range(n), 20).tolist():
        stops = [first, *rng.permutation(near[first])[: rng.integers(1, 4)].tolist()]
        legs = np.hypot(*np.diff(shops[stops], axis=0).T).sum()
        costs[tuple(sorted(stops))] = 10 + far[first] + legs + far[stops[-1]]
    if shared:
        costs[tuple(range(n))] = 0.3 * (10 + 2 * far).sum()
    return costs


def listed(costs):
    return cgt.games.listed(costs, kind="cost")


@job("listed: least_core", "shops", 6, 100, 1000)
def listed_least_core(n):
    return solving(cgt.least_core, listed, deliveries(n))


@job("listed: nucleolus", "shops", 6, 100, 1000)
def listed_nucleolus(n):
    return solving(cgt.nucleolus, listed, deliveries(n))


@job("listed: least_core(time_limit=5), N not listed", "shops", 6, 100, 1000)
def listed_without_grand(n):
    return solving(cgt.least_core, listed, deliveries(n, shared=False), time_limit=5)


@job("listed: optimal_structure(time_limit=5)", "shops", 6, 100, 1000)
def listed_structure(n):
    return solving(cgt.optimal_structure, listed, deliveries(n, shared=False), time_limit=5)


@job("limit_coalitions: least_core(time_limit=5), triples on a ring", "players", 6, 100, 1000)
def limited(n):
    game, ring = function_game(n), [(i, (i + step) % n) for i in range(n) for step in (1, 2)]
    return lambda: cgt.least_core(
        cgt.limit_coalitions(-1 * game, graph=ring, max_size=3), time_limit=5
    )


@job("induced_subgraph: optimal_structure(time_limit=5)", "nodes", 8, 60, 600)
def clustering(n):
    import networkx as nx

    groups = rng.integers(0, 2 + n // 12, n)
    noisy = np.triu(np.where(groups[:, None] == groups, 1, -1) + rng.normal(0, 0.8, (n, n)), 1)
    graph = nx.from_numpy_array(noisy + noisy.T)
    return solving(cgt.optimal_structure, cgt.games.induced_subgraph, graph, time_limit=5)


@job("plot.structure", "nodes", 8, 60, 600)
def drawn_structure(n):
    import networkx as nx

    graph = nx.random_geometric_graph(n, (2 / n) ** 0.5, seed=9041)
    blocks = nx.community.louvain_communities(graph, seed=0)

    def draw():
        from matplotlib.figure import Figure

        cgt.plot.structure(graph, blocks, ax=Figure().subplots()).figure.savefig("teams.png")

    return draw


def liking(n, mutual):
    values = rng.integers(-3, 6, (n, n))
    return values + values.T if mutual else values


def hedonic_job(name, concept, mutual, sizes, kind="additive"):
    def prepare(n):
        values = liking(n, mutual)
        return lambda: concept(cgt.hedonic, getattr(cgt.hedonic, kind)(values))

    job(f"hedonic: {name}", "players", *sizes)(prepare)


hedonic_job("Nash stable", lambda h, game: h.stable_partition(game, "nash"), True, (8, 400, 4000))
hedonic_job(
    "swap-stable fours, one-sided",
    lambda h, game: h.stable_partition(game, "swap", sizes=(4, 4), time_limit=20),
    False,
    (8, 40, 400),
)
hedonic_job(
    "individually stable, fractional",
    lambda h, game: h.stable_partition(game, "individual", time_limit=20),
    True,
    (8, 40, 400),
    "fractional",
)
hedonic_job(
    "core stable, sizes 3 to 5",
    lambda h, game: h.stable_partition(game, "core", sizes=(3, 5), time_limit=20),
    True,
    (8, 24, 240),
)
hedonic_job(
    "optimal fours, time_limit=5",
    lambda h, game: h.optimal_partition(game, sizes=(4, 4), time_limit=5),
    False,
    (8, 40, 400),
)
hedonic_job("all core stable", lambda h, game: h.stable_partitions(game, "core"), True, (4, 9, 11))


@job("hedonic: core stable rooms, from rankings", "players", 6, 50, 500)
def rooms(n):
    values = liking(n, True) + rng.random(n) + rng.random((n, 1))
    favourites = np.argsort(-values - values.T)[:, :8].tolist()
    rankings = {i: [*((i, j) for j in favourites[i] if j != i), i] for i in range(n)}
    return lambda: cgt.hedonic.stable_partition(cgt.hedonic.from_rankings(rankings), "core")


def cartels(partition):
    return [len(block) ** 0.3 * 100 / (len(partition) + 1) ** 2 for block in partition]


@job("externalities: Macho-Stadler value", "players", 4, 9, 11)
def externality_value(n):
    def solve():
        game = cgt.externalities.PartitionGame.from_function(cartels, n)
        return cgt.externalities.value(game, "macho_stadler")

    return solve


@job("externalities: nucleolus of the delta game", "players", 4, 14, 18)
def externality_core(n):
    def solve():
        game = cgt.externalities.PartitionGame.from_function(cartels, n)
        return cgt.prenucleolus(game.characteristic("delta"))

    return solve


@job("externalities: stable treaties, with transfers", "countries", 4, 12, 16)
def treaties(n):
    harms = rng.uniform(1, 5, n).tolist()

    def payoffs(members):
        joint = sum(harms[i] for i in members)
        abated = [joint if i in members else harms[i] for i in range(n)]
        total = sum(abated)
        return [harm * total - own**2 / 2 for harm, own in zip(harms, abated, strict=True)]

    return lambda: cgt.externalities.stable_coalitions(payoffs, n, transfers=True)


@job("hedonic: a survey to fours, apart=, time_limit=1", "people", 12, 120, 1200)
def survey(n):
    import pandas as pd

    pairs = [(i, (i + 1 + j) % n) for i in range(n) for j in rng.permutation(n - 1)[:6].tolist()]
    frame = pd.DataFrame(pairs, columns=["who", "whom"]).assign(score=rng.integers(-2, 6, 6 * n))
    options = {"sizes": (4, 4), "apart": [(0, 1), (2, 3)], "time_limit": 1}
    return lambda: cgt.hedonic.optimal_partition(cgt.hedonic.additive(frame), **options)


@job("optimal_structure of a function, time_limit=1", "players", 8, 60, 600)
def function_structure(n):
    skills = rng.integers(0, 8, n).tolist()

    def worth(members):
        return len({skills[i] for i in members}) ** 2 - len(members) ** 1.7

    return lambda: cgt.optimal_structure(cgt.Game.from_function(worth, n), time_limit=1)


@job("ocf.form", "agents", 8, 60, 300)
def overlapping(n):
    from benchmarks.ocf_formation import coverage, game_of

    return lambda: cgt.ocf.form(game_of(coverage, n, 2 + n // 10, 9041))
