"""How a game's capabilities pass to its multiples, its shifts by an additive game, and its dual."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.deadline import Deadline
from ..base.numbers import as_floats
from ..engine.partitions.blocks import CoalitionList, Partition
from .capabilities import (
    Capabilities,
    LazyProperties,
    Oracle,
    SearchStopped,
    SwingChances,
    ask,
    oracle_rows,
)
from .closed_forms import CONCEPTS
from .game import Game
from .settled import Settled
from .table import TableGame

if TYPE_CHECKING:
    from .listed import Listing

# These options mean the same in both games. Any other may be in the units of one of them.
_UNITLESS_OPTIONS = {"unions", "structure", "graph", "weights", "per", "over", "proper_only"}
_OPPOSITE = {"convex": "concave", "concave": "convex"}


@dataclass(frozen=True)
class Image:
    """The statement that `game` is ``factor * source + shift``, or that with the source's dual.

    `factor` and `shift` are functions of ``exact``. The shift is an additive game, given as one
    amount for each of the players of `game`, who may be in another order than the source's.
    """

    game: Game
    source: Game
    factor: Callable[[bool], float | Fraction] = lambda exact: 1
    shift: Callable[[bool], Array] | None = None
    dual: bool = False

    def capabilities(self, default: Capabilities) -> Capabilities:
        """Add to the game's own `default` all of the source's capabilities that carry over."""
        offered = self._offered
        passed = replace(
            default,
            evaluate_all=offered.evaluate_all and default.evaluate_all,
            closed_form=offered.closed_form and self._closed_form,
            player_types=offered.player_types and self._player_types,
            table_up_to=offered.table_up_to,
            declined=offered.declined,
            properties=LazyProperties(self._has),
            accuracy=abs(self._factor) * offered.accuracy * (2 if self.dual else 1),
        )
        if self._factor == 0:
            return passed
        oracles = [offered.largest_excess, offered.smallest_excess]
        if self._turns_excesses != self.dual:
            oracles.reverse()
        largest, smallest = (oracle and partial(self._ask_oracle, oracle) for oracle in oracles)
        bounds = offered.optimistic_bounds if self._keeps_excesses else None
        structure = offered.best_structure if self._keeps_excesses else None
        return replace(
            passed,
            optimistic_bounds=bounds and partial(self._optimistic_bounds, bounds),
            largest_excess=largest,
            smallest_excess=smallest,
            takes_settled=offered.takes_settled,
            listed=offered.listed and self._listed if self._keeps_excesses else None,
            best_structure=structure and self._best_structure,
            takes_deadline=offered.takes_deadline,
            null_players=self._null_players,
            dummy_players=partial(self._rows, offered.dummy_players),
            swing_chances=self._swing_chances if self._keeps_units else None,
        )

    @cached_property
    def _offered(self) -> Capabilities:
        return self.source.capabilities

    @cached_property
    def _factor(self) -> float:
        return float(self.factor(False))

    @cached_property
    def _shift(self) -> Floats:
        return np.zeros(self.game.n) if self.shift is None else self.shift(False)

    @cached_property
    def _in_source(self) -> Ints:
        """Each of the game's players' position in the source."""
        return np.array([self.source.players.positions[player] for player in self.game.players])

    @property
    def _keeps_units(self) -> bool:
        return self.shift is None and self.factor(True) == 1

    @property
    def _turns_excesses(self) -> bool:
        """Whether the factor and the kinds make the source's largest excess the smallest."""
        return self._factor * self.game.sign * self.source.sign < 0

    @property
    def _keeps_excesses(self) -> bool:
        """Whether each coalition's excess is a positive multiple of its excess in the source."""
        return not self.dual and not self._turns_excesses

    def _closed_form(self, concept: str, *, exact: bool = False, **options: Any) -> Array | None:
        name = self._concept_in_source(concept)
        if name is None or not options.keys() <= _UNITLESS_OPTIONS:
            return None
        payoffs = ask(self._offered.closed_form, name, exact=exact, **options)
        if payoffs is None:
            return None
        scaled = self.factor(exact) * self.source.align(payoffs, exact=exact)[self._in_source]
        return scaled if self.shift is None else scaled + self.shift(exact)

    def _concept_in_source(self, concept: str) -> str | None:
        if concept not in CONCEPTS or (self.shift is not None and not CONCEPTS[concept].covariant):
            return None
        name = CONCEPTS[concept].negated if self._turns_excesses else concept
        return CONCEPTS[name].dual if name is not None and self.dual else name

    def _ask_oracle(
        self, oracle: Oracle, x: Floats, settled: Settled | None = None, **deadline: Deadline
    ) -> Bools:
        """Ask at the matching point. In the dual, S stands for N - S, and is settled with it."""
        in_game = np.argsort(self._in_source)
        point = ((x - self._shift) / self._factor)[in_game]
        if settled is not None and self.game.players != self.source.players:
            settled = settled.reordered(in_game)
        try:
            answer = oracle(point, *([] if settled is None else [settled]), **deadline)
        except SearchStopped as stopped:
            bound = abs(self._factor) * stopped.bound if self._keeps_excesses else np.inf
            raise SearchStopped(bound) from None
        return oracle_rows(self.source.players, answer)[:, self._in_source] ^ self.dual

    def _optimistic_bounds(
        self, bounds: Callable[[Bools], tuple[Floats, Floats]], coalitions: Bools
    ) -> tuple[Floats, Floats]:
        constants, slopes = bounds(coalitions[:, np.argsort(self._in_source)])
        return self._factor * constants, self._factor * slopes[..., self._in_source] + self._shift

    def _listed(self) -> "Listing | None":
        if (listing := ask(self._offered.listed)) is None:
            return None
        coalitions = self._in_game(listing.coalitions)

        def worths(exact: bool = False) -> Array:
            scaled = self.factor(exact) * listing.worths(exact)
            return scaled if self.shift is None else scaled + coalitions.sums(self.shift(exact))

        return replace(listing, coalitions=coalitions, worths=worths)

    def _best_structure(self, deadline: Deadline) -> Partition | None:
        if (found := ask(self._offered.best_structure, deadline)) is None:
            return None
        shift = self.game.sign * self._shift.sum()
        welfare, bound = (abs(self._factor) * x + shift for x in (found.welfare, found.bound))
        return Partition(self._in_game(found.blocks), welfare, bound, found.method)

    def _in_game(self, coalitions: CoalitionList) -> CoalitionList:
        if self.game.players == self.source.players:
            return coalitions
        members = np.argsort(self._in_source)[coalitions.members]
        return replace(coalitions, members=members[np.lexsort((members, coalitions.owners))])

    def _player_types(self) -> Ints | None:
        types = ask(self._offered.player_types)
        if types is None:
            return None
        return common_types([np.asarray(types)[self._in_source], self._shift])

    def _has(self, name: str) -> bool:
        if name not in _OPPOSITE:
            return self._keeps_units and name in self._offered.properties
        turned = (self._factor < 0) != self.dual
        return (_OPPOSITE[name] if turned else name) in self._offered.properties

    def _rows(self, offer: Callable[[], Bools | None] | None) -> Bools | None:
        row = ask(offer)
        return None if row is None else row[self._in_source]

    def _null_players(self) -> Bools | None:
        if self.shift is None:
            return self._rows(self._offered.null_players)
        dummies = self._rows(self._offered.dummy_players)
        return None if dummies is None else dummies & (self.game._singleton_worths(True) == 0)

    def _swing_chances(self, exact: bool) -> SwingChances | None:
        chances = ask(self._offered.swing_chances, exact)
        if chances is None:
            return None
        swings, *shares = chances
        return SwingChances(swings[self._in_source], *(shares[::-1] if self.dual else shares))


def common_types(labellings: Iterable[Array]) -> Ints:
    """Give one number to the players who are alike in every one of several labellings."""
    ranks = [np.unique(labels, return_inverse=True)[1] for labels in labellings]
    return np.unique(ranks, axis=1, return_inverse=True)[1].ravel()


def filled_table(game: Game) -> Floats | None:
    """Return a game's table if it fills that in one go. Do not write to it."""
    if isinstance(game, TableGame):
        return game.stored()
    worths = ask(game.capabilities.evaluate_all)
    return None if worths is None else as_floats(worths, game._worth_name)
