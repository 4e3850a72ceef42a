"""Values, properties and transforms, beside coopgame-py or one pass over the table."""

from functools import partial

import coopgame
import networkx as nx
import numpy as np

import cgt
from benchmarks.harness import compare
from cgt.model.coalitions import subset_sums

PEER = "coopgame-py"
PASS = "one pass over the table"


def table(worths):
    return cgt.Game.from_vector(worths, order="bitmask")


def convex(n):
    return table(subset_sums(np.random.default_rng(n).uniform(1, 2, n)) ** 2)


def market(n):
    """A glove market: totally balanced and superadditive, but not convex."""
    left = np.arange(n) % 2
    return table(np.minimum(subset_sums(left), subset_sums(1 - left)))


def peer_of(game):
    return coopgame.Game(game.to_vector(order="bitmask")[1:].tolist())


def same_verdict(ours, theirs):
    return bool(ours) == theirs


def same_game(ours, theirs):
    return np.allclose(ours.to_vector(order="bitmask")[1:], theirs.values())


def same_rights(ours, theirs):
    return np.allclose(ours, theirs["minimal_rights"])


def beside_the_peer(n):
    game, gloves, noise = convex(n), market(n), cgt.games.random_uniform(n, seed=0)
    peer = peer_of(game)
    ring, dense = nx.cycle_graph(n), nx.gnp_random_graph(n, 0.5, seed=0)
    thirds = [list(range(k, n, 3)) for k in range(3)]
    lopsided = [list(range(n - 2)), [n - 2, n - 1]]
    for ours, theirs, agree, case, argument in [
        (cgt.solidarity_value, coopgame.solidarity, np.allclose, "", None),
        (cgt.tau_value, coopgame.tau_value, np.allclose, "", None),
        (cgt.minimal_rights, coopgame.utopia_payoffs, same_rights, "", None),
        (cgt.gately_point, coopgame.gately_point, np.allclose, "", None),
        (cgt.dual_game, coopgame.dual, same_game, "", None),
        (cgt.owen_value, coopgame.owen, np.allclose, ", three equal unions", thirds),
        (cgt.owen_value, coopgame.owen, np.allclose, ", one large union", lopsided),
        (cgt.aumann_dreze_value, coopgame.aumann_dreze, np.allclose, ", three blocks", thirds),
        (cgt.aumann_dreze_value, coopgame.aumann_dreze, np.allclose, ", one large block", lopsided),
        (cgt.myerson_value, coopgame.myerson, np.allclose, ", ring", ring),
        (cgt.myerson_value, coopgame.myerson, np.allclose, ", dense graph", dense),
        (cgt.graph_restricted_game, coopgame.graph_restricted, same_game, ", ring", ring),
    ]:
        given = [] if argument is None else [argument]
        listed = [list(argument.edges)] if isinstance(argument, nx.Graph) else given
        yield compare(
            ours.__name__,
            f"{n} players{case}",
            partial(ours, game, *given),
            PEER,
            partial(theirs, peer, *listed),
            agree=agree,
            times_faster=2,
        )

    # A game that fails a test at its first coalitions times only the call, so it has no target.
    for ours, theirs, family, tested, target in [
        (cgt.is_convex, "is_convex", "convex", game, 10 if n == 16 else 2),
        (cgt.is_convex, "is_convex", "random, fails at once", noise, None),
        (cgt.is_zero_monotone, "is_zero_monotonic", "glove market", gloves, 2),
        (cgt.is_superadditive, "is_superadditive", "glove market", gloves, 2),
        (cgt.is_balanced, "has_nonempty_core", "convex", game, 2),
        (cgt.is_balanced, "has_nonempty_core", "random", noise, 2),
    ]:
        if ours is cgt.is_superadditive and n > 16:
            continue
        yield compare(
            ours.__name__,
            f"{n} players, {family}",
            partial(ours, tested),
            PEER,
            getattr(peer_of(tested), theirs),
            agree=same_verdict,
            times_faster=target,
        )


def beside_one_pass(n):
    game, costs = market(n), cgt.games.random_ndcs(n, seed=0, kind="cost")
    weights, half = np.arange(1, n + 1), range(n // 2)
    dividends, x = cgt.harsanyi_dividends(game), cgt.shapley_value(game)
    pairs = {player: player // 2 for player in game.players}
    for function, *arguments in [
        (cgt.weighted_shapley_value, game, weights),
        (cgt.semivalue, game, [2.0 ** (1 - n)] * n),
        (cgt.utopia_payoffs, game),
        (cgt.proportional_value, game, weights),
        (cgt.equal_surplus_value, game),
        (cgt.egalitarian_nonseparable_value, game),
        (cgt.alternate_cost_avoided_value, game),
        (cgt.banzhaf_owen_value, game, pairs),
        (cgt.position_value, game, nx.cycle_graph(n)),
        (cgt.shapley_interactions, game),
        (cgt.is_monotone, game),
        (cgt.is_concave, (-convex(n)).tabulate()),
        (cgt.is_additive, table(subset_sums(weights / 100))),
        (cgt.is_constant_sum, game),
        (cgt.is_essential, game),
        (cgt.is_simple, table(2 * subset_sums(weights) > weights.sum())),
        (cgt.is_symmetric, table(subset_sums(np.ones(n)) ** 2)),
        (cgt.is_null_player, game, 0),
        (cgt.null_players, game),
        (cgt.dummy_players, game),
        (cgt.are_interchangeable, game, 0, 2),
        (cgt.interchangeable_players, game),
        (cgt.harsanyi_dividends, game),
        (cgt.game_from_dividends, dividends),
        (cgt.savings_game, costs),
        (cgt.zero_normalized_game, game),
        (cgt.zero_one_normalized_game, game),
        (cgt.subgame, game, half),
        (cgt.davis_maschler_reduced_game, game, half, x),
        (cgt.hart_mas_colell_reduced_game, game, range(4)),
    ]:
        yield one_pass_row(function, game, arguments)


def one_pass_row(function, game, arguments, **target):
    one_pass = game.to_vector(order="bitmask").sum
    call = partial(function, *arguments)
    return compare(function.__name__, f"{game.n} players", call, PASS, one_pass, **target)


def rows(peer_sizes=(12, 16, 20), pass_sizes=(8, 20), slow_sizes=(6, 12), dividend_players=24):
    cgt.is_exact(market(4))  # compiles what the slow rows use
    for n in peer_sizes:
        yield from beside_the_peer(n)
    for n in pass_sizes:
        yield from beside_one_pass(n)
    for n in slow_sizes:
        gloves, larger = market(n), market(n + 4)
        yield one_pass_row(cgt.is_totally_balanced, gloves, [gloves])
        yield one_pass_row(cgt.is_exact, gloves, [gloves])
        yield one_pass_row(cgt.is_subadditive, larger, [(-larger).tabulate()])
        yield one_pass_row(cgt.superadditive_cover, larger, [larger])
    game = cgt.games.random_uniform(dividend_players, seed=0)
    yield one_pass_row(cgt.harsanyi_dividends, game, [game], within=0.3)
    check = partial(cgt.testing.check_axioms, cgt.shapley_value)
    yield compare("check_axioms", "Shapley value, 14 axioms, up to 4 players", check)
