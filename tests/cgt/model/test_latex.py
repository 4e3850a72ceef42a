import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import cgt
from cgt.testing import games

NAMES = ["R&D 5%", r"\input{x}", "[a]_$b$", "*~^#", '<|>"--', "!`Skåne"]


def body(latex):
    return [line.removesuffix(r" \\") for line in latex.splitlines() if line.endswith(r"\\")]


def game_of(vector, **options):
    return cgt.Game.from_vector(vector, order="size", **options)


def assert_same(game, again):
    assert (again.players, again.kind) == (game.players, game.kind)
    assert again.to_pandas(exact=True).equals(game.to_pandas(exact=True))


@given(games(kind=None))
def test_a_frame_reads_back(game):
    assert_same(game, cgt.Game.from_frame(game.to_pandas(exact=True)))
    assert np.array_equal(game.to_pandas().iloc[:, 1], game.to_vector(order="size")[1:])


@pytest.mark.parametrize(
    "players", [NAMES, [3, 1, 2], ["2", 1], [(0, 1), (1, 0), "A|B"], ["Total", "cost", ""], ["AB"]]
)
def test_a_frame_keeps_any_labels(players):
    game = cgt.Game.from_function(lambda S: len(S) ** 0.5, players, kind="cost")
    assert_same(game, cgt.Game.from_frame(game.to_pandas()))


def test_a_listed_game_shows_only_the_coalitions_that_can_form():
    game = cgt.games.listed({("A", "B"): 7, "A": 4, "B": 5, "C": 6}, kind="cost")
    assert game.to_pandas().to_numpy().tolist()[2:] == [[("C",), 6], [("A", "B"), 7]]
    assert body(game.to_latex())[-1] == r"\{A, B\} & $7$"
    assert_same(game, cgt.Game.from_frame(game.to_pandas(), missing="infeasible"))


def test_too_many_coalitions_are_refused():
    with pytest.raises(cgt.TooLargeError):
        cgt.games.airport(range(1, 60)).to_pandas()


def test_a_game_s_coalitions_are_sets_in_player_order():
    game = game_of([Fraction(-1, 3), 2, Fraction(1, 2)], players="BA", kind="cost")
    assert body(game.to_latex()) == [
        "$S$ & $c(S)$",
        r"\{B\} & $-\frac{1}{3}$",
        r"\{A\} & $2$",
        r"\{B, A\} & $\frac{1}{2}$",
    ]


@pytest.mark.parametrize(
    ("game", "options", "worth"),
    [
        (game_of([0.5]), {}, "0.5"),
        (game_of([0.5]), {"exact": True}, r"\frac{1}{2}"),
        (game_of([Fraction(1, 2)]), {}, r"\frac{1}{2}"),
        (game_of([Fraction(2, 3)]), {"decimals": 2}, "0.67"),
        (game_of([-1e-9]), {"decimals": 2}, "0.00"),
        (game_of([2.5e-9]), {}, r"2.5 \times 10^{-9}"),
        (cgt.games.airport([21.95]), {}, "21.95"),
        (cgt.games.airport([Fraction(22, 7)]), {}, r"\frac{22}{7}"),
    ],
)
def test_how_a_worth_is_written(game, options, worth):
    assert body(game.to_latex(**options))[1] == rf"\{{0\}} & ${worth}$"


def test_allocations_results_and_frames():
    majority = game_of([0, 0, 0, 1, 1, 1, 1], players=["a_1", "B", "C"])
    assert body(cgt.nucleolus(majority, exact=True).to_latex())[1] == r"a\_1 & $\frac{1}{3}$"
    least = cgt.least_core(majority, exact=True).to_latex()
    assert r"epsilon & \multicolumn{1}{l}{$\frac{1}{3}$}" in body(least)
    assert r"\{B, a\_1\}: $\frac{1}{2}$" in least
    assert body(cgt.to_latex(cgt.compare(majority, exact=True)))[:2] == [
        r"solution & a\_1 & B & C & in\_core & largest\_excess",
        r"shapley\_value" + r" & $\frac{1}{3}$" * 3 + r" & no & $\frac{1}{3}$",
    ]
    assert body(cgt.to_latex(cgt.excesses(majority, [1, 0, 0], top=1)))[1] == r"\{B, C\} & $1$"


def test_a_weber_set_shows_its_vectors():
    latex = cgt.to_latex(cgt.weber_set(game_of([6, 12, 20], players="AB")))
    assert body(latex) == ["vertex & A & B", "1 & $6$ & $14$", "2 & $8$ & $12$"]


def test_bad_input_is_refused():
    with pytest.raises(cgt.GameError, match="not list"):
        cgt.to_latex([1, 2])
    with pytest.raises(cgt.GameError, match="decimals"):
        game_of([1]).to_latex(decimals=-1)


def test_names_bring_no_command_of_their_own():
    latex = cgt.to_latex(pd.Series(1, index=[*NAMES, "a\n\nb"]))
    for row in body(latex)[1:]:
        bare = re.sub(
            r"\\text\w+\{(\\char34)?\}|\\[&%$#_{}]|\{[\[*`]?\}", "", row.removesuffix(" & $1$")
        )
        assert not set(bare) & set('\\&%$#_{}~^<>|"[*`')
    assert len(body(latex)) == 8


@pytest.mark.parametrize(
    ("name", "fonts"),
    [
        ("Ely", ""),
        ("Częstochowa", r" \usepackage[T1]{fontenc}"),
        ("I\u0301safjo\u0308rður", r" \usepackage[T1]{fontenc}"),
        ("Αθήνα", r" \usepackage{fontspec}"),
        ("Việt Nam", r" \usepackage{fontspec}"),
    ],
)
def test_the_packages_follow_the_letters(name, fonts):
    first_line = cgt.to_latex({name: 1}).splitlines()[0]
    assert first_line.split(" % ")[0] == r"% \usepackage{booktabs}" + fonts


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_every_letter_compiles_with_the_packages_listed(tmp_path):
    letters = [c for c in map(chr, range(0x2200)) if "fontspec" not in cgt.to_latex({c: 1})]
    packages, table = cgt.to_latex(dict.fromkeys(letters, 1)).removeprefix("% ").split("\n", 1)
    source = rf"\documentclass{{article}}{packages}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "letters.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=batchmode", "-draftmode", "letters"]
    assert set("ęÍðöșß") < set(letters)
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no LaTeX")
def test_latex_prints_every_table_with_the_names_as_they_are(tmp_path):
    game = cgt.Game.from_function(lambda S: Fraction(len(S) ** 2, 3), NAMES)
    shares, core = cgt.shapley_value(game, exact=True), cgt.core(game)
    tables = [game, shares, core, core.bounds(), core.check([0] * 6), cgt.least_core(game)]
    tables += [cgt.optimal_structure(game), cgt.compare(game), cgt.harsanyi_dividends(game)]
    tables += [cgt.ocf.optimal_structure(cgt.ocf.threshold_task_game([4, 6], [(5, 15)]))]
    start = r"\documentclass{article}\usepackage{booktabs, longtable}\begin{document}"
    source = "\n\n".join([start, *map(cgt.to_latex, tables), r"\end{document}"])
    (tmp_path / "tables.tex").write_text(source, encoding="utf-8")
    for command in (["pdflatex", "-interaction=batchmode", "tables"], ["pdftotext", "tables.pdf"]):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    printed = (tmp_path / "tables.txt").read_text("utf-8")
    for name in ["R&D 5%", r"\input{x}", "[a]", "$b$", '<|>"--']:
        assert name in printed
