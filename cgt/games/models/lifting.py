"""One program for all coalitions, with the memberships as variables, from a model's pattern.

Whatever a coalition can do in its own model it can do here, with the variables that it lacks at 0.
The converse holds too if those variables have bounds, since the bounds then shrink to 0.
"""

import numpy as np
from scipy import sparse

from ...base.arrays import Bools, Floats, Ints
from ..tools.membership_program import MembershipProgram
from .inference import Mismatch, Pattern
from .stated import last_column, program_of


def lifted(pattern: Pattern, sign: int) -> MembershipProgram:
    """Return the program, or raise `Mismatch` if it would take a bound that the model lacks.

    Its variables are the memberships, the model's own, and products of one of each.
    """
    whole, n = pattern.whole, len(pattern.owns_row)
    height, width = whole.matrix.shape[0], len(whole.variables)
    base, adds = pattern.as_matrix(pattern.base), pattern.adds.tocoo()
    rows, columns = pattern.rows[adds.row], pattern.columns[adds.row]
    fixed = columns == width
    brought = sparse.csr_array((adds.data[fixed], (rows[fixed], adds.col[fixed])), (height, n))
    constants = last_column(base)
    least, most = (constants + part(brought) @ np.ones(n) for part in (_falling, _rising))
    lower, upper = _ranges(pattern, least)

    # What a member adds to a coefficient multiplies the product of the membership and the variable.
    rows, columns, players = rows[~fixed], columns[~fixed], adds.col[~fixed]
    if (free := np.isinf(upper - lower)[columns]).any():
        number = pattern.name_number(rows[free][0], columns[free][0])
        raise Mismatch(f"{number} depends on the members, and that variable lacks a bound")
    pairs, which = np.unique(columns * n + players, return_inverse=True)
    factors, members = np.divmod(pairs, n)
    products = sparse.csr_array((adds.data[~fixed], (rows, which)), (height, len(pairs)))
    terms = sparse.hstack([base[:, :-1], products], format="csr")
    owns = np.hstack(
        [
            pattern.owns_variable,
            pattern.owns_variable[:, factors] | np.eye(n, dtype=bool)[:, members],
        ]
    )
    ranges = (
        np.append(lower, np.minimum(lower[factors], 0)),
        np.append(upper, upper[factors].clip(0)),
    )

    source, slack = _switched(pattern, terms, owns, ranges, most)
    constants = constants[source] - slack @ np.ones(n)
    blocks = [brought[source] + slack, terms[source], sparse.csr_array(constants[:, None])]
    exact = _product_rows(n, width, members, factors, lower[factors], upper[factors])
    matrix = sparse.vstack([sparse.hstack(blocks), exact], format="csr")
    matrix.eliminate_zeros()
    return program_of(matrix, np.append(whole.integer, np.zeros(len(pairs), np.bool_)), n, sign)


def _rising(matrix: sparse.csr_array) -> sparse.csr_array:
    # Older SciPy shares the indices and stores the zeros, and 0 times a missing bound is NaN.
    rising = matrix.maximum(0).copy()
    rising.eliminate_zeros()
    return rising


def _falling(matrix: sparse.csr_array) -> sparse.csr_array:
    return -_rising(-matrix)


def _ranges(pattern: Pattern, least: Floats) -> tuple[Floats, Floats]:
    """Return bounds that each variable meets in every coalition, where it is 0 if it is absent.

    `least` is the smallest constant that each row can have.
    """
    width = len(pattern.whole.variables)
    terms = pattern.columns < width
    alone = np.bincount(pattern.rows, terms)[pattern.rows] == 1
    usable = terms & alone & (pattern.rows > 0) & (np.diff(pattern.adds.indptr) == 0)
    rows, columns, values = pattern.rows[usable], pattern.columns[usable], pattern.base[usable]
    always = ~(pattern.owns_row[:, rows] & ~pattern.owns_variable[:, columns]).any(axis=0)
    lower, upper = np.full(width, -np.inf), np.full(width, np.inf)
    up, down = always & (values > 0), always & (values < 0)
    np.minimum.at(upper, columns[up], -least[rows[up]] / values[up])
    np.maximum.at(lower, columns[down], -least[rows[down]] / values[down])
    owned = pattern.owns_variable.any(axis=0)
    return np.where(owned, np.minimum(lower, 0), lower), np.where(owned, upper.clip(0), upper)


def _switched(
    pattern: Pattern,
    terms: sparse.csr_array,
    owns: Bools,
    ranges: tuple[Floats, Floats],
    most: Floats,
) -> tuple[Ints, sparse.csr_array]:
    """Say how far each row may exceed 0 in the absence of each of its owners.

    That is the most that it can come to with the owner's variables at 0. Every owner's loosening
    applies, but only one's tightening can, so a row has a copy for each owner who tightens it.
    Return the row that each copy is of, and its slack for each player.
    """
    rising, falling = _rising(terms), _falling(terms)
    players, rows = np.nonzero(pattern.owns_row)
    amounts = most[rows]
    for i, absent in enumerate(owns):
        lower, upper = (np.where(absent, 0, bounds) for bounds in ranges)
        own = rows[players == i]
        amounts[players == i] += rising[own] @ upper + falling[own] @ lower
    if np.isinf(amounts).any():
        row = pattern.whole.describe(rows[amounts.argmax()])
        raise Mismatch(
            f"{row} comes and goes with a member, but a variable that stays lacks a bound"
        )
    shape, tight = (len(most), len(owns)), amounts < 0
    loosening = sparse.csr_array((amounts.clip(0), (rows, players)), shape)
    source = np.append(np.delete(np.arange(len(most)), rows[tight]), rows[tight])
    copies = np.arange(len(source) - tight.sum(), len(source))
    tightening = sparse.csr_array(
        (amounts[tight], (copies, players[tight])), (len(source), shape[1])
    )
    return source, loosening[source] + tightening


def _product_rows(
    n: int, width: int, members: Ints, factors: Ints, lower: Floats, upper: Floats
) -> sparse.csr_array:
    """Return McCormick's rows, which make w the product of a 0/1 membership z and a bounded x.

    They say that w lies between z times the bounds of x, and x - w between 1 - z times them.
    """
    count = len(members)
    places = members, n + factors, n + width + np.arange(count), np.full(count, n + width + count)
    z, x, w, one = (
        sparse.csr_array((np.ones(count), (np.arange(count), at)), (count, n + width + count + 1))
        for at in places
    )
    low, high = sparse.diags_array(lower), sparse.diags_array(upper)
    return sparse.vstack(
        [w - high @ z, low @ z - w, x - w - high @ (one - z), low @ (one - z) - x + w]
    )
