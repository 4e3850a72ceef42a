"""Evaluating every coalition of a game: in batches, in parallel, or from a checkpoint."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike

import numpy as np

from .arrays import Array, Floats, read_only
from .coalitions import BATCH_HEIGHT, rows_of
from .function import FunctionGame
from .game import Game
from .numbers import as_floats, as_fractions, split_exact
from .progress import progress_bar
from .table import TableGame

Span = tuple[int, int]

_JOBS = 256  # a checkpoint loses at most one of these
_FIRST_HEIGHT = 32
_SECONDS_A_SPAN = 0.2


def tabulate(game: Game, n_jobs: int | None, checkpoint: str | PathLike[str] | None) -> TableGame:
    """Do the work of `Game.tabulate`."""
    size = 1 << game.n
    rounds = type(game).evaluate_exact is not Game.evaluate_exact
    whole = game.evaluate_all()
    if whole is not None:
        worths = as_floats(whole, game._worth_name)
        return TableGame(worths, game.players, kind=game.kind, exact=game)

    job = partial(_evaluate_span, game)
    parts: Iterable[tuple[Span, dict[str, Array]]]
    if n_jobs is None and checkpoint is None:
        one_by_one = isinstance(game, FunctionGame) and not game._vectorized
        parts = ((span, job(span)) for span in _paced_spans(size, one_by_one))
    else:
        from ..sweeps import run_sweep

        height = min(max(size // _JOBS, 1), BATCH_HEIGHT)
        spans = [(start, min(start + height, size)) for start in range(1, size, height)]
        settings = {"players": list(map(repr, game.players)), "kind": game.kind, "of": _name(game)}
        done = run_sweep(job, spans, n_jobs=n_jobs, out=checkpoint, settings=settings)
        parts = zip(spans, done, strict=True)

    worths, unrounded = np.zeros(size), {}
    for (start, stop), part in parts:
        worths[start:stop] = part["worths"]
        if "exact" in part and not rounds:
            unrounded[start, stop] = part["exact"]
    exact = game if rounds else _merged(worths, unrounded)
    return TableGame(worths, game.players, kind=game.kind, exact=exact)


def _paced_spans(size: int, one_by_one: bool) -> Iterator[Span]:
    """Cut the bitmasks into spans: for a slow function, short enough to keep the bar moving."""
    stop, began = min(_FIRST_HEIGHT if one_by_one else 1 + BATCH_HEIGHT, size), time.perf_counter()
    yield 1, stop
    pace = stop / max(time.perf_counter() - began, 1e-9)
    height = BATCH_HEIGHT
    if one_by_one:
        height = min(int(pace * _SECONDS_A_SPAN) + 1, BATCH_HEIGHT)
    starts = range(stop, size, height)
    for start in progress_bar(starts, desc="tabulating", leave=False) if starts[1:] else starts:
        yield start, min(start + height, size)


def _name(game: Game) -> str:
    """Name what computes the worths, so that a checkpoint is not resumed with something else."""
    source = game._f if isinstance(game, FunctionGame) else game
    return getattr(source, "__qualname__", type(source).__qualname__)


def _evaluate_span(game: Game, span: Span, rng: object = None) -> dict[str, Array]:
    batch = read_only(rows_of(np.arange(*span), game.n))
    answer = game.evaluate(batch)
    floats = game._checked(answer, batch)
    _, exact = split_exact(answer, "the worths")
    if exact is None:
        return {"worths": floats}
    return {"worths": floats, "exact": as_fractions(exact).astype(str)}  # text needs no pickle


def _merged(worths: Floats, unrounded: dict[Span, Array]) -> Array | None:
    if not unrounded:
        return None
    exact = worths.astype(object)
    for (start, stop), texts in unrounded.items():
        exact[start:stop] = texts
    return exact
