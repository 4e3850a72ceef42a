"""A user's linear constraints on the payoffs, and the search for those that conflict."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ..base.arrays import Array, Ints
from ..base.errors import GameError, InfeasibleError
from ..base.tolerances import INDEPENDENCE, SUM_ROUNDING
from ..engine.excess.program import Rows
from ..model.coalitions import Player
from ..model.game import Game
from ..model.text import show_number

# A function of the payoffs x, by label, that returns PuLP constraints: by name, listed, or one.
Constraints: TypeAlias = "Callable[[Mapping[Player, Any]], Any] | Inequalities | None"
Objective: TypeAlias = Callable[[Mapping[Player, Any]], Any]

_FINEST = 10 * INDEPENDENCE


@dataclass(frozen=True, eq=False)
class Inequalities:
    """Constraints as hard rows on the program's variables. An equality is two opposite rows.

    Attributes
    ----------
    names
        The constraints' names.
    rows
        Each is scaled so that its largest coefficient is 1 or -1.
    owners
        For each row, the position of its constraint in `names`.
    factors
        For each row, the multiple that it is of its constraint, as PuLP holds that.
    """

    names: tuple[Hashable, ...]
    rows: Rows
    owners: Ints
    factors: Array

    @property
    def need_fractions(self) -> bool:
        """Whether a row mixes sizes so far apart that floats cannot tell which sums it fixes."""
        sizes = np.abs(self.rows.coefficients)
        return sizes.dtype != object and bool(((sizes > 0) & (sizes < _FINEST)).any())

    def only(self, kept: Iterable[int]) -> Inequalities:
        """Keep the constraints at some positions."""
        chosen = np.isin(self.owners, list(kept))
        rows = Rows.of(self.rows.matrix[chosen])
        return Inequalities(self.names, rows, self.owners[chosen], self.factors[chosen])

    def by_type(self, types: Ints | None) -> Inequalities:
        """Restate the rows with one variable for each type of player."""
        if types is None:
            return self
        summed = self.rows.coefficients @ (types[:, None] == np.arange(types.max() + 1))
        return replace(self, rows=Rows(summed, self.rows.worths, 0))

    def in_floats(self) -> Inequalities:
        """Return the same constraints, rounded."""
        rows = Rows.of(self.rows.matrix.astype(np.float64))
        return replace(self, rows=rows, factors=self.factors.astype(np.float64))

    def shifted(self, shift: Array) -> Inequalities:
        """Restate the rows for the variables ``x + shift``."""
        rows = self.rows
        return replace(
            self, rows=Rows(rows.coefficients, rows.worths + rows.coefficients @ shift, 0)
        )

    def most_violated(self, x: Array) -> tuple[Hashable, Any]:
        """Return the constraint that the program's point `x` misses most, and by how much."""
        gaps = self.rows.worths - self.rows.coefficients @ x
        return self.names[self.owners[gaps.argmax()]], gaps.max()

    def find(self, row: Array, epsilon: Any) -> int | None:
        """Return the position of a row that binds at `epsilon`, if it is one of these."""
        alike = (self.rows.matrix[:, :-1] == row[:-1]).all(axis=1)
        # A solver may have added a multiple of epsilon to the worth, and taken it off again.
        rounding = 0 if row.dtype.hasobject else 1e-15 * (abs(row[-1]) + abs(row[-2] * epsilon))
        found = np.flatnonzero(alike & (np.abs(self.rows.worths - row[-1]) <= rounding))
        return int(found[0]) if len(found) else None

    def conflict(self, shortfall: Callable[[Inequalities], Any], domain: str) -> InfeasibleError:
        """Return the error that names a minimal set of these constraints that cannot all hold.

        This is the deletion filter: whatever the conflict can do without is dropped, at first in
        large groups. `shortfall` gives the least amount by which some rows are missed in the
        `domain`, or infinity if they are missed by an unknown amount.
        """
        kept = np.unique(self.owners).tolist()
        size = len(kept)
        while size > 1:
            size, start = (size + 1) // 2, 0
            while start < len(kept):
                rest = kept[:start] + kept[start + size :]
                if rest and shortfall(self.only(rest)):
                    kept = rest
                else:
                    start += size
        *others, last = (repr(self.names[k]) for k in kept)
        if not others:
            gap = shortfall(alone := self.only(kept)) / abs(alone.factors[0])
            far = f" by {show_number(gap)}" if gap < np.inf else ""
            return InfeasibleError(f"no {domain} meets the constraint {last}: loosen it{far}")
        return InfeasibleError(
            f"no {domain} meets the constraints {', '.join(others)} and {last} together: "
            "loosen one of them"
        )


def read_constraints(
    game: Game, constraints: Constraints, exact: bool = False
) -> Inequalities | None:
    """Call a user's `constraints` once, and return their rows; None if there are none."""
    if constraints is None or isinstance(constraints, Inequalities):
        return constraints
    from .expressions import Payoffs, is_pulp

    payoffs = Payoffs(game.players)
    given = payoffs.call(constraints, "constraints")
    if is_pulp(given) or not isinstance(given, Iterable):
        given = [given]
    if not isinstance(given, Mapping):
        given = {f"constraints[{k}]": constraint for k, constraint in enumerate(given)}
    rows, owners, factors = [], [], []
    for position, (name, constraint) in enumerate(given.items()):
        read = payoffs.read(constraint, repr(name), exact)
        if read is None or read.sense is None:
            found = repr(constraint) if read is None else "an expression without a comparison"
            raise GameError(
                f"{name!r} is {found}, not a constraint: compare an expression in x with <=, >= "
                "or ==, and return a list or a dict of such comparisons"
            )
        sizes = np.abs(read.coefficients)
        if not exact:  # drop what is left of terms that cancel, as in 0.1 + 0.2 - 0.3
            read.coefficients[sizes < SUM_ROUNDING * sizes.max()] = 0
        size = sizes.max() or abs(read.constant) or 1
        for side in (read.sense,) if read.sense else (1, -1):
            numbers = np.append(game.sign * read.coefficients, [0, -read.constant])
            rows.append(side * numbers / size)
            owners.append(position)
            factors.append(side * size**-1)
    if not rows:
        return None
    return Inequalities(tuple(given), Rows.of(np.array(rows)), np.array(owners), np.array(factors))


def read_objective(game: Game, objective: Objective, exact: bool = False) -> Array:
    """Call a user's `objective` once, and return its coefficient of each player's share."""
    from .expressions import Payoffs

    payoffs = Payoffs(game.players)
    read = payoffs.read(payoffs.call(objective, "the objective"), "the objective", exact)
    if read is None or read.sense is not None:
        raise GameError(
            'the objective must return a linear expression in x, such as x["A"] - 2 * x["B"]. '
            "Comparisons go in cgt.core(game, constraints=...)."
        )
    return read.coefficients
