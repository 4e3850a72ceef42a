"""Marginal contribution nets: a worth is the sum of the rules that a coalition meets."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..base.kernels import kernel
from ..base.tolerances import ROUNDING
from ..engine.partitions.blocks import CoalitionList, Partition
from ..model.capabilities import Capabilities, LazyProperties
from ..model.coalitions import Player, in_order, items_of
from ..model.game import Kind
from ..model.players import labelled
from ..stability.programs import tolerance_at
from .tools.elimination import best_wanted, elimination_order
from .tools.family import Amounts, Family, in_slices, players_named

if TYPE_CHECKING:
    from .tools.integer_program import WorthProgram
from .oracle_tools import marks_outside, with_neighbours

_NOBODY: list[Player] = []
_STRUCTURE_BY_TABLE_UP_TO = 20  # players


class ContributionNet(Family):
    """The game that `marginal_contribution_net` builds."""

    def __init__(
        self, rules: Any, *, players: int | Iterable[Player] | None = None, kind: Kind = "profit"
    ) -> None:
        triples = _as_triples(rules)
        if players is None:
            sides = [side for rule in triples for side in rule[:2] if side is not _NOBODY]
            players = in_order(set(players_named(sides)))
        super().__init__(players, kind=kind)
        self._amounts = Amounts(
            [value for *_, value in triples], lambda k: f"the value of rule {k}", signed=True
        )
        if self._amounts.floats.ndim != 1:
            raise GameError("each rule ends with one number, its value")
        literals = [self._literals(present, absent) for present, absent, _ in triples]
        # Rule k names the players _named[_starts[k]:_starts[k + 1]], each present or absent.
        self._starts = np.cumsum([0, *map(len, literals)])
        self._named = np.array([i for rule in literals for i in rule], dtype=np.int64)
        self._present = np.array([p for rule in literals for p in rule.values()], dtype=np.bool_)
        self._rule = np.repeat(np.arange(len(literals)), np.diff(self._starts))
        self._is_ordered = False  # for elimination, which is tried when the oracle is first asked

    def _literals(self, present: Any, absent: Any) -> dict[int, bool]:
        inside, outside = set(self.players.locate(present)), set(self.players.locate(absent))
        if not inside:
            raise GameError("a rule needs a player present, since the empty coalition is worth 0")
        if both := inside & outside:
            player = self.players[min(both)]
            raise GameError(f"a rule cannot need {player!r} both present and absent")
        return {i: i in inside for i in sorted(inside | outside)}

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        rules = (self._starts, self._named, self._present, amounts)
        return in_slices(lambda rows: _sum_rules(rows, *rules), coalitions, len(self._named))

    def _table(self, amounts: Floats) -> Floats:
        table = np.zeros(1 << self.n)
        last_named = self._named[self._starts[1:] - 1]
        for i in range(self.n):
            table[1 << i : 2 << i] = table[: 1 << i]
            cube = table[: 2 << i].reshape((2,) * (i + 1)).T
            for k in np.flatnonzero(last_named == i):
                face: list[Any] = [slice(None)] * (i + 1)
                for literal in range(self._starts[k], self._starts[k + 1]):
                    face[self._named[literal]] = int(self._present[literal])
                cube[tuple(face)] += amounts[k]
        return table

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State convexity and concavity, where the signs of the rules show them."""
        # The table takes a few passes of NumPy, and the oracle an integer program each round.
        return replace(
            default,
            properties=LazyProperties(self._has),
            best_structure=self._best_structure,
            table_up_to=25,
        )

    def _best_structure(self, deadline: Deadline) -> Partition | None:
        if self.n <= _STRUCTURE_BY_TABLE_UP_TO and deadline.seconds_left == math.inf:
            return None
        from ..engine.partitions.pairs import Rules, best_partition_by_rules

        named = CoalitionList(self.n, self._starts, self._named)
        rules = Rules(named, self._present, self.sign * self._amounts.floats)
        return best_partition_by_rules(rules, deadline)

    def _has(self, name: str) -> bool:
        joint = self._amounts.floats[np.diff(self._starts) > 1]
        agree = {"convex": joint >= 0, "concave": joint <= 0}
        return name in agree and bool(self._present.all() and agree[name].all())

    def closed_form(self, concept: str, *, exact: bool = False) -> Array | None:
        """Give the Shapley and Banzhaf values, rule by rule."""
        if concept not in ("shapley_value", "banzhaf_value"):
            return None
        sizes = np.diff(self._starts)[self._rule]
        present = np.bincount(self._rule, self._present).astype(np.int64)[self._rule]
        alike = np.where(self._present, present, sizes - present)
        shapes, shape_of = np.unique(sizes * (self.n + 1) + alike, return_inverse=True)
        shares = [
            Fraction(1, k * math.comb(size, k) if concept == "shapley_value" else 2 ** (size - 1))
            for size, k in (divmod(int(shape), self.n + 1) for shape in shapes)
        ]
        values = self._amounts.values(exact)
        parts = np.array(shares, dtype=values.dtype)[shape_of] * values[self._rule]
        payoffs = np.zeros(self.n, dtype=values.dtype)
        np.add.at(payoffs, self._named, np.where(self._present, parts, -parts))
        return payoffs

    def largest_excess(
        self, x: Floats, settled: Any = None, deadline: Deadline | None = None
    ) -> Bools:
        """Eliminate the players one by one, or solve an integer program if the rules are dense."""
        profits, deadline = self.sign * self._amounts.floats, deadline or Deadline(None)
        if not self._is_ordered:
            scopes = (named.tolist() for named in self._by_rule(self._named))
            self._order, self._is_ordered = elimination_order(scopes, self.n, deadline), True
        # Rewards far above the payoffs cancel against penalties, and their rounding would decide.
        if self._order is None or ROUNDING * profits.clip(0).sum() > tolerance_at(self, x, None):
            return self._program.largest_excess(self, x, settled, deadline)
        marks = marks_outside(settled, self.n)
        rules = zip(self._by_rule(self._named), self._by_rule(self._present), profits, strict=True)
        best = best_wanted(rules, -self.sign * x, marks, self._order, deadline)
        return with_neighbours(self, x, best, marks)

    def _by_rule(self, literals: Array) -> list[Array]:
        return [literals[start:stop] for start, stop in pairwise(self._starts)]

    @cached_property
    def _program(self) -> "WorthProgram":
        from scipy import sparse

        from .tools.integer_program import WorthProgram

        profits = self.sign * self._amounts.floats
        literal = np.arange(len(self._named))
        signs = np.where(self._present, 1.0, -1.0)
        # Literal k is true to the degree holds[k] @ S + absent[k].
        holds = sparse.csr_array((signs, (literal, self._named)), shape=(len(literal), self.n))
        absent = 1.0 - self._present
        rules = sparse.eye_array(len(profits), format="csr")
        of_rule = rules[self._rule]
        # A reward is capped by each of its literals. A penalty is forced when all of them hold.
        caps, penalties = np.flatnonzero(profits[self._rule] > 0), np.flatnonzero(profits < 0)
        return WorthProgram(
            profits,
            sparse.vstack([-holds[caps], (of_rule.T @ holds).tocsr()[penalties]]),
            sparse.vstack([of_rule[caps], -rules[penalties]]),
            np.concatenate([absent[caps], (of_rule.T @ (1 - absent))[penalties] - 1]),
        )

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        rules = []
        for (start, stop), value in zip(
            pairwise(self._starts), self._amounts.given.tolist(), strict=True
        ):
            named, present = self._named[start:stop], self._present[start:stop]
            sides = [[self.players[i] for i in named[side]] for side in (present, ~present)]
            rules.append([*sides, value])
        arguments = {"rules": rules, "players": self.players, "kind": self.kind}
        return "marginal_contribution_net", arguments


def marginal_contribution_net(
    rules: Any, *, players: int | Iterable[Player] | None = None, kind: Kind = "profit"
) -> ContributionNet:
    """Build the game whose worth is the sum of the values of the rules that a coalition meets.

    The Shapley and Banzhaf values have closed forms. The core, least core and nucleolus use an
    integer program as their separation oracle.

    Parameters
    ----------
    rules
        Each is ``(present, value)`` or ``(present, absent, value)``: a coalition meets it when
        it has all of `present` and none of `absent`. A mapping from `present` to values, such
        as Harsanyi dividends, also works.
    players
        By default, the labels that the rules name, sorted.

    References
    ----------
    :cite:t:`IeongShoham2005`.

    Examples
    --------
    >>> import cgt
    >>> game = marginal_contribution_net([(["A", "B"], 6), (["B"], ["C"], 2)])
    >>> game(["A", "B"]), list(cgt.shapley_value(game))
    (8.0, [3.0, 4.0, -1.0])
    """
    return ContributionNet(rules, players=players, kind=kind)


def additive(
    amounts: Any, *, players: int | Iterable[Player] | None = None, kind: Kind = "profit"
) -> ContributionNet:
    """Build the game in which a coalition is worth the sum of its members' own amounts.

    Adding it to a game shifts each player's payoff by that amount, and keeps the game's closed
    forms and its oracle.

    Parameters
    ----------
    amounts
        One number per player, of either sign: a sequence, mapping or Series.

    Examples
    --------
    >>> import cgt
    >>> fees = additive([1, 1, 2], kind="cost")
    >>> list(cgt.nucleolus(cgt.games.airport([6, 12, 30]) + fees))
    [4.0, 5.5, 24.5]
    """
    labels, listed = labelled(amounts, players)
    rules = [([label], amount) for label, amount in zip(labels, listed, strict=True)]
    return ContributionNet(rules, players=labels, kind=kind)


def _as_triples(rules: Any) -> list[tuple[Any, Any, Any]]:
    if not np.iterable(rules):
        raise GameError(f"rules must be a sequence or a mapping, not {rules!r}")
    triples = []
    for rule in items_of(rules) if hasattr(rules, "items") else rules:
        if not isinstance(rule, tuple | list) or len(rule) not in (2, 3):
            raise GameError(f"a rule is (present, value) or (present, absent, value), not {rule!r}")
        triples.append((rule[0], rule[1] if len(rule) == 3 else _NOBODY, rule[-1]))
    return triples


@kernel
def _sum_rules(
    coalitions: Bools, starts: Ints, named: Ints, present: Bools, values: Array
) -> Array:
    worths = np.zeros(len(coalitions), dtype=values.dtype)
    for row in range(len(coalitions)):
        for rule in range(len(values)):
            met = True
            for k in range(starts[rule], starts[rule + 1]):
                met &= coalitions[row, named[k]] == present[k]
            if met:
                worths[row] += values[rule]
    return worths
