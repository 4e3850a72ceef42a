import pandas as pd
import pytest

import cgt

GAME = cgt.Game("ABC")


@pytest.mark.parametrize(
    "partition",
    [
        [["A", "C"], ["B"]],
        (("C", "A"), "B"),
        {frozenset("B"), frozenset("AC")},
        {"C": "left", "B": "right", "A": "left"},
        pd.Series({"A": 7, "B": 3, "C": 7}),
        iter([{"A", "C"}, {"B"}]),
    ],
)
def test_every_way_to_write_a_partition_gives_the_same_rows(partition):
    assert cgt.parse_partition(GAME, partition).tolist() == [[1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ([["A", "B"], ["B", "C"]], "repeats {B}"),
        ([["A"]], "leaves out {B, C}"),
        ([], "leaves out"),
        ([["A", "B", "C"], []], "empty block"),
        ([["A", "B", "C", "D"]], "unknown player 'D'"),
        ([["A", "A"], ["B", "C"]], "twice"),
        ("ABC", "must list blocks"),
        (3, "must list blocks"),
        ({"A": 1, "B": 1}, "player 'C'"),
        ({"A": 1, "B": 1, "C": float("nan")}, "name a block for player 'C'"),
    ],
)
def test_a_bad_partition_is_refused(partition, message):
    with pytest.raises(cgt.GameError, match=message):
        cgt.parse_partition(GAME, partition)
