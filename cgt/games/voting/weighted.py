"""Weighted voting games, held in integers so that no comparison is rounded."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, read_only
from ...base.bitmasks import subset_sums
from ...base.errors import GameError, TooLargeError
from ...base.numbers import as_float, as_floats, as_fraction, as_fractions, common_denominator
from ...model.capabilities import Capabilities
from ...model.coalitions import Player
from ...model.entries import written
from ...model.players import Players, labelled
from . import tallies
from .diagram import Diagram, threshold_diagram
from .simple import SimpleGame
from .unions import by_tallies

_LARGEST_INT64_TOTAL = 2**62
_SHORT_TALLY, _LONGEST_TALLY = 2**14, 2**28
_MAX_PLAYERS_IN_ANY_DIAGRAM = 40
_MAX_CELLS_FOR_A_DIAGRAM = 2**20
_MAX_UNLISTED = 10**6
_TOO_RARE_FOR_FLOATS = 1e-250
_PERCENT_TOTAL = 99  # rounded percentages may fall short of 100
_ROUNDINGS = 4  # units in the last place, which a few steps of arithmetic may lose


def weighted_voting(
    weights: Any,
    quota: Any = None,
    *,
    share: Any = None,
    strict: bool = False,
    total: Any = None,
    rest: Any = None,
    players: int | Iterable[Player] | None = None,
) -> WeightedVotingGame:
    """Build the game in which a coalition wins when its weight reaches the quota.

    Comparisons are exact: a float means the decimal that it prints as, so 0.1 + 0.7 reaches 0.8.
    A float that uses nearly all its digits, such as 4 / 17, is taken to be rounded. If a
    coalition's weight differs from the quota only by that rounding, it counts as equal to the
    quota.

    Parameters
    ----------
    weights
        A non-negative weight for each player: a sequence, mapping or Series.
    quota
        The weight needed, or ``"majority"`` for more than half of the total.
    share
        Instead of `quota`, the part of the total weight that is needed, such as 0.65 or 2/3.
    strict
        Whether a coalition must exceed the quota or share, and not only reach it.
    total
        The weight of all votes, if `weights` lists only some voters. For example, it is 100 if
        `weights` has the percentages of a company's largest shareholders. A majority or a `share`
        then refers to this total.
    rest
        With `total`, add voters of this weight for the unlisted remainder: ``"rest 1"``,
        ``"rest 2"`` and so on, of whom the last may have less. Without it they never vote.
    players
        Labels for a sequence of weights.

    See Also
    --------
    cgt.power_table : The power indices of the game.
    all_of, any_of : Combine several rules, as in a double majority.
    cgt.fit_weights : Finds weights that give a wanted distribution of power.

    References
    ----------
    :cite:t:`VonNeumannMorgenstern1944`. :cite:t:`Chalkiadakis2011` survey the algorithms. On a
    separation oracle for the nucleolus, see :cite:t:`Pashkovich2022`.

    Examples
    --------
    >>> game = weighted_voting({"A": 50, "B": 49, "C": 1}, "majority")
    >>> game.quota, game(["A"]), game(["A", "C"])
    (51, 0.0, 1.0)
    >>> weighted_voting([40, 35, 24], share=2 / 3, strict=True).quota
    67
    >>> weighted_voting({"A": 45, "B": 30}, "majority", total=100, rest=10).players
    ('A', 'B', 'rest 1', 'rest 2', 'rest 3')
    """
    labels, numbers = labelled(weights, players)
    numerators, denominator = _read_weights(labels, numbers)
    require_no_total(dict(zip(labels, numerators, strict=True)))
    listed = Fraction(sum(numerators), denominator)
    unlisted = _unlisted(listed, total, numbers)
    if rest is not None:
        if total is None:
            raise GameError("rest= needs total=, the weight of all votes, such as total=100")
        others = _holders_of(unlisted, rest)
        labels = Players([*labels, *(f"rest {k + 1}" for k in range(len(others)))])
        numbers += others
        numerators, denominator = _read_weights(labels, numbers)
    total = listed + unlisted
    if (quota is None) == (share is None):
        raise GameError('give either a quota (a weight, or "majority") or share=, and not both')
    if share is not None:
        needed = _read_share(share) * total
    elif isinstance(quota, str) and quota == "majority":
        needed, strict = total / 2, True
    else:
        needed = _read_quota(quota)
        whole_votes = all(w == 0 or w >= denominator for w in numerators)
        if 0 < needed < 1 and (whole_votes or total >= _PERCENT_TOTAL):
            raise GameError(
                f"a quota of {quota} is less than one vote of {float(total):g}: "
                f"for that part of the total weight, pass share={quota}"
            )
    doubt = _rounding_near(needed, numbers) + needed * _rounding(quota if share is None else share)
    if strict:
        least = math.floor((needed + doubt) * denominator) + 1
    else:
        least = math.ceil((needed - doubt) * denominator)
    return WeightedVotingGame(labels, numerators, least, denominator)


def require_no_total(votes: dict[Player, int], rounding: int = 0) -> None:
    """Refuse a voter called Total who has as many votes as all the others."""
    for label, own in votes.items():
        is_total = isinstance(label, str) and label.strip().lower() == "total"
        if is_total and abs(2 * own - sum(votes.values())) <= rounding:
            raise GameError(
                f"{label!r} is the sum of the other weights, not a player: drop or rename it"
            )


def _unlisted(listed: Fraction, total: Any, weights: list[Any]) -> Fraction:
    """Return the part of a stated total that the listed voters do not have."""
    if total is None:
        return Fraction(0)
    as_float(total, "total")
    unlisted = as_fraction(total) - listed
    if abs(unlisted) <= _rounding_near(listed, weights) + listed * _rounding(total):
        return Fraction(0)
    if unlisted < 0:
        raise GameError(f"the weights add up to {float(listed):.12g}, more than total={total}")
    return unlisted


def _holders_of(unlisted: Fraction, rest: Any) -> list[Any]:
    """Split the unlisted weight into holdings of `rest`, and a smaller one for what is left."""
    if as_float(rest, "rest") <= 0:
        raise GameError(f"rest must be a positive weight, not {rest}")
    count, left = divmod(unlisted, as_fraction(rest))
    if count > _MAX_UNLISTED:
        raise TooLargeError(f"rest={rest} makes over {_MAX_UNLISTED:,} voters: raise it")
    return [rest] * count + [left] * (left > unlisted * _rounding(rest))


def _rounding(number: Any) -> Fraction:
    """Return the relative error of a float that was computed, and 0 for any other number."""
    if not isinstance(number, float | np.floating):
        return Fraction(0)
    limits = np.finfo(type(number))
    is_whole = number.is_integer() and abs(float(number)) * float(limits.eps) <= 2
    is_typed = type(number)(f"{number:.{max(limits.precision - 2, 5)}g}") == number
    return Fraction(0 if is_whole or is_typed else _ROUNDINGS * float(limits.eps))


def _rounding_near(needed: Fraction, weights: list[Any]) -> Fraction:
    """Return how far the weights' rounding can have moved a coalition that weighs `needed`."""
    rounded = [(error, float(weight)) for weight in weights if (error := _rounding(weight))]
    if not rounded:
        return Fraction(0)
    errors, sizes = zip(*rounded, strict=True)
    return max(errors) * min(Fraction(math.fsum(sizes)), 2 * abs(needed))


def _read_weights(labels: Sequence[Player], numbers: list[Any]) -> tuple[list[int], int]:
    """Return the weights as integers, and their common denominator."""
    floats = as_floats(numbers, lambda i: f"the weight of player {labels[i]!r}")
    if all(isinstance(number, int | np.integer) for number in numbers):
        numerators, denominator = [int(number) for number in numbers], 1
    else:
        scaled, denominator = common_denominator(as_fractions(np.array(numbers, dtype=object)))
        numerators = scaled.tolist()
    if min(numerators) < 0:
        i = numerators.index(min(numerators))
        raise GameError(f"player {labels[i]!r} has weight {floats[i]:g}: none may be negative")
    if not any(numerators):
        raise GameError("every weight is 0, so no coalition can win")
    return numerators, denominator


def _read_quota(quota: Any) -> Fraction:
    try:
        as_float(quota, "quota")
    except GameError:
        raise GameError(f'quota must be a finite number or "majority", not {quota!r}') from None
    return as_fraction(quota)


def _read_share(share: Any) -> Fraction:
    if isinstance(share, str) and share.endswith("%"):
        share = as_fraction(share[:-1]) / 100
    rounded = as_float(share, "share")
    if not 0 <= rounded <= 1:
        raise GameError(f"share must lie between 0 and 1, as 0.65 for 65%, not {share}")
    # The float 5/6 is a little above five sixths, which would ask for one vote too many.
    simple = Fraction(rounded).limit_denominator(1000)
    return simple if isinstance(share, float) and float(simple) == share else as_fraction(share)


class WeightedVotingGame(SimpleGame):
    """The game that `weighted_voting` builds: a coalition wins at a weight of at least `quota`.

    The constructor takes the weights and the quota as integers over one denominator.

    Examples
    --------
    >>> game = weighted_voting([0.1, 0.7, 0.2], 0.8)
    >>> game.weights, game.quota
    (array([0.1, 0.7, 0.2]), 0.8)
    """

    def __init__(
        self, players: Sequence[Player], numerators: Sequence[int], quota: int, denominator: int
    ) -> None:
        super().__init__(players)
        if quota <= 0:
            raise GameError("the quota must be positive, or the empty coalition would win")
        if quota > sum(numerators):
            raise GameError(
                f"no coalition can win: it needs a weight of {_plain(quota, denominator)}, and "
                f"all players together have {_plain(sum(numerators), denominator)}"
            )
        self._numerators, self._least, self._denominator = tuple(numerators), quota, denominator

        # The same game in smaller integers, on which the cost of counting depends.
        unit = math.gcd(*(w for w in numerators if w < quota)) or quota
        self._needed = -(-quota // unit)
        votes = [w // unit if w < quota else self._needed for w in numerators]
        self._votes = _integer_array(votes)

    @cached_property
    def weights(self) -> Array:
        """The weights in player order, as integers if all are whole, and otherwise floats."""
        if self._denominator == 1:
            return _integer_array(self._numerators)
        return read_only(np.array([w / self._denominator for w in self._numerators]))

    @property
    def quota(self) -> float:
        """The weight at which a coalition wins, with share, strictness and rounding worked in."""
        return self._least if self._denominator == 1 else self._least / self._denominator

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Offer the weights, beside what every voting game offers."""
        return replace(super().declare_capabilities(default), voting_weights=self.weights)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Return the builder and the arguments that make this game again."""
        weights = [Fraction(w, self._denominator) for w in self._numerators]
        quota = Fraction(self._least, self._denominator)
        rule = {"quota": quota} if quota >= 1 else {"share": quota / sum(weights)}
        return "weighted_voting", {"weights": weights, **rule, "players": self.players}

    def largest_excess(self, x: Floats, settled: Any = None) -> Bools:
        """Return a batch of unsettled coalitions that includes one of the largest excess."""
        is_large = self.n * self._needed > _MAX_CELLS_FOR_A_DIAGRAM
        if settled is None and is_large and self._by_tallies:
            from .knapsack import knapsack_objections

            return knapsack_objections(self._votes, self._needed, x)
        return super().largest_excess(x, settled)

    @cached_property
    def _by_tallies(self) -> bool:
        """Whether counting vote by vote is a shorter way than the diagram."""
        length = max(self._needed, self._votes.sum() - self._needed)
        if length <= _SHORT_TALLY:
            return True
        profiles = math.prod((np.unique_counts(self._votes).counts + 1).tolist())
        small = self.n <= _MAX_PLAYERS_IN_ANY_DIAGRAM
        return length <= min(4 * math.isqrt(profiles) if small else profiles, _LONGEST_TALLY)

    def _shapley_shubik(self, exact: bool) -> Array:
        if not self._by_tallies:
            return super()._shapley_shubik(exact)
        count = tallies.exact_shapley_shubik if exact else tallies.shapley_shubik
        return count(self._votes, self._needed)

    def _swing_chances(self, exact: bool) -> tuple[Array, Any, Any]:
        if not exact and self._by_tallies:
            swings, wins, loses = tallies.swing_chances(self._votes, self._needed)
            if min(wins, loses) > _TOO_RARE_FOR_FLOATS:
                return swings, wins, loses
        return super()._swing_chances(exact)

    def _owen(self, unions: list[Ints], ordered: bool, exact: bool) -> Array:
        if exact or not self._by_tallies:
            return super()._owen(unions, ordered, exact)
        return by_tallies(self._votes, self._needed, unions, ordered=ordered)

    def _swing_counts(self) -> tuple[Array, int]:
        if self._by_tallies:
            return tallies.swing_counts(self._votes, self._needed)
        return super()._swing_counts()

    def _dummies(self) -> Bools:
        return (
            tallies.dummies(self._votes, self._needed) if self._by_tallies else super()._dummies()
        )

    def _diagram_in(self, order: Ints) -> Diagram:
        return threshold_diagram(self._votes, self._needed, order)

    def _vetoers(self) -> Bools:
        return self._votes > self._votes.sum() - self._needed

    def _wins(self, coalitions: Bools) -> Bools:
        return coalitions @ self._votes >= self._needed

    def _table(self) -> Bools:
        half = self.n // 2
        low = subset_sums(self._votes[:half])
        missing = self._needed - subset_sums(self._votes[half:])
        ranked = np.sort(low)  # ranks fit machine integers even where the weights do not
        return (ranked.searchsorted(low) >= ranked.searchsorted(missing)[:, None]).ravel()

    def _standing(self) -> Ints:
        return np.unique(self._votes, return_inverse=True)[1][None]

    @property
    def _has_dual(self) -> bool:
        return True

    @cached_property
    def _dual(self) -> WeightedVotingGame:
        blocking = sum(self._numerators) - self._least + 1
        return WeightedVotingGame(self.players, self._numerators, blocking, self._denominator)

    def _subgame(self, positions: Ints) -> WeightedVotingGame | None:
        numerators = [self._numerators[i] for i in positions]
        if sum(numerators) < self._least:
            return None
        players = [self.players[i] for i in positions]
        return WeightedVotingGame(players, numerators, self._least, self._denominator)

    def _reordered(self, players: Sequence[Player]) -> WeightedVotingGame:
        numerators = [self._numerators[self.players.positions[player]] for player in players]
        return WeightedVotingGame(players, numerators, self._least, self._denominator)

    def __repr__(self) -> str:
        shown = ", ".join(str(_plain(w, self._denominator)) for w in self._numerators[:12])
        rule = f"[{_plain(self._least, self._denominator)}; {shown}{', ...' * (self.n > 12)}]"
        return f"<WeightedVotingGame: {rule}, {self.n} players>"


def _integer_array(integers: Sequence[int]) -> Array:
    fits = sum(integers) < _LARGEST_INT64_TOTAL
    return read_only(np.array(integers, dtype=np.int64 if fits else object))


def _plain(numerator: int, denominator: int) -> float | str:
    return written(Fraction(numerator, denominator))
