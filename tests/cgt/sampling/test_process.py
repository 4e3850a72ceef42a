import numpy as np
import pytest
from scipy.optimize import approx_fprime

from cgt.base.bitmasks import rows_of
from cgt.sampling.design import Semivalue
from cgt.sampling.posterior import pool
from cgt.sampling.process import Data, Kernel, Process


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    rows = rows_of(rng.choice(64, 30, replace=False), 6)
    return Data(rows, np.sqrt(rows @ rng.random(6)) + rng.random(30), 0.1), rng.normal(size=41) / 2


def test_the_gradient_is_that_of_the_energy(case):
    data, theta = case
    numeric = approx_fprime(theta, lambda theta: Kernel(theta).energy(data)[0], 1e-6)
    np.testing.assert_allclose(Kernel(theta).energy(data)[1], numeric, rtol=1e-3, atol=1e-3)


def test_the_marginals_are_the_slopes_of_the_mean(case):
    process, signs = Process(Kernel(case[1]), case[0]), np.array([[1.0, -1, 1, 1, -1, 1]])
    mean, marginals = process.marginals(signs)
    numeric = 2 * approx_fprime(signs[0], lambda row: process.mean(row[None])[0], 1e-6)
    assert mean == pytest.approx(process.mean(signs))
    np.testing.assert_allclose(marginals[0], numeric, atol=1e-4)


@pytest.mark.parametrize("sizes", [np.full(15, 1 / 15), np.arange(1, 16) / 120])
def test_a_pool_is_exact_for_a_sum_of_an_additive_and_a_symmetric_game(sizes):
    rng = np.random.default_rng(0)
    rows, coefficients = pool(Semivalue.of(sizes), 400, rng)
    slopes, heights = rng.normal(size=15), rng.normal(size=16)
    values = (rows @ slopes + heights[rows.sum(axis=1)]) @ coefficients
    np.testing.assert_allclose(values, slopes + np.diff(heights) @ sizes, atol=1e-8)
