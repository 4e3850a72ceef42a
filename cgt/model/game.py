"""The characteristic-function game, and the hooks by which a subclass offers what it knows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, final

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, read_only
from ..base.bitmasks import BATCH_HEIGHT
from ..base.checks import require_choice
from ..base.errors import GameError, UndefinedError
from ..base.numbers import Number, as_fraction, as_fractions
from .capabilities import Capabilities, capabilities_of, own_methods
from .coalitions import ORDERS, Coalition, Order, Player, labels_of, masks_in_order, show_coalition
from .frames import game_frame, game_latex
from .memory import memory_of, rows_for
from .players import Players
from .worths import Worths, split_worths

if TYPE_CHECKING:
    import pandas as pd

    from .listed import ListedGame
    from .table import TableGame

Kind = Literal["profit", "cost"]
Empty = Literal["subtract", "zero"]

_BATCH_CELLS = 2**22

WITHOUT_A_TABLE = (
    "cgt.estimate_shapley, estimate_banzhaf and estimate_least_core work by sampling; "
    "a closed form or a largest_excess oracle gives exact answers."
)


class Game:
    """A game with transferable utility: a worth v(S) for every coalition S, and v({}) = 0.

    The function v is called the characteristic function. Build a game with `from_dict`,
    `from_vector`, `from_function` or `from_frame`, or take a family from `cgt.games`. A subclass
    implements `evaluate`, and may also offer `evaluate_exact`, `evaluate_all`, `closed_form`,
    `largest_excess` and `player_types`. Its `capabilities` list what it offers.

    Parameters
    ----------
    players
        The players' labels, or their number for the labels ``0..n-1``.
    kind
        ``"profit"``, or ``"cost"`` when worths are costs and answers are cost shares.

    References
    ----------
    :cite:t:`VonNeumannMorgenstern1944`. :cite:t:`PelegSudholter2007` is a textbook.

    Examples
    --------
    >>> class Square(Game):
    ...     def evaluate(self, coalitions):
    ...         return coalitions.sum(axis=1) ** 2
    >>> Square("ABC")(["A", "C"])
    4.0
    """

    _covered: Game | None = None  # the game of which this is the superadditive cover

    def __init__(self, players: int | Iterable[Player], *, kind: Kind = "profit") -> None:
        require_choice("kind", kind, ("profit", "cost"))
        if type(self) is Game and hasattr(players, "items"):
            raise GameError("Game takes the players alone: use Game.from_dict for their worths")
        self._players = Players(players)
        self._kind = kind

    @property
    def players(self) -> Players:
        """The players' labels."""
        return self._players

    @property
    def n(self) -> int:
        """The number of players."""
        return len(self._players)

    @property
    def kind(self) -> Kind:
        """``"profit"`` or ``"cost"``."""
        return self._kind

    @property
    def sign(self) -> int:
        """1 in a profit game and -1 in a cost game. The excess is ``sign * (v(S) - x(S))``."""
        return 1 if self._kind == "profit" else -1

    @staticmethod
    def from_dict(
        worths: Mapping[Any, Any],
        *,
        players: int | Iterable[Player] | None = None,
        kind: Kind = "profit",
        default: Any = None,
    ) -> TableGame | ListedGame:
        """Build a game from coalitions (tuples, frozensets or bare labels) and their worths.

        A missing coalition is an error unless `default` gives its worth. Without `players`,
        integer labels are sorted and others keep the order in which they first appear. A worth of
        minus infinity, or an infinite cost, says that a coalition cannot form, and the game is then
        one of `cgt.games.listed`.

        Examples
        --------
        >>> Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})(["B", "A"])
        20.0
        """
        from .table import table_from_dict

        return table_from_dict(worths, players, kind, default)

    @staticmethod
    def from_vector(
        values: Any,
        *,
        order: Order,
        players: int | Iterable[Player] | None = None,
        kind: Kind = "profit",
    ) -> TableGame | ListedGame:
        """Build a game from 2**n worths, or 2**n - 1 without the empty coalition.

        `order` has no default, because all three have the same length: ``"bitmask"``
        (1, 2, 12, 3, ...), ``"size"`` (1, 2, 3, 12, ...), ``"dictionary"`` (1, 12, 123, 13, ...).
        Infinite worths mean what they do in `from_dict`.

        Examples
        --------
        >>> Game.from_vector([0, 0, 0, 5, 6, 7, 9], order="size")([0, 2])
        6.0
        """
        from .table import table_from_vector

        return table_from_vector(values, order, players, kind)

    @staticmethod
    def from_function(
        f: Callable[[Any], Any],
        players: int | Iterable[Player],
        *,
        kind: Kind = "profit",
        vectorized: bool = False,
        empty: Empty | Number | None = None,
        remember: bool = True,
        checkpoint: str | PathLike[str] | None = None,
        trust_saved: bool = False,
        n_jobs: int | None = None,
    ) -> Game:
        """Build a game from a characteristic function `f`, called when a worth is first needed.

        Parameters
        ----------
        f, vectorized
            `f` gets a tuple of players in `players` order or, with `vectorized`, a boolean matrix
            with a row for each coalition.
        empty
            The empty coalition is worth 0 in every game, but a model's score without data rarely
            is. By default `f` is called on it once, and must give 0, raise an exception or give no
            finite number. ``"subtract"`` subtracts what it gives from every worth. A number is
            subtracted without asking `f`, and ``"zero"`` means 0.
        remember
            Whether to ask `f` about each coalition only once, for all concepts and derived games.
            A noisy function is then one fixed game. Pass False if the data behind `f` will change.
        checkpoint, trust_saved, n_jobs
            A folder in which worths are saved as they arrive, and the number of processes over
            which each batch is spread. See `tabulate`.

        Examples
        --------
        >>> Game.from_function(len, "ABC")(["A", "B"])
        2.0
        >>> Game.from_function(lambda members: 50 + len(members), "ABC", empty="subtract")("A")
        1.0
        """
        from .function import FunctionGame

        return FunctionGame(
            f,
            players,
            kind=kind,
            vectorized=vectorized,
            empty=empty,
            remember=remember,
            checkpoint=checkpoint,
            trust_saved=trust_saved,
            n_jobs=n_jobs,
        )

    @staticmethod
    def from_frame(frame: pd.DataFrame, **options: Any) -> Game:
        """Build a game from a data frame in any layout of `cgt.read_game`, with its options.

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"coalition": ["A", "B", "A|B"], "cost": [3, 4, 5]})
        >>> Game.from_frame(frame).kind
        'cost'
        """
        from ..io import game_from_frame

        return game_from_frame(frame, **options)

    def evaluate(self, coalitions: Bools) -> Any:
        """Return the worths of an ``(m, n)`` boolean batch of non-empty coalitions."""
        raise NotImplementedError(f"{type(self).__name__} must implement evaluate(coalitions)")

    def evaluate_exact(self, coalitions: Bools) -> Any:
        """Return the same worths unrounded. Override this if `evaluate` rounds them."""
        return self.evaluate(coalitions)

    def evaluate_all(self) -> Array | None:
        """Return all 2**n worths in bitmask order, if that beats evaluating them in batches."""
        return None

    @property
    def fills_table_fast(self) -> bool:
        """Whether the game offers `evaluate_all`."""
        return "evaluate_all" in own_methods(type(self), Game)  # type: ignore[arg-type]

    def closed_form(self, concept: str, *, exact: bool = False) -> Any:
        """Return the payoffs that a concept gives in this game, or None if there is no shortcut.

        `concept` is the name of the public function, such as ``"shapley_value"``. With `exact`,
        return fractions or None. The payoffs of an efficient concept must add up to v(N).

        For a concept with further arguments, add a keyword parameter of the argument's name, such
        as ``unions=None`` for ``"owen_value"``. Without it the method is not called for that
        concept. A game that is always convex, concave or simple may answer True to ``"is_convex"``,
        ``"is_concave"`` or ``"is_simple"``, in place of declaring `Capabilities.properties`.
        """
        return None

    def largest_excess(self, x: Floats, settled: Any = None) -> Any:
        """Return a coalition of the largest excess at `x`, among the proper non-empty ones.

        This is the game's separation oracle. If a subclass defines it, the core, least core and
        nucleolus are found by row generation, and need no table. Return a set of labels, a boolean
        row, or a batch of rows that includes such a coalition (other objections speed the solver
        up). `x` holds payoffs, or cost shares, in player order.

        The nucleolus also passes `settled`, a `cgt.Settled`, and needs the largest excess among
        the coalitions outside it. An oracle that cannot do so leaves the parameter out.
        """
        raise NotImplementedError(f"{type(self).__name__} offers no largest_excess oracle")

    def player_types(self) -> Ints | None:
        """Return a number for each player, equal only for interchangeable ones, or None.

        With an oracle, the solver then needs only one variable per type.
        """
        return None

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Return what this game offers, given the `default` that follows from its methods.

        Override this to state more, with ``dataclasses.replace(default, ...)``. It runs often, so
        it should compute nothing slow. `Capabilities` has an example.
        """
        return default

    @final
    @property
    def capabilities(self) -> Capabilities:
        """What this game offers beyond its worths.

        A subclass that overrides `evaluate` is another game, so it inherits none of its parent's
        fast paths. To keep one, define it again: ``largest_excess = Parent.largest_excess``.
        """
        return capabilities_of(self, Game)

    def __call__(self, coalition: Any) -> float:
        """Return the worth of a collection of labels, or of one label."""
        return float(self.worths(self.encode(coalition)[None])[0])

    def worths(self, coalitions: Bools, *, exact: bool = False) -> Array:
        """Return the checked worths of any boolean batch, as floats or as fractions.

        Examples
        --------
        >>> Game.from_function(len, 2).worths(np.array([[False, False], [True, True]]))
        array([0., 2.])
        """
        coalitions = np.asarray(coalitions, dtype=np.bool_)
        if coalitions.ndim != 2 or coalitions.shape[1] != self.n:
            raise GameError(f"expected a batch of shape (m, {self.n}), not {coalitions.shape}")
        return self._look_up(coalitions, exact)

    def _look_up(self, coalitions: Bools, exact: bool) -> Array:
        worths = np.full(len(coalitions), as_fractions([0])[0] if exact else 0.0)
        occupied = np.flatnonzero(coalitions.any(axis=1))
        evaluate = (exact and self.capabilities.evaluate_exact) or self.evaluate
        for start in range(0, len(occupied), BATCH_HEIGHT):
            positions = occupied[start : start + BATCH_HEIGHT]
            batch = read_only(coalitions[positions])
            answer = evaluate(batch)
            floats = self._checked(answer, batch)
            worths[positions] = as_fractions(answer) if exact else floats
        return worths

    def _grand_worth(self, exact: bool = False) -> Any:
        return self._look_up(np.ones((1, self.n), dtype=np.bool_), exact).item()

    def _singleton_worths(self, exact: bool = False) -> Array:
        everyone = np.arange(self.n)
        batches = np.array_split(everyone, 1 + self.n**2 // _BATCH_CELLS)
        return np.concatenate([self._look_up(some[:, None] == everyone, exact) for some in batches])

    def _split_answer(self, answer: Any, batch: Bools) -> Worths:
        """Check an answer of `evaluate`, in which a coalition that cannot form is infinite."""
        answer = self._one_each(answer, batch)
        return split_worths(answer, self._kind, lambda k: self._worth_name(batch[k]))

    def _checked(self, answer: Any, batch: Bools) -> Floats:
        floats, _ = self._split_answer(answer, batch)
        if (infinite := np.isinf(floats)).any():
            raise UndefinedError(
                f"{self._worth_name(batch[infinite.argmax()])} is {floats[infinite][0]}, so that "
                "coalition cannot form. Pass cgt.limit_coalitions(game), which evaluates every "
                "coalition and lists those that can, and transform the game only after that. For a "
                "concept that needs every worth, pass that list to cgt.superadditive_cover. An "
                "estimator needs a finite worth, such as that of the members on their own."
            )
        return floats

    def _one_each(self, answer: Any, batch: Bools) -> Any:
        listed = np.array(answer, dtype=object) if isinstance(answer, list | tuple) else answer
        if np.shape(listed) != (len(batch),):
            raise GameError(
                f"expected one worth for each of {len(batch)} coalitions, from "
                f"{show_coalition(self.decode(batch[0]))} on, not shape {np.shape(listed)}"
            )
        return answer

    def _worth_name(self, coalition: int | Array) -> str:
        return f"the worth of {show_coalition(self.decode(coalition))}"

    def tabulate(
        self,
        *,
        n_jobs: int | None = None,
        checkpoint: str | PathLike[str] | None = None,
        trust_saved: bool = False,
        progress: bool | None = None,
    ) -> TableGame:
        """Evaluate every coalition once, however long that takes, and return the stored table.

        Parameters
        ----------
        n_jobs
            The number of processes to spread a slow function over, or -1 for one per core.
        checkpoint
            A folder that saves worths as they arrive, so that an interrupted call resumes. It is
            refused if the game's code or data have changed, or if one of a few saved worths has.
        trust_saved
            Accept the saved worths without checking them, for example after you fixed a crash, or
            when the function is noisy.
        progress
            Whether to show a bar. By default, terminals and notebooks show one after two seconds.

        Examples
        --------
        >>> Game.from_function(len, 2).tabulate().to_vector(order="bitmask")
        array([0., 1., 1., 2.])
        """
        from .tabulation import asked_table

        return asked_table(self, n_jobs, checkpoint, trust_saved, progress)

    def evaluations(self) -> pd.Series:
        """Return the worths that the game has evaluated, by coalition, without evaluating any.

        `cgt.games.observed` makes a game of them.

        Examples
        --------
        >>> game = Game.from_function(len, "ABC")
        >>> game(["A", "C"]), list(game.evaluations().items()) == [(frozenset("AC"), 2)]
        (2.0, True)
        """
        import pandas as pd

        rows, worths = self._evaluated()
        coalitions = np.fromiter(map(frozenset, labels_of(rows, self.players)), object, len(rows))
        index = pd.Index(coalitions, dtype=object, name="coalition")
        known = pd.Series(worths, index, name="cost" if self.kind == "cost" else "value")
        known.attrs["players"] = tuple(self.players)
        return known

    def _evaluated(self) -> tuple[Bools, Floats]:
        if (memory := memory_of(self)) is None:
            raise GameError(
                f"{self} keeps no evaluations: ask the function's game that it is derived from, or "
                "use to_pandas() for all worths"
            )
        return rows_for(keys := memory.known(), self.n), memory.recall(keys)

    def as_table(self) -> TableGame:
        """Return the game as a table, like `tabulate`, but refuse if that would take hours.

        Raises
        ------
        TooLargeError
            If the first coalitions show that the others would take over an hour, or if there are
            more than 26 players (28 with `evaluate_all`).

        Examples
        --------
        >>> Game.from_function(len, 2).as_table().stored()
        array([0., 1., 1., 2.])
        """
        from .tabulation import unasked_table

        return unasked_table(self)

    def to_vector(self, *, order: Order, exact: bool = False) -> Array:
        """Return the 2**n worths, read-only, with the empty coalition first.

        Examples
        --------
        >>> Game.from_function(len, 3).to_vector(order="dictionary")
        array([0., 1., 2., 3., 2., 1., 2., 1.])
        """
        require_choice("order", order, ORDERS)
        worths = self.as_table().stored(exact)
        return worths if order == "bitmask" else read_only(worths[masks_in_order(self.n, order)])

    def to_pandas(self, *, exact: bool = False) -> pd.DataFrame:
        """Return a frame with a row for each non-empty coalition, which `from_frame` reads back.

        With `exact`, the worths are fractions. If only some coalitions can form, only those get a
        row: read that frame with ``missing="infeasible"``.

        Examples
        --------
        >>> Game.from_vector([6, 12, 14], order="size", players="AB", kind="cost").to_pandas()
          coalition  cost
        0      (A,)   6.0
        1      (B,)  12.0
        2    (A, B)  14.0
        """
        return game_frame(self, exact)

    def to_latex(self, *, decimals: int | None = None, exact: bool | None = None) -> str:
        r"""Return a LaTeX table of the coalitions and their worths, as `cgt.to_latex` describes.

        Worths that the game holds as fractions stay fractions, unless decimals are shorter or
        `decimals` is given. `exact` chooses fractions or floats outright.

        Examples
        --------
        >>> print(Game.from_vector([0, 0, "2/3"], order="size").to_latex().splitlines()[-3])
        \{0, 1\} & $\frac{2}{3}$ \\
        """
        return game_latex(self, exact, decimals)

    def encode(self, coalition: Any) -> Bools:
        """Turn a collection of labels, or one label, into a boolean row.

        Examples
        --------
        >>> Game("ABC").encode(["C", "A"])
        array([ True, False,  True])
        """
        return self._players.encode(coalition)

    def decode(self, coalition: int | np.integer | Array) -> Coalition:
        """Turn a boolean row, or a bitmask, into a frozenset of labels.

        Examples
        --------
        >>> Game(3).decode(5)
        frozenset({0, 2})
        """
        return self._players.decode(coalition)

    def align(self, x: Any, *, exact: bool = False) -> Array:
        """Turn an allocation, mapping, Series or sequence into an array in player order.

        Examples
        --------
        >>> Game("AB").align({"B": 2, "A": 1})
        array([1., 2.])
        """
        return self._players.align(x, exact=exact)

    def __add__(self, other: Game) -> Game:
        return self._combined(other, 1)

    def __radd__(self, other: int) -> Game:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # as sum() starts

    def __sub__(self, other: Game) -> Game:
        return self._combined(other, -1)

    def __mul__(self, factor: Number) -> Game:
        from .combination import LinearCombination

        return NotImplemented if isinstance(factor, Game) else LinearCombination([(factor, self)])

    def __truediv__(self, divisor: Number) -> Game:
        if isinstance(divisor, Game):
            return NotImplemented
        if not (whole := as_fraction(divisor)):
            raise GameError("a game cannot be divided by 0")
        return self * (1 / whole)

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy scalar times a game comes here

    def __neg__(self) -> Game:
        return self * -1

    def _combined(self, other: Game, factor: int) -> Game:
        from .combination import LinearCombination

        if not isinstance(other, Game):
            return NotImplemented
        return LinearCombination([(1, self), (factor, other)])

    def __repr__(self) -> str:
        shown = ", ".join(map(str, self._players[:8])) + (", ..." if self.n > 8 else "")
        return f"<{type(self).__name__}: {self._kind} game of {self.n} players ({shown})>"


def require_game(game: object) -> None:
    """Refuse anything but a `Game`, such as a bare vector of worths."""
    if not isinstance(game, Game):
        advice = "build one with Game.from_dict, Game.from_vector or Game.from_function"
        if hasattr(game, "endowments"):
            advice = "use the concepts of cgt.ocf, or pass cgt.ocf.superadditive_cover(game)"
        if type(game).__module__.startswith("cgt.hedonic"):
            advice = "use the concepts of cgt.hedonic, such as optimal_partition"
        raise GameError(f"expected a cgt.Game, not {type(game).__name__}: {advice}")
