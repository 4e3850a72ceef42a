"""socf: whole training runs against their targets, the search, and the other public functions."""

import contextlib
import io
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd

import cgt
import socf
from benchmarks.harness import Row, compare
from socf import cli
from socf.model.setups import SETUPS
from socf.training.registry import BELIEFS, LEARNERS

COST = 0.45
# Setup, learner, belief, and the targets for 100 episodes: CPU seconds and gigabytes.
TARGETS = [
    ("A", "dqn", "gat", 5, 1),
    ("B", "dqn", "gat", 12, 1),
    ("open", "lookahead", "thompson", 10, 1),
    ("C", "planner", "thompson", 120, 2),
    ("C", "dqn", "gat", 120, 2),
]
# Every learner and every belief once.
PAIRS = [(name, "thompson") for name in LEARNERS] + [
    ("planner", name) for name in BELIEFS if name != "thompson"
]


def _train_alone(setup, learner, belief, episodes):
    socf.train(socf.setup_a(), learner, belief, progress=False)  # imports, and compiles
    scenario, start = SETUPS[setup](coordination_cost=COST), time.process_time()
    socf.train(scenario, learner, belief, episodes=episodes, progress=False)
    # Linux. getrusage would count the peak of the parent process too.
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return time.process_time() - start, peak_kib * 1024 / 1e9


def target_rows(episodes=100):
    """Run each target in a process of its own, so that the peak memory is that run's."""
    for setup, learner, belief, seconds, gigabytes in TARGETS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            used, peak = pool.submit(_train_alone, setup, learner, belief, episodes).result()
        if peak > gigabytes:
            raise AssertionError(f"{learner} with {belief} took {peak:.2f} GB on setup {setup}")
        case = f"setup {setup}, {episodes} episodes, CPU time, peak {peak:.2f} GB"
        yield Row(f"socf.train, {learner} with {belief}", case, used, None, None, None, seconds)


def search_row(scenario, case, n=10):
    """Find the best actions under a new belief, against one NumPy pass over all the actions."""
    kinds = range(scenario.n_types)
    counts = np.array(
        [
            [members.count(kind) for kind in kinds]
            for size in range(2, len(kinds) + 1)
            for members in combinations_with_replacement(kinds, size)
            if members[0] == 0
        ]
    )
    inside = scenario.active_terms(counts) / counts.sum(axis=1, keepdims=True)
    meets = (counts @ scenario.contributions)[:, None] >= scenario.quotas
    met, failed = scenario.weights(scenario.truth)
    view = socf.Episode(scenario).view(0)

    def search():
        return [o.value for o in socf.ActionValues(scenario.problem, met, failed).best(view, n)]

    def one_pass():
        shares = np.where(meets, *(inside @ (scenario.rewards * w).T for w in (met, failed)))
        return -np.sort(np.partition(-shares.ravel(), n)[:n])

    return compare(f"socf top {n} actions", case, search, "NumPy pass", one_pass, agree=np.allclose)


def play_gym(env):
    _, info = env.reset(seed=0)
    ended = False
    while not ended:
        _, _, ended, _, info = env.step(env.action_space.sample(info["action_mask"]))


def play_pettingzoo(env):
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, _, ended, _, info = env.last()
        env.step(None if ended else env.action_space(agent).sample(info["action_mask"]))


def state_row(name):
    """Replay one episode with a call of `state` at every step, against the same with none."""
    env, actions = socf.pettingzoo_env(SETUPS[name]()), []
    env.reset(seed=0)
    for number, agent in enumerate(env.agents):
        env.action_space(agent).seed(number)
    for agent in env.agent_iter(2000):
        _, _, ended, _, info = env.last()
        actions.append(None if ended else env.action_space(agent).sample(info["action_mask"]))
        env.step(actions[-1])

    def replay(state):
        env.reset(seed=0)
        for action in actions:
            env.last()
            if state:
                env.state()
            env.step(action)

    job, plain = "socf.pettingzoo_env, state() at every step", partial(replay, False)
    return compare(job, f"setup {name}", partial(replay, True), "without", plain, times_faster=0.5)


def online_day(problem):
    online = socf.OnlineRun(problem)
    for task, reward in online.propose().expected.items():
        online.observe(task, reward)


def as_frames(scenario):
    agents = pd.DataFrame({"type": scenario.types, "resources": scenario.resources})
    rewards = pd.DataFrame(scenario.pair_rewards, columns=scenario.terms[: scenario.n_pairs])
    numbers = pd.Series(scenario.contributions), pd.Series(scenario.quotas)
    return agents, *numbers, rewards, pd.DataFrame(scenario.true_doc)


def scenario_jobs(scenario, path):
    def train(learner, belief, **options):
        return socf.train(scenario, learner, belief, episodes=2, progress=False, **options)

    run, hidden = train("lookahead", "thompson"), scenario.replace(hidden_types=True)
    gym, zoo = socf.gym_env(scenario), socf.pettingzoo_env(scenario)
    observation, _ = gym.reset(seed=0)
    last, sizes = scenario.n_actions - 1, (scenario.n_agents, scenario.n_types, scenario.n_tasks)
    counts = scenario.action(last).counts
    return {
        "random_scenario": lambda: socf.random_scenario(*sizes),
        "Scenario.from_frames": partial(socf.Scenario.from_frames, *as_frames(scenario)),
        "train, going on for 2 episodes": lambda: socf.train(scenario, start=run, episodes=2),
        "train, Shapley split, 2 episodes": lambda: train(
            "planner", "bayes", split=cgt.shapley_value
        ),
        "train, hidden types, 2 episodes": lambda: socf.train(
            hidden, "planner", "bayes", episodes=2
        ),
        "OnlineRun, one day": lambda: online_day(scenario.problem),
        "Run.assignments": lambda: run.assignments,
        "Run.outcome, tested by cgt.ocf.is_stable": lambda: cgt.ocf.is_stable(
            scenario.ocf_game(), run.outcome
        ),
        "Scenario.bound": lambda: scenario.replace().bound,
        "Scenario.ocf_game": scenario.ocf_game,
        "Scenario.action and action_number": lambda: scenario.action_number(scenario.action(last)),
        "jaccard": lambda: socf.jaccard(counts, counts[::-1]),
        "action_mask": lambda: socf.action_mask(scenario, observation),
        "evaluate, lookahead, 2 episodes": lambda: socf.evaluate(scenario, run, episodes=2),
        "Run.save and Run.load": lambda: run.save(path, overwrite=True) or socf.Run.load(path),
        "gym_env, a random episode": lambda: play_gym(gym),
        "pettingzoo_env, a random episode": lambda: play_pettingzoo(zoo),
    } | {
        f"train, {learner} with {belief}, 2 episodes": partial(train, learner, belief)
        for learner, belief in PAIRS
        if learner != "flat-dqn" or socf.FlatDQN().fits(scenario.problem)
    }


def command(*arguments):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        assert cli.main([*arguments, "--out", folder]) == 0


def experiment(function, system):
    with tempfile.TemporaryDirectory() as folder:
        function(folder, seeds=2, episodes=2, systems=system)


def rows():
    yield from target_rows()
    yield from map(state_row, ("A", "B", "C", "open"))
    setups = socf.setup_a, socf.setup_b, socf.setup_c, socf.setup_synergy
    for draw in (*setups, socf.setup_strong, socf.setup_open):
        yield compare(f"socf.{draw.__name__}", "one draw", draw)
    scenarios = {
        "setup A": socf.setup_a(coordination_cost=COST, seed=1),
        "10 types with triples, 30 tasks": socf.random_scenario(
            200, 10, 30, coordination_cost=COST, synergies=True, seed=1
        ),
    }
    for case, scenario in scenarios.items():
        yield search_row(scenario, case)
        with tempfile.TemporaryDirectory() as folder:
            jobs = scenario_jobs(scenario, Path(folder, "run.npz"))
            yield from (compare(f"socf.{job}", case, call) for job, call in jobs.items())
    for name in ("reproduce", "compare", "study"):
        yield compare(f"socf {name}", "--quick", partial(command, name, "--quick"))
    for function, system in [(socf.reproduce, "B"), (socf.compare, "B"), (socf.study, "hidden-B")]:
        case = f"{system}, 2 seeds, 2 episodes"
        yield compare(f"socf.{function.__name__}", case, partial(experiment, function, system))
