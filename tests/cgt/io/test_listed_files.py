import io
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cgt
from cgt.cli import main

ROUTES = {"A": 10, "B": 10, "C": 10, ("A", "B"): 12.5, ("B", "C"): 13}
EXPECTED = {frozenset(key): cost for key, cost in ROUTES.items()}
CLEAN = "coalition,cost\nA,10\nB,10\nC,10\nA|B,12.5\nB|C,13\n"


def entries(game):
    return {coalition: game(coalition) for coalition in game.coalitions}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="game.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "A|C,inf\nB|A,12.50\n",
        "Routes\n\nCoalition;Cost\nA;10\nB;10\nC;10\nA+B;12,5\nB+C;13\nA+C;∞\n",
        "A,B,C,cost\n1,0,0,10\n0,1,0,10\n0,0,1,10\n1,1,0,12.5\n0,1,1,13\n",
    ],
)
def test_coalitions_that_are_not_listed_cannot_form(saved, text):
    game = cgt.read_game(saved(text), missing="infeasible")
    assert (entries(game), game.kind, game.players) == (EXPECTED, "cost", tuple("ABC"))


@pytest.mark.parametrize("infinity", ["inf", "Inf", "+Infinity", " ∞"])
def test_an_infinite_cost_needs_no_option(saved, infinity):
    assert entries(cgt.read_game(saved(f"{CLEAN}A|C,{infinity}\nA|B|C,{infinity}"))) == EXPECTED
    vector = saved(f"10\n10\n10\n12.5\n{infinity}\n13\n{infinity}\n")
    assert entries(cgt.read_game(vector, order="size", kind="cost", players="ABC")) == EXPECTED


def test_frames_and_json_may_hold_infinities(saved):
    costs = {"A": 10, "B": 10, "C": 10, "A|B": 12.5, "B|C": 13, "A|C": np.inf, "A|B|C": np.inf}
    frame = pd.DataFrame({"coalition": [*costs], "cost": [*costs.values()]})
    assert entries(cgt.Game.from_frame(frame)) == EXPECTED
    assert entries(cgt.read_game(saved(json.dumps(costs), "game.json"), kind="cost")) == EXPECTED
    assert np.isinf(frame["cost"]).sum() == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"missing": None}, 'missing="infeasible"'),
        (CLEAN, {"missing": "zero"}, "missing must be"),
        (CLEAN, {"default": 0}, "leave one out"),
        (CLEAN + "A|C,-inf", {}, "row 7 is -inf.*change the sign"),
        (CLEAN + "A|C,nan", {}, "row 7"),
        (CLEAN + "B|A,9", {}, "row 5 and 9.0 in row 7"),
        (CLEAN + "Total,55.5", {}, r"skip=\[7\]"),
    ],
)
def test_bad_lists_name_their_cause(saved, text, options, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.read_game(saved(text), **{"missing": "infeasible", **options})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json"])
def test_a_list_of_many_players_reads_back_exactly(tmp_path, suffix):
    worths = {(k, (k + 70) % 200): Fraction(k, 3) for k in range(200)} | dict.fromkeys(
        range(200), 1
    )
    game, path = cgt.games.listed(worths, players=range(199, -1, -1)), tmp_path / f"game{suffix}"
    cgt.write_game(2 * game, path)
    read = cgt.read_game(path, missing=None if suffix == ".json" else "infeasible")
    assert (entries(read), read.players) == (
        {S: 2 * game(S) for S in game.coalitions},
        game.players,
    )
    assert read.worths(read.encode([1, 71])[None], exact=True) == [Fraction(2, 3)]


def test_numbered_players_are_sorted_past_the_width_of_a_bitmask(saved):
    rows = [f"{k}|{k - 1},3" for k in range(99, 0, -1)] + [f"{k},1" for k in range(100)]
    game = cgt.read_game(saved("\n".join(["coalition,value", *rows])), missing="infeasible")
    assert (game.players, game([70, 71]), game([70, 72])) == (tuple(range(100)), 3, -np.inf)


def test_the_stored_list_opens():
    assert entries(cgt.read_game(Path(__file__).with_name("version_1") / "listed.json")) == EXPECTED


def test_the_command_solves_a_list(saved, capsys):
    assert main(["solve", str(saved(CLEAN))]) == 1
    assert "--missing infeasible" in capsys.readouterr().err
    assert main(["solve", str(saved(CLEAN)), "--missing", "infeasible", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["total"], answer["structure"]) == (22.5, [["A", "B"], ["C"]])
    assert main(["solve", str(saved(CLEAN)), "--missing", "infeasible", "--csv"]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["block"].tolist() == [1, 1, 2]


def test_the_command_finds_a_structure_that_beats_the_grand_coalition(saved, capsys):
    path = saved("route,cost\nA,10\nB,10\nC,10\nA+B,12\nA+B+C,29\n")
    assert main(["solve", str(path), "--missing", "infeasible", "-c", "structure", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["total"], answer["structure_total"]) == (29, 22)
    assert answer["structure"] == [["A", "B"], ["C"]]


def test_the_command_shares_nothing_until_the_structure_is_proved(saved, capsys):
    ring = [f"P{i},2" for i in range(31)] + [f"P{i}|P{(i + 1) % 31},3.5" for i in range(31)]
    command = ["solve", str(saved("\n".join(["route,cost", *ring]))), "--missing", "infeasible"]
    assert main([*command, "--time-limit", "0"]) == 1
    assert "raise --time-limit" in capsys.readouterr().err
    assert main([*command, "--time-limit", "inf", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["total"] == 15 * 3.5 + 2


@pytest.mark.parametrize("sign", ["-", " > ", "→"])
def test_routes_with_their_depot_are_not_read_as_one_player_each(tmp_path, sign):
    path = tmp_path / "routes.csv"
    text = "route,cost\n0_1_0,10\n0_2_0,10\n0_1_2_0,12\n"
    path.write_text(text.replace("_", sign), encoding="utf-8")
    with pytest.raises(cgt.GameError, match="joined_by="):
        cgt.read_game(path, missing="infeasible")


def test_coalitions_that_are_not_listed_may_be_unknown(saved):
    game = cgt.read_game(saved("coalition,cost\nA|B,12.5\nB|C,13\n"), missing="unknown")
    assert (game.players, game.kind, game(["B", "C"])) == (tuple("ABC"), "cost", 13)
    with pytest.raises(cgt.GameError):
        game(["A"])
    with pytest.raises(cgt.GameError, match="may be a total"):
        cgt.read_game(saved(CLEAN + "Total,55.5\n"), missing="unknown")


def test_most_players_need_not_be_able_to_go_alone(saved):
    routes = saved("route,cost\n1+2,10\n3+4,12\n2+3,7\n1+4,9\n1,8\n")
    best = cgt.optimal_structure(cgt.read_game(routes, missing="infeasible"))
    assert ({*best.structure}, best.welfare) == ({frozenset({2, 3}), frozenset({1, 4})}, 16)
