"""The λ-core beside one PuLP program a structure, and whole runs with many agents."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import pulp

import cgt
import rscg
from benchmarks.harness import compare
from rscg.coalitions import all_structures

EVERY_PROGRAM = "every structure's LP through PuLP"
PAPER = {"lambda-core": rscg.LambdaCore(rscg.UCBV()), "epsilon-greedy": rscg.EpsilonGreedy()}
LEARNERS = {
    "Bayesian": rscg.BayesianLambdaCore(),
    "UCB-V, c = 0.05": rscg.LambdaCore(rscg.UCBV(c=0.05)),
    "UCB-V, c = 1": rscg.LambdaCore(rscg.UCBV()),
}


def every_program(means, interest):
    """Return the least λ under addition, from a linear program for each structure."""
    n, least = means.n, np.inf
    means, interest = (game.to_vector(order="bitmask").tolist() for game in (means, interest))
    members = [[i for i in range(n) if mask >> i & 1] for mask in range(1 << n)]
    for blocks in all_structures(n).tolist():
        problem = pulp.LpProblem("structure", pulp.LpMinimize)
        own = [interest[block] / block.bit_count() for block in blocks]
        floors = [min(means[block], 0) / block.bit_count() for block in blocks]
        x = [problem.add_variable(f"x{i}", floors[i]) for i in range(n)]
        excess = problem.add_variable("excess")
        problem += 1 * excess
        for block in set(blocks):
            problem += pulp.LpAffineExpression([(x[i], 1) for i in members[block]]) == means[block]
        for mask in range(1, 1 << n):
            paid = pulp.LpAffineExpression([(excess, 1), *((x[i], 1) for i in members[mask])])
            problem += paid >= means[mask] + interest[mask] - sum(own[i] for i in members[mask])
        cgt.engine.solve_problem(problem)
        least = min(least, excess.value())
    return least


def midway(n):
    """Return the means and the interest at the last of 50 steps of the paper's strategy."""
    seen = []

    def watched(stats):
        seen.append((stats.means[0].copy(), rscg.UCBV()(stats)[0] * (stats.sizes > 0)))
        return seen[-1][1]

    game = rscg.mix(*rscg.random_pair(n, seed=0), w=0.5)
    rscg.play(game, rscg.LambdaCore(watched), steps=50, seed=0)
    return [cgt.Game.from_vector(table, order="bitmask") for table in seen[-1]]


def online_round_trip(n, path):
    online = rscg.OnlineRun(n, rscg.BayesianLambdaCore(), seed=0)
    for step in range(20):
        for block in online.propose().structure:
            online.observe(block, len(block) + np.sin(step + sum(block)))
    online.save(path)
    return rscg.OnlineRun.load(path).propose()


def rows(pairs=200, sizes=((10, 5), (12, 30))):
    rscg.experiment(LEARNERS, w=0, pairs=2, steps=3, progress=False)
    games = midway(6)
    single = compare(
        "least λ-core",
        "one call, 6 agents",
        lambda: rscg.least_lambda_core(*games).epsilon,
        EVERY_PROGRAM,
        lambda: every_program(*games),
        agree=lambda ours, theirs: abs(ours - theirs) < 1e-6,
    )
    yield single
    for name, strategy in PAPER.items():
        grid = compare(
            "a decision on the paper's grid",
            f"{name}, one core, with simulation and scoring",
            lambda s=strategy: rscg.experiment({"it": s}, pairs=pairs, n_jobs=1, progress=False),
        )
        yield dataclasses.replace(
            grid,
            seconds=grid.seconds / (pairs * 21 * 100),
            baseline=EVERY_PROGRAM,
            baseline_seconds=single.baseline_seconds,
            times_faster=5000,
        )
    yield compare(
        "the paper's experiment",
        "both strategies, every core",
        lambda: rscg.experiment(PAPER, pairs=pairs, n_jobs=-1, progress=False),
        within=30,
    )
    for n, seconds in sizes:
        for w in (0, 0.5, 1):
            game = rscg.mix(*rscg.random_pair(n, seed=0), w)
            for name, strategy in LEARNERS.items():
                yield compare(
                    "100 steps",
                    f"{name}, {n} agents, w = {w}",
                    lambda game=game, strategy=strategy: rscg.play(game, strategy, seed=0),
                    within=seconds,
                )
    for n in (6, 8):
        games = midway(n)
        for aggregation in ("product", "maximum"):
            yield compare(
                "least λ-core",
                f"{aggregation}, {n} agents",
                lambda games=games, a=aggregation: rscg.least_lambda_core(*games, aggregation=a),
            )
    with tempfile.TemporaryDirectory() as folder:
        for n in (6, sizes[-1][0]):
            games = midway(n)
            found = rscg.least_lambda_core(*games)
            solution = *games, found.structure, found.allocation, found.epsilon
            yield compare(
                "λ-core membership", f"{n} agents", lambda s=solution: rscg.in_lambda_core(*s)
            )
            yield compare(
                "online run",
                f"20 steps, saved and loaded, {n} agents",
                lambda n=n: online_round_trip(n, Path(folder, "run.json")),
            )
