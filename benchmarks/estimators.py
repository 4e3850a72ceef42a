"""The running time of the estimators and of the axiom search."""

import importlib.util
import tempfile
from functools import partial

import numpy as np
from scipy.stats import betabinom

import cgt
from benchmarks import black_boxes as boxes
from benchmarks.black_boxes import black_box, majority
from benchmarks.cold import python
from benchmarks.estimator_errors import shapiq_estimate
from benchmarks.harness import compare
from benchmarks.inputs import game_of, with_a_core

CENTROID = """
import numpy as np, cgt
worths = cgt.base.subset_sums(np.random.default_rng(2027).uniform(1, 2, 20)) ** 2
cgt.core(cgt.Game.from_vector(worths, order="bitmask")).estimate_centroid()
"""


def other_samplers():
    game, unions = black_box(majority, 100), np.arange(100).reshape(20, 5).tolist()
    case = "majority, 100 players, budget 5000"
    yield compare("estimate_owen", f"{case}, 20 unions", partial(cgt.estimate_owen, game, unions))
    yield compare("estimate_objections", case, partial(cgt.estimate_objections, game, [0.01] * 100))
    small, case = with_a_core(game_of("heavy-tailed", 10)), "nucleolus, 10 players"
    spread = partial(cgt.allocation_spread, small, cgt.nucleolus, 0.01)
    yield compare("allocation_spread", f"{case}, 1,000 draws", spread)
    yield compare("worth_sensitivity", case, partial(cgt.worth_sensitivity, small, cgt.nucleolus))
    for family in ("convex", "cost", "sparse"):
        core, case = cgt.core(with_a_core(game_of(family, 20))), f"{family}, 20 players"
        yield compare("Core.estimate_centroid", case, core.estimate_centroid, within=2)
    yield compare("Core.sample", f"{case}, 1,000 points", core.sample)
    with tempfile.TemporaryDirectory() as folder:
        python(CENTROID, folder)
        for state, cache in [("full", folder), ("empty", None)]:
            case = f"convex, 20 players, new process, {state} cache"
            yield compare(
                "Core.estimate_centroid", case, partial(python, CENTROID, cache), within=2
            )
    places = np.random.default_rng(1).random((501, 2))
    tree = cgt.games.minimum_spanning_tree(np.linalg.norm(places[:, None] - places, axis=2))
    yield compare("folk rule", "spanning tree, 500 players", tree.folk_allocation)


def own_time():
    """The functions take no time to speak of, so this is the estimators' own."""
    game, case = black_box(boxes.data_valuation, 12), "data valuation, 12 players, budget 50"
    peer = ("shapiq's ShaplEIG", partial(shapiq_estimate, "ShaplEIG", game, 50, 0))
    ours = partial(cgt.estimate_shapley, game, budget=50)
    installed = all(map(importlib.util.find_spec, ("shapiq", "botorch")))
    yield compare("estimate_shapley", case, ours, *peer * installed, within=1)
    game, case = black_box(boxes.risk_pooling, 20), "risk pooling, 20 players, budget 1000"
    cgt.estimate_nucleolus(game, budget=80)
    beta = partial(cgt.estimate_semivalue, weights=betabinom.pmf(range(20), 19, 1, 4), per="size")
    yield compare("estimate_semivalue", case, partial(beta, game, budget=1000), within=5)
    for estimator in (
        cgt.estimate_shapley,
        cgt.estimate_banzhaf,
        cgt.estimate_least_core,
        cgt.estimate_nucleolus,
    ):
        yield compare(estimator.__name__, case, partial(estimator, game, budget=1000), within=5)
    for estimator, family, n in [
        (cgt.estimate_shapley, boxes.unanimity_sum, 50),
        (cgt.estimate_shapley, boxes.data_valuation, 100),
        (cgt.estimate_least_core, boxes.data_valuation, 100),
        (cgt.estimate_least_core, boxes.data_valuation, 1000),
    ]:
        case = f"{family.__name__.replace('_', ' ')}, {n} players, budget 5000"
        yield compare(estimator.__name__, case, partial(estimator, black_box(family, n)))


def rows():
    yield from own_time()
    yield from other_samplers()
    for most, examples in [(2, 20), (4, 100)]:
        for concept in (cgt.shapley_value, cgt.prenucleolus):
            yield compare(
                "testing.check_axioms",
                f"{concept.__name__}, every axiom, {examples} games each of 1 to {most} players",
                partial(cgt.testing.check_axioms, concept, max_players=most, max_examples=examples),
            )
