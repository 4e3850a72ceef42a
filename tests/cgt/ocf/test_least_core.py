import pickle
from itertools import product

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from scipy.optimize import linprog

from cgt import ocf
from cgt.base import Deadline
from cgt.ocf.packing import Means
from cgt.ocf.ties import optimal_structures
from tests.cgt.ocf.brute_force import RULES, small_games

ONE_BIG_AGENT = ocf.threshold_task_game([9, 1, 1], [(8, 100), (2, 1)])


def epsilon_of_full_program(literal, structure, rule):
    """List every deviation of every proper set as a row, and solve by SciPy."""
    m, n = len(structure), literal.game.n
    rows, limits = [], []
    for members in literal.sets()[:-1]:
        for earned, pairs in literal.withdrawals(structure, members):
            for paid in product([False, True], repeat=len(pairs)):
                row, constant = np.tile(-1.0 * members, (m, 1)), earned
                for (j, d), counts in zip(pairs, paid, strict=True):
                    if counts and rule == "optimistic":
                        constant += literal.worth(structure[j][0] - d, structure[j][1])
                        row[j] -= ~members
                    elif counts and literal.still_pays(structure, members, pairs, j, d, rule):
                        row[j] += members
                rows.append([*row.ravel(), -1])
                limits.append(-constant)
    splits = np.hstack([np.kron(np.eye(m), np.ones(n)), np.zeros((m, 1))])
    worths = [literal.worth(c, task) for c, task in structure]
    bounds = [(0, None if k else 0) for c, _ in structure for k in c] + [(None, None)]
    return linprog(np.eye(m * n + 1)[-1], rows, limits, splits, worths, bounds).fun


@settings(max_examples=40)
@given(small_games(most=2))
def test_the_least_core_equals_brute_force_over_all_optimal_structures(literal):
    game = literal.game
    welfare = literal.cover(game.endowments)
    optimal = [s for s in literal.structures() if sum(literal.worth(*c) for c in s) == welfare]
    previous = -np.inf
    for rule in RULES:
        epsilons = [epsilon_of_full_program(literal, s, rule) for s in optimal]
        result = ocf.least_core(game, arbitration=rule)
        assert result.proved_best
        assert result.epsilon == pytest.approx(min(epsilons), abs=1e-7)
        assert result.epsilon >= previous - 1e-9
        previous = result.epsilon
        verdict = ocf.is_stable(game, result.outcome, arbitration=rule)
        assert bool(verdict) == (result.epsilon <= 0)
        assert verdict or verdict.witness.gain == pytest.approx(result.epsilon)
        rows, tasks = literal.arguments(optimal[-1])
        fixed = ocf.least_core(game, arbitration=rule, structure=rows, tasks=tasks)
        assert fixed.epsilon == pytest.approx(epsilons[-1], abs=1e-7)


@pytest.mark.parametrize("solver", [None, pulp.HiGHS(msg=False)])
@pytest.mark.parametrize("scale", [1, 1e-9, 1e15])
def test_overlap_can_empty_the_core(scale, solver):
    game = ocf.threshold_task_game([9, 1, 1], [(8, 100 * scale), (2, scale)])
    result = ocf.least_core(game, arbitration="conservative", solver=solver)
    assert result.epsilon / scale == pytest.approx(1 / 3)
    assert result.proved_best
    assert result.certificate is not None
    assert ("PuLP" in result.method) == (solver is not None)


def test_optimal_structures_differ():
    result = ocf.least_core(
        ONE_BIG_AGENT, arbitration="conservative", structure=[[8, 0, 0], [0, 1, 1]]
    )
    assert (result.epsilon, result.lower_bound) == pytest.approx((1 / 2, 1 / 3))
    assert not pickle.loads(pickle.dumps(result)).proved_best


def test_the_covers_epsilon_is_only_a_lower_bound():
    game = ocf.threshold_task_game([1] * 5, [(2, 1)])
    searched = ocf.least_core(game, arbitration="conservative")
    assert (searched.epsilon, searched.proved_best) == (pytest.approx(0.5), True)
    hasty = ocf.least_core(game, arbitration="conservative", max_structures=1)
    assert (hasty.lower_bound, hasty.proved_best) == (pytest.approx(0.4), False)


def test_a_wasteful_structure_reports_its_loss():
    result = ocf.least_core(ONE_BIG_AGENT, structure=[[8, 0, 0]])
    assert (result.epsilon, result.welfare_loss, result.proved_best) == (1, 1, False)


@pytest.mark.parametrize(("spare", "empty"), [(0, False), (1, True)])
def test_twelve_agents_with_large_endowments_get_a_stable_outcome_or_a_proof(spare, empty):
    held = np.random.default_rng(0).integers(100, 900, 12)
    held[0] += spare - held.sum() % 14 + 14
    game = ocf.threshold_task_game(held, [(14, 30), (37, 50), (61, 85), (90, 128), (23, 29)])
    result = ocf.least_core(game, arbitration="conservative")
    assert result.proved_best
    assert (result.lower_bound > 0) == (result.certificate is not None) == empty
    assert bool(ocf.is_stable(game, result.outcome, arbitration="conservative")) != empty


def test_a_lone_agent_keeps_everything():
    result = ocf.least_core(ocf.threshold_task_game([5], [(2, 3)]))
    assert (result.epsilon, result.outcome.welfare, result.proved_best) == (0, 6, True)


def test_a_small_task_beside_a_huge_one_is_part_of_every_tie():
    game = ocf.threshold_task_game([4, 1], [(4, 1e10), (1, 1)])
    structures, complete = optimal_structures(game, 1e10 + 1, 100, Means(Deadline(None)))
    assert complete
    assert {structure.worths.sum() for structure in structures} == {1e10 + 1}
