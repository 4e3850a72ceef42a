"""Models that are split on their integer decisions, and the cover of a list as a model."""

import numpy as np
import pytest

import cgt
from benchmarks.model_instances import feasible_routes
from benchmarks.natural_models import Community
from cgt.base import rows_of
from cgt.games import covers, from_model, from_pulp
from tests.timing import in_time

OFFERS = (30, 3.0), (12, 1.5), (60, 5.0)


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_investments_give_exact_bounds_case_by_case(count):
    game = from_model(Community(7, 7100, offers=OFFERS[:count]).pulp, 7)
    x = cgt.nucleolus(game)
    assert x.method.startswith("optimistic bounds,") and len(game.evaluations()) < 40
    rows = rows_of(np.arange(1, 128), 7)
    constants, slopes = game.optimistic_bounds(rows)
    own, costs = constants + (slopes * rows[:, None]).sum(axis=2), game.evaluate(rows)
    assert own.shape == (127, 1 + 2**count)
    assert own[:, 1:].min(axis=1) == pytest.approx(costs) and (own[:, 0] < costs - 0.1).any()
    assert list(x) == pytest.approx(list(cgt.nucleolus(game.tabulate())), abs=1e-9)


def investing(needs, small):
    """One large plant with a fixed cost, beside `small` whole units that hardly matter."""

    def build(problem, member):
        made, bought = problem.add_variable("made", 0), problem.add_variable("bought", 0)
        built = problem.add_variable("built", cat="Binary")
        units = [problem.add_variable(f"unit_{k}", cat="Binary") for k in range(small)]
        problem += made + bought + 0.01 * sum(units) >= sum(needs[p] * member[p] for p in member)
        problem += made <= 100 * built
        problem += 12 * built + made + 3 * bought + 0.02 * sum(units)

    return from_pulp(build, len(needs), kind="cost")


def test_among_many_integers_only_those_that_close_the_gap_are_split():
    game = investing([1.5, 2.25, 3.1, 4.7, 0.6, 5.3, 2.9], small=6)
    assert game.optimistic_bounds(np.ones((1, 7), bool))[0].shape == (1, 3)
    assert list(cgt.nucleolus(game)) == pytest.approx(list(cgt.nucleolus(game.tabulate())))


@pytest.mark.parametrize(
    "derive", [cgt.savings_game, lambda g: cgt.subgame(g, range(1, 6)), lambda g: g + g / 3]
)
def test_derived_games_keep_bounds_with_cases(derive):
    game = investing([1.5, 2.25, 3.1, 4.7, 0.6, 5.3], small=0)
    x = cgt.prenucleolus(derive(game))
    assert x.method.startswith("optimistic bounds")
    assert list(x) == pytest.approx(list(cgt.prenucleolus(derive(game.tabulate()))))


def test_a_coalition_that_only_its_integers_rule_out_cannot_object():
    def build(problem, member):
        teams = problem.add_variable("teams", 0, cat="Integer")
        alone = problem.add_variable("alone", cat="Binary")
        problem += 3 * teams + alone == sum(member.values())
        problem += 4 * teams + alone * 2 + sum(0.1 * p * member[p] for p in member)

    game = from_pulp(build, 7, kind="cost")
    expected = cgt.prenucleolus(cgt.limit_coalitions(from_pulp(build, 7, kind="cost")))
    assert list(cgt.prenucleolus(game)) == pytest.approx(list(expected))


def routes_of(n, seed, kind, rounded):
    costs = {S: round(c, -1) if rounded else c for S, c in feasible_routes(n, seed).items()}
    return cgt.games.listed({S: c if kind == "cost" else -c for S, c in costs.items()}, kind=kind)


@pytest.mark.parametrize("seed", range(6))
def test_the_cover_as_a_model_has_the_answers_of_its_table(seed, monkeypatch):
    routes = routes_of(5 + seed % 4, seed, ["cost", "profit"][seed % 2], rounded=seed > 3)
    table = cgt.superadditive_cover(routes)
    monkeypatch.setattr(covers, "_LIST_TO_TABLE_PLAYERS", 0)
    model = cgt.superadditive_cover(routes)
    x = cgt.nucleolus(model)
    assert "oracle" in x.method and list(x) == pytest.approx(list(cgt.nucleolus(table)))
    known = model.evaluations()
    assert list(known) == pytest.approx([table(members) for members in known.index])
    assert cgt.least_core(model).epsilon == pytest.approx(cgt.least_core(table).epsilon, abs=1e-9)
    assert list(cgt.shapley_value(model)) == pytest.approx(list(cgt.shapley_value(table)))


def test_a_time_limit_stops_the_routing_game():
    cover = cgt.superadditive_cover(routes_of(40, 1, "cost", False))

    def call(time_limit):
        with pytest.raises(cgt.TimeLimitError):
            cgt.nucleolus(cover, time_limit=time_limit)

    in_time(call, 1)
