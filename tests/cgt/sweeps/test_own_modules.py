"""A job from the user's own module gives the same results on workers, and is known on resuming."""

import importlib
import os
import sys
import uuid
from collections import OrderedDict

import numpy as np
import pytest

import cgt
from cgt.sweeps import fingerprint, run_sweep

SOURCE = """
import os, random, time
random.seed(0)
PRICE, rates = {}, None
def job(task, rng):
    return {{"y": PRICE * task, "pid": os.getpid()}}
def drawing(task, rng):
    time.sleep(0.05)
    return {{"y": random.random()}}
noted = dict()
def noting_pid(members):
    return noted.setdefault(members, os.getpid() * bool(members))
def lazy_job(task, rng):
    global rates
    rates = rates or [PRICE]
    return {{"y": rates[0] * task, "pid": os.getpid()}}
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    name = f"model_{uuid.uuid4().hex}"
    (tmp_path / f"{name}.py").write_text(SOURCE.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # older workers lack the new path
    yield importlib.import_module(name)
    del sys.modules[name]


def on_workers(job):
    results = run_sweep(job, [1, 2, 3], n_jobs=2)
    return [int(r["y"]) for r in results], os.getpid() not in [r["pid"] for r in results]


def test_a_changed_variable_reaches_the_results(model):
    model.PRICE = 10
    with pytest.warns(UserWarning, match="run in this process"):
        assert on_workers(model.job) == ([10, 20, 30], False)
    with pytest.warns(UserWarning, match="run in this process"):
        table = cgt.Game.from_function(lambda S: model.PRICE * len(S), 3).tabulate(n_jobs=2)
    assert table(table.players) == 30


@pytest.mark.filterwarnings("ignore:The jobs run in this process")
def test_workers_do_not_keep_a_module_that_was_edited(model):
    assert on_workers(model.job) == ([1, 2, 3], True)
    with open(model.__file__, "w") as file:
        file.write(SOURCE.format(777))
    importlib.reload(model)
    assert on_workers(model.job)[0] == [777, 1554, 2331]


def test_what_a_job_loads_on_first_use_keeps_it_on_the_workers(model):
    model.lazy_job(1, None)
    assert on_workers(model.lazy_job) == ([1, 2, 3], True)


def test_the_fingerprint_follows_an_import_within_a_function(model):
    scope = {"__name__": "__main__"}
    exec(f"def worth(S):\n    from {model.__name__} import PRICE\n    return PRICE", scope)
    before, model.PRICE = fingerprint(scope["worth"]), 2
    assert fingerprint(scope["worth"]) != before


def test_the_fingerprint_reads_a_module_that_is_not_yet_imported(tmp_path, monkeypatch):
    scope = {"__name__": "__main__"}
    exec("def worth(S):\n    import late_model\n    return late_model.PRICE", scope)
    (tmp_path / "late_model.py").write_text("PRICE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    before = fingerprint(scope["worth"])
    (tmp_path / "late_model.py").write_text("PRICE = 2")
    assert fingerprint(scope["worth"]) != before and "late_model" not in sys.modules


def test_a_function_that_fills_its_modules_dict_stays_on_the_workers(model):
    game = cgt.Game.from_function(model.noting_pid, 5, n_jobs=2)
    assert os.getpid() not in {game([0]), game([1]), *game.tabulate().stored()}


def test_the_fingerprint_reads_archives_views_and_ordered_dicts(tmp_path):
    def archived(number):
        np.savez(tmp_path / "data.npz", x=[number])
        with np.load(tmp_path / "data.npz") as archive:
            return fingerprint(archive)

    assert archived(1) == archived(1) != archived(2)
    assert fingerprint({"a": 1}.items()) != fingerprint({"a": 2}.items())
    assert fingerprint(OrderedDict(a=1, b=2)) != fingerprint(OrderedDict(b=2, a=1))


def test_workers_do_not_share_the_stream_that_a_module_seeds_on_import(model):
    assert len({float(r["y"]) for r in run_sweep(model.drawing, range(30), n_jobs=2)}) == 30
