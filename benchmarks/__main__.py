"""Run the benchmarks, or the named ones, and write a table for each to docs/results/timings/."""

import importlib
import pkgutil
import sys
from pathlib import Path

TABLES = Path(__file__).parent.parent / "docs/results/timings"
HEADER = (
    "| Job | Case | Time | Baseline | Its time | Ratio | Target |\n|---|---|--:|---|--:|--:|---|"
)


def duration(seconds):
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{figure(seconds * factor)} {unit}"


def figure(number):
    return f"{float(f'{number:.3g}'):,g}"


def line(row):
    goals = [f"{figure(row.times_faster)}×"] if row.times_faster else []
    goals += [duration(row.within)] if row.within else []
    target = ", ".join(goals) + ("" if row.met else " **missed**")
    theirs = (
        [row.baseline, duration(row.baseline_seconds), figure(row.ratio)] if row.ratio else [""] * 3
    )
    cells = [row.job, row.case, duration(row.seconds), *theirs, target]
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def main(names):
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    TABLES.mkdir(parents=True, exist_ok=True)
    for name in names or [name for name in modules if name not in ("__main__", "harness")]:
        print(f"\n{name}\n{HEADER}")
        lines = []
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            lines.append(line(row))
            print(lines[-1], flush=True)
        if lines:
            (TABLES / f"{name}.md").write_text("\n".join([HEADER, *lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
