"""The least λ-core of many games at once, on arrays."""

from functools import partial
from typing import Any

import numpy as np

import cgt
from cgt.base import Seed, random_generator, require_choice, tolerances
from cgt.engine import Solver

from .checks import Floats, Ints, finite_array, require_agents
from .coalitions import Coalitions
from .decisions import ASKED, Decision
from .nonlinear import least_lambda
from .searches import best_found, least_excess, most_stable
from .shares import OPERATORS, Aggregation, Split, fractions_of, least_payoffs, own_interests


def decide(
    means: Floats,
    interest: Any,
    *,
    aggregation: Aggregation = "addition",
    split: Split | None = None,
    seed: Seed = None,
    solver: Solver = None,
) -> Decision:
    """Solve the least λ-core of several games: `least_lambda_core` for writers of strategies.

    With `max_size` or a listed game, and more than 10 agents, a local search looks for the
    structure with the largest total of mean and interest. The payoffs are those of least λ for that
    structure, so λ is an upper bound.

    Parameters
    ----------
    means
        A row for each game. Inside a strategy its columns are those of ``stats.means``, and
        elsewhere all coalitions in bitmask order.
    interest
        Anything that broadcasts to that shape. With 0 this is the structure least core. The
        empty coalition's mean and interest count as 0.
    aggregation, split, seed, solver
        As in `least_lambda_core`.

    Examples
    --------
    >>> def thompson(stats, rng):
    ...     doubt = rng.standard_normal(stats.means.shape) / np.sqrt(stats.counts + 1)
    ...     return decide(stats.means + 0.3 * doubt, 0, seed=rng)
    >>> decide(np.array([[0.0, 1, 1, 3]]), 0).blocks
    array([[3, 3]])
    """
    shape, coalitions = np.shape(means), ASKED.get()
    if coalitions is None or shape[1:] != (len(coalitions),):
        n = shape[1].bit_length() - 1 if len(shape) == 2 else 0
        if n < 1 or shape[1] != 1 << n:
            raise cgt.GameError(
                f"means must have a row of 2**n worths a game, or be like stats.means, not {shape}"
            )
        require_agents(n)
        coalitions = Coalitions(cgt.Players(n))
    return decide_among(coalitions, means, interest, aggregation, split, seed, solver)


def decide_among(
    coalitions: Coalitions,
    means: Floats,
    interest: Any,
    aggregation: Aggregation = "addition",
    split: Split | None = None,
    seed: Seed = None,
    solver: Solver = None,
) -> Decision:
    """Do the work of `decide`, on given columns."""
    require_choice("aggregation", aggregation, OPERATORS)
    shape = np.shape(means)
    means, interest = _table("means", means, shape), _table("the interest", interest, shape)
    rng = None if seed is None else random_generator(seed)
    if aggregation != "addition" or not coalitions.is_searchable:
        solve = _search if aggregation == "addition" else partial(least_lambda, aggregation)
        solved = (
            solve(coalitions, *tables, split, rng, solver)
            for tables in zip(means, interest, strict=True)
        )
        blocks, payoffs, epsilon = map(np.array, zip(*solved, strict=True))
        return Decision(blocks, payoffs, epsilon, means)

    # With y = payoff + own interest, this is the structure least core of means + interest.
    floors, fractions = least_payoffs(means, coalitions), fractions_of(split, coalitions)
    lower = floors[..., None] + interest[..., None] * fractions
    found = most_stable(
        coalitions, means + interest, lower, tol=tolerances.ESTIMATE_TIE, seed=rng, solver=solver
    )
    payoffs = found.x - own_interests(interest, fractions, found.blocks)
    payoffs = np.maximum(payoffs, np.take_along_axis(floors, found.blocks, axis=1))
    return Decision(found.blocks, payoffs, found.epsilon, means)


def _search(
    coalitions: Coalitions,
    means: Floats,
    interest: Floats,
    split: Split | None,
    rng: np.random.Generator | None,
    solver: Solver,
) -> tuple[Ints, Floats, float]:
    """Return the blocks, payoffs and λ of one game with too many agents for the exact search."""
    worths = means + interest
    blocks = best_found(coalitions, worths, rng or 0)
    formed, places = np.unique(blocks, return_inverse=True)
    fractions = fractions_of(split, coalitions, np.append(0, formed))[1:]
    own = own_interests(interest[None, formed], fractions, places[None])[0]
    floors = least_payoffs(means, coalitions)[blocks]
    rows = coalitions.rows(formed)
    y, epsilon = least_excess(coalitions, worths, rows, worths[formed], floors + own, solver)
    return blocks, np.maximum(y - own, floors), epsilon


def _table(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    table = finite_array(name, values, shape)
    table[:, 0] = 0
    return table
