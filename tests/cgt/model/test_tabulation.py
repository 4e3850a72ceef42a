import ast
import functools
import os
import shutil
import time
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import cgt
from cgt import Game, GameError
from cgt.model.tabulation import unasked_table

DATA = Path(__file__).parents[2] / "data"


def test_a_checkpoint_of_another_graph_is_refused_and_kept(tmp_path):
    def edges(graph):
        return Game.from_function(lambda members: graph.subgraph(members).number_of_edges(), 4)

    edges(nx.path_graph(4)).tabulate(checkpoint=tmp_path)
    with pytest.raises(GameError, match="trust_saved=True"):
        edges(nx.complete_graph(4)).tabulate(checkpoint=tmp_path)
    assert edges(nx.path_graph(4)).tabulate(checkpoint=tmp_path)(range(4)) == 3


@pytest.mark.parametrize("combine", [sum, max, min])
def test_a_change_to_any_row_of_a_data_file_is_refused(combine, tmp_path):
    def worth(members):
        return combine(np.load(tmp_path / "costs.npy")[list(members)])

    game, costs = Game.from_function(worth, 7), np.arange(1.0, 8)
    np.save(tmp_path / "costs.npy", costs)
    game.tabulate(checkpoint=tmp_path / "saved")
    for change in np.eye(7) * 1e-6:
        np.save(tmp_path / "costs.npy", costs + change)
        with pytest.raises(GameError, match=r"the worth of .* was"):
            game.tabulate(checkpoint=tmp_path / "saved")


def test_an_unchanged_function_is_asked_for_few_worths(tmp_path):
    asked = []
    game = Game.from_function(lambda members: asked.append(members) or len(members), 10)
    game.tabulate(checkpoint=tmp_path)
    filled = len(asked)
    assert game.tabulate(checkpoint=tmp_path)(range(10)) == 10
    assert 4 <= len(asked) - filled <= 52


def test_rounding_that_depends_on_the_batch_is_no_change(tmp_path):
    game = Game.from_function(lambda rows: rows.sum(1) * (1 + 1e-7 * len(rows)), 9, vectorized=True)
    first, second = (game.tabulate(checkpoint=tmp_path).stored() for _ in range(2))
    assert np.array_equal(first, second)


STORED = {"checkpoint-v1": 1, "checkpoint-v1-doubled": 2, "checkpoint-v2": 1}


@pytest.mark.parametrize(("stored", "factor"), STORED.items())
def test_a_checkpoint_that_was_a_sweep_opens_whole_and_resumes(stored, factor, tmp_path):
    def game(power):
        thirds = Game.from_function(lambda members: Fraction(sum(members) ** power, 3), [1, 2, 4])
        return thirds if factor == 1 else factor * thirds

    folder = shutil.copytree(DATA / stored, tmp_path / "saved")
    (folder / "job-000002.npz").unlink()
    with pytest.raises(GameError, match=r"\{1, 2, 4\} was"):
        game(3).tabulate(checkpoint=folder)
    worths = game(2).tabulate(checkpoint=folder).stored(exact=True)
    assert list(worths) == [Fraction(factor * mask**2, 3) for mask in range(8)]


def test_a_mended_function_resumes_once_it_is_vouched_for(tmp_path):
    asked, broken = [], [True]

    def third(members):
        if len(members) == 4 and broken:
            raise OSError("the simulator crashed")
        asked.append(members)
        return Fraction(len(members), 3)

    game = Game.from_function(third, 4)
    with pytest.raises(GameError, match="simulator crashed"):
        game.tabulate(checkpoint=tmp_path)
    broken.clear()
    with pytest.raises(GameError, match="trust_saved=True"):
        game.tabulate(checkpoint=tmp_path)
    table = game.tabulate(checkpoint=tmp_path, trust_saved=True)
    assert len(set(asked)) == len(asked) == 16
    assert list(cgt.shapley_value(table, exact=True)) == [Fraction(1, 3)] * 4


def test_a_noisy_function_resumes_only_if_it_is_vouched_for(tmp_path):
    game = Game.from_function(lambda members: len(members) * np.random.default_rng().random(), 3)
    first = game.tabulate(checkpoint=tmp_path).stored()
    with pytest.raises(GameError, match="trust_saved=True"):
        game.tabulate(checkpoint=tmp_path)
    assert np.array_equal(game.tabulate(checkpoint=tmp_path, trust_saved=True).stored(), first)


WRAPPERS = {
    "dual": cgt.dual_game,
    "savings": cgt.savings_game,
    "zero-normalised": cgt.zero_normalized_game,
    "zero-one-normalised": cgt.zero_one_normalized_game,
    "sum": lambda game: 2 * game + game,
    "subgame": lambda game: cgt.subgame(game, [0, 1, 2]),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_honours_the_workers_and_the_checkpoint(wrap, tmp_path):
    def cost(members):
        (tmp_path / f"process-{os.getpid()}").touch()
        return sum(members) + 9 * len(members) ** 0.5

    game = wrap(Game.from_function(cost, 4, kind="cost"))
    table = game.tabulate(checkpoint=tmp_path / "saved", n_jobs=2)
    assert len(list(tmp_path.glob("process-*"))) > 1
    assert (tmp_path / "saved" / "worths.jsonl").read_text().count("\n") == 2**game.n - 1
    assert table.stored() == pytest.approx(game.tabulate().stored())
    assert np.array_equal(game.tabulate(checkpoint=tmp_path / "saved").stored(), table.stored())


class Timed(Game):
    """A game that moves a make-believe clock on by the seconds that each batch would take."""

    def __init__(self, n, seconds, monkeypatch):
        super().__init__(n)
        self.seconds, self.clock, self.calls = seconds, 0.0, 0
        monkeypatch.setattr(time, "perf_counter", lambda: self.clock)

    def evaluate(self, coalitions):
        self.calls += 1
        self.clock += self.seconds(coalitions, self.calls)
        return coalitions.sum(axis=1) ** 2


CONCEPTS = [
    cgt.nucleolus,
    cgt.least_core,
    cgt.shapley_value,
    cgt.banzhaf_value,
    cgt.tau_value,
    cgt.prekernel_point,
    cgt.is_convex,
    cgt.is_superadditive,
    cgt.optimal_structure,
    cgt.harsanyi_dividends,
    cgt.compare,
    lambda game: cgt.core(game).is_empty,
    lambda game: cgt.nucleolus(cgt.dual_game(2 * game)),
]


@pytest.mark.parametrize("concept", CONCEPTS)
def test_a_concept_refuses_hours_of_work_within_seconds(concept, monkeypatch):
    game = Timed(20, lambda rows, call: 0.02 * len(rows), monkeypatch)
    with pytest.raises(cgt.TooLargeError, match=r"about 5.8 hours.*tabulate\(\).*estimate_shapley"):
        concept(game)
    assert game.clock < 5


def test_the_refusals_advice_works(monkeypatch):
    game = Timed(8, lambda rows, call: 60 * len(rows), monkeypatch)
    with pytest.raises(cgt.TooLargeError, match=r"game.tabulate\(\) in place of the game"):
        cgt.nucleolus(game)
    assert game.clock <= 300
    assert list(cgt.nucleolus(game.tabulate())) == pytest.approx([8] * 8)
    assert list(cgt.estimate_shapley(game, budget=256, seed=0).allocation) == pytest.approx([8] * 8)


@pytest.mark.parametrize("remember", [True, False])
@pytest.mark.parametrize("wrap", [lambda game: game, cgt.dual_game], ids=["itself", "derived"])
@pytest.mark.parametrize("anew", [True, False])
def test_a_function_with_its_own_cache_is_refused_at_once_each_time(
    remember, wrap, anew, monkeypatch
):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr("cgt.model.tabulation._refused_at", {})

    @functools.cache
    def slow(members):
        clock[0] += 0.1
        return len(members) ** 2

    game = None
    for _ in range(6):
        game = game if game and not anew else wrap(Game.from_function(slow, 24, remember=remember))
        began = clock[0]
        with pytest.raises(cgt.TooLargeError, match="hours"):
            cgt.shapley_value(game)
        assert clock[0] - began < 1


def test_work_that_grows_with_the_coalition_is_refused_early(monkeypatch):
    game = Timed(24, lambda rows, call: 1e-6 * (2.0 ** rows.sum(axis=1)).sum(), monkeypatch)
    with pytest.raises(cgt.TooLargeError, match="hours"):
        cgt.shapley_value(game)
    assert game.clock < 60


@pytest.mark.parametrize(
    "seconds",
    [
        lambda rows, call: 0.05 * len(rows),
        lambda rows, call: 30,
        *(lambda rows, call, k=k: 1e-4 * len(rows) + 100 * (call == k) for k in (1, 2, 3, 5)),
    ],
    ids=["55 minutes", "a cost for each call", *(f"compiles in call {k}" for k in (1, 2, 3, 5))],
)
def test_less_than_an_hour_goes_ahead(seconds, monkeypatch):
    game = Timed(16, seconds, monkeypatch)
    assert list(cgt.shapley_value(game)) == pytest.approx([16] * 16)
    assert game.clock < 3600


def test_a_caller_may_allow_less_than_an_hour(monkeypatch):
    game = Timed(10, lambda rows, call: len(rows), monkeypatch)
    with pytest.raises(cgt.TooLargeError, match=r"about 17\.0 minutes"):
        unasked_table(game, max_seconds=60)
    assert game.clock <= 5


def test_only_a_concept_is_held_to_26_players(monkeypatch):
    monkeypatch.setattr("cgt.model.tabulation.MAX_UNASKED_PLAYERS", 4)
    game = Game.from_function(len, 5)
    with pytest.raises(cgt.TooLargeError, match=r"up to 4 players.*game.tabulate\(\)"):
        cgt.shapley_value(game)
    assert list(cgt.shapley_value(game.tabulate())) == pytest.approx([1] * 5)


@pytest.mark.parametrize("n_jobs", [None, 1])
@pytest.mark.parametrize("progress", [True, False, None])
def test_the_bar_follows_the_option(capsys, n_jobs, progress):
    Game.from_function(len, 3).tabulate(n_jobs=n_jobs, progress=progress)
    assert ("/7" in capsys.readouterr().err) == bool(progress)


def test_no_concept_tabulates_without_the_guard():
    package = Path(cgt.__file__).parent
    callers = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr == "tabulate"
    }
    assert callers == {"sampling"}  # where the user's budget has asked for every coalition
