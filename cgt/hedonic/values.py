"""Reading what each player gets from each other: matrices, mappings, graphs and surveys."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats, require_memory
from ..base.errors import GameError
from ..base.numbers import as_array, as_floats
from ..engine.partitions.links import Links
from ..model.coalitions import Player, in_order
from ..model.players import Players
from ..model.spellings import require_one_spelling

Labels = int | Iterable[Player] | None
Scores = Sequence[tuple[Player, Player, Any]]  # who, whom and score

_SURVEY = ["who", "whom", "score"]


def read_values(values: Any, players: Labels, weight: str | None) -> tuple[Players, Floats | Links]:
    """Return the players and their values, which are dense only if they were given so."""
    if hasattr(values, "is_directed"):
        from ..games.tools.graphs import weighted_edges

        edges = weighted_edges(values, weight)
        back = [] if values.is_directed() else [(j, i, value) for i, j, value in edges if i != j]
        return _from_scores(edges + back, values, players, ())
    if weight != "weight":
        raise GameError("weight= names an attribute of a graph's edges: leave it out")
    if isinstance(values, Mapping):
        if not all(hasattr(row, "items") for row in values.values()):
            raise GameError("values must map each player to a mapping, as {'A': {'B': 2}}")
        scores = [(i, j, value) for i, row in values.items() for j, value in row.items()]
        rated = dict.fromkeys(j for _, j, _ in scores)
        return _from_scores(scores, {**values, **rated}, players, rated.keys() - values.keys())
    if hasattr(values, "columns"):
        if (survey := _survey_columns(values)) is not None:
            return _from_survey(survey, players)
        players = Players(values.index if players is None else players)
        values = _from_frame(values, players)
    matrix: Any = values.tocoo() if hasattr(values, "tocoo") else as_array(values)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise GameError(f"values must be a square matrix, not of shape {matrix.shape}")
    labels = Players(matrix.shape[0] if players is None else players)
    if len(labels) != (n := matrix.shape[0]):
        raise GameError(f"values has {n} rows, and there are {len(labels)} players")
    if hasattr(matrix, "tocoo"):
        who, whom = matrix.row, matrix.col
        floats = as_floats(matrix.data, lambda k: _pair_name(labels[who[k]], labels[whom[k]]))
        return labels, Links.of(n, who, whom, floats)
    require_memory(8 * n * n, f"the matrix of the values of {n:,} players")
    return labels, as_floats(matrix, lambda k: _pair_name(labels[k // n], labels[k % n]))


def _survey_columns(frame: Any) -> Any:
    """Return the columns who, whom and score, or None if the frame has a column for each player."""
    headings = [str(heading).strip().lower() for heading in frame.columns]
    if set(_SURVEY) <= set(headings):
        return frame.iloc[:, list(map(headings.index, _SURVEY))]
    if len(headings) != 3:
        return None
    names = map(str, [*frame.index, *frame.iloc[:, 0]])
    return frame if set(map(str, frame.columns)).isdisjoint(names) else None


def _from_survey(frame: Any, players: Labels) -> tuple[Players, Links]:
    frame = frame.drop_duplicates()
    names = frame.iloc[:, :2]
    for rows, fault in [
        (frame.isna().any(axis=1), "has a blank cell: fill it in, or leave it out with dropna()"),
        (names.duplicated(), "scores a pair again, and differently: keep one of the two rows"),
    ]:
        if rows.any():
            raise GameError(f"the row {frame[rows].to_numpy()[0].tolist()} {fault}")
    who, whom, scores = (frame.iloc[:, k].tolist() for k in range(3))
    triples = list(zip(who, whom, scores, strict=True))
    return _from_scores(triples, dict.fromkeys(who + whom), players, set(who) ^ set(whom))


def _from_frame(frame: Any, players: Players) -> Array:
    frame = frame.rename(columns={str(p): p for p in players})  # a file's header is read as text
    for axis, found in (("row", frame.index), ("column", frame.columns)):
        if odd := set(Players(found)) ^ set(players):
            raise GameError(
                f"a frame needs one row and one column for each player, and its {axis}s do not "
                f"match at {in_order(odd)[0]!r}: put the names in the index, as with index_col=0. "
                "Or give a row for each pair, with the columns who, whom and score"
            )
    frame = frame.reindex(index=list(players), columns=list(players))
    return np.where(frame.isna() & np.eye(len(players), dtype=bool), 0, frame.to_numpy())


def _from_scores(
    scores: Scores, named: Iterable[Player], given: Labels, one_sided: Iterable[Player]
) -> tuple[Players, Links]:
    players = Players(list(named) if given is None else given)
    if given is None:
        require_one_spelling(players, set(one_sided), "list them all in players=")
    who, whom = (np.array([players.position(s[k]) for s in scores], np.int64) for k in (0, 1))
    numbers = np.fromiter((score for *_, score in scores), object)
    floats = as_floats(numbers, lambda k: _pair_name(*scores[k][:2]))
    return players, Links.of(len(players), who, whom, floats)


def _pair_name(i: Player, j: Player) -> str:
    return f"what player {i!r} gets from {j!r}"
