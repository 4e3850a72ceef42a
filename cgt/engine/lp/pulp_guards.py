"""Turning into errors the slips that PuLP would silently read as another model."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock, get_ident
from typing import Any

import pulp

from ...base.errors import GameError

_PATCHING = RLock()


@contextmanager
def guarded_pulp() -> Iterator[None]:
    """Refuse to test a variable or a constraint for truth, and to mix two problems' variables.

    PuLP gives every such test a fixed answer. So ``1 <= x <= 3`` would lose its first half, and
    ``if member[p]`` would take the same branch for every coalition. PuLP 4 also knows a variable
    only by its position, and would take one of another problem for one of ours.
    """
    expression = 1 * pulp.LpProblem("types").add_variable("x")
    tests = [(type(expression <= 0), "__bool__"), (pulp.LpVariable, "__bool__")]
    tests.append((pulp.LpVariable, "__ne__"))
    with _PATCHING:
        guards = [(kind, name, _refusing(getattr(kind, name))) for kind, name in tests]
        if hasattr(expression, "_expr"):  # PuLP 4
            guards.append((type(expression._expr), "add_term", _add_checked_term))
        originals = [(kind, name, getattr(kind, name)) for kind, name, _ in guards]
        try:
            for guard in guards:
                setattr(*guard)
            yield
        finally:
            for original in originals:
                setattr(*original)


def _refusing(original: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a test so that it raises when this thread asks it from outside PuLP."""
    thread = get_ident()

    def test(tested: Any, *other: Any) -> Any:
        asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        is_bare_expression = getattr(tested, "sense", 0) is None  # in PuLP 4, of the same type
        if get_ident() != thread or asker == "pulp" or is_bare_expression:
            return original(tested, *other)
        raise GameError(
            "a PuLP variable or constraint is neither true nor false, so `1 <= x <= 3`, `if`, "
            "`and`, `or` and `!=` do not work on it: list each comparison on its own, and "
            "multiply by a 0/1 variable in place of testing it"
        )

    return test


def _add_checked_term(expression: Any, variable: Any, coefficient: float) -> None:
    """Add a term as a whole expression, for which PuLP 4 does compare the problems."""
    try:
        expression.add_expr(type(expression).from_variable(variable), coefficient)
    except ValueError:
        raise GameError(
            "an expression mixes the variables of two PuLP problems: use only those in x, or in "
            "the problem that build is given"
        ) from None
