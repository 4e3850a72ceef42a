"""The promises that the project makes as a whole."""

import ast
import doctest
import inspect
import multiprocessing
import re
import subprocess
import sys
import typing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import cgt
import rscg
import socf
from tests.families import game_of

ROOT = Path(__file__).parent.parent


def loaded_by(code):
    listing = f"{code}\nimport sys; print(*{{name.split('.')[0] for name in sys.modules}})"
    done = subprocess.run(
        [sys.executable, "-c", listing], check=True, capture_output=True, text=True
    )
    return set(done.stdout.split())


def imports_of(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_importing_loads_no_heavy_library():
    heavy = {"scipy", "pandas", "numba", "pulp", "highspy", "matplotlib", "networkx", "torch"}
    assert not heavy & loaded_by("import cgt; cgt.Game.from_vector([1], order='size')")
    assert "torch" not in loaded_by(
        "import rscg, socf; socf.train(socf.setup_a(), 'planner', 'bayes', episodes=1)"
    )


def test_imports_run_one_way():
    assert not {"rscg", "socf"} & {name.split(".")[0] for name in imports_of("cgt")}
    public = {"cgt", "cgt.engine", "cgt.games", "cgt.ocf", "cgt.plot", "cgt.sweeps"}
    for package in ("rscg", "socf"):
        assert {name for name in imports_of(package) if name.startswith("cgt")} <= public


@pytest.mark.parametrize(
    "module", [cgt, cgt.games, cgt.engine, cgt.ocf, cgt.plot, cgt.testing, rscg, socf]
)
def test_every_public_name_loads_and_is_documented(module):
    for name in module.__all__:
        found = getattr(module, name)
        assert found.__doc__ or typing.get_origin(found), name  # a type alias has none
        assert not inspect.isfunction(found) or ">>>" in found.__doc__, name


def test_the_readme_runs():
    code = (ROOT / "README.md").read_text(encoding="utf-8").replace("```", "")
    code = code.replace("examples/", f"{(ROOT / 'examples').as_posix()}/")
    example = doctest.DocTestParser().get_doctest(code, {}, "README", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["thread", *multiprocessing.get_all_start_methods()[:2]])
@pytest.mark.parametrize("concept", [cgt.prenucleolus, cgt.optimal_structure])
def test_threads_and_processes_give_the_same_answers(start, concept):
    games = [game_of(family, 11, 0) for family in ("convex", "voting", "uniform")] * 8
    expected = list(map(concept, games))
    if start == "thread":
        pool = ThreadPoolExecutor(8)
    else:
        pool = ProcessPoolExecutor(2, multiprocessing.get_context(start))
    with pool:
        assert list(pool.map(concept, games)) == expected


@pytest.mark.parametrize(
    "module", [cgt, cgt.games, cgt.engine, cgt.ocf, cgt.plot, cgt.testing, rscg, socf]
)
def test_every_public_function_has_a_benchmark(module):
    code = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/*.py"))
    functions = {name for name in module.__all__ if inspect.isfunction(getattr(module, name))}
    # One is a decorator, and the others are timed by their keys in socf's own table of setups.
    untimed = {"interruptible", "setup_b", "setup_c", "setup_synergy"}
    assert functions - set(re.findall(r"\w+", code)) <= untimed


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_work_past_a_memory_cap_is_refused_with_our_own_error():
    code = """
import resource, numpy as np, psutil, cgt
concepts = [cgt.per_capita_nucleolus, cgt.cost_of_stability, cgt.superadditive_cover,
            cgt.modiclus, cgt.is_constant_sum, cgt.dual_game, cgt.harsanyi_dividends]
game = cgt.TableGame(np.zeros(2**25), 25)
cap = psutil.Process().memory_info().vms + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for concept in concepts:
    try:
        concept(game)
    except cgt.TooLargeError:
        print("refused")
"""
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert done.stdout.split() == ["refused"] * 7
