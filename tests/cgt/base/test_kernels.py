import math
import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import joblib
import numpy as np
import pytest

import cgt
from cgt.base.kernels import Kernel, choose, count_bits, each, kernel, larger, sum_in_lanes, tiers
from cgt.engine.excess.compiled import magnitudes
from tests.tiers import comparing_tiers, run_both

ORDINARY_CALL = Kernel.__call__
HEAVY = {"numba", "llvmlite", "scipy", "pandas", "pulp", "highspy", "tqdm", "psutil"}


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """The state of a new process with an empty cache."""
    monkeypatch.delenv("CGT_KERNELS", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tiers, "_PROCESS", tiers._Process())
    monkeypatch.setattr(Kernel, "__call__", ORDINARY_CALL)


def python(code, folder, **environment):
    inherited = {k: v for k, v in os.environ.items() if k not in ("CGT_KERNELS", "NUMBA_CACHE_DIR")}
    path = {"PYTHONPATH": str(Path(cgt.__file__).parent.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=folder,
        env=inherited | path | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_small_game_is_solved_without_heavy_imports(tmp_path):
    code = """
        import sys, numpy as np, cgt
        worths = np.random.default_rng(0).random(64) * np.bitwise_count(np.arange(64))
        game = cgt.Game.from_vector(worths, order="bitmask")
        cgt.nucleolus(game), cgt.least_core(game), cgt.core(game).check(cgt.shapley_value(game))
        cgt.banzhaf_value(game), cgt.is_convex(game), cgt.optimal_structure(game)
        print(*sys.modules)
    """
    assert not HEAVY & set(python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)))


def test_a_long_run_on_a_small_input_is_undone_and_compiled(fresh):
    @kernel
    def step(state):
        state[0] += 1

    @kernel
    def count(states, stop):
        done = 0
        while done < stop:
            step(states[0])
            done += 1
        return done

    state = np.zeros(1, np.int64)
    assert count((state,), 5) == 5
    assert count._compiled is None
    assert count((state,), 10**8) == 10**8
    assert count._compiled is not None
    assert state[0] == 10**8 + 5


def test_many_small_calls_move_to_compiled_code_and_fractions_still_work(fresh):
    @kernel
    def total(values, start):
        for value in values:
            start += value
        return start

    values = np.arange(10.0)
    assert any(total(values, 1.0) == 46 and total._compiled for _ in range(10**6))
    assert total(np.array([Fraction(1, 3)] * 2), 10**30) == 10**30 + Fraction(2, 3)


def test_undoing_one_thread_keeps_what_another_wrote(fresh):
    @kernel
    def count(counts, own):
        for _ in range(10**5 * (own + 1)):
            counts[own] += 1

    counts = np.zeros(16, np.int64)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, [counts] * 16, range(16)))
    assert counts.tolist() == [10**5 * (own + 1) for own in range(16)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_does_not_wait_for_a_thread_that_it_left_behind(tmp_path):
    code = """
        import os, signal, threading, cgt
        from cgt.base.kernels import tiers
        holder = threading.Thread(target=tiers._PROCESS.lock.acquire)
        holder.start(), holder.join()
        if os.fork() == 0:
            signal.alarm(60)
            game = cgt.Game.from_vector([0, 0, 2], order="size")
            print(*cgt.nucleolus(game).values)
        else:
            os.wait()
    """
    assert python(code, tmp_path) == ["1.0", "1.0"]


def test_where_python_stops_compiled_code_decides(fresh):
    @kernel
    def doubled(values):
        return values[0] * 2

    @kernel
    def logarithm(values):
        return math.log(values[0])

    assert doubled(np.array([100], np.int8)) == 200
    assert logarithm(np.zeros(1)) == -np.inf


@pytest.mark.parametrize("tier", ["interpreted", "compiled"])
def test_division_by_zero_is_an_error_and_infinity_less_infinity_is_not(tier, fresh):
    @kernel
    def slope(values):
        return (values[0] - values[1]) / values[2]

    run = getattr(slope, tier)
    assert math.isnan(run(np.array([np.inf, np.inf, 1])))
    for first in (0.0, 1.0):
        with pytest.raises(ZeroDivisionError):
            run(np.array([first, 0, 0]))


def test_the_primitives_give_the_same_digits(fresh):
    @kernel
    def primitives(first, second, word):
        return sum_in_lanes(first), sum_in_lanes(first, second), count_bits(word)

    rng = np.random.default_rng(0)
    for length in [*range(50), 1000, 4099]:
        first, second = rng.normal(size=(2, length))
        found, compared = run_both(primitives, (first, second, np.uint64(2**63 + length)), np.inf)
        assert compared
        assert found == pytest.approx((first.sum(), first @ second, length.bit_count() + 1))


def test_a_loop_over_each_gives_the_same_digits(fresh):
    @kernel
    def clipped(values, count):
        best = -np.inf
        for k in each(count):
            values[k] = choose(values[k] < 1, 3 * values[k] + 0.1, -np.inf)
            best = larger(best, values[k])
        return best

    rng = np.random.default_rng(0)
    for count in (-1, 0, 1, 2, 17, 40):
        values, used = rng.normal(size=40), max(count, 0)
        expected = [3 * value + 0.1 if value < 1 else -np.inf for value in values[:used]]
        untouched = values[used:].tolist()
        assert run_both(clipped, (values, count), np.inf) == (max(expected, default=-np.inf), True)
        assert values.tolist() == expected + untouched


def test_the_comparison_of_tiers_notices_a_difference(fresh):
    @kernel
    def total(values):
        return values.sum()

    with pytest.raises(AssertionError, match="the tiers of"):
        run_both(total, (np.random.default_rng(0).normal(size=1000),), np.inf)


def test_both_tiers_give_the_same_digits_in_every_kernel_of_these_concepts():
    rng, n = np.random.default_rng(1), 6
    sizes = np.bitwise_count(np.arange(1 << n))
    profits = cgt.Game.from_vector(rng.random(1 << n) * sizes**2 * (sizes > 1), order="bitmask")
    costs = cgt.Game.from_vector(np.sqrt(sizes) / 3, order="bitmask", kind="cost")
    simple = cgt.Game.from_vector(1.0 * (sizes > 3), order="bitmask")
    concepts = [
        *(cgt.prenucleolus, cgt.least_core, cgt.shapley_value, cgt.banzhaf_value),
        *(cgt.is_convex, cgt.is_superadditive, cgt.is_monotone, cgt.harsanyi_dividends),
        *(cgt.optimal_structure, cgt.superadditive_cover, cgt.utopia_payoffs),
        lambda game: cgt.owen_value(game, [[0, 1], [2, 3, 4], [5]]),
        lambda game: cgt.weighted_shapley_value(game, np.arange(1.0, n + 1)),
        lambda game: cgt.core(game).check(cgt.shapley_value(game)),
        lambda game: cgt.prekernel_point(game, start=cgt.shapley_value(game)),
        lambda game: cgt.banzhaf_value(game).values in cgt.weber_set(game),
    ]
    with comparing_tiers() as compared:
        for game in (profits, costs, simple):
            for concept in concepts:
                concept(game)
        cgt.structure_least_core(profits)
        cgt.deegan_packel_index(simple)
        cgt.shapley_value(cgt.games.weighted_voting(rng.integers(1, 30, 40).tolist(), 300))
    assert {"solve_compiled", "difference_kernel", "_search_compiled", "_swings"} <= set(+compared)
    assert len(+compared) >= 20


def test_kernels_travel_to_other_processes(fresh):
    assert pickle.loads(pickle.dumps(magnitudes)) is magnitudes
    factor = 3

    @kernel
    def scaled(number):
        return factor * number

    assert joblib.Parallel(2)(joblib.delayed(scaled)(k) for k in (1, 2)) == [3, 6]


def test_the_switch_is_checked(monkeypatch):
    monkeypatch.setenv("CGT_KERNELS", "fast")
    with pytest.raises(cgt.GameError, match="python, compiled or empty"):
        tiers._Process()


SCRATCH = {
    "constants": "import numpy as np\nUNUSED = 1\nFACTOR = 2\nTABLE = np.zeros(2000, np.int64)\n",
    "inner": """
        from cgt.base import kernel
        from . import constants
        from .constants import TABLE
        @kernel
        def inner(x):
            return constants.FACTOR * x + TABLE[1000] + 1
    """,
    "outer": """
        from cgt.base import kernel
        from .inner import inner
        @kernel
        def outer(x):
            return inner(x)
    """,
}
CALL_OUTER = """
    from scratch.outer import outer
    print(outer(10), outer._compiled.stats.cache_hits.total())
"""


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    for name, source in SCRATCH.items():
        (tmp_path / "scratch" / f"{name}.py").write_text(textwrap.dedent(source))
    return tmp_path / "scratch"


def test_an_upgrade_never_runs_stale_code(scratch):
    def after_replacing(name, old, new):
        path = scratch / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))
        return python(CALL_OUTER, scratch.parent, CGT_KERNELS="compiled")

    assert after_replacing("inner", "", "") == ["21", "0"]
    assert after_replacing("constants", "UNUSED = 1", "UNUSED = 2") == ["21", "1"]
    assert after_replacing("inner", "+ 1\n", "+ 2\n") == ["22", "0"]
    assert after_replacing("constants", "FACTOR = 2", "FACTOR = 3") == ["32", "0"]
    assert after_replacing("constants", "int64)", "int64); TABLE[1000] = 100") == ["132", "0"]
    (kept,) = (scratch / "__pycache__").iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert after_replacing("inner", "", "") == ["132", "0"]


def test_kernels_of_one_text_are_told_apart_by_what_they_enclose(fresh):
    def scaling(factor):
        @kernel
        def scaled(number):
            return factor[0] * number

        return scaled

    assert [scaling((factor,)).compiled(10) for factor in (2, 3, 2.5)] == [20, 30, 25]


BREAKAGES = {
    "missing": ("sys.modules['numba'] = None", "Python"),
    "disabled": ("os.environ['NUMBA_DISABLE_JIT'] = '1'", "Python"),
    "a class is renamed": ("import numba.core.codegen as c; del c.JITCodeLibrary", "anew"),
    "a method is renamed": ("import numba.core.compiler as c; del c.CompileResult._reduce", "anew"),
    "nothing compiles": ("import numba.core.compiler as c; del c.compile_extra", "Python"),
}
WITHOUT_NUMBA = """
    import os, sys, warnings
    {}
    from fractions import Fraction
    import numpy as np
    from cgt.base import each, kernel

    @kernel
    def divide(values, divisor):
        first = values[0] / divisor
        for k in each(len(values)):
            values[k] = values[k] / divisor
        return first * values[0]

    @kernel
    def twice(values, divisor):
        return divide(values, divisor)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for run in (twice, divide, twice):
            assert run(np.array([12.0]), 2.0) == 36
            assert run(np.array([Fraction(1)]), 3) == Fraction(1, 9)
        try:
            twice(np.ones(1), 0.0)
        except ZeroDivisionError:
            print(len(caught), caught[0].message)
"""


@pytest.mark.parametrize(("breakage", "outcome"), BREAKAGES.values(), ids=BREAKAGES)
def test_kernels_run_whatever_is_wrong_with_numba(breakage, outcome, tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(WITHOUT_NUMBA.format(breakage)))
    options = {"CGT_KERNELS": "compiled", "NUMBA_CACHE_DIR": str(tmp_path)}
    count, *words = python("import script", tmp_path, **options)
    assert count == "1" and outcome in " ".join(words[:7])


def test_a_large_game_is_solved_without_numba(tmp_path):
    code = """
        import sys, warnings
        sys.modules["numba"] = None
        import numpy as np, cgt
        from cgt.base.kernels import tiers
        tiers._TRIAL = tiers._PATIENCE = 0
        game = cgt.Game.from_vector(np.bitwise_count(np.arange(256)) ** 2, order="bitmask")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            print(*cgt.nucleolus(game).values.round(9), cgt.shapley_value(game)[0], len(caught))
    """
    assert list(map(float, python(code, tmp_path))) == pytest.approx([8] * 9 + [1])


def test_an_upgrade_during_a_run_changes_neither_tier(scratch):
    code = """
        import pathlib
        from scratch.outer import outer
        path = pathlib.Path("scratch/inner.py")
        path.write_text(path.read_text().replace("+ 1", "+ 20"))
        print(outer.interpreted(10), outer.compiled(10))
    """
    assert python(code, scratch.parent) == ["21", "21"]
    assert python(CALL_OUTER, scratch.parent, CGT_KERNELS="compiled") == ["40", "0"]


def test_without_a_writable_folder_kernels_compile_in_memory(scratch):
    def run(home):
        return python(CALL_OUTER, scratch.parent, CGT_KERNELS="compiled", XDG_CACHE_HOME=str(home))

    (scratch / "__pycache__").touch()  # a file, so that not even root can write into it
    assert run(scratch / "__pycache__") == ["21", "0"]
    assert not list(scratch.parent.rglob("*.nbc"))
    assert [run(scratch.parent / "home") for _ in range(2)] == [["21", "0"], ["21", "1"]]


def test_a_constant_changed_during_a_run_does_not_split_the_tiers(scratch):
    code = """
        import numpy as np, scratch.inner
        from scratch.outer import outer
        from cgt.base import kernel
        kernel(outer.py_func).compiled(10)
        scratch.inner.TABLE = np.ones(2000, np.int64)
        print(outer.interpreted(10), outer.compiled(10))
    """
    assert python(code, scratch.parent) == ["21", "21"]
