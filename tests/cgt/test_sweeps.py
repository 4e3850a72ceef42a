import dataclasses
import errno
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import cgt
from cgt.sweeps import SweepSaveError, run_sweep


def draw(task, rng):
    return {"noise": rng.random(3), "file": task, "label": f"task {task}"}


def recording(ran):
    def job(task, rng):
        ran.append(task)
        return draw(task, rng)

    return job


def test_results_depend_on_the_seed_and_not_on_the_workers():
    serial = run_sweep(draw, range(8), seed=3)
    assert [result["file"] for result in serial] == list(range(8))
    assert len({result["noise"][0] for result in serial}) == 8
    np.testing.assert_equal(run_sweep(lambda *a: draw(*a), range(8), seed=3, n_jobs=2), serial)
    assert run_sweep(draw, range(8), seed=4)[0]["noise"][0] != serial[0]["noise"][0]


def test_a_generator_can_be_the_seed():
    first, second = (run_sweep(draw, [0], seed=np.random.default_rng(1)) for _ in range(2))
    np.testing.assert_equal(first, second)


def test_the_same_call_runs_on_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")

    def job(task, rng):
        return {"noise": rng.random(3), "pid": os.getpid()}

    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        remote = run_sweep(job, range(6), out=tmp_path)
    assert all(result["pid"] != os.getpid() for result in remote)
    local = run_sweep(job, range(6))
    np.testing.assert_equal([r["noise"] for r in remote], [r["noise"] for r in local])
    np.testing.assert_equal(run_sweep(job, range(6), out=tmp_path), remote)


KILLED_SWEEP = """
import os, signal, sys
from cgt.sweeps import run_sweep

def job(task, rng):
    if task == 4:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"noise": rng.random(3), "file": task, "label": f"task {task}"}

run_sweep(job, range(7), seed=5, out=sys.argv[1])
"""


def test_a_killed_sweep_resumes_where_it_stopped(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_SWEEP, tmp_path], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    ran = []
    resumed = run_sweep(recording(ran), range(7), seed=5, out=tmp_path)
    assert ran == [4, 5, 6]
    np.testing.assert_equal(resumed, run_sweep(draw, range(7), seed=5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"tasks": [0, 1, 2]}, "task count was 2 and is now 3"),
        ({"tasks": [1, 0]}, "tasks was"),
        ({"settings": {"steps": 20, "w": [0, 1]}}, "settings, steps was 10 and is now 20"),
        ({"settings": None}, "steps was 10"),
    ],
)
def test_another_sweep_is_refused_and_the_first_kept(tmp_path, change, message):
    call = {"tasks": [0, 1], "out": tmp_path, "settings": {"steps": 10, "w": np.arange(2)}}
    first = run_sweep(draw, **call)
    with pytest.raises(cgt.GameError, match=message):
        run_sweep(draw, **call | change)
    ran = []
    np.testing.assert_equal(run_sweep(recording(ran), **call), first)
    assert ran == []


@dataclasses.dataclass
class Case:
    size: int


class Slotted:
    __slots__ = ("me", "size")

    def __init__(self, size):
        self.size, self.me = size, self


def counting(k):
    return cgt.Game.from_function(lambda members: k * len(members), "AB")


TASKS = {
    "dataclass": Case,
    "slots": Slotted,
    "fraction": lambda k: Fraction(1, k),
    "set": lambda k: {"a", "b", "c", k},
    "tuple keys": lambda k: {("A", "B"): k},
    "range": range,
    "path": lambda k: Path(f"{k}.csv"),
    "series": lambda k: pd.Series({"A": k}),
    "frame": lambda k: pd.DataFrame({k: ["text"], "x": [1.5]}),
    "closure": lambda k: lambda: k,
    "partial": lambda k: functools.partial(max, k),
    "concept": lambda k: [cgt.nucleolus, cgt.shapley_value][k - 2],
    "table": lambda k: cgt.Game.from_vector([1, 1, k], order="bitmask"),
    "family": lambda k: cgt.games.weighted_voting([2, 1, 1], k),
    "function game": counting,
    "transformed game": lambda k: k * counting(1),
    "allocation": lambda k: cgt.shapley_value(counting(k)),
}


@pytest.mark.parametrize("make", TASKS.values(), ids=TASKS)
def test_tasks_are_told_apart_by_their_contents(make, tmp_path):
    def job(task, rng):
        return {"x": np.asarray(cgt.prenucleolus(task)) if isinstance(task, cgt.Game) else 0}

    used = make(2)
    run_sweep(job, [used], out=tmp_path)
    with pytest.raises(cgt.GameError, match="the tasks differ"):
        run_sweep(job, [make(3)], out=tmp_path)
    for same in (used, make(2)):
        run_sweep(None, [same], out=tmp_path)


SWEEP_OF_OBJECTS = """
import dataclasses, logging, sys
import numba, numpy as np
import cgt, socf
from cgt.sweeps import run_sweep

log, rng = logging.getLogger("mine"), np.random.default_rng()

@numba.njit
def kernel(x):
    return x + 1

@dataclasses.dataclass
class Case:
    players: frozenset

    def __call__(self, player):
        log.info(rng.random())
        return kernel(player in {"Ann", "Bo", "Cy"})

game = cgt.Game.from_function(len, "ABC")
tasks = [Case(frozenset("ABCDEF")), game, cgt.nucleolus, socf.setup_a(), np.sqrt]
run_sweep(lambda task, rng: print("ran") or {}, tasks, out=sys.argv[1])
"""


def test_another_process_recognises_the_tasks(tmp_path):
    def runs(script, hash_seed):
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "-c", script, tmp_path]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

    assert runs(SWEEP_OF_OBJECTS, "1").stdout.count("ran") == 5
    again = runs(SWEEP_OF_OBJECTS, "2")
    assert (again.returncode, again.stdout) == (0, ""), again.stderr
    for old, new in (("x + 1", "x + 2"), ("setup_a()", "setup_a(seed=1)")):
        assert "the tasks differ" in runs(SWEEP_OF_OBJECTS.replace(old, new), "1").stderr


def test_a_newer_format_is_refused(tmp_path):
    run_sweep(draw, [0], out=tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(cgt.GameError, match="version was 2"):
        run_sweep(draw, [0], out=tmp_path)


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "job-000000.npz"])
def test_a_folder_of_other_things_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("[1]")
    with pytest.raises(cgt.GameError, match="not a sweep's"):
        run_sweep(draw, [0], out=tmp_path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [(name, "[1]")]


def test_a_damaged_result_is_named(tmp_path):
    run_sweep(draw, [0, 1], out=tmp_path)
    path = tmp_path / "job-000001.npz"
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(cgt.GameError, match=r"job-000001\.npz is damaged"):
        run_sweep(draw, [0, 1], out=tmp_path)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_full_disk_loses_no_finished_job(tmp_path, monkeypatch, n_jobs):
    def fill_up(descriptor):
        if len(list(tmp_path.glob("job-*"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, joblib.parallel_config("threading", n_jobs=n_jobs):
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(SweepSaveError, match="No space left") as caught:
            run_sweep(draw, range(20), out=tmp_path)
    assert len(caught.value.results) == 3
    ran = []
    resumed = run_sweep(recording(ran), range(20), out=tmp_path)
    np.testing.assert_equal(resumed, run_sweep(draw, range(20)))
    assert len(ran) == 18


def test_a_failing_job_names_its_task_and_keeps_the_earlier_ones(tmp_path):
    with pytest.raises(ZeroDivisionError, match="task 2 of the sweep"):
        run_sweep(lambda task, rng: {"x": 1 / task}, [2, 1, 0], out=tmp_path)
    assert len(list(tmp_path.glob("job-*"))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job": lambda task, rng: 1.0}, "dict of arrays"),
        ({"job": lambda task, rng: {"x": object()}}, "without pickle"),
        ({"job": lambda task, rng: {"x": [[1], [1, 2]]}}, "unequal lengths"),
        ({"tasks": functools.reduce(lambda inner, _: [inner], range(5000), [])}, "too deeply"),
        ({"seed": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"settings": {"f": print}}, "settings cannot be stored"),
    ],
)
def test_bad_input_is_explained(tmp_path, options, message):
    with pytest.raises(cgt.GameError, match=message):
        run_sweep(**{"job": draw, "tasks": [0], "out": tmp_path} | options)


@pytest.mark.parametrize("progress", [True, False])
def test_the_bar_follows_the_option(capsys, progress):
    run_sweep(draw, range(3), progress=progress)
    assert ("3/3" in capsys.readouterr().err) == progress


def test_no_tasks_give_no_results():
    assert run_sweep(draw, []) == []


@pytest.mark.parametrize("lost", [[], [1]])
def test_a_version_1_folder_opens_whole_and_resumes(lost, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "data/sweep-v1", tmp_path / "sweep")
    for index in lost:
        (folder / f"job-{index:06d}.npz").unlink()
    ran, settings = [], {"steps": 10, "w": [0, 1]}
    results = run_sweep(recording(ran), range(3), settings=settings, seed=5, out=folder)
    assert ran == lost
    np.testing.assert_equal(results, run_sweep(draw, range(3), seed=5))


def test_a_version_1_folder_with_task_contents_opens_whole(tmp_path):
    stored = Path(__file__).parents[1] / "data/sweep-v1-contents"
    kinds = "dataclass", "fraction", "set", "tuple keys", "series", "concept", "table"
    tasks = [np.arange(3.0), *(TASKS[kind](2) for kind in kinds)]
    (result,) = run_sweep(None, [tasks], out=shutil.copytree(stored, tmp_path / "sweep"))
    assert result["x"] == 1
