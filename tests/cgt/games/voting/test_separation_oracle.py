from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt
from cgt.base.bitmasks import masks_of, rows_of
from cgt.games import simple_game, weighted_voting
from tests.solvers import oracles_only
from tests.voting import as_table, voting_games


@settings(max_examples=100)
@given(voting_games(), st.integers(0, 10**6), st.booleans())
def test_the_oracle_finds_the_largest_unsettled_excess(game, seed, plain):
    rng = np.random.default_rng(seed)
    x = rng.integers(-1, 4, game.n) / 8
    rows = rows_of(np.arange(2**game.n), game.n)
    directions = rng.integers(-1, 2, (rng.integers(3), game.n))
    unsettled = (rows @ directions.T).any(axis=1)
    if plain:
        unsettled = rows.any(axis=1) & ~rows.all(axis=1)
    settled = None if plain else SimpleNamespace(directions=directions.astype(object))
    found = masks_of(game.largest_excess(x, settled))
    excess = game.worths(rows) - rows @ x
    assert unsettled[found].all()
    assert excess[found].max(initial=-np.inf) == excess[unsettled].max(initial=-np.inf)


@given(voting_games())
def test_players_of_a_type_are_interchangeable(game):
    rows, types = rows_of(np.arange(2**game.n), game.n), game.player_types()
    for i, j in np.argwhere(types[:, None] == types):
        swapped = rows.copy()
        swapped[:, [i, j]] = rows[:, [j, i]]
        np.testing.assert_array_equal(game.worths(swapped), game.worths(rows))


@pytest.fixture
def by_oracle():
    with oracles_only():
        yield


@pytest.mark.parametrize("seed", range(12))
def test_row_generation_matches_the_table(seed, by_oracle):
    rng = np.random.default_rng(seed)
    first, second = (
        weighted_voting(rng.geometric(0.1, 11), share=rng.uniform(0.3, 0.8)) for _ in range(2)
    )
    listed = simple_game([rng.choice(11, 3, replace=False) for _ in range(6)], players=11)
    game = [first, first & second, first | second, listed][seed % 4]
    table = game.tabulate()
    assert cgt.core(game).game is game  # so its oracle answers, and not its table
    assert cgt.least_core(game).epsilon == pytest.approx(cgt.least_core(table).epsilon, abs=1e-10)
    np.testing.assert_allclose(cgt.prenucleolus(game), cgt.prenucleolus(table), atol=1e-10)


def test_a_nucleolus_of_several_stages_on_forty_players():
    # Dummies leave the nucleolus of the others as it is, and a table of 14 players gives that.
    weights = [83, 51, 48, 39, 13, 8, 7, 6, 6, 5, 4, 3, 2, 1]
    large = weighted_voting([100 * w for w in weights] + [1, 2] * 13, 18_200)
    expected = [*cgt.nucleolus(weighted_voting(weights, 182).tabulate()), *[0] * 26]
    np.testing.assert_allclose(cgt.nucleolus(large), expected, atol=1e-10)


@given(voting_games())
def test_veto_players_split_the_nucleolus(game):
    for concept in (cgt.nucleolus, cgt.prenucleolus):
        if cgt.veto_players(game):
            assert concept(game, exact=True) == concept(as_table(game), exact=True)


@pytest.fixture
def no_diagram(monkeypatch):
    monkeypatch.setattr("cgt.games.voting.diagram.MAX_NODES", 0)


@pytest.mark.parametrize("n", [2, 3, 9, 10])
def test_a_rule_too_large_for_a_diagram_is_scanned(n, by_oracle, no_diagram):
    game = weighted_voting(np.random.default_rng(n).integers(1, 30, n), "majority")
    table = as_table(game)
    assert cgt.least_core(game).epsilon == pytest.approx(cgt.least_core(table).epsilon, abs=1e-10)
    np.testing.assert_allclose(cgt.nucleolus(game), cgt.nucleolus(table), atol=1e-10)
    assert cgt.minimal_winning_coalitions(game) == cgt.minimal_winning_coalitions(table)


def test_past_the_table_such_a_rule_is_refused(no_diagram):
    with pytest.raises(cgt.TooLargeError, match="estimate_least_core"):
        cgt.least_core(weighted_voting(range(1, 32), "majority"))
