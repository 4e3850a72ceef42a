"""The manual's examples that its build does not run."""

import re
import shlex
from pathlib import Path

import pytest

from cgt.cli import main

ROOT = Path(__file__).parent.parent
COMMANDS = re.findall(r"^cgt (.+)$", (ROOT / "docs/reference/command.md").read_text("utf-8"), re.M)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_run(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words = [str(ROOT / w) if w.startswith("examples/") else w for w in shlex.split(command)]
    assert not main(words)
    assert capsys.readouterr().out or list(tmp_path.iterdir())


def test_the_rscg_snippet_runs(capsys):
    page = (ROOT / "docs/results/rscg.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(code.replace("((6, 200), (10, 20))", "((6, 4), (10, 2))"), {})
    assert capsys.readouterr().out.count("epsilon-greedy") == 6
