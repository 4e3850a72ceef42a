"""The experiments behind the manual's tables and figures, which ``rscg reproduce`` runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import cgt
from cgt.base import require_count

from . import families, plot
from .bayesian import BayesianLambdaCore, RidgeLambdaCore
from .checks import Floats
from .decisions import Strategy
from .experiments import PAPER_MIXTURES, experiment
from .interests import UCB1, UCBV
from .simulation import play
from .statistics import Statistics
from .strategies import EpsilonGreedy, LambdaCore, RandomStructure, Singletons
from .summaries import step_means, summarize

_SHOWN = (0, 0.1, 0.25, 0.5, 0.75, 1)
_TUNING_SEEDS = 1000  # added to the seed, so that no reported game was tuned on

PAPER: dict[str, Strategy] = {
    "epsilon-greedy": EpsilonGreedy(0.05),
    "lambda-core": LambdaCore(UCBV()),
    "lambda-core-tuned": LambdaCore(UCBV(c=0.05)),
    "bayesian": BayesianLambdaCore(),
    "singletons": Singletons(),
    "random": RandomStructure(),
}
BASELINES: dict[str, Strategy] = {"ridge": RidgeLambdaCore(), "singletons": Singletons()}
_STARTS, _OPTIMISMS = (0.2, 0.3, 0.4, 0.5), [k / 10 for k in range(8, 24)]
# Sixteen settings for each kind of strategy.
GRIDS: dict[str, list[Strategy]] = {
    "greedy": [
        EpsilonGreedy(epsilon, initial_mean=start)
        for epsilon, start in product((0, 0.01, 0.03, 0.1), (0.4, 0.5, 0.6, 0.7))
    ],
    "ucbv": [
        LambdaCore(UCBV(c, zeta), initial_mean=start)
        for (c, zeta), start in product(((0.02, 0.3), (0.06, 0.3), (0.01, 1), (0.03, 1)), _STARTS)
    ],
    "ucb1": [
        LambdaCore(UCB1(c), initial_mean=start)
        for c, start in product((0.05, 0.1, 0.15, 0.2), _STARTS)
    ],
    "ridge": [RidgeLambdaCore(k / 10) for k in range(16)],
    "bayesian": [BayesianLambdaCore(optimism) for optimism in _OPTIMISMS],
    "bayesian-range": [BayesianLambdaCore(x, worth_range=(0, 1)) for x in _OPTIMISMS],
}
# What `tuning` chooses with seed 0, except that the Bayesian learners keep their defaults.
TUNED: dict[str, Strategy] = {
    "greedy": EpsilonGreedy(0.03, initial_mean=0.5),
    "ucbv": LambdaCore(UCBV(0.06, 0.3), initial_mean=0.4),
    "ucb1": LambdaCore(UCB1(0.1), initial_mean=0.4),
    "ridge": RidgeLambdaCore(1.0),
    "bayesian": BayesianLambdaCore(),
    "bayesian-range": BayesianLambdaCore(worth_range=(0, 1)),
}
_CROWDS = [
    (100, 0.9),
    (60, 0.9),
    (30, 0.9),
    (100, 0.0),
    (30, 0.0),
]  # agents, and the share explained
_FAMILIES = {
    "proportional": families.proportional,
    "synergies": families.synergies,
    "subadditive": families.subadditive,
    "voting": families.noisy_voting,
}


class Report(NamedTuple):
    """The tables that a study prints, by caption, and the contents of its files."""

    printed: dict[str, pd.DataFrame]
    contents: list[pd.DataFrame | Figure]


@dataclass(frozen=True)
class Options:
    """What the command line says about a study."""

    out: Path
    quick: bool
    pairs: int | None
    seed: int
    jobs: int
    trust_saved: bool

    def play(
        self, folder: str, strategies: Mapping[str, Strategy], **settings: Any
    ) -> pd.DataFrame:
        """Run an experiment in a folder of its own."""
        common: dict[str, Any] = {
            "seed": self.seed,
            "n_jobs": self.jobs,
            "trust_saved": self.trust_saved,
        }
        settings |= {} if self.pairs is None else {"pairs": self.pairs}
        return experiment(strategies, out=self.out / folder, **common | settings)

    def with_baselines(
        self, folder: str, strategies: Mapping[str, Strategy], **settings: Any
    ) -> pd.DataFrame:
        """Run an experiment, and the baselines in a folder apart, so that older folders resume."""
        others = {name: each for name, each in BASELINES.items() if name not in strategies}
        frames = [
            self.play(folder, strategies, **settings),
            self.play(f"{folder}-baselines", others, **settings),
        ]
        return pd.concat(frames, ignore_index=True)


def paper(options: Options) -> Report:
    """Play the paper's experiment, with its strategies and with tuned ones."""
    size: dict[str, Any] = {"w": _SHOWN, "pairs": 20} if options.quick else {"w": PAPER_MIXTURES}
    frame = options.with_baselines("sweep", PAPER, **size)
    # A strategy's rows do not depend on the other strategies, so the default learner is played only
    # once.
    rivals = {"pure-greedy": EpsilonGreedy(0, initial_mean=0.5)} | TUNED
    shared = [name for name, strategy in rivals.items() if PAPER.get(name) == strategy]
    others = {name: strategy for name, strategy in rivals.items() if name not in shared}
    ridge = options.play("sweep-tuned-ridge", {"ridge": others.pop("ridge")}, **size)
    kept = frame[frame.strategy.isin([*shared, "singletons"])]
    tuned = pd.concat([options.play("sweep-tuned", others, **size), ridge, kept])
    equal = {"bayesian, equal shares": _equal_shares}
    shares = options.play("sweep-equal-shares", equal, **size | {"w": _SHOWN})
    late = pd.concat([frame, shares]).query("step >= 80").groupby(["strategy", "w", "pair"])
    runs = late.stability_regret.mean().groupby(["strategy", "w"])
    stability = runs.agg(regret="mean", regret_se="sem").reset_index()
    summary, comparison = summarize(frame), summarize(tuned)
    return Report(
        {
            "Mean cumulative regret of 6 agents after 100 steps": _by_mixture(summary),
            "The same, with every strategy tuned": _by_mixture(comparison),
            "Mean stability regret of steps 81 to 100, in hundredths": 100 * _by_mixture(stability),
        },
        [
            summary,
            step_means(frame),
            plot.mae(frame, w=_SHOWN),
            plot.cumulative_regret(frame, w=_SHOWN),
            plot.relative_efficiency(frame),
            comparison,
            plot.relative_efficiency(tuned, baseline="greedy"),
            stability,
        ],
    )


def tuning(options: Options) -> Report:
    """Find each kind of strategy's setting with the least regret, averaged over six mixtures."""
    size: dict[str, Any] = {"pairs": 2, "steps": 10} if options.quick else {"pairs": 100}
    summaries = []
    for kind, grid in GRIDS.items():
        strategies, seed = {repr(each): each for each in grid}, options.seed + _TUNING_SEEDS
        frame = options.play(f"sweep-tuning/{kind}", strategies, w=_SHOWN, seed=seed, **size)
        summaries.append(summarize(frame).assign(kind=kind))
    table = pd.concat(summaries, ignore_index=True)
    means = table.groupby(["kind", "strategy"], sort=False).regret.mean().reset_index("strategy")
    best = means.sort_values("regret").groupby("kind").head(1)
    return Report({"The best setting of each kind, and its mean regret": best}, [table])


def long_run(options: Options) -> Report:
    """Play other families of games for 1,000 steps, and with 10 agents for 100."""
    learners: dict[str, Strategy] = {
        "bayesian": BayesianLambdaCore(),
        "epsilon-greedy": EpsilonGreedy(),
    }
    sizes = [(4, 4, 120)] if options.quick else [(6, 100, 1000), (10, 20, 100)]
    rows = []
    curves: dict[str, pd.DataFrame] = {}
    for (n, pairs, steps), (name, family) in product(sizes, _FAMILIES.items()):
        size = {"n": n, "pairs": pairs, "steps": steps}
        frame = options.with_baselines(
            f"sweep-long-run/{name}-{n}", learners, w=0, family=family, **size
        )
        spans = {"first 100": (0, 100), "last 100": (steps - 100, steps)}
        rows += [
            _regret(frame, *span).assign(agents=n, family=name, steps=label)
            for label, span in spans.items()
            if label == "first 100" or steps > 100
        ]
        curves.setdefault(name, _smoothed(frame))
    table = pd.concat(rows, ignore_index=True)
    shown = table.pivot(index=["agents", "family"], columns=["steps", "strategy"], values="regret")
    figure = plot.panels(curves, "instant_regret", "mean regret a step", sharey=False)
    return Report({"Mean regret": shown}, [table, figure])


def change(options: Options) -> Report:
    """Play 600 steps, with a jump halfway, a drift throughout, typing errors, or none of these."""
    half, pairs, mixtures = (30, 4, [0.5]) if options.quick else (300, 100, [0, 0.5, 1])
    default, alert = BayesianLambdaCore(), BayesianLambdaCore(change_rate=0.005)
    both: dict[str, Strategy] = {"default": default, "change_rate=0.005": alert}
    worlds: dict[str, tuple[dict[str, Strategy], dict[str, Any]]] = {
        "no change": (both, {}),
        "jump": (both | {"restarted": _Restarted(half)}, {"change": lambda step: step >= half}),
        "drift": (both, {"change": lambda step: step / (2 * half)}),
        "typing errors": (
            {"default": default, "robust=False": BayesianLambdaCore(robust=False)},
            {"noise": _mistyped},
        ),
    }
    rows, curves = [], {}
    for world, (learners, settings) in worlds.items():
        folder = f"sweep-change/{world.replace(' ', '-')}"
        frame = options.with_baselines(
            folder, learners, w=mixtures, pairs=pairs, steps=2 * half, **settings
        )
        rows.append(_regret(frame, half, 2 * half).assign(world=world))
        curves[world] = _smoothed(frame)
    table = pd.concat(rows, ignore_index=True)
    shown = table.pivot_table("regret", ["world", "strategy"], "w", sort=False)
    figure = plot.panels(curves, "instant_regret", "mean regret a step")
    return Report(
        {f"Mean regret over the last {half} steps": shown},
        [table, figure],
    )


def teams(options: Options) -> Report:
    """Play 30 to 100 agents in teams of up to three, with features that explain much or nothing."""
    cases, steps = ([(17, 0.9)], 5) if options.quick else (_CROWDS, 100)
    runs = []
    for game in range(3 if options.pairs is None else require_count("pairs", options.pairs)):
        results = cgt.sweeps.run_sweep(
            _play_teams,
            [(*case, steps) for case in cases],
            seed=np.random.default_rng([require_count("seed", options.seed, 0), game]),
            n_jobs=options.jobs,
            out=options.out / "sweep-teams" / f"game-{game}",
            trust_saved=options.trust_saved,
        )
        runs += [
            pd.DataFrame(scores.T, columns=["regret", "synergy", "stability_regret"])
            .reset_index(names="step")
            .assign(agents=n, explained=explained, game=game, strategy=name)
            for (n, explained), result in zip(cases, results, strict=True)
            for name, scores in result.items()
        ]
    table = pd.concat(runs, ignore_index=True)
    late = table[table.step >= 0.8 * steps]
    shown = 100 * late.pivot_table("synergy", ["explained", "agents"], "strategy", sort=False)
    means = table.groupby(["agents", "explained", "strategy", "step"], sort=False).synergy.mean()
    curves = {
        f"{n} agents, features explain {explained:.0%}": rows.reset_index()
        for (n, explained), rows in means.groupby(["agents", "explained"], sort=False)
    }
    figure = plot.panels(curves, "synergy", "share of the optimal synergy")
    return Report({"Percent of the optimal synergy, in the last fifth": shown}, [table, figure])


def _play_teams(task: tuple[int, float, int], rng: np.random.Generator) -> dict[str, Floats]:
    n, explained, steps = task
    features = rng.normal(size=(n, 4))
    game = families.teams(n, features=features, explained=explained, seed=rng)
    learners = {
        "bayesian": BayesianLambdaCore(features=features),
        "greedy": BayesianLambdaCore(0, features=features),
    }
    runs = {
        name: play(game, each, steps=steps, seed=rng, progress=False)
        for name, each in (learners | BASELINES).items()
    }
    synergy = runs["singletons"].instant_regret
    return {
        name: np.stack([run.instant_regret, 1 - run.instant_regret / synergy, run.stability_regret])
        for name, run in runs.items()
    }


class Study(NamedTuple):
    """A study, the first sweep folder that it makes, and the files that it writes."""

    run: Callable[[Options], Report]
    sweep: str
    files: list[str]


_PAPER_FILES = ["summary.csv", "steps.csv", "figure1.png", "figure2.png", "figure3.png"]
STUDIES = {
    "paper": Study(
        paper, "sweep", [*_PAPER_FILES, "comparison.csv", "comparison.png", "stability.csv"]
    ),
    "tuning": Study(tuning, "sweep-tuning", ["tuning.csv"]),
    "long-run": Study(long_run, "sweep-long-run", ["long-run.csv", "long-run.png"]),
    "change": Study(change, "sweep-change", ["change.csv", "change.png"]),
    "teams": Study(teams, "sweep-teams", ["teams.csv", "teams.png"]),
}


@dataclass(frozen=True)
class _Restarted:
    """The default learner, told to forget everything at one step."""

    step: int

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Any:
        known = stats if stats.step < self.step else stats.recent(stats.step - self.step)
        return BayesianLambdaCore()(known, rng)


def _equal_shares(stats: Statistics, rng: np.random.Generator) -> Any:
    """Form the default learner's structure, and let each block share equally."""
    return BayesianLambdaCore()(stats, rng).blocks


def _mistyped(rng: np.random.Generator, means: Floats, variances: Floats) -> Floats:
    """Draw normal worths, and record one in a thousand as 1,000."""
    return np.where(rng.random(len(means)) < 0.001, 1000, rng.normal(means, np.sqrt(variances)))


def _by_mixture(summary: pd.DataFrame) -> pd.DataFrame:
    return summary.pivot(index="strategy", columns="w", values="regret")[list(_SHOWN)]


def _regret(frame: pd.DataFrame, start: int, stop: int) -> pd.DataFrame:
    """Return the mean regret of a span of steps, and its standard error."""
    span = frame[frame.step.between(start, stop - 1)]
    runs = span.groupby(["strategy", "w", "pair"], observed=True).instant_regret.sum()
    groups = runs.groupby(["strategy", "w"], observed=True)
    return groups.agg(regret="mean", regret_se="sem").reset_index().astype({"strategy": str})


def _smoothed(frame: pd.DataFrame) -> pd.DataFrame:
    """Average the instant regret over the games, the mixtures and spans of ten steps."""
    groups = frame.assign(step=frame.step // 10 * 10 + 5).groupby(
        ["strategy", "step"], observed=True
    )
    return groups.instant_regret.mean().reset_index()
