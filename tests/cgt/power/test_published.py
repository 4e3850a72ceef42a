from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import cgt
from cgt.games import all_of, weighted_voting
from tests.cases import CASES
from tests.voting import as_table

ANSWERS = {
    "shapley": cgt.shapley_shubik_index,
    "banzhaf_normalized": cgt.banzhaf_index,
    "johnston": cgt.johnston_index,
    "deegan_packel": cgt.deegan_packel_index,
    "holler": cgt.holler_index,
    "nucleolus": cgt.nucleolus,
    "prenucleolus": cgt.prenucleolus,
    "least_core_epsilon": lambda game: cgt.least_core(game).epsilon,
}
BODIES = [name for name, case in CASES.items() if "quota" in case or "all_of" in case]


def game_of(case):
    if "quota" in case:
        return weighted_voting(case["weights"], case["quota"])
    both = all_of(weighted_voting(**rule) for rule in case["all_of"])
    return both | weighted_voting([1] * case["n"], case["or_at_least_members"])


@pytest.mark.parametrize("name", BODIES)
def test_published_and_independently_computed_answers(name):
    case = CASES[name]
    game, computed = game_of(case), dict(case["computed"])
    swings, winning = computed.pop("swings"), computed.pop("winning_coalitions", None)
    for form in [game, all_of([game]), *([as_table(game)] if game.n <= 16 else [])]:
        for answers, tolerance in ((case["expected"], case["tolerance"]), (computed, 1e-10)):
            for key, answer in answers.items():
                np.testing.assert_allclose(ANSWERS[key](form), answer, rtol=0, atol=tolerance)
        assert [b * 2 ** (game.n - 1) for b in cgt.banzhaf_value(form, exact=True)] == swings
    if winning:
        assert cgt.coleman_indices(game, exact=True).act * 2**game.n == winning


def test_the_security_council_in_fractions():
    game = game_of(CASES["un_security_council"])
    index = cgt.shapley_shubik_index(game, exact=True)
    assert (index[0], index[14]) == (Fraction(421, 2145), Fraction(4, 2145))
    assert cgt.veto_players(game) == set(range(5))
    assert len(cgt.minimal_winning_coalitions(game)) == 210


def test_the_lisbon_quotas_follow_from_their_shares():
    states, people = CASES["eu28_lisbon_double_majority"]["all_of"]
    assert weighted_voting(states["weights"], share=0.55).quota == states["quota"]
    assert weighted_voting(people["weights"], share=0.65).quota == people["quota"]


def test_the_nucleolus_of_the_electoral_college_is_proportional():
    game = game_of(CASES["us_electoral_college_1970s"])
    # Kohlberg's proof: the coalitions of exactly 270 votes, which object most to the proportional
    # split, are balanced and span every direction.
    sample = np.random.default_rng(0).random((20_000, 51)) < 0.5
    tight = sample[sample @ game.weights == 270].astype(float)
    assert np.linalg.matrix_rank(tight) == 51
    assert linprog(np.zeros(len(tight)), A_eq=tight.T, b_eq=np.ones(51), bounds=(1e-5, 1)).success
    assert cgt.least_core(game).epsilon == pytest.approx(1 - 270 / 538, abs=1e-12)
    np.testing.assert_allclose(cgt.nucleolus(game), game.weights / 538, atol=1e-12)
