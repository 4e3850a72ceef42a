"""Bills that add up."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt


def allocation(shares):
    return cgt.Allocation(tuple(range(len(shares))), np.array(shares), "given")


@given(st.lists(st.fractions(-1000, 1000, max_denominator=700), min_size=1), st.integers(-1, 4))
def test_rounded_shares_add_up_and_each_stays_within_one_unit(shares, decimals):
    unit = Fraction(10) ** -decimals
    bills = round(allocation(shares), decimals)
    assert bills.sum() == round(sum(shares), decimals)
    assert all(abs(b - x) < unit and b % unit == 0 for b, x in zip(bills, shares, strict=True))
    floats = round(allocation(list(map(float, shares))), decimals)
    assert [round(bill, decimals) for bill in floats] == list(floats)
    assert abs(floats.sum() - sum(shares)) <= unit / 2 + 1e-9
    assert np.abs(floats.values - np.array(shares, float)).max() < unit + 1e-12


def test_a_solver_s_last_digits_move_no_cent():
    assert list(round(allocation([20.349999999999998, 5.000000000000001]), 2)) == [20.35, 5]
    assert list(round(allocation([1 / 3, 1 / 3 + 1e-15, 1 / 3]), 1)) == [0.4, 0.3, 0.3]
    assert list(round(allocation([2.5e14 + 0.25, 0.5]), 2)) == [2.5e14 + 0.25, 0.5]


def test_the_core_allows_for_the_rounding_and_for_no_more():
    game = cgt.Game.from_function(lambda members: 100 / 3 * len(members), 3, kind="cost")
    core, bills = cgt.core(game), round(cgt.nucleolus(game), 2)
    assert list(bills) == [33.34, 33.33, 33.33]
    assert core.check(bills) and pickle.loads(pickle.dumps(bills)) in core
    assert not core.objections(bills) and core.check(round(bills, 1))
    assert not core.check(list(bills)) and not core.check(bills, tol=0.001)
    outside = round(allocation(100 / 3 + np.array([0.002, -0.001, -0.001])), 2)
    assert list(outside) == list(bills) and core.check(outside).witness == {0}


def test_an_explicit_tolerance_covers_the_total():
    core = cgt.core(cgt.Game.from_function(lambda members: 100 / 3 * len(members), 3))
    assert core.check([33.33] * 3, tol=0.011)
    assert "misses the total" in core.check([33.33] * 3, tol=0.009).reason


def test_decimals_must_be_whole():
    with pytest.raises(TypeError):
        round(allocation([1.0]), 1.5)
