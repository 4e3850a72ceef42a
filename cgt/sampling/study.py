"""The order in which coalitions are asked for a semivalue, and the estimate at any point of it."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Floats, require_memory
from .cross_fit import cross_fit, scatter_by_size
from .design import Design, Semivalue, in_turn_by_size
from .estimate import Estimate, estimate_of, unseen_error
from .posterior import (
    corrected_value,
    most_informative,
    overfit_error,
    posterior_value,
    rows_to_learn_from,
    widening,
)
from .process import Data, Kernel
from .sample import Sample

_GROWTH = 1.35  # of the sample, from one stage to the next
_CHOSEN_A_PLAYER, _MOST_CHOSEN, _CHOOSING_PLAYERS = 10, 240, 60
# A fit to few worths is cheap and soon out of date, so the first stages are short and thorough.
_STEPS_A_STAGE, _FEW_WORTHS, _DOUBLING_SIZE = 60, 100, 600
_PROCESS_PLAYERS, _PROCESS_ROWS, _LOG_ROWS = 150, 1200, 2000
_SHORTEST_PILOT, _LONGEST_PILOT = 33, 1500  # rows


class Study:
    """Coalitions chosen one by one, then a stratified sample. Neither looks at the budget."""

    def __init__(self, sample: Sample, semivalue: Semivalue, rng: np.random.Generator) -> None:
        self._sample, self._semivalue, self._rng = sample, semivalue, rng
        self._seed = int(rng.integers(2**63))  # so that an estimate does not disturb the order
        self._kernels = {0: Kernel.prior(sample.game.n)}  # by the number of rows learnt from
        self._design = Design(semivalue, rng)
        self._targets = np.zeros(0)  # the design's worths, or their odd parts
        self._scatter: Floats | float = 1.0

    def stages(self) -> Iterator[None]:
        """Ask until the sample stops or is complete, and pause after each stage."""
        sample, n = self._sample, self._sample.game.n
        if not sample.is_observed:
            sample.ask(np.ones((1, n), dtype=np.bool_))
        most = min(_CHOSEN_A_PLAYER * n, _MOST_CHOSEN) * (n <= _CHOOSING_PLAYERS)
        while not sample.stopped_by and not sample.is_complete:
            if len(sample.worths) < most:
                self._choose(most)
            else:
                self._draw()
            if not sample.is_complete:
                yield

    def _kernel_at(self, rows: int) -> Kernel:
        """Return the last kernel that has learnt from no more than the first `rows`."""
        return self._kernels[max(seen for seen in self._kernels if seen <= rows)]

    def _choose(self, most: int) -> None:
        sample, known = self._sample, len(self._sample.worths)
        kernel = Kernel.wary(sample.game.n)
        if known > 2:
            data = Data(sample.coalitions, sample.worths, sample.noise)
            steps, share = _STEPS_A_STAGE * (1 + (known < _FEW_WORTHS)), sample.deadline.share(0.1)
            draws = self._kernel_at(known).explore(data, steps, self._rng, share)
            kernel = self._kernels[known] = Kernel(draws.mean(axis=0))
        growth = min(_GROWTH, 1 + known / _DOUBLING_SIZE)
        count = min(max(2 * sample.game.n, int(growth * known)), most + 1) - known
        chosen = most_informative(sample, kernel, self._semivalue, max(count, 4), self._rng)
        sample.ask(chosen[:12])  # so that even the least budget reaches the test for noise
        sample.check_noise()
        sample.ask(chosen[12:])

    def _draw(self) -> None:
        sample, design, known = self._sample, self._design, len(self._targets)
        if max(_SHORTEST_PILOT, 2 * sample.game.n) <= known <= _LONGEST_PILOT:
            self._scatter = scatter_by_size(design, self._targets)
        design.grow_to(max(8, int(_GROWTH * known)), self._scatter)
        rows = design.coalitions[known:]
        if design.paired:
            both = sample.ask(np.hstack([rows, ~rows]).reshape(-1, rows.shape[1]), together=2)
            self._targets = np.append(self._targets, both[::2] / 2 - both[1::2] / 2)
        else:
            self._targets = np.append(self._targets, sample.ask(rows))
        design.cut(max(len(self._targets), 1))
        sample.check_noise()

    def estimate(self) -> Estimate:
        """Blend the estimates of the process and of the stratified sample by their precision."""
        sample, n, known = self._sample, self._sample.game.n, len(self._sample.worths)
        rng, parts, jump = np.random.default_rng([self._seed, known]), {}, 0.0
        modelled = sample.is_observed or (n <= _PROCESS_PLAYERS and known <= _PROCESS_ROWS)
        enough = len(self._targets) >= (5 * n if modelled else 0)
        overfit, factor = 0.0, 1.0
        if modelled and not (enough and sample.deadline.seconds_left < 2):
            parts["a Gaussian process"], overfit, factor = self._by_process(rng)
        if enough:
            parts["stratified sampling with a cross-fitted surrogate"], jump = cross_fit(
                self._design, self._targets, sample.noise, self._semivalue, rng, sample.deadline
            )
        values, errors = _blend(*parts.values())
        seen = np.bincount(sample.coalitions.sum(axis=1), minlength=n + 1)
        floor = max(unseen_error(sample.worths, values, known, jump), overfit)
        floor *= self._semivalue.unseen(seen)
        method, errors = ", and ".join(parts), factor * np.hypot(errors, floor)
        return estimate_of(
            sample.game.players, values, errors, sample.evaluations, method, sample.stopped_by
        )

    def _by_process(self, rng: np.random.Generator) -> tuple[Floats, float, float]:
        """Return the process's estimate, its `overfit_error`, and the `widening` for a log.

        Of a long log it takes a part, and the rest corrects it.
        """
        sample, semivalue, n = self._sample, self._semivalue, self._sample.game.n
        require_memory(10**6 * n, f"a Gaussian process of {n:,} players", "Group the players.")
        order = np.arange(len(sample.worths))
        if sample.is_observed:
            order = in_turn_by_size(sample.coalitions, rng)
        fitted, rest = order[:_LOG_ROWS], order[_LOG_ROWS:]
        data = Data(sample.coalitions[fitted], sample.worths[fitted], sample.noise)
        kernel, earlier = map(self._kernel_at, (len(order), rows_to_learn_from(len(fitted))))
        estimate, process = posterior_value(data, kernel, semivalue, rng, sample.deadline)
        apart = np.random.default_rng(self._seed)
        overfit = overfit_error(process, earlier, semivalue, apart, sample.deadline)
        if len(rest) >= len(fitted):
            rows = sample.coalitions[rest]
            misfit = sample.worths[rest] - process.mean(2.0 * rows - 1)
            corrected = corrected_value(estimate, rows, misfit, data.coalitions, semivalue)
            estimate = _blend(estimate, corrected)
        factor = widening(process, semivalue, apart) if sample.is_observed else 1.0
        return estimate, overfit, factor


def _blend(*parts: Floats) -> Floats:
    """Average estimates, with their standard errors as if they all erred together."""
    lengths = np.array([np.hypot.reduce(part[1]) for part in parts]).clip(min=1e-300)
    return np.average(parts, axis=0, weights=(lengths.min() / lengths) ** 2)
