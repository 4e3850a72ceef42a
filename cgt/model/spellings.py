"""Catching a misspelt name before it becomes one more player."""

import re
import unicodedata
from collections.abc import Sequence, Set
from difflib import get_close_matches

from ..base.errors import GameError
from .coalitions import Player

_MAX_COMPARISONS = 200_000  # of names, letter by letter
_ALIKE = 0.75


def require_one_spelling(
    players: Sequence[Player], odd: Set[Player], advice: str, *, only_odd: bool = False
) -> None:
    """Refuse names that differ only in type, case, spaces, accents or leading zeros.

    An `odd` name, which the input uses in an unusual way, is also refused if a slip of the pen
    would turn another into it. With `only_odd`, the others are all trusted. Numbered names are
    alike by design, and so are texts that all come in pairs, as a and A.
    """
    if not any(isinstance(player, str) for player in players):
        return
    spellings: dict[str, list[Player]] = {}
    for player in players:
        text = unicodedata.normalize("NFKD", str(player)).casefold().removesuffix(".0")
        plain = re.sub(r"[\s\u0300-\u036f]|(?<![\d.])0+(?=\d)", "", text)
        spellings.setdefault(plain, []).append(player)
    alike = [names for names in spellings.values() if len(names) > 1]
    if len(alike) == len(spellings) and all(isinstance(player, str) for player in players):
        return
    alike = [names for names in alike if not (only_odd and odd.isdisjoint(names))]
    if len(odd) * len(players) <= _MAX_COMPARISONS:
        alike += [
            [spellings[other][0], names[0]]
            for text, names in spellings.items()
            if names[0] in odd
            for other in get_close_matches(text, spellings, cutoff=_ALIKE)
            if re.sub(r"\d", "", other) != re.sub(r"\d", "", text)
        ]
    if alike:
        raise GameError(
            f"{alike[0][0]!r} and {alike[0][1]!r} look like two spellings of one player: mend the "
            f"name or, if they are two players, {advice}"
        )
