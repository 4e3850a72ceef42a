from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import cgt
from cgt.testing import balanced_games, games
from tests.cases import CASES, table_of
from tests.definitions import excesses
from tests.solvers import both_solvers


@both_solvers
def test_the_tennessee_valley_authority(solver):
    case, game = CASES["tennessee_valley_authority"], table_of("tennessee_valley_authority")
    frame = cgt.compare(game, solver=solver)
    assert list(frame.columns) == [*game.players, "in_core", "largest_excess"]
    rows = {"shapley": "shapley_value", "tau": "tau_value", "gately": "gately_point"}
    for key, answer in case["expected"].items():
        shares = frame.loc[rows.get(key, key), list(game.players)]
        assert_allclose(shares.astype(float), answer, atol=case["tolerance"])


@given(games(kind=None) | balanced_games(kind=None))
def test_each_row_is_measured_or_explained(game):
    frame = cgt.compare(game)
    assert len(frame) + len(frame.attrs["omitted"]) == 7 and frame.notna().all(axis=None)
    for name, *x, in_core, largest in frame.itertuples():
        assert_allclose(x, getattr(cgt, name)(game), atol=1e-9)
        proper = excesses(game, x)[1:-1]
        assert largest == pytest.approx(proper.max() if game.n > 1 else 0, abs=1e-9)
        assert in_core == (largest <= 0)


def test_extra_rows_and_refusals():
    game = cgt.Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size", players=[(0, 1), "B", 2])
    extra = {"modiclus": cgt.modiclus, "mine": [1, 0, 0], "none": cgt.disruption_nucleolus}
    frame = cgt.compare(game, extra=extra)
    assert frame.loc["mine", "largest_excess"] == 1 and frame["in_core"].dtype == np.bool_
    assert "core is empty" in frame.attrs["omitted"]["none"]
    with pytest.raises(cgt.GameError, match="already has a row"):
        cgt.compare(game, extra={"nucleolus": [1, 0, 0]})
    with pytest.raises(cgt.GameError, match="another label"):
        cgt.compare(cgt.Game.from_function(len, ["in_core"]))


def test_a_function_is_asked_about_each_coalition_once():
    asked = []
    cgt.compare(cgt.Game.from_function(lambda s: asked.append(s) or len(s) ** 2, 4, empty="zero"))
    assert len(asked) == 15


@given(games(kind=None) | balanced_games(kind=None))
def test_the_exact_frame_has_the_same_rows_in_fractions(game):
    exact, floats = cgt.compare(game, exact=True), cgt.compare(game)
    assert all(type(x) is Fraction for x in exact.drop(columns="in_core").to_numpy().flat)
    assert exact["in_core"].equals(floats["in_core"])
    assert_allclose(exact.to_numpy(float), floats.to_numpy(float), atol=1e-9)


def test_exact_rows_see_the_smallest_objection_and_rounded_rows_stay_floats():
    game = cgt.Game.from_vector([0, 0, 0, "2/3", "2/3", "2/3", 1], order="size")
    third, hair = Fraction(1, 3), Fraction(1, 10**30)
    extra = {
        "off by a hair": [third + hair, third - hair, third],
        "solidarity": cgt.solidarity_value,
        "rounded": [1 / 3] * 3,
        "no exact option": lambda game: cgt.shapley_value(game),
    }
    frame = cgt.compare(game, extra=extra, exact=True).loc[list(extra)]
    assert frame["in_core"].tolist() == [False, True, True, True]
    assert frame["largest_excess"].tolist() == [hair, 0, 0, 0]
    assert [type(x) is Fraction for x in frame[0]] == [True, True, False, False]


def test_a_list_of_coalitions_is_compared_exactly():
    game = cgt.games.listed({"A": 4, "B": 5, "C": 6, ("A", "B"): 7, ("B", "C"): 8}, kind="cost")
    row = cgt.compare(game, exact=True).loc["per_capita_nucleolus"]
    assert row.tolist() == [4, Fraction(7, 3), Fraction(17, 3), True, 0]


@pytest.mark.parametrize("exact", [False, True])
def test_rounded_bills_are_in_the_core_if_the_shares_are(exact):
    game = cgt.Game.from_vector([0, 0, 0, 2, 2, 2, 3], order="size") / 3
    bills = round(cgt.nucleolus(game, exact=exact), 2)
    frame = cgt.compare(game, extra={"bills": bills, "typed": list(bills)}, exact=exact)
    assert frame["in_core"][["bills", "typed"]].tolist() == [True, False]
    assert frame.loc["bills", "largest_excess"] == pytest.approx(2 / 3 - 0.66)
