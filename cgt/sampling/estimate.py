"""An estimated allocation, with its standard errors."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ..base.arrays import Floats
from ..base.errors import GameError
from ..base.numbers import as_float
from ..base.tolerances import ESTIMATE_TIE
from ..model.allocation import Allocation
from ..model.coalitions import Player
from ..model.result import Result


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """An estimated value, with its precision.

    Attributes
    ----------
    allocation
        The estimate.
    standard_error
        The estimated standard deviation of each player's error.
    evaluations
        The number of coalitions evaluated or, for a centroid, the number of points drawn.
    method
        What produced it.
    stopped_by
        What ended the sampling: ``"budget"``, ``"tol"``, ``"time_limit"`` or
        ``"the observations"``. None if nothing was left to ask.
    """

    allocation: Allocation
    standard_error: Allocation
    evaluations: int
    method: str
    stopped_by: str | None = None

    def confidence_interval(self, level: float = 0.95) -> tuple[Allocation, Allocation]:
        """Return the lower and upper ends of each player's normal confidence interval.

        Examples
        --------
        >>> import cgt
        >>> game = cgt.Game.from_function(lambda members: sum(members) % 7, 12)
        >>> lower, upper = cgt.estimate_shapley(game, budget=300).confidence_interval()
        >>> lower[3] < upper[3]
        True
        """
        centre, error = self.allocation.values, self.standard_error.values
        return central_interval(
            self.allocation.players, level, lambda p: centre + NormalDist().inv_cdf(p) * error
        )


def estimate_of(
    players: tuple[Player, ...],
    values: Floats,
    errors: Floats,
    evaluations: int,
    method: str,
    stopped_by: str | None = None,
) -> Estimate:
    """Label an estimate and its standard errors."""
    allocation = Allocation(players, values, f"estimate by {method}")
    standard_error = Allocation(players, errors, "standard error")
    return Estimate(allocation, standard_error, evaluations, method, stopped_by)


def unseen_error(worths: Floats, values: Floats, evaluations: int, jump: float = 0.0) -> float:
    """Return the error that one more sampled coalition would add, if it broke the pattern.

    A perfect fit of m worths leaves room for exceptions among about 1/m of the coalitions. One is
    taken to be off by the largest of `jump`, the usual gap between worths, and a part of a value.
    """
    gaps = np.diff(np.unique(worths))
    gaps = gaps[gaps > ESTIMATE_TIE * abs(worths).max()]
    usual = np.median(gaps) if len(gaps) else 0.0
    return 3 * float(max(jump, usual, 0.02 * abs(values).max()) or 1.0) / evaluations


def central_interval(
    players: tuple[Player, ...], level: float, quantile: Callable[[float], Floats]
) -> tuple[Allocation, Allocation]:
    """Return the ends of the interval that holds `level` of each player's distribution."""
    if not 0 < (level := as_float(level, "level")) < 1:
        raise GameError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}")
    name = f"end of a {100 * level:g}% interval"
    return (
        Allocation(players, quantile((1 - level) / 2), f"lower {name}"),
        Allocation(players, quantile((1 + level) / 2), f"upper {name}"),
    )
