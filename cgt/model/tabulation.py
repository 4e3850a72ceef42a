"""Evaluating every coalition of a game: in batches, in parallel, or from a checkpoint."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from os import PathLike

from ..base.arrays import Bools, Ints, require_table
from ..base.bitmasks import BATCH_HEIGHT, rows_of
from ..base.errors import TooLargeError
from ..base.numbers import as_floats
from ..base.progress import progress_bar
from .capabilities import ask
from .evaluator import Answers, Evaluator, answers_in
from .function import FunctionGame
from .game import WITHOUT_A_TABLE, Game
from .memory import Memory, memory_of
from .table import TableGame

MAX_UNASKED_PLAYERS = 26
MAX_UNASKED_SECONDS = 3600

_EQUAL_BATCHES = 256
_SECONDS_A_BATCH = 0.2
_GROWTH = 16
_BATCHES_TO_PROJECT = 3  # the first may load a model, and any one may compile
_TURNS_A_BATCH = 32  # of each worker, so that they seldom wait for the slowest
_QUICK_HEIGHT = 2**12  # coalitions that come so fast are not worth listing one by one

# By the number of players, where the last refusal stopped. A function with a cache of its own is
# quick up to there and no further, so batches start small again.
_refused_at: dict[int, int] = {}


def asked_table(
    game: Game,
    n_jobs: int | None,
    folder: str | PathLike[str] | None,
    trust_saved: bool,
    progress: bool | None,
) -> TableGame:
    """Do the work of `Game.tabulate`."""
    evaluator, work = _evaluator_of(game)
    evaluator = evaluator.configured(game, work, n_jobs, folder, trust_saved)
    if isinstance(game, TableGame):
        return game

    def fill(advance: Callable[[int], None]) -> None:
        if evaluator.workers is None:
            _fill_paced(game, evaluator, advance)
        else:
            evaluator.learn(_equal_batches(evaluator.memory, 1 << game.n), advance)

    return _table(game, evaluator, fill, progress, resume=folder is not None)


def unasked_table(
    game: Game,
    check: Callable[[], None] = lambda: None,
    *,
    max_seconds: float = MAX_UNASKED_SECONDS,
) -> TableGame:
    """Do the work of `Game.as_table`. `check` runs before each batch, and may raise."""
    most = MAX_UNASKED_PLAYERS + 2 * game.fills_table_fast
    if game.n > most:
        require_table(game.n, bytes_each=16, advice=WITHOUT_A_TABLE)
        _refuse(game, f"long: a concept does so for up to {most} players")
    evaluator, _ = _evaluator_of(game)
    fill = partial(_fill_paced, game, evaluator, max_seconds=max_seconds, check=check)
    return _table(game, evaluator, fill)


def _evaluator_of(game: Game) -> tuple[Evaluator, object]:
    """Return a game's evaluator, with its memory if it has one, and what its worths depend on."""
    if type(game) is FunctionGame:
        return game._evaluating(), game._function.f
    memory = memory_of(game)
    memories = () if memory is None else (memory, Memory(game.n))
    return Evaluator(game.n, partial(_answers, game), memories=memories), game


def _answers(game: Game, coalitions: Bools) -> Answers:
    answers = answers_in(game, coalitions, game.evaluate(coalitions))
    if answers.exact is not None and game.capabilities.evaluate_exact is not None:
        return answers._replace(exact=None)  # the table will ask the game for those
    return answers


def _table(
    game: Game,
    evaluator: Evaluator,
    fill: Callable[[Callable[[int], None]], None],
    progress: bool | None = None,
    resume: bool = False,
) -> TableGame:
    """Fill a game's table in one go if it offers that, and otherwise `fill` the memory."""
    require_table(game.n, bytes_each=16, advice=WITHOUT_A_TABLE)
    offered, memory, total = game.capabilities, evaluator.memory, (1 << game.n) - 1
    table = partial(TableGame, players=game.players, kind=game.kind, accuracy=offered.accuracy)
    if (whole := ask(offered.evaluate_all)) is not None:
        return table(as_floats(whole, game._worth_name), exact=game)

    def advance(count: int) -> None:
        bar.update(count)
        if memory.infeasible is not None:
            game._checked(memory.recall(memory.infeasible), rows_of(memory.infeasible, game.n))

    if resume and evaluator.checkpoint is not None:
        evaluator.checkpoint.resume(evaluator)
    bar = progress_bar(
        total=total, initial=len(memory), desc="tabulating", leave=False, progress=progress
    )
    with bar:
        advance(0)
        if bar.n < total:
            with evaluator.saving():
                fill(advance)
    worths = memory.table().view()  # the table locks its view, and shares the memory's bytes
    rounds = offered.evaluate_exact is not None
    return table(worths, exact=game if rounds else memory.unrounded(range(total + 1), worths))


def _refuse(game: Game, duration: str) -> None:
    raise TooLargeError(
        f"evaluating all coalitions of {game.n} players would take {duration}. To go ahead, use "
        "game.tabulate() in place of the game: its n_jobs= spreads the work, and its checkpoint= "
        f"lets you resume. Without a table, {WITHOUT_A_TABLE}"
    )


def _equal_batches(memory: Memory, size: int) -> Iterator[Ints]:
    start, height = 1, min(max(size // _EQUAL_BATCHES, 1), BATCH_HEIGHT)
    while len(masks := memory.next_unknown(start, size, height)):
        yield masks
        start = masks[-1] + 1


def _fill_paced(
    game: Game,
    evaluator: Evaluator,
    advance: Callable[[int], None],
    max_seconds: float = math.inf,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Evaluate what is unknown, and refuse once the rest is projected at over `max_seconds`.

    Batches start with one coalition a worker, and grow for as long as they are quick or that pays,
    as it does for a function with a fixed cost for each call.
    """
    memory, size, width = evaluator.memory, 1 << game.n, evaluator.width
    left = size - 1 - len(memory)

    def after(count: int) -> None:
        advance(count)
        if width > 1:  # their batches are long
            check()

    for start, stop in pairwise([1, _refused_at.get(game.n, 1), size]):
        height, spent, done = width, 0.0, 0
        paces = [math.inf]  # the seconds that each batch took for one coalition
        while count := len(masks := memory.next_unknown(start, stop, height)):
            check()
            if count >= _QUICK_HEIGHT:
                memory.table()
            began = time.perf_counter()
            evaluator.learn([masks], after)
            seconds = max(time.perf_counter() - began, 1e-9)
            start, spent, done, left = masks[-1] + 1, spent + seconds, done + count, left - count
            paces.append(seconds / count)

            speedup = paces[-2] / paces[-1]
            growth = max(_SECONDS_A_BATCH / seconds, min(speedup**2, 2 * height))
            if growth >= 1.5 and height < BATCH_HEIGHT:
                height = min(height * round(min(growth, _GROWTH)), BATCH_HEIGHT)
            elif len(paces) > _BATCHES_TO_PROJECT:
                if (projected := min(*paces[-2:], spent / done) * left) > max_seconds:
                    _refused_at[game.n] = int(start)
                    unit, name = (3600, "hours") if projected >= 3600 else (60, "minutes")
                    _refuse(game, f"about {projected / unit:,.1f} {name}")
                height = max(height, _TURNS_A_BATCH * width) if width > 1 else height
