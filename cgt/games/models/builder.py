"""Calling a user's function for a coalition's model, and saying what is wrong with it."""

import multiprocessing
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from threading import RLock
from typing import Any

import numpy as np

from ...base.arrays import Bools
from ...base.checks import require_choice
from ...base.errors import GameError
from ...engine.partitions.blocks import CoalitionList
from ...model.coalitions import labels_of, show_coalition
from ...model.game import Kind
from ...model.players import Players
from ...sweeps.fingerprints import Reach
from .exports import read_model
from .stated import StatedModel

Build = Callable[[tuple[Any, ...]], object]

_BUILDING = RLock()  # a user's function may write the same file each time
_MOST_LISTS, _LONGEST_LIST = 20_000, 1000  # in the code and the data of `build`, the nearest first
_FOR_A_PROFIT = (
    "To maximise, write an LP file or an OBJSENSE section, as PuLP's with_objsense=True and "
    "JuMP's print_objsense=true do"
)


class Builder:
    """A user's `build`, with the model of all the players, `whole`, and the game's `kind`."""

    def __init__(self, build: Build, players: Players, kind: Kind | None) -> None:
        if not callable(build):
            raise GameError(
                f"from_model takes a function build(members), not {type(build).__name__}"
            )
        if kind is not None:
            require_choice("kind", kind, ("profit", "cost"))
        self._build, self.players = build, players
        whole = self._read(np.ones(len(players), dtype=np.bool_))
        names = [None if label is None else str(label) for label in whole.labels]
        self.whole = replace(whole, labels=np.array(names, dtype=object))  # frees the tool's rows
        kind = kind or whole.kind or self._read(np.arange(len(players)) == 0).kind
        if kind is None:
            raise GameError(
                'the MPS file does not state its sense. To minimise, pass kind="cost". '
                + _FOR_A_PROFIT
            )
        self.kind: Kind = kind
        self.require_unchanged()

    def name(self, coalition: Bools) -> str:
        """Name a coalition's model."""
        return f"the model of {show_coalition(self.players.decode(coalition))}"

    def _read(self, coalition: Bools) -> StatedModel:
        (members,) = labels_of(coalition[None], self.players)
        with _BUILDING:
            try:
                model = self._build(members)
            except Exception as error:
                raise GameError(f"build raised {error!r} on {show_coalition(members)}") from error
            if isinstance(model, str | os.PathLike):
                self._require_own_file(os.path.abspath(model), coalition)
            try:
                return read_model(model)
            except Exception as error:
                cause = error if isinstance(error, GameError) else repr(error)
                raise GameError(f"{self.name(coalition)} cannot be read: {cause}") from error

    @cached_property
    def _writers(self) -> dict[str, int]:
        """The file of the model of all the players, with the process that first wrote it."""
        return {}

    def _require_own_file(self, path: str, coalition: Bools) -> None:
        if coalition.all():
            self._writers.setdefault(path, os.getpid())
        elif (
            self._writers.get(path, os.getpid()) != os.getpid() and multiprocessing.parent_process()
        ):
            raise GameError(
                f"worker processes would overwrite one another's {path!r}: put os.getpid() in the "
                "file's name, or leave n_jobs= out"
            )

    def __call__(self, coalition: Bools) -> StatedModel:
        """Return a coalition's model."""
        model = self._read(coalition)
        if model.kind is None and model.variables and self.kind == "profit":
            raise GameError(
                "the MPS file does not state its sense, and some tools then write a profit with "
                f"its sign turned. {_FOR_A_PROFIT}"
            )
        if model.kind not in (None, self.kind):
            sense = "minimises" if model.kind == "cost" else "maximises"
            raise GameError(
                f"{self.name(coalition)} {sense} its objective, but this is a {self.kind} game: "
                "give every model one sense, and leave kind= out"
            )
        return model

    def named_coalitions(self, most: int) -> Bools:
        """Return coalitions that the code or the data of `build` list, and their complements.

        A rule for particular coalitions, which no random sample would meet, mostly names them.
        """
        positions, shares = self.players.positions, dict[frozenset[int], float]()
        for listed in islice(_lists_in(Reach().pieces(self._build)), _MOST_LISTS):
            named = frozenset(positions[part] for part in listed if part in positions)
            if 1 < len(named) < len(positions):
                shares[named] = max(shares.get(named, 0), len(named) / len(listed))
        likeliest = sorted(shares, key=lambda named: (-shares[named], -len(named)))[:most]
        rows = CoalitionList.of(map(list, likeliest), len(positions)).rows()
        return np.vstack([rows, ~rows[: most // 4]])

    def require_unchanged(self) -> None:
        """Build the model of all the players again, and refuse if it has changed."""
        if not self.whole.equals(self(np.ones(len(self.players), dtype=np.bool_))):
            raise GameError(
                "build has returned two different models for all the players, so they have no one "
                "worth. Make a new model in each call, from data that does not change, with no "
                "random numbers or names"
            )


def _lists_in(pieces: Iterable[Any]) -> Iterator[Sequence[Any]]:
    """Yield what each piece, and each text in it, lists: "A+B" and "AB" list A and B."""
    for piece in pieces:
        if isinstance(piece, str):
            words = re.findall(r"\w+", piece[:_LONGEST_LIST])
            yield words if len(words) > 1 else piece[:_LONGEST_LIST]
        else:
            yield (listed := piece[:_LONGEST_LIST] if isinstance(piece, list | tuple) else ())
            yield from _lists_in(part for part in listed if isinstance(part, str))
