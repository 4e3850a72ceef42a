"""Every option of the public API changes the result, or is refused."""

import inspect
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pulp
import pytest

import cgt
import rscg

GAME, OTHER = rscg.random_pair(4, seed=1)
MEANS, INTEREST = OTHER.means, 3 * GAME.variances
TABLES = [game.to_vector(order="bitmask")[None] for game in (MEANS, INTEREST)]
SOLUTION = rscg.least_lambda_core(MEANS, INTEREST)
TWO = {"epsilon-greedy": rscg.EpsilonGreedy(), "alone": rscg.Singletons()}
SMALL = {"w": [0, 1], "pairs": 2, "n": 3, "steps": 4}
FRAME = rscg.experiment(TWO, **SMALL)


def split(rows):
    return np.arange(1, 5) ** 4


def exact(rng, means, variances):
    return means


class Unusable(pulp.LpSolver):
    def available(self):
        return True

    def actualSolve(self, lp, **options):
        raise cgt.SolverError("it was called")


def strategy(kind):
    def typo(rng, means, variances):
        return np.where(rng.random(len(means)) < 0.1, 99, rng.normal(means, 0.1))

    game = rscg.StochasticGame(GAME.means, GAME.variances, noise=typo)
    return lambda **options: rscg.play(game, kind(**options), steps=12, seed=0).payoffs


def interest(kind):
    return strategy(lambda **options: rscg.LambdaCore(kind(**options)))


def table(family):
    def drawn(**options):
        games = family(4, **{"seed": 0} | options)
        game = games[0] if isinstance(games, tuple) else games
        return [game.means(S) for S in ([0, 1], [0, 2], [1, 3], [2, 3], [0, 1, 2])]

    return drawn


def online(act):
    def acted(**options):
        run = rscg.OnlineRun(4, rscg.BayesianLambdaCore(features=np.eye(4)), seed=0)
        for coalition, value in ((0, 1), (0, 2), (1, 3), ([2, 3], 1)):
            run.observe(coalition, value)
        act(run, **options)
        return run.to_pandas().value.tolist(), run.players

    return acted


def proposed(**options):
    run = rscg.OnlineRun(4, rscg.LambdaCore(), seed=0)
    run.observe([0, 1], 1)
    return run.propose(**options).structure


def drawn(plot):
    def lines(**options):
        figure = plot(FRAME, **options)
        plt.close(figure)
        return [line.get_ydata() for axes in figure.axes for line in axes.lines]

    return lines


def loaded(**options):
    rscg.OnlineRun(2, rscg.Singletons()).save("run.json")
    return rscg.OnlineRun.load("run.json", **options).strategy


SEED = {"seed": 5}
SOLVING = {"aggregation": "product", "split": split, "solver": Unusable()} | SEED
TIES = np.bitwise_count(np.arange(16))[None] * 1.0
TIED = cgt.Game.from_vector(TIES[0], order="bitmask")
# For each name: a call that shows the result, and a value other than the default for each option.
CASES = {
    "BayesianLambdaCore": (
        strategy(rscg.BayesianLambdaCore),
        {
            "optimism": 0,
            "worth_range": (0, 1),
            "change_rate": 0.2,
            "robust": False,
            "features": np.eye(4),
        },
    ),
    "RidgeLambdaCore": (strategy(rscg.RidgeLambdaCore), {"optimism": 2}),
    "EpsilonGreedy": (strategy(rscg.EpsilonGreedy), {"epsilon": 1, "initial_mean": 1}),
    "LambdaCore": (
        strategy(rscg.LambdaCore),
        {
            "interest": rscg.UCB1(),
            "aggregation": "product",
            "split": split,
            "initial_mean": 1,
            "initial_variance": 50,
        },
    ),
    "UCBV": (interest(rscg.UCBV), {"c": 0.01, "zeta": 0.01, "b": 0.01}),
    "UCB1": (interest(rscg.UCB1), {"c": 0.01}),
    "StochasticGame": (
        lambda **options: rscg.StochasticGame(MEANS, INTEREST, **options).sample(0, seed=0),
        {"noise": exact},
    ),
    "StochasticGame.sample": (partial(GAME.sample, 0, seed=0), SEED),
    "random_pair": (
        lambda n=4, seed=0: rscg.random_pair(n, seed=seed)[0].variances([0, 1]),
        {"n": 3} | SEED,
    ),
    **{
        f"families.{name}": (table(getattr(rscg.families, name)), SEED)
        for name in rscg.families.__all__
    },
    "families.teams": (
        table(rscg.families.teams),
        {"features": np.eye(4), "explained": 0, "max_size": 2} | SEED,
    ),
    "decide": (
        lambda **options: [rscg.decide(*each, **options)[:3] for each in (TABLES, (TIES, 0))],
        SOLVING,
    ),
    "least_lambda_core": (
        lambda **options: [
            (found.structure, found.epsilon, found.allocation.values)
            for games in ((MEANS, INTEREST), (TIED, 0 * TIED))
            for found in [rscg.least_lambda_core(*games, **options)]
        ],
        SOLVING,
    ),
    "in_lambda_core": (
        partial(rscg.in_lambda_core, MEANS, INTEREST, [[0, 1, 2, 3]], [MEANS(range(4)) / 4] * 4),
        {"epsilon": 9, "aggregation": "product", "split": split, "tol": 99},
    ),
    "individual_interest": (
        partial(rscg.individual_interest, INTEREST, [range(4)]),
        {"split": split},
    ),
    "collective_interest": (
        partial(rscg.collective_interest, INTEREST, [range(4)], 0),
        {"split": split},
    ),
    "play": (
        lambda **options: rscg.play(GAME, rscg.RandomStructure(), **{"seed": 0} | options).mae,
        {"steps": 3, "max_size": 2, "progress": True} | SEED,
    ),
    "experiment": (
        lambda **options: rscg.experiment(TWO, **SMALL | options).to_csv(),
        {
            "w": 0.5,
            "pairs": 1,
            "n": 2,
            "steps": 3,
            "max_size": 2,
            "family": rscg.families.synergies,
            "noise": exact,
            "change": lambda step: 1,
            "n_jobs": 0,
            "out": "folder",
            "trust_saved": True,
            "progress": True,
        }
        | SEED,
    ),
    "relative_efficiency": (partial(rscg.relative_efficiency, FRAME), {"baseline": "alone"}),
    "plot.mae": (drawn(rscg.plot.mae), {"w": 0}),
    "plot.cumulative_regret": (drawn(rscg.plot.cumulative_regret), {"w": 0}),
    "plot.relative_efficiency": (drawn(rscg.plot.relative_efficiency), {"baseline": "alone"}),
    "OnlineRun": (
        lambda **options: rscg.OnlineRun(
            9, rscg.RandomStructure(), **{"seed": 0} | options
        ).propose(),
        {"max_size": 1} | SEED,
    ),
    "OnlineRun.propose": (proposed, {"available": [0, 1], "explore": False}),
    "OnlineRun.retract": (online(rscg.OnlineRun.retract), {"coalition": 0, "value": 3}),
    "OnlineRun.add_player": (
        online(lambda run, features=(0, 0, 0, 0): run.add_player(4, features=features)),
        {"features": [1]},
    ),
    "OnlineRun.load": (loaded, {"strategy": rscg.RandomStructure()}),
}


def public_callables():
    for name in rscg.__all__:
        found = getattr(rscg, name)
        if inspect.ismodule(found):
            yield from ((f"{name}.{each}", getattr(found, each)) for each in found.__all__)
        elif inspect.isclass(found) or inspect.isfunction(found):
            if found is not rscg.Statistics:  # which only the package builds
                yield name, found
            methods = (each for each in vars(found) if not each.startswith("_"))
            yield from ((f"{name}.{each}", getattr(found, each)) for each in methods)


def test_every_option_has_a_case():
    options = {
        (name, option.name)
        for name, found in public_callables()
        if callable(found)
        for option in inspect.signature(found).parameters.values()
        if option.default is not option.empty
    }
    assert options == {(name, option) for name, (_, given) in CASES.items() for option in given}


@pytest.mark.parametrize("name", CASES)
def test_an_option_changes_the_result_or_is_refused(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    call, options = CASES[name]

    def effect(**given):
        result = repr(call(**given))
        return result, bool(capsys.readouterr().err), sorted(tmp_path.glob("folder"))

    plain = effect()
    assert effect() == plain
    for option, value in sorted(options.items(), key=lambda item: item[0] == "out"):
        try:
            assert effect(**{option: value}) != plain, option
        except cgt.GameError:
            assert (name, option) in REFUSED or option == "solver"


REFUSED = {
    ("experiment", "family"),  # of single games, beside w=[0, 1]
    ("experiment", "n_jobs"),
    ("experiment", "trust_saved"),  # without a folder
    ("OnlineRun.add_player", "features"),
}


def test_a_family_of_single_games_has_one_mixture():
    frame = rscg.experiment(TWO, pairs=2, n=3, steps=2, family=rscg.families.synergies)
    assert set(frame.w) == {0}
