"""Where two features meet: a slice of the soak's sweep, and the faults that it has found."""

import inspect

import numpy as np
import pytest

import cgt
from tests.soak import combinations, structures
from tests.solvers import HIGHS


@pytest.mark.parametrize("seed", range(len(combinations.KINDS)), ids=list(combinations.KINDS))
def test_every_function_agrees_with_the_plain_table_or_refuses_fairly(seed):
    assert combinations.check(seed)["cells right"] >= 10


def test_the_sweep_asks_every_function_of_a_game():
    plain = cgt.games.glove(2, 2).tabulate()
    pairs = combinations.questions(plain, np.full(4, 0.5), 1, np.random.default_rng(0)).values()
    asked = {function.__name__ for function, _ in pairs}
    derived = "subgame dual_game savings_game superadditive_cover davis_maschler_reduced_game"
    derived += " zero_normalized_game zero_one_normalized_game"
    functions = filter(inspect.isfunction, (getattr(cgt, name) for name in cgt.__all__))
    wanted = {f.__name__ for f in functions if "game" in inspect.signature(f).parameters}
    assert wanted - asked == {*derived.split(), "parse_partition", "structure_of"}


def test_a_list_without_the_grand_coalition_has_no_total_once_it_is_no_list():
    pairs = cgt.games.listed({"A": 1, "B": 1, "C": 1, ("A", "B"): 5, ("B", "C"): 4})
    bonus = cgt.Game.from_function(lambda members: 9 * (members == {"B", "C"}), "ABC")
    for game in pairs + bonus, -pairs:
        with pytest.raises(cgt.UndefinedError, match="cannot form"):
            cgt.equal_surplus_value(game)
    assert cgt.equal_surplus_value(2 * pairs).sum() == 12


def with_errors(seed, accuracy, values=((5, 8, 2), (7, 9, 6))):
    """Return a game with a flat core as a solver would give it, and as it is."""
    plain = cgt.games.assignment(values).tabulate()
    worths = plain.to_vector(order="bitmask")
    errors = accuracy * np.random.default_rng(seed).uniform(-1, 1, len(worths)) * (worths > 0)
    return cgt.TableGame(worths + errors, plain.n, accuracy=accuracy), plain


@pytest.mark.parametrize("seed", range(3))
def test_a_solvers_errors_do_not_empty_the_cores_of_nearby_games(seed):
    def nearest(game):
        return cgt.core(game).nearest([3] * 5)

    game, _ = with_errors(seed, 1e-7)
    assert cgt.allocation_spread(game, nearest, {(0, 2): 0.1}, samples=5).undefined == 0
    found = cgt.worth_sensitivity(game, nearest, {(0, 2): 1})
    assert list(found[0, 2]) == pytest.approx([0.5, 0, 0, -0.5, 0], abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_solvers_errors_do_not_contradict_a_constraint_on_the_disruption_nucleolus(seed):
    game, plain = with_errors(seed, 1e-7, [[3, 1, 2, 1], [3, 3, 1, 2]])
    found = cgt.disruption_nucleolus(game, constraints=lambda x: [x[0] <= 100])
    assert list(found) == pytest.approx(list(cgt.disruption_nucleolus(plain)), abs=1e-5)
    with pytest.raises(cgt.UndefinedError, match="none of those meets the constraints"):
        cgt.disruption_nucleolus(game, constraints=lambda x: [x[0] >= 100])


@pytest.mark.parametrize("accuracy", [1e-11, 1e-7])
def test_a_solvers_errors_do_not_stretch_the_kernel_into_a_segment(accuracy):
    (vertices,) = cgt.kernel_set(with_errors(2, accuracy)[0]).polytopes
    np.testing.assert_allclose(vertices, [[5, 6.5, 0.5, 3, 0]], rtol=0, atol=20 * accuracy)


def test_near_ties_that_hide_the_kernel_are_named():
    game, _ = with_errors(0, 1e-12, np.ones((2, 3)))
    with pytest.raises(cgt.SolverError, match="nearly tie"):
        cgt.kernel_set(cgt.TableGame(game.stored(), 5))


@pytest.mark.parametrize("seed", range(5))
def test_a_solvers_errors_neither_split_vertices_nor_thicken_a_flat_core(seed):
    ours, theirs = map(cgt.core, with_errors(seed, 1e-10))
    np.testing.assert_allclose(ours.vertices(), theirs.vertices(), atol=1e-8)
    np.testing.assert_allclose(ours.centroid().values, theirs.centroid().values, atol=1e-8)


def test_the_nearest_objector_is_found_from_shares_that_are_next_to_nothing():
    game = cgt.Game.from_vector([0, 0, 0, 5e6, 1e6, 2e6, 0], order="size")
    assert cgt.explain(game, [1e-17, -1e-17, 0], 0).if_more == ({1, 2}, 2e6)


def test_a_list_in_which_nobody_can_leave_has_a_report(tmp_path):
    page = cgt.report(cgt.games.listed({("A", "B"): 2}), tmp_path / "page.html", allocation=[1, 1])
    assert "A gets 1.00." in page.read_text(encoding="utf-8")


def test_a_search_that_stops_without_a_bound_blames_the_time_limit():
    def build(problem, member):
        bought = problem.add_variable("bought", 0)
        problem += bought
        problem += bought >= member[0] + 2 * member[1] + 3 * member[2]
        problem += member[1] + member[2] <= 1 + member[0]

    with pytest.raises(cgt.TimeLimitError, match="raise time_limit"):
        cgt.least_core(cgt.games.from_pulp(build, 3, kind="cost"), time_limit=0)


def test_the_largest_excesses_pass_over_a_coalition_that_cannot_form(monkeypatch):
    def build(problem, member):
        bought = problem.add_variable("bought", 0)
        problem += bought
        problem += bought >= member[0] + 2 * member[1] + 3 * member[2] + member[3] - 1
        problem += member[2] + member[3] <= 1 + member[0] + member[1]

    monkeypatch.setattr("cgt.stability.sources.bounds._MISSES", -1)  # so the oracle takes over
    game, x = cgt.games.from_pulp(build, 4, kind="cost"), [0.1, 0.2, 5, 0.3]
    found, listed = (cgt.excesses(g, x, top=3) for g in (game, cgt.limit_coalitions(game)))
    assert found.to_dict() == pytest.approx(listed.to_dict())


def test_a_comparison_and_a_report_do_not_wait_for_a_lists_best_structure(tmp_path):
    rng = np.random.default_rng(0)
    teams = {frozenset(rng.choice(40, 4).tolist()): 3 + rng.random() for _ in range(400)}
    game = cgt.games.listed({frozenset([i]): 0 for i in range(40)} | teams)
    assert "optimal structure" in cgt.compare(game, time_limit=0).attrs["omitted"]["nucleolus"]
    for ask in (
        lambda: cgt.report(game, tmp_path / "page.html", allocation=np.ones(40), time_limit=0),
        lambda: cgt.core(game, time_limit=0).check(np.ones(40)),
        lambda: cgt.verify_nucleolus(2 * game, np.ones(40), time_limit=0),
        lambda: cgt.explain(game, np.ones(40), 0, time_limit=0),
    ):
        with pytest.raises(cgt.TimeLimitError, match="optimal structure"):
            ask()


def test_a_constraint_that_no_subsidy_meets_is_named_also_beside_huge_worths():
    gains = cgt.Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    game = gains + cgt.games.additive([3e7, -1e7, 2e7])
    with pytest.raises(cgt.InfeasibleError, match="'cap'"):
        cgt.cost_of_stability(game, constraints=lambda x: {"cap": x[0] <= 3e7 - 0.5})


def test_a_named_solver_finds_a_core_that_is_thin_beside_huge_worths():
    costs = [23.16, 14.74, 39.7, 59.6, 55.3, 62.64, 58.34, 47.52]
    costs += [46.8, 35.24, 34.52, 80.07, 75.77, 67.79, 63.49]
    shift = cgt.games.additive([-2.1e8, 2.8e8, -2.7e8, 1.3e8], kind="cost")
    game = cgt.Game.from_vector(costs, order="bitmask", kind="cost") + shift
    cheapest = cgt.core(game, solver=HIGHS).optimize(lambda x: x[1])
    assert cheapest[1] == pytest.approx(cgt.core(game).bounds().lower[1], abs=1e-4)


@pytest.mark.parametrize("concept", [cgt.nucleolus, cgt.per_capita_nucleolus])
def test_a_stated_accuracy_does_not_move_a_player_who_is_held_at_its_own_worth(concept):
    worths = np.array([0, 0, 0, 10, 12, 12, 12, 14.0])
    x = concept(cgt.TableGame(worths, 3, accuracy=1e-7))
    assert list(x) == pytest.approx([1, 1, 12], abs=1e-13)


def test_an_exact_zero_subsidised_share_has_no_noise():
    game, masks = structures.draw(5720)
    found = cgt.cost_of_stability(game, structure=list(map(game.decode, masks)), solver=HIGHS)
    assert not found.allocation.values.any()
