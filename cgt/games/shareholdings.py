"""Control of a company through chains of shareholdings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, require_memory
from ..base.bitmasks import mask_batches, rows_of
from ..base.errors import GameError
from ..base.numbers import as_float, as_fraction
from ..model.coalitions import Player, items_of
from .tools.family import Amounts
from .tools.frames import column_of, is_frame, is_missing
from .voting.diagram import Diagram, require_small, unfolded
from .voting.simple import SimpleGame
from .voting.weighted import WeightedVotingGame, require_no_total

Register = dict[Player, dict[Player, int]]  # each company's holders, and their votes

# Shares are rounded down to this many votes a company. Floats add such numbers exactly, and
# 1/6 + 1/3 cannot pass a half by its rounding.
_VOTES = 10**14
_MAJORITY = _VOTES // 2 + 1
_MAX_CELLS_A_LAYER = 2**22


def ownership(
    holdings: Any,
    target: Player,
    *,
    total: Any = None,
    holder: Any = "holder",
    company: Any = "company",
    share: Any = "share",
) -> SimpleGame:
    """Build the voting game in which owners win when they control a company, directly or not.

    A coalition controls a company if its members, and the companies that it already controls,
    hold more than half of all that company's shares. Control must start from the members, so
    companies that hold each other give none by themselves. Shares that are not listed never vote.

    The players are the ultimate owners: those who hold shares in the target, directly or through a
    chain of companies, and who have no listed shareholders themselves.

    Parameters
    ----------
    holdings
        A mapping or Series from ``(holder, company)`` to the share held, or a data frame with a
        row for each holding.
    target
        The company whose control is at stake.
    total
        What all the shares of a company add up to. By default 1, or 100 if any share is above 1.
    holder, company, share
        The headings of a frame's columns.

    See Also
    --------
    cgt.power_table : Each owner's power in this game.

    References
    ----------
    :cite:t:`CramaLeruth2007` measure control in networks of shareholdings by power indices.

    Examples
    --------
    Ann has 26% of the firm's capital, through the holding company, and all of the power:

    >>> import cgt
    >>> stakes = {("Ann", "Holding"): 51, ("Bob", "Holding"): 49}
    >>> stakes |= {("Holding", "Firm"): 51, ("Cy", "Firm"): 49}
    >>> cgt.shapley_shubik_index(ownership(stakes, "Firm")).to_dict()
    {'Ann': 1.0, 'Bob': 0.0, 'Cy': 0.0}
    """
    if is_frame(holdings):
        headings = {"holder": holder, "company": company, "share": share}
        holders, companies, column = (column_of(holdings, h, name) for name, h in headings.items())
        pairs = list(zip(holders.tolist(), companies.tolist(), strict=True))
        shares = [amount for _, amount in items_of(column)]
    elif hasattr(holdings, "items"):
        pairs, shares = list(holdings.keys()), [amount for _, amount in items_of(holdings)]
    else:
        raise GameError("holdings must map each (holder, company) to a share, or be a data frame")
    register = _above(target, _register(pairs, shares, total))
    for stakes in register.values():
        require_no_total(stakes, rounding=len(stakes))
    above = {holder for stakes in register.values() for holder in stakes}
    owners = list(dict.fromkeys(h for h, _ in pairs if h in above and h not in register))
    if not owners:
        raise GameError(f"{target!r} has no ultimate owner: the companies only hold each other")
    game = OwnershipGame(owners, register)
    if len(register) == 1:
        votes = [register[target][owner] for owner in owners]
        return WeightedVotingGame(owners, votes, _MAJORITY, _VOTES)
    return game


class OwnershipGame(SimpleGame):
    """The game that `ownership` builds where there are chains. The target comes first."""

    def __init__(self, owners: Sequence[Player], register: Register) -> None:
        super().__init__(owners)
        self._register = register
        row_of = {holder: row for row, holder in enumerate([*owners, *register])}
        require_memory(8 * len(row_of) * len(register), f"a network of {len(register)} companies")
        votes = np.zeros((len(row_of), len(register)))
        for column, stakes in enumerate(register.values()):
            votes[[row_of[holder] for holder in stakes], column] = list(stakes.values())
        self._direct, self._indirect = votes[: self.n], votes[self.n :]
        self._start = np.full((1, len(register)), float(_MAJORITY))
        self._require_control()

    def _require_control(self) -> None:
        missing = self._after(self._start, self._direct.sum(axis=0))[0]
        if missing[0]:
            target, *others = (c for c, lack in zip(self._register, missing, strict=True) if lack)
            advice = "List more of its holders."
            if others:
                advice += (
                    f" They do not control {others[0]!r} either: to make that a player itself, "
                    "leave out its holders."
                )
            raise GameError(
                f"all the ultimate owners together command {(_MAJORITY - missing[0]) / _VOTES:.2%} "
                f"of {target!r}, and control needs more than half. {advice}"
            )

    def _after(self, missing: Floats, votes: Floats) -> Floats:
        """Return the votes still missing in each company, once `votes` and their effects are in."""
        counted, missing = missing == 0, np.maximum(missing - votes, 0)
        while (gained := (missing == 0) & ~counted).any():
            counted = missing == 0
            missing = np.maximum(missing - gained @ self._indirect, 0)
        return missing

    def _wins(self, coalitions: Bools) -> Bools:
        return self._after(self._start, coalitions @ self._direct)[:, 0] == 0

    def _table(self) -> Bools:
        batches = (self._wins(rows_of(masks, self.n)) for masks in mask_batches(self.n))
        return np.concatenate([[False], *batches])

    def _vetoers(self) -> Bools:
        return self._after(self._start, self._direct.sum(axis=0) - self._direct)[:, 0] > 0

    def _standing(self) -> Ints:
        return np.array([np.unique(votes, return_inverse=True)[1] for votes in self._direct.T])

    def _diagram_in(self, order: Ints) -> Diagram:
        """Build the diagram in which a state holds the votes missing in each company."""
        votes, width = self._direct[order], len(self._register)
        later = np.cumsum(votes[::-1], axis=0)[::-1] - votes
        packed = np.dtype((np.void, 8 * width))

        def step(k: int, states: Array) -> Array:
            require_small(len(states) * width <= _MAX_CELLS_A_LAYER)
            missing = states.view(np.float64).reshape(-1, width)
            both = np.hstack([missing, self._after(missing, votes[k])]).reshape(-1, width)
            # States that differ only in what can no longer matter become one.
            both[self._after(both, later[k]) > 0] = np.inf
            decided = np.isin(both[:, 0], [0, np.inf])
            both[decided] = both[decided, :1]
            return both.view(packed).reshape(-1, 2)

        start = self._start.view(packed).ravel()
        return unfolded(order, start, step, lambda states: states.view(np.float64)[::width] == 0)

    def _reordered(self, players: Sequence[Player]) -> OwnershipGame:
        return OwnershipGame(players, self._register)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        holdings = {
            (holder, company): Fraction(stakes[holder], _VOTES)
            for holder in [*self.players, *self._register]
            for company, stakes in self._register.items()
            if holder in stakes
        }
        return "ownership", {"holdings": holdings, "target": next(iter(self._register))}


def _register(pairs: list[Any], shares: list[Any], total: Any) -> Register:
    """Check the holdings, and sort them by company."""
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2 or any(map(is_missing, pair)):
            raise GameError(f"a holding needs a holder and a company, not {pair!r}")
    _require_one_spelling(pairs)
    amounts = Amounts(shares, lambda k: f"the share of {pairs[k][0]!r} in {pairs[k][1]!r}")
    if not pairs or amounts.floats.ndim != 1:
        raise GameError("give at least one holding, and one share for each")
    whole = (100 if amounts.floats.max() > 1 else 1) if total is None else total
    if as_float(whole, "total") <= 0:
        raise GameError(f"total must be positive, not {total}")
    register: Register = {}
    votes = amounts.values(exact=True) * (_VOTES / as_fraction(whole))
    for (holder, company), held in zip(pairs, votes, strict=True):
        if holder in register.setdefault(company, {}):
            raise GameError(f"the share of {holder!r} in {company!r} is listed twice: add them up")
        register[company][holder] = math.floor(held)
    for company, stakes in register.items():
        listed = sum(stakes.values()) / _VOTES
        if listed > 1:
            raise GameError(
                f"the shares in {company!r} add up to {100 * listed:.12g}% of total={whole}"
            )
        if total is None and whole == 100 and 0 < listed <= 0.01:
            raise GameError(
                f"the shares in {company!r} may be fractions, while others are percentages: "
                "use one unit, or pass total=100 if all are percentages"
            )
    return register


def _require_one_spelling(pairs: list[Any]) -> None:
    """Refuse names that differ only in type, spacing or case, which would cut a chain in two."""
    spelling: dict[str, Player] = {}
    for name in dict.fromkeys(name for pair in pairs for name in pair):
        plain = " ".join(str(name).casefold().split()).removesuffix(".0")
        if (first := spelling.setdefault(plain, name)) != name:
            raise GameError(
                f"{first!r} and {name!r} may be one holder or company: write them alike, or rename "
                "one. pandas.read_csv keeps numbers as names with dtype=str"
            )


def _above(target: Player, register: Register) -> Register:
    """Keep the target, first, and the companies from which a chain of holdings leads to it."""
    companies = list(register)
    if target not in companies:
        raise GameError(f"nobody holds {target!r}: the companies are {companies[:10]}")
    chain, kept = [target], {target: register[target]}
    for company in chain:
        for holder in register[company]:
            if holder in register and holder not in kept:
                chain.append(holder)
                kept[holder] = register[holder]
    return kept
