"""The standard axioms, each as a test of one concept on one drawn case."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Floats
from ..base.bitmasks import rows_of, subset_sums
from ..base.errors import GameError, UndefinedError
from ..model.allocation import Allocation
from ..model.coalitions import masks_in_order, show_coalition
from ..model.game import Game
from ..model.table import TableGame
from ..model.text import show_fraction, text_table
from ..properties.simple import is_simple
from ..stability.least_core import least_core
from ..transforms.reduction import davis_maschler_reduced_game
from ..transforms.restriction import subgame_at


@dataclass(frozen=True, repr=False)
class Counterexample:
    """The games on which a concept breaks an axiom.

    Attributes
    ----------
    games
        The game, and then those that the axiom compares it with.
    allocations
        The concept's answer to each.
    reason
        What is wrong with those answers.

    Examples
    --------
    >>> game = Game.from_vector([1], order="size")
    >>> answer = Allocation(game.players, np.zeros(1), "nothing")
    >>> Counterexample((game,), (answer,), "the payoffs add up to 0, not v(N) = 1")
    the payoffs add up to 0, not v(N) = 1
         game 1
    {0}       1
    game 1 gives 0: 0
    """

    games: tuple[Game, ...]
    allocations: tuple[Allocation, ...]
    reason: str

    @property
    def game(self) -> Game:
        """The first game."""
        return self.games[0]

    def as_record(self) -> dict[str, Any]:
        """Return the fields that a report's `to_json` writes. Worths are in bitmask order."""
        games = [
            {"players": game.players, "kind": game.kind, "worths": game.to_vector(order="bitmask")}
            for game in self.games
        ]
        return {"games": games, "allocations": self.allocations, "reason": self.reason}

    def __repr__(self) -> str:
        coalitions = [self.game.decode(mask) for mask in masks_in_order(self.game.n, "size")[1:]]
        columns = {
            f"game {k}": [
                show_fraction(game(s)) if s <= set(game.players) else "" for s in coalitions
            ]
            for k, game in enumerate(self.games, 1)
        }
        answers = [
            f"{name} gives " + ", ".join(f"{p}: {show_fraction(share)}" for p, share in x.items())
            for name, x in zip(columns, self.allocations, strict=True)
        ]
        table = text_table(list(map(show_coalition, coalitions)), columns)
        return "\n".join([self.reason, table, *answers])


class Case(NamedTuple):
    """What one example draws. Each axiom uses the parts that it needs."""

    game: Game
    other: Game | None
    order: list[int]
    coalition: int
    gain: int
    shifts: list[int]


class NotApplicable(Exception):
    """The case says nothing about this axiom."""


class Trial:
    """One axiom's questions to a concept about one case, recorded for the counterexample."""

    def __init__(
        self, concept: Callable[[Game], Any], admits: Callable[[Game], Any], tol: float, case: Case
    ) -> None:
        self._concept, self._admits, self._tol = concept, admits, tol
        self.case, self.n, self.players = case, case.game.n, case.game.players
        self.v = case.game.to_vector(order="bitmask")
        self.masks = np.arange(len(self.v))
        self.games: list[Game] = []
        self.allocations: list[Allocation] = []

    def game_of(self, worths: Array) -> TableGame:
        """Return the game with the case's players and kind, and these worths."""
        return TableGame(worths + 0.0, self.players, kind=self.case.game.kind)

    def other_worths(self) -> Floats:
        """Return the second game's table."""
        assert self.case.other is not None, "list this axiom in TWO_GAME_AXIOMS"
        return self.case.other.to_vector(order="bitmask")

    def solve(self, game: Game | Array) -> Floats:
        """Return the concept's answer to a game, or to a table of worths."""
        game = game if isinstance(game, Game) else self.game_of(game)
        if not self._admits(game):
            raise NotApplicable
        try:
            answer = self._concept(game)
            x = game.align(answer)
        except UndefinedError:
            raise NotApplicable from None
        except Exception as error:
            worths = game.to_vector(order="bitmask").tolist()
            raise GameError(
                f"the concept failed with {error!r} on Game.from_vector({worths}, "
                f"order='bitmask', players={game.players}, kind={game.kind!r}). It must return a "
                "number for each player, or raise cgt.UndefinedError where it does not exist."
            ) from error
        self.games.append(game)
        self.allocations.append(Allocation(game.players, x, "the concept under test"))
        return x

    def exceeds(self, first: float, second: float) -> bool:
        """Tell whether the first number is larger, beyond the tolerance."""
        scale = max(np.abs(game.to_vector(order="bitmask")).max() for game in self.games)
        return bool(first - second > self._tol * (scale or 1))

    def mismatch(self, what: str, found: float, expected: float, why: str = "") -> str | None:
        """Describe two numbers that should be equal, unless they are."""
        if self.exceeds(abs(found - expected), 0):
            return f"{what} {show_fraction(found)}, not {show_fraction(expected)}{why}"
        return None

    def first_mismatch(self, found: Floats, expected: Floats, why: str) -> str | None:
        """Compare the answer to the last game with what the axiom requires of it."""
        i = int(np.abs(found - expected).argmax())
        what = f"in game {len(self.games)} player {self.games[-1].players[i]!r} gets"
        return self.mismatch(what, found[i], expected[i], why)

    def pair(self) -> tuple[int, int]:
        """Return two different players' positions."""
        if self.n < 2:
            raise NotApplicable
        return self.case.order[0], self.case.order[1]

    def renamed(self, order: list[int]) -> Floats:
        """Return the table in which player k takes the part of player order[k]."""
        return self.v[subset_sums(1 << np.array(order))]

    def with_grand_bettered(self, amount: float) -> Floats:
        """Return the table whose grand coalition does better by `amount`, rounded up, if any."""
        worths = self.v.copy()
        worths[-1] += self.case.game.sign * max(math.ceil(round(amount, 9)), 0)
        return worths


def _efficiency(t: Trial) -> str | None:
    return t.mismatch("the payoffs add up to", t.solve(t.case.game).sum(), t.v[-1], " = v(N)")


def _symmetry(t: Trial) -> str | None:
    i, j = sorted(t.pair())
    swapped = t.renamed([{i: j, j: i}.get(k, k) for k in range(t.n)])
    if np.array_equal(swapped, t.v) or is_simple(t.case.game):
        x = t.solve(np.maximum(t.v, swapped))
    else:
        x = t.solve(t.v + swapped)
    why = f" like the interchangeable player {t.players[j]!r}"
    return t.mismatch(f"player {t.players[i]!r} gets", x[i], x[j], why)


def _anonymity(t: Trial) -> str | None:
    x = t.solve(t.case.game)
    renamed = t.solve(t.renamed(t.case.order))
    return t.first_mismatch(renamed, x[t.case.order], " as in game 1 under another name")


def _adding_only(t: Trial, amount: float, name: str) -> str | None:
    i = t.case.order[0]
    x = t.solve(t.v[t.masks & ~(1 << i)] + amount * (t.masks >> i & 1))
    return t.mismatch(f"the {name} player {t.players[i]!r} gets", x[i], amount)


def _null_player(t: Trial) -> str | None:
    return _adding_only(t, 0, "null")


def _dummy_player(t: Trial) -> str | None:
    return _adding_only(t, t.v[1 << t.case.order[0]], "dummy")


def _additivity(t: Trial) -> str | None:
    w = t.other_worths()
    expected = t.solve(t.case.game) + t.solve(w)
    return t.first_mismatch(t.solve(t.v + w), expected, ", the sum over games 1 and 2")


def _covariance(t: Trial) -> str | None:
    factor, shifts = t.case.gain, np.array(t.case.shifts)
    expected = factor * t.solve(t.case.game) + shifts
    why = f", though it is game 1 times {factor}, plus the additive game {t.case.shifts}"
    return t.first_mismatch(t.solve(factor * t.v + subset_sums(shifts)), expected, why)


def _objection(t: Trial, worths: Floats, masks: Array) -> str | None:
    paid = subset_sums(t.solve(worths))
    excess = t.case.game.sign * (worths - paid)
    worst = masks[excess[masks].argmax()]
    if not t.exceeds(excess[worst], 0):
        return None
    return (
        f"{show_coalition(t.case.game.decode(worst))} gets {show_fraction(paid[worst])}, "
        f"and does better alone with {show_fraction(worths[worst])}"
    )


def _individual_rationality(t: Trial) -> str | None:
    alone = 1 << np.arange(t.n)
    shortfall = t.case.game.sign * (t.v[alone].sum() - t.v[-1])
    return _objection(t, t.with_grand_bettered(shortfall), alone)


def _core_selection(t: Trial) -> str | None:
    # Paying everyone epsilon more puts a least-core point in the core.
    worths = t.with_grand_bettered(t.n * least_core(t.case.game).epsilon if t.n > 1 else 0)
    objection = _objection(t, worths, t.masks)
    return objection or t.mismatch("the payoffs add up to", t.allocations[0].sum(), worths[-1])


def _falls(t: Trial, worths: Floats, watched: int, why: str) -> str | None:
    before, after = t.solve(t.case.game), t.solve(worths)
    for i in np.flatnonzero(rows_of(watched, t.n)):
        if t.exceeds(before[i], after[i]):
            change = f"from {show_fraction(before[i])} to {show_fraction(after[i])}"
            return f"player {t.players[i]!r} falls {change} in game 2, though {why}"
    return None


def _raised(t: Trial, mask: int) -> str | None:
    why = f"only the worth of {show_coalition(t.case.game.decode(mask))} rose"
    return _falls(t, t.v + t.case.gain * (t.masks == mask), mask, why)


def _aggregate_monotonicity(t: Trial) -> str | None:
    return _raised(t, len(t.v) - 1)


def _coalitional_monotonicity(t: Trial) -> str | None:
    return _raised(t, t.case.coalition)


def _strong_monotonicity(t: Trial) -> str | None:
    bit = 1 << t.case.order[0]
    elsewhere = t.v + t.other_worths()[t.masks & ~bit]
    raised = (t.case.gain - 1) * (t.masks == t.case.coalition | bit)
    return _falls(t, elsewhere + raised, bit, "none of its marginal contributions fell")


def _balanced_contributions(t: Trial) -> str | None:
    i, j = sorted(t.pair())
    x = t.solve(t.case.game)
    without_j, without_i = (
        t.solve(subgame_at(t.case.game, np.delete(np.arange(t.n), k))) for k in (j, i)
    )
    first, second = t.players[i], t.players[j]
    what = f"when player {second!r} leaves, player {first!r} loses"
    why = f" as player {second!r} does when player {first!r} leaves"
    return t.mismatch(what, x[i] - without_j[i], x[j] - without_i[j - 1], why)


def _reduced_game_consistency(t: Trial) -> str | None:
    t.pair()
    x, staying = t.solve(t.case.game), np.flatnonzero(rows_of(t.case.coalition, t.n))
    reduced = davis_maschler_reduced_game(t.case.game, [t.players[i] for i in staying], x)
    return t.first_mismatch(t.solve(reduced), x[staying], " as in game 1, which it reduces")


TESTS: dict[str, Callable[[Trial], str | None]] = {
    "efficiency": _efficiency,
    "symmetry": _symmetry,
    "anonymity": _anonymity,
    "null_player": _null_player,
    "dummy_player": _dummy_player,
    "additivity": _additivity,
    "covariance": _covariance,
    "individual_rationality": _individual_rationality,
    "core_selection": _core_selection,
    "aggregate_monotonicity": _aggregate_monotonicity,
    "coalitional_monotonicity": _coalitional_monotonicity,
    "strong_monotonicity": _strong_monotonicity,
    "balanced_contributions": _balanced_contributions,
    "reduced_game_consistency": _reduced_game_consistency,
}

AXIOMS = tuple(TESTS)
TWO_GAME_AXIOMS = frozenset({"additivity", "strong_monotonicity"})
