"""Games that are known only through a function, or a log of its worths."""

from functools import partial

import numpy as np

import cgt
from benchmarks.workloads.registry import job, new_folder, rng
from benchmarks.workloads.tables import costs_of, equal_split


def function_game(n):
    volumes = rng.lognormal(3, 0.6, n)
    return cgt.Game.from_function(lambda rows: (rows @ volumes) ** 0.8, n, vectorized=True)


@job("estimate_owen", "players", 6, 50, 500)
def sampled_owen(n):
    return partial(cgt.estimate_owen, function_game(n), np.arange(n).reshape(-1, 2).tolist())


@job("estimate_objections", "players", 6, 50, 500)
def sampled_objections(n):
    return partial(cgt.estimate_objections, game := function_game(n), equal_split(game))


@job("tabulate(checkpoint=), then resumed", "players", 4, 14, 18)
def resumed(n):
    game = cgt.Game.from_function(lambda members: len(members) ** 2, n)

    def twice():
        folder = new_folder()
        return [game.tabulate(checkpoint=folder) for _ in range(2)]

    return twice


def plant(n):
    """Return a maker of a cost game that is known only through a function."""
    volumes, places = rng.lognormal(3, 0.6, n), rng.random(n)

    def cost(members):
        inside = list(members)
        return volumes[inside].sum() ** 0.8 + 30 * np.ptp(places[inside]) if inside else 0

    return lambda **options: cgt.Game.from_function(cost, n, kind="cost", **options)


@job("estimate_shapley(budget=500), checkpoint=, then resumed", "players", 6, 20, 200)
def resumed_estimate(n):
    game = plant(n)

    def twice():
        folder = new_folder()
        return [cgt.estimate_shapley(game(checkpoint=folder), budget=500) for _ in range(2)]

    return twice


@job("observed: estimate_shapley, 16 players", "worths", 100, 500, 5000)
def logged(count):
    costs, masks = costs_of(16), [2**16 - 1, *rng.choice(2**16 - 2, count, replace=False) + 1]
    log = {tuple(i for i in range(16) if mask >> i & 1): costs[mask] for mask in masks}
    return lambda: cgt.estimate_shapley(cgt.games.observed(log, kind="cost"))


@job("estimate_nucleolus(budget=500)", "players", 6, 15, 40)
def sampled_nucleolus(n):
    game = plant(n)
    return lambda: cgt.estimate_nucleolus(game(), budget=500)


@job("estimate_least_core(budget=250), then 500", "players", 6, 15, 40)
def continued(n):
    make = plant(n)

    def twice():
        game = make()
        return [cgt.estimate_least_core(game, budget=budget) for budget in (250, 500)]

    return twice


@job("estimate_semivalue(budget=500)", "players", 6, 20, 200)
def sampled_semivalue(n):
    game, weights = plant(n), np.arange(n, 0, -1) / (n * (n + 1) / 2)
    return lambda: cgt.estimate_semivalue(game(), weights, per="size", budget=500)
