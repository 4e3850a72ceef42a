"""Which runs the two experiments make. Each key names a sweep, and its folder."""

from collections.abc import Callable
from itertools import product

from .trials import Trial

Grid = Callable[[int, int], dict[str, list[Trial]]]

COST = 0.45
VARIANTS = {
    "no update": ("none", "episode"),
    "simple, episode": ("simple", "episode"),
    "simple, proposer": ("simple", "proposer"),
    "GAT, episode": ("gat", "episode"),
    "GAT, proposer": ("gat", "proposer"),
}
# Each system's setup, the prefix of its learners' names, and its preset.
SYSTEMS = {
    "A": ("A", "", ""),
    "B": ("B", "", ""),
    "A-flat": ("A", "flat-", ""),
    "A-thesis": ("A", "", "thesis"),
}

_SMALL = ("A", "B", "synergy")
# Learner, belief, the setups that they play, and further settings.
_CONTENDERS: list[tuple[str, str, tuple[str, ...], dict]] = [
    ("random", "none", _SMALL, {}),
    ("q", "none", _SMALL, {}),
    ("q", "gat", _SMALL, {}),
    ("dqn", "none", _SMALL, {}),
    ("dqn", "gat", (*_SMALL, "C"), {}),
    ("dqn", "bayes", _SMALL, {}),
    ("double-dqn", "none", _SMALL, {}),
    ("bootstrapped-dqn", "none", _SMALL, {}),
    ("planner", "lms", _SMALL, {}),
    ("planner", "bayes", _SMALL, {}),
    ("planner", "thompson", (*_SMALL, "C"), {}),
    ("planner", "thompson-triples", ("synergy",), {}),
    ("planner", "gat", _SMALL, {}),
    ("planner", "sage", _SMALL, {}),
    ("planner", "hypergraph", _SMALL, {}),
    ("planner", "oracle", _SMALL, {}),
    ("planner", "thompson", _SMALL, {"private": True}),
    ("planner", "thompson", _SMALL, {"private": True, "responders": "positive"}),
    ("lookahead", "thompson", (*_SMALL, "C"), {}),
    ("lookahead", "thompson-triples", ("synergy",), {}),
    ("lookahead", "hypergraph", _SMALL, {}),
    ("lookahead", "oracle", _SMALL, {}),
]


def thesis_trials(seeds: int, episodes: int) -> dict[str, list[Trial]]:
    """Return the thesis's eight variants and two baselines, with and without the cost."""
    return {
        system: [
            Trial(setup, cost, prefix + learner, belief, seed, episodes, update, preset)
            for cost, learner, (belief, update), seed in product(
                (0.0, COST), ("q", "dqn"), VARIANTS.values(), range(seeds)
            )
        ]
        for system, (setup, prefix, preset) in SYSTEMS.items()
    }


def comparison_trials(seeds: int, episodes: int) -> dict[str, list[Trial]]:
    """Return the learners and beliefs that are compared on each setup."""
    return {
        setup: [
            Trial(setup, COST, learner, belief, seed, episodes, **settings)
            for learner, belief, setups, settings in _CONTENDERS
            if setup in setups
            for seed in range(seeds)
        ]
        for setup in (*_SMALL, "C")
    }
