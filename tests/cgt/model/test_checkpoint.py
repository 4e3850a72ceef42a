"""Worths are saved as they arrive, and are trusted only on evidence."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import cgt
from cgt import Game, GameError
from cgt.model.memory import ask_again

DATA = Path(__file__).parents[2] / "data"

KILLED = """
import os, signal, sys
import cgt

def worth(members):
    with open(os.environ["ASKED"], "a") as log:
        print(members, file=log)
    if members == (1, 3, 6) and "DIE" in os.environ:
        os.kill(os.getpid(), signal.SIGKILL)
    return len(members) ** 2

print(*cgt.shapley_value(cgt.Game.from_function(worth, 8, checkpoint=sys.argv[1])))
"""


def test_a_killed_run_loses_no_evaluation(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKED", str(tmp_path / "asked"))
    command = [sys.executable, "-c", KILLED, tmp_path / "saved"]
    killed = subprocess.run(command, env=os.environ | {"DIE": "1"}, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    finished = (tmp_path / "asked").read_text().splitlines()[1:-1]
    saved = (tmp_path / "saved" / "worths.jsonl").read_text().split("\n")[1:]
    assert len(saved) == len(finished) == 0b1001010 - 1
    printed = subprocess.check_output(command, timeout=120).split()
    assert list(map(float, printed)) == pytest.approx([8] * 8)
    asked = (tmp_path / "asked").read_text().splitlines()
    assert len(asked) <= 256 + 2 + len(finished) // 4


KILLED_WITH_WORKERS = """
import os, signal, sys, time
import cgt

def worth(members, asked=sys.argv[2]):
    time.sleep(0.05)
    if members == (2, 4):
        time.sleep(0.3)
        os.killpg(0, signal.SIGKILL)
    with open(asked, "a") as log:
        print(members, file=log)
    return len(members) ** 2

cgt.Game.from_function(worth, 8, empty="zero", checkpoint=sys.argv[1], n_jobs=2).tabulate()
"""


def test_a_killed_run_loses_only_what_its_workers_had_in_hand(tmp_path):
    command = [sys.executable, "-c", KILLED_WITH_WORKERS, tmp_path / "saved", tmp_path / "asked"]
    killed = subprocess.run(command, start_new_session=True, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    finished = (tmp_path / "asked").read_text().splitlines()
    saved = (tmp_path / "saved" / "worths.jsonl").read_text().split("\n")[1:]
    assert len(finished) > 15 and len(saved) >= len(finished) - 1  # one may be on its way back


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_nan_loses_no_evaluation(n_jobs, tmp_path):
    def worth(members):
        (tmp_path / "asked" / str(members)).touch()
        return np.nan if members == (0, 4) else len(members)

    (tmp_path / "asked").mkdir()
    options = {"checkpoint": tmp_path / "saved", "empty": "zero"}
    with pytest.raises(GameError, match=r"\{0, 4\} is nan"):
        cgt.shapley_value(Game.from_function(worth, 8, n_jobs=n_jobs, **options))
    finished = len(list((tmp_path / "asked").iterdir())) - 1
    assert len(Game.from_function(worth, 8, **options).evaluations()) == finished < 100


@pytest.mark.parametrize("n", [5, 70])
def test_worths_of_any_kind_come_back_whole(n, tmp_path):
    worths = {(0,): Fraction(1, 3), (1,): 0.1 + 0.2, (2,): 10**30 + 1, (3,): -np.inf}
    rows = np.eye(n, dtype=bool)[:4]
    first = Game.from_function(worths.get, n, checkpoint=tmp_path).evaluate(rows)
    again = Game.from_function(worths.get, n, checkpoint=tmp_path)
    assert len(again.evaluations()) == 4 and again([1]) == 0.1 + 0.2
    assert list(again.worths(rows[[0, 2]], exact=True)) == [first[0], first[2]]
    assert (first[0], first[2]) == (Fraction(1, 3), 10**30 + 1)


@pytest.mark.parametrize(
    ("ways", "clear"),
    [("built table", True), *product(["built built", "table built"], [True, False])],
)
def test_both_ways_of_saving_share_a_folder_and_let_a_function_count(ways, clear, tmp_path):
    asked = Counter()

    def worth(members):
        asked[members] += 1
        return len(members)

    for way in ways.split():
        if clear:
            asked.clear()
        before = asked.total()
        if way == "built":
            cgt.shapley_value(Game.from_function(worth, 8, checkpoint=tmp_path))
        else:
            Game.from_function(worth, 8).tabulate(checkpoint=tmp_path)
    assert asked.total() - before <= 1 + 1 + 8 + 40


def test_a_changed_entry_of_a_dict_named_like_a_cache_is_refused(tmp_path):
    price_cache = dict.fromkeys(range(1 << 8), 1.0)

    def worth(members):
        return price_cache[sum(1 << i for i in members)] * len(members)

    game = Game.from_function(worth, 8, checkpoint=tmp_path)
    game([0, 1])
    price_cache[77] = 2.0
    for use in (
        lambda: Game.from_function(worth, 8, checkpoint=tmp_path),
        lambda: Game.from_function(worth, 8).tabulate(checkpoint=tmp_path),
        lambda: game([2]),
    ):
        with pytest.raises(
            GameError, match=r"have changed. Build the game again.*trust_saved=True"
        ):
            use()


def test_another_baseline_or_other_players_are_refused(tmp_path):
    Game.from_function(len, "AB", checkpoint=tmp_path).tabulate()
    with pytest.raises(GameError, match=r"the worth of \{A, B\} was 2.0 and is now 1.5"):
        Game.from_function(len, "AB", empty=0.5, checkpoint=tmp_path)
    with pytest.raises(GameError, match="players was"):
        Game.from_function(len, "BA", checkpoint=tmp_path, trust_saved=True)


def test_a_game_cannot_write_into_a_folder_that_another_took_meanwhile(tmp_path):
    first = Game.from_function(len, 3, checkpoint=tmp_path)
    assert Game.from_function(sum, 3, checkpoint=tmp_path)([1, 2]) == 3
    with pytest.raises(GameError, match="holds other work"):
        first([0])


def test_a_noisy_function_resumes_with_both_of_its_answers(tmp_path):
    def game(**options):
        noise = np.random.default_rng().random
        return Game.from_function(lambda _: noise(), 3, empty=0, checkpoint=tmp_path, **options)

    rows, first = np.eye(3, dtype=bool), game()
    answers = [first.worths(rows), ask_again(first, rows)]
    with pytest.raises(GameError, match="trust_saved=True"):
        game()
    resumed = game(trust_saved=True)
    assert np.array_equal([resumed.worths(rows), ask_again(resumed, rows)], answers)


def test_what_a_game_knew_before_goes_into_its_checkpoint(tmp_path):
    game = Game.from_function(len, 4)
    cgt.shapley_value(game)
    game.tabulate(checkpoint=tmp_path)
    assert len(Game.from_function(len, 4, checkpoint=tmp_path).evaluations()) == 15


def test_rounding_by_batch_costs_one_saved_call_and_hides_no_larger_change(tmp_path):
    def worths(rows):
        with (tmp_path / "asked").open("a") as log:
            log.write("." * len(rows))
        return rows.sum(1) * (float((tmp_path / "rate").read_text()) + 1e-7 * len(rows))

    def game():
        return Game.from_function(worths, 30, vectorized=True, checkpoint=tmp_path / "saved")

    (tmp_path / "rate").write_text("1")
    first = game()
    for rows in np.random.default_rng(0).random((10, 100, 30)) < 0.5:
        first.worths(rows)
    assert len(game().evaluations()) == 1000
    assert (tmp_path / "asked").stat().st_size <= 1000 + 2 + 100 + 1 + 30 + 32
    (tmp_path / "rate").write_text("1.00001")
    with pytest.raises(GameError, match="is now"):
        game()


def test_a_model_game_saves_and_recalls_through_its_own_memory(tmp_path):
    def game():
        return cgt.games.facility_location([5, 4], [[1, 3], [4, 2], [2, 2]])

    first, second = game(), game()
    worths = first.tabulate(checkpoint=tmp_path, n_jobs=2).stored()
    assert first.evaluations().tolist() == worths[1:].tolist()
    assert np.array_equal(second.tabulate(checkpoint=tmp_path).stored(), worths)
    assert (tmp_path / "worths.jsonl").read_text().count("\n") == 7


def test_a_line_that_was_cut_short_costs_only_its_own_worth(tmp_path):
    Game.from_function(lambda members: 1234 * len(members), 2, checkpoint=tmp_path).tabulate()
    log = tmp_path / "worths.jsonl"
    log.write_text(log.read_text()[:-6])
    for known in (2, 3):
        game = Game.from_function(lambda members: 1234 * len(members), 2, checkpoint=tmp_path)
        assert len(game.evaluations()) == known and game([0, 1]) == 2468


def test_a_full_disk_is_named_and_the_worth_is_kept(tmp_path, monkeypatch):
    def fill_up(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    game = Game.from_function(len, 2, checkpoint=tmp_path)
    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(GameError, match="No space left"):
        game([0])
    assert len(game.evaluations()) == 1


def test_a_game_has_one_checkpoint_which_workers_cannot_write(tmp_path):
    game = Game.from_function(len, 3, checkpoint=tmp_path / "own")
    with pytest.raises(GameError, match="has a checkpoint already"):
        game.tabulate(checkpoint=tmp_path / "other")
    with pytest.raises(GameError, match=r"n_jobs= to Game\.from_function"):
        (2 * game).tabulate(n_jobs=2)
    assert game.tabulate(n_jobs=2)([0, 1]) == 2
    assert len(Game.from_function(len, 3, checkpoint=tmp_path / "own").evaluations()) == 7


@pytest.mark.parametrize("stored", ["checkpoint-v1", "checkpoint-v2", "worths-v1"])
def test_a_stored_folder_opens_whole(stored, tmp_path, monkeypatch):
    monkeypatch.setattr("cgt.sweeps.folder._versions", lambda: "a later release")

    def game(power):
        return Game.from_function(
            lambda S: Fraction(sum(S) ** power, 3), [1, 2, 4], checkpoint=folder
        )

    folder = shutil.copytree(DATA / stored, tmp_path / "saved")
    with pytest.raises(GameError, match="holds other work"):
        game(3)
    for _ in range(2):
        assert len(game(2).evaluations()) == 7
    assert list(game(2).as_table().stored(exact=True)) == [Fraction(k**2, 3) for k in range(8)]


def test_a_newer_format_and_a_sweep_are_refused(tmp_path):
    folder = shutil.copytree(DATA / "worths-v1", tmp_path / "saved")
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(GameError, match=r"version 2.*upgrade"):
        Game.from_function(len, [1, 2, 4], checkpoint=folder)
    with pytest.raises(GameError, match="holds another sweep"):
        Game.from_function(len, 2, checkpoint=shutil.copytree(DATA / "sweep-v2", tmp_path / "s"))
