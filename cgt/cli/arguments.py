"""The command's arguments and its help."""

import argparse
from collections.abc import Collection
from importlib.metadata import version
from typing import Any

# A concept's name in the command, and the function of `cgt` that computes it.
CONCEPTS = {
    "shapley": "shapley_value",
    "nucleolus": "nucleolus",
    "least_core": "least_core",
    "core": "core",
    "structure": "optimal_structure",
    "prenucleolus": "prenucleolus",
    "per_capita_nucleolus": "per_capita_nucleolus",
    "proportional_nucleolus": "proportional_nucleolus",
    "disruption_nucleolus": "disruption_nucleolus",
    "modiclus": "modiclus",
    "banzhaf": "banzhaf_value",
    "solidarity": "solidarity_value",
    "tau": "tau_value",
    "gately": "gately_point",
    "equal_surplus": "equal_surplus_value",
}
DEFAULT_CONCEPTS = ["shapley", "nucleolus", "least_core", "core"]
INDICES = (
    "shapley_shubik",
    "banzhaf",
    "penrose",
    "coleman_prevent",
    "coleman_initiate",
    "deegan_packel",
    "johnston",
    "holler",
)

_SOLVE = """\
Share out the worth, or the cost, of a game in a CSV, TSV, Excel, JSON or MATLAB file:

  coalition,cost
  A,6
  B,12
  A|B,14.5

A 0/1 column for each player will do too, and so will a bare vector with --order."""
_SOLVE_EXAMPLES = """\
examples:
  cgt solve costs.csv --report bills.html
  cgt solve costs.xlsx --concepts shapley,tau --exact --output shares.csv
  cgt solve v.mat --order bitmask --json --plot core.pdf"""
_POWER = """\
Measure each voter's power, from a CSV, TSV, Excel or JSON table:

  party,seats
  A,50
  B,49
  C,1

Without --quota or --share, a coalition needs more than half of the weight."""
_POWER_EXAMPLES = """\
examples:
  cgt power seats.csv --share 2/3 --plot power.png
  cgt power "[39: 7,7,7,7,7,1,1,1,1,1,1,1,1,1,1]" --exact
  cgt power eu.csv --share members=0.55 --share population=0.65 --indices banzhaf"""


def parser() -> argparse.ArgumentParser:
    """Build the parser of the whole command."""
    top = argparse.ArgumentParser(prog="cgt", description="Solve coalitional games held in files.")
    top.add_argument("--version", action="version", version=version("coalitional-games"))
    commands = top.add_subparsers(dest="command", required=True)
    _add_solve(commands)
    _add_power(commands)
    return top


def _add_solve(commands: Any) -> None:
    solve = _command(commands, "solve", "share out a game's worth or cost", _SOLVE, _SOLVE_EXAMPLES)
    solve.add_argument("file", metavar="FILE", help="the game")
    solve.add_argument(
        "-c",
        "--concepts",
        type=_concepts,
        action="extend",
        metavar="A,B",
        help=f"any of {', '.join(CONCEPTS)} (default: the first four)",
    )
    _add_output(solve, "the solutions and the core").add_argument(
        "--report",
        metavar="FILE.html",
        help="write a page for a lay reader, about the first concept named, or the nucleolus",
    )
    add = solve.add_argument_group("reading the file").add_argument
    add("--kind", choices=["profit", "cost"], help="default: what the worths' heading says")
    add(
        "--order",
        choices=["bitmask", "size", "dictionary"],
        help="of a bare vector: 1,2,12,3,... or 1,2,3,12,... or 1,12,123,13,...",
    )
    add("--players", type=_names, metavar="A,B", help="the players' names, in order")
    add("--default", metavar="WORTH", help="the worth of the coalitions that are not listed")
    add("--missing", choices=["infeasible"], help="say that those coalitions cannot form")
    add(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="for all the searches together; default: 60 for an optimal structure, and no other",
    )
    add("--coalition", metavar="HEADING", help="the column of coalitions")
    add("--value", metavar="HEADING", help="the column of worths, or the MATLAB variable")
    add("--joined-by", metavar="TEXT", help="what stands between a coalition's members")
    _add_file_options(add)


def _add_power(commands: Any) -> None:
    power = _command(commands, "power", "measure voters' power", _POWER, _POWER_EXAMPLES)
    power.add_argument("file", metavar="FILE", help='the voters, or a game such as "[9: 7,7,1]"')
    power.add_argument(
        "-i",
        "--indices",
        type=_indices,
        action="extend",
        metavar="A,B",
        help=f"any of {', '.join(INDICES)}, or all (default: the first two)",
    )
    add = power.add_argument_group(
        "the rule",
        "Repeat these as HEADING=NUMBER for rules that must all hold;\n"
        "the heading 'members' counts each voter once.",
    ).add_argument
    add("-q", "--quota", action="append", default=[], help="the weight needed to win")
    add("--share", action="append", default=[], help="the part of it needed, such as 0.65 or 2/3")
    add("--strict", action="store_true", help="a coalition must exceed that, not only reach it")
    add("--total", help="the weight of all votes, where the file lists only some")
    add("--rest", metavar="WEIGHT", help="add voters of this weight each, to reach --total")
    _add_output(power, "power against weight")
    add = power.add_argument_group("reading the file").add_argument
    add("--weight", metavar="HEADING", help="the column of weights")
    add("--name", metavar="HEADING", help="the column of voters")
    _add_file_options(add)


def _command(commands: Any, name: str, summary: str, about: str, examples: str) -> Any:
    return commands.add_parser(
        name,
        help=summary,
        usage="%(prog)s FILE [options]",
        description=about,
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _add_output(command: argparse.ArgumentParser, picture: str) -> Any:
    group = command.add_argument_group("output")
    group.add_argument("--exact", action="store_true", help="give fractions")
    formats = group.add_mutually_exclusive_group()
    for name in ("json", "csv"):
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"as {name.upper()}"
        )
    group.add_argument(
        "-o", "--output", metavar="FILE", help="write there; .json and .csv choose the format"
    )
    group.add_argument("--plot", metavar="FILE", help=f"draw {picture} (.png, .pdf, .svg)")
    return group


def _add_file_options(add: Any) -> None:
    add("--separator", metavar="SIGN", help="what stands between the cells of a row")
    add("--header", type=int, metavar="ROW", help="the row of headings, or 0 for none")
    add(
        "--skip", type=_rows, action="extend", metavar="ROWS", help="rows to leave out, such as 8,9"
    )
    add(
        "--keep",
        type=_rows,
        action="extend",
        metavar="ROWS",
        help="doubtful rows to read as they stand",
    )
    add("--ignore", type=_names, action="extend", metavar="A,B", help="columns that are not read")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if 1,234 is in doubt")
    add("--sheet", metavar="NAME", help="the worksheet, if several hold a table")
    add("--encoding", metavar="NAME", help="of a text file (default: UTF-8)")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _rows(text: str) -> list[int]:
    try:
        return list(map(int, _names(text)))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of rows, such as 8,9") from None


def _identifiers(text: str) -> list[str]:
    return _names(text.lower().replace("-", "_"))


def _concepts(text: str) -> list[str]:
    by_function = {function: name for name, function in CONCEPTS.items()}
    names = [by_function.get(name, name) for name in _identifiers(text)]
    return _among(names, CONCEPTS)


def _indices(text: str) -> list[str]:
    return _among(_identifiers(text), (*INDICES, "all"))


def _among(names: list[str], choices: Collection[str]) -> list[str]:
    if unknown := [name for name in names if name not in choices]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(choices)}")
    return names
