import numpy as np
import pytest
import scipy.stats

import cgt
import rscg
from rscg import bayesian, evidence, regression
from rscg.coalitions import Coalitions
from rscg.statistics import Observations
from tests.partitions import members

BAYESIAN = rscg.BayesianLambdaCore()
BOUNDED = rscg.BayesianLambdaCore(worth_range=(0, 1))
ALERT = rscg.BayesianLambdaCore(change_rate=0.005)


def statistics(n, masks, values):
    log = Observations(1, n)
    log.add(np.array([masks]), np.array([values], dtype=float), np.arange(len(masks)))
    return log.statistics(len(masks))


def test_the_regression_equals_a_gaussian_process_with_the_same_variances():
    seen, values = np.array([1, 6, 7, 12, 15]), np.array([0.5, 2, 2.5, 1, 5])
    features = np.random.default_rng(0).normal(size=(4, 2))
    layout = regression.layout_of(Coalitions(cgt.Players(4)), features)
    *spreads, own, growing = spread = np.linspace(0.1, 0.5, 9)
    prior = regression.Prior(2.0, 0.4, 0.7, spread, np.ones(9))
    design = regression.design_of(layout, seen)
    fit, likelihood = regression.fit(layout, design, values, np.full(5, 0.3), prior, 0, None)
    design = regression.design_of(layout, np.arange(1, 16))
    means = [regression.trend(design, k, fit.weights) for k in range(15)]
    doubts = [regression.doubt(design, k, fit.variances, fit.covariance) for k in range(15)]

    rows, traits = members(4), layout.traits
    sizes, shared, totals = rows.sum(axis=1), rows @ rows.T, rows @ traits[:, 1:]
    pairs = rows[:, :, None] * rows[:, None] * (1 - np.eye(4))
    forms = (traits.T @ pairs @ traits)[:, *np.tril_indices(3)]
    line, both = 0.4 + 0.7 * sizes, np.outer(sizes, sizes)
    kernels = 1, both, both * (sizes[:, None] == sizes), shared, shared * (shared - 1) / 2
    prior = sum(map(np.multiply, spreads, (*kernels, totals @ totals.T, forms @ forms.T)))
    marginal = prior[np.ix_(seen, seen)] + np.diag(0.3 + own + growing * line[seen] ** 2 / 2)
    gain = prior[:, seen] @ np.linalg.inv(marginal)
    assert means == pytest.approx((line + gain @ (values - line[seen]))[1:])
    assert doubts == pytest.approx(np.diag(prior - gain @ prior[seen])[1:])
    density = scipy.stats.multivariate_normal(line[seen], marginal).logpdf(values)
    assert likelihood == pytest.approx(density + 5 * np.log(2 * np.pi) / 2)


@pytest.mark.parametrize(("n", "max_size", "error"), [(5, None, 1e-6), (18, 3, 0.25)])
def test_the_ridge_baseline_follows_its_formula(n, max_size, error):
    rng, coalitions = np.random.default_rng(0), Coalitions.up_to(cgt.Players(n), max_size)
    seen = rng.integers(1, len(coalitions), 10 * n)
    values = rng.normal(3 * coalitions.sizes[seen])
    log = Observations(1, coalitions)
    log.add(seen[None], values[None])
    means, interest = rscg.RidgeLambdaCore()._beliefs(log.statistics(1))

    rows, (first, second) = 1.0 * coalitions.members, np.triu_indices(n, 1)
    design = np.hstack([rows, rows[:, first] * rows[:, second]])
    a_head = values.sum() / rows[seen].sum()
    inverse = np.linalg.inv(design[seen].T @ design[seen] + np.eye(design.shape[1]))
    weights = inverse @ design[seen].T @ (values - a_head * coalitions.sizes[seen])
    assert means[0] == pytest.approx(a_head * coalitions.sizes + design @ weights, abs=0.01 * error)
    deviations = np.sqrt((design @ inverse * design).sum(axis=1))
    close = np.isclose(interest[0], 0.5 * a_head * deviations, rtol=error)
    assert close.all() if n == 5 else close[coalitions.sizes > 1].all()


def test_it_keeps_up_with_ridge_regression_where_pairs_explain_the_worths():
    strategies = {"bayesian": BAYESIAN, "ridge": rscg.RidgeLambdaCore()}
    frame = rscg.experiment(strategies, pairs=60, family=rscg.families.synergies)
    assert rscg.relative_efficiency(frame, baseline="ridge").bayesian[0] > -0.2


def test_members_and_pairs_predict_coalitions_that_never_formed():
    rng = np.random.default_rng(0)
    worths = rscg.families.synergies(10, seed=rng).means.to_vector(order="bitmask")
    masks = np.repeat(rng.permutation(np.arange(1, 1024))[:150], 2)
    means = BAYESIAN(statistics(10, masks, worths[masks]), rng).estimates
    sizes = members(10).sum(axis=1)
    by_size_alone = np.polyval(np.polyfit(sizes, worths, 2), sizes)
    assert np.abs(means[0] - worths).mean() < np.abs(by_size_alone - worths).mean() / 3


@pytest.mark.parametrize("scale", [1e-12, 1000, 1e18])
@pytest.mark.parametrize("w", [0, 1])
@pytest.mark.parametrize("bounded", [False, True])
def test_scaling_the_worths_changes_only_the_unit(scale, w, bounded):
    game = rscg.mix(*rscg.random_pair(seed=4), w)
    scaled = rscg.StochasticGame(scale * game.means, scale**2 * game.variances)
    learners = [BAYESIAN] * 2
    if bounded:
        learners = [
            rscg.BayesianLambdaCore(worth_range=(0, top), change_rate=0.1) for top in (1, scale)
        ]
    run, other = (
        rscg.play(*each, steps=60, seed=0) for each in zip((game, scaled), learners, strict=True)
    )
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


@pytest.mark.parametrize("name", rscg.families.__all__)
def test_it_beats_epsilon_greedy_on_other_families(name):
    strategies = {"bayesian": BAYESIAN, "epsilon-greedy": rscg.EpsilonGreedy()}
    frame = rscg.experiment(strategies, w=0, pairs=20, family=getattr(rscg.families, name))
    assert rscg.relative_efficiency(frame).bayesian[0] > 0


def test_with_the_range_it_beats_a_greedy_learner_that_knows_it_too():
    strategies = {"bayesian": BOUNDED, "greedy": rscg.EpsilonGreedy(0, initial_mean=0.5)}
    frame = rscg.experiment(strategies, w=[0, 0.75], pairs=100)
    assert (rscg.relative_efficiency(frame, baseline="greedy").bayesian > [0, 0.5]).all()


@pytest.mark.parametrize("mean", [-0.2, 0.01, 0.5, 1.1])
@pytest.mark.parametrize("deviation", [0.06, 0.4, 30])
def test_truncated_moments_are_scipys(mean, deviation):
    law = scipy.stats.truncnorm(-mean / deviation, (1 - mean) / deviation, mean, deviation)
    assert bayesian._truncated(mean, deviation) == pytest.approx((law.mean(), law.std()), rel=1e-5)


def test_estimates_stay_in_the_range_until_the_observations_contradict_it():
    learner, rng = rscg.BayesianLambdaCore(worth_range=(10, 20)), np.random.default_rng(0)
    inside = learner(statistics(3, [1, 2, 4, 3] * 2, [9, 12, 15, 23, 8, 13, 14, 21]), rng).estimates
    assert 10 <= inside[0, 1:].min() < inside.max() <= 20
    outside = learner(statistics(3, [1, 2, 4, 3] * 9, [9, 12, 15, 50] * 9), rng).estimates
    assert outside[0, 3] == pytest.approx(50, rel=0.05)


def test_the_default_keeps_learning():
    frame = rscg.experiment(
        {"it": BAYESIAN}, w=0, pairs=20, steps=1000, family=rscg.families.proportional
    )
    assert frame[frame.step >= 900].instant_regret.mean() <= 0.1


def trusted(masks, values, change_rate=0.0):
    summary, age, _ = evidence.weigh(statistics(3, masks, values), change_rate, robust=True)
    return summary.counts[0], summary.means[0], age[0]


@pytest.mark.parametrize("typo", [1000, -1000, 12, 1e90])
@pytest.mark.parametrize("place", [0, 31, 59])
@pytest.mark.parametrize("change_rate", [0, 0.005])
def test_one_typing_error_counts_as_if_it_had_not_been_observed(typo, place, change_rate):
    masks, values = np.tile([1, 2, 4], 20), np.random.default_rng(0).normal(1, 0.2, 60)
    counts, means, _ = trusted(np.delete(masks, place), np.delete(values, place))
    values[place] = typo
    found = trusted(masks, values, change_rate)
    assert (found[0].tolist(), found[1].tolist()) == (counts.tolist(), means.tolist())
    assert found[2] == 60


@pytest.mark.parametrize("value", [500, -500])
def test_an_extreme_worth_is_believed_once_it_recurs(value):
    masks, values = [1, 2, 4] * 3, [1.0, 1.1, 0.9] * 3
    assert abs(trusted([*masks, 3], [*values, value])[1][3]) < 10
    assert trusted([*masks, 3, 3], [*values, value, value])[1][3] == value


def test_a_prize_that_is_rare_but_recurs_is_part_of_the_mean():
    values = np.where(np.arange(400) % 20 == 0, 100, 1)
    assert trusted([1] * 400, values)[1][1] == pytest.approx(values.mean())


@pytest.mark.parametrize("typo", [1000, -1000])
@pytest.mark.parametrize("step", [0, 20])
def test_a_typing_error_hardly_adds_to_later_regret(typo, step):
    class Mistyped:
        calls = 0

        def __call__(self, rng, means, variances):
            draws, self.calls = rng.normal(means, np.sqrt(variances)), self.calls + 1
            if self.calls == step + 1:
                draws[::5] = typo  # once in nearly every game
            return draws

    clean, spoilt = (
        rscg.summarize(rscg.experiment({"it": BAYESIAN}, w=0.5, pairs=60, noise=noise)).regret[0]
        for noise in (None, Mistyped())
    )
    assert spoilt < 1.4 * clean


def test_the_last_of_several_changes_is_found():
    masks = np.tile([1, 2, 4], 90)
    worths = np.repeat([[1, 1, 1], [3, 1, 0], [1, 2, 50]], 30, axis=0).ravel()
    values = np.random.default_rng(0).normal(worths, 0.2)
    _, means, age = trusted(masks, values, change_rate=0.005)
    assert 88 <= age <= 91
    assert means[[1, 2, 4]] == pytest.approx([1, 2, 50], abs=0.15)


def test_after_a_jump_it_does_nearly_as_well_as_a_fresh_learner():
    def restarted(stats, rng):
        return BAYESIAN(stats.recent(stats.step - 100), rng) if stats.step >= 100 else np.arange(6)

    strategies = {"alert": ALERT, "restarted": restarted, "unaware": BAYESIAN}
    frame = rscg.experiment(strategies, w=0.5, pairs=40, steps=400, change=lambda step: step >= 100)
    regret = frame[frame.step >= 100].groupby("strategy", observed=True).instant_regret.mean()
    assert regret.alert < 1.3 * regret.restarted < regret.unaware


@pytest.mark.parametrize(
    "settings",
    [
        *({"worth_range": bad} for bad in (1, (1, 0), (1, 1), (0, np.inf), (0, 1, 2), "01")),
        *({"change_rate": bad} for bad in (-0.1, 2, None)),
    ],
    ids=str,
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(cgt.GameError, match=next(iter(settings))):
        rscg.BayesianLambdaCore(**settings)
