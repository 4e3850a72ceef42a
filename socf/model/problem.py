"""What the agents know of a scenario: everything but the degrees of cooperation."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, partial
from itertools import combinations
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cgt import GameError, TooLargeError
from cgt.base import read_only, require_choice, require_count, require_number

from .. import checks
from ..search.actions import (
    Action,
    coalition_at,
    coalition_number,
    count_coalitions,
    multiset_counts,
    random_action,
)
from ..search.cells import subset_sums
from . import labels
from .labels import Terms, checked

if TYPE_CHECKING:
    import pandas as pd

    from cgt.ocf import OneOffTaskGame

PRIOR_DOC = 0.5
MAX_TYPES = 16
MAX_CELLS = 2**24
MAX_SIZE = 100
MAX_COALITIONS = count_coalitions(MAX_TYPES, MAX_TYPES)
_COUNTED_BY = {"type_names": "contributions", "task_names": "quotas", "agent_names": "types"}


class Problem(checks.Frozen):
    """The public part of a `Scenario`, which is all that learners and beliefs are given.

    It is also what an `OnlineRun` takes, since in real work the DoC is the unknown.

    The parameters are those of `Scenario`. A coalition's reward is a sum over *terms*. The terms
    are all pairs of types, in `itertools.combinations` order, and then the scenario's triples. A
    vector of degrees of cooperation (DoC) has one entry for each term.

    In a scenario with hidden types, the problem that learners and beliefs get holds the current
    guess of the agents' types.

    Attributes
    ----------
    n_agents, n_types, n_tasks, n_pairs, n_terms, n_coalitions, n_actions : int
        The sizes.
    capacities : ndarray
        How many coalitions each agent can join in an episode.
    headcount, endowments : ndarray
        For each type, its agents that have capacity, and their total capacity.
    terms : tuple of tuple of int
        The types in each term. `incidence` is the same as a terms x types matrix.
    rewards : ndarray
        Tasks x terms: what each term pays at a DoC of 1.

    Examples
    --------
    >>> import socf
    >>> problem = socf.setup_a().problem
    >>> problem.action(13)
    Action(counts=(1, 1, 0, 0, 0, 0), task=1)
    >>> hasattr(problem, "true_doc")
    False
    """

    def __init__(
        self,
        *,
        types: ArrayLike,
        resources: ArrayLike,
        contributions: ArrayLike,
        quotas: ArrayLike,
        pair_rewards: ArrayLike,
        proposal_limit: int = 5,
        coordination_cost: float = 0.0,
        noise: float = 5.0,
        triples: ArrayLike | None = None,
        triple_rewards: ArrayLike | None = None,
        max_size: int | None = None,
        type_names: labels.Names | None = None,
        task_names: labels.Names | None = None,
        agent_names: labels.Names | None = None,
    ) -> None:
        self.n_types = len(checks.array("contributions", contributions, (None,), least=1))
        self.n_tasks = len(checks.array("quotas", quotas, (None,)))
        self.max_size = self.n_types if max_size is None else require_count("max_size", max_size, 2)
        self.check_size(self.n_types, self.n_tasks, self.max_size)
        self.n_coalitions = count_coalitions(self.n_types, self.max_size)
        self.n_actions = self.n_coalitions * self.n_tasks
        self.proposal_limit = require_count("proposal_limit", proposal_limit)
        self.coordination_cost = require_number("coordination_cost", coordination_cost, 0)
        self.noise = require_number("noise", noise, 0, 1e12)

        self.type_names = labels.names("type_names", type_names, self.n_types)
        self.task_names = labels.names("task_names", task_names, self.n_tasks, quotas, pair_rewards)
        self.contributions = checked("contributions", contributions, self.type_names, integer=True)
        self.quotas = checked("quotas", quotas, self.task_names, integer=True)
        self._set_agents(types, resources, agent_names)
        self._set_terms(pair_rewards, triples, triple_rewards)
        self._freeze()

    @staticmethod
    def from_frames(
        agents: "pd.DataFrame",
        contributions: "pd.Series | Mapping[Hashable, int]",
        quotas: "pd.Series | Mapping[Hashable, int]",
        pair_rewards: "pd.DataFrame",
        **options: Any,
    ) -> "Problem":
        """Build a problem from the tables of `Scenario.from_frames`, less those of the DoC."""
        from .frames import problem_arguments

        return Problem(**problem_arguments(agents, contributions, quotas, pair_rewards), **options)

    def replace(self, **changes: Any) -> "Problem":
        """Return a copy with some arguments changed, as in ``problem.replace(noise=1)``."""
        return Problem(**changed(self, changes))

    @staticmethod
    def check_size(n_types: int, n_tasks: int, max_size: int = 2) -> None:
        """Refuse too few or too many types, tasks or coalitions."""
        if n_types < 2:
            raise GameError(
                f"The scenario has {n_types} type(s). Rewards come from pairs of types, "
                "so give at least two types."
            )
        if not n_tasks:
            raise GameError("quotas is empty. Give at least one task.")
        if n_types > MAX_TYPES or n_tasks << n_types > MAX_CELLS:
            raise TooLargeError(
                f"{n_types} types and {n_tasks} tasks are too many: the search takes "
                f"{MAX_TYPES} types, and tasks * 2**types up to {MAX_CELLS:,}. Merge some types."
            )
        if max_size > MAX_SIZE or count_coalitions(n_types, max_size) > MAX_COALITIONS:
            raise TooLargeError(
                f"max_size={max_size} is too large for {n_types} types: the search takes "
                f"{MAX_SIZE} members, and {MAX_COALITIONS:,} different coalitions."
            )

    def _set_agents(
        self, types: ArrayLike, resources: ArrayLike, names: labels.Names | None
    ) -> None:
        self.n_agents = len(checks.array("types", types, (None,), most=self.n_types - 1))
        self.agent_names = labels.names("agent_names", names, self.n_agents, types, resources)
        self.types = checked("types", types, self.agent_names, integer=True)
        self.resources = checked("resources", resources, self.agent_names, integer=True)
        self.capacities = read_only(self.resources // self.contributions[self.types])
        self.largest_capacity = int(self.capacities.max())
        self.headcount = self._by_type(self.capacities > 0)
        self.endowments = self._by_type(self.capacities)
        if np.count_nonzero(self.headcount) < 2:
            raise GameError(
                "Fewer than two types have an agent whose resources cover its type's "
                "contribution, so nothing can earn a reward. Add agents or resources."
            )

    def _by_type(self, values: np.ndarray) -> np.ndarray:
        return read_only(np.bincount(self.types, values, self.n_types).astype(np.int64))

    def _set_terms(
        self, pair_rewards: ArrayLike, triples: ArrayLike | None, triple_rewards: ArrayLike | None
    ) -> None:
        if (triples is None) != (triple_rewards is None):
            raise GameError("Give triples and triple_rewards together, or neither.")
        if triples is None or triple_rewards is None:
            triples, triple_rewards = np.empty((0, 3)), np.empty((self.n_tasks, 0))
        self.triples = checks.array(
            "triples", triples, (None, 3), most=self.n_types - 1, integer=True
        )
        pairs = list(combinations(range(self.n_types), 2))
        threes = list(map(tuple, self.triples.tolist()))
        if len({frozenset(three) for three in threes if len(set(three)) == 3}) < len(threes):
            raise GameError("Each of the triples needs three different types, and may occur once.")
        self.terms: tuple[tuple[int, ...], ...] = (*pairs, *threes)
        self.n_pairs, self.n_terms = len(pairs), len(self.terms)
        tasks, types = self.task_names, self.type_names
        self.pair_rewards = checked("pair_rewards", pair_rewards, tasks, Terms(pairs, types))
        self.triple_rewards = checked("triple_rewards", triple_rewards, tasks, Terms(threes, types))
        self.rewards = read_only(np.hstack([self.pair_rewards, self.triple_rewards]))
        self.term_sets = read_only(np.array([sum(1 << k for k in t) for t in self.terms]))
        self.incidence = read_only(self.term_sets[:, None] >> np.arange(self.n_types) & 1)

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments that rebuild this problem."""
        names = (
            *("types", "resources", "contributions", "quotas", "pair_rewards", "proposal_limit"),
            *("coordination_cost", "noise", "triples", "triple_rewards"),
        )
        arguments = {name: getattr(self, name) for name in names}
        # Defaults stay None, so that they follow a change in the number of agents, tasks or types.
        arguments["max_size"] = None if self.max_size == self.n_types else self.max_size
        for name in ("type_names", "task_names", "agent_names"):
            given = getattr(self, name)
            arguments[name] = None if given == tuple(range(len(given))) else given
        return arguments

    def with_types(self, types: np.ndarray) -> "Problem":
        """Return the problem as it would be if the agents had these types, and their capacities."""
        changes = {"types": types, "resources": self.capacities * self.contributions[types]}
        return Problem(**self.arguments() | changes)

    def has_tasks_of(self, other: "Problem") -> bool:
        """Tell whether every action has the same number and the same worth in both problems."""
        names = "quotas", "contributions", "rewards", "coordination_cost", "max_size"
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilt, not copied, so that the arrays stay read-only.
        return partial(type(self), **self.arguments()), ()

    def action(self, number: int) -> Action:
        """Return the action numbered ``coalition * n_tasks + task``."""
        if not isinstance(number, Integral) or not 0 <= number < self.n_actions:
            raise GameError(f"There is no action {number!r}: use 0 to {self.n_actions - 1:,}.")
        rank, task = divmod(int(number), self.n_tasks)
        return Action(coalition_at(rank, self.numbering), task)

    def action_number(self, action: Action) -> int:
        """Return the number of an action. Coalitions go by size, and then in dictionary order."""
        if not self.is_action(action):
            raise GameError(
                f"{action} is not an action: give {self.n_types} whole counts that sum to between "
                f"2 and {self.max_size}, and a task below {self.n_tasks}."
            )
        rank = coalition_number(np.array(action.counts, np.int64), self.numbering)
        return rank * self.n_tasks + action.task

    def is_action(self, action: Action) -> bool:
        """Tell whether `action` names a task and a coalition of 2 to `max_size` members."""
        counts, task = action
        return (
            len(counts) == self.n_types
            and min(counts) >= 0
            and isinstance(sum(counts, task), int | np.integer)  # one fraction makes it a float
            and 2 <= sum(counts) <= self.max_size
            and 0 <= task < self.n_tasks
        )

    def active_terms(self, counts: Sequence[int] | np.ndarray) -> np.ndarray:
        """Tell which terms have all their types in a coalition, or in each row of several."""
        return self.term_sets & self.cells(counts)[..., None] == self.term_sets

    def cells(self, counts: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the set of types in a coalition, or in each row of several, as a bitmask."""
        return (np.asarray(counts) > 0) @ self._bits

    def random_action(
        self, kind: int, available: np.ndarray, tasks: np.ndarray, rng: np.random.Generator
    ) -> Action:
        """Draw uniformly among the actions on `tasks` that include the type `kind`."""
        return random_action(kind, available, tasks, self.max_size, rng)

    def features(self, action: Action) -> np.ndarray:
        """Return x: the task's reward for each term inside the coalition, and 0 for the others."""
        return self.rewards[action.task] * self.active_terms(action.counts)

    def meets_quota(self, action: Action) -> bool:
        """Tell whether the members' contributions reach the task's quota."""
        return bool(self.contributions @ action.counts >= self.quotas[action.task])

    def weights(self, doc: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what a unit of each term's reward earns when the quota is met, and when not."""
        return doc - self.coordination_cost, -doc

    def worth(self, action: Action, doc: np.ndarray) -> float:
        """Return a coalition's noise-free reward, were the degrees of cooperation `doc`."""
        met, failed = self.weights(doc)
        return float(self.features(action) @ (met if self.meets_quota(action) else failed))

    def prior(self) -> np.ndarray:
        """Return the DoC that every belief starts from: 0.5 for each term."""
        return np.full(self.n_terms, PRIOR_DOC)

    def matrix(self, doc: np.ndarray) -> np.ndarray:
        """Lay out the pairs of a DoC vector as a symmetric matrix with a zero diagonal."""
        upper = np.zeros((self.n_types, self.n_types))
        upper[np.triu_indices(self.n_types, 1)] = doc[: self.n_pairs]
        return read_only(upper + upper.T)

    def ocf_game(self, doc: ArrayLike, *, players: str = "types") -> "OneOffTaskGame":
        """Return the `Scenario.ocf_game` that would be played if the DoC vector were `doc`."""
        from .task_game import PricedTask, TypeGame

        require_choice("players", players, ["types", "agents"])
        met, _ = self.weights(checks.array("doc", doc, (self.n_terms,), most=1))
        worths = np.zeros((self.n_tasks, 1 << self.n_types))
        worths[:, self.term_sets] = met * self.rewards
        for row in worths:
            subset_sums(row)
        tasks = [
            PricedTask(*task, self.contributions, self.headcount, self.max_size)
            for task in zip(worths, self.smallest_sizes, self.quotas, strict=True)
        ]
        game = TypeGame(self, tasks)
        return game if players == "types" else game.among_agents()

    @cached_property
    def smallest_sizes(self) -> np.ndarray:
        """Tasks x sets of types (as bitmasks): the fewest members that can meet the quota."""
        members = np.arange(1 << self.n_types)[:, None] >> np.arange(self.n_types) & 1
        largest = np.maximum((members * self.contributions).max(axis=1), 1)
        short = np.maximum(self.quotas[:, None] - members @ self.contributions, 0)
        sizes = members.sum(axis=1) - (-short // largest)
        return read_only(sizes.clip(2, self.max_size + 1).astype(np.uint8))

    @cached_property
    def numbering(self) -> np.ndarray:
        """The table of binomial coefficients by which coalitions are numbered."""
        return multiset_counts(self.n_types, self.max_size)

    @cached_property
    def _bits(self) -> np.ndarray:
        return 1 << np.arange(self.n_types)


def changed(model: Any, changes: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of a problem or a scenario, with some changes."""
    arguments = model.arguments()
    for name in changes:
        require_choice("The argument to replace", name, arguments)
    if any(map(labels.is_labelled, changes.values())):
        # Match labels to the old names, unless the change adds or drops some.
        for names, column in _COUNTED_BY.items():
            old, size = getattr(model, names), np.size(changes.get(column, arguments[column]))
            arguments[names] = old if size == len(old) else None
    return arguments | changes
