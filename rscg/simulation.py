"""Playing a strategy against a stochastic game, and scoring it."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import cgt

from .checks import Floats, Ints, generator, require_count
from .coalitions import distinct_blocks
from .decisions import Strategy, ask, require_strategy
from .describing import name_of
from .games import Noise, StochasticGame, draw, moments_of
from .statistics import Observations

if TYPE_CHECKING:
    import pandas as pd


class Step(NamedTuple):
    """One step of several games, a row each."""

    formed: Ints
    values: Floats
    payoffs: Floats
    epsilon: Floats
    regret: Floats
    mae: Floats


def simulate(
    means: Floats,
    variances: Floats,
    noise: Noise | None,
    strategy: Strategy,
    steps: int,
    rng: np.random.Generator,
) -> Iterator[Step]:
    """Play several games, a row of the tables each, in lockstep."""
    games, n = len(means), means.shape[1].bit_length() - 1
    rows = np.arange(games)[:, None]
    best = np.array([cgt.engine.superadditive_cover_table(table)[-1] for table in means])
    rounding = n * np.spacing(np.abs(best))
    log = Observations(games, n)
    for step in range(steps):
        decision = ask(strategy, log.statistics(step), rng)
        mae = np.abs(decision.estimates - means).mean(axis=1)
        formed = distinct_blocks(decision.blocks)
        expected, values, real = means[rows, formed], np.zeros(formed.shape), formed > 0
        values[real] = draw(noise, rng, expected[real], variances[rows, formed][real])
        log.add(formed, values)
        regret = best - expected.sum(axis=1)
        regret[regret <= rounding] = 0
        yield Step(formed, values, decision.payoffs, decision.epsilon, regret, mae)


@dataclass(frozen=True, repr=False, eq=False)
class Run(cgt.Result):
    """The record of one play, with one entry a step.

    Attributes
    ----------
    players
        The agents' labels.
    structures
        The coalitions that formed.
    observations
        What each of them produced.
    payoffs
        What each agent expected, a column an agent.
    epsilon
        The least λ whose λ-core held the solution. Without an interest, the largest excess.
    instant_regret
        The best structure's expected welfare less the chosen one's (definition 13).
    mae
        The mean absolute error, over all 2**n coalitions, of the estimates on which the step was
        decided (definition 15).
    method
        The strategy.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=3, seed=0)
    >>> list(play(ndcs, rscg.Singletons(), steps=5, seed=0).to_pandas())
    ['structure', 'payoffs', 'lambda', 'observations', 'instant_regret', 'cumulative_regret', 'mae']
    """

    players: tuple[Any, ...]
    structures: tuple[tuple[frozenset[Any], ...], ...]
    observations: tuple[dict[frozenset[Any], float], ...]
    payoffs: Floats
    epsilon: Floats
    instant_regret: Floats
    mae: Floats
    method: str

    def __post_init__(self) -> None:
        for array in (self.payoffs, self.epsilon, self.instant_regret, self.mae):
            array.setflags(write=False)

    @property
    def cumulative_regret(self) -> Floats:
        """The sum of the instant regrets so far (definition 14)."""
        return np.cumsum(self.instant_regret)

    def as_record(self) -> dict[str, Any]:
        """Return the summary that the repr and `to_json` show."""
        return {
            "steps": len(self.structures),
            "cumulative regret": float(self.cumulative_regret[-1]),
            "last structure": self.structures[-1],
            "last MAE": float(self.mae[-1]),
            "method": self.method,
        }

    def to_pandas(self) -> pd.DataFrame:
        """Return a frame with a row for each step."""
        import pandas as pd

        columns = {
            "structure": self.structures,
            "payoffs": [dict(zip(self.players, x, strict=True)) for x in self.payoffs.tolist()],
            "lambda": self.epsilon,
            "observations": [dict(seen) for seen in self.observations],
            "instant_regret": self.instant_regret,
            "cumulative_regret": self.cumulative_regret,
            "mae": self.mae,
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.mae), name="step"))


def play(
    game: StochasticGame,
    strategy: Strategy,
    *,
    steps: int = 100,
    seed: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> Run:
    """Let a strategy form coalitions for some steps, learning from what they produce.

    The strategy never sees the game: only one draw from each coalition that it forms. It is
    copied first, so one that keeps state starts afresh in every call.

    Parameters
    ----------
    game, strategy
        What is played, and what decides.
    steps, seed
        How many decisions, and the source of the noise and of the strategy's choices.
    progress
        Whether to show a bar. By default one appears after two seconds.

    Examples
    --------
    >>> import rscg
    >>> game = rscg.mix(*rscg.random_pair(n=6, seed=0), w=0.4)
    >>> learner = play(game, rscg.BayesianLambdaCore(), steps=100, seed=0)
    >>> drifter = play(game, rscg.RandomStructure(), steps=100, seed=0)
    >>> bool(learner.cumulative_regret[-1] < drifter.cumulative_regret[-1] / 4)
    True
    """
    means, variances = moments_of(game)[:, None]
    require_strategy(strategy)
    require_count("steps", steps)
    played = simulate(means, variances, game.noise, copy.deepcopy(strategy), steps, generator(seed))
    shown = cgt.sweeps.progress_bar(
        played, total=steps, unit="step", leave=False, progress=progress
    )
    record = Step(*map(np.concatenate, zip(*shown, strict=True)))
    structures = tuple(cgt.structure_of(game.means, formed) for formed in record.formed)
    observations = tuple(
        dict(zip(structure, values[formed > 0].tolist(), strict=True))
        for structure, formed, values in zip(structures, record.formed, record.values, strict=True)
    )
    return Run(
        game.players,
        structures,
        observations,
        record.payoffs,
        record.epsilon,
        record.regret,
        record.mae,
        name_of(strategy),
    )
