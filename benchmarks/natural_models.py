"""One energy community, written as a user of each modelling tool would: `build(members)`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pulp

from benchmarks.model_instances import household_data

SALE, PEAK = 0.05, 0.5


@dataclass
class Community:
    """Households behind one meter, with a peak charge. Each method takes a tuple of them.

    `offers` are shared batteries that a group may rent, as pairs of a size and a fixed cost. Only
    the PuLP model has them.
    """

    n: int
    seed: int
    days: int = 1
    offers: tuple = ()
    folder: Path | None = None

    def __post_init__(self):
        days = [household_data(self.n, self.seed + day) for day in range(self.days)]
        _, self.capacity, self.efficiency, price = days[0]
        self.load = np.hstack([load for load, *_ in days]).tolist()
        self.price, self.hours = price * self.days, range(24 * self.days)

    def owners(self, members):
        return [p for p in members if self.capacity[p]]

    def need(self, members, t):
        return sum(self.load[p][t] for p in members)

    def pulp(self, members):
        problem = pulp.LpProblem("community", pulp.LpMinimize)

        def hourly(name, most=None):
            return [problem.add_variable(f"{name}_{t}", 0, most) for t in self.hours]

        bought, sold, peak = hourly("bought"), hourly("sold"), problem.add_variable("peak", 0)
        batteries = {p: (self.capacity[p], self.efficiency[p]) for p in self.owners(members)}
        rents, net = [], [[] for _ in self.hours]
        for k, (size, rent) in enumerate(self.offers):
            rented = problem.add_variable(f"rented_{k}", cat="Binary")
            batteries[f"shared{k}"] = size * rented, 0.95
            rents.append(rent * rented)
        for p, (size, kept) in batteries.items():
            charge, draw, level = (hourly(f"{name}_{p}") for name in ("charge", "draw", "level"))
            for t in self.hours:
                problem += level[t] == level[t - 1] + kept * charge[t] - (1 / kept) * draw[t]
                problem += level[t] <= size
                problem += charge[t] + draw[t] <= 0.5 * size
                net[t] += [charge[t], -draw[t]]
        for t in self.hours:
            problem += bought[t] - sold[t] == self.need(members, t) + pulp.lpSum(net[t])
            problem += bought[t] <= peak
        bill = pulp.lpDot(self.price, bought) - SALE * pulp.lpSum(sold)
        problem += bill + PEAK * peak + pulp.lpSum(rents)
        return problem

    def mps(self, members):
        self.pulp(members).writeMPS(str(self.folder / "community.mps"))
        return self.folder / "community.mps"

    def pyomo(self, members):
        import pyomo.environ as pyo

        m, owners, last = pyo.ConcreteModel(), self.owners(members), self.hours[-1]
        m.bought = pyo.Var(self.hours, domain=pyo.NonNegativeReals)
        m.sold = pyo.Var(self.hours, domain=pyo.NonNegativeReals)
        m.peak = pyo.Var(domain=pyo.NonNegativeReals)
        m.charge = pyo.Var(owners, self.hours, domain=pyo.NonNegativeReals)
        m.draw = pyo.Var(owners, self.hours, domain=pyo.NonNegativeReals)
        m.level = pyo.Var(owners, self.hours, bounds=lambda m, p, t: (0, self.capacity[p]))
        m.rules = pyo.ConstraintList()
        for t in self.hours:
            for p in owners:
                gained = self.efficiency[p] * m.charge[p, t] - m.draw[p, t] / self.efficiency[p]
                m.rules.add(m.level[p, t] == m.level[p, t - 1 if t else last] + gained)
                m.rules.add(m.charge[p, t] + m.draw[p, t] <= self.capacity[p] / 2)
            stored = sum(m.charge[p, t] - m.draw[p, t] for p in owners)
            m.rules.add(m.bought[t] - m.sold[t] == self.need(members, t) + stored)
            m.rules.add(m.bought[t] <= m.peak)
        bill = sum(self.price[t] * m.bought[t] - SALE * m.sold[t] for t in self.hours)
        m.cost = pyo.Objective(expr=bill + PEAK * m.peak)
        return m

    def gurobipy(self, members):
        import gurobipy as gp

        m, owners, hours = gp.Model(), self.owners(members), self.hours
        bought = m.addVars(hours, obj=self.price, name="bought")
        sold, peak = m.addVars(hours, obj=-SALE, name="sold"), m.addVar(obj=PEAK, name="peak")
        charge, draw, level = (m.addVars(owners, hours, name=name) for name in "cdl")
        for p, t in level:
            level[p, t].UB, kept = self.capacity[p], self.efficiency[p]
            before = level[p, (t - 1) % len(hours)]
            m.addConstr(level[p, t] == before + kept * charge[p, t] - draw[p, t] / kept)
            m.addConstr(charge[p, t] + draw[p, t] <= self.capacity[p] / 2)
        for t in hours:
            stored = charge.sum("*", t) - draw.sum("*", t)
            m.addConstr(bought[t] - sold[t] == self.need(members, t) + stored, name=f"meter[{t}]")
            m.addConstr(bought[t] <= peak)
        return m

    def cvxpy(self, members):
        """Every battery stays in the model, and that of an absent household has no capacity."""
        import cvxpy as cp

        present, owners = np.isin(range(self.n), members), self.owners(range(self.n))
        size = (present * self.capacity)[owners, None]
        kept = np.array(self.efficiency)[owners, None]
        charge, draw, level = (
            cp.Variable((len(owners), len(self.hours)), nonneg=True) for _ in "123"
        )
        bought, sold = (cp.Variable(len(self.hours), nonneg=True) for _ in "12")
        before = level[:, np.roll(self.hours, 1)]
        rules = [
            level == before + cp.multiply(kept, charge) - cp.multiply(1 / kept, draw),
            level <= size,
            charge + draw <= size / 2,
            bought - sold == present @ self.load + cp.sum(charge - draw, axis=0),
        ]
        bill = np.array(self.price) @ bought - SALE * cp.sum(sold)
        return cp.Problem(cp.Minimize(bill + PEAK * cp.max(bought)), rules)

    def linopy(self, members):
        import linopy
        import pandas as pd
        import xarray as xr

        m, hours = linopy.Model(), pd.Index(self.hours, name="hour")
        bought, sold = (
            m.add_variables(0, coords=[hours], name=name) for name in ("bought", "sold")
        )
        peak, net = m.add_variables(0, name="peak"), bought - sold
        if len(owners := pd.Index(self.owners(members), name="owner")):
            size = xr.DataArray(np.take(self.capacity, owners), [owners])
            kept = xr.DataArray(np.take(self.efficiency, owners), [owners])
            charge, draw, level = (
                m.add_variables(0, coords=[owners, hours], name=c) for c in "cdl"
            )
            m.add_constraints(level - level.roll(hour=1) - charge * kept + draw / kept == 0)
            m.add_constraints(level <= size)
            m.add_constraints(charge + draw <= size / 2)
            net = net - (charge - draw).sum("owner")
        m.add_constraints(net == xr.DataArray([self.need(members, t) for t in hours], [hours]))
        m.add_constraints(bought - peak <= 0)
        bill = (bought * xr.DataArray(self.price, [hours])).sum() - SALE * sold.sum()
        m.add_objective(bill + PEAK * peak)
        return m


TOOLS = "pulp", "pyomo", "gurobipy", "cvxpy", "linopy", "mps"
