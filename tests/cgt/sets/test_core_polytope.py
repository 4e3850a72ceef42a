import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay

import cgt
from cgt.testing import balanced_games, convex_games, games, simple_games
from tests import definitions
from tests.definitions import gains, members, moved, same_points
from tests.solvers import HIGHS, both_solvers

small_games = (
    games(max_players=4, kind=None)
    | balanced_games(max_players=4, kind=None)
    | convex_games(max_players=4)
    | simple_games(max_players=4)
)


def centre_of_simplices(vertices):
    middle = vertices.mean(axis=0)
    _, widths, axes = np.linalg.svd(vertices - middle)
    flat = (vertices - middle) @ axes[: (widths > 1e-7).sum()].T
    if len(flat) == flat.shape[1] + 1:
        return middle
    simplices = Delaunay(flat, qhull_options="QJ").simplices
    volumes = np.abs(np.linalg.det(flat[simplices[:, 1:]] - flat[simplices[:, :1]]))
    return volumes @ vertices[simplices].mean(axis=1) / volumes.sum()


@given(small_games, st.sampled_from([0, 0, "least", 2.5, -0.25]), st.sampled_from([None, HIGHS]))
def test_vertices_and_centroid_follow_the_definition(game, epsilon, solver):
    epsilon = cgt.least_core(game).epsilon if epsilon == "least" else epsilon
    core = cgt.core(game, epsilon=epsilon, solver=solver)
    rows, worths = members(game.n)[1:-1], gains(game)
    expected = game.sign * definitions.vertices(rows, worths[1:-1] - epsilon, worths[-1])
    assert same_points(core.vertices(), expected)
    if len(expected):
        assert_allclose(core.centroid(), centre_of_simplices(expected), atol=1e-6)
    else:
        with pytest.raises(cgt.UndefinedError, match="empty"):
            core.centroid()


@given(
    balanced_games(min_players=3, max_players=6, kind=None) | convex_games(),
    st.sampled_from([0, 1]),
    st.sampled_from([1e-12, 0.01, 1e18]),
    st.sampled_from([0, 0.7, 1e6]),
)
def test_units_and_shifts_neither_split_nor_lose_a_vertex(game, epsilon, scale, size):
    shift = size * np.array([1, 3, -2, 0.1, 1, 5])[: game.n]
    core = cgt.core(game, epsilon=epsilon)
    other = cgt.core(moved(game, scale, shift), epsilon=epsilon * scale)
    assert_allclose(other.vertices() / scale - shift, core.vertices(), atol=1e-6)
    if game.n < 6:
        assert_allclose(other.centroid().values / scale - shift, core.centroid(), atol=1e-6)


def test_vertices_of_six_players_reach_every_linear_optimum():
    rng, rows = np.random.default_rng(0), members(6)
    worths = rows.sum(axis=1) - np.append(rng.integers(1, 4, 63), 0) * rows.any(axis=1)
    vertices = cgt.core(cgt.Game.from_vector(worths, order="bitmask")).vertices()
    for vertex in vertices:
        slacks = rows @ vertex - worths
        assert slacks.min() > -1e-9 and np.linalg.matrix_rank(rows[slacks < 1e-9]) == 6
    for cost in rng.standard_normal((20, 6)):
        best = definitions.optimum(cost, rows, worths, rows[-1:], worths[-1:]).fun
        assert (vertices @ cost).min() == pytest.approx(best)


@both_solvers
def test_a_segment_among_sixteen_players(solver):
    rows = members(16)
    pairs = np.minimum(rows[:, :8].sum(axis=1), rows[:, 8:].sum(axis=1))
    core = cgt.core(cgt.Game.from_vector(pairs, order="bitmask"), solver=solver)
    assert_allclose(core.vertices(), [[0] * 8 + [1] * 8, [1] * 8 + [0] * 8], atol=1e-9)
    assert_allclose(core.centroid(), 0.5)


def test_a_simplex_of_eleven_dimensions():
    core = cgt.core(cgt.Game.from_vector(np.arange(4096) == 4095, order="bitmask"))
    assert_allclose(core.vertices(), np.eye(12)[::-1], atol=1e-9)
    assert_allclose(core.centroid(), 1 / 12)


def test_a_thin_core_keeps_its_corners():
    game = cgt.Game.from_vector([0, 0, 0, 1 - 1e-9, -1, 0, 1], order="size")
    expected = [[0, 1 - 1e-9, 1e-9], [0, 1, 0], [1 - 1e-9, 0, 1e-9], [1, 0, 0]]
    assert_allclose(cgt.core(game).vertices(), expected, atol=1e-13, rtol=0)


@pytest.mark.parametrize("seed", range(6))
def test_vertices_stay_in_a_core_whose_widths_span_seven_orders(seed):
    worths = (members(6) @ 10 ** np.random.default_rng(seed).uniform(-4, 3, 6)) ** 2
    worths[[5, 26]] = 0
    game = cgt.Game.from_vector(worths, order="bitmask")
    assert (worths - cgt.core(game).vertices() @ members(6).T).max() < 1e-12 * worths[-1]


def test_one_huge_loss_changes_nothing():
    mild, huge = ([0, 0, 0, 0, v, 3, 4, 1, 3, 2, 8, 11, 6.5, 9.5, 14] for v in (-1e3, -1e15))
    mild, huge = (cgt.core(cgt.Game.from_vector(v, order="size")) for v in (mild, huge))
    assert_allclose(huge.vertices(), mild.vertices(), atol=1e-9)


def test_the_centroid_is_not_the_mean_of_the_vertices():
    trapezium = cgt.core(cgt.Game.from_vector([0, 0, 0, 1, 0, 0, 2], order="size"))
    assert_allclose(trapezium.centroid(), [7 / 9, 7 / 9, 4 / 9])


def test_too_many_dimensions_are_refused():
    core = cgt.core(cgt.Game.from_vector(members(12).sum(axis=1) ** 2, order="bitmask"))
    with pytest.raises(cgt.TooLargeError, match="11 dimensions"):
        core.vertices()
