"""One coalition's model in a form that does not depend on the tool that stated it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.errors import GameError
from ...model.game import Kind
from ..tools.membership_program import MembershipProgram

_INFINITE = 1e20  # to every solver


@dataclass(frozen=True, eq=False)
class StatedModel:
    """A linear model as one matrix, with a column for each variable and a last one of constants.

    With a 1 after the variables' values, row 0 gives the objective, and every other row must come
    to at most 0. So a bound is a row like any other, and an equation is two rows.

    Attributes
    ----------
    kind
        What the objective's sense implies, or None if the export lost it.
    labels
        What the user called each row: anything that prints as its name, or None.
    rounding
        The relative error with which the export holds a number.
    """

    matrix: sparse.csr_array
    variables: list[str]
    integer: Bools
    kind: Kind | None
    labels: Array
    rounding: float = 1e-15

    def describe(self, row: int) -> str:
        """Name a row by its label and its first variables."""
        if not row:
            return "the objective"
        used = [self.variables[j] for j in self.matrix[[row], :-1].indices]
        listed = ", ".join(map(repr, used[:3])) + ", ..." * (len(used) > 3)
        name = "" if self.labels[row] is None else f" {str(self.labels[row])!r}"
        return f"the constraint{name} on {listed or 'no variable'}"

    def equals(self, other: "StatedModel") -> bool:
        """Say whether another model has the same variables and rows, in any order."""
        if sorted(self.variables) != sorted(other.variables):
            return False
        position = {name: j for j, name in enumerate(other.variables)}
        weights = row_weights(len(position) + 1)
        mine = weights[[*map(position.__getitem__, self.variables), -1]]
        sums = [np.sort(m.matrix @ w) for m, w in ((self, mine), (other, weights))]
        size = (abs(self.matrix) @ mine)[np.argsort(self.matrix @ mine)]
        return len(sums[0]) == len(sums[1]) and bool((abs(sums[0] - sums[1]) <= 1e-11 * size).all())


def stated_model(
    variables: Sequence[str],
    *,
    kind: Kind | None,
    costs: ArrayLike,
    constant: float,
    matrix: sparse.sparray,
    sides: tuple[ArrayLike, ArrayLike],
    bounds: tuple[ArrayLike, ArrayLike],
    integer: ArrayLike,
    labels: Sequence[object] = (),
) -> StatedModel:
    """Restate a model whose rows lie between `sides`, and its variables between `bounds`."""
    height, width = matrix.shape
    rows = sparse.vstack([sparse.csr_array(matrix), sparse.eye_array(width)], format="csr")
    floors, limits = (
        np.append(np.full(height, side, np.float64), np.full(width, bound, np.float64))
        for side, bound in zip(sides, bounds, strict=True)
    )
    above, below = np.flatnonzero(~(limits >= _INFINITE)), np.flatnonzero(~(floors <= -_INFINITE))
    objective = sparse.csr_array(np.reshape(np.asarray(costs, np.float64), (1, width)))
    terms = sparse.vstack([objective, rows[above], -rows[below]], format="csr")
    constants = np.concatenate([[constant], -limits[above], floors[below]])
    whole = sparse.hstack([terms, sparse.csr_array(constants[:, None])], format="csr")
    if not np.isfinite(whole.data).all():
        raise GameError("it has a coefficient or a right-hand side that is not a finite number")
    whole.sum_duplicates()
    whole.eliminate_zeros()
    named = np.full(height + width + 1, None)
    named[: len(labels)] = np.fromiter(labels, object)
    kept = says_something(whole)
    return StatedModel(
        whole[kept],
        _distinct(variables),
        np.full(width, integer, np.bool_),
        kind,
        named[np.concatenate([[-1], above, below])][kept],
    )


def _distinct(names: Sequence[str]) -> list[str]:
    """Add a number to each repeat of a name, which some tools allow."""
    names = list(names)
    while len(set(names)) < len(names):
        seen: Counter[str] = Counter()
        for j, name in enumerate(names):
            seen[name] += 1
            names[j] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return names


def says_something(matrix: sparse.csr_array) -> Bools:
    """Mark the objective, and the rows other than those like ``0 <= 5``, which tools may drop."""
    constants = last_column(matrix)
    marked = (np.diff(matrix.indptr) > (constants != 0)) | (constants > 0)
    marked[0] = True
    return marked


def last_column(matrix: sparse.csr_array) -> Floats:
    """Return the rows' constants."""
    return matrix @ (np.arange(matrix.shape[1]) == matrix.shape[1] - 1)


def row_weights(count: int) -> Floats:
    """Return weights under which different rows are all but sure to have different sums."""
    return 1 + np.random.default_rng(0).random(count)


def pairs_of(mine: Array, theirs: Array, *, whole_groups: bool = False) -> tuple[Ints, Ints]:
    """Pair positions with equal keys, in order. With `whole_groups`, only where none is left."""
    distinct, groups = np.unique(np.append(mine, theirs), return_inverse=True)
    mine, theirs = groups[: len(mine)], groups[len(mine) :]
    wanted, offered = (np.bincount(keys, minlength=len(distinct)) for keys in (mine, theirs))
    counts = np.where(wanted == offered, wanted, 0) if whole_groups else np.minimum(wanted, offered)

    def firsts(keys: Ints, sizes: Ints) -> Ints:
        order = np.argsort(keys, kind="stable")
        ranks = np.arange(len(keys)) - (np.cumsum(sizes) - sizes)[keys[order]]
        return order[ranks < counts[keys[order]]]

    return firsts(mine, wanted), firsts(theirs, offered)


def program_of(matrix: sparse.csr_array, integer: Bools, n: int, sign: int) -> MembershipProgram:
    """Turn a matrix like a `StatedModel`'s, after `n` columns of memberships, into a program.

    A row that only bounds a variable becomes its bound, and two opposite rows an equation.
    """
    objective, terms = sign * matrix[[0]].toarray()[0], matrix[1:, :-1]
    limits, width = -last_column(matrix)[1:], terms.shape[1]
    lower, upper = np.full(width, -np.inf), np.full(width, np.inf)
    lower[:n], upper[:n] = 0, 1

    single = np.flatnonzero(np.diff(terms.indptr) == 1)
    columns, values = terms.indices[terms.indptr[single]], terms.data[terms.indptr[single]]
    up, down = (columns >= n) & (values == 1), (columns >= n) & (values == -1)
    np.minimum.at(upper, columns[up], limits[single[up]])
    np.maximum.at(lower, columns[down], -limits[single[down]])
    kept = np.ones(len(limits), dtype=np.bool_)
    kept[single[up | down]] = False

    keys = terms @ row_weights(width)
    rising, falling = np.flatnonzero(kept & (keys > 0)), np.flatnonzero(kept & (keys < 0))
    first, second = pairs_of(keys[rising], -keys[falling])
    first, second = rising[first], falling[second]
    opposite = np.diff((terms[first] + terms[second]).indptr) == 0
    opposite &= limits[first] == -limits[second]
    floors = np.full(len(limits), -np.inf)
    floors[first[opposite]], kept[second[opposite]] = -limits[second[opposite]], False
    entries = terms[kept].tocoo()
    return MembershipProgram(
        n,
        profits=objective[:-1],
        lower=lower,
        upper=upper,
        integer=np.append(np.zeros(n, dtype=np.bool_), integer),
        rows=entries.row.astype(np.int64),
        columns=entries.col.astype(np.int64),
        values=entries.data,
        floors=floors[kept],
        limits=limits[kept],
        constant=float(objective[-1]),
    )
