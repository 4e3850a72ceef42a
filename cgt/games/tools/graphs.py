"""Reading NetworkX graphs."""

from typing import Any

import networkx as nx

from ...base.errors import GameError


def require_graph(graph: Any, *, directed_too: bool = False) -> None:
    """Refuse anything but a NetworkX graph, and a directed one unless that is allowed."""
    if not isinstance(graph, nx.Graph):
        raise GameError(f"expected a NetworkX graph, not {type(graph).__name__}")
    if graph.is_directed() and not directed_too:
        raise GameError("this game needs an undirected graph: see graph.to_undirected()")


def weighted_edges(graph: Any, attribute: str | None) -> list[tuple[Any, Any, Any]]:
    """List the edges as (one end, the other, amount).

    Every amount is 1 if `attribute` is None, or if no edge has any attribute.

    Examples
    --------
    >>> weighted_edges(nx.path_graph(3), "weight")
    [(0, 1, 1), (1, 2, 1)]
    """
    edges = list(graph.edges(data=True))
    if attribute is None or not any(data for *_, data in edges):
        return [(u, v, 1) for u, v, _ in edges]
    for u, v, data in edges:
        if attribute not in data:
            raise GameError(
                f"edge {(u, v)!r} has no attribute {attribute!r}: set it, name another "
                "attribute, or pass None to count every edge as 1"
            )
        if not isinstance(data[attribute], str) and hasattr(data[attribute], "__len__"):
            raise GameError(f"the {attribute} of edge {(u, v)!r} must be one number")
    return [(u, v, data[attribute]) for u, v, data in edges]


def edge_name(edges: list[tuple[Any, Any, Any]], noun: str) -> Any:
    """Return the function that names an edge's amount in an error."""
    return lambda k: f"the {noun} of edge {edges[k][:2]!r}"
