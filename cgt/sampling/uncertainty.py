"""How an allocation responds to errors in the worths."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from ..base.arrays import Floats, Ints, read_only, require_table
from ..base.checks import Seed, random_generator, require_count, require_number
from ..base.errors import GameError, TooLargeError, UndefinedError
from ..base.progress import progress_bar
from ..base.tolerances import ROUNDING
from ..model.allocation import Allocation, AllocationLike
from ..model.coalitions import Coalition, CoalitionLike, show_coalition
from ..model.game import Game, require_game
from ..model.players import Players
from ..model.result import Result
from ..model.table import TableGame
from ..values.shapley import shapley_value
from .estimate import central_interval

MAX_SENSITIVITY_WORTHS = 2**14
_GROUPS = 8
_CLEAR = 1000  # a step is at least this many times the worths' accuracy, which blurs their ties

Concept: TypeAlias = Callable[[Game], AllocationLike]
StandardErrors: TypeAlias = float | Mapping[Any, float] | Game


@dataclass(frozen=True, repr=False, eq=False)
class Spread(Result):
    """The distribution of an allocation when the worths are uncertain.

    Attributes
    ----------
    allocation
        The allocation at the worths as given.
    mean, standard_deviation
        Those of each player's payoff over the draws.
    undefined
        The share of the drawn games in which the concept does not exist. They are left out.
    method
        What produced it.
    draws
        The allocations of the drawn games, one per row, in player order.
    """

    allocation: Allocation
    mean: Allocation
    standard_deviation: Allocation
    undefined: float
    method: str
    draws: Floats = field(repr=False)

    def interval(self, level: float = 0.95) -> tuple[Allocation, Allocation]:
        """Return the ends of the range that holds the middle `level` of each player's draws."""
        players = self.allocation.players
        return central_interval(players, level, lambda p: np.quantile(self.draws, p, axis=0))


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Result):
    """How far each payoff moves when one worth rises. Index it by coalition.

    Attributes
    ----------
    effects
        The move of the payoffs for each coalition, the longest move first.
    method
        What produced it.
    """

    effects: Mapping[Coalition, Allocation]
    method: str
    _players: Players

    def __getitem__(self, coalition: CoalitionLike) -> Allocation:
        members = self._players.decode(self._players.encode(coalition))
        if members not in self.effects:
            raise KeyError(f"{show_coalition(members)} has no effect, or is not among the top ones")
        return self.effects[members]

    def __iter__(self) -> Iterator[Coalition]:
        return iter(self.effects)

    def as_record(self) -> dict[str, Any]:
        """Return the method, and a column for each coalition."""
        columns = {show_coalition(members): move for members, move in self.effects.items()}
        return {"method": self.method, **columns}


def allocation_spread(
    game: Game,
    concept: Concept,
    standard_errors: StandardErrors,
    *,
    samples: int = 1000,
    seed: Seed = 0,
    progress: bool | None = None,
) -> Spread:
    """Find how much an allocation varies when the worths have independent normal errors.

    This is a parametric bootstrap: it draws `samples` games around `game`, and solves each one.

    Parameters
    ----------
    concept
        A function from a game to an allocation, such as `nucleolus`.
    standard_errors
        One number for every coalition; a mapping from coalitions, in which those left out are
        known exactly; or a game of the same players. ``0.05 * game`` means errors of 5%.
    seed
        An integer or a NumPy Generator.

    See Also
    --------
    worth_sensitivity : Which worths the allocation depends on most.

    Examples
    --------
    >>> import cgt
    >>> game = Game.from_dict({"A": 6, "B": 12, ("A", "B"): 30})
    >>> spread = allocation_spread(game, cgt.nucleolus, {"A": 2})
    >>> spread.allocation["A"], round(spread.standard_deviation["A"], 1)
    (12.0, 1.0)
    """
    samples, rng = require_count("samples", samples, 2), random_generator(seed)
    table, errors, x = _prepared(game, concept, standard_errors)
    drawn = (errors * rng.standard_normal(len(errors)) for _ in range(samples))
    bar = progress_bar(drawn, total=samples, unit="game", leave=False, progress=progress)
    solved = [y for change in bar if (y := _after(change, table, concept)) is not None]
    if len(solved) < 2:
        raise UndefinedError(
            f"the concept exists in only {len(solved)} of the {samples} games drawn with these "
            "errors: choose one that always exists, such as the prenucleolus"
        )
    draws, method = read_only(np.array(solved)), f"{samples:,} games with normal errors"
    return Spread(
        Allocation(game.players, x, "at the given worths"),
        Allocation(game.players, draws.mean(axis=0), f"mean over {method}"),
        Allocation(game.players, draws.std(axis=0, ddof=1), f"standard deviation over {method}"),
        (samples - len(solved)) / samples,
        method,
        draws,
    )


def worth_sensitivity(
    game: Game,
    concept: Concept,
    standard_errors: StandardErrors = 1.0,
    *,
    top: int = 10,
    progress: bool | None = None,
) -> Sensitivity:
    """Find the `top` worths that an allocation is most sensitive to.

    A worth's effect is the derivative of the payoffs with respect to it, times its standard
    error. Effects are ranked by their Euclidean length, and those of zero are left out. Each
    worth is moved a little up and a little down, so at a kink the two slopes are averaged.
    Worths are first moved in groups, and a group that has no effect is passed over. If the game
    states an ``accuracy``, a move is at least 1,000 times that, and a slope has about three digits.

    `concept` and `standard_errors` are as in `allocation_spread`. By default every error is 1,
    which gives the plain derivatives.

    See Also
    --------
    allocation_spread : The effect of all the errors together.

    Examples
    --------
    >>> import cgt
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size", players="ABC")
    >>> found = worth_sensitivity(game, cgt.nucleolus, {("A", "B"): 0.3, ("B", "C"): 3, "A": 1})
    >>> [sorted(members) for members in found], found["B", "C"].values.round(6)
    ([['B', 'C'], ['A', 'B']], array([-2.,  1.,  1.]))
    """
    require_count("top", top)
    table, errors, x = _prepared(game, concept, standard_errors)
    uncertain = np.flatnonzero(errors)
    if len(uncertain) > MAX_SENSITIVITY_WORTHS:
        raise TooLargeError(
            f"at most {MAX_SENSITIVITY_WORTHS:,} worths are tried, not {len(uncertain):,}: name "
            "some in standard_errors=, for a nucleolus those with the largest excesses"
        )
    steps, effects = _steps(table, x), np.zeros((len(uncertain), game.n))
    marks = _may_matter(uncertain, steps[0], table, concept, x)
    bar = progress_bar(marks, total=len(uncertain), unit="worth", leave=False, progress=progress)
    for k, mask in compress(enumerate(uncertain.tolist()), bar):
        effects[k] = errors[mask] * _derivative(mask, steps, table, concept, x)
    lengths, method = np.linalg.norm(effects, axis=1), "central differences"
    ranked = np.argsort(-np.round(lengths / (lengths.max(initial=0) or 1), 6), kind="stable")[:top]
    moves = {
        game.decode(int(uncertain[k])): Allocation(game.players, effects[k], method)
        for k in ranked[lengths[ranked] > 0]
    }
    return Sensitivity(moves, method, game.players)


def _may_matter(
    masks: Ints, step: float, table: TableGame, concept: Concept, x: Floats
) -> Iterator[bool]:
    """Mark the worths, but for groups of them that can move together, up or down, to no effect."""
    change = np.zeros(1 << table.n)
    change[masks] = step * np.random.default_rng(0).uniform(1, 2, len(masks))  # so none cancel
    moved = (_after(way * change, table, concept) for way in (1, -1))
    moves = (y is None or np.abs(y - x).max() > ROUNDING * np.abs(x).sum() for y in moved)
    if (is_small := len(masks) <= _GROUPS) or not any(moves):
        yield from [is_small] * len(masks)
    else:
        for group in np.array_split(masks, min(_GROUPS, -(-len(masks) // _GROUPS))):
            yield from _may_matter(group, step, table, concept, x)


def _steps(table: TableGame, x: Floats) -> Floats:
    """Return falling changes of a worth: small beside the gains, but large beside rounding."""
    if not np.isclose(x.sum(), table._grand_worth(), atol=0):  # x may not be in the worths' units
        x = shapley_value(table).values
    sizes, blur = np.abs(table.stored()), _CLEAR * table.capabilities.accuracy
    first = 1e-6 * np.abs(x - table._singleton_worths()).sum() + 1e-9 * np.abs(x).sum()
    steps = max(first or 1e-6 * sizes.max() or 1.0, blur) * np.array([1, 3e-2, 1e-3])
    least = ROUNDING * np.quantile(sizes, 0.75)  # payoffs may be small differences of large worths
    return steps[steps >= min(steps[0], max(least, blur))]


def _derivative(mask: int, steps: Floats, table: TableGame, concept: Concept, x: Floats) -> Floats:
    """Average the slopes on both sides of a worth, with a smaller step if a kink may lie within."""
    change, rounding = np.zeros(1 << table.n), ROUNDING * np.abs(x).sum()
    mean = np.full(table.n, np.nan)
    for step in steps:
        slopes = []
        for signed in (step, -step):
            change[mask] = signed
            if (y := _after(change, table, concept)) is not None:
                slopes.append(np.where(abs(y - x) > rounding, y - x, 0) / signed)
        if not slopes:
            continue
        noise = 1e-4 * np.abs(slopes).max() + 2 * rounding / step
        if np.abs(np.mean(slopes, axis=0) - mean).max() <= noise:  # the larger step was right
            break
        mean = np.mean(slopes, axis=0)
        if len(slopes) == 2 and np.ptp(slopes, axis=0).max() <= noise:
            break
    if np.isnan(mean).any():
        name = show_coalition(table.decode(mask))
        raise UndefinedError(f"the concept ceases to exist when the worth of {name} changes")
    unit = 10.0 ** np.ceil(np.log10(np.abs(mean).max() or 1))
    return (mean / unit).round(8) * unit  # later digits are noise


def _prepared(
    game: Game, concept: Concept, standard_errors: StandardErrors
) -> tuple[TableGame, Floats, Floats]:
    """Return the table, its standard errors in bitmask order, and the concept's payoffs."""
    require_game(game)
    if not callable(concept):
        raise GameError(f"concept must be a function, such as cgt.nucleolus, not {concept!r}")
    require_table(game.n, bytes_each=40)
    if isinstance(standard_errors, Game):
        if set(standard_errors.players) != set(game.players):
            raise GameError("the game of standard errors must have the same players as the game")
        axes = [game.n - 1 - standard_errors.players.index(p) for p in reversed(game.players)]
        cube = standard_errors.to_vector(order="bitmask").reshape((2,) * game.n)
        errors = np.abs(cube.transpose(axes)).ravel()
    elif not isinstance(standard_errors, float) and hasattr(standard_errors, "items"):
        listed = Game.from_dict(standard_errors, players=game.players, default=0)
        errors = listed.to_vector(order="bitmask")
        if errors.min() < 0:
            name = show_coalition(game.decode(errors.argmin()))
            raise GameError(f"the standard error of {name} must not be negative")
    else:
        error = require_number("standard_errors", standard_errors, 0)
        errors = np.append(0, np.full(2**game.n - 1, error))
    table = game.as_table()
    return table, errors, game.align(concept(table))


def _after(change: Floats, table: TableGame, concept: Concept) -> Floats | None:
    """Solve a changed table, or return None if the concept does not exist there."""
    accuracy = table.capabilities.accuracy
    changed = TableGame(table.stored() + change, table.players, kind=table.kind, accuracy=accuracy)
    with suppress(UndefinedError):
        return table.align(concept(changed))
    return None
