"""The ready-made games use or refuse each option, and read data in the forms that people have."""

import json
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

import cgt
from cgt.games import attribution, nearest_neighbours, ownership, r_squared, weighted_voting

STAKES = {("A", "F"): 55, ("B", "F"): 30, ("C", "F"): 15}
PYRAMID = {("H", "F"): 70, ("C", "F"): 30, ("A", "H"): 60, ("B", "H"): 40}
CHANNELS = ["Mail", "Search", "Social"]
ROWS = [[1, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1]]
MARKS = pd.DataFrame(ROWS, columns=CHANNELS)
STEPS = pd.DataFrame([["Mail", None, None], [*CHANNELS[:2], None], [*CHANNELS[1:], None], CHANNELS])
DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["price", "a", "b"])


def shares(game):
    return list(cgt.shapley_value(game, exact=True))


def reopened(game, folder):
    cgt.write_game(game, folder / "game.json")
    return cgt.read_game(folder / "game.json")


@pytest.mark.parametrize("majority", [2 / 3, F(2, 3), "2/3", 0.7, {"F": 2 / 3}])
def test_a_qualified_majority(majority):
    assert shares(ownership(STAKES, "F", majority=majority)) == [F(2, 3), F(1, 6), F(1, 6)]


def test_exactly_the_majority_is_enough_but_exactly_half_is_not(tmp_path):
    thirds = {(owner, "H"): 1 / 3 for owner in "ABC"} | {("H", "F"): 1}
    game = ownership(thirds, "F", majority=2 / 3)
    assert game(["A", "B"]) == reopened(game, tmp_path)(["A", "B"]) == 1
    assert ownership({("A", "F"): 50, ("B", "F"): 50}, "F", majority=0.5)(["A"]) == 0


def test_a_majority_holds_in_every_company_or_in_those_named(tmp_path):
    everywhere = ownership(PYRAMID, "F", majority=2 / 3)
    assert (everywhere(["A"]), reopened(everywhere, tmp_path)(["A"])) == (0, 0)
    assert ownership(PYRAMID, "F", majority={"F": 2 / 3})(["A"]) == 1


def test_a_company_cannot_vote_its_own_shares(tmp_path):
    own = {("F", "F"): 20, ("A", "F"): 45, ("B", "F"): 20, ("C", "F"): 15}
    assert shares(ownership(own, "F")) == [1, 0, 0]
    assert shares(reopened(ownership(own | {("F", "T"): 60}, "T"), tmp_path)) == [1, 0, 0]
    assert ownership({("F", "F"): 20, ("A", "F"): 40, ("B", "F"): 40}, "F")(["A"]) == 0
    assert ownership(STAKES | {("A", "A"): 5}, "F").players == ("A", "B", "C")


def test_unlisted_shares_can_be_given_holders(tmp_path):
    game = ownership({("A", "F"): 30, ("B", "F"): 15}, "F", rest=10)
    same = weighted_voting({"A": 30, "B": 15}, "majority", total=100, rest=10)
    assert (game.players, shares(game)) == (same.players, shares(same))
    game = ownership({("H", "F"): 0.6, ("A", "H"): 0.4}, "F", rest=0.3)
    assert game.players == ("A", "rest 1", "rest 2", "rest 1 of H", "rest 2 of H")
    assert shares(reopened(game, tmp_path)) == [F(1, 3), 0, 0, F(1, 3), F(1, 3)]
    assert ownership({(owner, "F"): 1 / 3 for owner in "ABC"}, "F", rest=0.01).n == 3


def test_games_stored_by_0_3_keep_their_worths(tmp_path):
    def stored(family, **arguments):
        head = {"format": "coalitional-game", "version": 1, "family": family}
        (tmp_path / "old.json").write_text(json.dumps(head | {"arguments": arguments}))
        return cgt.read_game(tmp_path / "old.json")

    held = {"FF": 0.2, "AF": 0.45, "BF": 0.2, "CF": 0.15, "FT": 0.6, "XX": 0.1, "XT": 0.1}
    holdings = {"mapping": [[{"tuple": list(pair)}, share] for pair, share in held.items()]}
    assert shares(stored("ownership", holdings=holdings, target="T")) == [F(2, 3), F(1, 6), F(1, 6)]
    game = stored("r_squared", correlations=[[1, 0.5], [0.5, 1]], columns=["x", "y"], groups=None)
    assert game(["x"]) == pytest.approx(0.25)
    journeys = {"mapping": [[{"tuple": [0.0, 1.0]}, 3]]}
    assert shares(stored("attribution", conversions=journeys, players=[0.0, 1.0])) == [1.5, 1.5]


@pytest.mark.parametrize(
    "build",
    [
        lambda: attribution(ROWS),
        lambda: attribution(["100", "110", "011", "111"], players=CHANNELS),
        lambda: attribution(np.array(ROWS, float), players=CHANNELS),
        lambda: attribution(np.array(ROWS, bool), players=range(3)),
        lambda: attribution(3 * np.array(ROWS), players=CHANNELS),
        lambda: attribution(dict.fromkeys(map(tuple, ROWS), 1) | {(0, 0, 0): 0}),
        lambda: attribution(MARKS),
        lambda: attribution(MARKS.astype("boolean").assign(conversions=1)),
        lambda: attribution(MARKS.replace(0, np.nan).assign(sales=1), value="sales"),
        lambda: attribution((2 * MARKS).assign(customer=list("wxyz")), players=CHANNELS),
        lambda: attribution(STEPS.to_numpy()),
        lambda: attribution(STEPS.astype(object).where(STEPS.notna(), np.nan).to_numpy().tolist()),
        lambda: attribution(STEPS.assign(conversions=1), path=[0, 1, 2]),
    ],
)
def test_journeys_as_rows_of_marks_or_as_padded_steps(build, tmp_path):
    assert shares(build()) == shares(reopened(build(), tmp_path)) == [F(11, 6), F(4, 3), F(5, 6)]


def test_channels_may_be_numbers():
    assert shares(attribution([(0, 1), (1, 1)], players=[0, 1])) == [0.5, 1.5]
    assert shares(attribution([(0, 1), (1, 1)], players="AB")) == [0.5, 1.5]
    assert shares(attribution([(0, 2, 2), (1, 1, 1)], players=range(3))) == [0.5, 1, 0.5]
    assert attribution([(0, 1), (1,)]).players == (0, 1)


def test_the_response_of_a_labelled_matrix_is_named():
    game = r_squared(correlations=DATA.cov(), y="price")
    assert game(["a", "b"]) == pytest.approx(r_squared(DATA, "price")(["a", "b"]))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ownership(STAKES, "F", share=2 / 3), "majority="),
        (lambda: ownership(STAKES, "F", holder="owner"), "holder= names a column"),
        (lambda: ownership(STAKES, "F", majority=0.4), "from 1/2 to 1"),
        (lambda: ownership(STAKES, "F", majority={"G": 0.6}), "nobody holds"),
        (lambda: ownership({("A", "F"): 30, ("B", "F"): 15}, "F"), "rest="),
        (lambda: ownership({("A", "F"): 0.3}, "F", rest=1), "between 0 and 1"),
        (lambda: ownership({("rest 1", "F"): 30}, "F", rest=1), "rename"),
        (lambda: ownership({("F", "F"): 100, ("A", "F"): 0}, "F"), "0.00% of 'F'"),
        (lambda: attribution({"a": 1}, path="steps"), "whole frame"),
        (lambda: attribution([("a", "b")], separator=","), "no journey is text"),
        (lambda: attribution([(0, 1), (1, 1)]), "players="),
        (lambda: attribution([(0, 2, 0), (1, 1, 0)]), "count the visits"),
        (lambda: attribution(ROWS, players="AB"), "2 channels, for rows of 3"),
        (lambda: attribution([*ROWS, [0, 0, 0]]), "at least one channel"),
        (lambda: attribution([["a", None], [None, np.nan]]), "journey 1"),
        (lambda: attribution(MARKS.assign(Converted=[1, 0, 1, 1])), "'Converted' may hold"),
        (lambda: attribution(MARKS.assign(revenue=5)), "'revenue' is no column of 0 and 1"),
        (lambda: attribution(["a > b", "a > nan"]), "missing value that became text"),
        (lambda: attribution([(1, 2, 4)], players=[1, 2, 3]), "unknown player"),
        (lambda: attribution(STEPS), "one for each step"),
        (lambda: r_squared(correlations=DATA.cov()), "y="),
        (lambda: r_squared(correlations=np.eye(2), columns="yx"), "y="),
        (lambda: r_squared(correlations=np.eye(2), precision=1e-3), "precision="),
        (lambda: r_squared(DATA.shift(), "price"), "row 0, column 'price', is missing.*dropna"),
        (lambda: r_squared(DATA.shift().convert_dtypes(), "price"), "is missing"),
        (lambda: r_squared(DATA, DATA.a.shift().rename("z")), "y in row 0.* is missing"),
        (lambda: r_squared(DATA.assign(town="Ely"), "price"), "'town', is 'Ely'.*get_dummies"),
        (lambda: nearest_neighbours(DATA.assign(b="x"), [0] * 20, DATA, [0] * 20), "text"),
    ],
)
def test_what_would_be_ignored_or_misread_is_refused(build, message):
    with pytest.raises(cgt.GameError, match=message):
        build()
