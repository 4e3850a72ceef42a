import time
from math import comb

import numpy as np
import pytest

import cgt
from tests.cgt.sampling.test_owen import recorded
from tests.families import game_of


@pytest.mark.parametrize("kind", ["profit", "cost"])
def test_the_rate_and_the_worst_coalition_are_those_of_the_full_list(kind):
    game = game_of("random", 12, 0, kind=kind)
    x = cgt.shapley_value(game)
    excesses = cgt.core(game, epsilon=1).objections(x, top=5000)
    rate = sum(1 / comb(12, len(members)) for members in excesses) / 11
    full = cgt.estimate_objections(game, x, epsilon=1, budget=4095)
    assert full.objection_rate == pytest.approx(rate) and 0 < rate < 1
    assert excesses[full.objector] == max(excesses.values()) == pytest.approx(full.largest_excess)
    runs = [cgt.estimate_objections(game, x, epsilon=1, budget=200, seed=s) for s in range(8)]
    assert np.mean([run.objection_rate for run in runs]) == pytest.approx(rate, abs=0.04)
    assert sum(run.objection_bound >= rate for run in runs) >= 7
    assert all(excesses[run.objector] == pytest.approx(run.largest_excess) for run in runs)


def test_the_search_finds_an_objector_that_chance_would_miss():
    gains = np.where(np.arange(30) % 3, -1.0, 1.0)

    def worths(rows):  # only the ten players who gain, all together, have a positive excess
        return np.where(rows.all(axis=1), 0, rows @ gains - 9.5) * rows.any(axis=1)

    found = cgt.estimate_objections(
        cgt.Game.from_function(worths, 30, vectorized=True), [0] * 30, budget=300
    )
    assert found.objector == frozenset(range(0, 30, 3)) and found.objection_rate == 0


@pytest.mark.parametrize("budget", [112, 300])
def test_a_core_point_meets_no_objection_within_the_budget(budget):
    game, asked = game_of("cents", 14, 0), []
    found = cgt.estimate_objections(recorded(game, asked), cgt.shapley_value(game), budget=budget)
    assert found.objector is None and found.objection_rate == 0 < found.objection_bound < 0.15
    assert len(set(asked)) == found.evaluations and len(asked) <= budget


def test_an_allocation_that_pays_too_much_is_refused():
    with pytest.raises(cgt.GameError, match="misses the total"):
        cgt.estimate_objections(cgt.Game.from_function(len, 30), [2] * 30)


def test_rounded_bills_are_judged_as_core_check_judges_them():
    game = cgt.Game.from_function(lambda members: sum(members) ** 0.5, range(1, 9), kind="cost")
    bills = round(cgt.nucleolus(game), 2)
    assert cgt.core(game).check(bills)
    assert cgt.estimate_objections(game, bills, budget=70).objector is None


def test_the_time_limit_covers_the_single_players():
    asked = []
    game = cgt.Game.from_function(
        lambda S: asked.append(time.sleep(0.03)) or len(S), 12, empty="zero"
    )
    with pytest.raises(cgt.TimeLimitError) as error:
        cgt.estimate_objections(game, [1] * 12, time_limit=0.1)
    assert len(asked) < 13 and f"after {len(asked)} worths" in str(error.value)
