"""Checking that a call keeps to its time limit."""

import time


def in_time(call, time_limit):
    """Return `call(time_limit=...)`, which must end within a second of the limit.

    The time is the processor's, which a busy machine does not stretch. A first call may compile a
    loop, which nothing can interrupt, so it gets a second try.
    """
    for _ in range(2):
        began = time.process_time()
        answer = call(time_limit=time_limit)
        if (seconds := time.process_time() - began) < time_limit + 1:
            return answer
    raise AssertionError(f"a limit of {time_limit} s took {seconds:.2f} s")
