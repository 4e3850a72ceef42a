import numpy as np
import pytest

import cgt
from cgt.engine.partitions import cover as partition_cover
from tests.partitions import all_partitions


@pytest.mark.parametrize("n", range(1, 8))
def test_the_cover_equals_brute_force(n, monkeypatch):
    monkeypatch.setattr(partition_cover, "_STEPS_A_CALL", 20)
    worths = np.r_[0, np.random.default_rng(n).normal(size=2**n - 1)]
    best = [max(worths[p].sum() for p in all_partitions(mask)) for mask in range(2**n)]
    assert partition_cover.superadditive_cover_table(worths) == pytest.approx(best)
    blocks = partition_cover.best_partition(worths)
    assert blocks.sum() == np.bitwise_or.reduce(blocks) == 2**n - 1
    assert worths[blocks].sum() == pytest.approx(best[-1])


def test_a_table_of_the_wrong_length_or_too_many_players_is_refused():
    with pytest.raises(cgt.GameError, match="not 7"):
        partition_cover.superadditive_cover_table(np.zeros(7))
    with pytest.raises(cgt.TooLargeError, match="25 players"):
        partition_cover.superadditive_cover_table(np.broadcast_to(0.0, 2**26))
