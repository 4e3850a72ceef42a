"""The excess-based concepts and the sets, beside coopgame or one pass over the table."""

import coopgame
import numpy as np

import cgt
from benchmarks.harness import compare
from cgt.model.coalitions import coalition_sizes, subset_sums


def worths_of(family, n):
    rng = np.random.default_rng(n)
    weights, sizes = subset_sums(rng.uniform(1, 4, n)), coalition_sizes(n)
    if family == "uniform":  # an empty core
        return rng.random(1 << n) * (sizes > 1)
    if family == "noisy convex":  # a core with an interior
        return weights**2 * np.append(rng.uniform(0.9, 1, (1 << n) - 1), 1)
    if family == "concave":  # its dual has imputations
        return np.sqrt(weights)
    return (weights > weights[-1] / 2).astype(float)


def both(family, n):
    worths = worths_of(family, n)
    return cgt.Game.from_vector(worths, order="bitmask"), coopgame.Game(list(worths[1:]))


def same_point(ours, theirs):
    return np.allclose(ours, theirs["allocation"], atol=1e-6 * np.abs(ours).sum())


def beside_coopgame(job, family, n, ours, theirs, agree=same_point, times_faster=2):
    game, peer = both(family, n)
    return compare(
        job,
        f"{family}, {n} players",
        lambda: ours(game),
        "coopgame-py",
        lambda: theirs(peer),
        agree=agree,
        times_faster=times_faster,
    )


def kernel_rows(family, n):
    game, _ = both(family, n)
    for point, test, domain in (
        (cgt.prekernel_point, cgt.is_in_prekernel, "preimputation"),
        (cgt.kernel_point, cgt.is_in_kernel, "imputation"),
    ):
        # The kernel may have several points, so each side's has to pass the test.
        def agree(ours, theirs, test=test):
            tol = 1e-5 * np.abs(ours).sum()
            return test(game, ours) and test(game, theirs["allocation"], tol=tol)

        def theirs(peer, domain=domain):
            return coopgame.kernel_point(peer, domain)

        target = 10 if (point, n) == (cgt.prekernel_point, 20) else 2
        yield beside_coopgame(point.__name__, family, n, point, theirs, agree, target)
    x = cgt.nucleolus(game)
    listed = list(x)
    yield beside_coopgame(
        "is_in_kernel",
        family,
        n,
        lambda game: cgt.is_in_kernel(game, x),
        lambda peer: coopgame.is_in_kernel(peer, listed),
        lambda ours, theirs: bool(ours) == theirs,
    )


def bargaining_rows(family, n, pull):
    game, _ = both(family, n)
    x = list(pull * cgt.nucleolus(game).values + (1 - pull) * cgt.imputations(game).vertices()[0])
    cgt.is_in_bargaining_set(game, x)  # compiles
    yield beside_coopgame(
        "is_in_bargaining_set",
        family,
        n,
        lambda game: cgt.is_in_bargaining_set(game, x),
        lambda peer: coopgame.bargaining_set(peer, x),
        lambda ours, theirs: bool(ours) == theirs["member"],
    )


def nucleolus_rows(n):
    for name, family in (
        ("per_capita_nucleolus", "uniform"),
        ("proportional_nucleolus", "noisy convex"),
        ("disruption_nucleolus", "noisy convex"),
        ("anti_nucleolus", "concave"),
        ("anti_prenucleolus", "uniform"),
    ):
        yield beside_coopgame(name, family, n, getattr(cgt, name), getattr(coopgame, name))
    blocks = [list(range(start, n, 3)) for start in range(3)]
    yield beside_coopgame(
        "structure_nucleolus",
        "uniform",
        n,
        lambda game: cgt.structure_nucleolus(game, blocks),
        lambda peer: coopgame.structured_nucleolus(peer, blocks),
    )


def beside_one_pass(family, n, jobs):
    worths = worths_of(family, n)
    game = cgt.Game.from_vector(worths, order="bitmask")
    for job, call in jobs.items():
        case = f"{family}, {n} players"
        yield compare(job, case, lambda call=call: call(game), "one pass", worths.sum)


def equal_split(game):
    return np.full(game.n, game(game.players) / game.n)


TABLE_JOBS = {
    "per_capita_nucleolus": cgt.per_capita_nucleolus,
    "proportional_nucleolus": cgt.proportional_nucleolus,
    "disruption_nucleolus": cgt.disruption_nucleolus,
    "modiclus": cgt.modiclus,
    "prekernel_point(start=)": lambda game: cgt.prekernel_point(game, start=equal_split(game)),
    "cost_of_stability": cgt.cost_of_stability,
    "min_norm_least_core": cgt.min_norm_least_core,
    "excesses(top=10)": lambda game: cgt.excesses(game, equal_split(game), top=10),
    "imputations": cgt.imputations,
    "core_cover": cgt.core_cover,
    "reasonable_set": cgt.reasonable_set,
    "compare": cgt.compare,
}
POLYTOPE_JOBS = {
    "Core.vertices": lambda game: cgt.core(game).vertices(),
    "Core.centroid": lambda game: cgt.core(game).centroid(),
    "WeberSet.vertices": lambda game: cgt.weber_set(game).vertices(),
    "WeberSet.check": lambda game: cgt.weber_set(game).check(equal_split(game)),
    "BoundedAllocations.vertices": lambda game: cgt.reasonable_set(game).vertices(),
}


def rows(small=12, large=20, polytope=6):
    tiny, _ = both("noisy convex", 4)
    for call in (TABLE_JOBS | POLYTOPE_JOBS).values():
        call(tiny)
    for n in (small, large):
        for family in ("uniform", "noisy convex", "voting"):
            yield from kernel_rows(family, n)
    yield from nucleolus_rows(small)
    for family in ("uniform", "voting"):
        yield from bargaining_rows(family, 8, 0.95)  # a member of 12 takes coopgame minutes
    yield from bargaining_rows("noisy convex", small, 0.5)
    yield beside_coopgame(  # coopgame takes at most 7 players
        "modiclus",
        "uniform",
        polytope,
        lambda g: cgt.modiclus(g, proper_only=True),
        coopgame.modiclus,
    )
    for n in (5, large):
        yield from beside_one_pass("noisy convex", n, TABLE_JOBS)
    for n in (4, polytope):
        yield from beside_one_pass("noisy convex", n, POLYTOPE_JOBS)
