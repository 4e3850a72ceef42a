"""Workers never repeat the draws of a random generator that they were sent a copy of."""

import os
import random

import numpy as np
import pytest
from scipy import stats

import cgt
from cgt.sweeps import run_sweep


def drawing_from(source):
    return lambda members: source() * bool(members)


SOURCES = {
    "generator": lambda: np.random.default_rng(3).random,
    "unseeded": lambda: np.random.default_rng().random,
    "legacy": lambda: np.random.RandomState(3).rand,
    "standard library": lambda: random.Random(3).random,
    "scipy": lambda: stats.norm(5, 1).rvs,
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_coalition_gets_a_draw_of_its_own(source):
    with pytest.warns(UserWarning, match="the same numbers from its copy"):
        game = cgt.Game.from_function(drawing_from(SOURCES[source]()), 4, n_jobs=2).tabulate()
    assert len(set(game.to_vector(order="bitmask")) - {0}) == 15


def test_a_sweep_that_shares_a_generator_gives_the_results_of_one_process():
    def results(n_jobs):
        shared = np.random.default_rng(3)
        found = run_sweep(lambda task, rng: {"y": shared.random()}, range(6), n_jobs=n_jobs)
        return sorted(float(result["y"]) for result in found)

    with pytest.warns(UserWarning, match="the same numbers from its copy"):
        assert results(2) == results(None)


def test_a_generator_that_is_unused_or_of_one_task_keeps_the_workers():
    law = stats.norm(0, 1)

    def job(own, rng):
        return {"y": law.cdf(own.random()), "pid": os.getpid()}

    found = run_sweep(job, np.random.default_rng(0).spawn(4), n_jobs=2)
    assert os.getpid() not in [result["pid"] for result in found]
    assert len({float(result["y"]) for result in found}) == 4
