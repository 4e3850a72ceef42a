"""Files and the command."""

from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

import cgt
from benchmarks.workloads.families import seats
from benchmarks.workloads.formation import deliveries, listed
from benchmarks.workloads.registry import job
from benchmarks.workloads.tables import costs_of


def write(name, heading, rows):
    Path(name).write_text("\n".join([heading, *rows, ""]), encoding="utf-8")
    return name


def table_file(n):
    coalitions = [""]
    for name in (f"Town {i}" for i in range(n)):
        coalitions += [f"{members}+{name}" if members else name for members in coalitions]
    rows = map("{};{:.2f}".format, coalitions[1:], costs_of(n)[1:].tolist())
    return write("costs.csv", "Coalition;Cost", (row.replace(".", ",") for row in rows))


def command(*arguments, package="cgt"):
    def run():
        if import_module(f"{package}.cli").main([*map(str, arguments)]):
            raise RuntimeError("the command failed")

    return run


@job("read_game", "players", 4, 16, 20)
def reading(n):
    path = table_file(n)
    return lambda: cgt.read_game(path)


@job("Game.from_frame", "players", 4, 16, 20)
def from_frame(n):
    import pandas as pd

    members = np.arange(1, 2**n)[:, None] >> np.arange(n) & 1
    frame = pd.DataFrame(members).add_prefix("firm ").assign(cost=costs_of(n)[1:])
    return partial(cgt.Game.from_frame, frame)


@job("listed: write_game and read_game, JSON", "shops", 6, 100, 1000)
def stored_list(n):
    game = listed(deliveries(n))
    return lambda: cgt.write_game(game, "routes.json") or cgt.read_game("routes.json")


@job("cgt solve", "players", 4, 14, 18)
def solve_command(n):
    return command("solve", table_file(n))


@job("cgt solve --exact", "players", 4, 12, 16)
def solve_exactly(n):
    return command("solve", table_file(n), "--exact")


@job("cgt solve --plot", "players", 4, 14, 18)
def solve_and_plot(n):
    return command("solve", table_file(n), "--plot", "shares.png")


def route_file(n, shared):
    costs = deliveries(n, shared).items()
    rows = ("+".join(f"Shop {i}" for i in route) + f",{cost:.2f}" for route, cost in costs)
    return write("routes.csv", "route,cost", rows)


@job("cgt solve --missing infeasible", "shops", 6, 100, 1000)
def solve_routes(n):
    return command("solve", route_file(n, True), "--missing", "infeasible")


@job("cgt solve --missing infeasible, N not listed", "shops", 6, 10, 100)
def solve_routes_apart(n):
    return command("solve", route_file(n, False), "--missing", "infeasible")


def voter_file(weights):
    rows = (f"Holder {i},{weight}" for i, weight in enumerate(weights))
    return write("votes.csv", "name,votes", rows)


@job("cgt power", "voters", 6, 200, 2000)
def power_command(n):
    return command("power", voter_file(seats(n)))


@job("cgt power --indices all", "voters", 6, 30, 300)
def every_index(n):
    return command("power", voter_file(seats(n)), "--indices", "all")


@job("cgt power --total --rest", "unlisted holders", 5, 400, 4000)
def power_with_rest(n):
    return command("power", voter_file([30, 18, 11]), "--total", 99, "--rest", 40 / n)


@job("cgt solve --report", "players", 4, 12, 16)
def report_command(n):
    return command("solve", table_file(n), "--report", "report.html")


@job("read_games, 12 parties", "elections", 3, 100, 1000)
def elections(count):
    rows = (f"{1000 + k},Party {i},{s}" for k in range(count) for i, s in enumerate(seats(12)))
    path = write("elections.csv", "year,party,seats", rows)
    return lambda: cgt.read_games(path, by="year", quota="majority")
