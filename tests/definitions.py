"""Excess-based concepts and polytopes straight from their definitions, for a few players."""

from itertools import combinations, permutations

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog

import cgt


def members(n):
    return (np.arange(1 << n)[:, None] >> np.arange(n) & 1).astype(float)


def gains(game):
    """The worths as a profit game."""
    return game.sign * game.to_vector(order="bitmask")


def excesses(game, x):
    return gains(game) - members(game.n) @ (game.sign * np.asarray(x))


def alone(game):
    return gains(game)[1 << np.arange(game.n)]


def moved(game, scale, shift):
    """The game scale * (v + shift), where shift has an entry for each player."""
    worths = scale * (game.to_vector(order="bitmask") + members(game.n) @ shift)
    return cgt.Game.from_vector(worths, order="bitmask", kind=game.kind)


def optimum(cost, rows, sides, equalities=None, totals=None, bounds=(None, None)):
    """Minimise cost @ x subject to rows @ x >= sides."""
    return linprog(cost, -rows, -np.asarray(sides), equalities, totals, bounds)


def lexicographic(rows, worths, weights, equalities, totals, lower=None, hard=None):
    """Minimise (worths - rows @ x) / weights lexicographically; return x and the rows it fixed."""
    n = rows.shape[1]
    bounds = [(None if lower is None else lower[i], None) for i in range(n)] + [(None, None)]
    x = np.linalg.lstsq(equalities, totals)[0]
    while (free := np.abs(rows @ null_space(equalities, 1e-9)).sum(axis=1) > 1e-9).any():
        rows, worths, weights = rows[free], worths[free], weights[free]
        padded = np.column_stack([equalities, np.zeros(len(totals))])
        stage = optimum(
            np.eye(n + 1)[-1], np.column_stack([rows, weights]), worths, padded, totals, bounds
        )
        x, binding = stage.x[:n], stage.ineqlin.marginals < -1e-9
        equalities = np.vstack([equalities, rows[binding]])
        totals = equalities @ x
    return x, equalities


def surplus(game, x):
    excess, rows = excesses(game, x), members(game.n)
    matrix = np.zeros((game.n, game.n))
    for i, j in permutations(range(game.n), 2):
        matrix[i, j] = excess[rows[:, i] > rows[:, j]].max()
    return matrix


def in_kernel(game, x, bounded, tolerance=1e-9):
    matrix, room = surplus(game, x), game.sign * np.asarray(x) - alone(game)
    if abs(excesses(game, x)[-1]) > tolerance or (bounded and room.min() < -tolerance):
        return False
    return not ((matrix - matrix.T > tolerance) & ((room > tolerance) | (not bounded))).any()


def has_justified_objection(game, x):
    """One linear program for each objector, target and coalition."""
    excess, rows = excesses(game, x), members(game.n)
    for i, j in permutations(range(game.n), 2):
        counters = rows[:, j] > rows[:, i]
        for mask in np.flatnonzero((rows[:, i] > rows[:, j]) & (excess > 1e-9)):
            inside = rows[mask] > 0
            beaten = np.vstack([rows[counters][:, inside], np.eye(inside.sum())])
            best = optimum(
                -np.eye(inside.sum() + 1)[-1],
                np.column_stack([beaten, -np.ones(len(beaten))]),
                np.append(excess[counters], np.zeros(inside.sum())),
                [[1] * inside.sum() + [0]],
                [excess[mask]],
            )
            if -best.fun > 1e-9:
                return True
    return False


def vertices(rows, sides, total):
    """Try every n - 1 rows of rows @ x >= sides as equalities, beside x(N) = total."""
    n = rows.shape[1]
    chosen = list(combinations(range(len(rows)), n - 1))
    chosen = np.array(chosen, dtype=int).reshape(len(chosen), n - 1)
    systems = np.concatenate([rows[chosen], np.ones((len(chosen), 1, n))], axis=1)
    targets = np.column_stack([sides[chosen], np.full(len(chosen), total)])
    regular = np.abs(np.linalg.det(systems)) > 1e-9
    points = np.linalg.solve(systems[regular], targets[regular][..., None])[..., 0]
    return np.unique(points[(points @ rows.T >= sides - 1e-9).all(axis=1)].round(9) + 0.0, axis=0)


def same_points(ours, theirs, tolerance=1e-7):
    if ours.shape != theirs.shape or not len(ours):
        return ours.shape == theirs.shape
    near = np.abs(ours[:, None] - theirs).max(axis=2) <= tolerance
    return near.any(axis=0).all() and near.any(axis=1).all()


def marginal_vectors(game):
    vectors = []
    for order in permutations(game.players):
        added = {p: game(order[: k + 1]) - game(order[:k]) for k, p in enumerate(order)}
        vectors.append([added[player] for player in game.players])
    return np.array(vectors)


def in_hull(points, x):
    equalities = np.vstack([points.T, np.ones(len(points))])
    return linprog(np.zeros(len(points)), A_eq=equalities, b_eq=[*x, 1]).status == 0
