import pickle

import numpy as np
import pytest

import cgt
from tests.cgt.values.definitions import by_size, table
from tests.families import game_of

# The Shapley value is linear: row k holds the payoffs when only coalition k + 1 is worth 1.
SLOPES = np.array([cgt.shapley_value(table(unit)).values for unit in np.eye(16)[1:]])


@pytest.mark.parametrize("kind", ["profit", "cost"])
def test_the_spread_of_a_linear_value_follows_from_its_coefficients(kind):
    game = game_of("convex", 4, 0, kind=kind)
    errors = 0.1 * game.to_vector(order="bitmask")[1:]
    expected = np.linalg.norm(errors[:, None] * SLOPES, axis=0)
    spread = cgt.allocation_spread(game, cgt.shapley_value, 0.1 * game, samples=4000)
    assert spread.standard_deviation.values == pytest.approx(expected, rel=0.05)
    assert spread.mean.values == pytest.approx(spread.allocation.values, abs=expected.max() / 15)
    lower, upper = spread.interval(0.9)
    assert upper.values - lower.values == pytest.approx(2 * 1.645 * expected, rel=0.07)
    assert list(pickle.loads(pickle.dumps(spread)).to_pandas())[-1] == "standard_deviation"


def test_errors_are_read_by_label_in_every_form():
    game = by_size([1, 2, 3, 7, 8, 9, 20], players="ABC")
    listed = {"A": 1, ("A", "B"): 2, ("B", "C"): 0.5}
    shuffled = cgt.Game.from_dict(listed, players="BCA", default=0)
    first, second = (
        cgt.allocation_spread(game, cgt.nucleolus, e, samples=20) for e in (listed, shuffled)
    )
    assert np.array_equal(first.draws, second.draws) and first.draws.std() > 0


def test_draws_without_an_answer_are_counted():
    spread = cgt.allocation_spread(by_size([1, 1, 3]), cgt.nucleolus, {(0, 1): 1})
    assert spread.undefined == pytest.approx(0.159, abs=0.04)
    assert len(spread.draws) == round(1000 * (1 - spread.undefined))
    with pytest.raises(cgt.UndefinedError, match="only 0 of"):
        cgt.allocation_spread(game_of("cents", 6, 0), cgt.dutta_ray_solution, 1, samples=5)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_the_sensitivity_of_a_linear_value_is_its_coefficients(scale):
    game = game_of("random", 4, 0, scale=scale)
    found = cgt.worth_sensitivity(game, cgt.shapley_value, top=99)
    assert np.allclose([found[game.decode(mask)] for mask in range(1, 16)], SLOPES, atol=1e-7)
    weighted = cgt.worth_sensitivity(game, cgt.shapley_value, {0: 1, (1, 2): 100}, top=1)
    assert list(weighted.effects) == [{1, 2}] and np.allclose(weighted[1, 2], 100 * SLOPES[5])
    assert list(weighted.to_pandas()) == ["{1, 2}"]


@pytest.mark.parametrize("seed", range(3))
def test_the_sensitivity_of_the_prenucleolus_is_that_of_coopgame(seed):
    peer, game = pytest.importorskip("coopgame"), game_of("uniform", 4, seed)
    worths = game.to_vector(order="bitmask")[1:].tolist()
    theirs = peer.influence(peer.Game(worths), solver="prenucleolus", levels=15, delta=1e-4)
    moved = {frozenset(members): slope for members, slope in theirs if max(map(abs, slope)) > 1e-3}
    ours = cgt.worth_sensitivity(game, cgt.prenucleolus, top=99).effects
    assert set(ours) == set(moved) and len(ours) < 15
    assert all(np.allclose(ours[members], moved[members], atol=1e-3) for members in moved)


def test_at_the_edge_of_a_domain_the_one_slope_counts():
    found = cgt.worth_sensitivity(by_size([1, 1, 2]), cgt.nucleolus)
    assert list(found[0]) == pytest.approx([0.5, -0.5], abs=1e-5)


@pytest.mark.parametrize("function", [cgt.allocation_spread, cgt.worth_sensitivity])
@pytest.mark.parametrize(
    ("concept", "errors", "cause"),
    [
        ("nucleolus", 1, "must be a function"),
        (cgt.nucleolus, -1, "at least 0"),
        (cgt.nucleolus, {0: -1}, "must not be negative"),
        (cgt.nucleolus, {"Z": 1}, "Z"),
        (cgt.nucleolus, by_size([1]), "same players"),
    ],
)
def test_bad_arguments_are_refused(function, concept, errors, cause):
    with pytest.raises(cgt.GameError, match=cause):
        function(by_size([1, 1, 3]), concept, errors)


def test_too_many_worths_are_refused():
    with pytest.raises(cgt.TooLargeError, match="name some"):
        cgt.worth_sensitivity(game_of("zero", 15, 0), cgt.shapley_value)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_sensitivity_of_shares_does_not_depend_on_the_unit(unit):
    game = unit * cgt.Game.from_vector([1, 2, 3, 7, 8, 9, 20], order="size")
    found = cgt.worth_sensitivity(
        game, lambda g: cgt.shapley_value(g).values / g(g.players), {0: unit}
    )
    assert found[0].values == pytest.approx(np.array([2, -1, -1]) / 6 / 20, rel=1e-6)


@pytest.mark.parametrize("large", [1e3, 1e6, 1e7])
def test_a_large_worth_elsewhere_does_not_blur_a_derivative(large):
    game = cgt.Game.from_function(
        lambda S: large * ({0, 1} <= {*S}) + 2 * ({2, 3} <= {*S}) + (S == (2,)) / 2, 4
    )
    found = cgt.worth_sensitivity(game, cgt.nucleolus, {2: 1})
    assert found[2].values == pytest.approx([0, 0, 0.5, -0.5], abs=1e-6)


def test_small_payoffs_from_large_worths_keep_their_derivatives():
    game = cgt.Game.from_vector([0, 0, 0, 1e7, 1e7, 1e7, 1], order="size")
    found = cgt.worth_sensitivity(game, cgt.shapley_value, {0: 1})
    assert found[0].values == pytest.approx([1 / 3, -1 / 6, -1 / 6], abs=1e-2)


@pytest.mark.parametrize("concept", [cgt.prenucleolus, cgt.equal_surplus_value])
@pytest.mark.parametrize("decimals", [0, 6])
def test_worths_without_an_effect_are_passed_over_in_groups(concept, decimals, monkeypatch):
    sizes = np.bitwise_count(np.arange(1024))
    worths = (sizes * np.random.default_rng(1).uniform(1, 3, 1024)).round(decimals)
    game, calls = cgt.Game.from_vector(worths, order="bitmask"), []
    found = cgt.worth_sensitivity(game, lambda g: calls.append(1) or concept(g), top=1024)
    assert len(calls) < 1024 or not decimals  # each worth alone would take two, and ties more
    monkeypatch.setattr("cgt.sampling.uncertainty._GROUPS", 1024)
    assert found.effects == cgt.worth_sensitivity(game, concept, top=1024).effects
