"""What a game offers beyond its worths: the one declaration that every concept reads."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Container, Mapping, Set
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.checks import require_number
from ..base.errors import GameError, TimeLimitError
from ..base.numbers import Number
from .closed_forms import checked_closed_form
from .players import Players

if TYPE_CHECKING:
    from ..base.deadline import Deadline
    from ..engine.partitions.blocks import Partition
    from .game import Game
    from .listed import Listing

Property = Literal["convex", "concave", "simple"]
Oracle = Callable[..., Any]
Recipe = tuple[str, dict[str, Any]]

_TABLE_UP_TO, _FAST_TABLE_UP_TO, _SLOW_TABLE_UP_TO = 12, 20, 3
_METHODS = (
    "evaluate_exact",
    "evaluate_all",
    "closed_form",
    "largest_excess",
    "optimistic_bounds",
    "player_types",
    "recipe",
    "declare_capabilities",
)


class SwingChances(NamedTuple):
    """A simple game's Banzhaf value, and the shares of all coalitions that win and that lose."""

    swings: Array
    wins: Number
    loses: Number


class SearchStopped(TimeLimitError):
    """An oracle's deadline passed. It has shown only that no excess is above `bound`."""

    def __init__(self, bound: float = math.inf) -> None:
        super().__init__(bound)
        self.bound = bound

    def __str__(self) -> str:
        return "the time limit passed in the search for the largest excess: raise time_limit"


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a game offers beyond `Game.evaluate`, read as ``game.capabilities``.

    The concepts look here, and nowhere else, for a faster method than a table of all coalitions.
    The first seven attributes follow from the methods of the same names that a subclass of `Game`
    defines. A subclass states the others in `Game.declare_capabilities`. None means that the game
    does not offer the thing, and a function that is offered may still return None to leave one
    question to the general method.

    Attributes
    ----------
    evaluate_exact
        Gives the worths of a batch before rounding. None if `Game.evaluate` does not round.
    evaluate_all
        Gives the whole table in bitmask order, faster than batches would.
    closed_form
        ``closed_form(concept, exact=, **options)`` gives a concept's payoffs in player order.
    largest_excess
        The separation oracle, which gives the core and the least core without a table.
    optimistic_bounds
        ``optimistic_bounds(coalitions)`` gives a constant and a row of slopes for each coalition:
        an affine function of the memberships that bounds every worth from above, or every cost from
        below, and is close to the worth of that coalition. The core and the nucleolus then evaluate
        few coalitions. It may give several for each coalition, along a second axis: one that always
        holds, then one for each case, of which the best holds.
    player_types
        Gives a number for each player, equal only for interchangeable players.
    recipe
        Gives the name of a builder in `cgt.games`, and the arguments that rebuild the game.
    takes_settled
        Whether the oracles take a `Settled` as their second argument, as the nucleolus needs. By
        default, whether `largest_excess` has a parameter named ``settled``.
    takes_deadline
        Whether the oracles take a `cgt.base.Deadline` as the keyword ``deadline``. One that runs
        out of time raises `TimeLimitError`, or `SearchStopped` if it has a bound to report.
    smallest_excess
        An oracle for the smallest excess. Negating a game, or taking its dual, swaps the two.
    table_up_to
        The largest number of players at which the table is faster than the oracle or the bounds.
    properties
        Those of ``"convex"``, ``"concave"`` and ``"simple"`` that hold without a check. A game
        that is both convex and concave is additive.
    accuracy
        How far a worth may be from the true one, in the game's units, as when a solver computes
        it. A gap that such errors explain counts as zero in the core, the least core and checks.
    null_players, dummy_players
        Each gives a boolean row that marks those players.
    swing_chances
        ``swing_chances(exact)`` gives a simple game's Banzhaf value, the share of all coalitions
        that win, and the share that lose.
    minimal_winning
        Gives a boolean row for each minimal winning coalition of a simple game.
    voting_weights
        The players' weights, in a weighted voting game.
    listed
        Gives the coalitions that can form and their worths, in a game where not all can.
    best_structure
        ``best_structure(deadline)`` searches for the players' best partition without a table.
    subgame, dual
        Give the game among the players at some ascending positions, and the dual game, in the
        game's own family.
    declined
        Says why the game lacks a route that its kind usually has, by the route's name, such as
        ``"bounds"``. A result's ``method`` and a refusal quote it.

    Examples
    --------
    >>> import dataclasses, cgt
    >>> class Square(cgt.Game):
    ...     def evaluate(self, coalitions):
    ...         return coalitions.sum(axis=1) ** 2
    ...
    ...     def declare_capabilities(self, default):
    ...         return dataclasses.replace(default, properties={"convex"})
    >>> cgt.is_convex(Square(100)), cgt.is_concave(-Square(100))
    (Verdict(True), Verdict(True))
    >>> Square(100).capabilities.largest_excess is None
    True
    """

    evaluate_exact: Callable[[Bools], Any] | None = None
    evaluate_all: Callable[[], Array | None] | None = None
    closed_form: Callable[..., Array | None] | None = None
    largest_excess: Oracle | None = None
    optimistic_bounds: Callable[[Bools], tuple[Floats, Floats]] | None = None
    player_types: Callable[[], Ints | None] | None = None
    recipe: Callable[[], Recipe] | None = None
    takes_settled: bool = False
    takes_deadline: bool = False
    smallest_excess: Oracle | None = None
    table_up_to: int = _TABLE_UP_TO
    properties: Container[Property] = frozenset()
    accuracy: float = 0.0
    null_players: Callable[[], Bools | None] | None = None
    dummy_players: Callable[[], Bools | None] | None = None
    swing_chances: Callable[[bool], SwingChances | None] | None = None
    minimal_winning: Callable[[], Bools | None] | None = None
    voting_weights: Array | None = None
    listed: Callable[[], Listing | None] | None = None
    best_structure: Callable[[Deadline], Partition | None] | None = None
    subgame: Callable[[Ints], Game | None] | None = None
    dual: Callable[[], Game | None] | None = None
    declined: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if self.accuracy != 0:
            require_number("accuracy", self.accuracy, 0)


def ask(offer: Callable[..., Any] | None, *arguments: Any, **options: Any) -> Any:
    """Call one of a game's capabilities, or return None if the game does not offer it."""
    return None if offer is None else offer(*arguments, **options)


class LazyProperties:
    """The properties for which a test says yes. It runs only when one of them is asked for."""

    def __init__(self, holds: Callable[[Any], bool]) -> None:
        self._holds = holds

    def __contains__(self, name: object) -> bool:
        return self._holds(name)


def capabilities_of(game: Game, base: type) -> Capabilities:
    """Do the work of `Game.capabilities`. The methods of `base` itself offer nothing."""
    kind: type = type(game)
    offers: dict[str, Any] = {name: getattr(game, name) for name in own_methods(kind, base)}
    declare = offers.pop("declare_capabilities", None)
    if (method := offers.get("closed_form")) is not None:
        offers["closed_form"] = partial(checked_closed_form, game, method)
        offers["properties"] = LazyProperties(lambda name: _is_true(method(f"is_{name}")))
    if (oracle := offers.get("largest_excess")) is not None:
        parameters = inspect.signature(oracle).parameters
        offers["takes_settled"] = "settled" in parameters
        offers["takes_deadline"] = "deadline" in parameters
        if offers["takes_settled"]:
            offers["largest_excess"] = partial(_settled_by_name, oracle)
    table_up_to = _SLOW_TABLE_UP_TO if "optimistic_bounds" in offers else _TABLE_UP_TO
    table_up_to = _FAST_TABLE_UP_TO if game.fills_table_fast else table_up_to
    # Skip the frozen __init__, which is slow and runs often. The class holds the other defaults.
    default = object.__new__(Capabilities)
    vars(default).update(offers, table_up_to=table_up_to)
    declared = default if declare is None else declare(default)
    if not isinstance(declared, Capabilities):
        raise GameError(
            f"declare_capabilities must return a cgt.Capabilities, not {type(declared).__name__}: "
            "return dataclasses.replace(default, ...)"
        )
    return declared


@lru_cache(maxsize=256)
def own_methods(kind: type, base: type) -> tuple[str, ...]:
    """Name the optional methods of a class of games that were written for its own `evaluate`.

    A method that a parent wrote beside another `evaluate` describes another game.
    """

    def definer(cls: type, name: str) -> type:
        defining = (parent for parent in cls.__mro__ if _is_concrete(vars(parent).get(name)))
        return next(defining, base)

    return tuple(
        name
        for name in _METHODS
        if (parent := definer(kind, name)) is not base
        and definer(parent, "evaluate") in (base, definer(kind, "evaluate"))
    )


def _settled_by_name(oracle: Oracle, x: Floats, settled: Any = None, **deadline: Any) -> Any:
    """Pass `settled` by its name, since the oracle may have other parameters before it."""
    return oracle(x, **deadline) if settled is None else oracle(x, settled=settled, **deadline)


def _is_concrete(method: object) -> bool:
    return method is not None and not getattr(method, "__isabstractmethod__", False)


def _is_true(answer: object) -> bool:
    return np.ndim(answer) == 0 and bool(answer)  # type: ignore[arg-type]


def oracle_rows(players: Players, answer: Any) -> Bools:
    """Read an oracle's answer, a set of labels or boolean rows, as a boolean batch."""
    batch = np.atleast_2d(players.encode(answer) if isinstance(answer, Set) else answer)
    if batch.ndim != 2 or batch.shape[1] != len(players) or not ((batch == 0) | (batch == 1)).all():
        raise GameError(
            f"largest_excess must return a set of labels, or boolean rows of length {len(players)}"
        )
    return batch.astype(np.bool_)
