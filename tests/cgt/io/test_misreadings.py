"""Files that could pass for another game. Each is read rightly, or refused with a way out."""

import datetime
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import cgt

TAXI = (("A", "B"), "cost", [0, 6, 12, 14])
HOUSE = "party,seats/Reds,40/Blues,35/Greens,25"
SEATS = {"Reds": 40, "Blues": 35, "Greens": 25}
EEC = {"France": 4, "Germany": 4, "Italy": 4, "Belgium": 2, "Netherlands": 2, "Luxembourg": 1}
SIX = "/".join(f"{name},{votes}" for name, votes in EEC.items())


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        """Write text in which a slash ends a line, or rows of cells as a workbook."""
        if isinstance(content, str):
            (tmp_path / name).write_text(re.sub("(?<!#N)/", "\n", content) + "\n", "utf-8")
            return tmp_path / name
        book = openpyxl.Workbook()
        for row in content:
            book.active.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return write


def described(game):
    return game.players, game.kind, game.to_vector(order="bitmask").tolist()


def weights(game):
    return dict(zip(game.players, map(float, game.weights), strict=True))


def require_advice(read, path, place, advice, **options):
    """Require a refusal that names the place and the options, and return what those give."""
    with pytest.raises(cgt.GameError, match=place) as refusal:
        read(path, **options)
    for option, setting in advice.items():
        assert f"{option}={setting if option in ('skip', 'keep') else ''}" in str(refusal.value)
    return read(path, **options, **advice)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A,50/B,30/C,20", {"A": 50, "B": 30, "C": 20}),
        ("Reds,50/Blues,30/Greens,20", {"Reds": 50, "Blues": 30, "Greens": 20}),
        ("A,20/B,30/C,50", {"A": 20, "B": 30, "C": 50}),
        ("A,1/B,2/C,3/D,4", {"A": 1, "B": 2, "C": 3, "D": 4}),
        ("x,2/y,1/z,3", {"x": 2, "y": 1, "z": 3}),
        ("3M,4/Ford,2/Dow,1", {"3M": 4, "Ford": 2, "Dow": 1}),
        ("Details,Values/" + HOUSE.replace("party,seats", "partij,zetels"), SEATS),
        ("P1,4/P2,2/P3,1", {"P1": 4, "P2": 2, "P3": 1}),
        ("Party A,4/Party B,2/Party C,1", {"Party A": 4, "Party B": 2, "Party C": 1}),
        ("Reds,50/Blues,50", {"Reds": 50, "Blues": 50}),
        ("Reds,1/Blues,1/Greens,1", {"Reds": 1, "Blues": 1, "Greens": 1}),
        ("Greens,15/Blues,30/Reds,55", {"Greens": 15, "Blues": 30, "Reds": 55}),
        ("Majority holder,55/Fund,30/Staff,15", {"Majority holder": 55, "Fund": 30, "Staff": 15}),
        ("rank,holder,stake/1,A,55%/2,B,30%/3,C,15%", {"A": 55, "B": 30, "C": 15}),
        ("No.,holder,stake/1,A,55/2,B,30/2,C,30", {"A": 55, "B": 30, "C": 30}),
        ("1,Reds,40/2,Blues,35/3,Greens,25", SEATS),
        (
            "holder;%/Fund;20,5 %/Staff;29,5 %/State;50 %",
            {"Fund": 20.5, "Staff": 29.5, "State": 50},
        ),
        ("X,33.3%/Yb,33.3%/Z,33.3%", {"X": 33.3, "Yb": 33.3, "Z": 33.3}),
        ("id,weight/7,4/8,2/9,1", {7: 4, 8: 2, 9: 1}),
        ("1,4/2,2/3,1", {1: 4, 2: 2, 3: 1}),
        ("weight/4/2//1", {0: 4, 1: 2, 2: 1}),
        ("4,2,1", {0: 4, 1: 2, 2: 1}),
        ("Reds 40/Blues  35/Greens 25", SEATS),
        ("# " + HOUSE, SEATS),
        (HOUSE.replace("seats", "members"), SEATS),
        (HOUSE.replace("party,seats", "Partei,Sitze 2021"), SEATS),
        ("Election results, 2021/" + HOUSE, SEATS),
        ("Rows,3//" + HOUSE.replace("seats", "Sitze"), SEATS),
        ("Details,Values/" + HOUSE.replace("seats", "Sitze"), SEATS),
        (HOUSE + "/# Source: the Commission, 2021", SEATS),
        ("Seats, 2021//Reds;40,0/Blues;35,0/Greens;25,0", SEATS),
        ("Share holder,shares/Reds,40/Blues,35/Greens,25", SEATS),
        ("party,seats,since/Reds,40,1990/Blues,35,2001/Greens,25,1980", SEATS),
        ("party,seats,note/Reds,40,in office/Blues,35,/Greens,25,since 1980", SEATS),
        ('party,seats/"#Forward",30/#1,5/Reds,4', {"#Forward": 30, "#1": 5, "Reds": 4}),
        ("party\tseats/Reds\t950/Blues\t12.5", {"Reds": 950, "Blues": 12.5}),
    ],
)
def test_voters_that_need_no_option(file, text, expected):
    assert weights(cgt.read_voting(file(text))) == expected
    layout = cgt.sniff(file(text), voters=True)
    assert weights(cgt.read_voting(file(text), layout=layout)) == expected


@pytest.mark.parametrize(
    "row",
    [
        "maj,51",
        "Needed for majority,51",
        "Two-thirds majority,67",
        "Source: the Commission, 2021",
        "Commission,2021",
        "Turnout:,7",
        "Two thirds,67",
        "Half,50",
        "Chamber,100",
        "Σ,100",
        "Chamber,101",
        "Total members,101",
        "Total seats in the chamber,150",
        "Provisional figures",
        "party,seats",
        "# Yellows,5",
    ],
)
def test_a_last_row_that_is_no_voter(file, row):
    game = require_advice(cgt.read_voting, file(f"{HOUSE}/{row}"), "row 5", {"skip": [5]})
    assert weights(game) == SEATS


@pytest.mark.parametrize(
    ("text", "place", "advice", "expected"),
    [
        (SIX + "/EEC,17", "row 7", {"skip": [7]}, EEC),
        ("EEC,17/" + SIX, "row 1", {"skip": [1]}, EEC),
        (HOUSE + "/Total,100/maj,51", "row 6", {"skip": [6]}, SEATS),
        (HOUSE + "/Total,5", "row 5", {"keep": [5]}, SEATS | {"Total": 5}),
        (HOUSE + "/Yellows,51", "row 5", {"keep": [5]}, SEATS | {"Yellows": 51}),
        (HOUSE + "/#Forward,30", "row 5", {"keep": [5]}, SEATS | {"#Forward": 30}),
        (
            "#Forward,30/Reds,40/Blues,35",
            "row 1",
            {"keep": [1]},
            {"#Forward": 30, "Reds": 40, "Blues": 35},
        ),
        (
            "a1,45.4/b,30.3/c,24.4/EU,100",
            "row 4",
            {"skip": [4]},
            {"a1": 45.4, "b": 30.3, "c": 24.4},
        ),
        ("Seats,100/" + HOUSE, "row 1", {"skip": [1]}, SEATS),
        ("Reds,40/party,seats/Blues,35/Greens,25", "row 1", {"keep": [1]}, SEATS),
        (HOUSE.replace("seats", "2021"), "row 1", {"header": 1}, SEATS),
        (HOUSE.replace("party,seats", "Partei,2021"), "row 1", {"header": 1}, SEATS),
        (HOUSE.replace("party,seats", "Partei,sitze"), "row 1", {"header": 1}, SEATS),
        (HOUSE.replace("/", "/(name),(number)/", 1), "row 2", {"skip": [2]}, SEATS),
        (
            "party,seats,votes/A,10,5000*/B,8,6000",
            "'votes'",
            {"weight": "seats"},
            {"A": 10, "B": 8},
        ),
        ("A\t950/B\t12.500", "row 2", {"decimal": ","}, {"A": 950, "B": 12500}),
        ("A;950/B;12.500", "row 2", {"decimal": "."}, {"A": 950, "B": 12.5}),
        ("party,seats,before/A,4,3/B,2,new", "row 2", {"ignore": ["before"]}, {"A": 4, "B": 2}),
    ],
)
def test_voters_that_an_option_settles(file, text, place, advice, expected):
    assert weights(require_advice(cgt.read_voting, file(text), place, advice)) == expected


def test_advice_adds_to_the_rows_skipped_so_far(file):
    path = file(SIX + "/EEC,17/To pass,12")
    with pytest.raises(cgt.GameError, match=r"skip=\[7\]"):
        cgt.read_voting(path)
    path = file(HOUSE + "/Chamber,100/maj,51")
    with pytest.raises(cgt.GameError, match=r"skip=\[6, 5\]"):
        cgt.read_voting(path, skip=6)
    assert weights(cgt.read_voting(path, skip=[6, 5])) == SEATS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("party,MPs/Reds,411[a]/Blues,121/Greens,72", r"row 2: '411\[a\]'"),
        ("party,Sitze/Reds,many/Blues,121/Greens,72", "row 2: 'many'"),
        ("party,seats/Reds,no seats/Blues,121/Greens,72", "row 2: 'no seats'"),
        ("Partei,Sitze/Reds,Many/Blues,121/Greens,72", "row 2: 'Many'"),
        ("Reds,many,in/Blues,121,out/Greens,72,out", "row 1: 'many'"),
        ("Reds,ca. 411/Blues,121/Greens,72", "row 1: 'ca. 411'"),
        ("Reds,40 seats/Blues,121/Greens,72", "row 1: '40 seats'"),
        ("party,seats,votes/A,10*,5000/B,8*,6000", "weight="),
        ("party,seats,votes/A,,5000/B,,6000", "weight="),
        ("party,Sitze,Stimmen/A,10*,5000/B,8*,6000", "weight="),
        ("rank,holder,stake/1,A,large/2,B,small", "weight="),
        ("1,411[a]/2,121/3,72", "row 1"),
        ("A,45,5/B,30,2/C,24,3", "comma"),
        ("45,5/30,2/24,3", "comma"),
        ("party,seats/A,45,5/B,30/C,24,5", "row 2 has a cell"),
        ("holder,stake/A,30%/B,10%/C,5%", "sum to 45"),
        ("holder,stake (%)/A,30/B,10/C,5", "sum to 45"),
        ("holder,stake/A,30%/B,10%/C,5%/Total,45%", "sum to 45"),
        ("holder,stake/A,50%/B,30%/C,19%", "sum to 99"),
        ("holder,stake/A,55%/B,0.3/C,15%", "sum to 70.3"),
        ("party,seats/Reds,4/Pinks,3/Left,7/Blues,5/Greys,1/Right,6", "row 4 .Left"),
        ("party,seats/Reds,4/#N/A,3/Blues,2", "row 3"),
        ("party,seats/Reds,4/#REF!,3/Blues,2", "row 3"),
        ('party,seats,note/Reds,4,"new/Blues,3,/Greens,2,', "row 2 opens a quote"),
        ('party,seats,note/Reds,4,old/Blues,3,"/Greens,2,"', "row 3 opens a quote"),
        ("[1500: 1,200 950 800]", "1,200"),
    ],
)
def test_voters_that_must_be_mended(file, text, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.read_voting(file(text))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("# A,B,cost/1,0,6/0,1,12/1,1,14", {}),
        ("# by Ann, in May/#A,B,cost/1,0,6/0,1,12/1,1,14", {}),
        ("# A,B,Kosten/1,0,6/0,1,12/1,1,14", {"kind": "cost"}),
        ("id,coalition,amount/1,A,6/2,B,12/3,A+B,14", {"kind": "cost"}),
        ("id,S,amount/1,A,6/2,B,12/3,A+B,14", {"kind": "cost"}),
        ("1,A,6/2,B,12/3,A+B,14", {"kind": "cost"}),
        ("# two riders, one taxi/A,6/B,12/A+B,14", {"kind": "cost"}),
        (",A,B,cost/0,1,0,6/1,0,1,12/2,1,1,14", {}),
        ("id,A,B,cost/0,1,0,6/1,0,1,12/2,1,1,14", {"default": 0}),
        ("coalition,cost,cost centre/A,6,x/B,12,y/A+B,14,z", {}),
        ("coalition,cost/A,6/# B,11/B,12/A+B,14", {}),
        ("S,amount/A,6/B,12/A+B,14", {"kind": "cost"}),
        ("# A,B,cost/# by Ann/1,0,6/0,1,12/1,1,14", {}),
        ('"","x"/"1",6/"2",12/"3",14', {"order": "size", "players": "AB", "kind": "cost"}),
        ("cost,note/6,a/12,b/14,c", {"order": "size", "players": "AB"}),
        ("mask,cost/3,14/1,6/2,12", {"order": "bitmask", "players": "AB"}),
        (",cost/0,0/2,12/1,6/3,14", {"order": "bitmask", "players": "AB"}),
        ("mask,cost/3,14/1,6", {"order": "bitmask", "players": "AB", "default": 12}),
        ("cost//6//12/14/", {"order": "size", "players": "AB"}),
        ("cost/6.000 12.000 14.000", {"order": "size", "players": "AB"}),
        ("Report//6/12/14", {"order": "size", "players": "AB", "kind": "cost"}),
        ("cost/6,12,14", {"order": "size", "players": "AB"}),
    ],
)
def test_games_that_are_read(file, text, options):
    assert described(cgt.read_game(file(text), **options)) == TAXI
    assert described(cgt.read_game(file(text), layout=cgt.sniff(file(text), **options))) == TAXI


@pytest.mark.parametrize("delimiter", [",", " ", "\t", ";"])
def test_what_savetxt_writes(tmp_path, delimiter):
    rows, header = [[1, 0, 6], [0, 1, 12], [1, 1, 14]], delimiter.join(["A", "B", "cost"])
    np.savetxt(tmp_path / "game.txt", rows, delimiter=delimiter, header=header)
    assert described(cgt.read_game(tmp_path / "game.txt")) == TAXI


def test_a_column_of_bitmasks(file):
    path = file("mask,value/1,1/2,2/4,4/3,6/5,7/6,8/7,15")
    game = require_advice(cgt.read_game, path, "'mask'", {"order": "bitmask"})
    assert list(cgt.shapley_value(game)) == pytest.approx([23 / 6, 29 / 6, 19 / 3])
    path = file("1,1/2,2/4,4/3,6/5,7/6,8/7,15")
    same = require_advice(cgt.read_game, path, "position", {"separator": ","}, order="bitmask")
    assert described(same) == described(game)


@pytest.mark.parametrize(
    ("text", "options", "place", "advice"),
    [
        ("coalition,cost after savings/A,6/B,12/A+B,14", {}, "savings", {"kind": "cost"}),
        ("coalition,value at risk/A,6/B,12/A+B,14", {}, "risk", {"kind": "cost"}),
        ("Cost of each coalition//A,6/B,12/A+B,14", {}, "Cost of", {"kind": "cost"}),
        ("# costs in euros/A,6/B,12/A+B,14", {}, "costs in", {"kind": "cost"}),
        ("A cost game/coalition,value/A,6/B,12/A+B,14", {}, "cost game", {"kind": "cost"}),
        ("Cost of each coalition/A,6/B,12/A+B,14", {"skip": [1]}, "Cost of", {"kind": "cost"}),
        ("cost = [6 12 14];", {"order": "size", "players": "AB"}, "cost", {"kind": "cost"}),
        ("coalition,cost/A,6/B,12/A+B,14/Total,32", {}, "row 5", {"skip": [5]}),
        ("# coalition,Kosten/A,6/B,12/A+B,14", {}, "Kosten", {"kind": "cost"}),
        ("# S,price/A,6/B,12/A+B,14", {}, "price", {"kind": "cost"}),
        ("coalition,cost/A,6/B,12/A+B,14/Source: Bo, 2021", {}, "row 5", {"skip": [5]}),
        ("A,B,cost,ok/1,0,6,1/1,1,14,1", {"default": 12}, "'ok'", {"ignore": ["ok"]}),
        ("coalition,cost/A,6/A+B,14/#B,11", {"default": 12}, "row 4", {"skip": [4]}),
        ("coalition,cost/A,6/B,12", {"default": 14, "joined_by": "+"}, "grand", {"players": "AB"}),
        (
            "S,year,Kosten/A,2020,6/B,2020,12/AB,2020,14",
            {"kind": "cost", "coalition": "S"},
            "'year'",
            {"value": "Kosten"},
        ),
        ("note,A,B,cost/ok,1,0,6/ok,1,1,14", {"default": 12}, "'note'", {"ignore": ["note"]}),
    ],
)
def test_games_that_an_option_settles(file, text, options, place, advice):
    assert described(require_advice(cgt.read_game, file(text), place, advice, **options)) == TAXI


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S,cost/A+B,14/A,6/B,12", {"order": "size"}, "'S'"),
        ("id,coalition,amount/1,A,$6/2,B,$12/3,A+B,$14", {"kind": "cost"}, r"row 2: '\$6'"),
        ("id,coalition,amount/1,A,EUR 6/2,B,EUR 12/3,A+B,EUR 14", {"kind": "cost"}, "row 2"),
        ("coalition,cost,note/A,1,200/B,950,estimate/A+B,1,900", {}, "row 2 has a cell"),
        ("coalition,cost,note/A,1,200/B,1,300/A+B,1,900", {}, "row 2 has a cell"),
        ("coalition,cost,author/A,950,Ann/B,1,200.50/A+B,990", {}, "row 3 has a cell"),
        ("A,1,200/B,950/A+B,1,900", {}, "row 2"),
        ("A+B,6/A+C,12/Grand coalition,14", {"default": 0}, "row 3 names 'Grand coalition'"),
        ("A+B,6/A+c,12/A+B+C,14", {"default": 0}, "grand coalition"),
        ("A,B,C,cost/1,0,Y,6/0,1,N,12/1,1,Y,14", {"default": 0}, "'C'"),
        ("coalition,cost/A,6/#B,12/#B|A,14", {}, "row 3"),
        ("coalition,cost/1,6/2,12/01-Feb,14", {"default": 0}, "row 4"),
        ("0/1//3/4/5/6/7", {"order": "size"}, "row 3"),
        ("1/2//4/5/6/7", {"order": "size"}, "row 3"),
        ("0,1,2,,4,5,6,7", {"order": "size"}, "entry 4"),
        ("0;1;;3", {"order": "size"}, "entry 3"),
        (",value/2,5/0,1/1,2", {"order": "size"}, "column 1"),
        ("bits,value/01,1/11,5/10,2", {"order": "size"}, "bits"),
    ],
)
def test_games_that_must_be_mended(file, text, options, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.read_game(file(text), **options)


def test_a_missing_coalition_is_told_as_from_dict_tells_it(file):
    with pytest.raises(cgt.GameError) as from_dict:
        cgt.Game.from_dict({"A": 6, ("A", "B"): 14})
    with pytest.raises(cgt.GameError, match=re.escape(str(from_dict.value))):
        cgt.read_game(file("A,6/A+B,14"))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([["coalition", "cost"], ["A", 6], ["=A9", "=B9"], ["=A9", "=B9"]], {}, "row 3.*no saved"),
        ([["cost"], [6], ["=A2*2"], ["=A2+8"]], {"order": "size"}, "row 3.*no saved"),
        ([["coalition", "cost"], ["A|B", 6], ["#N/A", 1]], {"default": 0}, "row 3"),
        ([["coalition", "cost"], ["#REF!", 1]], {}, "row 2"),
        ([[1, 6], [2, 12], [datetime.date(2024, 1, 2), 14]], {"default": 0}, "row 3"),
        ([[0], [1], [None], [3]], {"order": "size"}, "row 3"),
        ([[0, 1, None, 3]], {"order": "size"}, "entry 3"),
        ([["A", 950], ["B", "12.500"], ["A|B", 990]], {}, "decimal="),
    ],
)
def test_workbooks_that_must_be_mended(file, rows, options, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.read_game(file(rows), **options)


@pytest.mark.parametrize("result", [14, 0])
def test_a_formula_counts_only_once_it_is_computed(file, tmp_path, result):
    path = file([["coalition", "cost"], ["A", 6], ["B", 12], ["A|B", "=B2+8"]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % result, old.read(name)))
    if result:
        assert described(cgt.read_game(tmp_path / "saved.xlsx")) == TAXI
    else:
        with pytest.raises(cgt.GameError, match="no saved result"):
            cgt.read_game(tmp_path / "saved.xlsx")


def test_a_hidden_sheet_is_read_only_by_name(file):
    path = file([["Partei", "Sitze"], *SEATS.items()])
    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()))
    old = book.create_sheet("old")
    old.sheet_state = "hidden"
    for row in [("party", "seats"), *EEC.items()]:
        old.append(row)
    book.save(path)
    assert weights(cgt.read_voting(path)) == SEATS
    assert weights(cgt.read_voting(path, sheet="old")) == EEC


def test_percentages_in_a_workbook_must_reach_a_hundred(file):
    path = file([["holder", "stake"], ["A", 0.3], ["B", 0.1], ["C", 0.05]])
    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()))
    for cell in book.active["B"]:
        cell.number_format = "0%"
    book.save(path)
    with pytest.raises(cgt.GameError, match="sum to 45"):
        cgt.read_voting(path)


def test_json_columns_of_voters(file):
    document = {"players": list(SEATS), "votes": [9, 8, 7], "seats": list(SEATS.values())}
    path = file(json.dumps(document), "seats.json")
    assert weights(require_advice(cgt.read_voting, path, "'votes'", {"weight": "seats"})) == SEATS


def test_json_records_beside_other_keys(file):
    records = [{"members": m, "cost": c} for m, c in [(["A"], 6), (["B"], 12), (["A", "B"], 14)]]
    document = {"tags": ["taxi"], "about": {"year": 2020}, "rows": records}
    path = file(json.dumps(document), "game.json")
    assert described(cgt.read_game(path, coalition="members")) == TAXI
    path = file(json.dumps(document | {"old": records[:1]}), "game.json")
    assert described(require_advice(cgt.read_game, path, "'old'", {"sheet": "rows"})) == TAXI


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"Reds": 40, "Blues": [35], "Greens": 25}, "entry 2"),
        ({"weights": SEATS, "threshold": 60}, "threshold"),
        (SEATS | {"chamber": 100}, "entry 4"),
    ],
)
def test_json_voters_that_must_be_mended(file, document, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.read_voting(file(json.dumps(document), "seats.json"))


@pytest.mark.parametrize("worths", [[0, 1, np.nan, 3], [0, 1, 2, np.nan]])
def test_a_gap_in_a_series_shifts_nothing(worths):
    with pytest.raises(cgt.GameError, match="missing"):
        cgt.Game.from_frame(pd.Series(worths), order="size")


def test_matlabs_own_variables_are_no_worths(tmp_path):
    savemat(tmp_path / "game.mat", {"xxfunction_workspacexx": np.arange(8, dtype=np.uint8)})
    data = (tmp_path / "game.mat").read_bytes()
    (tmp_path / "game.mat").write_bytes(
        data.replace(b"xxfunction_workspacexx", b"__function_workspace__")
    )
    with pytest.raises(cgt.GameError, match=r"the file has \[\]"):
        cgt.read_game(tmp_path / "game.mat", order="size")


@pytest.mark.parametrize("players", [[-1], [-1, 1], [-2, -1, 12]])
def test_negative_labels_keep_their_sign(tmp_path, players):
    cgt.write_game(cgt.Game.from_function(len, players), tmp_path / "game.csv")
    assert list(cgt.read_game(tmp_path / "game.csv").players) == players
