"""Games whose worths are random, and the families of the paper's experiments."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import cgt
from cgt.base import Seed, random_generator, read_only, require_number

from .checks import MAX_COALITIONS, Floats, finite_array, require_agents, takes
from .coalitions import Coalitions, as_game, in_order, padded

Noise = Callable[[np.random.Generator, Floats, Floats], Any]

_ROWS_AT_ONCE = 2**14


def draw(noise: Noise | None, rng: np.random.Generator, means: Floats, variances: Floats) -> Floats:
    """Draw one worth for each mean and variance, from `noise` or else a normal distribution."""
    if noise is None:
        return means + np.sqrt(variances) * rng.standard_normal(means.shape)
    return finite_array("the draws of noise", noise(rng, means, variances), means.shape)


def require_noise(noise: object) -> None:
    """Refuse a `noise` argument that cannot be called as one."""
    if noise is not None and not takes(noise, 3):
        raise cgt.GameError(
            f"noise must be a function (rng, means, variances) -> draws, not {noise!r}"
        )


@dataclass(frozen=True)
class StochasticGame:
    """A game in which each coalition's worth is a random variable (the paper's definition 4).

    Attributes
    ----------
    means, variances
        Two `cgt.Game` on the same players. If `means` is a listed game, from `cgt.games.listed` or
        `cgt.limit_coalitions`, only its coalitions can form, and there may be any number of agents.
        Otherwise there may be 16, and both games are stored as tables.
    noise
        Replaces the normal distribution: ``noise(rng, means, variances)`` gets flat arrays, and
        returns one draw for each entry. Regret is measured against `means` whatever it returns.

    References
    ----------
    :cite:t:`GueneronBonnet2021` and :cite:t:`GueneronBonnet2023`.

    Examples
    --------
    >>> means = cgt.Game.from_dict({"A": 1, "B": 1, ("A", "B"): 3})
    >>> round(StochasticGame(means, 0.01 * means).sample(["A", "B"], seed=0), 3)
    3.022
    """

    means: cgt.Game
    variances: cgt.Game
    noise: Noise | None = field(default=None, kw_only=True)
    _coalitions: Coalitions = field(init=False, repr=False, compare=False)
    _moments: Floats = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        coalitions = _coalitions_of(self.means)
        means = _worths_of("means", self.means, coalitions)
        variances = _worths_of("variances", self.variances, coalitions)
        if variances.min() < 0:
            coalition = set(self.means.decode(coalitions.rows([variances.argmin()])[0]))
            raise cgt.GameError(
                f"the variance of {coalition} is {variances.min():g}, and cannot be negative"
            )
        require_noise(self.noise)
        vars(self).update(_coalitions=coalitions, _moments=read_only(np.stack([means, variances])))
        if coalitions.listed is None:
            vars(self).update(means=coalitions.game(means), variances=coalitions.game(variances))

    @property
    def players(self) -> tuple[Any, ...]:
        """The agents' labels."""
        return self.means.players

    @property
    def n(self) -> int:
        """The number of agents."""
        return self.means.n

    def sample(self, coalition: Any, *, seed: Seed = None) -> float:
        """Draw the worth of one coalition."""
        mean, variance = np.array([self.means(coalition)]), np.array([self.variances(coalition)])
        if np.isinf(mean):
            raise cgt.GameError(f"the coalition {coalition!r} is not listed, so it cannot form")
        return float(draw(self.noise, random_generator(seed), mean, variance)[0])


def _require_profits(name: str, game: Any, players: cgt.Players | None = None) -> None:
    if not isinstance(game, cgt.Game):
        raise cgt.GameError(
            f"{name} must be a cgt.Game, not {type(game).__name__}: "
            "build one with cgt.Game.from_dict or cgt.Game.from_vector"
        )
    if game.kind != "profit":
        raise cgt.GameError(
            f"{name} is a cost game, and the λ-core shares gains: "
            "pass the savings over acting alone, as a profit game"
        )
    if players is not None and players != game.players and set(players) != set(game.players):
        raise cgt.GameError(f"{name} has the players {game.players}, and needs {players}")


def table_of(name: str, game: Any, like: cgt.Game | None = None) -> Floats:
    """Return the worths of a profit game in bitmask order, its players ordered as in `like`."""
    _require_profits(name, game)
    return _worths_of(name, game, Coalitions.up_to((game if like is None else like).players, None))


def _coalitions_of(means: Any) -> Coalitions:
    _require_profits("means", means)
    listed = means.capabilities.listed and means.capabilities.listed().coalitions
    if not listed or len(listed) + 1 == 2**means.n:
        return Coalitions.up_to(means.players, None)
    if len(listed) * listed.sizes.max() > 8 * MAX_COALITIONS:
        raise cgt.TooLargeError(
            f"a list's length times its largest coalition's size may be {8 * MAX_COALITIONS:,} at "
            "most: list fewer coalitions, or smaller ones"
        )
    positions = np.pad(padded(listed), ((1, 0), (0, 0)), constant_values=-1)
    return Coalitions(means.players, in_order(positions))


def _worths_of(name: str, game: Any, coalitions: Coalitions) -> Floats:
    """Evaluate a game on some coalitions, whose players may be in another order."""
    _require_profits(name, game, coalitions.players)
    if coalitions.listed is None and coalitions.players == game.players:
        return finite_array(name, game.to_vector(order="bitmask"), (len(coalitions),))
    order = [coalitions.players.position(player) for player in game.players]
    batches = (rows[:, order] for rows in coalitions.as_list.batches(_ROWS_AT_ONCE))
    return finite_array(name, np.concatenate([[0], *map(game.worths, batches)]), (len(coalitions),))


def random_pair(n: Any = 6, *, seed: Seed = None) -> tuple[StochasticGame, StochasticGame]:
    """Draw an NDCS game and a uniform game on `n` agents (a count, or labels).

    NDCS stands for normally distributed coalition structures. An NDCS mean is the absolute value of
    a normal draw whose mean and variance are the coalition's size, and a uniform mean lies in [0,
    1). Each variance is uniform between 0 and half the mean. Each game is then rescaled so that its
    largest mean is 1.

    See Also
    --------
    mix : Blends the two games.

    References
    ----------
    :cite:t:`GueneronBonnet2023`. The NDCS distribution is from :cite:t:`Rahwan2009`.

    Examples
    --------
    >>> ndcs, uniform = random_pair(n=6, seed=0)
    >>> float(ndcs.means.to_vector(order="bitmask").max())
    1.0
    """
    players = cgt.Players(n)
    require_agents(len(players))
    rng = random_generator(seed)

    def normalized(drawn: cgt.Game) -> StochasticGame:
        means = np.abs(drawn.to_vector(order="bitmask"))
        variances, unit = rng.random(len(means)) * means / 2, means.max()
        return StochasticGame(as_game(means / unit, players), as_game(variances / unit**2, players))

    return (
        normalized(cgt.games.random_ndcs(players, seed=rng)),
        normalized(cgt.games.random_uniform(players, seed=rng)),
    )


def require_game(game: object) -> StochasticGame:
    """Return `game` if it is a stochastic game."""
    if not isinstance(game, StochasticGame):
        raise cgt.GameError(
            f"expected an rscg.StochasticGame, not {type(game).__name__}: "
            "build one with StochasticGame(means, variances)"
        )
    return game


def coalitions_of(game: StochasticGame) -> Coalitions:
    """Return the coalitions that can form in a game."""
    return require_game(game)._coalitions


def moments_of(game: StochasticGame, coalitions: Coalitions) -> Floats:
    """Stack a game's means and its variances, in the columns of `coalitions`."""
    own = coalitions_of(game)
    if len(own) != len(coalitions) and own.n == coalitions.n:
        raise cgt.GameError("the games list different coalitions: give them all the same list")
    if own.players == coalitions.players and np.array_equal(own.positions, coalitions.positions):
        return game._moments
    return np.stack([_worths_of("the game", g, coalitions) for g in (game.means, game.variances)])


def blend(first: Floats, second: Floats, w: float) -> Floats:
    """Weigh `first` by ``1 - w`` and `second` by `w`."""
    return (1 - w) * first + w * second


def mix(first: StochasticGame, second: StochasticGame, w: float) -> StochasticGame:
    """Blend two games' means, and their variances: `first` at ``w = 0``, `second` at ``w = 1``.

    Examples
    --------
    >>> ndcs, uniform = random_pair(seed=0)
    >>> mix(ndcs, uniform, w=1).means([0, 1]) == uniform.means([0, 1])
    True
    """
    coalitions, w = coalitions_of(first), require_number("w", w, 0, 1)
    tables = blend(moments_of(first, coalitions), moments_of(second, coalitions), w)
    if first.noise != second.noise:
        raise cgt.GameError("the two games have different noise functions: give both the same")
    means, variances = map(coalitions.game, tables)
    return StochasticGame(means, variances, noise=first.noise)
