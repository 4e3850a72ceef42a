"""Each feature's whole wait at three sizes, in new processes. JOB=text picks jobs by name."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from benchmarks.cold import ROOT, environment
from benchmarks.harness import duration, figure
from benchmarks.workloads import JOBS

PATIENCE = 70  # seconds for one process
HEADER = (
    "| Job | Size | Cold | Next process | Warm | Growth | Memory |\n|---|---|--:|--:|--:|--:|--:|"
)


class Run(NamedTuple):
    first: float
    repeated: float | None
    refusal: str
    mebibytes: float


def in_a_new_process(name, size, settings, repeats=0):
    command = [sys.executable, "-m", "benchmarks.one_job", name, str(size), str(repeats)]
    started = time.time()
    printed = subprocess.check_output(command, cwd=ROOT, env=settings, timeout=PATIENCE)
    answered, *others = json.loads(printed)
    return Run(answered - started, *others)


def lines_of(name, job, full_cache):
    smaller = None
    for size in job.sizes:
        case = [name, f"{size:,} {job.unit}"]
        with tempfile.TemporaryDirectory() as cache:
            cold = in_a_new_process(name, size, environment(cache))
            later = cold if cold.refusal else in_a_new_process(name, size, environment(cache))
        memory = f"{cold.mebibytes:,.0f} MiB"
        if later.refusal:
            yield [*case, duration(cold.first), f"`{later.refusal}`", "", "", memory]
            continue
        compiled = environment(full_cache) | {"CGT_KERNELS": "compiled"}
        warm = in_a_new_process(name, size, compiled, repeats=5).repeated
        growth, smaller = f"{figure(warm / smaller)}×" if smaller else "", warm
        yield [*case, *map(duration, (cold.first, later.first, warm)), growth, memory]


def lines():
    with tempfile.TemporaryDirectory() as full_cache:
        for name, job in JOBS.items():
            if os.environ.get("JOB", "") in name:
                yield from lines_of(name, job, full_cache)
