"""Several allocations as the rows of an array that knows its players."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from .coalitions import Player
from .latex import latex_table
from .text import html_table, text_table

if TYPE_CHECKING:
    import pandas as pd


class Points(np.ndarray):
    """A NumPy array with an allocation in each row, which prints as a labelled table.

    Indexing it, or computing with it, gives a plain array.

    Attributes
    ----------
    players
        The columns' labels.
    labels
        The rows' labels: their numbers from 1, or orders of arrival.

    Examples
    --------
    >>> points = Points(np.array([[6.0, 14.0], [8.0, 12.0]]), ("A", "B"), "vertex")
    >>> points
       A   B
    1  6  14
    2  8  12
    >>> points[0], points.to_pandas().loc[2, "A"].item()
    (array([ 6., 14.]), 8.0)
    """

    players: tuple[Player, ...] = ()  # stays empty in the views and copies that NumPy makes
    _name: str
    _labelling: Callable[[], Sequence[Any]] | None

    def __new__(
        cls,
        values: Array,
        players: Sequence[Player],
        name: str,
        labelling: Callable[[], Sequence[Any]] | None = None,
    ) -> Points:
        """Label an array, without copying it."""
        points = np.asarray(values).view(cls)
        points.players, points._name, points._labelling = tuple(players), name, labelling
        return points

    @property
    def labels(self) -> Sequence[Any]:
        """The rows' labels."""
        return range(1, len(self) + 1) if self._labelling is None else self._labelling()

    def to_pandas(self) -> pd.DataFrame:
        """Return a frame with a row for each point, and a column for each player."""
        import pandas as pd

        index = pd.Index(self.labels, name=self._name, tupleize_cols=False)
        columns = pd.Index(self.players, name="player", tupleize_cols=False)
        return pd.DataFrame(np.array(self), index=index, columns=columns)

    def to_latex(self, *, decimals: int | None = None) -> str:
        """Return the points as a LaTeX table, as `cgt.to_latex` describes."""
        columns = zip(self.players, np.asarray(self).T, strict=True)
        return latex_table(self._name, self._row_names(), columns, decimals=decimals)

    def _row_names(self) -> list[str]:
        return [", ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in self.labels]

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Any:
        return np.asarray(array)[()] if scalar else np.asarray(array)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.players:
            return np.array, (np.asarray(self),)
        return Points, (np.asarray(self), self.players, self._name, self._labelling)

    def __repr__(self) -> str:
        if not self.players:
            return repr(np.asarray(self))
        columns = dict(zip(map(str, self.players), np.asarray(self).T, strict=True))
        return text_table(self._row_names(), columns)

    def __str__(self) -> str:
        return repr(self) if self.players else str(np.asarray(self))

    def _repr_html_(self) -> str | None:
        return html_table(self.to_pandas()) if self.players else None
