"""The loop of the thesis's algorithms 3 and 4: agents bargain, learn, and update their belief."""

import sys
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from .. import checks
from ..beliefs.base import Belief, NoBelief, Oracle
from ..beliefs.hidden import HiddenTypes
from ..learners.base import Learner
from ..learners.team import Team
from ..model.episode import Episode
from ..model.problem import Problem
from ..model.protocol import Protocol
from ..model.scenario import Scenario

_MANY = 0.1  # if more of the guessed types change, what the learner has learned is void


def torch_prepared() -> AbstractContextManager[None]:
    """Return `neural.prepared`, if torch has been loaded at all."""
    if sys.modules.get("torch") is None:
        return nullcontext()
    from ..neural import prepared

    return prepared()


def start(scenario: Scenario, learner: Learner, belief: Belief, rng: np.random.Generator) -> None:
    """Start a learner and a belief, handing them only what is public."""
    for_learner, for_belief = rng.spawn(2)
    belief.start(_public(scenario, belief), for_belief)
    informed = not isinstance(_inner(belief), NoBelief)
    learner.start(seen(scenario, belief), for_learner, informed)
    _tell_an_oracle(scenario, belief)


def _tell_an_oracle(scenario: Scenario, belief: Belief) -> None:
    if isinstance(oracle := _inner(belief), Oracle):
        oracle.tell(scenario.truth)


def _public(scenario: Scenario, belief: Belief) -> Problem:
    """Return the problem with any hidden types scrubbed out."""
    if not isinstance(belief, HiddenTypes):
        return scenario.problem
    return scenario.problem.with_types(np.cumsum(scenario.capacities > 0) % scenario.n_types)


def seen(scenario: Scenario, belief: Belief) -> Problem:
    """Return the problem as the agents take it to be."""
    return belief.problem if isinstance(belief, HiddenTypes) else scenario.problem


def _inner(belief: Belief) -> Belief:
    return belief.template if isinstance(belief, HiddenTypes) else belief


def _depleted(episode: Episode) -> bool:
    """Tell whether less than half of the tasks, or of the capacity, is left."""
    return bool(
        episode.open.mean() < 0.5 or episode.remaining.sum() < episode.problem.endowments.sum() / 2
    )


class Session:
    """Plays episodes with a learner and a belief that last met `scenario`.

    With no `update` timing, nothing learns and nobody explores.
    """

    def __init__(
        self,
        scenario: Scenario,
        learner: Learner,
        belief: Belief,
        protocol: Protocol,
        update: str | None,
        rng: np.random.Generator,
    ) -> None:
        self.scenario, self.protocol = scenario, protocol
        self.learner, self.belief = learner, belief
        self.update, self.learning = update, update is not None
        self.world_rng, team_rng = rng.spawn(2)
        self.team = Team(learner, protocol, team_rng)
        self.seen = seen(scenario, belief)
        self.paid_doc: np.ndarray | None = None  # what rewards follow, unless it is the truth
        self.stalled = False
        self._share_belief(updated=False)

    def play(self, scenario: Scenario, number: int) -> Episode:
        """Play one episode."""
        learner, belief, team = self.learner, self.belief, self.team
        if scenario is not self.scenario:
            self.move_to(scenario, updated=self.paid_doc is not None)
        episode = Episode(
            scenario, protocol=self.protocol, number=number, seen=self.seen, seed=self.world_rng
        )
        team.explore_with(learner.begin_episode(number if self.learning else None))
        belief.begin_episode()
        team.forget()
        # If all expect losses, all pass and nobody learns better. So force a few experiments.
        experiments = scenario.proposal_limit if self.stalled else 0
        self.stalled, news = self.learning, False

        while not episode.done:
            rounds, view = episode.rounds, episode.view(episode.proposer)
            team.experimenting = experiments > 0
            explores = team.explores(view)
            action = (
                self.seen.random_action(view.kind, view.available, view.tasks(), team.rng)
                if explores
                else team.best_proposal(view, episode.rejected)
            )
            if action is None:
                episode.pass_turn()
            elif responders := episode.invite(action):
                if all(team.accepts(episode.view(agent), action) for agent in responders):
                    if self.paid_doc is not None:
                        episode.paid_doc = self.paid_doc
                    attempt = episode.form()
                    team.forget()
                    if self.learning:
                        learner.learn(attempt)
                        belief.observe(attempt)
                        # Passing proves nothing once experiments have used up a small scenario.
                        self.stalled &= explores and not (experiments > 0 and _depleted(episode))
                        experiments, news = experiments - 1, True
                else:
                    episode.reject()
            if news and self.update == "proposer" and episode.rounds > rounds and not episode.done:
                self._update_belief()
                news = False

        if self.learning:
            learner.end_episode()
            belief.end_episode()
            if isinstance(belief, HiddenTypes) and np.mean(belief.types != self.seen.types) > _MANY:
                learner.reconsider()
            self._update_belief()
        return episode

    def move_to(self, scenario: Scenario, updated: bool) -> None:
        """Hand another scenario to the belief and the learner."""
        self.scenario = scenario
        self.belief.transfer(_public(scenario, self.belief))
        _tell_an_oracle(scenario, self.belief)
        self._share_belief(updated)

    def _update_belief(self) -> None:
        if not isinstance(self.belief, NoBelief | Oracle):
            self.belief.update()
            self._share_belief(updated=True)

    def _share_belief(self, updated: bool) -> None:
        """Tell the learner what is believed. Once `updated`, rewards may follow the belief too."""
        belief = self.belief
        if (problem := seen(self.scenario, belief)) is not self.seen:
            self.seen = problem
            self.learner.transfer(problem)
        docs = np.atleast_2d(belief.draw() if self.learning else belief.estimate())
        shape = (problem.n_types if len(docs) > 1 else 1, problem.n_terms)
        name = f"The DoC from {type(belief).__name__}"
        self.learner.believe(checks.array(name, docs, shape, most=1))
        self.team.forget()
        follows = self.protocol.rewards_follow_belief and not isinstance(_inner(belief), NoBelief)
        if updated and follows:
            self.paid_doc = belief.doc.copy()
