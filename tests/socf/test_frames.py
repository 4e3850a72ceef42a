"""Users' own tables, whose labels decide what each number means."""

import io

import numpy as np
import pandas as pd
import pytest

import cgt
import socf
from tests.socf.helpers import tiny

NAMES, TASKS = ["mason", "roofer", "C++", "painter"], ["barn", "shed", "mill"]
PLAIN = tiny(synergies=True)


def frames(seed=0):
    terms = [tuple(NAMES[kind] for kind in reversed(term)) for term in PLAIN.terms]
    terms = pd.Index([t if "C++" in t else " + ".join(t) for t in terms], tupleize_cols=False)

    def shuffled(frame):
        return frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed + 1)

    return {
        "agents": pd.DataFrame(
            {"Type": pd.Categorical.from_codes(PLAIN.types, NAMES), "resources": PLAIN.resources},
            list("abcdefghijkl"),
        ),
        "contributions": dict(zip(NAMES, PLAIN.contributions, strict=True)),
        "quotas": pd.Series(PLAIN.quotas, TASKS),
        "pair_rewards": shuffled(pd.DataFrame(PLAIN.rewards, TASKS, terms)),
        "true_doc": shuffled(pd.DataFrame(PLAIN.true_doc, NAMES, NAMES).where(np.tri(4, k=-1) > 0)),
        "triple_doc": pd.Series(PLAIN.triple_doc, terms[6:]).iloc[::-1],
        "coordination_cost": 0.45,
    }


@pytest.mark.parametrize("seed", range(3))
def test_tables_in_any_order_give_the_same_scenario(seed):
    scenario = socf.Scenario.from_frames(**frames(seed))
    order = [scenario.terms.index(term) for term in PLAIN.terms]
    assert np.array_equal(scenario.truth[order], PLAIN.truth)
    assert np.array_equal(scenario.rewards[:, order], PLAIN.rewards)
    assert np.array_equal(scenario.capacities, PLAIN.capacities)


def test_the_order_of_the_types_changes_no_worth():
    tables = frames()
    tables["contributions"] = pd.Series(tables["contributions"]).iloc[::-1]
    assert socf.Scenario.from_frames(**tables).bound == pytest.approx(PLAIN.bound)


def test_names_reach_the_results_and_the_files(tmp_path):
    scenario = socf.Scenario.from_frames(**frames())
    socf.train(scenario, "q", "bayes", learners={"C++": "planner"}, episodes=1).save(
        tmp_path / "run"
    )
    run = socf.Run.load(tmp_path / "run")
    assert isinstance(run.learner.learners[2], socf.Planner)
    assert "reward_type_mason" in run.to_pandas()
    assert (run.agent_names, run.scenario.task_names) == (tuple("abcdefghijkl"), tuple(TASKS))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("agents", lambda f: f.assign(Type="smith"), "'smith'"),
        ("agents", lambda f: f.drop(columns="resources"), "'resources'"),
        ("agents", lambda f: pd.concat([f, f]), "agent_names.*'a'"),
        ("quotas", lambda f: f.iloc[1:], "label 'barn'"),
        ("quotas", list, "dict or a Series"),
        ("pair_rewards", lambda f: f.drop("shed"), "no entry for 'shed'"),
        ("pair_rewards", lambda f: f.drop(columns="roofer + mason"), "no entry for 'mason.roofer'"),
        ("pair_rewards", lambda f: f.assign(**{"mason+roofer": 1}), "twice"),
        ("pair_rewards", lambda f: f.assign(notes=1), "'notes'"),
        ("true_doc", lambda f: f.drop("painter"), "no entry for 'painter'"),
        ("true_doc", lambda f: f.assign(mason=np.nan), "no value for 'mason'"),
        ("true_doc", lambda f: f.fillna(0.01), "symmetric"),
        ("triple_doc", lambda f: None, "triple_doc"),
    ],
)
def test_tables_that_do_not_match_are_refused(name, change, cause):
    tables = frames()
    with pytest.raises(cgt.GameError, match=cause):
        socf.Scenario.from_frames(**tables | {name: change(tables[name])})


def test_the_constructor_never_drops_labels():
    order = [2, 0, 3, 1]
    shuffled = PLAIN.replace(
        true_doc=pd.DataFrame(PLAIN.true_doc).iloc[order, order],
        contributions=pd.Series(PLAIN.contributions).iloc[order],
        quotas=pd.Series(PLAIN.quotas).iloc[::-1],
        resources=pd.Series(PLAIN.resources).iloc[::-1],
    )
    np.testing.assert_equal(shuffled.arguments(), PLAIN.arguments())
    named = pd.DataFrame(PLAIN.true_doc, NAMES, NAMES)
    with pytest.raises(cgt.GameError, match="from_frames"):
        socf.Scenario(**PLAIN.arguments() | {"true_doc": named})
    with pytest.raises(cgt.GameError, match="masked"):
        PLAIN.replace(quotas=np.ma.array(PLAIN.quotas, mask=[0, 1, 0]))


def test_max_size_admits_coalitions_larger_than_the_number_of_types():
    scenario = socf.Scenario(
        types=[0, 1] * 4,
        resources=[10] * 8,
        contributions=[10, 10],
        quotas=[70],
        pair_rewards=[[20]],
        true_doc=np.ones((2, 2)),
    )
    with pytest.raises(cgt.GameError, match=r"up to 2 members.*max_size"):
        socf.train(scenario, "planner", "oracle")
    for learner in ("planner", "lookahead", "dqn"):
        run = socf.train(scenario.replace(max_size=7), learner, "oracle", episodes=20)
        assert run.scores[-5:].mean() > 0.5
    assert len(socf.gym_env(run.scenario).action_space) == 7
    with pytest.raises(cgt.TooLargeError, match="max_size"):
        socf.setup_c().replace(max_size=50)


def test_numbered_types_match_the_headings_of_a_csv_file():
    texts = (
        "id,type,resources x,1,9 y,2,9",
        "t,c 2,3 1,4",
        "k,q u,5",
        "k,1+2 u,5",
        "t,1,2 1,,.4 2,,",
    )
    tables = (pd.read_csv(io.StringIO(text.replace(" ", "\n")), index_col=0) for text in texts)
    scenario = socf.Scenario.from_frames(*tables)
    assert (scenario.types.tolist(), scenario.bound) == ([1, 0], pytest.approx(2))


def test_task_numbers_read_as_text_are_matched_by_label():
    scenario = socf.Scenario.from_frames(
        pd.DataFrame({"type": ["a", "b"], "resources": [30, 30]}),
        {"a": 5, "b": 5},
        {"1": 10, "0": 20},
        pd.DataFrame({"a+b": [5, 99]}),
        pd.DataFrame([[0, 0.5], [0.5, 0]], ["a", "b"], ["a", "b"]),
    )
    assert dict(zip(scenario.task_names, scenario.pair_rewards[:, 0], strict=True)) == {
        "0": 5,
        "1": 99,
    }


def test_a_run_goes_on_under_its_own_options():
    scenario, options = socf.setup_a(), {"learners": {0: "q"}, "private": True, "episodes": 1}
    run = socf.train(scenario, "planner", "bayes", **options)
    assert socf.train(scenario, start=run, **options).method == run.method
    thesis = socf.train(scenario, "planner", "simple", preset="thesis", episodes=1)
    assert "thesis" in socf.train(scenario, start=thesis, episodes=1).method
    assert (
        "thesis"
        not in socf.train(scenario, start=thesis, protocol=socf.Protocol(), episodes=1).method
    )
