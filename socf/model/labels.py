"""Matching the labels of pandas objects to a scenario's types, tasks, agents and terms."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cgt import GameError, Players

from .. import checks

Names = Iterable[Hashable]


def is_labelled(value: object) -> bool:
    """Tell whether `value` is a pandas Series or DataFrame."""
    return hasattr(value, "axes")


def names(option: str, given: Names | None, count: int, *inputs: Any) -> Players:
    """Return the names `given`, or else the index of the first labelled input, or 0, 1, 2..."""
    if given is None:
        given = next((value.axes[0] for value in inputs if is_labelled(value)), range(count))
    if not count:
        raise GameError(f"The scenario needs {option.removesuffix('_names')}s, and has none.")
    try:
        result = Players(given)
    except GameError as error:
        raise GameError(f"The {option} must be distinct labels: {error}.") from None
    if len(result) != count:
        raise GameError(f"There are {len(result)} {option}, and {count} are needed.")
    return result


def term_of(label: Hashable, types: Players) -> tuple[int, ...]:
    """Return the sorted type numbers of a label such as ``("a", "b")`` or ``"a+b"``."""
    parts = label if isinstance(label, tuple | frozenset) else str(label).split("+")
    numbers = {str(name).strip(): number for number, name in enumerate(types)}
    try:
        return tuple(sorted(numbers[str(part).strip()] for part in parts))
    except KeyError:
        raise GameError(
            f"The label {label!r} does not name a pair or a triple of the types {list(types)}. "
            f"Write it as ({types[0]!r}, {types[1]!r}) or '{types[0]}+{types[1]}'. "
            "Scenario.from_frames takes types by name."
        ) from None


class Terms:
    """An axis that runs over pairs or triples of types, whose labels list the types."""

    def __init__(self, terms: Sequence[Sequence[int]], types: Players) -> None:
        self.terms, self.types = terms, types

    def __len__(self) -> int:
        return len(self.terms)

    def __iter__(self) -> Iterator[str]:
        return (self._text(sorted(term)) for term in self.terms)

    def _text(self, term: Sequence[int]) -> str:
        return "+".join(str(self.types[kind]) for kind in term)

    def read(self, label: Hashable) -> str:
        """Return a label as text, with its types in order."""
        return self._text(term_of(label, self.types))


def checked(name: str, value: Any, *axes: Players | Terms, **limits: Any) -> np.ndarray:
    """Return `value` in the scenario's order, as a read-only array with an entry for each label."""
    return checks.array(name, aligned(name, value, *axes), tuple(map(len, axes)), **limits)


def aligned(name: str, value: Any, *axes: Players | Terms) -> Any:
    """Put a pandas object in the scenario's order, by its labels. Other input is left as it is.

    An axis with pandas' default labels 0, 1, 2... is read by position, unless those are the names.
    """
    if not is_labelled(value) or len(value.axes) != len(axes):
        return value
    for number, axis in enumerate(axes):
        found, wanted = list(value.axes[number]), list(axis)
        if found == list(range(len(found))) and set(map(str, found)) != set(map(str, wanted)):
            continue
        if isinstance(axis, Terms):
            found = list(map(axis.read, found))
        else:  # a file's headings are text, even when its row labels are read as numbers
            by_text = {str(label): label for label in wanted}
            found = [x if x in axis.positions else by_text.get(str(x), x) for x in found]
        value = value.take(_positions(name, found, wanted), axis=number)
    return value


def _positions(name: str, found: list[Hashable], wanted: Sequence[Hashable]) -> list[int]:
    positions = {label: place for place, label in enumerate(found)}
    known = set(wanted)
    if unknown := [label for label in found if label not in known]:
        raise GameError(
            f"{name} has the label {unknown[0]!r}, which is not among {list(wanted)!r:.200}. "
            "Use the same labels in every table, and Scenario.from_frames for types with names."
        )
    if missing := [label for label in wanted if label not in positions]:
        raise GameError(f"{name} has no entry for {missing[0]!r}. Add one.")
    if twice := [label for place, label in enumerate(found) if positions[label] != place]:
        raise GameError(f"{name} lists {twice[0]!r} twice. Keep one.")
    return [positions[label] for label in wanted]
