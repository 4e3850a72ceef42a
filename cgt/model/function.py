"""Games whose worths come from a user's function."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from os import PathLike
from typing import Any, get_args

import numpy as np

from ..base.arrays import Array, Bools
from ..base.checks import require_choice
from ..base.errors import GameError
from ..base.numbers import Number, as_array, as_float, as_fraction, as_fractions, is_masked
from .capabilities import Capabilities
from .coalitions import Player, labels_of, show_coalition
from .evaluator import Answers, Evaluator, answers_in
from .game import Empty, Game, Kind
from .memory import Memory


class FunctionGame(Game):
    """The game that `Game.from_function` builds."""

    def __init__(
        self,
        f: Callable[[Any], Any],
        players: int | Iterable[Player],
        *,
        kind: Kind,
        vectorized: bool,
        empty: Empty | Number | None,
        remember: bool,
        checkpoint: str | PathLike[str] | None,
        trust_saved: bool,
        n_jobs: int | None,
    ) -> None:
        super().__init__(players, kind=kind)
        if not callable(f):
            raise GameError(f"from_function takes a function, not {type(f).__name__}")
        if checkpoint is not None and not remember:
            raise GameError("a checkpoint remembers worths: leave out remember=False")
        self._remember = remember
        self._function = _Function(f, Game(self.players, kind=kind), vectorized)
        plain = Evaluator(self.n, self._function, singly=not vectorized)
        self._evaluator = plain.configured(self, f, n_jobs, checkpoint, trust_saved)
        saved = self._evaluator.checkpoint
        untouched = () if saved is None else (saved.fingerprint(),)
        self._function.baseline = self._baseline(empty)
        if saved is not None:
            saved.resume(self._evaluator, untouched)

    def _baseline(self, empty: Empty | Number | None) -> Fraction:
        """Return what to subtract from every worth."""
        if isinstance(empty, str | bool):
            require_choice("empty", empty, get_args(Empty))
        elif empty is not None:
            as_float(empty, "empty")
            return as_fraction(empty)
        if empty == "zero":
            return Fraction(0)
        found: list[Fraction | str] = []
        self._evaluator.run(_Function.of_nobody, [self._function], lambda _, x: found.append(x))
        if isinstance(worth := found[0], str):
            if empty is None:  # many functions make no sense of it, which is no claim of a worth
                return Fraction(0)
            raise GameError(
                f'empty="subtract" needs the worth of the empty coalition, but {worth}. State that '
                'worth, as in empty=0.5 for the accuracy of guessing, or pass empty="zero".'
            )
        if worth and empty is None:
            raise empty_coalition_error("the function", float(worth))
        return worth

    @property
    def _memory(self) -> Memory:
        return self._evaluating().memory

    def _evaluating(self) -> Evaluator:
        return self._evaluator if self._remember else self._evaluator.forgetting()

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State the rounding that a subtracted amount leaves in smaller worths."""
        return replace(default, accuracy=2.0**-52 * abs(self._function.baseline))

    def evaluate(self, coalitions: Bools) -> Array:
        """Ask the function about the coalitions that are new."""
        if self._remember or self._evaluator.workers is not None:
            return self._evaluating().worths(coalitions)
        _, floats, exact, error = self._function(coalitions)
        if error is not None:
            raise error
        return floats if exact is None else np.where(np.isinf(floats), floats, exact)


@dataclass(eq=False)
class _Function:
    """A user's function, less its baseline. `game` has only the players and the kind."""

    f: Callable[[Any], Any]
    game: Game
    vectorized: bool
    baseline: Fraction = Fraction(0)

    def __call__(self, coalitions: Bools) -> Answers:
        answer, error = self._ask(coalitions)
        asked = coalitions if error is None else coalitions[: len(answer)]
        positions, floats, exact, fault = answers_in(self.game, asked, answer)
        if self.baseline and exact is not None:
            exact = as_fractions(exact) - self.baseline
            floats = np.where(np.isinf(floats), floats, exact.astype(float))
        elif self.baseline:
            floats -= float(self.baseline)
        return Answers(positions, floats, exact, fault or error)

    def of_nobody(self) -> Fraction | str:
        """Return the empty coalition's worth, or why there is none."""
        try:
            with warnings.catch_warnings(action="ignore"):  # such as the mean of no data
                answer, error = self._ask(np.zeros((1, self.game.n), dtype=np.bool_))
            if error is not None:
                raise error
            (worth,) = as_fractions(as_array(answer).ravel())
        except Exception as error:
            return str(error)
        return worth

    def _ask(self, coalitions: Bools) -> tuple[Any, BaseException | None]:
        """Return the function's answers up to its failure, and that failure."""
        worths: list[Any] = []
        try:
            if self.vectorized:
                return self.f(coalitions.copy()), None
            worths.extend(map(self.f, labels_of(coalitions, self.game.players)))
            if len(worths) < len(coalitions):
                raise StopIteration  # the function did, and extend took it for the end
        except KeyboardInterrupt as interrupt:
            return _plain(worths), interrupt
        except Exception as cause:
            where = show_coalition(self.game.decode(coalitions[len(worths)]))
            if self.vectorized:
                where = f"a batch of {len(coalitions)} coalitions that starts with {where}"
            error = GameError(f"the function raised {cause!r} on {where}")
            error.__cause__ = cause
            return _plain(worths), error
        return _plain(worths), None


def empty_coalition_error(source: str, worth: float) -> GameError:
    """Return the error for a function or a model that gives the empty coalition a worth."""
    return GameError(
        f"{source} gives the empty coalition {worth:g}, but in a game "
        'it is worth 0. Pass empty="subtract" to take that amount off every worth, as for '
        'a model\'s score without data. Or pass empty="zero" to leave the other worths as '
        "they are, so that the players share it, as for a fixed cost."
    )


def _plain(worths: list[Any]) -> Any:
    """Take the numbers out of scalars of NumPy or torch. A masked one holds none."""
    if set(map(type, worths)) <= {bool, int, float, np.float64}:
        return as_array(worths)
    return [x.item() if getattr(x, "shape", None) == () and not is_masked(x) else x for x in worths]
