"""Facility location games: customers share the cost of opening facilities and connecting."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Bools, Floats
from ...base.bitmasks import subset_sums
from ...base.deadline import Deadline
from ...base.errors import GameError
from ...model.capabilities import Capabilities
from ...model.coalitions import Player, aligned
from ...model.players import Players
from ...model.settled import Settled
from ..oracle_tools import best_superset, largest, marks_outside
from ..tools.family import Amounts, by_label
from ..tools.membership_program import MembershipProgram
from .model_game import ModelGame
from .solving import Optimum

_MOST_PAIRS = 2**22  # of a customer and a set of facilities


class FacilityLocationGame(ModelGame):
    """The game that `facility_location` builds."""

    def __init__(
        self, opening: Any, connection: Any, players: int | Iterable[Player] | None
    ) -> None:
        sites = list(opening.keys()) if hasattr(opening, "items") else None
        if hasattr(connection, "items"):
            rows = list(
                connection.iterrows() if hasattr(connection, "columns") else connection.items()
            )
            own = Players(label for label, _ in rows)
            players = own if players is None else Players(players)
            connection = aligned(dict(rows), players)
        if np.iterable(connection):
            opening, *connection = by_label([opening, *connection], sites, "costs")
        self._opening = Amounts(opening, "the opening costs")
        self._connection = Amounts(connection, "the connection costs")
        fixed, links = self._opening.floats, self._connection.floats
        if links.ndim != 2 or links.shape[1:] != fixed.shape or not links.size:
            raise GameError(
                "expected an opening cost for each facility, and connection costs with a row for "
                f"each customer and a column for each facility, not the shapes {fixed.shape} and "
                f"{links.shape}"
            )
        players = Players(len(links) if players is None else players)
        if len(players) != len(links):
            raise GameError(f"there are costs for {len(links)} customers, not {len(players)}")
        super().__init__(_program_of(fixed, links), players, "cost", None)

    def _cost(self, coalition: Bools, optimum: Optimum, exact: bool) -> Any:
        """Add up the data's own numbers for the facilities that the solver opened."""
        opening, connection = self._opening.values(exact), self._connection.values(exact)
        opened = optimum.final.x[self.n : self.n + len(opening)] > 0.5
        return opening[opened].sum() + connection[coalition][:, opened].min(axis=1).sum()

    def _worth(self, coalition: Bools, optimum: Optimum) -> float:
        return float(self._cost(coalition, optimum, exact=False))

    def evaluate_exact(self, coalitions: Bools) -> list[Fraction]:
        """Return the same costs as fractions."""
        return [self._cost(row, self._optimum(row), exact=True) for row in coalitions]

    @property
    def _has_few_sites(self) -> bool:
        """Whether trying every set of facilities beats the integer programs."""
        return self.n << len(self._opening.floats) <= _MOST_PAIRS

    @cached_property
    def _every_plan(self) -> tuple[Floats, Floats]:
        """For each non-empty set of facilities: its cost, and each customer's cheapest link."""
        nearest = np.full((1, self.n), np.inf)
        for costs in self._connection.floats.T:
            nearest = np.vstack([nearest, np.minimum(nearest, costs)])
        return subset_sums(self._opening.floats)[1:], nearest[1:]

    def _solve_all(self, coalitions: Bools) -> Floats:
        if not self._has_few_sites:
            return super()._solve_all(coalitions)
        opening, nearest = self._every_plan
        batches = np.array_split(coalitions, len(coalitions) * len(opening) // _MOST_PAIRS + 1)
        return np.concatenate([(rows @ nearest.T + opening).min(axis=1) for rows in batches])

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Offer the optimistic bounds only where worths need integer programs."""
        offered = super().declare_capabilities(default)
        return replace(offered, optimistic_bounds=None) if self._has_few_sites else offered

    def largest_excess(
        self, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
    ) -> Bools:
        """Try every set of open facilities if they are few, and else solve an integer program."""
        if not self._has_few_sites:
            return super().largest_excess(x, settled, deadline)
        opening, nearest = self._every_plan
        # Given the open facilities, those who pay more than their connection costs should join.
        gains, marks = x - nearest, marks_outside(settled, self.n)
        rows = best_superset(gains, np.zeros(self.n, dtype=np.bool_), marks)
        scores = np.where(rows, gains, 0).sum(axis=1) - opening
        return rows[largest(np.where(rows @ marks != 0, scores, -np.inf))]

    @property
    def _accuracy(self) -> float:  # type: ignore[override]
        return 1e-14 * float(self._connection.floats.min(axis=1).sum() + self._fitted.unit)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "facility_location", {
            "opening": self._opening.given,
            "connection": self._connection.given,
            "players": self.players,
        }


def facility_location(
    opening: Any, connection: Any, *, players: int | Iterable[Player] | None = None
) -> FacilityLocationGame:
    """Build the cost game in which customers open facilities, and each connects to one of them.

    A coalition pays the least total of opening and connection costs that serves its members.
    Facilities have no capacity. The core can be empty.

    Parameters
    ----------
    opening
        The cost of opening each facility: a sequence, mapping or Series.
    connection
        The cost of serving each customer (row) from each facility (column): a matrix, a data
        frame, or a mapping from customers to rows. Labelled facilities are matched by label.
    players
        The customers' labels. By default they are those of `connection`, or ``0..n-1``.

    References
    ----------
    :cite:t:`GoemansSkutella2004`.

    Examples
    --------
    >>> import cgt
    >>> game = facility_location([2, 2, 2], {"A": [1, 3, 1], "B": [1, 1, 3], "C": [3, 1, 1]})
    >>> game(["A", "B"]), game(["A", "B", "C"]), cgt.core(game).is_empty
    (4.0, 7.0, True)
    """
    return FacilityLocationGame(opening, connection, players)


def _program_of(opening: Floats, connection: Floats) -> MembershipProgram:
    """State the model whose variables are the memberships, the facilities and the connections."""
    n, m = connection.shape
    # Nobody uses a connection that costs more than a facility of their own.
    customers, sites = np.nonzero(connection <= (connection + opening).min(axis=1, keepdims=True))
    links, everyone = np.arange(len(sites)), np.arange(n)
    used, count = n + m + links, n + m + len(links)
    # Each member is served once, and only from an open facility.
    return MembershipProgram(
        n,
        profits=-np.concatenate([np.zeros(n), opening, connection[customers, sites]]),
        lower=np.zeros(count),
        upper=np.where(np.arange(count) < n, 1, np.inf),
        integer=np.isin(np.arange(count), n + np.arange(m)),
        rows=np.concatenate([customers, n + links, everyone, n + links]),
        columns=np.concatenate([used, used, everyone, n + sites]),
        values=np.repeat([1.0, -1.0], [2 * len(links), n + len(links)]),
        floors=np.append(np.zeros(n), np.full(len(links), -np.inf)),
        limits=np.zeros(n + len(links)),
    )
