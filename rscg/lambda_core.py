"""The λ-core of one game with an interest (the paper's definitions 9 to 11)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import cgt
from cgt.base import Seed, masks_of, require_choice, require_number, subset_sums, tolerances
from cgt.engine import Solver

from .checks import Floats, Ints
from .coalitions import Coalitions
from .games import table_of
from .least_lambda import decide_among
from .shares import OPERATORS, Aggregation, Split, fractions_of, least_payoffs, own_interests


@dataclass(frozen=True, repr=False)
class LambdaCoreSolution(cgt.Result):
    """A solution in the least λ-core.

    Attributes
    ----------
    structure
        The coalitions that form.
    allocation
        The payoffs: each coalition shares its mean.
    epsilon
        The least λ, which is never negative.
    method
        What produced it.

    Examples
    --------
    >>> means = cgt.Game.from_dict({"A": 1, "B": 1, ("A", "B"): 2})
    >>> least_lambda_core(means, 0 * means).allocation["A"]
    1.0
    """

    structure: tuple[frozenset[Any], ...]
    allocation: cgt.Allocation
    epsilon: float
    method: str


def least_lambda_core(
    means: cgt.Game,
    interest: cgt.Game,
    *,
    aggregation: Aggregation = "addition",
    split: Split | None = None,
    seed: Seed = None,
    solver: Solver = None,
) -> LambdaCoreSolution:
    """Find the least λ for which the λ-core is not empty, and a solution in it.

    The λ-core is like the ε-core, except that agents also value what they learn by forming a
    coalition, which is called its interest. The answer is exact, over all coalition structures.

    A solution is a partition of the agents into blocks, with payoffs x. Each block B shares its own
    mean, ``x(B) = means(B)``, and no member gets less than ``min(0, means(B) / |B|)``. Each agent j
    also counts its part ``i_j = interest(B) / |B|`` of its block's interest. The solution is in the
    λ-core if every coalition C has::

        x(C) ⊕ i(C) >= means(C) ⊕ interest(C) - λ

    Here x(C) and i(C) are sums over the members of C, and ⊕ is the `aggregation`.

    Parameters
    ----------
    means, interest
        Two games on the same players: what each coalition is expected to produce, and how much
        there is to learn by forming it.
    aggregation
        The operator ⊕: ``"addition"`` (up to 16 agents), ``"product"`` or ``"maximum"`` (up to 8).
    split
        How members divide their coalition's interest; equally by default. It gets a boolean
        matrix with a row for each coalition, and returns weights that broadcast to it.
    seed
        Of two structures with equal λ, the one with the larger total of mean and interest wins.
        Remaining ties are broken at random with a seed, and in a fixed way without one.
    solver
        A ``pulp.LpSolver`` to solve the linear programs.

    See Also
    --------
    in_lambda_core : Tests a given solution.
    cgt.structure_least_core : The same problem without an interest.

    References
    ----------
    :cite:t:`GueneronBonnet2023`, definitions 9 to 11.

    Examples
    --------
    Together A and B expect less than apart, but they have more to learn:

    >>> means = cgt.Game.from_dict({"A": 2, "B": 2, ("A", "B"): 3})
    >>> interest = cgt.Game.from_dict({"A": 0, "B": 0, ("A", "B"): 2})
    >>> solution = least_lambda_core(means, interest)
    >>> [sorted(block) for block in solution.structure], solution.epsilon
    ([['A', 'B']], 0.0)
    """
    tables = table_of("means", means)[None], table_of("interest", interest, like=means)[None]
    found = decide_among(Coalitions(means.players), *tables, aggregation, split, seed, solver)
    method = f"search over structures, with {aggregation}"
    return LambdaCoreSolution(
        cgt.structure_of(means, found.blocks[0]),
        cgt.Allocation(means.players, found.payoffs[0], method),
        float(found.epsilon[0]),
        method,
    )


def individual_interest(
    interest: cgt.Game, structure: Any, *, split: Split | None = None
) -> cgt.Allocation:
    """Return each agent's part of the interest of its own coalition (definition 9).

    With the default split, that is ``interest(B) / |B|`` for each member of a block B.

    References
    ----------
    :cite:t:`GueneronBonnet2023`.

    Examples
    --------
    >>> interest = cgt.Game.from_function(lambda coalition: 6, "ABC", empty="zero")
    >>> individual_interest(interest, [["A", "B"], ["C"]]).to_dict()
    {'A': 3.0, 'B': 3.0, 'C': 6.0}
    """
    table = table_of("interest", interest)
    fractions = fractions_of(split, Coalitions(interest.players))
    blocks = _blocks_of(interest, structure)
    parts = own_interests(table[None], fractions, blocks[None])[0]
    return cgt.Allocation(interest.players, parts, "individual interest")


def collective_interest(
    interest: cgt.Game, structure: Any, coalition: Any, *, split: Split | None = None
) -> float:
    """Sum the individual interests of any coalition's members in a structure (definition 10).

    References
    ----------
    :cite:t:`GueneronBonnet2023`.

    Examples
    --------
    >>> interest = cgt.Game.from_function(lambda coalition: 6, "ABC", empty="zero")
    >>> collective_interest(interest, [["A", "B"], ["C"]], ["B", "C"])
    9.0
    """
    parts = individual_interest(interest, structure, split=split)
    return float(parts.values[interest.encode(coalition)].sum())


def in_lambda_core(
    means: cgt.Game,
    interest: cgt.Game,
    structure: Any,
    allocation: Any,
    *,
    epsilon: float = 0.0,
    aggregation: Aggregation = "addition",
    split: Split | None = None,
    tol: float = tolerances.CHECKED_DIGITS,
) -> cgt.Verdict:
    """Test whether a structure and its payoffs are in the λ-core for λ = `epsilon`.

    The conditions are those of `least_lambda_core`. The witness is a block that does not share
    its mean as it should, or the coalition that objects most. `tol` is relative to the largest
    payoff or individual interest.

    References
    ----------
    :cite:t:`GueneronBonnet2023`, definition 11.

    Examples
    --------
    >>> means = cgt.Game.from_dict({"A": 2, "B": 2, ("A", "B"): 3})
    >>> interest = cgt.Game.from_dict({"A": 0, "B": 0, ("A", "B"): 2})
    >>> in_lambda_core(means, interest, ["A", "B"], [2, 2])
    Verdict(False: {A, B} objects by 1, which is more than λ = 0)
    """
    worths, interests = table_of("means", means), table_of("interest", interest, like=means)
    require_choice("aggregation", aggregation, OPERATORS)
    epsilon, tol = require_number("epsilon", epsilon), require_number("tol", tol, 0)
    x, blocks = means.align(allocation), _blocks_of(means, structure)
    coalitions = Coalitions(means.players)
    parts = own_interests(interests[None], fractions_of(split, coalitions), blocks[None])[0]
    paid, combine = subset_sums(x), OPERATORS[aggregation]

    largest, keenest = np.abs(x).max(), np.abs(parts).max()
    slack = tol * (largest + (keenest if aggregation == "addition" else 0))
    floors = least_payoffs(worths, coalitions)
    for player, payoff, block in zip(means.players, x, blocks, strict=True):
        if abs(paid[block] - worths[block]) > slack:
            return _refuted(means, block, f"shares {paid[block]:g}, not its mean {worths[block]:g}")
        if payoff < floors[block] - slack:
            return _refuted(means, block, f"pays {player} less than {floors[block]:g}")

    excess: Floats = combine(worths, interests) - combine(paid, subset_sums(parts))
    worst = 1 + int(excess[1:].argmax())
    if excess[worst] > epsilon + tol * (combine(largest, keenest) + abs(epsilon)):
        reason = f"objects by {excess[worst]:.10g}, which is more than λ = {epsilon:.10g}"
        return _refuted(means, worst, reason)
    return cgt.Verdict(True)


def _blocks_of(game: cgt.Game, structure: Any) -> Ints:
    rows = cgt.parse_partition(game, structure, what="the structure")
    return masks_of(rows) @ rows


def _refuted(game: cgt.Game, mask: int, reason: str) -> cgt.Verdict:
    shown = ", ".join(map(str, game.players.members(mask)))
    return cgt.Verdict(False, game.decode(mask), f"{{{shown}}} {reason}")
