"""Evaluating every coalition of a game: in batches, in parallel, or from a checkpoint."""

from collections.abc import Iterable
from functools import partial
from os import PathLike

import numpy as np

from .arrays import Array, Floats, read_only
from .coalitions import BATCH_HEIGHT, rows_of
from .function import FunctionGame
from .game import Game
from .numbers import as_floats, as_fractions, split_exact
from .table import TableGame

_JOBS = 256  # a checkpoint loses at most one of these


def tabulate(game: Game, n_jobs: int | None, checkpoint: str | PathLike[str] | None) -> TableGame:
    """Do the work of `Game.tabulate`."""
    size = 1 << game.n
    rounds = type(game).evaluate_exact is not Game.evaluate_exact
    whole = game.evaluate_all()
    if whole is not None:
        worths = as_floats(whole, game._worth_name)
        return TableGame(worths, game.players, kind=game.kind, exact=game)

    serial = n_jobs is None and checkpoint is None
    slow = not serial or (isinstance(game, FunctionGame) and not game._vectorized)
    height = min(max(size // _JOBS, 64 if serial else 1), BATCH_HEIGHT) if slow else BATCH_HEIGHT
    spans = [(start, min(start + height, size)) for start in range(1, size, height)]
    job = partial(_evaluate_span, game)
    parts: Iterable[dict[str, Array]]
    if not serial:
        from ..sweeps import run_sweep

        settings = {"players": list(map(repr, game.players)), "kind": game.kind, "of": _name(game)}
        parts = run_sweep(job, spans, n_jobs=n_jobs, out=checkpoint, settings=settings)
    elif len(spans) > 1:
        from tqdm import tqdm

        parts = map(job, tqdm(spans, "tabulating", delay=2, leave=False, disable=None))
    else:
        parts = [job(spans[0])]

    worths, unrounded = np.zeros(size), {}
    for (start, stop), part in zip(spans, parts, strict=True):
        worths[start:stop] = part["worths"]
        if "exact" in part and not rounds:
            unrounded[start, stop] = part["exact"]
    exact = game if rounds else _merged(worths, unrounded)
    return TableGame(worths, game.players, kind=game.kind, exact=exact)


def _name(game: Game) -> str:
    """Name what computes the worths, so that a checkpoint is not resumed with something else."""
    source = game._f if isinstance(game, FunctionGame) else game
    return getattr(source, "__qualname__", type(source).__qualname__)


def _evaluate_span(game: Game, span: tuple[int, int], rng: object = None) -> dict[str, Array]:
    batch = read_only(rows_of(np.arange(*span), game.n))
    answer = game.evaluate(batch)
    floats = game._checked(answer, batch)
    _, exact = split_exact(answer, "the worths")
    if exact is None:
        return {"worths": floats}
    return {"worths": floats, "exact": as_fractions(exact).astype(str)}  # text needs no pickle


def _merged(worths: Floats, unrounded: dict[tuple[int, int], Array]) -> Array | None:
    if not unrounded:
        return None
    exact = worths.astype(object)
    for (start, stop), texts in unrounded.items():
        exact[start:stop] = texts
    return exact
