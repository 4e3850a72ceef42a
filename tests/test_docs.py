"""The manual's examples that its build does not run."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from cgt.cli import main

ROOT = Path(__file__).parent.parent
COMMANDS = re.findall(r"^cgt (.+)$", (ROOT / "docs/reference/command.md").read_text("utf-8"), re.M)
PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for page in ROOT.glob("docs/*/*.md")
    if "\n>>> " in page.read_text("utf-8")
)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page):
    text = (ROOT / page).read_text("utf-8")
    for tool in re.findall(r"^>>> import (pyomo|gurobipy|linopy|cvxpy)", text, re.M):
        module = pytest.importorskip(tool)
        if tool == "gurobipy":
            try:
                module.Model()
            except module.GurobiError as error:  # the licence of the pip edition expires
                pytest.skip(str(error))
    outcome = doctest.testfile(str(ROOT / page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_run(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words = [str(ROOT / w) if w.startswith("examples/") else w for w in shlex.split(command)]
    assert not main(words)
    assert capsys.readouterr().out or list(tmp_path.iterdir())
