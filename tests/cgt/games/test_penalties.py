"""Models with a slack at a huge price, against their costs in exact arithmetic."""

from fractions import Fraction
from itertools import product

import numpy as np
import pulp
import pytest

import cgt
from cgt.games import from_model, from_pulp
from tests.solvers import HIGHS

N = 5
ROWS = cgt.base.rows_of(np.arange(1, 2**N), N)


class Towns:
    """Towns treat their own water, or build plants. What stays untreated costs the penalty.

    Each can treat exactly its own, so the slack is 0 but for rounding. If `short`, the first needs
    the second's help. The cost is the objective, or is `defined` by a row.
    """

    def __init__(self, seed, penalty, plants=0, money=1, amount=1, short=False, defined=False):
        rng = np.random.default_rng(seed)
        self.demand = amount * (10 ** rng.uniform(-1, 4.3, N)).round(3)
        self.own = self.demand + short * self.demand[0] * np.array([-0.5, 1, 0, 0, 0])
        self.prices = money / amount * rng.uniform(40, 90, N).round(2)
        sizes = self.demand.sum() * rng.uniform(0.1, 0.6, plants)
        openings = money / amount * sizes * rng.uniform(15, 45, plants)
        running = money / amount * rng.uniform(6, 9, plants)
        self.plants = list(zip(sizes.tolist(), openings.tolist(), running.tolist(), strict=True))
        self.penalty, self.defined = penalty * money / amount, defined

    def state(self, problem, member):
        slack = problem.add_variable("slack", 0)
        treated, cost = 1 * slack, self.penalty * slack
        for p in member:
            own = problem.add_variable(f"own{p}", 0)
            problem += own <= float(self.own[p]) * member[p]
            treated, cost = treated + own, cost + float(self.prices[p]) * own
        for j, (size, opening, price) in enumerate(self.plants):
            built = problem.add_variable(f"built{j}", cat="Binary")
            used = problem.add_variable(f"used{j}", 0)
            problem += used <= size * built
            treated, cost = treated + used, cost + opening * built + price * used
        problem += treated == pulp.lpSum(float(self.demand[p]) * member[p] for p in member)
        if self.defined:
            problem += (total := problem.add_variable("total")) == cost
            cost = 1 * total
        problem += problem.sense * cost

    def game(self, stated, kind="cost", **options):
        def build(members):
            sense = pulp.LpMinimize if kind == "cost" else pulp.LpMaximize
            self.state(problem := pulp.LpProblem("towns", sense), dict.fromkeys(members, 1))
            return problem

        if stated:
            return from_pulp(self.state, N, kind=kind, **options)
        return from_model(build, N, **options)

    def cost(self, row):
        def with_plants(built):
            plants = [plant for plant, is_built in zip(self.plants, built, strict=True) if is_built]
            left = sum(map(Fraction, self.demand[row]))
            cost = sum(Fraction(opening) for _, opening, _ in plants)
            sources = [*zip(self.prices[row], self.own[row], strict=True)]
            for price, size in sorted(sources + [(price, size) for size, _, price in plants]):
                taken = min(Fraction(size), left)
                cost, left = cost + Fraction(price) * taken, left - taken
            return cost + Fraction(self.penalty) * left

        return float(min(map(with_plants, product((0, 1), repeat=len(self.plants)))))


def check(towns, stated, kind="cost"):
    game = towns.game(stated, kind)
    worths = -game.sign * np.array([towns.cost(row) for row in ROWS])
    accuracy, total = game.capabilities.accuracy, abs(worths[-1])
    errors = np.where(np.abs(worths) > 100 * total, 1e-9 * np.abs(worths), accuracy)
    assert accuracy < 1e-8 * total
    assert (np.abs(game.worths(ROWS) - worths) <= errors).all()
    assert not game.capabilities.declined
    constants, slopes = game.optimistic_bounds(ROWS)
    bounds = game.sign * (constants[..., None] + slopes @ ROWS.T)
    assert (bounds.reshape(len(ROWS), -1, len(ROWS)).max(1) >= game.sign * worths - errors).all()
    table = cgt.Game.from_vector([0, *worths], order="bitmask", kind=kind)
    expected = cgt.prenucleolus(table).values
    error = max(10 * accuracy, 1e-9 * np.abs(expected).max())
    assert cgt.prenucleolus(towns.game(stated, kind)).values == pytest.approx(expected, abs=error)


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("penalty", [1e6, 1e9, 1e12, 1e15])
@pytest.mark.parametrize(
    "options",
    [
        {"seed": 934},
        {"seed": 349, "plants": 3, "money": 1e4, "amount": 1e-4},
        {"seed": 998, "defined": True},
        {"seed": 555, "short": True, "money": 1e-6},
        {"seed": 841, "short": True, "defined": True, "amount": 1e4},
    ],
    ids=str,
)
def test_a_penalty_blurs_no_worth_and_no_bound(options, penalty, stated):
    check(Towns(penalty=penalty, **options), stated, "profit" if options["seed"] % 2 else "cost")


def test_a_penalty_blurs_no_integer_search():
    check(Towns(8, 1e12, plants=5, amount=1e-4), stated=False)


def test_another_solver_gives_the_worths_or_is_refused():
    towns = Towns(934, 1e8)
    game = towns.game(True, solver=HIGHS)
    costs = [towns.cost(row) for row in ROWS]
    assert game.worths(ROWS) == pytest.approx(costs, abs=game.capabilities.accuracy)
    with pytest.raises(cgt.SolverError, match="lower the penalty"):
        Towns(934, 1e12).game(True, solver=HIGHS).worths(ROWS)


def test_a_penalty_on_an_amount_near_rounding_is_refused():
    towns = Towns(934, 1e15)
    towns.own[:2] += 1e-10 * towns.demand[0] * np.array([-1, 2])
    with pytest.raises(cgt.SolverError, match=r"model of .0. has a penalty .* lower the penalty"):
        towns.game(True)
