"""Imports that need the `rl` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

_RL_LIBRARIES = {"torch", "torch_geometric", "gymnasium", "pettingzoo"}


@contextmanager
def needs_rl(feature: str) -> Iterator[None]:
    """Name the extra when an import in the block finds one of its libraries missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _RL_LIBRARIES:
            raise
        raise ModuleNotFoundError(
            f"{feature} needs {error.name}, which comes with the rl extra: "
            "pip install 'coalitional-games[rl]'",
            name=error.name,
        ) from error
