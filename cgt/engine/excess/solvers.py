"""Solving the excess program once, or stage by stage."""

from typing import TYPE_CHECKING

from ...base.errors import SolverError
from .program import ExcessProgram, Solution
from .stages import Solver, Stages

if TYPE_CHECKING:
    from .exact import ExactStages


def _stages(program: ExcessProgram, solver: Solver, exact: bool) -> "Stages | ExactStages":
    if not exact:
        return Stages(program, solver)
    from .exact import ExactStages

    return ExactStages(program, solver)


def solve(program: ExcessProgram, *, solver: Solver = None, exact: bool = False) -> Solution:
    """Solve an `ExcessProgram`: minimise epsilon, the largest excess.

    Parameters
    ----------
    solver
        A PuLP solver. Without one our dual simplex runs, and HiGHS takes over if its
        answer fails the check.
    exact
        Finish in rational arithmetic. The program then has no generator, and its
        numbers are fractions.

    Raises
    ------
    InfeasibleError
        If the equalities and hard rows contradict each other.
    SolverError
        If the program is unbounded, or the solver stops early.

    References
    ----------
    HiGHS is described by :cite:t:`HuangfuHall2018`. In rational arithmetic, the rule of
    :cite:t:`Bland1977` prevents cycling.

    Examples
    --------
    >>> import numpy as np
    >>> from cgt.engine import Rows
    >>> program = ExcessProgram(np.ones((1, 2)), np.array([10.0]), rows=Rows(np.eye(2), [1, 3]))
    >>> solution = solve(program)
    >>> solution.x, solution.epsilon, solution.duals
    (array([4., 6.]), -3.0, array([0.5, 0.5]))
    """
    return _stages(program, solver, exact).solve(program.floor)


def solve_lexicographic(
    program: ExcessProgram, *, solver: Solver = None, exact: bool = False
) -> list[Solution]:
    """Minimise the largest excess, then the next largest, and so on until x is determined.

    Each stage is one linear program. Its rows with a positive dual value hold with equality at
    every optimum, so they become equalities in the later stages. Rows in the linear span of the
    equalities are then constant, and are dropped. The options are those of `solve`.

    Returns
    -------
    list of Solution
        One for each stage. The last one holds the answer.

    References
    ----------
    :cite:t:`Kopelowitz1967` and :cite:t:`Maschler1979`. :cite:t:`GuajardoJornsten2015` explain why
    rows must be chosen by their dual values.

    Examples
    --------
    >>> import numpy as np
    >>> from cgt.engine import CoalitionTable
    >>> table = CoalitionTable(np.array([0.0, 0, 0, 0, 0, 0, 100, 200]))
    >>> program = ExcessProgram(np.ones((1, 3)), np.array([200.0]), table=table)
    >>> solve_lexicographic(program)[-1].x
    array([50., 75., 75.])
    """
    stages = _stages(program, solver, exact)
    stages.settle()
    if stages.is_point:
        return [stages.solve(0.0)]
    solutions = []
    while not stages.is_point:
        if program.progress is not None:
            program.progress.deadline.check()
        solution = stages.solve()
        stages.settle(solution)
        solutions.append(solution)
        if program.progress is not None:
            program.progress.offer(solution.x, solution.epsilon)
        if len(solutions) > program.n:  # each stage should have fixed one more direction
            raise SolverError(
                "rounding hides which of some nearly parallel rows are settled: use exact=True"
            )
    return solutions
