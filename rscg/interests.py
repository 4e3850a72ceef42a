"""Interest functions: how much there is to learn from forming each coalition.

An interest function takes a `Statistics` and returns one number for each coalition.
"""

from dataclasses import dataclass

import numpy as np

from .checks import Floats, number
from .statistics import Statistics


@dataclass(frozen=True)
class UCBV:
    """The UCB-V exploration bias (the paper's definition 12), with the paper's constants.

    With k observations of a coalition, their variance s, and ``eta = zeta * log(total + 1)``,
    it is ``sqrt(2 * s * eta / (k + 1)) + 3 * c * b * eta / (k + 1)``.

    Attributes
    ----------
    c, zeta
        The weights of exploration. With ``c=1`` six agents explore for hundreds of steps, and
        ``c=0.05`` suits a run of a hundred.
    b
        An upper bound on the worths.

    Examples
    --------
    >>> from rscg.statistics import Observations
    >>> log = Observations(games=1, n=2)
    >>> log.add(np.array([[1, 2]]), np.array([[0.3, 0.5]]))
    >>> UCBV()(log.statistics(step=1))[0, 1:].round(2)
    array([1.98, 1.98, 3.96])
    """

    c: float = 1.0
    zeta: float = 1.2
    b: float = 1.0

    def __post_init__(self) -> None:
        for name in ("c", "zeta", "b"):
            object.__setattr__(self, name, number(name, getattr(self, name), 0))

    def __call__(self, stats: Statistics) -> Floats:
        """Return the bias of every coalition."""
        width = self.zeta * np.log(stats.total + 1) / (stats.counts + 1)
        return np.sqrt(2 * stats.variances * width) + 3 * self.c * self.b * width


@dataclass(frozen=True)
class UCB1:
    """The UCB1 exploration bias, ``c * sqrt(2 * log(total + 1) / (k + 1))`` after k observations.

    Examples
    --------
    >>> from rscg.statistics import Observations
    >>> log = Observations(games=1, n=2)
    >>> log.add(np.array([[1, 2]]), np.array([[0.3, 0.5]]))
    >>> UCB1()(log.statistics(step=1))[0, 1:].round(2)
    array([1.05, 1.05, 1.48])
    """

    c: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "c", number("c", self.c, 0))

    def __call__(self, stats: Statistics) -> Floats:
        """Return the bias of every coalition."""
        return self.c * np.sqrt(2 * np.log(stats.total + 1) / (stats.counts + 1))
