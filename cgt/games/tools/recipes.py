"""A family's recipe as JSON data, and back: the name of its builder, and the arguments."""

import reprlib
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from ... import games
from ...base.errors import GameError
from ...base.numbers import as_fraction
from ...model.coalitions import in_order
from ...model.game import Game


def encoded(value: Any) -> Any:
    """Turn labels and a family's arguments into JSON data. An object's one key names its type."""
    if isinstance(value, np.ndarray | np.generic):
        return encoded(value.tolist())
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else {"float": str(value)}
    if isinstance(value, Fraction | Decimal):
        fraction = as_fraction(value)
        return fraction.numerator if fraction.denominator == 1 else {"fraction": str(fraction)}
    if isinstance(value, list | range):
        return [encoded(item) for item in value]
    if isinstance(value, tuple | set | frozenset):
        return {"tuple" if isinstance(value, tuple) else "set": encoded(in_order(value))}
    if hasattr(value, "items"):
        return {"mapping": [[encoded(key), encoded(item)] for key, item in value.items()]}
    if isinstance(value, Game) and value.capabilities.recipe:
        family, arguments = value.capabilities.recipe()
        return {"family": family, "arguments": {k: encoded(v) for k, v in arguments.items()}}
    if hasattr(value, "is_multigraph"):
        keys = {"keys": True} if value.is_multigraph() else {}
        nodes = [list(node) for node in value.nodes(data=True)]
        edges = [list(edge) for edge in value.edges(data=True, **keys)]
        return {"graph": encoded([value.is_directed(), value.is_multigraph(), nodes, edges])}
    raise GameError(f"JSON cannot hold {value!r}: use text, numbers or tuples as labels")


def _as_once_meant(family: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the changes that make a recipe from 0.3.0 build the game that was stored."""
    if family == "r_squared" and "y" not in arguments:  # the response came last
        return {"y": arguments["columns"][-1]}
    if family == "ownership":  # a company's own shares counted as unlisted ones
        held = arguments["holdings"].items()
        return {"holdings": {pair: share * (pair[0] != pair[1]) for pair, share in held}}
    return {}


def decoded(data: Any) -> Any:
    """Undo `encoded`. Nothing is called but the functions of `cgt.games`."""
    match data:
        case list():
            return [decoded(item) for item in data]
        case {"family": family, "arguments": dict(arguments)}:
            if family not in vars(games)["__all__"]:
                raise GameError(f"cgt.games has no family {reprlib.repr(family)}")
            arguments = {name: decoded(argument) for name, argument in arguments.items()}
            game = getattr(games, family)(**arguments | _as_once_meant(family, arguments))
            if not isinstance(game, Game):
                raise GameError(f"{family} is not a family of games")
            return game
        case {"float": text}:
            return float(text)
        case {"fraction": text}:
            return as_fraction(text)
        case {"tuple": list(items)}:
            return tuple(decoded(items))
        case {"set": list(items)}:
            return frozenset(decoded(items))
        case {"mapping": list(pairs)}:
            return dict(decoded(pairs))
        case {"graph": [directed, multiple, nodes, edges]}:
            import networkx as nx

            kinds = (nx.DiGraph, nx.MultiDiGraph) if directed else (nx.Graph, nx.MultiGraph)
            graph = kinds[bool(multiple)]()
            graph.add_nodes_from(map(tuple, decoded(nodes)))
            graph.add_edges_from(map(tuple, decoded(edges)))
            return graph
        case dict():
            raise GameError(f"the stored game is damaged near {reprlib.repr(list(data))}")
    return data
