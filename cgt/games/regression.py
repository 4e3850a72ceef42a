"""The R² of a linear regression, as a game between its predictors."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from ..base.arrays import MAX_TABLE_PLAYERS, Bools, Floats
from ..base.bitmasks import rows_of
from ..base.errors import GameError
from ..model.coalitions import Player
from ..model.game import Game
from ..model.players import Players
from ..values.marginals import shapley_weights
from .tools.all_subsets import explained, explained_by_all_subsets, triangular
from .tools.collinearity import standardised
from .tools.family import Amounts
from .tools.frames import Observations, by_row, column_of, is_frame, observations, square_matrix

_EPSILON = float(np.finfo(np.float64).eps)
_INCONSISTENT = 1e-8  # in a correlation, or an eigenvalue of their matrix


def r_squared(
    X: Any = None,
    y: Any = None,
    *,
    groups: Mapping[Player, Any] | None = None,
    correlations: Any = None,
    columns: Iterable[Player] | None = None,
    precision: Any = None,
) -> "RegressionGame":
    """Build the game in which predictors are worth the R² of least squares on them alone.

    Every regression has an intercept. The Shapley value splits the R² of the full model among the
    predictors, and is known as LMG or general dominance. It is exact for up to 30 players; for
    more, use `cgt.estimate_shapley`. A column that is a linear combination of others in the
    coalition adds nothing.

    Parameters
    ----------
    X
        The predictors: a frame or matrix with a row for each observation.
    y
        The response: a number for each row, or the heading of its column in the frame. A Series
        is matched with a frame by its index.
    groups
        A mapping from names to lists of columns that enter together, as the dummy variables of
        one factor do. Each group is one player, and so is each column in no group.
    correlations
        In place of `X`, the correlation or covariance matrix of the predictors and the response.
        `y` is then the label of the response. In a matrix without labels, it comes last by default.
    columns
        Labels for the columns of a matrix. By default they are numbered from 0.
    precision
        The relative rounding error in `X`: one number, or one for each column. A column that others
        explain to within it counts as their combination. By default it follows each column's type,
        float64 or float32.

    References
    ----------
    :cite:t:`Gromping2007` reviews LMG, which is named after Lindeman, Merenda and Gold.

    Examples
    --------
    >>> import cgt
    >>> game = r_squared([[1, 0], [2, 1], [3, 0], [4, 1]], [1, 3, 2, 5], columns=["dose", "sex"])
    >>> round(game(["dose"]), 3), cgt.shapley_value(game).values.round(3)
    (0.691, array([0.474, 0.497]))
    >>> round(r_squared(correlations=[[1, 0.6], [0.6, 1]])([0]), 3)
    0.36
    """
    if (X is None) == (correlations is None) or (X is not None and y is None):
        raise GameError("give either X and y, or correlations=, and not both")
    if X is None:
        labels, given = square_matrix(correlations, "the correlation matrix")
        named = _relabelled(labels, columns, is_frame(correlations))
        if y is None and (is_frame(correlations) or columns is not None):
            raise GameError(f"say which of {list(named)[:20]} is the response, with y=")
        if precision is not None:
            raise GameError("precision= describes X, and not correlations=: leave it out")
        response = len(named) - 1 if y is None else named.position(y)
        order = sorted(range(len(named)), key=lambda k: k == response)
        matrix = given.floats[np.ix_(order, order)]
        labels = [named[k] for k in order]
        data = {"correlations": matrix, "columns": labels, "y": labels[-1]}
        return RegressionGame(Players(labels[:-1]), _root_of(matrix), groups, data)
    rows = observations(X, "X")
    if _looks_like_correlations(rows):
        raise GameError("X holds correlations or covariances, not data: pass it as correlations=")
    if is_frame(X) and getattr(y, "name", None) in X.columns and y.equals(X[y.name]):
        raise GameError(f"the response is among the predictors: pass y={y.name!r}, its heading")
    if is_frame(X) and np.ndim(y) == 0:
        y, rows = column_of(X, y, "y"), observations(X.drop(columns=y), "X")
    responses = observations(by_row(y, "y", rows), "y").numbers
    named = _relabelled(rows.columns or range(rows.numbers.shape[1]), columns, is_frame(X))
    errors = rows.precision if precision is None else Amounts(precision, "precision").floats
    if errors.shape not in ((), (len(named),)):
        raise GameError(f"precision takes one number, or one for each of {len(named)} columns")
    data = {"X": rows.numbers, "y": responses.ravel(), "columns": named}
    data |= {"precision": errors.tolist()} if (errors != _EPSILON).any() else {}
    errors = np.append(np.broadcast_to(errors, len(named)), _EPSILON)
    return RegressionGame(
        named, standardised(np.hstack([rows.numbers, responses]), errors), groups, data
    )


class RegressionGame(Game):
    """The game that `r_squared` builds.

    The columns of `vectors`, the response last, have the correlations as their inner products.
    """

    def __init__(
        self,
        columns: Players,
        vectors: Floats,
        groups: Mapping[Player, Any] | None,
        data: dict[str, Any],
    ) -> None:
        if not vectors[:, -1].any():
            raise GameError("the response is constant, so there is no variance to explain")
        members = _grouped(columns, {} if groups is None else groups)
        super().__init__(list(members))
        by_label = {name: [columns[k] for k in held] for name, held in members.items()}
        self._arguments = data | {"groups": by_label if groups else None}

        # The later a player is eliminated, the more often, so the widest go first.
        blocks = list(members.values())
        self._order = np.argsort([-len(block) for block in blocks], kind="stable")
        self._widths = [len(blocks[i]) for i in self._order]
        ordered = [*(k for i in self._order for k in blocks[i]), -1]
        triangle = triangular(vectors[:, ordered])
        self._factor = np.pad(triangle, [(0, len(ordered) - len(triangle)), (0, 0)])

    def evaluate(self, coalitions: Bools) -> Floats:
        """Return the R² of each coalition."""
        used = coalitions[:, self._order].repeat(self._widths, axis=1)
        return np.array([explained(self._factor[:, np.append(row, True)]) for row in used])

    def evaluate_all(self) -> Floats:
        """Return the R² of all coalitions, which share most of their elimination."""
        table = np.empty(1 << self.n)
        for start, block in explained_by_all_subsets(self._factor, self._widths):
            table[start : start + len(block)] = block
        axes = np.argsort(self._order)
        return table.reshape((2,) * self.n, order="F").transpose(axes).ravel(order="F")

    def closed_form(self, concept: str, *, exact: bool = False) -> Floats | None:
        """Add up the Shapley value block by block, so that no table is held."""
        if concept != "shapley_value" or exact or self.n > MAX_TABLE_PLAYERS:
            return None
        inside, outside = shapley_weights(self.n, False)
        blocks = explained_by_all_subsets(self._factor, self._widths)
        first = next(blocks)
        sizes = np.bitwise_count(np.arange(len(first[1]))).astype(np.intp)
        values, first_players = np.zeros(self.n), np.zeros(len(sizes))
        for start, block in chain([first], blocks):
            # Everyone is charged as an outsider, and members get that back with their own share.
            more = start.bit_count()
            credited = (inside + outside)[more:].take(sizes) * block
            values += rows_of(start, self.n) * credited.sum() - outside[more:].take(sizes) @ block
            first_players += credited
        values += first_players @ rows_of(np.arange(len(first_players)), self.n)
        values[values < self.n * _EPSILON * values.sum()] = 0  # no predictor lowers an R²
        return values[np.argsort(self._order)]

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "r_squared", self._arguments


def _looks_like_correlations(rows: Observations) -> bool:
    matrix = rows.numbers
    if len(matrix) != matrix.shape[1] or not np.allclose(matrix, matrix.T):
        return False
    same_labels = rows.index is not None and list(rows.index) == rows.columns
    return (same_labels or np.allclose(matrix.diagonal(), 1)) and bool((matrix % 1).any())


def _relabelled(labels: Iterable[Player], columns: Iterable[Player] | None, own: bool) -> Players:
    labels = Players(labels)
    if columns is None:
        return labels
    if own:
        raise GameError("a frame names its own columns: leave columns= out")
    if len(named := Players(columns)) != len(labels):
        raise GameError(f"columns= has {len(named)} labels for {len(labels)} columns")
    return named


def _grouped(columns: Players, groups: Mapping[Player, Any]) -> dict[Player, list[int]]:
    """Return each player's columns by position, with the players in the columns' order."""
    if not isinstance(groups, Mapping):
        raise GameError("groups must map each group's name to a list of columns")
    group_of: dict[int, Player] = {}
    for name, listed in groups.items():
        if not (held := columns.locate(listed)):
            raise GameError(f"group {name!r} has no column")
        for k in held:
            if group_of.setdefault(k, name) != name:
                raise GameError(f"column {columns[k]!r} is in {group_of[k]!r} and in {name!r}")
    members: dict[Player, list[int]] = {}
    for k, column in enumerate(columns):
        if k not in group_of and column in groups:
            raise GameError(f"{column!r} names a group, and a column outside it: rename one")
        members.setdefault(group_of.get(k, column), []).append(k)
    return members


def _root_of(covariances: Floats) -> Floats:
    """Return vectors whose inner products are the correlations."""
    if (covariances.diagonal() <= 0).any():
        raise GameError("the diagonal of a correlation or covariance matrix must be positive")
    deviations = np.sqrt(covariances.diagonal())
    matrix = covariances / deviations / deviations[:, None]
    if np.abs(matrix - matrix.T).max() > _INCONSISTENT:
        raise GameError("the correlation matrix must be symmetric: fill in both triangles")
    eigenvalues, directions = np.linalg.eigh(matrix)
    if eigenvalues[0] < -_INCONSISTENT:
        raise GameError(
            f"no data have these correlations, since the matrix has the negative eigenvalue "
            f"{eigenvalues[0]:.3g}. Rounded entries, or pairs from different rows, can cause that."
        )
    eigenvalues[eigenvalues < 4 * len(matrix) * _EPSILON * eigenvalues[-1]] = 0
    return (directions * np.sqrt(eigenvalues)).T
