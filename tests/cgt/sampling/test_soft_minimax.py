import numpy as np
import pytest

import cgt
from cgt.base.bitmasks import rows_of
from cgt.base.deadline import Deadline
from cgt.sampling.soft_minimax import soft_minimax


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("over", ["preimputations", "imputations"])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_a_cold_soft_maximum_has_the_least_largest_excess(seed, over, unit):
    rng, rows = np.random.default_rng(seed), rows_of(np.arange(64), 6)
    worths = unit * rows.sum(axis=1) * rng.exponential(size=64)
    corner = worths[2 ** np.arange(6)]
    worths[-1] = corner.sum() + unit
    game = cgt.Game.from_vector(worths, order="bitmask")
    held = corner if over == "imputations" else None
    rows, worths, start = 1.0 * rows[1:-1], worths[1:-1], corner + unit / 6
    x = soft_minimax(rows, worths, start, 1e-5 * unit, held, Deadline(None))
    assert x.sum() == pytest.approx(start.sum(), rel=1e-9)
    assert held is None or (x >= held).all()
    least = cgt.least_core(game, over=over).epsilon
    assert (worths - rows @ x).max() == pytest.approx(least, abs=1e-3 * unit)
