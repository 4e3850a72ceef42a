"""The modiclus, which minimises the envy between coalitions."""

import numpy as np

from ..base.arrays import Floats, Ints, read_only, require_table
from ..base.bitmasks import rows_of
from ..engine.excess.program import ExcessProgram, Rows, Solution
from ..engine.excess.span import Span
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.game import Game
from ..model.table import TableGame
from .constraints import Constraints
from .largest_excess import leading_excesses
from .programs import pose
from .sources.choice import RouteLike
from .sources.source import Solve, Terms
from .sources.table import TableSource
from .span_classes import coset_labels

_BATCH = 32


@closed_form_first
def modiclus(
    game: Game,
    *,
    proper_only: bool = False,
    constraints: Constraints = None,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the modiclus, or modified nucleolus, which minimises the envy between coalitions.

    The envy of S towards T is ``e(S, x) - e(T, x)``, where e is the excess. The modiclus is the
    efficient allocation that minimises the largest envy over all pairs of coalitions, then the
    second largest, and so on. It exists for every game, and is the same for the dual game. It need
    not lie in the core.

    Parameters
    ----------
    proper_only
        Leave the empty and the grand coalition out of the pairs, as the R package CoopGame does.
    constraints, solver, time_limit, route
        As in `nucleolus`. The only route is the table.

    See Also
    --------
    prenucleolus : Minimises the excesses themselves.

    References
    ----------
    :cite:t:`Sudholter1997`.

    Examples
    --------
    >>> gloves = Game.from_vector([0, 0, 0, 1, 1, 0, 1], order="size")
    >>> np.round(modiclus(gloves).values, 9)
    array([0.5 , 0.25, 0.25])
    """
    require_table(game.n, bytes_each=40)
    problem = pose(game, constraints, False, solver, time_limit, route, table=True)
    pairs = _Pairs(problem.game.as_table(), proper_only)
    return problem._replace(source=pairs).program().lexicographic_minimum()


class _Pairs(TableSource):
    """The source of a row for each of the 4**n pairs, which needs only the 2**n excesses.

    A pair is settled when its two coalitions have one coset label. So the most envious pair that
    is not settled includes a coalition of the largest excess, or one of the smallest.
    """

    def __init__(self, table: TableGame, proper_only: bool) -> None:
        super().__init__(table)
        worths, n = table.sign * table.stored(), table.n
        self._worths, self._n = read_only(worths), n
        self._ends = np.array([] if proper_only else [0, len(worths) - 1], dtype=np.int64)
        self._span: Span | None = None
        self._labels = coset_labels(Span(np.ones((1, n))))
        self._seen = np.empty(0, dtype=np.int64)

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        singletons = 1 << np.arange(self._n)
        seeds = self._rows(singletons, np.roll(singletons, 1))
        return solve(frame.joined(seeds, generator=self._generate))

    def _rows(self, envious: Ints, envied: Ints) -> Rows:
        members = rows_of(envious, self._n).astype(np.int8) - rows_of(envied, self._n)
        return Rows(members, self._worths[envious] - self._worths[envied])

    def _generate(self, x: Floats, epsilon: float, span: Span | None) -> Rows:
        if span is not None and span is not self._span:
            self._span, self._labels = span, coset_labels(span)
        if len(self._seen):  # earlier finds usually hold an objection, which saves a pass
            rows = self._most_envious(x)
            gaps = rows.worths - rows.coefficients @ x - epsilon
            if gaps.max(initial=0) > 1e-9 * (np.abs(x).sum() + abs(epsilon)):
                return rows
        for sign in (1, -1):  # the largest excesses, then the smallest
            self._seen = np.union1d(self._seen, self._leaders(x, sign))
        return self._most_envious(x)

    def _leaders(self, x: Floats, sign: int) -> Ints:
        """Return coalitions at one end of the excesses, and the best rival of each."""
        proper = leading_excesses(self._worths, x, sign, -np.inf, 4 * _BATCH)[0]
        if len(proper) and (self._labels[proper] == self._labels[proper[0]]).all():
            rivals = np.where(self._labels == self._labels[proper[0]], -sign * np.inf, self._worths)
            found = leading_excesses(read_only(rivals), x, sign, -np.inf, _BATCH)[0]
            proper = np.append(proper, found)
        return np.append(proper, self._ends)

    def _most_envious(self, x: Floats) -> Rows:
        """Pair each end of the coalitions seen so far with its unsettled rivals at the other."""
        seen = self._seen[np.argsort(self._worths[self._seen] - rows_of(self._seen, self._n) @ x)]
        labels = self._labels[seen]
        envied = seen[labels != labels[-1:]][:_BATCH]
        envious = seen[labels != labels[:1]][-_BATCH:]
        return self._rows(
            np.concatenate([np.repeat(seen[-1:], len(envied)), envious]),
            np.concatenate([envied, np.repeat(seen[:1], len(envious))]),
        )
