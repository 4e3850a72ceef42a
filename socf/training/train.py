"""Training and evaluation."""

import copy
import dataclasses
import re
from collections.abc import Callable
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from cgt import GameError
from cgt.base import Seed, random_generator, require_choice, require_count

from ..beliefs.base import Belief
from ..envs.observations import Observer
from ..envs.proposer import ProposerGame
from ..learners.base import Learner
from ..model.protocol import Protocol, Responders, require_used, settled
from ..model.scenario import Scenario, Scenarios
from ..model.split import Split
from . import registry, session
from .record import record, scenarios
from .run import Run
from .session import Session, torch_prepared

UPDATES = ("episode", "proposer")


def train(
    scenario: Scenarios,
    learner: str | Learner | None = None,
    belief: str | Belief | None = None,
    *,
    learners: registry.ByType | None = None,
    update: str | None = None,
    episodes: int = 100,
    private: bool = False,
    disclose: int = 0,
    protocol: Protocol | None = None,
    responders: Responders | None = None,
    split: Split | None = None,
    preset: str | None = None,
    start: Run | None = None,
    seed: Seed = 0,
    progress: bool | None = None,
) -> Run:
    """Let the agents play a scenario again and again, and learn.

    Parameters
    ----------
    scenario
        A `Scenario`, or a function ``(episode, rng) -> Scenario`` that gives one for each episode,
        such as `setup_open` returns. All of a function's scenarios need the same types and triples.
    learner
        How agents value their actions: ``"dqn"`` (the default), ``"random"``, ``"flat-q"``,
        ``"flat-q-zero"``, ``"flat-dqn"``, ``"sparse-dqn"``, ``"q"``, ``"double-dqn"``,
        ``"bootstrapped-dqn"``, ``"planner"``, ``"lookahead"``, ``"form"``, ``"form-random"``, or a
        `Learner`, of which a fresh copy is trained.
    belief
        How they estimate the degrees of cooperation: ``"gat"`` (the default), ``"none"``,
        ``"frozen"``, ``"simple"``, ``"lms"``, ``"bayes"``, ``"thompson"``, ``"thompson-triples"``,
        ``"gat-messages"``, ``"sage"``, ``"hypergraph"``, ``"oracle"``, or a `Belief`, of which a
        fresh copy is trained.
    learners
        Give each type a learner of its own, in place of one for all. This is a list in the order
        of the types, or a dict by type name. A type that the dict leaves out gets a `learner`.
    update
        When the belief is updated. With ``"episode"``, at the end of each episode. With
        ``"proposer"``, the default, also after each round in which a coalition formed.
    episodes
        How many episodes to play.
    private
        Give each type its own belief, which learns only from the coalitions that the type joins.
    disclose
        With private beliefs, a trusted party announces this many of the highest degrees of
        cooperation. See `PrivateBeliefs`.
    protocol
        The bargaining settings.
    responders, split
        Short cuts that override these two settings of `Protocol`.
    preset
        ``"thesis"`` undoes our three largest departures from the thesis. ``"q"`` and ``"dqn"``
        then mean the flat learners, responders rank the actions of all tasks, and
        rewards are paid by the updated belief. The reference lists the departures that remain.
    start
        Go on from this run, which is not changed. Its learner and belief keep what they have
        learned, its `update` and `protocol` are the defaults, and the episodes count on from its
        last. The scenario may have other tasks and agents. The result holds only the new episodes.
    seed
        The source of all randomness.
    progress
        Whether to show a bar. By default one appears after two seconds.

    See Also
    --------
    evaluate : Plays without learning.
    gym_env, pettingzoo_env : The same game, for an agent of your own.

    Examples
    --------
    >>> import socf
    >>> scenario = socf.setup_a(seed=0, coordination_cost=0.45)
    >>> run = socf.train(scenario, learner="planner", belief="thompson", episodes=30)
    >>> bool(run.scores[-10:].mean() > 0.6 and run.doc_correlations[-1] > 0.9)
    True
    >>> socf.train(scenario, start=run, episodes=5).trained
    35
    """
    rng, first, given = random_generator(seed), 0, protocol
    if start is not None:
        _require_trained("start", start)
        update, protocol, first = update or start.update, protocol or start.protocol, start.trained
        rng = np.random.default_rng([int(rng.integers(2**63)), first])  # no replay of the first run
    update = require_choice("update", update or "proposer", UPDATES)
    numbers = range(first, first + require_count("episodes", episodes))
    if thesis := preset is not None:
        require_choice("preset", preset, ["thesis"])
        if settled(given).responders not in (None, "all-tasks"):
            raise GameError("The preset would replace the protocol's responders. Use responders=.")
        protocol = dataclasses.replace(
            settled(protocol), responders="all-tasks", rewards_follow_belief=True
        )
    protocol = settled(protocol, "task", responders, split)
    require_used(given, protocol)
    earlier = None if start is None else start.scenario
    stream = scenarios(scenario, numbers, _for_scenarios(rng, 0), earlier)
    opening = next(stream)

    choice = registry.Choice(learner, belief, learners, private, disclose, thesis)
    if start is None:
        fresh = choice.learner_for(opening), choice.belief_for(opening)
        method = f"{choice.describe(opening)}, updated by {update}"
    else:
        choice.require_those_of(opening, start.learner, start.belief)
        method = re.sub(r"(?<=updated by )\w+", update, start.method)
        thesis |= method.endswith(", thesis preset")
        method = method.removesuffix(", thesis preset")
    if thesis and protocol.rewards_follow_belief:  # a resumed run may have left the preset
        method += ", thesis preset"

    with torch_prepared():
        if start is None:
            session.start(opening, *fresh, rng)
            playing = Session(opening, *fresh, protocol, update, rng)
        else:
            playing = _resumed(start, opening, protocol, update, rng)
        fields = record(playing.play, chain([opening], stream), numbers, playing.belief, progress)
    return Run(
        **fields,
        learner=playing.learner,
        belief=playing.belief,
        trained=numbers.stop,
        update=update,
        method=method,
    )


def evaluate(
    scenario: Scenarios,
    policy: Run | Callable[[np.ndarray], ArrayLike],
    *,
    episodes: int = 20,
    protocol: Protocol | None = None,
    responders: Responders | None = None,
    split: Split | None = None,
    observation: str | None = None,
    seed: Seed = 0,
    progress: bool | None = None,
) -> Run:
    """Play a scenario without learning or exploring.

    Parameters
    ----------
    scenario
        A `Scenario`, or a function ``(episode, rng) -> Scenario`` that gives one for each episode.
    policy
        A trained run, which is not changed. It may have been trained on other tasks and other
        agents of the same types. Or a function from an observation of `gym_env` to an action.
    episodes
        How many episodes to play.
    protocol
        The bargaining settings: by default, the run's.
    responders, split
        Short cuts that override these two settings of `Protocol`. When `policy` is a function,
        responders accept by default.
    observation
        What a function observes, as in `gym_env`.
    seed
        The source of all randomness. A seed gives every policy the same scenarios, which are not
        those that `train` draws from it.
    progress
        Whether to show a bar. By default one appears after two seconds.

    See Also
    --------
    train : Gives the run to evaluate.

    Examples
    --------
    >>> import socf
    >>> scenario = socf.setup_a()
    >>> run = socf.train(scenario, "planner", "thompson", episodes=10)
    >>> bool(socf.evaluate(scenario, run).scores.mean() > 0.6)
    True
    >>> always_pass = lambda observation: [12, 0, 0, 0, 0, 0]
    >>> socf.evaluate(scenario, always_pass, episodes=2).scores
    array([0., 0.])
    """
    rng, numbers = random_generator(seed), range(require_count("episodes", episodes))
    if callable(policy):
        stream = scenarios(scenario, numbers, _for_scenarios(rng, 1))
        opening = next(stream)
        observer = Observer(opening, observation, changing=callable(scenario))
        game = ProposerGame(observer, settled(protocol, "always", responders, split))
        fields = record(
            lambda drawn, number: game.play(drawn, number, policy, rng),
            chain([opening], stream),
            numbers,
            None,
            progress,
        )
        return Run(**fields, learner=None, belief=None, trained=0, update=None, method="policy")

    _require_trained("policy", policy)
    if observation is not None:
        raise GameError("observation= is for a policy that is a function. Leave it out for a run.")
    given, protocol = protocol, settled(protocol or policy.protocol, "task", responders, split)
    require_used(given, protocol)
    stream = scenarios(scenario, numbers, _for_scenarios(rng, 1), policy.scenario)
    opening = next(stream)
    with torch_prepared():
        playing = _resumed(policy, opening, protocol, None, rng)
        fields = record(playing.play, chain([opening], stream), numbers, playing.belief, progress)
    return dataclasses.replace(policy, **fields, learner=playing.learner, belief=playing.belief)


def _for_scenarios(rng: np.random.Generator, purpose: int) -> np.random.Generator:
    """Return a stream for drawing scenarios, which leaves all of `rng`'s other uses as they are."""
    twin = copy.deepcopy(rng)  # a generator moves on both by drawing and by spawning
    return np.random.default_rng(
        [*(int(g.integers(2**63)) for g in (twin, *twin.spawn(1))), purpose]
    )


def _require_trained(option: str, run: object) -> None:
    if not isinstance(run, Run) or run.learner is None:
        function = ", or a function from an observation to an action" * (option == "policy")
        raise GameError(f"{option} is {run!r}. Give a run from socf.train{function}.")


def _resumed(
    run: Run, scenario: Scenario, protocol: Protocol, update: str | None, rng: np.random.Generator
) -> Session:
    """Return a session on `scenario`, with copies of the run's learner and belief."""
    assert run.learner is not None and run.belief is not None
    shared = {id(run.scenario.problem): run.scenario.problem}
    learner, belief = copy.deepcopy((run.learner, run.belief), shared)
    learner.reseed(for_learner := rng.spawn(1)[0])
    belief.reseed(for_learner.spawn(1)[0])
    resumed = Session(run.scenario, learner, belief, protocol, update, rng)
    resumed.stalled = update is not None and not run.tasks_done[-1]
    resumed.move_to(scenario, updated=True)
    return resumed
