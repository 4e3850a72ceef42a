"""The core, or an epsilon-core, as a polytope."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Floats
from ..base.errors import SolverError
from ..base.numbers import as_fractions
from ..base.tolerances import ROUNDING
from ..engine.excess.program import Rows
from ..engine.excess.span import Span
from ..model.allocation import Allocation, offered_allocation
from ..properties.marginals import is_concave, is_convex
from ..stability.region import CoreRegion
from ..stability.sources.choice import Needs
from ..transforms.derived import cancelled_in
from ..transforms.extremes import worth_noise
from .ordering import in_dictionary_order
from .polytope import Polytope
from .weber import MAX_PLAYERS, weber_set

_MOST_NOISE = 1e-6  # of the size of the payoffs. Larger errors are taken as part of the worths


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


def core_vertices(region: CoreRegion) -> Floats:
    """Return the vertices of a core, one per row, in dictionary order."""
    problem = region.problem.needing(Needs(top=None))
    game, plain = problem.game, region.asked == 0 and problem.constraints is None
    is_small_table = problem.source.route == "table" and game.n <= MAX_PLAYERS
    if plain and is_small_table and (is_convex if game.sign > 0 else is_concave)(game):
        return weber_set(game).vertices()
    centre, polytope, noise = _polytope(region._replace(problem=problem))
    vertices = centre + game.sign * polytope.vertices()
    noise += ROUNDING * np.abs(vertices).sum(axis=1).max()
    vertices[np.abs(vertices) <= noise] = 0
    return in_dictionary_order(vertices, noise)


def exact_vertices(region: CoreRegion, vertices: Floats) -> Array:
    """Solve in fractions for the point at which each rounded vertex's tight rows meet."""
    problem, game = region.problem, region.problem.game
    coalitions, at_zero = problem.source.ranked(as_fractions(np.zeros(game.n)), None, True)
    total = game.sign * problem.total()
    rows = Rows(coalitions.astype(int), at_zero - region.asked, 0)
    rows += Rows(np.ones((1, game.n), int), [total], 0)
    if problem.constraints is not None:
        rows += problem.constraints.rows
    rounded, found = Rows.of(rows.matrix.astype(np.float64)), []
    for x in game.sign * vertices:
        noise = 10 * ROUNDING * (np.abs(x).sum() + abs(region.asked) + cancelled_in(game))
        tight = rows.matrix[rounded.coefficients @ x - rounded.worths <= noise]
        directions = Span(np.delete(tight, -2, axis=1)).directions
        if len(directions) != 1 or directions[0, -1] == 0:
            raise SolverError("some vertices are closer than floats can tell: round the worths")
        found.append(directions[0, :-1] * Fraction(-game.sign, directions[0, -1]))
    return np.array(found)


def core_centroid(region: CoreRegion) -> Allocation:
    """Return the mean of the uniform distribution on a core, whatever its dimension."""
    centre, polytope, _ = _polytope(region)
    centroid = centre + region.problem.game.sign * polytope.centroid()
    return Allocation(region.problem.game.players, centroid, "centre of mass")


def core_interior(region: CoreRegion) -> Interior:
    """Return the prenucleolus as a point of the relative interior, or raise if there is none.

    Here the constraints count as coalitions do. So the rows that have no slack at that point have
    none anywhere, and they give the core's affine hull.
    """
    problem, epsilon = region.problem.needing(Needs(settled=True)), region.epsilon
    game, rules, stated = problem.game, problem.constraints, problem.program(constrained=False)
    hard, known = Rows.none(game.n), None
    if rules is None:
        known = offered_allocation(game, "prenucleolus") if problem.solver is None else None
    else:
        hard, typed = rules.rows, rules.by_type(stated.terms.types).rows
        stated = stated.with_rows(Rows(typed.coefficients, hard.worths + epsilon))
    centre = (known or stated.lexicographic_minimum()).values
    size = np.abs(centre).sum() + abs(epsilon) + cancelled_in(game)
    # A solver's errors in the worths would split vertices, and thicken a core that is flat.
    noise = ROUNDING * size + min(10 * worth_noise(game), _MOST_NOISE * size)
    slacks = hard.coefficients @ (game.sign * centre) - hard.worths
    loose = slacks > 2 * noise
    equalities = np.vstack([np.ones(game.n), hard.coefficients[~loose]])
    return Interior(centre, equalities, hard.coefficients[loose], slacks[loose], noise)


def _polytope(region: CoreRegion) -> tuple[Floats, Polytope, float]:
    """Return a centre, the core as steps from it, and the rounding in its slacks."""
    problem = region.problem.needing(Needs(top=None))
    centre, equalities, rows, slacks, noise = core_interior(region._replace(problem=problem))
    tight, loose, room = problem.source.slacks(centre, float(region.epsilon), noise)
    polytope = Polytope(
        np.vstack([equalities, tight]),
        np.vstack([rows, loose]),
        np.append(slacks, room),
        noise / 20,
    )
    return centre, polytope, noise
