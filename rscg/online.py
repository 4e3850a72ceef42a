"""Learning from real observations, one step at a time."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import cgt

from .checks import generator, number, require_agents
from .coalitions import as_game
from .decisions import Strategy, ask, require_strategy
from .describing import describe, name_of, rebuild
from .statistics import Observations

if TYPE_CHECKING:
    import pandas as pd

_FORMAT = {"format": "rscg.online-run", "version": 1}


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
        The least λ whose λ-core holds the proposal. Without an interest, the largest excess.
    estimates
        The worths that the strategy believes in, as a `cgt.Game`.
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
    estimates: cgt.Game
    step: int
    method: str

    def as_record(self) -> dict[str, Any]:
        """Return the fields that the repr, `to_pandas` and `to_json` show."""
        return {name: value for name, value in super().as_record().items() if name != "estimates"}


class OnlineRun:
    """A strategy that learns from your own observations, with no simulator and no horizon.

    Observe any coalition at any time, proposed or not. A refused call changes nothing.

    Parameters
    ----------
    players
        The agents' labels, or their number.
    strategy
        Any strategy. `BayesianLambdaCore` needs no knowledge of the worths' scale.
    seed
        The source of the strategy's randomness.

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
        self, players: Any, strategy: Strategy, *, seed: int | np.random.Generator | None = None
    ) -> None:
        self._agents = cgt.Game(players)
        require_agents(self._agents.n)
        require_strategy(strategy)
        self._strategy = strategy
        self._entropy = int(generator(seed).integers(2**63))
        self._log = Observations(1, self._agents.n)
        self._history: list[tuple[int, int, float]] = []  # proposals so far, bitmask, value
        self._proposals = 0
        self._latest: Proposal | None = None

    @property
    def players(self) -> tuple[Any, ...]:
        """The agents' labels."""
        return self._agents.players

    @property
    def strategy(self) -> Strategy:
        """The strategy that proposes."""
        return self._strategy

    def propose(self) -> Proposal:
        """Return the coalitions to form next. The answer stands until the next observation."""
        if self._latest is None:
            step = self._history[-1][0] if self._history else 0
            # A generator for each step, so that a saved run needs no generator's state.
            rng = np.random.default_rng([self._entropy, step])
            decision = ask(self._strategy, self._log.statistics(step), rng)
            method = name_of(self._strategy)
            self._latest = Proposal(
                cgt.structure_of(self._agents, decision.blocks[0]),
                cgt.Allocation(self.players, decision.payoffs[0], method),
                float(decision.epsilon[0]),
                as_game(decision.estimates[0], self.players),
                step,
                method,
            )
            self._proposals = step + 1
        return self._latest

    def observe(self, coalition: Any, value: float) -> None:
        """Record what a coalition (a collection of labels, or one label) produced."""
        mask = int(self._agents.encode(coalition) @ (1 << np.arange(self._agents.n)))
        if not mask:
            raise cgt.GameError("the empty coalition cannot be observed: name its members")
        value = number("an observed value", value)
        self._log.add(np.array([[mask]]), np.array([[value]]))
        self._history.append((self._proposals, mask, value))
        self._latest = None

    def to_pandas(self) -> pd.DataFrame:
        """Return the observations, each with the number of proposals made before it."""
        import pandas as pd

        rows = [(made, self._agents.decode(mask), value) for made, mask, value in self._history]
        return pd.DataFrame(rows, columns=["proposals", "coalition", "value"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run as JSON. A failed write leaves an earlier file as it was."""
        for player in self.players:
            if not isinstance(player, str | int | float):
                raise cgt.GameError(
                    f"player {player!r} cannot be saved: label players with text or numbers"
                )
        record = _FORMAT | {
            "players": self.players,
            "strategy": describe(self._strategy),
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
            if {key: record[key] for key in _FORMAT} != _FORMAT:
                raise ValueError(f"it holds {record['format']} version {record['version']}")
            strategy = rebuild(record["strategy"]) if strategy is None else strategy
            run = cls(record["players"], strategy)
            run._entropy = _natural(record["entropy"], 2**63)
            for proposals, mask, value in record["observations"]:
                run._proposals = _natural(proposals, 2**63)
                run.observe(run._agents.decode(_natural(mask, 2**run._agents.n)), value)
            run._proposals = _natural(record["proposals"], 2**63)
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = f"it lacks {error}" if type(error) is KeyError else error
            raise cgt.GameError(f"cannot load {path} as an online run: {cause}") from error
        return run

    def __repr__(self) -> str:
        return (
            f"<OnlineRun: {self._agents.n} agents, {self._proposals} proposals, "
            f"{len(self._history)} observations, {name_of(self._strategy)}>"
        )


def _natural(value: Any, limit: int) -> int:
    if not isinstance(value, int) or not 0 <= value < limit:
        raise ValueError(f"{value!r} is not a whole number below {limit}")
    return value
