"""The stages of the nucleolus, and the reasons for a share, checked with arithmetic alone."""

import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from cgt.testing import games
from tests.cgt.stability.test_routes import behind

ROUTES = st.sampled_from(["table", "list", "oracle", "bounds"])


def check_stages(table, working, exact):
    close = (lambda x: x) if exact else (lambda x: pytest.approx(x, abs=1e-9))
    excesses = cgt.excesses(table, working.allocation, exact=exact).to_dict()
    fixed = [table.encode(table.players)]
    for stage in working.stages:
        for player in table.players:
            assert sum(w for S, w in stage.balanced.items() if player in S) == close(1)
        assert stage.weights and min(stage.balanced.values()) > 0
        assert all(excesses[S] == close(stage.excess) for S in stage.weights)
        assert all(len(S) == 1 and excesses[S] == close(0) for S in stage.bounds)
        rank = np.linalg.matrix_rank(fixed)
        for S, excess in excesses.items():
            if excess > stage.excess + 1e-9:
                assert np.linalg.matrix_rank([*fixed, table.encode(S)]) == rank
        fixed += [table.encode(S) for S in stage.weights | stage.bounds]
        assert {row.tobytes() for row in fixed} >= {
            table.encode(S).tobytes() for S in stage.balanced
        }
    assert np.linalg.matrix_rank(fixed) == table.n
    levels = [stage.excess for stage in working.stages]
    assert levels == sorted(set(levels), reverse=True)


@given(games(min_players=2, kind=None), ROUTES, st.booleans(), st.booleans())
def test_the_stages_prove_the_nucleolus(table, route, exact, bounded):
    exact &= route in ("table", "list")
    bounded &= not cgt.imputations(table).is_empty
    over, concept = [("preimputations", cgt.prenucleolus), ("imputations", cgt.nucleolus)][bounded]
    working = cgt.nucleolus_stages(behind(route, table), over=over, exact=exact, route=route)
    assert np.array(working.allocation) == pytest.approx(np.array(concept(table)), abs=1e-9)
    check_stages(table, working, exact)


def test_the_frame_of_the_stages():
    skane = cgt.datasets.load("skane")
    working = cgt.nucleolus_stages(skane, exact=True)
    frame = working.to_pandas()
    assert list(frame) == ["stage", "coalition", "excess", "weight"]
    assert frame.iloc[2].tolist() == [1, frozenset("HKL"), Fraction(-8, 5), 1]
    assert "HKL" not in working._repr_html_() and r"\{H, K, L\}" in working.to_latex()
    assert '"-8/5"' in working.to_json()
    assert cgt.nucleolus_stages(cgt.Game.from_dict({"A": 1})).stages == ()


def test_stages_name_players_of_one_type_apart():
    game = cgt.games.glove(2, 3)
    check_stages(game.tabulate(), cgt.nucleolus_stages(game, route="oracle"), False)


@given(games(min_players=2, kind=None), ROUTES, st.integers(0, 99))
def test_an_explanation_agrees_with_brute_force(table, route, seed):
    player, x = seed % table.n, np.random.default_rng(seed).normal(size=table.n) * 5
    found = cgt.explain(behind(route, table), x, player, route=route)
    excesses = cgt.excesses(table, x)
    has = np.array([player in S for S in excesses.index])
    harmed_by_more = has if table.kind == "cost" else ~has
    for objector, among in (found.if_more, harmed_by_more), (found.if_less, ~harmed_by_more):
        assert objector.coalition in excesses[among].index
        assert objector.excess == pytest.approx(excesses[among].max())
    others = [p for p in table.players if p != player]
    assert (found.alone, found.adds) == (table([player]), table(table.players) - table(others))
    core = cgt.core(table)
    limits = [None, None] if core.is_empty else [pytest.approx(x[player]) for x in core.bounds()]
    assert [found.lower, found.upper] == limits


def test_an_explanation_of_a_list_leaves_out_what_cannot_form():
    game = cgt.games.listed({(1, 2): 10, (3, 4): 12, (2, 3): 7, (1, 4): 9, (1,): 8}, kind="cost")
    found = cgt.explain(game, [4, 3, 4, 5], 2)
    assert (found.alone, found.adds, found.upper) == (None, None, np.inf)
    assert found.if_more == ({1, 2}, -3) and "Both leave aside" in repr(found)  # {2, 3} and {1, 4}
    with pytest.raises(cgt.UnknownPlayerError):
        cgt.explain(game, [4, 3, 4, 5], 9)


@pytest.mark.parametrize("kind", ["profit", "cost"])
@pytest.mark.parametrize("route", ["table", "list", "oracle", "bounds"])
def test_groups_that_gain_nothing_from_the_rest_explain_nobody_else(route, kind):
    def worth(members):
        three = {"AB": 5, "AC": 4, "BC": 3, "ABC": 9}.get("".join(sorted(members - {*"DEF"})), 0)
        gain = three + 7 * (members >= {*"DE"})
        return 10.1 * len(members) + (gain if kind == "profit" else -gain)

    table = cgt.Game.from_function(lambda members: worth({*members}), list("ABCDEF"), kind=kind)
    game, x = behind(route, table.tabulate()), cgt.nucleolus(table)
    for player, groups, excess in ("C", {"C", "AB"}, -2), ("F", {"F", "ABCDE"}, 0):
        found = cgt.explain(game, x, player, route=route)
        objectors = found.if_more, found.if_less
        assert {"".join(sorted(objector.coalition)) for objector in objectors} == groups
        assert [objector.excess for objector in objectors] == pytest.approx([excess] * 2)
        assert bool(re.search("leaves? aside", repr(found))) == (player == "C")


@pytest.mark.parametrize("noise", [3e-10, -3e-10])
def test_noise_is_no_gain_and_no_share(noise):
    game = cgt.games.additive([5e6, 2432.51, 0])
    x = [5e6, 2432.51 + noise, -noise]
    assert "Alone it would get 2,432.51, the same." in repr(cgt.explain(game, x, 1))
    assert "e-" not in repr(cgt.explain(game, x, 2))


def test_the_weighted_surplus_value_maximises_the_nash_product():
    game = cgt.Game.from_vector([1, 2, 3, 4, 5, 6, 12], order="size", players="ABC")
    weights = np.array([1, 2, 0.5])
    x = cgt.equal_surplus_value(game, weights={"C": 0.5, "A": 1, "B": 2}).values
    rivals = np.random.default_rng(0).dirichlet(np.ones(3), 2000) * 6
    assert x.sum() == pytest.approx(12)
    assert np.prod((x - [1, 2, 3]) ** weights) >= np.prod(rivals**weights, axis=1).max()
    with pytest.raises(cgt.GameError, match="non-negative"):
        cgt.equal_surplus_value(game, weights=[1, -1, 1])


def test_an_explanation_that_names_an_idle_group_does_not_claim_to_leave_it_aside():
    game = cgt.Game.from_vector([1, 1, 3, 0, 0, 2, 3], order="bitmask")
    found = cgt.explain(game, [1, 2, 0], 1)
    assert found.if_more == ({2}, 0) and "aside" not in repr(found)


@given(st.lists(st.integers(0, 3), min_size=14, max_size=14), st.integers(0, 3), st.booleans())
def test_a_sentence_that_passes_over_a_nearer_group_says_so(losses, player, is_cost):
    sign, x = -1 if is_cost else 1, np.ones(4)
    worths = np.bitwise_count(np.arange(1, 16)) - sign * np.append(losses, 0)
    game = cgt.Game.from_vector(worths, order="bitmask", kind="cost" if is_cost else "profit")
    found, excesses = cgt.explain(game, x, game.players[player]), cgt.excesses(game, x)
    said, has = [*found.sentences(), ""], np.array([found.player in S for S in excesses.index])
    lines = [i for i, line in enumerate(said) if line.startswith("If ")]
    sides = has == is_cost, has != is_cost
    for line, objector, among in zip(lines, (found.if_more, found.if_less), sides, strict=True):
        says_so = said[line + 1].startswith("This leaves") or said[-2].startswith("Both leave")
        assert says_so == (objector.excess < excesses[among].max())


def test_cents_beside_millions_are_not_shown_as_zero():
    game = cgt.Game.from_dict({"A": 5e7, "B": 9, ("A", "B"): 5e7 + 0.04}, kind="cost")
    found = cgt.explain(game, cgt.nucleolus(game), "B")
    assert (found.adds, found.lower) == pytest.approx((0.04, 0.04), abs=1e-6)
