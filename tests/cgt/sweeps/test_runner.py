import dataclasses
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cgt
from cgt.sweeps import SweepSaveError, run_sweep, saved_jobs, saved_settings

DATA = Path(__file__).parents[2] / "data"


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
    np.testing.assert_equal(run_sweep(job, range(6), out=tmp_path, trust_saved=True), remote)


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
    resumed = run_sweep(recording(ran), range(7), seed=5, out=tmp_path, trust_saved=True)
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
        run_sweep(draw, **call | change, trust_saved=True)
    np.testing.assert_equal(run_sweep(draw, **call), first)


def test_unchanged_work_resumes_cheaply_whatever_it_did_to_its_own_state(tmp_path):
    ran = []
    job = recording(ran)
    first = run_sweep(job, range(100), out=tmp_path)
    for rechecked in (10, 20):
        np.testing.assert_equal(run_sweep(job, range(100), out=tmp_path), first)
        assert len(ran) == 100 + rechecked
    np.testing.assert_equal(run_sweep(recording([]), range(100), out=tmp_path), first)


def test_a_changed_task_is_refused_even_if_its_result_would_not_be_checked(tmp_path):
    def edges(graph, rng):
        return {"edges": graph.number_of_edges()}

    paths = [nx.path_graph(3) for _ in range(50)]
    run_sweep(edges, paths, out=tmp_path)
    with pytest.raises(cgt.GameError, match=r"have changed.*trust_saved=True"):
        run_sweep(edges, [nx.complete_graph(9), *paths[1:]], out=tmp_path)
    assert run_sweep(edges, paths, out=tmp_path)[0]["edges"] == 2


@pytest.mark.parametrize("name", ["value", "travel_time"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_changed_data_file_is_refused(tmp_path, name, n_jobs):
    ran = []

    def job(task, rng):
        ran.append(task)
        return {name: task * float((tmp_path / "rate.txt").read_text()), "task": task}

    with joblib.parallel_config("threading", n_jobs=n_jobs):
        (tmp_path / "rate.txt").write_text("2")
        run_sweep(job, range(9), out=tmp_path / "sweep")
        (tmp_path / "rate.txt").write_text("3")
        with pytest.raises(cgt.GameError, match=rf"'{name}' was 16.0 and is now 24.0"):
            run_sweep(job, range(9), out=tmp_path / "sweep")
        (tmp_path / "rate.txt").write_text("2")
        assert run_sweep(job, range(9), out=tmp_path / "sweep")[8][name] == 16


@pytest.mark.parametrize("name", ["seconds", "travel_time", "cost"])
def test_a_small_number_that_repeats_is_no_duration_whatever_its_name(tmp_path, name):
    def job(task, rng):
        return {name: float((tmp_path / "rate.txt").read_text())}

    (tmp_path / "rate.txt").write_text("1e-7")
    run_sweep(job, [0], out=tmp_path / "sweep")
    (tmp_path / "rate.txt").write_text("2e-7")
    with pytest.raises(cgt.GameError, match=f"'{name}' was"):
        run_sweep(job, [0], out=tmp_path / "sweep")


@pytest.mark.parametrize("name", ["seconds", "Dauer"])
def test_durations_do_not_count_as_changes(tmp_path, name):
    def job(task, rng):
        began = time.perf_counter()
        result = draw(task, rng)
        seconds = time.perf_counter() - began
        return result | {name: [seconds, time.perf_counter() - began]}

    first = run_sweep(job, range(9), out=tmp_path)
    np.testing.assert_equal(run_sweep(job, range(9), out=tmp_path), first)


def test_a_noisy_job_resumes_once_it_is_vouched_for(tmp_path):
    def job(task, rng):
        return {"task": task, "score": -np.random.default_rng().random()}

    first = run_sweep(job, range(3), out=tmp_path)
    with pytest.raises(cgt.GameError, match=r"'score' was.*trust_saved=True"):
        run_sweep(job, range(3), out=tmp_path)
    np.testing.assert_equal(run_sweep(job, range(3), out=tmp_path, trust_saved=True), first)


def test_a_mended_job_is_vouched_for_once(tmp_path):
    def mended(task, rng):
        return {"x": 1 / task if task else 0.0}

    with pytest.raises(ZeroDivisionError):
        run_sweep(lambda task, rng: {"x": 1 / task}, [2, 0], out=tmp_path)
    with pytest.raises(cgt.GameError, match="trust_saved=True"):
        run_sweep(mended, [2, 0], out=tmp_path)
    for trust_saved in (True, False):
        results = run_sweep(mended, [2, 0], out=tmp_path, trust_saved=trust_saved)
        assert [result["x"] for result in results] == [0.5, 0]


def test_a_job_that_saved_nothing_is_mended_freely(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run_sweep(lambda task, rng: {"x": 1 / task}, [0], out=tmp_path)
    assert run_sweep(draw, [0], out=tmp_path)[0]["file"] == 0


WAITING_SWEEP = """
import sys
from cgt.sweeps import run_sweep

run_sweep(lambda task, rng: print("running", flush=True) or input(), [0], out=sys.argv[1])
"""


def test_one_process_owns_a_folder_until_it_dies(tmp_path):
    command = [sys.executable, "-c", WAITING_SWEEP, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline().strip() == b"running"
        for seed in (0, 1):
            with pytest.raises(cgt.GameError, match="in use"):
                run_sweep(draw, [0], seed=seed, out=tmp_path)
        owner.kill()
    assert run_sweep(draw, [0], out=tmp_path)[0]["file"] == 0


def test_a_backend_that_holds_results_back_is_refused_and_its_advice_works():
    with joblib.parallel_config("multiprocessing"), pytest.raises(cgt.GameError, match="loky"):
        run_sweep(draw, range(3), n_jobs=2)
    with joblib.parallel_config("loky"):
        assert len(run_sweep(lambda task, rng: {}, range(3), n_jobs=2)) == 3


def test_a_newer_format_is_refused(tmp_path):
    run_sweep(draw, [0], out=tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 3}))
    with pytest.raises(cgt.GameError, match=r"version 3.*upgrade"):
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
    resumed = run_sweep(recording(ran), range(20), out=tmp_path, trust_saved=True)
    np.testing.assert_equal(resumed, run_sweep(draw, range(20)))
    assert len(ran) == 18


def test_a_failing_job_names_its_task_and_keeps_the_earlier_ones(tmp_path):
    with pytest.raises(ZeroDivisionError, match="task 2 of the sweep"):
        run_sweep(lambda task, rng: {"x": 1 / task}, [2, 1, 0], out=tmp_path)
    assert len(list(tmp_path.glob("job-*"))) == 2


ENDLESS = []  # how deep a finite list may be depends on the Python
ENDLESS.append(ENDLESS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job": lambda task, rng: 1.0}, "dict of arrays"),
        ({"job": lambda task, rng: {"x": object()}}, "without pickle"),
        ({"job": lambda task, rng: {"x": [[1], [1, 2]]}}, "unequal lengths"),
        ({"tasks": ENDLESS}, "too deeply"),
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


@pytest.mark.parametrize("stored", ["sweep-v1", "sweep-v2"])
@pytest.mark.parametrize("lost", [[], [1]])
def test_a_stored_folder_opens_whole_and_resumes(stored, lost, tmp_path, monkeypatch):
    monkeypatch.setattr("cgt.sweeps.folder._versions", lambda: "a later release")
    folder = shutil.copytree(DATA / stored, tmp_path / "sweep")
    for index in lost:
        (folder / f"job-{index:06d}.npz").unlink()
    call = {"settings": {"steps": 10, "w": [0, 1]}, "seed": 5, "out": folder}
    assert saved_settings(folder) == call["settings"]
    assert set(saved_jobs(folder)) == {0, 1, 2} - set(lost)
    with pytest.raises(cgt.GameError, match="'file' was 2 and is now 3"):
        run_sweep(lambda task, rng: draw(task, rng) | {"file": task + 1}, range(3), **call)
    for _ in range(2):
        results = run_sweep(draw, range(3), **call)
        np.testing.assert_equal(results, run_sweep(draw, range(3), seed=5))


@dataclasses.dataclass
class Case:
    size: int


def test_a_version_1_folder_with_task_contents_opens_whole(tmp_path):
    table = cgt.Game.from_vector([1, 1, 2], order="bitmask")
    task = [np.arange(3.0), Case(2), Fraction(1, 2), {"a", "b", "c", 2}, {("A", "B"): 2}]
    task += [pd.Series({"A": 2}), cgt.nucleolus, table]
    folder = shutil.copytree(DATA / "sweep-v1-contents", tmp_path / "sweep")
    assert run_sweep(lambda task, rng: {"x": 1}, [task], out=folder) == [{"x": 1}]


@pytest.mark.parametrize("as_task", [str, lambda path: path, lambda path: {"file": path, "k": 1}])
def test_a_change_to_the_file_of_any_one_task_is_noticed(tmp_path, as_task):
    def job(task, rng):
        with open(task["file"] if isinstance(task, dict) else task) as file:
            return {"x": float(file.read())}

    paths = [tmp_path / f"{k}.txt" for k in range(9)]
    for path in paths:
        path.write_text("1")
    tasks = list(map(as_task, paths))
    run_sweep(job, tasks, out=tmp_path / "out")
    for path in paths:
        path.write_text("2")
        with pytest.raises(cgt.GameError, match="changed"):
            run_sweep(job, tasks, out=tmp_path / "out")
        path.write_text("1")
    assert len(run_sweep(job, tasks, out=tmp_path / "out")) == 9
