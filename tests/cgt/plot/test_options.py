"""Each option of a picture changes it."""

import inspect

import networkx as nx
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import cgt

GAME = cgt.Game.from_vector([0, 0, 0, 4, 3, 2, 7], order="size")
TASKS = cgt.ocf.one_off_task_game([2, 1], [sum, lambda c: 2 * c[0]])
CASES = {
    "allocations": ([GAME], {"solutions": [1, 1, 5], "core_ranges": False}),
    "core": ([GAME], {"solutions": [1, 1, 5], "least_core": True}),
    "excesses": ([GAME], {"solutions": [1, 1, 5], "top": 2}),
    "overlapping_structure": (
        [TASKS],
        {"structure": cgt.ocf.Outcome([[1, 1]], [[1, 1]], [0]), "task_names": ["dig", "fill"]},
    ),
    "power": (
        [cgt.games.weighted_voting([3, 2, 1], 4)],
        {"indices": [1, 0, 0], "weights": [1] * 3},
    ),
    "structure": (
        [nx.path_graph(3), [[0, 1], [2]]],
        {"positions": {0: (0, 0), 1: (0, 1), 2: (1, 1)}},
    ),
}


@pytest.mark.parametrize("name", cgt.plot.__all__)
def test_no_option_is_ignored(name):
    draw, (arguments, options) = getattr(cgt.plot, name), CASES[name]

    def pixels(**option):
        canvas = FigureCanvasAgg(Figure(dpi=30))
        draw(*arguments, ax=canvas.figure.subplots(), **option)
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    assert list(inspect.signature(draw).parameters)[len(arguments) :] == [*options, "ax"]
    plain = pixels()
    assert [key for key in options if (pixels(**{key: options[key]}) == plain).all()] == []
