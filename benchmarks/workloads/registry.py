"""The list of jobs, and what they share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

rng = np.random.default_rng(9041)


class Job(NamedTuple):
    prepare: Callable
    unit: str
    sizes: tuple[int, ...]


JOBS = {}


def job(name, unit, *sizes):
    def register(prepare):
        JOBS[name] = Job(prepare, unit, sizes)
        return prepare

    return register


def new_folder():
    return f"saved-{rng.integers(2**62)}"


def solving(concept, build, *data, **options):
    """Return a call that builds the game anew, so that nothing is remembered."""
    return lambda: concept(build(*data), **options)
