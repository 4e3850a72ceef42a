"""Every function of a tabulated game on every family. A row shows the family where we do worst."""

import dataclasses
import multiprocessing
import sys
from functools import partial

import coopgame

import cgt
from benchmarks.harness import Disagreement, compare
from benchmarks.inputs import FAMILIES, game_of, vector
from benchmarks.jobs import JOBS

PATIENCE = 5  # seconds that the peer may take


def finishes(call):
    """Try a call in a child process, since the peer's compiled code cannot be interrupted."""

    def quietly():
        try:
            call()
        except (RuntimeError, ValueError):
            sys.exit(1)

    child = multiprocessing.get_context("fork").Process(target=quietly)
    child.start()
    child.join(PATIENCE)
    child.kill()
    child.join()
    return child.exitcode == 0


def prepared(job, family, n):
    """Return the game and the other arguments, or None if the concept is undefined for them."""
    try:
        game = job.domain(game_of(family, n))
        arguments = job.arguments(game)
        job.ours(game, *arguments)  # which also compiles it
    except cgt.UndefinedError:
        return None
    return game, arguments


def signed(sign, answer):
    if isinstance(answer, cgt.Allocation):
        return (sign * answer.values).tolist()
    return answer


def row_of(job, family, game, arguments):
    """Time the job beside its peer, and beside one pass where that fails or there is none."""
    ours, case = partial(job.ours, game, *arguments), f"{family}, {game.n} players"
    if job.theirs:
        sign = 1 if job.literal else game.sign
        profits = coopgame.Game((sign * vector(game)[1:]).tolist())
        theirs = partial(job.theirs, profits, *(signed(sign, given) for given in arguments))
        agree = job.agree and (lambda ours, theirs: job.agree(signed(sign, ours), theirs))
        try:
            if finishes(theirs):
                return compare(job.name, case, ours, "coopgame-py", theirs, agree=agree)
        except Disagreement as error:
            print(error, file=sys.stderr)
    return compare(job.name, case, ours, "one pass", vector(game).sum)


def rows(jobs=JOBS):
    for job in jobs:
        for n in job.sizes:
            cases = {family: prepared(job, family, n) for family in FAMILIES}
            timed = {name: row_of(job, name, *case) for name, case in cases.items() if case}
            alone = [name for name, row in timed.items() if row.baseline == "one pass"]
            rivalled = [row for name, row in timed.items() if name not in alone]
            worst = min(rivalled or timed.values(), key=lambda row: row.ratio)
            if job.theirs and alone:
                note = f"; the peer fails, stalls or differs on {', '.join(alone)}"
                worst = dataclasses.replace(worst, case=worst.case + note)
            yield dataclasses.replace(worst, times_faster=1 if rivalled and n >= 10 else None)
