"""Each feature's whole wait at three sizes, in new processes. The jobs are in `workloads`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO

PATIENCE = 30
HEADER = (
    "| Job | Size | Cold | Next process | Warm | Growth | Memory |\n|---|---|--:|--:|--:|--:|--:|"
)


def report(name, size):
    """Run a job in this process, and print the clock's time at the first answer, and more."""
    import resource

    import cgt
    from benchmarks.workloads import JOBS

    started = time.time()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        os.chdir(folder)
        call = JOBS[name].prepare(size)
        preparing = time.time() - started
        try:
            call()
        except (cgt.TooLargeError, cgt.TimeLimitError) as error:
            outcome = type(error).__name__
        else:
            outcome = ""
        answered, repeats = time.time() - preparing, []
        while "--warm" in sys.argv and not outcome and len(repeats) < 5 and sum(repeats) < 1:
            start = time.perf_counter()
            call()
            repeats.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([answered, min(repeats, default=None), outcome, peak]))


def in_a_new_process(name, size, cache, *options):
    """Return the seconds to the first answer and of a repeat, any refusal, and the peak in MiB."""
    from benchmarks.cold import ROOT, environment

    command = [sys.executable, "-m", "benchmarks.wide", name, str(size), *options]
    started = time.time()
    printed = subprocess.run(
        command,
        cwd=ROOT,
        env=environment(cache),
        stdout=subprocess.PIPE,
        check=True,
        timeout=PATIENCE * (1 + len(options)),
    ).stdout
    answered, *others = json.loads(printed)
    return answered - started, *others


def lines_of(name, job):
    from benchmarks.harness import duration, figure

    smaller = None
    for size in job.sizes:
        case = f"{size:,} {job.unit}"
        with tempfile.TemporaryDirectory() as cache:
            try:
                cold, _, outcome, peak = in_a_new_process(name, size, cache)
                if not outcome:
                    later, warm, outcome, _ = in_a_new_process(name, size, cache, "--warm")
            except subprocess.TimeoutExpired:
                yield [name, case, f"**over {PATIENCE} s**", "", "", "", ""]
                continue
            except subprocess.CalledProcessError:
                yield [name, case, "**failed**", "", "", "", ""]
                continue
        if outcome:
            yield [name, case, duration(cold), f"`{outcome}`", "", "", f"{peak:,.0f} MiB"]
            continue
        growth = f"{figure(warm / smaller)}×" if smaller else ""
        yield [name, case, *map(duration, (cold, later, warm)), growth, f"{peak:,.0f} MiB"]
        smaller = warm


def lines():
    """Time the jobs whose names contain the environment variable JOB, by default all."""
    from benchmarks.workloads import JOBS

    for name, job in JOBS.items():
        if os.environ.get("JOB", "") in name:
            yield from lines_of(name, job)


if __name__ == "__main__":
    report(sys.argv[1], int(sys.argv[2]))
