"""Reading and writing files, the command, and the pictures."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import cgt
from benchmarks.harness import compare

EXAMPLES = Path(__file__).parents[1] / "examples"


def listed(names, worths):
    coalitions = [""]
    for name in names:
        coalitions += [f"{members}|{name}" if members else name for members in coalitions]
    return pd.DataFrame({"coalition": coalitions[1:], "value": worths})


def marked(names, worths):
    masks = np.arange(1, 2 ** len(names))
    return pd.DataFrame({name: masks >> i & 1 for i, name in enumerate(names)}).assign(value=worths)


def same_worths(game, frame):
    return np.allclose(game.to_vector(order="bitmask")[1:], frame["value"], rtol=1e-12, atol=1e-12)


def reading(folder, n):
    worths = np.random.default_rng(0).uniform(0, 100, 2**n - 1)
    letters, names = [chr(65 + i) for i in range(n)], [f"firm {i}" for i in range(n)]
    path = folder / "table.csv"
    for case, layout, labels, digits in [
        ("A|B, 17 digits", listed, letters, worths),
        ("long names, cents", listed, names, worths.round(2)),
        ("0/1 columns, cents", marked, letters, worths.round(2)),
    ]:
        frame = layout(labels, digits)
        frame.to_csv(path, index=False)
        yield compare(
            "read_game",
            f"{n} players, {case}",
            lambda: cgt.read_game(path),
            "pandas.read_csv",
            lambda: pd.read_csv(path),
            agree=same_worths,
            times_faster=1 / 3,
        )
    yield compare("Game.from_frame", f"{n} players", lambda: cgt.Game.from_frame(frame))


def writing(folder, n, suffix):
    game, path = cgt.games.random_uniform(n, seed=0), folder / f"game.{suffix}"
    case = f"{n} players, .{suffix}"
    if suffix == "csv":
        frame = listed(list(map(str, game.players)), game.to_vector(order="bitmask")[1:])
        baseline = ["DataFrame.to_csv", lambda: frame.to_csv(folder / "frame.csv", index=False)]
    else:
        baseline = []
    yield compare("write_game", case, lambda: cgt.write_game(game, path), *baseline)
    yield compare("read_game", case, lambda: cgt.read_game(path))
    assert (cgt.read_game(path).stored() == game.stored()).all()


def several(folder):
    one = listed("ABCDE", np.arange(31))
    pd.concat([one.assign(id=k) for k in range(100)]).to_csv(folder / "games.csv", index=False)
    yield compare(
        "read_games", "100 games of 5", lambda: cgt.read_games(folder / "games.csv", by="id")
    )
    yield compare("read_voting", "28 voters", lambda: cgt.read_voting(EXAMPLES / "eu28.csv"))


def commands():
    def run(*arguments):
        command = [sys.executable, "-m", "cgt.cli", *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    skane, eec = EXAMPLES / "skane.csv", EXAMPLES / "eec_1958.csv"
    assert abs(run("solve", skane)["nucleolus"][0] - 20.35) < 1e-9
    assert run("power", eec, "--quota", 12)["banzhaf"][-1] == 0
    yield compare("cgt solve", "Skåne, a new process", lambda: run("solve", skane), within=2)
    yield compare("cgt power", "6 voters, a new process", lambda: run("power", eec, "--quota", 12))


def pictures(n):
    def drawn(draw, game):
        figure = Figure()
        draw(game, ax=figure.subplots())
        figure.draw_without_rendering()

    four, large = (cgt.Game.from_function(lambda s: len(s) ** 2, k).tabulate() for k in (4, n))
    for draw, game in [
        (cgt.plot.core, four),
        (cgt.plot.allocations, large),
        (cgt.plot.excesses, large),
        (cgt.plot.power, cgt.games.weighted_voting(range(1, 52), "majority")),
        (cgt.plot.overlapping_structure, cgt.ocf.threshold_task_game([4, 6, 9], [(5, 15)])),
    ]:
        drawn(draw, game)
        name = f"plot.{draw.__name__}"
        yield compare(name, f"{game.n} players", lambda draw=draw, game=game: drawn(draw, game))


def rows(n=20):
    cgt.read_game(EXAMPLES / "skane.csv")
    yield compare(
        "read_game",
        "Skåne",
        lambda: cgt.read_game(EXAMPLES / "skane.csv"),
        "pandas.read_csv",
        lambda: pd.read_csv(EXAMPLES / "skane.csv"),
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from reading(folder, n)
        for size, suffix in [(n - 4, "csv"), (n - 4, "json"), (n // 2, "xlsx")]:
            yield from writing(folder, size, suffix)
        yield from several(folder)
    yield from commands()
    yield from pictures(n - 4)
