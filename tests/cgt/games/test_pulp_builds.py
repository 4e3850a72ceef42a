"""What users write in ``build`` and in ``constraints=``: ordinary code, and slips."""

import itertools

import numpy as np
import pandas as pd
import pulp
import pytest

import cgt
from cgt.games import from_pulp

NEED = {"A": 2, "B": 3, "C": 4}


def buying(row):
    def build(problem, member):
        x = problem.add_variable("x", 0)
        problem += x >= pulp.lpSum(member.values())
        problem += row(x, member)
        problem += 30 * x

    return from_pulp(build, NEED, kind="cost")


@pytest.mark.parametrize(
    "row",
    [
        lambda x, member: member["B"] <= x <= 50,
        lambda x, member: x >= sum(2 for p in member if member[p]),
        lambda x, member: x >= (5 if member["B"] == 1 else 0) * member["A"],
        lambda x, member: x >= (5 if member["B"] != 0 else 0) * member["A"],
        lambda x, member: x >= (5 if 1 - member["A"] else 0) * member["B"],
        lambda x, member: x <= (50 if member["A"] + member["B"] else 60),
        lambda x, member: x >= sum(NEED[p] for p in NEED if pulp.value(member[p]) == 1),
        lambda x, member: (2 if pulp.lpSum(member.values()) != 0 else 1) * x >= 0,
        lambda x, member: x >= (5 if member["A"] == member["B"] else 0) * member["C"],
        lambda x, member: member["A"] + member["B"] <= (2 if 1 - member["C"] else 1),
        lambda x, member: x >= (10 if pulp.value(pulp.lpSum(member.values())) == 5 else 5),
        lambda x, member: x >= (5 if member["A"].varValue else 0),
        lambda x, member: x >= (x + member["A"]).valueOrDefault(),
        lambda x, member: x >= (5 if x != member["A"] else 0),
        lambda x, member: x >= np.where(np.array([member["A"], member["B"]]), 2, 0).sum(),
    ],
)
def test_a_python_test_of_a_variable_is_refused(row):
    with pytest.raises(cgt.GameError, match="neither true nor false"):
        buying(row)
    assert pulp.LpProblem("outside").add_variable("y") <= 1  # PuLP is as it was


@pytest.mark.parametrize(
    ("row", "costs"),
    [
        (lambda x, member: x >= np.sum([NEED[p] * member[p] for p in member]), [60, 150]),
        (lambda x, member: np.sum([2 * x, 2 * x]) >= 12 * member["A"], [90, 90]),
        (lambda x, member: np.dot([2, 3, 4], list(member.values())) <= x, [60, 150]),
        (lambda x, member: x >= np.int64(4) * member["B"] + np.int64(0), [30, 120]),
        (lambda x, member: x <= np.int64(12), [30, 60]),
        (lambda x, member: np.float64(4) * member["B"] <= x, [30, 120]),
        (lambda x, member: np.int64(8) * member["B"] <= 2 * x, [30, 120]),
        (lambda x, member: np.int64(3) * sum(member.values()) == x, [90, 180]),
        (lambda x, member: np.float64(4) * member["B"] - x <= 0, [30, 120]),
        (lambda x, member: pd.Series(NEED) @ pd.Series(member) <= 1 * x, [60, 150]),
        (lambda x, member: x >= 0 if {"x": x}.get("x") else x >= 0, [30, 60]),  # noqa: RUF034
        (lambda x, member: member["A"] + member["B"] <= 1 + member["C"], [30, np.inf]),
        (lambda x, member: (np.ones(3) @ list(member.values()) <= 3, "named"), [30, 60]),
    ],
)
def test_ordinary_code_is_taken_as_meant(row, costs):
    game = buying(row)
    assert [game("A"), game(["A", "B"])] == costs


def test_build_runs_once():
    calls = []
    buying(lambda x, member: calls.append(x) or x >= 0)
    assert len(calls) == 1


def test_a_python_test_of_a_payoff_is_refused():
    game = cgt.Game.from_function(len, "AB")
    with pytest.raises(cgt.GameError, match="neither true nor false"):
        cgt.nucleolus(game, constraints=lambda x: [x["A"] <= (2 if x["B"] else 1)])


def test_a_constraint_that_is_simply_false_is_refused():
    with pytest.raises(cgt.GameError, match="False"):
        buying(lambda x, member: len(member) == 2)


def test_variables_may_be_looked_up_equated_and_named_anew():
    numbers = itertools.count(8)

    def build(problem, member):
        extra = {p: problem.add_variable(f"y{next(numbers)}") for p in "AB"}
        for p in member:
            if extra.get(p) is not None:
                problem += extra[p] == member[p]
        problem += 2 * extra["A"] + 3 * extra["B"] + np.int64(4) * member["C"]

    assert from_pulp(build, "ABC", kind="cost").to_vector(order="size")[1:4].tolist() == [2, 3, 4]


def test_a_bound_that_depends_on_a_member_is_refused_with_the_way_out():
    def build(problem, member):
        problem += 1 * problem.add_variable("x", 0, 5 * member["A"])

    with pytest.raises(cgt.GameError, match="as a constraint"):
        from_pulp(build, "A", kind="profit")


@pytest.mark.parametrize(
    "constraint",
    [
        lambda x: np.sum([2 * x["H"], 2 * x["K"]]) <= 8,
        lambda x: np.dot(np.array([3, 3, 0]), list(x.values())) <= 12,
        lambda x: x["H"] <= np.int64(2),
        lambda x: x["H"] == np.int64(2),
    ],
)
def test_constraints_may_use_numpy(constraint):
    game = cgt.Game.from_function(lambda coalition: 12 * (len(coalition) == 3), "HKL")
    assert cgt.nucleolus(game, constraints=constraint)["H"] == pytest.approx(2)
