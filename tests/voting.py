"""Random voting games, and the power indices straight from their definitions."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb

from hypothesis import strategies as st

import cgt
from cgt.games import all_of, simple_game, weighted_voting


@st.composite
def weighted_games(draw, n=None, largest=None, descending=False):
    """Small weights go by the tally, large ones by the diagram, and the largest overflow int64."""
    n = n or draw(st.integers(1, 8))
    unit = largest or draw(st.sampled_from([1, 1, 10**7, 10**25]))
    digits = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2)), min_size=n, max_size=n)
    weights = [high * unit + low for high, low in draw(digits.filter(lambda d: any(map(any, d))))]
    weights = sorted(weights, reverse=True) if descending else weights
    quota = sum(w for w in weights if draw(st.booleans())) + draw(st.integers(0, 1))
    return weighted_voting(weights, min(max(quota, 1), sum(weights)))


def listed_games(n):
    coalitions = st.lists(st.sets(st.integers(0, n - 1), min_size=1), min_size=1, max_size=6)
    return coalitions.map(lambda listed: simple_game(listed, players=n))


@st.composite
def compound_games(draw):
    n, ranked = draw(st.integers(1, 7)), draw(st.booleans())
    rules = weighted_games(n, descending=True) if ranked else weighted_games(n) | listed_games(n)
    game = all_of([draw(rules)])
    for rule in draw(st.lists(rules, max_size=3)):
        game = game & rule if draw(st.booleans()) else game | rule
    return game


def voting_games():
    return weighted_games() | compound_games() | st.integers(1, 7).flatmap(listed_games)


def by_definition(game):
    n, players = game.n, game.players
    coalitions = [frozenset(c) for size in range(n + 1) for c in combinations(players, size)]
    winning = {c for c in coalitions if game(c)}
    swings, orders, johnston, packel, holler = (Counter() for _ in range(5))
    minimal = []
    for coalition in filter(winning.__contains__, coalitions):
        critical = [p for p in coalition if coalition - {p} not in winning]
        for p in critical:
            swings[p] += 1
            orders[p] += Fraction(1, n * comb(n - 1, len(coalition) - 1))
            johnston[p] += Fraction(1, len(critical))
        if len(critical) == len(coalition):
            minimal.append(coalition)
            holler.update(coalition)
            packel.update(dict.fromkeys(coalition, Fraction(1, len(coalition))))

    def shares(scores, total=None):
        return [Fraction(scores[p]) / (total or scores.total()) for p in players]

    return {
        "indices": {
            "shapley_shubik": shares(orders, 1),
            "banzhaf": shares(swings),
            "penrose": shares(swings, 2 ** (n - 1)),
            "coleman_prevent": shares(swings, len(winning)),
            "coleman_initiate": shares(swings, 2**n - len(winning)),
            "deegan_packel": shares(packel),
            "johnston": shares(johnston),
            "holler": shares(holler),
        },
        "act": Fraction(len(winning), 2**n),
        "minimal": minimal,
        "dummies": {p for p in players if not swings[p]},
        "vetoers": frozenset.intersection(*winning),
    }


def as_table(game):
    return cgt.Game.from_vector(
        game.to_vector(order="bitmask"), order="bitmask", players=game.players
    )
