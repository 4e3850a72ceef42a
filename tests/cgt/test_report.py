"""The page for a lay reader, read back as a browser would parse it."""

from fractions import Fraction
from html.parser import HTMLParser
from importlib.metadata import version
from unittest import mock

import numpy as np
import pytest

import cgt
from cgt.cli import main
from cgt.reporting.findings import Findings
from tests.cgt.stability.test_routes import behind, table_for

SKANE = cgt.datasets.load("skane")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.tables, self.parts, self.cell = set(), set(), [], [], None
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.cell = self.tables[-1][-1]
            self.cell.append("")

    def handle_endtag(self, tag):
        self.cell = None if tag in ("td", "th") else self.cell

    def handle_data(self, data):
        self.parts.append(data)
        if self.cell is not None:
            self.cell[-1] += data.strip()


@pytest.fixture
def page(tmp_path):
    return lambda game, **options: Page(cgt.report(game, tmp_path / "page.html", **options))


def test_the_bills_add_up_and_the_verdict_has_its_evidence(page):
    found = page(SKANE)
    bills, groups, rules = found.tables
    assert bills[2] == ["H", "12.06", "17.08", "5.02"]
    assert bills[-1] == ["Total", "83.82", "108.61", "24.79"]
    assert sum(float(row[1]) for row in bills[1:-1]) == pytest.approx(83.82)
    assert ["H, K and L", "25.66", "27.26", "1.60", ""] in groups
    assert dict(zip(rules[0], rules[-1], strict=True))["Shapley value"] == "no"
    assert (
        "This split is stable." in found.text
        and f"games {version('coalitional-games')}" in found.text
    )


def test_an_unstable_split_names_its_rule_and_the_group(page):
    text = page(SKANE, allocation=round(cgt.shapley_value(SKANE), 2), title="Water").text
    assert "called the Shapley value" in text and "Other splits are stable." in text
    assert "The group of H, K and L would be 0.43 better off" in text and "Water" in text
    assert "do not add up" in page(SKANE, allocation=[1] * 6).text


def test_an_empty_core_is_proved(page):
    found = page(cgt.Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size"), decimals=3)
    assert "No split of this total is stable" in found.text
    assert found.tables[2][-1] == ["Total", "", "", "1.500"]


@pytest.mark.parametrize(("size", "gap"), [(5e6, 19.44), (5e6, 0.004), (1, 1e-5)])
def test_the_printed_numbers_prove_an_empty_core(page, size, gap):
    shares = dict(zip("ABCD", size * np.array([1, 2, 3, 5]) / 11, strict=True))

    def cost(members):
        return sum(shares[i] for i in members) + {0: 0, 3: -0.75 * gap, 4: 0}.get(
            len(members), size
        )

    found = page(cgt.Game.from_function(cost, list("ABCD"), kind="cost"))
    rows = [[Fraction(cell.replace(",", "")) for cell in row[1:]] for row in found.tables[2][1:-1]]
    total = Fraction(found.text.split("add up to the total of ")[1].split(". ")[0].replace(",", ""))
    assert [weight for _, weight, _ in rows] == [Fraction(1, 3)] * 4
    assert total - sum(alone * weight for alone, weight, _ in rows) == pytest.approx(gap, rel=0.3)
    assert " 0.00 better off on its own" not in found.text


def test_an_empty_core_gives_the_verdict_when_the_check_runs_out_of_time(page):
    with mock.patch.object(Findings, "_closest", side_effect=cgt.TimeLimitError("late")):
        empty, other = page(cgt.Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")), page(SKANE)
    assert "This split is not stable." in empty.text and "Not checked" not in empty.text
    assert empty.tables[-1][-1][:2] == ["Stable?", "no"] and "Not checked." in other.text


def test_a_search_that_runs_out_of_time_gives_a_provisional_page(page):
    late = cgt.TimeLimitError("late", best=cgt.least_core(SKANE).allocation)
    with mock.patch("cgt.reporting.page.nucleolus", side_effect=late):
        found = page(SKANE)
    assert "These bills are provisional." in found.text and "follow the rule" not in found.text
    assert "Nucleolus" in found.tables[-1][0] and "This split is stable." in found.text
    with pytest.raises(cgt.TimeLimitError, match="raise time_limit, or pass one as allocation="):
        page(SKANE, time_limit=0)


def test_rounding_is_no_loss(page):
    alone = {"A": 1.004, "B": 2.003, "C": 3.003}
    found = page(cgt.Game.from_function(lambda S: sum(map(alone.get, S)), [*alone], kind="cost"))
    assert found.tables[0][1] == ["A", "1.01", "1.00", "0.00"]
    assert "1.00, the same but for rounding." in found.text and "loses" not in found.text


def two_plants():
    def build(problem, member):
        load = problem.add_variable("load", 0, 10)
        problem += load >= sum(need * member[p] for p, need in needs.items())
        problem += 100 + 2 * load

    needs = {"<A>": 4.1, "B": 5.2, "C": 6.3, "D": 3.4}
    return cgt.games.from_pulp(build, [*needs], kind="cost", empty="zero")


@pytest.mark.parametrize("wrap", [lambda game: game, cgt.limit_coalitions, lambda game: 1 * game])
def test_members_who_cannot_all_join_are_told_their_groups(page, wrap):
    found = page(wrap(two_plants()))
    assert [row[:2] for row in found.tables[0][1:]] == [
        ["<A> and B", "118.60"],
        ["C and D", "119.40"],
    ]
    assert "238.00 The members cannot all work together as one group." in found.text
    assert "so forming these groups saves 200.00." in found.text
    assert "The 4 members" not in found.text and "By joining the others" not in found.text


def pair(together):
    return cgt.Game.from_dict({"A": 0.21, "B": 0.3, ("A", "B"): together}, kind="cost")


def test_a_small_gain_or_loss_is_not_called_none(page):
    text = page(pair(0.506), decimals=2).text
    assert "cooperating saves 0.004." in text and "no better off" not in text
    assert "it is 0.002 better off" in text and "it pays about 0.21." in text
    text = page(pair(0.514), decimals=2).text
    assert "cooperating loses 0.004." in text and "already be 0.002 better off" in text
    said = cgt.explain(pair(0.298), [0.206, 0.092], "A").sentences(decimals=2)
    assert "so it saves 0.004." in said[1] and "lowers the total cost by 0.002." in said[2]


def test_a_lower_bound_is_rounded_down(page):
    assert "would be at least 0.12 better off" in page(pair(0.51 + 2 * 0.128), decimals=2).text


def test_a_page_has_one_total_saving(page):
    game = cgt.Game.from_dict({"A": 1.002, "B": 1.002, ("A", "B"): 1.306}, kind="cost")
    found = page(game, decimals=2)
    assert "saves 0.70." in found.text and found.tables[0][-1][-1] == "0.70"


def test_bills_that_miss_the_total_are_unstable_only_if_a_group_would_leave(page):
    x = cgt.nucleolus(SKANE).values
    short = page(SKANE, allocation=x - 0.01)
    assert "misses the total by 0.06" in short.text and "smaller group would leave" in short.text
    assert "This split is" not in short.text and short.tables[-1][-1][1] == "does not add up"
    assert "This split is not stable." in page(SKANE, allocation=x + 2).text


def test_what_is_left_out_is_said_in_plain_words(page):
    text = page(cgt.Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")).text
    plain, technical = text.split("Left out")[1].split("Method")
    assert "Tau value: it is not defined for these figures." in plain
    assert "quasi-balanced" in technical and "quasi-balanced" not in plain


@pytest.mark.parametrize(("kind", "bill"), [("profit", "payment"), ("cost", "bill")])
def test_constraints_are_listed_and_said_to_narrow_the_ranges(page, kind, bill):
    def agreed(x):
        return {"cap": x["A"] <= 1200.5, "<b>": 2.5 * x["B"] - x["C"] + 1000 >= 0}

    game = table_for("", kind)
    found = page(game, constraints=agreed)
    assert f"cap: the {bill} of A is at most 1,200.5." in found.text
    assert f"<b>: 2.5 times the {bill} of B minus the {bill} of C is at least -1,000." in found.text
    assert found.text.count("In every split that meets the constraints and") == 5
    assert "all stable splits that meet the constraints" in found.text
    assert "meets the constraints" in repr(cgt.explain(game, [0] * 5, "A", constraints=agreed))
    assert "constraints" not in page(game, constraints=lambda x: []).text


@pytest.mark.parametrize("kind", ["profit", "cost"])
@pytest.mark.parametrize("route", ["list", "oracle", "bounds"])
def test_every_route_gives_the_table_s_page(page, route, kind):
    table = table_for("", kind)
    expected, found = page(table), page(behind(route, table), route=route)
    assert found.tables[0] == expected.tables[0] and found.tables[2] == expected.tables[2]
    assert [row[3] for row in found.tables[1]] == [row[3] for row in expected.tables[1]]
    assert f"Stability: {cgt.least_core(behind(route, table), route=route).method}" in found.text


def test_constraints_and_a_solver_are_used(page):
    from tests.solvers import HIGHS

    found = page(SKANE, constraints=lambda x: {"cap": x["A"] <= 20}, solver=HIGHS)
    assert found.tables[0][1][1] == "20.00" and "PuLP" in found.text
    capped = page(
        SKANE, allocation=cgt.nucleolus(SKANE), constraints=lambda x: {"cap": x["A"] <= 20}
    )
    assert "break an agreed constraint: cap." in capped.text
    assert "within the agreed constraints" not in capped.text


def test_names_stay_text_and_nothing_is_loaded(page):
    names = ['<script>alert("x")</script>', "{{ 7 * 7 }} & <img src=x>", "Ísafjörður"]
    found = page(cgt.games.airport(dict(zip(names, [1, 2, 3], strict=True))), title=names[0])
    assert [row[0] for row in found.tables[0][1:-1]] == names
    assert not found.tags & {"script", "img", "link", "a"}
    assert not found.attributes & {"src", "href"} and "url(" not in found.text


def test_what_cannot_be_afforded_is_left_out_with_the_reason(page):
    large = cgt.Game.from_function(lambda members: len(members) ** 0.5, 40, kind="cost")
    found = page(large, allocation=np.full(40, 40**-0.5))
    assert "Not checked." in found.text and "would take too long" in found.text
    assert len(found.tables[0]) == 42
    hurried = page(SKANE, allocation=cgt.nucleolus(SKANE), time_limit=0).text
    assert (
        "did not finish in the time allowed" in hurried
        and "is stable." not in hurried.split("Left out")[0]
    )


@pytest.mark.parametrize(
    "game",
    [
        cgt.Game.from_dict({"A": 5}),
        cgt.Game.from_vector([5, 5, 1], order="size"),
        cgt.Game.from_vector([0, 0, 0], order="size"),
        cgt.games.listed({"A": 10, "B": 10, "C": 10, ("A", "B"): 12, ("B", "C"): 13}, kind="cost"),
    ],
)
def test_odd_games_have_a_page(page, game):
    assert len(next(rows for rows in page(game).tables if rows[0][0] == "Member")) == game.n + 2


def test_a_file_that_is_no_page_is_never_overwritten(tmp_path):
    (data := tmp_path / "costs.csv").write_text("kept")
    for path in data, tmp_path / "missing" / "page.html":
        with pytest.raises(cgt.GameError, match="cannot write a report"):
            cgt.report(SKANE, path)
    assert data.read_text() == "kept"


def test_the_command_reports_on_the_first_concept_named(tmp_path, capsys):
    path, file = tmp_path / "page.html", str(cgt.datasets.path("skane"))
    main(["solve", file, "--report", str(path)])
    assert "called the nucleolus" in Page(path).text
    main(["solve", file, "--report", str(path), "-c", "core,shapley"])
    assert "called the Shapley value" in Page(path).text


def test_costs_in_millions_get_digits_that_are_not_the_noise_of_rounding(page):
    costs = {"Ann": 0.005036, "Bo": 0.0312, ("Ann", "Bo"): 0.036164}
    game = cgt.Game.from_dict(costs, kind="cost")
    assert "Ann pays 0.0050. Alone it would pay 0.0050, so it saves 0.00004." in page(game).text
    assert "saves 0.005" not in page(game, decimals=2).text


def test_a_full_stop_in_a_name_cuts_no_sentence(page):
    a = "St. Anne"
    costs = {a: 10, "B": 10, "C": 10, (a, "B"): 12, (a, "C"): 12, ("B", "C"): 12, (a, "B", "C"): 21}
    game = cgt.Game.from_dict(costs, kind="cost")
    with pytest.raises(cgt.UndefinedError, match=a) as refusal:
        cgt.tau_value(game)
    assert str(refusal.value) in page(game).text


def test_the_page_of_a_cover_names_the_groups_that_its_total_needs(page):
    costs = {"A": 100, "B": 100, "C": 90, ("A", "B"): 120, ("A", "C"): 200, ("B", "C"): 200}
    game = cgt.Game.from_dict({**costs, ("A", "B", "C"): 250}, kind="cost")
    assert "would save 40.00 in all by separating" in page(game).text
    found = page(cgt.superadditive_cover(cgt.superadditive_cover(game)))
    assert "do better in separate groups. As one group they would pay 250.00." in found.text
    assert sorted(row[:2] for row in found.tables[0][1:]) == [["A and B", "120.00"], ["C", "90.00"]]
    assert "separate groups" not in page(cgt.superadditive_cover(SKANE)).text


def test_the_page_of_a_lists_cover_names_its_groups(page):
    found = page(cgt.superadditive_cover(two_plants()))
    assert [row[0] for row in found.tables[0][1:]] == ["<A> and B", "C and D"]


@pytest.mark.parametrize(
    ("decimals", "shown"), [(-1, "80"), (0, "75"), (1, "75.1"), (4, "75.1234")]
)
def test_rounded_bills_stay_as_given(page, decimals, shown):
    game = cgt.Game.from_dict({"A": 100.34684, "B": 200.1, ("A", "B"): 250}, kind="cost")
    bills = round(cgt.nucleolus(game), decimals)
    assert page(game, allocation=bills).tables[0][1][1] == shown
    with pytest.raises(cgt.GameError, match="rounded to other decimals than 2"):
        page(game, allocation=bills, decimals=2)
