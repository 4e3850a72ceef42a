"""Scenarios: a public problem together with its hidden degrees of cooperation."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cgt import GameError
from cgt.base import read_only

from .. import checks
from ..search.actions import Action
from .labels import Names, Terms, checked
from .problem import Problem, changed

if TYPE_CHECKING:
    import pandas as pd

    from cgt.ocf import OneOffTaskGame, Outcome


class Scenario(checks.Frozen):
    """Agents of several types, tasks, and how well the types work together.

    Each task has a reward for every pair of types. Each pair also has a *degree of cooperation*
    (DoC) from 0 to 1, which the agents do not know. A coalition's output ``y`` is the sum of
    reward times DoC over the pairs of types that it contains, plus Gaussian noise. If the members'
    contributions meet the task's quota, they earn ``y`` less a cost of coordination. If not, they
    lose ``y``.

    A scenario cannot be changed: `replace` makes a changed copy. pandas objects are matched by
    their labels, and `from_frames` reads tables in which the types have names.

    Parameters
    ----------
    types
        Each agent's type, numbered from 0.
    resources
        Each agent's resources. It can join ``resources // contribution`` coalitions in an episode,
        which is called its *capacity*.
    contributions
        What an agent of each type brings to a coalition.
    quotas
        The total contribution that each task needs.
    pair_rewards
        A row for each task, and a column for each pair of types, in the order (0, 1), (0, 2), ...
    true_doc
        A symmetric matrix of types x types, from 0 to 1. The diagonal is ignored.
    proposal_limit
        The most coalitions that one proposer may form.
    coordination_cost
        On a completed task, each pair of types costs this fraction of its reward. So a pair is
        worth having only if its DoC is above the cost.
    noise
        The standard deviation of each pair's output.
    triples, triple_rewards, triple_doc
        Sets of three types that earn as pairs do: their types (triples x 3), their rewards
        (tasks x triples), and their DoC.
    max_size
        The most members that a coalition may have. The default is the number of types, as in the
        thesis.
    hidden_types
        The agents' types are hidden too, and have to be inferred: see `HiddenTypes`.
    type_names, task_names, agent_names
        Labels, by default 0, 1, 2... An agent is recognised in another scenario by its name.

    Attributes
    ----------
    problem : Problem
        Everything but the true DoC. Its attributes can be read from the scenario too.
    true_doc : ndarray
        Types x types, with a zero diagonal.
    truth : ndarray
        The true DoC as a vector over the problem's terms.

    See Also
    --------
    train : Lets agents play a scenario and learn.
    OnlineRun : Learns from real rewards, with no `true_doc`.
    random_scenario : Draws one of any size.

    References
    ----------
    :cite:t:`Chalkiadakis2010` define games with overlapping coalitions.

    Examples
    --------
    >>> import socf
    >>> scenario = socf.Scenario(
    ...     types=[0, 0, 1, 1], resources=[20, 20, 30, 30], contributions=[10, 30],
    ...     quotas=[40, 40], pair_rewards=[[10], [20]], true_doc=[[0, 0.5], [0.5, 0]],
    ... )
    >>> scenario.n_actions, round(scenario.bound, 6)
    (6, 15.0)
    """

    def __init__(
        self,
        *,
        types: ArrayLike,
        resources: ArrayLike,
        contributions: ArrayLike,
        quotas: ArrayLike,
        pair_rewards: ArrayLike,
        true_doc: ArrayLike,
        proposal_limit: int = 5,
        coordination_cost: float = 0.0,
        noise: float = 5.0,
        triples: ArrayLike | None = None,
        triple_rewards: ArrayLike | None = None,
        triple_doc: ArrayLike = (),
        max_size: int | None = None,
        hidden_types: bool = False,
        type_names: Names | None = None,
        task_names: Names | None = None,
        agent_names: Names | None = None,
    ) -> None:
        self.problem = problem = Problem(
            types=types,
            resources=resources,
            contributions=contributions,
            quotas=quotas,
            pair_rewards=pair_rewards,
            proposal_limit=proposal_limit,
            coordination_cost=coordination_cost,
            noise=noise,
            triples=triples,
            triple_rewards=triple_rewards,
            max_size=max_size,
            type_names=type_names,
            task_names=task_names,
            agent_names=agent_names,
        )
        self._refuse_overrides()
        self.hidden_types, names = bool(hidden_types), problem.type_names
        matrix = checked("true_doc", true_doc, names, names, most=1)
        if not np.allclose(matrix, matrix.T):
            raise GameError("true_doc is not symmetric. Give each pair of types one value.")
        threes = Terms(problem.terms[problem.n_pairs :], names)
        self.triple_doc = checked("triple_doc", triple_doc, threes, most=1)
        pairs = matrix[np.triu_indices(problem.n_types, 1)]
        self.truth = read_only(np.concatenate([pairs, self.triple_doc]))
        self.true_doc = problem.matrix(self.truth)
        self._freeze()

    def _refuse_overrides(self) -> None:
        """Refuse a subclass that changes the rules: they are read from `problem`, and compiled."""
        own = {name for kind in type(self).__mro__ if kind is not Scenario for name in vars(kind)}
        rules = {*dir(self.problem), *vars(Scenario), "truth", "true_doc", "hidden_types"}
        for name in sorted(own.union(vars(self)) & rules - {"arguments", "replace", "from_frames"}):
            if not name.startswith("_"):
                raise GameError(
                    f"{type(self).__name__} overrides {name}, which the rewards and the search "
                    "would not follow. Describe the rewards by the arguments of Scenario, or for "
                    "any worth function use cgt.ocf.one_off_task_game and cgt.ocf.form."
                )

    @staticmethod
    def from_frames(
        agents: "pd.DataFrame",
        contributions: "pd.Series | Mapping[Hashable, int]",
        quotas: "pd.Series | Mapping[Hashable, int]",
        pair_rewards: "pd.DataFrame",
        true_doc: "pd.DataFrame",
        *,
        triple_doc: "pd.Series | Mapping[Hashable, float] | None" = None,
        **options: Any,
    ) -> "Scenario":
        """Build a scenario from tables in which types, tasks and agents have names.

        Rows and columns are matched by their labels, so they may come in any order. The types
        are numbered in the order of `contributions`, and the tasks in that of `quotas`.

        Parameters
        ----------
        agents
            A row for each agent, with the columns ``type`` and ``resources``.
        contributions, quotas
            A number for each type, and for each task.
        pair_rewards
            A row for each task, and a column for each pair of types, labelled ``("a", "b")`` or
            ``"a+b"``. A column that names three types adds a triple.
        true_doc
            A row and a column for each type. One triangle may be empty.
        triple_doc
            The DoC of each triple, labelled as in `pair_rewards`.
        **options
            The other settings of `Scenario`, such as `coordination_cost` or `max_size`.

        Examples
        --------
        >>> import pandas as pd, socf
        >>> scenario = socf.Scenario.from_frames(
        ...     agents=pd.DataFrame({"type": ["mason", "roofer"], "resources": [20, 30]}),
        ...     contributions={"roofer": 30, "mason": 10},
        ...     quotas={"barn": 40},
        ...     pair_rewards=pd.DataFrame({"mason+roofer": {"barn": 12}}),
        ...     true_doc=pd.DataFrame(0.5, ["mason", "roofer"], ["mason", "roofer"]),
        ... )
        >>> scenario.type_names, scenario.types, round(scenario.bound, 6)
        (('roofer', 'mason'), array([1, 0]), 6.0)
        """
        from .frames import problem_arguments, truth_arguments

        public = problem_arguments(agents, contributions, quotas, pair_rewards)
        hidden = truth_arguments(true_doc, triple_doc, public["type_names"])
        return Scenario(**public, **hidden, **options)

    def __getattr__(self, name: str) -> Any:
        if name == "problem" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.problem, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.problem)})

    def __repr__(self) -> str:
        return (
            f"<Scenario: {self.n_agents:,} agents, {self.n_types} types, {self.n_tasks} tasks, "
            f"{self.n_actions:,} actions, coordination cost {self.coordination_cost:g}"
            f"{', hidden types' * self.hidden_types}>"
        )

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments that rebuild this scenario."""
        own = "true_doc", "triple_doc", "hidden_types"
        return self.problem.arguments() | {name: getattr(self, name) for name in own}

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilt, not copied, so that the arrays stay read-only.
        return partial(type(self), **self.arguments()), ()

    def replace(self, **changes: Any) -> "Scenario":
        """Return a copy with some arguments changed, as in ``scenario.replace(noise=0)``."""
        return Scenario(**changed(self, changes))

    def without_overlap(self) -> "Scenario":
        """Return a copy in which no agent can join two coalitions in an episode.

        Its scores are fractions of its own, lower `bound`. To compare the two, compare rewards.
        """
        return self.replace(resources=np.minimum(self.resources, self.contributions[self.types]))

    def ocf_game(self, *, players: str = "types") -> "OneOffTaskGame":
        """Return the one-off task game that is played.

        A coalition is worth its noise-free reward if it completes its task at a profit, and
        otherwise 0.

        Parameters
        ----------
        players
            With ``"types"``, each is endowed with its agents' total capacity. This game goes with
            `Run.outcome`, and `cgt.ocf.is_stable` lets any set of agents deviate from that. With
            ``"agents"``, the game goes with ``run.outcome.by_agent``. Use it on a few agents, for
            concepts such as `cgt.ocf.least_core` that would otherwise treat a type as one player.
        """
        return self.problem.ocf_game(self.truth, players=players)

    def outcome(self, completed: Sequence[Action]) -> "Outcome":
        """Return completed coalitions as an outcome of `ocf_game`, leaving out those that lose.

        Each coalition's noise-free worth is divided equally among its members. Actions name no
        agents, so to test stability use `Run.outcome`.
        """
        from cgt.ocf import Outcome

        worths = {action: self.worth(action, self.truth) for action in completed}
        kept = [action for action, worth in worths.items() if worth >= 0]
        counts = np.reshape([action.counts for action in kept], (-1, self.n_types))
        shares = np.array([worths[action] / action.size for action in kept])
        return Outcome(counts, counts * shares[:, None], [action.task for action in kept])

    @cached_property
    def bound(self) -> float:
        """An upper bound on an episode's noise-free reward: the LP relaxation of `ocf_game`."""
        from cgt.ocf import welfare_bound

        return welfare_bound(self.ocf_game()).value


def require_scenario(scenario: object) -> None:
    """Refuse anything but a `Scenario`."""
    if not isinstance(scenario, Scenario):
        raise GameError(f"scenario is {scenario!r}. Give a socf.Scenario, such as socf.setup_a().")


Scenarios = Scenario | Callable[[int, np.random.Generator], Scenario]


def scenario_for(source: Scenarios, episode: int, rng: np.random.Generator) -> Scenario:
    """Return an episode's scenario: `source` itself, or what that function draws."""
    if not callable(source):
        require_scenario(source)
        return source
    try:
        drawn = source(episode, rng)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # raised inside the function
            raise
        raise GameError(
            f"A function given as the scenario must take (episode, rng), but {error}. "
            "If you meant a setup, call it first: socf.setup_a()."
        ) from None
    if not isinstance(drawn, Scenario):
        raise GameError(f"The function gave {drawn!r} for episode {episode}. Return a Scenario.")
    return drawn


def require_alike(earlier: Scenario | Problem, later: Scenario | Problem, *more: str) -> None:
    """Refuse a scenario to which what was learned in an earlier one does not apply."""
    for name in ("type_names", "terms", "hidden_types", *more):
        old, new = getattr(earlier, name, None), getattr(later, name, None)
        if old != new:
            if name == "terms":
                name, old, new = "triples", earlier.triples.tolist(), later.triples.tolist()
            raise GameError(
                f"The new scenario has {name}={new!r:.200}, but the earlier one has {old!r:.200}. "
                "Give both the same, in the same order."
            )
