"""Every function of a tabulated game: its arguments, its peer, and the work that it should do."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import coopgame as peer
import networkx as nx
import numpy as np

import cgt
from benchmarks import inputs
from benchmarks.inputs import as_a_vote, vector, with_a_core


def table_steps(power, base=2):
    """Return the law that the work is n**power * base**n."""
    return lambda n: n**power * base**n


ONE_PASS = table_steps(0)


@dataclass(frozen=True)
class Job:
    """`ours(game, *arguments(game))`, on a game that `domain` has made fit.

    The peer knows only profits. It gets a cost game and its allocations negated, unless the job
    is `literal`. `work` is the law of its time between the numbers of players in `grows`.
    """

    name: str
    ours: Callable
    arguments: Callable = lambda game: ()
    domain: Callable = lambda game: game
    theirs: Callable | None = None
    agree: Callable | None = None
    literal: bool = False
    sizes: tuple = (10, 20)
    work: Callable | None = ONE_PASS
    grows: tuple = (16, 20)


def job(function, arguments=Job.arguments, **fields):
    return Job(function.__name__, function, arguments, **fields)


def same_payoffs(ours, theirs):
    theirs = theirs["allocation"] if isinstance(theirs, dict) else theirs
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    return np.allclose(ours, theirs, atol=1e-6 * np.abs(ours).sum())


def same_verdict(ours, theirs):
    return bool(ours) == theirs


def same_game(ours, theirs):
    return np.allclose(vector(ours)[1:], theirs.values())


def same_vertices(ours, theirs):
    """Whether the peer lists each of our vertices, up to the sign of a cost game."""
    listed = [np.abs(y) for piece in theirs["pieces"] for y in piece["vertices"] or []]
    return all(any(same_payoffs(abs(x), y) for y in listed) for x in np.vstack(ours.polytopes))


def beside(function, theirs, arguments=Job.arguments, agree=same_payoffs, **fields):
    return job(function, arguments, theirs=theirs, agree=agree, **fields)


def value(function, theirs, arguments=Job.arguments, agree=same_payoffs, case="", **fields):
    name = function.__name__ + case
    return Job(name, function, arguments, theirs=theirs, agree=agree, literal=True, **fields)


def test(function, theirs, **fields):
    return value(function, theirs, agree=same_verdict, **fields)


def index(function, key):
    def agree(ours, theirs):
        return same_payoffs(getattr(ours, "prevent", ours), theirs[key])

    return beside(function, peer.power_indices, agree=agree, domain=as_a_vote, **N)


def from_vector(given, arguments):
    return Job(
        f"Game.from_vector, {given}",
        lambda game, worths: cgt.Game.from_vector(worths, order="bitmask"),
        arguments,
        theirs=lambda game, worths: peer.Game(worths),
        agree=same_game,
        literal=True,
    )


def thirds(game):
    return ([list(range(k, game.n, 3)) for k in range(3)],)


def lopsided(game):
    return ([list(range(game.n - 2)), [game.n - 2, game.n - 1]],)


def ring(game):
    return (list(nx.cycle_graph(game.n).edges),)


def dense(game):
    return (list(nx.gnp_random_graph(game.n, 0.5, seed=0).edges),)


def weights(game):
    return (list(range(1, game.n + 1)),)


def at_nucleolus(game):
    return (cgt.nucleolus(game),)


def at_shapley(game):
    return (cgt.shapley_value(game),)


def near_a_corner(game):
    corner = cgt.imputations(game).vertices()[0]
    return (cgt.Allocation(game.players, (cgt.nucleolus(game).values + corner) / 2, "midway"),)


def equal_split(game):
    return np.full(game.n, game(game.players) / game.n)


def exact_peer(game):
    return peer.nucleolus_exact([int(worth) for worth in game.values()])


N, N2 = {"work": table_steps(1)}, {"work": table_steps(2)}
NO_TABLE = {"work": lambda n: n}
PROGRAM = {"sizes": (10, 16), **N}
SLOW_PEER = {"sizes": (10, 13), **N}
SPLITS = {"sizes": (10, 16), "grows": (14, 18), "work": table_steps(0, 3)}
OBJECTS = {"grows": (12, 16), **N}  # a Python object for each coalition
POLYTOPE = {"sizes": (4, 6), "work": None, "domain": with_a_core}

STABILITY = [
    beside(cgt.nucleolus, peer.nucleolus, domain=with_a_core, **PROGRAM),
    beside(cgt.prenucleolus, peer.prenucleolus, **PROGRAM),
    Job(
        "nucleolus(exact=True)",
        partial(cgt.nucleolus, exact=True),
        domain=inputs.in_whole_numbers,
        theirs=exact_peer,
        agree=same_payoffs,
        sizes=(6, 8),
        **OBJECTS,
    ),
    Job(
        "shapley_value(exact=True)",
        partial(cgt.shapley_value, exact=True),
        domain=inputs.in_whole_numbers,
        sizes=(10, 16),
        **OBJECTS,
    ),
    beside(
        cgt.least_core,
        lambda game: peer.least_core(game, "preimputation"),
        agree=lambda ours, theirs: np.isclose(ours.epsilon, theirs["epsilon"], atol=1e-6),
        **PROGRAM,
    ),
    beside(cgt.is_balanced, peer.Game.has_nonempty_core, agree=same_verdict, **PROGRAM),
    Job(
        "x in core",
        lambda game, x: x in cgt.core(game),
        at_nucleolus,
        with_a_core,
        peer.Game.is_in_core,
        same_verdict,
    ),
    Job("Core.bounds", lambda game: cgt.core(game).bounds(), domain=with_a_core, **N2),
    Job("Core.objections", lambda game, x: cgt.core(game).objections(x), at_shapley),
    Job("Core.to_pulp", lambda game: cgt.core(game).to_pulp(), sizes=(6, 12), grows=(10, 14), **N),
    beside(
        cgt.verify_nucleolus,
        peer.verify,
        at_nucleolus,
        lambda ours, theirs: bool(ours) == theirs["satisfied"],
        domain=with_a_core,
        **PROGRAM,
    ),
    beside(cgt.per_capita_nucleolus, peer.per_capita_nucleolus, domain=with_a_core, **SLOW_PEER),
    beside(
        cgt.proportional_nucleolus,
        peer.proportional_nucleolus,
        domain=inputs.with_gains,
        **SLOW_PEER,
    ),
    beside(cgt.disruption_nucleolus, peer.disruption_nucleolus, domain=with_a_core, **SLOW_PEER),
    beside(cgt.anti_nucleolus, peer.anti_nucleolus, domain=inputs.with_a_dual_core, **PROGRAM),
    beside(cgt.anti_prenucleolus, peer.anti_prenucleolus, **PROGRAM),
    Job(
        "structure_nucleolus",
        partial(cgt.structure_nucleolus, over="preimputations"),
        thirds,
        theirs=lambda game, blocks: peer.structured_nucleolus(game, blocks, "preimputation"),
        agree=same_payoffs,
        **PROGRAM,
    ),
    Job(
        "modiclus(proper_only=True)",
        partial(cgt.modiclus, proper_only=True),
        theirs=peer.modiclus,
        agree=same_payoffs,
        sizes=(4, 6),  # the peer takes at most 7
        work=None,
    ),
    job(cgt.modiclus, **N),
    # A kernel may have several points, so the two sides need not agree.
    beside(cgt.kernel_point, peer.kernel_point, agree=None, domain=with_a_core, **PROGRAM),
    beside(
        cgt.prekernel_point,
        lambda game: peer.kernel_point(game, "preimputation"),
        agree=None,
        **PROGRAM,
    ),
    Job(
        "prekernel_point(start=)",
        lambda game: cgt.prekernel_point(game, start=equal_split(game)),
        **N,
    ),
    beside(cgt.is_in_kernel, peer.is_in_kernel, at_nucleolus, same_verdict, domain=with_a_core),
    beside(
        cgt.is_in_prekernel,
        lambda game, x: peer.is_in_kernel(game, x, "preimputation"),
        lambda game: (cgt.prenucleolus(game),),
        same_verdict,
    ),
    beside(
        cgt.is_in_bargaining_set,
        peer.bargaining_set,
        near_a_corner,
        lambda ours, theirs: bool(ours) == theirs["member"],
        domain=with_a_core,
        sizes=(6, 10),
        work=None,
    ),
    job(cgt.cost_of_stability, **N),
    job(cgt.min_norm_least_core, **N),
    Job("excesses(top=10)", partial(cgt.excesses, top=10), at_shapley),
    job(cgt.excesses, at_shapley, sizes=(6, 14), **OBJECTS),
    job(cgt.compare, **N),
    job(cgt.nucleolus_stages, domain=with_a_core, **N),
    job(cgt.explain, lambda game: (*at_shapley(game), 0), **N),
    job(cgt.optimal_structure, **SPLITS),
    job(cgt.structure_least_core, sizes=(8, 13), work=None),
]

SETS = [
    job(cgt.imputations, **NO_TABLE),
    job(cgt.core_cover),
    job(cgt.reasonable_set, **N),
    Job("Core.vertices", lambda game: cgt.core(game).vertices(), **POLYTOPE),
    Job("Core.centroid", lambda game: cgt.core(game).centroid(), **POLYTOPE),
    *(
        Job(
            whole.__name__,
            whole,
            domain=with_a_core,
            theirs=partial(peer.kernel_set, domain=domain),
            agree=same_vertices,
            sizes=(5,),
            work=None,
        )
        for whole, domain in [(cgt.kernel_set, "imputation"), (cgt.prekernel_set, "preimputation")]
    ),
    Job("WeberSet.vertices", lambda game: cgt.weber_set(game).vertices(), **POLYTOPE),
    Job("core_cover.vertices", lambda game: cgt.core_cover(game).vertices(), **POLYTOPE),
    Job(
        "x in weber_set",
        lambda game, x: x in cgt.weber_set(game),
        at_shapley,
        sizes=(6, 14),
        grows=(12, 16),
        work=table_steps(2),
    ),
]

VALUES = [
    value(cgt.shapley_value, peer.shapley),
    value(cgt.banzhaf_value, peer.banzhaf),
    value(cgt.solidarity_value, peer.solidarity),
    job(cgt.semivalue, lambda game: ([Fraction(2, 2**game.n)] * game.n,)),
    job(cgt.weighted_shapley_value, weights, **N),
    job(cgt.shapley_interactions),
    job(cgt.banzhaf_interactions),
    job(cgt.shapley_taylor_interactions),
    job(cgt.faithful_interactions),
    job(cgt.least_squares_prenucleolus),
    job(cgt.dutta_ray_solution, **N2),
    Job(
        "lorenz_dominates",
        lambda game, x: cgt.lorenz_dominates(equal_split(game), x),
        at_shapley,
        **NO_TABLE,
    ),
    beside(cgt.tau_value, peer.tau_value, domain=with_a_core),
    beside(
        cgt.minimal_rights,
        peer.utopia_payoffs,
        agree=lambda ours, theirs: same_payoffs(ours, theirs["minimal_rights"]),
    ),
    beside(cgt.gately_point, peer.gately_point, domain=with_a_core, **NO_TABLE),
    job(cgt.utopia_payoffs, **NO_TABLE),
    job(cgt.proportional_value, weights, **NO_TABLE),
    job(cgt.equal_surplus_value, **NO_TABLE),
    job(cgt.egalitarian_nonseparable_value, **NO_TABLE),
    job(cgt.alternate_cost_avoided_value, domain=with_a_core, **NO_TABLE),
    value(cgt.owen_value, peer.owen, thirds, case=", three equal unions"),
    value(cgt.owen_value, peer.owen, lopsided, case=", one large union"),
    job(cgt.banzhaf_owen_value, lopsided),
    value(cgt.aumann_dreze_value, peer.aumann_dreze, thirds, case=", three equal blocks"),
    value(cgt.aumann_dreze_value, peer.aumann_dreze, lopsided, case=", one large block"),
    value(cgt.myerson_value, peer.myerson, ring, case=", ring", **N),
    value(cgt.myerson_value, peer.myerson, dense, case=", dense graph", **N),
    job(cgt.position_value, ring, **N),
]

POWER = [
    value(cgt.shapley_shubik_index, peer.shapley, domain=as_a_vote, **N),
    Job(
        "banzhaf_index",
        partial(cgt.banzhaf_index, normalize=False),
        domain=as_a_vote,
        theirs=peer.banzhaf,
        agree=same_payoffs,
        **N,
    ),
    index(cgt.coleman_indices, "coleman_prevent"),
    index(cgt.deegan_packel_index, "deegan_packel"),
    index(cgt.holler_index, "public_good"),
    index(cgt.johnston_index, "johnston"),
    beside(
        cgt.minimal_winning_coalitions,
        peer.power_indices,
        agree=lambda ours, theirs: set(ours) == set(map(frozenset, theirs["minimal_winning"])),
        domain=as_a_vote,
        **N,
    ),
    job(cgt.veto_players, domain=as_a_vote, **N),
    job(cgt.power_table, domain=as_a_vote, **N),
]

PROPERTIES = [
    test(cgt.is_convex, peer.Game.is_convex, **N2),
    test(cgt.is_superadditive, peer.Game.is_superadditive, **SPLITS),
    test(cgt.is_zero_monotone, peer.Game.is_zero_monotonic, **N),
    job(cgt.is_concave, **N2),
    job(cgt.is_subadditive, **SPLITS),
    job(cgt.is_monotone, **N),
    job(cgt.is_additive, domain=inputs.additive),
    job(cgt.is_constant_sum),
    job(cgt.is_essential, **NO_TABLE),
    job(cgt.is_simple, domain=as_a_vote, **N),
    job(cgt.is_symmetric),
    job(cgt.is_totally_balanced, domain=with_a_core, sizes=(6, 12), work=None),
    job(cgt.is_exact, domain=with_a_core, sizes=(6, 12), work=None),
    job(cgt.is_null_player, lambda game: (0,)),
    job(cgt.null_players, **N),
    job(cgt.dummy_players, **N),
    job(cgt.are_interchangeable, lambda game: (0, 2)),
    job(cgt.interchangeable_players, **N),
]

TRANSFORMS = [
    value(cgt.dual_game, peer.dual, agree=same_game),
    value(cgt.graph_restricted_game, peer.graph_restricted, ring, same_game, **N),
    job(cgt.harsanyi_dividends, **N),
    job(cgt.game_from_dividends, **N),
    job(cgt.savings_game, domain=inputs.as_costs),
    job(cgt.zero_normalized_game),
    job(cgt.zero_one_normalized_game, domain=with_a_core),
    job(cgt.subgame, lambda game: (range(game.n - 1),)),
    job(cgt.davis_maschler_reduced_game, lambda game: (range(game.n // 2), *at_shapley(game))),
    job(cgt.hart_mas_colell_reduced_game, lambda game: (range(4),)),
    job(cgt.superadditive_cover, **SPLITS),
]

GAMES = [
    from_vector("an array", lambda game: (vector(game)[1:],)),
    from_vector("a list", lambda game: (vector(game)[1:].tolist(),)),
    Job(
        "Game.from_dict",
        lambda game, worths: cgt.Game.from_dict(worths),
        lambda game: ({game.decode(mask): worth for mask, worth in enumerate(vector(game))},),
        sizes=(6, 16),
        **OBJECTS,
    ),
    Job(
        "Game.from_function, tabulated",
        lambda game: cgt.Game.from_function(len, game.n).tabulate(),
        theirs=lambda game: peer.Game.from_function(game.players, len),
        agree=same_game,
        literal=True,
        sizes=(10, 16),
        **OBJECTS,
    ),
    Job("Game.to_vector(order='size')", lambda game: game.to_vector(order="size"), **N),
    Job("v + 2 * v, tabulated", lambda game: (game + 2 * game).tabulate()),
    Job("random_uniform", lambda game: cgt.games.random_uniform(game.n, seed=0)),
    Job("random_ndcs", lambda game: cgt.games.random_ndcs(game.n, seed=0)),
    job(cgt.parse_partition, thirds, **NO_TABLE),
    job(cgt.structure_of, lambda game: ([1, 2**game.n - 2],), **NO_TABLE),
]

ESTIMATORS = [
    Job(f"{estimator.__name__}(budget=500)", partial(estimator, budget=500), work=None)
    for estimator in (cgt.estimate_shapley, cgt.estimate_banzhaf, cgt.estimate_least_core)
]

JOBS = [*STABILITY, *SETS, *VALUES, *ESTIMATORS, *POWER, *PROPERTIES, *TRANSFORMS, *GAMES]
