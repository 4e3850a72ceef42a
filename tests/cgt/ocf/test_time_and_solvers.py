"""One contract for time, and one meaning of solver=, across cgt.ocf."""

import inspect
import time
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
from cgt import ocf
from tests.cgt.ocf.brute_force import RULES, small_games


@contextmanager
def ticking():
    """Let each look at the clock take a second, so that a limit stops a search at a fixed place."""
    with mock.patch("cgt.base.deadline.time", SimpleNamespace(monotonic=count().__next__)):
        yield


def unlisted():
    return mock.patch("cgt.ocf.one_off.MAX_LISTED", 0)


def in_proportion(best):
    rates = best.worths / best.structure.sum(axis=1)
    return ocf.Outcome(best.structure, best.structure * rates[:, None], best.tasks)


def assert_is_a_structure(literal, best):
    tasks = best.tasks or [0] * len(best.structure)
    assert best.welfare == sum(map(literal.worth, best.structure, tasks))
    assert (best.structure.sum(axis=0) <= literal.game.endowments).all()
    assert not literal.one_off or len(set(tasks)) == len(tasks)


@settings(max_examples=100)
@given(small_games(), st.integers(0, 400))
def test_a_search_stopped_anywhere_gives_a_structure_and_true_bounds(literal, ticks):
    optimum = literal.cover(literal.game.endowments)
    with ticking():
        best = ocf.optimal_structure(literal.game, time_limit=ticks)
        with suppress(cgt.TimeLimitError):
            assert ocf.welfare_bound(literal.game, time_limit=ticks / 8).value >= optimum - 1e-9
    assert_is_a_structure(literal, best)
    assert best.welfare <= optimum <= best.bound + 1e-9
    assert best.is_optimal == (best.welfare == best.bound)


@settings(max_examples=15)
@given(small_games(kinds=["one-off"]))
def test_the_local_search_alone_finds_a_small_optimum(literal):
    with ticking(), unlisted():
        best = ocf.optimal_structure(literal.game, time_limit=6000)
    assert_is_a_structure(literal, best)
    assert (best.welfare, best.bound) == (literal.cover(literal.game.endowments), np.inf)


@settings(max_examples=30)
@given(small_games(most=2), st.sampled_from(RULES), st.integers(0, 600))
def test_a_least_core_stopped_anywhere_states_its_outcomes_epsilon(literal, rule, ticks):
    least = ocf.least_core(literal.game, arbitration=rule)
    with ticking(), suppress(cgt.TimeLimitError):
        found = ocf.least_core(literal.game, arbitration=rule, time_limit=ticks)
        outcome = found.outcome
        structure = list(zip(outcome.contributions, outcome.tasks or count(), strict=False))
        structure = [(row, task * literal.one_off) for row, task in structure]
        gains = [literal.gain(structure, outcome.payoffs, S, rule) for S in literal.sets()[:-1]]
        assert found.epsilon == pytest.approx(max(gains), abs=1e-7)
        assert found.bound <= least.epsilon + 1e-7
        assert not found.is_optimal or found.epsilon == pytest.approx(least.epsilon, abs=1e-7)


def test_nine_agents_and_five_tasks_reach_a_planted_optimum():
    wanted = np.random.default_rng(0).multinomial(3, [0.2] * 5, 9).T
    tasks = [lambda c, row=row: 100.0 - abs(c - row).sum() for row in wanted]
    game = ocf.one_off_task_game([3] * 9, tasks)
    with pytest.raises(cgt.TooLargeError, match="time_limit="):
        ocf.optimal_structure(game)
    with ticking():
        best = ocf.optimal_structure(game, time_limit=10_000)
    assert (best.welfare, best.is_optimal) == (500, False)


def test_endowments_of_any_size_are_divided_in_steps():
    game = ocf.one_off_task_game([10**12, 3], [lambda c: c[0] ** 0.5, lambda c: c.sum() ** 0.5])
    with ticking():
        best = ocf.optimal_structure(game, time_limit=3000)
    assert best.welfare == pytest.approx(2e12**0.5)
    assert (best.structure.sum(axis=0) <= game.endowments).all()


class Crew(ocf.Task):
    def __init__(self, fees, pause=0.0):
        self.fees, self.pause = fees, pause

    def worth(self, contributions):
        return (contributions > 0) @ self.fees

    def best_coalitions(self, prices, endowments):
        time.sleep(self.pause)
        return [(self.fees > prices) & (endowments > 0)]


def test_tasks_that_price_themselves_prove_an_optimum_without_a_list():
    fees = np.random.default_rng(0).random((6, 30))
    best = ocf.optimal_structure(ocf.one_off_task_game([2] * 30, map(Crew, fees)), time_limit=600)
    assert best.is_optimal
    assert best.welfare == best.bound == pytest.approx(np.sort(fees, axis=0)[-2:].sum())


def fleet(agents, tasks, units=3, pause=0.0):
    def task(skills):
        return lambda c: (pause and time.sleep(pause)) or np.sin(c @ skills) ** 2

    skills = np.random.default_rng(0).random((tasks, agents))
    return ocf.one_off_task_game([units] * agents, map(task, skills))


def slowly_priced():
    fees = np.random.default_rng(0).random((20, 200))
    return ocf.one_off_task_game([4] * 200, [Crew(row, 0.002) for row in fees])


def fine_grid():
    return ocf.OCFGame.from_function(lambda c: c.sum(axis=1) ** 1.01, [55] * 3, vectorized=True)


def many_deviators():
    game = ocf.threshold_task_game(range(30, 43), [(7, 1.0), (11, 1.6), (3, 0.3)])
    return game, in_proportion(ocf.optimal_structure(game))


HARD = [
    (ocf.form, lambda: [fleet(2000, 50)], {}),
    (ocf.form, lambda: [fleet(6, 3, 500, pause=0.01)], {"order": "pareto"}),
    (ocf.form, lambda: [fleet(24, 2)], {"order": "selfish", "split": cgt.shapley_value}),
    (ocf.optimal_structure, lambda: [fleet(2000, 50)], {}),
    (ocf.optimal_structure, lambda: [fleet(8, 12)], {}),
    (ocf.optimal_structure, lambda: [fleet(4, 4, pause=0.01)], {}),
    (ocf.optimal_structure, lambda: [slowly_priced()], {}),
    (ocf.optimal_structure, lambda: [fine_grid()], {}),
    (ocf.welfare_bound, lambda: [slowly_priced()], {}),
    (ocf.superadditive_cover, lambda: [fleet(8, 12)], {}),
    (ocf.is_stable, many_deviators, {"arbitration": "sensitive"}),
    (ocf.least_core, lambda: many_deviators()[:1], {"arbitration": "sensitive"}),
    (ocf.least_core, lambda: [fleet(8, 6, units=1)], {}),
]


def test_every_time_limit_is_tried():
    functions = filter(inspect.isfunction, (getattr(ocf, name) for name in ocf.__all__))
    timed = {f for f in functions if "time_limit" in inspect.signature(f).parameters}
    assert timed == {function for function, _, _ in HARD}


@pytest.mark.parametrize(("function", "build", "options"), HARD)
def test_a_hard_call_ends_in_time(function, build, options):
    def seconds():
        arguments, start = build(), time.monotonic()
        with suppress(cgt.TimeLimitError):
            function(*arguments, time_limit=0.5, **options)
        return time.monotonic() - start

    assert any(seconds() < 1.5 for _ in range(3))  # a first call may load or compile code


def test_a_split_that_ends_too_late_leaves_the_structure_in_the_error():
    with ticking(), pytest.raises(cgt.TimeLimitError, match="proportional") as refusal:
        ocf.form(fleet(4, 2), split=cgt.shapley_value, start=[[1] * 4] * 2, time_limit=0)
    assert refusal.value.best.tasks == (0, 1)


class Counting(pulp.HiGHS):
    calls = 0

    def actualSolve(self, problem, **options):
        self.calls += 1
        return super().actualSolve(problem, **options)


@pytest.mark.parametrize(
    "answer",
    [
        lambda game, **solver: ocf.welfare_bound(game, **solver).value,
        lambda game, **solver: ocf.optimal_structure(game, **solver).welfare,
        lambda game, **solver: ocf.superadditive_cover(game, **solver)([0, 1]),
        lambda game, **solver: ocf.least_core(game, max_structures=0, **solver).lower_bound,
        lambda game, **solver: (
            ocf.is_stable(game, in_proportion(ocf.optimal_structure(game)), **solver).holds
        ),
    ],
)
def test_the_solver_is_used(answer):
    game, solver = fleet(3, 3, units=2), Counting(msg=False)
    assert answer(game, solver=solver) == pytest.approx(answer(game))
    assert solver.calls
    with pytest.raises(cgt.GameError, match="PuLP"):
        answer(game, solver="gurobi")


def test_options_with_nothing_to_do_are_refused():
    game = ocf.threshold_task_game([4, 6], [(5, 15)])
    for function in (ocf.welfare_bound, ocf.optimal_structure, ocf.superadditive_cover):
        with pytest.raises(cgt.GameError, match="leave solver= out"):
            function(game, solver=pulp.HiGHS(msg=False))
    with pytest.raises(cgt.GameError, match="leave max_structures= out"):
        ocf.least_core(game, structure=[[2, 3]], max_structures=5)
