"""``cgt solve``: solution concepts of a game in a file."""

import math
from argparse import Namespace
from inspect import signature
from typing import Any

import cgt

from ..base.deadline import Deadline
from ..base.errors import GameError, TimeLimitError
from ..io.reading import game_in
from ..io.sources import opened
from ..model.capabilities import ask
from ..model.game import Game
from ..model.text import show, show_number
from ..stability.least_core import LeastCore
from ..structures.optimal import OptimalStructure
from .arguments import CONCEPTS, DEFAULT_CONCEPTS
from .input import layout_given, what_was_read
from .output import Answer, check_destinations, deliver, picture

_STRUCTURE_SECONDS = 60


def run(options: Namespace) -> None:
    """Read the game, solve it and deliver the answer."""
    check_destinations(options)
    layout = layout_given(options)
    with opened(options.file, layout) as content:
        game, layout = game_in(content, layout)
    is_listed = (listing := ask(game.capabilities.listed)) is not None
    usual = [name for name in DEFAULT_CONCEPTS if name != "shapley" or not is_listed]
    if is_listed and (listing.coalitions.sizes == 1).sum() < game.n:
        usual = ["structure"]  # the others need what each player gets alone
    concepts = list(dict.fromkeys(options.concepts or usual))
    splits = is_listed and math.isinf(game(game.players))
    seconds = options.time_limit
    deadline = Deadline(None if seconds == math.inf else seconds)
    best = None
    if splits or "structure" in concepts:
        best = _proved_structure(game, _STRUCTURE_SECONDS if seconds is None else seconds)
    elif (
        seconds is not None
        and not options.report
        and not any(_takes(name, "time_limit") for name in concepts)
    ):
        raise GameError("none of these concepts searches: leave --time-limit out")
    concepts = [name for name in concepts if name != "structure"]
    total = game._grand_worth(options.exact)
    title = (
        f"A {game.kind} game of {game.n} player{'s' * (game.n > 1)}, "
        f"with {show_number(total)} to share."
    )
    answer = Answer(
        what_was_read(options.file, layout),
        title,
        game.players,
        {"kind": game.kind, "total": total},
    )
    if best is not None:
        _add_structure(answer, best)
    if splits:
        answer.notes.append(
            "The players cannot all join, so they share that total. If the core is empty, a "
            "block's shares need not add up to its own amount."
        )
    for name in concepts:
        if name == "core":
            _add_core(answer, game, options.exact)
        elif name == "least_core":
            _add_least_core(answer, _solved(name, game, options.exact, deadline))
        else:
            answer.record[name] = answer.columns[name] = list(
                _solved(name, game, options.exact, deadline)
            )
    if options.plot is not None:
        solutions = {name: answer.columns[name] for name in concepts if name != "core"}
        _draw(game, solutions, "core" in concepts, options.plot)
    if options.report is not None:
        named = [name for name in concepts if name in answer.columns] if options.concepts else []
        limit: dict[str, Any] = {} if seconds is None else {"time_limit": deadline.time_limit}
        shares = answer.columns[named[0]] if named else None
        cgt.report(game, options.report, allocation=shares, **limit)
    deliver(answer, options)


def _proved_structure(game: Game, seconds: float) -> OptimalStructure:
    best = cgt.optimal_structure(game, time_limit=None if seconds == math.inf else seconds)
    if not best.is_optimal:
        raise TimeLimitError(
            f"no structure was proved optimal in {seconds:g} s. The best one found comes to "
            f"{best.welfare:.10g}, and the bound is {best.bound:.10g}: raise --time-limit. To "
            "share an amount without a structure, give it in a row for all the players"
        )
    return best


def _add_structure(answer: Answer, best: OptimalStructure) -> None:
    numbers = {player: k for k, block in enumerate(best.structure, 1) for player in block}
    answer.columns["block"] = [numbers[player] for player in answer.players]
    answer.record["structure"] = best.structure
    answer.record["structure_total"] = answer.constants["structure_total"] = best.welfare
    total = show_number(best.welfare)
    answer.notes.append(f"structure: the players do best as {show(best.structure)}, with {total}.")


def _takes(name: str, option: str) -> bool:
    return option in signature(getattr(cgt, CONCEPTS[name])).parameters


def _solved(name: str, game: Game, exact: bool, deadline: Deadline) -> Any:
    """Compute a concept, and refuse an answer that the time limit cut short."""
    if exact and not _takes(name, "exact"):
        raise GameError(f"the {name} is found in floats only: leave --exact out")
    options: dict[str, Any] = {"exact": True} if exact else {}
    if _takes(name, "time_limit"):
        options["time_limit"] = deadline.time_limit
    result = getattr(cgt, CONCEPTS[name])(game, **options)
    if not getattr(result, "is_optimal", True):
        raise TimeLimitError(f"the {name} was not proved in time: raise --time-limit")
    return result


def _add_least_core(answer: Answer, result: LeastCore) -> None:
    answer.columns["least_core"] = list(result.allocation)
    answer.record["least_core"] = {"epsilon": result.epsilon, "allocation": list(result.allocation)}
    answer.constants["least_core_epsilon"] = result.epsilon
    epsilon = show_number(result.epsilon)
    answer.notes.append(f"least core: epsilon is {epsilon}; least_core is one point of it.")


def _add_core(answer: Answer, game: Game, exact: bool) -> None:
    core = cgt.core(game)
    proof = core.certificate
    if exact:  # floats would mistake a narrow failure for rounding
        least = cgt.least_core(game, exact=True)
        proof = least.certificate if least.epsilon > 0 else None
    answer.constants["core_is_empty"] = proof is not None
    if proof is not None:
        answer.record["core"] = {"is_empty": True, "certificate": proof.weights}
        answer.notes.append(
            f"core: empty. These coalitions, so weighted, cover each player once and come to "
            f"{show_number(proof.worth)}:\n  {show(proof.weights)}"
        )
        return
    lower, upper = map(list, core.bounds())
    answer.columns |= {"core_lower": lower, "core_upper": upper}
    answer.record["core"] = {"is_empty": False, "lower": lower, "upper": upper}
    rounded = " (as floats)" if exact else ""
    answer.notes.append(f"core: not empty; core_lower and core_upper bound each share{rounded}.")


def _draw(game: Game, solutions: dict[str, list[Any]], with_core: bool, path: str) -> None:
    in_a_simplex = game.n in (3, 4) and ask(game.capabilities.listed) is None
    named = {name.replace("_", " "): x for name, x in solutions.items()}
    named = dict(sorted(named.items(), key=lambda entry: entry[0] == "banzhaf"))
    with picture(path, 1 + in_a_simplex, max(5, 0.2 * min(game.n, 60))) as axes:
        cgt.plot.allocations(game, named, core_ranges=with_core, ax=axes[-1])
        if in_a_simplex:
            named.pop("banzhaf", None)  # not efficient; it came last, so the others' markers stay
            cgt.plot.core(game, named, ax=axes[0])
