"""Building learners and beliefs from their names. A class is imported only when it is needed."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from cgt import GameError
from cgt.base import require_choice, require_count

from ..beliefs.base import Belief, FrozenBelief, Oracle
from ..beliefs.hidden import HiddenTypes
from ..beliefs.private import PrivateBeliefs
from ..learners.base import Learner
from ..learners.by_type import LearnersByType
from ..model.scenario import Scenario
from .lost_state import keep_untrained_copies

Built = TypeVar("Built", Learner, Belief)
ByType = Mapping[Any, str | Learner] | Sequence[str | Learner]

LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "random": ("RandomLearner", {}),
    "flat-q": ("FlatQ", {}),
    "flat-q-zero": ("FlatQ", {"initial": 0.0}),
    "flat-dqn": ("FlatDQN", {}),
    "sparse-dqn": ("SparseDQN", {}),
    "q": ("QLearner", {}),
    "dqn": ("DQN", {}),
    "double-dqn": ("DQN", {"double": True}),
    "bootstrapped-dqn": ("BootstrappedDQN", {}),
    "planner": ("Planner", {}),
    "lookahead": ("Lookahead", {}),
    "form": ("TransferPlanner", {}),
    "form-random": ("TransferPlanner", {"greedy": False}),
}
BELIEFS: dict[str, tuple[str, dict[str, Any]]] = {
    "none": ("NoBelief", {}),
    "frozen": ("FrozenBelief", {}),
    "simple": ("SimpleBelief", {}),
    "lms": ("LeastMeanSquares", {}),
    "bayes": ("Bayes", {}),
    "thompson": ("Thompson", {}),
    "thompson-triples": ("Thompson", {"triples": True}),
    "gat": ("GATBelief", {}),
    "gat-messages": ("GATBelief", {"message_rounds": 1}),
    "sage": ("GraphBelief", {}),
    "hypergraph": ("HypergraphBelief", {}),
    "oracle": ("Oracle", {}),
}
CLASSES = frozenset(name for name, _ in (*LEARNERS.values(), *BELIEFS.values()))


def built_in(class_name: str) -> type:
    """Return one of `CLASSES`."""
    return getattr(import_module("socf"), require_choice("The class", class_name, CLASSES))


def build(choice: str | Built, base: type[Built]) -> Built:
    """Return a new learner or belief: the one that a name stands for, or a copy of an instance."""
    role, names = ("learner", LEARNERS) if base is Learner else ("belief", BELIEFS)
    if isinstance(choice, base):
        built = copy.deepcopy(choice)
        keep_untrained_copies(built)
        return built
    if not isinstance(choice, str):
        raise GameError(
            f"{role} is {choice!r}. Give a name, or an instance of a socf.{base.__name__} subclass."
        )
    class_name, settings = names[require_choice(role, choice, names)]
    return built_in(class_name)(**settings)


def _name(choice: object) -> str:
    return choice if isinstance(choice, str) else type(choice).__name__


@dataclass
class Choice:
    """The learner and the belief that a call of `train` asks for."""

    learner: str | Learner | None
    belief: str | Belief | None
    learners: ByType | None
    private: bool
    disclose: int
    thesis: bool

    def __post_init__(self) -> None:
        if type(self.learner) is LearnersByType and self.learners is None:
            self.learners, self.learner = self.learner.learners, None
        if type(self.belief) is PrivateBeliefs:
            if self.disclose and self.belief.disclose not in (0, self.disclose):
                raise GameError("The belief has a disclose of its own. Leave out disclose=.")
            self.private, self.disclose = True, self.disclose or self.belief.disclose
            self.belief = self.belief.template
        if require_count("disclose", self.disclose, 0) and not self.private:
            raise GameError("disclose= informs private beliefs. Add private=True.")
        if self.thesis and self.private:
            raise GameError("The thesis preset pays by one shared belief. Leave out private=True.")

    def learner_for(self, scenario: Scenario) -> Learner:
        """Return a new learner."""
        asked = self._asked(scenario)
        built = [build(self._played(learner, scenario), Learner) for learner in asked]  # type: ignore[type-abstract]
        if self.learners is None:
            return built[0]
        _require_known_types(scenario, "learners=")
        return LearnersByType(built)

    def belief_for(self, scenario: Scenario) -> Belief:
        """Return a new belief, wrapped as private beliefs or hidden types need."""
        belief = build("gat" if self.belief is None else self.belief, Belief)
        if self.private:
            _require_known_types(scenario, "private=True")
        if isinstance(belief, HiddenTypes) and not scenario.hidden_types:
            raise GameError("HiddenTypes needs a scenario with hidden_types=True.")
        if isinstance(belief, Oracle | HiddenTypes):
            return belief
        if isinstance(belief, FrozenBelief):
            return HiddenTypes(belief, sweeps=0) if scenario.hidden_types else belief
        if self.private:
            return PrivateBeliefs(belief, disclose=self.disclose)
        return HiddenTypes(belief) if scenario.hidden_types else belief

    def describe(self, scenario: Scenario) -> str:
        """Name the learner and the belief, and any learner that the thesis preset put in."""
        names = []
        for asked in self._asked(scenario):
            played = self._played(asked, scenario)
            names.append(_name(asked) if played == asked else f"{played} (in place of {asked})")
        belief = "private " * self.private + _name("gat" if self.belief is None else self.belief)
        disclosed = f", the best {self.disclose} disclosed" if self.disclose else ""
        return f"{' / '.join(names)} with {belief}{disclosed}"

    def require_those_of(self, scenario: Scenario, learner: Any, belief: Any) -> None:
        """Refuse to continue a run with another learner or belief than it has."""
        asks_learner = self.learner is not None or self.learners is not None
        asks_belief = self.belief is not None or self.private
        # What is left out is the run's own, and not the default.
        if self.learner is None and self.learners is not None:
            own = getattr(learner, "learners", [learner] * scenario.n_types)
            self.learners = dict(enumerate(own)) | by_type(self.learners, scenario)
        if self.belief is None:
            self.belief = getattr(belief, "template", belief)
        if asks_learner and repr(self.learner_for(scenario)) != repr(learner):
            raise GameError(
                f"start= goes on with the run's learner, {learner!r}. "
                "Leave out learner= and learners=."
            )
        if asks_belief and repr(self.belief_for(scenario)) != repr(belief):
            raise GameError(
                f"start= goes on with the run's belief, {belief!r}. "
                "Leave out belief=, private= and disclose=."
            )

    def _asked(self, scenario: Scenario) -> list[str | Learner]:
        """Return the one learner of all, or the learner of each type."""
        default = "dqn" if self.learner is None else self.learner
        if self.learners is None:
            return [default]
        named = by_type(self.learners, scenario)
        if self.learner is not None and len(named) == scenario.n_types:
            raise GameError("learners= gives every type a learner. Leave out learner=.")
        return [named.get(kind, default) for kind in range(scenario.n_types)]

    def _played(self, learner: str | Learner, scenario: Scenario) -> str | Learner:
        if self.thesis and learner == "q":
            return "flat-q"
        if self.thesis and learner == "dqn":
            return "flat-dqn" if built_in("FlatDQN")().fits(scenario.problem) else "sparse-dqn"
        return learner


def by_type(learners: ByType, scenario: Scenario) -> dict[int, str | Learner]:
    """Return a ``learners`` argument as a dict by type number."""
    names = scenario.type_names
    if isinstance(learners, Mapping):
        if unknown := [name for name in learners if name not in names.positions]:
            raise GameError(f"learners names the type {unknown[0]!r}. The types are {list(names)}.")
        return {names.position(name): learner for name, learner in learners.items()}
    if not isinstance(learners, list | tuple) or len(learners) != len(names):
        raise GameError(
            f"learners is {learners!r}. Give a dict by type, or a list of {len(names)} learners."
        )
    return dict(enumerate(learners))


def _require_known_types(scenario: Scenario, option: str) -> None:
    if scenario.hidden_types:
        raise GameError(f"{option} goes by type, and the types are hidden. Leave it out.")
