"""Patches of PuLP's classes while a user's function runs, for slips that leave no other trace."""

import sys
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from itertools import product
from numbers import Real
from threading import RLock, get_ident
from typing import Any

import numpy as np
import pulp

from ...base.errors import GameError

_PATCHING = RLock()
_NO_TESTS = (
    "a PuLP variable, expression or constraint is neither true nor false, and has no value yet. "
    "So `1 <= x <= 3`, `if`, `and`, `or`, `!=` and `value` do not work on it: list each comparison "
    "on its own, and multiply by a 0/1 variable in place of testing it"
)
_READINGS = [
    *product([pulp.LpVariable], ["__bool__", "__ne__", "roundedValue"]),
    *product([pulp.LpVariable, pulp.LpAffineExpression], ["value", "valueOrDefault"]),
]
_STORED_VALUE = property(  # in PuLP 3 it is a plain attribute
    lambda variable: vars(variable)["varValue"],
    lambda variable, value: vars(variable).update(varValue=value),
)


@contextmanager
def guarded_pulp(unknowns: Container[str]) -> Iterator[None]:
    """Refuse a Python test of a constraint, or of anything that holds one of the `unknowns`.

    Python would take one branch for all the values of these variables, which are given by name.
    A test of a constraint is also how ``1 <= x <= 3`` loses its first half.
    """
    with _PATCHING, ExitStack() as undo:
        expression = 1 * pulp.LpProblem("types").add_variable("x")
        constraint, thread = type(expression <= 0), get_ident()

        def is_unknown(part: Any) -> bool:
            if isinstance(part, pulp.LpVariable):
                return part.name in unknowns
            return isinstance(part, pulp.LpAffineExpression) and any(map(is_unknown, part))

        def guarded(read: Callable[..., Any]) -> Callable[..., Any]:
            def answer(*parts: Any, **options: Any) -> Any:
                if get_ident() == thread and any(map(is_unknown, parts)):
                    raise GameError(_NO_TESTS)
                return read(*parts, **options)

            return answer

        def truth(tested: Any) -> bool:
            asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
            identity = getattr(tested, "is_identity", None)
            if asker != "pulp" and get_ident() == thread:
                is_relation = getattr(tested, "sense", None) is not None and identity is None
                if is_relation or is_unknown(tested):
                    raise GameError(_NO_TESTS)
            return bool(tested.constant or len(tested)) if identity is None else identity

        stored = vars(pulp.LpVariable).get("varValue", _STORED_VALUE)
        patches: list[tuple[Any, str, Any]] = [
            *((owner, "__bool__", truth) for owner in {constraint, type(expression)}),
            (type(expression), "__ne__", object.__ne__),  # which tests the constraint ==
            (pulp.LpVariable, "varValue", stored.getter(guarded(stored.fget))),
            *((owner, name, guarded(getattr(owner, name))) for owner, name in _READINGS),
        ]
        if hasattr(expression, "_expr"):  # PuLP 4
            patches += [
                (type(expression._expr), "add_term", _add_checked_term),
                (constraint, "__array__", _as_one_entry),
                (sys.modules[constraint.__module__], "_is_numeric_scalar", _is_number),
                (pulp.LpVariable, "__eq__", _equation),
            ]
        for owner, name, patch in patches:
            if name in vars(owner):
                undo.callback(setattr, owner, name, getattr(owner, name))
            else:
                undo.callback(delattr, owner, name)
            setattr(owner, name, patch)
        yield


def _add_checked_term(expression: Any, variable: Any, coefficient: float) -> None:
    """Add a term as a whole expression. PuLP 4 would mistake a variable of another problem."""
    try:
        expression.add_expr(type(expression).from_variable(variable), coefficient)
    except ValueError:
        raise GameError(
            "an expression mixes the variables of two PuLP problems: use only those in x, or in "
            "the problem that build is given"
        ) from None


def _as_one_entry(expression: Any, dtype: Any = None, copy: Any = None) -> Any:
    """Keep NumPy from unpacking an expression into its variables, without their coefficients."""
    entry = np.empty((), dtype=object)
    entry.fill(expression)
    return entry


def _is_number(candidate: Any) -> bool:
    return isinstance(candidate, Real | Decimal)  # also NumPy's integers


def _equation(variable: Any, other: Any) -> Any:
    """Make ``x == y`` a constraint, as in PuLP 3. As a test it still says whether they are one."""
    equation = (1 * variable).__eq__(other)
    if isinstance(other, pulp.LpVariable):
        equation.is_identity = variable.id == other.id
    return equation
