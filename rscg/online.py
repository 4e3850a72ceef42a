"""Learning from real observations, one step at a time."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

import cgt
from cgt.base import Format, Seed, random_generator, require_count, require_number
from cgt.engine import CoalitionList

from .bayesian import BayesianLambdaCore
from .checks import Floats, finite_array
from .coalitions import Coalitions, padded
from .decisions import Strategy, ask, require_strategy
from .describing import describe, method_of, name_of, rebuild
from .least_lambda import decide_among
from .statistics import Observations, among

if TYPE_CHECKING:
    import pandas as pd

_FORMAT = Format("rscg.online-run", 2)


class _Entry(NamedTuple):
    """One observation, after some number of proposals."""

    proposals: int
    mask: int
    value: float


@dataclass(frozen=True, repr=False)
class Proposal(cgt.Result):
    """The coalitions to form next.

    Attributes
    ----------
    structure
        The coalitions.
    allocation
        What each agent can expect.
    epsilon
        The least λ for which the proposal is in the λ-core. For a strategy without an interest,
        that is the largest excess: the most that a coalition's estimate exceeds its members'
        payoffs. It is about the estimates, and no guarantee about the true means: under those a
        coalition may gain far more than λ by leaving, as `Run.stability_regret` measures.
    is_exact
        False with `max_size` and more than 10 agents. A local search then chooses the structure, so
        `epsilon` is only an upper bound on the least λ of all structures.
    step
        The number of earlier proposals.
    method
        The strategy.

    Examples
    --------
    >>> import rscg
    >>> OnlineRun("AB", rscg.Singletons()).propose().structure
    (frozenset({'A'}), frozenset({'B'}))
    """

    structure: tuple[frozenset[Any], ...]
    allocation: cgt.Allocation
    epsilon: float
    is_exact: bool
    step: int
    method: str
    _coalitions: Coalitions = field(repr=False, compare=False)
    _estimates: Floats = field(repr=False, compare=False)

    @cached_property
    def estimates(self) -> cgt.Game:
        """The strategy's estimate of each coalition's mean, as a game of the available players."""
        return self._coalitions.game(self._estimates)


class OnlineRun:
    """A strategy that learns from your own observations, with no simulator and no horizon.

    Observe any coalition at any time, proposed or not. A call that raises an error leaves the run
    as it was.

    Parameters
    ----------
    players
        The agents' labels, or their number.
    strategy
        Any strategy. `BayesianLambdaCore` needs no knowledge of the worths' scale.
    max_size
        The most members of a coalition. Larger ones are not proposed, cannot object, and cannot be
        observed. Without it there may be 16 agents, and with it 5 million coalitions.
    seed
        The source of the strategy's randomness.

    See Also
    --------
    play : Runs a strategy against a simulated game.

    Examples
    --------
    >>> import rscg
    >>> online = OnlineRun(["A", "B"], rscg.BayesianLambdaCore(), seed=0)
    >>> for coalition, value in [("A", 10), ("B", 12), (["A", "B"], 40)] * 3:
    ...     online.observe(coalition, value)
    >>> [sorted(block) for block in online.propose().structure]
    [['A', 'B']]
    """

    def __init__(
        self, players: Any, strategy: Strategy, *, max_size: int | None = None, seed: Seed = None
    ) -> None:
        require_strategy(strategy)
        self._max_size = None if max_size is None else require_count("max_size", max_size)
        self._entropy = int(random_generator(seed).integers(2**63))
        self._proposals = 0
        self._reset(cgt.Players(players), strategy, [])

    def _reset(self, players: cgt.Players, strategy: Strategy, history: list[_Entry]) -> None:
        coalitions = Coalitions.up_to(players, self._max_size)
        if isinstance(strategy, BayesianLambdaCore) and strategy.features:
            strategy.features.standardized(players)  # to refuse a missing row now
        self._strategy, self._log = strategy, Observations(1, coalitions)
        self._history: list[_Entry] = []
        self._record(history)

    def _record(self, entries: list[_Entry]) -> None:
        if entries:
            proposals, masks, values = zip(*entries, strict=True)
            teams = [self.players.locate(self.players.members(mask)) for mask in masks]
            columns = self._log.coalitions.find(padded(CoalitionList.of(teams, len(self.players))))
            self._log.add(columns[None], np.array([values]), np.array(proposals) - 1)
        self._history += entries
        self._standing: dict[tuple[tuple[int, ...], bool], Proposal] = {}

    @property
    def players(self) -> cgt.Players:
        """The agents' labels."""
        return self._log.coalitions.players

    @property
    def strategy(self) -> Strategy:
        """The strategy that proposes."""
        return self._strategy

    @property
    def max_size(self) -> int | None:
        """The most members of a coalition, or None if there is no limit."""
        return self._max_size

    def propose(self, *, available: Any = None, explore: bool = True) -> Proposal:
        """Return the coalitions to form next. It changes only when the observations do.

        Parameters
        ----------
        available
            The players who take part in this step; all by default. The proposal covers only them.
        explore
            With False, the proposal is the most stable solution under the strategy's estimates,
            with no interest and no random structure. Use it for one decision from a log, or the
            last of a run.

        Examples
        --------
        >>> import rscg
        >>> OnlineRun("ABC", rscg.Singletons()).propose(available=["A", "C"]).structure
        (frozenset({'A'}), frozenset({'C'}))
        """
        agents = sorted(self.players.locate(list(self.players) if available is None else available))
        if not agents:
            raise cgt.GameError("nobody is available: name at least one player")
        key = tuple(agents), bool(explore)
        if key not in self._standing:
            step = self._history[-1].proposals if self._history else 0
            self._standing[key], self._proposals = self._decide(step, *key), step + 1
        return self._standing[key]

    def _decide(self, step: int, agents: tuple[int, ...], explore: bool) -> Proposal:
        # A generator for each step, so that a saved run needs no generator's state.
        rng = np.random.default_rng([self._entropy, step])
        stats = among(self._log.statistics(step), np.array(agents))
        decision, coalitions = ask(self._strategy, stats, rng), stats.coalitions
        method = method_of(self._strategy, coalitions.is_searchable)
        if not explore:
            decision = decide_among(coalitions, decision.estimates, 0, seed=rng)
            method += "; without exploring"
        return Proposal(
            coalitions.structure(decision.blocks[0]),
            cgt.Allocation(coalitions.players, decision.payoffs[0], method),
            float(decision.epsilon[0]),
            coalitions.is_searchable,
            step,
            method,
            coalitions,
            decision.estimates[0].copy(),
        )

    def observe(self, coalition: Any, value: float) -> None:
        """Record what a coalition (a collection of labels, or one label) produced."""
        self._record([_entry(self._proposals, self.players.mask(coalition), value)])

    def retract(self, coalition: Any = None, value: float | None = None) -> None:
        """Remove the latest observation that matches, as if it had never been made.

        Parameters
        ----------
        coalition, value
            What the observation recorded. An argument that is left out matches anything, so
            ``retract()`` undoes the last `observe`.

        Examples
        --------
        >>> import rscg
        >>> online = OnlineRun("AB", rscg.Singletons())
        >>> for value in (1.2, 1000, 0.9):
        ...     online.observe("A", value)
        >>> online.retract("A", 1000)
        >>> online.to_pandas().value.tolist()
        [1.2, 0.9]
        """
        mask = None if coalition is None else self.players.mask(coalition)
        value = None if value is None else require_number("value", value)
        history = self._history
        matches = [
            k for k, e in enumerate(history) if mask in (None, e.mask) and value in (None, e.value)
        ]
        if not matches:
            of = "" if mask is None else f" of {self.players.members(mask)}"
            worth = "" if value is None else f" with the value {value}"
            raise cgt.GameError(f"there is no observation{of}{worth}: to_pandas() lists them all")
        self._reset(
            self.players, self._strategy, history[: matches[-1]] + history[matches[-1] + 1 :]
        )

    def add_player(self, player: Any, *, features: Any = None) -> None:
        """Admit a newcomer, and keep all that was observed of the others.

        Parameters
        ----------
        player
            The newcomer's label.
        features
            Its row for a `BayesianLambdaCore` with features, unless that has one already: a
            sequence, or a mapping or Series by column name.

        Examples
        --------
        >>> import rscg
        >>> online = OnlineRun("AB", rscg.BayesianLambdaCore())
        >>> online.add_player("C")
        >>> online.players
        ('A', 'B', 'C')
        """
        players, strategy = cgt.Players([*self.players, player]), self._strategy
        if features is not None:
            if not isinstance(strategy, BayesianLambdaCore) or not strategy.features:
                raise cgt.GameError(
                    "this run's strategy has no features: leave the newcomer's out, or start a run "
                    "with BayesianLambdaCore(features=...)"
                )
            strategy = replace(strategy, features=strategy.features.with_row(player, features))
        self._reset(players, strategy, self._history)

    def to_pandas(self) -> pd.DataFrame:
        """Return the observations, each with the number of proposals made before it."""
        import pandas as pd

        rows = [(made, self.players.decode(mask), value) for made, mask, value in self._history]
        return pd.DataFrame(rows, columns=["proposals", "coalition", "value"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run as JSON. A failed write leaves an earlier file as it was."""
        strategy = describe(self._strategy)
        described = (strategy.get("features") or {}).get("labels") or ()
        for player in (*self.players, *described):
            if not isinstance(player, str | int | float):
                raise cgt.GameError(
                    f"player {player!r} cannot be saved: label players with text or numbers"
                )
        record = _FORMAT.header() | {
            "players": self.players,
            "max_size": self._max_size,
            "strategy": strategy,
            "entropy": self._entropy,
            "proposals": self._proposals,
            "observations": self._history,
        }
        with cgt.replace_atomically(path) as temporary:
            temporary.write_text(json.dumps(record), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, strategy: Strategy | None = None) -> Self:
        """Read a saved run, which continues exactly as the original would.

        A built-in strategy is restored from the file. Pass one of your own again as `strategy`.
        """
        try:
            record = json.loads(Path(path).read_bytes())
            max_size = record["max_size"] if _FORMAT.version_of(record, "it") > 1 else None
            strategy = rebuild(record["strategy"]) if strategy is None else strategy
            run = cls(record["players"], strategy, max_size=max_size)
            run._entropy = _natural(record["entropy"], 2**63)
            run._record(
                [
                    _entry(_natural(proposals, 2**63), _natural(mask, 2 ** len(run.players)), value)
                    for proposals, mask, value in record["observations"]
                ]
            )
            run._proposals = _natural(record["proposals"], 2**63)
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = f"it lacks {error}" if type(error) is KeyError else error
            raise cgt.GameError(f"cannot load {path} as an online run: {cause}") from error
        return run

    def __repr__(self) -> str:
        return (
            f"<OnlineRun: {len(self.players)} agents, {self._proposals} proposals, "
            f"{len(self._history)} observations, {name_of(self._strategy)}>"
        )


def _entry(proposals: int, mask: int, value: Any) -> _Entry:
    if not mask:
        raise cgt.GameError("the empty coalition cannot be observed: name its members")
    name = "an observed value"
    return _Entry(proposals, mask, float(finite_array(name, require_number(name, value), ())))


def _natural(value: Any, limit: int) -> int:
    if not isinstance(value, int) or not 0 <= value < limit:
        raise ValueError(f"{value!r} is not a whole number below {limit}")
    return value
