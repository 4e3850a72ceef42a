"""The best partition of all the players, by a search among the coalitions of small slack.

Take prices x with ``x(S) >= v(S)`` for every S, such as the dual solution of the linear relaxation.
A partition is worth x(N) minus the slacks ``x(B) - v(B)`` of its blocks. So a partition that is
worth at least x(N) - t uses only coalitions whose slack is at most t.
"""

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.bitmasks import subset_sums
from ...base.kernels import kernel

_SAMPLE_STRIDE = 17  # odd, so that the sample favours no player
_WIDENING = 2
_STEPS_A_CALL = 2**27  # per compiled call, so that Ctrl-C works


def partition_by_slack(worths: Floats, prices: Floats, steps: int) -> Ints | None:
    """Return the blocks of a best partition, or None if `steps` steps do not prove one.

    Any prices give a right answer; those of least sum give it soonest.

    Examples
    --------
    >>> worths = np.array([0.0, 1, 2, 1, 0, 5, 0, 4])
    >>> partition_by_slack(worths, np.array([3.0, 2, 2]), steps=100)
    array([5, 2])
    """
    everyone, half = len(worths) - 1, len(worths) // 2
    slack = subset_sums(prices)
    slack -= worths
    if (deficit := slack.min()) < 0:
        slack = subset_sums(prices - deficit)
        slack -= worths
    rounding = 4 * np.spacing(np.abs(prices).sum())
    if slack[everyone] <= rounding:
        return np.array([everyone])

    sample = np.sort(slack[1::_SAMPLE_STRIDE])
    ranks = _WIDENING ** np.arange(3, 32)
    thresholds = np.minimum(sample[ranks[ranks < len(sample)]], slack[everyone])
    # What is left of the players after the last one's block, so below `half`.
    lost, came_by = np.empty(half), np.empty(half, dtype=np.int32)
    for threshold in np.unique([*thresholds, slack[everyone]]) + rounding:
        masks = np.flatnonzero(slack <= threshold)[1:]
        last = np.frexp(masks)[1] - 1
        masks = masks[np.lexsort((slack[masks], last))]
        starts = np.searchsorted(last, np.arange(len(prices) + 1))
        lost.fill(np.inf)
        first = masks[starts[-2] :]
        lost[everyone - first], came_by[everyone - first] = slack[first], first
        rest = half - 1
        while rest and steps > 0:
            allowed = min(steps, _STEPS_A_CALL)
            rest, spent = _extend(
                masks, slack[masks], starts, threshold, lost, came_by, rest, allowed
            )
            steps -= spent
        if rest:
            return None
        if lost[0] <= threshold:
            blocks = [int(came_by[0])]
            while sum(blocks) < everyone:
                blocks.append(int(came_by[sum(blocks)]))
            return np.array(blocks[::-1])
    return None


@kernel
def _extend(
    masks: Ints,
    slacks: Floats,
    starts: Ints,
    threshold: float,
    lost: Floats,
    came_by: Ints,
    start: int,
    steps: int,
) -> tuple[int, int]:
    """Give the last player of each set still to be covered every block that the threshold allows.

    ``lost[rest]`` is the least slack spent on everyone else. Return where to go on, and the work.
    """
    last, spent = len(starts) - 2, 0
    for rest in range(start, 0, -1):
        so_far = lost[rest]
        if so_far > threshold:
            continue
        if spent > steps:
            return rest, spent
        while not rest >> last:
            last -= 1
        allowance = min(threshold, lost[0]) - so_far
        for k in range(starts[last], starts[last + 1]):
            if slacks[k] > allowance:
                break
            spent += 1
            if not masks[k] & ~rest and so_far + slacks[k] < lost[rest - masks[k]]:
                lost[rest - masks[k]], came_by[rest - masks[k]] = so_far + slacks[k], masks[k]
    return 0, spent
