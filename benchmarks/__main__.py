"""Run the benchmarks, or the named ones, and write a table for each to results/."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

from benchmarks.harness import duration, figure

TABLES = Path(__file__).parent / "results"
HELPERS = (
    "black_boxes",
    "estimator_errors",
    "__main__",
    "harness",
    "inputs",
    "jobs",
    "model_instances",
    "one_job",
    "workloads",
)
HEADER = (
    "| Job | Case | Time | Baseline | Its time | Ratio | Target |\n|---|---|--:|---|--:|--:|---|"
)


def ratio(number):
    return figure(number) if number >= 0.1 else f"1/{figure(1 / number)}"


def cells_of(row):
    goals = [f"{figure(row.times_faster)}×"] if row.times_faster else []
    goals += [duration(row.within)] if row.within else []
    target = ", ".join(goals) + ("" if row.met else " **missed**")
    theirs = (
        [row.baseline, duration(row.baseline_seconds), ratio(row.ratio)] if row.ratio else [""] * 3
    )
    return [row.job, row.case, duration(row.seconds), *theirs, target]


def table_of(module):
    """Yield the lines of a module's `rows()`, or of its own `HEADER` and `lines()`."""
    yield getattr(module, "HEADER", HEADER)
    for cells in module.lines() if hasattr(module, "HEADER") else map(cells_of, module.rows()):
        yield "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def main(names):
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    TABLES.mkdir(parents=True, exist_ok=True)
    for name in names or [name for name in modules if name not in HELPERS]:
        print(f"\n{name}")
        lines = []
        for line in table_of(importlib.import_module(f"benchmarks.{name}")):
            lines.append(line)
            print(line, flush=True)
        (TABLES / f"{name}.md").write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    os.environ.setdefault("CGT_KERNELS", "compiled")  # only benchmarks.cold times a first call
    main(sys.argv[1:])
