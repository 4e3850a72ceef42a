import datetime
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import cgt
import socf
from tests.socf.helpers import plain_worth, tiny


def site(**tasks):
    return socf.Problem.from_frames(
        pd.DataFrame({"type": ["mason", "roofer", "painter"], "resources": 2}, ["A", "B", "C"]),
        {"mason": 1, "roofer": 1, "painter": 1},
        dict.fromkeys(tasks, 2),
        pd.DataFrame(tasks, ["mason+roofer", "mason+painter", "roofer+painter"]).T,
        noise=0.01,
        coordination_cost=0.25,
    )


def work(online, scenario, rng, **options):
    """Carry out one proposal in a simulated world. Return its noise-free total."""
    total, plan = 0, online.propose(scenario.problem, **options)
    jobs = Counter(agent for team in plan.teams.values() for agent in team)
    for agent, count in jobs.items():
        assert count <= scenario.capacities[scenario.agent_names.position(agent)]
    for task, team in plan.teams.items():
        types = scenario.types[scenario.agent_names.locate(team)]
        counts = np.bincount(types, minlength=scenario.n_types)
        assert counts @ scenario.contributions >= scenario.quotas[task]
        total += (worth := plain_worth(scenario, (counts, task)))
        online.observe(task, worth + rng.normal(0, scenario.noise))
    return total


def test_it_learns_on_changing_tasks_and_agents_without_the_truth():
    setup, rng = socf.setup_open(seed=0), np.random.default_rng(0)
    online = socf.OnlineRun(setup(0, rng).problem)
    days = [setup(day, rng) for day in range(12)]
    scores = [work(online, day, rng) / day.bound for day in days]
    assert np.mean(scores[-3:]) > 0.7 > scores[0]
    assert online.to_pandas()["day"].nunique() == 12


def test_a_reward_is_read_by_the_model():
    online = socf.OnlineRun(site(barn=[10, 20, 40]))
    online.observe("barn", 10 * (0.9 - 0.25), members=["B", "A"])
    online.observe("barn", 20 * (0.1 - 0.25), members=["A", "C"])
    short = site(mill=[10, 20, 40]).replace(quotas=[3])
    online.observe("mill", -40 * 0.2, members=["B", "C"], problem=short)
    assert online.doc[np.triu_indices(3, 1)] == pytest.approx([0.9, 0.1, 0.2], abs=1e-3)
    plan = online.propose(explore=False)
    assert plan.teams == {"barn": ("A", "B")}
    assert plan.to_pandas().loc["barn", "expected"] == pytest.approx(6.5, abs=0.01)


@pytest.mark.parametrize("belief", ["thompson", "thompson-triples", "lms", "simple", "gat"])
def test_a_loaded_run_goes_on_exactly_and_a_retracted_reward_leaves_no_trace(belief, tmp_path):
    scenario, rng = tiny(cost=0.2, synergies=True), np.random.default_rng(0)
    online = socf.OnlineRun(scenario.problem, "planner", belief, seed=3)
    work(online, scenario, rng)
    work(online, scenario.replace(quotas=scenario.quotas // 2), rng)
    plan = online.propose()
    assert plan == online.propose()
    online.save(tmp_path / "run.json")
    loaded, task = socf.OnlineRun.load(tmp_path / "run.json"), next(iter(plan.teams))
    for run in (online, loaded):
        run.observe(task, 12.5)
    loaded.observe(task, 1e6)
    loaded.retract(task)
    assert loaded.to_pandas().equals(online.to_pandas())
    assert np.array_equal(loaded.doc, online.doc)
    assert loaded.propose() == online.propose()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda run: run.observe("shed", 1), "No team was proposed"),
        (lambda run: run.observe("shed", 1, members=["A", "B"]), "no task 'shed'"),
        (lambda run: run.observe("barn", np.nan), "reward"),
        (lambda run: run.observe("barn", 1, members=["A", "Z"]), "'Z'"),
        (lambda run: run.observe("barn", 1, members=["A"]), "2 to 3 members"),
        (lambda run: run.observe("barn", 1, members=["A", "A"]), "A|2 to 3"),
        (lambda run: run.retract("shed"), "no such observation"),
        (lambda run: run.propose(tiny().problem), "type_names"),
        (lambda run: run.propose(tiny()), "scenario.problem"),
        (lambda run: socf.OnlineRun(run.problem, "q"), "learns only the belief"),
        (lambda run: socf.OnlineRun(run.problem, belief="oracle"), "plain belief"),
    ],
)
def test_a_refused_call_changes_nothing(call, cause):
    online = socf.OnlineRun(site(barn=[10, 20, 40]))
    online.propose()
    online.observe("barn", 9)
    plan = online.propose()
    with pytest.raises(cgt.GameError, match=cause):
        call(online)
    assert (online.propose(), len(online.to_pandas())) == (plan, 1)


def test_a_belief_of_ones_own_needs_no_state(tmp_path):
    class Last(socf.Belief):
        def observe(self, attempt):
            self.doc[:] = attempt.output / attempt.features.sum()

    online = socf.OnlineRun(site(barn=[10, 20, 40]), belief=Last())
    online.observe("barn", 5, members=["A", "B"])
    online.save(tmp_path / "run.json")
    with pytest.raises(cgt.GameError, match="belief="):
        socf.OnlineRun.load(tmp_path / "run.json")
    assert socf.OnlineRun.load(tmp_path / "run.json", belief=Last()).doc[0, 2] == 0.75


def test_files_that_cannot_be_written_or_read_are_refused(tmp_path):
    path, problem = tmp_path / "run.json", site(barn=[10, 20, 40])
    socf.OnlineRun(problem).save(path)
    text = path.read_text()
    with pytest.raises(cgt.GameError, match="cannot be saved"):
        socf.OnlineRun(problem.replace(task_names=[datetime.date(2020, 1, 1)])).save(path)
    assert path.read_text() == text
    for change in ({"version": 2}, {"problems": []}, {"observations": [[0, 0, 0, [0, 9], 1]]}):
        path.write_text(json.dumps(json.loads(text) | change))
        with pytest.raises(cgt.GameError):
            socf.OnlineRun.load(path)


def test_nothing_is_proposed_when_nothing_can_pay():
    plan = socf.OnlineRun(site(barn=[10, 20, 40]).replace(coordination_cost=1)).propose()
    assert plan.teams == {}
    assert plan.to_pandas().empty
