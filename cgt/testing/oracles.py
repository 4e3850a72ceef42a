"""A test of a game's separation oracle against its table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.bitmasks import rows_of
from ..base.checks import Seed, as_tolerance, random_generator, require_count
from ..base.errors import GameError, TooLargeError
from ..engine.excess.span import Span
from ..model.coalitions import Coalition, show_coalition
from ..model.game import Game, require_game
from ..model.oracles import ask_oracle
from ..model.result import Verdict
from ..model.settled import Settled
from ..model.table import TableGame
from ..model.text import show_number
from ..stability.largest_excess import excess_table
from ..stability.nucleolus import prenucleolus
from ..stability.span_classes import coset_labels
from ..transforms.extremes import worth_noise

MAX_PLAYERS = 20


class OracleMistake(NamedTuple):
    """A call that an oracle got wrong. Repeat it with ``game.largest_excess(x, settled)``.

    Attributes
    ----------
    x
        The payoffs, or cost shares, in player order.
    settled
        The settled coalitions, or None if the call had none.
    missed
        A coalition that would have been a right answer.
    """

    x: Floats
    settled: Settled | None
    missed: Coalition


def check_oracle(game: Game, *, points: int = 20, tol: float = 1e-9, seed: Seed = 0) -> Verdict:
    """Test a game's separation oracle, `largest_excess`, against a search of all coalitions.

    The solvers have to trust an oracle, so run this on a small instance of your game. It calls the
    oracle at the prenucleolus, where many coalitions tie, and at random points near it and far from
    it. Some of these points have negative entries or are not efficient, as the solvers' own points
    do.

    An oracle that takes `settled` is called several times at each point: first with the best
    coalition settled, then with the second best as well, and so on. Finding no mistake is evidence,
    not proof.

    Parameters
    ----------
    game
        A game with an oracle, of 2 to 20 players.
    points
        The number of points at which to ask.
    tol
        A relative tolerance. The oracle's excess may be below the largest by
        ``tol * (sum of |x[i]| + |v(S)|)``, where S is the best coalition.

    Returns
    -------
    Verdict
        If it is false, its witness is an `OracleMistake`.

    See Also
    --------
    cgt.Settled : The coalitions that an oracle must skip.

    Examples
    --------
    >>> import cgt
    >>> class Pairs(cgt.Game):
    ...     def evaluate(self, coalitions):
    ...         return coalitions.sum(axis=1) // 2
    ...
    ...     def largest_excess(self, x):  # wrong: it tries only the two worst paid
    ...         return {self.players[i] for i in np.argsort(x)[:2]}
    >>> bool(check_oracle(Pairs(5))), bool(check_oracle(cgt.games.glove(2, 3)))
    (False, True)
    """
    require_game(game)
    require_count("points", points)
    tol, offered = as_tolerance(tol), game.capabilities
    if offered.largest_excess is None:
        raise GameError(
            f"{type(game).__name__} offers no oracle: define largest_excess in the class that "
            "defines evaluate, or in a subclass of it"
        )
    if game.n == 1:
        raise GameError("a game of one player has no proper coalition for an oracle to find")
    if game.n > MAX_PLAYERS:
        raise TooLargeError(
            f"check_oracle searches all coalitions, so it takes at most {MAX_PLAYERS} players, "
            f"not {game.n}: build a smaller instance of the same class"
        )
    table, asked = game.as_table(), 0
    for x in _points(table, points, random_generator(seed)):
        for settled, best in _questions(table, x, offered.takes_settled):
            asked += 1
            if reason := _mistake(game, table, x, settled, best, tol):
                return Verdict(False, OracleMistake(x, settled, game.decode(best)), reason)
    return Verdict(True, None, f"all {asked} answers had the largest excess")


def _points(table: TableGame, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    centre = prenucleolus(table).values
    unit = np.abs(excess_table(table, centre)).mean() or 1.0
    yield centre
    for k in range(1, count):
        step = rng.integers(-2, 3, table.n) if k % 2 else rng.normal(size=table.n)
        lean = rng.integers(-2, 3)  # when all are underpaid, everyone together is the best
        yield centre + (step + lean) * unit * rng.choice([0.01, 0.3, 3])


def _questions(
    table: TableGame, x: Floats, settles: bool
) -> Iterator[tuple[Settled | None, Bools]]:
    """Yield ever larger sets of settled coalitions, each with the best coalition outside it."""
    excesses, rows = excess_table(table, x), np.ones((1, table.n), dtype=np.bool_)
    for rank in range(1, table.n if settles else 2):
        span = Span(rows)
        excesses[coset_labels(span) == 0] = -np.inf
        rows = np.vstack([rows, rows_of([excesses.argmax()], table.n)])
        yield Settled(span) if rank > 1 else None, rows[-1]


def _mistake(
    game: Game, table: TableGame, x: Floats, settled: Settled | None, best: Bools, tol: float
) -> str | None:
    try:
        rows = np.vstack([best, ask_oracle(game, x.copy(), settled)])
    except GameError as error:
        return str(error)
    worths = table.worths(rows)
    largest, *found = game.sign * (worths - rows @ x)
    if largest - max(found) <= tol * (np.abs(x).sum() + abs(worths[0])) + worth_noise(game):
        return None
    return (
        f"the oracle's best coalition has an excess of {show_number(max(found))}, but "
        f"{'' if settled is None else 'the unsettled '}{show_coalition(game.decode(best))} has "
        f"{show_number(largest)}"
    )
