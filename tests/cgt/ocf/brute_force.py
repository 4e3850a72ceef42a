"""The definitions, computed literally and slowly, and small random games to try them on."""

from functools import cache
from itertools import product

import numpy as np
from hypothesis import strategies as st

from cgt import ocf

RULES = ["conservative", "sensitive", "refined", "optimistic"]


def below(vector):
    return [np.array(c) for c in product(*(range(int(k) + 1) for k in vector))]


class Literal:
    """A game beside its raw worth functions: one for a repeatable game, or one for each task."""

    def __init__(self, game, functions, one_off):
        self.game, self.functions, self.one_off = game, functions, one_off
        self.best = cache(self._best)

    def worth(self, c, task):
        return self.functions[task if self.one_off else 0](c) if c.any() else 0

    def cover(self, held, tasks=None):
        tasks = range(len(self.functions)) if tasks is None or not self.one_off else tasks
        return self.best(tuple(held), tuple(tasks))

    def _best(self, held, tasks):
        if not tasks or not any(held):
            return 0
        rest = tasks[1:] if self.one_off else tasks
        options = [
            self.worth(c, tasks[0]) + self.best(tuple(held - c), rest) for c in below(held)[1:]
        ]
        return max(self.best(held, tasks[1:]), *options)

    def structures(self, held=None, start=0):
        """Yield every list of (coalition, task) of positive worth, up to order."""
        held = self.game.endowments if held is None else held
        options = list(product(range(len(self.functions)), below(self.game.endowments)))
        yield []
        for k in range(start, len(options)):
            task, c = options[k]
            if (c <= held).all() and self.worth(c, task) > 0:
                following = (task + 1) * len(options) // len(self.functions) if self.one_off else k
                for rest in self.structures(held - c, following):
                    yield [(c, task), *rest]

    def withdrawals(self, structure, members):
        """Yield (v* of what is held, [(position, d)] over the mixed coalitions)."""
        mixed = [j for j, (c, _) in enumerate(structure) if c[members].any() and c[~members].any()]
        for taken in product(*(below(structure[j][0] * members) for j in mixed)):
            pairs = list(zip(mixed, taken, strict=True))
            left = {j: structure[j][0] - d for j, d in pairs}
            held = (self.game.endowments - sum(left.values())) * members
            tasks = set(range(len(self.functions)))
            for j, (c, task) in enumerate(structure):
                released = j in left and not left[j][members].any()
                if c[~members].any() and not (released and self.worth(left[j], task) <= 0):
                    tasks.discard(task)
            yield self.cover(held, sorted(tasks)), pairs

    def still_pays(self, structure, members, pairs, j, d, rule):
        if rule == "sensitive":
            hurt = sum(structure[k][0] * e.any() for k, e in pairs) * ~members
            return not (hurt * structure[j][0]).any()
        return rule == "refined" and not d.any()

    def gain(self, structure, payoffs, members, rule):
        best = 0
        for earnings, pairs in self.withdrawals(structure, members):
            for j, d in pairs:
                c, task = structure[j]
                if rule == "optimistic":
                    earnings += max(0, self.worth(c - d, task) - payoffs[j][~members].sum())
                elif self.still_pays(structure, members, pairs, j, d, rule):
                    earnings += payoffs[j][members].sum()
            best = max(best, earnings)
        return best - sum(row[members].sum() for row in payoffs)

    def sets(self):
        return [c.astype(bool) for c in below([1] * self.game.n)[1:]]

    def arguments(self, structure):
        rows = np.array([c for c, _ in structure]).reshape(-1, self.game.n)
        return rows, [task for _, task in structure] if self.one_off else None


@st.composite
def small_games(draw, kinds=("threshold", "function", "one-off"), most=3):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    kind = draw(st.sampled_from(kinds))
    held = rng.integers(1, most + 1, size=rng.integers(2, 4))
    held[0] *= rng.random() > 0.1
    if kind == "threshold":
        tasks = [(rng.integers(1, 6), rng.integers(1, 20)) for _ in range(rng.integers(1, 4))]

        def worth(c):
            return max(utility * (c.sum() >= threshold) for threshold, utility in tasks)

        return Literal(ocf.threshold_task_game(held, tasks), [worth], False)

    def random_function():
        table = rng.integers(-3, 8, size=held + 1) * (rng.random(held + 1) < 0.7)
        return lambda c: table[tuple(c)] * np.count_nonzero(c)

    if kind == "function":
        worth = random_function()
        return Literal(ocf.OCFGame.from_function(worth, held), [worth], False)
    functions = [random_function() for _ in range(rng.integers(1, 5))]
    return Literal(ocf.one_off_task_game(held, functions), functions, True)
