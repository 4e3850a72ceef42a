"""Games in partition function form, and the characteristic functions that expectations give."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, require_memory
from ..base.checks import require_choice
from ..base.errors import GameError
from ..base.numbers import as_floats, as_fractions, common_denominator
from ..base.progress import progress_bar
from ..engine.partitions.listing import all_partitions, first_members
from ..model.coalitions import Player, show_coalition
from ..model.game import Game, Kind
from ..model.players import Players
from ..model.table import TableGame, players_in
from ..structures.partitions import positions_by_block

Partition = tuple[tuple[Player, ...], ...]
Masks = tuple[int, ...]  # a partition's blocks, in the order of their first members

EXPECTATIONS = ("gamma", "delta", "pessimistic", "optimistic")
_BYTES_A_PARTITION = 700


class Embedded(NamedTuple):
    """Every embedded coalition, which is a block in a partition, one partition after another."""

    masks: Array
    counts: Ints  # of the blocks in each partition
    floats: Floats
    numbers: Array  # the worths as they were given


class PartitionGame:
    """A game in partition function form: a worth w(S, P) for each block S of each partition P.

    A coalition's worth thus depends on how the other players are grouped. Build one with
    `from_function` or `from_dict`. The game caches every worth that it has evaluated.

    Attributes
    ----------
    players, n, kind
        As in `cgt.Game`.

    See Also
    --------
    value : Extensions of the Shapley value to such a game.

    References
    ----------
    :cite:t:`ThrallLucas1963`.

    Examples
    --------
    Each cartel in a Cournot market earns more when it has fewer rivals:

    >>> def profits(cartels):
    ...     return [3600 / (len(cartels) + 1) ** 2 for _ in cartels]
    >>> market = PartitionGame.from_function(profits, "ABC")
    >>> market("A", ["A", "B", "C"]), market("A", ["A", ("B", "C")])
    (225.0, 400.0)
    """

    def __init__(
        self, f: Callable[[Partition], Any], players: int | Iterable[Player], kind: Kind = "profit"
    ) -> None:
        if not callable(f):
            raise GameError(f"from_function takes a function, not {type(f).__name__}")
        self._frame = Game(Players(players), kind=kind)
        self.players, self.n, self.kind = self._frame.players, self._frame.n, kind
        self._f = f
        self._known: dict[Masks, tuple[Any, ...]] = {}

    @staticmethod
    def from_function(
        f: Callable[[Partition], Any], players: int | Iterable[Player], *, kind: Kind = "profit"
    ) -> PartitionGame:
        """Build a game from a function of a partition, which is called once for each one needed.

        `f` gets the blocks as a tuple of tuples of labels, in the order of `players`, and returns
        a worth for each block, in the same order.

        Examples
        --------
        >>> game = PartitionGame.from_function(lambda blocks: [len(b) for b in blocks], 3)
        >>> game([0, 2], [[0, 2], [1]])
        2.0
        """
        return PartitionGame(f, players, kind)

    @staticmethod
    def from_dict(
        worths: Mapping[Any, Any],
        *,
        players: int | Iterable[Player] | None = None,
        kind: Kind = "profit",
    ) -> PartitionGame:
        """Build a game from partitions, each a tuple of blocks, and the worths of their blocks.

        A block is a tuple, a frozenset or one bare label. The worths follow the order of the
        blocks. A partition that is left out is an error as soon as something needs it.

        Examples
        --------
        >>> game = PartitionGame.from_dict({("A", "B"): [1, 2], (("A", "B"),): [5]})
        >>> game("B", ["A", "B"])
        2.0
        """
        if not isinstance(worths, Mapping):
            raise GameError(f"from_dict takes a mapping, not {type(worths).__name__}")
        for key in worths:
            if not isinstance(key, tuple):
                raise GameError(
                    f"a key must be a tuple of blocks, as (('A', 'B'), 'C'), not {key!r}"
                )
        game = PartitionGame(
            _not_listed, players_in(list(chain(*worths))) if players is None else players, kind
        )
        for key, given in worths.items():
            masks = game._masks_of(key)
            listed = _one_a_block(given, tuple(tuple(game.players.members(m)) for m in masks))
            ordered = _by_first_members(masks)
            numbers = tuple(listed[masks.index(mask)] for mask in ordered)
            if game._known.setdefault(ordered, numbers) is not numbers:
                raise GameError(f"the partition {game._show(ordered)} is listed twice")
        game._worths(list(game._known))
        return game

    def __call__(self, block: Any, partition: Any) -> float:
        """Return the worth of one block in a partition of all the players."""
        mask, masks = self.players.mask(block), _by_first_members(self._masks_of(partition))
        if mask not in masks:
            raise GameError(f"{self._show([mask])} is not a block of {self._show(masks)}")
        return float(self._worths([masks])[0][masks.index(mask)])

    def characteristic(self, expectation: str) -> Game:
        """Return a characteristic function: a `cgt.Game`, to which every concept applies.

        A coalition S is worth w(S, P), where P is the partition that S expects if it leaves.

        Parameters
        ----------
        expectation
            What a deviating coalition expects the outsiders to form: singletons (``"gamma"``),
            one block (``"delta"``), what is worst for it (``"pessimistic"``) or what is best for
            it (``"optimistic"``). The first two evaluate one partition per coalition, when its
            worth is needed. The last two evaluate every partition at once.

        References
        ----------
        The names gamma and delta are from :cite:t:`HartKurz1983`. The core under gamma expectations
        is the γ-core of :cite:t:`ChanderTulkens1997`.

        Examples
        --------
        >>> import cgt
        >>> market = PartitionGame.from_function(lambda p: [3600 / (len(p) + 1) ** 2] * len(p), 3)
        >>> [cgt.core(market.characteristic(e)).is_empty for e in ("gamma", "delta")]
        [False, True]
        """
        if require_choice("expectation", expectation, EXPECTATIONS) in ("gamma", "delta"):
            return _FixedExpectation(self, merged=expectation == "delta")
        masks, _, floats, numbers = self.embedded()
        sign = self._frame.sign * (1 if expectation == "optimistic" else -1)
        best = np.full(1 << self.n, -np.inf)
        np.maximum.at(best, masks, sign * floats)
        # Worths that are one float may differ as fractions.
        tied = np.flatnonzero(sign * floats == best[masks])
        exact, _ = common_denominator(as_fractions(numbers[tied]))
        chosen = dict(zip(masks[order := tied[np.argsort(sign * exact)]], order, strict=True))
        picks = [chosen[mask] for mask in range(1, 1 << self.n)]
        return TableGame(
            np.r_[0.0, floats[picks]], self.players, kind=self.kind, exact=np.r_[0, numbers[picks]]
        )

    def embedded(self) -> Embedded:
        """Ask about every partition, and return all the blocks' bitmasks and worths as arrays.

        Examples
        --------
        >>> found = PartitionGame.from_function(lambda p: [len(p)] * len(p), 2).embedded()
        >>> found.masks.tolist(), found.floats.tolist()
        ([3, 1, 2], [1.0, 2.0, 2.0])
        """
        rows = all_partitions(self.n)
        require_memory(_BYTES_A_PARTITION * len(rows), f"the worths of {len(rows):,} partitions")
        first = first_members(rows)
        masks, counts = rows[first], first.sum(axis=1)
        flat = iter(masks.tolist())
        return Embedded(
            masks, counts, *self._worths([tuple(islice(flat, k)) for k in counts.tolist()])
        )

    def _worths(self, partitions: list[Masks]) -> tuple[Floats, Array]:
        """Return the worths of the partitions' blocks in one row: checked floats, and as given."""
        known = self._known
        labels = lru_cache(2**12)(lambda mask: tuple(self.players.members(mask)))
        for masks in progress_bar(partitions, unit="partition", leave=False):
            if masks not in known:
                known[masks] = self._ask(tuple(map(labels, masks)))
        numbers = np.fromiter(chain.from_iterable(map(known.__getitem__, partitions)), object)

        def name(k: int) -> str:
            mask, masks = next(islice(((m, p) for p in partitions for m in p), k, None))
            return f"the worth of {self._show([mask])} in {self._show(masks)}"

        all_floats = set(map(type, numbers)) <= {float, np.float64}
        return as_floats(numbers.astype(float) if all_floats else numbers, name), numbers

    def _ask(self, partition: Partition) -> tuple[Any, ...]:
        try:
            return _one_a_block(self._f(partition), partition)
        except GameError:
            raise
        except Exception as error:
            raise GameError(f"the function raised {error!r} on {_shown(partition)}") from error

    def _masks_of(self, partition: Any) -> list[int]:
        blocks = positions_by_block(self._frame, partition, f"the partition {partition!r}")
        return [sum(1 << i for i in block) for block in blocks]

    def _show(self, masks: Iterable[int]) -> str:
        return _shown(map(self.players.members, masks))

    def __repr__(self) -> str:
        return repr(self._frame).replace("Game", type(self).__name__, 1)


class _FixedExpectation(Game):
    """The game in which the outsiders of a coalition always merge, or always stay alone."""

    def __init__(self, game: PartitionGame, *, merged: bool) -> None:
        super().__init__(game.players, kind=game.kind)
        self._game, self._merged = game, merged

    def evaluate(self, coalitions: Bools) -> Array:
        """Ask about the one partition that each coalition expects."""
        bits = [1 << i for i in range(self.n)]
        everyone, partitions, places, start = sum(bits), [], [], 0
        for octets in np.packbits(coalitions, axis=1, bitorder="little"):
            mask = int.from_bytes(octets, "little")
            rest = everyone - mask
            outsiders = [rest] if rest and self._merged else [bit for bit in bits if bit & rest]
            partitions.append(_by_first_members([mask, *outsiders]))
            places.append(start + partitions[-1].index(mask))
            start += len(partitions[-1])
        return self._game._worths(partitions)[1][places]


def _by_first_members(masks: Iterable[int]) -> Masks:
    return tuple(sorted(masks, key=lambda mask: mask & -mask))


def _one_a_block(worths: Any, partition: Partition) -> tuple[Any, ...]:
    ordered = type(worths) is list or (
        np.iterable(worths) and not isinstance(worths, str | Set) and not hasattr(worths, "items")
    )
    if not ordered or len(worths := tuple(worths)) != len(partition):
        raise GameError(
            f"expected a sequence of {len(partition)} worths, one for each block of "
            f"{_shown(partition)}, not {worths!r}"
        )
    return worths


def _not_listed(partition: Partition) -> None:
    raise GameError(f"the partition {_shown(partition)} is needed, and missing: list its worths")


def _shown(blocks: Iterable[Iterable[Player]]) -> str:
    return " | ".join(map(show_coalition, blocks))
