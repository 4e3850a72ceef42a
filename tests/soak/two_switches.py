"""Ports that buy whole cranes or outsource, each behind a big M, with demands far apart."""

from collections import Counter
from itertools import product

import numpy as np
import pulp

import cgt
from cgt.base import rows_of


def compare(demand, sizes, fees, prices, big):
    def build(members):
        problem = pulp.LpProblem("ports", pulp.LpMinimize)
        bases = [problem.add_variable(f"base_{j}", cat="Binary") for j in (0, 1)]
        cranes = [problem.add_variable(f"cranes_{j}", 0, cat="Integer") for j in (0, 1)]
        sent = [problem.add_variable(f"sent_{p}", 0, demand[p]) for p in members]
        deals = [problem.add_variable(f"deal_{p}", cat="Binary") for p in members]
        problem += pulp.lpDot(sizes, cranes) + pulp.lpSum(sent) >= sum(demand[p] for p in members)
        for amount, switch in zip(cranes + sent, bases + deals, strict=True):
            problem += amount <= big * switch
        own = pulp.lpDot(fees, bases) + pulp.lpDot(prices, cranes)
        problem += own + 31.7 * pulp.lpSum(sent) + 80.56 * pulp.lpSum(deals)
        return problem

    def cost(row):
        loads, costs = np.sort(np.array(demand)[row])[::-1], []
        for cranes in product(*(range(int(loads.sum() / size) + 2) for size in sizes)):
            short = max(loads.sum() - np.dot(sizes, cranes), 0)
            deals = np.searchsorted(np.append(0, loads.cumsum()), short * (1 - 1e-14))
            own = np.dot(fees, np.sign(cranes)) + np.dot(prices, cranes)
            costs.append(own + 31.7 * short + 80.56 * deals)
        return min(costs)

    game, rows = cgt.games.from_model(build, len(demand)), rows_of(np.arange(1, 32), 5)
    costs = list(map(cost, rows))
    assert np.allclose(game.evaluate(rows), costs, rtol=1e-9, atol=2 * game.capabilities.accuracy)


def check(seed):
    rng = np.random.default_rng(seed)
    demand = (10 ** rng.uniform(-2, 6, 5)).round(3)
    sizes = (demand.sum() * rng.uniform(0.2, 1, 2)).round(4)
    fees, prices = (sizes * rng.uniform([[1], [5]], [[4], [12]], (2, 2))).round(2).tolist()
    compare(demand.tolist(), sizes.tolist(), fees, prices, 10 ** rng.uniform(6, 10))
    return Counter()
