"""Telling voters from totals, rules and notes, by what their numbers are to the others."""

import math
import re
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from .headings import RULE
from .layout import Layout
from .table import YEAR, Table

_LONG_LIST = 6  # in a shorter one of small weights, a first voter with half is no surprise
_SMALL = 5  # a mean weight, in units of the last digit
_SLACK = 0.03  # of a total


def require_voters(
    table: Table, voters: dict[str, int], exact: list[Fraction], layout: Layout
) -> None:
    """Refuse a row that may be a total, the rule or a note."""
    weights = np.array(exact, dtype=np.float64)
    names, total, last = list(voters), weights.sum(), len(voters) - 1
    stems = {re.sub(r"\d+$|\b[A-Za-z]$", "", name) for name in names}
    letters = [ord(name[-1]) for name in names if not name[-1].isdigit()] or [0]
    if len(stems) <= 1 and max(letters) - min(letters) <= max(last, 0):
        return  # named in series, as A, B, C or P1, P2, P3 are
    subtotals = _subtotals(exact)
    run: list[float] = []  # the weights since the last possible subtotal
    for k, (name, weight) in enumerate(zip(names, weights.tolist(), strict=True)):
        words, others = set(re.findall(r"\w+", name.casefold())), total - weight
        run = [] if len(run) > 1 and weight == sum(run) else [*run, weight]
        digit = 10.0 ** -len(f"{weight:.9f}".rstrip("0").partition(".")[2])  # its last, as a unit
        is_large = weight >= _SMALL * last * digit and (last > 2 or (last == 2 and total != 100))
        is_sum = weight and (
            (k == last > 1 and abs(weight - others) <= _SLACK * weight)
            or (k == 0 and len(names) >= _LONG_LIST and abs(weight - others) <= weight / 1000)
            or (k == 0 and is_large and math.isclose(weight, others))
            or k in subtotals
            or (k >= max(last - 1, 3) and not run)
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
            why = "has the sum of other weights" if is_sum else why
            table.require_kept(voters[name], layout, f"({name}) {why}")


def _subtotals(weights: list[Fraction]) -> set[int]:
    """Find the rows that are the sum of the rows just above or below, where chance is no reason.

    Running totals that rise in steps of s units hit a given number once in s tries, and a list
    of n rows has up to 2n tries. Nor can a sorted list hold a subtotal beside its parts.
    """
    rises = {a < b for a, b in pairwise(weights) if a != b}
    if len(rises) < 2:
        return set()
    denominator = math.lcm(*(weight.denominator for weight in weights))
    whole = [int(weight * denominator) for weight in weights]
    least_step = 2 * len(whole) * math.gcd(*whole)
    sums = [0, *accumulate(whole)]
    row_at = {total: k for k, total in enumerate(sums)}
    found = set()
    for k, weight in enumerate(whole):
        above = whole[row_at.get(sums[k] - weight, k) : k]
        below = whole[k + 1 : row_at.get(sums[k + 1] + weight, k)]
        if any(1 < np.count_nonzero(run) <= weight / least_step for run in (above, below)):
            found.add(k)
    return found
