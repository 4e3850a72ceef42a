"""The λ-core beside one PuLP program a structure, whole runs, and the rest of rscg."""

import contextlib
import dataclasses
import io
import tempfile
from pathlib import Path

import numpy as np
import pulp
from matplotlib import pyplot as plt

import cgt
import rscg
from benchmarks.harness import compare
from rscg import cli

EVERY_PROGRAM = "every structure's LP through PuLP"
PAPER = {"lambda-core": rscg.LambdaCore(rscg.UCBV()), "epsilon-greedy": rscg.EpsilonGreedy()}
LEARNERS = {
    "Bayesian": rscg.BayesianLambdaCore(),
    "UCB-V, c = 0.05": rscg.LambdaCore(rscg.UCBV(c=0.05)),
    "UCB-V, c = 1": rscg.LambdaCore(rscg.UCBV()),
}
OTHERS = {
    "UCB1": rscg.LambdaCore(rscg.UCB1()),
    "epsilon-greedy": rscg.EpsilonGreedy(),
    "Bayesian with a range": rscg.BayesianLambdaCore(worth_range=(0, 1)),
    "Bayesian with a change rate": rscg.BayesianLambdaCore(change_rate=0.005),
    "ridge": rscg.RidgeLambdaCore(),
    "singletons": rscg.Singletons(),
    "random structure": rscg.RandomStructure(),
}


def every_program(means, interest):
    """Return the least λ under addition, from a linear program for each structure."""
    n, least = means.n, np.inf
    means, interest = (game.to_vector(order="bitmask").tolist() for game in (means, interest))
    members = [[i for i in range(n) if mask >> i & 1] for mask in range(1 << n)]
    for blocks in cgt.engine.all_partitions(n).tolist():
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


def team_decision(n, steps):
    """Return a call that proposes teams of up to three, after some steps of the default learner."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n, 4))
    game = rscg.families.teams(n, features=features, seed=rng)
    online = rscg.OnlineRun(n, rscg.BayesianLambdaCore(features=features), max_size=3, seed=0)

    def step():
        for team in online.propose().structure:
            online.observe(team, game.sample(team, seed=rng))

    for _ in range(steps):
        step()
    return step


def game_jobs(n, folder):
    pair, games = rscg.random_pair(n, seed=0), midway(n)
    game, everyone = rscg.mix(*pair, 0.5), range(n)
    found = rscg.least_lambda_core(*games)
    solution = *games, found.structure, found.allocation
    tables = [np.tile(table.to_vector(order="bitmask"), (10, 1)) for table in games]
    return {
        "random_pair": lambda: rscg.random_pair(n, seed=0),
        "families.proportional": lambda: rscg.families.proportional(n, seed=0),
        "families.synergies": lambda: rscg.families.synergies(n, seed=0),
        "families.subadditive": lambda: rscg.families.subadditive(n, seed=0),
        "families.noisy_voting": lambda: rscg.families.noisy_voting(n, seed=0),
        "families.teams": lambda: rscg.families.teams(n, seed=0),
        "mix": lambda: rscg.mix(*pair, 0.5),
        "StochasticGame": lambda: rscg.StochasticGame(game.means, game.variances),
        "StochasticGame.sample": lambda: game.sample(everyone, seed=0),
        "least_lambda_core": lambda: rscg.least_lambda_core(*games),
        "decide, 10 games": lambda: rscg.decide(*tables, seed=0),
        "in_lambda_core": lambda: rscg.in_lambda_core(*solution, epsilon=found.epsilon),
        "individual_interest": lambda: rscg.individual_interest(games[1], found.structure),
        "collective_interest": lambda: rscg.collective_interest(*solution[1:3], everyone),
        "OnlineRun, 20 steps, saved and loaded": lambda: online_round_trip(n, folder / "run.json"),
    } | {
        f"play, {name}, 100 steps": lambda s=strategy: rscg.play(game, s, seed=0, progress=False)
        for name, strategy in OTHERS.items()
    }


def drawn(figure):
    figure.draw_without_rendering()
    plt.close(figure)


def frame_jobs(**size):
    frame = rscg.experiment(PAPER, progress=False, **size)
    return {
        "summarize": lambda: rscg.summarize(frame),
        "relative_efficiency": lambda: rscg.relative_efficiency(frame),
    } | {
        f"plot.{name}": lambda name=name: drawn(getattr(rscg.plot, name)(frame))
        for name in rscg.plot.__all__
    }


def reproduce(*options):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        assert cli.main(["reproduce", "--out", folder, *options]) == 0


def rows(pairs=200, sizes=((10, 5), (12, 30)), crowds=(30, 60, 100), steps=80):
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
    for n in crowds:
        case = f"{n} agents with 4 features, teams of up to 3, after {steps} steps"
        yield compare("a decision, with payoffs", case, team_decision(n, steps), within=0.3)
    for n in (6, 8):
        games = midway(n)
        for aggregation in ("product", "maximum"):
            yield compare(
                "least λ-core",
                f"{aggregation}, {n} agents",
                lambda games=games, a=aggregation: rscg.least_lambda_core(*games, aggregation=a),
            )
    with tempfile.TemporaryDirectory() as folder:
        cases = {f"{n} agents": game_jobs(n, Path(folder)) for n in (6, sizes[-1][0])}
        cases["5 pairs, 2 mixtures"] = frame_jobs(w=[0, 1], pairs=5)
        cases[f"{pairs} pairs, 21 mixtures"] = frame_jobs(pairs=pairs)
        for case, jobs in cases.items():
            yield from (compare(f"rscg.{job}", case, call) for job, call in jobs.items())
    yield compare("rscg reproduce", "--quick", lambda: reproduce("--quick"))
    yield compare("rscg reproduce", "in full, every core", reproduce)
