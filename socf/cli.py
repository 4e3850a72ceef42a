"""The `socf` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from cgt import GameError

_COMMANDS = {
    "reproduce": ("Run the thesis's experiments.", "A, B, A-flat, A-thesis", "scores.md"),
    "compare": ("Compare the learners and beliefs.", "A, B, synergy, C", "comparison.md"),
}
_FULL = {"n_jobs": -1}
_QUICK = {"seeds": 2, "episodes": 5, "systems": ["A"], "n_jobs": 1}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="socf", description="Experiments in sequential overlapping coalition formation."
    )
    parser.add_argument("--version", action="version", version=version("coalitional-games"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (summary, systems, _) in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        add = command.add_argument
        add("--out", type=Path, required=True, metavar="DIR", help="the same command resumes here")
        add("--quick", action="store_true", help="a demo: setup A, 2 seeds, 5 episodes")
        add("--seeds", type=int, metavar="N", help="runs of each variant (default: 5)")
        add("--episodes", type=int, metavar="N", help="episodes in a run (default: 100)")
        add("--systems", nargs="+", metavar="NAME", help=f"some of {systems} (default: all)")
        add("--jobs", type=int, dest="n_jobs", metavar="N", help="workers (default: one a core)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(argv))
    command, out = options.pop("command"), options.pop("out")
    options = (_QUICK if options.pop("quick", False) else _FULL) | options
    try:
        from .experiments import reports

        getattr(reports, command)(out, **options)
    except (GameError, ModuleNotFoundError) as error:
        print(f"socf: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("socf: stopped. The same command resumes.", file=sys.stderr)
        return 130
    print("Score over the last 20 episodes at most, with its 95% interval (DoC rank correlation)\n")
    print((out / _COMMANDS[command][2]).read_text(encoding="utf-8"))
    print(f"The tables and figures are in {out}.")
    return 0
