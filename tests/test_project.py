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

import grimp
import networkx as nx
import pytest

import cgt
import rscg
import socf
from tests.families import game_of

ROOT = Path(__file__).parent.parent
PUBLIC_MODULES = [cgt, rscg, socf]
PUBLIC_MODULES += filter(inspect.ismodule, (getattr(cgt, name) for name in cgt.__all__))

# The only imports that may close a circle: factories that build a subclass or read a file.
FACTORY_IMPORTS = {
    ("cgt.model.game", "cgt.model.combination"),
    ("cgt.model.game", "cgt.model.function"),
    ("cgt.model.game", "cgt.model.table"),
    ("cgt.model.game", "cgt.model.tabulation"),
    ("cgt.model.game", "cgt.io"),
    ("cgt.games.observed_worths", "cgt.io"),
    ("cgt.ocf.game", "cgt.ocf.repeatable"),
}


def loaded_by(code):
    listing = f"{code}\nimport sys; print(*{{name.split('.')[0] for name in sys.modules}})"
    done = subprocess.run(
        [sys.executable, "-c", listing], check=True, capture_output=True, text=True
    )
    return set(done.stdout.split())


def nodes_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def names_used_in(folder):
    """Yield the dotted names that code imports or refers to. Comments and strings do not count."""
    for node in nodes_of(folder):
        if isinstance(node, ast.Attribute):
            yield ast.unparse(node)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_public(dotted):
    found = cgt
    for name in dotted.split(".")[1:]:
        if name.startswith("_") or (inspect.ismodule(found) and name not in public_names(found)):
            return False
        found = getattr(found, name)
    return True


def public_names(module):
    return getattr(module, "__all__", vars(module))


def test_importing_loads_no_heavy_library():
    heavy = {"scipy", "pandas", "numba", "pulp", "highspy", "matplotlib", "networkx", "torch"}
    assert not heavy & loaded_by("import cgt; cgt.Game.from_vector([1], order='size')")
    assert "torch" not in loaded_by(
        "import rscg, socf; socf.train(socf.setup_a(), 'planner', 'bayes', episodes=1)"
    )


@pytest.mark.parametrize("package", ["rscg", "socf"])
def test_the_research_packages_use_only_public_names(package):
    used = {name for name in names_used_in(package) if re.fullmatch(r"cgt(\.\w+)+", name)}
    assert used
    assert [name for name in used if not is_public(name)] == []
    assert not is_public("cgt.model.game.Game")


def test_no_modules_import_each_other_in_a_circle():
    imports = grimp.build_graph(
        "cgt", "rscg", "socf", exclude_type_checking_imports=True, cache_dir=None
    )
    edges = {(m, i) for m in imports.modules for i in imports.find_modules_directly_imported_by(m)}
    assert edges >= FACTORY_IMPORTS
    circles = nx.strongly_connected_components(nx.DiGraph(edges - FACTORY_IMPORTS))
    assert [circle for circle in circles if len(circle) > 1] == []


@pytest.mark.parametrize("module", PUBLIC_MODULES)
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


@pytest.mark.parametrize("module", [m for m in PUBLIC_MODULES if m is not cgt.base])
def test_every_public_function_has_a_benchmark(module):
    used = {name.rpartition(".")[2] for name in names_used_in("benchmarks")}
    functions = {name for name in module.__all__ if inspect.isfunction(getattr(module, name))}
    # These are timed by their keys in socf's own table of setups.
    untimed = {"setup_b", "setup_c", "setup_synergy"}
    assert functions - used <= untimed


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
