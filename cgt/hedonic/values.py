"""Reading what each player gets from each other: matrices, mappings, graphs and surveys."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from typing import Any
from unicodedata import is_normalized

import numpy as np

from ..base.arrays import Array, Floats, require_memory
from ..base.errors import GameError, UnknownPlayerError
from ..base.numbers import as_array, as_floats
from ..engine.partitions.links import Links
from ..model.coalitions import Player, in_order
from ..model.players import Players
from ..model.spellings import require_one_spelling

Labels = int | Iterable[Player] | None
Scores = Sequence[tuple[Player, Player, Any]]  # who, whom and score

_SURVEY = ["who", "whom", "score"]
_MOST_NAMED = 20  # unknown names in one message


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
        headings = [str(heading).strip().lower() for heading in values.columns]
        if all(headings.count(heading) == 1 for heading in _SURVEY):
            return _from_survey(values.iloc[:, list(map(headings.index, _SURVEY))], players)
        players, values = _from_grid(values, players)
    if isinstance(values, str | PathLike):
        raise GameError(f"values takes no file name: pass pandas.read_csv({str(values)!r})")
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


def _from_survey(frame: Any, players: Labels) -> tuple[Players, Links]:
    is_blank = frame.isna() | frame.astype(str).apply(lambda column: column.str.strip() == "")
    cells = frame.astype(object).where(~is_blank, None).to_numpy()
    is_own = (cells[:, 0] == cells[:, 1]) & (cells[:, 2] != 0)
    for rows, fault in [
        (is_blank.any(axis=1), "has a blank cell: fill it in, or leave the row out"),
        (is_own, "has a player who names themself: mend the name, or leave the row out"),
        (
            frame.iloc[:, :2].duplicated(),
            "scores a pair again: its player named someone twice, or answered twice. Keep one row",
        ),
    ]:
        if rows.any():
            raise GameError(f"the row {frame[rows].to_numpy()[0].tolist()} {fault}")
    who, whom, scores = (frame.iloc[:, k].tolist() for k in range(3))
    triples = list(zip(who, whom, scores, strict=True))
    return _from_scores(triples, dict.fromkeys(who), players, set(who) - set(whom))


def _from_grid(frame: Any, given: Labels) -> tuple[Players, Array]:
    names = list(frame.index if given is None else Players(given))
    frame = frame.rename(columns={str(p): p for p in names})  # a file's header is read as text
    headings, is_counted = set(frame.columns), list(frame.index) == list(range(len(frame)))
    if headings.isdisjoint(frame.index) or (is_counted and headings != set(frame.index)):
        raise GameError(
            f"cannot tell who scores whom from the columns {list(frame.columns[:5])}. Give a row "
            "for each pair, and name the columns who, whom and score. Or give a row and a column "
            "for each player, and put the names in the index, as with index_col=0"
        )
    players = Players(names)
    if given is not None:
        _require_known([*frame.index, *frame.columns], players, given)
    for axis, found in (("row", frame.index), ("column", frame.columns)):
        if absent := in_order({*players, *frame.columns} - set(Players(found))):
            raise GameError(
                f"the frame has no {axis} for {', '.join(map(_spelt, absent[:_MOST_NAMED]))}: "
                f"mend the name or, if no scores were given, add a {axis} of zeros"
            )
    frame = frame.reindex(index=list(players), columns=list(players))
    for i, j in np.argwhere(frame.isna() & ~np.eye(len(players), dtype=bool))[:1]:
        raise GameError(f"{_pair_name(players[i], players[j])} is blank: fill it in, or fillna(0)")
    return players, np.where(frame.isna(), 0, frame.to_numpy())


def _from_scores(
    scores: Scores, named: Iterable[Player], given: Labels, one_sided: Iterable[Player]
) -> tuple[Players, Links]:
    players = Players(list(named) if given is None else given)
    if given is None:
        require_one_spelling(players, set(one_sided), "list them all in players=")
    _require_known(names := [score[k] for k in (0, 1) for score in scores], players, given)
    who, whom = np.array(list(map(players.position, names)), np.int64).reshape(2, -1)
    numbers = np.fromiter((score for *_, score in scores), object)
    floats = as_floats(numbers, lambda k: _pair_name(*scores[k][:2]))
    return players, Links.of(len(players), who, whom, floats)


def _require_known(names: list[Player], players: Players, given: Labels) -> None:
    """Name all the unknown players at once, each with the player that it is most like."""
    if unknown := [name for name in dict.fromkeys(names) if name not in players.positions]:
        known, shown = {str(p).casefold(): p for p in players[:10_000]}, []
        for name in unknown[:_MOST_NAMED]:
            close = get_close_matches(str(name).casefold().strip(), known, 1)
            shown.append(_spelt(name) + (f" (is it {_spelt(known[close[0]])}?)" if close else ""))
        everyone = "list all the players in players=, also those who gave no scores"
        raise UnknownPlayerError(
            f"unknown player {', '.join(shown)}{', ...' * (len(unknown) > _MOST_NAMED)}: mend or "
            f"drop each name, or {everyone if given is None else 'add it to players='}"
        )


def _spelt(name: Player) -> str:
    return repr(name) if is_normalized("NFC", str(name)) else f"{name!a} with a separate accent"


def _pair_name(i: Player, j: Player) -> str:
    return f"what player {i!r} gets from {j!r}"
