"""Games from `build(members)`, against PuLP's own solve of every coalition's model.

The models are written as different people would, with amounts and prices at any scale. Only a
sample is checked even in small games, so that the answers rest on the inference.
"""

from collections import Counter
from unittest import mock

import numpy as np
import pulp

import cgt
from cgt.base import rows_of
from cgt.games.models import inference

# With these features the inference must hold, and with the next it may fail.
REGULAR = (
    *("ties", "maximise", "constant", "own fees", "shuffled", "loose bounds", "infeasible"),
    *("bounded trades", "free trades", "own tariffs", "peak of members", "contract of two"),
    *("total as big M", "either or", "least order", "own switches", "price of a fixed amount"),
)
IRREGULAR = "tariff by size", "deal", "deal of three", "largest as big M", "clipped", "by position"


def market(seed, n, features, amount=1.0, price=1.0, periods=2):
    """Return `build` for firms that meet their demands by making, buying and trading."""
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return rng.integers(1, 4, shape) * 1.0 if "ties" in features else rng.uniform(1, 4, shape)

    demand = (amount * draw(n, periods) * (rng.random((n, periods)) < 0.85)).tolist()
    plant = (2 * amount * draw(n) * (rng.random(n) < 0.6)).tolist()
    making, tariff, fee = (price * draw(3, n) * [[0.5], [2], [amount]]).tolist()
    spot, money = (price * (2 + draw(periods))).tolist(), amount * price
    loose = 1e6 * amount if "loose bounds" in features else None
    trades = not {"bounded trades", "free trades"}.isdisjoint(features)

    def build(members):
        sign = -1 if "maximise" in features else 1
        problem = pulp.LpProblem("market", pulp.LpMinimize if sign > 0 else pulp.LpMaximize)
        if "shuffled" in features:
            members = np.random.default_rng(members).permutation(members).tolist()
        label = members.index if "by position" in features else str

        def new(name, most=None, whole=False):
            return problem.add_variable(name, 0, most, "Integer" if whole else "Continuous")

        costs = [money * ("constant" in features)]
        costs += [fee[p] for p in members if "own fees" in features]
        costs += [-money * ("deal" in features and {0, 1} <= set(members))]
        costs += [-2 * money * ("deal of three" in features and set(members) & {0, 1, 2} == {0, 2})]
        for t in range(periods):
            total = sum(demand[p][t] for p in members)
            bought, pooled, supply = new(f"bought_{t}", loose), [], {p: [] for p in members}
            costs += [spot[t] * (1 - 0.05 * len(members) * ("tariff by size" in features)) * bought]
            for p in members:
                supply[p] += [taken := new(f"taken_{label(p)}_{t}", loose)]
                pooled += [taken]
                if plant[p]:
                    made = new(f"made_{label(p)}_{t}", plant[p])
                    (supply[p] if trades else pooled).append(made if trades else -made)
                    costs += [making[p] * made]
                    if "own switches" in features and not t:
                        problem += made <= plant[p] * (on := new(f"on_{label(p)}", 1, whole=True))
                        costs += [money * on]
                if "own tariffs" in features:
                    supply[p] += [own := new(f"own_{label(p)}_{t}")]
                    costs += [tariff[p] * own]
            for p, q in ((p, q) for p in members for q in members if p != q and trades):
                sent = new(
                    f"sent_{label(p)}_{label(q)}_{t}", None if "free trades" in features else amount
                )
                supply[p] += [-sent]
                supply[q] += [0.9 * sent]
            if "contract of two" in features and {0, n - 1} <= set(members):
                supply[0] += [gift := new(f"contract_{t}", amount)]
                costs += [0.1 * price * gift]
            for p in members:
                problem += pulp.lpSum(supply[p]) >= demand[p][t]
            problem += bought >= pulp.lpSum(pooled)

            if not {"total as big M", "largest as big M", "least order"}.isdisjoint(features):
                largest = n * max(demand[p][t] for p in members)
                orders = new(f"orders_{t}", 1, whole=True)
                problem += bought <= (largest if "largest as big M" in features else total) * orders
                costs += [2 * money * orders]
                if "least order" in features:
                    problem += bought >= 0.5 * total * orders
            if "either or" in features:
                bulk, switch = new(f"bulk_{t}"), new(f"switch_{t}", 1, whole=True)
                problem += bulk <= bought
                problem += bulk <= total * (1 - switch)
                costs += [-price * bulk, 3 * money * (1 - switch)]
            if "peak of members" in features:
                costs += [price * (peak := new(f"peak_{t}"))]
                for p in members:
                    problem += peak >= demand[p][t]
            if "price of a fixed amount" in features:
                costs += [(0.3 * price * total - money) * new(f"option_{t}", 1)]
            if "infeasible" in features:
                problem += bought <= 1.3 * max(row[t] for row in demand)
            if "clipped" in features:
                costs += [price * max(0, sum(demand[p][t] - plant[p] for p in members) - amount)]
        problem += sign * pulp.lpSum(costs)
        return problem

    return build


def solved(problem):
    problem.solve(pulp.HiGHS(msg=False, gapRel=0, gapAbs=0, mip_feasibility_tolerance=1e-9))
    if problem.solverModel.getModelStatus().name != "kOptimal":
        return problem.sense * np.inf
    return problem.objective.value()


def compare(seed, n, features, amount=1.0, price=1.0):
    """Check a game's answers and worths, and return the routes that it declined."""
    rows, unit = rows_of(np.arange(1, 1 << n), n), amount * price
    plain = market(seed, n, set(features) - {"loose bounds"})
    worths = unit * np.array([solved(plain(np.flatnonzero(row).tolist())) for row in rows])
    with mock.patch.object(inference, "ALL_BUILT_UP_TO", 3):
        game = cgt.games.from_model(market(seed, n, features, amount, price), n)
    table = cgt.Game.from_vector(worths, order="bitmask", kind=game.kind)

    def same(ours, theirs):
        return np.allclose(ours, theirs, rtol=0, atol=1e-6 * unit)

    assert game.kind == ("profit" if "maximise" in features else "cost")
    assert same(cgt.prenucleolus(game).values, cgt.prenucleolus(table).values)
    route = "oracle" if np.isfinite(worths).all() and not game.capabilities.declined else None
    assert same(cgt.least_core(game, route=route).epsilon, cgt.least_core(table).epsilon)
    assert same(game.evaluate(rows), worths)
    return set(game.capabilities.declined or ())


def check(seed):
    rng = np.random.default_rng(seed)
    features = {name for name in REGULAR if rng.random() < 0.2}
    features |= {name for name in IRREGULAR if rng.random() < 0.05}
    amount, price = 10.0 ** rng.integers(-4, 7, 2)
    declined = compare(seed, int(rng.integers(2, 8)), features, amount, price)
    assert "bounds" not in declined or features & set(IRREGULAR)
    return Counter([*features, *(f"no {route}" for route in declined)])
