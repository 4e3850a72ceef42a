from fractions import Fraction
from math import comb

import numpy as np
import pytest

import cgt
from cgt.games import all_of, simple_game, weighted_voting
from cgt.games.voting import diagram, tallies
from tests.voting import as_table


def assert_same_power(first, second, indices=None, atol=1e-13):
    tables = [cgt.power_table(game, indices=indices) for game in (first, second)]
    assert not tables[0].attrs["omitted"]
    a, b = (table.drop(columns="weight", errors="ignore") for table in tables)
    np.testing.assert_allclose(a, b, rtol=0, atol=atol)


@pytest.mark.parametrize(("n", "quota"), [(68, 35), (190, 162), (1100, 551), (1100, 1)])
def test_equal_voters_beyond_64_bits(n, quota):
    game = weighted_voting([1] * n, quota)
    penrose = Fraction(comb(n - 1, quota - 1), 2 ** (n - 1))
    assert cgt.banzhaf_value(game, exact=True)[0] == penrose
    assert cgt.banzhaf_value(game)[0] == pytest.approx(float(penrose), rel=1e-12, abs=0)
    assert list(cgt.banzhaf_index(game)) == pytest.approx([1 / n] * n, rel=1e-12)
    assert list(cgt.shapley_shubik_index(game)) == pytest.approx([1 / n] * n, rel=1e-10)


def test_coleman_indices_when_winning_is_too_rare_for_a_float():
    power = cgt.coleman_indices(weighted_voting([1] * 1200, 1199))
    assert power.prevent[0] == pytest.approx(1199 / 1201)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.85, 0.99])
def test_floats_match_fractions_at_190_players(share):
    game = weighted_voting([300 // i for i in range(1, 191)], share=share)
    for value in (cgt.shapley_value, cgt.banzhaf_index):
        np.testing.assert_allclose(value(game), np.asarray(value(game, exact=True)), atol=1e-13)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.85])
def test_the_tally_and_the_diagram_agree(share, monkeypatch):
    monkeypatch.setattr(tallies, "_STEPS_A_CALL", 5000)
    game = weighted_voting(np.random.default_rng(0).integers(0, 40, 70), share=share)
    assert_same_power(game, all_of([game]), ["shapley_shubik", "banzhaf", "coleman_initiate"])


def test_millions_of_votes_in_a_game_that_is_small_in_disguise():
    rng = np.random.default_rng(1)
    blocks = rng.integers(1, 10, 60)
    # The odd votes add up to less than a block, so they never decide anything.
    large = weighted_voting([*(blocks * 4000 + rng.integers(0, 50, 60)), 7], 150 * 4000)
    assert_same_power(large, weighted_voting([*blocks, 0], 150), ["shapley_shubik", "penrose"])
    assert cgt.null_players(large) == {60}
    assert cgt.shapley_shubik_index(large)[60] == 0


def test_seventeen_digit_weights_match_the_table():
    game = weighted_voting(np.random.default_rng(2).random(15) ** 3, "majority")
    assert_same_power(game, as_table(game))


def test_a_president_and_two_houses():
    house, senate = 43, 10

    def body(president, senator, member, quota):
        return weighted_voting([president] + [senator] * senate + [member] * house, quota)

    signed = body(1, 0, 0, 1) & body(0, 1, 0, 6) & body(0, 0, 1, 22)
    overridden = body(0, 1, 0, 7) & body(0, 0, 1, 29)
    n = 1 + senate + house
    president = sum(
        Fraction(comb(senate, s) * comb(house, h), n * comb(n - 1, s + h))
        for s in range(6, senate + 1)
        for h in range(22, house + 1)
        if s < 7 or h < 29
    )
    assert cgt.shapley_shubik_index(signed | overridden, exact=True)[0] == president


def test_a_list_of_coalitions_on_many_players():
    game = simple_game([range(i, i + 2) for i in range(0, 60, 2)], players=61)
    assert list(cgt.shapley_value(game, exact=True)) == [Fraction(1, 60)] * 60 + [0]
    assert cgt.banzhaf_value(game, exact=True)[0] == Fraction(3, 4) ** 29 / 2
    assert list(cgt.deegan_packel_index(game, exact=True)) == [Fraction(1, 60)] * 60 + [0]


def test_a_list_counts_the_same_by_its_diagram(monkeypatch):
    rng = np.random.default_rng(3)
    listed = [rng.choice(12, rng.integers(3, 7), replace=False) for _ in range(80)]
    game = simple_game(listed, players=12)
    monkeypatch.setattr("cgt.games.voting.minimal_winning._TABLE_IS_FASTER_UP_TO", 0)
    for rule in (game, game | weighted_voting(rng.integers(1, 9, 12), "majority")):
        assert cgt.banzhaf_index(rule).method == "closed form"
        assert_same_power(rule, as_table(rule))


def test_work_out_of_reach_is_refused(monkeypatch):
    rng = np.random.default_rng(4)
    with pytest.raises(cgt.TooLargeError, match="minimal winning coalitions"):
        cgt.minimal_winning_coalitions(weighted_voting([1] * 51, "majority"))
    with pytest.raises(cgt.TooLargeError, match="exact=True"):
        cgt.shapley_value(weighted_voting(rng.integers(1, 50_000, 190), "majority"), exact=True)
    monkeypatch.setattr(diagram, "_WIDEST", 2**10)
    with pytest.raises(cgt.TooLargeError, match="estimate_shapley"):
        cgt.power_table(weighted_voting(rng.integers(1, 10**12, 60), "majority"))
