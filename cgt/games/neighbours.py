"""The value of training points to a nearest-neighbour classifier."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.checks import require_count
from ..base.errors import GameError
from ..base.progress import progress_bar
from ..model.coalitions import Player, in_order, is_missing
from ..model.game import Game
from .tools.frames import Observations, by_row, new_labels, observations

_CELLS_A_BLOCK = 2**22
_MAX_DECIMALS = 6
_EPSILON = float(np.finfo(np.float64).eps)


def nearest_neighbours(
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    k: int = 5,
    players: Iterable[Player] | None = None,
) -> "NeighbourGame":
    """Build the game in which training points are worth how well they classify some test points.

    For one test point, count how many of a coalition's `k` nearest members have its label, and
    divide by `k`. The coalition is worth the mean of this over the test points. Distances are
    Euclidean, so scale the features first. Of two points at one distance, the earlier row counts
    as nearer.

    The Shapley value is exact at any size, by a recursion that sorts the training points once for
    each test point. This is known as KNN-Shapley.

    Parameters
    ----------
    X, X_test
        The features of the training and the test points: frames or matrices with a row for each
        point. Two frames are matched by their columns' labels.
    y, y_test
        Their classes, as numbers or text. A Series is matched with a frame by its index.
    k
        The number of neighbours.
    players
        Labels for the training points. By default, the frame's index or the row numbers.

    See Also
    --------
    cgt.estimate_shapley : Values the data of any other model, by sampling.

    References
    ----------
    :cite:t:`Jia2019` give the recursion. :cite:t:`GhorbaniZou2019` value data by the Shapley value.

    Examples
    --------
    >>> import cgt
    >>> game = nearest_neighbours([[1], [2], [3]], ["cat", "dog", "cat"], [[0]], ["cat"], k=1)
    >>> [str(value) for value in cgt.shapley_value(game, exact=True)]
    ['5/6', '-1/6', '1/3']
    """
    train, test = observations(X, "X"), observations(X_test, "X_test")
    if players is None and train.index is not None and not train.index.is_unique:
        raise GameError("the index of X labels the players, and repeats a label: reset it")
    own = list(range(len(train.numbers))) if train.index is None else train.index.tolist()
    players = own if players is None else new_labels(players, own)
    classes = _classes(by_row(y, "y", train), by_row(y_test, "y_test", test))
    points = _in_whole_numbers(train, _in_columns_of(train, test))
    return NeighbourGame(players, *points, *classes, require_count("k", k))


class NeighbourGame(Game):
    """The game that `nearest_neighbours` builds, from checked arrays."""

    def __init__(
        self, players: Iterable[Player], X: Floats, X_test: Floats, y: Ints, y_test: Ints, k: int
    ) -> None:
        super().__init__(players)
        if self.n != len(X):
            raise GameError(f"players= has {self.n} labels for {len(X)} training points")
        self._X, self._X_test = X, X_test
        self._y, self._y_test, self._k = y, y_test, k

    def evaluate(self, coalitions: Bools) -> Floats:
        """Return each coalition's mean share of matches."""
        return self._matches(coalitions) / (self._k * len(self._y_test))

    def evaluate_exact(self, coalitions: Bools) -> Array:
        """Return the same shares as fractions."""
        return self._matches(coalitions).astype(object) * Fraction(1, self._k * len(self._y_test))

    def _matches(self, coalitions: Bools) -> Ints:
        members, matches = coalitions.T.copy(), np.zeros(len(coalitions), np.int64)
        most_absent = self.n - int(coalitions.sum(axis=1).min())
        for nearest, hits in self._rankings(min(most_absent + self._k, self.n)):
            present = members[nearest]
            counted = present & (present.cumsum(axis=0, dtype=np.int32) <= self._k)
            matches += counted[hits].sum(axis=0)
        return matches

    def closed_form(self, concept: str, *, exact: bool = False) -> Array | None:
        """Give the Shapley value.

        Let h[i] be 1 if the i-th nearest point has the test point's label, and h[n + 1] = 0. The
        value of the i-th nearest is the sum of (h[j] - h[j + 1]) / max(j, k) over all j >= i.
        """
        if concept != "shapley_value":
            return None
        ranks = np.arange(1, self.n + 1).clip(self._k)
        steps = Fraction(1) / ranks.astype(object) if exact else 1 / ranks
        values, changes = np.zeros(self.n, steps.dtype), np.empty(self.n, np.int8)
        for nearest, hits in self._rankings(self.n):
            changes[:] = hits
            changes[:-1] -= hits[1:]
            np.add.at(values, nearest[::-1], np.cumsum((changes * steps)[::-1]))
        return values / len(self._y_test)

    def _rankings(self, depth: int) -> Iterator[tuple[Ints, Bools]]:
        """Yield for each test point the `depth` nearest rows in order, and which have its label."""
        centre = self._X.mean(axis=0)
        points, tests = self._X - centre, self._X_test - centre
        squares = np.einsum("ij,ij->i", points, points)
        # A matrix product gives the distances quickly, but only to within this much.
        doubts = 8 * (len(centre) + 4) * _EPSILON * (squares.max() + np.square(tests).sum(axis=1))
        height = max(_CELLS_A_BLOCK // self.n, 1)
        for t in progress_bar(range(len(tests)), desc="test points", leave=False):
            if t % height == 0:
                block = -2 * tests[t : t + height] @ points.T
            rough = block[t % height] + squares  # less the test point's own square
            if depth < self.n:
                near = np.flatnonzero(
                    rough <= np.partition(rough, depth - 1)[depth - 1] + doubts[t]
                )
                nearest = near[rough[near].argsort()]
            else:
                nearest = rough.argsort()
            close = np.diff(rough[nearest]) <= doubts[t]
            if close.any():
                unsure = np.append(close, False) | np.append(False, close)
                rows = np.sort(nearest[unsure])
                distances = np.square(self._X[rows] - self._X_test[t]).sum(axis=1)
                nearest[unsure] = rows[distances.argsort(kind="stable")]
            yield nearest[:depth], (self._y == self._y_test[t])[nearest[:depth]]

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        data = {"X": self._X, "y": self._y, "X_test": self._X_test, "y_test": self._y_test}
        return "nearest_neighbours", {**data, "k": self._k, "players": self.players}


def _in_columns_of(train: Observations, test: Observations) -> Observations:
    """Return the test points, with their features in the training points' order."""
    ours, theirs = train.columns, test.columns
    if ours and theirs and ours != theirs:
        if odd := in_order(set(ours) ^ set(theirs)):
            raise GameError(f"only one of X and X_test has the column {odd[0]!r}")
        if len(set(ours)) < max(len(ours), len(theirs)):
            raise GameError("X and X_test cannot be matched, since a column's label is repeated")
        order = [theirs.index(column) for column in ours]
        return Observations(test.numbers[:, order], test.index, ours, test.precision[order])
    widths = train.numbers.shape[1], test.numbers.shape[1]
    if widths[0] != widths[1]:
        raise GameError(f"X has {widths[0]} features, but X_test has {widths[1]}")
    return test


def _classes(y: Array, y_test: Array) -> tuple[Ints, Ints]:
    """Give the classes numbers, from 0."""
    labels = [*y.tolist(), *y_test.tolist()]
    try:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    except TypeError:
        raise GameError("each point needs one class, as a number or text") from None
    codes = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    if missing := [number for label, number in numbers.items() if is_missing(label)]:
        row = int(np.argmax(codes == missing[0]))
        where = f"{row} of y" if row < len(y) else f"{row - len(y)} of y_test"
        raise GameError(f"row {where} has no class")
    if codes[len(y) :].min() > codes[: len(y)].max():
        raise GameError(
            f"y has classes such as {labels[0]!r} and y_test such as {labels[-1]!r}, but none is "
            "in both, so every coalition would be worth 0"
        )
    return codes[: len(y)], codes[len(y) :]


def _in_whole_numbers(train: Observations, test: Observations) -> tuple[Floats, Floats]:
    """Scale features of a few decimals to whole numbers, so that rounding breaks no tie."""

    def is_whole(points: Observations, scale: float) -> bool:
        errors = np.abs(np.rint(points.numbers * scale) / scale - points.numbers)
        return bool((errors <= np.abs(points.numbers) * (points.precision / 2)).all())

    for scale in 10.0 ** np.arange(_MAX_DECIMALS + 1):
        if is_whole(test, scale) and is_whole(train, scale):
            return np.rint(train.numbers * scale), np.rint(test.numbers * scale)
    return train.numbers, test.numbers
