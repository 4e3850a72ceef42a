"""The searches of `cgt.engine`, on the columns of `Coalitions`."""

from dataclasses import replace
from typing import Any

import numpy as np

from cgt.base import Seed, kernel, random_generator
from cgt.engine import (
    CoalitionList,
    ExcessProgram,
    Rows,
    Solver,
    StructureSolutions,
    least_core_structures,
    search_partitions,
    solve,
)

from .checks import Bools, Floats, Ints
from .coalitions import Coalitions, padded

_PAIR_PATIENCE, _PATIENCE = 2, 1  # walks without a gain: on the pairs, and on the worths


def most_stable(
    coalitions: Coalitions, worths: Floats, lower: Any = -np.inf, **options: Any
) -> StructureSolutions:
    """Solve the structure least core of several games of few agents, exactly."""
    if coalitions.listed is None:
        return least_core_structures(worths, lower=lower, **options)
    # A coalition that cannot form is worth too little to object, or to pay its members 0.
    columns, barred = coalitions.by_mask, np.append(False, coalitions.by_mask[1:] == 0)
    least = -2 * (coalitions.n + 1) ** 2 * np.abs(worths).max(axis=1, keepdims=True) - 1e-280
    lower = np.where(barred[:, None], 0, lower[:, columns] if np.ndim(lower) else lower)
    found = least_core_structures(
        np.where(barred, least, worths[:, columns]), lower=lower, **options
    )
    return replace(found, blocks=columns[found.blocks])


def best_found(coalitions: Coalitions, worths: Floats, seed: Seed) -> Ints:
    """Return the blocks of a structure with a large total worth, by local search.

    It starts from a greedy structure or, if that is better, one that the pairs' synergies suggest.
    """
    n, positions, rng = coalitions.n, coalitions.positions, random_generator(seed)
    sizes, pairs = (1, positions.shape[1]), np.flatnonzero(coalitions.sizes == 2)
    synergies = worths - coalitions.sums(worths[coalitions.sizes == 1])

    def worths_of(teams: CoalitionList) -> Floats:
        columns = coalitions.find(padded(teams), required=False)
        return np.where(columns > 0, synergies[columns], -np.inf)

    gaining = np.flatnonzero(synergies > 0)
    order = np.argsort(-synergies[gaining] / coalitions.sizes[gaining], kind="stable")
    starts = [_pack(positions, gaining[order], n)]
    if len(pairs):
        weights = np.zeros((n, n))
        weights[positions[pairs, 0], positions[pairs, 1]] = synergies[pairs]
        found = search_partitions(
            weights, n, sizes=sizes, start=starts[0], patience=_PAIR_PATIENCE, seed=rng
        )
        starts.append(found.labels)
    found = search_partitions(
        lambda rows: worths_of(CoalitionList.of_rows(rows)),
        n,
        sizes=sizes,
        start=max(starts, key=lambda labels: worths_of(CoalitionList.of_labels(labels)).sum()),
        patience=_PATIENCE,
        seed=rng,
    )
    return coalitions.blocks_of(found.labels[None])[0]


@kernel
def _pack(positions: Ints, order: Ints, n: int) -> Ints:
    """Form each coalition in turn whose members are all free, and return a label for each agent."""
    labels = np.arange(n)
    for s in order:
        free = True
        for i in positions[s]:
            free = free and (i < 0 or labels[i] < n)
        for i in positions[s]:
            if free and i >= 0:
                labels[i] = n + s
    return labels


def least_excess(
    coalitions: Coalitions,
    worths: Floats,
    groups: Bools,
    totals: Floats,
    lower: Floats | None = None,
    solver: Solver = None,
) -> tuple[Floats, float]:
    """Minimise the largest excess, down to 0, while some groups of agents share their totals."""
    height = min(2 * coalitions.n, len(coalitions) - 1)

    def most_violated(x: Floats, epsilon: float, span: object) -> Rows:
        columns = 1 + np.argpartition((coalitions.sums(x) - worths)[1:], height - 1)[:height]
        return Rows(coalitions.rows(columns), worths[columns])

    alone = np.flatnonzero(coalitions.sizes == 1)
    program = ExcessProgram(
        1.0 * groups,
        totals,
        rows=Rows(coalitions.rows(alone), worths[alone]),
        generator=most_violated,
        lower=lower,
        floor=0.0,
        unit_weights=True,
    )
    found = solve(program, solver=solver)
    return found.x, max(float(found.epsilon), 0.0)
