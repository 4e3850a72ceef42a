"""Sequential overlapping coalition formation: agents that learn whom to work with."""

from contextlib import suppress

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

with suppress(ModuleNotFoundError):
    import gymnasium

    for _setup in "ABC":
        gymnasium.register(
            f"socf/Setup{_setup}-v0", "socf.envs.single:ProposerEnv", kwargs={"scenario": _setup}
        )
