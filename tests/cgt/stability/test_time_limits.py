"""Time limits, on a clock that only the oracle moves."""

from types import SimpleNamespace

import numpy as np
import pytest

import cgt
from cgt.base import deadline
from cgt.model.capabilities import SearchStopped
from tests.cgt.stability.cases import Scanning
from tests.solvers import oracles_only


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with oracles_only():
        yield clock


def random_table(kind):
    sizes = np.array([mask.bit_count() for mask in range(2**8)])
    worths = np.random.default_rng(3).uniform(1, 2, 2**8) * sizes
    return cgt.Game.from_vector(worths, order="bitmask", kind=kind)


class Slow(Scanning):
    """Each answer takes 100 seconds."""

    def __init__(self, table, clock):
        super().__init__(table)
        self.clock = clock

    def largest_excess(self, x, settled=None):
        self.clock.now += 100
        return super().largest_excess(x, settled)


class Stoppable(Slow):
    """It gives up at the deadline, with a bound that is 0.5 too high."""

    def largest_excess(self, x, settled=None, *, deadline):
        if deadline.seconds_left < 100:
            self.clock.now += deadline.seconds_left
            raise SearchStopped(cgt.excesses(self.table, x).max() + 0.5)
        return super().largest_excess(x, settled)


@pytest.mark.parametrize("kind", ["profit", "cost"])
@pytest.mark.parametrize("per_capita", [False, True])
@pytest.mark.parametrize(("oracle", "overrun"), [(Slow, 150), (Stoppable, 0)])
@pytest.mark.parametrize("time_limit", [50, 450])
def test_the_least_core_stops_with_valid_bounds(
    clock, kind, per_capita, oracle, overrun, time_limit
):
    table = random_table(kind)
    options = {"per_capita": per_capita, "constraints": lambda x: [x[0] <= 3]}
    result = cgt.least_core(3 * oracle(table, clock), time_limit=time_limit, **options)
    assert not result.is_optimal and clock.now <= time_limit + overrun
    true = cgt.least_core(3 * table, **options).epsilon
    assert -np.inf < result.bound <= true + 1e-12 and true < result.epsilon < np.inf
    excesses = cgt.excesses(3 * table, result.allocation)
    excesses /= [len(S) if per_capita else 1 for S in excesses.index]
    assert excesses.max() <= result.epsilon + 1e-12 and result.allocation[0] <= 3 + 1e-12
    assert result.certificate.epsilon == result.bound and "is_optimal: False" in repr(result)


def test_a_limit_that_is_not_reached_changes_nothing(clock):
    table = random_table("profit")
    result = cgt.least_core(Stoppable(table, clock), time_limit=1e9)
    assert result.is_optimal and result.bound == pytest.approx(cgt.least_core(table).epsilon)
    x = cgt.prenucleolus(Stoppable(table, clock), time_limit=1e9)
    assert x.values == pytest.approx(cgt.prenucleolus(table).values)


@pytest.mark.parametrize("oracle", [Slow, Stoppable])
def test_the_nucleolus_has_no_partial_answer(clock, oracle):
    with pytest.raises(cgt.TimeLimitError, match="raise time_limit"):
        cgt.prenucleolus(oracle(random_table("cost"), clock), time_limit=450)
    assert clock.now <= 600


@pytest.mark.parametrize("concept", [cgt.least_core, cgt.nucleolus])
def test_tabulating_stops_at_the_limit(clock, concept):
    def worth(members):
        clock.now += 100
        return len(members)

    with pytest.raises(cgt.TimeLimitError):
        concept(cgt.Game.from_function(worth, 12, empty="zero"), time_limit=50)
    assert clock.now == 100


@pytest.mark.parametrize("concept", [cgt.least_core, cgt.nucleolus])
def test_a_bad_limit_is_refused(concept):
    with pytest.raises(cgt.GameError, match="time_limit"):
        concept(cgt.games.airport([1, 2]), time_limit=-1)


@pytest.mark.parametrize("concept", [cgt.least_core, cgt.nucleolus])
def test_the_search_for_the_worth_to_share_stops_at_the_limit(concept):
    ring = cgt.games.listed(
        {(i,): 0 for i in range(41)} | {(i, (i + 1) % 41): 2 for i in range(41)}
    )
    for game in ring, 2 * ring:
        with pytest.raises(cgt.TimeLimitError, match="optimal structure"):
            concept(game, time_limit=0)


def test_a_game_too_large_for_its_time_limit_is_not_evaluated():
    class Crowd(cgt.Game):
        def evaluate(self, coalitions):
            assert coalitions.all(), "the seeds alone would take longer than the limit"
            return np.ones(len(coalitions))

        def largest_excess(self, x):
            return {0}

    with pytest.raises(cgt.TimeLimitError, match="raise time_limit"):
        cgt.least_core(Crowd(4000), time_limit=1)
