import pickle
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from cgt import ocf

from .brute_force import small_games

ORDERS = ["selfish", "pareto", "altruistic"]


def units_of(game, outcome):
    """Return a row for each task, then one of idle units."""
    units = np.zeros((len(game.tasks) + 1, game.n), dtype=int)
    units[list(outcome.tasks)] = outcome.contributions.reshape(-1, game.n)
    units[-1] = game.endowments - units.sum(axis=0)
    return units


def totals(literal, units, split):
    paid = np.zeros(units.shape[1])
    for task, row in enumerate(units[:-1]):
        weights = row > 0 if split == "equal" else row
        paid += literal.worth(row, task) * weights / max(weights.sum(), 1)
    return paid


def wanted_transfers(literal, units, order, split):
    for agent in range(units.shape[1]):
        for source, target in permutations(range(len(units)), 2):
            for amount in range(1, units[source, agent] + 1):
                after = units.copy()
                after[[source, target], agent] += -amount, amount
                change = totals(literal, after, split) - totals(literal, units, split)
                if {
                    "selfish": change[agent] > 1e-9,
                    "pareto": change[agent] > 1e-9 and change.min() > -1e-9,
                    "altruistic": change.sum() > 1e-9,
                }[order]:
                    yield agent, source, target, amount


@given(
    small_games(kinds=["one-off"]),
    st.sampled_from(ORDERS),
    st.sampled_from([None, "equal"]),
    st.integers(0, 9),
)
def test_an_outcome_is_feasible_and_converged_only_with_no_move_left(literal, order, split, seed):
    game = literal.game
    result = ocf.form(game, order=order, split=split, seed=seed)
    units = units_of(game, result.outcome)
    assert units.min() >= 0
    assert result.outcome.totals.sum() == pytest.approx(result.welfare)
    if result.welfare:
        assert result.outcome.totals == pytest.approx(totals(literal, units, split))
    assert result.history[-1] == result.welfare <= literal.cover(game.endowments)
    if order != "selfish":
        assert result.converged
        assert (np.diff(result.history) >= 0).all()
    if result.converged:
        assert not list(wanted_transfers(literal, units, order, split))
        again = ocf.form(game, order=order, split=split, start=result.outcome)
        assert again.outcome == result.outcome


def test_selfish_transfers_that_cycle_are_noticed():
    # The first agent gains by following the second, who gains by running away.
    def task(c):
        return {(1, 0): 1, (0, 1): 4, (1, 1): 4}[tuple(c)]

    game = ocf.one_off_task_game([1, 1], [task, task])
    result = ocf.form(game, order="selfish")
    assert (result.converged, result.ending) == (False, "cycle")
    assert len(result.history) <= 4
    assert ocf.form(game, order="altruistic").welfare == 5


def test_a_worth_that_rises_at_every_call_ends_at_the_sweep_limit(monkeypatch):
    monkeypatch.setattr("cgt.ocf.formation.MAX_SWEEPS", 3)
    calls = iter(range(10**6))
    game = ocf.one_off_task_game([3] * 6, [lambda c: next(calls) * c.sum() ** 0.5] * 5)
    assert ocf.form(game).ending == "sweep limit"


def test_pareto_counts_an_agents_total_over_both_tasks():
    # When A moves, B loses 1 at the first task and gains 2 at the second.
    tasks = [lambda c: {(1, 1): 4, (0, 1): 1}.get(tuple(c), 0)]
    tasks += [lambda c: {(1, 1): 8, (0, 1): 2}.get(tuple(c), 0)]
    game = ocf.one_off_task_game([1, 2], tasks)
    assert ocf.form(game, order="pareto", start=[[1, 1], [0, 1]]).welfare == 9


def test_the_split_sets_the_payoffs_and_steers_selfish_agents():
    tasks = [lambda c: c[0] + 9 * c[1], lambda c: 4 * (c[0] == 0)]
    game = ocf.one_off_task_game({"A": 3, "B": 1}, tasks)

    def by_skill(within):
        weights = within.contributions * [{"A": 1, "B": 2}[p] for p in within.players]
        return within(within.players) * weights / weights.sum()

    start = [[3, 0], [0, 1]]
    for split, paid in [
        (None, [3, 4]),
        ("equal", [6, 6]),
        (cgt.shapley_value, [3, 9]),
        (by_skill, [7.2, 4.8]),
    ]:
        result = ocf.form(game, order="selfish", split=split, start=start)
        assert result.outcome.totals == pytest.approx(paid)


def test_the_seed_fixes_the_run():
    game = ocf.one_off_task_game([2] * 6, [lambda c: c.sum() ** 0.5] * 4)
    first = ocf.form(game, seed=1)
    assert pickle.loads(pickle.dumps(first)).outcome == ocf.form(game, seed=1).outcome
    assert first.outcome != ocf.form(game, seed=2).outcome
    assert "converged" in repr(first) and "history" in first.to_json()


def test_a_random_start_respects_the_largest_sizes():
    class Delivery(ocf.Task):
        max_size = 3

        def worth(self, contributions):
            return 10.0 * (contributions.sum(axis=1) == 3)

    assert ocf.form(ocf.one_off_task_game([400, 500], [Delivery(), Delivery()])).welfare == 20
    assert ocf.form(ocf.one_off_task_game([1, 2], [])).welfare == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "greedy"}, "order must be"),
        ({"split": "fair"}, "split must be"),
        ({"split": lambda contributions, worth: worth}, "one cgt.Game"),
        ({"split": lambda game: [0.1] * game.n}, "efficient"),
        ({"split": lambda game: [-1, 5], "start": [[1, 1]]}, "never negative"),
        ({"start": [[1, 1], [0, 0]]}, "a row for each"),
        ({"start": [[2, 1]]}, "holds only"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(cgt.GameError, match=message):
        ocf.form(ocf.one_off_task_game([1, 1], [lambda c: 2 * c.sum()]), **options)


def test_other_games_are_refused():
    with pytest.raises(cgt.GameError, match="one_off_task_game"):
        ocf.form(ocf.threshold_task_game([1, 1], [(2, 1)]))
    with pytest.raises(cgt.TooLargeError, match="larger unit"):
        ocf.form(ocf.one_off_task_game([10**9, 1], [sum]))
