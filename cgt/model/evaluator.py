"""Asking about the coalitions whose worths are not yet known: here or on workers, and saved."""

from __future__ import annotations

import math
import os
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Bools, Floats, read_only
from ..base.errors import GameError
from ..base.numbers import as_array
from .memory import Keys, Memory, asking_again, keys_of, rows_for
from .worths import split_worths

if TYPE_CHECKING:
    from ..sweeps.workers import Workers
    from .checkpoint import Checkpoint
    from .game import Game

_SECONDS_A_GROUP = 0.02
_GROUPS = 1024  # a group holds at most this part of the evaluations so far


class Answers(NamedTuple):
    """The worths of a batch, as `split_worths` gives them. After an `error`, some are missing."""

    positions: slice | list[int]
    floats: Floats
    exact: Array | None = None
    error: BaseException | None = None


def answers_in(game: Game, coalitions: Bools, answer: Any) -> Answers:
    """Check a game's answer about some coalitions. A bad worth does not spoil the others."""
    answer = as_array(game._one_each(answer, coalitions))

    def check(positions: slice | list[int]) -> Answers:
        rows = coalitions[positions]
        worths = split_worths(answer[positions], game.kind, lambda k: game._worth_name(rows[k]))
        return Answers(positions, *worths)

    def is_good(position: int) -> bool:
        try:
            return bool(check([position]))
        except GameError:
            return False

    try:
        return check(slice(len(answer)))
    except GameError as error:
        if not (good := list(filter(is_good, range(len(answer))))):
            raise
        return check(good)._replace(error=error)


@dataclass(eq=False)
class Evaluator:
    """Evaluates each coalition once. The fields that are not compared decide no worth.

    Attributes
    ----------
    ask
        Evaluates a batch. Workers get this, and nothing else.
    memories
        The worths, and then those that `ask_again` got.
    singly
        Whether `ask` takes one coalition after another, so that a batch gains nothing by its size.
    """

    n: int
    ask: Callable[[Bools], Answers]
    singly: bool = False
    memories: tuple[Memory, ...] = field(default=(), compare=False)
    workers: Workers | None = field(default=None, compare=False)
    checkpoint: Checkpoint | None = field(default=None, compare=False)
    _pace: float = field(default=math.inf, compare=False)  # seconds for a coalition, lately
    _count: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        self.memories = self.memories or (Memory(self.n), Memory(self.n))

    @property
    def memory(self) -> Memory:
        """Where worths are looked up and kept."""
        return self.memories[asking_again.get()]

    @property
    def width(self) -> int:
        """The number of evaluations that can run at once."""
        return 1 if self.workers is None else self.workers.count

    def configured(
        self,
        game: Game,
        work: object,
        n_jobs: int | None,
        folder: str | os.PathLike[str] | None,
        trust_saved: bool,
    ) -> Evaluator:
        """Return an evaluator with the same memory, and these workers and checkpoint if any."""
        if trust_saved and folder is None:
            raise GameError("trust_saved vouches for the worths in a checkpoint=, so name one")
        if n_jobs is None and folder is None:
            return self
        from ..sweeps.workers import Workers
        from .checkpoint import Checkpoint

        checkpoint = self.checkpoint
        if folder is not None:
            checkpoint = Checkpoint(folder, game, work, trust_saved)
            if self.checkpoint is not None and self.checkpoint.folder != checkpoint.folder:
                raise GameError(f"this game has a checkpoint already, in {self.checkpoint.folder}")
        workers = (n_jobs is None and self.workers) or Workers(n_jobs, batch_size=1)
        return replace(self, workers=workers, checkpoint=checkpoint)

    def worths(self, coalitions: Bools) -> Array:
        """Return the worths, unrounded, having evaluated those that are new."""
        keys, memory = keys_of(coalitions), self.memory
        floats = memory.recall(keys)
        if (unknown := np.isnan(floats)).any():
            new = np.sort(keys[unknown])  # several times quicker than np.unique
            self.learn([new[np.append(True, new[1:] != new[:-1])]])
            floats = memory.recall(keys)
        exact = memory.unrounded(keys, floats)
        return floats if exact is None else exact

    def forgetting(self) -> Evaluator:
        """Return an evaluator with the same workers, which knows no worth and saves none."""
        return replace(self, memories=(), checkpoint=None)

    def run(self, job: Callable, tasks: Iterable[Any], keep: Callable[[Any, Any], None]) -> None:
        """Call ``keep(task, job(task))`` for each task, with the job on the workers if any."""
        if self.workers is not None:
            return self.workers.run(job, tasks, keep, uses=self.ask)
        for task in tasks:
            keep(task, job(task))

    def saving(self) -> AbstractContextManager[object]:
        """Hold the checkpoint, if there is one, for the time of many batches."""
        return nullcontext() if self.checkpoint is None else self.checkpoint.opened()

    def learn(
        self, batches: Iterable[Keys], after: Callable[[int], None] = lambda count: None
    ) -> None:
        """Evaluate batches, and keep each worth as it arrives. `after` hears how many did.

        After an error nothing more is started, but what the workers have begun is still kept.
        """
        errors: list[BaseException] = []
        memory, again = self.memory, asking_again.get()

        def keep(keys: Keys, outcome: tuple[Answers, float]) -> None:
            (positions, floats, exact, error), seconds = outcome
            self._pace, self._count = max(seconds, 1e-9) / len(keys), self._count + len(keys)
            memory.keep(keys[positions], floats, exact)
            if self.checkpoint is not None:
                self.checkpoint.save(keys[positions], floats, exact, again)
            if error is not None:
                errors.append(error)
            after(len(floats))

        pieces = takewhile(lambda _: not errors, self._pieces(batches, self.width))
        with self.saving():
            self.run(partial(_attempt, self.ask, self.n, os.getpid()), pieces, keep)
        if errors:
            raise errors[0]

    def _pieces(self, batches: Iterable[Keys], width: int) -> Iterator[Keys]:
        """Cut batches, so that every worker has a share and a crash loses next to nothing."""
        for keys in batches:
            start, share = 0, math.ceil(len(keys) / width)
            while start < len(keys):
                height = share
                if self.singly and self.workers is not None:
                    quick = min(int(_SECONDS_A_GROUP / self._pace), self._count // _GROUPS)
                    height = min(max(quick, 1), share)
                yield keys[start : start + height]
                start += height


def _attempt(ask: Callable, n: int, caller: int, keys: Keys) -> tuple[Answers, float]:
    began = time.perf_counter()
    try:
        answers = ask(read_only(rows_for(keys, n)))
    except Exception as error:
        answers = Answers([], np.zeros(0), error=error)
    if answers.error is not None and os.getpid() != caller:
        answers.error.add_note("".join(traceback.format_exception(answers.error)))  # else lost
    return answers, time.perf_counter() - began
