"""The ``solver=`` of the concept that is running, for the integer programs of oracles."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pulp

CHOSEN: "ContextVar[pulp.LpSolver | None]" = ContextVar("solver", default=None)


@contextmanager
def oracles_use(solver: "pulp.LpSolver | None") -> Iterator[None]:
    """Hand a concept's solver to the oracles that it asks, however their games are wrapped."""
    token = CHOSEN.set(solver or CHOSEN.get())
    try:
        yield
    finally:
        CHOSEN.reset(token)
