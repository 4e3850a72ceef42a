"""What all voting games share, and rules combined with ``&`` and ``|``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from ...base.arrays import MAX_TABLE_PLAYERS, Array, Bools, Floats, Ints, require_table
from ...base.errors import GameError, TooLargeError
from ...model.capabilities import Capabilities
from ...model.coalitions import Coalition, Player, in_order
from ...model.game import Game
from . import counting
from .diagram import Diagram, combined_diagram
from .unions import by_paths

_MAX_LISTED = 2_000_000
_FEW_GROUPS = 8


class SimpleGame(Game):
    """A game in which coalitions win (worth 1) or lose (worth 0), and more members never hurt.

    Build one with `weighted_voting` or `simple_game`. In ``a & b`` a coalition must win both
    games, and in ``a | b`` either. Players are matched by label.

    References
    ----------
    :cite:t:`VonNeumannMorgenstern1944`. On holding the rules as a binary decision diagram, see
    :cite:t:`Bolus2011`.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> people = weighted_voting({"A": 80, "B": 15, "C": 5}, share=0.65)
    >>> states = weighted_voting({"A": 1, "B": 1, "C": 1}, "majority")
    >>> (people & states)(["A"]), (people & states)(["A", "C"])
    (0.0, 1.0)
    """

    def evaluate(self, coalitions: Bools) -> Floats:
        """Return 1 for the coalitions that win, and 0 for the others."""
        return self._wins(coalitions).astype(np.float64)

    def evaluate_all(self) -> Bools:
        """Return whether each coalition wins, in bitmask order."""
        return self._table()

    def player_types(self) -> Ints:
        """Label each player with a type. Players whom every rule treats alike share one."""
        return np.unique(self._standing(), axis=1, return_inverse=True)[1].ravel()

    def largest_excess(self, x: Floats, settled: Any = None) -> Bools:
        """Return a batch of unsettled coalitions that includes one of the largest excess."""
        from .separation_oracle import objections, scanned_objections

        if self.n <= MAX_TABLE_PLAYERS and not self._has_diagram:
            return scanned_objections(self._stored_table, x, settled)
        return objections(self._diagram, x, settled)

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State that the game is simple, and offer what it can count without a table."""
        return replace(
            default,
            properties={"simple"},
            null_players=partial(self._within_reach, self._dummies),
            dummy_players=partial(self._within_reach, self._dummies_and_dictator),
            swing_chances=partial(self._counted, self._swing_chances),
            minimal_winning=self._minimal_winning,
            smallest_excess=self._smallest_excess if self._has_dual else None,
            subgame=self._subgame,
            dual=lambda: self._dual if self._has_dual else None,
        )

    def _smallest_excess(self, x: Floats, settled: Any = None) -> Bools:
        return ~self._dual.largest_excess(x, settled)

    @property
    def _has_dual(self) -> bool:
        return False

    @cached_property
    def _dual(self) -> SimpleGame:
        """The rule in which a coalition wins if it can block."""
        raise NotImplementedError

    def _subgame(self, positions: Ints) -> SimpleGame | None:
        """Return the rule among some players, or None if they cannot win together."""
        return None

    def closed_form(
        self, concept: str, *, exact: bool = False, unions: list[Coalition] | None = None
    ) -> Array | None:
        """Give the power indices by counting, and the equal split among any veto players."""
        match concept:
            case "owen_value" | "banzhaf_owen_value" if unions:
                return self._with_unions(unions, concept == "owen_value", exact)
            case "nucleolus" | "prenucleolus" | "tau_value" if self._vetoers().any():
                vetoers = self._vetoers()
                return vetoers.astype(object) * Fraction(1, int(vetoers.sum()))
            case "shapley_value":
                return self._counted(self._shapley_shubik, exact)
            case "banzhaf_value":
                return self._counted(lambda: self._swing_chances(exact)[0])
            case "deegan_packel_index" | "holler_index" | "johnston_index" if self._is_ranked():
                return self._counted(self._index, concept, exact)
        return None

    def _within_reach(self, count: Callable[..., Any], *arguments: Any) -> Any:
        """Run a count. If it is too large and the table is not, leave the question to that."""
        try:
            return count(*arguments)
        except TooLargeError:
            if self.n > MAX_TABLE_PLAYERS:
                raise
            return None

    def _counted(self, count: Callable[..., Any], *arguments: Any) -> Any:
        return None if self._prefers_table() else self._within_reach(count, *arguments)

    def _with_unions(self, unions: list[Coalition], ordered: bool, exact: bool) -> Array | None:
        groups = len(unions) - 1 + max(map(len, unions))  # the general sum has 2**groups terms
        if groups <= _FEW_GROUPS or self._prefers_table():
            return None
        ranks = np.argsort(self._order)
        ranked = [np.sort(ranks[self.players.locate(union)]) for union in unions]
        ranked.sort(key=lambda union: (-len(union), union[0]))  # early layers are the cheapest
        try:
            values = self._owen([self._order[union] for union in ranked], ordered, exact)
        except TooLargeError:
            if groups > MAX_TABLE_PLAYERS:
                raise
            return None
        return values if exact else values.astype(np.float64)

    def _owen(self, unions: list[Ints], ordered: bool, exact: bool) -> Array:
        diagram = self._diagram_in(np.concatenate(unions))
        return by_paths(diagram, list(map(len, unions)), ordered=ordered, exact=exact)

    def _index(self, concept: str, exact: bool) -> Array:
        diagram, types = self._diagram, self.player_types()
        if concept == "johnston_index":
            scores = counting.johnston_scores(diagram, types, exact)
        else:
            shared = concept == "deegan_packel_index"
            scores = counting.minimal_winning_scores(diagram, types, exact, shared=shared)
        return scores / scores.sum()

    def _dummies_and_dictator(self) -> Bools:
        null = self._dummies()  # a dictator too adds just their own worth to every coalition
        return null | (null.sum() == self.n - 1)

    def _prefers_table(self) -> bool:
        return False

    def _shapley_shubik(self, exact: bool) -> Array:
        return counting.shapley_shubik(self._diagram, self.player_types(), exact)

    def _swing_chances(self, exact: bool) -> tuple[Array, Any, Any]:
        swings, winning = self._swing_counts()
        wins = Fraction(winning, 2**self.n)
        return swings * Fraction(2, 2**self.n), wins, 1 - wins

    def _swing_counts(self) -> tuple[Array, int]:
        return counting.swing_counts(self._diagram, self.player_types())

    def _dummies(self) -> Bools:
        return counting.dummies(self._diagram)

    def _minimal_winning(self) -> Bools | None:
        if not self._is_ranked() or self._counted(lambda: self._diagram) is None:
            return None
        count = counting.minimal_winning_count(self._diagram)
        if count > _MAX_LISTED:
            raise TooLargeError(
                f"this game has {count:,} minimal winning coalitions, and at most "
                f"{_MAX_LISTED:,} are listed. The power indices do not need the list."
            )
        return counting.minimal_winning_rows(self._diagram)

    @cached_property
    def _order(self) -> Ints:
        """The players from the strongest to the weakest, as far as the rules agree."""
        standing = self._standing()
        return np.lexsort(-standing[np.argsort(standing.max(axis=1), kind="stable")])

    def _is_ranked(self) -> bool:
        """Whether every player can take the place of each one later in the order."""
        return bool((np.diff(self._standing()[:, self._order]) <= 0).all())

    @cached_property
    def _stored_table(self) -> Bools:
        require_table(self.n, bytes_each=3, advice="cgt.estimate_least_core works by sampling.")
        return self._table()

    @property
    def _has_diagram(self) -> bool:
        return isinstance(self._diagram_or_refusal, Diagram)

    @property
    def _diagram(self) -> Diagram:
        if isinstance(self._diagram_or_refusal, str):
            raise TooLargeError(self._diagram_or_refusal)
        return self._diagram_or_refusal

    @cached_property
    def _diagram_or_refusal(self) -> Diagram | str:
        try:
            return self._diagram_in(self._order)
        except TooLargeError as error:  # finding that out takes a while, so do it once
            return str(error)

    def _diagram_in(self, order: Ints) -> Diagram:
        raise NotImplementedError

    def _vetoers(self) -> Bools:
        raise NotImplementedError

    def _wins(self, coalitions: Bools) -> Bools:
        raise NotImplementedError

    def _table(self) -> Bools:
        raise NotImplementedError

    def _standing(self) -> Ints:
        """Return rows of ranks. Who is no lower than another in any row can take their place."""
        raise NotImplementedError

    def _reordered(self, players: Sequence[Player]) -> SimpleGame:
        raise NotImplementedError

    def __and__(self, other: SimpleGame) -> CompoundGame:
        return CompoundGame([self, other], needs_all=True)

    def __or__(self, other: SimpleGame) -> CompoundGame:
        return CompoundGame([self, other], needs_all=False)


def all_of(rules: Iterable[SimpleGame]) -> CompoundGame:
    """Build the game in which a coalition must win under every rule: ``a & b & ...``.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> all_of([weighted_voting([3, 1, 1], 3), weighted_voting([1, 1, 1], 2)])([0])
    0.0
    """
    return CompoundGame(rules, needs_all=True)


def any_of(rules: Iterable[SimpleGame]) -> CompoundGame:
    """Build the game in which a coalition must win under some rule: ``a | b | ...``.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> any_of([weighted_voting([3, 1, 1], 3), weighted_voting([1, 1, 1], 2)])([0])
    1.0
    """
    return CompoundGame(rules, needs_all=False)


class CompoundGame(SimpleGame):
    """The game that ``a & b`` or ``a | b`` builds.

    Attributes
    ----------
    rules
        The games combined, all with the players in one order.
    needs_all
        Whether a coalition must win all of them, or only one.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> game = weighted_voting([3, 1, 1], 4) | weighted_voting([1, 1, 1], 2)
    >>> len(game.rules), game.needs_all
    (2, False)
    """

    def __init__(self, rules: Iterable[SimpleGame], *, needs_all: bool) -> None:
        rules = list(rules) if np.iterable(rules) else []
        if not rules or not all(isinstance(rule, SimpleGame) for rule in rules):
            raise GameError(
                "only voting games combine as rules: give one or more, each built with "
                "cgt.games.weighted_voting or cgt.games.simple_game"
            )
        if not all(rule.capabilities.swing_chances for rule in rules):
            raise GameError(
                "a subclass that overrides evaluate cannot combine as a rule, because rules "
                "combine by their weights and lists: state the whole game in one evaluate"
            )
        super().__init__(rules[0].players)
        flattened: list[SimpleGame] = []
        for rule in rules:
            if odd := in_order(set(rule.players) ^ set(self.players)):
                raise GameError(
                    f"player {odd[0]!r} is in only one of the rules: list every player in each, "
                    "with weight 0 where they have no vote"
                )
            rule = rule if rule.players == self.players else rule._reordered(self.players)
            if isinstance(rule, CompoundGame) and rule.needs_all == needs_all:
                flattened += rule.rules
            else:
                flattened.append(rule)
        self._rules = tuple(flattened)
        self._needs_all = needs_all
        self._operator = np.logical_and if needs_all else np.logical_or

    @property
    def rules(self) -> tuple[SimpleGame, ...]:
        """The games combined."""
        return self._rules

    @property
    def needs_all(self) -> bool:
        """True for ``&`` and False for ``|``."""
        return self._needs_all

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Return the builder and the arguments that make this game again."""
        return "all_of" if self._needs_all else "any_of", {"rules": list(self._rules)}

    def _prefers_table(self) -> bool:
        return any(rule._prefers_table() for rule in self._rules)

    def _diagram_in(self, order: Ints) -> Diagram:
        combine = partial(combined_diagram, needs_both=self._needs_all)
        return reduce(combine, (rule._diagram_in(order) for rule in self._rules))

    def _vetoers(self) -> Bools:
        return ~reduce(self._operator, (~rule._vetoers() for rule in self._rules))

    def _wins(self, coalitions: Bools) -> Bools:
        return reduce(self._operator, (rule._wins(coalitions) for rule in self._rules))

    def _table(self) -> Bools:
        return reduce(self._operator, (rule._table() for rule in self._rules))

    def _standing(self) -> Ints:
        return np.vstack([rule._standing() for rule in self._rules])

    @property
    def _has_dual(self) -> bool:
        return all(rule._has_dual for rule in self._rules)

    @cached_property
    def _dual(self) -> CompoundGame:
        return CompoundGame([rule._dual for rule in self._rules], needs_all=not self._needs_all)

    def _subgame(self, positions: Ints) -> SimpleGame | None:
        rules = [kept for rule in self._rules if (kept := rule._subgame(positions)) is not None]
        if len(rules) < (len(self._rules) if self._needs_all else 1):
            return None
        return CompoundGame(rules, needs_all=self._needs_all)

    def _reordered(self, players: Sequence[Player]) -> CompoundGame:
        rules = [rule._reordered(players) for rule in self._rules]
        return CompoundGame(rules, needs_all=self._needs_all)
