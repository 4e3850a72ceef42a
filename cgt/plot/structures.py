"""A coalition structure, drawn on the graph of its players."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..base.arrays import Floats, Ints
from ..base.errors import GameError
from ..model.coalitions import Player
from ..model.game import Game
from ..structures.partitions import block_numbers, positions_by_block
from ..transforms.communication import Link, links_of
from .canvas import GUIDE, MAX_NAMES, axis_or_new

_MAX_SPACED_PLAYERS = 400  # the Kamada-Kawai layout looks at every pair


def structure(
    graph: Any,
    blocks: Any,
    *,
    positions: Mapping[Player, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a partition of a graph's nodes, with a colour for each block.

    Links inside a block have its colour, and links between blocks are thin and grey. A player
    who stays alone is white. Up to 60 players are named.

    Parameters
    ----------
    graph
        An undirected NetworkX graph whose nodes are the players.
    blocks
        A partition of the nodes, or a result that holds one, as from `cgt.optimal_structure`.
    positions
        Each player's two coordinates. By default, links within a block are drawn shorter.

    Examples
    --------
    >>> import cgt, networkx as nx
    >>> ax = cgt.plot.structure(nx.path_graph(5), [[0, 1], [2, 3], [4]])
    >>> ax.get_title()
    '5 players in 3 blocks'
    """
    if not hasattr(graph, "is_directed"):
        raise GameError(f"graph must be a NetworkX graph, not {type(graph).__name__}")
    game = Game(list(graph))
    listed = positions_by_block(game, getattr(blocks, "structure", blocks), "the structure")
    block_of = block_numbers(listed, game.n)
    links = links_of(game, graph)
    points = _layout(links, block_of) if positions is None else _given(game, positions)
    colours = _colours(listed, points)[block_of]

    ax = axis_or_new(ax, (6.5, 5.5))
    ends = np.array(links, dtype=np.int64).reshape(-1, 2)
    inside = block_of[ends[:, 0]] == block_of[ends[:, 1]]
    ax.add_collection(LineCollection(list(points[ends[~inside]]), colors=GUIDE, lw=0.5, alpha=0.6))
    within = ends[inside]
    ax.add_collection(LineCollection(list(points[within]), colors=colours[within[:, 0]], lw=2.2))
    area = min(300, 14_000 / game.n)
    ax.scatter(
        points[:, 0], points[:, 1], s=area, c=colours, edgecolors="0.25", linewidths=0.6, zorder=3
    )
    if game.n <= MAX_NAMES:
        for player, (x, y) in zip(game.players, points, strict=True):
            ax.text(x, y, str(player), ha="center", va="center", size=8, parse_math=False)
    players, count = f"{game.n:,} player{'s' * (game.n > 1)}", len(listed)
    ax.set_title(f"{players} in {count:,} block{'s' * (count > 1)}")
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return ax


def _layout(links: list[Link], block_of: Ints) -> Floats:
    import networkx as nx

    n, graph = len(block_of), nx.empty_graph(len(block_of))
    graph.add_weighted_edges_from((i, j, 1 + (block_of[i] != block_of[j])) for i, j in links)
    if n > _MAX_SPACED_PLAYERS:
        return np.array(list(nx.spring_layout(graph, weight=None, seed=0).values()))
    # Short paths count for most, and players whom no path joins stand a little farther apart.
    steps = nx.floyd_warshall_numpy(graph)
    apart = np.minimum(steps, steps[np.isfinite(steps)].max() / 2 + 4) ** 0.75
    distances = {i: dict(enumerate(row)) for i, row in enumerate(apart)}
    return np.array(list(nx.kamada_kawai_layout(graph, dist=distances).values()))


def _given(game: Game, positions: Mapping[Player, Any]) -> Floats:
    try:
        return np.array([positions[p] for p in game.players], dtype=float).reshape(game.n, 2)
    except (LookupError, TypeError, ValueError):
        raise GameError("positions must map every player to two coordinates") from None


def _colours(blocks: list[list[int]], points: Floats) -> Floats:
    """Give each block the colour whose nearest other block is farthest away, as colours repeat."""
    palette = 0.35 + 0.65 * colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9])  # light, and no grey
    centres = np.array([points[members].mean(axis=0) for members in blocks])
    colours, nearest = np.ones((len(blocks), 4)), np.full((len(palette), len(blocks)), np.inf)
    for k in np.flatnonzero([len(members) > 1 for members in blocks]):
        choice = nearest[:, k].argmax()
        colours[k] = palette[choice]
        nearest[choice] = np.minimum(nearest[choice], np.hypot(*(centres - centres[k]).T))
    return colours
