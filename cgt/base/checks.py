"""The argument checks of all three packages. Each returns the value in the form that code uses."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from .errors import GameError
from .numbers import as_float

Seed: TypeAlias = "int | np.random.Generator | None"


def require_choice(option: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`.

    Examples
    --------
    >>> require_choice("kind", "loss", ("profit", "cost"))
    Traceback (most recent call last):
    cgt.base.errors.GameError: kind must be one of 'profit', 'cost', not 'loss'
    """
    if not isinstance(value, str) or value not in choices:
        raise GameError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def require_count(option: str, value: object, least: int = 1) -> int:
    """Return `value` if it is an integer of at least `least`.

    Examples
    --------
    >>> require_count("top", 0)
    Traceback (most recent call last):
    cgt.base.errors.GameError: top must be a positive integer, not 0
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        wanted = "a positive integer" if least == 1 else f"an integer of at least {least}"
        raise GameError(f"{option} must be {wanted}, not {value!r}")
    return int(value)


def require_number(
    option: str, value: Any, least: float = -math.inf, most: float = math.inf
) -> float:
    """Return `value` as a float if it is a finite number from `least` to `most`.

    Examples
    --------
    >>> require_number("share", 1.5, 0, 1)
    Traceback (most recent call last):
    cgt.base.errors.GameError: share must be from 0 to 1, not 1.5
    """
    number = as_float(value, option)
    if not least <= number <= most:
        wanted = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise GameError(f"{option} must be {wanted}, not {value!r}")
    return number


def as_tolerance(tol: Any) -> float:
    """Return a ``tol`` argument as a float.

    Examples
    --------
    >>> as_tolerance("1/4")
    0.25
    """
    return require_number("tol", tol, 0)


def random_generator(seed: Seed) -> "np.random.Generator":
    """Return the generator that a ``seed`` argument stands for.

    Examples
    --------
    >>> random_generator(0).random() == random_generator(0).random()
    True
    """
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise GameError(
            f"seed must be a non-negative integer or a NumPy Generator, not {seed!r}"
        ) from None
