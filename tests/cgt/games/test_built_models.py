"""`from_model`, against solving `build` for every coalition."""

import itertools
import os
import pickle
import tempfile
from unittest import mock

import highspy
import numpy as np
import pulp
import pytest
from joblib import Parallel, delayed

import cgt
from benchmarks.natural_models import TOOLS, Community
from cgt.engine.lp.highs import LinearModel
from cgt.games import from_model
from cgt.games.models.inference import sample
from tests.soak import built_models, tight_fits, two_switches
from tests.soak.built_models import IRREGULAR, REGULAR, compare, market, solved

LETTERS, REBATES = "ABCDEFGHIJKL", {"A+F+G": 1, frozenset("DEGL"): 2}


def tool(name):
    module = pytest.importorskip(name)
    if name == "gurobipy":
        try:
            module.Model()
        except module.GurobiError as error:  # the licence of the pip edition expires
            pytest.skip(str(error))
    return pytest.importorskip("pyomo.environ") if name == "pyomo" else module


def purchase(need, price=lambda members: 1.0, fee=lambda members: 0.0):
    """Return a `build` whose cost is ``price * need + fee``, each a function of the members."""

    def build(members):
        problem = pulp.LpProblem("purchase", pulp.LpMinimize)
        bought = problem.add_variable("bought")
        problem += bought >= need(members), "demand"
        problem += price(members) * bought + fee(members)
        return problem

    return build


def counting(build):
    def counted(members):
        counted.calls.append(members)
        return build(members)

    counted.calls = []
    return counted


@pytest.mark.parametrize("feature", REGULAR)
def test_a_model_that_adds_up_over_its_members_keeps_its_bounds(feature):
    assert "bounds" not in compare(1, 4, {feature, "ties"})


@pytest.mark.parametrize("feature", IRREGULAR)
def test_any_other_model_is_right_without_them(feature):
    assert "bounds" in compare(1, 5, {feature})


@pytest.mark.parametrize(
    "features", [{"infeasible", "deal"}, {"infeasible", "free trades", "own tariffs", "maximise"}]
)
def test_features_combine(features):
    compare(2, 5, features, amount=1e5, price=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_of_the_soak_is_right(seed):
    assert built_models.check(seed)


@pytest.mark.parametrize("name", TOOLS)
def test_every_tool_gives_the_nucleolus_of_the_table(name, tmp_path):
    tool("pulp" if name == "mps" else name)
    community = Community(4, 7100, folder=tmp_path)
    table = cgt.Game.from_function(
        lambda S: solved(community.pulp(S)), 4, kind="cost", empty="zero"
    )
    game = from_model(getattr(community, name), 4)
    assert not game.capabilities.declined
    assert list(cgt.nucleolus(game)) == pytest.approx(list(cgt.nucleolus(table)), abs=1e-9)
    assert pickle.loads(pickle.dumps(game))([0, 2]) == pytest.approx(table([0, 2]))


# Maximise 3 x + 2 k - 4 y + 7, with x <= 2.5 |S| y, k <= 1.5 |S|, k an integer and y binary.
def in_pulp(size):
    problem = pulp.LpProblem("plan", pulp.LpMaximize)
    x, k = problem.add_variable("x", 0), problem.add_variable("k", 0, cat="Integer")
    y = problem.add_variable("y", cat="Binary")
    problem += x <= 2.5 * size * y
    problem += k <= 1.5 * size
    problem += 3 * x + 2 * k - 4 * y + 7
    return problem


def in_pyomo(size):
    pyo = tool("pyomo")
    m = pyo.ConcreteModel()
    m.x, m.k, m.y = pyo.Var(), pyo.Var(domain=pyo.Integers), pyo.Var(domain=pyo.Binary)
    m.seven = pyo.Var()
    m.seven.fix(7)
    m.made, m.whole = (
        pyo.Constraint(expr=m.x <= 2.5 * size * m.y),
        pyo.Constraint(expr=(0, m.k, 1.5 * size)),
    )
    m.profit = pyo.Objective(expr=3 * m.x + 2 * m.k - 4 * m.y + m.seven, sense=pyo.maximize)
    return m


def in_gurobipy(size):
    m = tool("gurobipy").Model()
    x, k, y = m.addVar(name="x"), m.addVar(vtype="I", name="k"), m.addVar(vtype="B", name="k")
    m.addConstr(x <= 2.5 * size * y)
    m.addRange(k, 0, 1.5 * size)
    m.setObjective(3 * x + 2 * k - 4 * y + 7, -1)
    return m


def in_cvxpy(size):
    cp = tool("cvxpy")
    x, k, y = cp.Variable(name="x"), cp.Variable(integer=True), cp.Variable(boolean=True)
    rules = [x <= 2.5 * size * y, k <= 1.5 * size]
    return cp.Problem(cp.Maximize(3 * x + 2 * k - 4 * y + 7), rules)


def in_linopy(size):
    m = tool("linopy").Model()
    x, k = m.add_variables(name="x", scaling=4), m.add_variables(0, integer=True)
    y, seven = m.add_variables(binary=True), m.add_variables(7, 7)
    m.add_constraints(x - 2.5 * size * y <= 0)
    m.add_constraints(k <= 1.5 * size)
    m.add_objective(3 * x + 2 * k - 4 * y + seven, sense="max", scaling=0.125)
    return m


def in_highs(size):
    h = highspy.Highs()
    h.silent()
    x, k, y = h.addVariable(name="x"), h.addIntegral(name="k"), h.addBinary(name="y")
    h.addConstr(x <= 2.5 * size * y)
    h.addConstr(k <= 1.5 * size)
    h.setObjective(3 * x + 2 * k - 4 * y + 7, highspy.ObjSense.kMaximize)
    return h


@pytest.mark.parametrize("model", [in_pulp, in_pyomo, in_gurobipy, in_cvxpy, in_linopy, in_highs])
def test_the_sense_the_constant_and_the_integers_survive(model):
    game = from_model(lambda members: model(len(members)), "ABC")
    assert (game.kind, game("A"), game(["A", "C"]), game(game.players)) == (
        "profit",
        12.5,
        24,
        33.5,
    )
    assert not game.capabilities.declined
    assert game.solution(["A", "B"])["x"] == 5


def written(write, path):
    def build(members):
        write(len(members), str(path))
        return path

    return build


@pytest.mark.parametrize("name", ["plan.mps", "plan.lp"])
def test_a_file_keeps_its_sense(name, tmp_path):
    by_highs = written(lambda size, path: in_highs(size).writeModel(path), tmp_path / name)
    assert from_model(by_highs, 2)([0, 1]) == 24

    def write(size, path):
        problem = in_pulp(size)
        problem.setObjective(problem.objective - 7)  # PuLP writes no constant
        if name.endswith("lp"):
            problem.writeLP(path)
        else:
            problem.writeMPS(path, with_objsense=True)

    assert from_model(written(write, tmp_path / name), 2)([0, 1]) == 17


def test_an_mps_file_without_a_sense_needs_one(tmp_path):
    text = "NAME\nROWS\n N cost\n G need\nCOLUMNS\n x cost 3 need 1\nRHS\n r need {}\nENDATA\n"
    path = tmp_path / "bare.mps"
    build = written(lambda size, _: path.write_text(text.format(size)), path)
    assert from_model(build, 2, kind="cost")([0, 1]) == 6
    with pytest.raises(cgt.GameError, match='pass kind="cost"'):
        from_model(build, 2)
    with pytest.raises(cgt.GameError, match="sign turned"):
        from_model(build, 2, kind="profit")
    with pytest.raises(cgt.GameError, match="with_objsense"):  # PuLP 3 and 4 differ in its sign
        from_model(written(lambda size, name: in_pulp(size).writeMPS(name), path), 2)


def test_workers_must_not_share_one_file(tmp_path):
    def in_workers(own_name):
        def build(members):
            path = tmp_path / f"model{os.getpid() * own_name}.lp"
            path.write_text(f"Minimize\n cost: x\nSubject To\n need: x >= {len(members) ** 2}\nEnd")
            return path

        game = from_model(build, 17)
        return Parallel(2)(delayed(game)(range(k)) for k in (5, 6))

    assert in_workers(True) == [25, 36]
    with pytest.raises(cgt.GameError, match="getpid"):
        in_workers(False)


def test_a_large_game_builds_few_coalitions_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    players = [f"<b>{k}</b>" for k in range(14)][::-1]
    inner = market(3, 14, {"constant", "own fees"})
    build = counting(lambda members: inner([players.index(p) for p in members]))
    game = from_model(build, players)
    assert cgt.core(game).check(cgt.nucleolus(game))
    assert len(build.calls) < 300
    assert all(members == tuple(p for p in players if p in members) for members in build.calls)
    assert () not in build.calls and game([]) == 0 and game.solution([]) == {}
    assert not os.listdir(tmp_path)


def test_the_dual_prices_of_a_model_with_bounds_are_in_the_core():
    game = from_model(market(5, 9, {"bounded trades"}), 9)
    assert cgt.core(game).check(game.dual_allocation())


@pytest.mark.parametrize("n", [9, 13, 24])
def test_the_check_meets_every_size_and_any_three_players_in_every_way(n):
    built = np.vstack([sample(n), ~np.eye(n, dtype=bool), np.ones(n, bool)])
    assert set(built.sum(axis=1)) == set(range(1, n + 1))
    for three in itertools.combinations(range(n), 3):
        assert len(set(built[:, three] @ [1, 2, 4])) == 8


def test_a_cap_that_only_an_extreme_coalition_reaches_is_found():
    net = [1, -1] * 10
    game = from_model(purchase(lambda S: min(sum(net[p] for p in S), 9.5)), 20)
    assert "the constraint 'demand' on 'bought'" in game.capabilities.declined["bounds"]
    assert game(range(0, 20, 2)) == 9.5


def test_a_small_member_beside_a_huge_one_has_its_own_digits():
    needs = [1e13, 0.123456789, 0.987654321] + [0.1] * 7
    game = from_model(purchase(lambda S: sum(needs[p] for p in S)), 10)
    assert game([1, 2]) == pytest.approx(needs[1] + needs[2], rel=1e-12)


@pytest.mark.parametrize(
    "is_favoured",
    [
        lambda members: set(members) == {"A", "C", "D", "H"},
        lambda members: set(members) == {"B", "K"},
        lambda members: set(members) == set("BCEJK"),
        lambda members: set(members) == set(LETTERS) - {"B", "C", "F"},
        lambda members: "+".join(members) in REBATES,
        lambda members: frozenset(members) in REBATES,
    ],
)
def test_a_rule_for_a_coalition_that_build_names_is_found(is_favoured):
    game = from_model(purchase(len, fee=lambda members: -0.5 * is_favoured(members)), LETTERS)
    assert "the constant in the objective" in game.capabilities.declined["bounds"]


def test_a_rule_for_one_coalition_is_found_when_it_binds():
    """The sample misses the rebate, but the inferred model makes that coalition object."""

    def build(members):
        problem = pulp.LpProblem("balance", pulp.LpMinimize)
        imbalance, net = problem.add_variable("imbalance"), sum(nets[p] for p in members)
        problem += imbalance >= net
        problem += imbalance >= -net
        problem += imbalance - 0.5 * (members == tuple(range(5)))
        return problem

    nets = [1, 2, 4, 8, -15, 16.5, 33, -70, 140]
    table = cgt.Game.from_function(lambda S: solved(build(S)), 9, kind="cost", empty="zero")
    game, used = from_model(build, 9), from_model(build, 9)
    assert not game.capabilities.declined
    x = cgt.nucleolus(game)
    assert list(x) == pytest.approx(list(cgt.nucleolus(table)))
    assert "{0, 1, 2, 3, 4}, the constant in the objective" in x.method
    stable = cgt.core(used)
    assert stable.check(prices := used.dual_allocation())
    with pytest.raises(cgt.GameError, match="earlier answers"):
        cgt.nucleolus(used)
    assert list(cgt.nucleolus(used)) == pytest.approx(list(x))
    assert stable.check(prices).witness == frozenset(range(5))


def test_a_tariff_by_size_says_why_it_is_slow():
    game = from_model(purchase(len, price=lambda S: 2 - 0.01 * len(S)), 9)
    assert "the coefficient of 'bought' in the objective" in game.capabilities.declined["bounds"]
    assert list(x := cgt.nucleolus(game)) == pytest.approx([1.91] * 9) and "'bought'" in x.method
    with pytest.raises(cgt.TooLargeError, match="'bought'"):
        cgt.nucleolus(from_model(purchase(len, price=lambda S: 2 - 0.01 * len(S)), 30))
    with pytest.raises(cgt.UndefinedError, match="'bought'"):
        game.dual_allocation()


def test_an_unbounded_variable_of_an_absent_member_is_named():
    def build(members):
        problem = pulp.LpProblem("contracts", pulp.LpMinimize)
        bought = {p: problem.add_variable(f"bought_{p}", 0) for p in members}
        problem += pulp.lpSum(bought.values()) >= len(members)
        problem += pulp.lpSum((1 + p) * bought[p] for p in members)
        return problem

    game = from_model(build, 4)
    table = cgt.Game.from_function(lambda S: len(S) * (1 + S[0]), 4, kind="cost")
    assert "variable 'bought_0'" in game.capabilities.declined["oracle"]
    assert list(cgt.nucleolus(game)) == pytest.approx(list(cgt.nucleolus(table)))


def test_players_who_cannot_all_join_share_their_best_structure():
    def build(members):
        problem = purchase(len, fee=lambda S: 1)(members)
        problem += problem.variables()[0] <= 2
        return problem

    game = from_model(build, 4)
    assert game([0, 1, 2]) == np.inf
    assert list(cgt.nucleolus(game)) == pytest.approx([1.5] * 4)


def test_a_row_that_pyomo_sees_to_be_false_makes_a_coalition_infeasible():
    pyo = tool("pyomo")

    def build(members):
        m = pyo.ConcreteModel()
        m.x, m.size = pyo.Var(bounds=(1, None)), pyo.Param(initialize=len(members), mutable=True)
        m.room, m.cost = pyo.Constraint(expr=m.size <= 2), pyo.Objective(expr=m.x)
        return m

    game = from_model(build, 4)
    assert (game([0, 1]), game([0, 1, 2])) == (1, np.inf)
    assert list(cgt.nucleolus(game)) == pytest.approx([0.5] * 4)


def test_one_player_and_a_named_solver():
    assert from_model(purchase(len), ["A"])("A") == 1
    game = from_model(market(1, 3, {"total as big M"}), 3, solver=pulp.HiGHS(msg=False))
    assert game([0, 2]) == pytest.approx(solved(market(1, 3, {"total as big M"})([0, 2])))


CALLS = itertools.count()


def turning(members):
    problem = purchase(len)(members)
    problem.sense = pulp.LpMaximize if len(members) == 1 else pulp.LpMinimize
    return problem


def impossible(members):
    problem = purchase(len)(members)
    problem += problem.variables()[0] <= 0.5 + 9 * ("B" not in members)
    return problem


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (purchase(lambda S: 1 / (S != ("A", "C"))), {}, r"ZeroDivisionError.* on \{A, C\}"),
        (lambda members: 3.0, {}, "type float.*from_function"),
        (lambda members: None, {}, "type NoneType"),
        (lambda members: "nowhere.mps", {}, "'nowhere.mps' is not a file"),
        (lambda members: pulp.LpProblem("empty"), {}, "no objective"),
        (purchase(lambda S: next(CALLS)), {}, "two different"),
        (purchase(len, price=lambda S: -1), {}, r"model of \{.\} .* unbounded"),
        (impossible, {}, r"model of \{B\} is infeasible"),
        (turning, {}, r"model of \{A\} maximises"),
        (purchase(len), {"kind": "profit"}, "minimises its objective"),
        (purchase(len), {"kind": "loss"}, "kind"),
        (purchase(len), {"solver": "HiGHS"}, "PuLP solver"),
        (purchase(len)("A"), {}, "takes a function"),
    ],
)
def test_a_bad_build_is_refused(build, options, message):
    with pytest.raises(cgt.GameError, match=message):
        from_model(build, "ABC", **options)


def test_data_that_change_later_are_refused():
    needs = [1.0] * 12
    game = from_model(purchase(lambda S: sum(needs[p] for p in S)), 12)
    needs[0] = 2.0
    with pytest.raises(cgt.GameError, match="two different"):
        cgt.shapley_value(game)


def squared_in_pyomo(pyo):
    m = pyo.ConcreteModel()
    m.x = pyo.Var()
    m.cost = pyo.Objective(expr=m.x**2)
    return m


def squared_in_gurobipy(gp):
    m = gp.Model()
    m.addQConstr(m.addVar(obj=-1) ** 2 <= 4)
    return m


def squared_in_linopy(linopy):
    m = linopy.Model()
    x = m.add_variables()
    m.add_objective(x * x)
    return m


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("pyomo", squared_in_pyomo),
        ("gurobipy", squared_in_gurobipy),
        ("linopy", squared_in_linopy),
        ("cvxpy", lambda cp: cp.Problem(cp.Minimize(cp.square(cp.Variable())))),
    ],
)
def test_a_nonlinear_model_is_refused(name, model):
    module = tool(name)
    with pytest.raises(cgt.GameError, match=r"Game\.from_function"):
        from_model(lambda members: model(module), 2)


@pytest.mark.parametrize(
    ("part", "advice"),
    [("objective", "2 active objectives"), ("pieces", 'pw_repn="INC"'), ("choice", "gdp.bigm")],
)
def test_a_pyomo_model_that_can_be_restated_is_told_how(part, advice):
    pyo = tool("pyomo")
    from pyomo.gdp import Disjunction

    def build(members, is_mended):
        m = pyo.ConcreteModel()
        m.x, m.y = pyo.Var(bounds=(1, 4)), pyo.Var(bounds=(3, 9))
        m.cost = pyo.Objective(expr=m.y + len(members) - 1)
        if part == "objective":
            m.other = pyo.Objective(expr=m.x)
            if is_mended:
                m.other.deactivate()
        elif part == "pieces":
            shape = {"pw_pts": [1, 2, 4], "f_rule": [3, 7, 8], "pw_constr_type": "EQ"}
            m.curve = pyo.Piecewise(m.y, m.x, pw_repn="INC" if is_mended else "SOS2", **shape)
        else:
            m.choice = Disjunction(expr=[[m.y >= 5], [m.x >= 2]])
            if is_mended:
                pyo.TransformationFactory("gdp.bigm").apply_to(m)
        return m

    with pytest.raises(cgt.GameError, match=advice):
        from_model(lambda members: build(members, False), 2)
    assert from_model(lambda members: build(members, True), 2)(0) == 3


@pytest.mark.parametrize(
    "text",
    [
        "Minimize\n cost: x + [ x ^ 2 ] / 2\nSubject To\n need: x >= 1\nEnd\n",
        "Minimize\n cost: - x\nSubject To\n need: x + [ x ^ 2 ] <= 4\nEnd\n",
        "Minimize\n cost: x\nSubject To\n need: x + y >= 1\nSOS\n s: S1 :: x:1 y:2\nEnd\n",
        "coalition,cost\nA,1\n",
    ],
)
def test_a_file_that_holds_no_linear_model_is_refused(text, tmp_path):
    (tmp_path / "model.lp").write_text(text)
    with pytest.raises(cgt.GameError, match=r"Game\.from_function"):
        from_model(lambda members: tmp_path / "model.lp", 2)


def test_a_build_that_ignores_its_members_is_pointed_out():
    def build(members):
        problem = pulp.LpProblem("bill", pulp.LpMinimize)
        problem += 3 * problem.add_variable("bought", sum({"A": 9, "B": 4}.values()))
        return problem

    with pytest.warns(UserWarning, match="the same model as all the players"):
        cgt.games.from_model(build, "AB")


@pytest.mark.parametrize("style", tight_fits.STYLES)
@pytest.mark.parametrize(
    ("demand", "plant"),
    [
        ([38353.7, 1.9], 24000),
        ([1153381237.3, 28249967.5, 5982968.4, 694279243.4, 2002.4], 12096808179.56),
        ([5594057489.8, 31448.8, 546.4, 110055411905.7, 73041126.2, 106.0], 1142570588857.82),
        ([1240894085.886, 16196781013.69, 93.486, 20073791251.123, 1.982], 322253081202.92),
    ],
)
def test_rounding_in_a_total_forces_no_investment(demand, plant, style):
    plants = [plant * (1 + k) for k in range(6 if style == "many plants" else 1)]
    tight_fits.compare(demand, plants, 20 * sum(demand), style)


def test_a_small_game_does_not_branch_for_longer_than_its_table_takes():
    demand = [0.345862, 44.829896, 31.208711, 1716664.835389, 0.842369, 0.911245]
    game = from_model(tight_fits.heating(demand, [8842613.78], 1.4e10, "all or nothing"), 6)
    with mock.patch.object(
        LinearModel, "solve", autospec=True, side_effect=LinearModel.solve
    ) as spy:
        x = cgt.nucleolus(game)
    assert spy.call_count < 3000
    assert np.allclose(x.values, cgt.nucleolus(game.tabulate()).values)


def test_a_plant_that_just_fits_its_town_is_feasible():
    waste = [1.2, 5751.0, 13.6, 4.0, 10.0]

    def build(members):
        problem = pulp.LpProblem("waste", pulp.LpMinimize)
        opened = [problem.add_variable(f"open_{p}", cat="Binary") for p in members]
        treated = [problem.add_variable(f"treated_{p}", 0) for p in members]
        for p, is_open, amount in zip(members, opened, treated, strict=True):
            problem += amount <= waste[p] * is_open
        problem += pulp.lpSum(treated) == sum(waste[p] for p in members)
        problem += 300 * pulp.lpSum(opened) + 20 * pulp.lpSum(treated)
        return problem

    assert np.allclose(cgt.nucleolus(from_model(build, 5)).values, 300 + 20 * np.array(waste))


@pytest.mark.parametrize("seed", [56, 215, 306, 337, 471])
def test_amounts_near_the_solvers_tolerance_lose_no_optimum(seed):
    two_switches.check(seed)
