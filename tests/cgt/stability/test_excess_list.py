import numpy as np
import pytest

import cgt
from cgt.stability import excess_list


def test_top_is_advised_only_where_it_helps(monkeypatch):
    monkeypatch.setattr(excess_list, "_BYTES_A_COALITION", 2**50)
    game = cgt.Game.from_function(len, 5)
    with pytest.raises(cgt.TooLargeError, match="top="):
        cgt.excesses(game, [1] * 5)
    with pytest.raises(cgt.GameError, match="top must be"):
        cgt.excesses(game, [1] * 5, top=0)


def test_the_largest_few_need_no_table():
    game = cgt.games.airport(range(1, 36))
    x = np.ones(35) + np.eye(35)[0] - np.eye(35)[34]
    with pytest.raises(cgt.TooLargeError, match="top="):
        cgt.excesses(game, x)
    found = cgt.excesses(game, x, top=34)  # the first k pay k + 1 for a runway of k
    assert found.to_dict() == {frozenset(range(k)): 1 for k in range(1, 35)}
