from contextlib import nullcontext
from fractions import Fraction
from functools import cache
from itertools import combinations, groupby
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import cgt
from cgt import hedonic
from tests.cgt.hedonic.definitions import CONCEPTS, deviations, partitions

SCALES = [1, 0.1, 0.7, 1 / 3, 1e-120, 1e120]


@st.composite
def games(draw, largest=6):
    """Draw a game whose floats round, its utilities in exact numbers, and limits on sizes."""
    n, rng = draw(st.integers(1, largest)), np.random.default_rng(draw(st.integers(0, 10**6)))
    n, scale = max(n, int(rng.integers(largest + 1))), rng.choice(SCALES)
    model = rng.choice(["additive", "fractional", "function", "rankings"])
    values = rng.choice([-1, 0, 0, 1] if rng.random() < 0.3 else [-3, -2, -1, 0, 1, 2, 3], (n, n))
    values[rng.random((n, n)) < rng.choice([0, 0.15])] = -(10**9)
    if rng.random() < 0.3:
        values = np.triu(values) + np.triu(values, 1).T
    np.fill_diagonal(values, rng.integers(-1, 2, n) * (rng.random() < 0.3))
    blocks = [frozenset(b) for k in range(1, n + 1) for b in combinations(range(n), k)]
    table = {(i, b): int(rng.integers(4)) for b in blocks for i in b}
    if model == "function":
        game = hedonic.from_function(
            lambda i, b: (table[i, frozenset(b)] + len(b)) * scale - len(b) * scale + scale, n
        )
    elif model == "rankings":
        rankings = {}
        for i in range(n):
            mine = sorted((b for b in blocks if table.get((i, b))), key=lambda b: -table[i, b])
            rankings[i] = [list(tie) for _, tie in groupby(mine, lambda b, i=i: table[i, b])]
        game = hedonic.from_rankings(rankings)
    else:
        game = getattr(hedonic, model)(values * scale)
        table = {
            (i, b): Fraction(int(values[i, list(b)].sum()), len(b) if model == "fractional" else 1)
            for i, b in table
        }
    least = int(rng.integers(1, min(n, 3) + 1))
    sizes = None if rng.random() < 0.5 else (least, least + int(rng.integers(3)))
    assume(admissible := partitions(n, *sizes or (1, n)))
    assume(
        model != "rankings"
        or not sizes
        or any(table[i, b] for p in admissible for b in p for i in b)
    )
    return game, cache(lambda i, block: table[i, block]), sizes, admissible


@pytest.mark.parametrize("concept", CONCEPTS)
@given(data=st.data())
def test_every_function_matches_the_definition(concept, data):
    game, u, sizes, admissible = data.draw(games(5 if concept in ("pareto", "popular") else 6))
    stable = set()
    for partition in admissible:
        verdict = hedonic.is_stable(game, partition, concept, sizes=sizes)
        witnesses = deviations(u, partition, concept, *sizes or (1, game.n), admissible)
        if verdict:
            assert not list(witnesses)
            stable.add(partition)
        else:
            assert verdict.witness in witnesses
    listed = hedonic.stable_partitions(game, concept, sizes=sizes)
    assert set(listed) == stable and len(listed) == len(stable)
    if stable:
        assert hedonic.stable_partition(game, concept, sizes=sizes).structure in stable
    else:
        with pytest.raises(cgt.UndefinedError, match="none of the"):
            hedonic.stable_partition(game, concept, sizes=sizes)


@pytest.mark.parametrize("concept", CONCEPTS)
@given(data=st.data())
def test_deviations_keep_together_and_apart(concept, data):
    game, u, sizes, admissible = data.draw(games())
    assume(game.n > 2)
    groups = st.lists(st.sets(st.sampled_from(game.players), min_size=2, max_size=3), max_size=1)
    together, apart = data.draw(groups), data.draw(groups)
    assume(together or apart)
    limits = {"sizes": sizes, "together": together, "apart": apart}

    def allowed(block):
        is_whole = all(group <= block or not group & block for group in together)
        return is_whole and all(len(group & block) < 2 for group in apart)

    kept, stable = [p for p in admissible if all(map(allowed, p))], []
    for partition in kept:
        found = list(deviations(u, partition, concept, *sizes or (1, game.n), kept, allowed))
        stable += [] if found else [partition]
    for partition in [
        *admissible[:: 1 + len(admissible) // 5],
        *kept[:: 1 + len(kept) // 8],
        *stable[:3],
    ]:
        if partition not in kept:
            with pytest.raises(cgt.GameError, match=r"together|apart"):
                hedonic.is_stable(game, partition, concept, **limits)
        elif verdict := hedonic.is_stable(game, partition, concept, **limits):
            assert partition in stable
        else:
            found = deviations(u, partition, concept, *sizes or (1, game.n), kept, allowed)
            assert verdict.witness in found
    with nullcontext() if stable else pytest.raises(cgt.UndefinedError):
        assert hedonic.stable_partition(game, concept, **limits).structure in stable
    with nullcontext() if kept else pytest.raises(cgt.UndefinedError):
        assert set(hedonic.stable_partitions(game, concept, **limits)) == set(stable)


@given(games(5), st.lists(st.sampled_from(CONCEPTS), min_size=1, max_size=3))
def test_a_list_of_concepts_asks_for_all_of_them(drawn, concepts):
    game, u, sizes, admissible = drawn
    stable = set()
    for p in admissible:
        found = [
            w for c in concepts for w in deviations(u, p, c, *sizes or (1, game.n), admissible)
        ]
        verdict = hedonic.is_stable(game, p, concepts, sizes=sizes)
        assert verdict.witness in found if found else verdict
        stable |= {p} if verdict else set()
    assert set(hedonic.stable_partitions(game, concepts, sizes=sizes)) == stable
    with nullcontext() if stable else pytest.raises(cgt.UndefinedError):
        assert hedonic.stable_partition(game, concepts, sizes=sizes).structure in stable


@pytest.mark.parametrize("table_players", [0, 20])
@given(games(7))
def test_the_optimal_partition_has_the_largest_total(table_players, drawn):
    game, _, sizes, admissible = drawn
    u = cache(game.utility)
    limits = {"_TABLE_UP_TO": table_players, "_FULL_TABLE_UP_TO": table_players}
    with (
        patch.multiple("cgt.engine.partitions.columns", **limits),
        patch("cgt.hedonic.optimum._ADDITIVE_BY_TABLE_UP_TO", table_players),
    ):
        best = hedonic.optimal_partition(game, sizes=sizes)
    totals = {p: sum(u(i, block) for block in p for i in block) for p in admissible}
    unit = max(abs(u(0, block)) for block in {p[0] for p in admissible}) * 1e-14
    assert totals[best.structure] == pytest.approx(max(totals.values()), rel=1e-12, abs=unit)
    assert best.welfare == pytest.approx(totals[best.structure], rel=1e-12, abs=unit)
    expected = {i: u(i, block) for block in best.structure for i in block}
    assert best.utilities.to_dict() == pytest.approx(expected, rel=1e-12, abs=unit)


def ranked(*rankings):
    return hedonic.from_rankings(
        {i: [tuple(map(int, b)) for b in text.split()] for i, text in enumerate(rankings, 1)}
    )


def cycle(build, others):
    rows = [np.roll([0, 2, others, others, 1], i) for i in range(5)]
    return build(rows, players=range(1, 6))


FRIENDS = [[0, 5, -1, -1, -1], [-1, 0, 5, -1, -1], [5, -1, 0, 5, -1], [-1, -1, -1, 0, 5]]
NO_CORE = [
    [0, 6, 4, -33, 4, 5],
    [6, 0, 5, -33, -33, -33],
    [4, 5, 0, 6, 4, -33],
    [-33, -33, 6, 0, 5, -33],
    [4, -33, 4, 5, 0, 6],
    [5, -33, -33, -33, 6, 0],
]
COUNTED = [c for c in CONCEPTS if c not in ("individually_rational", "swap")]
# The first four are after Bogomolnaia and Jackson (2002), the fifth after Brandl, Brandt and
# Strobel (2015), and the sixth after Aziz, Brandt and Seedig (2013).
KNOWN = {
    "undesired guest": (
        ranked("12 1 123 13", "12 2 123 23", "123 23 13 3"),
        [0, 1, 2, 4, 1, 1, 4, 1],
        {"individual": "12|3", "contractual_nash": "123 1|23", "core": "12|3", "popular": "12|3"},
    ),
    "two is company": (
        ranked("12 13 123 1", "23 12 123 2", "13 23 123 3"),
        [1, 1, 1, 4, 0, 0, 4, 0],
        {"nash": "123", "pareto": "123 12|3 13|2 1|23"},
    ),
    "three in a cycle": (
        ranked("12 13 1 123", "23 12 2 123", "13 23 3 123"),
        [0, 0, 3, 3, 0, 0, 3, 0],
        {"contractual_nash": "12|3 13|2 1|23", "pareto": "12|3 13|2 1|23"},
    ),
    "additive cycle": (cycle(hedonic.additive, -4), [0, 0, 16, 16, 0, 0, 10, 0], {}),
    "fractional cycle": (
        cycle(hedonic.fractional, -10),
        [0, 0, 11, 11, 0, 0, 5, 0],
        {"pareto": "12|34|5 12|3|45 15|23|4 15|2|34 1|23|45"},
    ),
    "symmetric with an empty core": (
        hedonic.additive(NO_CORE, players=range(1, 7)),
        [4, 4, 34, 34, 0, 0, 26, 0],
        {"nash": "123|4|56 12|345|6 135|2|4|6 156|2|34"},
    ),
    "friends": (
        hedonic.additive([*FRIENDS, [-1, -1, -1, 5, 0]], players=range(1, 6)),
        [2, 5, 3, 16, 1, 1, 10, 1],
        {
            "nash": "12345 123|45",
            "individual": "12345 123|45 1|2345 1|2|345 1|2|3|45",
            "contractual_nash": "12345 123|45 12|345",
            "strict_core": "123|45",
            "popular": "123|45",
        },
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_games(name):
    game, counts, stable = KNOWN[name]
    assert [len(hedonic.stable_partitions(game, concept)) for concept in COUNTED] == counts
    for concept, expected in stable.items():
        found = hedonic.stable_partitions(game, concept)
        texts = {"|".join("".join(map(str, sorted(block))) for block in p) for p in found}
        assert texts == set(expected.split())


@pytest.mark.parametrize("concept", ["nash", "individual", "core"])
def test_rounding_makes_no_gain_and_a_small_gain_counts(concept):
    def verdict(from_d):
        others = {"B": {"A": 1, "C": 1}, "C": {"A": 1, "B": 1}}
        game = hedonic.additive({"A": {"B": 0.1, "C": 0.2, "D": from_d}, **others})
        return hedonic.is_stable(game, [("A", "D"), ("B", "C")], concept, sizes=(1, 3))

    assert verdict(0.3)
    assert not verdict(0.3 - 1e-13)


def test_whole_numbers_are_compared_exactly():
    game = hedonic.additive({"A": {"B": 4 * 10**14, "C": 4 * 10**14 + 1}})
    assert hedonic.is_stable(game, [("A", "B"), "C"], "nash", sizes=(1, 2)).witness == ("A", {"C"})
