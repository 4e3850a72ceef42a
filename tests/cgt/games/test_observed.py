from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import cgt
from cgt import Game, GameError
from cgt.games import observed
from cgt.model.observed import observations


@pytest.mark.parametrize("players", ["CBAD", 100])
def test_evaluations_make_a_game_with_the_same_players_and_kind(players):
    game = Game.from_function(len, players, kind="cost")
    rows = np.eye(game.n, dtype=bool)[1:3] | np.eye(game.n, dtype=bool)[2]
    game.worths(rows)
    log = observed(game.evaluations())
    assert (log.players, log.kind) == (game.players, "cost")
    assert list(log.worths(rows)) == [2, 1] and log.evaluations().equals(game.evaluations())
    assert observations(game) is None and sorted(observations(log)[1]) == [1, 2]


def test_a_worth_that_was_not_observed_is_named():
    with pytest.raises(cgt.UndefinedError, match=r"\{B\} is not among the 2.*estimate_shapley"):
        cgt.shapley_value(observed({"A": 1, ("A", "B"): 3}))


def test_a_complete_log_has_every_concept_exactly():
    game = observed({(): 0, "A": 1, "B": Fraction(1, 3), ("A", "B"): 3})
    assert list(cgt.shapley_value(game, exact=True)) == [Fraction(11, 6), Fraction(7, 6)]


def test_each_column_of_a_log_is_a_game():
    log = pd.DataFrame({"coalition": [("A",), ("A", "B")], "accuracy": [0.5, 0.7], "cost": [2, 3]})
    games = [observed(column) for _, column in log.set_index("coalition").items()]
    assert [(game.kind, game(["A", "B"])) for game in games] == [("profit", 0.7), ("cost", 3)]
    with pytest.raises(GameError, match="set_index"):
        observed(log)


@pytest.mark.parametrize(
    "text",
    [
        "coalition,accuracy,cost\nA|B,0.7,3\nB|C,0.6,4\nA|B|C,0.9,5\n",
        "A,B,C,accuracy,cost\n1,1,0,0.7,3\n0,1,1,0.6,4\n1,1,1,0.9,5\n",
    ],
)
def test_a_log_file_gives_a_game_for_each_output(text, tmp_path):
    (log := tmp_path / "log.csv").write_text(text)
    accuracy = observed(log, value="accuracy")
    cost = observed(str(log), value="cost", ignore=["accuracy"])
    assert (accuracy.kind, accuracy(["A", "B"])) == ("profit", 0.7)
    assert (cost.kind, cost(["B", "C"]), len(cost.evaluations())) == ("cost", 4, 3)


@pytest.mark.parametrize("players", ["ABC", 80])
def test_evaluations_that_pandas_wrote_are_read_back(players, tmp_path):
    game = Game.from_function(lambda members: len(members) / 8, players)
    game.worths(np.tri(game.n, dtype=bool))
    game.evaluations().to_csv(tmp_path / "log.csv")
    assert observed(tmp_path / "log.csv", players=players).evaluations().equals(game.evaluations())


@pytest.mark.parametrize(
    ("worths", "options", "message"),
    [
        ({("A", "B"): 1, ("B", "A"): 2}, {}, "listed twice"),
        ({(): 0.5, "A": 1}, {}, "empty coalition's is 0"),
        ({"A": np.nan}, {}, r"\{A\} is nan"),
        ({"A": -np.inf}, {}, "finite"),
        ({"A": 1}, {"players": "BC"}, "unknown player"),
        ({"A": 1}, {"value": "x"}, "no option"),
        ({}, {}, "some worths"),
        ([1, 2], {}, "some worths"),
    ],
)
def test_a_bad_log_is_explained(worths, options, message):
    with pytest.raises(GameError, match=message):
        observed(worths, **options)
