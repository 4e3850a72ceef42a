import pandas as pd
import pytest

import cgt

SEATS = "party,seats\nPVV,37\nGL+PvdA,25\nVVD,24\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, *arguments, name="seats.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return cgt.read_voting(tmp_path / name, *arguments, **options)

    return read_text


def described(game):
    return game.players, list(game.weights), game.quota


EXPECTED = (("PVV", "GL+PvdA", "VVD"), [37, 25, 24], 44)


@pytest.mark.parametrize(
    "text",
    [
        SEATS,
        SEATS + "Total,86\n",
        SEATS + "\nTotaal,\n",
        "Seats, 2023\nElected,2023\n\n" + SEATS,
        SEATS.replace(",", ";"),
        SEATS.replace("party,seats", "partij,zetels"),
        SEATS.replace("party,seats\n", ""),
        "#,seats,party,leader\n1,37,PVV,W\n2,25,GL+PvdA,T\n3,24,VVD,Y\n",
    ],
)
def test_seat_tables(read, text):
    assert described(read(text)) == EXPECTED


def test_other_formats(read, tmp_path):
    assert described(read('{"PVV": 37, "GL+PvdA": 25, "VVD": 24}', name="s.json")) == EXPECTED
    text = '{"players": ["PVV", "GL+PvdA", "VVD"], "weights": [37, 25, 24], "quota": 60}'
    assert described(read(text, name="s.json")) == (*EXPECTED[:2], 60)
    pd.DataFrame({"party": EXPECTED[0], "seats": EXPECTED[1]}).to_excel(tmp_path / "s.xlsx")
    assert described(cgt.read_voting(tmp_path / "s.xlsx")) == EXPECTED


def test_notation(read):
    assert described(cgt.read_voting("[9; 7,7,1]")) == ((0, 1, 2), [7, 7, 1], 9)
    assert described(read("# three voters\n[8: 7, 7, 1]\n")) == ((0, 1, 2), [7, 7, 1], 8)


def test_decimal_weights_are_exact(read):
    game = read("name;share\nA;0,1\nB;0,7\nC;0,2\n", "0.8")
    assert (game(["A", "B"]), game.quota) == (1, 0.8)


def test_rules_on_several_columns(read):
    text = "country,votes,population\nA,2,10\nB,1,80\nC,1,10\n"
    game = read(text, {"votes": 2}, share={"population": 0.5})
    assert game.to_vector(order="size").tolist() == [0, 0, 0, 0, 1, 0, 1, 1]
    assert read(text, {"members": 2}, share={"population": 0.5})(["B"]) == 0
    assert read(text, weight="population").quota == 51
    with pytest.raises(cgt.GameError, match="weight="):
        read(text)


@pytest.mark.parametrize(
    ("text", "quota", "message"),
    [
        (SEATS, 0.5, "share=0.5"),
        (SEATS + "Total,150\n", None, "row 5 gives a total of 150"),
        (SEATS + ",86\n", None, "row 5 has no name"),
        (SEATS + "VVD,1\n", None, "'VVD' is listed twice, in row 4 and row 5"),
        (SEATS + "D66,nine\n", None, "row 5: 'nine'"),
        (SEATS + "D66,-9\n", None, "row 5: a weight cannot be negative"),
        (SEATS.replace("party,seats\nPVV,37", "PVV,n/a"), None, "row 1: 'n/a'"),
        ("PVV,\nVVD,24\nD66,9\n", None, "row 1: the number is missing"),
        ("party,seats\n", None, "no voters"),
        ("[9: 7,7,1]", 8, "the quota is 9 already"),
    ],
)
def test_faults_are_named(read, text, quota, message):
    with pytest.raises(cgt.GameError, match=message):
        read(text, quota)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SEATS.replace("seats", "2023"), "headings or data"),
        (SEATS + "Total NL,86\n", "may be a total"),
        (SEATS + "All parties,86\n", "sum of other"),
        (SEATS + "Majority,44\n", "the rule and not a voter"),
    ],
)
def test_a_row_that_is_no_voter_is_not_counted(read, text, message):
    with pytest.raises(cgt.GameError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"weights": [3, 2, 2], "share": 0.7}',
        '{"weights": [3, 2, 2], "Quota": 4, "strict": true}',
        '{"0": 3, "1": 2, "2": 2, "quota": 5}',
    ],
)
def test_a_rule_stated_in_json_is_used(read, text):
    assert described(read(text, name="rule.json")) == ((0, 1, 2), [3, 2, 2], 5)


def test_a_stored_table_is_a_voting_game_too(tmp_path):
    game = cgt.games.weighted_voting([3, 2, 2], 5)
    cgt.write_game(cgt.Game.from_function(game, 3), tmp_path / "rule.json")
    assert list(cgt.banzhaf_index(cgt.read_voting(tmp_path / "rule.json"))) == [0.6, 0.2, 0.2]


@pytest.mark.parametrize("place", [0, 9])
def test_a_total_of_any_name_at_an_end_of_a_long_list_is_refused(tmp_path, place):
    rows = [f"state {k},{k}" for k in range(1, 10)]
    rows.insert(place, "EU9,45")
    (path := tmp_path / "votes.csv").write_text("\n".join(["state,votes", *rows]))
    with pytest.raises(cgt.GameError, match=r"\(EU9\) has the sum"):
        cgt.read_voting(path)


def test_a_word_before_every_weight_does_not_join_the_name(tmp_path):
    (path := tmp_path / "seats.csv").write_text("Reds,ca. 1\nBlues,ca. 1\nGreens,ca. 1\n")
    with pytest.raises(cgt.GameError):
        cgt.read_voting(path)


def table_of(rows):
    return "party,seats\n" + rows.replace("/", "\n") + "\n"


@pytest.mark.parametrize(
    ("rows", "row"),
    [
        ("A,40/B,15/C,10/Government total,65/D,38/E,7/F,12", 5),
        ("A,40/B,15/C,10/Government,65/D,38/E,7/F,12", 5),
        ("A,40/B,15/Coalition,55/D,38/E,7/F,12", 4),
        ("D,38/E,7/Government,65/A,40/B,15/C,10/F,12", 4),
        ("A,4/B,1/Subtotal left,5/D,2/E,3/F,3", 4),
        ("A,2/B,3/Left,5/D,4/E,6", 4),
        ("Left,5/A,2/B,3/D,4/E,4", 2),
        ("A,7/B,8/Others,3/D,1/E,2", 4),
        ("A,7/B,8/D,1/E,2/Others,3", 6),
        ("SPD,206/CDU,152/CSU,45/Union,197/Greens,118/FDP,92/AfD,83/Left,39/SSW,1", 5),
        ("A,40/D,38/B,15/E,7/Total (A and B) in office,55", 6),
        ("A,40.5/B,15.1/Regierung,55.6/D,38.2/E,7.1/F,12", 4),
        ("Council,100/A,45/B,15/C,40", 2),
        ("Council,100/Reds,50/Blues,30/Greens,20", 2),
        ("House,151/Reds,80/Blues,71", 2),
    ],
)
def test_a_subtotal_is_no_voter(read, rows, row):
    with pytest.raises(cgt.GameError, match=rf"row {row} .*skip=\[{row}\]"):
        read(table_of(rows))
    assert read(table_of(rows), skip=row).n == rows.count("/")


@pytest.mark.parametrize(
    "weights",
    [
        [4, 2, 1, 1],
        [6, 3, 2, 1],
        [8, 4, 2, 1, 1],
        [50, 30, 20],
        [30, 20, 10, 10, 5],
        [7, 8, 1, 2, 3, 8, 9],
        [206, 197, 118, 92, 83, 39, 1],
        [37, 25, 24, 20, 9, 7, 5, 5, 3, 3, 3, 3, 3, 2, 1],
        [10, 12, 10, 4, 12, 7, 4, 7, 29, 29, 12, 12, 7, 29, 4, 7, 4, 3, 13, 27, 12, 14, 7, 4, 27],
    ],
)
def test_weights_that_happen_to_add_up_are_read(read, weights):
    rows = "/".join(f"{chr(65 + k)}land,{weight}" for k, weight in enumerate(weights))
    assert list(read(table_of(rows)).weights) == weights


def test_a_total_vouches_for_weights_that_add_up(read):
    rows = "Ann,2/Bob,1/Cy,3/Di,4/Ed,4"
    assert read(table_of(rows), keep=4).n == read(table_of(rows + "/Total,14")).n == 5


@pytest.mark.parametrize("sign", ["=", " = ", ":", ": "])
def test_a_name_may_be_assigned_its_weight(read, sign):
    game = read(f"North{sign}9\nSouth West{sign}3\nEast{sign}8\n")
    assert described(game) == (("North", "South West", "East"), [9, 3, 8], 11)
    assert described(read("North=9, South West=3, East=8\n")) == described(game)


def test_a_name_may_hold_the_sign_that_assigns(read):
    rows = "k=1,40\nk=2,35\nk=3,20\n"
    assert described(read("party,seats\n" + rows)) == (("k=1", "k=2", "k=3"), [40, 35, 20], 48)
    with pytest.raises(cgt.GameError, match="separator="):
        read(rows)
    assert list(read("North=9,5\nSouth=3\nEast=8\n").weights) == [9.5, 3, 8]


def test_another_sign_before_the_weight_is_named_as_the_cause(read):
    text = "North|9\nSouth|3\nEast|8\n"
    assert read(text, separator="|").quota == 11
    with pytest.raises(cgt.GameError, match="a name and a number in one cell"):
        read(text)


WINNING = 'X,3,No\nY,2,No\nZ,1,No\n"X, Y",5,Yes\n"X, Z",4,Yes\n"Y, Z",3,No\n"X, Y, Z",6,Yes\n'


@pytest.mark.parametrize(("yes", "no"), [("Yes", "No"), ("TRUE", "FALSE"), ("Winning", "Losing")])
@pytest.mark.parametrize(
    ("heading", "value"), [("Winning", "Winning"), ("Winning", None), ("Passes?", "Passes?")]
)
def test_a_table_may_say_which_coalitions_win(tmp_path, yes, no, heading, value):
    rows = WINNING.replace("Yes", yes).replace("No", no)
    (path := tmp_path / "wins.csv").write_text(f"Coalition,Total Weight,{heading}\n{rows}")
    pd.read_csv(path).to_excel(tmp_path / "wins.xlsx", index=False)
    for file in (path, tmp_path / "wins.xlsx"):
        assert list(cgt.banzhaf_index(cgt.read_game(file, value=value))) == [0.6, 0.2, 0.2]
    path.write_text(path.read_text().replace(f"4,{yes}", "4,Maybe"))
    with pytest.raises(cgt.GameError, match="row 6: 'Maybe' is neither yes nor no"):
        cgt.read_game(path, value=value)


@pytest.mark.parametrize(("symbol", "kind"), [("v", "profit"), ("c", "cost")])
def test_worths_may_be_written_as_in_a_textbook(tmp_path, symbol, kind):
    (path := tmp_path / "game.txt").write_text(
        "".join(f"{symbol}({{{S}}}) = {worth}\n" for S, worth in [(1, 9), (2, 3), ("1, 2", 10.5)])
    )
    game = cgt.read_game(path)
    assert (game.players, game.kind, game([1, 2])) == ((1, 2), kind, 10.5)
