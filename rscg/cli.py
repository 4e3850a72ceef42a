"""The ``rscg`` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import cgt

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    # The help is in ASCII, which every terminal can print.
    parser = argparse.ArgumentParser(
        prog="rscg",
        description="Repeated stochastic coalitional games: learning whom to work with.",
    )
    parser.add_argument("--version", action="version", version=version("coalitional-games"))
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "reproduce",
        help="make the tables and figures of the manual's results page",
        description="Run a study, print its main table, and write its tables and figures.",
    )
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the same command resumes there"
    )
    command.add_argument(
        "--study",
        choices=["paper", "tuning", "long-run", "change", "teams"],
        default="paper",
        help="the experiment of the PAAMS 2023 paper (the default), the search for each "
        "strategy's best setting, runs of 1,000 steps, worths that change, or up to 100 agents",
    )
    command.add_argument("--quick", action="store_true", help="a small version of the study")
    command.add_argument(
        "--pairs", type=int, help="the number of games in each setting; default: the study's own"
    )
    command.add_argument("--seed", type=int, default=0, help="default: 0")
    command.add_argument(
        "--jobs", type=int, help="worker processes; default: one a core, or one with --quick"
    )
    command.add_argument(
        "--trust-saved", action="store_true", help="resume without checking the saved results"
    )
    options = parser.parse_args(argv)
    try:
        _reproduce(options)
    except cgt.GameError as error:
        print(f"rscg: {str(error).replace('trust_saved=True', '--trust-saved')}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rscg: interrupted. Run the same command to resume.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _reproduce(options: argparse.Namespace) -> None:
    from matplotlib import pyplot as plt
    from matplotlib.figure import Figure

    from .studies import STUDIES, Options

    out, study = options.out, STUDIES[options.study]
    taken = [out / name for name in study.files if (out / name).exists()]
    if taken and not (out / study.sweep).is_dir():
        raise cgt.GameError(f"{taken[0]} was not written by this command: name another folder")

    jobs = (1 if options.quick else -1) if options.jobs is None else options.jobs
    report = study.run(
        Options(out, options.quick, options.pairs, options.seed, jobs, options.trust_saved)
    )
    for name, content in zip(study.files, report.contents, strict=True):
        with cgt.replace_atomically(out / name) as temporary:
            if isinstance(content, Figure):
                content.savefig(temporary, dpi=110)
                plt.close(content)
            else:
                content.to_csv(temporary, index=False)
    for caption, table in report.printed.items():
        text = table.to_string(float_format="{:.1f}".format, index_names=False, na_rep="")
        print(caption, text, "", sep="\n")
    print(f"Wrote {', '.join(study.files)} in {out}")
