"""The ten concepts, straight from their definitions. `u(i, block)` is an exact utility."""

from itertools import combinations

from tests.partitions import all_partitions

MOVES = [
    "individually_rational",
    "nash",
    "individual",
    "contractual_nash",
    "contractual_individual",
]
CONCEPTS = [*MOVES, "swap", "core", "strict_core", "pareto", "popular"]
NOBODY = frozenset()


def partitions(n, least, most):
    return [
        tuple(frozenset(i for i in range(n) if mask >> i & 1) for mask in masks)
        for masks in all_partitions(2**n - 1)
        if all(least <= mask.bit_count() <= most for mask in masks)
    ]


def deviations(u, partition, concept, least, most, rivals, allowed=lambda block: True):
    """Yield every witness against a partition, among those that make only allowed blocks."""
    home = {i: block for block in partition for i in block}

    def gain(i, block):
        return u(i, frozenset(block)) - u(i, home[i])

    if concept in MOVES:
        for i, own in home.items():
            for joined in [NOBODY] if concept == MOVES[0] else {NOBODY, *partition} - {own}:
                new, left = joined | {i}, own - {i}
                fits = all(
                    least <= len(block) <= most and allowed(block) for block in (new, left) if block
                )
                refused = concept.endswith("individual") and any(gain(j, new) < 0 for j in joined)
                kept = concept.startswith("contractual") and any(gain(j, left) < 0 for j in left)
                if fits and gain(i, new) > 0 and not refused and not kept:
                    yield i, joined
    elif concept == "swap":
        for i in home:
            for j in home.keys() - home[i]:
                mine, theirs = home[j] ^ {i, j}, home[i] ^ {i, j}
                if allowed(mine) and allowed(theirs) and min(gain(i, mine), gain(j, theirs)) > 0:
                    yield i, j
    elif concept.endswith("core"):
        for size in range(least, most + 1):
            for block in filter(allowed, map(frozenset, combinations(home, size))):
                gains = [gain(i, block) for i in block]
                if min(gains) > 0 or (concept == "strict_core" and min(gains) == 0 < max(gains)):
                    yield block
    else:
        for rival in rivals:
            gains = [gain(i, block) for block in rival for i in block]
            pros, cons = sum(g > 0 for g in gains), sum(g < 0 for g in gains)
            if pros > cons and (concept == "popular" or not cons):
                yield rival
