import math
import pickle

import numpy as np
import pytest
import scipy.stats

import cgt
import rscg
from tests.partitions import all_partitions, least_epsilon, members

GAME = rscg.mix(*rscg.random_pair("ABCD", seed=5), w=0.4)
STRATEGIES = [
    rscg.LambdaCore(),
    rscg.LambdaCore(rscg.UCB1(), initial_mean=0.5),
    rscg.LambdaCore(aggregation="product"),
    rscg.LambdaCore(aggregation="maximum"),
    rscg.EpsilonGreedy(0.3),
    rscg.BayesianLambdaCore(),
    rscg.RidgeLambdaCore(),
    rscg.Singletons(),
    rscg.RandomStructure(),
]


def seen_before(run, step):
    seen = {}
    for observations in run.observations[:step]:
        for coalition, value in observations.items():
            seen.setdefault(coalition, []).append(value)
    return seen


@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
def test_a_run_is_seeded_and_its_regret_follows_the_definition(strategy):
    run, means = rscg.play(GAME, strategy, steps=12, seed=1), GAME.means.to_vector(order="bitmask")
    best = max(means[p].sum() for p in all_partitions(15))
    regret = [best - sum(map(GAME.means, structure)) for structure in run.structures]
    assert run.instant_regret == pytest.approx(regret)
    assert run.cumulative_regret == pytest.approx(np.cumsum(regret))
    prior = getattr(strategy, "initial_mean", 0)
    assert run.mae[0] == pytest.approx(np.abs(means[1:] - prior).sum() / 16)
    assert all(sorted(p for block in s for p in block) == list("ABCD") for s in run.structures)
    assert run.to_pandas().equals(rscg.play(GAME, strategy, steps=12, seed=1).to_pandas())
    assert run.observations != rscg.play(GAME, strategy, steps=12, seed=2).observations
    assert pickle.loads(pickle.dumps(run)).to_json() == run.to_json()


@pytest.mark.parametrize("max_size", [None, 2])
def test_stability_regret_follows_the_definition(max_size):
    rows = members(4)
    means = (rows[:, :3].sum(axis=1) > 1) + rows @ [0.1, 0.15, 0.05, 0.2]
    table = cgt.Game.from_vector(means, order="bitmask")
    game = rscg.StochasticGame(table, 0.1 * table)
    allowed = rows.sum(axis=1) <= (max_size or 4)
    least = min(
        least_epsilon(rows[allowed], means[allowed], rows[p], means[p], [(None, None)] * 4)
        for p in all_partitions(15)
        if allowed[p].all()
    )
    run = rscg.play(game, rscg.BayesianLambdaCore(), steps=10, max_size=max_size, seed=0)
    assert least > 0
    for structure, x, regret in zip(run.structures, run.payoffs, run.stability_regret, strict=True):
        paid = x.copy()
        for block in map(list, structure):
            paid[block] += (game.means(block) - x[block].sum()) / len(block)
        assert regret == pytest.approx((means - rows @ paid)[allowed].max() - least, abs=1e-8)


def test_every_step_is_in_the_lambda_core_of_the_papers_estimates_and_interest():
    run = rscg.play(GAME, rscg.LambdaCore(rscg.UCBV(c=0.1, zeta=1.5, b=2)), steps=25, seed=0)
    coalitions = [GAME.means.decode(mask) for mask in range(1, 16)]
    for step in range(25):
        seen = seen_before(run, step)
        eta = 1.5 * math.log(sum(map(len, seen.values())) + 1)
        means, interest = {}, {}
        for coalition in coalitions:
            values, k = seen.get(coalition, [0]), len(seen.get(coalition, [])) + 1
            means[coalition] = np.mean(values)
            interest[coalition] = math.sqrt(2 * np.var(values) * eta / k) + 0.1 * 3 * 2 * eta / k
        games = [cgt.Game.from_dict(table, players="ABCD") for table in (means, interest)]
        assert rscg.in_lambda_core(
            *games, run.structures[step], run.payoffs[step], epsilon=run.epsilon[step]
        )
        assert run.epsilon[step] == pytest.approx(rscg.least_lambda_core(*games).epsilon, abs=1e-9)
        errors = [abs(means[coalition] - GAME.means(coalition)) for coalition in coalitions]
        assert run.mae[step] == pytest.approx(sum(errors) / 16)


def test_an_interest_sees_the_raw_observations_and_cannot_change_them():
    third_moments = []

    def interest(stats):
        third_moments.append(stats.moment(3)[0])
        with pytest.raises(ValueError, match="read-only"):
            stats.means[0, 1] = 1
        return 1 / (stats.counts + 1)

    run = rscg.play(GAME, rscg.LambdaCore(interest), steps=40, seed=0)
    for coalition, values in seen_before(run, 39).items():
        mask = GAME.means.encode(coalition) @ [1, 2, 4, 8]
        assert third_moments[-1][mask] == pytest.approx(scipy.stats.moment(values, 3))


def test_random_structures_are_uniform():
    run = rscg.play(GAME, rscg.RandomStructure(), steps=1500, seed=0)
    counts = run.to_pandas().structure.value_counts()
    assert len(counts) == 15
    assert scipy.stats.chisquare(counts).pvalue > 0.01


def test_epsilon_greedy_explores_as_often_as_asked():
    sizes = np.bitwise_count(np.arange(16))
    means = cgt.Game.from_vector(sizes**4, order="bitmask")
    run = rscg.play(
        rscg.StochasticGame(means, 0 * means), rscg.EpsilonGreedy(0.3), steps=600, seed=0
    )
    assert np.mean(run.instant_regret[200:] > 0) == pytest.approx(0.3 * 14 / 15, abs=0.06)


def test_a_strategy_with_state_starts_afresh():
    class Rotating:
        calls = 0

        def __call__(self, stats, rng):
            self.calls += 1
            return np.arange(stats.n) < self.calls

    strategy = Rotating()
    runs = [rscg.play(GAME, strategy, steps=2) for _ in range(2)]
    assert runs[0].structures[1] == runs[1].structures[1] == (frozenset("AB"), frozenset("CD"))


@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
def test_one_agent_has_no_regret(strategy):
    assert not rscg.play(rscg.random_pair(1, seed=0)[0], strategy, steps=3).instant_regret.any()


def test_bad_strategies_are_refused():
    def overlapping(stats, rng):
        return rscg.decide(stats.means, 0)._replace(blocks=np.array([[3, 6, 6, 8]]))

    for strategy, message in (
        (rscg.Singletons, r"Singletons\(\)"),
        ("greedy", "a function of"),
        (lambda stats, rng: [0, 1], "shape"),
        (lambda stats, rng: None, "integers"),
        (overlapping, "partition"),
        (rscg.LambdaCore(lambda stats: stats.counts * np.nan), "interest must be finite"),
        (rscg.LambdaCore(lambda stats: np.ones(3)), "interest must be numbers of shape"),
    ):
        with pytest.raises(cgt.GameError, match=message):
            rscg.play(GAME, strategy)
    for call in (
        lambda: rscg.play(GAME, rscg.Singletons(), steps=0),
        lambda: rscg.EpsilonGreedy(1.5),
        lambda: rscg.UCBV(c=-1),
        lambda: rscg.LambdaCore(rscg.UCBV),
        lambda: rscg.LambdaCore(initial_variance=-1),
        lambda: rscg.BayesianLambdaCore(np.inf),
    ):
        with pytest.raises(cgt.GameError):
            call()


def test_regret_is_measured_against_the_game_in_force():
    games = GAME, rscg.random_pair("DCBA", seed=1)[0]
    run = rscg.play(lambda step: games[step % 2], rscg.RandomStructure(), steps=8, seed=0)
    for step, structure in enumerate(run.structures):
        means = games[step % 2].means
        best = max(means.to_vector(order="bitmask")[p].sum() for p in all_partitions(15))
        assert run.instant_regret[step] == pytest.approx(best - sum(map(means, structure)))
    for wrong, message in ((None, "StochasticGame"), (rscg.random_pair(4)[0], "has the players")):
        with pytest.raises(cgt.GameError, match=message):
            rscg.play([GAME, wrong].__getitem__, rscg.Singletons(), steps=2)


class Counting:
    """A noise with state: it draws the number of its calls."""

    calls = 0

    def __call__(self, rng, means, variances):
        self.calls += 1
        return self.calls


def test_a_noise_with_state_starts_afresh_and_outlasts_a_change_of_game():
    noise = Counting()

    def world(step):
        return rscg.StochasticGame(GAME.means, GAME.variances, noise=noise)

    for game in (world(0), world, world(0), world):
        run = rscg.play(game, rscg.Singletons(), steps=3, seed=0)
        assert [seen[frozenset("A")] for seen in run.observations] == [1, 2, 3]
    frames = [
        rscg.experiment({"it": rscg.Singletons()}, w=w, pairs=2, steps=3, noise=noise)
        for w in ([0, 1], 1)
    ]
    assert frames[0].query("w == 1").mae.tolist() == frames[1].mae.tolist()
    noise.source = (k for k in range(9))
    with pytest.raises(cgt.GameError, match="cannot be copied"):
        rscg.play(world, rscg.Singletons())


def test_a_window_holds_the_observations_of_the_last_steps():
    windows = []

    def watching(stats, rng):
        windows.append(stats.recent(4))
        return rscg.RandomStructure()(stats, rng)

    run = rscg.play(GAME, watching, steps=10, seed=0)
    for step, window in enumerate(windows):
        for mask in range(1, 16):
            coalition, latest = GAME.means.decode(mask), run.observations[max(step - 4, 0) : step]
            values = [seen[coalition] for seen in latest if coalition in seen]
            assert window.counts[0, mask] == len(values)
            assert (window.means[0, mask], window.variances[0, mask]) == pytest.approx(
                (np.mean(values or [0]), np.var(values or [0]))
            )
