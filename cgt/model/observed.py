"""A game of which only some worths are known."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Bools, Floats, read_only
from ..base.errors import GameError, UndefinedError
from .game import Game, Kind
from .memory import Memory, keys_of
from .players import Players
from .worths import Worths, require_one_worth


class ObservedGame(Game):
    """The game that `cgt.games.observed` builds. `where` names a row of the log, for errors."""

    def __init__(
        self,
        players: Players,
        coalitions: Bools,
        worths: Worths,
        kind: Kind,
        where: Callable[[int], str] = "entry {}".format,
    ) -> None:
        super().__init__(players, kind=kind)
        (floats, exact), firsts = worths, dict[object, int]()
        for k, key in enumerate(keys_of(coalitions).tolist()):
            if (first := firsts.setdefault(key, k)) != k:
                require_one_worth(players.members(coalitions[k]), worths, first, k, where)
        if (wrong := np.where(coalitions.any(axis=1), np.isinf(floats), floats != 0)).any():
            k = int(wrong.argmax())
            raise GameError(
                f"{where(k)}: {self._worth_name(coalitions[k])} is {floats[k]:g}. Observed worths "
                "are finite, and the empty coalition's is 0: subtract its worth from all of them"
            )
        kept = [k for k in firsts.values() if coalitions[k].any()]
        self._rows, self._floats = read_only(coalitions[kept]), read_only(floats[kept])
        self._exact = None if exact is None else exact[kept]

    @cached_property
    def _memory(self) -> Memory:
        memory = Memory(self.n)
        memory.keep(self._rows, self._floats, self._exact)
        return memory

    def evaluate(self, coalitions: Bools) -> Array:
        """Look the worths up, and refuse a coalition that was not observed."""
        floats = self._memory.recall(keys := keys_of(coalitions))
        if (unknown := np.isnan(floats)).any():
            raise UndefinedError(
                f"{self._worth_name(coalitions[unknown.argmax()])} is not among the "
                f"{len(self._rows):,} that were observed. Add it, or pass the observed game itself "
                "to an estimator, such as cgt.estimate_shapley or estimate_nucleolus."
            )
        exact = self._memory.unrounded(keys, floats)
        return floats if exact is None else exact


def observations(game: Game) -> tuple[Bools, Floats] | None:
    """Return the coalitions and the worths of an observed game, or None for any other game."""
    return (game._rows, game._floats) if isinstance(game, ObservedGame) else None
