"""Runs of rscg and socf."""

from functools import partial

import numpy as np

import cgt
from benchmarks.workloads.commands import command
from benchmarks.workloads.registry import job, new_folder, rng


def played(n, steps, **options):
    def play():
        import rscg

        game = rscg.mix(*rscg.random_pair(n, seed=9041), 0.5)
        return rscg.play(game, rscg.BayesianLambdaCore(**options), steps=steps, seed=0)

    return play


job("rscg.play, worth_range=, 6 agents", "steps", 10, 300, 3000)(
    partial(played, 6, worth_range=(0, 8))
)
job("rscg.play, change_rate=, 6 agents", "steps", 10, 300, 3000)(
    partial(played, 6, change_rate=0.005)
)
job("rscg.play, 100 steps", "agents", 3, 8, 12)(lambda n: played(n, 100))


@job("rscg.OnlineRun with absences, saved and loaded", "steps", 5, 100, 1000)
def online(steps):
    def run():
        import rscg

        teams = rscg.OnlineRun(7, rscg.BayesianLambdaCore(), seed=0)
        for step in range(steps):
            present = [i for i in range(7) if i != step % 10]
            for block in teams.propose(available=present).structure:
                teams.observe(block, len(block) + np.sin(step + sum(block)))
        teams.save("teams.json")
        return rscg.OnlineRun.load("teams.json").propose()

    return run


def trained(scenario, episodes, **options):
    def train():
        import socf

        return socf.train(scenario(socf), "planner", "thompson", episodes=episodes, **options)

    return train


def crowd(agents, **options):
    return lambda socf: socf.random_scenario(
        agents, 5, 6, coordination_cost=0.45, seed=9041, **options
    )


job("socf.train, setup_open", "episodes", 2, 30, 300)(
    partial(trained, lambda socf: socf.setup_open(seed=9041))
)
job("socf.train, 10 episodes", "agents", 5, 50, 500)(lambda n: trained(crowd(n), 10))
job("socf.train, hidden types, 10 episodes", "agents", 5, 50, 500)(
    lambda n: trained(crowd(n, hidden_types=True), 10)
)
job("socf.train, private beliefs, 10 episodes", "agents", 5, 50, 500)(
    lambda n: trained(crowd(n), 10, private=True, disclose=3)
)
job("socf.train, Shapley split, 10 episodes", "agents", 5, 50, 500)(
    lambda n: trained(crowd(n), 10, split=cgt.shapley_value)
)


@job("socf study, hidden types, 2 seeds", "episodes", 2, 10, 100)
def study_command(episodes):
    options = "--systems", "hidden-A", "--seeds", 2, "--episodes", episodes, "--jobs", 1
    return lambda: command("study", *options, "--out", new_folder(), package="socf")()


@job("rscg reproduce --study change --quick", "run", 1)
def change_command(_):
    options = "--study", "change", "--quick"
    return lambda: command("reproduce", *options, "--out", new_folder(), package="rscg")()


@job("socf.OnlineRun, 10 days", "agents", 5, 50, 500)
def online_tasks(n):
    def run():
        import socf

        online = socf.OnlineRun(crowd(n)(socf).problem)
        for _ in range(10):
            for task, reward in online.propose().expected.items():
                online.observe(task, reward * rng.uniform(0.5, 1.5))

    return run


@job("rscg.OnlineRun, features=, max_size=3, 5 steps", "agents", 6, 30, 100)
def online_teams(n):
    features = rng.normal(size=(n, 4))

    def run():
        import rscg

        online = rscg.OnlineRun(n, rscg.BayesianLambdaCore(features=features), max_size=3, seed=0)
        for _ in range(5):
            for team in online.propose().structure:
                online.observe(team, len(team) + np.ptp(features[list(team)], axis=0).sum())

    return run
