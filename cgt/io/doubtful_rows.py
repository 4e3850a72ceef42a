"""Telling voters from totals, rules and notes, by what their numbers are to the others."""

import math
import re
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from .headings import RULE
from .layout import Layout
from .table import YEAR, Table

_SLACK = 0.03  # of a total
_LARGE = 8  # units of weight, for each row of the list


def require_voters(
    table: Table, voters: dict[str, int], exact: list[Fraction], layout: Layout
) -> None:
    """Refuse a row that may be a total, a subtotal, the rule or a note."""
    weights = np.array(exact, dtype=np.float64)
    names, total, last = list(voters), weights.sum(), len(voters) - 1
    stems = {re.sub(r"\d+$|\b[A-Za-z]$", "", name) for name in names}
    letters = [ord(name[-1]) for name in names if not name[-1].isdigit()] or [0]
    if len(stems) <= 1 and max(letters) - min(letters) <= max(last, 0):
        return  # named in series, as A, B, C or P1, P2, P3 are
    subtotals = _subtotals(exact)
    for k, (name, weight) in enumerate(zip(names, weights.tolist(), strict=True)):
        words, others = set(re.findall(r"\w+", name.casefold())), total - weight
        digit = 10.0 ** -len(f"{weight:.9f}".rstrip("0").partition(".")[2])  # its last, as a unit
        is_textbook = weight < 10 * digit or (last, total) == (2, 100)  # 4, 2, 1, 1 or 50, 30, 20
        is_sum = weight and (
            k in subtotals
            or (k == last > 1 and abs(weight - others) <= _SLACK * weight)
            or (k == 0 < last - 1 and abs(weight - others) <= weight / 1000 and not is_textbook)
            or (words & {"all", "overall"} and weight >= others * (1 - _SLACK))
        )
        is_rule = (
            (k == last > 1 and weight > weights.min() and 0 < weight - others / 2 <= digit)
            or (k == last > 2 and weight >= others / 2 and (np.diff(weights[:-1]) <= 0).all())
            or (words & RULE and (len(words) == 1 or others / 2 <= weight <= others))
        )
        is_note = k in (0, last) and (
            (YEAR.fullmatch(f"{weight:g}") and ((weights > 500) & (weights < 8000)).sum() == 1)
            or [other for other in names if ":" in other] == [name]
        )
        if is_sum or is_note or is_rule:
            why = "may be the rule and not a voter (give the rule with quota=), or a note"
            why = "may be a note, or headings (give those with header=)" if is_note else why
            why = "has the sum of other weights, as a total or subtotal does" if is_sum else why
            table.require_kept(voters[name], layout, f"({name}) {why}")


def _subtotals(weights: list[Fraction]) -> set[int]:
    """Find the rows of an unsorted list that are the sum of several rows just above or below.

    Somewhere in a long list of small weights that happens by chance. So the group must open or
    close the list, as one does in any table that is laid out in groups, or have a large sum.
    """
    if len({a < b for a, b in pairwise(weights) if a != b}) < 2:
        return set()
    unit = Fraction(math.gcd(*(w.numerator for w in weights)), max(w.denominator for w in weights))
    sums = [Fraction(0), *accumulate(weights)]
    row_at, found = {total: k for k, total in enumerate(sums)}, set()
    for k, weight in enumerate(weights):
        above, below = row_at.get(sums[k] - weight, k), row_at.get(sums[k + 1] + weight, k + 1)
        is_large = weight >= _LARGE * len(weights) * unit
        for start, stop in ((above, k + 1), (k, below)):  # the group, with the row itself
            at_an_end = sums[start] == 0 or sums[stop] == sums[-1]
            if (at_an_end or is_large) and sum(map(bool, weights[start:stop])) > 2:
                found.add(k)
    return found
