"""Vertices and marginal vectors, with labels and in fractions."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import cgt
from cgt.testing import balanced_games, check_axioms


@given(balanced_games(max_players=4))
def test_exact_vertices_are_the_rounded_ones_and_lie_in_the_exact_core(game):
    game = game / 7
    exact = cgt.core(game).vertices(exact=True)
    assert exact.astype(float) == pytest.approx(np.asarray(cgt.core(game).vertices()), abs=1e-9)
    assert all(x in cgt.core(game, exact=True) for x in exact)


def test_young_s_one_point_core():
    worths = {
        (2, 4): 3,
        (0, 1, 2): 3,
        (0, 2, 3): 9,
        (1, 3, 4): 9,
        (0, 1, 3, 4): 9,
        tuple(range(5)): 11,
    }
    game = cgt.Game.from_function(
        lambda S: max([0, *(v for T, v in worths.items() if set(T) <= set(S))]), 5
    )
    assert cgt.core(game).vertices(exact=True).tolist() == [[0, 1, 2, 7, 1]]
    assert repr(cgt.core(game).vertices()).split()[-5:] == ["0", "1", "2", "7", "1"]


def test_exact_vertices_under_constraints_and_an_epsilon():
    game = cgt.Game.from_dict({"A": 3, "B": 3, ("A", "B"): 4}, kind="cost")
    options = {"epsilon": 0.1, "constraints": lambda x: [3 * x["A"] >= 4]}
    vertices = cgt.core(game, exact=True, **options).vertices()
    assert vertices[:, 0].tolist() == [Fraction(4, 3), Fraction(31, 10)]
    with pytest.raises(cgt.GameError, match="pass exact=True to"):
        cgt.core(game, **options).vertices(exact=True)


def test_marginal_vectors_are_labelled_by_their_orders():
    weber = cgt.weber_set(cgt.Game.from_dict({"A": 0.1, "B": 0.2, ("A", "B"): 1}))
    vectors = pickle.loads(pickle.dumps(weber.marginal_vectors(exact=True)))
    assert vectors.to_pandas().at[("B", "A"), "A"] == Fraction(4, 5)
    assert repr(vectors).splitlines()[1].split() == ["A,", "B", "1/10", "9/10"]
    assert weber.vertices(exact=True).tolist() == vectors.tolist()


def test_points_still_behave_as_an_array():
    points = cgt.core(cgt.Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})).vertices()
    assert [type(x) for x in (points[0], points + 1, points.mean(axis=0))] == [np.ndarray] * 3
    assert [list(row) for row in points] == [[6, 14], [8, 12]] and points.max() == 14
    assert repr(points.T) == repr(np.asarray(points).T) and "array" in repr(points.round())


def test_a_counterexample_prints_in_fractions():
    def thirds(game):
        return [game(game.players) / 3] * game.n

    assert "add up to 1/3," in repr(
        check_axioms(thirds, axioms=["efficiency"])["efficiency"].witness
    ).replace("-", "")
