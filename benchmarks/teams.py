"""The local search: modularity beside pycombo, teams with a planted optimum, and a large network.

The hedonic package needs Python 3.12. Set HEDONIC_PYTHON to an interpreter that has it.
"""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pycombo
from scipy import sparse

import cgt
from benchmarks.formation import HEADER, line, modularity_weights, no_worse, subgraph_game
from benchmarks.harness import duration, measure
from cgt import hedonic

__all__ = ["HEADER", "lines"]

PEER = """
import sys, time, hedonic, igraph, numpy as np
links = np.load(sys.argv[1])
game = hedonic.Game(igraph.Graph(int(sys.argv[2]), links[:, :2].tolist()))
weights, times = links[:, 2].tolist(), []
for seed in range(3):
    began = time.perf_counter()
    found = game.community_hedonic(None, edge_weights=weights, resolution=0, seed=seed, allow_isolation=True)
    times.append(time.perf_counter() - began)
labels = np.array(found.membership)
print(min(times), 2 * links[labels[links[:, 0]] == labels[links[:, 1]], 2].sum())
"""  # noqa: E501


def planted(n, teams, seed, noise):
    """Return values of 1 within the teams and -1 between them, plus noise, and the teams' total."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % teams
    same = labels[:, None] == labels
    values = (np.where(same, 1, -1) + noise * rng.normal(size=(n, n))) * (1 - np.eye(n))
    return values, values[same].sum()


def modularity_lines(n):
    for density in (0.02, 0.2):
        graph = nx.gnp_random_graph(n, density, seed=106)
        weights, rest = modularity_weights(graph)

        def combo(graph=graph, rest=rest):
            return pycombo.execute(graph, random_seed=0)[1] - rest

        ours = partial(cgt.optimal_structure, subgraph_game(weights))
        yield line(
            "modularity",
            f"{n} nodes, a link with chance {density}",
            partial(ours, time_limit=0.42 * measure(combo)[0]),
            "pycombo",
            combo,
            target="no worse, 2×",
            holds=no_worse,
            times_faster=2,
            shift=rest,
        )


def planted_lines(seconds):
    def against(job, case, ours, total, share, within):
        target = f"{share:.0%} of the planted {total:.6g} in {within} s"
        holds = lambda best, _: best.welfare >= share * total - 1e-9  # noqa: E731
        return line(job, case, ours, target=target, holds=holds, within=within)

    for n, sizes in [(128, (4, 4)), (30, (7, 8))]:
        values, total = planted(n, -(-n // sizes[1]), 108, 1)
        ours = partial(hedonic.optimal_partition, hedonic.additive(values), sizes=sizes)
        case = f"{n} players, sizes={sizes}"
        yield against("teams", case, partial(ours, time_limit=0.96 * seconds), total, 1, seconds)

    values, total = planted(60, 12, 109, 0.5)
    club = np.random.default_rng(110).permutation(60) // 5
    for case, worth, best in [
        ("a sum over pairs", lambda S: values[np.ix_(S, S)].sum(), total),
        (
            "the largest club, squared",
            lambda S: np.bincount(club[[*S]]).max() ** 2 - len(S) ** 1.5,
            12 * (25 - 5**1.5),
        ),
    ]:

        def ours(worth=worth):
            game = cgt.Game.from_function(worth, 60, empty="zero")
            return cgt.optimal_structure(game, time_limit=1.96 * seconds)

        yield against("function", f"60 players, {case}", ours, best, 0.98, 2 * seconds)


def network_line(n):
    rng = np.random.default_rng(111)
    ends = np.unique(np.sort(rng.integers(n, size=(5 * n, 2))), axis=0)
    links = np.column_stack([ends, rng.choice([-1, 1], len(ends))])[ends[:, 0] != ends[:, 1]]
    upper = sparse.csr_array((links[:, 2], links[:, :2].T), (n, n))
    values = upper + upper.T
    runs = [
        measure(lambda: hedonic.stable_partition(hedonic.additive(values), "nash"))
        for _ in range(3)
    ]
    seconds, theirs, is_met = min(run[0] for run in runs), ["", "", ""], True
    if python := os.environ.get("HEDONIC_PYTHON"):
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "links.npy"), links)
            said = subprocess.check_output([python, "-I", "-c", PEER, path, str(n)], text=True)
        its_seconds, its_total = map(float, said.split())
        theirs, is_met = (
            ["hedonic 1.5", duration(its_seconds), f"{its_total:g}"],
            2 * seconds <= its_seconds,
        )
    case = f"{n:,} players, {len(links):,} signed links, with building the game"
    target = "0.5 s, 2×" + " **missed**" * (seconds > 0.5 or not is_met)
    return [
        "Nash stable partition",
        case,
        duration(seconds),
        f"{runs[0][1].welfare:g}",
        *theirs,
        target,
    ]


def lines(nodes=500, seconds=5, network=100_000):
    cgt.engine.search_partitions(np.random.default_rng(0).normal(size=(20, 20)), 20)
    yield from modularity_lines(nodes)
    yield from planted_lines(seconds)
    yield network_line(network)
