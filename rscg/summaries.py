"""Reducing the frame that `experiment` returns."""

import pandas as pd

import cgt

_COLUMNS = ["strategy", "w", "pair", "step", "instant_regret", "cumulative_regret", "mae"]


def _require_experiment(frame: pd.DataFrame) -> None:
    if not isinstance(frame, pd.DataFrame) or not set(_COLUMNS) <= set(frame) or frame.empty:
        raise cgt.GameError(
            f"expected rows of rscg.experiment's frame, with the columns {', '.join(_COLUMNS)}"
        )


def summarize(frame: pd.DataFrame) -> pd.DataFrame:
    """Reduce an experiment to a row for each strategy and mixture.

    ``regret`` is the mean over the pairs of the final cumulative regret, and ``regret_se`` its
    standard error, which is infinite for a single pair. ``mae_start`` and ``mae_end`` are the
    mean errors at the first step and the last.

    Examples
    --------
    >>> import rscg
    >>> frame = rscg.experiment({"alone": rscg.Singletons()}, w=[0, 1], pairs=5, steps=10)
    >>> list(summarize(frame))
    ['strategy', 'w', 'regret', 'regret_se', 'mae_start', 'mae_end']
    """
    _require_experiment(frame)
    spans = frame.groupby(["strategy", "w"], observed=True).step.agg(["min", "max"])
    if len(spans.drop_duplicates()) > 1:
        raise cgt.GameError(
            "the runs cover different steps, so their regrets cannot be compared: keep the steps "
            f"that all share, as frame[frame.step.between({spans['min'].max()}, "
            f"{spans['max'].min()})]"
        )
    first, last = (
        frame[frame.step == step].groupby(["strategy", "w"], observed=True)
        for step in (frame.step.min(), frame.step.max())
    )
    columns = {
        "regret": last.cumulative_regret.mean(),
        "regret_se": last.cumulative_regret.sem().fillna(float("inf")),
        "mae_start": first.mae.mean(),
        "mae_end": last.mae.mean(),
    }
    return pd.DataFrame(columns).reset_index()


def step_means(frame: pd.DataFrame) -> pd.DataFrame:
    """Average an experiment over its pairs."""
    _require_experiment(frame)
    return (
        frame.groupby(["strategy", "w", "step"], observed=True)[_COLUMNS[4:]].mean().reset_index()
    )


def relative_efficiency(frame: pd.DataFrame, *, baseline: str = "epsilon-greedy") -> pd.DataFrame:
    """Return the share of a baseline's mean regret that each other strategy avoids.

    That is ``(baseline - strategy) / baseline``, with a row for each mixture.

    Examples
    --------
    >>> import rscg
    >>> twins = {"one": rscg.Singletons(), "other": rscg.Singletons()}
    >>> frame = rscg.experiment(twins, w=[0, 1], pairs=5, steps=10)
    >>> relative_efficiency(frame, baseline="one")["other"].tolist()
    [0.0, 0.0]
    """
    regret = summarize(frame).pivot(index="w", columns="strategy", values="regret")
    if baseline not in regret:
        raise cgt.GameError(f"baseline must be one of {list(regret)}, not {baseline!r}")
    if (regret[baseline] == 0).any():
        raise cgt.UndefinedError(f"{baseline!r} has no regret to avoid: name another baseline")
    return 1 - regret.drop(columns=baseline).div(regret[baseline], axis=0)
