import json
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import cgt
from cgt import testing
from cgt.testing import AXIOMS, check_axioms

CLASSES = [
    (testing.additive_games, cgt.is_additive),
    (testing.monotone_games, cgt.is_monotone),
    (testing.superadditive_games, cgt.is_superadditive),
    (testing.convex_games, cgt.is_convex),
    (testing.balanced_games, cgt.is_balanced),
    (partial(testing.balanced_games, kind="cost"), cgt.is_balanced),
    (testing.simple_games, cgt.is_simple),
]
quick = partial(check_axioms, max_players=3, max_examples=20)


def sizes_of_counterexamples(report):
    return {name: report[name].witness.game.n for name in report.failed}


@pytest.mark.parametrize(("games", "test"), CLASSES)
@given(data=st.data())
def test_each_strategy_draws_from_its_class(games, test, data):
    game = data.draw(games(min_players=2, max_players=4))
    assert 2 <= game.n <= 4
    assert test(game)


@pytest.mark.parametrize(
    ("games", "narrower"),
    [
        (testing.superadditive_games, cgt.is_balanced),
        (testing.balanced_games, cgt.is_superadditive),
        (testing.simple_games, cgt.is_superadditive),
        (testing.convex_games, lambda game: cgt.harsanyi_dividends(game)[game.players] >= 0),
    ],
)
def test_strategies_reach_beyond_the_easy_part_of_their_class(games, narrower):
    patient = settings(max_examples=500, phases=[Phase.generate])
    game = find(games(min_players=4, max_players=4), lambda g: not narrower(g), settings=patient)
    assert not narrower(game)


@settings(max_examples=2)
@given(testing.games(min_players=10, max_players=10))
def test_the_largest_games_can_be_drawn(game):
    assert game.n == 10


def test_the_shapley_value_breaks_exactly_the_axioms_that_it_is_known_to():
    report = quick(cgt.shapley_value, max_examples=40, games=partial(testing.games, kind=None))
    assert sizes_of_counterexamples(report) == {
        "individual_rationality": 3,
        "core_selection": 3,
        "reduced_game_consistency": 3,
    }
    assert all(report[name] for name in AXIOMS if name not in report.failed)
    found = report["core_selection"].witness
    assert cgt.is_balanced(found.game)
    assert found.allocations[0] not in cgt.core(found.game)


@pytest.mark.parametrize(
    ("concept", "games", "axioms"),
    [
        (cgt.shapley_value, testing.convex_games, "core_selection"),
        (cgt.banzhaf_value, testing.simple_games, "symmetry null_player strong_monotonicity"),
        (cgt.prenucleolus, testing.games, "anonymity covariance reduced_game_consistency"),
        (cgt.nucleolus, testing.games, "individual_rationality core_selection dummy_player"),
        (cgt.least_core, testing.games, "efficiency core_selection"),
        (cgt.solidarity_value, testing.games, "efficiency anonymity additivity"),
        (cgt.tau_value, testing.balanced_games, "efficiency anonymity dummy_player covariance"),
        (cgt.gately_point, testing.superadditive_games, "anonymity covariance dummy_player"),
        (cgt.equal_surplus_value, testing.games, "additivity covariance individual_rationality"),
        (cgt.egalitarian_nonseparable_value, testing.games, "efficiency additivity covariance"),
        (
            lambda game: cgt.weighted_shapley_value(game, [p + 1 for p in game.players]),
            testing.convex_games,
            "additivity dummy_player core_selection strong_monotonicity",
        ),
        (
            lambda game: cgt.owen_value(game, {p: p // 2 for p in game.players}),
            testing.games,
            "efficiency additivity null_player coalitional_monotonicity",
        ),
    ],
)
def test_our_concepts_satisfy_their_axioms(concept, games, axioms):
    report = quick(concept, games=games, axioms=axioms.split())
    assert report, report


@pytest.mark.parametrize(
    ("concept", "axiom", "players"),
    [
        (cgt.banzhaf_value, "efficiency", 3),
        (cgt.solidarity_value, "null_player", 2),
        (cgt.solidarity_value, "covariance", 2),
        (cgt.equal_surplus_value, "dummy_player", 3),
        (cgt.equal_surplus_value, "balanced_contributions", 3),
        (cgt.prenucleolus, "additivity", 3),
        (cgt.egalitarian_nonseparable_value, "strong_monotonicity", 3),
        (lambda game: cgt.proportional_value(game, range(1, game.n + 1)), "symmetry", 2),
        (lambda game: cgt.proportional_value(game, range(1, game.n + 1)), "anonymity", 2),
        (lambda game: -cgt.shapley_value(game), "aggregate_monotonicity", 1),
        (lambda game: -cgt.shapley_value(game), "coalitional_monotonicity", 1),
    ],
)
def test_each_axiom_can_fail_and_does_with_the_fewest_players(concept, axiom, players):
    report = quick(concept, axioms=[axiom])
    assert sizes_of_counterexamples(report) == {axiom: players}
    found = report[axiom].witness
    assert np.abs(found.game.to_vector(order="bitmask")).max() <= 2
    for game, x in zip(found.games, found.allocations, strict=True):
        assert np.allclose(concept(game), x)


def test_the_concept_is_asked_only_about_its_class():
    def on_convex_games(game):
        assert cgt.is_convex(game)
        return cgt.shapley_value(game)

    axioms = ["coalitional_monotonicity", "symmetry", "null_player"]
    assert quick(on_convex_games, games=testing.convex_games, axioms=axioms)


def test_an_axiom_that_was_never_tested_has_not_passed():
    report = quick(cgt.shapley_value, games=testing.simple_games, axioms="additivity")
    assert not report
    assert (report.failed, report.cases["additivity"]) == ((), 0)
    assert "not tested" in repr(report)


def test_a_report_is_reproducible_and_can_be_stored():
    first, second = (quick(cgt.solidarity_value, axioms=["null_player"], seed=3) for _ in range(2))
    assert repr(first) == repr(second) == repr(pickle.loads(pickle.dumps(first)))
    assert not first.to_pandas().loc["null_player", "passed"]
    witness = json.loads(first.to_json())["verdicts"]["null_player"]["witness"]
    assert witness["games"][0]["worths"] == list(first["null_player"].witness.game.stored())


@pytest.mark.parametrize(
    ("concept", "options", "message"),
    [
        (lambda game: 1 / 0, {}, r"ZeroDivisionError.*Game\.from_vector"),
        (lambda game: [float("nan")] * game.n, {}, "not a finite number"),
        (lambda game: [1, 2, 3], {}, "expected 1 numbers"),
        ("shapley", {}, "must be a function"),
        (cgt.shapley_value, {"axioms": ["fairness"]}, "must be one of"),
        (cgt.shapley_value, {"axioms": []}, "at least one"),
        (cgt.shapley_value, {"games": testing.convex_games()}, "without calling it"),
        (cgt.shapley_value, {"max_players": 11}, "from 1 to 10"),
        (cgt.shapley_value, {"max_examples": 0}, "positive integer"),
        (cgt.shapley_value, {"tol": -1}, "tol must be at least 0"),
    ],
)
def test_bad_input_is_refused(concept, options, message):
    with pytest.raises(cgt.GameError, match=message):
        quick(concept, **options)


def test_bounds_on_the_players_are_checked():
    with pytest.raises(cgt.GameError, match="min_players <= max_players"):
        testing.games(min_players=4, max_players=3)


def test_without_hypothesis_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['hypothesis'] = None; from cgt import *; print(testing.__name__)"
    )
    code += "; testing.games"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert run.stdout.split() == ["cgt.testing"]
    assert "coalitional-games[testing]" in run.stderr
