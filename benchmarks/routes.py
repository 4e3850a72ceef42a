"""Derived games and further questions, beside the same job on the plain game.

Every time includes building the game. The target is at most three times the baseline's.
"""

import tempfile
from functools import partial

import numpy as np

import cgt
from benchmarks.harness import Disagreement, compare
from benchmarks.model_instances import households

SEED, PLAYERS = 7300, 22
BASELINE = "the model's nucleolus"
WITHOUT_A_TABLE = ["nucleolus", "prenucleolus", "per_capita_nucleolus", "equal_surplus_value"]


def month(k=0, n=PLAYERS):
    return cgt.games.from_pulp(households(n, SEED + k, peak_charge=0.5), n, kind="cost")


def verified(game, x):
    if not (verdict := cgt.verify_nucleolus(game, x)):
        raise Disagreement(verdict.reason)


def jobs():
    """Yield each job's name, a call, and how many models it solves."""
    x = cgt.nucleolus(month())
    yield (
        "nucleolus of a subgame",
        lambda: cgt.nucleolus(cgt.subgame(month(), range(1, PLAYERS))),
        1,
    )
    yield "nucleolus of a sum of three", lambda: cgt.nucleolus(sum(map(month, range(3)))), 3
    yield "excesses(top=10)", lambda: cgt.excesses(month(), x, top=10), 1
    yield "verify_nucleolus", lambda: verified(month(), x), 1
    yield "compare", lambda: cgt.compare(month()).loc[WITHOUT_A_TABLE], 1


def rows():
    cgt.nucleolus(month(n=6))  # compiles
    for job, call, count in jobs():

        def own(count=count):
            return [cgt.nucleolus(month(k)) for k in range(count)]

        yield compare(job, f"{PLAYERS} households", call, BASELINE, own, times_faster=1 / 3)

    with tempfile.TemporaryDirectory() as folder:
        page = partial(cgt.report, path=f"{folder}/report.html")
        yield compare("report", "Skåne", lambda: page(cgt.datasets.load("skane")), within=2)
        yield compare("report", "24 households", lambda: page(month(n=24)), within=30)

    votes = np.random.default_rng(SEED).integers(3, 40, 51)
    total, quota = int(votes.sum()), int(votes.sum()) // 2 + 20
    rule, index = cgt.games.weighted_voting, cgt.shapley_shubik_index
    derived = {
        "subgame": (lambda: cgt.subgame(rule(votes, quota), range(50)), (votes[:50], quota)),
        "dual": (lambda: cgt.dual_game(rule(votes, quota)), (votes, total - quota + 1)),
    }
    for name, (game, by_hand) in derived.items():
        for concept in index, cgt.nucleolus:
            yield compare(
                f"{concept.__name__} of a {name}",
                "51 voters",
                lambda concept=concept, game=game: concept(game()),
                "the rule written by hand",
                lambda concept=concept, by_hand=by_hand: concept(rule(*by_hand)),
                agree=np.allclose,
            )
