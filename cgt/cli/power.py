"""``cgt power``: power indices of a table of voters."""

from argparse import Namespace

import cgt

from ..base.errors import GameError
from ..io.layout import settle
from ..io.voters import Rule, voting_at
from ..model.text import show_number
from .input import layout_given, what_was_read
from .output import Answer, check_destinations, deliver, picture

_DEFAULT_INDICES = ["shapley_shubik", "banzhaf"]


def run(options: Namespace) -> None:
    """Read the voters, measure their power and deliver the answer."""
    check_destinations(options)
    layout = layout_given(options)
    quota, share = _by_heading(options.quota), _by_heading(options.share)
    if options.plot is not None and options.weight:  # the picture uses it, if no rule does
        layout = settle(layout.replace(weight=None), weight=options.weight)
    rule = Rule(quota, share, options.strict, options.total, options.rest)
    game, layout = voting_at(options.file, layout, rule)
    indices = None if options.indices == ["all"] else options.indices or _DEFAULT_INDICES
    table = cgt.power_table(game, indices=indices, exact=options.exact)
    columns = {str(name): table[name].tolist() for name in table}
    title = f"{game.n} voter{'s' * (game.n > 1)}."
    answer = Answer(
        what_was_read(options.file, layout), title, game.players, dict(columns), columns
    )
    if isinstance(game, cgt.games.WeightedVotingGame):
        answer.record["quota"] = game.quota
        total = options.total or show_number(sum(columns["weight"]))
        answer.title += f" A coalition needs {show_number(game.quota)} of {total} to win."
    elif rules := [*options.quota, *options.share]:
        answer.title += f" A coalition must meet every rule: {', '.join(rules)}."
    if table.attrs["omitted"]:
        answer.record["omitted"] = table.attrs["omitted"]
    answer.notes += [f"{name}: left out. {why}" for name, why in table.attrs["omitted"].items()]
    if options.plot is not None:
        weights = game.capabilities.voting_weights
        if weights is None:
            weights = cgt.read_voting(options.file, layout=layout).capabilities.voting_weights
        if weights is None:
            raise GameError("a stored rule has no single set of weights to draw: leave --plot out")
        named = {name.replace("_", " "): x for name, x in columns.items() if name != "weight"}
        with picture(options.plot, 1, 5.6) as (ax,):
            cgt.plot.power(game, named, weights=weights, ax=ax)
    deliver(answer, options)


def _by_heading(rules: list[str]) -> dict[str | None, str]:
    """Read ``12`` as a rule on the column of weights, and ``votes=12`` as one on that column."""
    parts = [rule.rpartition("=") for rule in rules]
    by_heading = {heading or None: needed for heading, _, needed in parts}
    if len(by_heading) < len(rules):
        raise GameError("a column has two rules: write each as HEADING=NUMBER")
    return by_heading
