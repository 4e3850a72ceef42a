"""A clean file with one dirty cell, total, note or blank gives the same game, or is refused."""

from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgt

PARTIES = ["Reds", "Blues", "Greens", "Liberals", "Farmers", "Pirates"]
COALITIONS = ["A", "B", "C", "A+B", "A+C", "B+C", "A+B+C"]
DIRTY = ["{}[a]", "{}*", "${}", "{} kr", "ca. {}", "~{}", "{}?", "n/a", "#N/A", "unknown", ""]
TOTALS = ["Total", "Total members", "EEC", "Whole chamber", "Σ", ""]
NOTES = [["Source: the Commission", "2021"], ["Provisional figures"], ["# checked", "twice"]]


@st.composite
def clean(draw, names, headings):
    """Draw rows of cells, and the position of the first row of data."""
    numbers = draw(st.lists(st.integers(1, 400), min_size=len(names), max_size=len(names)))
    rows = [[name, str(number)] for name, number in zip(names, sorted(numbers)[::-1], strict=True)]
    header, ranked = draw(st.sampled_from([None, *headings])), draw(st.booleans())
    if ranked:
        rows = [[str(k + 1), *row] for k, row in enumerate(rows)]
    return ([["rank"] * ranked + header, *rows], 1) if header else (rows, 0)


@st.composite
def spoiled(draw, rows, first):
    rows = [list(row) for row in rows]
    margin, total = [""] * (len(rows[0]) - 2), sum(int(row[-1]) for row in rows[first:])
    fault = draw(st.sampled_from(["cell", "column", "name", "total", "note", "blank"]))
    place = draw(st.integers(first, len(rows) - 1))
    if fault in ("cell", "column"):
        form = draw(st.sampled_from(DIRTY[: None if fault == "cell" else -1]))
        for row in rows[place : place + 1] if fault == "cell" else rows[first:]:
            row[-1] = form.format(row[-1])
    elif fault == "name":
        rows[place][-2] = draw(st.sampled_from(["#REF!", "2024-01-02", ""]))
    elif fault == "total":
        number = draw(st.sampled_from([total, total + total // 100, total // 2 + 1]))
        rows.append([*margin, draw(st.sampled_from(TOTALS)), str(number)])
    elif fault == "note":
        rows.insert(draw(st.sampled_from([0, len(rows)])), margin + draw(st.sampled_from(NOTES)))
    else:
        rows.insert(draw(st.integers(0, len(rows))), [""] * len(rows[0]))
    return rows


def saved(rows, folder, form):
    if form != "xlsx":
        (folder / "table.csv").write_text("".join(form.join(row) + "\n" for row in rows), "utf-8")
        return folder / "table.csv"
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("spoiled")


forms = st.sampled_from([",", ",", ";", ";", "\t", "\t", "xlsx"])
VOTERS = [["party", "seats"], ["party", "Sitze"], ["Partei", "Sitze"]]
GAMES = [["coalition", "cost"], ["coalition", "amount"], ["S", "Kosten"]]


@settings(max_examples=max(300, settings().max_examples))
@given(st.data(), st.integers(3, 6), forms)
def test_voters(folder, data, n, form):
    def read(rows):
        game = cgt.read_voting(saved(rows, folder, form))
        return game.players, list(game.weights)

    rows, first = data.draw(clean(PARTIES[:n], VOTERS))
    expected = (tuple(PARTIES[:n]), [int(row[-1]) for row in rows[first:]])
    if abs(2 * expected[1][0] / sum(expected[1]) - 1) > 0.01:  # or the first may be a total
        assert read(rows) == expected
    with suppress(cgt.GameError):
        assert read(data.draw(spoiled(rows, first))) == expected


@settings(max_examples=max(300, settings().max_examples))
@given(st.data(), st.sampled_from([None, 0]), forms)
def test_games(folder, data, default, form):
    def read(rows):
        game = cgt.read_game(saved(rows, folder, form), kind="cost", default=default)
        return game.players, game.to_vector(order="size").tolist()

    rows, first = data.draw(clean(COALITIONS, GAMES))
    expected = (tuple("ABC"), [0, *(int(row[-1]) for row in rows[first:])])
    assert read(rows) == expected
    with suppress(cgt.GameError):
        assert read(data.draw(spoiled(rows, first))) == expected


@given(st.lists(st.integers(0, 9), min_size=7, max_size=7), st.booleans(), st.data(), forms)
def test_vectors(folder, worths, upright, data, form):
    cells = ["0", *map(str, worths)]
    place = data.draw(st.integers(1, 6))
    cells[place] = data.draw(st.sampled_from(["", *DIRTY])).format(cells[place])
    path = saved([[cell] for cell in cells] if upright else [cells], folder, form)
    with pytest.raises(cgt.GameError):
        cgt.read_game(path, order="size")
