"""What remembering costs a cheap function, and what workers give a slow one."""

import tempfile
import time
from functools import partial

import joblib
import numpy as np

import cgt
from benchmarks.harness import compare

SLOW = "a function of 0.1 s, 7 players"


def slow(members):
    """Work for 0.1 s of this thread's time, which a second worker on the same core cannot hide."""
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        pass
    return len(members) ** 2 + sum(members)


def waiting(members):
    """Wait for 0.1 s, which leaves the cores free for a scheduler."""
    time.sleep(0.1)
    return len(members) ** 2 + sum(members)


def cheap(n, **options):
    weights = np.arange(1.0, n + 1)
    return cgt.Game.from_function(lambda rows: (rows @ weights) ** 2, n, vectorized=True, **options)


def shapley(make, **options):
    return cgt.shapley_value(make(**options)).values


def five_concepts(**options):
    game = cheap(16, **options)
    concepts = cgt.shapley_value, cgt.banzhaf_value, cgt.tau_value, cgt.nucleolus, cgt.is_convex
    return [concept(game) for concept in concepts]


def estimate(**options):
    return cgt.estimate_shapley(cheap(50, **options), budget=20_000, seed=0).allocation.values


def saved(make):
    with tempfile.TemporaryDirectory() as folder:
        return shapley(make, checkpoint=folder)


def on_workers(make):
    make(n_jobs=2).worths(np.eye(7, dtype=bool))  # starts the workers
    return partial(shapley, make, n_jobs=2)


def rows():
    five_concepts()  # compiles
    for job, case, run in [
        ("shapley_value", "vectorised, 20 players", partial(shapley, partial(cheap, 20))),
        ("estimate_shapley", "vectorised, 50 players, 20,000 evaluations", estimate),
        ("five concepts", "vectorised, 16 players", five_concepts),
    ]:
        yield compare(job, case, run, "remember=False", partial(run, remember=False))

    game = cheap(16)
    game.tabulate()
    yield compare("evaluations", "65,535 worths", game.evaluations)
    yield compare(
        "games.observed", "65,535 worths", partial(cgt.games.observed, game.evaluations())
    )

    make = partial(cgt.Game.from_function, slow, 7, empty=0)
    alone = partial(shapley, make)
    yield compare("checkpoint=", SLOW, partial(saved, make), "no checkpoint", alone)
    target = {"agree": np.array_equal, "times_faster": 1.8}
    yield compare("n_jobs=2", SLOW, on_workers(make), "one process", alone, **target)

    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        yield compare("n_jobs=2 on Dask", SLOW, on_workers(make), "one process", alone, **target)
        make = partial(cgt.Game.from_function, waiting, 7, empty=0)
        case, alone = "a function that waits 0.1 s, 7 players", partial(shapley, make)
        yield compare("n_jobs=2 on Dask", case, on_workers(make), "one process", alone, **target)
