"""A separation oracle by variable elimination, for worths that are sums of local terms.

Each term is a table over the memberships of a few players. The players are eliminated one at a
time: the terms that name a player are added, and replaced by their best over that player's two
choices. The work grows as two to the power of the widest table, so it suits sparse games.

The best coalition of all may be unwanted (see `oracle_tools.marks_outside`). So each entry keeps
two partial coalitions: the best, and the best with another sum of marks. If the first turns out to
be unwanted, the second is not.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.deadline import Deadline

MAX_ENTRIES = 2**20  # in all tables together

Scope = tuple[int, ...]  # players, ascending: one axis each
Rule = tuple[Ints, Bools, float]  # players; whether each must be present; the profit


@dataclass
class _Table:
    """The two leading partial coalitions, along the first axis, for each choice of the `scope`."""

    scope: Scope
    profits: Floats
    marks: Ints
    parts: tuple["_Table", ...] = ()  # the two that were added, or the one with the player in it
    player: int | None = None  # who was eliminated
    choices: Array | None = None  # how each entry came from the parts


def elimination_order(
    scopes: Iterable[Sequence[int]], n: int, deadline: Deadline
) -> list[int] | None:
    """Order the players so that the tables stay small, or return None if they would not.

    Each step takes the player whose neighbours lack the fewest links among themselves.
    """
    neighbours: dict[int, set[int]] = {i: set() for i in range(n)}
    for scope in scopes:
        if 1 << len(scope) > MAX_ENTRIES:
            return None
        for i in scope:
            neighbours[i] |= set(scope) - {i}

    def missing_links(i: int) -> float:
        if 2 << len(neighbours[i]) > MAX_ENTRIES:
            return np.inf
        return sum(len(neighbours[i] - neighbours[j]) - 1 for j in neighbours[i])

    order, entries, scores = [], 0, {i: missing_links(i) for i in neighbours}
    while scores:
        deadline.check()
        order.append(player := min(scores, key=scores.__getitem__))
        around = neighbours.pop(player)
        del scores[player]
        if (entries := entries + (2 << len(around))) > MAX_ENTRIES:
            return None
        for i in around:
            neighbours[i] = (neighbours[i] | around) - {i, player}
        scores |= {i: missing_links(i) for i in around.union(*map(neighbours.__getitem__, around))}
    return order


def best_wanted(
    rules: Iterable[Rule], gains: Floats, marks: Ints, order: list[int], deadline: Deadline
) -> Bools:
    """Return two coalitions, among them the wanted one with the most in profits and `gains`."""
    turn, n = np.argsort(order), len(order)
    rules_at: list[list[Rule]] = [[] for _ in range(n)]
    for rule in rules:
        rules_at[turn[rule[0]].min()].append(rule)
    tables_at: list[list[_Table]] = [[] for _ in range(n + 1)]
    for k, player in enumerate(order):
        deadline.check()
        own = _own_table(player, gains[player], marks[player], rules_at[k])
        table = _eliminate(reduce(_add, tables_at[k], own), player)
        tables_at[turn[list(table.scope)].min(initial=n)].append(table)
    root = reduce(_add, tables_at[n])
    return np.array([_coalition(root, rank, n) for rank in (0, 1)])


def _own_table(player: int, gain: float, mark: int, rules: list[Rule]) -> _Table:
    """Tabulate a player's gain and mark, and the rules in which it is the first to go."""
    scope = tuple(sorted({player}.union(*(players.tolist() for players, *_ in rules))))
    profits = np.zeros((2,) * (1 + len(scope)))
    marks = np.zeros(profits.shape, dtype=np.int64)

    def where(choices: dict[int, bool]) -> tuple[int | slice, ...]:
        return 0, *(int(choices[i]) if i in choices else slice(None) for i in scope)

    profits[1], profits[where({player: True})], marks[where({player: True})] = -np.inf, gain, mark
    for players, present, profit in rules:
        profits[where(dict(zip(players.tolist(), present.tolist(), strict=True)))] += profit
    return _Table(scope, profits, marks)


def _add(first: _Table, second: _Table) -> _Table:
    """Add two tables. The runner-up of the sum takes the runner-up of exactly one."""
    scope = tuple(sorted({*first.scope, *second.scope}))
    (a, a_marks), (b, b_marks) = (_spread(table, scope) for table in (first, second))
    from_first = a[1:] + b[:1] > a[:1] + b[1:]

    def both(p: Array, q: Array) -> Array:
        return np.concatenate([p[:1] + q[:1], np.where(from_first, p[1:] + q[:1], p[:1] + q[1:])])

    return _Table(scope, both(a, b), both(a_marks, b_marks), (first, second), None, from_first)


def _spread(table: _Table, scope: Scope) -> tuple[Floats, Ints]:
    shape = (2, *(1 + (i in table.scope) for i in scope))
    return table.profits.reshape(shape), table.marks.reshape(shape)


def _eliminate(table: _Table, player: int) -> _Table:
    """Choose among four candidates, numbered ``2 * rank + present``."""
    scope = tuple(i for i in table.scope if i != player)
    axis, shape = 1 + table.scope.index(player), (2,) * (1 + len(scope))
    profits, marks = (np.moveaxis(x, axis, 1).reshape(4, -1) for x in (table.profits, table.marks))
    entries, best = np.arange(profits.shape[1]), (profits[1] > profits[0]).astype(np.int64)
    choices = np.array([best, np.where(marks == marks[best, entries], -np.inf, profits).argmax(0)])
    profits, marks = profits[choices, entries], marks[choices, entries]
    profits[1, marks[0] == marks[1]] = -np.inf
    choices = choices.astype(np.int8).reshape(shape)
    return _Table(scope, profits.reshape(shape), marks.reshape(shape), (table,), player, choices)


def _coalition(root: _Table, rank: int, n: int) -> Bools:
    """Follow the choices back from the last table."""
    members, stack = [0] * n, [(root, rank)]
    while stack:
        table, rank = stack.pop()
        if table.choices is None:
            continue
        entry = [members[i] for i in table.scope]
        if table.player is None:
            from_first = int(table.choices[0, *entry])
            stack += zip(table.parts, (rank * from_first, rank * (1 - from_first)), strict=True)
        else:
            rank, members[table.player] = divmod(int(table.choices[rank, *entry]), 2)
            stack.append((table.parts[0], rank))
    return np.array(members, dtype=np.bool_)
