import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import cgt
from cgt import ocf
from tests.cgt.ocf.brute_force import below, small_games


def cover_of(game):
    return ocf.superadditive_cover(game).to_vector(order="bitmask").tolist()


@pytest.mark.parametrize(
    ("endowments", "tasks", "cover"),
    [
        ([2, 2, 2], [(3, 1)], [0, 0, 0, 1, 0, 1, 1, 2]),
        ([4, 6], [(5, 15), (4, 10)], [0, 10, 15, 30]),
        ([9, 1, 1], [(8, 100), (2, 1)], [0, 100, 0, 101, 0, 101, 1, 101]),
        ([2, 1], [(2.5, 1), (1e30, 5)], [0, 0, 0, 1]),
        ([2, 0], [], [0, 0, 0, 0]),
    ],
)
def test_known_covers(endowments, tasks, cover):
    assert cover_of(ocf.threshold_task_game(endowments, tasks)) == cover


@settings(max_examples=60)
@given(small_games())
def test_cover_structure_and_bound_equal_brute_force(literal):
    game, held = literal.game, literal.game.endowments
    cover = ocf.superadditive_cover(game)
    for members in literal.sets():
        assert cover(np.flatnonzero(members)) == literal.cover(held * members)

    best = ocf.optimal_structure(game)
    tasks = best.tasks or [0] * len(best.structure)
    assert best.welfare == sum(map(literal.worth, best.structure, tasks)) == literal.cover(held)
    assert (best.structure.sum(axis=0) <= held).all()
    assert not literal.one_off or len(set(tasks)) == len(tasks)

    columns = list(product(below(held), range(len(literal.functions))))
    worths = np.array([literal.worth(c, task) for c, task in columns])
    once = np.eye(len(literal.functions))[:, : len(literal.functions) * literal.one_off]
    matrix = np.array([[*c, *once[task]] for c, task in columns])
    limits = [*held, *[1] * once.shape[1]]
    bound = ocf.welfare_bound(game)
    duals = np.append(bound.prices, bound.task_prices)
    assert bound.value == pytest.approx(-linprog(-worths, matrix.T, limits).fun)
    assert bound.value == pytest.approx(duals @ limits)
    assert (matrix @ duals >= worths - 1e-7).all()
    assert (bound.weights @ bound.structure <= held + 1e-7).all()


@given(st.integers(1, 6), st.integers(0, 10**6))
def test_unit_endowments_give_the_ordinary_cover_and_structure(n, seed):
    table = np.append(0, np.random.default_rng(seed).integers(0, 20, 2**n - 1))
    ordinary = cgt.Game.from_vector(table, order="bitmask")
    game = ocf.OCFGame.from_function(lambda c: ordinary(np.flatnonzero(c)), [1] * n)
    assert cover_of(game) == cgt.superadditive_cover(ordinary).to_vector(order="bitmask").tolist()
    assert ocf.optimal_structure(game).welfare == cgt.optimal_structure(ordinary).welfare


def test_a_long_structure_is_valid_and_has_few_distinct_coalitions():
    held = np.random.default_rng(0).integers(100, 1000, 12)
    game = ocf.threshold_task_game(held, [(7, 1.0), (11, 1.6), (3, 0.3)])
    best = ocf.optimal_structure(game)
    assert best.welfare == pytest.approx(cover_of(game)[-1])
    assert best.worths.tolist() == [game(row) for row in best.structure]
    assert (best.structure.sum(axis=0) <= held).all()
    assert len(np.unique(best.structure, axis=0)) < 60 < len(best.structure)


def test_a_continuous_game_is_solved_on_its_grid():
    game = ocf.OCFGame.from_function(
        lambda c: c.sum(axis=1) >= 0.75, [1.0, 0.5], resolution=4, vectorized=True
    )
    best = ocf.optimal_structure(game)
    assert (best.welfare, best.resolution) == (2, 4)
    assert best.structure.sum(axis=1).tolist() == [0.75, 0.75]
    assert ocf.welfare_bound(game).prices @ game.endowments == pytest.approx(2)
    assert ocf.is_stable(game, ocf.Outcome(best.structure, best.structure / 0.75))
    with pytest.raises(cgt.GameError, match="multiples"):
        game([0.1, 0])


class Crew(ocf.Task):
    """Pays for each of some specialists, and can say whom it would hire."""

    def __init__(self, fees, priced):
        self.fees, self.priced = fees, priced

    def worth(self, contributions):
        return (contributions > 0) @ self.fees

    def best_coalitions(self, prices, endowments):
        return [(self.fees > prices) & (endowments > 0)] if self.priced else None


@pytest.mark.parametrize("scale", [1, 1e-9, 1e15])
@pytest.mark.parametrize(("n", "most", "priced"), [(4, 4, False), (4, 4, True), (14, 40, True)])
def test_a_task_that_prices_itself_is_never_listed(n, most, priced, scale):
    rng = np.random.default_rng(0)
    fees, held = rng.random((most, n)) * scale, rng.integers(0, most, n)
    game = ocf.one_off_task_game(held, [Crew(row, priced) for row in fees])
    best_fees = sum(np.sort(fees[:, i])[::-1][: held[i]].sum() for i in range(n))
    assert ocf.welfare_bound(game).value == pytest.approx(best_fees, rel=1e-7, abs=0)
    if n == 4:
        assert ocf.optimal_structure(game).welfare == pytest.approx(best_fees, rel=1e-7, abs=0)
    else:
        with pytest.raises(cgt.TooLargeError, match="welfare_bound"):
            ocf.optimal_structure(game)


def test_pricing_outside_the_endowments_is_refused():
    task = Crew(np.ones(2), True)
    task.best_coalitions = lambda prices, endowments: [endowments + 1]
    with pytest.raises(cgt.GameError, match="within the endowments"):
        ocf.welfare_bound(ocf.one_off_task_game([1, 1], [task]))


def test_both_shapley_values():
    game = ocf.threshold_task_game(pd.Series({"A": 4, "B": 6}), [(5, 15), (4, 10)])
    assert ocf.shapley_value(game).to_dict() == {"A": 12.5, "B": 17.5}
    # In (1, 4), B alone earns 10 and the other 5 are shared; in (3, 2) neither earns alone.
    assert list(ocf.shapley_value(game, structure=[[1, 4], [3, 2]])) == [2.5 + 7.5, 12.5 + 7.5]
    assert list(ocf.shapley_value(game, structure=[[2, 3], [2, 3], [0, 0]])) == [15, 15]
    one_off = ocf.one_off_task_game([2, 1], [lambda c: 6 * c.min(), lambda c: 2 * c[0]])
    assert list(ocf.shapley_value(one_off, structure=ocf.optimal_structure(one_off))) == [5, 3]


def test_games_and_outcomes_copy_their_input_and_pickle():
    held, rows = np.array([4, 6]), np.array([[1.0, 4.0]])
    game, outcome = ocf.threshold_task_game(held, [(5, 5)]), ocf.Outcome(rows, rows)
    held[0] = rows[0, 0] = 0
    game, copy = pickle.loads(pickle.dumps((game, outcome)))
    assert game.endowments.tolist() == [4, 6]
    assert copy == outcome == ocf.Outcome([[1, 4]], [[1, 4]])
    assert not copy.payoffs.flags.writeable


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ocf.threshold_task_game([1, -1], []), "not be negative"),
        (lambda: ocf.threshold_task_game([1.5], []), "whole numbers"),
        (lambda: ocf.threshold_task_game([], []), "at least one player"),
        (lambda: ocf.threshold_task_game([1], [(0, 1)]), "threshold above 0"),
        (lambda: ocf.threshold_task_game([1], [(1, 1, 1)]), "pair"),
        (lambda: ocf.threshold_task_game([10**9], [(1, 1)]), "larger unit"),
        (lambda: ocf.OCFGame.from_function(sum, [100] * 5), "coarser grid"),
        (lambda: ocf.OCFGame.from_function(sum, [1], resolution=0), "resolution"),
        (lambda: ocf.OCFGame.from_function(lambda c: np.nan, [1, 1]), r"nan for .* \[0, 1\]"),
        (lambda: ocf.OCFGame.from_function(lambda c: c[5], [1, 1]), r"\[0, 1\]: IndexError"),
        (lambda: ocf.one_off_task_game([1], [(5, 15)]), "threshold_task_game"),
        (lambda: ocf.optimal_structure(cgt.Game(2)), "takes an OCFGame"),
        (lambda: cover_of(ocf.threshold_task_game([9], [(1, 1e308)])), "below 1e"),
    ],
)
def test_bad_games_are_explained(build, message):
    with pytest.raises(cgt.GameError, match=message):
        build()


@pytest.mark.parametrize(("held", "resolution"), [(1, 49), (1, 10), (0.7, 7), (1 / 3, 11)])
def test_grid_points_are_rounded_once(held, resolution):
    asked = []
    game = ocf.OCFGame.from_function(
        lambda c: asked.append(c[0]) or c[0] >= held, [held, 0], resolution=resolution
    )
    assert asked == [float(Fraction(str(held)) * (k + 1) / resolution) for k in range(resolution)]
    assert (game.endowments.tolist(), ocf.optimal_structure(game).welfare) == ([held, 0], 1)


def test_contributions_are_matched_by_label():
    game = ocf.OCFGame.from_function(lambda c: 2 * c[0] + c[1], {"A": 2, "B": 2})
    frame = pd.DataFrame([{"B": 2, "A": 0}])
    assert game(frame.iloc[0]) == game({"B": 2, "A": 0}) == 2
    assert list(ocf.shapley_value(game, structure=frame)) == [0, 2]
    with pytest.raises(cgt.GameError, match="labels"):
        ocf.Outcome(frame, frame)


def test_tasks_without_a_structure_are_refused():
    with pytest.raises(cgt.GameError, match="structure= too"):
        ocf.shapley_value(ocf.one_off_task_game([1], [sum]), tasks=[0])
