"""The whole wait for a first answer: a new process, with no compiled kernel in the cache."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import compare

ROOT = Path(__file__).parent.parent
# As a user has it: kernels choose their own tier, and Python keeps its bytecode.
UNSET = ("CGT_KERNELS", "PYTHONDONTWRITEBYTECODE")

TABLES = """
import numpy as np
def table(n, seed=2027):
    worths = np.random.default_rng(seed).random(1 << n) * np.bitwise_count(np.arange(1 << n))
    worths[-1] = n
    return worths
"""
OURS = f"""{TABLES}
import cgt
def game(*options):
    return cgt.Game.from_vector(table(*options), order="bitmask")
"""
PEER = f"""{TABLES}
import coopgame
def game(*options):
    return coopgame.Game(table(*options)[1:].tolist())
"""
SEVEN_CONCEPTS = """
g = game(8)
cgt.nucleolus(g), cgt.least_core(g), cgt.core(g).check(cgt.shapley_value(g))
cgt.banzhaf_value(g), cgt.is_convex(g), cgt.optimal_structure(g)
"""
SKANE = """
import cgt
game = cgt.read_game("examples/skane.csv")
core = cgt.core(game)
core.check(cgt.shapley_value(game))
x = cgt.nucleolus(game, exact=True)
x in core, cgt.verify_nucleolus(game, x), cgt.least_core(game, exact=True)
"""
COMMAND = "import sys, cgt.cli; sys.argv[1:] = 'solve', 'examples/skane.csv'; exit(cgt.cli.main())"


def environment(cache):
    kept = {name: value for name, value in os.environ.items() if name not in UNSET}
    return kept | {"NUMBA_CACHE_DIR": cache}


def python(code, cache=None, **settings):
    """Run code in a new process, and return the numbers that it prints, as text."""
    with tempfile.TemporaryDirectory() as empty:
        command, settings = [sys.executable, "-c", code], environment(cache or empty) | settings
        return subprocess.check_output(command, cwd=ROOT, env=settings).split()


def agree(ours, theirs):
    return np.allclose(np.array(ours, float), np.array(theirs, float), atol=1e-5)


def prenucleolus(n, cache=None, within=None):
    ours = partial(python, f"{OURS}print(*cgt.prenucleolus(game({n})).values)", cache)
    case = f"{n} players, {'full' if cache else 'empty'} cache"
    if n > 14:  # benchmarks.core compares the larger games with the peer
        return compare("prenucleolus", case, ours, "import numpy", import_numpy, within=within)
    theirs = partial(python, f"{PEER}print(*coopgame.prenucleolus(game({n}))['allocation'])")
    return compare("prenucleolus", case, ours, "coopgame-py", theirs, agree=agree)


def import_numpy():
    return python("import numpy")


def rows():
    beside_numpy = {"baseline": "import numpy", "theirs": import_numpy}
    job = partial(python, OURS + SEVEN_CONCEPTS)
    job()  # writes the bytecode, as pip would have
    yield compare("seven concepts", "8 players", job, **beside_numpy, times_faster=1 / 5)
    for name, code in [("the README's example", SKANE), ("cgt solve", COMMAND)]:
        python(code)
        yield compare(name, "Skåne", partial(python, code), **beside_numpy, within=1.5)
    yield from map(prenucleolus, (3, 8, 14, 18))
    yield prenucleolus(22, within=6)

    loop = partial(python, f"{OURS}for seed in range(5000): cgt.nucleolus(game(8, seed))")
    at_once = partial(loop, CGT_KERNELS="compiled")
    yield compare("nucleolus", "5,000 games of 8 players", loop, "compiling at once", at_once)
    with tempfile.TemporaryDirectory() as cache:
        at_once(cache)
        yield from (prenucleolus(n, cache) for n in (18, 22))
