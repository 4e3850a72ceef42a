from collections import Counter
from fractions import Fraction
from itertools import chain, permutations, product
from math import comb, factorial

import coopgame
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from cgt import testing
from cgt.base.bitmasks import coalition_sizes
from tests.cgt.values.definitions import (
    assert_both_ways,
    by_size,
    dividends,
    mean_marginals,
    priced_in_cents,
    shapley,
    squared_sums,
    subsets,
    table,
    worths_of,
)

GAMES = testing.games(kind=None)
BETWEEN_BOUNDS = [cgt.tau_value, cgt.gately_point, cgt.alternate_cost_avoided_value]


def one_each(data, game, numbers):
    return {p: data.draw(numbers) for p in game.players}


def blocks_of(names):
    return [frozenset(p for p in names if names[p] == name) for name in set(names.values())]


def graph_on(data, game, most=5):
    pairs = st.tuples(st.sampled_from(game.players), st.sampled_from(game.players))
    graph = nx.empty_graph(game.n)
    graph.add_edges_from(pair for pair in data.draw(st.lists(pairs, max_size=most)))
    return graph


def worth_of_parts(v, graph):
    return sum(v[frozenset(part)] for part in nx.connected_components(graph))


def extremes(game):
    v, grand = worths_of(game), frozenset(game.players)
    alone = {p: v[frozenset([p])] for p in game.players}
    return alone, {p: v[grand] - v[grand - {p}] for p in game.players}, v[grand]


@given(GAMES, st.data())
def test_the_weighted_shapley_value_shares_dividends_by_weight(game, data):
    weight, d = one_each(data, game, st.integers(1, 9)), dividends(worths_of(game))
    expected = {
        p: sum(d[s] * weight[p] / sum(map(weight.get, s)) for s in d if p in s) for p in weight
    }
    assert_both_ways(cgt.weighted_shapley_value, game, expected, weight)


def test_the_weighted_shapley_value_keeps_its_digits():
    majority = table(coalition_sizes(17) > 8)  # its dividends reach the thousands, in both signs
    assert np.allclose(cgt.weighted_shapley_value(majority, [3] * 17), 1 / 17, rtol=1e-13, atol=0)
    lexical = cgt.weighted_shapley_value(by_size([0, 0, 0, 4, 5, 6, 9]), [1e-60, 1, 1e60])
    assert list(lexical) == pytest.approx([0, 4, 5], abs=1e-14)


@given(GAMES, st.data())
def test_a_semivalue_weighs_marginal_contributions_by_size(game, data):
    v, n = worths_of(game), game.n
    counts = data.draw(st.lists(st.integers(0, 5), min_size=n, max_size=n).filter(any))
    sizes = [Fraction(count, sum(counts)) for count in counts]
    weights = [chance / comb(n - 1, s) for s, chance in enumerate(sizes)]
    expected = {
        p: sum(weights[len(s)] * (v[s | {p}] - v[s]) for s in v if p not in s) for p in game.players
    }
    assert_both_ways(cgt.semivalue, game, expected, weights)
    assert_both_ways(cgt.semivalue, game, expected, sizes, per="size")


@given(GAMES)
def test_the_solidarity_value_averages_the_members_contributions(game):
    v, n = worths_of(game), game.n

    def term(s):
        chance = Fraction(factorial(len(s) - 1) * factorial(n - len(s)), factorial(n))
        return chance * sum(v[s] - v[s - {p}] for p in s) / len(s)

    expected = {p: sum(term(s) for s in v if p in s) for p in game.players}
    assert_both_ways(cgt.solidarity_value, game, expected)


@given(st.one_of(GAMES, testing.balanced_games(kind=None)))
def test_the_tau_value_matches_its_definition_or_says_why_not(game):
    v, sign, (_, utopia, grand) = worths_of(game), game.sign, extremes(game)
    rights = {
        p: sign * max(sign * (v[s] - sum(utopia[q] for q in s - {p})) for s in v if p in s)
        for p in game.players
    }
    assert_both_ways(cgt.utopia_payoffs, game, utopia)
    assert_both_ways(cgt.minimal_rights, game, rights)
    low, high = sum(rights.values()), sum(utopia.values())
    ordered = all(sign * rights[p] <= sign * utopia[p] for p in rights)
    if ordered and sign * low <= sign * grand <= sign * high:
        share = (grand - low) / (high - low) if high != low else 0
        expected = {p: rights[p] + share * (utopia[p] - rights[p]) for p in rights}
        assert_both_ways(cgt.tau_value, game, expected)
    else:
        with pytest.raises(cgt.UndefinedError, match="quasi-balanced"):
            cgt.tau_value(game)


@given(testing.convex_games(min_players=2))
def test_the_gately_point_equalises_the_propensities_to_disrupt(game):
    alone, utopia, grand = extremes(game)
    x = cgt.gately_point(game, exact=True)
    assert x.sum() == grand
    assert all(x[p] >= alone[p] for p in alone)
    assert len({(utopia[p] - x[p]) / (x[p] - alone[p]) for p in alone if x[p] > alone[p]}) <= 1
    assert_both_ways(cgt.gately_point, game, x.to_dict())


@given(GAMES, st.data())
def test_the_surplus_rules_match_their_formulas(game, data):
    alone, utopia, grand = extremes(game)
    for rule, base in [
        (cgt.equal_surplus_value, alone),
        (cgt.egalitarian_nonseparable_value, utopia),
    ]:
        rest = (grand - sum(base.values())) / game.n
        assert_both_ways(rule, game, {p: base[p] + rest for p in base})
    weight = one_each(data, game, st.integers(1, 9))
    shares = {p: grand * weight[p] / sum(weight.values()) for p in weight}
    assert_both_ways(cgt.proportional_value, game, shares, weight)
    avoided = {p: alone[p] - utopia[p] for p in alone}
    if total := sum(avoided.values()):
        rest = grand - sum(utopia.values())
        expected = {p: utopia[p] + rest * avoided[p] / total for p in alone}
        assert_both_ways(cgt.alternate_cost_avoided_value, game, expected)


@pytest.mark.parametrize(
    ("rule", "worths", "why"),
    [
        (cgt.tau_value, [0, 0, 0, 1, 1, 1, 1], "minimal right of player 0"),
        (cgt.gately_point, [2, 2, 3], "there is none"),
        (cgt.gately_point, [0, 0, 0, 1, 1, 1, 1], "add up to zero"),
        (cgt.gately_point, [0, 0, 0, 0, 0, 5, 3], "no imputation equalises"),
        (cgt.alternate_cost_avoided_value, [0, 0, 0, 1, 1, 1, 1], "add up to zero"),
        (cgt.tau_value, [2, 2, 2, 0, 0, 0, 5], "minimal rights add up to 6"),
    ],
)
def test_an_undefined_value_says_why(rule, worths, why):
    with pytest.raises(cgt.UndefinedError, match=why):
        rule(by_size(worths))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e18])
def test_an_additive_game_in_cents_gives_everyone_its_price(scale):
    for seed in range(40):
        worths = priced_in_cents(1 + seed % 8, seed, scale)
        game = table(worths, kind="cost" if seed % 3 else "profit")
        for rule in BETWEEN_BOUNDS:
            prices = worths[1 << np.arange(game.n)]
            assert np.allclose(rule(game), prices, rtol=0, atol=1e-14 * np.abs(worths).max())


@given(GAMES, st.data())
def test_values_for_unions_match_their_definitions(game, data):
    v, names = worths_of(game), one_each(data, game, st.integers(0, 2))
    unions = blocks_of(names)
    orders = [
        tuple(chain(*inner))
        for outer in permutations(unions)
        for inner in product(*map(permutations, outer))
    ]
    banzhaf, within = {}, {}
    for union in unions:
        within |= shapley(v, union)
        for p in union:
            others = subsets(set(unions) - {union})
            before = [t.union(*r) for r in others for t in subsets(union - {p})]
            banzhaf[p] = sum(v[s | {p}] - v[s] for s in before) / len(before)
    lazy = cgt.Game.from_function(lambda s: v[frozenset(s)], game.players)
    for form in (game, lazy):
        assert_both_ways(cgt.owen_value, form, mean_marginals(v, orders), unions)
        assert_both_ways(cgt.banzhaf_owen_value, form, banzhaf, names)
        assert_both_ways(cgt.aumann_dreze_value, form, within, unions)


@given(GAMES, st.data())
def test_values_on_a_graph_match_their_definitions(game, data):
    v, graph = worths_of(game), graph_on(data, game)
    restricted = {s: worth_of_parts(v, graph.subgraph(s)) for s in v}
    assert_both_ways(cgt.myerson_value, game, shapley(restricted, game.players), graph)

    links = [(a, b) for a, b in graph.edges if a != b]
    gain = {s: v[s] - sum(v[frozenset([p])] for p in s) for s in v}
    of_links = shapley({s: worth_of_parts(gain, nx.Graph(list(s))) for s in subsets(links)}, links)
    expected = {
        p: v[frozenset([p])] + sum(of_links[link] / 2 for link in links if p in link)
        for p in game.players
    }
    assert_both_ways(cgt.position_value, game, expected, links)


@given(GAMES, st.integers(1, 6))
def test_interactions_share_the_dividends_of_supersets(game, max_size):
    d = dividends(worths_of(game))
    expected = {
        s: sum(d[t] / (len(t - s) + 1) for t in d if s <= t) for s in d if 1 <= len(s) <= max_size
    }
    assert dict(cgt.shapley_interactions(game, max_size=max_size, exact=True)) == expected
    floats = cgt.shapley_interactions(game, max_size=max_size)
    assert dict(floats) == pytest.approx(expected, abs=1e-11)


def test_large_games_are_asked_only_what_is_needed_and_only_once():
    asked = Counter()

    def squared(coalition):
        asked[coalition] += 1
        return len(coalition) ** 2

    game = cgt.Game.from_function(squared, 36, remember=False)
    sixes = {p: p // 6 for p in game.players}
    cliques = nx.caveman_graph(12, 3)
    for call, each in [
        (lambda: cgt.owen_value(game, sixes), 36),
        (lambda: cgt.banzhaf_owen_value(game, sixes), 36),
        (lambda: cgt.aumann_dreze_value(game, sixes), 6),
        (lambda: cgt.myerson_value(game, cliques), 3),
        (lambda: cgt.position_value(game, cliques), 3),
        (lambda: cgt.gately_point(game), 36),
        (lambda: cgt.egalitarian_nonseparable_value(game), 36),
    ]:
        asked.clear()
        assert np.allclose(call(), each)
        assert max(asked.values()) == 1


@pytest.mark.parametrize("n", [6, 11])
def test_the_peer_agrees(n):
    worths = squared_sums(n) + np.r_[0, np.random.default_rng(n).random((1 << n) - 1)]
    game, peer = table(worths), coopgame.Game(worths[1:].tolist())
    unions = [[0, 3], [1], [2, *range(4, n)]]
    links = list(nx.gnm_random_graph(n, n, seed=1).edges)
    for ours, theirs in [
        (cgt.solidarity_value(game), coopgame.solidarity(peer)),
        (cgt.tau_value(game), coopgame.tau_value(peer)),
        (cgt.minimal_rights(game), coopgame.utopia_payoffs(peer)["minimal_rights"]),
        (cgt.gately_point(game), coopgame.gately_point(peer)),
        (cgt.owen_value(game, unions), coopgame.owen(peer, unions)),
        (cgt.aumann_dreze_value(game, unions), coopgame.aumann_dreze(peer, unions)),
        (cgt.myerson_value(game, links), coopgame.myerson(peer, links)),
    ]:
        assert np.allclose(ours, theirs, rtol=1e-11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda game: cgt.weighted_shapley_value(game, [1, 0, 1]), "player 1 has 0"),
        (lambda game: cgt.weighted_shapley_value(game, [-1, -2, -1]), "must be positive"),
        (lambda game: cgt.proportional_value(game, [0, 0, 0]), "at least one"),
        (lambda game: cgt.proportional_value(game, [1, -1, 1]), "non-negative"),
        (lambda game: cgt.semivalue(game, [0.5, 0.5]), "3 weights"),
        (lambda game: cgt.semivalue(game, [1, 0.5, -1]), "non-negative"),
        (lambda game: cgt.semivalue(game, [0.25, 0.5, 0.25]), 'per="size"'),
        (lambda game: cgt.owen_value(game, [[0], [1]]), "leaves out"),
        (lambda game: cgt.aumann_dreze_value(game, [[0, 1], [1, 2]]), "repeats"),
        (lambda game: cgt.myerson_value(game, nx.path_graph(4)), "unknown player 3"),
        (lambda game: cgt.shapley_interactions(game, max_size=0), "positive integer"),
        (lambda game: cgt.position_value(cgt.Game(9), nx.complete_graph(9)), "28 links"),
        (lambda game: cgt.owen_value(cgt.Game(80), [range(40), range(40, 80)]), "at most 30"),
        (lambda game: cgt.owen_value([1, 2, 3], [[0, 1]]), "expected a cgt.Game"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cgt.GameError, match=message):
        call(by_size([0, 0, 0, 4, 5, 6, 9]))
