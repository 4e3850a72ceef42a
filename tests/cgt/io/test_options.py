"""Each option of a reader changes what is read, or is refused."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import cgt
from cgt.io.layout import FIELDS

COSTS = pd.DataFrame({"coalition": ["A", "B", "A+B"], "cost": [6, 12, 14.5]})
MARKS = pd.DataFrame({"A": [1, 0, 1], "B": [0, 1, 1], "cost": [6, 12, 14.5]})
SEATS = pd.DataFrame({"party": ["Reds", "Blues", "Greens"], "seats": [40, 35.5, 24.5]})
VECTOR = {"order": "size", "kind": "cost"}
ELECTIONS = "election,party,seats\n2017,A,60\n2017,B,40\n2021,C,45\n2021,D,55\n"

# Each contradicts every source below.
CONTRARY = {
    "encoding": "utf-16",
    "sheet": "elsewhere",
    "separator": "~",
    "header": 2,
    "skip": [99],
    "keep": [99],
    "by": "year",
    "value": "other",
    "weight": "other",
    "coalition": "other",
    "name": "other",
    "joined_by": "~",
    "kind": "profit",
    "order": "dictionary",
    "players": ["X", "Y", "Z"],
    "ignore": ["other"],
}


def described(game):
    return game.players, game.kind, game.to_vector(order="bitmask").tolist()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("options"), {}

    def add(name, write, read=cgt.read_game, **options):
        write(folder / name)
        found[name] = lambda **more: read(folder / name, **options | more)

    for stem, frame, read in [
        ("costs", COSTS, cgt.read_game),
        ("marks", MARKS, cgt.read_game),
        ("seats", SEATS, cgt.read_voting),
    ]:
        add(f"{stem}.csv", lambda path, f=frame: f.to_csv(path, index=False), read)
        add(f"{stem}.xlsx", lambda path, f=frame: f.to_excel(path, index=False), read)
        add(f"{stem}.json", lambda path, f=frame: f.to_json(path, orient="records"), read)
    add("vector.txt", lambda path: path.write_text("6\n12\n14.5\n"), **VECTOR)
    add("vector.json", lambda path: path.write_text(json.dumps([6, 12, 14.5])), **VECTOR)
    add("vector.mat", lambda path: savemat(path, {"v": np.array([6, 12, 14.5])}), **VECTOR)
    add("table.json", lambda path: cgt.write_game(cgt.Game.from_frame(COSTS), path))
    add("airport.json", lambda path: cgt.write_game(cgt.games.airport([6, 12]), path))
    add("rule.txt", lambda path: path.write_text("[4: 3, 2, 1]"), cgt.read_voting)
    found["frame"] = lambda **options: cgt.Game.from_frame(COSTS, **options)
    found["lists"] = lambda **options: cgt.Game.from_frame(
        COSTS.assign(coalition=[["A"], ["B"], ["A", "B"]]), **options
    )
    return found


def test_every_option_is_tried():
    assert {*FIELDS} == {*CONTRARY, "decimal", "default", "missing"}


@pytest.mark.parametrize("option", CONTRARY)
def test_no_option_is_ignored(sources, option):
    ignored = []
    for name, read in sources.items():
        plain = described(read())
        with suppress(cgt.GameError):
            ignored += [name] * (described(read(**{option: CONTRARY[option]})) == plain)
    # A list of bare numbers agrees with any separator, and takes its heading from value=.
    assert ignored == {"separator": ["vector.txt"], "value": ["vector.json"]}.get(option, [])


@pytest.mark.parametrize("option", [{"default": 0}, {"missing": "infeasible"}])
@pytest.mark.parametrize("name", ["seats.csv", "vector.txt", "table.json", "airport.json"])
def test_what_a_gap_means_is_refused_where_there_can_be_none(sources, name, option):
    with pytest.raises(cgt.GameError, match="does not apply"):
        sources[name](**option)


def test_several_elections_are_several_games(tmp_path):
    (path := tmp_path / "elections.csv").write_text(ELECTIONS)
    with pytest.raises(cgt.GameError, match=r"read_games\(path, by='election', voters=True\)"):
        cgt.read_voting(path, by="election", weight="seats")
    for options in [{}, {"weight": "seats"}, {"voters": True}]:
        games = cgt.read_games(path, by="election", **options)
        powers = {year: cgt.banzhaf_index(game).to_dict() for year, game in games.items()}
        assert powers == {2017: {"A": 1, "B": 0}, 2021: {"C": 0, "D": 1}}
    assert cgt.read_games(path, by="election", share=2 / 3)[2017].quota == 67
    path.write_text(ELECTIONS + "2021,Total,101\n")
    with pytest.raises(cgt.GameError, match="election 2021: row 6 gives a total of 101"):
        cgt.read_games(path, by="election")
    path.write_text(ELECTIONS + "n/a,E,5\n")
    with pytest.raises(cgt.GameError, match="row 6 has 'n/a' under 'election'"):
        cgt.read_games(path, by="election")
    with pytest.raises(cgt.GameError, match="goes with a list of voters"):
        cgt.read_games(path, by="election", voters=False, quota=3)


def test_a_column_of_weights_that_no_rule_uses_is_refused(tmp_path):
    (path := tmp_path / "states.csv").write_text("state,votes,people\nA,2,10\nB,1,80\nC,1,10\n")
    assert cgt.read_voting(path, {"votes": 3}, weight="Votes").quota == 3
    with pytest.raises(cgt.GameError, match="weight= does not apply"):
        cgt.read_voting(path, {"votes": 3}, weight="people")
