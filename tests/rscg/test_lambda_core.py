import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
import rscg
from tests.partitions import all_partitions, least_epsilon, members

AGGREGATIONS = pytest.mark.parametrize("aggregation", ["addition", "product", "maximum"])


def game(worths):
    return cgt.Game.from_vector(worths, order="bitmask")


def by_rank(coalitions):
    return 1 + np.arange(coalitions.shape[1])


def structure_lambda(means, interest, partition, aggregation, weights):
    """Definition 11 for one structure, as linear programs in the payoffs themselves."""
    rows = members(len(weights))
    blocks, sizes = rows[partition], rows[partition].sum(axis=1)
    collective = rows @ ((interest[partition] / (blocks @ weights)) @ blocks * weights)
    bounds = [(low, None) for low in np.minimum(means[partition] / sizes, 0) @ blocks]

    def solve(rows, targets):
        return least_epsilon(rows, targets, blocks, means[partition], bounds)

    if aggregation == "addition":
        return solve(rows, means + interest - collective)
    if aggregation == "product":
        return solve(rows * collective[:, None], means * interest)
    # A coalition that its collective interest does not satisfy must be satisfied by payoffs.
    targets = np.maximum(means, interest)
    gaps = targets - collective
    return min(max(t, solve(rows[gaps > t], targets[gaps > t])) for t in set(gaps[gaps >= 0]))


def assert_is_least(means, interest, aggregation, split=None, solver=None):
    n = len(means).bit_length() - 1
    weights = np.ones(n) if split is None else split(members(n))
    answers = [
        (structure_lambda(means, interest, p, aggregation, weights), (means + interest)[p].sum())
        for p in all_partitions(2**n - 1)
    ]
    least, games = min(answers)[0], (game(means), game(interest))
    options = {"aggregation": aggregation, "split": split}
    found = rscg.least_lambda_core(*games, solver=solver, seed=0, **options)
    assert found.epsilon == pytest.approx(least, abs=1e-8)
    assert sum(map(games[0] + games[1], found.structure)) == pytest.approx(
        max(welfare for value, welfare in answers if value <= least + 1e-9)
    )
    solution = *games, found.structure, found.allocation
    assert rscg.in_lambda_core(*solution, epsilon=found.epsilon, **options)
    assert not rscg.in_lambda_core(*solution, epsilon=found.epsilon - 1e-5, **options)


@st.composite
def tables(draw, most):
    n = draw(st.sampled_from([most, most, most - 1, 2, 1]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    means, interest = (
        rng.uniform(-0.3, 1, 2**n),
        rng.uniform(draw(st.sampled_from([0, -1])), 2, 2**n),
    )
    means[0] = interest[0] = 0
    return (means.round(), interest.round()) if draw(st.booleans()) else (means, interest)


@AGGREGATIONS
@settings(max_examples=16)
@given(pair=tables(4), split=st.sampled_from([None, by_rank]))
def test_lambda_is_the_least_of_all_structures_programs(aggregation, pair, split):
    assert_is_least(*pair, aggregation, split)


@AGGREGATIONS
@settings(max_examples=4)
@given(pair=tables(4))
def test_a_named_solver_gives_the_same(aggregation, pair):
    assert_is_least(*pair, aggregation, solver=pulp.HiGHS(msg=False))


@pytest.mark.parametrize(("c", "w"), [(1, 0), (1, 1), (0.05, 0.5)])
def test_decisions_of_a_real_run_are_least(c, w):
    def checked(stats, rng):
        if stats.step in (3, 40):
            interest = rscg.UCBV(c)(stats)[0] * (stats.sizes > 0)
            assert_is_least(stats.means[0], interest, "addition")
        return rscg.LambdaCore(rscg.UCBV(c))(stats, rng)

    assert len(rscg.play(rscg.mix(*rscg.random_pair(6, seed=3), w), checked, seed=0).mae) == 100


@AGGREGATIONS
@pytest.mark.parametrize("scale", [1e-12, 1e18])
def test_lambda_follows_the_unit(aggregation, scale):
    majority = game(members(5).sum(axis=1) > 2)
    means, interest = (3 * majority + cgt.games.random_uniform(5, seed=seed) for seed in (1, 2))
    expected = rscg.least_lambda_core(means, interest, aggregation=aggregation)
    found = rscg.least_lambda_core(scale * means, scale * interest, aggregation=aggregation)
    assert found.structure == expected.structure
    unit = scale**2 if aggregation == "product" else scale
    assert found.epsilon / unit == pytest.approx(expected.epsilon)
    assert expected.epsilon > 0


def test_without_interest_it_is_the_structure_least_core():
    means = cgt.games.random_uniform(7, seed=0)
    expected = cgt.structure_least_core(means, lower_bounds=0)
    assert rscg.least_lambda_core(means, 0 * means).epsilon == pytest.approx(expected.epsilon)


def test_interests_are_matched_by_label():
    means = cgt.Game.from_dict({"A": 1, "B": 0, ("A", "B"): 0})
    interest = cgt.Game.from_dict({"B": 5, "A": 0, ("A", "B"): 6.5})
    assert rscg.least_lambda_core(means, interest).epsilon == pytest.approx(0.5)
    assert rscg.individual_interest(interest, [["A", "B"]], split=by_rank).to_dict() == (
        pytest.approx({"B": 6.5 / 3, "A": 13 / 3})
    )


def test_a_verdict_names_the_coalition_at_fault():
    means, interest = game([0, 1, 1, 4]), game([0, 0, 0, 0])
    assert rscg.in_lambda_core(means, interest, [[0, 1]], {1: 1, 0: 3})
    for x, witness, reason in (
        ([1, 1], {0, 1}, "shares 2"),
        ([5, -1], {0, 1}, "pays 1 less than 0"),
        ([3.5, 0.5], {1}, "objects by 0.5"),
    ):
        verdict = rscg.in_lambda_core(means, interest, [[0, 1]], x)
        assert (bool(verdict), verdict.witness) == (False, witness)
        assert reason in verdict.reason


def test_bad_input_is_refused():
    two, nine = game([0, 1, 1, 4]), game(np.zeros(512))
    costs = cgt.Game.from_vector([1, 1, 1], order="size", kind="cost")
    for arguments, options, message in (
        ((two, nine), {}, "has the players"),
        ((two, [0, 1, 1, 1]), {}, r"must be a cgt\.Game"),
        ((costs, two), {}, "cost game"),
        ((two, two), {"aggregation": "sum"}, "one of 'addition'"),
        ((two, two), {"split": lambda rows: -1}, "non-negative"),
        ((two, two), {"split": lambda rows: np.ones(5)}, "shape"),
        ((nine, nine), {"aggregation": "product"}, "at most 8 agents"),
        ((cgt.Game(17), cgt.Game(17)), {}, "at most 16 agents"),
    ):
        with pytest.raises(cgt.GameError, match=message):
            rscg.least_lambda_core(*arguments, **options)
