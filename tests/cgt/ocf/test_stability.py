import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
from cgt import ocf
from cgt.base import Deadline
from cgt.ocf.packing import Means
from cgt.ocf.stability import deviation_search
from cgt.ocf.welfare import read_structure
from tests.cgt.ocf.brute_force import RULES, below, small_games

TWO_AGENTS = ocf.threshold_task_game([4, 6], [(5, 15), (4, 10)])


def stable_under(game, outcome):
    return [rule for rule in RULES if ocf.is_stable(game, outcome, arbitration=rule)]


@pytest.mark.parametrize("scale", [1, 1e-9, 1e15])
@pytest.mark.parametrize(
    ("contributions", "payoffs", "rules"),
    [
        ([[1, 4], [3, 2]], [[7, 8], [9, 6]], 0),
        ([[1, 4], [3, 2]], [[7, 8], [8, 7]], 2),
        ([[2, 3], [2, 3]], [[3, 12], [12, 3]], 3),
        ([[2, 3], [2, 3]], [[7, 8], [8, 7]], 4),
    ],
)
def test_the_rules_tell_outcomes_with_equal_totals_apart(contributions, payoffs, rules, scale):
    game = ocf.threshold_task_game([4, 6], [(5, 15 * scale), (4, 10 * scale)])
    outcome = ocf.Outcome(contributions, np.array(payoffs) * scale)
    assert stable_under(game, outcome) == RULES[:rules]


def test_paying_by_the_unit_is_stable_under_every_rule():
    game = ocf.threshold_task_game([2, 2, 2], [(3, 1)])
    contributions = np.array([[2, 1, 0], [0, 1, 2]])
    assert stable_under(game, ocf.Outcome(contributions, contributions / 3)) == RULES


def random_outcome(literal, rng):
    """Draw a structure, optimal half of the time so that proper sets decide, and split it."""
    held, structure = literal.game.endowments, []
    if rng.random() < 0.5:
        best = ocf.optimal_structure(literal.game)
        structure = list(zip(best.structure, best.tasks or [0] * len(best.worths), strict=True))
    else:
        for task in rng.permutation(len(literal.functions)) if literal.one_off else [0] * 3:
            c = rng.choice(below(held))
            if c.any() and literal.worth(c, task) >= 0:
                structure.append((c, task))
                held = held - c
    rows, tasks = literal.arguments(structure)
    shares = rng.random(rows.shape) * (rows > 0)
    worths = np.array([literal.worth(c, task) for c, task in structure])
    return structure, ocf.Outcome(rows, shares * (worths / shares.sum(axis=1))[:, None], tasks)


@settings(max_examples=60)
@given(small_games(), st.integers(0, 10**6))
def test_every_sets_best_deviation_equals_brute_force_and_the_rules_nest(literal, seed):
    game = literal.game
    structure, outcome = random_outcome(literal, np.random.default_rng(seed))
    payoffs, previous = outcome.payoffs, -np.inf
    for rule in RULES:
        search = deviation_search(game, read_structure(game, outcome), rule, Means(Deadline(None)))
        bounds, gains = search.gain_bounds(payoffs), []
        for members in literal.sets():
            mask = int(members @ 2 ** np.arange(game.n))
            gains.append(literal.gain(structure, payoffs, members, rule))
            assert search.best_move(mask, payoffs).gain(payoffs) == pytest.approx(gains[-1])
            assert bounds[mask] >= gains[-1] - 1e-9
        verdict = ocf.is_stable(game, outcome, arbitration=rule)
        assert bool(verdict) == (max(gains) < 1e-9)
        assert max(gains) >= previous - 1e-9
        previous = max(gains)
        if not verdict:
            assert verdict.witness.gain == pytest.approx(max(gains))
            assert_can_be_carried_out(literal, outcome, verdict.witness)


def assert_can_be_carried_out(literal, outcome, deviation):
    outsiders = [i not in deviation.coalition for i in range(literal.game.n)]
    left = outcome.contributions - deviation.withdrawn
    assert (left >= 0).all()
    assert not deviation.withdrawn[:, outsiders].any()
    assert not deviation.structure[:, outsiders].any()
    assert (left.sum(axis=0) + deviation.structure.sum(axis=0) <= literal.game.endowments).all()
    tasks = deviation.tasks or [0] * len(deviation.structure)
    worth = sum(map(literal.worth, deviation.structure, tasks))
    assert worth + deviation.retained == pytest.approx(deviation.earnings)


def test_the_witness_names_players_and_survives_pickling():
    game = ocf.threshold_task_game({"Ann": 4, "Bo": 6}, [(5, 15), (4, 10)])
    verdict = ocf.is_stable(game, ocf.Outcome([[1, 4], [3, 2]], [[7, 8], [8, 7]]))
    witness = pickle.loads(pickle.dumps(verdict)).witness
    assert (witness.coalition, witness.gain, witness.retained) == ({"Bo"}, 2, 7)
    assert witness.withdrawn.tolist() == [[0, 4], [0, 0]]


def test_an_empty_outcome_loses_to_the_grand_coalition():
    verdict = ocf.is_stable(TWO_AGENTS, ocf.Outcome([], []))
    assert (verdict.witness.coalition, verdict.witness.gain) == ({0, 1}, 30)


def test_one_task_with_unit_endowments_gives_the_ordinary_core():
    majority = ocf.one_off_task_game([1, 1, 1], [lambda c: 3 * (c.sum() >= 2)])
    verdict = ocf.is_stable(majority, ocf.Outcome([[1, 1, 1]], [[1, 1, 1]], tasks=[0]))
    assert (len(verdict.witness.coalition), verdict.witness.gain) == (2, 1)


def test_a_task_that_outsiders_hold_is_not_for_the_taking():
    game = ocf.one_off_task_game([1, 1], [lambda c: 5])
    assert stable_under(game, ocf.Outcome([[1, 0]], [[5, 0]], tasks=[0])) == RULES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 4]], [[7, 7]]), "worth 15 but pays 14"),
        (([[5, 0]], [[15, 0]]), "contributes 5 in all, but holds only 4"),
        (([[4, 0]], [[5, 5]]), "put nothing in"),
        (([[1, 4]], [[16, -1]]), "not be negative"),
        (([[1, 4]], [[np.nan, 1]]), "finite"),
        (([[1.5, 3.5]], [[7, 8]]), "multiples"),
        (([[1, 2, 2]], [[5, 5, 5]]), "3 entries for 2 agents"),
        (([[1, 4]], [7, 8]), "rows"),
        (([[1, 4], [3]], [[7, 8], [1]]), "one length"),
        (([[1, 4]], [[7, 8]], [0]), "only a one-off"),
    ],
)
def test_an_impossible_outcome_is_refused(arguments, message):
    with pytest.raises(cgt.GameError, match=message):
        ocf.is_stable(TWO_AGENTS, ocf.Outcome(*arguments))


@pytest.mark.parametrize(
    ("tasks", "message"), [(None, "name one task"), ([0, 2], "below 2"), ([1, 1], "pays once")]
)
def test_one_off_outcomes_name_distinct_tasks(tasks, message):
    game = ocf.one_off_task_game([1, 1], [sum, sum])
    with pytest.raises(cgt.GameError, match=message):
        ocf.is_stable(game, ocf.Outcome(np.eye(2), np.eye(2), tasks))


def test_other_arguments_are_checked():
    with pytest.raises(cgt.GameError, match="optimistic"):
        ocf.is_stable(TWO_AGENTS, ocf.Outcome([], []), arbitration="hopeful")
    with pytest.raises(cgt.GameError, match="which coalition pays whom"):
        ocf.is_stable(TWO_AGENTS, [15, 15])


@pytest.mark.parametrize(
    ("game", "tasks"),
    [
        (ocf.threshold_task_game([5] * 15, [(3, 1)]), None),
        (ocf.threshold_task_game([5] * 70, [(3, 1)]), None),
        (ocf.one_off_task_game([1] * 9, [sum]), []),
        (ocf.one_off_task_game([300] * 6, [sum]), []),
    ],
)
def test_a_game_past_the_limits_is_refused(game, tasks):
    with pytest.raises(cgt.TooLargeError):
        ocf.is_stable(game, ocf.Outcome([], [], tasks))
