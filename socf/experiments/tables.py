"""Markdown tables of means over seeds, with 95% intervals."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from .grids import VARIANTS

LEARNERS = {"q": "Q", "dqn": "DQN"}


def interval(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean over the first axis, and the half-width of Student's 95% interval."""
    sample = np.asarray(values, float)
    spread = sample.std(axis=0, ddof=1) / np.sqrt(len(sample))
    return sample.mean(axis=0), stdtrit(len(sample) - 1, 0.975) * spread


def _cell(values: ArrayLike, style: str = ".2f") -> str:
    mean, margin = interval(values)
    return f"{mean:z{style}} ± {margin:{style}}"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def variant(runs: pd.DataFrame, learner: str, name: str) -> pd.DataFrame:
    """Return the runs of one of the thesis's variants, whether its learner is flat or not."""
    belief, update = VARIANTS[name]
    same_learner = runs["learner"].str.removeprefix("flat-") == learner
    return runs[same_learner & (runs["belief"] == belief) & (runs["update"] == update)]


def thesis_tables(runs: pd.DataFrame) -> str:
    """Return the counterparts of the thesis's tables 5.1 to 5.6, for each system and cost."""
    parts = []
    for cost, at_cost in runs.groupby("cost"):
        parts.append(f"# Coordination cost {cost:g}\n")
        systems = list(at_cost["system"].unique())
        tables: list[tuple[str, list[tuple[str, str, str]]]] = []
        for learner, first in (("q", 1), ("dqn", 3)):
            for system in systems:
                title = f"Table 5.{first + (system == 'B')}: {LEARNERS[learner]} on {system}"
                tables.append((title, [(system, learner, name) for name in VARIANTS]))
        plain, best = (
            [(system, learner, name) for system in systems for learner in LEARNERS]
            for name in ("no update", "GAT, proposer")
        )
        tables.append(("Table 5.5: Q against DQN without updates", plain))
        tables.append(("Table 5.6: Q against DQN, also with GAT at proposer change", plain + best))
        for title, entries in tables:
            rows = []
            for system, learner, name in entries:
                own = variant(at_cost[at_cost["system"] == system], learner, name)
                cells = _cell(own["cpu"], ".1f"), _cell(own["reward"], ",.0f"), _cell(own["score"])
                rows.append([system, LEARNERS[learner], name, *cells])
            header = ["System", "Learner", "Update", "CPU seconds", "Total reward", "Score"]
            parts += [f"## {title}\n", _markdown(header, rows)]
    return "\n".join(parts)


def score_tables(runs: pd.DataFrame) -> str:
    """Return each variant's score over the last episodes, and its DoC rank correlation."""
    parts = []
    for cost, at_cost in runs.groupby("cost"):
        systems = dict(iter(at_cost.groupby("system", sort=False)))
        rows = []
        for learner, label in LEARNERS.items():
            for name in VARIANTS:
                cells = [_score_cell(variant(own, learner, name)) for own in systems.values()]
                rows.append([f"{label}, {name}", *cells])
        parts += [f"**Coordination cost {cost:g}**\n", _markdown(["", *map(str, systems)], rows)]
    return "\n".join(parts)


def _score_cell(runs: pd.DataFrame) -> str:
    if runs.empty:
        return ""
    learns = runs["belief"].iloc[0] not in ("none", "oracle")
    return _cell(runs["late_score"]) + (f" ({runs['correlation'].mean():z.2f})" if learns else "")


def _by_seed(runs: pd.DataFrame, measure: str, where: str) -> pd.Series:
    return runs.query(where).groupby("seed")[measure].mean()


def _contrast(measure: str, more: str, less: str) -> Callable[[pd.DataFrame], pd.Series]:
    return lambda runs: _by_seed(runs, measure, more) - _by_seed(runs, measure, less)


def _lead_of_the_favourite(runs: pd.DataFrame) -> pd.Series:
    favourite = variant(runs, "dqn", "GAT, proposer")
    rivals = runs.drop(favourite.index).groupby(["learner", "belief", "update"])
    rival = max((group for _, group in rivals), key=lambda group: group["reward"].mean())
    return favourite.set_index("seed")["reward"] - rival.set_index("seed")["reward"]


_DQN, _Q = "learner in ('dqn', 'flat-dqn')", "learner in ('q', 'flat-q')"
_NONE, _SIMPLE, _GAT = (f"belief == '{name}'" for name in ("none", "simple", "gat"))
_PROPOSER, _EPISODE = "update == 'proposer'", "update == 'episode' and belief != 'none'"
_REWARD_CLAIMS = {
    "DQN earns more than Q": _contrast("reward", _DQN, _Q),
    "... also without updates": _contrast("reward", f"{_DQN} and {_NONE}", f"{_Q} and {_NONE}"),
    "GAT earns more than simple": _contrast("reward", _GAT, _SIMPLE),
    "GAT earns more than no update": _contrast("reward", _GAT, _NONE),
    "Simple earns more than no update": _contrast("reward", _SIMPLE, _NONE),
    "Updating at proposer change earns more": _contrast("reward", _PROPOSER, _EPISODE),
    "DQN, GAT, proposer beats every other variant": _lead_of_the_favourite,
}
_TIME_CLAIMS = {
    "GAT is faster than simple": _contrast("cpu", _SIMPLE, _GAT),
    "DQN is faster than Q": _contrast("cpu", _Q, _DQN),
    "Updating at proposer change is slower": _contrast("cpu", _PROPOSER, _EPISODE),
}


def verdict(differences: ArrayLike) -> str:
    """Say on which side of 0 the interval of some paired differences lies."""
    mean, margin = interval(differences)
    return "holds" if mean > margin else "reversed" if mean < -margin else "unclear"


def claim_tables(runs: pd.DataFrame) -> str:
    """Return the verdict on each of the thesis's claims, with the gain in reward an episode."""
    parts = []
    for cost, at_cost in runs.groupby("cost"):
        systems = dict(iter(at_cost.groupby("system", sort=False)))
        rows = []
        for claim, measure in _REWARD_CLAIMS.items():
            gains = [measure(own) / own["episodes"].iloc[0] for own in systems.values()]
            rows.append([claim, *(f"**{verdict(g)}** {_cell(g, ',.0f')}" for g in gains)])
        for claim, measure in _TIME_CLAIMS.items():
            rows.append([claim, *(f"**{verdict(measure(own))}**" for own in systems.values())])
        header = ["Claim", *map(str, systems)]
        parts += [f"**Coordination cost {cost:g}**\n", _markdown(header, rows)]
    return "\n".join(parts)


def comparison_table(runs: pd.DataFrame) -> str:
    """Return a row for each learner and belief, and a column for each setup."""
    setups = list(runs["setup"].unique())
    names = "`" + runs["belief"] + "`" + runs["private"].map({True: ", private", False: ""})
    names += (', responders `"' + runs["responders"] + '"`').where(runs["responders"] != "task", "")
    groups = list(runs.groupby(["learner", names], sort=False))
    order = list(runs["learner"].unique())
    rows = [
        [f"`{learner}`", str(name), *(_score_cell(own[own["setup"] == s]) for s in setups)]
        for (learner, name), own in sorted(groups, key=lambda group: order.index(group[0][0]))
    ]
    return _markdown(["Learner", "Belief", *setups], rows)


def paired_table(runs: pd.DataFrame, contrasts: Sequence[tuple[str, str]]) -> str:
    """Return differences in late score on the same scenarios. A name is "learner + belief"."""
    shared = runs[~runs["private"]]
    scores = shared.assign(name=shared["learner"] + " + " + shared["belief"]).pivot(
        index=["setup", "seed"], columns="name", values="late_score"
    )
    setups = list(runs["setup"].unique())
    rows = []
    for first, second in contrasts:
        if first in scores and second in scores:
            gains = [(scores[first] - scores[second]).loc[setup].dropna() for setup in setups]
            rows.append([first, second, *(_cell(g, ".3f") if len(g) else "" for g in gains)])
    return _markdown(["This", "minus this", *setups], rows)
