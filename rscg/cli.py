"""The ``rscg`` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import cgt
import rscg

_PANELS = (0, 0.1, 0.25, 0.5, 0.75, 1)
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="rscg", description=rscg.__doc__)
    parser.add_argument("--version", action="version", version=version("coalitional-games"))
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "reproduce",
        help="run the experiment of Guéron and Bonnet (2023), and draw its three figures",
        description="Play six strategies on 200 pairs of games, in 21 mixtures, for 100 steps.",
    )
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the same command resumes there"
    )
    command.add_argument("--quick", action="store_true", help="20 pairs and 6 mixtures")
    command.add_argument("--seed", type=int, default=0, help="default: 0")
    command.add_argument(
        "--jobs", type=int, help="worker processes; default: one a core, or one with --quick"
    )
    options = parser.parse_args(argv)
    try:
        _reproduce(options.out, options.quick, options.seed, options.jobs)
    except cgt.GameError as error:
        print(f"rscg: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rscg: interrupted. Run the same command to resume.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _reproduce(out: Path, quick: bool, seed: int, jobs: int | None) -> None:
    from matplotlib import pyplot as plt

    from .experiments import PAPER_MIXTURES
    from .summaries import step_means

    names = "summary.csv", "steps.csv", "figure1.png", "figure2.png", "figure3.png"
    paths = summary_path, steps_path, *figure_paths = [out / name for name in names]
    taken = [path for path in paths if path.exists()]
    if taken and not (out / "sweep").is_dir():
        raise cgt.GameError(f"{taken[0]} was not written by this command: name another folder")

    frame = rscg.experiment(
        {
            "epsilon-greedy": rscg.EpsilonGreedy(0.05),
            "lambda-core": rscg.LambdaCore(rscg.UCBV()),
            "lambda-core-tuned": rscg.LambdaCore(rscg.UCBV(c=0.05)),
            "bayesian": rscg.BayesianLambdaCore(),
            "singletons": rscg.Singletons(),
            "random": rscg.RandomStructure(),
        },
        w=_PANELS if quick else PAPER_MIXTURES,
        pairs=20 if quick else 200,
        seed=seed,
        n_jobs=(1 if quick else -1) if jobs is None else jobs,
        out=out / "sweep",
    )
    summary = rscg.summarize(frame)
    for path, table in ((summary_path, summary), (steps_path, step_means(frame))):
        with cgt.replace_atomically(path) as temporary:
            table.to_csv(temporary, index=False)
    figures = (
        rscg.plot.mae(frame, w=_PANELS),
        rscg.plot.cumulative_regret(frame, w=_PANELS),
        rscg.plot.relative_efficiency(frame),
    )
    for path, figure in zip(figure_paths, figures, strict=True):
        with cgt.replace_atomically(path) as temporary:
            figure.savefig(temporary, dpi=110)
        plt.close(figure)

    regret = summary.pivot(index="strategy", columns="w", values="regret")[list(_PANELS)]
    print("Mean cumulative regret of 6 agents after 100 steps")
    print(regret.to_string(float_format="{:.1f}".format, index_names=False))
    print(f"Wrote {', '.join(names)} in {out}")
