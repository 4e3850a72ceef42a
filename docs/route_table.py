"""Make the manual's table of concepts, options and routes, by trying each on a small game.

Run ``python -m docs.route_table`` to rewrite it. A test fails when it is out of date.
"""

import inspect
from pathlib import Path

import numpy as np

import cgt

PAGE = Path(__file__).parent / "reference" / "route-table.md"
OPTIONS = ("constraints", "exact", "solver", "time_limit")
ROUTES = ("table", "list", "oracle", "bounds")


def arguments(name, game):
    """Return what a concept needs besides the game."""
    point, everyone = np.arange(game.n), list(game.players)
    return {
        "structure_nucleolus": [[everyone[:1], everyone[1:]]],
        "verify_nucleolus": [point],
        "excesses": [point],
        "explain": [point, everyone[1]],
    }.get(name, [])


def concepts():
    """Return the names of the functions that take a route, and write no file."""
    found = {name: getattr(cgt, name) for name in cgt.__all__}
    functions = {name: f for name, f in found.items() if inspect.isfunction(f)}
    return sorted(
        name
        for name, f in functions.items()
        if parameters(f).keys() & {"route", "path"} == {"route"}
    )


def parameters(function):
    return inspect.signature(function).parameters


class Example(cgt.Game):
    """A convex game that offers every route but the list."""

    def evaluate(self, coalitions):
        return coalitions.sum(axis=1) ** 2

    def largest_excess(self, x, settled=None):
        rows = (np.arange(1, 2**self.n - 1)[:, None] >> np.arange(self.n)) % 2 > 0
        return rows if settled is None else rows[~settled.contains(rows)]

    def optimistic_bounds(self, coalitions):
        return np.zeros(len(coalitions)), np.full(coalitions.shape, self.n)


def takes(name, route):
    game = Example(4)
    if route == "list":
        game = cgt.games.listed(dict(game.to_pandas().to_numpy()))
    concept = getattr(cgt, name)
    options = {"top": 1} if "top" in parameters(concept) else {}
    try:
        repr(concept(game, *arguments(name, game), route=route, **options))
    except cgt.UndefinedError:
        return True
    except cgt.GameError as error:
        if "cannot be taken" not in str(error):
            raise
        return False
    return True


def table():
    lines = [["Function", *(f"`{option}=`" for option in OPTIONS), "Routes"], ["---"] * 6]
    for name in concepts():
        has = ["yes" * (option in parameters(getattr(cgt, name))) for option in OPTIONS]
        lines.append([f"`{name}`", *has, ", ".join(r for r in ROUTES if takes(name, r))])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


if __name__ == "__main__":
    PAGE.write_text(table(), encoding="utf-8")
