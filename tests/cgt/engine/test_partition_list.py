from itertools import product

import pytest

import cgt
from cgt.engine.partitions.listing import count_partitions, first_members
from tests.partitions import all_partitions


@pytest.mark.parametrize("n", range(1, 8))
def test_the_list_and_the_count_match_brute_force(n):
    everything = list(all_partitions(2**n - 1))
    for least, most in product(range(1, n + 2), repeat=2):
        expected = [p for p in everything if all(least <= b.bit_count() <= most for b in p)]
        rows = cgt.engine.all_partitions(n, least=least, most=most)
        assert sorted(row[first_members(row)].tolist() for row in rows) == sorted(expected)
        assert all(mask >> i & 1 for row in rows for i, mask in enumerate(row))
        assert count_partitions(n, least=least, most=most) == len(expected)


def test_small_blocks_allow_more_players():
    assert len(cgt.engine.all_partitions(20, least=10, most=10)) == 92378


@pytest.mark.parametrize("n", [13, 10**6])
def test_too_many_partitions_are_refused(n):
    with pytest.raises(cgt.TooLargeError, match="too many partitions"):
        cgt.engine.all_partitions(n)
