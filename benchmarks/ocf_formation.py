"""Forming overlapping coalitions in games that are too large to list.

``python -m benchmarks.ocf_formation`` prints the share of the optimum that each method reaches.
"""

import statistics
from functools import partial
from unittest import mock

import numpy as np

from benchmarks.harness import compare
from cgt import ocf

UNITS = 3
ORDERS = ["altruistic", "pareto", "selfish"]


def coverage(rng, agents, share):
    """Pay for an S-shaped chance of success."""
    skill, prize = rng.uniform(0, 1.5 / share, agents), rng.uniform(5, 10)
    return lambda c: prize * (1 - np.exp(-(c @ skill))) ** 2


def thresholds(rng, agents, share):
    """Pay all or nothing for enough of each of three skills."""
    skills, needs = rng.integers(0, 4, (agents, 3)), rng.uniform(1.5, 2.8, 3) * share
    prize = needs.sum() * rng.uniform(1, 2)
    return lambda c: prize * (c @ skills >= needs).all(axis=-1)


def synergy(rng, agents, share):
    """Pay for each pair in a team that meets a quota, less a wage for each unit."""
    strengths, pairs = rng.integers(1, 6, agents), rng.normal(0.3, 2, (agents, agents))

    def worth(c):
        present = c > 0
        earned = 2 * share + (present @ pairs * present).sum(axis=-1) - c.sum(axis=-1)
        return earned * (c @ strengths >= 4 * share)

    return worth


FAMILIES = [coverage, thresholds, synergy]


class InBatches(ocf.Task):
    def __init__(self, function):
        self.function = function

    def worth(self, contributions):
        return self.function(contributions)


def game_of(family, agents, tasks, seed, task=lambda function: function):
    rng = np.random.default_rng(seed)
    worths = [family(rng, agents, UNITS * agents / tasks) for _ in range(tasks)]
    return ocf.one_off_task_game([UNITS] * agents, map(task, worths))


def optimum(*case):
    """List every coalition, past the limit, and solve the integer program."""
    with mock.patch("cgt.ocf.one_off.MAX_LISTED", 10**7):
        return ocf.optimal_structure(game_of(*case, InBatches)).welfare


def best_in(seconds, game):
    return ocf.optimal_structure(game, time_limit=seconds).welfare


def transfers_in_a_loop(game, worths):
    """Try each agent's transfers one by one, as papers do, and make each that adds worth."""
    count = len(worths)
    units = np.random.default_rng(0).multinomial(game.endowments, [1 / count] * count).T
    now, moved = [worth(row) for worth, row in zip(worths, units, strict=True)], True
    while moved:
        moved = False
        for agent, source, target in np.ndindex(game.n, count, count):
            for amount in range(1, units[source, agent] * (source != target) + 1):
                trial = units[[source, target]]
                trial[:, agent] += -amount, amount
                after = worths[source](trial[0]), worths[target](trial[1])
                if sum(after) > now[source] + now[target] + 1e-9:
                    units[[source, target]], (now[source], now[target]) = trial, after
                    moved = True
                    break
    return sum(now)


def rows():
    game, case = game_of(coverage, 100, 15, 0), "100 agents of 3 units, 15 tasks"
    yield compare(
        "ocf.form, altruistic",
        case,
        lambda: ocf.form(game).welfare,
        "a plain loop over the transfers",
        partial(transfers_in_a_loop, game, [task.f for task in game.tasks]),
        agree=lambda ours, theirs: ours >= 0.97 * theirs,
        within=1.0,
    )
    for order in ORDERS[1:]:
        yield compare(f"ocf.form, {order}", case, partial(ocf.form, game, order=order), within=1.0)
    for family in FAMILIES:
        yield compare(
            "ocf.optimal_structure(time_limit=5), within 1% of the optimum",
            f"9 agents of 3 units, 5 tasks, {family.__name__}",
            partial(best_in, 5, game_of(family, 9, 5, 0)),
            "every coalition, valued in batches",
            partial(optimum, family, 9, 5, 0),
            agree=lambda ours, theirs: ours >= 0.99 * theirs,
            within=6.0,
        )


def print_shares(seeds=range(5), seconds=5):
    methods = {order: lambda game, o=order: ocf.form(game, order=o).welfare for order in ORDERS}
    methods[f"time_limit={seconds}"] = partial(best_in, seconds)
    for family in FAMILIES:
        cases = [(family, 9, 5, seed) for seed in seeds]
        optima = [optimum(*case) for case in cases]
        for name, method in methods.items():
            shares = [method(game_of(*c)) / best for c, best in zip(cases, optima, strict=True)]
            print(family.__name__, name, f"{statistics.mean(shares):.4f}, least {min(shares):.4f}")


if __name__ == "__main__":
    print_shares()
