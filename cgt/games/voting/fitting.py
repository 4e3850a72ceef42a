"""The inverse problem of voting power: weights that give the voters a wanted share of power."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.checks import Seed, random_generator, require_choice, require_count
from ...base.errors import GameError
from ...base.progress import progress_bar
from ...model.allocation import Allocation
from ...model.coalitions import Player
from ...model.result import Result
from ...power.indices import banzhaf_index, shapley_shubik_index
from ..tools.family import one_each
from .weighted import WeightedVotingGame, weighted_voting

_INDICES = {"shapley_shubik": shapley_shubik_index, "banzhaf": banzhaf_index}
_CLOSE_ENOUGH = 1e-12


@dataclass(frozen=True, repr=False)
class FittedWeights(Result):
    """The result of `fit_weights`.

    Attributes
    ----------
    game
        The best weighted voting game found.
    weights, power, target
        Each player's weight and power in it, and the power that was wanted.
    distance
        The sum over the players of the absolute difference between power and target.
    method
        The index, and how many games were tried.
    """

    game: WeightedVotingGame
    weights: Allocation
    power: Allocation
    target: Allocation
    distance: float
    method: str

    def as_record(self) -> dict[str, Any]:
        """Show the game by its quota, beside the weights."""
        record = super().as_record()
        return {"quota": record.pop("game").quota, **record}


def fit_weights(
    target: Any,
    *,
    index: Literal["shapley_shubik", "banzhaf"] = "shapley_shubik",
    share: Any = None,
    strict: bool = False,
    total: int = 10_000,
    players: int | Iterable[Player] | None = None,
    budget: int = 500,
    seed: Seed = 0,
    progress: bool | None = None,
) -> FittedWeights:
    """Search for integer weights under which the voters' power is close to a target.

    This is the inverse power index problem. The search starts from weights in proportion to the
    target. It then moves weight from those with too much power to those with too little, with some
    randomness, and keeps the best game. It is a heuristic, so a closer game may exist. With few
    voters there may be no close game at all: apart from their order, three voters have only four
    possible distributions of power.

    Parameters
    ----------
    target
        The power wanted for each player, in any unit: a sequence, mapping or Series.
    index
        The measure of power: ``"shapley_shubik"``, or ``"banzhaf"`` for the normalised index.
    share, strict
        The part of the weight that wins, as in `cgt.games.weighted_voting`. By default, more than
        half.
    total
        What the weights add up to, such as the number of seats. Players with equal targets get
        equal weights, so a few votes may be left over.
    players
        Labels for a sequence.
    budget
        The most games to try.

    See Also
    --------
    power_table : The power of the voters under given weights.

    References
    ----------
    :cite:t:`Kurz2012` studies the problem, and solves small cases exactly.

    Examples
    --------
    >>> fit = fit_weights({"A": 50, "B": 17, "C": 17, "D": 16}, total=100)
    >>> fit.power.values.round(3), round(fit.distance, 3)
    (array([0.5  , 0.167, 0.167, 0.167]), 0.013)
    """
    measure = _INDICES[require_choice("index", index, tuple(_INDICES))]
    labels, amounts = one_each(target, players, "target")
    if not amounts.floats.any():
        raise GameError("every target is 0: give some player a positive one")
    wanted, rng = amounts.floats / amounts.floats.sum(), random_generator(seed)
    total, budget = require_count("total", total, len(labels)), require_count("budget", budget)
    levels, level_of, counts = np.unique(wanted, return_inverse=True, return_counts=True)
    rule = {"quota": "majority"} if share is None else {"share": share, "strict": strict}

    tried: dict[bytes, tuple[float, Floats]] = {}
    best, sizes, current = None, levels, (np.inf, levels, levels)
    for _ in progress_bar(range(budget), desc="fitting", leave=False, progress=progress):
        weights = _apportioned(sizes, counts, total)
        if (key := weights.tobytes()) not in tried:
            game = weighted_voting(weights[level_of], players=labels, **rule)
            power = measure(game)
            distance = float(np.abs(power.values - wanted).sum())
            tried[key] = distance, np.bincount(level_of, power.values) / counts
            if best is None or distance < best[0] - _CLOSE_ENOUGH:
                best = distance, game, power
        distance, reached = tried[key]
        if distance <= _CLOSE_ENOUGH:
            break
        if distance <= current[0]:  # power is a step function, so the search must cross plateaus
            current = distance, sizes / (sizes @ counts), reached
        sizes = _moved(*current, levels, rng)

    assert best is not None
    distance, game, power = best
    return FittedWeights(
        game,
        Allocation(labels, game.weights, "fitted"),
        power,
        Allocation(labels, wanted, "scaled to add up to 1"),
        distance,
        f"{index} index, best of {len(tried)} games",
    )


def _moved(
    distance: float, sizes: Floats, power: Floats, target: Floats, rng: np.random.Generator
) -> Floats:
    """Move some way towards the target, with noise of a random scale near the distance left."""
    noise = rng.normal(size=len(sizes)) * distance * 10 ** rng.uniform(-1, 0.7)
    moved = sizes + rng.uniform(0, 1.2) * (target - power) + noise * (sizes + target) / 2
    return np.sort(np.abs(moved) * (target > 0))  # a larger target never gets a smaller weight


def _apportioned(sizes: Floats, counts: Ints, total: int) -> Ints:
    """Round by largest remainders, for groups of players who must get the same."""
    quotas = sizes * total / (sizes @ counts)
    weights = np.floor(quotas + 1e-9).astype(np.int64)
    left = total - weights @ counts
    for k in np.argsort(weights - quotas, kind="stable"):
        is_in_order = k + 1 == len(sizes) or weights[k] < weights[k + 1]
        if sizes[k] and is_in_order and counts[k] <= left:
            weights[k], left = weights[k] + 1, left - counts[k]
    return weights
