"""Reading games from files and data frames: the layout is decided first, and then followed."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from ..base.arrays import Ints
from ..base.bitmasks import BATCH_HEIGHT
from ..base.errors import GameError
from ..engine.partitions.blocks import CoalitionList
from ..model.coalitions import Order, Player, show_coalition
from ..model.game import Game, Kind
from ..model.listed import game_from_list
from ..model.observed import ObservedGame
from ..model.players import Players
from ..model.table import table_from_list
from ..model.worths import require_signed
from .columns import decide_coalitions, decide_voters, decide_worths
from .documents import is_stored, stored_game
from .headings import kind_of, subject_of, words_of
from .layout import OF_GAMES, Layout, given_among, layout_of, refuse_unused
from .members import INTEGER, labels_for, members_in
from .numbers import read_worths
from .sources import FilePath, opened, table_in
from .table import TOTAL, Table, quoted, text_of
from .voters import Rule, notation_in, popped_rule, voters_in, voting_in


def read_game(
    path: FilePath,
    *,
    players: int | Iterable[Player] | None = None,
    kind: Kind | None = None,
    order: Order | None = None,
    default: Any = None,
    missing: Literal["infeasible", "unknown"] | None = None,
    **options: Any,
) -> Game:
    """Read a game from delimited text, or from a ``.xlsx``, ``.json`` or ``.mat`` file.

    The file holds a column of coalitions (``A|B``, ``{1, 2}``, ``AB``, ...) and one of worths; or
    a 0/1 column for each player and one of worths; or a bare vector; or what `write_game` wrote.
    If a file can be read in two ways, the error names the row, and the option that decides it.

    Parameters
    ----------
    players
        The labels, in the order wanted. Any other name in the file is then an error.
    kind, order
        ``"profit"`` or ``"cost"``, if the heading does not say; and the order of a bare vector.
    default
        The worth of coalitions that are not listed. Without `players`, the grand one must be.
    missing
        ``"infeasible"`` if those coalitions cannot form, which gives a `cgt.games.listed` game.
        ``"unknown"`` if they were not evaluated, which gives a `cgt.games.observed` game.
    **options
        ``layout=`` from `sniff`, and any fields of a `Layout`, such as ``value=`` or ``sheet=``.

    See Also
    --------
    sniff : Shows how a file would be read.
    write_game : Writes a file that reads back exactly.

    Examples
    --------
    >>> import cgt
    >>> game = read_game(cgt.datasets.path("skane"))
    >>> game.players, game.kind, game(["A", "H"])
    (('A', 'H', 'K', 'L', 'M', 'T'), 'cost', 34.69)
    """
    options |= {"default": default, "missing": missing}
    layout = layout_of(players=players, kind=kind, order=order, **options)
    with opened(path, layout) as content:
        return game_in(content, layout)[0]


def read_games(
    path: FilePath, *, by: str, voters: bool | None = None, **options: Any
) -> dict[Any, Game]:
    r"""Read a table of several games, told apart by the column headed `by`.

    The options are those of `read_game`, or for a list of voters those of `read_voting`. The
    options and the headings show which it is, unless `voters` says so. The keys are the entries of
    the column, in order of appearance: integers if they all are, and otherwise text.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "years.csv")
    ...     _ = path.write_text("year,coalition,value\n2020,A|B,5\n2021,A|B,7")
    ...     games = read_games(path, by="year", default=0)
    >>> {year: game(["A", "B"]) for year, game in games.items()}
    {2020: 5.0, 2021: 7.0}
    """
    rule = Rule(**{name: options.pop(name) for name in Rule._fields if name in options})
    layout = layout_of(by=by, **options)
    with opened(path, layout) as content:
        if voters is False and rule != Rule():
            raise GameError("a rule such as quota= goes with a list of voters: leave voters= out")
        voters = (rule != Rule() or _lists_voters(content, layout)) if voters is None else voters
        if voters:
            rule = rule.or_stated_in(content)
            table, layout = voters_in(content, layout, rule)
        else:
            table, layout = decide_worths(*table_in(content, layout))
        groups: dict[str, list[int]] = {}
        for position, cell in enumerate(table.columns[table.named(by)]):
            groups.setdefault(text_of(cell), []).append(position)
        if "" in groups:
            raise GameError(f"{table.where(groups[''][0])} has nothing under {by!r}")
        # Nothing would miss a voter whose entry has a slip, such as n/a among years.
        odd = [key for key in groups if not INTEGER.fullmatch(key)]
        for entry in odd if voters and 2 * len(odd) < len(groups) else ():
            problem = f"has {quoted(entry)} under {by!r}, where the others have numbers"
            table.require_kept(groups[entry][0], layout, problem)
        games = {}
        for key, part in zip(labels_for(groups), map(table.take, groups.values()), strict=True):
            try:
                if voters:
                    games[key] = voting_in(part, layout, rule)[0]
                else:
                    games[key] = _game(*decide_coalitions(part, layout))
            except GameError as error:
                raise type(error)(f"{by} {key}: {error}") from None
        return games


def sniff(path: FilePath, *, voters: bool | None = None, **options: Any) -> Layout:
    """Return the layout by which `read_game` or `read_voting` would read a file.

    Print it, change it with `Layout.replace`, and pass it to the reader as ``layout=``. `options`
    fix some fields beforehand, and `voters` says whether the file lists voters.

    Examples
    --------
    >>> import cgt
    >>> sniff(cgt.datasets.path("eec_1958"))
    Layout(separator=',', header=1, weight='votes', name='country')
    """
    layout = layout_of(**options)
    with opened(path, layout) as content:
        if is_stored(content):
            return stored_game(content, layout)[1]
        if notation_in(content):
            return layout
        if popped_rule(content) or (_lists_voters(content, layout) if voters is None else voters):
            return decide_voters(*voters_in(content, layout, Rule()), None)[1]
        table, layout = decide_worths(*table_in(content, layout))
        return layout if layout.by else decide_coalitions(table, layout)[1]


def _lists_voters(content: Any, layout: Layout) -> bool:
    """Go by the options, then by the headings, and then by whether no name is part of another."""
    if layout.weight or layout.name or layout.value or given_among(layout, OF_GAMES):
        return bool(layout.weight or layout.name)
    table = table_in(content, layout)[0]
    keys = content if isinstance(content, dict) else table.columns
    words, worths = words_of(" ".join(keys)), subject_of(layout).numbers
    if words & (worths | subject_of(layout, voters=True).numbers):
        return not words & worths
    names = [{t for t in table.sample(c) if any(map(str.isalpha, t))} for c in table.columns]
    nested = any(a in b for texts in names for a in texts for b in texts - {a})
    return max(map(len, names)) > 1 and not nested


def game_from_frame(frame: Any, **options: Any) -> Game:
    """Do the work of `Game.from_frame`."""
    import pandas as pd

    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise GameError(f"expected a pandas DataFrame, not {type(frame).__name__}")
    return game_in(frame, layout_of(**options))[0]


def game_in(content: Any, layout: Layout) -> tuple[Game, Layout]:
    """Return the game in an opened file or a data frame, and the layout that it was read by."""
    advice = f"cgt.read_games(path, by={layout.by!r}) reads a game for each entry of that column"
    refuse_unused(layout, ["by"], "one game", advice)
    if is_stored(content):
        return stored_game(content, layout)
    table, layout = decide_coalitions(*decide_worths(*table_in(content, layout)))
    return _game(table, layout), layout


def _game(table: Table, layout: Layout) -> Game:
    """Read the coalitions and their worths as the layout says, and only then fill a table."""
    column, kind = table.named(layout.value), layout.kind
    floats, exact = read_worths(table, column, layout)
    if kind is None:
        blamed = kind_of(table.headings[column], notes="") is not None
        title = f", and {quoted(table.notes)} may mean a cost game" if blamed else ""
        raise GameError(
            f"{quoted(column)} does not say whether these are profits or costs{title}: "
            "head them 'profit' or 'cost', or say which with kind="
        )
    require_signed(floats, kind, lambda k: f"the number in {table.where(k)}")
    if layout.coalition is None:
        refuse_unused(layout, ["joined_by", "default", "missing"], "a bare vector of worths")
        if layout.order is None:
            raise GameError(
                "these worths have no coalitions beside them, so give their order with order=: "
                "bitmask (1, 2, 12, 3, ...), size (1, 2, 3, 12, ...) or dictionary (1, 12, ...)"
            )
        worths = floats if exact is None else np.where(np.isinf(floats), floats, exact)
        return Game.from_vector(worths, order=layout.order, players=layout.players, kind=kind)
    players, masks = members_in(table, layout)
    if empty := np.flatnonzero((masks == 0) & (floats != 0)).tolist():
        raise GameError(
            f"{table.where(empty[0])}: the empty coalition is worth {floats[empty[0]]:g}, not 0: "
            "name its members, subtract that from every worth, or skip= the row if it is a total"
        )
    if layout.missing:
        positions: Any = map(Players(len(players)).members, masks)
        listed = CoalitionList.of(positions, len(players))
        for k in np.flatnonzero(listed.sizes == 1).tolist() if layout.players is None else ():
            if TOTAL.fullmatch(str(players[listed.members[listed.starts[k]]])):
                table.require_kept(k, layout, "may be a total, and no player")
        if layout.missing == "unknown":
            rows = np.concatenate(list(listed.batches(BATCH_HEIGHT)))
            return ObservedGame(players, rows, (floats, exact), kind, table.where)
        return game_from_list(players, listed, (floats, exact), kind, table.where)
    if layout.players is None and masks.max() < (1 << len(players)) - 1:
        _refuse_a_stray_name(table, players, masks, layout)
    return table_from_list(players, masks, (floats, exact), kind, layout.default, table.where)


def _refuse_a_stray_name(table: Table, players: Players, masks: Ints, layout: Layout) -> None:
    """With no grand coalition to vouch for the names, refuse the rarest if it may be a slip."""
    counts = [np.count_nonzero(masks >> i & 1) for i in range(len(players))]
    rarest = min(reversed(range(len(players))), key=counts.__getitem__)
    row, name = int(np.argmax(masks >> rarest & 1)), str(players[rarest])
    if layout.default is not None or 0 < 2 * counts[rarest] <= max(counts):
        raise GameError(
            f"the grand coalition {show_coalition(players)} is missing. If the coalitions that are "
            'not listed cannot form, say missing="infeasible". If they are worth a default=, give '
            f"players= too. Or a name is wrong: {table.where(row)} names {quoted(name)}, which is "
            f"the rarest. If that row is a total, say skip={[*layout.skip, int(table.rows[row])]}"
        )
