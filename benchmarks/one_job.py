"""Time one of the `workloads` in this process. The arguments are its name, a size and repeats."""

import json
import os
import resource
import sys
import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO

import cgt
from benchmarks.workloads import JOBS


def run(name, size, most_repeats):
    """Return the clock's time at the first answer, less the making of the input, and more."""
    started = time.time()
    call = JOBS[name].prepare(size)
    preparing, refusal, repeats = time.time() - started, "", []
    try:
        call()
    except (cgt.TooLargeError, cgt.TimeLimitError) as error:
        refusal = type(error).__name__
    answered = time.time() - preparing
    while not refusal and len(repeats) < most_repeats and sum(repeats) < 1:
        start = time.perf_counter()
        call()
        repeats.append(time.perf_counter() - start)
    mebibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return answered, min(repeats, default=None), refusal, mebibytes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        os.chdir(folder)
        measured = run(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
    print(json.dumps(measured))
