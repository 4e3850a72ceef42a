"""Labels that keep clear of each other, and of the lines and markers on their axis."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from ..base.arrays import Bools, Floats

# Lengths are in points. A box is a row of its centre and half its width and height.
_PADDING, _DOT_SPACING, _NEAR, _FARTHEST = 0.75, 4, 7, 400
# A place is the step from a point to its label, and the side of that step's end that the label is
# on. Labels stand beside their points if they can, and else climb above them like a staircase.
# Next they try further to the side or below, and last a staircase to the left.
_BESIDE = [(1, 0), (-1, 0), (1, -1), (0, -1), (-1, -1)]
_PLACES = np.array(
    [(_NEAR * x, _NEAR * y, x, y) for x, y in _BESIDE]
    + [(0, height, 1, 0) for height in range(_NEAR, _FARTHEST, 2)]
    + [(step * x, step * y, x, y) for step in range(_NEAR, _FARTHEST, _NEAR) for x, y in _BESIDE]
    + [(0, height, -1, 0) for height in range(_NEAR, _FARTHEST, 2)]
)
_STEPS, _SIDES = _PLACES[:, :2], _PLACES[:, 2:]


class Labels(LineCollection):
    """The lines that lead from points to their labels.

    A text has a fixed size while its axis may shrink, so the labels are placed anew each time
    that the figure is drawn. Each takes the first free place, in turn, and is hidden if there
    is none.
    """

    def __init__(self, ax: Axes, labels: Iterable[tuple[str, Floats]], *, inside: bool) -> None:
        super().__init__([], colors="0.7", linewidths=0.5, transform=IdentityTransform(), zorder=1)
        self._ax, self._inside, self._fixed_texts = ax, inside, list(ax.texts)
        self._texts = [_annotation(ax, text, point) for text, point in labels]
        for text in self._texts:
            text.set_in_layout(not inside)
        self.set(in_layout=False, clip_on=False)
        ax.add_collection(self, autolim=False)
        self._place(None)

    def draw(self, renderer: RendererBase) -> None:
        """Place the labels, which are drawn later, and draw the lines to them."""
        self._place(renderer)
        super().draw(renderer)

    def _place(self, renderer: RendererBase | None) -> None:
        ax, pixels = self._ax, self._ax.figure.dpi / 72
        frame = _box(ax.bbox.get_points() / pixels)
        fixed = [text.get_window_extent(renderer).get_points() for text in self._fixed_texts]
        boxes = np.reshape([_box(corners / pixels) for corners in fixed], (-1, 4))
        marks, leaders = _marks(ax, pixels), []
        for text in self._texts:
            text.set_visible(True)
            half = _box(text.get_window_extent(renderer).get_points() / pixels)[2:] + _PADDING
            point = ax.transData.transform(text.xy) / pixels
            centres = point + _STEPS + _SIDES * half
            free = ~_overlap(centres, half, np.vstack([boxes, marks]))
            if self._inside:
                free &= (np.abs(centres - frame[:2]) + half <= frame[2:]).all(axis=1)
            for k in np.flatnonzero(free):
                leader = _dots(point, point + _STEPS[k])
                if not _overlap(leader[:, :2], 0, boxes).any():
                    text.xyann = tuple(centres[k] - point)
                    boxes = np.vstack([boxes, np.append(centres[k], half)])
                    marks = np.vstack([marks, leader])
                    leaders.append(pixels * leader[[0, -1], :2])
                    break
            else:
                text.set_visible(False)
        self.set_segments(leaders)


def _annotation(ax: Axes, text: str, point: Floats) -> Annotation:
    return ax.annotate(
        text,
        tuple(point),
        xytext=(0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize="small",
        parse_math=False,
        annotation_clip=False,
    )


def _box(corners: Floats) -> Floats:
    return np.append(corners.mean(axis=0), np.ptp(corners, axis=0) / 2)


def _dots(start: Floats, end: Floats) -> Floats:
    """Return boxes of no size along a line."""
    count = int(min(2 + np.hypot(*(end - start)) / _DOT_SPACING, 500))
    return np.pad(np.linspace(start, end, count), [(0, 0), (0, 2)])


def _marks(ax: Axes, pixels: float) -> Floats:
    """Return boxes that cover the axis's markers and lines."""
    boxes = [np.empty((0, 4))]
    for line in ax.lines:
        points = line.get_transform().transform(line.get_xydata()) / pixels
        if line.get_linestyle() == "None":
            radius = line.get_markersize() / 2
            boxes.append(
                np.pad(np.unique(points.round(), axis=0), [(0, 0), (0, 2)], constant_values=radius)
            )
        else:
            boxes += [_dots(start, end) for start, end in pairwise(points)]
    return np.vstack(boxes)


def _overlap(centres: Floats, half: Floats | float, boxes: Floats) -> Bools:
    """Say which of some boxes of one size meet any of `boxes`."""
    reach = boxes[:, 2:] + half
    across, up = (np.abs(centres[:, k, None] - boxes[:, k]) < reach[:, k] for k in (0, 1))
    return np.asarray((across & up).any(axis=1))
