"""The forms in which customers' journeys come: mappings, lists, frames, and rows of 0 and 1."""

import re
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Floats
from ...base.errors import GameError
from ...model.coalitions import items_of
from ...model.players import Players
from .frames import column_of, is_frame, observations

_OUTCOME = re.compile(r"conver|purchas|bought|outcome|^(sales?|orders?|label|target|y)$", re.I)


class Journeys(NamedTuple):
    """Each journey as text or as its channels, its conversions, and the players if known."""

    journeys: list[Any]
    counts: Any
    players: Players | None


def journeys_in(data: Any, path: Any, value: Any, players: Players | None) -> Journeys:
    """Read the arguments of `attribution`."""
    if is_frame(data):
        return _in_frame(data, path, value, players)
    if path is not None or value is not None:
        raise GameError("path= and value= name columns, so pass the whole frame with them")
    counts: Any
    if hasattr(data, "items") and not _is_column_of_journeys(data):
        journeys, counts = list(data.keys()), [count for _, count in items_of(data)]
    elif isinstance(data, str) or not np.iterable(data):
        raise GameError(f"expected a mapping, a frame or a list of journeys, not {data!r}")
    else:
        journeys = list(data)
        counts = np.ones(len(journeys))
    visits = _visits(journeys, players)
    if visits is None:
        return Journeys(journeys, counts, players)
    return _from_visits(visits, counts, players or Players(visits.shape[1]))


def _in_frame(frame: Any, path: Any, value: Any, players: Players | None) -> Journeys:
    headings = list(frame.columns)
    path = "path" if path is None and "path" in headings else path
    value = "conversions" if value is None and "conversions" in headings else value
    steps = path if isinstance(path, list) else [path]
    if value is None and path is not None and len(headings) > len(steps):
        value = "conversions"  # and it is missing, which is refused
    counts = np.ones(len(frame)) if value is None else column_of(frame, value, "value").to_numpy()
    if path is not None:
        columns = [column_of(frame, step, "path").tolist() for step in steps]
        journeys = list(zip(*columns, strict=True)) if steps is path else columns[0]
        return Journeys(journeys, counts, players)
    channels = players or Players(heading for heading in headings if heading != value)
    for channel in channels:
        cells = column_of(frame, channel, "players").dropna()
        if players is None and not cells.isin([0, 1]).all():
            raise GameError(
                f"the frame has no column 'path', and {channel!r} is no column of 0 and 1. Name "
                "the column of journeys, or a list with one for each step, with path=; that of "
                "conversions with value=; or a column for each channel with players="
            )
        if players is None and value is None and _OUTCOME.search(str(channel)):
            raise GameError(
                f"{channel!r} may hold the conversions: say so with value=, or else list the "
                "channels with players="
            )
    marks = frame[list(channels)].astype(object)
    visits = observations(marks.where(marks.notna(), 0), "the journeys").numbers
    return _from_visits(visits, counts, channels)


def _is_column_of_journeys(series: Any) -> bool:
    """Tell a Series of journeys from one of counts, indexed by journey."""
    if not hasattr(series, "iloc"):
        return False
    first = next(iter(series), None)
    names_channels = np.iterable(first) and any(map(str.isalpha, str(first)))  # "3" is a count
    return series.index.dtype.kind in "iu" or names_channels


def _visits(journeys: list[Any], players: Players | None) -> Floats | None:
    """Return the journeys as a matrix, if its columns are channels and not steps."""
    if all(isinstance(journey, str) and re.fullmatch("[01]{3,}", journey) for journey in journeys):
        journeys = [list(map(int, journey)) for journey in journeys]
    first = journeys[0] if journeys else None
    if not isinstance(first, list | tuple | np.ndarray):
        return None
    if not all(isinstance(cell, Real | np.bool_) for cell in first):
        return None
    try:
        given = np.array(journeys)
        rows = given.astype(np.float64).reshape(given.shape[0], given.shape[1])
    except (TypeError, ValueError, IndexError):
        return None
    width, entries = rows.shape[1], set(np.unique(rows[~np.isnan(rows)]).tolist())
    is_binary = entries <= ({1} if np.isnan(rows).any() else {0, 1})
    is_plain = given.dtype == np.bool_ or (is_binary and width > 2)  # two may be channels 0 and 1
    if players is not None:
        is_meant = is_plain or entries.isdisjoint(players)
        if is_plain and width != len(players):
            raise GameError(f"players= names {len(players)} channels, for rows of {width} entries")
        return np.nan_to_num(rows) if is_meant and width == len(players) else None
    if not is_plain and 0 in entries and (width > 2 or (is_binary and width == 2)):
        raise GameError(
            "these rows of numbers may list channels, or count the visits to each channel. Give "
            "players=: the channels' numbers for the first, or a name for each column"
        )
    return np.nan_to_num(rows) if is_plain else None


def _from_visits(visits: Floats, counts: Any, channels: Players) -> Journeys:
    """Turn rows with a column for each channel into journeys. Those of no visit and no sale go."""
    if (visits < 0).any():
        raise GameError(f"a number of visits cannot be negative, and one is {visits.min():g}")
    kept = [k for k, seen in enumerate(visits.sum(axis=1) > 0) if seen or counts[k] != 0]
    journeys = [tuple(compress(channels, row)) for row in visits[kept].tolist()]
    return Journeys(journeys, [counts[k] for k in kept], channels)
