"""Bankruptcy games, and the classic rules that divide an estate among claims."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.bitmasks import subset_sums
from ..base.checks import require_choice
from ..base.errors import GameError
from ..base.numbers import as_float
from ..model.allocation import Allocation
from ..model.capabilities import Capabilities
from ..model.coalitions import Player
from ..model.players import labelled
from .oracle_tools import best_superset, marks_outside, with_neighbours
from .tools.family import Amounts, Family

Rule = Literal[
    "proportional",
    "constrained_equal_awards",
    "constrained_equal_losses",
    "talmud",
    "piniles",
    "adjusted_proportional",
    "random_arrival",
]

_MAX_CELLS = 2**25  # claimants times units of the estate, in the dynamic program
_MAX_STEPS = 10**10


class BankruptcyGame(Family):
    """The game that `bankruptcy` builds."""

    def __init__(
        self, estate: Any, claims: Any, *, players: int | Iterable[Player] | None = None
    ) -> None:
        labels, listed = labelled(claims, players)
        super().__init__(labels)
        as_float(estate, "the estate")
        # An array of the estate's own type joins it unrounded, and much faster than a list.
        alike = type(claims) is np.ndarray and claims.dtype == np.asarray(estate).dtype
        numbers = np.append(estate, claims) if alike else [estate, *listed]
        self._amounts = Amounts(
            numbers, lambda k: f"the claim of {labels[k - 1]!r}" if k else "the estate"
        )
        floats = self._amounts.floats
        if floats[0] > floats[1:].sum() * (1 + 1e-12):
            raise GameError(
                f"the estate, {floats[0]:g}, exceeds the claims, {floats[1:].sum():g} in all: "
                "there is no bankruptcy, and every claim can be paid"
            )

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        return np.maximum(amounts[0] - ~coalitions @ amounts[1:], 0)

    def _table(self, amounts: Floats) -> Floats:
        table = amounts[0] - subset_sums(amounts[1:])[::-1]
        table[0] = 0
        return np.maximum(table, 0, out=table)

    def divide(self, rule: Rule, *, exact: bool = False) -> Allocation:
        """Divide the estate by a classic rule.

        Parameters
        ----------
        rule
            ``"proportional"``: in proportion to the claims.
            ``"constrained_equal_awards"``: equally, but to nobody more than their claim.
            ``"constrained_equal_losses"``: with equal losses, but no negative award.
            ``"talmud"``: equal awards on the half claims, then equal losses; the nucleolus.
            ``"piniles"``: equal awards on the half claims, twice over.
            ``"adjusted_proportional"``: what the others concede, then in proportion to the
            remaining claims, cut off at the remaining estate; the tau value.
            ``"random_arrival"``: first come, first paid, averaged over orders; the Shapley value.

        References
        ----------
        :cite:t:`Thomson2003` surveys the rules. Random arrival is from :cite:t:`ONeill1982`, the
        Talmud rule from :cite:t:`AumannMaschler1985`, and the adjusted proportional rule from
        :cite:t:`Curiel1987`.

        Examples
        --------
        >>> list(bankruptcy(300, [100, 200, 300]).divide("constrained_equal_losses"))
        [0.0, 100.0, 200.0]
        """
        require_choice("rule", rule, (*_RULES, "random_arrival"))
        if rule == "random_arrival":
            from ..values.shapley import shapley_value

            return shapley_value(self, exact=exact)
        amounts = self._amounts.values(exact)
        estate, claims = amounts[0], amounts[1:]
        if exact and estate > claims.sum():
            raise GameError(
                f"read exactly, the estate exceeds the claims by {estate - claims.sum()}: "
                "give both as fractions or decimals"
            )
        return Allocation(self.players, _RULES[rule](estate, claims), rule.replace("_", " "))

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State that the game is convex."""
        return replace(default, properties={"convex"})

    def closed_form(self, concept: str, *, exact: bool = False) -> Array | None:
        """Give the nucleolus, prenucleolus and tau value, and the Shapley and Banzhaf values.

        The last two need decimal data with an estate of few enough units, and give floats.
        """
        if concept in ("nucleolus", "prenucleolus"):
            return self.divide("talmud", exact=exact).values
        if concept == "tau_value":
            return self.divide("adjusted_proportional", exact=exact).values
        if concept in ("shapley_value", "banzhaf_value") and not exact:
            return self._semivalue(self.n // 2 + 1 if concept == "shapley_value" else 1)
        return None

    def _semivalue(self, nodes: int) -> Floats | None:
        """Integrate the expected awards over the chance that a rival comes first.

        They are polynomials of degree n - 1 in that chance, so the Gauss rule has no error.
        With one node it is the Banzhaf value.
        """
        amounts, denominator = self._amounts.scaled
        if not np.array_equal(amounts, np.rint(amounts)) or not 0 < amounts.max() < 2**53:
            return None
        unit = int(np.gcd.reduce(amounts.astype(np.int64)))
        estate, *claims = (int(amount) // unit for amount in amounts)
        cells = self.n * (estate + 1)
        if cells > _MAX_CELLS or cells * nodes > min(_MAX_STEPS, 2 ** min(self.n, 64)):
            return None
        from .voting.tallies import quadrature

        awards = [mass * _expected_awards(estate, claims, p) for p, mass in quadrature(nodes)]
        return np.sum(awards, axis=0) * (unit / denominator)

    def largest_excess(self, x: Floats, settled: Any = None) -> Bools:
        """Search the two additive games whose maximum this game is."""
        marks = marks_outside(settled, self.n)
        nobody = np.zeros(self.n, dtype=np.bool_)
        pieces = (-x, self._amounts.floats[1:] - x)
        rows = best_superset(np.asarray(pieces), nobody, marks)
        return with_neighbours(self, x, rows, marks)

    def player_types(self) -> Ints:
        """Players of equal claim are interchangeable."""
        return np.unique(self._amounts.ranks()[1:], return_inverse=True)[1]

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        given = self._amounts.given
        return "bankruptcy", {"estate": given.item(0), "claims": given[1:], "players": self.players}


def bankruptcy(
    estate: Any, claims: Any, *, players: int | Iterable[Player] | None = None
) -> BankruptcyGame:
    """Build a bankruptcy game, in which an estate is too small to meet the claims on it.

    A coalition is worth what is left once everyone else is paid in full:
    ``v(S) = max(0, estate - claims(N - S))``. The nucleolus is the Talmud rule, which is computed
    directly for any number of claimants.

    Parameters
    ----------
    estate
        What there is to divide, between zero and the sum of the claims.
    claims
        One non-negative claim per player: a sequence, mapping or Series.

    See Also
    --------
    BankruptcyGame.divide : The Talmud rule and the other classic rules.

    References
    ----------
    :cite:t:`ONeill1982` defines the game, and :cite:t:`AumannMaschler1985` find its nucleolus.

    Examples
    --------
    >>> import cgt
    >>> list(cgt.nucleolus(bankruptcy(200, [100, 200, 300])))
    [50.0, 75.0, 75.0]
    """
    return BankruptcyGame(estate, claims, players=players)


def _proportional(estate: Any, claims: Array) -> Array:
    return claims * (estate / claims.sum()) if claims.any() else claims


def _equal_awards(estate: Any, claims: Array) -> Array:
    ascending = np.sort(claims)
    paid_in_full = np.concatenate([[0], np.cumsum(ascending[:-1])])
    award = ((estate - paid_in_full) / np.arange(len(claims), 0, -1)).max()
    return np.minimum(claims, award)


def _equal_losses(estate: Any, claims: Array) -> Array:
    # Measured from the largest claim, so that a small estate does not drown in rounding.
    gaps = claims.max() - claims
    top = ((estate + np.cumsum(np.sort(gaps))) / np.arange(1, len(claims) + 1)).min()
    return np.maximum(top - gaps, 0)


def _by_halves(then: Callable[[Any, Array], Array], estate: Any, claims: Array) -> Array:
    """Award equally up to half of each claim, and divide the rest by the rule `then`."""
    halves = claims / 2
    if estate <= halves.sum():
        return _equal_awards(estate, halves)
    return halves + then(estate - halves.sum(), halves)


def _adjusted_proportional(estate: Any, claims: Array) -> Array:
    claims = np.minimum(claims, estate)  # changes nothing, and keeps huge claims out of the sums
    conceded = np.maximum(estate - (claims.sum() - claims), 0)
    rest = max(estate - conceded.sum(), 0 * estate)
    return conceded + _proportional(rest, np.minimum(claims - conceded, rest))


_RULES: dict[str, Callable[[Any, Array], Array]] = {
    "proportional": _proportional,
    "constrained_equal_awards": _equal_awards,
    "constrained_equal_losses": _equal_losses,
    "talmud": partial(_by_halves, _equal_losses),
    "piniles": partial(_by_halves, _equal_awards),
    "adjusted_proportional": _adjusted_proportional,
}


def _expected_awards(estate: int, claims: list[int], chance: float) -> Floats:
    """Return each claimant's mean award when each rival is paid first with the given chance."""

    def after(claim: int, by_amount: Floats) -> Floats:
        mixed = (1 - chance) * by_amount
        mixed[claim:] += chance * by_amount[: max(estate - claim, 0)]
        return mixed

    # at_most[i][s] is the chance that the rivals after i take at most s.
    at_most = [np.ones(estate)]
    for claim in reversed(claims[1:]):
        at_most.append(after(claim, at_most[-1]))
    exactly = (np.arange(estate) == 0).astype(np.float64)  # the same for the rivals before i
    awards = np.zeros(len(claims))
    for i, claim in enumerate(claims):
        award = np.cumsum(at_most.pop())  # by what the earlier rivals leave, without the cap
        award[claim:] -= award[: max(estate - claim, 0)].copy()
        awards[i] = exactly @ award[::-1]
        exactly = after(claim, exactly)
    return awards
