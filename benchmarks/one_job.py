"""Time one of the `workloads` in this process. The arguments are its name and a size."""

import json
import os
import resource
import sys
import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import cgt
from benchmarks.workloads import JOBS


def compiled_files():
    return len(list(Path(os.environ["NUMBA_CACHE_DIR"]).rglob("*.nb?")))


def run(name, size, again=False):
    """Return the clock's time at the first answer, less the making of the input, and more.

    If the first call compiles anything, the repeats are left to a process that runs it `again`.
    """
    started = time.time()
    call = JOBS[name].prepare(size)
    preparing, refusal, repeats = time.time() - started, "", []
    try:
        call()
    except (cgt.TooLargeError, cgt.TimeLimitError) as error:
        refusal = type(error).__name__
    answered = time.time() - preparing
    mebibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    again = again or not compiled_files()
    while not refusal and again and len(repeats) < 5 and sum(repeats) < 0.05:
        before, start = compiled_files(), time.perf_counter()
        call()
        seconds = time.perf_counter() - start
        if compiled_files() == before:
            repeats.append(seconds)
    return answered, min(repeats, default=None), refusal, mebibytes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        os.chdir(folder)
        measured = run(sys.argv[1], int(sys.argv[2]), "again" in sys.argv[3:])
    print(json.dumps(measured))
