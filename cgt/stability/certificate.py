"""The balanced collection that proves a lower bound on the largest excess."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ..base.arrays import Array, Ints
from ..base.numbers import Number
from ..engine.excess.program import Solution
from ..model.coalitions import Coalition, Player
from ..model.text import show
from .constraints import Inequalities
from .programs import GameProgram


@dataclass(frozen=True, repr=False, eq=False)
class Certificate(Mapping[Coalition, Number]):
    """A balanced collection, which proves a lower bound on the largest excess.

    It maps coalitions S to weights w(S) > 0. For each player, the weights of the coalitions that
    contain it add up to 1. That sum is called the player's cover.

    Let ``worth`` be the sum of w(S) v(S). At any efficient x, the weighted excesses add up to
    ``worth - v(N)``, or to ``c(N) - worth`` in a cost game. So some excess is at least this number
    divided by the total weight, and the core is empty if the number is positive. No solver is
    needed to check this.

    Over imputations or non-negative payoffs, the bounds on the players' payoffs also have weights,
    which count towards the cover: see `bounds`. So do a user's `constraints`.

    See Also
    --------
    is_balanced : The test that this collection refutes.

    References
    ----------
    :cite:t:`Bondareva1963` and :cite:t:`Shapley1967`.

    Examples
    --------
    >>> import cgt
    >>> majority = cgt.Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")
    >>> certificate = cgt.core(majority).certificate
    >>> certificate
    Certificate({0, 1}: 0.5, {0, 2}: 0.5, {1, 2}: 0.5)
    >>> certificate.worth
    1.5
    """

    _players: tuple[Player, ...]
    _sign: int
    _types: Ints | None
    _solution: Solution
    _constraints: Inequalities | None = None

    @classmethod
    def of(cls, stated: GameProgram, solution: Solution) -> Self:
        """Return the certificate in the duals of a program's solution."""
        game = stated.problem.game
        return cls(game.players, game.sign, stated.terms.types, solution, stated.constraints)

    @cached_property
    def _unscaled_cover(self) -> Any:
        duals, rows = self._solution.duals, self._solution.binding
        alike = 1 if self._types is None else np.count_nonzero(self._types == 0)
        cover = duals @ rows.coefficients[:, 0] / alike
        return cover if abs(cover) > (0 if duals.dtype.hasobject else 1e-9 * duals.sum()) else 0

    @property
    def cover(self) -> int:
        """How often each player is covered: once, or 0 or -1 if bounds or constraints cancel that.

        In general, the weighted excesses add up to at least ``worth - cover * v(N)``.
        """
        return int(np.sign(self._unscaled_cover))

    @cached_property
    def _duals(self) -> Array:
        return self._solution.duals / (abs(self._unscaled_cover) or 1)

    def _terms(self) -> Iterator[tuple[Array, Any, Any, int | None]]:
        """Give each row's coefficients, weight and dual, and its place among the constraints."""
        rules, solution = self._constraints, self._solution
        for row, dual in zip(solution.binding.matrix, self._duals.tolist(), strict=True):
            yield (
                row[:-2],
                row[-2],
                dual,
                None if rules is None else rules.find(row, solution.epsilon),
            )

    @cached_property
    def weights(self) -> dict[Coalition, Number]:
        """The weight of each coalition, smallest coalitions first."""
        weights: dict[tuple[int, ...], Any] = {}
        for counts, soft, dual, rule in self._terms():
            if soft and rule is None and counts.any():
                for members, share in self._coalitions(counts):
                    weights[members] = weights.get(members, 0) + dual * share
        ordered = sorted(weights, key=lambda members: (len(members), members))
        return {
            frozenset(self._players[i] for i in members): weights[members] for members in ordered
        }

    @cached_property
    def bounds(self) -> dict[Player, Number]:
        """The weight of each player's bound that binds. It adds to that player's cover."""
        return {
            self._players[members[0]]: dual * share * int(counts.sum())
            for counts, soft, dual, rule in self._terms()
            if not soft and rule is None
            for members, share in self._coalitions(np.abs(counts))
        }

    @cached_property
    def constraints(self) -> dict[Hashable, Number]:
        """The multiplier of each of the user's constraints that binds, by name.

        With a constraint's variables on its left and its number on its right, the multiplier
        times a player's coefficient adds to that player's cover, and times the number to `worth`.
        """
        if (rules := self._constraints) is None:
            return {}
        multipliers: dict[Hashable, Any] = {}
        for rule, dual in sorted((k, dual) for *_, dual, k in self._terms() if k is not None):
            name, multiplier = rules.names[rules.owners[rule]], dual * rules.factors.item(rule)
            multipliers[name] = multipliers.get(name, 0) + self._sign * multiplier
        return multipliers

    @property
    def worth(self) -> Number:
        """The weighted sum of the coalitions' worths, of the bounds and of the constraints."""
        return self._sign * sum((self._duals * self._solution.binding.worths).tolist())

    @property
    def epsilon(self) -> Number:
        """The lower bound that it proves on the largest excess, with no allowance for rounding."""
        return self._solution.epsilon  # type: ignore[no-any-return]

    def constraint_record(self) -> dict[str, Any]:
        """Return the line that a result shows beside this certificate, if any constraint binds."""
        return {"constraints": self.constraints} if self.constraints else {}

    def _coalitions(self, counts: Array) -> Iterator[tuple[tuple[int, ...], Any]]:
        """Spread a row that counts members by type over coalitions that treat a type alike."""
        if self._types is None:
            yield tuple(np.flatnonzero(counts).tolist()), 1
            return
        groups = [np.flatnonzero(self._types == t) for t in range(len(counts))]
        sizes = {len(g) for g, count in zip(groups, counts, strict=True) if 0 < count < len(g)}
        turns = sorted({Fraction(j, size) for size in sizes | {1} for j in range(size + 1)})
        for start, stop in pairwise(turns):  # one full turn rotates every type's window once
            windows = [
                np.roll(group, -int(start * len(group)))[: int(count)]
                for group, count in zip(groups, counts, strict=True)
            ]
            yield tuple(np.sort(np.concatenate(windows)).tolist()), float(stop - start)

    def __getitem__(self, coalition: Iterable[Player]) -> Number:
        return self.weights[frozenset(coalition)]

    def __iter__(self) -> Iterator[Coalition]:
        return iter(self.weights)

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        named = f"; constraints {show(self.constraints)}" if self.constraints else ""
        return f"Certificate({show(self.weights)}{named})"
