"""Seeded optimisation models, each as `build(problem, member)` for `cgt.games.from_pulp`.

`member` may list only some of the players, with the number 1 for each. That gives the model of one
coalition, as users write it without this library.
"""

import numpy as np
import pulp


def household_data(n, seed, steps=24):
    """One day of an energy community: 55% have solar panels, and 40% a battery."""
    rng = np.random.default_rng(seed)
    hours, length = (np.arange(steps) + 0.5) * 24 / steps, 24 / steps
    habit = 0.3 + 0.5 * np.exp(-((hours - 8) ** 2) / 4) + np.exp(-((hours - 19) ** 2) / 6)
    demand = habit * rng.uniform(0.5, 1.5, (n, 1)) * rng.uniform(0.6, 1.4, (n, steps))
    sun = np.maximum(np.sin((hours - 6) * np.pi / 12), 0) * rng.uniform(0.8, 1, (n, steps))
    load = (
        length * (demand - sun * rng.uniform(2, 6, (n, 1)) * (rng.random((n, 1)) < 0.55))
    ).tolist()
    capacity = (rng.uniform(4, 13, n) * (rng.random(n) < 0.4)).tolist()
    efficiency = rng.uniform(0.9, 0.97, n).tolist()
    price = np.where((hours > 7) & (hours < 22), 0.30, 0.16).tolist()
    return load, capacity, efficiency, price


def households(n, seed, steps=24, peak_charge=0.0):
    """The community behind one meter."""
    (load, capacity, efficiency, price), length = household_data(n, seed, steps), 24 / steps

    def build(problem, member):
        def series(name):
            return [problem.add_variable(f"{name}_{t}", lowBound=0) for t in range(steps)]

        bought, sold = series("bought"), series("sold")
        net = [[load[p][t] * member[p] for p in member] for t in range(steps)]
        for p in (p for p in member if capacity[p]):
            charge, discharge, level = (series(f"{name}_{p}") for name in ("in", "out", "level"))
            for t in range(steps):
                gained = efficiency[p] * charge[t] - (1 / efficiency[p]) * discharge[t]
                problem += level[t] == level[t - 1] + gained
                problem += level[t] <= capacity[p] * member[p]
                problem += charge[t] + discharge[t] <= length * capacity[p] / 2 * member[p]
                net[t] += [charge[t], -discharge[t]]
        peak = problem.add_variable("peak", lowBound=0)
        for t in range(steps):
            problem += bought[t] - sold[t] == pulp.lpSum(net[t])
            if peak_charge:
                problem += bought[t] <= length * peak
        bill = pulp.lpSum(price[t] * bought[t] - 0.05 * sold[t] for t in range(steps))
        problem += bill + peak_charge * peak

    return build


def sites_and_customers(n, sites, seed):
    """Opening costs, and the distances between random customers and sites in a square."""
    rng = np.random.default_rng(seed)
    distances = np.linalg.norm(rng.random((n, 1, 2)) - rng.random((sites, 2)), axis=2)
    return rng.uniform(30, 70, sites), 100 * distances


def capacitated_facilities(n, seed, sites=8):
    """Customers open sites of limited capacity, and may split their demand among them."""
    opening, distance = (part.tolist() for part in sites_and_customers(n, sites, seed))
    rng = np.random.default_rng([seed, 1])
    demand = rng.integers(5, 35, n).tolist()
    capacity = (rng.uniform(2, 4, sites) * sum(demand) / sites).tolist()

    def build(problem, member):
        opened = [problem.add_variable(f"open_{j}", cat="Binary") for j in range(sites)]
        share = {
            (p, j): problem.add_variable(f"share_{p}_{j}", lowBound=0)
            for p in member
            for j in range(sites)
        }
        for p in member:
            problem += pulp.lpSum(share[p, j] for j in range(sites)) == member[p]
        for j in range(sites):
            problem += (
                pulp.lpSum(demand[p] * share[p, j] for p in member) <= capacity[j] * opened[j]
            )
            for p in member:
                problem += share[p, j] <= opened[j]
        travel = pulp.lpSum(distance[p][j] * part for (p, j), part in share.items())
        problem += pulp.lpDot(opening, opened) + travel

    return build


def lot_sizing(n, seed, periods=12):
    """Firms order together. An order has a set-up cost, modelled by a "big M", and stock a rent."""
    rng = np.random.default_rng(seed)
    demand = rng.integers(1, 40, (n, periods)) * (rng.random((n, periods)) < 0.7)
    demand[:, 0] += 1
    return lot_sizing_of(dict(enumerate(demand.tolist())), setup=300, holding=1)


def lot_sizing_of(demand, setup, holding):
    def build(problem, member):
        stock, costs = 0, []
        for t in range(len(next(iter(demand.values())))):
            ordered = problem.add_variable(f"ordered_{t}", lowBound=0)
            orders = problem.add_variable(f"orders_{t}", cat="Binary")
            kept = problem.add_variable(f"kept_{t}", lowBound=0)
            problem += kept == stock + ordered - pulp.lpSum(
                demand[p][t] * member[p] for p in member
            )
            problem += ordered <= sum(sum(demand[p][t:]) for p in member) * orders
            stock = kept
            costs += [setup * orders, holding * kept]
        problem += pulp.lpSum(costs)

    return build


def rebuilt_worth(build, coalition, kind="cost"):
    """Build the model of one coalition from nothing, and solve it with HiGHS."""
    problem = pulp.LpProblem("coalition", pulp.LpMinimize if kind == "cost" else pulp.LpMaximize)
    build(problem, dict.fromkeys(coalition, 1))
    problem.solve(pulp.HiGHS(msg=False, gapRel=0))
    return problem.objective.value()


def feasible_routes(n, seed, capacity=100):
    """The shortest round trip from a depot for each set of customers that one vehicle can serve."""
    rng = np.random.default_rng(seed)
    points, demand = 100 * rng.random((n + 1, 2)), rng.integers(15, 45, n).tolist()
    far = np.linalg.norm(points[:, None] - points, axis=2).tolist()  # the depot is the last
    paths, costs = {(i,): {i: far[n][i]} for i in range(n)}, {}  # by their stops and last stop
    while paths:
        costs |= {S: min(d + far[i][n] for i, d in ends.items()) for S, ends in paths.items()}
        longer = {}
        for S, ends in paths.items():
            room = capacity - sum(demand[i] for i in S)
            for j in (j for j in range(n) if j not in S and demand[j] <= room):
                shortest = min(d + far[i][j] for i, d in ends.items())
                longer.setdefault(tuple(sorted((*S, j))), {})[j] = shortest
        paths = longer
    return costs
