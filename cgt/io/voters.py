"""Reading a table of voters and their weights."""

import operator
import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import GameError
from ..base.numbers import as_fraction, as_fractions
from ..games import weighted_voting
from ..model.game import Game
from .columns import decide_voters
from .documents import is_stored, stored_game
from .doubtful_rows import require_voters
from .headings import RULE
from .layout import OF_GAMES, Layout, layout_of, refuse_all_but, refuse_unused
from .members import labels_for, require_names
from .numbers import read_numbers
from .sources import COMMENT, FilePath, Percent, opened, table_in
from .table import TOTAL, Table, quoted, text_of

_NOTATION = re.compile(r"\s*[\[(](?P<quota>[^][:;]+)[:;](?P<weights>[^][]+)[])]\s*")


def read_voting(
    path: FilePath,
    quota: Any = None,
    *,
    share: Any = None,
    strict: bool = False,
    total: Any = None,
    rest: Any = None,
    **options: Any,
) -> Game:
    """Read a voting game from a table with a row for each voter, or from ``[39: 7, 7, 1]``.

    A row called Total is not read as a voter. A row that might be a total, the rule or a note
    raises an error.

    Parameters
    ----------
    quota, share, strict
        The rule, as in `cgt.games.weighted_voting`; by default, more than half of the weight.
        For rules that must all hold, give `quota` or `share` as a mapping from headings, in
        which ``"members"`` counts each voter once.
    total, rest
        For a list of only the largest holders, as in `cgt.games.weighted_voting`.
    **options
        ``layout=`` from `sniff`, and any fields of a `Layout`, such as ``weight=`` or ``name=``.

    Examples
    --------
    >>> read_voting("examples/eec_1958.csv", {"votes": 12, "members": 4})(["France", "Italy"])
    0.0
    """
    return voting_at(path, layout_of(**options), Rule(quota, share, strict, total, rest))[0]


class Rule(NamedTuple):
    """What it takes to win, as `read_voting` is told it."""

    quota: Any = None
    share: Any = None
    strict: bool = False
    total: Any = None
    rest: Any = None

    def by_heading(self) -> dict[str | None, dict[str, Any]]:
        """Sort quotas and shares by the heading of their column; None stands for the weights."""
        rules: dict[str | None, dict[str, Any]] = {}
        for option, setting in (("quota", self.quota), ("share", self.share)):
            by_heading = setting if isinstance(setting, Mapping) else {None: setting}
            for heading, needed in by_heading.items():
                if needed is not None:
                    rules.setdefault(heading, {})[option] = needed
        return rules

    def or_stated_in(self, content: Any) -> "Rule":
        """Return this rule if it has a quota or share; else a JSON document's, or a majority."""
        stated = popped_rule(content)
        if self.by_heading():
            return self
        strict = stated.pop("strict", False) is True or self.strict
        if unread := stated.keys() - {"quota", "share"}:
            raise GameError(f"{unread.pop()!r} seems to be the rule: give it with quota=")
        rule = self._replace(strict=strict, **stated)
        return rule if rule.by_heading() else rule._replace(quota="majority")

    @property
    def shared(self) -> dict[str, Any]:
        """The arguments of `weighted_voting` that go with every column."""
        return {"strict": self.strict, "total": self.total, "rest": self.rest}


def voting_at(path: FilePath, layout: Layout, rule: Rule) -> tuple[Game, Layout]:
    """Return the voting game in a file, and the layout that it was read by."""
    call = f"cgt.read_games(path, by={layout.by!r}, voters=True), with the same other options,"
    refuse_unused(layout, ["by"], "one game", f"{call} reads a game for each entry of that column")
    with nullcontext(path) if notation_in(path) else opened(path, layout) as content:
        if is_stored(content):
            if rule.by_heading() or rule.shared != Rule().shared:
                raise GameError(
                    "a stored game has its own rule: leave quota=, share= and total= out"
                )
            return stored_game(content, layout)
        if notation := notation_in(content):
            quota, listed = notation["quota"].strip(), notation["weights"].strip()
            refuse_all_but(layout, ["encoding", "players"], "a game written as [quota: weights]")
            if rule.by_heading():
                raise GameError(f"the quota is {quota} already: leave quota= and share= out")
            if re.search(r"\d \d", listed) and re.search(r"\d,\d", listed):
                raise GameError(f"in {quoted(listed)} a comma may be part of a number: use none")
            numbers = re.split(r"\s*,\s*|\s+", listed)
            return weighted_voting(numbers, quota, players=layout.players, **rule.shared), layout
        rule = rule.or_stated_in(content)
        return voting_in(*voters_in(content, layout, rule), rule)


def voters_in(content: Any, layout: Layout, rule: Rule) -> tuple[Table, Layout]:
    """Return the table of voters in an opened file."""
    is_matlab = isinstance(content, Path) and content.suffix.lower() == ".mat"
    unused = [name for name in OF_GAMES if not (name == "value" and is_matlab)]
    refuse_unused(layout, unused, "a list of voters, whose columns are weight= and name=")
    return table_in(content, layout, *rule.by_heading(), voters=True)


def voting_in(table: Table, layout: Layout, rule: Rule) -> tuple[Game, Layout]:
    """Return the game of a table of voters, and the layout that it was read by."""
    rules = rule.by_heading()
    counted = not any(c.lower() == "members" and table.is_numeric(c) for c in table.columns)
    weighed = [heading for heading in rules if not (heading == "members" and counted)]
    if (rule.total is not None or rule.rest is not None) and len(rules) > 1:
        raise GameError("total= and rest= go with one rule on one column of weights")
    table, layout = decide_voters(table, layout, *weighed)
    columns = {heading: table.named(heading or layout.weight) for heading in weighed}
    if layout.weight and table.named(layout.weight) not in columns.values():
        refuse_unused(layout, ["weight"], "rules that name other columns")
    if layout.name:
        refuse_unused(layout, ["players"], f"voters who are named under {quoted(layout.name)}")
    voters, games = _voters(table, layout), []
    players = labels_for(voters) if layout.name else layout.players
    for heading, needed in rules.items():
        weights = [Fraction(1)] * len(voters)
        if heading in columns:
            weights = _weights(table, columns[heading], voters, layout, rule.total)
        games.append(weighted_voting(weights, players=players, **needed, **rule.shared))
    return reduce(operator.and_, games), layout


def notation_in(content: Any) -> re.Match[str] | None:
    """Find a game written as ``[39: 7, 7, 1]`` in an opened file."""
    return _NOTATION.fullmatch(COMMENT.sub("", content)) if isinstance(content, str) else None


def popped_rule(content: Any) -> dict[str, Any]:
    """Take the entries that state the rule out of a JSON document."""
    keys = content if isinstance(content, dict) else ()
    scalars = [key for key in keys if not isinstance(content[key], list | dict)]
    return {k.lower(): content.pop(k) for k in scalars if k.lower() in (*RULE, "share", "strict")}


def _voters(table: Table, layout: Layout) -> dict[str, int]:
    """Return each voter's position in the table, by name."""
    cells = table.columns[table.named(layout.name)] if layout.name else range(len(table.rows))
    names = list(map(text_of, cells))
    require_names(table, names, layout)
    voters: dict[str, int] = {}
    for k, name in enumerate(names):
        if not name:
            raise GameError(f"{table.where(k)} has no name: give it one, or skip= the row")
        is_total = TOTAL.fullmatch(name) and table.rows[k] not in layout.keep
        if not is_total and any(map(TOTAL.fullmatch, re.findall(r"\w+", name))):
            table.require_kept(k, layout, f"({name}) may be a total, and no voter")
        if not is_total and voters.setdefault(name, k) != k:
            raise GameError(
                f"{quoted(name)} is listed twice, in {table.where(voters[name])} and "
                f"{table.where(k)}: keep one, or name the column of voters with name="
            )
    return voters


def _weights(
    table: Table, column: str, voters: dict[str, int], layout: Layout, stated: Any
) -> list[Fraction]:
    """Read the voters' weights, and check them against any total that the table or user states."""
    cells, rows = table.columns[column], list(voters.values())
    totals = [k for k in sorted({*range(len(cells))} - {*rows}) if text_of(cells[k])][-1:]
    signed = any(text_of(cell).endswith("%") for cell in cells)
    plain = np.array([text_of(c).removesuffix("%") for c in cells], object) if signed else cells
    part = replace(table, columns={column: plain}).take(rows + totals)
    floats, exact = read_numbers(part, column, layout)
    if floats.min(initial=0) < 0:
        raise GameError(f"{part.where(int(floats.argmin()))}: a weight cannot be negative")
    weights = as_fractions(floats if exact is None else exact)[: len(rows)].tolist()
    total, rounded = sum(weights), (floats % 1).any()
    if totals and rows and rows[0] < totals[0] < rows[-1]:
        table.require_kept(rows[-1], layout, f"lies below the total in {part.where(-1)}")
    whole = 100 if signed or re.search(r"%|per ?cent|\bpct", column, re.I) else 0
    if Percent in map(type, cells) or (total == 1 and not signed and stated is None):
        whole = 1
    everyone = total if stated is None else whole or as_fraction(stated)
    if totals and min(abs(floats[-1] - t) for t in (total, everyone)) > total / 100 * rounded:
        problem = f"gives a total of {floats[-1]:.12g}, but the voters have {float(total):.12g}"
        table.require_kept(totals[0], layout, problem)
    is_complete = whole and abs(total - whole) <= whole / 200
    if not (totals or is_complete):
        require_voters(table, voters, weights, layout)
    if whole and stated is not None:  # percentages are parts of the total, in any unit
        return [weight * as_fraction(stated) / whole for weight in weights]
    if whole and not is_complete:
        raise GameError(
            f"the percentages under {quoted(column)} sum to {float(100 * total / whole):.12g}, "
            "not 100: list the holders of the rest, or pass total=100 with rest=1 for holders of "
            "1% each. If it has no vote, drop the percent signs"
        )
    return weights
