from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cgt
from cgt.testing import balanced_games, games, monotone_games, superadditive_games
from tests.cases import answers, table_of
from tests.definitions import alone, gains, lexicographic, members, moved
from tests.solvers import HIGHS, both_solvers

close = partial(assert_allclose, atol=1e-7, rtol=0)
any_games = games(kind=None) | balanced_games(kind=None) | superadditive_games()
solvers = st.sampled_from([None, None, HIGHS])


def size_order(values, **options):
    return cgt.Game.from_vector(values, order="size", **options)


def efficient(game):
    return np.ones((1, game.n)), gains(game)[-1:]


def in_halves(game, **options):
    return cgt.structure_nucleolus(game, {p: p % 2 for p in game.players}, **options)


@both_solvers
@pytest.mark.parametrize(
    ("key", "concept"),
    [
        ("per_capita_nucleolus", cgt.per_capita_nucleolus),
        ("proportional_nucleolus", cgt.proportional_nucleolus),
        ("modiclus", cgt.modiclus),
        ("modiclus_proper_coalitions_only", partial(cgt.modiclus, proper_only=True)),
    ],
)
def test_published_answers(key, concept, solver):
    assert answers(key)
    for name, answer, tolerance in answers(key):
        close(concept(table_of(name), solver=solver), answer, atol=tolerance)


@both_solvers
def test_the_disruption_nucleoli_in_the_manual_of_coopgame_for_r(solver):
    game = size_order([0, 0, 0, 0, 2, 3, 4, 1, 3, 2, 8, 11, 6.5, 9.5, 14])
    x = cgt.disruption_nucleolus(game, solver=solver)
    close(x, [3.193548, 4.754839, 2.129032, 3.922581], atol=1e-6)
    close(cgt.disruption_nucleolus(size_order([0, 0, 0, 1, 1, 0, 1]), solver=solver), [1, 0, 0])


@given(any_games, st.sampled_from(["imputations", "preimputations"]), solvers)
def test_per_capita_nucleolus(game, over, solver):
    lower, rows = alone(game) if over == "imputations" else None, members(game.n)
    if lower is not None and lower.sum() > gains(game)[-1]:
        with pytest.raises(cgt.UndefinedError, match="no imputation"):
            cgt.per_capita_nucleolus(game, solver=solver)
        return
    x, _ = lexicographic(rows, gains(game), rows.sum(axis=1), *efficient(game), lower)
    close(cgt.per_capita_nucleolus(game, over=over, solver=solver), game.sign * x)
    close(cgt.per_capita_nucleolus(game, over=over, exact=True), game.sign * x)


@given(monotone_games(kind=None) | superadditive_games() | balanced_games(kind=None), solvers)
def test_proportional_nucleolus(game, solver):
    rows = members(game.n)
    base = alone(game) if game.kind == "cost" else np.zeros(game.n)
    worths, lower = gains(game) - rows @ base, alone(game) - base
    if worths.min() < 0 or lower.sum() > worths[-1]:
        with pytest.raises(cgt.UndefinedError, match=r"negative|no imputation"):
            cgt.proportional_nucleolus(game, solver=solver)
        return
    some = worths > 0
    x, fixed = lexicographic(rows[some], worths[some], worths[some], rows[-1:], worths[-1:], lower)
    x, _ = lexicographic(rows, worths, np.ones(len(rows)), fixed, fixed @ x, lower)
    close(cgt.proportional_nucleolus(game, solver=solver), game.sign * (x + base))
    close(cgt.proportional_nucleolus(game, exact=True), game.sign * (x + base))


@given(any_games, solvers)
def test_disruption_nucleolus(game, solver):
    if cgt.core(game).is_empty:
        for exact in (False, True):
            with pytest.raises(cgt.UndefinedError, match="core is empty"):
                cgt.disruption_nucleolus(game, solver=solver, exact=exact)
        return
    rows, worths = members(game.n), gains(game)
    gaps = worths[-1] - worths - worths[::-1]
    x, _ = lexicographic(rows, worths, gaps, rows[gaps == 0], worths[gaps == 0])
    close(cgt.disruption_nucleolus(game, solver=solver), game.sign * x)
    close(cgt.disruption_nucleolus(game, exact=True), game.sign * x)


@given(any_games, st.booleans(), solvers)
def test_modiclus(game, proper_only, solver):
    kept = slice(1, -1) if proper_only else slice(None)
    rows, worths = members(game.n)[kept], gains(game)[kept]
    pairs, envy = (rows[:, None] - rows).reshape(-1, game.n), (worths[:, None] - worths).ravel()
    x, _ = lexicographic(pairs, envy, np.ones(len(envy)), *efficient(game))
    close(cgt.modiclus(game, proper_only=proper_only, solver=solver), game.sign * x)


@pytest.mark.parametrize("seed", range(9))
def test_the_modiclus_is_the_prenucleolus_of_the_dual_cover(seed):
    rng = np.random.default_rng(seed)
    weights = members(9) @ 10 ** rng.uniform(-4, 1, 9)
    drawn = np.append(0, rng.integers(0, 3, 2**9 - 1))
    worths = [drawn, weights**2, np.maximum(weights - 0.4 * weights[-1], 0)][seed % 3]
    both = worths + (worths[-1] - worths[::-1])[:, None]
    cover = cgt.Game.from_vector(np.maximum(both, both.T).ravel(), order="bitmask")
    x = cgt.modiclus(cgt.Game.from_vector(worths, order="bitmask"))
    close(x, cgt.prenucleolus(cover).values[:9])


@given(any_games, st.sampled_from(["imputations", "preimputations"]), solvers, st.data())
def test_structure_nucleolus(game, over, solver, data):
    names = np.array([data.draw(st.integers(0, 2)) for _ in game.players])
    blocks = (np.unique(names)[:, None] == names).astype(float)
    totals, lower = game.sign * game.worths(blocks), alone(game) if over == "imputations" else None
    solve = partial(cgt.structure_nucleolus, game, dict(enumerate(names)), over=over)
    if lower is not None and (blocks @ lower > totals).any():
        with pytest.raises(cgt.UndefinedError, match="no imputation"):
            solve(solver=solver)
        return
    x, _ = lexicographic(members(game.n), gains(game), np.ones(1 << game.n), blocks, totals, lower)
    close(solve(solver=solver), game.sign * x)
    close(solve(exact=True), game.sign * x)


@given(any_games, solvers)
def test_anti_nucleoli_raise_the_smallest_excesses(game, solver):
    worths, lower = gains(game), game.sign * cgt.utopia_payoffs(game).values
    problem = -members(game.n), -worths, np.ones(len(worths)), *efficient(game)
    close(cgt.anti_prenucleolus(game, solver=solver), game.sign * lexicographic(*problem)[0])
    if lower.sum() > worths[-1]:
        with pytest.raises(cgt.UndefinedError, match="anti_prenucleolus"):
            cgt.anti_nucleolus(game)
    else:
        x = game.sign * lexicographic(*problem, lower)[0]
        close(cgt.anti_nucleolus(game, solver=solver), x)
        close(cgt.anti_nucleolus(game, exact=True), x)


COVARIANT = [
    cgt.per_capita_nucleolus,
    cgt.disruption_nucleolus,
    cgt.modiclus,
    cgt.anti_nucleolus,
    cgt.anti_prenucleolus,
    in_halves,
]


@given(any_games, st.sampled_from([1e-12, 0.01, 1e18]), st.sampled_from([0, 0.7, 1e8]), solvers)
def test_units_and_shifts_change_nothing(game, scale, size, solver):
    for concept in [*COVARIANT, cgt.proportional_nucleolus]:
        shifts = concept in COVARIANT or game.kind == "cost"
        shift = shifts * size * np.array([1, 3, -2, 0.1, 1])[: game.n]
        try:
            x = concept(game)
        except cgt.UndefinedError:
            with pytest.raises(cgt.UndefinedError):
                concept(moved(game, scale, shift), solver=solver)
        else:
            y = concept(moved(game, scale, shift), solver=solver)
            close(y.values / scale - shift, x, atol=1e-9 + 1e-12 * size)


@both_solvers
@pytest.mark.parametrize("concept", [*COVARIANT, cgt.proportional_nucleolus])
@pytest.mark.parametrize("kind", ["profit", "cost"])
@pytest.mark.parametrize("prices", [[0.1, 0.2], [0.07, 19.99, 0.1, 3.33], [5], [0, 0, 0]])
def test_an_additive_game_in_cents_gets_its_prices(concept, kind, prices, solver):
    worths = (members(len(prices)) @ prices).round(2)
    game = cgt.Game.from_vector(worths, order="bitmask", kind=kind)
    close(concept(game, solver=solver), prices, atol=1e-11)


@both_solvers
@pytest.mark.parametrize("concept", [cgt.per_capita_nucleolus, cgt.disruption_nucleolus, in_halves])
def test_one_huge_loss_does_not_swamp_the_rest(concept, solver):
    game = size_order([0, 0, 0, 0, -1e9, 3, 4, 1, 3, 2, 8, 11, 6.5, 9.5, 14])
    close(concept(game, solver=solver), concept(game, exact=True), atol=1e-9)


def test_coalitions_that_are_worth_nothing_only_break_ties():
    x = cgt.proportional_nucleolus(size_order([0, 0, 0, 1, 0, 0, 2]), exact=True)
    assert list(x) == [1, 1, 0]
    x = cgt.proportional_nucleolus(size_order([3, 4, 6], kind="cost"), exact=True)
    assert list(x) == [Fraction(5, 2), Fraction(7, 2)]


def test_refusals_name_the_cause():
    with pytest.raises(cgt.UndefinedError, match=r"\{A, B\} saves -1"):
        cgt.proportional_nucleolus(size_order([3, 4, 8], kind="cost", players="AB"))
    with pytest.raises(cgt.GameError, match="over must be"):
        cgt.per_capita_nucleolus(size_order([0, 0, 1]), over="nonnegative")
    with pytest.raises(cgt.GameError, match="leaves out"):
        cgt.structure_nucleolus(size_order([0, 0, 1]), [[0]])
    for concept in [*COVARIANT[:-1], cgt.proportional_nucleolus]:
        with pytest.raises(cgt.TooLargeError):
            concept(cgt.Game.from_function(len, 40))
        with pytest.raises(cgt.GameError, match=r"expected a cgt\.Game"):
            concept([0, 0, 1])


@pytest.mark.parametrize(
    "name", ["per_capita_nucleolus", "proportional_nucleolus", "disruption_nucleolus", "modiclus"]
)
def test_against_coopgame(name):
    coopgame = pytest.importorskip("coopgame")
    rng = np.random.default_rng(1)
    worths = (members(6) @ rng.uniform(1, 2, 6)) ** 2 * rng.uniform(0.9, 1, 64)
    game, peer = cgt.Game.from_vector(worths, order="bitmask"), coopgame.Game(list(worths[1:]))
    ours = getattr(cgt, name)(game, **({"proper_only": True} if name == "modiclus" else {}))
    close(ours, getattr(coopgame, name)(peer)["allocation"], atol=1e-6)
