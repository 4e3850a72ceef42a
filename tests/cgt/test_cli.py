import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cgt
from cgt.cli import main
from cgt.cli.arguments import CONCEPTS, INDICES

EXAMPLES = Path(__file__).parents[2] / "examples"
SKANE, EEC = EXAMPLES / "skane.csv", EXAMPLES / "eec_1958.csv"


@pytest.fixture
def run(capsys):
    def run_command(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        out, err = capsys.readouterr()
        assert not out if status else re.fullmatch(r"(Read .*\n)?", err)
        return err if status else out

    return run_command


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "input.csv").write_text(text, encoding="utf-8")
        return tmp_path / "input.csv"

    return write


def test_skane_gives_the_published_shares(run):
    answer = json.loads(run("solve", SKANE, "--json"))
    assert (answer["players"], answer["kind"]) == (list("AHKLMT"), "cost")
    assert answer["shapley"] == pytest.approx([20.01, 10.71, 6.61, 10.37, 16.94, 19.18], abs=0.01)
    assert answer["nucleolus"] == pytest.approx([20.35, 12.06, 5, 8.61, 18.32, 19.49], abs=0.01)
    assert answer["least_core"]["epsilon"] == pytest.approx(-1.6)
    assert answer["core"]["upper"][0] == pytest.approx(21.95)
    lines = run("solve", SKANE).splitlines()
    assert lines[0] == "A cost game of 6 players, with 83.82 to share."
    assert lines[4].split()[:3] == ["A", "20.0110", "20.3500"]


def test_a_small_file_needs_no_heavy_library():
    script = (
        f"import sys, cgt.cli; cgt.cli.main(['solve', {str(SKANE)!r}]);"
        "print({'matplotlib', 'pulp', 'networkx', 'scipy', 'pandas', 'numba'} & {*sys.modules})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        check=True,
        env=os.environ | {"CGT_KERNELS": ""},
    )
    assert done.stdout.splitlines()[-1] == b"set()"


@pytest.mark.parametrize("options", [[], ["--json"], ["--csv"]])
def test_one_line_says_what_was_read(capsys, options):
    assert main(["power", str(EEC), *options]) == 0
    out, err = capsys.readouterr()
    line = f"Read {EEC} with separator=',', header=1, weight='votes', name='country'."
    assert (err.splitlines(), line in out) == (([line], False) if options else ([], True))


def test_the_flags_in_a_refusal_settle_it(run, file):
    path = file("party,seats\nReds,40\nBlues,35\nGreens,25\nChamber,100\nmaj,51\n")
    assert "--skip 5,6, or read it as it stands with --keep 6" in run(
        "power", path, "--skip", 5, status=1
    )
    assert "needs 51 of 100" in run("power", path, "--skip", "5,6")


def test_every_concept_and_exact_answers(run):
    path = EXAMPLES / "tennessee_valley.csv"
    assert set(CONCEPTS) <= set(json.loads(run("solve", path, "-c", ",".join(CONCEPTS), "--json")))
    assert "floats only" in run("solve", path, "-c", "modiclus", "--exact", status=1)
    answer = json.loads(run("solve", path, "--exact", "--json"))
    assert answer["shapley"] == ["117829", "201513/2", "387997/2"]


def test_an_empty_core_is_an_answer(run, file):
    arguments = ["solve", file("0,0,0,1,1,1,1"), "--order", "size", "--players", "A,B,C"]
    assert json.loads(run(*arguments, "--json"))["core"]["is_empty"] is True
    assert "core: empty" in run(*arguments)


def test_csv_keeps_names_as_text(run, file, tmp_path):
    path = file("coalition,value\n=1+1,1\nÅ,2\n=1+1|Å,5\n")
    assert run("solve", path, "-c", "shapley", "-o", tmp_path / "out.csv") == ""
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["player", "shapley"], ["'=1+1", "2.0"], ["Å", "3.0"]]


@pytest.mark.parametrize(
    "arguments",
    [
        ["solve", EXAMPLES / "tennessee_valley.csv", "-c", "banzhaf,tau,core"],
        ["power", EEC, "-q", "12", "-q", "members=4"],
    ],
)
def test_pictures(run, tmp_path, arguments):
    run(*arguments, "--plot", tmp_path / "picture.png")
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


def test_power(run):
    answer = json.loads(run("power", EEC, "--quota", "12", "--exact", "--json"))
    assert answer["banzhaf"] == ["5/21"] * 3 + ["1/7"] * 2 + ["0"]
    assert "needs 9 of 17" in run("power", EEC)
    answer = json.loads(run("power", "[51: 50,49,1]", "-i", "all", "--json"))
    assert answer["holler"] == pytest.approx([0.5, 0.25, 0.25])


def test_power_under_two_rules(run):
    answer = json.loads(run("power", EEC, "-q", "12", "--share", "members=2/3", "--json"))
    rule = cgt.games.weighted_voting
    expected = cgt.banzhaf_index(rule([4, 4, 4, 2, 2, 1], 12) & rule([1] * 6, 4))
    assert answer["banzhaf"] == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("command", "text", "options", "message"),
    [
        ("solve", "coalition,value\nA,nan\n", [], "row 2"),
        ("solve", "coalition,value\nA,1\nA|B,2\n", [], "{B} is missing"),
        ("solve", "1,2,5", [], "with --order:"),
        ("solve", "1,1,1", ["--order", "size"], "prenucleolus"),
        ("solve", "1,2,5", ["--plot", "core.doc"], "must end in"),
        ("solve", "1,2,5", ["--order", "size", "-o", "absent/out.csv"], "Cannot write"),
        ("power", "party,seats\nA,40\nB,35\n", ["--quota", "0.5"], "--share 0.5"),
    ],
)
def test_a_fault_is_one_line(run, file, command, text, options, message):
    (line,) = run(command, file(text), *options, status=1).splitlines()
    assert line.startswith("cgt: ")
    assert message in line


def test_the_input_is_never_overwritten(run, file):
    path = file("coalition,value\nA,1\n")
    assert "different files" in run("solve", path, "-o", path, status=1)
    assert path.read_text() == "coalition,value\nA,1\n"


@pytest.mark.parametrize("command", ["solve", "power"])
def test_help(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    text = capsys.readouterr().out
    assert f"cgt {command} " in text.partition("examples:")[2]
    assert text.isascii()  # so that any console prints it


def test_an_exact_verdict_on_the_core_agrees_with_the_exact_epsilon(run, file):
    path = file("0,0,0," + "0.6666666666666667," * 3 + "1")
    answer = json.loads(run("solve", path, "--order", "size", "--exact", "--json"))
    assert answer["least_core"]["epsilon"] == "1/30000000000000000"
    assert answer["core"]["is_empty"] is True


def test_a_small_share_beside_a_large_one_shows(run, file):
    table = run("solve", file("1e6,0.001,1000000.001"), "--order", "size", "-c", "shapley")
    assert float(table.split()[-1]) == pytest.approx(0.001)


def test_a_small_listed_game_is_drawn(tmp_path):
    routes, picture = tmp_path / "routes.csv", tmp_path / "routes.png"
    routes.write_text("route,cost\nA,10\nB,10\nC,10\nA+B,12\nB+C,13\n")
    assert not main(["solve", str(routes), "--missing", "infeasible", "--plot", str(picture)])
    assert picture.stat().st_size


def test_power_names_its_rules_and_takes_percentages(capsys):
    rules = ["--share", "members=55%", "--share", "population=0.65", "-i", "banzhaf"]
    assert not main(["power", str(EXAMPLES / "eu28.csv"), *rules])
    in_percent = capsys.readouterr().out
    assert "every rule: members=55%, population=0.65" in in_percent
    assert not main(
        ["power", str(EXAMPLES / "eu28.csv"), *(r.replace("55%", "0.55") for r in rules)]
    )
    assert capsys.readouterr().out == in_percent.replace("55%", "0.55")


def test_the_command_offers_every_index():
    table = cgt.power_table(cgt.games.weighted_voting([2, 1, 1], 3))
    assert [*table.columns] == ["weight", *INDICES]


def test_the_time_limit_is_used_or_refused(run):
    assert "--time-limit" in run("solve", SKANE, "-c", "shapley", "--time-limit", 5, status=1)
    assert "time" in run("solve", SKANE, "-c", "nucleolus", "--time-limit", 0, status=1)
    assert run("solve", SKANE, "--time-limit", 600) == run("solve", SKANE)


def test_repeated_lists_of_rows_add_up(run):
    assert run("power", EEC, "--skip", 2, "--skip", 3).startswith("4 voters.")


def test_weights_that_no_rule_uses_are_drawn_or_refused(run, file, tmp_path):
    states = file("state,votes,people\nA,2,10\nB,1,80\nC,1,10\n")
    command = ["power", states, "-q", "votes=3", "-q", "members=2", "--weight", "people"]
    assert "--weight does not apply" in run(*command, status=1)
    assert run(*command, "--plot", tmp_path / "power.svg").startswith("3 voters.")


def test_a_list_in_which_most_cannot_go_alone_gets_its_structure(run, file):
    routes = file("route,cost\n1+2,10\n3+4,12\n2+3,7\n1+4,9\n1,8\n")
    assert "{1, 4}, {2, 3}, with 16" in run("solve", routes, "--missing", "infeasible")
