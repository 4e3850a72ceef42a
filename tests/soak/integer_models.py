"""Integer models with fractional data and a "big M", against answers that need no solver.

Each family returns ``build``, the kind of game, and a function from a 0/1 row to the true worth.
"""

from collections import Counter
from itertools import permutations, product
from unittest import mock

import numpy as np
import pulp

import cgt
from cgt.base import rows_of
from cgt.games.tools import integer_program


def amounts(rng, shape):
    """Amounts in cents, each row at its own scale, and many of them zero."""
    scales = 10.0 ** rng.integers(0, rng.choice([2, 3, 8]), (shape[0], 1))
    return (scales * rng.random(shape)).round(2) * (rng.random(shape) < 0.6)


def big_m(rng, least):
    return max(float(least), 10.0 ** rng.choice([0, 4, 6, 7, 8, 9, 10, 12]))


def pooled(numbers, member):
    return pulp.lpSum(float(number) * member[p] for p, number in enumerate(numbers))


def lot_sizing_of(demand, setups, big, holding=1, with_slack=False):
    def build(problem, member):
        stock, costs = 0, []
        for t, setup in enumerate(setups):
            made, kept = problem.add_variable(f"x{t}", 0), problem.add_variable(f"s{t}", 0)
            runs = problem.add_variable(f"y{t}", cat="Binary")
            if with_slack:
                problem += made + problem.add_variable(f"w{t}", 0) == big * runs
            else:
                problem += made <= big * runs
            problem += stock + made - kept == pooled(np.asarray(demand)[:, t], member)
            stock = kept
            costs += [float(setup) * runs, holding * kept]
        problem += pulp.lpSum(costs)

    def cost(row):
        """The dynamic program of Wagner and Whitin."""
        needs, best = row @ np.asarray(demand), [0.0]
        for t in range(len(setups)):
            lots = [
                best[s] + setups[s] + holding * (np.arange(t + 1 - s) @ needs[s : t + 1])
                for s in range(t + 1)
            ]
            best.append(min(lots + ([] if needs[t] else [best[t]])))
        return best[-1]

    return build, "cost", cost


def lot_sizing(rng, n):
    periods = rng.integers(3, 7)
    demand = amounts(rng, (n, periods))
    demand[np.arange(n), rng.integers(periods, size=n)] += 0.57
    setups = rng.integers(100, 1000, periods) * 10 ** rng.choice([0, 0, 3])
    return lot_sizing_of(
        demand, setups, big_m(rng, demand.sum()), rng.choice([0, 0.35, 1, 1]).item()
    )


def plants(rng, n):
    """Plants with opening costs serve the members. One that a member owns needs that member."""
    sites, need = 3, amounts(rng, (n, 1))[:, 0] + 0.13
    opening, price = rng.uniform(10, 900, sites).round(2), rng.uniform(1, 9, (n, sites)).round(2)
    big, whole = big_m(rng, 2 * need.sum() + n), rng.random() < 0.3
    need = np.ceil(need) if whole else need

    def build(problem, member):
        cat = "Integer" if whole else "Continuous"
        opened = [problem.add_variable(f"y{j}", cat="Binary") for j in range(sites)]
        sent = [
            [problem.add_variable(f"x{p}_{j}", 0, cat=cat) for j in range(sites)] for p in member
        ]
        for p in member:
            problem += pulp.lpSum(sent[p]) >= float(need[p]) * member[p]
        for j in range(sites):
            problem += pulp.lpSum(row[j] for row in sent) <= big * opened[j]
        problem += pulp.lpSum(row[0] for row in sent) <= big * member[0]
        bill = [pulp.lpDot(price[p].tolist(), sent[p]) for p in member]
        problem += pulp.lpDot(opening.tolist(), opened) + pulp.lpSum(bill)

    def cost(row):
        plans = [plan for plan in rows_of(np.arange(1, 1 << sites), sites) if row[0] or not plan[0]]
        return min(opening @ plan + row * need @ price[:, plan].min(axis=1) for plan in plans)

    return build, "cost", cost


def markets(rng, n):
    """The members' stock is sold in markets that have an entry fee, or pay one, and a size."""
    stock, size = amounts(rng, (n, 1))[:, 0] + 0.21, amounts(rng, (3, 1))[:, 0] + 1.3
    price, fee = np.sort(rng.uniform(1, 9, 3).round(2))[::-1], rng.uniform(-2, 20, 3).round(2)
    big = big_m(rng, stock.sum())

    def build(problem, member):
        sold = [problem.add_variable(f"x{j}", 0, float(size[j])) for j in range(3)]
        enters = [problem.add_variable(f"y{j}", cat="Binary") for j in range(3)]
        problem += pulp.lpSum(sold) <= pooled(stock, member)
        problem += pulp.lpSum(enters) <= pulp.lpSum(member.values())
        for amount, entered in zip(sold, enters, strict=True):
            problem += amount <= big * entered
        problem += pulp.lpDot(price.tolist(), sold) - pulp.lpDot(fee.tolist(), enters)

    def profit(row):
        plans = [np.array(plan) for plan in product([0, 1], repeat=3) if sum(plan) <= row.sum()]
        filled = [np.minimum(np.cumsum(size * plan), row @ stock) for plan in plans]
        sales = [price @ np.diff(total, prepend=0) for total in filled]
        return max(sale - fee @ plan for sale, plan in zip(sales, plans, strict=True))

    return build, "profit", profit


def queue(rng, n):
    """The members' jobs share a machine. Quarters of an hour stay exact beside any M here."""
    length, weight = rng.integers(1, 40, n) / 4, rng.uniform(1, 9, n).round(2)
    big = big_m(rng, length.sum())

    def build(problem, member):
        ends = [problem.add_variable(f"x{p}", 0) for p in member]
        for p in member:
            problem += ends[p] >= float(length[p]) * member[p]
            for q in range(p):
                first = problem.add_variable(f"y{p}_{q}", cat="Binary")
                away = 2 - member[p] - member[q]
                problem += ends[p] + float(length[q]) <= ends[q] + big * (1 - first + away)
                problem += ends[q] + float(length[p]) <= ends[p] + big * (first + away)
        problem += pulp.lpDot(weight.tolist(), ends)

    def cost(row):
        orders = map(list, permutations(np.flatnonzero(row)))
        return min(weight[order] @ np.cumsum(length[order]) for order in orders)

    return build, "cost", cost


def trucks(rng, n):
    """Loads that fill whole trucks exactly, or miss by a cent either way."""
    capacity = int(rng.integers(1, 9)) * 10 ** int(rng.integers(3, 12))
    loads = capacity * rng.integers(1, 4, n) // 2 + rng.integers(-1, 2, n)
    fee, direct = rng.uniform(500, 1500), rng.random() < 0.5

    def build(problem, member):
        hired, carried = problem.add_variable("y", 0, cat="Integer"), pooled(loads / 100, member)
        if not direct:
            total, carried = carried, problem.add_variable("x", 0)
            problem += carried >= total
        problem += capacity / 100 * hired >= carried
        problem += fee * hired

    return build, "cost", lambda row: fee * -(-(row @ loads) // capacity)


FAMILIES = [lot_sizing, plants, markets, queue, lot_sizing, trucks]


def check(seed):
    rng = np.random.default_rng([seed, 5])
    family, n = FAMILIES[seed % len(FAMILIES)], int(rng.integers(3, 5))
    build, kind, worth = family(rng, n)
    rows = rows_of(np.arange(1, 1 << n), n)
    truth = np.array([worth(row) for row in rows])
    game = cgt.games.from_pulp(build, n, kind=kind)
    worths = game.evaluate(rows)
    assert np.allclose(worths, truth, rtol=1e-9, atol=1e-9), (family.__name__, worths - truth)

    noise = 2 * game.capabilities.accuracy + 1e-9 * np.abs(truth).max()
    constants, slopes = game.optimistic_bounds(rows)
    # Where there is a bound for each setting of a few integers, the best of them counts.
    room = game.sign * (constants[..., None] + slopes @ rows.T - truth)
    assert (room.reshape(len(rows), -1, len(rows)).max(axis=1) >= -noise).all(), family.__name__

    x = truth[2 ** np.arange(n) - 1] * rng.uniform(0.5, 1.1, n)
    excesses = game.sign * (truth - rows @ x)
    # With no table to fall back on, the integer program must prove its answer.
    with mock.patch.object(integer_program, "_MAX_PLAYERS_TO_FALL_BACK", 0):
        found = game.largest_excess(x) @ 2 ** np.arange(n)
    assert excesses[found - 1].max() >= excesses[:-1].max() - 10 * noise, family.__name__
    return Counter({family.__name__: 1, "worths of integer models": len(rows)})
