"""Users' jobs, from their data to the answer, for `benchmarks.wide`.

A job takes a size, makes its input, and returns the call to time. The sizes are small, usual and
ten times the usual. Where the work doubles with each player, the last has 8 or 16 times the
coalitions. A package is imported only by a job whose user would have imported it already.
"""

from importlib import import_module

from benchmarks.workloads.registry import JOBS

__all__ = ["JOBS"]

for part in "tables", "models", "functions", "formation", "families", "commands", "learning":
    import_module(f"{__name__}.{part}")  # which adds its jobs, in the table's order
