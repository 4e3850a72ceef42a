"""The power indices."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ..base.arrays import Array, Ints
from ..base.numbers import Number
from ..model.allocation import CLOSED_FORM, Allocation, offered_allocation
from ..model.game import Game
from ..model.result import Result
from ..values.shapley import shapley_value
from .critical_players import Census

_COUNTED = "enumeration"


@dataclass(frozen=True, repr=False)
class ColemanIndices(Result):
    """Coleman's three measures of power.

    Attributes
    ----------
    prevent
        For each player, the share of winning coalitions that lose without them.
    initiate
        For each player, the share of losing coalitions that win with them.
    act
        The share of all coalitions that win.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> coleman_indices(weighted_voting([1, 1], 2)).act
    0.25
    """

    prevent: Allocation
    initiate: Allocation
    act: Number
    method: str


def shapley_shubik_index(game: Game, *, exact: bool = False) -> Allocation:
    """Return the Shapley-Shubik index: the probability that each player is pivotal.

    The players vote yes one at a time, in a uniformly random order. The pivotal player is the one
    whose vote turns the losing coalition into a winning one. This is the Shapley value of a simple
    game.

    See Also
    --------
    banzhaf_index : Takes all coalitions, rather than all orders, as equally likely.
    power_table : All the indices side by side.

    References
    ----------
    :cite:t:`ShapleyShubik1954`. Large voting games are counted through the multilinear extension
    :cite:p:`Owen1972`, or in a binary decision diagram :cite:p:`Bolus2011`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> [str(share) for share in shapley_shubik_index(weighted_voting([50, 49, 1], 51), exact=True)]
    ['2/3', '1/6', '1/6']
    """
    census = Census.of(game)
    offered = _offered(census, "shapley_shubik_index", exact)
    return shapley_value(census.checked(), exact=exact) if offered is None else offered


def banzhaf_index(game: Game, *, normalize: bool = True, exact: bool = False) -> Allocation:
    """Return the Banzhaf index: each player's share of all swings.

    A swing of player i is a winning coalition that loses without i. With ``normalize=False``,
    return the absolute (Penrose) index instead: the number of i's swings divided by 2**(n - 1), the
    number of coalitions of the other players. That is the `banzhaf_value` of the game.

    See Also
    --------
    shapley_shubik_index : Takes all orders, rather than all coalitions, as equally likely.
    coleman_indices : The same counts, scaled in two other ways.

    References
    ----------
    :cite:t:`Penrose1946` and :cite:t:`Banzhaf1965`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> game = weighted_voting([50, 49, 1], 51)
    >>> list(banzhaf_index(game)), list(banzhaf_index(game, normalize=False))
    ([0.6, 0.2, 0.2], [0.75, 0.25, 0.25])
    """
    census = Census.of(game)
    concept = "banzhaf_index" if normalize else "banzhaf_value"
    if census.swing_chances(exact) is None and (offered := _offered(census, concept, exact)):
        return offered
    swings, _, _, method = _swing_chances(census, exact)
    return _allocation(census, swings / swings.sum() if normalize else swings, method, exact)


def coleman_indices(game: Game, *, exact: bool = False) -> ColemanIndices:
    """Return each player's power to prevent and to initiate action, and the body's power to act.

    `ColemanIndices` defines the three.

    References
    ----------
    :cite:t:`Coleman1971`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> power = coleman_indices(weighted_voting([50, 49, 1], 51))
    >>> power.prevent[0], power.initiate[0], power.act
    (1.0, 0.6, 0.375)
    """
    census = Census.of(game)
    swings, wins, loses, method = _swing_chances(census, exact)
    prevent, initiate = (
        _allocation(census, np.minimum(swings / (2 * share), 1), method, exact)
        for share in (wins, loses)
    )
    return ColemanIndices(prevent, initiate, wins if exact else float(wins), method)


def deegan_packel_index(game: Game, *, exact: bool = False) -> Allocation:
    """Return the Deegan-Packel index, in which only minimal winning coalitions form.

    One of them is drawn uniformly at random, and its members split 1 equally. A player's index is
    its expected share.

    See Also
    --------
    minimal_winning_coalitions : Lists those coalitions.
    holler_index : Counts them without splitting.

    References
    ----------
    :cite:t:`DeeganPackel1978`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> list(deegan_packel_index(weighted_voting([50, 49, 1], 51)))
    [0.5, 0.25, 0.25]
    """
    census = Census.of(game)
    if offered := _offered(census, "deegan_packel_index", exact):
        return offered
    by_size, method = _minimal_by_size(census)
    return _shares(census, _split_equally(by_size, exact), method, exact)


def holler_index(game: Game, *, exact: bool = False) -> Allocation:
    """Return Holler's public good index.

    A player's score is the number of minimal winning coalitions that it belongs to. The scores are
    scaled to add up to 1.

    See Also
    --------
    deegan_packel_index : Splits each minimal winning coalition among its members.

    References
    ----------
    :cite:t:`Holler1982`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> holler_index(weighted_voting([35, 20, 15, 15, 15], 51), exact=True)[0]
    Fraction(4, 15)
    """
    census = Census.of(game)
    if offered := _offered(census, "holler_index", exact):
        return offered
    by_size, method = _minimal_by_size(census)
    return _shares(census, by_size.sum(axis=1) * (Fraction(1) if exact else 1), method, exact)


def johnston_index(game: Game, *, exact: bool = False) -> Allocation:
    """Return the Johnston index, which credits the critical members of winning coalitions.

    A member is critical if the coalition loses without it. Every winning coalition with c critical
    members gives 1/c to each of them. The totals are scaled to add up to 1.

    See Also
    --------
    banzhaf_index : Gives each critical member 1, not 1/c.

    References
    ----------
    :cite:t:`Johnston1978`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> johnston_index(weighted_voting([50, 49, 1], 51), exact=True)[0]
    Fraction(2, 3)
    """
    census = Census.of(game)
    if offered := _offered(census, "johnston_index", exact):
        return offered
    return _shares(census, _split_equally(census.counts().critical, exact), _COUNTED, exact)


def _offered(census: Census, concept: str, exact: bool) -> Allocation | None:
    offered = offered_allocation(census.game, concept, exact=exact)
    if offered is not None:
        census.checked()
    return offered


def _shares(census: Census, scores: Array, method: str, exact: bool) -> Allocation:
    return _allocation(census, scores / scores.sum(), method, exact)


def _swing_chances(census: Census, exact: bool) -> tuple[Array, Any, Any, str]:
    offered = census.swing_chances(exact)
    if offered is not None:
        swings, wins, loses = offered
        return swings, wins, loses, CLOSED_FORM
    counts, winning = census.swings()
    each = Fraction(1, 2**census.game.n) if exact else 0.5**census.game.n
    swings, wins = (counts.astype(object) if exact else counts) * (2 * each), winning * each
    return swings, wins, 1 - wins, _COUNTED


def _minimal_by_size(census: Census) -> tuple[Ints, str]:
    rows = census.minimal_winning()
    if rows is None:
        return census.counts().minimal, _COUNTED
    sizes = rows.sum(axis=1)
    return np.array([rows[sizes == s].sum(axis=0) for s in range(sizes.max() + 1)]).T, CLOSED_FORM


def _split_equally(counts: Ints, exact: bool) -> Array:
    """Add up each row, with 1/c for what column c counts."""
    shares = [Fraction(c > 0, max(c, 1)) for c in range(counts.shape[1])]
    return counts @ np.array(shares, dtype=object if exact else float)


def _allocation(census: Census, values: Array, method: str, exact: bool) -> Allocation:
    return Allocation(
        census.game.players, values if exact else np.asarray(values, np.float64), method
    )
