"""Every cell of the manual's table of concepts, options and routes, against the plain table."""

import logging
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from docs import route_table
from tests.cgt.stability.cases import Bounded, Scanning
from tests.solvers import HIGHS

CELLS = [
    (name, route, option)
    for name in route_table.concepts()
    for route in route_table.ROUTES
    if route in route_table.PAGE.read_text(encoding="utf-8").split(f"`{name}`")[1].split("\n")[0]
    for option in ("route", *route_table.OPTIONS)
    if option in route_table.parameters(getattr(cgt, name))
]
LABELS = {
    "table": "table",
    "list": "list",
    "oracle": "separation oracle",
    "bounds": "optimistic bounds",
}


def table_for(name, kind):
    """An untidy game for which the concept exists."""
    rows = (np.arange(32)[:, None] >> np.arange(5)) % 2
    noise = np.random.default_rng(5).uniform(0, 0.3, 32).round(2) * (rows.sum(axis=1) > 0)
    gains = (rows @ [1.5, 2, 3.25, 4, 0.5]) ** 2 / 4 + noise
    gains = -gains if name == "anti_nucleolus" else gains
    worths = gains + rows.sum(axis=1) if kind == "profit" else 40 * rows.sum(axis=1) - gains
    return cgt.Game.from_vector(worths.round(4), order="bitmask", players="ABCDE", kind=kind)


def behind(route, table):
    if route == "list":
        return cgt.games.listed(dict(table.to_pandas().to_numpy()), kind=table.kind)
    return {"table": table, "oracle": Scanning(table), "bounds": Bounded(table)}[route]


def numbers(name, game, table, **options):
    """Call a concept, and return the part of its answer that is unique."""
    if name == "verify_nucleolus":
        given = {k: v for k, v in options.items() if k == "constraints"}
        x = cgt.nucleolus(table, **given).values
        verdicts = [cgt.verify_nucleolus(game, y, **options) for y in (x, x + MOVE)]
        assert verdicts[0] and not verdicts[1]
        return [1.0]
    if "top" in route_table.parameters(getattr(cgt, name)):
        options["top"] = 7
    answer = getattr(cgt, name)(game, *route_table.arguments(name, game), **options)
    if isinstance(answer, cgt.Core):
        return [*answer.bounds().lower, *answer.bounds().upper]
    if isinstance(answer, cgt.Explanation):
        return [answer.lower, answer.upper, answer.if_more.excess, answer.if_less.excess]
    if isinstance(answer, cgt.NucleolusStages):
        return [*answer.allocation, *(stage.excess for stage in answer.stages)]
    if isinstance(answer, pd.DataFrame):
        return answer.select_dtypes(exclude=bool).iloc[:, -4:].to_numpy().ravel().tolist()
    for field in ("subsidy", "epsilon"):
        if hasattr(answer, field):
            return [getattr(answer, field)]
    return list(answer)


MOVE = np.array([0, 0.01, -0.01, 0, 0])


def test_the_manual_s_table_is_up_to_date():
    assert route_table.PAGE.read_text(encoding="utf-8") == route_table.table()


@pytest.mark.parametrize(("name", "route", "option"), CELLS)
def test_each_cell_gives_the_answer_of_the_table(name, route, option):
    for kind in ("profit", "cost"):
        table = table_for(name, kind)
        game, options = behind(route, table), {}
        if option == "constraints":
            centre = getattr(cgt, name if name.startswith(("anti", "structure")) else "nucleolus")
            share = round(
                centre(table, *route_table.arguments(centre.__name__, table))["B"] + 0.3, 2
            )
            options = {"constraints": lambda x, share=share: [x["B"] == share]}
        expected = numbers(name, table, table, **options)
        if option not in ("route", "constraints"):
            options = {option: {"exact": True, "solver": HIGHS, "time_limit": 1e4}[option]}
        if option == "exact" and route in ("oracle", "bounds"):
            with pytest.raises(cgt.GameError, match="exact arithmetic needs"):
                numbers(name, game, table, route=route, **options)
            continue
        found = numbers(name, game, table, route=route, **options)
        if option == "exact":
            found = [x for x in found if not isinstance(x, bool | np.bool_)]
            assert all(isinstance(x, Fraction) for x in found)
        assert np.array(found, float) == pytest.approx(np.array(expected, float), abs=1e-9)


@pytest.mark.parametrize(
    "name",
    sorted(
        {name for name, _, option in CELLS if option == "constraints"}
        - {"verify_nucleolus", "explain"}
    ),
)
def test_a_constraint_holds_in_each_concept_s_answer(name):
    concept, table = getattr(cgt, name), table_for(name, "cost")

    def share_of_b(**options):
        answer = concept(table, *route_table.arguments(name, table), **options)
        answer = answer.point() if name == "core" else getattr(answer, "allocation", answer)
        return answer["B"]

    wanted = round(share_of_b() - 0.1 * (-1) ** (name == "anti_nucleolus"), 2)
    assert share_of_b(constraints=lambda x: [x["B"] == wanted]) == pytest.approx(wanted)


@pytest.mark.parametrize("route", route_table.ROUTES)
def test_the_method_and_the_log_name_the_route(route, caplog):
    game = behind(route, table_for("", "profit"))
    with caplog.at_level(logging.DEBUG, "cgt"):
        x = cgt.nucleolus(game, route=route)
    assert x.method == f"{LABELS[route]}, dual simplex"
    assert f"route {route!r} takes" in caplog.text


def test_a_route_passes_over_a_closed_form_and_is_never_ignored():
    game = cgt.games.bankruptcy(200, [100, 200, 300])
    assert cgt.nucleolus(game).method == "closed form"
    assert cgt.nucleolus(game, route="oracle").method.startswith("separation oracle")
    with pytest.raises(cgt.GameError, match="offers no optimistic bounds"):
        cgt.nucleolus(game, route="bounds")
    with pytest.raises(cgt.GameError, match="route must be"):
        cgt.nucleolus(game, route="fast")


@pytest.mark.parametrize("concept", [cgt.nucleolus, cgt.least_core, cgt.core])
def test_a_refusal_says_why_each_route_declined(concept):
    class Tariff(cgt.Game):
        def evaluate(self, coalitions):
            return coalitions.sum(axis=1) ** 2

        def declare_capabilities(self, default):
            return replace(default, declined={"bounds": "the tariff depends on the size"})

    with pytest.raises(cgt.TooLargeError) as refusal:
        concept(2 * Tariff(40))
    for reason in ("no list", "the tariff depends on the size", "no separation oracle"):
        assert reason in str(refusal.value)
    assert "(no bounds: the tariff depends on the size)" in concept(Tariff(4)).method


def test_an_oracle_takes_settled_by_the_name_of_its_parameter():
    table = table_for("", "profit")

    class Verbose(Scanning):
        def largest_excess(self, x, verbose=False):
            return super().largest_excess(x)

    class Both(Scanning):
        def largest_excess(self, x, verbose=False, settled=None):
            assert verbose is False
            return super().largest_excess(x, settled)

    assert not Verbose(table).capabilities.takes_settled
    x = cgt.nucleolus(Both(table), route="oracle")
    assert x.values == pytest.approx(cgt.nucleolus(table).values)


@given(st.integers(0, 10**6), st.sampled_from(["oracle", "bounds", "list"]), st.booleans())
def test_kohlberg_s_criterion_agrees_on_every_route_among_many_ties(seed, route, cost):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 7))
    worths = np.append(0, rng.integers(0, 3, 2**n - 1)) * 10.0 ** rng.integers(-6, 7)
    table = cgt.Game.from_vector(worths, order="bitmask", kind="cost" if cost else "profit")
    game, scale = behind(route, table), worths.max()
    if route == "bounds":
        game = Bounded(table / (scale or 1)) * (scale or 1)
    x, other = cgt.prenucleolus(table).values, cgt.least_core(table).allocation.values
    options = {"over": "preimputations", "route": route}
    assert cgt.verify_nucleolus(game, x, **options)
    same = np.allclose(x, other, rtol=0, atol=1e-9 * scale)
    assert bool(cgt.verify_nucleolus(game, other, **options)) == same
