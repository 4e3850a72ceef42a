"""Games from `build(members)`, and the routing game, beside building and solving every coalition.

The baseline is timed on a sample of coalitions and projected to all of them. "Beyond build" leaves
out the time in the user's function, and includes the tool's export.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pulp

import cgt
from benchmarks.harness import Disagreement, Row, compare
from benchmarks.model_instances import feasible_routes
from benchmarks.natural_models import TOOLS, Community

SEED, SAMPLE, MOST_CALLS = 7100, 20, 500
OFFERS = (30, 14.0), (12, 6.0), (60, 22.0)  # shared batteries: kWh, and the rent for four days


def timed(concept, build, n):
    """Return the answer, the seconds in all and beyond `build`, and the number of its calls."""
    spent = []

    def clocked(members):
        start = time.perf_counter()
        model = build(members)
        spent.append(time.perf_counter() - start)
        return model

    start = time.perf_counter()
    answer = concept(cgt.games.from_model(clocked, n))
    seconds = time.perf_counter() - start
    return answer, seconds, seconds - sum(spent), len(spent)


def seconds_to_enumerate(build, n):
    rng, start = np.random.default_rng(SEED), time.perf_counter()
    for _ in range(SAMPLE):
        build(np.flatnonzero(rng.random(n) < 0.5).tolist()).solve(pulp.HiGHS(msg=False))
    return (time.perf_counter() - start) / SAMPLE * (2**n - 1)


def size_of(community):
    problem = community.pulp(range(community.n))
    return f"{problem.numVariables():,} variables, {problem.numConstraints():,} rows"


def beyond_build(job, case, seconds, calls, within):
    return Row(f"{job}, beyond build", f"{case}, {calls} calls", seconds, None, None, None, within)


def tool_rows(folder):
    community, first = Community(24, SEED, folder=folder), None
    for tool in TOOLS:
        getattr(community, tool)((0, 1))  # imports it
        x, seconds, beyond, calls = timed(cgt.nucleolus, getattr(community, tool), 24)
        first = first or x
        error = np.abs(x.values - first.values).max() / abs(sum(first))
        if error > 1e-9 or calls > MOST_CALLS:
            raise Disagreement(f"{tool} is off by {error:g} of the total, after {calls} calls")
        case = f"24 households in {tool}, {size_of(community)}"
        yield beyond_build("nucleolus", case, beyond, calls, 3)
        if tool == "pulp":
            baseline = "build and solve, projected", seconds_to_enumerate(community.pulp, 24)
            yield Row("nucleolus", case, seconds, *baseline, 10_000, None)


def rows():
    small = Community(18, 0).pulp
    cgt.nucleolus(cgt.games.from_model(small, 18))  # compiles
    with tempfile.TemporaryDirectory() as folder:
        yield from tool_rows(Path(folder))

    community = Community(100, SEED)
    _, _, beyond, calls = timed(cgt.least_core, community.pulp, 100)
    yield beyond_build("least core", f"100 households, {size_of(community)}", beyond, calls, 30)

    for n, decisions, within in (15, 1, 3), (20, 1, 10), (15, 3, 60):
        community = Community(n, SEED, days=4, offers=OFFERS[:decisions])
        _, seconds, beyond, calls = timed(cgt.nucleolus, community.pulp, n)
        case = f"{n} households, 96 hours, {decisions} binary, {size_of(community)}"
        yield (row := beyond_build("nucleolus", case, beyond, calls, within))
        yield replace(row, job="nucleolus", seconds=seconds, within=None)

    routes = cgt.games.listed(feasible_routes(25, 1), kind="cost")
    case = f"routing game, 25 customers, {len(routes.coalitions):,} routes"
    yield compare(
        "nucleolus", case, lambda: cgt.nucleolus(cgt.superadditive_cover(routes)), within=30
    )
    routes, start = cgt.games.listed(feasible_routes(50, 1), kind="cost"), time.perf_counter()
    found = cgt.least_core(cgt.superadditive_cover(routes), time_limit=20)
    case = f"routing game, 50 customers, {len(routes.coalitions):,} routes"
    case += f", epsilon between {found.bound:.3g} and {found.epsilon:.3g}"
    yield Row("least core, time_limit=20", case, time.perf_counter() - start, None, None, None, 22)
