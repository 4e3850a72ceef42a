"""Overlapping coalitions. No peer has them, so the baselines are plain programs in SciPy."""

from functools import partial

import numpy as np
from scipy.optimize import LinearConstraint, milp

import socf
from benchmarks.harness import compare
from cgt import ocf

RULES = ["conservative", "sensitive", "refined", "optimistic"]


def threshold_game(n, seed):
    rng = np.random.default_rng(seed)
    thresholds = rng.integers(20, 200, 5)
    utilities = np.round(thresholds * rng.uniform(1, 1.5, 5))
    return ocf.threshold_task_game(rng.integers(100, 1000, n), np.c_[thresholds, utilities])


def function_game(n, most):
    skills = np.random.default_rng(0).uniform(0.5, 2, n)
    return ocf.OCFGame.from_function(
        lambda c: np.floor((np.sqrt(c) @ skills) ** 1.7), [most] * n, vectorized=True
    )


class Team(ocf.Task):
    """Pays for each pair of agents in a team that meets a quota."""

    def __init__(self, n, rng):
        self.max_size = n
        self.strengths, self.synergies = rng.integers(1, 6, n), rng.normal(1, 2, (n, n))

    def worth(self, contributions):
        present = contributions > 0
        met = contributions @ self.strengths >= self.strengths.sum()
        return met * (present @ self.synergies * present).sum(axis=1)


def one_off_game(n, tasks):
    rng = np.random.default_rng(0)
    return ocf.one_off_task_game(rng.integers(3, 15, n), [Team(n, rng) for _ in range(tasks)])


def one_program_over_every_coalition(game, integrality):
    grid = np.indices([game.n + 1] * game.n).reshape(game.n, -1).T
    grid = grid[(grid.sum(axis=1) <= game.n) & (grid <= game.endowments).all(axis=1)]
    count = len(game.tasks)
    matrix = np.vstack([np.tile(grid.T, count), np.repeat(np.eye(count), len(grid), axis=1)])
    return -milp(
        -np.concatenate([task.worth(grid) for task in game.tasks]),
        constraints=LinearConstraint(matrix, ub=[*game.endowments, *[1] * count]),
        integrality=integrality,
        options={"mip_rel_gap": 0},
    ).fun


def cover_and_verdict(seed):
    game = threshold_game(12, seed)
    ocf.superadditive_cover(game)
    result = ocf.least_core(game, arbitration="conservative")
    assert result.epsilon <= 0 or result.certificate is not None


THRESHOLD, FUNCTION, ONE_OFF = "threshold_task_game", "OCFGame.from_function", "one_off_task_game"
CASES = {
    "3 agents, 5 threshold tasks": (THRESHOLD, partial(threshold_game, 3, 0)),
    "10 agents, 5 threshold tasks": (THRESHOLD, partial(threshold_game, 10, 0)),
    "2 agents, a function on 4**2 points": (FUNCTION, partial(function_game, 2, 3)),
    "5 agents, a function on 7**5 points": (FUNCTION, partial(function_game, 5, 6)),
    "2 agents, 2 one-off tasks": (ONE_OFF, partial(one_off_game, 2, 2)),
    "4 agents, 6 one-off tasks": (ONE_OFF, partial(one_off_game, 4, 6)),
}
CONCEPTS = [ocf.optimal_structure, ocf.welfare_bound, ocf.superadditive_cover, ocf.shapley_value]


def every_concept(case, builder, build):
    game = build()
    best = ocf.optimal_structure(game)
    rates = best.worths / best.structure.sum(axis=1)
    outcome = ocf.Outcome(best.structure, best.structure * rates[:, None], best.tasks)
    # A game keeps its cover, so the concepts that only need that get a new game each time.
    jobs = {builder: build} | {f.__name__: lambda f=f: f(build()) for f in CONCEPTS}
    jobs["shapley_value, one structure"] = partial(ocf.shapley_value, game, structure=best)
    for rule in RULES:
        jobs[f"is_stable, {rule}"] = partial(ocf.is_stable, game, outcome, arbitration=rule)
        jobs[f"least_core, {rule}, one structure"] = partial(
            ocf.least_core, game, arbitration=rule, structure=best
        )
    for job, call in jobs.items():
        yield compare(f"ocf.{job}", case, call)


def rows():
    ocf.least_core(threshold_game(3, 0), arbitration="optimistic")
    for seed in range(3):
        yield compare(
            "ocf: cover, and a stable outcome or proof of none",
            f"12 agents, 5 threshold tasks, seed {seed}",
            lambda seed=seed: cover_and_verdict(seed),
            within=1.0,
        )
    for concept, field, integrality, baseline in [
        (ocf.optimal_structure, "welfare", 1, "SciPy milp on every coalition"),
        (ocf.welfare_bound, "value", 0, "SciPy LP on every coalition"),
    ]:
        yield compare(
            f"ocf.{concept.__name__}",
            "6 agents, 12 one-off tasks",
            lambda f=concept, field=field: getattr(f(one_off_game(6, 12)), field),
            baseline,
            lambda k=integrality: one_program_over_every_coalition(one_off_game(6, 12), k),
            agree=np.isclose,
        )
    for case, (builder, build) in CASES.items():
        yield from every_concept(case, builder, build)
    played = socf.setup_a().ocf_game()
    for rule in ("conservative", "refined"):
        job = partial(ocf.least_core, played, arbitration=rule)
        yield compare(f"ocf.least_core, {rule}", "socf's setup A: 6 agents, 12 one-off tasks", job)
