"""Playing a strategy against a stochastic game, and scoring it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import cgt
from cgt.base import Seed, progress_bar, random_generator, read_only, require_count

from .checks import Floats, Ints, fresh, takes
from .coalitions import Coalitions
from .decisions import Strategy, ask, require_strategy
from .describing import method_of
from .games import Noise, StochasticGame, coalitions_of, draw, moments_of, require_game
from .searches import least_excess, most_stable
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
    stability_regret: Floats


class World(NamedTuple):
    """Several games as they are at one step, a row each."""

    means: Floats
    variances: Floats
    noise: Noise | None
    best: Floats  # the most welfare of any structure
    least: Floats  # the least largest excess of any solution, or a lower bound


def world_of(
    coalitions: Coalitions, means: Floats, variances: Floats, noise: Noise | None
) -> World:
    """Find the best that some games allow, against which regret is measured."""
    if coalitions.listed is None:
        best = np.array([cgt.engine.superadditive_cover_table(table)[-1] for table in means])
    else:
        best = np.array([cgt.optimal_structure(coalitions.game(row)).welfare for row in means])
    if coalitions.is_searchable:
        return World(means, variances, noise, best, most_stable(coalitions, means).epsilon)
    everyone = np.ones((1, coalitions.n), dtype=np.bool_)
    shared_freely = zip(means, best[:, None], strict=True)
    least = [least_excess(coalitions, row, everyone, total)[1] for row, total in shared_freely]
    return World(means, variances, noise, best, np.array(least))


def simulate(
    coalitions: Coalitions, worlds: Iterable[World], strategy: Strategy, rng: np.random.Generator
) -> Iterator[Step]:
    """Play several games in lockstep, for one step in each of `worlds`."""
    strategy = fresh("a strategy", strategy)
    for step, (means, variances, noise, best, least) in enumerate(worlds):
        if step == 0:
            log, rows = Observations(len(means), coalitions), np.arange(len(means))[:, None]
        blocks, payoffs, epsilon, estimates = ask(strategy, log.statistics(step), rng)
        mae = np.abs(estimates - means).mean(axis=1)
        formed = coalitions.distinct(blocks)
        expected, values, real = means[rows, formed], np.zeros(formed.shape), formed > 0
        values[real] = draw(noise, rng, expected[real], variances[rows, formed][real])
        log.add(formed, values, step)
        regret = best - expected.sum(axis=1)
        regret[regret <= coalitions.n * np.spacing(np.abs(best))] = 0
        # A block has only its true mean to share, so its members split the error of their estimate.
        errors = means[rows, blocks] - coalitions.sums(payoffs)[rows, blocks]
        paid = coalitions.sums(payoffs + errors / coalitions.sizes[blocks])
        instability = np.maximum((means - paid).max(axis=1) - least, 0)
        yield Step(formed, values, payoffs, epsilon, regret, mae, instability)


@dataclass(frozen=True, repr=False, eq=False)
class Run(cgt.Result):
    """The record of one play, with one entry per step.

    Attributes
    ----------
    players
        The agents' labels.
    structures
        The coalitions that formed.
    observations
        What each of them produced.
    payoffs
        What each agent expected, with a column for each agent.
    epsilon
        The least λ for which the solution was in the λ-core. For a strategy without an interest,
        that is the largest excess: the most that a coalition's estimate exceeded its members'
        payoffs. It is about the estimates: `stability_regret` is about the true means.
    instant_regret
        ``max_P sum(v(B) for B in P)`` over all structures P, less that sum for the structure that
        formed, where v is the true mean (definition 13).
    mae
        The mean absolute error: the mean of ``|estimate(S) - v(S)|`` over the coalitions S that can
        form and the empty one, for the estimates on which the step was decided (definition 15).
    stability_regret
        The largest excess under the true means, less the least that any structure and payoffs
        allow. Each block pays what it promised, and splits equally the difference between that and
        its true mean. Past the exact search, the least is replaced by a lower bound.
    method
        The strategy.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=3, seed=0)
    >>> list(play(ndcs, rscg.Singletons(), steps=5, seed=0).to_pandas())[:5]
    ['structure', 'payoffs', 'lambda', 'observations', 'instant_regret']
    """

    players: tuple[Any, ...]
    structures: tuple[tuple[frozenset[Any], ...], ...]
    observations: tuple[dict[frozenset[Any], float], ...]
    payoffs: Floats
    epsilon: Floats
    instant_regret: Floats
    mae: Floats
    stability_regret: Floats
    method: str

    def __post_init__(self) -> None:
        for array in (
            self.payoffs,
            self.epsilon,
            self.instant_regret,
            self.mae,
            self.stability_regret,
        ):
            read_only(array)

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
            "last stability regret": float(self.stability_regret[-1]),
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
            "stability_regret": self.stability_regret,
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.mae), name="step"))


def play(
    game: StochasticGame | Callable[[int], StochasticGame],
    strategy: Strategy,
    *,
    steps: int = 100,
    max_size: int | None = None,
    seed: Seed = None,
    progress: bool | None = None,
) -> Run:
    """Let a strategy form coalitions for some steps, learning from what they produce.

    The strategy never sees the game: only one draw from each coalition that it forms. The
    strategy and the game's noise are copied first, so two calls with one seed agree even if those
    objects keep state.

    Parameters
    ----------
    game
        A `StochasticGame`, or a function from the step (0, 1, ...) to the game in force then.
        Regret and MAE are measured against the game in force.
    strategy
        What decides.
    steps, seed
        How many decisions, and the source of the noise and of the strategy's choices.
    max_size
        The most members of a coalition. Larger ones cannot form or object, and the best structure
        has none of them.
    progress
        Whether to show a bar. By default one appears after two seconds.

    See Also
    --------
    experiment : Many strategies on many games.
    OnlineRun : The same loop on your own observations.

    References
    ----------
    :cite:t:`GueneronBonnet2023`.

    Examples
    --------
    >>> import rscg
    >>> game = rscg.mix(*rscg.random_pair(n=6, seed=0), w=0.4)
    >>> learner = play(game, rscg.BayesianLambdaCore(), steps=100, seed=0)
    >>> drifter = play(game, rscg.RandomStructure(), steps=100, seed=0)
    >>> bool(learner.cumulative_regret[-1] < drifter.cumulative_regret[-1] / 4)
    True

    The worths change at step 50, and nobody is told:

    >>> other = rscg.mix(*rscg.random_pair(n=6, seed=1), w=0.4)
    >>> learner = rscg.BayesianLambdaCore(change_rate=0.01)
    >>> len(play(lambda step: game if step < 50 else other, learner, seed=0).structures)
    100
    """
    require_strategy(strategy)
    steps = require_count("steps", steps)
    games: Iterator[Any] = repeat(game, steps)
    if callable(game) and takes(game, 1) and not isinstance(game, cgt.Game):
        games = map(fresh("the function of the step", game), range(steps))
    first = require_game(next(games))
    coalitions, columns = coalitions_of(first).limited(max_size)
    worlds = _worlds(chain([first], games), coalitions_of(first), coalitions, columns)
    played = simulate(coalitions, worlds, strategy, random_generator(seed))
    shown = progress_bar(played, total=steps, unit="step", leave=False, progress=progress)
    record = Step(*map(np.concatenate, zip(*shown, strict=True)))
    structures = tuple(map(coalitions.structure, record.formed))
    observations = tuple(
        dict(zip(structure, values[formed > 0].tolist(), strict=True))
        for structure, formed, values in zip(structures, record.formed, record.values, strict=True)
    )
    return Run(
        first.players,
        structures,
        observations,
        record.payoffs,
        record.epsilon,
        record.regret,
        record.mae,
        record.stability_regret,
        method_of(strategy, coalitions.is_searchable),
    )


def _worlds(
    games: Iterable[Any], first: Coalitions, allowed: Coalitions, columns: Any
) -> Iterator[World]:
    """Put the game of each step in the columns of the first, and keep the allowed ones."""
    previous, noises = None, {}
    for game in games:
        if require_game(game) is not previous:
            # One copy of each noise, which keeps its state when the game changes. The original is
            # kept too, so that nothing else gets its id.
            if id(game.noise) not in noises:
                noises[id(game.noise)] = game.noise, fresh("noise", game.noise)
            means, variances = moments_of(game, first)[:, None, columns]
            previous, world = game, world_of(allowed, means, variances, noises[id(game.noise)][1])
        yield world
