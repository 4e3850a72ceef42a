"""The tables of docs/results/estimators.md: errors, coverage and shortfalls, which need no clock.

Run `python -m benchmarks.estimator_errors values`, `coverage`, `logs` or `stability`. Installed
peers are added. To measure another release, put it first on the path and pass `--least-core`.
"""

import argparse
import importlib.util
import warnings

import numpy as np

import cgt
from benchmarks import black_boxes as boxes
from benchmarks.black_boxes import black_box

PEERS = {
    "ShaplEIG": {"warmstart": True, "show_progress": False},
    "SVARM": {},
    "KernelSHAP": {"pairing_trick": True},
    "LeverageSHAP": {},
    "OddSHAP": {},
    "RegressionMSR": {"index": "SV"},
}
STABLE = [*boxes.COSTS[:5], boxes.production, boxes.expected_shortfall, boxes.scheduling]
LARGE = [boxes.majority, boxes.bankruptcy, boxes.assignment, boxes.spanning_tree]
LARGE += [boxes.facility_location, boxes.airport, boxes.trade_network, boxes.plant, boxes.pipelines]


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def covers(estimate, exact):
    return np.mean(abs(estimate.allocation.values - exact) <= 1.96 * estimate.standard_error.values)


def shapiq_estimate(name, game, budget, seed):
    import shapiq.approximator

    with warnings.catch_warnings(action="ignore"):
        peer = getattr(shapiq.approximator, name)(n=game.n, random_state=seed, **PEERS[name])
        values = peer.approximate(budget, lambda z: game.worths(np.atleast_2d(z)))
    return np.array([values[(i,)] for i in range(game.n)])


def values(options):
    peers = PEERS if importlib.util.find_spec("shapiq") else {}
    show("Game", "Budget", "Ours", "Cover", *peers)
    for family in options.families or boxes.DEVELOPED_ON + boxes.HELD_OUT:
        games = {s: black_box(family, options.players or 12, s).tabulate() for s in options.seeds}
        for budget in options.budgets or [48, 120]:
            errors, coverage = [], []
            for seed, game in games.items():
                exact = cgt.shapley_value(game).values
                ours = cgt.estimate_shapley(game, budget=budget, seed=seed)
                found = [ours.allocation, *(shapiq_estimate(p, game, budget, seed) for p in peers)]
                errors.append(
                    np.linalg.norm(np.array(found) - exact, axis=1) / np.linalg.norm(exact)
                )
                coverage.append(covers(ours, exact))
            ours, *theirs = (f"{error:#.2g}" for error in np.mean(errors, axis=0))
            show(family.__name__, budget, ours, f"{np.mean(coverage):.0%}", *theirs)


def noisy(game, deviation, seed):
    rng = np.random.default_rng(seed)

    def worths(z):
        return game.worths(z) + rng.normal(0, deviation, len(z))

    return cgt.Game.from_function(worths, game.n, vectorized=True, empty="zero")


def whole_vehicles(n):
    loads = np.random.default_rng(0).uniform(0.1, 2, n)
    return cgt.Game.from_function(
        lambda z: 200 * np.ceil(z @ loads / 4) + 12 * (z @ loads), n, kind="cost", vectorized=True
    ).tabulate()


def coverage(options):
    council = cgt.games.weighted_voting([7] * 5 + [1] * 10, 39)
    smooth = black_box(boxes.data_valuation, 14).tabulate()
    cases = [
        ("5 vetoes, and 4 of 10", council, 0, [60, 150, 1000]),
        ("8 vetoes, and 12 of 30", cgt.games.weighted_voting([31] * 8 + [1] * 30, 260), 0, [5000]),
        ("vetoes and an additive game", council + cgt.games.additive(range(15)) * 0.01, 0, [1000]),
        ("whole vehicles", whole_vehicles(13), 0, [52, 130, 200, 520]),
        ("data valuation, noise 0.03", smooth, 0.03, [56, 560, 5000, 16383]),
    ]
    show("Game", "Budget", "Cover", "Error", "Standard error")
    for name, game, deviation, budgets in cases:
        exact = cgt.shapley_value(game).values
        for budget in options.budgets or budgets:
            runs = [
                cgt.estimate_shapley(noisy(game, deviation, seed), budget=budget, seed=seed)
                for seed in options.seeds
            ]
            pairs = [(run.allocation.values - exact, run.standard_error.values) for run in runs]
            sizes = (f"{size:#.2g}" for size in np.sqrt(np.square(pairs).mean(axis=(0, 2))))
            show(name, budget, f"{np.mean([covers(run, exact) for run in runs]):.0%}", *sizes)


def logs_of(table, seed):
    """Yield the coalitions of several kinds of log."""
    n, rng = table.n, np.random.default_rng(seed)
    asked = cgt.Game.from_function(table, n, kind=table.kind)
    cgt.estimate_least_core(asked, budget=300, seed=seed)
    yield "a search for the least core", [table.encode(S) for S in asked.evaluations().index]
    every = cgt.base.rows_of(np.arange(1, 2**n), n)
    sizes = every.sum(axis=1)
    yield "300 random coalitions", [every[-1], *rng.permutation(every)[:300]]
    yield "15 orders of arrival", np.vstack([rng.permutation(np.tri(n).T).T > 0 for _ in range(15)])
    yield "all of up to 3 members", every[(sizes <= 3) | (sizes == n)]
    yield "all of up to 2, and their complements", every[(sizes <= 2) | (sizes >= n - 2)]


def logs(options):
    """Print the coverage of Shapley intervals from observed games."""
    n, found = options.players or 12, {}
    for family in options.families or boxes.DEVELOPED_ON + boxes.HELD_OUT + boxes.COSTS:
        for seed in options.seeds:
            table = black_box(family, n, seed).tabulate()
            exact = cgt.shapley_value(table).values
            for name, rows in logs_of(table, seed):
                log = {S: table(S) for S in map(table.decode, rows)}
                estimate = cgt.estimate_shapley(cgt.games.observed(log, players=n, kind=table.kind))
                found.setdefault(name, []).append((covers(estimate, exact), family.__name__))
    show("Log", "Cover", "In the worst game")
    for name, rows in found.items():
        show(name, f"{np.mean([cover for cover, _ in rows]):.0%}", "{:.0%} ({})".format(*min(rows)))


def with_oracle(family, n, seed):
    """Return a family's game as one whose largest excess can be found exactly."""
    rng = np.random.default_rng(seed)
    match family:
        case boxes.majority:
            weights = rng.integers(1, 11, n)
            return cgt.games.weighted_voting(weights, weights.sum() // 2 + 1)
        case boxes.bankruptcy:
            claims = rng.lognormal(size=n)
            return cgt.games.bankruptcy(0.6 * claims.sum(), claims)
        case boxes.facility_location:
            travel = boxes.distances(rng.random((n + 6, 2)))[:n, n:]
            return cgt.games.facility_location(rng.uniform(0.5, 1, 6), travel)
        case boxes.airport:
            return cgt.games.airport(rng.exponential(size=n))
    return family(n, rng).__self__  # the box is a game's own `worths`


def open_spiel_allocations(game, budget, seed):
    """Yield OpenSpiel's answers for some step sizes. It gets the savings of a cost game."""
    import optax
    from open_spiel.python.coalitional_games import coalitional_game, least_core_lagrangian

    alone = game.worths(np.eye(game.n, dtype=bool)) * (game.kind == "cost")
    unit = game.sign * (game(game.players) - alone.sum())

    class Wrapped(coalitional_game.CoalitionalGame):
        def coalition_value(self, coalition):
            return self.coalition_values(np.array([coalition]))[0]

        def coalition_values(self, coalitions):
            return game.sign * (game.worths(coalitions) - coalitions @ alone) / unit

    for rate in (0.003, 0.01, 0.03, 0.1, 0.3, 1.0):
        solver = least_core_lagrangian.CoreLagrangian(
            Wrapped(game.n), optax.adam(rate), optax.adam(rate)
        )
        steps = budget // 25
        shares = solver.solve(steps, 25, save_every=steps - 1, evaluate_every=2 * steps, seed=seed)
        yield alone + game.sign * unit * shares[0][-1].astype(float) / shares[0][-1].sum()


def largest_excess(game, x):
    if game.n <= 20:
        return cgt.excesses(game, x, top=1).values[0]
    rows = np.atleast_2d(game.largest_excess(x))
    return (game.sign * (game.worths(rows) - rows @ x)).max()


def stability(options):
    """Print the shortfall: the true largest excess less the least possible, per mean gain."""
    n, (budget,) = options.players or 18, options.budgets or [1000]
    over = "preimputations" if options.least_core else "imputations"
    estimator = cgt.estimate_least_core if options.least_core else cgt.estimate_nucleolus
    peer = n > 20 and importlib.util.find_spec("open_spiel")
    show("Game", "Shortfall", "Each game", *["OpenSpiel, at its best step size"] * bool(peer))
    for family in options.families or (STABLE if n <= 20 else LARGE):
        shortfalls = []
        for seed in options.seeds:
            box = black_box(family, n, seed)
            game = box.tabulate() if n <= 20 else with_oracle(family, n, seed)
            found = [estimator(box, budget=budget, seed=seed).allocation.values]
            found += open_spiel_allocations(box, budget, seed) if peer else []
            largest = [largest_excess(game, x) for x in found]
            gain = abs(box(box.players) - box.worths(np.eye(n, dtype=bool)).sum()) / n
            shortfalls.append((np.array(largest) - cgt.least_core(game, over=over).epsilon) / gain)
        ours, *theirs = np.mean(shortfalls, axis=0)
        each = ", ".join(f"{row[0]:z.1%}" for row in shortfalls)
        show(family.__name__, f"{ours:z.1%}", each, *([f"{min(theirs):.1%}"] if peer else []))


def main():
    tables = {table.__name__: table for table in (values, coverage, logs, stability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--families", type=vars(boxes).get, nargs="+")
    parser.add_argument("--players", type=int)
    parser.add_argument("--budgets", type=int, nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--least-core", action="store_true", help="in place of the nucleolus")
    options = parser.parse_args()
    tables[options.table](options)


if __name__ == "__main__":
    main()
