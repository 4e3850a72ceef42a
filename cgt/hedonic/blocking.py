"""A blocking coalition of an additive or fractional game, by branch and bound.

Membership is a vector x of zeros and ones, and each member i needs ``terms[i] @ x > 0``. This
integer program is solved here, on batches of nodes, and not by HiGHS: a solver's tolerance cannot
tell a strict inequality from a tie, and ties are everywhere, beginning with the current blocks.
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, require_memory
from ..base.deadline import Deadline
from .constraints import Constraints
from .game import Utilities
from .pairwise import PairwiseGame

_CELLS_A_BATCH = 2**14
_ANY_GAIN = float(np.nextafter(0, 1))
_NOISE = 1e-11  # more than the rounding in a weighted sum of the inequalities


def blocking_coalition(
    game: PairwiseGame, rules: Constraints, weak: bool, until: Deadline, now: Utilities, order: Ints
) -> Ints | None:
    """Return a coalition that all its members prefer, or None if there is none.

    With `weak`, one member prefers it and the others do not lose. Each player in `order` in turn
    is the leader, who must gain, and is dropped if it cannot.
    """
    require_memory(64 * game.n**2, f"the search for a blocking coalition of {game.n:,} players")
    strict = game._gain_terms(now.values + now.margins, -1)
    terms = game._gain_terms(now.values - now.margins, 1) if weak else strict
    floor = 0.0 if weak else _ANY_GAIN
    program = _Program(game.n, rules)
    for i, row in enumerate(terms):
        until.check()
        program.require(i, row, floor)
    candidates = np.ones(game.n, dtype=np.bool_)
    for leader in order:
        program.require(leader, strict[leader], _ANY_GAIN)
        if (found := program.search(leader, candidates, until)) is not None:
            return found
        program.require(leader, terms[leader], floor)
        candidates[leader] = weak
    return None


class _Program:
    """Each member i needs ``own[i] + x @ terms[:, i] >= floors[i]``.

    A node has players `inside` the coalition and players still `undecided`.
    """

    def __init__(self, n: int, rules: Constraints) -> None:
        self.sizes, self.rules = rules.sizes, rules
        self.own, self.floors, self.noise = np.zeros((3, n))
        self.terms, self.gains = np.zeros((2, n, n))  # all the terms, and the positive ones
        self.best_gains = np.zeros((self.sizes.most + 1, n))  # the most that so many can bring

    def require(self, i: int, row: Floats, floor: float) -> None:
        """Set player i's inequality."""
        row = np.ldexp(row, -np.frexp(np.abs(row).max())[1])  # scaled without rounding
        self.own[i], self.floors[i], self.noise[i] = row[i], floor, _NOISE * np.abs(row).sum()
        row[i] = 0
        self.terms[:, i], self.gains[:, i] = row, np.maximum(row, 0)
        self.best_gains[1:, i] = np.sort(self.gains[:, i])[::-1][: self.sizes.most].cumsum()

    def search(self, leader: int, candidates: Bools, deadline: Deadline) -> Ints | None:
        """Look, depth first, for a coalition of the leader and some candidates."""
        alone = np.arange(len(candidates)) == leader
        height = max(_CELLS_A_BATCH // len(candidates), 1)
        stack = [(alone[None], (candidates & ~alone)[None])]
        while stack:
            deadline.check()
            inside, undecided = stack.pop()
            if len(inside) > height:
                stack.append((inside[height:], undecided[height:]))
                inside, undecided = inside[:height], undecided[:height]
            earned = inside @ self.terms + self.own
            content = (self._is_met(earned, inside, inside) | ~inside).all(axis=1)
            if (found := inside[content & (inside.sum(axis=1) >= self.sizes.least)]).size:
                return np.flatnonzero(found[0])
            children = self._branch(inside, undecided, earned)
            if len(children[0]):
                stack.append(children)
        return None

    def _is_met(self, earned: Floats, inside: Bools, available: Bools) -> Bools:
        """Mark who earns enough, has no rival inside, and has all of its group available."""
        met = earned >= self.floors
        if self.rules:
            met &= ~(inside @ (self.rules.ties < 0) | ~available @ (self.rules.ties > 0))
        return met

    def _branch(self, inside: Bools, undecided: Bools, earned: Floats) -> tuple[Bools, Bools]:
        """Drop the hopeless nodes and players, and split each other node on one player."""
        everyone, count = np.arange(len(self.own)), inside.sum(axis=1, keepdims=True)
        hope = undecided @ self.gains
        if self.sizes.most < len(everyone):
            room = self.sizes.most - count
            undecided = undecided & (room > 0)
            hope = np.minimum(hope, self.best_gains[room - ~inside, everyone])
        hopeful = self._is_met(earned + hope, inside, inside | undecided)
        undecided = undecided & hopeful

        # A weighted sum of the members' inequalities must hold too. That shows when they pull in
        # different directions, if those with the least to spare weigh most.
        spare = np.where(inside, earned + 1.1 * hope, 0)
        weights = np.divide(1, spare, out=np.zeros_like(spare), where=spare > 1e-200)
        pulls = weights @ self.terms.T
        surplus = (weights * (earned + self.noise) + np.maximum(pulls, 0) * undecided).sum(axis=1)
        undecided &= pulls >= -surplus[:, None]

        alive = (hopeful | ~inside).all(axis=1) & (surplus >= 0)
        alive &= undecided.sum(axis=1) >= np.maximum(self.sizes.least - count[:, 0], 1)
        inside, undecided = inside[alive], undecided[alive]
        wanted = np.where(undecided, weights[alive] @ self.gains.T, -1)
        chosen = everyone == wanted.argmax(axis=1)[:, None]
        rest = undecided & ~chosen
        return np.vstack([inside | chosen, inside]), np.vstack([rest, rest])
