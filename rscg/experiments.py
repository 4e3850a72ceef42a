"""Many strategies on many games, as one resumable sweep."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

import cgt
from cgt.base import random_generator, require_count, require_number

from .checks import Floats, fresh, takes
from .coalitions import Coalitions
from .decisions import Strategy, require_strategy
from .describing import describe
from .games import Noise, blend, coalitions_of, moments_of, random_pair, require_noise
from .old_folders import VERSION, reconcile
from .simulation import World, simulate, world_of

PAPER_MIXTURES = tuple(k / 20 for k in range(21))
_WORTHS_IN_LOCKSTEP = 2**14
_MAX_ROWS = 10**8
_SCORES = "regret", "mae", "stability_regret"

Family = Callable[..., Any]


@dataclass(frozen=True)
class _Batch:
    """One job. Sweep folders hold a digest of this class's name, so it cannot be renamed."""

    strategy: Strategy
    noise: Noise | None
    coalitions: Coalitions = field(compare=False)
    ends: Floats = field(compare=False)  # pair, before or after a change, end, moment, coalition
    shares: list[float] = field(compare=False)  # how far the change has gone, at each step
    w: float
    steps: int
    seed: tuple[int, ...]


def experiment(
    strategies: Mapping[str, Strategy],
    *,
    w: float | Iterable[float] = PAPER_MIXTURES,
    pairs: int = 200,
    n: int = 6,
    steps: int = 100,
    max_size: int | None = None,
    family: Family = random_pair,
    noise: Noise | None = None,
    change: Callable[[int], float] | None = None,
    seed: int | np.random.Generator = 0,
    n_jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    trust_saved: bool = False,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Play every strategy on the same random games. The defaults are the paper's protocol.

    A strategy's rows do not depend on the other strategies, on the other values of `w`, or on
    the number of workers.

    Parameters
    ----------
    strategies
        Names and strategies.
    w
        The mixtures: each pair of games is played as ``mix(first, second, w)`` for each of them.
        A family of single games has only the mixture 0.
    pairs, n, steps
        The number of pairs, of agents, and of steps in a run.
    max_size
        The most members of a coalition, as in `play`.
    family
        ``family(n, seed=rng)`` returns a pair of `StochasticGame`, or one game, as those in
        `rscg.families` do. Listed games must all have the same list.
    noise
        Replaces the games' own noise, as in `StochasticGame`.
    change
        Makes the worths change. Each game gets a successor, drawn in the same way, and
        ``change(step)`` is the weight of the successor in the blend that is played, from 0 to 1.
        ``lambda step: step >= 300`` is a jump, and ``lambda step: step / steps`` a drift.
    seed
        The source of the games, the noise and the strategies' choices.
    n_jobs, progress
        The number of processes, and whether to show a bar, as in `cgt.sweeps.run_sweep`.
    out
        A folder from which an interrupted call resumes. It is refused if the settings have
        changed, or a strategy's code or data.
    trust_saved
        Accept the results in `out` without checking them, for example after you fixed a crash in a
        strategy.

    Returns
    -------
    pandas.DataFrame
        A row for each ``strategy``, ``w``, ``pair`` and ``step``, with its ``instant_regret``,
        ``cumulative_regret``, ``mae`` and ``stability_regret``, as in `Run`.

    See Also
    --------
    summarize : Reduces the result to a row for each strategy and mixture.
    play : One strategy on one game.

    References
    ----------
    :cite:t:`GueneronBonnet2023`.

    Examples
    --------
    >>> import rscg
    >>> frame = experiment({"alone": rscg.Singletons()}, w=[0, 1], pairs=5, steps=10)
    >>> frame.shape
    (100, 8)
    """
    mixtures = [require_number("w", x, 0, 1) + 0.0 for x in (w if np.iterable(w) else [w])]  # type: ignore[union-attr]
    if not mixtures or len(set(mixtures)) < len(mixtures):
        raise cgt.GameError(f"w must list one or more distinct mixtures, not {mixtures}")
    _require_names(strategies)
    for name, count in (("pairs", pairs), ("n", n), ("steps", steps)):
        require_count(name, count)
    _require_room(len(strategies) * len(mixtures) * int(pairs) * int(steps))
    if not callable(family):
        raise cgt.GameError(f"family must be a function (n, seed=) -> games, not {family!r}")
    if trust_saved and out is None:
        raise cgt.GameError("trust_saved is about a folder of results: pass out= too")
    require_noise(noise)
    entropy = int(random_generator(seed).integers(2**63))
    shares = _shares(change, steps)
    versions = 1 if change is None else 2
    coalitions, drawn, noise = _draw_pairs(family, n, versions * pairs, entropy, noise)
    resumes = out is not None and cgt.sweeps.saved_settings(out).get("w") == mixtures
    if drawn.shape[1] == 1 and mixtures != [0] and not resumes:
        if w is not PAPER_MIXTURES:
            raise cgt.GameError(
                "the family draws single games, which have no mixtures: leave w out"
            )
        mixtures = [0.0]
    drawn = drawn[:, [0, -1]]
    coalitions, columns = coalitions.limited(max_size)
    ends = np.ascontiguousarray(np.stack(np.split(drawn[..., columns], versions), axis=1))

    height = max(1, _WORTHS_IN_LOCKSTEP // len(coalitions))
    batches = [
        _Batch(
            strategy,
            noise,
            coalitions,
            ends[k : k + height],
            shares,
            x,
            steps,
            (entropy, k, *x.as_integer_ratio()),
        )
        for strategy in strategies.values()
        for x in mixtures
        for k in range(0, pairs, height)
    ]
    settings = {
        "version": VERSION,
        "n": n,
        "pairs": pairs,
        "steps": steps,
        "w": mixtures,
        "names": list(strategies),
        "strategies": {name: describe(strategy) for name, strategy in strategies.items()},
        "noise": describe(noise),
        "change": None if change is None else shares,
        "the games' digest": hashlib.sha256(ends.data).hexdigest(),
    }
    recheck = None
    if out is not None:
        settings, recheck = reconcile(
            out, settings, strategies, lambda k: _play_batch(batches[k]), len(batches)
        )
    results = cgt.sweeps.run_sweep(
        _play_batch,
        batches,
        settings=settings,
        seed=seed if isinstance(seed, int) else entropy,
        n_jobs=n_jobs,
        out=out,
        trust_saved=trust_saved,
        recheck=recheck,
        progress=progress,
    )
    regret, mae, instability = (
        np.concatenate([job.get(name, np.nan * job["mae"]) for job in results]) for name in _SCORES
    )
    shape = len(strategies), len(mixtures), int(pairs), int(steps)
    strategy, mixture, pair, step = np.indices(shape).reshape(4, -1)
    return pd.DataFrame(
        {
            "strategy": pd.Categorical.from_codes(strategy, pd.Index(list(strategies))),
            "w": np.array(mixtures)[mixture],
            "pair": pair,
            "step": step,
            "instant_regret": regret.ravel(),
            "cumulative_regret": regret.cumsum(axis=1).ravel(),
            "mae": mae.ravel(),
            "stability_regret": instability.ravel(),
        }
    )


def _require_room(count: int) -> None:
    if count > _MAX_ROWS:
        raise cgt.TooLargeError(
            f"an experiment holds at most {_MAX_ROWS:,} rows, and as many worths in its pairs: "
            "ask for fewer pairs, agents, steps, mixtures or strategies"
        )


def _require_names(strategies: Mapping[str, Strategy]) -> None:
    named = isinstance(strategies, Mapping) and all(isinstance(name, str) for name in strategies)
    if not named or not strategies:
        raise cgt.GameError("strategies must map names to strategies, as {'mine': strategy}")
    for strategy in strategies.values():
        require_strategy(strategy)


def _shares(change: Callable[[int], float] | None, steps: int) -> list[float]:
    if change is None:
        return [0.0] * steps
    if not takes(change, 1):
        raise cgt.GameError(f"change must be a function of the step, not {change!r}")
    return [require_number(f"change({step})", change(step), 0, 1) for step in range(steps)]


def _draw_pairs(
    family: Family, n: int, pairs: int, entropy: int, noise: Noise | None
) -> tuple[Coalitions, Floats, Noise | None]:
    rng = np.random.default_rng(entropy)
    ends, noises = [], []
    for pair in range(pairs):
        drawn = family(n, seed=rng)
        games = drawn if isinstance(drawn, tuple) and len(drawn) == 2 else (drawn,)
        own = coalitions_of(games[0])
        if own.n != n:
            raise cgt.GameError(f"family returned a game of {own.n} agents: pass n={own.n}")
        if pair == 0:
            coalitions = own
            _require_room(pairs * len(own))
        if not np.array_equal(own.positions, coalitions.positions):
            raise cgt.GameError("the family's games list different coalitions: use play on each")
        ends.append([moments_of(game, own) for game in games])
        noises += [game.noise for game in games]
    if noise is None and any(other != noises[0] for other in noises):
        raise cgt.GameError("the family's games have different noise functions: pass one as noise=")
    paired = max(map(len, ends))
    return coalitions, np.array([(each * 2)[:paired] for each in ends]), noise or noises[0]


def _play_batch(batch: _Batch, _: object = None) -> dict[str, Floats]:
    # The sweep's generator depends on the batch's place in the list, which other strategies move.
    rng = np.random.default_rng(batch.seed)
    games = blend(batch.ends[:, :, 0], batch.ends[:, :, 1], batch.w)
    noise = fresh("noise", batch.noise)

    @lru_cache(1)
    def world(share: float) -> World:
        means, variances = blend(games[:, 0], games[:, -1], share).swapaxes(0, 1)
        return world_of(batch.coalitions, means, variances, noise)

    played = simulate(batch.coalitions, map(world, batch.shares), batch.strategy, rng)
    scores = np.stack([[getattr(step, name) for name in _SCORES] for step in played], axis=-1)
    return dict(zip(_SCORES, scores, strict=True))
