from unittest import mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
from cgt.base.bitmasks import rows_of
from cgt.testing import games
from tests.cgt.stability.reference import check_certificate
from tests.families import game_of
from tests.solvers import both_solvers, oracles_only


class Searched(cgt.Game):
    """A table behind a brute-force oracle that names one coalition at a time."""

    def __init__(self, table, types=None):
        super().__init__(table.players, kind=table.kind)
        self.table, self.types = table, types

    def evaluate(self, coalitions):
        return self.table.evaluate(coalitions)

    def player_types(self):
        return self.types

    def largest_excess(self, x, settled=None):
        rows = rows_of(np.arange(1, 2**self.n - 1), self.n)
        if settled is not None:
            spanning = np.asarray(settled)
            rank = np.linalg.matrix_rank(spanning)
            free = [np.linalg.matrix_rank([*spanning, row]) > rank for row in rows]
            assert free == list(~settled.contains(rows))
            rows = rows[free]
        return self.decode(rows[np.argmax(self.sign * (self.evaluate(rows) - rows @ x))])


class Plain(Searched):
    def largest_excess(self, x):
        return super().largest_excess(x)


class Careless(Searched):
    def largest_excess(self, x, settled=None):
        return super().largest_excess(x)


@both_solvers
@settings(max_examples=20)
@given(games(min_players=2, max_players=5, kind=None), st.booleans())
def test_an_oracle_gives_the_answers_of_the_table(solver, table, per_capita):
    with oracles_only():
        game = Searched(table)
        x = cgt.prenucleolus(game, solver=solver)
        assert list(x) == pytest.approx(list(cgt.prenucleolus(table)))
        assert x.method == "separation oracle, " + ("PuLP (HiGHS)" if solver else "dual simplex")
        check_certificate(
            table, cgt.least_core(game, per_capita=per_capita, solver=solver), per_capita
        )


@settings(max_examples=10)
@given(st.lists(st.integers(1, 3), min_size=3, max_size=6), st.integers(0, 99))
def test_types_change_no_answer(types, seed):
    worths = np.random.default_rng(seed).integers(0, 20, (7, 7, 7))
    members = np.array(types)[:, None] == [1, 2, 3]
    table = cgt.Game.from_function(
        lambda rows: worths[tuple((rows @ members.astype(int)).T)],
        len(types),
        vectorized=True,
        empty="zero",
    ).tabulate()
    with oracles_only():
        game = Searched(table, np.array(types))
        assert list(cgt.prenucleolus(game)) == pytest.approx(list(cgt.prenucleolus(table)))
        result = cgt.least_core(game)
        check_certificate(table, result)
        ours, theirs = (cgt.core(g, epsilon=result.epsilon + 1).bounds() for g in (game, table))
        assert np.allclose(ours.to_pandas(), theirs.to_pandas())


@both_solvers
def test_a_coalition_with_half_of_each_type_hides_no_objection(solver):
    # One of each has the largest excess at every symmetric point. Next, 7 - a meets 10 + 2a.
    table = cgt.games.few_types([2, 2], [[0, 0, 10], [7, 17, 5], [0, 1, 0]]).tabulate()
    with oracles_only():
        x = cgt.prenucleolus(Searched(table, np.array([0, 0, 1, 1])), solver=solver)
    assert list(x) == pytest.approx([-1, -1, 1, 1])


def test_a_plain_oracle_never_serves_the_nucleolus():
    table = game_of("bankruptcy", 6, 1)
    with oracles_only():
        with mock.patch.object(Plain, "as_table", side_effect=AssertionError):
            assert cgt.least_core(Plain(table)).epsilon == pytest.approx(
                cgt.least_core(table).epsilon
            )
        assert cgt.nucleolus(Plain(table)) == cgt.nucleolus(table)
        with pytest.raises(cgt.GameError, match="settled"):
            cgt.nucleolus(Careless(table))


def test_an_airport_of_100_players_needs_no_table():
    game = cgt.games.airport(np.random.default_rng(0).integers(1, 1000, 100))
    stable, nucleolus = cgt.core(game), cgt.nucleolus(game)
    assert nucleolus in stable and cgt.shapley_value(game) in stable
    assert np.all(np.asarray(stable.bounds().lower) <= np.asarray(nucleolus))
    result = cgt.least_core(game)
    check_certificate(game, result)
    assert nucleolus in cgt.core(game, epsilon=result.epsilon)
    assert nucleolus not in cgt.core(game, epsilon=result.epsilon - 1e-3)


@pytest.mark.parametrize(
    "concept", [cgt.shapley_value, cgt.banzhaf_value, cgt.nucleolus, cgt.least_core, cgt.core]
)
def test_a_large_black_box_is_refused_at_once(concept):
    with pytest.raises(cgt.TooLargeError, match="estimate_shapley"):
        concept(cgt.Game.from_function(lambda _: 1 / 0, 40))


@pytest.mark.parametrize(
    "game",
    [
        cgt.games.airport([3, 1, 8, 3, 5]),
        cgt.games.bankruptcy(11, [3, 1, 8, 3, 5]),
        cgt.games.unanimity([1, 3], range(5)),
        cgt.games.marginal_contribution_net([([0], -2), ([0, 1], 3), ([1, 2, 3], 1)]),
        cgt.games.marginal_contribution_net([([0], 5), ([0, 1], -3), ([1, 2], -1)], kind="cost"),
    ],
)
def test_a_convex_family_knows_its_core_bounds(game):
    question = cgt.is_convex if game.kind == "profit" else cgt.is_concave
    assert question(game) and question(game.tabulate())
    with oracles_only():
        known = cgt.core(game).bounds()
    assert known.method == "closed form"
    assert np.allclose(known.to_pandas(), cgt.core(game.tabulate()).bounds().to_pandas())


@pytest.mark.parametrize("rule", [([0, 1], -1), ([0], [1], 1)])
def test_a_net_with_a_contrary_rule_does_not_claim_convexity(rule):
    assert not cgt.is_convex(cgt.games.marginal_contribution_net([rule, ([1, 2], 4)]))


@pytest.mark.parametrize("n", [27, 30])
def test_hours_of_tabulating_do_not_start_unasked(n):
    with pytest.raises(cgt.TooLargeError, match="estimate_shapley"):
        cgt.shapley_value(cgt.Game.from_function(len, n))


def test_a_large_optimal_face_takes_few_questions():
    game = cgt.games.induced_subgraph(nx.karate_club_graph())
    oracle = type(game).largest_excess
    with mock.patch.object(type(game), "largest_excess", autospec=True, side_effect=oracle) as spy:
        result = cgt.least_core(game)
    check_certificate(game, result)
    assert result.allocation in cgt.core(game, epsilon=result.epsilon) and spy.call_count < 50
