"""Turning users' tables, in which types have names, into the arguments of a `Scenario`."""

from typing import Any

import numpy as np
import pandas as pd

from cgt import GameError, Players

from . import labels


def problem_arguments(
    agents: pd.DataFrame, contributions: Any, quotas: Any, rewards: pd.DataFrame
) -> dict[str, Any]:
    """Do the work of `Problem.from_frames`. The constructor aligns what is still labelled."""
    _require_frames(agents=agents, pair_rewards=rewards)
    contributions, quotas = _series("contributions", contributions), _series("quotas", quotas)
    types = labels.names("type_names", None, len(contributions), contributions)
    kinds = _column(agents, "type")
    if unknown := [kind for kind in kinds if kind not in types]:
        raise GameError(
            f"An agent has the type {unknown[0]!r}, but contributions lists only {list(types)}."
        )
    terms = [labels.term_of(label, types) for label in rewards.columns]
    is_triple = np.array([len(term) == 3 for term in terms], bool)
    arguments = {
        "types": kinds.astype(object).map(types.positions),
        "resources": _column(agents, "resources"),
        "contributions": contributions,
        "quotas": quotas,
        "pair_rewards": rewards.loc[:, ~is_triple],
        "type_names": types,
    }
    if is_triple.any():
        arguments["triples"] = [term for term in terms if len(term) == 3]
        arguments["triple_rewards"] = rewards.loc[:, is_triple]
    return arguments


def truth_arguments(true_doc: pd.DataFrame, triple_doc: Any, types: Players) -> dict[str, Any]:
    """Return what a `Scenario` has beyond its problem."""
    _require_frames(true_doc=true_doc)
    arguments: dict[str, Any] = {"true_doc": _both_triangles(true_doc, types)}
    if triple_doc is not None:
        arguments["triple_doc"] = _series("triple_doc", triple_doc)
    return arguments


def _require_frames(**frames: object) -> None:
    for name, frame in frames.items():
        if not isinstance(frame, pd.DataFrame):
            raise GameError(f"{name} is a {type(frame).__name__}. Give a pandas DataFrame.")


def _series(name: str, values: Any) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if not isinstance(values, pd.Series | dict):
        raise GameError(
            f"{name} is a {type(values).__name__}. Give a dict or a Series, with a number a label."
        )
    return pd.Series(values)


def _column(agents: pd.DataFrame, wanted: str) -> pd.Series:
    found = [column for column in agents.columns if str(column).strip().lower() == wanted]
    if len(found) != 1:
        raise GameError(f"agents needs one column {wanted!r}, and has {list(agents.columns)}.")
    return agents[found[0]]


def _both_triangles(true_doc: pd.DataFrame, types: Players) -> np.ndarray:
    """Fill each empty cell from its mirror image, and the diagonal with zeros."""
    ordered = labels.aligned("true_doc", true_doc, types, types)
    if ordered.shape != (len(types),) * 2:
        raise GameError(f"true_doc needs a row and a column for each of the types {list(types)}.")
    cells = ordered.to_numpy(object)
    matrix = np.where(pd.isna(cells), cells.T, cells)
    np.fill_diagonal(matrix, 0)
    if len(empty := np.argwhere(pd.isna(matrix))):
        first, second = (types[kind] for kind in empty[0])
        raise GameError(f"true_doc has no value for {first!r} with {second!r}. Add one.")
    return matrix
