"""Patches of PuLP's classes while a user's function runs, for slips that leave no other trace."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from numbers import Real
from threading import RLock, get_ident
from typing import Any

import numpy as np
import pulp

from ...base.errors import GameError

_PATCHING = RLock()


@contextmanager
def guarded_pulp() -> Iterator[None]:
    """Refuse to test a constraint for truth, by which ``1 <= x <= 3`` loses its first half."""
    with _PATCHING, ExitStack() as undo:
        expression = 1 * pulp.LpProblem("types").add_variable("x")
        constraint, thread = type(expression <= 0), get_ident()
        truth = constraint.__bool__

        def test(tested: Any) -> bool:
            if hasattr(tested, "is_identity"):
                return tested.is_identity
            asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
            if get_ident() != thread or asker == "pulp" or tested.sense is None:
                return truth(tested)
            raise GameError(
                "a PuLP constraint is neither true nor false, so `1 <= x <= 3`, `if`, `and`, `or` "
                "and `!=` do not work on it: list each comparison on its own, and multiply by a "
                "0/1 variable in place of testing it"
            )

        patches: list[tuple[Any, str, Any]] = [
            (constraint, "__bool__", test),
            (type(expression), "__ne__", object.__ne__),  # which tests the constraint ==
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
