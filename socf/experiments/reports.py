"""The experiments, from the runs to the files."""

import os
from collections.abc import Collection, Mapping
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from cgt import GameError, replace_atomically
from cgt.base import require_choice, require_count

from . import figures, grids, tables, thesis_tables
from .trials import Trial, run_trials

Systems = str | Collection[str] | Mapping[str, int] | None

_SUMMARY = [
    "system",
    *Trial._fields,
    "reward",
    "score",
    "late_score",
    "correlation",
    "cpu",
    "regret",
]
_STUDY_TABLES = {
    "hidden": tables.hidden_table,
    "strong": tables.strong_table,
    "disclosure": tables.disclosure_table,
    "stability": tables.stability_table,
    "baselines": tables.baselines_table,
    "with-gat": tables.with_gat_table,
    "sparse": tables.sparse_table,
}
_CONTRASTS = [
    ("planner + thompson", "planner + frozen"),
    ("lookahead + thompson", "lookahead + frozen"),
    ("lookahead + thompson", "dqn + gat"),
    ("lookahead + thompson", "planner + thompson"),
    ("dqn + gat", "planner + thompson"),
    ("double-dqn + none", "dqn + none"),
    ("bootstrapped-dqn + none", "dqn + none"),
    ("planner + gat", "planner + thompson"),
    ("planner + gat-messages", "planner + gat"),
    ("planner + sage", "planner + thompson"),
    ("planner + hypergraph", "planner + thompson"),
    ("lookahead + hypergraph", "lookahead + thompson"),
    ("lookahead + hypergraph", "lookahead + thompson-triples"),
]


def reproduce(
    out: str | os.PathLike[str],
    *,
    seeds: int | None = None,
    episodes: int = 100,
    systems: Systems = None,
    n_jobs: int | None = None,
    trust_saved: bool = False,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run the thesis's experiments, write their tables and figures, and return a row for each run.

    The thesis's variants and our controls are run with and without the coordination cost.

    Parameters
    ----------
    out
        The folder for the results. The same call resumes from the runs that it already holds.
    seeds, episodes
        Each variant is run on the seeds 0 to ``seeds - 1``, for this many episodes. The default
        is 5 seeds.
    systems
        Some of ``"A"``, ``"B"``, ``"A-flat"`` (the flat learners) and ``"A-thesis"`` (the thesis
        preset); by default all. A dict gives each its own number of seeds.
    n_jobs, trust_saved, progress
        As in `cgt.sweeps.run_sweep`.

    Examples
    --------
    >>> import socf
    >>> runs = socf.reproduce("results", systems=["A"])  # doctest: +SKIP
    """
    folder = Path(out)
    runs = _run(grids.THESIS, folder, seeds, episodes, systems, n_jobs, trust_saved, progress)
    _write(folder / "tables.md", thesis_tables.thesis_tables(runs))
    _write(folder / "scores.md", thesis_tables.score_tables(runs))
    _write(folder / "claims.md", thesis_tables.claim_tables(runs))
    _write(folder / "doc.png", figures.learned_doc(runs))
    for system, own in runs.groupby("system"):
        for measure in figures.MEASURES:
            _write(folder / f"{system}-{measure}.png", figures.variant_curves(own, measure))
    return runs


def compare(
    out: str | os.PathLike[str],
    *,
    seeds: int | None = None,
    episodes: int = 100,
    systems: Systems = None,
    n_jobs: int | None = None,
    trust_saved: bool = False,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Compare the learners and beliefs, write the tables, and return a row for each run.

    The `systems` are the setups ``"A"``, ``"B"``, ``"synergy"``, ``"C"`` and ``"open"``, at
    coordination cost 0.45. ``"A-basic"`` is a few rows of A that need no torch, and is run only
    when named. The other parameters are those of `reproduce`.

    Examples
    --------
    >>> import socf
    >>> runs = socf.compare("results", systems=["synergy"])  # doctest: +SKIP
    """
    folder = Path(out)
    if systems is None:
        systems = [name for name in grids.COMPARISON if name != "A-basic"]
    runs = _run(grids.COMPARISON, folder, seeds, episodes, systems, n_jobs, trust_saved, progress)
    _write(folder / "comparison.md", tables.comparison_table(runs))
    _write(folder / "differences.md", tables.paired_table(runs, _CONTRASTS))
    _write(folder / "comparison.png", figures.comparison_curves(runs))
    if len(changing := runs[runs["system"] == "open"]):
        _write(folder / "open.md", tables.ranking_table(changing))
    return runs


def study(
    out: str | os.PathLike[str],
    *,
    seeds: int | None = None,
    episodes: int = 100,
    systems: Systems = None,
    n_jobs: int | None = None,
    trust_saved: bool = False,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run the smaller studies, write the tables, and return a row for each run.

    The `systems` are ``"hidden-A"`` and ``"hidden-B"`` (hidden types), ``"strong"`` (a strong
    type), ``"disclosure"`` and ``"stability"`` (a trusted party that informs private beliefs),
    ``"baselines-A"``, ``"baselines-B"`` and ``"baselines-open"`` (transfers, and no overlap),
    ``"with-gat"`` (DQN against Q-learning), and ``"sparse-flat"`` and ``"sparse-thesis"`` (the
    thesis's DQN on setup B, under our rules and under the preset). The other parameters are those
    of `reproduce`.

    Examples
    --------
    >>> import socf
    >>> runs = socf.study("results", systems=["strong"])  # doctest: +SKIP
    """
    folder = Path(out)
    runs = _run(grids.STUDIES, folder, seeds, episodes, systems, n_jobs, trust_saved, progress)
    parts = []
    for topic, table in _STUDY_TABLES.items():
        if len(own := runs[runs["system"].str.startswith(topic)]):
            parts.append(table(own))
            _write(folder / f"{topic}.md", parts[-1])
            if topic == "hidden":
                _write(folder / "hidden.png", figures.recovery_curves(own))
    _write(folder / "study.md", "\n".join(parts))
    return runs


def _run(
    grid: grids.Grid,
    folder: Path,
    seeds: int | None,
    episodes: int,
    systems: Systems,
    n_jobs: int | None,
    trust_saved: bool,
    progress: bool | None,
) -> pd.DataFrame:
    require_count("episodes", episodes)
    names = grid if systems is None else [systems] if isinstance(systems, str) else systems
    counts: Mapping[str, int] = dict.fromkeys(names, 5 if seeds is None else seeds)
    if isinstance(systems, Mapping):
        if seeds is not None:
            raise GameError("systems gives each system its seeds. Leave out seeds=.")
        counts = systems
    if not counts:
        raise GameError(f"systems is empty. Name some of {list(grid)}, or give None for all.")
    for name, count in counts.items():
        require_choice("A system", name, grid)
        require_count("seeds", count, 2)
    if folder.is_dir() and any(folder.iterdir()) and not any(folder.glob("runs/*/manifest.json")):
        raise GameError(f"{folder} holds other files. Name a new or empty folder.")
    run = partial(run_trials, n_jobs=n_jobs, trust_saved=trust_saved, progress=progress)
    frames = []
    for system in filter(counts.__contains__, grid):
        for name, variants in grid[system].items():
            trials = [
                variant._replace(seed=seed, episodes=episodes)
                for variant, seed in product(variants, range(counts[system]))
            ]
            frames.append(run(trials, out=folder / "runs" / name).assign(system=system))
    runs = pd.concat(frames, ignore_index=True)
    _write(folder / "runs.csv", runs[_SUMMARY].to_csv(index=False, lineterminator="\n"))
    return runs


def _write(path: Path, content: str | Figure) -> None:
    with replace_atomically(path) as temporary:
        if isinstance(content, str):
            temporary.write_text(content, encoding="utf-8")
        else:
            content.savefig(temporary, dpi=100)
