"""Sums and multiples of games."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.errors import GameError
from ..base.numbers import as_float, as_fraction
from .capabilities import Capabilities, LazyProperties, ask
from .closed_forms import CONCEPTS
from .covariance import Image, common_types, filled_table
from .game import Game

Term = tuple[Fraction, Game]


class LinearCombination(Game):
    """The game that ``v + w``, ``v - w`` or ``3 * v`` builds. Players are matched by label.

    Examples
    --------
    >>> size = Game.from_function(len, "AB")
    >>> (3 * size - size)(["A", "B"])
    4.0
    """

    def __init__(self, terms: Sequence[tuple[Any, Game]]) -> None:
        first = terms[0][1]
        super().__init__(first.players, kind=first.kind)
        self._terms: list[Term] = []
        for factor, game in terms:
            as_float(factor, "a game's factor")
            if set(game.players) != set(self.players) or game.kind != self.kind:
                raise GameError(f"cannot add {first} and {game}: their players or kinds differ")
            inner = game._terms if isinstance(game, LinearCombination) else [(1, game)]
            self._terms += [(as_fraction(factor) * weight, term) for weight, term in inner]

    def evaluate(self, coalitions: Bools) -> Array:
        """Add up the terms' worths."""
        return self._sum(coalitions, exact=False)

    def evaluate_exact(self, coalitions: Bools) -> Array:
        """Add up the terms' unrounded worths."""
        return self._sum(coalitions, exact=True)

    def _sum(self, coalitions: Bools, exact: bool) -> Any:
        return sum(
            _number(factor, exact) * game.worths(coalitions[:, self._places(game)], exact=exact)
            for factor, game in self._terms
        )

    def _grand_worth(self, exact: bool = False) -> Any:
        if ask(self.capabilities.listed) is None:  # a term's best structure may not be best here
            return super()._grand_worth(exact)
        return sum(
            _number(factor, exact) * game._grand_worth(exact) for factor, game in self._terms
        )

    def _places(self, term: Game) -> list[int]:
        """Return the position here of each of a term's players."""
        return [self.players.positions[player] for player in term.players]

    def evaluate_all(self) -> Floats | None:
        """Add up the tables, if every term fills its own in one go."""
        total = np.zeros(1 << self.n)
        by_player = total.reshape((2,) * self.n).T
        for factor, game in self._terms:
            if (worths := filled_table(game)) is None:
                return None
            in_term_order = by_player.transpose(self._places(game))
            in_term_order += float(factor) * worths.reshape(by_player.shape).T
        return total

    @property
    def fills_table_fast(self) -> bool:
        """Whether every term does."""
        return all(game.fills_table_fast for _, game in self._terms)

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Pass on all that one term offers if the others are additive, or else what adds up."""
        parts = [self._image(term).capabilities(default) for term in self._terms]
        summed = replace(
            default,
            evaluate_all=default.evaluate_all if all(part.evaluate_all for part in parts) else None,
            closed_form=partial(_sum_of_closed_forms, parts),
            player_types=partial(_types_in_all, parts),
            properties=LazyProperties(partial(_holds_in_all, parts)),
            accuracy=sum(part.accuracy for part in parts),
        )
        varying = [k for k, part in enumerate(parts) if not _is_additive(part)] or [0]
        if len(varying) > 1:
            return self._with_bounds(summed, parts, varying)
        (k,) = varying
        image = self._image(self._terms[k], self._terms[:k] + self._terms[k + 1 :])
        return replace(image.capabilities(summed), accuracy=summed.accuracy)

    def _with_bounds(
        self, summed: Capabilities, parts: list[Capabilities], varying: list[int]
    ) -> Capabilities:
        """Offer the sum of the optimistic bounds, if each term that is not additive has some."""
        if not all(parts[k].optimistic_bounds for k in varying):
            reasons = [part.declined for part in parts if part.declined]
            return replace(summed, declined=next(iter(reasons), None))
        table_up_to = min(parts[k].table_up_to for k in varying)
        bounds = partial(self._sum_of_bounds, [part.optimistic_bounds for part in parts])
        return replace(summed, optimistic_bounds=bounds, table_up_to=table_up_to)

    def _sum_of_bounds(self, offers: list[Any], coalitions: Bools) -> tuple[Floats, Floats]:
        constants, slopes = np.zeros(len(coalitions)), np.zeros(coalitions.shape)
        cannot_form = np.zeros(len(coalitions), dtype=np.bool_)
        for offer, (factor, game) in zip(offers, self._terms, strict=True):
            if offer is None:  # an additive game is its own bound
                slopes += float(factor) * self._alone(game, False)
                continue
            own, own_slopes = offer(coalitions)
            if np.ndim(own) > 1:  # the terms' cases would multiply, so take what holds in all
                own, own_slopes = own[:, 0], own_slopes[:, 0]
            cannot_form |= self.sign * own == -np.inf
            constants += np.where(cannot_form, 0, own)
            slopes += own_slopes
        return np.where(cannot_form, -self.sign * np.inf, constants), slopes

    def _image(self, term: Term, additive: Sequence[Term] = ()) -> Image:
        shift = partial(self._alone, LinearCombination(additive)) if additive else None
        return Image(self, term[1], partial(_number, term[0]), shift)

    def _alone(self, game: Game, exact: bool) -> Array:
        return game._singleton_worths(exact)[np.argsort(self._places(game))]


def _number(factor: Fraction, exact: bool) -> Fraction | float:
    return factor if exact else float(factor)


def _is_additive(offered: Capabilities) -> bool:
    return "convex" in offered.properties and "concave" in offered.properties


def _holds_in_all(parts: list[Capabilities], name: str) -> bool:
    return name != "simple" and all(name in part.properties for part in parts)


def _types_in_all(parts: list[Capabilities]) -> Ints | None:
    types = [ask(part.player_types) for part in parts]
    return None if any(labels is None for labels in types) else common_types(types)


def _sum_of_closed_forms(parts: list[Capabilities], concept: str, **options: Any) -> Array | None:
    if concept not in CONCEPTS or not CONCEPTS[concept].additive:
        return None
    total: Any = 0
    for part in parts:
        if (payoffs := ask(part.closed_form, concept, **options)) is None:
            return None
        total = total + payoffs
    return total
