"""Attribution: the credit that marketing channels get for the journeys that end in a sale."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats
from ..base.errors import GameError
from ..model.capabilities import Recipe
from ..model.coalitions import Player, in_order, is_missing
from ..model.players import Players
from .contribution_nets import ContributionNet
from .tools.family import Amounts
from .tools.journeys import journeys_in

_OTHER_SEPARATOR = re.compile(r"[,;|→»]|^\[|[-=]$")  # also a printed list, and the rest of ->
_PADDING = -1
_PIECE_OF_A_LIST = re.compile(r"^[\[(]['\"]|['\"][])]$")


def attribution(
    conversions: Any,
    *,
    path: Any = None,
    value: Any = None,
    separator: str | None = None,
    players: Iterable[Player] | None = None,
) -> "AttributionGame":
    """Build the game that shares the credit for conversions among marketing channels.

    A journey is the list of channels that a customer met. A coalition of channels is worth the
    conversions of all journeys that use only its channels. The order within a journey, and repeats,
    do not matter.

    The conversions of the journeys with exactly the channels S are the Harsanyi dividend of S, so
    the Shapley value splits them equally among those channels. Neither it nor the Banzhaf value
    needs a table of all coalitions, so there may be any number of channels.

    Parameters
    ----------
    conversions
        A mapping or Series from journeys to their conversions (or revenue), a data frame with a
        row for each journey, or a list of journeys that each converted once. A journey is a tuple
        of channels, which may be padded with missing values; or text such as
        ``"mail > search > mail"``; or a row of 0 and 1, with a column for each channel.
    path, value
        A frame's columns of journeys and of conversions: by default ``"path"`` and
        ``"conversions"``. `path` may be a list, with a column for each step. In a frame of
        journeys alone, each row counts once.
    separator
        What stands between the channels in text: ``">"`` unless given.
    players
        The channels. By default, those in the journeys, sorted. For rows of 0 and 1, or of numbers
        of visits, they label a matrix's columns, or choose a frame's.

    References
    ----------
    :cite:t:`Zhao2018`.

    Examples
    --------
    >>> import cgt
    >>> game = attribution({"mail > search > mail": 6, "search": 4, ("search", "mail"): 2})
    >>> game(["search"]), cgt.shapley_value(game).to_dict()
    (4.0, {'mail': 4.0, 'search': 8.0})
    """
    if separator is not None and not (isinstance(separator, str) and separator):
        raise GameError(f"separator must be text, such as '>', not {separator!r}")
    players = None if players is None else Players(players)
    journeys, counts, players = journeys_in(conversions, path, value, players)
    amounts = Amounts(counts, lambda k: f"the conversions of journey {journeys[k]!r}")
    if not journeys or amounts.floats.ndim != 1:
        raise GameError("give at least one journey, and one number of conversions for each")
    if separator is not None and not any(isinstance(journey, str) for journey in journeys):
        raise GameError("separator= splits text, and no journey is text: leave it out")
    channels, sets, set_of = _channel_sets(journeys, separator)
    if players is None:
        _require_plain_names(channels, separator or ">")
    if amounts.given is amounts.floats:
        whole, denominator = amounts.scaled
        totals: Array = np.bincount(set_of, whole) / denominator
    else:
        totals = np.zeros(len(sets), dtype=object)
        np.add.at(totals, set_of, amounts.values(exact=True))
    return AttributionGame(channels, sets, totals, players)


class AttributionGame(ContributionNet):
    """The game that `attribution` builds: one rule for each set of channels, given by position."""

    def __init__(
        self,
        channels: list[Player],
        sets: list[tuple[int, ...]],
        totals: Array,
        players: Iterable[Player] | None,
    ) -> None:
        # The rules are filled in as whole arrays, because there may be millions.
        super().__init__((), players=in_order(set(channels)) if players is None else players)
        positions = np.array([self.players.position(channel) for channel in channels])
        sizes = np.fromiter(map(len, sets), np.int64, len(sets))
        self._amounts = Amounts(totals, "the conversions")
        self._starts = np.append(0, np.cumsum(sizes))
        self._rule = np.repeat(np.arange(len(sets)), sizes)
        named = positions[np.fromiter(chain.from_iterable(sets), np.int64, len(self._rule))]
        self._named = np.sort(self._rule * self.n + named) % self.n
        self._present = np.ones(len(named), dtype=np.bool_)

    def recipe(self) -> Recipe:
        """Name the builder and the arguments that rebuild this game."""
        rules = super().recipe()[1]["rules"]
        conversions = {tuple(channels): count for channels, _, count in rules}
        return "attribution", {"conversions": conversions, "players": self.players}

    def _table(self, amounts: Floats) -> Floats:
        table = np.zeros(1 << self.n)
        table[np.add.reduceat(1 << self._named, self._starts[:-1])] = amounts
        for i in range(self.n):
            pairs = table.reshape(-1, 2, 1 << i)
            pairs[:, 1] += pairs[:, 0]
        return table


def _require_plain_names(channels: list[Any], separator: str) -> None:
    """Refuse channels that show that the journeys were not split as they were meant."""
    if padding := [channel for channel in channels if channel in ("nan", "None", "<NA>")]:
        raise GameError(
            f"{padding[0]!r} may be a missing value that became text: drop those from the "
            "journeys. If it is a channel, list all with players="
        )
    texts = [channel for channel in channels if isinstance(channel, str)]
    odd = [t for t in texts if separator in t or t != t.strip() or _PIECE_OF_A_LIST.search(t)]
    if texts:  # a number among names is the count of a (journey, count) pair
        odd += [channel for channel in channels if not isinstance(channel, str)]
    if odd:
        raise GameError(
            f"{odd[0]!r} may not be one channel. Give each journey as text or as a tuple of bare "
            "names, and counts in a mapping or a frame. If it is a channel, list all with players="
        )


def _channel_sets(
    journeys: list[Any], separator: str | None
) -> tuple[list[Player], list[tuple[int, ...]], list[int]]:
    """Return the channels, the distinct sets of them by position, and each journey's set."""
    channels: dict[Player, int] = {}
    sets: dict[tuple[int, ...], int] = {}

    @cache
    def position(channel: Any) -> int:
        return _PADDING if is_missing(channel) else channels.setdefault(channel, len(channels))

    @cache
    def position_of_text(text: str) -> int:
        if separator is None and _OTHER_SEPARATOR.search(text):
            raise GameError(
                f"{text.strip()!r} may not be one channel: say what stands between channels, as in "
                "separator=',' or separator='->', or pass separator='>' if it is one"
            )
        if not text.strip():
            raise ValueError
        return position(text.strip())

    set_of = []
    for row, journey in enumerate(journeys):
        try:
            if isinstance(journey, str):
                members = set(map(position_of_text, journey.split(separator or ">")))
            elif isinstance(journey, Mapping):
                raise TypeError
            else:
                members = set(map(position, journey)) - {_PADDING}
            if not members:
                raise ValueError
        except GameError:
            raise
        except (TypeError, ValueError):
            raise GameError(
                f"journey {row} is {journey!r}: each must be text or a tuple, with at least one "
                "channel and no blank one"
            ) from None
        set_of.append(sets.setdefault(tuple(sorted(members)), len(sets)))
    return list(channels), list(sets), set_of
