"""Cutting planes: asking a separation oracle for rows that the current optimum violates."""

import numpy as np

from ...base.arrays import Floats
from .program import ExcessProgram, Rows, Solution
from .span import Span, drop_settled

_STEPS = (0.5, 1.0)


class Separator:
    """The calls to a row generator, or separation oracle, in one stage.

    The optimum over a few rows is a distant vertex. When many points are optimal, cutting off one
    such vertex after another can take thousands of rounds. So if the generator returns a row of the
    largest excess (`unit_weights`), the cutting-plane method is stabilised: the generator is first
    called at the point halfway between the vertex and the best point seen so far. That best point
    is the answer as soon as it is as good as the vertex.
    """

    def __init__(self, program: ExcessProgram, span: Span | None, free: Floats | None) -> None:
        assert program.generator is not None
        self._generator, self._unit_weights = program.generator, program.unit_weights
        self._equalities, self._span, self._free = program.equalities, span, free
        self._centre: Floats | None = None
        self._upper = np.inf
        self._start = program.start if free is None and program.unit_weights else None

    def cuts(self, solution: Solution, margin: float) -> Floats:
        """Return rows that `solution` violates. If there are none, leave an optimum in it."""
        x, epsilon, centre = solution.x, solution.epsilon, self._centre
        if (start := self._start) is not None:
            found = self._ask(start, epsilon)
            self._start, self._centre = None, start
            self._upper = float((found.worths - found.coefficients @ start).max())
            return found.matrix
        if centre is not None and self._upper <= epsilon + margin:
            solution.x = centre
            return np.empty((0, len(x) + 2))
        for step in _STEPS if centre is not None else (1.0,):
            point = x.copy() if centre is None or step == 1 else centre + step * (x - centre)
            found = self._ask(point, epsilon)
            if self._unit_weights and len(found):
                largest = float((found.worths - found.coefficients @ point).max())
                if largest < self._upper:
                    self._centre, self._upper = point, largest
                if self._centre is not None and self._upper <= epsilon + margin:
                    solution.x = self._centre
                    break
            violated = found.worths - found.coefficients @ x - found.weights * epsilon > margin
            if violated.any():
                return np.array(
                    list({row.tobytes(): row for row in found.matrix[violated]}.values())
                )
        return found.matrix[:0]

    def _ask(self, point: Floats, epsilon: float) -> Rows:
        rows = self._generator(point.copy(), epsilon, self._span)
        if self._free is None:
            return rows
        pool = rows.matrix.T.copy()
        _, count = drop_settled(pool, 0, len(rows), self._free)
        moved = Rows.of(pool[:, :count].T)
        if count == len(rows) or not len(self._free) or not rows.weights.any():
            return moved
        # The generator did not know that a row is settled, and that row may hide others. The
        # equalities settle a coalition with half the players of each type, and so can constraints.
        kept = {row.tobytes() for row in moved.matrix}
        settled = rows.coefficients[[row.tobytes() not in kept for row in rows.matrix]]
        known = self._equalities if self._span is None else self._span.rows
        if self._span is not None and self._span.contains(settled).all():
            return moved
        self._span = Span(np.vstack([known, settled]))
        return self._ask(point, epsilon)
