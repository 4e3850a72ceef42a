"""The settings of the bargaining protocol."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cgt import GameError
from cgt.base import require_choice, require_count, require_number

from .. import checks
from ..search.actions import Action
from .split import Split
from .views import View

RANKING = ("task", "all-tasks")
RESPONDERS = (*RANKING, "positive", "always")
COLDEST = 1e-12

Responders = str | Callable[[View, Action], bool]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The settings of the bargaining protocol.

    Parameters
    ----------
    responders
        When an invited agent accepts a proposal.

        - ``"task"``: if it is similar to one of the agent's n best actions for the proposed task,
          where n is the agent's capacity. This is the default in `train`.
        - ``"all-tasks"``: the same, among the actions for all open tasks.
        - ``"positive"``: if the agent expects a positive share.
        - ``"always"``. This is the default in `gym_env`.
        - A function of the agent's `View` and the `Action`: if it returns True.
    similarity
        The least `jaccard` similarity at which two coalitions count as similar.
    max_rejections
        The number of rejected proposals that ends a proposer's round.
    proposer_logits, temperature, cooling
        The next proposer is drawn, among the agents that have not yet proposed, from the softmax
        of ``proposer_logits / (temperature * cooling**episode)``. There is one logit for each
        agent. Without logits the draw is uniform at any temperature.
    split
        How members divide a coalition's reward. By default they get equal shares. Otherwise give
        a function from a `cgt.Game` to the players' payoffs, such as `cgt.shapley_value`. The
        players are the members. A subset is worth the part of the noise-free reward that comes
        from its own pairs and triples of types. The noise is always shared equally.
    rewards_follow_belief
        Pay by the believed DoC in place of the true one, as the thesis does. Scores still use the
        true DoC.

    Examples
    --------
    >>> import socf
    >>> protocol = socf.Protocol(responders="always")
    >>> run = socf.train(socf.setup_a(), "planner", "oracle", episodes=1, protocol=protocol)
    >>> bool(run.proposals[0] == run.tasks_done[0])
    True
    """

    responders: Responders | None = None
    similarity: float = 0.75
    max_rejections: int = 5
    proposer_logits: Sequence[float] | None = None
    temperature: float = 1.0
    cooling: float = 1.0
    split: Split | None = None
    rewards_follow_belief: bool = False

    def __post_init__(self) -> None:
        if not (self.responders is None or callable(self.responders)):
            require_choice("responders", self.responders, RESPONDERS)
        if not (self.split is None or callable(self.split)):
            raise GameError(
                f"split is {self.split!r}. Give a function from a game to its payoffs, such as "
                "cgt.shapley_value, or None for equal shares."
            )
        require_count("max_rejections", self.max_rejections)
        checked: dict[str, object] = {
            "similarity": require_number("similarity", self.similarity, 0, 1),
            "temperature": require_number("temperature", self.temperature, COLDEST),
            "cooling": require_number("cooling", self.cooling, 0, 1),
        }
        if self.proposer_logits is not None:
            logits = checks.array("proposer_logits", self.proposer_logits, (None,), least=-1e12)
            checked["proposer_logits"] = tuple(logits.tolist())
        vars(self).update(checked)


def settled(
    protocol: Protocol | None,
    default: Responders | None = None,
    responders: Responders | None = None,
    split: Split | None = None,
) -> Protocol:
    """Combine a call's options: `responders` and `split` override `protocol`, then `default`."""
    if not isinstance(protocol, Protocol | None):
        raise GameError(f"protocol is {protocol!r}. Give a socf.Protocol.")
    protocol = protocol or Protocol()
    rule = next((r for r in (responders, protocol.responders) if r is not None), default)
    split = protocol.split if split is None else split
    if rule is protocol.responders and split is protocol.split:
        return protocol
    return dataclasses.replace(protocol, responders=rule, split=split)


def require_used(given: Protocol | None, played: Protocol) -> None:
    """Refuse a setting of the caller's protocol that has no effect in the one that is played."""
    if given is None:
        return
    if given.similarity != Protocol.similarity and played.responders not in RANKING:
        raise GameError(
            'similarity has no effect unless responders is "task" or "all-tasks". Leave it out.'
        )
    if (given.temperature, given.cooling) != (1, 1) and given.proposer_logits is None:
        raise GameError("temperature and cooling have no effect without proposer_logits. Add them.")
