"""The worths that a game has evaluated, so that it need not evaluate them again."""

from __future__ import annotations

import threading
from contextvars import ContextVar
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import MAX_TABLE_PLAYERS, Array, Bools, Floats, Ints
from ..base.bitmasks import masks_of, rows_of

if TYPE_CHECKING:
    from .game import Game

Keys = Array  # a coalition's bitmask or, where that would overflow, its row packed into bytes

asking_again: ContextVar[bool] = ContextVar("asking_again", default=False)

_BITS_IN_A_MASK = 62
_LISTED_FOR_TABLED = 16  # a dictionary's entry takes as much room as this many of a table's
_WIDEST_SCAN = 2**16
_LOCK = threading.RLock()  # so that no thread writes to a dictionary that is becoming a table


def keys_of(coalitions: Array) -> Keys:
    """Turn boolean rows into keys. Keys stay as they are."""
    if coalitions.ndim == 1:
        return coalitions
    if coalitions.shape[1] <= _BITS_IN_A_MASK:
        return masks_of(coalitions)
    packed = np.ascontiguousarray(np.packbits(coalitions, axis=1))
    return packed.view(f"V{packed.shape[1]}").ravel().astype(object)


def rows_for(keys: Keys, n: int) -> Bools:
    """Turn keys into boolean rows."""
    if n <= _BITS_IN_A_MASK:
        return rows_of(keys, n)
    packed = np.frombuffer(b"".join(keys), np.uint8).reshape(-1, -(-n // 8))
    return np.unpackbits(packed, axis=1, count=n).view(np.bool_)


class Memory:
    """Worths by coalition: in a dictionary, until a table of all coalitions would be smaller.

    The methods take coalitions as boolean rows or as keys.

    Attributes
    ----------
    infeasible
        The key of a coalition whose worth is infinite, in an array; or None.
    """

    def __init__(self, n: int) -> None:
        self._n = n
        self._listed: dict[Any, float] = {}
        self._table: Floats | None = None
        self._exact: dict[Any, object] = {}  # where a float may lose digits
        self.infeasible: Keys | None = None

    def __len__(self) -> int:
        if self._table is None:
            return len(self._listed)
        return len(self._table) - 1 - int(np.count_nonzero(np.isnan(self._table)))

    def recall(self, coalitions: Array) -> Floats:
        """Return each coalition's worth, or NaN if it is unknown."""
        keys, listed = keys_of(coalitions), self._listed
        if self._table is not None:
            return self._table[keys]
        return np.fromiter(map(listed.get, keys.tolist(), repeat(np.nan)), float, len(keys))

    def unrounded(self, keys: Keys | range, floats: Floats) -> Array | None:
        """Return the worths that were recalled as `floats`, unless those lose no digit."""
        if not self._exact:
            return None
        return np.fromiter(map(self._exact.get, keys, floats.tolist()), object, len(floats))

    def keep(self, coalitions: Array, floats: Floats, exact: Array | None = None) -> None:
        """Remember worths, as `split_worths` gives them."""
        keys, infinite = keys_of(coalitions), np.isinf(floats)
        if infinite.any():
            self.infeasible = keys[infinite][:1]
        if exact is not None:
            self._exact.update(zip(keys[~infinite].tolist(), exact[~infinite], strict=True))
        with _LOCK:
            room = _LISTED_FOR_TABLED * (len(self._listed) + len(keys))
            if self._table is None and (self._n > MAX_TABLE_PLAYERS or room < 1 << self._n):
                self._listed.update(zip(keys.tolist(), floats.tolist(), strict=True))
            else:
                self.table()[keys] = floats

    def table(self) -> Floats:
        """Return all 2**n worths, with NaN for the unknown, and hold them so from now on."""
        with _LOCK:
            if self._table is None:
                table = np.full(1 << self._n, np.nan)
                table[[0, *self._listed]] = [0, *self._listed.values()]
                self._table, self._listed = table, {}
        return self._table

    def known(self) -> Keys:
        """Return the keys of the non-empty coalitions whose worths are known, in order."""
        if self._table is not None:
            return np.flatnonzero(~np.isnan(self._table))[1:]
        return np.array(sorted(self._listed), np.int64 if self._n <= _BITS_IN_A_MASK else object)

    def next_unknown(self, start: int, stop: int, most: int) -> Ints:
        """Return up to `most` of the first unknown bitmasks in a range, or none if it has none."""
        masks, width = np.arange(0), most
        while start < stop and not len(masks):
            masks = np.arange(start, min(start + width, stop))
            masks = masks[np.isnan(self.recall(masks))]
            start, width = start + width, min(2 * width, _WIDEST_SCAN)
        return masks[:most]


def memory_of(game: Game) -> Memory | None:
    """Return the `_memory` that a game's class defines, unless a subclass has other worths."""
    owner = next((kind for kind in type(game).__mro__ if "_memory" in vars(kind)), None)
    if getattr(owner, "evaluate", None) is not type(game).evaluate:
        return None
    memory = getattr(game, "_memory", None)
    return memory if isinstance(memory, Memory) else None


def ask_again(game: Game, coalitions: Bools) -> Floats:
    """Evaluate some coalitions a second time, to see whether the game's function is noisy.

    The first worths remain the game's. The second are remembered apart, so there is no third.
    """
    token = asking_again.set(True)
    try:
        return game.worths(coalitions)
    finally:
        asking_again.reset(token)
