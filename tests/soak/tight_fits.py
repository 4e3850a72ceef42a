"""Models whose cheapest plan uses every last unit, among members of very different sizes.

Each firm can just meet its demand by itself at 80 a unit, or the group builds a plant that supplies
at 2. So a rounding error in a total demand forces an investment.
"""

from collections import Counter

import numpy as np
import pulp

import cgt
from cgt.base import rows_of

STYLES = "one plant", "many plants", "demand as big M", "all or nothing", "equation"


def heating(demand, plants, big, style):
    def build(members):
        problem, total = pulp.LpProblem("heat", pulp.LpMinimize), sum(demand[p] for p in members)
        if style == "all or nothing":
            gas = [demand[p] * problem.add_variable(f"gas_{p}", cat="Binary") for p in members]
        else:
            gas = [problem.add_variable(f"gas_{p}", 0, demand[p]) for p in members]
        supply, cost = pulp.lpSum(gas), 80 * pulp.lpSum(gas)
        for k, price in enumerate(plants):
            built = problem.add_variable(f"built_{k}", cat="Binary")
            made = problem.add_variable(f"made_{k}", 0)
            problem += made <= (total if style == "demand as big M" else big) * built
            supply, cost = supply + made, cost + price * built + 2 * made
        problem += supply == total if style == "equation" else supply >= total
        problem += cost
        return problem

    return build


def compare(demand, plants, big, style):
    rows = rows_of(np.arange(1, 1 << len(demand)), len(demand))
    costs = np.minimum(80 * (rows @ demand), min(plants) + 2 * (rows @ demand))
    game = cgt.games.from_model(heating(demand, plants, big, style), len(demand))
    assert np.allclose(game.evaluate(rows), costs, rtol=1e-9, atol=2 * game.capabilities.accuracy)


def check(seed):
    rng, style = np.random.default_rng(seed), STYLES[seed % len(STYLES)]
    demand = (10 ** rng.uniform(0, rng.uniform(1, 11), rng.integers(2, 7))).round(
        rng.integers(1, 4)
    )
    demand *= 10.0 ** rng.choice([0, 0, -3, 2])
    plants = (demand.mean() * rng.uniform(10, 60, 6 if style == "many plants" else 1)).round(2)
    compare(demand.tolist(), plants.tolist(), demand.sum() * 10 ** rng.uniform(0.1, 4), style)
    return Counter([style])
