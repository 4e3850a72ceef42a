"""Checks of users' numbers and arrays, shared by the package."""

import math
from collections.abc import Collection
from dataclasses import FrozenInstanceError
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from cgt import GameError

Seed = int | np.random.Generator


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


def whole(name: str, value: object, least: int = 1) -> int:
    """Return `value` if it is an integer of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise GameError(f"{name} is {value!r}. Give an integer of at least {least}.")
    return int(value)


def number(name: str, value: object, least: float = 0.0, most: float = math.inf) -> float:
    """Return `value` if it is a finite number from `least` to `most`."""
    if not (isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most):
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise GameError(f"{name} is {value!r}. Give a finite number {span}.")
    return float(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise GameError(f"{name} is {value!r}. Choose from {', '.join(map(repr, choices))}.")
    return value


def generator(seed: Seed) -> np.random.Generator:
    """Return the generator that `seed` stands for."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(whole("seed", seed, 0))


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
    return frozen(result.astype(np.int64) if integer else result)


def frozen(values: np.ndarray) -> np.ndarray:
    """Make an array of our own read-only, and return it."""
    values.setflags(write=False)
    return values
