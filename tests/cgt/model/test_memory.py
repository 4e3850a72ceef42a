"""A game asks its function about each coalition once, here or on workers."""

import copy
import os
import time
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cgt
from cgt import Game, GameError
from cgt.model.memory import ask_again
from cgt.model.tabulation import unasked_table


def counted(n, worth=lambda members: len(members) ** 2 + sum(members), **options):
    asked = Counter()

    def f(members):
        asked[members] += 1
        return worth(members)

    return Game.from_function(f, n, **options), asked


def noisy(n, **options):
    rng = np.random.default_rng(0)
    return counted(n, lambda members: len(members) * rng.normal(1, 0.01) ** 2, empty=0, **options)


def test_any_number_of_concepts_ask_about_each_coalition_once():
    game, asked = counted(8)
    game([0, 3]), cgt.shapley_value(cgt.subgame(game, [1, 2, 5]))
    for concept in (cgt.nucleolus, cgt.least_core, cgt.tau_value, cgt.is_convex, cgt.compare):
        concept(game)
    for derived in (cgt.dual_game(game), game / 3, game + game, cgt.zero_normalized_game(game)):
        cgt.shapley_value(derived)
    assert len(asked) == asked.total() == 256


def test_a_game_that_does_not_remember_asks_every_time():
    game, asked = counted(3, remember=False)
    game.tabulate(), game.tabulate(), game.worths(np.ones((2, 3), dtype=bool))
    assert asked[0, 1, 2] == 4 and game.evaluations().empty


def test_the_nucleolus_of_a_noisy_function_is_in_its_core():
    rng = np.random.default_rng(0)
    game = Game.from_function(lambda members: len(members) ** 1.1 * rng.normal(1, 0.01), 6)
    assert cgt.core(game).check(cgt.nucleolus(game))


@given(st.sampled_from([1, 4, 9, 31, 62, 63, 64, 200]), st.integers(0, 99), st.booleans())
def test_batches_in_any_order_get_the_functions_own_worths(n, seed, exact):
    def worth(members):
        total = sum(2**i % 1009 for i in members)
        return Fraction(total, 7) if exact and total % 2 else total / 8

    game, asked = counted(n, worth)
    rng = np.random.default_rng(seed)
    pool = rng.random((40, n)) < rng.random((40, 1))
    for _ in range(4):
        rows = pool[rng.integers(40, size=20)]
        wanted = [worth(np.flatnonzero(row).tolist()) for row in rows]
        assert game.worths(rows, exact=True).tolist() == wanted
    assert set(asked.values()) == {1}
    known = {frozenset(members): float(worth(members)) for members in asked if members}
    assert dict(game.evaluations().items()) == known


@pytest.mark.parametrize("bad", [np.nan, None, "text", np.inf])
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_bad_worth_loses_none_of_the_others(bad, vectorized):
    def worth(members):
        return bad if list(members) == [1, 2] else Fraction(len(members), 3)

    f = (lambda rows: [worth(np.flatnonzero(row)) for row in rows]) if vectorized else worth
    game = Game.from_function(f, 3, vectorized=vectorized)
    rows = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 1]], dtype=bool)
    for _ in range(2):
        with pytest.raises(GameError, match=r"\{1, 2\}"):
            game.worths(rows)
    assert dict(game.evaluations().items()) == {frozenset([0]): 1 / 3, frozenset([0, 1, 2]): 1}


@pytest.mark.parametrize(("failure", "seen"), [(OSError, GameError), (KeyboardInterrupt,) * 2])
def test_a_failure_loses_no_earlier_worth(failure, seen):
    def worth(members):
        if len(members) == 5:
            raise failure
        return len(members)

    game, asked = counted(6, worth)
    with pytest.raises(seen):
        game.tabulate()
    assert len(game.evaluations()) == 30 == len(asked) - 2


def test_a_coalition_that_cannot_form_is_remembered_and_refused_each_time():
    game, asked = counted(3, lambda members: -np.inf if members == (0, 1) else len(members))
    for _ in range(2):
        with pytest.raises(cgt.UndefinedError, match=r"\{0, 1\} is -inf"):
            cgt.shapley_value(game)
    assert len(cgt.limit_coalitions(game).coalitions) == 6 and set(asked.values()) == {1}


def test_asking_again_shows_noise_through_a_derived_game_and_changes_no_worth():
    game, asked = noisy(4)
    rows, derived = np.eye(4, dtype=bool), 2 * game
    first, second = derived.worths(rows), ask_again(derived, rows)
    assert (first != second).all()
    assert (derived.worths(rows) == first).all() and (ask_again(derived, rows) == second).all()
    assert set(asked.values()) == {2}


def test_a_copy_is_the_same_game():
    game, _ = noisy(3)
    worths = game.tabulate().stored()
    assert np.array_equal(copy.deepcopy(game).tabulate().stored(), worths)


def test_threads_share_one_memory():
    game, _ = counted(10, len)
    rows = np.random.default_rng(0).random((200, 5, 10)) < 0.5
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(game.worths, rows)), rows.sum(axis=2))


def test_memory_follows_the_evaluations_and_then_is_one_table():
    def held_after(job):
        tracemalloc.start()
        kept = job(), tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return kept[1]

    game = Game.from_function(lambda rows: rows.sum(axis=1), 20, vectorized=True)
    rows = np.random.default_rng(0).random((1000, 20)) < 0.5
    assert held_after(lambda: game.worths(rows)) < 200 * 1000
    assert held_after(lambda: (game.tabulate(), game.as_table())) < 8.5 * 2**20


def test_evaluations_are_named_by_the_kind_and_a_table_knows_them_all():
    table = Game.from_vector([1, 2, 4], order="bitmask", players="AB", kind="cost")
    known = table.evaluations()
    assert known.name == "cost" and known[frozenset("AB")] == 4 and len(known) == 3
    with pytest.raises(GameError, match="derived from"):
        (2 * table).evaluations()


@pytest.mark.parametrize("remember", [True, False])
@pytest.mark.parametrize("vectorized", [True, False])
def test_workers_evaluate_a_derived_game_with_the_same_answer(remember, vectorized):
    caller = os.getpid()

    def worth(members):
        assert os.getpid() != caller
        return Fraction(sum(members) ** 2, 3)

    f = (
        (lambda rows: [worth(np.flatnonzero(row).tolist()) for row in rows])
        if vectorized
        else worth
    )
    game = Game.from_function(f, 5, n_jobs=2, remember=remember, vectorized=vectorized)
    expected = [Fraction(20 * i, 3) for i in range(5)]
    assert list(cgt.shapley_value(2 * game, exact=True)) == expected


def test_a_time_limit_stops_the_workers_within_a_batch():
    game, asked = counted(10, lambda members: time.sleep(0.15) or 1, n_jobs=2, empty=0)

    def check():
        if len(game.evaluations()) > 24:
            raise cgt.TimeLimitError

    with joblib.parallel_config("threading"), pytest.raises(cgt.TimeLimitError):
        unasked_table(game, check)
    assert len(game.evaluations()) == 25 and len(asked) < 40


def test_a_workers_error_names_the_coalition_and_the_line():
    def fragile(members):
        return 1 / (members != (0, 2))

    game = Game.from_function(fragile, 3, n_jobs=2, empty=0)
    with pytest.raises(GameError, match=r"(?s)ZeroDivisionError.* on \{0, 2\}.*in fragile"):
        game.tabulate()


def test_a_dask_cluster_evaluates_and_the_caller_saves(tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        game = Game.from_function(lambda S: os.getpid() * bool(S), 4, n_jobs=2, checkpoint=tmp_path)
        worths = game.as_table().stored()
    assert os.getpid() not in worths
    saved = Game.from_function(len, 4, checkpoint=tmp_path, trust_saved=True).evaluations()
    assert saved.tolist() == worths[1:].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_jobs": 0}, "n_jobs"),
        ({"trust_saved": True}, "name one"),
        ({"checkpoint": "unused", "remember": False}, "leave out remember=False"),
        ({"checkpoint": True}, "path"),
    ],
)
def test_options_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(GameError, match=message):
        Game.from_function(len, 2, **options)


def test_a_missing_last_player_is_named(tmp_path):
    farms = [f"Farm number {k}" for k in range(8)]
    cgt.Game.from_function(len, farms, checkpoint=tmp_path)(farms)
    with pytest.raises(cgt.GameError, match=r"entry 8 was .*Farm number 7"):
        cgt.Game.from_function(len, farms[:-1], checkpoint=tmp_path)
