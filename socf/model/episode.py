"""The protocol's rules. Training, evaluation and both environments all drive `Episode`."""

from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from cgt import GameError
from cgt.base import Seed, random_generator, read_only

from .. import checks
from ..search.actions import Action
from .problem import Problem
from .protocol import COLDEST, Protocol, settled
from .scenario import Scenario, require_scenario
from .split import divide
from .views import Attempt, Job, View

if TYPE_CHECKING:
    from cgt.ocf import Outcome


class Episode:
    """One episode of the protocol, as a state machine.

    While the episode is not `done`, its `proposer` either calls `pass_turn`, or calls `invite`
    and then `form` or `reject`. Every round is bounded and each agent has at most one, so an
    episode always ends.

    Parameters
    ----------
    scenario, protocol, seed
        What is played, its settings, and the source of randomness.
    number
        The episode's place in a run, from 0. `Protocol.cooling` depends on it.
    seen
        For hidden types, the problem with the guessed types: see `Problem.with_types`. Views and
        actions then go by the guess, and rewards by the true types.

    Attributes
    ----------
    proposer : int
        Whose round it is.
    rejected : list of Action
        This round's rejected proposals.
    rounds, proposals : int
        How many rounds have ended, and how many proposals were made.
    reward, worth : float
        The total paid so far, and the same without noise and by the true DoC.
    agent_rewards : ndarray
        The total paid so far to each agent.
    completed : list of Action
        The coalitions that met their quota.
    jobs : list of Job
        Every coalition that formed, with its members and their pay.

    Examples
    --------
    >>> import socf
    >>> episode = socf.Episode(socf.setup_a(), seed=0)
    >>> responders = episode.invite(socf.Action((1, 1, 1, 1, 1, 1), task=0))
    >>> len(responders), len(episode.form().members)
    (5, 6)
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        protocol: Protocol | None = None,
        number: int = 0,
        seen: Problem | None = None,
        seed: Seed = 0,
    ) -> None:
        require_scenario(scenario)
        self.scenario, self.number = scenario, number
        self.problem = problem = seen or scenario.problem
        self.protocol = settled(protocol)
        self.paid_doc = scenario.truth
        self._rng = random_generator(seed)
        self._types: list[int] = problem.types.tolist()
        self.capacities: list[int] = problem.capacities.tolist()
        self._formed: list[tuple[Action, ...]] = [()] * problem.n_agents
        self._pools = [
            np.flatnonzero((problem.types == kind) & (problem.capacities > 0)).tolist()
            for kind in range(problem.n_types)
        ]
        self.open = read_only(np.ones(problem.n_tasks, bool))
        self.available, self.remaining = problem.headcount, problem.endowments
        self.reward = self.worth = 0.0
        self.agent_rewards = np.zeros(problem.n_agents)
        self.rounds = self.proposals = 0
        self.completed: list[Action] = []
        self.jobs: list[Job] = []
        self.done = False
        self._invited: tuple[Action, tuple[int, ...]] | None = None
        self._order = iter(self._proposer_order())
        self._begin_round()

    def _proposer_order(self) -> list[int]:
        keys = self._rng.gumbel(size=self.problem.n_agents)
        if (logits := self.protocol.proposer_logits) is not None:
            # Sorting by logit plus Gumbel noise is drawing from the softmax without replacement.
            scaled = checks.array("proposer_logits", logits, keys.shape, least=-1e12)
            temperature = self.protocol.temperature * self.protocol.cooling**self.number
            keys += (scaled - scaled.max()) / max(temperature, COLDEST)
        return np.argsort(-keys).tolist()

    def view(self, agent: int) -> View:
        """Return what an agent sees now."""
        return View(
            self._types[agent],
            self.capacities[agent],
            self._formed[agent],
            self.open,
            self.available,
            self.remaining,
            agent,
        )

    def invite(self, action: Action) -> tuple[int, ...]:
        """Make a proposal, and return the responders, drawn uniformly within each type.

        An illegal proposal is rejected at once, and has no responders.
        """
        self._expect(invitation=False)
        self.proposals += 1
        if not (self.problem.is_action(action) and self.view(self.proposer).allows(action)):
            self._count_rejection(action)
            return ()
        members = [self.proposer]
        for kind, count in enumerate(action.counts):
            size = len(members) + count - (kind == self._types[self.proposer])
            pool = self._pools[kind]
            while len(members) < size:
                agent = pool[int(self._rng.random() * len(pool))]
                if agent not in members:
                    members.append(agent)
        self._invited = action, tuple(members)
        return tuple(members[1:])

    def reject(self) -> None:
        """Drop the proposal, because a responder refused it."""
        self._count_rejection(self._take_invitation()[0])

    def form(self) -> Attempt:
        """Form the proposed coalition, because all accepted, and let it attempt its task."""
        action, members = self._take_invitation()
        problem = self.problem
        before = tuple(map(self.view, members))
        truth, done = self.scenario.problem, self._by_true_types(action, members)
        true_features, met = truth.features(done), truth.meets_quota(done)
        terms = np.count_nonzero(truth.active_terms(done.counts))
        noise = truth.noise * sqrt(terms) * self._rng.standard_normal()
        side, luck = (0, noise) if met else (1, -noise)
        worth, fair = self._divided(members, true_features, side, self.scenario.truth)
        reward, shares = worth, fair
        if self.paid_doc is not self.scenario.truth:
            reward, shares = self._divided(members, true_features, side, self.paid_doc)
        reward += luck
        if self.protocol.split is None:
            shares = (reward / len(members),) * len(members)
        else:
            shares = tuple(share + luck / len(members) for share in shares)
        self.reward += reward
        self.worth += worth
        self.jobs.append(Job(action.task, members, met, shares, worth, fair))
        for agent, share in zip(members, shares, strict=True):
            self.agent_rewards[agent] += share
        self._spend(action, members)
        if met:
            self.completed.append(done)
            self.open = read_only(self.open & (np.arange(problem.n_tasks) != action.task))

        self._formed_this_round += 1
        self.done = len(self.completed) == problem.n_tasks or sum(map(len, self._pools)) < 2
        at_limit = self._formed_this_round == problem.proposal_limit
        if self.done or at_limit or not self.capacities[self.proposer]:
            self._end_round()
        output = float(true_features @ self.paid_doc) + noise
        features = read_only(true_features if done is action else problem.features(action))
        after = tuple(map(self.view, members))
        return Attempt(action, members, met, features, output, reward, before, after, shares)

    def pass_turn(self) -> None:
        """End the proposer's round."""
        self._expect(invitation=False)
        self._end_round()

    def outcome(self) -> "Outcome":
        """Return the completed coalitions whose worth is not negative, with noise-free shares."""
        from .outcomes import outcome_of

        return outcome_of(self.scenario.problem, self.jobs)

    @property
    def type_rewards(self) -> np.ndarray:
        """The total paid so far to the agents of each type."""
        return np.bincount(self.scenario.types, self.agent_rewards, self.problem.n_types)

    def _by_true_types(self, action: Action, members: tuple[int, ...]) -> Action:
        truth = self.scenario.problem
        if self.problem is truth:
            return action
        counts = np.bincount(truth.types[list(members)], minlength=truth.n_types)
        return Action(tuple(counts.tolist()), action.task)

    def _divided(
        self, members: tuple[int, ...], features: np.ndarray, side: int, doc: np.ndarray
    ) -> tuple[float, tuple[float, ...]]:
        """Return a coalition's noise-free reward under `doc`, and each member's part."""
        truth, split = self.scenario.problem, self.protocol.split
        weights = truth.weights(doc)[side]
        total = float(features @ weights)
        if split is None:
            return total, (total / len(members),) * len(members)
        return total, tuple(divide(split, truth, members, features * weights).tolist())

    def _spend(self, action: Action, members: tuple[int, ...]) -> None:
        for agent in members:
            self._formed[agent] += (action,)
            self.capacities[agent] -= 1
            if not self.capacities[agent]:
                self._pools[self._types[agent]].remove(agent)
        self.available = read_only(np.array([len(pool) for pool in self._pools]))
        self.remaining = read_only(self.remaining - action.counts)

    def _count_rejection(self, action: Action) -> None:
        self.rejected.append(action)
        if len(self.rejected) == self.protocol.max_rejections:
            self._end_round()

    def _end_round(self) -> None:
        self.rounds += 1
        if not self.done:
            self._begin_round()

    def _begin_round(self) -> None:
        self.rejected: list[Action] = []
        self._formed_this_round = 0
        for agent in self._order:
            if self.capacities[agent]:
                self.proposer = agent
                return
        self.done = True

    def _take_invitation(self) -> tuple[Action, tuple[int, ...]]:
        self._expect(invitation=True)
        invited, self._invited = self._invited, None
        assert invited is not None
        return invited

    def _expect(self, invitation: bool) -> None:
        if self.done:
            raise GameError("The episode has ended. Start another.")
        if invitation and self._invited is None:
            raise GameError("No proposal is waiting for an answer. Call invite first.")
        if not invitation and self._invited is not None:
            raise GameError("A proposal is waiting for an answer. Call form or reject first.")
