"""Which runs the experiments make.

A *system* is one column of a table. It has one or more sweeps, each with a folder of its own. A
sweep that has been released must keep its trials, or users' folders would no longer resume. So
runs that came later are in a second sweep, named ``"<system>-controls"``.
"""

from itertools import product

from .trials import Trial

# From a system's name to its sweeps. Each lists its variants, with the seed and episodes unset.
Grid = dict[str, dict[str, list[Trial]]]

COST = 0.45
VARIANTS = {
    "no update": ("frozen", "episode"),
    "simple, episode": ("simple", "episode"),
    "simple, proposer": ("simple", "proposer"),
    "GAT, episode": ("gat", "episode"),
    "GAT, proposer": ("gat", "proposer"),
}
_FROZEN, *_UPDATES = VARIANTS.values()


def _thesis_system(
    name: str, setup: str, prefix: str = "", preset: str = ""
) -> dict[str, list[Trial]]:
    def trials(variants: list[tuple[str, tuple[str, str]]]) -> list[Trial]:
        return [
            Trial(setup, cost, learner, belief, update=update, preset=preset)
            for cost, (learner, (belief, update)) in product((0.0, COST), variants)
        ]

    learners = prefix + "q", prefix + "dqn"
    controls = list(product(learners, [_FROZEN]))
    if prefix or preset:
        controls += product(["flat-q-zero"], VARIANTS.values())
    else:
        controls += product(["planner", "lookahead"], [_FROZEN])
        controls.append(("lookahead", ("oracle", "episode")))
    main = list(product(learners, [("none", "episode"), *_UPDATES]))
    return {name: trials(main), f"{name}-controls": trials(controls)}


THESIS: Grid = {
    "A": _thesis_system("A", "A"),
    "B": _thesis_system("B", "B"),
    "A-flat": _thesis_system("A-flat", "A", prefix="flat-"),
    "A-thesis": _thesis_system("A-thesis", "A", preset="thesis"),
}

_SMALL = ("A", "B", "synergy")
# Learner, belief, the setups that they play, and further settings.
_Contenders = list[tuple[str, str, tuple[str, ...], dict]]
_CONTENDERS: _Contenders = [
    ("random", "none", (*_SMALL, "open"), {}),
    ("q", "none", (*_SMALL, "open"), {}),
    ("q", "gat", (*_SMALL, "open"), {}),
    ("dqn", "none", (*_SMALL, "open"), {}),
    ("dqn", "gat", (*_SMALL, "C", "open"), {}),
    ("dqn", "bayes", (*_SMALL, "open"), {}),
    ("double-dqn", "none", (*_SMALL, "open"), {}),
    ("bootstrapped-dqn", "none", (*_SMALL, "open"), {}),
    ("planner", "lms", (*_SMALL, "open"), {}),
    ("planner", "bayes", (*_SMALL, "open"), {}),
    ("planner", "thompson", (*_SMALL, "C", "open"), {}),
    ("planner", "thompson-triples", ("synergy", "open"), {}),
    ("planner", "gat", (*_SMALL, "open"), {}),
    ("planner", "sage", (*_SMALL, "open"), {}),
    ("planner", "hypergraph", (*_SMALL, "open"), {}),
    ("planner", "oracle", (*_SMALL, "open"), {}),
    ("planner", "thompson", _SMALL, {"private": True}),
    ("planner", "thompson", _SMALL, {"private": True, "responders": "positive"}),
    ("lookahead", "thompson", (*_SMALL, "C", "open"), {}),
    ("lookahead", "thompson-triples", ("synergy", "open"), {}),
    ("lookahead", "hypergraph", (*_SMALL, "open"), {}),
    ("lookahead", "oracle", (*_SMALL, "open"), {}),
]
_CONTROLS: _Contenders = [
    ("flat-q", "thompson", ("open",), {}),
    ("planner", "simple", ("open",), {}),
    ("planner", "gat-messages", ("A", "open"), {}),
    ("planner", "frozen", (*_SMALL, "C", "open"), {}),
    ("lookahead", "frozen", (*_SMALL, "open"), {}),
]


def _playing(setup: str, contenders: _Contenders) -> list[Trial]:
    return [
        Trial(setup, COST, learner, belief, **settings)
        for learner, belief, setups, settings in contenders
        if setup in setups
    ]


COMPARISON: Grid = {
    setup: {setup: _playing(setup, _CONTENDERS), f"{setup}-controls": _playing(setup, _CONTROLS)}
    for setup in (*_SMALL, "C", "open")
}
# Setup A with what needs no torch.
COMPARISON["A-basic"] = {
    "A-basic": [
        Trial("A", COST, "random", "none"),
        *(Trial("A", COST, "planner", belief) for belief in ("frozen", "thompson", "oracle")),
        Trial("A", COST, "lookahead", "thompson"),
    ]
}

_PLANNERS = ("lookahead", "planner", "form", "form-random")
_STUDIES = {
    "hidden-A": [
        *(
            Trial("A", COST, learner, "thompson", hidden=hidden)
            for learner, hidden in product(("planner", "lookahead"), ("", "inferred", "guessed"))
        ),
        *(Trial("A", COST, "dqn", "gat", hidden=hidden) for hidden in ("", "inferred")),
    ],
    "hidden-B": [
        Trial("B", COST, "planner", "thompson", hidden=hidden) for hidden in ("", "inferred")
    ],
    "strong": [
        Trial(setup, COST, "planner", "thompson", split=split)
        for setup, split in product(("A", "strong"), ("equal", "shapley"))
    ],
    "disclosure": [
        Trial("B", COST, "planner", belief, private=k is not None, disclose=k or 0)
        for belief, k in product(("thompson", "bayes"), (0, 10, 25, 35, 45, None))
    ],
    "stability": [
        Trial("B", COST, learner, belief, private=k is not None, disclose=k or 0, extra="stability")
        for learner, belief, k in (
            *(("planner", "thompson", k) for k in (0, 25, 45)),
            ("lookahead", "oracle", None),
        )
    ],
    **{
        f"baselines-{setup}": [
            *(Trial(setup, COST, learner, "thompson") for learner in _PLANNERS),
            Trial(setup, COST, "lookahead", "thompson", extra="disjoint"),
        ]
        for setup in ("A", "B", "open")
    },
    "with-gat": [Trial("A", COST, learner, "gat") for learner in ("q", "dqn")],
    **{
        name: [
            Trial("B", 0.0, "sparse-dqn", belief, update=update, preset=preset)
            for belief, update in VARIANTS.values()
        ]
        for name, preset in (("sparse-flat", ""), ("sparse-thesis", "thesis"))
    },
}
STUDIES: Grid = {name: {name: trials} for name, trials in _STUDIES.items()}
