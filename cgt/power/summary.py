"""All the power indices of a game, side by side."""

from collections.abc import Callable, Iterable
from functools import partial

import pandas as pd

from ..base.checks import require_choice
from ..base.errors import GameError, TooLargeError
from ..model.allocation import Allocation
from ..model.game import Game
from . import indices as power
from .critical_players import Census

_INDICES: dict[str, Callable[..., Allocation]] = {
    "shapley_shubik": power.shapley_shubik_index,
    "banzhaf": power.banzhaf_index,
    "penrose": partial(power.banzhaf_index, normalize=False),
    "coleman_prevent": lambda game, exact: power.coleman_indices(game, exact=exact).prevent,
    "coleman_initiate": lambda game, exact: power.coleman_indices(game, exact=exact).initiate,
    "deegan_packel": power.deegan_packel_index,
    "johnston": power.johnston_index,
    "holler": power.holler_index,
}


def power_table(
    game: Game, *, indices: Iterable[str] | None = None, exact: bool = False
) -> pd.DataFrame:
    """Return a data frame with a row for each player and a column for each power index.

    A weighted voting game also gets a ``weight`` column.

    Parameters
    ----------
    indices
        The columns wanted, out of ``"shapley_shubik"``, ``"banzhaf"``, ``"penrose"`` (the
        absolute Banzhaf index), ``"coleman_prevent"``, ``"coleman_initiate"``,
        ``"deegan_packel"``, ``"johnston"`` and ``"holler"``. The default is all that can be
        computed for a game of this size. For each one left out, ``frame.attrs["omitted"]`` gives
        the reason.

    See Also
    --------
    shapley_shubik_index, banzhaf_index, coleman_indices : Indices based on swings.
    deegan_packel_index, holler_index : Indices based on minimal winning coalitions.
    johnston_index : An index based on critical members.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> game = weighted_voting({"A": 50, "B": 49, "C": 1}, "majority")
    >>> power_table(game, indices=["banzhaf", "holler"])
            weight  banzhaf  holler
    player
    A           50      0.6    0.50
    B           49      0.2    0.25
    C            1      0.2    0.25
    """
    census = Census(game)
    names = _INDICES if indices is None else indices
    wanted = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not wanted:
        raise GameError("indices must name at least one power index")
    for name in wanted:
        require_choice("each of indices", name, tuple(_INDICES))
    columns = {}
    omitted: dict[str, str] = {}
    for name in wanted:
        try:
            columns[name] = _INDICES[name](census, exact=exact).to_pandas()
        except TooLargeError as error:
            if indices is not None or len(omitted) == len(wanted) - 1:
                raise
            omitted[name] = str(error)
    frame = pd.DataFrame(columns)
    if (weights := game.capabilities.voting_weights) is not None:
        frame.insert(0, "weight", weights)
    frame.attrs["omitted"] = omitted
    return frame
