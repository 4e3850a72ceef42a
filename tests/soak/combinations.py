"""Every function of a game, on every kind of game, plain and derived, against the plain table.

A game's worths are followed in fractions through each transform. The table of those gives the
right answer. A coalition that cannot form gets a very poor worth there, so an answer that depends
on such a worth is wrong. Each cell must be right, or a refusal that the game or an option explains.
"""

import inspect
import re
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import count
from operator import attrgetter
from typing import NamedTuple
from unittest import mock

import networkx as nx
import numpy as np
import pulp

import cgt
from cgt import games
from cgt.base import rows_of
from cgt.base.numbers import as_fractions
from tests.soak import built_models, oracles
from tests.solvers import HIGHS

allocation_of, epsilon_of = attrgetter("allocation"), attrgetter("epsilon")

NUMBERS = {
    "ties": lambda rng, shape: rng.integers(1, 4, shape).astype(float),
    "whole": lambda rng, shape: rng.integers(1, 30, shape).astype(float),
    "cents": lambda rng, shape: rng.integers(100, 3000, shape) / 100,
}


def everyone(n):
    return rows_of(np.arange(1 << n), n)


class Case(NamedTuple):
    """A game, its worths in bitmask order, and which coalitions can form."""

    game: cgt.Game
    worths: np.ndarray
    forms: np.ndarray

    @classmethod
    def of(cls, game):
        try:
            worths = game.to_vector(order="bitmask", exact=True)
        except cgt.GameError:  # a solver's worths need not be simple fractions
            worths = as_fractions(game.to_vector(order="bitmask"))
        return cls(game, worths, np.ones(len(worths), dtype=bool))

    def table(self):
        game, worths, rows = self.game, self.worths.copy(), everyone(self.game.n)
        if not self.forms.all():
            level = np.median(np.abs(worths[1 << np.arange(game.n)])) if self.forms[1] else 0
            spread = np.abs(worths - rows @ worths[1 << np.arange(game.n)])[self.forms].max()
            poor = rows @ worths[1 << np.arange(game.n)] - game.sign * 1000 * (spread or level or 1)
            worths = np.where(self.forms, worths, poor)
            if not self.forms[-1]:
                worths[-1] = game.sign * best_partitions(game.sign * worths)[-1]
        return cgt.Game.from_vector(worths, order="bitmask", players=game.players, kind=game.kind)


def best_partitions(gains):
    best = gains.copy()
    for S in range(len(best)):
        best[S] = max([best[S], *(best[T] + best[S ^ T] for T in range(1, S) if T & S == T)])
    return best


class Searched(cgt.Game):
    """A user's game, whose oracle gives one coalition."""

    def __init__(self, table, types=None):
        super().__init__(table.players, kind=table.kind)
        self.table, self.types = table, types

    def evaluate(self, coalitions):
        return self.table.worths(coalitions)

    def player_types(self):
        return self.types

    def declare_capabilities(self, default):
        return replace(default, table_up_to=1)

    def best(self, x, settled):
        rows = everyone(self.n)[1:-1]
        rows = rows if settled is None else rows[~settled.contains(rows)]
        return set(self.decode(rows[np.argmax(self.sign * (self.evaluate(rows) - rows @ x))]))

    def largest_excess(self, x):
        return self.best(x, None)


class Settling(Searched):
    def largest_excess(self, x, settled=None):
        return self.best(x, settled)


class Bounded(cgt.Game):
    """A user's game, whose gain is the least of some affine functions."""

    def __init__(self, slopes, constants, kind):
        super().__init__(slopes.shape[1], kind=kind)
        self.slopes, self.constants = slopes, constants

    def evaluate(self, coalitions):
        return self.sign * (coalitions @ self.slopes.T + self.constants).min(axis=1).round(2)

    def optimistic_bounds(self, coalitions):
        least = (coalitions @ self.slopes.T + self.constants).argmin(axis=1)
        return self.sign * self.constants[least], self.sign * self.slopes[least]


def table(rng, n, draw):
    kind, sizes = oracles.kind(rng), everyone(n).sum(axis=1)
    worths = draw(1 << n) * sizes if rng.random() < 0.5 else draw(1 << n) * (sizes > 0)
    worths[-1] = np.round(worths[-1] * rng.choice([1, 8 if kind == "profit" else 0.125]), 3)
    return cgt.Game.from_vector(worths.round(3), order="bitmask", players="ABCDEFG"[:n], kind=kind)


def function(rng, n, draw):
    source = table(rng, n, draw)
    return cgt.Game.from_function(source.__call__, source.players, kind=source.kind)


def typed(rng, n, draw):
    order = rng.permutation(n)
    source = oracles.few_types(rng, n, draw)
    worths = source.worths(everyone(n)[:, order])
    shuffled = cgt.Game.from_vector(worths, order="bitmask", kind=source.kind)
    return Settling(shuffled, np.where(np.argsort(order) < 2, 7, 3))


def listed(rng, n, draw):
    source, sizes = Case.of(table(rng, n, draw)), everyone(n).sum(axis=1)
    forms = (rng.random(1 << n) < 0.5) | (sizes < 2)
    if rng.random() < 0.25:  # all pairs keep the shares bounded
        forms = (forms | (sizes == 2) | (sizes == n)) & (np.arange(1 << n) != 2)
    entries = {source.game.decode(S): source.worths[S] for S in np.flatnonzero(forms)[1:].tolist()}
    game = games.listed(entries, players=source.game.players, kind=source.game.kind)
    return Case(game, source.worths, forms)


def limited(rng, n, draw):
    source = Case.of(function(rng, n, draw))
    forms = everyone(n).sum(axis=1) <= 3
    return Case(cgt.limit_coalitions(source.game, max_size=3), source.worths, forms)


def model(rng, n, draw, features=()):
    features = {name for name in built_models.REGULAR[:12] if rng.random() < 0.2} | {*features}
    build = built_models.market(int(rng.integers(1 << 30)), n, features | {"ties"}, periods=1)
    game, rows = games.from_model(build, n), everyone(n)[1:]
    worths = [0] + [built_models.solved(build(np.flatnonzero(row).tolist())) for row in rows]
    forms = np.isfinite(worths)
    simple = [Fraction(worth).limit_denominator(10_000) for worth in np.where(forms, worths, 0)]
    return Case(game, np.array(simple), forms)


def pooling(rng, n, draw, is_free=True):
    demands, sizes, prices = draw(n).tolist(), [3, 8], draw(2).tolist()
    category = "Integer" if rng.random() < 0.5 else "Continuous"

    def build(problem, member):
        trucks = [problem.add_variable(f"trucks_{k}", 0, None, category) for k in range(2)]
        problem += pulp.lpDot(prices, trucks)
        problem += pulp.lpDot(sizes, trucks) >= pulp.lpSum(demands[i] * member[i] for i in range(n))

    def limit(problem, member):  # 0 and 1 can join only through 2
        build(problem, member)
        problem += member[0] + member[1] <= 1 + member[2] + is_free

    worths, rows = Case.of(games.from_pulp(build, n, kind="cost")).worths, everyone(n)
    forms = is_free | ~rows[:, 0] | ~rows[:, 1] | rows[:, 2]
    return Case(games.from_pulp(limit, n, kind="cost"), worths, forms)


def inaccurate(rng, n, draw, error=1e-11):
    """Return a game whose core is flat, with errors that it owns up to."""
    source = Case.of(games.assignment(draw((2, n - 2))))
    worths = source.worths.astype(float) + error * rng.uniform(-1, 1, 1 << n) * (source.worths != 0)
    return source._replace(game=cgt.TableGame(worths, source.game.players, accuracy=error))


def distances(rng, n, draw):
    upper = np.triu(draw((n + 1, n + 1)), 1)
    return upper + upper.T


def journeys(rng, n, draw):
    paths = [tuple(oracles.some(rng, n, 3)) for _ in range(2 * n)]
    return games.attribution(dict(zip(paths, draw(2 * n), strict=True)), players=range(n))


def neighbours(rng, n, draw):
    classes = rng.integers(0, 2, n)
    return games.nearest_neighbours(draw((n, 2)), classes, draw((3, 2)), classes[:3], k=2)


def pyramid(rng, n, draw):
    """Return the owners of a firm, the first three of whom share a holding company."""
    holdings = {}
    for company, holders in ("holding", range(3)), ("firm", ["holding", *range(2, n)]):
        stakes = draw(len(holders))
        holdings |= {(who, company): stakes[k] / stakes.sum() for k, who in enumerate(holders)}
    return games.ownership(holdings, "firm", majority=[None, 0.6][rng.integers(2)])


def regression(rng, n, draw):
    X = draw((4 * n, n))
    X[:, 0] = X[:, 0] if rng.random() < 0.7 else X[:, 1] + X[:, 2]
    return games.r_squared(X, X @ draw(n) + draw(4 * n) ** 2)


def logged(rng, n, draw):
    source = table(rng, n, draw)
    log = {source.decode(S): source(source.decode(S)) for S in rng.permutation((1 << n) - 1) + 1}
    return games.observed(log, players=source.players, kind=source.kind)


def routes(rng, n, draw):
    stops = [[i] for i in range(n)] + [oracles.some(rng, n, 3) for _ in range(2 * n)]
    costs = {frozenset(route): cost for route, cost in zip(stops, draw(3 * n), strict=True)}
    return cgt.superadditive_cover(games.listed(costs, kind="cost"))


KINDS = {
    "table": table,
    "function": function,
    "oracle": lambda *given: Searched(table(*given)),
    "oracle with settled": lambda *given: Settling(table(*given)),
    "oracle with types": typed,
    "bounds": lambda rng, n, draw: Bounded(draw((3, n)), draw(3) * [0, 1, 1], oracles.kind(rng)),
    "list": listed,
    "limited": limited,
    "linear model": model,
    "model with infeasible coalitions": partial(model, features=["infeasible"]),
    "integer model": partial(model, features=["total as big M"]),
    "from_pulp": pooling,
    "from_pulp with infeasible coalitions": partial(pooling, is_free=False),
    "inaccurate": inaccurate,
    "additive": lambda rng, n, draw: games.additive(draw(n), kind=oracles.kind(rng)),
    "facilities": lambda rng, n, draw: games.facility_location(draw(3), draw((n, 3))),
    "salesman": lambda *given: games.travelling_salesman(distances(*given)),
    **oracles.FAMILIES,
    "attribution": journeys,
    "neighbours": neighbours,
    "ownership": pyramid,
    "regression": regression,
    "either rule": lambda *given: games.any_of([oracles.voting(*given), oracles.voting(*given)]),
    "observed": logged,
    "cover of a list": routes,
    "inaccurate in the seventh digit": partial(inaccurate, error=1e-7),
}


def in_order(case, players):
    """Return a case's worths, and which coalitions can form, for some players in some order."""
    places = np.array([case.game.players.positions[player] for player in players])
    masks = everyone(len(places)) @ (1 << places)
    return case.worths[masks], case.forms[masks]


def subgame(rng, case):
    size = max(case.game.n - rng.choice([1, 1, 2]), 2 if case.forms.all() else 3)
    kept = [case.game.players[i] for i in rng.permutation(case.game.n)[:size]]
    game = cgt.subgame(case.game, kept)
    return Case(game, *in_order(case, game.players))


def multiple(rng, case):
    factor = float(rng.choice([0.1, 3, 1e-9, 1e7]))
    if rng.random() < 0.5:
        return Case(case.game / factor, case.worths / Fraction(str(factor)), case.forms)
    return Case(case.game * factor, case.worths * Fraction(str(factor)), case.forms)


def plus(rng, case, other):
    game = other + case.game if rng.random() < 0.5 else case.game + other
    worths, forms = in_order(case, game.players)
    return Case(game, worths + in_order(Case.of(other), game.players)[0], forms)


def shift(rng, case):
    game, unit = case.game, 10.0 ** np.floor(np.log10(float(np.abs(case.worths).max()) or 1))
    amounts = rng.integers(-3, 4, game.n) * unit * rng.choice([0.1, 1, 1e6])
    players = [game.players[i] for i in rng.permutation(game.n)]
    return plus(rng, case, games.additive(amounts, players=players, kind=game.kind))


def summed(rng, case):
    if rng.random() < 0.5:
        return Case(case.game + case.game * 0.5, case.worths * Fraction(3, 2), case.forms)
    game, unit = case.game, 10.0 ** np.floor(np.log10(float(np.abs(case.worths).max()) or 1))
    worths = rng.integers(0, 4, (1 << game.n) - 1) * unit
    players = [game.players[i] for i in rng.permutation(game.n)]
    other = cgt.Game.from_vector(worths, order="bitmask", players=players, kind=game.kind)
    return plus(rng, case, other)


def gains(case):
    """Return what each coalition has above its members alone."""
    if not case.forms[1 << np.arange(case.game.n)].all():
        raise cgt.UndefinedError("a player cannot stand alone")
    return case.worths - everyone(case.game.n) @ case.worths[1 << np.arange(case.game.n)]


def savings(rng, case):
    if case.game.kind == "cost":
        return Case(cgt.savings_game(case.game), -gains(case), case.forms)
    return Case(cgt.zero_normalized_game(case.game), gains(case), case.forms)


def zero_one(rng, case):
    game = cgt.zero_one_normalized_game(case.game)
    surplus = gains(case._replace(worths=case.table().to_vector(order="bitmask", exact=True)))[-1]
    return Case(game, gains(case) / surplus, case.forms)


def whole(transform):
    """Make a transform that needs every worth, from what it does to a plain table."""

    def derive(rng, case):
        seed = rng.integers(1 << 30)
        game, plain = (transform(np.random.default_rng(seed), g) for g in (case.game, case.table()))
        worths = plain.to_vector(order="bitmask", exact=True)
        game.as_table()  # a list may refuse only now
        return Case(transform(np.random.default_rng(seed), case.game), worths, worths == worths)

    return derive


def reduced(rng, game):
    return cgt.davis_maschler_reduced_game(
        game, game.players[game.n > 2 :], rng.integers(0, 3, game.n)
    )


TRANSFORMS = {
    "subgame": subgame,
    "multiple": multiple,
    "shift": shift,
    "sum": summed,
    "savings": savings,
    "zero-one": zero_one,
    "negation": whole(lambda rng, game: -game),
    "dual": whole(lambda rng, game: cgt.dual_game(game)),
    "cover": whole(lambda rng, game: cgt.superadditive_cover(game)),
    "reduced": whole(reduced),
}


def largest_excess(plain, x):
    return oracles.largest_excess(plain, np.asarray(x, dtype=float))


def questions(plain, x, spread, rng):
    """Return pairs of a function, whose options are tried, and a call that gives plain data."""
    players, n = list(plain.players), plain.n
    blocks = [players[: n // 2], players[n // 2 :]]
    y, graph = x + spread * rng.permutation([0.13, -0.13] + [0] * (n - 2)), nx.path_graph(players)
    wide, weights = max(cgt.least_core(plain).epsilon, 0) + spread / 7, list(range(1, n + 1))

    def covers(weights):
        return sum(plain.encode(S) * float(weight) for S, weight in weights.items())

    def least(game, **options):
        found = cgt.least_core(game, **options)
        if not found.certificate.bounds and not found.certificate.constraints:
            assert np.allclose(covers(found.certificate), 1)
        return found.epsilon, found.certificate.epsilon, largest_excess(plain, found.allocation)

    def subsidy(game, **options):
        found = cgt.cost_of_stability(game, **options)
        return found.subsidy, max(largest_excess(plain, found.allocation), 0)

    def explained(game, **options):
        found = cgt.explain(game, y, players[0], **options)
        ends = (found.lower, found.upper, found.if_more.excess, found.if_less.excess)
        return found.alone, *ends

    def stages(game, **options):
        found = cgt.nucleolus_stages(game, **options)
        for stage in found.stages:
            assert np.allclose(covers(stage.balanced), 1)
        levels = [stage.excess for stage in found.stages]
        return found.allocation, levels[0], levels[-1]

    def compared(game, **options):
        frame = cgt.compare(game, **options)
        if "prenucleolus" not in frame.index:
            raise cgt.UndefinedError(frame.attrs["omitted"]["prenucleolus"])
        return frame.loc["prenucleolus"].tolist()

    def reported(game, **options):
        with tempfile.TemporaryDirectory() as folder:
            page = cgt.report(game, f"{folder}/page.html", allocation=y, **options).read_text()
        return "nan" in page.split(), "it would already be" in page

    def saved(game):
        with tempfile.TemporaryDirectory() as folder:
            cgt.write_game(game, f"{folder}/game.json")
            return cgt.prenucleolus(cgt.read_game(f"{folder}/game.json"))

    def scattered(game):
        found = cgt.allocation_spread(game, cgt.prenucleolus, spread / 20, samples=3)
        return found.allocation, found.draws

    def sensitive(game):
        unit = spread / 20_000  # so that the tolerance asks for three digits of a slope
        errors = {tuple(players[k : 2 * k + 1]): unit * (k + 1) for k in range(3)}
        effects = cgt.worth_sensitivity(game, cgt.prenucleolus, errors).effects.values()
        return sum((effect.values for effect in effects), np.zeros(n))

    def typeset(game):
        ours, theirs = (
            dict(re.findall(r"(.*) & \$([-.\d]+)\$", cgt.to_latex(each, decimals=30)))
            for each in (game, plain)
        )
        assert len(ours) >= n
        return max(abs(float(worth) - float(theirs[name])) for name, worth in ours.items())

    def extent(found):
        points = np.vstack(found.polytopes)
        return len(found.polytopes), points.min(axis=0), points.max(axis=0)

    def powers(frame):
        return frame.drop(columns="weight", errors="ignore").to_numpy(float) * spread

    def about_core(ask, epsilon):
        return cgt.core, lambda game, **options: ask(cgt.core(game, epsilon=epsilon, **options))

    def given(function, *arguments, read=lambda answer: answer, **fixed):
        return function, lambda game, **options: read(
            function(game, *arguments, **fixed, **options)
        )

    asked = {name: given(getattr(cgt, name)) for name in PLAIN.split()}
    for name, epsilon in ("core", 0), ("wide core", wide):
        for what, ask in {
            "is_empty": lambda core: core.is_empty,
            "check": lambda core: (x in core, y in core),
            "bounds": lambda core: tuple(core.bounds()),
            "nearest": lambda core: core.nearest(2 * y - x),
            "optimize": lambda core: core.optimize(lambda z: z[players[1]])[players[1]],
            "vertices": lambda core: np.sort(np.asarray(core.vertices()), axis=0),
            "centroid": lambda core: core.centroid(),
            "sample": lambda core: max(largest_excess(plain, core.sample(2)[1]), core.epsilon),
        }.items():
            asked[f"{name}.{what}"] = about_core(ask, epsilon)
    for name in "is_in_kernel", "is_in_prekernel", "verify_nucleolus":
        asked |= {name: given(getattr(cgt, name), x), f"not {name}": given(getattr(cgt, name), y)}
    for name in "owen_value", "banzhaf_owen_value", "aumann_dreze_value", "structure_nucleolus":
        asked[name] = given(getattr(cgt, name), blocks)
    for name in "weighted_shapley_value", "proportional_value":
        asked[name] = given(getattr(cgt, name), weights)
    for name in "myerson_value", "position_value":
        asked[name] = given(getattr(cgt, name), graph)
    for name in "kernel_point", "prekernel_point":
        is_in = getattr(cgt, f"is_in_{name[:-6]}")
        asked[name] = given(getattr(cgt, name), read=partial(is_in, plain, tol=1e-5 * spread))
    for name in "imputations", "core_cover", "reasonable_set", "weber_set":
        asked[name] = given(getattr(cgt, name), read=lambda found: y in found)
    interactions = [name for name in cgt.__all__ if name.endswith("_interactions")]
    for name in "harsanyi_dividends", *interactions:
        asked[name] = given(getattr(cgt, name), read=lambda found: found[players[:2]])
    for name in "estimate_shapley", "estimate_banzhaf", "estimate_nucleolus":
        asked[name] = given(getattr(cgt, name), budget=4 << n, read=allocation_of)
    return asked | {
        "semivalue": given(cgt.semivalue, [1 / n] * n, per="size"),
        "coleman_indices": given(cgt.coleman_indices, read=lambda found: found.prevent),
        "minimal winning": given(cgt.minimal_winning_coalitions, read=set),
        "are_interchangeable": given(cgt.are_interchangeable, *players[:2]),
        "is_null_player": given(cgt.is_null_player, players[0]),
        "graph restricted": given(cgt.graph_restricted_game, graph, read=cgt.prenucleolus),
        "HMC reduced": given(cgt.hart_mas_colell_reduced_game, players[1:], read=cgt.shapley_value),
        "limit_coalitions": given(cgt.limit_coalitions, max_size=2, read=cgt.prenucleolus),
        "estimate_owen": given(cgt.estimate_owen, blocks, budget=4 << n, read=allocation_of),
        "estimate_least_core": given(cgt.estimate_least_core, budget=4 << n, read=epsilon_of),
        "report": (cgt.report, reported),
        "write_game": (cgt.write_game, saved),
        "least_core": (cgt.least_core, least),
        "least core of imputations": (cgt.least_core, partial(least, over="imputations")),
        "per capita": given(cgt.least_core, per_capita=True, read=epsilon_of),
        "cost_of_stability": (cgt.cost_of_stability, subsidy),
        "subsidy of a structure": (cgt.cost_of_stability, partial(subsidy, structure=blocks)),
        "explain": (cgt.explain, explained),
        "nucleolus_stages": (cgt.nucleolus_stages, stages),
        "compare": (cgt.compare, compared),
        "verify prenucleolus": given(cgt.verify_nucleolus, x, over="preimputations"),
        "excesses": given(cgt.excesses, y, top=min(4, 2 * n - 2), read=list),
        "bargaining set": given(cgt.is_in_bargaining_set, x, over="preimputations"),
        "optimal_structure": given(cgt.optimal_structure, read=lambda found: found.welfare),
        "structure_least_core": given(cgt.structure_least_core, read=epsilon_of),
        "allocation_spread": (cgt.allocation_spread, scattered),
        "worth_sensitivity": (cgt.worth_sensitivity, sensitive),
        "to_latex": (cgt.to_latex, typeset),
        "kernel_set": given(cgt.kernel_set, read=extent),
        "prekernel_set": given(cgt.prekernel_set, read=extent),
        "power_table": given(cgt.power_table, read=powers),
        "game_from_dividends": given(cgt.game_from_dividends, read=cgt.shapley_value),
        "estimate_semivalue": given(
            cgt.estimate_semivalue, [1 / n] * n, per="size", budget=4 << n, read=allocation_of
        ),
        "estimate_objections": given(
            cgt.estimate_objections, y, budget=8 << n, read=attrgetter("largest_excess")
        ),
        "no estimated objections": given(
            cgt.estimate_objections, x, budget=8 << n, read=lambda found: found.objector is None
        ),
    }


PLAIN = """
    alternate_cost_avoided_value anti_nucleolus anti_prenucleolus banzhaf_index banzhaf_value
    deegan_packel_index disruption_nucleolus dummy_players dutta_ray_solution
    egalitarian_nonseparable_value equal_profit_allocation equal_surplus_value gately_point
    holler_index interchangeable_players is_additive is_balanced is_concave is_constant_sum
    is_convex is_essential is_exact is_monotone is_simple is_subadditive is_superadditive
    is_symmetric is_totally_balanced is_zero_monotone johnston_index least_squares_prenucleolus
    min_norm_least_core minimal_rights modiclus nucleolus null_players per_capita_nucleolus
    prenucleolus proportional_nucleolus shapley_shubik_index shapley_value solidarity_value
    tau_value utopia_payoffs veto_players
"""

ON_LISTS = """
    compare core cost_of_stability equal_profit_allocation excesses explain least_core
    min_norm_least_core nucleolus nucleolus_stages per_capita_nucleolus prenucleolus report
    verify_nucleolus
"""
# These are asked less often.
SLOW = "sample|report|estimate|is_exact|is_totally|bargaining|centroid|kernel_set"

# What a refusal may blame, if the plain table has an answer.
FAIR = {
    "route": "route=.* cannot be taken",
    "exact": "exact|fractions|closer than floats",
    "partial": "cannot form|can form|cannot stand alone|is infeasible|without limit",
    "observed": "whole orders of arrival",
}


def options_for(function, players, x, spread, rng):
    """Return options that change the question, and options that must not change the answer."""
    takes, (first, second, *_) = inspect.signature(function).parameters, players
    cap = x[0] - spread / 29
    rules = [lambda z: [z[first] <= cap], lambda z: {"gap": z[first] - z[second] == cap - x[1]}]
    stated = {"constraints": rules[rng.integers(2)]} if rng.random() < 0.25 else {}
    route = str(rng.choice(["table", "list", "oracle", "oracle", "bounds"]))
    chances = {"route": (route, 0.4), "exact": (True, 0.15), "solver": (HIGHS, 0.1)}
    chances["time_limit"] = 600, 0.3
    free = {name: option for name, (option, chance) in chances.items() if rng.random() < chance}
    if function is cgt.core and "exact" in free:  # which allows a point no rounding
        stated["exact"] = free.pop("exact")
    return ({name: some[name] for name in some if name in takes} for some in (stated, free))


def must_answer(function, question, options, case):
    """Say whether a function must answer although some coalitions cannot form."""
    offered, has_singletons = case.game.capabilities, case.forms[1 << np.arange(case.game.n)].all()
    if "route" in options or "structure" in question or function.__name__ not in ON_LISTS.split():
        return False
    needs_list = "exact" in options or re.search("vertices|centroid|sample", question)
    by_bounds = offered.optimistic_bounds and case.forms[-1] and not needs_list
    return has_singletons and ((offered.listed and offered.listed()) or by_bounds)


def outcome(ask, game, options):
    try:
        return ask(game, **options)
    except cgt.GameError as refusal:
        return refusal


def agree(ours, theirs, tolerance):
    if isinstance(theirs, cgt.Verdict | bool | np.bool_):
        return bool(ours) == bool(theirs)
    if isinstance(theirs, tuple | list | np.ndarray | cgt.Allocation):
        return len(ours) == len(theirs) and all(
            map(partial(agree, tolerance=tolerance), ours, theirs)
        )
    if isinstance(theirs, float | Fraction | int) and ours is not None:
        return abs(ours - theirs) <= tolerance
    return ours == theirs


def draw(seed):
    """Return a game's description, and its case."""
    rng = np.random.default_rng([seed, 5])
    kind, numbers = list(KINDS)[seed % len(KINDS)], str(rng.choice(list(NUMBERS)))
    case = KINDS[kind](rng, int(rng.choice([4, 5, 5, 6])), partial(NUMBERS[numbers], rng))
    case, names = case if isinstance(case, Case) else Case.of(case), [kind, numbers]
    chances = np.array([3, 2, 3, 1, 2, 1, 1, 1, 0.5, 0.5])
    for name in rng.choice(list(TRANSFORMS), rng.integers(4), p=chances / chances.sum()).tolist():
        try:
            case, names = TRANSFORMS[name](rng, case), [*names, name]
        except cgt.GameError as refusal:
            assert name == "zero-one" or not case.forms.all(), (names, name, refusal)
    return ", ".join(names), case


def cells(seed):
    """Yield each cell's description, and whether it is right, refused or wrong."""
    (name, case), rng = draw(seed), np.random.default_rng([seed, 6])
    plain = case.table()
    x, size = cgt.prenucleolus(plain).values, float(np.abs(case.worths[case.forms]).max())
    spread = float(np.abs(case.worths - everyone(plain.n) @ x)[case.forms].max())
    spread = spread if spread > 1e-13 * size else size or 1.0
    tolerance = 1e-12 * size + 1e-7 * spread + 4 * plain.n * case.game.capabilities.accuracy
    yield from stopped_cells(name, case, plain, tolerance, np.random.default_rng([seed, 7]))
    for question, (function, ask) in questions(plain, x, spread, rng).items():
        if rng.random() > 0.2 and re.search(SLOW, question):
            continue
        stated, free = options_for(function, plain.players, x, spread, rng)
        if "exact" in stated | free and name.startswith("inaccurate"):
            continue
        theirs, ours = outcome(ask, plain, stated), outcome(ask, case.game, stated | free)
        cell = f"{name}: {question} with {stated | free} gives {ours}, and the table {theirs}"
        causes = [*stated, *free, name.split(",")[0]]
        if not case.forms.all() and not must_answer(function, question, causes, case):
            causes += ["partial"]
        if isinstance(ours, cgt.GameError):
            is_fair = any(re.search(FAIR[cause], str(ours)) for cause in causes if cause in FAIR)
            is_same = type(ours) is type(theirs) and type(ours) is not cgt.SolverError
            yield cell, "refused" if is_fair or is_same else "wrong"
        else:
            is_right = not isinstance(theirs, cgt.GameError) and agree(ours, theirs, tolerance)
            yield cell, "right" if is_right else "wrong"


@contextmanager
def time_up_after(looks):
    """Let every time limit pass at a given look at the clock."""
    left = count(looks, -1)

    def seconds_left(deadline):
        return np.inf if deadline._end == np.inf else 600.0 * (next(left) > 0)

    with mock.patch.object(cgt.base.Deadline, "seconds_left", property(seconds_left)):
        yield


def stopped_cells(name, case, plain, tolerance, rng):
    """Stop a search early. Its bounds must hold the answer, and its point must meet its claim."""
    sizes, worths = everyone(plain.n).sum(axis=1), plain.to_vector(order="bitmask")
    for function, options, answer in [
        (cgt.least_core, {}, "epsilon"),
        (cgt.least_core, {"per_capita": True}, "epsilon"),
        (cgt.least_core, {"over": "imputations"}, "epsilon"),
        (cgt.cost_of_stability, {}, "subsidy"),
    ] * 2:
        stated, looks = options, int(rng.integers(12))
        options = options | ({"route": "oracle"} if rng.random() < 0.5 else {})
        with time_up_after(looks):
            found = outcome(function, case.game, options | {"time_limit": 600})
        cell = f"{name}: {function.__name__} with {options}, stopped at look {looks}, gives {found}"
        if isinstance(found, cgt.GameError):
            yield cell, "wrong" if type(found) is cgt.SolverError else "refused"
            continue
        excesses = plain.sign * (worths - everyone(plain.n) @ found.allocation.values)
        excesses /= np.maximum(sizes, 1) if "per_capita" in options else 1
        ours, theirs = getattr(found, answer), getattr(function(plain, **stated), answer)
        holds = found.bound - tolerance <= theirs <= ours + tolerance
        meets = excesses[1:-1].max() <= tolerance + (ours if answer == "epsilon" else 0)
        yield cell, "right" if holds and meets else "wrong"


def check(seed):
    found = list(cells(seed))
    assert not (wrong := [cell for cell, verdict in found if verdict == "wrong"]), wrong[0]
    return Counter(f"cells {verdict}" for _, verdict in found)
