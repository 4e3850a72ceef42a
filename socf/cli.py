"""The `socf` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from cgt import GameError


class _Command(NamedTuple):
    summary: str
    systems: str
    quick: str  # the system that --quick runs
    table: str  # the file that is printed


_COMMANDS = {
    "reproduce": _Command(
        "Run the thesis's experiments.", "A, B, A-flat, A-thesis", "A", "scores.md"
    ),
    "compare": _Command(
        "Compare the learners and beliefs. With --quick it needs no torch.",
        "A, B, synergy, C, open",
        "A-basic",
        "comparison.md",
    ),
    "study": _Command(
        "Study hidden types, a strong type, a trusted party, baselines, and the thesis's DQN on B.",
        "hidden-A, hidden-B, strong, disclosure, stability, baselines-A, baselines-B, "
        "baselines-open, with-gat, sparse-flat, sparse-thesis",
        "strong",
        "study.md",
    ),
}
_LEGEND = (
    "A score is the mean of the last 20 episodes at most, with its 95% interval. In brackets is\n"
    "the rank correlation of the learned and the true DoC. Regret is the sum of 1 - score.\n"
)


def _system(text: str) -> tuple[str, int | None]:
    name, _, seeds = text.partition("=")
    if seeds and not seeds.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither NAME nor NAME=SEEDS")
    return name, int(seeds) if seeds else None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="socf", description="Experiments in sequential overlapping coalition formation."
    )
    parser.add_argument("--version", action="version", version=version("coalitional-games"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (summary, systems, quick, _) in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        add = command.add_argument
        add("--out", type=Path, required=True, metavar="DIR", help="the same command resumes here")
        add("--quick", action="store_true", help=f"a demo: system {quick}, 2 seeds, 5 episodes")
        add("--seeds", type=int, metavar="N", help="runs of each variant (default: 5)")
        add("--episodes", type=int, metavar="N", help="episodes in a run (default: 100)")
        add(
            "--systems",
            nargs="+",
            type=_system,
            metavar="NAME",
            help=f"some of {systems} (default: all); NAME=20 gives one 20 seeds",
        )
        add("--jobs", type=int, dest="n_jobs", metavar="N", help="workers (default: one a core)")
        add("--trust-saved", action="store_true", help="resume without checking the saved runs")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = vars(_parser().parse_args(argv))
    name, out = options.pop("command"), options.pop("out")
    command = _COMMANDS[name]
    quick = {"seeds": 2, "episodes": 5, "systems": [(command.quick, None)], "n_jobs": 1}
    defaults: dict[str, Any] = quick if options.pop("quick", False) else {"seeds": 5, "n_jobs": -1}
    options = defaults | options
    if "systems" in options:
        usual = options.pop("seeds")
        options["systems"] = {
            system: usual if seeds is None else seeds for system, seeds in options["systems"]
        }
    try:
        from .experiments import reports

        getattr(reports, name)(out, **options)
    except (GameError, ModuleNotFoundError) as error:
        print(f"socf: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("socf: stopped. The same command resumes.", file=sys.stderr)
        return 130
    table = (out / command.table).read_text(encoding="utf-8")
    print(_LEGEND, table, f"The tables and figures are in {out}.", sep="\n")
    return 0
