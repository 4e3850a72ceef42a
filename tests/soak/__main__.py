"""A long run outside CI: ``python -m tests.soak [GAMES] [--part PART] [--first SEED]``.

It prints what it counted, and the seed of each wrong answer, and fails if there is one.
"""

import argparse
import sys
import traceback
from collections import Counter

from joblib import Parallel, delayed

from tests.soak import (
    built_models,
    combinations,
    integer_models,
    models,
    oracles,
    structures,
    tables,
    tight_fits,
    two_switches,
)

PARTS = {
    "tables": (tables, 100_000),
    "oracles": (oracles, 2_000),
    "models": (models, 1_000),
    "built_models": (built_models, 1_000),
    "integer_models": (integer_models, 1_000),
    "tight_fits": (tight_fits, 1_000),
    "two_switches": (two_switches, 500),
    "structures": (structures, 2_000),
    "combinations": (combinations, 1_000),
}


def run(check, seeds):
    counts = Counter()
    for seed in seeds:
        try:
            counts += check(seed)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[1]
            print(f"seed {seed}, at {place.line}: {error!r}"[:300], flush=True)
            counts["wrong"] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=int, nargs="?", help="the number of games in each part")
    parser.add_argument("--part", choices=PARTS, action="append", help="by default, all")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default, one a core")
    options, wrong = parser.parse_args(), 0
    for name in options.part or PARTS:
        part, default = PARTS[name]
        seeds = range(options.first, options.first + (options.games or default))
        jobs = (delayed(run)(part.check, seeds[k::50]) for k in range(50))
        counts = sum(Parallel(options.jobs)(jobs), Counter())
        wrong += counts["wrong"]
        print(f"{name}: {len(seeds):,} games, {counts.pop('wrong', 0)} wrong")
        for what, count in sorted(counts.items()):
            print(f"{count:10,}  {what}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
