"""The search for the coalition that pays most above the cost of its own cheapest tree.

Node 0 is the source and node i + 1 is player i. The search is the prize-collecting tree problem,
which is NP-hard: branch and bound, with bounds by dual ascent on the directed cut relaxation.

Few coalitions matter in the core (Granot and Huberman, "On the core and nucleolus of minimum cost
spanning tree games"). Take the cheapest tree of all players, and let the outsiders of S fall into
the connected pieces C1, ..., Ck of it. By the exchange property of spanning trees,
c(S) + (k - 1) c(N) >= c(N - C1) + ... + c(N - Ck). So at an efficient allocation, the excess of S
is at most the sum of those of the N - Cj. If none of these is positive, each is at least that of S,
and if S is unsettled, so is one of them. It then suffices to search among the coalitions whose
outsiders are connected.
"""

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.deadline import Deadline
from ...base.kernels import kernel
from ...model.capabilities import SearchStopped
from ..oracle_tools import marks_outside
from .cheapest_trees import cheapest_tree, tree_costs

_FREE, _IN, _OUT = 0, 1, 2
_POOL = 128
_TIE = 1e-13  # excesses this close, beside the sum of the shares, are not told apart


def dearest_coalitions(costs: Floats, x: Floats, marks: Ints, deadline: Deadline) -> Bools:
    """Return objections that include one of the largest excess among the wanted coalitions."""
    tree, search = cheapest_tree(costs), _Search(costs, x, marks, deadline)
    search.climb(tree)
    search.branch(tree)
    connected, proper = search.found(), marks_outside(None, len(x))
    covers_the_cost = x.sum() >= costs[tree[:, 0], tree[:, 1]].sum() - search.tie
    in_core = covers_the_cost and search.largest <= search.tie
    if in_core and not np.array_equal(marks, proper):  # a settled coalition may still object
        settled_too = _Search(costs, x, proper, deadline)
        settled_too.branch(tree, above=0.0)
        in_core = settled_too.largest <= search.tie
    if in_core and marks.sum() == 0:  # the argument above needs N to be settled
        return connected
    search.branch(tree[:0])  # with no links given, any outsiders will do
    return np.vstack([search.found()[:1], connected])  # the connected ones make the deepest cuts


class _Search:
    """A pool of the wanted coalitions with the largest excesses so far."""

    def __init__(self, costs: Floats, x: Floats, marks: Ints, deadline: Deadline) -> None:
        self.tie, self._deadline, self._size = _TIE * np.abs(x).sum(), deadline, len(costs)
        self._rows = np.zeros((_POOL, len(costs)), np.bool_)
        self._excesses = np.full(_POOL, -np.inf)
        names = np.append(0, marks_outside(None, len(costs))[1:])
        pool = (self._rows, self._excesses, np.zeros(_POOL, np.int64))
        self._problem = (np.array(costs), np.append(0.0, x), np.append(0, marks), names, pool)

    @property
    def largest(self) -> float:
        return float(self._excesses.max())

    def found(self) -> Bools:
        return self._rows[np.argsort(-self._excesses)[: np.isfinite(self._excesses).sum()], 1:]

    def climb(self, tree: Ints) -> None:
        """Fill the pool by local search, from coalitions that lack one player."""
        size = self._size
        for player in np.linspace(1, size - 1, min(size - 1, 10**9 // size**4)).astype(np.int64):
            _climb(*self._problem, tree, np.arange(size) != player, self.tie)

    def branch(self, tree: Ints, above: float = -np.inf) -> None:
        """Find the largest excess if it is `above` a level, with outsiders connected in `tree`."""
        stack = np.full((self._size + 1, self._size), _FREE, dtype=np.int8)
        stack[0, 0], height = _IN, 1
        steps = 10**8 // self._size**3 + 1  # between checks for Ctrl-C and the deadline
        while height := _branch(*self._problem, tree, stack, height, steps, above, self.tie):
            if self._deadline.passed:
                raise SearchStopped(self._bound())

    def _bound(self) -> float:
        """Return a bound on every coalition's excess."""
        costs, prizes, *_ = self._problem
        state = np.array([_IN] + [_FREE] * (self._size - 1), dtype=np.int8)
        slack, unspent = np.empty_like(costs), np.empty_like(prizes)
        return float(_ascend(costs, prizes, state, -np.inf, slack, unspent))


@kernel
def _excess(costs: Floats, prizes: Floats, marks: Ints, nodes: Bools) -> float:
    """Return a coalition's excess, or -inf if it is not wanted."""
    paid, mark = 0.0, 0
    for node in range(len(nodes)):
        if nodes[node]:
            paid += prizes[node]
            mark = np.add(mark, marks[node])  # modulo 2**64
    return paid - tree_costs(costs, nodes[1:].reshape(1, -1))[0][0] if mark else -np.inf


@kernel
def _offer(pool: tuple[Bools, Floats, Ints], names: Ints, nodes: Bools, excess: float) -> None:
    """Put a coalition in the pool in place of the weakest, unless it is there already."""
    rows, excesses, known = pool
    name, weakest = 0, 0
    for node in range(len(nodes)):
        name = np.add(name, names[node] * nodes[node])
    for k in range(len(known)):
        if known[k] == name:
            return
        if excesses[k] < excesses[weakest]:
            weakest = k
    if excess > excesses[weakest]:
        excesses[weakest], known[weakest] = excess, name
        for node in range(len(nodes)):
            rows[weakest, node] = nodes[node]


@kernel
def _climb(
    costs: Floats,
    prizes: Floats,
    marks: Ints,
    names: Ints,
    pool: tuple[Bools, Floats, Ints],
    tree: Ints,
    nodes: Bools,
    tie: float,
) -> None:
    """Drop neighbours of the outsiders in `tree` while that raises the excess."""
    excess = _excess(costs, prizes, marks, nodes)
    while True:
        _offer(pool, names, nodes, excess)
        choice, best = 0, excess + tie
        for k in range(len(tree)):
            if tree[k, 1] and nodes[tree[k, 0]] != nodes[tree[k, 1]]:
                node = tree[k, 0] if nodes[tree[k, 0]] else tree[k, 1]
                nodes[node] = False
                changed = _excess(costs, prizes, marks, nodes)
                nodes[node] = True
                if changed > best:
                    choice, best = node, changed
        if not choice:
            return
        nodes[choice], excess = False, best


@kernel
def _connect_outsiders(tree: Ints, state: Array) -> bool:
    """Fix what follows if the outsiders are connected in `tree`, and say whether they can be."""
    below = np.zeros(len(state), dtype=np.int64)
    for k in range(len(tree) - 1, -1, -1):
        below[tree[k, 0]] += int(state[tree[k, 0]] == _OUT)
        below[tree[k, 1]] += below[tree[k, 0]]
    if not below[0]:
        return True
    reached = np.zeros(len(state), dtype=np.bool_)
    for k in range(len(tree) - 1, -1, -1):
        node, parent = tree[k, 0], tree[k, 1]
        if 0 < below[node] < below[0]:  # this link lies between outsiders
            if state[node] == _IN or state[parent] == _IN:
                return False
            state[node] = state[parent] = _OUT
        reached[node] |= state[node] == _OUT
        reached[parent] |= reached[node] and state[parent] != _IN
    for k in range(len(tree)):
        node, parent = tree[k, 0], tree[k, 1]
        reached[node] |= reached[parent] and state[node] != _IN
        if not reached[node]:
            state[node] = _IN
    return True


@kernel
def _ascend(
    costs: Floats, prizes: Floats, state: Array, floor: float, slack: Floats, unspent: Floats
) -> float:
    """Return a bound on the excess under `state`, stopping once it falls to `floor`.

    Each node spends its prize, or without limit if it is in, on all arcs into the set of nodes
    that reach it free of charge, the smallest set first. What remains is left in `unspent`,
    and in ``slack[head, tail]``.
    """
    size = len(costs)
    inside = np.zeros((size, size), dtype=np.bool_)
    members = np.zeros((size, size), dtype=np.int64)
    counts = np.zeros(size, dtype=np.int64)
    entry = np.empty(size)
    bound = 0.0
    for node in range(size):
        toll = max(-prizes[node], 0.0) if state[node] == _FREE else 0.0
        for tail in range(size):
            closed = state[node] == _OUT or state[tail] == _OUT
            slack[node, tail] = np.inf if closed else costs[node, tail] + toll
        unspent[node] = 0.0
        if node and state[node] != _OUT:
            bound += prizes[node] + toll
            unspent[node] = np.inf if state[node] == _IN else prizes[node] + toll
            inside[node, node], members[node, 0], counts[node] = True, node, unspent[node] > 0
    while bound > floor:
        payer = 0
        for node in range(1, size):
            if counts[node] and (payer == 0 or counts[node] < counts[payer]):
                payer = node
        if payer == 0:
            break
        before, step = counts[payer], unspent[payer]
        entry[:] = np.inf
        for k in range(before):
            for tail in range(size):
                entry[tail] = min(entry[tail], slack[members[payer, k], tail])
        for tail in range(size):
            if not inside[payer, tail]:
                step = min(step, entry[tail])
        if step > 0:
            bound -= step
            unspent[payer] -= step
            for k in range(before):
                for tail in range(size):
                    slack[members[payer, k], tail] -= 0.0 if inside[payer, tail] else step
        for tail in range(size):
            if not inside[payer, tail] and entry[tail] <= step:
                inside[payer, tail], members[payer, counts[payer]] = True, tail
                counts[payer] += 1
        if inside[payer, 0] or unspent[payer] <= 0:
            counts[payer] = 0
    return bound


@kernel
def _distances(slack: Floats) -> tuple[Floats, Ints]:
    """Return each node's distance from the source in slacks, and the node before it."""
    size = len(slack)
    distance, previous = np.full(size, np.inf), np.zeros(size, dtype=np.int64)
    done = np.zeros(size, dtype=np.bool_)
    tail, distance[0] = 0, 0.0
    while tail >= 0:
        done[tail], nearest = True, -1
        for node in range(size):
            if not done[node]:
                if distance[tail] + slack[node, tail] < distance[node]:
                    distance[node], previous[node] = distance[tail] + slack[node, tail], tail
                if nearest < 0 or distance[node] < distance[nearest]:
                    nearest = node
        tail = nearest
    return distance, previous


@kernel
def _branch(
    costs: Floats,
    prizes: Floats,
    marks: Ints,
    names: Ints,
    pool: tuple[Bools, Floats, Ints],
    tree: Ints,
    stack: Array,
    height: int,
    steps: int,
    above: float,
    tie: float,
) -> int:
    """Work off up to `steps` states from the stack, depth first, and return its new height."""
    size = len(costs)
    slack, unspent = np.empty((size, size)), np.empty(size)
    nodes, load = np.zeros(size, dtype=np.bool_), np.zeros(size, dtype=np.int64)
    while height and steps:
        height, steps = height - 1, steps - 1
        state = stack[height]
        if not _connect_outsiders(tree, state):
            continue
        mark, marked = 0, False
        for node in range(size):
            mark = np.add(mark, marks[node] * (state[node] == _IN))
            marked |= state[node] == _FREE and marks[node] != 0
        floor = max(above, pool[1].max()) + tie
        if not (mark or marked):
            continue
        bound = _ascend(costs, prizes, state, floor, slack, unspent)
        if bound <= floor:
            continue
        # The nodes with prize to spare, and their paths from the source, are a good guess.
        distance, previous = _distances(slack)
        nodes[:], load[:] = False, 0
        for node in range(size):
            if unspent[node] > 0:
                while node:
                    nodes[node] = True
                    load[node] += 1
                    node = previous[node]
        excess = _excess(costs, prizes, marks, nodes)
        _offer(pool, names, nodes, excess)
        floor = max(floor, excess + tie)
        choice, priority = 0, -1
        for node in range(1, size):
            if state[node] == _FREE:
                if bound - distance[node] <= floor:
                    state[node] = _OUT
                elif bound - unspent[node] <= floor:
                    state[node] = _IN
                else:
                    rank = load[node] + size * (excess == -np.inf and marks[node] != 0)
                    if rank > priority:
                        choice, priority = node, rank
        if choice:
            for node in range(size):
                stack[height + 1, node] = state[node]
            stack[height, choice], stack[height + 1, choice] = _OUT, _IN
            height += 2
        else:
            for node in range(size):
                nodes[node] = state[node] == _IN
            _offer(pool, names, nodes, _excess(costs, prizes, marks, nodes))
    return height
