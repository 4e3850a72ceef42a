"""Coalition structures, beside a compiled dynamic program and one program a structure."""

import math

import numpy as np
from numba import njit

import cgt
from benchmarks.harness import compare

PLAIN = "compiled 3^n dynamic program"


@njit(cache=True)
def plain_cover(worths):
    """The textbook program: each coalition tries every split in two, once."""
    cover = worths.copy()
    for mask in range(1, len(cover)):
        others = mask & (mask - 1)
        best, part = cover[mask], others
        while part:
            best = max(best, cover[part] + cover[mask - part])
            part = (part - 1) & others
        cover[mask] = best
    return cover


def families(n):
    rng, sizes = np.random.default_rng(2024), np.bitwise_count(np.arange(1 << n)).astype(float)
    votes = (np.arange(1 << n)[:, None] >> np.arange(n) & 1) @ rng.integers(1, 10, n)
    tables = {
        "uniform": cgt.games.random_uniform(n, seed=rng).to_vector(order="bitmask"),
        "size times uniform": sizes * rng.random(1 << n),
        "NDCS": cgt.games.random_ndcs(n, seed=rng).to_vector(order="bitmask"),
        "majority": 1.0 * (sizes > n / 2),
        "floor(size / 3)": sizes // 3,
        "zero": 0 * sizes,
        "negative": -sizes * rng.random(1 << n),
        "weighted, quota a third": 1.0 * (3 * votes >= votes[-1]),
    }
    return {name: cgt.Game.from_vector(table, order="bitmask") for name, table in tables.items()}


def same_welfare(ours, cover):
    return math.isclose(ours.welfare, cover[-1], abs_tol=1e-12)


def every_program(game):
    """Solve each structure's program with the compiled simplex, and keep the least."""
    worths, labellings = game.to_vector(order="bitmask"), [[0]]
    for _ in range(game.n - 1):
        labellings = [[*old, label] for old in labellings for label in range(max(old) + 2)]
    table, least = cgt.engine.CoalitionTable(worths, grand=True), math.inf
    for labels in labellings:
        blocks = np.unique(labels)[:, None] == labels
        program = cgt.engine.ExcessProgram(blocks, game.worths(blocks), table, floor=0.0)
        least = min(least, cgt.engine.solve(program).epsilon)
    return least


def rows(large=20, medium=14, small=8):
    for game in families(15).values():
        cgt.optimal_structure(game)
    cgt.structure_least_core(families(3)["NDCS"])
    plain_cover(families(3)["NDCS"].to_vector(order="bitmask"))

    targets = {"uniform": 25, "size times uniform": 25, "NDCS": 25}
    for n in (large, small):
        for name, game in families(n).items():
            if n == large or name == "NDCS":
                yield compare(
                    "optimal structure",
                    f"{name}, {n} players",
                    lambda game=game: cgt.optimal_structure(game),
                    PLAIN,
                    lambda game=game: plain_cover(game.to_vector(order="bitmask")),
                    agree=same_welfare,
                    times_faster=targets.get(name, 1 / 1.5) if n == large else None,
                )
    for n in (small, large - 2):
        worths = families(n)["NDCS"].to_vector(order="bitmask")
        yield compare(
            "superadditive cover table",
            f"NDCS, {n} players",
            lambda worths=worths: cgt.engine.superadditive_cover_table(worths),
            PLAIN,
            lambda worths=worths: plain_cover(worths),
            agree=np.allclose,
        )
    for name in ("NDCS", "uniform", "floor(size / 3)", "weighted, quota a third"):
        game = families(small)[name]
        yield compare(
            "structure least core",
            f"{name}, {small} players",
            lambda game=game: cgt.structure_least_core(game).epsilon,
            "every structure's program, compiled simplex",
            lambda game=game: every_program(game),
            agree=lambda ours, theirs: abs(ours - theirs) < 1e-9,
        )
        game = families(medium)[name]
        yield compare(
            "structure least core",
            f"{name}, {medium} players",
            lambda game=game: cgt.structure_least_core(game),
        )
