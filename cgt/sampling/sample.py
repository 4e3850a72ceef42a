"""The coalitions that one estimate has asked about, within its budget and its time."""

import time
from itertools import count
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints, require_memory
from ..base.bitmasks import masks_of, rows_of
from ..base.deadline import Deadline
from ..base.errors import GameError, TimeLimitError
from ..base.progress import progress_bar
from ..base.tolerances import ESTIMATE_TIE
from ..model.game import Game
from ..model.memory import ask_again, keys_of
from ..model.observed import observations
from ..model.table import TableGame
from .design import BATCH_ENTRIES
from .threads import one_thread

_BATCH = 256
_BLIND_BATCH, _TIMED_SECONDS = 8, 0.02  # a quicker batch may have come from the game's memory
_ASKING_SHARE, _FITTING_SECONDS = 0.7, 20  # of a time limit, the rest is kept for the last fit
_MOST_REPEATS = 60
# Noisy whole numbers often agree, so a claim to have no error at all takes more repeats.
CELLS_A_REPEAT = 16


def may_be_noisy(game: Game) -> bool:
    """Say whether a second evaluation of a coalition could give another worth."""
    is_family = type(game).__module__.startswith("cgt.games.") and game.fills_table_fast
    return not (observations(game) or is_family or isinstance(game, TableGame))


class Sample:
    """Distinct coalitions with their worths, from the empty one on, in the order of asking.

    That of an observed game holds every observation, and can ask no more. Use it in a ``with``
    block, which shows a progress bar.

    Attributes
    ----------
    deadline
        The end of the whole estimate. Asking stops earlier.
    stopped_by
        The option that last kept a coalition from being asked, or None.
    """

    def __init__(self, game: Game, budget: int, time_limit: float | None) -> None:
        self.game, self.budget, self.deadline = game, int(budget), Deadline(time_limit)
        self._asking = self.deadline.share(
            max(_ASKING_SHARE, 1 - _FITTING_SECONDS / (self.deadline.seconds_left or 1))
        )
        self.coalitions, self.worths = np.zeros((1, game.n), dtype=np.bool_), np.zeros(1)
        self._rows = dict.fromkeys(keys_of(self.coalitions).tolist(), 0)
        self.stopped_by: str | None = None
        self._differences: dict[int, float] = {}
        self._height = _BATCH if time_limit is None else 1
        self._timed = time_limit is not None
        self._bar = progress_bar(total=self.budget, unit="coalition", leave=False)
        log = observations(game)
        self.is_observed = log is not None
        self.may_be_noisy = may_be_noisy(game)
        if log is not None:
            self.record(*log)
            self.budget, self.stopped_by = self.evaluations, "the observations"

    def __enter__(self) -> Self:
        self._limit = one_thread()
        self._limit.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._limit.__exit__(None, None, None)
        self._bar.close()

    @property
    def evaluations(self) -> int:
        """The number of times that the game was asked."""
        return len(self.worths) - 1 + len(self._differences)

    @property
    def is_complete(self) -> bool:
        """Whether every coalition is known."""
        return bool(len(self.worths) == 2**self.game.n)

    def table(self) -> TableGame:
        """Return a complete sample as a game."""
        worths = self.worths[masks_of(self.coalitions).argsort()]
        accuracy = self.game.capabilities.accuracy
        return TableGame(worths, self.game.players, kind=self.game.kind, accuracy=accuracy)

    def find(self, coalitions: Bools) -> Ints:
        """Return each coalition's row, or -1 if it is unknown."""
        keys = keys_of(coalitions).tolist()
        return np.array([self._rows.get(key, -1) for key in keys], dtype=np.int64)

    def ask(self, coalitions: Bools, *, together: int = 1, keep: int = 0) -> Floats:
        """Evaluate the new coalitions in order. Return the worths up to the first that is left out.

        The coalitions come in groups of `together`, which the budget does not split. `keep`
        evaluations of the budget are not spent.
        """
        keys, firsts = keys_of(coalitions).tolist(), dict[object, int]()
        for k, key in enumerate(keys):
            if key not in self._rows:
                firsts.setdefault(key, k)
        new, room = np.fromiter(firsts.values(), np.int64), self.budget - keep - self.evaluations
        end = len(keys)
        if len(new) > max(room, 0):
            end, self.stopped_by = new[max(room, 0)] // together * together, "budget"
        new = new[new < end]
        worths = self._evaluate(coalitions[new])
        if len(worths) < len(new):
            end, self.stopped_by = new[len(worths)] // together * together, "time_limit"
        self.record(coalitions[new[: len(worths)]], worths)
        return self.worths[[self._rows[key] for key in keys[:end]]]

    def record(self, coalitions: Bools, worths: Floats) -> None:
        """Add new coalitions whose worths are known."""
        self._rows.update(zip(keys_of(coalitions).tolist(), count(len(self.worths))))
        self.coalitions = np.concatenate([self.coalitions, coalitions])
        self.worths = np.append(self.worths, worths)

    def _evaluate(self, coalitions: Bools) -> Floats:
        """Ask in batches that fit in memory and, at the pace of the last, in the time left."""
        parts, done = [np.zeros(0)], 0
        while done < len(coalitions) and not self._asking.passed:
            height = self._height if self._timed else max(self._height, len(coalitions) // 10)
            start, height = time.monotonic(), min(height, 1 + BATCH_ENTRIES // self.game.n)
            with one_thread(False):
                parts.append(self.game.worths(coalitions[done : done + height]))
            asked, seconds = len(parts[-1]), time.monotonic() - start
            done += asked
            self._bar.update(asked)
            if self._timed:
                fitting = asked * self._asking.seconds_left / 2 / max(seconds, _TIMED_SECONDS)
                most = 2 * height if seconds > _TIMED_SECONDS else _BLIND_BATCH
                self._height = max(1, int(min(most, 2 * height, fitting)))
        return np.concatenate(parts)

    def check_noise(self, least: int = 0) -> None:
        """Ask again about a few coalitions, or `least`, and about more if an answer differs.

        They are the first of the sample, which weigh most, and one of a middling size.
        """
        known = len(self.worths) - 1
        first = np.arange(1, min(known, _MOST_REPEATS) + 1)
        lopsided = abs(2 * self.coalitions[first[:20]].sum(axis=1) - self.game.n)
        for row in np.append(first[lopsided.argsort(kind="stable")[:1]], first).tolist():
            wanted = 4 + known // 12 if self.noise else max(2, np.log2(known) - 6)
            wanted = max(wanted, least)
            spent = self.evaluations >= self.budget or self._asking.passed
            if spent or not self.may_be_noisy or len(self._differences) >= wanted:
                break
            if row not in self._differences:
                with one_thread(False):
                    again = ask_again(self.game, self.coalitions[[row]])[0]
                self._differences[row] = again - self.worths[row]
                self._bar.update()

    @property
    def noise(self) -> float:
        """The standard deviation of one evaluation, widened as Student's t is for few repeats."""
        differences = np.fromiter(self._differences.values(), np.float64)
        largest = abs(differences).max(initial=0)
        if not largest or largest <= ESTIMATE_TIE * abs(self.worths[:_MOST_REPEATS]).max():
            return 0.0
        mean_square = np.mean((differences / largest) ** 2)
        return float(largest * np.sqrt(mean_square / 2) * (1 + 2 / len(differences)))

    def require(self, evaluations: int) -> None:
        """Refuse to estimate from fewer evaluations than these."""
        if len(self.worths) > evaluations or self.is_complete:
            return
        known = f"{len(self.worths) - 1} worths, and an estimate needs {evaluations}"
        if self.is_observed:
            raise GameError(f"the observed game has {known}: observe more coalitions")
        raise TimeLimitError(f"the time limit passed after {known}: raise time_limit")


def second_look(game: Game, cube: Floats, parts: Bools, spare: int) -> tuple[float, int, str]:
    """Measure the noise of an exact answer. Return it, the evaluations spent, and the method.

    `cube` holds the worths of the unions of some disjoint `parts`, in bitmask order. With no
    evaluation to `spare` for a repeat, its interactions of the highest orders are taken for noise.
    """
    k, ends = len(parts), 2 ** np.arange(len(parts))
    spaced = np.linspace(1, len(cube) - 1, 12 * _MOST_REPEATS, dtype=np.int64)
    masks = np.array(list(dict.fromkeys([len(cube) - 1, *ends, *spaced[::-1]])))
    sample = Sample(game, len(masks) + spare, None)
    if not sample.may_be_noisy:
        return 0.0, 0, "every coalition"
    if not spare:
        for _ in range(max(k - 6, min(k, 3))):
            cube = (cube[1::2] - cube[::2]) / np.sqrt(2)
        noise = float(np.hypot.reduce(abs(cube)) / np.sqrt(len(cube)))
        return noise, 0, "every coalition, with none to spare for a test of noise"
    sample.record(rows_of(masks, k) @ parts, cube[masks])
    sample.check_noise(len(cube) // CELLS_A_REPEAT)
    return sample.noise, sample.evaluations - len(masks), "every coalition"


def checked_budget(game: Game, budget: int | None, least: int, bytes_each: int) -> int:
    """Return the budget: by default 5,000, or every observation. Refuse one that is of no use."""
    least = min(least, 2 ** min(game.n, 62) - 1)
    if log := observations(game):
        if budget is not None and budget < len(log[1]):
            raise GameError(
                f"an observed game is not asked, and all its {len(log[1]):,} worths are used: "
                "leave budget out"
            )
        return len(log[1])
    budget = max(5000, least) if budget is None else budget
    if not isinstance(budget, int | np.integer) or budget < least:
        raise GameError(
            f"budget must be a whole number of evaluations, for this game at least {least}, "
            f"not {budget!r}"
        )
    if budget < 2**game.n - 1:
        require_memory(int(budget) * bytes_each, f"a sample of {budget:,}", "Lower the budget.")
    return int(budget)
