"""Who did what, what each was paid, and whether any agents gain by deviating."""

import contextlib
import pickle
from functools import partial

import numpy as np
import pytest

import cgt
import socf
from cgt import ocf
from cgt.base import Deadline
from socf.model.deviations import DeviationProgram
from socf.model.outcomes import outcome_of
from tests.socf.helpers import plain_worth, tiny

RULES = ["conservative", "sensitive", "refined", "optimistic"]


def site(types, quotas=(2,), rewards=(10,)):
    return socf.Scenario(
        types=types,
        resources=np.ones(len(types)),
        contributions=[1, 1],
        quotas=quotas,
        pair_rewards=np.array(rewards)[:, None],
        true_doc=[[0, 1], [1, 0]],
        noise=0,
    )


def played(scenario, **options):
    return socf.train(scenario, "planner", "oracle", episodes=1, **options)


@pytest.mark.parametrize("rule", RULES)
def test_an_idle_mason_and_the_roofer_deviate(rule):
    scenario = site([0, 0, 1])
    run = played(scenario)
    assert sorted(run.outcome.by_agent.totals) == [0, 5, 5]
    verdict = ocf.is_stable(scenario.ocf_game(), run.outcome, arbitration=rule)
    assert not verdict
    assert verdict.witness.coalition == {run.agent_rewards[0].argmin(), 2}
    assert (verdict.witness.earnings, verdict.witness.gain) == pytest.approx((10, 5))


def test_paying_the_scarce_type_everything_is_stable_among_many_agents():
    scenario = site([0] * 12 + [1] * 2, quotas=[2, 2], rewards=[10, 10])

    def to_the_roofer(game):
        return [10.0 * scenario.types[agent] for agent in game.players]

    outcome = pickle.loads(pickle.dumps(played(scenario, split=to_the_roofer).outcome))
    assert outcome.totals.tolist() == [0, 20]
    assert ocf.is_stable(scenario.ocf_game(), outcome)


def untidy_outcome(seed):
    """Five agents, some coalitions of theirs, and any split of each worth."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((3, 3)), 1)
    scenario = socf.Scenario(
        types=[0, 1, 2, *rng.integers(3, size=2)],
        resources=rng.integers(3, 7, 5),
        contributions=[2, 3, 3],
        quotas=rng.integers(4, 9, 3),
        pair_rewards=rng.random((3, 3)) * 10.0 ** rng.integers(-2, 4),
        true_doc=upper + upper.T,
        coordination_cost=rng.choice([0, 0.3]),
        max_size=4,
    )

    def split(game):
        return rng.dirichlet(np.full(game.n, 0.5)) * game.to_vector(order="bitmask")[-1]

    learner = "random" if seed % 2 else "lookahead"
    return scenario, socf.train(scenario, learner, "oracle", split=split, episodes=1).outcome


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(8))
def test_the_best_deviation_is_that_of_a_search_over_every_set_of_agents(seed, rule):
    scenario, outcome = untidy_outcome(seed)
    game, among_agents = scenario.ocf_game(), scenario.ocf_game(players="agents")
    listed = ocf.is_stable(among_agents, outcome.by_agent, arbitration=rule)
    assert bool(ocf.is_stable(game, outcome, arbitration=rule)) == bool(listed)
    best = DeviationProgram(game, outcome.by_agent, rule, range(3)).best(Deadline(None))
    assert best.gain == pytest.approx(0 if listed else listed.witness.gain, abs=1e-9)
    formed = sum(map(among_agents, best.structure, best.tasks))
    assert best.earnings == pytest.approx(formed + best.retained)
    used = (outcome.by_agent.contributions - best.withdrawn).sum(0) + best.structure.sum(0)
    assert (used <= scenario.capacities).all()


def test_a_deviation_that_needs_two_new_coalitions_is_found():
    # Agent 0 has both jobs' pay, and would lose it all. Only two new jobs make up for that.
    scenario = site([0, 1, 1, 1, 1], [2, 2], [10, 10]).replace(resources=[2, 1, 1, 1, 1])
    jobs = [socf.Job(task, (0, 1 + task), True, (6, 4), 10, (6, 4)) for task in (0, 1)]
    outcome = outcome_of(scenario.problem, jobs)
    witness = ocf.is_stable(scenario.ocf_game(), outcome, arbitration="conservative").witness
    assert (witness.coalition, witness.gain) == ({0, 3, 4}, pytest.approx(8))


def test_an_outcome_that_names_no_agents_or_other_agents_is_refused():
    scenario = site([0, 0, 1])
    for outcome in (scenario.outcome(played(scenario).completed), played(site([0, 1])).outcome):
        with pytest.raises(cgt.GameError, match="which agent was paid"):
            ocf.is_stable(scenario.ocf_game(), outcome)


def test_the_search_obeys_its_options():
    scenario = site([0, 0, 1])
    search = partial(ocf.is_stable, scenario.ocf_game(), played(scenario).outcome)
    with pytest.raises(cgt.TimeLimitError):
        search(time_limit=0)
    with pytest.raises(cgt.GameError, match="solver="):
        search(solver=cgt.engine.default_solver())
    assert search(tol=0.6)


@pytest.mark.parametrize("split", [None, cgt.shapley_value, cgt.prenucleolus])
def test_the_outcome_holds_what_was_paid(split, tmp_path):
    scenario = socf.setup_strong(coordination_cost=0.45).replace(noise=0)
    run = played(scenario, split=split)
    assert run.outcome.totals == pytest.approx(run.type_rewards[-1])
    assert run.outcome.by_agent.totals == pytest.approx(run.agent_rewards[-1])
    run.save(tmp_path / "run")
    assert socf.Run.load(tmp_path / "run").outcome.by_agent == run.outcome.by_agent


def test_a_member_who_is_charged_leaves():
    scenario = site([0, 1])
    run = played(scenario, split=lambda game: {0: -1, 1: 11})
    assert run.outcome.totals.tolist() == [-1, 11]
    assert ocf.is_stable(scenario.ocf_game(), run.outcome).witness.coalition == {0}


def test_the_assignments_add_up_when_tasks_and_agents_change():
    base, days = tiny(), []

    def day(episode, rng):
        names = {"task_names": [f"job {episode + k}" for k in range(3)]}
        days.append(base.replace(agent_names=[(k - episode, "x") for k in range(12)], **names))
        return days[-1]

    run = socf.train(day, "q", "bayes", episodes=4, split=cgt.shapley_value)
    table = run.assignments
    assert not table["met"].all()
    for (episode, agent), own in table.groupby(["episode", "agent"]):
        place = days[episode].agent_names.position(agent)
        assert len(own) <= base.capacities[place]
        assert set(own["type"]) == {base.types[place]}
        paid = run.agent_rewards[episode, run.agent_names.index(agent)]
        assert own["paid"].sum() == pytest.approx(paid)
    for (episode, _, task), own in table.groupby(["episode", "coalition", "task"]):
        counts = np.bincount(own["type"], minlength=4)
        action = counts, days[episode].task_names.position(task)
        assert own["share"].sum() == pytest.approx(plain_worth(base, action))
    assert run.outcome.tasks == base.outcome(run.completed).tasks


def test_without_overlap_nobody_works_twice():
    for scenario, most in ((tiny(cost=0), 3), (tiny(cost=0).without_overlap(), 1)):
        table = socf.train(scenario, "random", "none", episodes=3).assignments
        assert min(table.groupby(["episode", "agent"]).size().max(), 3) == most


class Mixin:
    def meets_quota(self, action):
        return True


@pytest.mark.parametrize(
    ("bases", "name"),
    [((), "worth"), ((), "features"), ((), "quotas"), ((), "outcome"), ((Mixin,), "meets_quota")],
)
def test_a_subclass_that_changes_the_rules_is_refused(bases, name):
    own = type("Own", (*bases, socf.Scenario), {} if bases else {name: lambda *_: 0})
    with pytest.raises(cgt.GameError, match=f"Own overrides {name}"):
        own(**tiny().arguments())


def test_a_subclass_that_only_adds_is_played():
    own = type("Own", (socf.Scenario,), {"describe": lambda self: "mine"})
    assert played(own(**tiny().arguments())).rewards == played(tiny()).rewards


def test_a_quota_that_is_narrowly_missed_gives_no_deviation():
    big = {"contributions": [10**9] * 2, "resources": [10**9] * 3, "max_size": 3}
    scenario = site([0, 0, 1], quotas=[3 * 10**9 + 1]).replace(**big)
    with contextlib.suppress(cgt.SolverError):
        assert ocf.is_stable(scenario.ocf_game(), outcome_of(scenario.problem, []))
