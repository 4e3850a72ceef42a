"""Users' numbers as floats and as exact fractions."""

import math
import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from numbers import Integral, Rational
from typing import Any

import numpy as np

from .arrays import Array, Floats
from .errors import GameError

Number = float | Fraction

LARGEST = 1e150  # so that sums and squares of worths stay finite
_LARGEST_EXPONENT = 400
_WHOLE_IN_FLOATS = 1e15  # smaller integers print in full, and lose no digit


def as_fraction(number: Any) -> Fraction:
    """Return a number's exact value. A float means the decimal that it prints as.

    Examples
    --------
    >>> as_fraction(0.1), as_fraction("8/3")
    (Fraction(1, 10), Fraction(8, 3))
    """
    if type(number) is Fraction:
        return number
    if isinstance(number, float) and abs(number) < _WHOLE_IN_FLOATS and number.is_integer():
        return Fraction(int(number))
    if isinstance(number, int | np.bool_ | Integral):
        return Fraction(int(number))
    if isinstance(number, Rational):
        return Fraction(number)
    text = str(number)
    try:
        if "/" in text:
            return Fraction(text)
        decimal = Decimal(text)
        if abs(decimal.adjusted()) > _LARGEST_EXPONENT:  # 1e999999999 would take hours to expand
            raise OverflowError
        return Fraction(decimal)
    except (ValueError, ArithmeticError):
        raise GameError(f"{number!r} is not a finite number in the range of a float") from None


def as_fractions(numbers: Iterable[Any]) -> Array:
    """Return the exact values of `numbers`, as an array of ``Fraction`` of the same shape.

    Examples
    --------
    >>> as_fractions([0.5, 2])
    array([Fraction(1, 2), Fraction(2, 1)], dtype=object)
    """
    array = as_array(numbers)
    if array.dtype == object:
        return np.frompyfunc(as_fraction, 1, 1)(array)
    distinct, position = np.unique(array, return_inverse=True)
    return np.fromiter(map(as_fraction, distinct), object, len(distinct))[position]


def common_denominator(fractions: Array) -> tuple[Array, int]:
    """Write fractions as Python integers over one denominator, for fast exact sums.

    Examples
    --------
    >>> common_denominator(as_fractions([0.5, 0.2]))
    (array([5, 2], dtype=object), 10)
    """
    denominator = math.lcm(*{fraction.denominator for fraction in fractions.flat})
    numerators = [f.numerator * (denominator // f.denominator) for f in fractions.flat]
    return np.array(numerators, dtype=object).reshape(fractions.shape), denominator


def as_floats(numbers: Any, what: str | Callable[[int], str]) -> Floats:
    """Copy `numbers` into a float array, refusing anything that is not a finite number.

    `what` names the numbers in the error, or names one of them given its flat position.

    Examples
    --------
    >>> as_floats([1, "1/4"], "claims")
    array([1.  , 0.25])
    >>> as_floats([1, float("nan")], "claims")
    Traceback (most recent call last):
    cgt.base.errors.GameError: entry 1 of claims is nan, not a finite number below 1e+150 in size
    """
    array = as_array(numbers)
    if array.dtype.kind in "mM":
        raise GameError(
            f"{what(0) if callable(what) else what}: turn dates and durations into numbers, as "
            "with .dt.total_seconds()"
        )
    if array.dtype.kind in "biu" or array.dtype == np.float64:
        floats = array.astype(np.float64, order="C")
    else:
        floats = np.array([_float_or_nan(number) for number in array.flat]).reshape(array.shape)
    # The squares' sum clears nearly every input in one quick pass.
    suspect = not np.vdot(floats, floats) < LARGEST**2
    if suspect and not -LARGEST < floats.min() <= floats.max() < LARGEST:
        position = int(np.argmin(np.abs(floats) < LARGEST))
        name = what(position) if callable(what) else f"entry {position} of {what}"
        raise GameError(
            f"{name if array.ndim or callable(what) else what} is {array.item(position)!r}, "
            f"not a finite number below {LARGEST:g} in size"
        )
    return floats


def as_float(number: Any, what: str) -> float:
    """Return one finite number as a float.

    Examples
    --------
    >>> as_float("1/4", "epsilon")
    0.25
    """
    if isinstance(number, (float, int)) and abs(number) < LARGEST:
        return float(number)
    floats = as_floats(number, what)
    if floats.ndim:
        raise GameError(f"{what} must be one number, not {number!r}")
    return float(floats)


def split_exact(numbers: Any, what: str | Callable[[int], str]) -> tuple[Floats, Array | None]:
    """Return `numbers` as floats, and a copy of the originals if the floats may lose digits."""
    array = as_array(numbers)
    floats = as_floats(array, what)
    lossless = array.dtype.kind in "bf" or (
        array.dtype.kind in "iu"
        and max(-floats.min(initial=0), floats.max(initial=0)) < _WHOLE_IN_FLOATS
    )
    return floats, None if lossless else array.copy()


def as_array(numbers: Any) -> Array:
    """Return numbers as an array, of objects if one of floats would round some of them."""
    if type(numbers) is np.ndarray:
        return numbers
    if isinstance(numbers, Iterable) and not hasattr(numbers, "__len__"):
        numbers = list(numbers)
    if is_masked(numbers):  # NumPy would take whatever lies under the mask
        return np.array(_spelling_masked(numbers), dtype=object)
    try:
        array = np.asarray(numbers)
    except ValueError:
        raise GameError("expected numbers in rows of one length") from None
    if isinstance(numbers, list | tuple) and array.dtype.kind in "fU" and array.size:
        # NumPy turns a mixed list into floats or text, which would round its large integers.
        exact_as_floats = array.dtype.kind == "f" and np.abs(array).max() < _WHOLE_IN_FLOATS
        return array if exact_as_floats else np.array(numbers, dtype=object)
    return array


def is_masked(numbers: Any) -> bool:
    """Tell whether a number, or an entry of an array or of nested lists, is `numpy.ma.masked`.

    Examples
    --------
    >>> is_masked([[1, np.ma.masked]]), is_masked(np.ma.array([1, 2]))
    (True, False)
    """
    if "numpy.ma" not in sys.modules:
        return False
    level = numbers if isinstance(numbers, list | tuple) else [numbers]
    while level:
        kinds = set(map(type, level))
        maskable = any(issubclass(kind, np.ma.MaskedArray) for kind in kinds)
        if maskable and any(map(np.ma.is_masked, level)):
            return True
        level = list(chain.from_iterable(level)) if kinds <= {list, tuple} else []
    return False


def _spelling_masked(numbers: Any) -> Any:
    if isinstance(numbers, list | tuple):
        return list(map(_spelling_masked, numbers))
    entries = np.array(np.ma.getdata(numbers), dtype=object)
    entries[np.ma.getmaskarray(numbers)] = "masked"
    return entries.tolist()


def _float_or_nan(number: Any) -> float:
    try:
        return float(number if isinstance(number, int | float | Fraction) else as_fraction(number))
    except (GameError, OverflowError):
        return math.nan
