"""Each feature's whole wait at three sizes, in new processes.

JOB=text picks jobs by name, and MINUTES=9 stops in time. Jobs without rows go first, and those of
this release last. The table keeps the rows of every job that was not timed.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from typing import NamedTuple

from benchmarks.cold import ROOT, environment
from benchmarks.harness import duration, figure
from benchmarks.workloads import JOBS

PATIENCE = 70  # seconds for one process
HEADER = """\
| Job | Size | Cold | Next process | Warm | Growth | Memory | Release |
|---|---|--:|--:|--:|--:|--:|---|"""


class Run(NamedTuple):
    first: float
    repeated: float | None
    refusal: str
    mebibytes: float


def release():
    changes = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    newest, before, *_ = re.findall(r"^## (\S+)", changes, re.MULTILINE)
    return f"after {before}" if newest == "Unreleased" else newest


def saved_rows():
    rows = defaultdict(list)
    for line in (ROOT / "benchmarks/results/wide.md").read_text(encoding="utf-8").splitlines()[2:]:
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        rows[cells[0]].append(cells)
    return rows


def in_a_new_process(name, size, cache, end, *flags):
    command = [sys.executable, "-m", "benchmarks.one_job", name, str(size), *flags]
    started = time.time()
    patience = min(PATIENCE, end - started)
    printed = subprocess.check_output(command, cwd=ROOT, env=environment(cache), timeout=patience)
    answered, *others = json.loads(printed)
    return Run(answered - started, *others)


def cold_and_later(name, size, end):
    """Run a job with nothing compiled and, if that process compiled anything, in a second one."""
    with tempfile.TemporaryDirectory() as cache:
        cold = in_a_new_process(name, size, cache, end)
        if cold.repeated or cold.refusal:
            return cold, cold
        return cold, in_a_new_process(name, size, cache, end, "again")


def figures_of(name, end):
    """Yield the cells from Cold to Memory, for each size."""
    smaller = None
    for size in JOBS[name].sizes:
        try:
            cold, later = cold_and_later(name, size, end)
        except subprocess.TimeoutExpired:
            yield ["", f"stopped after {PATIENCE} s", "", "", ""]
            continue
        memory, warm = f"{cold.mebibytes:,.0f} MiB", later.repeated
        if later.refusal:
            yield [duration(cold.first), f"`{later.refusal}`", "", "", memory]
            continue
        growth, smaller = f"{figure(warm / smaller)}×" if smaller else "", warm
        following = "" if later is cold else duration(later.first)
        yield [duration(cold.first), following, duration(warm), growth, memory]


def lines():
    rows, today = saved_rows(), release()
    end = time.time() + 60 * float(os.environ.get("MINUTES", math.inf))
    chosen = [name for name in JOBS if os.environ.get("JOB", "") in name]
    for name in sorted(chosen, key=lambda name: [row[-1] == today for row in rows[name][:1]]):
        print("timing", name, file=sys.stderr)
        figures, job = list(figures_of(name, end)), JOBS[name]
        if time.time() >= end:
            break
        rows[name] = [
            [name, f"{size:,} {job.unit}", *cells, today]
            for size, cells in zip(job.sizes, figures, strict=True)
        ]
    return [row for name in JOBS for row in rows[name]]
