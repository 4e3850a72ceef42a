import pickle

import numpy as np
import pulp
import pytest
from hypothesis import given, settings

import cgt
from cgt.engine.partitions import structure_search, structure_sieve
from cgt.testing import games
from tests.cgt.structures.test_optimal import NAMES, family, table
from tests.partitions import all_partitions, least_epsilon, members

SOLVERS = pytest.mark.parametrize("solver", [None, pulp.HiGHS(msg=False)], ids=["simplex", "pulp"])


def brute_force(game, lower=None):
    """Return the least epsilon, and the most welfare among the structures that reach it."""
    worths, rows = game.sign * game.to_vector(order="bitmask"), members(game.n)
    low = [None] * game.n if lower is None else game.sign * np.broadcast_to(lower, game.n)
    bounds = [(bound, None)[:: game.sign] for bound in low]
    answers = [
        (least_epsilon(rows, worths, rows[p], worths[p], bounds), worths[p].sum())
        for p in all_partitions(2**game.n - 1)
    ]
    least = min(answers)[0]
    return least, game.sign * max(welfare for e, welfare in answers if e <= least + 1e-9)


def assert_is_least(game, lower=None, solver=None):
    epsilon, welfare = brute_force(game, lower)
    if epsilon == np.inf:
        with pytest.raises(cgt.InfeasibleError, match="lower_bounds"):
            cgt.structure_least_core(game, lower_bounds=lower, solver=solver)
        return
    result = cgt.structure_least_core(game, lower_bounds=lower, solver=solver)
    x = np.asarray(result.allocation)
    assert result.epsilon == pytest.approx(epsilon, abs=1e-9)
    assert result.epsilon >= 0
    assert sum(map(game, result.structure)) == pytest.approx(welfare)
    assert sorted(p for block in result.structure for p in block) == sorted(game.players)
    for block in result.structure:
        assert x[game.encode(block)].sum() == pytest.approx(game(block), abs=1e-9)
    excess = game.sign * (game.to_vector(order="bitmask") - members(game.n) @ x)
    assert excess.max() == pytest.approx(epsilon, abs=1e-9)
    assert lower is None or (x >= lower).all()


@SOLVERS
@settings(max_examples=15)
@given(game=games(max_players=4, kind=None))
def test_epsilon_is_the_least_of_all_structures_programs(solver, game):
    assert_is_least(game, solver=solver)
    assert_is_least(game, lower=0, solver=solver)


@pytest.mark.parametrize("name", NAMES)
def test_random_and_degenerate_games_with_and_without_bounds(name):
    assert_is_least(table(family(name, 5)))
    assert_is_least(table(family(name, 5, seed=1)), lower=np.linspace(-0.2, 0.6, 5))
    assert_is_least(table(family(name, 4), kind="cost"), lower=np.linspace(-0.2, 0.3, 4))


@pytest.mark.parametrize("name", NAMES)
def test_the_solvers_agree_on_larger_games(name, monkeypatch):
    monkeypatch.setattr(structure_search, "_WORK_A_CALL", 100)
    game = table(family(name, 8))
    ours = cgt.structure_least_core(game)
    theirs = cgt.structure_least_core(game, solver=pulp.HiGHS(msg=False))
    assert ours.epsilon == pytest.approx(theirs.epsilon, abs=1e-9)
    assert ours.method != theirs.method


@pytest.mark.parametrize("seed", range(6))
def test_leaving_out_mirror_images_loses_nothing(seed):
    rng = np.random.default_rng(seed)
    votes = (members(8) @ rng.integers(1, 4, 8)).astype(int)
    worths = (rng.random(votes[-1] + 1)[votes] * votes)[None]
    lower = rng.choice([0, 0.2], 8) if seed % 2 else -np.inf
    # Only a search without a seed treats interchangeable players as one.
    short, full = (cgt.engine.least_core_structures(worths, lower=lower, seed=s) for s in (None, 0))
    assert short.epsilon == pytest.approx(full.epsilon, abs=1e-9)


def test_the_structure_of_most_welfare_is_not_always_the_most_stable():
    differing = [
        game
        for game in (cgt.games.random_ndcs(5, seed=seed) for seed in range(60))
        if cgt.structure_least_core(game).structure != cgt.optimal_structure(game).structure
    ]
    assert differing
    for game in differing[:3]:
        assert_is_least(game)


@SOLVERS
def test_three_player_majority(solver):
    result = cgt.structure_least_core(table(family("majority", 3)), solver=solver)
    assert result.structure == (frozenset({0, 1, 2}),)
    assert [result.epsilon, *result.allocation] == pytest.approx([1 / 3] * 4)
    assert pickle.loads(pickle.dumps(result)) == result


@SOLVERS
@pytest.mark.parametrize("seed", range(3))
def test_answers_follow_scaling_shifts_outliers_and_relabelling(solver, seed):
    worths, lower = family("ndcs", 6, seed), np.full(6, 0.3)

    def solve(worths, lower):
        return cgt.structure_least_core(table(worths), lower_bounds=lower, solver=solver)

    expected = solve(worths, lower)
    for scale in (1e-12, 1e18):
        result = solve(scale * worths, scale * lower)
        assert result.structure == expected.structure
        assert result.epsilon / scale == pytest.approx(expected.epsilon, abs=1e-9)
    shift = 1e8 * np.arange(1, 7)
    result = solve(worths + members(6) @ shift, lower + shift)
    assert result.structure == expected.structure
    assert result.epsilon == pytest.approx(expected.epsilon, abs=1e-5)
    for mask in (1, 6, 63):
        far, near = (solve(np.where(np.arange(64) == mask, v, worths), lower) for v in (-1e9, -1e3))
        assert far.epsilon == pytest.approx(near.epsilon, abs=1e-9)
    backwards = (members(6)[:, ::-1] @ 2 ** np.arange(6)).astype(int)
    assert solve(worths[backwards], lower).epsilon == pytest.approx(expected.epsilon, abs=1e-9)


@SOLVERS
def test_additive_games_priced_in_cents_are_stable(solver):
    for seed in range(10):
        worths = family("cents", 5, seed).round(2)
        prices = worths[2 ** np.arange(5)]
        result = cgt.structure_least_core(table(worths), lower_bounds=prices, solver=solver)
        assert result.epsilon == 0
        assert list(result.allocation) == pytest.approx(prices)


def test_bounds_are_read_by_label_and_left_unchanged():
    game, bounds = cgt.Game.from_dict({"A": 0, "B": 1, ("A", "B"): 4}), np.array([3.5, 0])
    for lower in ({"B": 0, "A": 3.5}, bounds):
        result = cgt.structure_least_core(game, lower_bounds=lower)
        assert [result.epsilon, *result.allocation] == pytest.approx([0.5, 3.5, 0.5])
    assert bounds.tolist() == [3.5, 0]


def test_a_game_on_which_the_compiled_search_fails_is_searched_again(monkeypatch):
    tables = np.array([family("ndcs", 6, seed) for seed in range(3)])
    expected, search = cgt.engine.least_core_structures(tables), structure_search._search_compiled

    def failing_at_first(*arguments):
        return (0, True, True) if arguments[-3] == 0 else search(*arguments)

    monkeypatch.setattr(structure_search, "_search_compiled", failing_at_first)
    found = cgt.engine.least_core_structures(tables)
    assert found.blocks.tolist() == expected.blocks.tolist()
    assert found.epsilon == pytest.approx(expected.epsilon)


def test_ties_are_broken_evenly_with_a_seed():
    found = cgt.engine.least_core_structures(np.zeros((3000, 16)), seed=0)
    counts = np.unique(found.blocks, axis=0, return_counts=True)[1]
    assert len(counts) == 15
    assert 150 < counts.min() <= counts.max() < 250


def test_bad_input_is_refused():
    game = table(family("majority", 3))
    for bounds, message in (([0, 0], "3 numbers"), (np.nan, "nan"), ({7: 0}, "unknown player")):
        with pytest.raises(cgt.GameError, match=message):
            cgt.structure_least_core(game, lower_bounds=bounds)
    with pytest.raises(cgt.TooLargeError, match="players"):
        cgt.structure_least_core(cgt.Game(21))
    with pytest.raises(cgt.GameError, match="solver"):
        cgt.structure_least_core(game, solver="highs")
    with pytest.raises(cgt.SolverError):
        stopped = pulp.HiGHS(msg=False, simplex_iteration_limit=0, presolve="off")
        cgt.structure_least_core(table(family("ndcs", 6)), solver=stopped)


@pytest.mark.parametrize("name", [*NAMES, 0.25, 0.3, 0.34])
@pytest.mark.parametrize(("kind", "lower"), [("profit", None), ("profit", -0.1), ("cost", None)])
def test_sieving_the_blocks_changes_no_answer(name, kind, lower, monkeypatch):
    votes = members(8) @ np.random.default_rng(1).integers(1, 30, 8)
    worths = family(name, 8) if name in NAMES else 1.0 * (votes >= name * votes[-1])
    game = table(worths if lower is None else np.abs(worths), kind=kind)
    plain = cgt.structure_least_core(game, lower_bounds=lower)
    monkeypatch.setattr(structure_search, "_WORK_A_CALL", 100)
    monkeypatch.setattr(structure_search, "_WORK_BEFORE_SIEVING", 0)
    monkeypatch.setattr(structure_sieve, "_FIRST_BLOCKS", 2)
    sieved = cgt.structure_least_core(game, lower_bounds=lower)
    assert sieved.epsilon == pytest.approx(plain.epsilon, abs=1e-12)
    assert sum(map(game, sieved.structure)) == pytest.approx(sum(map(game, plain.structure)))
