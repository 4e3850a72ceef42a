"""The core, or an epsilon-core, as a polytope."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, require_table
from ..base.bitmasks import rows_of
from ..base.tolerances import ROUNDING
from ..engine.excess.program import Rows
from ..model.allocation import Allocation
from ..model.table import TableGame
from ..properties.marginals import is_concave, is_convex
from ..stability.largest_excess import excess_table
from ..stability.nucleolus import prenucleolus
from ..stability.programs import game_program, listing_of, table_or_oracle, types_of
from ..stability.span_classes import spanning_masks
from ..transforms.derived import cancelled_in
from .ordering import in_dictionary_order
from .polytope import Polytope
from .weber import MAX_PLAYERS, weber_set

if TYPE_CHECKING:
    from .core import Core


class Interior(NamedTuple):
    """A point of a core's relative interior, `centre`, and the user's constraints seen from there.

    An allocation ``centre + sign * z`` is efficient and meets them when ``equalities @ z == 0``
    and ``rows @ z >= -slacks``. Every slack is above `noise`, its rounding error.
    """

    centre: Floats
    equalities: Floats
    rows: Floats
    slacks: Floats
    noise: float


def core_vertices(core: Core) -> Floats:
    """Return the vertices of a core, one per row, in dictionary order. An empty core has none."""
    game = core.game
    if core.is_empty:
        return np.empty((0, game.n))
    plain = core.epsilon == 0 and core._constraints is None and listing_of(game) is None
    if plain and game.n <= MAX_PLAYERS:
        game = game.as_table()
        if (is_convex if game.sign > 0 else is_concave)(game):
            return weber_set(game).vertices()
    centre, polytope, noise = _polytope(core)
    vertices = centre + game.sign * polytope.vertices()
    noise += ROUNDING * np.abs(vertices).sum(axis=1).max()
    vertices[np.abs(vertices) <= noise] = 0
    return in_dictionary_order(vertices, noise)


def core_centroid(core: Core) -> Allocation:
    """Return the mean of the uniform distribution on a core, whatever its dimension."""
    centre, polytope, _ = _polytope(core)
    centroid = centre + core.game.sign * polytope.centroid()
    return Allocation(core.game.players, centroid, "centre of mass")


def core_interior(core: Core) -> Interior:
    """Return the prenucleolus as a point of the relative interior, or raise if there is none.

    Here the constraints count as coalitions do. So the rows that have no slack at that point have
    none anywhere, and they give the core's affine hull.
    """
    region, rules = core._region(), core._constraints
    game, epsilon = table_or_oracle(core.game, settled=True), region.epsilon
    if rules is None:
        centre, hard = prenucleolus(game, solver=core.solver).values, Rows.none(game.n)
    else:
        types, hard = types_of(game, rules), rules.rows
        soft = Rows(rules.by_type(types).rows.coefficients, hard.worths + epsilon)
        stated = game_program(game, types=types).with_rows(soft)
        centre = stated.lexicographic_minimum(core.solver).values
    noise = ROUNDING * (np.abs(centre).sum() + abs(epsilon) + cancelled_in(game))
    slacks = hard.coefficients @ (game.sign * centre) - hard.worths
    loose = slacks > 2 * noise
    equalities = np.vstack([np.ones(game.n), hard.coefficients[~loose]])
    return Interior(centre, equalities, hard.coefficients[loose], slacks[loose], noise)


def _polytope(core: Core) -> tuple[Floats, Polytope, float]:
    """Return a centre, the core as steps from it, and the rounding in its slacks."""
    game, listing = core.game, listing_of(core.game)
    if listing is None:
        require_table(game.n, bytes_each=48, advice="bounds() and membership tests need no table.")
        core = replace(core, _given=game.as_table()) if not isinstance(game, TableGame) else core
    centre, equalities, rows, slacks, noise = core_interior(core)
    epsilon = core._region().epsilon
    if listing is None:
        room = epsilon - excess_table(core.game.as_table(), centre)
        tight, loose, room = _table_rows(room, game.n, noise)
    else:
        listed = listing.coalitions
        room = epsilon - game.sign * (listing.worths(False) - listed.sums(centre))
        has_room = room > 2 * noise
        tight, loose, room = listed.rows(~has_room), listed.rows(has_room), room[has_room]
    polytope = Polytope(
        np.vstack([equalities, tight]),
        np.vstack([rows, loose]),
        np.append(slacks, room),
        noise / 20,
    )
    return centre, polytope, noise


def _table_rows(slacks: Floats, n: int, noise: float) -> tuple[Bools, Bools, Floats]:
    """Return rows that span the tight coalitions, the others that matter, and their slacks."""
    slacks[[0, -1]] = np.inf
    equalities = spanning_masks(np.flatnonzero(slacks <= 2 * noise), n)
    needed = (slacks > 2 * noise) & (slacks < np.inf)
    for i in range(n):  # a row that follows from those of one member and of the others can go
        halves = slacks.reshape(-1, 2, 1 << i)
        needed.reshape(halves.shape)[:, 1] &= halves[:, 1] < halves[:, 0] + slacks[1 << i] - noise
    masks = np.flatnonzero(needed)
    return rows_of(equalities, n), rows_of(masks, n), slacks[masks]
