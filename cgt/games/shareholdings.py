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
from ..model.coalitions import Player, is_missing, items_of
from .tools.family import Amounts
from .tools.frames import column_of, is_frame
from .voting.diagram import Diagram, require_small, unfolded
from .voting.simple import SimpleGame
from .voting.weighted import WeightedVotingGame, _holders_of, require_no_total

Register = dict[Player, dict[Player, int]]  # each company's holders, and their votes

# Shares are rounded down to this many votes a company. Floats add such numbers exactly, and
# 1/6 + 1/3 cannot pass a half by its rounding.
_VOTES = 10**14
_MAJORITY = _VOTES // 2 + 1
_SLACK = 100  # votes for each holder
_MAX_CELLS_A_LAYER = 2**22


def ownership(
    holdings: Any,
    target: Player,
    *,
    majority: Any = None,
    total: Any = None,
    rest: Any = None,
    holder: Any = None,
    company: Any = None,
    share: Any = None,
) -> SimpleGame:
    """Build the voting game in which owners win when they control a company, directly or not.

    A coalition controls a company if its members, and the companies that it already controls,
    hold more than half of that company's votes. Every share has a vote, except those that the
    company holds itself. Control must start from the members, so companies that hold each other
    give none by themselves.

    The players are the ultimate owners: those who hold shares in the target, directly or through a
    chain of companies, and who have no listed shareholders themselves.

    Parameters
    ----------
    holdings
        A mapping or Series from ``(holder, company)`` to the share held, or a data frame with a
        row for each holding.
    target
        The company whose control is at stake.
    majority
        The part of the votes that control needs at least, if that is more than a bare majority:
        such as 2/3 for every company, or a mapping from some companies to theirs.
    total
        What all the shares of a company add up to. By default 1, or 100 if any share is above 1.
    rest
        Divide the unlisted shares of each company among holders of this size, as `weighted_voting`
        does: ``"rest 1"``, and above the target ``"rest 1 of Holding"``. Without it, those shares
        count towards the whole, and nobody votes them.
    holder, company, share
        The headings of a frame's columns, if they are not these three words.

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
    headings = {"holder": holder, "company": company, "share": share}
    for option, heading in headings.items():
        if heading is not None and heading not in list(getattr(holdings, "columns", [])):
            raise GameError(
                f"{option}= names a column of a frame, and the holdings have no column "
                f"{heading!r}. The part of the votes that control needs is majority="
            )
    if is_frame(holdings):
        holders, companies, column = (
            column_of(holdings, option if heading is None else heading, option)
            for option, heading in headings.items()
        )
        pairs = list(zip(holders.tolist(), companies.tolist(), strict=True))
        shares = [amount for _, amount in items_of(column)]
    elif hasattr(holdings, "items"):
        pairs, shares = list(holdings.keys()), [amount for _, amount in items_of(holdings)]
    else:
        raise GameError("holdings must map each (holder, company) to a share, or be a data frame")
    register, unit = _register(pairs, shares, total)
    # A company of which only its own shares are listed is an ultimate owner.
    held = {c: stakes for c, stakes in register.items() if stakes.keys() - {c} or not stakes[c]}
    register, majorities = _above(target, held), _majorities(majority, register)
    for name, stakes in register.items():
        require_no_total(stakes, rounding=len(stakes))
        if rest is not None:
            _add_rest(stakes, rest, unit, "" if name == target else f" of {name}")
        register[name] = _without_own_shares(name, stakes)
    above = dict.fromkeys(holder for stakes in register.values() for holder in stakes)
    in_order = dict.fromkeys([*(holder for holder, _ in pairs), *above])
    owners = [holder for holder in in_order if holder in above and holder not in register]
    if not owners:
        raise GameError(f"{target!r} has no ultimate owner: the companies only hold each other")
    game = OwnershipGame(owners, register, {c: majorities[c] for c in register if c in majorities})
    if len(register) == 1:
        votes = [register[target][owner] for owner in owners]
        return WeightedVotingGame(owners, votes, int(game._start[0, 0]), _VOTES)
    return game


class OwnershipGame(SimpleGame):
    """The game that `ownership` builds where there are chains. The target comes first."""

    def __init__(
        self, owners: Sequence[Player], register: Register, majorities: dict[Player, Fraction]
    ) -> None:
        super().__init__(owners)
        self._register, self._majorities = register, majorities
        row_of = {holder: row for row, holder in enumerate([*owners, *register])}
        require_memory(8 * len(row_of) * len(register), f"a network of {len(register)} companies")
        votes = np.zeros((len(row_of), len(register)))
        for column, stakes in enumerate(register.values()):
            votes[[row_of[holder] for holder in stakes], column] = list(stakes.values())
        self._direct, self._indirect = votes[: self.n], votes[self.n :]
        # Stakes that make exactly a given majority reach it, though each was rounded down.
        needed = [int(majorities.get(c, 0) * _VOTES) - _SLACK * len(register[c]) for c in register]
        self._start = np.maximum([needed], _MAJORITY).astype(np.float64)
        self._require_control()

    def _require_control(self) -> None:
        missing = self._after(self._start, self._direct.sum(axis=0))[0]
        if missing[0]:
            target, *others = (c for c, lack in zip(self._register, missing, strict=True) if lack)
            advice = "List more of its holders, or give the size of the unlisted stakes with rest=."
            if others:
                advice += (
                    f" They do not control {others[0]!r} either: to make that a player itself, "
                    "leave out its holders."
                )
            part = self._majorities.get(target, 0)
            needed = f"{float(part):.2%}" if 2 * part > 1 else "more than half"
            commanded = (self._start[0, 0] - missing[0]) / _VOTES
            raise GameError(
                f"all the ultimate owners together command {commanded:.2%} of {target!r}, and "
                f"control needs {needed}. {advice}"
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
        return OwnershipGame(players, self._register, self._majorities)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        holdings = {
            (holder, company): Fraction(stakes[holder], _VOTES)
            for holder in [*self.players, *self._register]
            for company, stakes in self._register.items()
            if holder in stakes
        }
        rule = {"majority": self._majorities} if self._majorities else {}
        return "ownership", {"holdings": holdings, "target": next(iter(self._register)), **rule}


def _register(pairs: list[Any], shares: list[Any], total: Any) -> tuple[Register, Fraction]:
    """Check the holdings and sort them by company. Return also the votes of a share of 1."""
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
    unit = _VOTES / as_fraction(whole)
    votes = amounts.values(exact=True) * unit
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
    return register, unit


def _majorities(majority: Any, register: Register) -> dict[Player, Fraction]:
    """Return the part of the votes that control needs, in the companies for which it is given."""
    if majority is None:
        return {}
    given = dict(items_of(majority)) if hasattr(majority, "items") else None
    given = dict.fromkeys(register, majority) if given is None else given
    for company, part in given.items():
        if company not in register:
            raise GameError(f"majority= names {company!r}, which nobody holds")
        if not 0.5 <= as_float(part, "majority") <= 1:
            raise GameError(f"majority must be a part from 1/2 to 1, such as 2/3, not {part!r}")
    return {company: as_fraction(part) for company, part in given.items()}


def _add_rest(stakes: dict[Player, int], rest: Any, unit: Fraction, suffix: str) -> None:
    """Give a company's unlisted shares to holders of `rest` each."""
    if not 0 < as_float(rest, "rest") < _VOTES / unit:
        raise GameError(f"rest must lie between 0 and {_VOTES / unit}, all the shares, not {rest}")
    unlisted = (_VOTES - sum(stakes.values())) / unit
    sizes = (math.floor(as_fraction(x) * unit) for x in _holders_of(unlisted, rest))
    for k, votes in enumerate([size for size in sizes if size > len(stakes)], 1):  # not rounding
        if (name := f"rest {k}{suffix}") in stakes:
            raise GameError(f"a holder is called {name!r} already: rename it, or leave rest= out")
        stakes[name] = votes


def _without_own_shares(company: Player, stakes: dict[Player, int]) -> dict[Player, int]:
    """Return the holders' votes when the company's own shares have none."""
    if not (own := stakes.get(company, 0)):
        return stakes
    voting = max(_VOTES - own, 1)
    return {holder: held * _VOTES // voting for holder, held in stakes.items() if holder != company}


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
