"""The checks that are particular to `socf`: arrays of a given shape, and frozen objects."""

from dataclasses import FrozenInstanceError

import numpy as np
from numpy.typing import ArrayLike

from cgt import GameError
from cgt.base import is_masked, read_only


class Frozen:
    """Refuses assignment once built, because much is derived from its attributes only once."""

    def _freeze(self) -> None:
        self._frozen = True

    def __setattr__(self, name: str, value: object) -> None:
        if "_frozen" in vars(self):
            raise FrozenInstanceError(
                f"A {type(self).__name__} cannot be changed, so {name} cannot be set. "
                "Make a changed copy, as in scenario.replace(noise=0)."
            )
        super().__setattr__(name, value)


def array(
    name: str,
    values: ArrayLike,
    shape: tuple[int | None, ...],
    *,
    least: float = 0.0,
    most: float = 1e12,
    integer: bool = False,
) -> np.ndarray:
    """Return a read-only copy of `values`, checked. None in `shape` stands for any length."""
    if is_masked(values):
        raise GameError(f"{name} has a masked entry. Give a number for each.")
    if getattr(getattr(values, "dtype", None), "kind", "") in ("m", "M"):
        raise GameError(f"{name} holds dates or durations. Turn them into numbers.")
    try:
        result = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise GameError(f"{name} must be a regular array of numbers: {error}") from error
    if result.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, result.shape, strict=True)
    ):
        wanted_shape = ", ".join("any" if length is None else str(length) for length in shape)
        raise GameError(f"{name} has shape {result.shape}, but needs shape ({wanted_shape}).")
    outside = ~((least <= result) & (result <= most))
    if outside.any():
        found = result[outside][0]
        cause = f"the negative value {found:g}" if found < 0 <= least else f"{found:g}"
        raise GameError(f"{name} holds {cause}. Give values from {least:g} to {most:g}.")
    if integer and (result % 1).any():
        raise GameError(f"{name} holds {result[result % 1 > 0][0]:g}. Give whole numbers.")
    return read_only(result.astype(np.int64) if integer else result)
