"""Repeated stochastic coalitional games: learning whom to work with, and the λ-core."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
