"""Uniform samples of a core, and its centroid from them.

A core may have a million facets, too many for a random walk to test at each step. So the walks
move in a slightly larger polytope, of the coalitions that have objected so far. Their points are
then checked against the whole game, and those in the core are uniform on it.
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, require_memory
from ..base.checks import Seed, random_generator, require_count
from ..base.errors import SolverError, TooLargeError
from ..base.progress import progress_bar
from ..base.tolerances import INDEPENDENCE, ROUNDING
from ..sampling.estimate import Estimate, estimate_of
from ..stability.region import CoreRegion
from ..transforms.extremes import worth_noise
from .core_polytope import core_interior
from .hit_and_run import round_frame, walk
from .polytope import null_space

MAX_PLAYERS = 100
_WALKS = 64
_MAX_ROWS, _MAX_WARM_UP = 4000, 200
_CALM_ROUNDS = 3  # in a row, before the warm-up ends
_MEMORY = 0.25  # the correlation that successive points of a walk may keep


def core_samples(region: CoreRegion, count: int, seed: Seed) -> Floats:
    """Do the work of `Core.sample`."""
    return _draw(region, require_count("count", count), seed)[0]


def estimated_centroid(region: CoreRegion, samples: int, seed: Seed) -> Estimate:
    """Do the work of `Core.estimate_centroid`.

    Points of one walk are correlated, and different walks are not. So the standard error comes
    from the scatter between the walks' totals.
    """
    points, walks = _draw(region, require_count("samples", samples, 2 * _WALKS), seed)
    mean = points[0] + (points - points[0]).mean(axis=0)
    totals = (np.unique(walks)[:, None] == walks) @ (points - mean)
    errors = np.hypot.reduce(totals) * np.sqrt(len(totals) / (len(totals) - 1)) / samples
    errors += ROUNDING * np.abs(mean).sum()
    return estimate_of(region.problem.game.players, mean, errors, samples, "hit-and-run sampling")


def _draw(region: CoreRegion, count: int, seed: Seed) -> tuple[Floats, Ints]:
    """Return points of the core, and the walk that gave each."""
    n, rng = region.problem.game.n, random_generator(seed)
    if n > MAX_PLAYERS:
        raise TooLargeError(f"a core is sampled for at most {MAX_PLAYERS} players, not {n}")
    require_memory(count * (32 * n + 10 * _WALKS), f"{count:,} samples", "Ask for fewer.")
    with progress_bar(total=count, unit="sample", leave=False) as bar:
        walks, points, owners = _Walks(region, rng), [], []
        walks.warm_up()
        while bar.n < count:
            walks.advance()
            inside = np.flatnonzero([not len(found) for found in walks.objections(1)])
            owners.append(inside[: count - bar.n])
            points.append(walks.allocations()[owners[-1]])
            bar.update(len(owners[-1]))
    return np.concatenate(points), np.concatenate(owners)


class _Walks:
    """Independent walks, as steps from an inner point of the core with the sign of gains."""

    def __init__(self, region: CoreRegion, rng: np.random.Generator) -> None:
        self._problem, self._game = region.problem, region.problem.game
        self._epsilon, self._rng = float(region.epsilon), rng
        self._centre, self._equalities, self._rows, self._slacks, self._noise = core_interior(
            region
        )
        n = self._game.n
        self._points, self._sweeps = np.zeros((_WALKS, n)), 2
        singles = np.eye(n, dtype=np.bool_)
        tightest = self._problem.largest(self._centre, -np.inf, 2 * n)[0]
        self._learn(np.vstack([singles, tightest]))

    def allocations(self) -> Floats:
        return self._centre + self._game.sign * self._points

    def objections(self, top: int) -> list[Bools]:
        """For each walk, return up to `top` coalitions that object to its point."""
        if not len(self._frame):  # the core is one point
            return [np.zeros((0, self._game.n), dtype=np.bool_)] * _WALKS
        blur = 2 * self._noise + worth_noise(self._game) + ROUNDING * abs(self._points).sum(1).max()
        level = self._epsilon + blur
        return [self._problem.largest(x, level, top)[0] for x in self.allocations()]

    def advance(self) -> None:
        """Take enough steps for a nearly independent point."""
        dimension = len(self._frame)
        directions = self._rng.normal(size=(self._sweeps * dimension, dimension)) @ self._frame
        self._points = walk(self._points, self._rows, self._slacks, directions, self._rng)

    def warm_up(self) -> None:
        """Walk until most points lie in the core, and each has nearly forgotten the one before."""
        calm = 0
        for _ in range(_MAX_WARM_UP):
            if calm == _CALM_ROUNDS or not len(self._frame):
                return
            before = self._points
            self.advance()
            forgetful = self._memory(before) <= _MEMORY
            found = self.objections(2)
            share_inside = np.mean([not len(coalitions) for coalitions in found])
            if share_inside >= (0.5 if len(self._rows) < _MAX_ROWS else 0.05):
                calm = calm + 1 if forgetful else 0
                self._sweeps += 0 if forgetful else (self._sweeps + 1) // 2
                self._reframe()
            elif len(self._rows) < 2 * _MAX_ROWS:
                calm = 0
                self._learn(np.vstack(found))
            else:
                break
        raise SolverError("the walks did not settle in this core: use bounds() or the nucleolus")

    def _memory(self, before: Floats) -> float:
        """Return the correlation between two rounds, averaged over the polytope's own axes."""
        both = np.stack([before, self._points]) @ np.linalg.pinv(self._frame, rcond=0)
        earlier, later = both - both.mean(axis=1, keepdims=True)
        # A spread that still grows, or a mean that still moves, also shows a memory of the start.
        variance = (later**2).mean()
        drift = (np.diff(both.mean(axis=1), axis=0) ** 2).mean() - 2 * variance / _WALKS
        return float(abs(1 - ((later - earlier) ** 2).mean() / variance / 2) + drift / variance)

    def _learn(self, coalitions: Bools) -> None:
        """Add the rows of coalitions, and pull each point that breaks one towards the centre."""
        game, coalitions = self._game, np.unique(coalitions, axis=0)
        slacks = self._epsilon - game.sign * (game.worths(coalitions) - coalitions @ self._centre)
        # A coalition with no slack at an inner point has none anywhere.
        flat = slacks <= 2 * self._noise
        self._equalities = np.vstack([self._equalities, coalitions[flat]])
        self._basis = null_space(self._equalities)
        rows = np.vstack([self._rows, coalitions[~flat]]) @ self._basis @ self._basis.T
        bounding = np.abs(rows).max(axis=1) > INDEPENDENCE
        self._rows, self._slacks = rows[bounding], np.append(self._slacks, slacks[~flat])[bounding]
        points = self._points @ self._basis @ self._basis.T
        reach = (-points @ self._rows.T / self._slacks).max(axis=1, initial=0)
        self._points = points / np.where(reach < 1, 1, reach / 0.9)[:, None]
        self._reframe()

    def _reframe(self) -> None:
        slacks = self._slacks + self._rows @ self._points.mean(axis=0)
        self._frame = round_frame(self._rows @ self._basis, slacks) @ self._basis.T
