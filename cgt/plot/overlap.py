"""An overlapping structure, as agents against the coalitions they work in."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..base.errors import GameError
from ..ocf.game import OCFGame
from ..ocf.welfare import optimal_structure, read_structure, require_ocf_game
from .canvas import axis_or_new, name_ticks

_MAX_NUMBERS = 24  # rows or columns in which the amounts can still be read


def overlapping_structure(
    game: OCFGame,
    structure: Any = None,
    *,
    task_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw what each agent puts into each task, and what it leaves idle.

    A cell's number is the contribution, and its shade the part of the agent's endowment. Equal
    coalitions share a column, which holds their sum.

    Parameters
    ----------
    structure
        A `cgt.ocf.Outcome`, the result of `cgt.ocf.form` or `cgt.ocf.optimal_structure`, or a
        matrix with a row for each coalition. By default, an optimal structure.
    task_names
        A name for each task of a one-off task game.

    Examples
    --------
    >>> import cgt, matplotlib.figure
    >>> game = cgt.ocf.threshold_task_game({"A": 4, "B": 7}, [(5, 15), (4, 10)])
    >>> ax = matplotlib.figure.Figure().subplots()
    >>> ax = cgt.plot.overlapping_structure(game, [[1, 4], [3, 2]], ax=ax)
    >>> [label.get_text().split() for label in ax.get_xticklabels()]
    [['coalition', '0', 'worth', '15'], ['coalition', '1', 'worth', '15'], ['idle']]
    """
    require_ocf_game(game)
    listed = read_structure(game, optimal_structure(game) if structure is None else structure)
    if task_names is not None and len(task_names) != len(getattr(game, "tasks", ())):
        raise GameError("task_names must have one name for each task of a one-off task game")
    rows = map(tuple, game._in_units(listed.usage))
    counts = Counter(zip(listed.tasks.tolist(), rows, listed.worths.tolist(), strict=True))
    names, columns = [], []
    for k, ((task, row, worth), count) in enumerate(counts.items()):
        name = f"coalition {k}" if task < 0 else f"task {task}"
        name = name if task < 0 or task_names is None else task_names[task]
        names.append(f"{name}\nworth {f'{count} × ' * (count > 1)}{worth:.4g}")
        columns.append(count * np.array(row))
    idle = game._in_units(game._steps - listed.usage.sum(axis=0))
    amounts = np.column_stack([*columns, idle])
    parts = amounts / np.where(game.endowments > 0, game.endowments, 1)[:, None]

    width, height = np.minimum(amounts.shape[::-1], _MAX_NUMBERS)
    ax = axis_or_new(ax, (min(2.6 + 1.1 * width, 16), max(2.8, 1.2 + 0.4 * height)))
    image = ax.imshow(parts, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if max(amounts.shape) <= _MAX_NUMBERS:
        for (agent, column), amount in np.ndenumerate(amounts):
            if amount > 0:
                colour = "white" if parts[agent, column] > 0.6 else "black"
                ax.text(column, agent, f"{amount:g}", ha="center", va="center", color=colour)
    ax.axvline(len(columns) - 0.5, color="0.2", linewidth=0.8)
    name_ticks(ax.xaxis, [*names, "idle"], "coalition", rotation=90 * (width > 12), size="small")
    name_ticks(ax.yaxis, game.players, "agent")
    ax.tick_params(length=0)
    ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), label="part of the endowment")
    return ax
