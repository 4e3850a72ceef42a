"""The agents' features, as plain data that a saved run can hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

import cgt
from cgt.base import is_masked

from .checks import LARGEST, Floats

MAX_FEATURES = 20


@dataclass(frozen=True, repr=False)
class Features:
    """A row of numbers for each agent. Without `labels`, the rows follow the players' order.

    Examples
    --------
    >>> Features.read({"A": [1, 7], "B": [3, 7]}).standardized(cgt.Players("BA"))
    array([[ 1.,  0.],
           [-1.,  0.]])
    """

    labels: tuple[Any, ...] | None
    columns: tuple[str, ...]
    rows: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        labels = None if self.labels is None else tuple(cgt.Players(self.labels))
        rows = tuple(
            tuple(_number(value, name, who) for name, value in zip(self.columns, row, strict=True))
            for who, row in zip(labels or range(len(self.rows)), self.rows, strict=True)
        )
        if not 1 <= len(self.columns) <= MAX_FEATURES:
            raise cgt.GameError(
                f"features must have 1 to {MAX_FEATURES} columns, not {len(self.columns)}"
            )
        vars(self).update(labels=labels, columns=tuple(self.columns), rows=rows)

    @classmethod
    def read(cls, features: Any) -> "Features":
        """Read a frame or a mapping by label, or an array by position."""
        import pandas as pd

        if isinstance(features, cls):
            return features
        if is_masked(features):
            raise cgt.GameError("features must have no masked entries: fill them first")
        try:
            by_player = isinstance(features, Mapping)
            rows = [pd.Series(row) for row in features.values()] if by_player else features
            frame = pd.DataFrame(rows, index=list(features) if by_player else None)
        except (TypeError, ValueError) as error:
            raise cgt.GameError(f"features must have a row for each agent: {error}") from None
        labels = tuple(frame.index) if hasattr(features, "items") else None
        return cls(labels, tuple(map(str, frame.columns)), tuple(frame.to_numpy(object).tolist()))

    def standardized(self, players: cgt.Players) -> Floats:
        """Return the players' rows, each column with a mean of 0 and a variance of 1 or 0."""
        if self.labels is None and len(self.rows) != len(players):
            raise cgt.GameError(f"features has {len(self.rows)} rows for {len(players)} agents")
        rows = dict(zip(self.labels or players, self.rows, strict=True))
        if missing := [player for player in players if player not in rows]:
            raise cgt.GameError(
                f"features has no row for player {missing[0]!r}: index the frame by the players, "
                "as in frame.set_index('name'), and give a newcomer's row to add_player"
            )
        table = np.array([rows[player] for player in players])
        spread = np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), np.inf)
        return (table - table.mean(axis=0)) / spread

    def with_row(self, player: Any, row: Any) -> "Features":
        """Add a newcomer's numbers: a sequence, or a mapping or Series by column name."""
        if hasattr(row, "columns") and len(row) == 1:
            row = row.iloc[0]
        new = Features.read({0: row})
        names = new.columns if hasattr(row, "items") else self.columns
        if len(new.columns) != len(self.columns) or set(names) != set(self.columns):
            raise cgt.GameError(f"a newcomer needs one number for each of {list(self.columns)}")
        numbers = tuple(new.rows[0][names.index(name)] for name in self.columns)
        if self.labels is None:
            return replace(self, rows=(*self.rows, numbers))
        rows = dict(zip(self.labels, self.rows, strict=True)) | {player: numbers}
        return replace(self, labels=tuple(rows), rows=tuple(rows.values()))

    def __repr__(self) -> str:
        return f"<{len(self.rows)} by {len(self.columns)}>"


def _number(value: Any, column: str, player: Any) -> float:
    if isinstance(value, Real | Decimal | np.bool_) and abs(float(value)) < LARGEST:
        return float(value)
    raise cgt.GameError(
        f"the feature {column!r} of {player!r} is {value!r}, and must be a finite number: fill "
        "gaps, put names in the index, and encode categories with pandas.get_dummies"
    )
