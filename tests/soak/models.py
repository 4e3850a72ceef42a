"""Games from PuLP models, against tables that SciPy computes coalition by coalition.

SciPy gets each model in small numbers. PuLP gets it with amounts and prices at any scale from 1e-6
to 1e9, and with variables in mixed units. Each game is solved from the table of bounds, or by local
search and the integer program, as it is or through a wrapper.
"""

from collections import Counter
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pulp
from scipy.optimize import Bounds, LinearConstraint, milp

import cgt
from cgt.base import rows_of
from cgt.stability.sources import bounds as optimistic_bounds


@dataclass
class Model:
    """Maximise ``own @ z + profits @ y`` with ``uses @ y <= limits + holds @ z`` and y >= 0."""

    own: np.ndarray
    profits: np.ndarray
    uses: np.ndarray
    holds: np.ndarray
    limits: np.ndarray
    integer: np.ndarray

    def gain(self, z):
        rows = LinearConstraint(self.uses, ub=self.limits + self.holds @ z)
        for presolve in (False, True):  # SciPy breaks down on a few of these with either setting
            options = {"mip_rel_gap": 0, "presolve": presolve}
            found = milp(-self.profits, constraints=rows, integrality=self.integer, options=options)
            if found.status != 4:
                break
        if found.status == 2:
            return -np.inf
        whole = np.rint(found.x)
        fixed = Bounds(np.where(self.integer, whole, 0), np.where(self.integer, whole, np.inf))
        return self.own @ z - milp(-self.profits, constraints=rows, bounds=fixed).fun

    def builder(self, sign, amount, price, units, cap):
        units = np.where(self.integer, 1, amount * units)

        def build(problem, member):
            z = list(member.values())
            y = [
                problem.add_variable(
                    f"y{j}", 0, cap and cap * units[j], "Integer" if whole else "Continuous"
                )
                for j, whole in enumerate(self.integer)
            ]
            for uses, holds, limit in zip(self.uses, self.holds, self.limits.tolist(), strict=True):
                used = pulp.lpDot((amount * uses / units).tolist(), y)
                problem += used <= amount * limit + pulp.lpDot((amount * holds).tolist(), z)
            gain = pulp.lpDot(self.own.tolist(), z) + pulp.lpDot((self.profits / units).tolist(), y)
            problem += sign * amount * price * gain

        return build


def random_model(rng, n, features):
    def draw(*shape):
        return rng.integers(1, 4, shape) * 1.0 if "ties" in features else rng.uniform(1, 4, shape)

    goods, resources, needs = rng.integers(2, 5), rng.integers(1, 4), rng.integers(1, 3)
    # Goods use resources that the members hold. The members' needs are met by goods or purchases.
    makes = -draw(needs, goods) * (rng.random((needs, goods)) < 0.6)
    uses = np.block(
        [[draw(resources, goods), np.zeros((resources, needs))], [makes, -np.eye(needs)]]
    )
    holds = np.vstack([draw(resources, n) * (rng.random((resources, n)) < 0.6), -draw(needs, n)])
    profits = np.append(draw(goods) - 2, -draw(needs))
    caps = []
    if "constants" in features:
        caps.append((np.eye(goods + needs)[0], draw(1)[0]))
    if "infeasible" in features:  # purchases are rationed, but suffice for anyone alone
        caps.append((np.arange(goods + needs) >= goods, -holds[resources:].sum(axis=0).min() * 1.5))
    return Model(
        own=(draw(n) - 2) * ("own terms" in features),
        profits=profits,
        uses=np.vstack([uses, *(row for row, _ in caps)]),
        holds=np.vstack([holds, np.zeros((len(caps), n))]),
        limits=np.append(np.zeros(len(holds)), [cap for _, cap in caps]),
        integer=(rng.random(goods + needs) < 0.5)
        & ("integer" in features)
        & (np.arange(goods + needs) < goods),
    )


def check(seed):
    rng = np.random.default_rng(seed)
    chances = {"ties": 0.4, "constants": 0.4, "own terms": 0.4, "integer": 0.3, "infeasible": 0.2}
    chances |= {"mixed units": 0.3, "loose bounds": 0.2, "no table": 0.4, "wrapped": 0.3}
    features = {name for name, chance in chances.items() if rng.random() < chance}
    n, sign = int(rng.integers(2, 7 if "integer" in features else 9)), int(rng.choice([1, -1]))
    model, kind = random_model(rng, n, features), "profit" if sign > 0 else "cost"
    amount, price = 10.0 ** rng.integers(-6, 10, 2)
    units = 10.0 ** (rng.integers(-3, 4, len(model.profits)) * ("mixed units" in features))
    build = model.builder(sign, amount, price, units, 1e9 if "loose bounds" in features else None)
    gains = np.array([model.gain(z) for z in rows_of(np.arange(1, 1 << n), n)])
    unit = amount * price

    game = cgt.games.from_pulp(build, n, kind=kind)
    table = cgt.Game.from_vector(sign * unit * gains, order="bitmask", kind=kind)
    if "wrapped" in features:
        wrap = cgt.savings_game if sign < 0 and np.isfinite(gains).all() else lambda g: 2 * g
        game, table = wrap(game), wrap(table)

    def same(ours, theirs):
        return np.allclose(ours, theirs, rtol=0, atol=1e-6 * unit)

    most = 0 if "no table" in features else optimistic_bounds.MAX_BOUNDED_PLAYERS
    with mock.patch.object(optimistic_bounds, "MAX_BOUNDED_PLAYERS", most):
        assert same(cgt.prenucleolus(game).values, cgt.prenucleolus(table).values)
        least = cgt.least_core(game)
        assert same(least.epsilon, cgt.least_core(table).epsilon)
        assert same(least.certificate.epsilon, least.epsilon)
        assert cgt.core(table, epsilon=least.epsilon).check(least.allocation, tol=1e-6 * unit)
        assert same(cgt.cost_of_stability(game).subsidy, cgt.cost_of_stability(table).subsidy)
        x = least.allocation.values + unit * np.diff(rng.random(n), prepend=0)
        ours, theirs = (
            cgt.core(g, epsilon=-1e3 * unit).objections(x, top=1) for g in (game, table)
        )
        assert same(list(ours.values()), list(theirs.values()))
    worths = cgt.games.from_pulp(build, n, kind=kind).evaluate(rows_of(np.arange(1, 1 << n), n))
    assert same(sign * worths, unit * gains)
    return Counter([kind, *features])
