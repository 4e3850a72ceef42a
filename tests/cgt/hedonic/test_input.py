import io
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cgt
from cgt import hedonic

MATRIX = [[0, 2, -1], [0.5, 0, 0], [0, 3, 0]]
NESTED = {"A": {"B": 2, "C": -1}, "B": {"A": 0.5}, "C": {"B": 3}}
FRAME = pd.DataFrame(MATRIX, index=list("ABC"), columns=list("ABC"))
GAME = hedonic.additive(FRAME)


@pytest.mark.parametrize(
    "values",
    [
        MATRIX,
        NESTED,
        sparse.csr_array(MATRIX),
        FRAME.loc[list("CAB"), list("BCA")],
        FRAME.mask(np.eye(3, dtype=bool)),
        FRAME.mask(np.eye(3, dtype=bool)).convert_dtypes(),
        nx.from_pandas_adjacency(FRAME, nx.DiGraph),
    ],
)
def test_every_form_of_values_gives_the_same_game(values):
    game = hedonic.additive(values, players="ABC")
    assert [[game.utility(i, {i, j}) for j in "ABC"] for i in "ABC"] == MATRIX


def test_an_undirected_edge_counts_for_both_ends_and_a_loop_once():
    game = hedonic.fractional(nx.MultiGraph([(0, 1), (0, 1), (1, 1)]))
    assert (game.utility(0, [0, 1]), game.utility(1, [0, 1])) == (1, 1.5)
    assert hedonic.additive(nx.empty_graph(2)).utility(0, [0, 1]) == 0


def test_numbered_players_survive_a_csv_file():
    frame = pd.read_csv(io.StringIO("id,7,3\n7,,2\n3,-1,\n"), index_col=0)
    assert hedonic.additive(frame).utility(3, [3, 7]) == -1
    assert hedonic.additive(frame.set_axis([7.0, 3.0], axis=1)).utility(3, [3, 7]) == -1


def test_the_values_are_copied():
    values = np.array(MATRIX)
    game = hedonic.additive(values)
    values[0, 1] = 9
    assert game.utility(0, [0, 1]) == 2


def test_a_ranking_tells_ties_from_blocks_and_labels():
    a, b = (0, "a"), (0, "b")
    game = hedonic.from_rankings({a: [[a, b], a], b: [[{a, b}, b]]})
    assert [game.utility(*ask) for ask in [(a, [a, b]), (a, a), (b, [a, b]), (b, b)]] == [
        2,
        1,
        1,
        1,
    ]


def test_a_function_gets_blocks_in_player_order():
    asked = set()
    hedonic.stable_partition(
        hedonic.from_function(lambda i, S: asked.add(S) or len(S), "BA"), "nash"
    )
    assert asked == {("A",), ("B",), ("B", "A")}


def test_a_partition_may_name_each_players_block():
    assert hedonic.is_stable(GAME, {"A": 1, "B": 1, "C": 2}, "nash").witness == ("C", {"A", "B"})


def rate_with(utility):
    return hedonic.stable_partitions(hedonic.from_function(utility, "AB"), "nash")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hedonic.additive([[0, 1]]), "square matrix"),
        (lambda: hedonic.additive([[0, 1], [1]]), "rows of one length"),
        (lambda: hedonic.additive([[0, math.nan], [1, 0]]), "what player 0 gets from 1 is nan"),
        (lambda: hedonic.additive(np.ma.masked_equal([[0, 9], [1, 0]], 9)), "mask"),
        (lambda: hedonic.additive(MATRIX, players="AB"), "3 rows, and there are 2 players"),
        (lambda: hedonic.additive(FRAME[["A", "B"]]), "no column for 'C'"),
        (lambda: hedonic.additive(FRAME.reset_index()), "put the names in the index"),
        (lambda: hedonic.additive(FRAME.replace(3, np.nan)), "'C' gets from 'B' is blank.*fillna"),
        (lambda: hedonic.additive(FRAME[:2]), "no row for 'C'.*a row of zeros"),
        (lambda: hedonic.additive(FRAME[:2], players="ABC"), "no row for 'C'.*a row of zeros"),
        (lambda: hedonic.additive(FRAME, players="AB"), "unknown player 'C': mend or drop"),
        (lambda: hedonic.additive("form.csv"), r"read_csv\('form.csv'\)"),
        (lambda: hedonic.additive({"A": [1, 2]}), "to a mapping"),
        (lambda: hedonic.additive({"A": {"B": "x"}}), "what player 'A' gets from 'B'"),
        (lambda: hedonic.additive(NESTED, players="AB"), "unknown player 'C'.*add it to players="),
        (lambda: hedonic.from_rankings({"A": [("A", "B")]}), "'B'.*Give every player a ranking"),
        (
            lambda: hedonic.from_rankings({"A": [("B", "C")], "B": [], "C": []}),
            "which leaves it out",
        ),
        (lambda: hedonic.from_rankings({"A": ["A", ("A",)]}), r"ranks \{A\} twice"),
        (lambda: hedonic.from_rankings({"A": ["A", "B"], "B": []}), r"themself.*\('A',\)"),
        (lambda: hedonic.from_rankings({0: [1, 0], 1: []}), "0 names themself"),
        (lambda: hedonic.from_rankings({"A": {"A"}}), "must list blocks, best first"),
        (lambda: hedonic.from_rankings([["A"]]), "takes a mapping"),
        (lambda: hedonic.from_function(3, "AB"), "takes a function"),
        (lambda: rate_with(lambda i, S: None), r"the utility of player 'A' in \{A\} is None"),
        (lambda: rate_with(lambda i, S: S[1]), r"raised IndexError.* on player 'A' in \{A\}"),
        (lambda: GAME.utility("A", "B"), "is not in the block"),
        (lambda: hedonic.is_stable(GAME, ["A", "B"], "nash"), r"leaves out \{C\}"),
        (lambda: hedonic.is_stable(GAME, {0: ["A", "B"], 1: ["C"]}, "nash"), "a list of them"),
        (lambda: hedonic.is_stable(GAME, pd.DataFrame({"team": [0, 0, 1]}), "nash"), "index_col"),
        (lambda: hedonic.is_stable(GAME, ["A", "B", "C"], "Nash"), "concept must be one of"),
        (lambda: hedonic.is_stable(GAME, ["A", "B", "C"], "nash", sizes=(2, 3)), "not within"),
        (lambda: hedonic.optimal_partition(GAME, sizes=[1, 1, 1]), "one size or a pair"),
        (lambda: hedonic.optimal_partition(GAME, sizes=2), "blocks of 2: widen"),
        (lambda: hedonic.optimal_partition(GAME, sizes=1.5), "sizes must be a positive integer"),
        (lambda: hedonic.optimal_partition(GAME, sizes=(3, 2)), "at least 3"),
        (lambda: hedonic.optimal_partition(GAME, sizes=(2, 2)), "cannot be split"),
        (lambda: hedonic.optimal_partition(MATRIX), "expected a hedonic game"),
        (lambda: hedonic.stable_partition(GAME, "nash", time_limit=-1), "time_limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(cgt.GameError, match=message):
        call()


CLASS = [f"S{k:02}" for k in range(1, 31)]
SURVEY = pd.DataFrame(
    [(i, j, value) for i, row in NESTED.items() for j, value in row.items()],
    columns=["who", "whom", "score"],
)


@pytest.mark.parametrize(
    "frame",
    [
        SURVEY,
        SURVEY.astype({"who": "category"}).convert_dtypes(),
        FRAME.stack().rename_axis(["who", "whom"]).reset_index(name="score"),
        SURVEY.set_axis(["Who", "Whom ", "score"], axis=1).assign(day=1).iloc[:, ::-1],
    ],
)
def test_a_survey_has_a_row_for_each_pair(frame):
    game = hedonic.additive(frame)
    assert [[game.utility(i, {i, j}) for j in "ABC"] for i in "ABC"] == MATRIX


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (SURVEY.replace(3, np.nan), r"\['C', 'B', nan\] has a blank cell"),
        (pd.concat([SURVEY, SURVEY.assign(score=7)]), r"\['A', 'B', 7.0\] scores a pair again"),
        (SURVEY.assign(whom=list("BAAB")), r"\['A', 'A', -1.0\] has a player who names themself"),
        (SURVEY.assign(whom=list("BAAB")).astype("category"), "names themself"),
        (SURVEY.assign(whom=list("BBAB")), "named someone twice"),
        (SURVEY.replace("C", None).convert_dtypes(), "has a blank cell"),
        (SURVEY.assign(score="good"), "what player 'A' gets from 'B'"),
        (pd.concat([SURVEY, SURVEY]), r"\['A', 'B', 2.0\] scores a pair again"),
        (SURVEY.set_axis(["whom", "who", "rating"], axis=1), "name the columns who, whom and"),
        (pd.DataFrame({"1st": [2, 3, 1], "2nd": [3, 1, 2], "3rd": 1}, [1, 2, 3]), "cannot tell"),
        (pd.DataFrame({"id": [1, 2], "1": [0, 1], "2": [2, 0]}), "names in the index"),
        (SURVEY.replace("C", " "), "has a blank cell"),
        (SURVEY.assign(whom=["-", "B;C", "A", "B"]), "unknown player '-', 'B;C': .*players="),
        (pd.DataFrame({"who": [1, 2], "whom": ["2", "1"], "score": 1}), r"'2' \(is it 2\?\)"),
        (pd.DataFrame({"name": ["A", "B"], "A": [0, 1], "B": [2, 0]}), "names in the index"),
    ],
)
def test_an_unclear_survey_is_refused(frame, message):
    with pytest.raises(cgt.GameError, match=message):
        hedonic.additive(frame)


@pytest.mark.parametrize(
    ("names", "slip"),
    [
        *((CLASS, slip) for slip in ("s01", "S02 ", "S3", "S 04")),
        *((["José", "Maria", "John"], slip) for slip in ("Jose", "Jonh", "Marai", "MARIA")),
        ([1, 2, 3], "2"),
    ],
)
def test_a_misspelt_name_is_not_one_more_player(names, slip):
    rows = [(i, j, 1) for i in names for j in names if i != j] + [(names[-2], slip, 1)]
    nested = {i: {j: value for who, j, value in rows if who == i} for i in names}
    for values in (nested, pd.DataFrame(rows, columns=SURVEY.columns)):
        with pytest.raises(cgt.GameError, match=f"{slip!r} look like two|unknown player {slip!r}"):
            hedonic.additive(values)
        assert hedonic.additive(values, players=[*names, slip]).n == len(names) + 1


def test_all_unknown_names_come_at_once_with_the_likely_player():
    with pytest.raises(cgt.UnknownPlayerError) as caught:
        scores = {"Anna Berg": {"hanna berg": 1, "Jose\u0301": 2, "Xu": 3}}
        hedonic.additive(scores, players=["Anna Berg", "Hanna Berg", "José"])
    assert (
        r"'hanna berg' (is it 'Hanna Berg'?), 'Jose\u0301' with a separate accent (is it 'José'?), "
        "'Xu':" in str(caught.value)
    )


def test_lists_of_partners_are_refused_for_larger_teams():
    game = hedonic.from_rankings({i: [(i + 1) % 6, (i + 2) % 6] for i in range(6)})
    with pytest.raises(cgt.GameError, match=r"nobody ranks a block within.*additive"):
        hedonic.optimal_partition(game, sizes=(3, 4))
    assert hedonic.optimal_partition(game, sizes=(2, 4)).welfare > 0


@pytest.mark.parametrize("blank", [np.nan, pd.NA, pd.NaT, None, "", " "])
def test_a_blank_is_no_player(blank):
    for build in (
        lambda players: hedonic.additive({"A": {"B": 1}}, players=players),
        lambda players: hedonic.fractional(np.ones((3, 3)), players=players),
        lambda players: hedonic.from_function(lambda player, block: 0, players),
        lambda players: hedonic.from_rankings({player: [] for player in players}),
    ):
        with pytest.raises(cgt.GameError, match="name is missing"):
            build(["A", "B", blank])


def test_nan_is_no_player_of_any_game():
    with pytest.raises(cgt.GameError, match=r"name is missing \(nan\)"):
        cgt.games.weighted_voting([1, 2, 3], 4, players=pd.Series([1, 2, np.nan]))


@pytest.mark.parametrize("number", [int, float])
def test_a_number_and_its_text_are_two_spellings(number):
    with pytest.raises(cgt.GameError, match="and '1' look like two spellings"):
        hedonic.additive({number(1): {"2": 1}, number(2): {"1": 1}})


def test_names_that_are_alike_by_design_are_kept():
    assert hedonic.additive({"Agent 1": {"Agent 2": 1, "Agent 12": 1, "Bo": 1}}).n == 4
    assert hedonic.additive({"a": {"A": 1}, "b": {"B": 1}}).n == 4


def test_a_weight_is_refused_where_there_are_no_edges():
    with pytest.raises(cgt.GameError, match="weight= names"):
        hedonic.fractional(SURVEY, weight="Rating")


def test_roommates_list_their_partners():
    lists = {"a": "bcd", "b": "acd", "c": "dba", "d": "cba"}
    game = hedonic.from_rankings({player: list(text) for player, text in lists.items()})
    assert hedonic.stable_partition(game, "core").structure == ({"a", "b"}, {"c", "d"})
    choosy = hedonic.from_rankings({"a": ["b", ("a",), "c"], "b": ["c"], "c": ["a"]})
    assert [choosy.utility("a", list(S)) for S in ("ab", "a", "ac")] == [3, 2, 1]
    assert choosy.utility("b", "b") > choosy.utility("b", ["a", "b"])


def test_a_data_frame_holds_a_group_in_each_row():
    game = hedonic.additive(np.ones((5, 5)) - np.eye(5), players="ABCDE")
    groups = pd.DataFrame({"a": ["A", "B"], "b": ["E", "C"], "c": [None, "D"]})
    best = hedonic.optimal_partition(game, sizes=(2, 3), together=groups)
    assert set(best.structure) == {frozenset("AE"), frozenset("BCD")}
