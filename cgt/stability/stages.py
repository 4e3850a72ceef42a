"""The working behind a nucleolus: its stages, each with a balanced collection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ..base.arrays import Array, Bools
from ..base.checks import require_choice
from ..base.numbers import Number
from ..base.tolerances import ROUNDING
from ..engine.excess.program import ExcessProgram, Rows
from ..engine.excess.solvers import solve
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.coalitions import Coalition, show_coalition
from ..model.game import Game
from ..model.latex import latex_table
from ..model.result import Result
from ..model.text import html_table, text_table
from ..transforms.extremes import worth_noise
from .programs import pose
from .sources.choice import RouteLike

if TYPE_CHECKING:
    import pandas as pd


class Stage(NamedTuple):
    """One level of the excesses at the nucleolus.

    Attributes
    ----------
    excess
        The least possible value of the largest excess that the earlier stages leave open.
    weights
        The coalitions that the stage fixes at that excess, with their weights in `balanced`.
    bounds
        The same for the singletons of players who are held at their own worth, with excess 0.
    balanced
        Those coalitions, and some of the earlier stages', with positive weights that add up to 1
        for each player. So their weighted excesses have the same sum at every allocation.
    """

    excess: Number
    weights: dict[Coalition, Number]
    bounds: dict[Coalition, Number]
    balanced: dict[Coalition, Number]


@dataclass(frozen=True, repr=False)
class NucleolusStages(Result):
    """The result of `nucleolus_stages`: the `allocation`, and a `Stage` for each level."""

    allocation: Allocation
    stages: tuple[Stage, ...]
    method: str

    def _rows(self) -> list[tuple[int, Coalition, Number, Number]]:
        return [
            (number, coalition, excess, weight)
            for number, stage in enumerate(self.stages, 1)
            for weights, excess in [(stage.weights, stage.excess), (stage.bounds, 0 * stage.excess)]
            for coalition, weight in weights.items()
        ]

    def _columns(self) -> tuple[list[Any], dict[str, list[Any]]]:
        rows = [(k, show_coalition(S), excess, weight) for k, S, excess, weight in self._rows()]
        numbers, *columns = ([row[k] for row in rows] for k in range(4))
        return numbers, dict(zip(("coalition", "excess", "weight"), columns, strict=True))

    def to_pandas(self) -> pd.DataFrame:
        """Return a frame with the columns ``stage``, ``coalition``, ``excess`` and ``weight``."""
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=["stage", "coalition", "excess", "weight"])

    def to_latex(self, *, decimals: int | None = None) -> str:
        """Return the stages as a LaTeX table, as `cgt.to_latex` describes."""
        numbers, columns = self._columns()
        return latex_table("stage", numbers, columns.items(), decimals=decimals)

    def __repr__(self) -> str:
        return f"{text_table(*self._columns())}\nmethod: {self.method}"

    def _repr_html_(self) -> str:
        frame = self.to_pandas().set_index("stage")
        return html_table(frame.assign(coalition=frame["coalition"].map(show_coalition)))


def nucleolus_stages(
    game: Game,
    *,
    over: Literal["imputations", "preimputations"] = "imputations",
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> NucleolusStages:
    """Return the nucleolus with its working: which coalitions each stage fixes, and why.

    Each stage has a balanced collection of its own coalitions and earlier ones. At any efficient
    allocation their excesses have the same weighted sum. So while the earlier excesses stay fixed,
    one of the stage's own can fall only if another rises. To check a stage, add up the weights for
    each player, and compare each coalition's excess with the stage's. Last, no other coalition may
    have a larger excess, unless those of the earlier stages determine it.

    ``over="preimputations"`` gives the stages of the prenucleolus. The other options are those of
    `nucleolus`.

    See Also
    --------
    verify_nucleolus : Applies the same criterion to anyone's answer.

    References
    ----------
    :cite:t:`Kohlberg1971` and :cite:t:`Maschler1979`.

    Examples
    --------
    >>> estate = Game.from_vector([0, 0, 0, 0, 0, 100, 200], order="size", players="ABC")
    >>> working = nucleolus_stages(estate, exact=True)
    >>> working
       coalition  excess  weight
    1        {A}     -50       1
    1     {B, C}     -50       1
    2        {B}     -75       1
    2        {C}     -75       1
    method: table, dual simplex, then exact simplex
    >>> sorted(map(sorted, working.stages[1].balanced))
    [['A'], ['B'], ['C']]
    """
    require_choice("over", over, ("imputations", "preimputations"))
    problem = pose(game, None, exact, solver, time_limit, route, settled=True)
    allocation, solutions = problem.program(over=over, apart=(np.arange(game.n),)).stages()
    noise = 0 if exact else 10 * ROUNDING * np.abs(allocation.values).sum() + worth_noise(game)
    earlier, stages = np.zeros((0, game.n), dtype=np.bool_), list[Stage]()
    for solution in solutions if game.n > 1 else []:
        new, is_bound = solution.binding.coefficients != 0, solution.binding.weights == 0
        helpers, their_weights, cover = _completion(earlier, solution.duals @ new)
        weights, excess = solution.duals / cover, np.array(solution.epsilon).item()
        stage = Stage(
            excess * (abs(excess) > noise) + 0,
            _by_coalition(game, new[~is_bound], weights[~is_bound]),
            _by_coalition(game, new[is_bound], weights[is_bound]),
            _by_coalition(
                game, np.vstack([helpers, new]), np.append(their_weights / cover, weights)
            ),
        )
        if stages and abs(stages[-1].excess - excess) <= noise:  # one level took two programs
            stage = Stage(stage.excess, *map(_mean, stages.pop()[1:], stage[1:]))
        earlier = np.vstack([earlier, new])
        stages.append(stage)
    return NucleolusStages(allocation, tuple(stages), allocation.method)


def _completion(earlier: Bools, covers: Array) -> tuple[Bools, Array, Any]:
    """Weight some `earlier` coalitions so that they raise all the `covers` to one least number.

    Returns them, their weights and that number. They are the dual solution of a small program.
    """
    exact, zero = covers.dtype.hasobject, 0 * covers[:1]
    rows = Rows([covers], zero) + Rows(earlier.astype(int), zero.repeat(len(earlier)), 0)
    found = solve(ExcessProgram(np.ones((1, len(covers))), zero + 1, rows=rows), exact=exact)
    helping = found.binding.weights == 0
    return found.binding.coefficients[helping] != 0, found.duals[helping], -found.epsilon


def _by_coalition(game: Game, rows: Bools, weights: Array) -> dict[Coalition, Number]:
    """Add up the weights by coalition, the smallest first."""
    found: dict[Coalition, Any] = {}
    for k in sorted(range(len(rows)), key=lambda k: (rows[k].sum(), *~rows[k])):
        coalition = game.decode(rows[k])
        found[coalition] = found.get(coalition, 0) + weights.item(k)
    return found


def _mean(first: Any, second: Any) -> dict[Coalition, Number]:
    return {S: (first.get(S, 0) + second.get(S, 0)) / 2 for S in first | second}
