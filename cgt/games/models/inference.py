"""How a model depends on its members: inferred from the models that lack one, and then checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...base.arrays import Bools, Floats, Ints
from ...base.bitmasks import rows_of
from ...engine.lp.highs import Outcome
from .builder import Builder
from .stated import StatedModel, last_column, pairs_of, row_weights, says_something

ALL_BUILT_UP_TO = 8  # players
_FEWEST_DRAWS = 32
SAME = 1e-11  # of a coalition's own numbers


class Mismatch(Exception):
    """A coalition's model does not follow the pattern. The message says where."""


@contextmanager
def located(model_name: str) -> Iterator[None]:
    """Say in a `Mismatch` which model it is of."""
    try:
        yield
    except Mismatch as mismatch:
        raise Mismatch(f"in {model_name}, {mismatch}") from None


@dataclass(frozen=True, eq=False)
class Pattern:
    """The claim that every coalition's model is a part of the model of all the players.

    A variable or a row is there if all its owners are. Each number is a base, plus what each
    member adds to it. The numbers are those at `rows` and `columns` of ``whole.matrix``.

    Attributes
    ----------
    owns_variable, owns_row
        A line for each player.
    adds
        A line for each number, and a column for each player.
    """

    whole: StatedModel
    owns_variable: Bools
    owns_row: Bools
    rows: Ints
    columns: Ints
    base: Floats
    adds: sparse.csr_array

    def as_matrix(self, numbers: Floats) -> sparse.csr_array:
        """Put numbers, one for each of the pattern's, in their places."""
        some = numbers != 0
        places = self.rows[some], self.columns[some]
        return sparse.csr_array((numbers[some], places), self.whole.matrix.shape)

    @cached_property
    def _noise(self) -> Floats:
        return _noise_of(self.whole, self.base, self.adds)

    def check(self, coalition: Bools, model: StatedModel) -> Ints | None:
        """Compare a coalition's model with the claim, number by number, or raise `Mismatch`.

        Return the variables that are missing though their owners are there, as when a tool drops
        an unused one: the claim is then only the looser. Return None if the numbers agree only to
        the last digits of the larger ones that they were inferred from, and not to their own.
        """
        actual, present = _aligned(model, self.whole)
        absent = self.owns_variable[~coalition].any(axis=0)
        if (strays := present & absent).any():
            raise Mismatch(f"the variable {self.whole.variables[strays.argmax()]!r} is unexpected")
        there = np.append(present, True)[self.columns]
        numbers = self.base + self.adds @ coalition
        expected = self.as_matrix(numbers * (there & (np.abs(numbers) > self._noise)))
        rows = np.flatnonzero(says_something(expected) & ~self.owns_row[~coalition].any(axis=0))
        expected = expected[rows]

        orders = (np.argsort(last_column(m)[1:], kind="stable") + 1 for m in (actual, expected))
        partners = _partners(actual, expected, self.whole.integer, *orders)
        if (partners < 0).any():
            raise Mismatch(f"{model.describe(int(partners.argmin()))} is unexpected")
        if len(missing := np.delete(rows, partners)):
            raise Mismatch(f"{self.whole.describe(missing[0])} is missing")
        gaps = abs(actual - expected[partners])
        excess = (gaps - self.as_matrix(2 * self._noise)[rows[partners]]).tocoo()
        if (wrong := np.flatnonzero(excess.data > 0)).size:
            row, column = excess.row[wrong[0]], excess.col[wrong[0]]
            raise Mismatch(
                f"{self.name_number(rows[partners[row]], column)} is "
                f"{abs(actual[row, column]):.12g}, and differs by {gaps[row, column]:.3g} from the "
                "sum of what the members bring"
            )
        sizes = self.as_matrix(self._sizes(coalition))[rows[partners]]
        return (
            None if ((gaps - SAME * sizes).data > 0).any() else np.flatnonzero(~present & ~absent)
        )

    def _sizes(self, coalition: Bools) -> Floats:
        return np.abs(self.base) + abs(self.adds) @ coalition

    def is_sharp(self, coalition: Bools) -> bool:
        """Say whether the claim has every digit of a coalition's numbers, if it holds at all."""
        sizes = self._sizes(coalition)
        return bool(((self._noise <= SAME * sizes) | (sizes == 0)).all())

    def borrowed(self, coalition: Bools, missing: Ints | None, optimum: Outcome) -> str | None:
        """Name a variable that the inferred program's optimum uses, but the coalition lacks."""
        absent = np.flatnonzero(self.owns_variable[~coalition].any(axis=0))
        lacking = absent if missing is None else np.append(absent, missing)
        used = lacking[optimum.x[len(coalition) + lacking] != 0] if optimum.has_point else []
        return self.whole.variables[used[0]] if len(used) else None

    def name_number(self, row: int, column: int) -> str:
        """Name a place in the model of all the players."""
        variables = self.whole.variables
        what = f"coefficient of {variables[column]!r}" if column < len(variables) else "constant"
        return f"the {what} in {self.whole.describe(row)}"

    def extremes(self) -> Bools:
        """Return the coalitions in which a number is largest or smallest, widest range first.

        A cap or a threshold on a sum of mixed signs may show in no other.
        """
        adds = self.adds[np.flatnonzero(np.diff(self.adds.indptr) > 1)].toarray()
        adds = adds[np.argsort(-np.abs(adds).sum(axis=1), kind="stable")]
        both = np.stack([adds > 0, adds < 0], axis=1).reshape(-1, adds.shape[1])
        firsts = np.unique(both, axis=0, return_index=True)[1]
        return both[np.sort(firsts)[: max(adds.shape[1], _FEWEST_DRAWS)]]


def infer(builder: Builder) -> Pattern:
    """Find the pattern from the model of all the players and those without each one.

    Variables are matched by name. Rows are often unnamed, so they are matched by their
    coefficients on the variables that remain. A wrong match cannot pass `Pattern.check`.
    """
    whole, n = builder.whole, len(builder.players)
    height, width = whole.matrix.shape
    owns_variable, owns_row = np.zeros((n, width - 1), np.bool_), np.zeros((n, height), np.bool_)
    entries = whole.matrix.tocoo()
    places, amounts = [entries.row * np.int64(width) + entries.col], [entries.data]
    for i in range(n if n > 1 else 0):
        others = np.arange(n) != i
        with located(builder.name(others)):
            present, partners, change = _difference(
                whole, builder(others), owns_row.sum(axis=0) > 0
            )
        owns_variable[i], owns_row[i] = ~present, ~np.isin(np.arange(height), partners)
        places.append(partners[change.row] * width + change.col)
        amounts.append(change.data)

    cells, which = np.unique(np.concatenate(places), return_inverse=True)
    sources = np.repeat(np.arange(len(places)), list(map(len, places)))
    table = sparse.csr_array((np.concatenate(amounts), (which, sources)), (len(cells), n + 1))
    table.eliminate_zeros()
    base, adds = table @ np.append(1.0, -np.ones(n)), table[:, 1:]
    base[np.abs(base) <= _noise_of(whole, base, adds)] = 0
    return Pattern(whole, owns_variable, owns_row, *np.divmod(cells, width), base, adds)


def _difference(
    whole: StatedModel, model: StatedModel, owned: Bools
) -> tuple[Bools, Ints, sparse.coo_array]:
    """Return the variables and the rows of `whole` that a model has, and what these rows lose."""
    actual, present = _aligned(model, whole)
    rest = whole.matrix @ sparse.diags_array(np.append(present, True) * 1.0)
    rest.sort_indices()
    # Of rows that look alike, the one to go has lost a variable, or else has no owner so far.
    lost = np.diff(rest.indptr) < np.diff(whole.matrix.indptr)
    likeliest = np.lexsort([~owned[1:], lost[1:]]) + 1
    partners = _partners(actual, rest, whole.integer, np.arange(1, actual.shape[0]), likeliest)
    if (partners < 0).any():
        raise Mismatch(f"{model.describe(int(partners.argmin()))} is not in the model of everyone")
    change = rest[partners] - actual
    real = abs(change) > 4 * whole.rounding * abs(actual)
    return present, partners, change.multiply(real).tocoo()


def sample(n: int) -> Bools:
    """Return the coalitions to check: each player alone, and some of every other size.

    With those that inference built, they meet any three players in all eight ways.
    """
    if n <= ALL_BUILT_UP_TO:
        return rows_of(np.arange(1, 1 << n), n)
    rng = np.random.default_rng(0)
    sizes = np.resize(np.arange(2, n - 1), max(n - 3, _FEWEST_DRAWS))
    drawn = [rng.permutation(n) < size for size in sizes]
    return np.vstack([np.eye(n, dtype=np.bool_), *drawn])


def relative_noise(whole: StatedModel, n: int) -> float:
    """Bound the rounding of an inferred number, which is put together from differences of sums."""
    return 4 * whole.rounding * (n + 1)


def _noise_of(whole: StatedModel, base: Floats, adds: sparse.csr_array) -> Floats:
    n = adds.shape[1]
    return relative_noise(whole, n) * (np.abs(base) + abs(adds) @ np.ones(n))


def _aligned(model: StatedModel, whole: StatedModel) -> tuple[sparse.csr_array, Bools]:
    """Return a model's matrix in the columns of `whole`, and which of its variables it has."""
    position = {name: j for j, name in enumerate(whole.variables)}
    try:
        columns = np.array([*map(position.__getitem__, model.variables), len(position)])
    except KeyError as error:
        raise Mismatch(f"the variable {error} is not in the model of everyone") from None
    if (retyped := model.integer != whole.integer[columns[:-1]]).any():
        raise Mismatch(f"the variable {model.variables[retyped.argmax()]!r} changes its type")
    given = model.matrix
    shape = given.shape[0], len(position) + 1
    matrix = sparse.csr_array((given.data, columns[given.indices], given.indptr), shape, copy=True)
    matrix.sort_indices()
    return matrix, np.isin(np.arange(len(position)), columns)


def _partners(
    matrix: sparse.csr_array, other: sparse.csr_array, integer: Bools, mine: Ints, theirs: Ints
) -> Ints:
    """Return for each row the most similar one of `other`, or -1. No row is chosen twice.

    `mine` and `theirs` list the constraints in the order in which ties are paired.
    """
    weights = np.append(row_weights(len(integer)), 0)

    def keys(rows: sparse.csr_array) -> list[Floats]:
        exact, signs = rows @ weights, rows.sign()
        continuous = signs @ (weights * np.append(~integer, False))  # a "big M" may be 0
        return [exact, exact + 1j * last_column(rows), exact, signs @ weights, continuous]

    partners = np.append(0, np.full(matrix.shape[0] - 1, -1))
    for step, (key, other_key) in enumerate(zip(keys(matrix), keys(other), strict=True)):
        a, b = pairs_of(key[mine], other_key[theirs], whole_groups=not step)
        partners[mine[a]] = theirs[b]
        mine, theirs = np.delete(mine, a), np.delete(theirs, b)
    return partners
