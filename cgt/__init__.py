"""Coalitional games and their solution concepts."""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__ and name in _load("games").__all__:
        raise AttributeError(f"the named families are in cgt.games: use cgt.games.{name}")
    return _load(name)
