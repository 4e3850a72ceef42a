"""The folder in which a game's worths are saved as they arrive."""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING

import numpy as np

from ..base.arrays import Array, Floats
from ..base.errors import GameError
from ..base.files import as_path
from ..base.numbers import as_fraction
from ..sweeps.fingerprints import fingerprint
from ..sweeps.folder import WORTHS, resuming, saved_jobs, saved_settings
from ..sweeps.spot_checks import difference, first_change, spread
from .memory import Keys, Memory, keys_of, rows_for
from .worths import split_infinite

if TYPE_CHECKING:
    from .evaluator import Evaluator
    from .game import Game

Batch = tuple[Keys, Floats, Array | None]

_LOG = "worths.jsonl"
_TURNS = ("worths", "again")
_FEWEST_CHECKS = 4
_SCATTERED_CHECKS = 32
_SECONDS_TO_SYNC = 1


class Checkpoint:
    """A log with a line for each call of a game's function, in a folder that knows `work`.

    `work` is what the worths depend on. The folder is locked and checked for each use, and is free
    in between, so that a notebook's cell can build its game again.
    """

    def __init__(
        self, folder: str | os.PathLike[str], game: Game, work: object, trust_saved: bool
    ) -> None:
        self.folder = as_path(folder).resolve()
        self._game, self._work, self._trust_saved = game, work, trust_saved
        self._process, self._is_open, self._synced = os.getpid(), False, -math.inf

    def fingerprint(self) -> str:
        """Hash the work as it is now."""
        return fingerprint(self._work)

    def resume(self, evaluator: Evaluator, earlier: tuple[str, ...] = ()) -> None:
        """Check the saved worths and remember them. Save those that only the game knows.

        `earlier` holds fingerprints of the work from before the game called it.
        """
        with self.opened(earlier, evaluator):
            for again, memory in enumerate(evaluator.memories):
                saved = Memory(self._game.n)
                own = memory.known()
                for keys, floats, exact in self._batches(_TURNS[again]):
                    saved.keep(keys, floats)
                    new = np.isnan(memory.recall(keys))
                    memory.keep(keys[new], floats[new], None if exact is None else exact[new])
                own = own[np.isnan(saved.recall(own))]
                floats = memory.recall(own)
                self.save(own, floats, memory.unrounded(own, floats), bool(again))

    @contextmanager
    def opened(
        self, earlier: tuple[str, ...] = (), checker: Evaluator | None = None
    ) -> Iterator[None]:
        """Own the folder, unless the work has changed or a `checker` gets other worths."""
        if os.getpid() != self._process:
            raise GameError(
                f"only the process that built this game saves its worths in {self.folder}. Give "
                "n_jobs= to Game.from_function, or send game.tabulate() to the workers."
            )
        if self._is_open:
            yield
            return
        game, log = self._game, self.folder / _LOG
        named = {"players": list(map(repr, game.players)), "kind": game.kind}
        settings = {"settings": saved_settings(self.folder) | named}  # older folders hold more

        def change(_recognised: bool) -> str | None:
            return None if checker is None else self._changed_worth(checker)

        def is_started() -> bool:
            return log.exists() or any(self.folder.glob("job-*"))

        check = None if self._trust_saved else change
        with resuming(self.folder, WORTHS, settings, self.fingerprint, is_started, check, earlier):
            self._is_open = True
            try:
                yield
            finally:
                self._is_open = False

    def save(self, keys: Keys, floats: Floats, exact: Array | None, again: bool) -> None:
        """Append a line. It starts with the line break, which ends one that a crash cut short."""
        if not len(keys):
            return
        n, worths = self._game.n, floats.tolist()
        if exact is not None:
            pairs = zip(worths, exact, strict=True)
            worths = [x if math.isinf(x) else str(as_fraction(whole)) for x, whole in pairs]
        digits = (rows_for(keys, n) + np.uint8(ord("0"))).view(f"S{n}").ravel().astype(str)
        line = json.dumps({_TURNS[again]: dict(zip(digits.tolist(), worths, strict=True))})
        try:
            with (self.folder / _LOG).open("a", encoding="ascii") as log:
                log.write(f"\n{line}")
                if time.monotonic() > self._synced + _SECONDS_TO_SYNC:
                    log.flush()
                    os.fsync(log.fileno())
                    self._synced = time.monotonic()
        except OSError as error:
            raise GameError(
                f"Cannot save worths in {self.folder}: {error.strerror}. The saved ones are "
                "whole, and game.evaluations() has them all."
            ) from error

    def _batches(self, turn: str = _TURNS[0]) -> Iterator[Batch]:
        """Read the saved worths, call by call."""
        n = self._game.n
        # Up to release 0.3.0, a checkpoint was a sweep over ranges of bitmasks.
        for index, job in saved_jobs(self.folder).items() if turn == _TURNS[0] else ():
            start = 1 + index * min(max((1 << n) // 256, 1), 2**14)
            yield start + np.arange(len(job["worths"])), job["worths"], job.get("exact")
        with suppress(FileNotFoundError), (self.folder / _LOG).open("rb") as log:
            for line in log:
                with suppress(ValueError, KeyError):  # a line that is cut short is evaluated again
                    saved = json.loads(line)[turn]
                    digits = np.frombuffer("".join(saved).encode(), np.uint8).reshape(-1, n)
                    yield keys_of(digits == ord("1")), *split_infinite([*saved.values()], "worths")

    def _changed_worth(self, evaluator: Evaluator) -> str | None:
        """Recompute a few saved worths, and say which has changed."""
        if not (batches := list(self._batches())):
            return None
        game, ends = self._game, np.cumsum([len(batch[0]) for batch in batches])
        keys, floats = (np.concatenate([batch[k] for batch in batches]) for k in (0, 1))
        sizes = np.concatenate([rows_for(batch[0], game.n).sum(axis=1) for batch in batches])
        rounds_by_batch = False  # whether the function is known to round differently in each batch

        def afresh(some: Keys) -> Floats:
            return evaluator.forgetting().worths(some).astype(float)

        def compare(positions: list[int]) -> Iterator[str]:
            nonlocal rounds_by_batch
            for k, new in zip(positions, afresh(keys[positions]), strict=True):
                if not (change := difference(floats[k], new, 2 * game.capabilities.accuracy)):
                    continue
                is_near = math.isclose(new, floats[k], rel_tol=1e-4, abs_tol=1e-6)
                if is_near and not (rounds_by_batch or evaluator.singly):
                    # Single precision often does. Repeating one saved call settles it for all.
                    call = int(np.searchsorted(ends, k, side="right"))
                    again = afresh(batches[call][0])[k - ends[call]]
                    rounds_by_batch = not difference(floats[k], again)
                if not (is_near and rounds_by_batch):
                    yield f"{game._worth_name(rows_for(keys[[k]], game.n)[0])} {change}"

        return first_change(_telling(sizes, game.n), compare, evaluator.width, _FEWEST_CHECKS)


def _telling(sizes: Array, n: int) -> list[int]:
    """Choose, by their sizes, the saved coalitions whose worths are likeliest to show a change.

    The largest depends on the most data. A player alone shows what larger coalitions may hide, as
    under a maximum. The others lie scattered, so that each player and pair is in some of them.
    """
    scattered = islice(spread(len(sizes)), n + _SCATTERED_CHECKS)
    in_turn = chain([int(sizes.argmax())], *zip_longest(scattered, np.flatnonzero(sizes == 1)))
    chosen = [int(k) for k in dict.fromkeys(in_turn) if k is not None]
    return chosen[: max(len(sizes) // 4, _FEWEST_CHECKS)]
