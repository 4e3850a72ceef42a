"""A game's coalitions one by one, with worths in a form that loses no digit when it is written."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Bools, require_table
from ..base.bitmasks import BATCH_HEIGHT, rows_of
from ..base.numbers import as_fraction
from .capabilities import ask
from .coalitions import Order, masks_in_order

if TYPE_CHECKING:
    from .game import Game

Written = int | float | str


def written_entries(game: Game, order: Order = "size") -> Iterator[tuple[list[bool], Written]]:
    """Yield each non-empty coalition that can form, and its worth. A list is always by size."""
    source, batches = coalition_batches(game, order)
    evaluate = source.evaluate if game.capabilities.accuracy else source.evaluate_exact
    for rows in batches:
        worths = np.asarray(evaluate(rows), dtype=object).tolist()
        yield from zip(rows.tolist(), map(written, worths), strict=True)


def coalition_batches(game: Game, order: Order) -> tuple[Game, Iterator[Bools]]:
    """Return a game that looks the worths up, and the non-empty coalitions that can form."""
    if (listing := ask(game.capabilities.listed)) is not None:
        listed = listing.coalitions  # the singletons lead, and so give the players' order
        by_size = np.lexsort((listed.members[listed.starts[:-1]], listed.sizes))
        return game, listed.take(by_size).batches(BATCH_HEIGHT)
    require_table(game.n, bytes_each=32, advice="A .json file keeps a structured game compact.")
    parts = np.array_split(masks_in_order(game.n, order)[1:], 1 + 2**game.n // BATCH_HEIGHT)
    return game.as_table(), (rows_of(masks, game.n) for masks in parts)


def written(worth: Any) -> Written:
    """Return a worth as an integer or a float where that is exact, and otherwise as text."""
    if type(worth) is float:
        return int(worth) if worth.is_integer() and abs(worth) < 2**53 else worth
    exact = as_fraction(worth)
    if exact.denominator == 1:
        return exact.numerator
    if as_fraction(float(exact)) == exact:
        return float(exact)
    return str(worth).strip() if isinstance(worth, str | Decimal) else str(exact)
