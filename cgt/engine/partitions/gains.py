"""The two kinds of worths that the local search takes, and how each fills a walk's tables.

Both add the `ties`, at some strength: +1 between players who must be together, and -1 between
those who must be apart.
"""

import math
import time
from collections.abc import Callable

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import TimeLimitError
from .blocks import BATCH_CELLS, CoalitionList
from .links import Links
from .tabu import JOINED, LEFT, Walk

PROHIBITIVE = 1e3  # times the largest worth
_SECONDS_A_BATCH, _GRACE = 0.05, 0.3  # seconds; the second, to add up the last partition


class PairGains:
    """A block earns every entry of a symmetric matrix that lies inside it."""

    def __init__(self, links: Links, ties: Links) -> None:
        self.links, self._ties = links, ties
        self.scale = float(links.sums(np.abs(links.values)).max()) or 1.0

    def terms(self, labels: Ints) -> Floats:
        """Return numbers that add up to a partition's worth."""
        if self.links.is_dense:
            return np.einsum("ij,ij->i", self.links.matrix, labels[:, None] == labels)
        return self.links.sums(self.links.inside(labels))

    def fill(self, walk: Walk, region: Ints, slots: Ints, strength: float, swaps: bool) -> None:
        """Fill the tables for the players of `region`. `slots` has everyone's row, or -1."""
        for links, factor in (self.links, 2), (self._ties, strength):
            if len(links.values):
                pull, overlap = _sums_by_slot(links, region, slots, len(walk.sizes))
                pull[walk.labels, np.arange(len(region))] -= overlap.diagonal()
                walk.pull[:] += factor * pull
                walk.overlap[:] += factor * overlap
        np.fill_diagonal(walk.overlap, 0)


def _sums_by_slot(links: Links, region: Ints, slots: Ints, count: int) -> tuple[Floats, Floats]:
    """Add up the links of a region's players by blocks, and return those among them too."""
    size = len(region)
    if links.is_dense:
        columns = links.matrix if size == len(slots) else links.matrix[region].T
        return (slots == np.arange(count)[:, None]) @ columns, columns[region]
    places, entries = np.full(len(slots), -1), links.near.entries(region)
    places[region] = np.arange(size)
    who, whom = np.repeat(np.arange(size), links.near.sizes[region]), links.near.members[entries]
    pull, overlap = np.zeros((count + 1, size)), np.zeros((size + 1, size))
    np.add.at(pull, (slots[whom], who), links.values[entries])
    overlap[places[whom], who] = links.values[entries]
    return pull[:-1], overlap[:-1]


class FunctionGains:
    """A function gives the worths of boolean rows: minus infinity for those that cannot form."""

    def __init__(self, worths: Callable[[Bools], Floats], ties: Links, deadline: Deadline) -> None:
        self._worths, self._ties = worths, ties
        self._end = time.monotonic() + deadline.seconds_left
        self._height, self._pace, self.scale = 1, 0.0, 0.0

    def terms(self, labels: Ints) -> Floats:
        """Return the worths of a partition's blocks."""
        blocks = CoalitionList.of_labels(labels)
        return self._evaluate(len(blocks), blocks.rows, self._end + _GRACE)

    def fill(self, walk: Walk, region: Ints, slots: Ints, strength: float, swaps: bool) -> None:
        """Fill the tables for the players of `region`. `slots` has everyone's row, or -1."""
        self._setting = region, slots, strength, swaps
        self._fill_blocks(walk, np.append(np.flatnonzero(walk.sizes), len(walk.sizes) - 1))
        self._alone = walk.pull[-1].copy()
        walk.pull[walk.sizes == 0] = self._alone

    def mend(self, walk: Walk) -> None:
        """Evaluate the neighbours of the two blocks that the last step changed."""
        changed = walk.counters[[LEFT, JOINED]]
        walk.pull[changed] = self._alone
        self._fill_blocks(walk, changed[walk.sizes[changed] > 0])

    def _fill_blocks(self, walk: Walk, blocks: Ints) -> None:
        """Evaluate each block as it is, with one player more or less, and with one exchanged."""
        region, slots, strength, swaps = self._setting
        slots[region] = walk.labels
        inside = walk.labels == blocks[:, None]
        toggled = np.indices(inside.shape).reshape(2, -1)
        of, leaver = np.nonzero(inside & swaps)
        pair, joiner = np.nonzero(~inside[of])
        of, leaver = of[pair], leaver[pair]
        base = np.concatenate([np.arange(len(blocks)), toggled[0], of])
        # A last, spare column takes the changes that a row does not have.
        changes = np.full((2, len(base)), len(slots))
        changes[0, len(blocks) :] = region[np.append(toggled[1], joiner)]
        changes[1, len(base) - len(of) :] = region[leaver]
        members = np.append(slots, -1) == blocks[:, None]

        def rows(part: slice) -> Bools:
            some = members[base[part]]
            some[np.arange(len(some)), changes[:, part]] ^= True
            return some[:, :-1]

        end = self._end - self._pace * np.count_nonzero(walk.sizes)
        worths = self._evaluate(len(base), rows, end, strength)
        now, near, exchanged = np.split(worths, [len(blocks), len(base) - len(of)])
        pull = (near.reshape(inside.shape) - now[:, None]) * np.where(inside, -1, 1)
        walk.pull[blocks] = pull
        walk.overlap[leaver, joiner] = pull[of, joiner] - pull[of, leaver] + now[of] - exchanged

    def _evaluate(
        self, count: int, rows: Callable[[slice], Bools], end: float, strength: float | None = None
    ) -> Floats:
        """Evaluate in short batches, and stop before the clock passes `end`.

        With a `strength`, add the ties, and put a finite penalty on what cannot form.
        """
        worths, extra, done = np.zeros(count), np.zeros((2, count)), 0
        while done < count:
            began, part = time.monotonic(), slice(done, done + self._height)
            if began + self._pace * min(self._height, count - done) > end:
                raise TimeLimitError("time_limit passed before one partition was evaluated")
            batch = rows(part)
            first, second, signs = self._ties.entries
            extra[:, part] = batch.sum(axis=1), (batch[:, first] & batch[:, second]) @ signs / 2
            if (occupied := extra[0, part] > 0).any():
                worths[part][occupied] = self._worths(batch[occupied])
            done, seconds = done + len(batch), time.monotonic() - began + 1e-9
            if len(batch) == self._height:
                self._pace = seconds / len(batch)
                most = min(2 * len(batch), BATCH_CELLS / (batch.shape[1] + len(signs)))
                self._height = math.ceil(min(most, max(_SECONDS_A_BATCH / self._pace, 1)))
        self.scale = max(self.scale, np.abs(worths[worths > -np.inf]).max(initial=0))
        if strength is None:
            return worths
        penalties = -PROHIBITIVE * (self.scale or 1) * extra[0]
        return np.where(worths > -np.inf, worths, penalties) + strength * extra[1]
