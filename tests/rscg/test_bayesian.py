import numpy as np
import pytest

import rscg
from rscg import posterior
from rscg.statistics import Observations
from tests.partitions import members
from tests.rscg.families import FAMILIES, synergies

BAYESIAN = rscg.BayesianLambdaCore()


def statistics(n, masks, values):
    log = Observations(1, n)
    for mask, value in zip(masks, values, strict=True):
        log.add(np.array([[mask]]), np.array([[value]], dtype=float))
    return log.statistics(len(masks))


def test_the_shared_effects_equal_a_gaussian_process_with_the_same_variances():
    seen, values = np.array([1, 6, 7, 12, 15]), np.array([0.5, 2, 2.5, 1, 5])
    design, kinds = posterior._features(4)
    means = statistics(4, seen, values).means[0]
    weights, covariance, _ = posterior._fit(seen, means, np.full(16, 0.3), 2.0, design, kinds, 0)
    found = np.array([posterior._predict(s, design, weights, covariance) for s in range(16)])

    rows, (*spreads, own, growing) = members(4), 2 * posterior._PRIOR
    sizes, shared, tilt = rows.sum(axis=1), rows @ rows.T, posterior._PROPORTIONAL
    line = values.mean() * (1 - tilt + tilt * sizes / sizes[seen].mean())
    both = np.outer(sizes, sizes)
    kernels = 1, both, both * (sizes[:, None] == sizes), shared, shared * (shared - 1) / 2
    prior = sum(map(np.multiply, spreads, kernels))
    scatter = np.diag(0.3 + own + growing * line[seen] ** 2 / 2)
    gain = prior[:, seen] @ np.linalg.inv(prior[np.ix_(seen, seen)] + scatter)
    assert found[1:, 0] == pytest.approx((line + gain @ (values - line[seen]))[1:])
    assert found[1:, 1] == pytest.approx(np.diag(prior - gain @ prior[seen])[1:])


def test_members_and_pairs_predict_coalitions_that_never_formed():
    rng = np.random.default_rng(0)
    worths = synergies(10, rng).means.to_vector(order="bitmask")
    masks = np.repeat(rng.permutation(np.arange(1, 1024))[:150], 2)
    means, *_ = posterior.posterior(statistics(10, masks, worths[masks]))
    sizes = members(10).sum(axis=1)
    by_size_alone = np.polyval(np.polyfit(sizes, worths, 2), sizes)
    assert np.abs(means[0] - worths).mean() < np.abs(by_size_alone - worths).mean() / 3


@pytest.mark.parametrize("scale", [1e-12, 1000, 1e18])
@pytest.mark.parametrize("w", [0, 1])
def test_scaling_the_worths_changes_only_the_unit(scale, w):
    game = rscg.mix(*rscg.random_pair(seed=4), w)
    scaled = rscg.StochasticGame(scale * game.means, scale**2 * game.variances)
    run, other = (rscg.play(each, BAYESIAN, seed=0) for each in (game, scaled))
    assert other.structures == run.structures
    for name in ("instant_regret", "mae", "epsilon", "payoffs"):
        assert getattr(other, name) / scale == pytest.approx(getattr(run, name), abs=1e-7)


@pytest.mark.parametrize("worths", [[0, 0, 0, 9], [1, 4, 9, 16], [1, 2, 3, 5]])
def test_observations_without_any_spread_still_lead_to_the_grand_coalition(worths):
    online = rscg.OnlineRun(4, BAYESIAN, seed=0)
    for _ in range(30):
        for block in online.propose().structure:
            online.observe(block, worths[len(block) - 1])
    assert len(online.propose().structure) == 1


def test_regret_is_at_most_two_fifths_of_the_papers_best():
    frame = rscg.experiment({"bayesian": BAYESIAN}, w=[0, 0.1, 0.5, 1])
    assert (rscg.summarize(frame).regret <= 0.4 * np.array([45.91, 44.58, 22.39, 34.98])).all()


@pytest.mark.parametrize("name", FAMILIES)
def test_it_beats_epsilon_greedy_on_other_families(name):
    strategies = {"bayesian": BAYESIAN, "epsilon-greedy": rscg.EpsilonGreedy()}
    frame = rscg.experiment(strategies, w=0, pairs=20, family=FAMILIES[name])
    assert rscg.relative_efficiency(frame).bayesian[0] > 0
