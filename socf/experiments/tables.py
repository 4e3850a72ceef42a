"""The tables of `compare` and `study`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..training.run import LAST
from .grids import VARIANTS
from .statistics import by_system, cell, markdown, score_cells, score_headings, with_seeds
from .thesis_tables import variant


def _contenders(runs: pd.DataFrame) -> list[tuple[list[str], pd.DataFrame]]:
    """Return each learner and belief's two labels, and its runs, grouped by learner."""
    names = "`" + runs["belief"] + "`" + runs["private"].map({True: ", private", False: ""})
    names += (', responders `"' + runs["responders"] + '"`').where(runs["responders"] != "task", "")
    return [
        ([f"`{learner}`", str(name)], own)
        for learner, all_own in runs.assign(name=names).groupby("learner", sort=False)
        for name, own in all_own.groupby("name", sort=False)
    ]


def comparison_table(runs: pd.DataFrame) -> str:
    """Return a row for each learner and belief, with its score and regret on each setup."""
    systems = by_system(runs)
    rows = [
        [*labels, *(text for s in systems for text in score_cells(own[own["system"] == s]))]
        for labels, own in _contenders(runs)
    ]
    return markdown(["Learner", "Belief", *score_headings(systems)], rows)


def ranking_table(runs: pd.DataFrame) -> str:
    """Return the learners and beliefs of one setup, from the least regret to the most."""
    ranked = sorted(_contenders(runs), key=lambda contender: contender[1]["regret"].mean())
    rows = [[*labels, *reversed(score_cells(own))] for labels, own in ranked]
    return markdown(["Learner", "Belief", with_seeds("Regret", runs), "Late score"], rows)


def paired_table(runs: pd.DataFrame, contrasts: Sequence[tuple[str, str]]) -> str:
    """Return differences in late score on the same scenarios. A name is "learner + belief"."""
    shared = runs[~runs["private"]]
    scores = shared.assign(name=shared["learner"] + " + " + shared["belief"]).pivot(
        index=["system", "seed"], columns="name", values="late_score"
    )
    systems, rows = by_system(runs), []
    for first, second in contrasts:
        if first in scores and second in scores:
            gains = scores[first] - scores[second]
            rows.append([first, second, *(cell(gains.loc[s].dropna(), ".3f") for s in systems)])
    return markdown(["This", "minus this", *(with_seeds(*item) for item in systems.items())], rows)


def hidden_table(runs: pd.DataFrame) -> str:
    """Return the scores with known types, with inferred ones, and with a random guess."""
    rows = []
    for (system, learner, belief), group in runs.groupby(
        ["system", "learner", "belief"], sort=False
    ):
        known = group.loc[group["hidden"] == "", "late_score"].mean()
        for hidden, own in group.groupby("hidden", sort=False):
            inferring = ["", ""]
            if hidden:
                recovered = [series[-1] for series in own["types_recovered"]]
                ratio = own["late_score"].mean() / known
                inferring = [f"{ratio:.0%}" if ratio > 0 else "", cell(recovered)]
            labels = with_seeds(system, own), f"`{learner}`, `{belief}`", str(hidden or "known")
            rows.append([*labels, *score_cells(own), *inferring])
    header = ["Setup", "Learner, belief", "Types", "Late score", "Regret"]
    return markdown([*header, "Of the known types' score", "Types recovered"], rows)


def strong_table(runs: pd.DataFrame) -> str:
    """Return each type's percentage of the late reward, with and without a strong type."""
    rows = []
    for (setup, split), own in runs.groupby(["setup", "split"], sort=False):
        late = np.array([rewards[-LAST:].mean(axis=0) for rewards in own["type_rewards"]])
        parts = 100 * late / late.sum(axis=1, keepdims=True)
        cells = cell(late.sum(axis=1), ".0f"), *(cell(column, ".0f") for column in parts.T)
        rows.append([with_seeds(setup, own), str(split), *cells])
    types = (f"Type {kind}, %" for kind in range(late.shape[1]))
    return markdown(["Setup", "Split", "Reward an episode", *types], rows)


def disclosure_table(runs: pd.DataFrame) -> str:
    """Return the scores of private beliefs as a trusted party discloses more."""
    rows = []
    for (belief, private, k), own in runs.groupby(["belief", "private", "disclose"], sort=False):
        proposals = cell([series[-LAST:].mean() for series in own["proposals"]], ".0f")
        sharing = f"private, {k} disclosed" if private else "shared"
        rows.append([f"`{belief}`", sharing, *score_cells(own), proposals])
    header = ["Belief", "Sharing", with_seeds("Late score", runs), "Regret", "Proposals an episode"]
    return markdown(header, rows)


def stability_table(runs: pd.DataFrame) -> str:
    """Return how many last outcomes are stable, and what the deviations that were found gain."""
    rows = []
    for (learner, belief, private, k), own in runs.groupby(
        ["learner", "belief", "private", "disclose"], sort=False
    ):
        gains = 100 * np.stack(own["deviation"].tolist())
        sharing = f"private, {k} disclosed" if private else "shared"
        stable = f"{np.count_nonzero(gains[:, 0] == 0)} of {len(own)}"
        figures = (
            cell(own["late_score"]),
            stable,
            cell(gains[:, 0], ".1f"),
            cell(gains[:, 1], ".0f"),
        )
        rows.append([f"`{learner}`, `{belief}`", sharing, *figures])
    header = ["Learner, belief", "Sharing", with_seeds("Late score", runs), "Stable"]
    return markdown([*header, "Gain, % of the bound", "Gain, % of its earnings"], rows)


def baselines_table(runs: pd.DataFrame) -> str:
    """Return each planner's late score, and its difference from `lookahead` on each scenario."""
    systems = by_system(runs.assign(system=runs["setup"]))
    rows: dict[str, list[str]] = {}
    for all_own in systems.values():
        lookahead = all_own.query("learner == 'lookahead' and extra == ''")["late_score"].to_numpy()
        for (learner, extra), own in all_own.groupby(["learner", "extra"], sort=False):
            gaps = own["late_score"] - lookahead
            cells = [cell(own["late_score"]), cell(gaps) if gaps.any() else ""]
            rows.setdefault(f"`{learner}`" + ", no overlap" * bool(extra), []).extend(cells)
            if extra:
                ceilings = [series[-LAST:].mean() for series in own["ceiling"]]
                rows.setdefault("The bound with no overlap", []).extend([cell(ceilings), ""])
    headings = (text for item in systems.items() for text in (with_seeds(*item), "difference"))
    return markdown(["Late score", *headings], ([name, *cells] for name, cells in rows.items()))


def with_gat_table(runs: pd.DataFrame) -> str:
    """Return what DQN gains over Q-learning on the same scenarios, when both have the GAT."""
    dqn, q = (runs[runs["learner"] == name].set_index("seed") for name in ("dqn", "q"))
    reward = cell((dqn["reward"] - q["reward"]) / dqn["episodes"], ".1f")
    row = [with_seeds("A", runs), reward, cell(dqn["late_score"] - q["late_score"], ".3f")]
    return markdown(["DQN less Q, with GAT", "Reward an episode", "Late score"], [row])


def sparse_table(runs: pd.DataFrame) -> str:
    """Return the counterpart of the thesis's table 5.4, for its own network."""
    rows = []
    for system, all_own in by_system(runs).items():
        control = variant(all_own, "sparse-dqn", "no update")["reward"].to_numpy()
        for name in VARIANTS:
            own = variant(all_own, "sparse-dqn", name)
            gains = own["reward"] - control
            figures = cell(own["reward"], ",.0f"), cell(gains, ",.0f") if gains.any() else ""
            rows.append([with_seeds(system, own), name, *figures, score_cells(own)[0]])
    return markdown(["System", "Update", "Total reward", "Less no update", "Late score"], rows)
