from fractions import Fraction

import coopgame
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cgt
from cgt.base.bitmasks import coalition_sizes, masks_of, rows_of
from cgt.engine import CoalitionTable, ExcessProgram, solve_lexicographic
from cgt.testing import games
from tests.cases import CASES, answers, table_of
from tests.cgt.stability.reference import sequential_nucleolus
from tests.families import FAMILIES, game_of, worths_of
from tests.soak.tables import draw
from tests.solvers import HIGHS, both_solvers

seeds = st.integers(0, 2**32)
families = st.sampled_from(list(FAMILIES))
kinds = st.sampled_from(["profit", "cost"])


def by_size(values):
    return cgt.Game.from_vector(values, order="size")


def has_imputation(game):
    return game.sign * (game(game.players) - sum(game(p) for p in game.players)) >= 0


def assert_close(x, expected, digits=11):
    expected = np.asarray(expected, dtype=float)
    assert np.abs(np.asarray(x) - expected).max() <= 10.0**-digits * np.abs(expected).sum()


@both_solvers
@pytest.mark.parametrize("concept", ["nucleolus", "prenucleolus"])
def test_published_answers(concept, solver):
    for name, answer, tolerance in answers(concept):
        x = getattr(cgt, concept)(table_of(name), solver=solver)
        assert list(x) == pytest.approx(answer, abs=tolerance), name
        assert ("PuLP" in x.method) == (solver is not None)


def test_kohlberg_rejects_the_wrong_answers_in_print():
    wrong = {n: c["published_wrong"] for n, c in CASES.items() if "published_wrong" in c}
    wrong = {name: answer["nucleolus"] for name, answer in wrong.items() if "nucleolus" in answer}
    assert len(wrong) == 3
    for name, x in wrong.items():
        game = table_of(name)
        verdict = cgt.verify_nucleolus(game, x)
        assert not verdict and verdict.witness
        assert cgt.verify_nucleolus(game, cgt.nucleolus(game))


@both_solvers
@pytest.mark.parametrize("scale", [1, 1e-9, 1e18])
def test_only_rows_with_a_positive_dual_are_fixed(solver, scale):
    game = by_size(np.array([0, 0, 0, 0, 0, 100, 200]) * scale)
    assert_close(cgt.nucleolus(game, solver=solver), np.array([50, 75, 75]) * scale, 14)


@both_solvers
def test_a_huge_shift_and_a_tiny_scale(solver):
    shifted = by_size(np.array([0, 0, 0, 0, 0, 1, 1]) + 1e8 * np.array([1, 1, 1, 2, 2, 2, 3]))
    assert np.asarray(cgt.nucleolus(shifted, solver=solver)) - 1e8 == pytest.approx([0, 0.5, 0.5])
    worths = [0, 1, -1, 0, -1, 0, 2, 0, 2, 1, 1, 2, -1, 1, 3, 0]
    worths += [2, -1, 0, 0, 0, 1, -1, 1, 1, 3, -1, 0, 2, 0, 2]
    tiny = cgt.Game.from_vector(1e-7 * np.array(worths), order="bitmask")
    assert_close(cgt.nucleolus(tiny, solver=solver), 1e-7 * np.array([0.25, 1, 0, 0.5, 0.25]))


@both_solvers
@given(seeds, st.integers(4, 6))
def test_a_worth_that_does_not_bind_changes_nothing(solver, seed, n):
    worths, found = worths_of("uniform", n, seed), []
    for outlier in (-1e3, -1e9):
        worths[1 + seed % (2**n - 2)] = outlier
        found.append(cgt.prenucleolus(cgt.Game.from_vector(worths, order="bitmask"), solver=solver))
    assert_close(*found)


@both_solvers
@given(seeds, st.integers(1, 7))
def test_an_additive_game_in_cents_has_its_one_imputation(solver, seed, n):
    game = game_of("cents", n, seed)
    assert_close(cgt.nucleolus(game, solver=solver), [game(p) for p in game.players], 13)


@both_solvers
def test_no_imputation_names_the_prenucleolus(solver):
    with pytest.raises(cgt.UndefinedError, match=r"no imputation.*prenucleolus"):
        cgt.nucleolus(table_of("ibn_ezra_inheritance"), solver=solver)


@settings(max_examples=20)
@given(games(min_players=2, max_players=4, kind=None))
def test_equals_the_textbook_scheme(game):
    assert list(cgt.prenucleolus(game)) == pytest.approx(
        sequential_nucleolus(game, False), abs=1e-6
    )
    if has_imputation(game):
        assert list(cgt.nucleolus(game)) == pytest.approx(
            sequential_nucleolus(game, True), abs=1e-6
        )


@pytest.mark.parametrize("family", ["random", "voting", "convex", "bankruptcy", "sparse"])
def test_equals_coopgame(family):
    worths = worths_of(family, 11, 0)
    theirs = coopgame.prenucleolus(coopgame.Game(list(worths[1:])))["allocation"]
    assert_close(cgt.prenucleolus(cgt.Game.from_vector(worths, order="bitmask")), theirs, 7)


@settings(max_examples=150)
@given(families, st.integers(1, 10), seeds, kinds)
def test_passes_kohlberg_and_lies_in_the_least_core(family, n, seed, kind):
    game = game_of(family, n, seed, kind=kind)
    x = cgt.prenucleolus(game)
    assert x.method == "table, dual simplex"
    assert cgt.verify_nucleolus(game, x, over="preimputations")
    epsilon = cgt.least_core(game).epsilon
    assert cgt.core(game, epsilon=epsilon).check(x)
    if has_imputation(game):
        assert cgt.verify_nucleolus(game, cgt.nucleolus(game))


@both_solvers
@given(games(min_players=2, max_players=6, kind=None), st.data())
def test_kohlberg_rejects_any_other_point(solver, game, data):
    x = np.array(cgt.prenucleolus(game))
    giver, taker = data.draw(st.permutations(range(game.n)))[:2]
    x[[giver, taker]] += [-1e-4, 1e-4]
    assert not cgt.verify_nucleolus(game, x, over="preimputations", solver=solver)


@settings(max_examples=150)
@given(families, st.integers(3, 9), seeds, kinds)
def test_kohlberg_rejects_the_answer_of_an_early_stage(family, n, seed, kind):
    game = game_of(family, n, seed, kind=kind)
    worths = game.sign * game.to_vector(order="bitmask")
    program = ExcessProgram(np.ones((1, n)), worths[-1:], CoalitionTable(worths))
    stages = solve_lexicographic(program)
    for stage in stages[:-1]:
        if np.abs(stage.x - stages[-1].x).sum() > 1e-6 * np.abs(stages[-1].x).sum() + 1e-9:
            assert not cgt.verify_nucleolus(game, game.sign * stage.x, over="preimputations")


def test_kohlberg_accepts_a_tie_at_the_edge_of_its_tolerance():
    near_additive = draw(89806)
    x = cgt.prenucleolus(near_additive)
    assert cgt.verify_nucleolus(near_additive, x, over="preimputations")


def test_kohlberg_needs_an_imputation():
    game = by_size([0, 0, 0, 10, 0, 0, 2])
    assert "alone" in cgt.verify_nucleolus(game, [3, 3, -4]).reason
    assert "total" in cgt.verify_nucleolus(game, [1, 1, 1]).reason
    skane = table_of("skane_water_supply")
    printed = CASES["skane_water_supply"]["expected"]["nucleolus"]
    assert not cgt.verify_nucleolus(skane, printed)
    assert cgt.verify_nucleolus(skane, printed, tol=0.03)


@settings(max_examples=80)
@given(families, st.integers(1, 6), seeds, kinds)
def test_the_three_solvers_agree(family, n, seed, kind):
    game = game_of(family, n, seed, kind=kind)
    concept = cgt.nucleolus if has_imputation(game) and family != "cents" else cgt.prenucleolus
    exact = concept(game, exact=True)
    assert_close(concept(game), exact)
    assert_close(concept(game, solver=HIGHS), exact)


@both_solvers
@given(families, st.integers(2, 6), seeds, st.integers(-12, 18), st.sampled_from([0, 1, 1e6]))
def test_follows_relabelling_scaling_and_shifts(solver, family, n, seed, power, size):
    rng = np.random.default_rng(seed)
    shift, order = size * rng.normal(size=n), rng.permutation(n)
    worths = game_of(family, n, seed, scale=10.0**power, shift=shift).to_vector(order="bitmask")
    relabelled = worths[masks_of(rows_of(np.arange(2**n), n)[:, order])]
    x = cgt.prenucleolus(cgt.Game.from_vector(relabelled, order="bitmask"), solver=solver)
    expected = np.asarray(cgt.prenucleolus(game_of(family, n, seed))) + shift
    slack = 1e-12 * (np.abs(expected).sum() + 1) + 1e-14 * np.abs(worths).max() / 10.0**power
    assert np.abs(np.asarray(x)[order] / 10.0**power - expected).max() <= slack


@both_solvers
def test_exact_sees_what_floats_cannot(solver):
    big = 10**30
    x = cgt.nucleolus(
        by_size([big, big, big, 2 * big, 2 * big, 2 * big + 1, 3 * big + 1]),
        exact=True,
        solver=solver,
    )
    assert list(x) == [big, big + Fraction(1, 2), big + Fraction(1, 2)]
    skane = cgt.nucleolus(table_of("skane_water_supply"), exact=True, solver=solver)
    assert skane["H"] == Fraction(3617, 300) and skane.sum() == Fraction("83.82")


@given(games(max_players=6, kind=None))
def test_exact_payoffs_are_efficient_fractions(game):
    assume(has_imputation(game))
    x = cgt.nucleolus(game, exact=True)
    assert all(type(share) is Fraction for share in x) and x.sum() == game(game.players)


def test_a_symmetric_table_of_many_ties():
    game = cgt.Game.from_vector(coalition_sizes(18) > 9, order="bitmask")
    assert_close(cgt.nucleolus(game), np.full(18, 1 / 18))
