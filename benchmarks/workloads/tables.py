"""Concepts of a table."""

import numpy as np

import cgt
from benchmarks.workloads.registry import job, rng


def costs_of(n, noise=0.02):
    """Return the costs of a shared plant with economies of scale, in bitmask order."""
    volumes = np.zeros(1)
    for volume in rng.lognormal(3, 0.6, n):
        volumes = np.append(volumes, volumes + volume)
    return 40 * volumes**0.8 * (1 + noise * rng.random(2**n) * (volumes < volumes[-1]))


def table_job(name, concept, sizes=(4, 16, 20), noise=0.02):
    def prepare(n):
        costs = costs_of(n, noise)
        return lambda: concept(cgt.Game.from_vector(costs, order="bitmask", kind="cost"))

    job(name, "players", *sizes)(prepare)


def equal_split(game):
    return np.full(game.n, game(game.players) / game.n)


def capped(game):
    cap = 0.97 * cgt.nucleolus(game)[0]
    return cgt.nucleolus(game, constraints=lambda x: [x[0] <= cap])


table_job("nucleolus(constraints=)", capped)
table_job("nucleolus(exact=True)", lambda game: cgt.nucleolus(game, exact=True))
table_job("Core.nearest", lambda game: cgt.core(game).nearest(equal_split(game)))
table_job("Core.optimize", lambda game: cgt.core(game).optimize(lambda x: x[0] - x[1]))
table_job("equal_profit_allocation", lambda game: cgt.equal_profit_allocation(game))
table_job("Core.sample", lambda game: cgt.core(game).sample(1000))
table_job("excesses", lambda game: cgt.excesses(game, equal_split(game)))
table_job("kernel_set", lambda game: cgt.kernel_set(game), (3, 5, 6))
table_job("dutta_ray_solution", lambda game: cgt.dutta_ray_solution(game), noise=0)
table_job("faithful_interactions", lambda game: cgt.faithful_interactions(game))
table_job("compare", lambda game: cgt.compare(game))
table_job(
    "allocation_spread of the nucleolus",
    lambda game: cgt.allocation_spread(game, cgt.nucleolus, standard_errors=1.0),
    (4, 10, 14),
)
table_job(
    "worth_sensitivity of the nucleolus",
    lambda game: cgt.worth_sensitivity(game, cgt.nucleolus),
    (4, 10, 14),
)
table_job("to_latex", lambda game: cgt.to_latex(game), (4, 10, 14))


def bills(game):
    return round(cgt.shapley_value(game), 2)


table_job("explain, of rounded bills", lambda game: cgt.explain(game, bills(game), 0), (4, 14, 18))
table_job("nucleolus_stages", lambda game: cgt.nucleolus_stages(game))
