"""No option is ignored: each one of the public API changes some answer, or is refused.

A new option fails here until it has a value in `VALUES`, and its function a call in `CALLS`.
"""

import inspect
from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pulp
import pytest
from hypothesis import find, settings
from hypothesis.strategies import SearchStrategy, integers

import cgt
from cgt import games
from tests.cgt.stability.cases import Scanning

# These have tests of the same kind beside their own.
ELSEWHERE = {"plot", "ocf", "hedonic", "base", "engine", "sweeps"}
ELSEWHERE |= {
    "read_game",
    "read_games",
    "read_voting",
    "sniff",
    "report",
    "from_model",
    "from_pulp",
}
ELSEWHERE |= {"attribution", "ownership", "r_squared", "Game.from_function", "Game.tabulate"}
HOOKS = {"closed_form", "largest_excess"}  # which the library calls, and not the user


def table(*worths, **options):
    return cgt.Game.from_vector(worths, order="size", **options)


def nearly(*worths):
    """Move the last worth by less than a float can hold."""
    return table(*worths[:-1], worths[-1] + Fraction(1, 10**30))


LOPSIDED, GAINS = table(0, 0, 0, 10, 0, 0, 2), table(1, 2, 3, 7, 9, 8, 16)
VOTE = games.weighted_voting([3, 2, 1, 1], 4)
LARGE = cgt.Game.from_function(lambda S: (sum(S) ** 2 % 17 + len(S)) * bool(S), 14)
GAMES = [GAINS, LOPSIDED, VOTE, table(1, 1, 2.25), table(1, 1, 1.75), table(1, 1.25, 1)]
GAMES += [table(0, 1, 1.25), table(0, 0, 0.9), table(2, 2, 2, 2, 2, 2, 3), -GAINS]
GAMES += [table(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 3, 3, 0, 2), table(1, 2, 3, 4, 4, 5, 9)]
# Floats that add up to within rounding, which only exact arithmetic tells apart.
SHARP = [table(0.1, 0.2, 0.1 + 0.2), table(0.1, 0.7, 0.1 + 0.7), table(0.3, 0.1 + 0.2, 1)]
SHARP += [table(0.1 + 0.2, 0, 0.3), table(0, 0.3, 0.1 + 0.2), nearly(0, 0, 1), nearly(1, 1, 2)]
RING = nx.cycle_graph(3)
nx.set_edge_attributes(RING, {(0, 1): 1, (1, 2): 2, (0, 2): 4}, "weight")
nx.set_edge_attributes(RING, {(0, 1): 5, (1, 2): 3, (0, 2): 1}, "other")
nx.set_edge_attributes(RING, 1, "capacity")
SPLIT, PATH = [[0, 1], [2]], [(0, 1), (1, 2)]


def on(*arguments, among=(*GAMES, *SHARP), **options):
    return [((game, *arguments), options) for game in among]


def once(*arguments, **options):
    return [(arguments, options)]


def of(instance, *arguments):
    return once(instance, *arguments)


class Careless(Scanning):
    def largest_excess(self, x):
        is_hurried = np.ptp(x) > 4  # which it is not at the first point, the prenucleolus
        return {int(np.argmax(x))} if is_hurried else super().largest_excess(x)


def partition_game():
    return cgt.externalities.PartitionGame.from_function(lambda P: [len(S) / len(P) for S in P], 3)


CALLS = {
    **dict.fromkeys(["aumann_dreze_value", "banzhaf_owen_value", "owen_value"], on(SPLIT)),
    **dict.fromkeys(["myerson_value", "position_value"], on(PATH)),
    **dict.fromkeys(["proportional_value", "weighted_shapley_value"], on([1, 2, 3])),
    **dict.fromkeys(["is_in_kernel", "is_in_prekernel", "excesses"], on([4.25, 5, 6.75])),
    **dict.fromkeys(["is_in_bargaining_set", "verify_nucleolus"], on([1, 2, 13]) + on([3, 3, -4])),
    **dict.fromkeys(["BoundedAllocations.check"], of(cgt.imputations(GAINS), [0.9, 5, 10.1])),
    **{f"estimate_{name}": on(among=[LARGE], budget=100) for name in ["shapley", "banzhaf"]},
    "estimate_least_core": on(among=[LARGE, LOPSIDED], budget=60),
    "estimate_nucleolus": once(
        cgt.Game.from_function(lambda s: len(s) ** 2 * (9 + sum(s) % 7), 14), budget=60
    ),
    "estimate_semivalue": on([2.0**-13] * 14, among=[LARGE], budget=60),
    "estimate_objections": on(
        np.full(14, LARGE(range(14)) / 14) + np.linspace(-3, 3, 14), among=[LARGE], budget=200
    ),
    "estimate_owen": on([range(7), range(7, 14)], among=[LARGE], budget=200),
    "allocation_spread": once(GAINS, cgt.shapley_value, 0.1, samples=5),
    "worth_sensitivity": once(GAINS, cgt.shapley_value),
    "explain": on([4, 5, 7], 0, among=[GAINS]),
    "Core.vertices": of(cgt.core(GAINS / 7)),
    **dict.fromkeys(
        ["WeberSet.vertices", "WeberSet.marginal_vectors"], of(cgt.weber_set(GAINS / 7))
    ),
    "Points.to_latex": of(cgt.core(GAINS / 7).vertices()),
    "NucleolusStages.to_latex": of(cgt.nucleolus_stages(GAINS / 7)),
    "Explanation.sentences": of(cgt.explain(GAINS, [4, 5, 7], 0)),
    "are_interchangeable": on(0, 1),
    "is_null_player": on(0),
    "semivalue": on([0.25] * 3),
    "structure_nucleolus": on(SPLIT) + on([[0], [1, 2]]),
    "fit_weights": once([0.4, 0.3, 0.2, 0.06, 0.04], budget=20, share=0.5, total=10),
    "game_from_dividends": once({(0, 1): 1, (2,): 2}),
    "hart_mas_colell_reduced_game": on([0, 1]),
    "limit_coalitions": once(GAINS),
    "lorenz_dominates": once([1, 1], [0.9, 1.1]),
    "parse_partition": once(GAINS, [[0]]),
    "to_latex": once(pd.Series([1 / 3])),
    "Allocation.to_latex": of(cgt.shapley_value(GAINS)),
    "CoalitionMap.to_latex": of(cgt.harsanyi_dividends(GAINS / 7)),
    "Result.to_latex": of(cgt.least_core(GAINS / 7)),
    "WeberSet.to_latex": of(cgt.weber_set(GAINS / 7)),
    "WeberSet.check": of(cgt.weber_set(GAINS), [0.9, 5, 10.1]),
    "KernelSet.check": of(cgt.kernel_set(GAINS), cgt.nucleolus(GAINS).values + [0.1, -0.1, 0]),  # noqa: RUF005
    "Core.check": of(cgt.core(GAINS), [0.9, 6.1, 9]),
    "Core.objections": of(cgt.core(GAINS), [0.5, 1.9, 13.6]),
    "Core.optimize": of(cgt.core(GAINS), lambda x: x[0] + 0),
    "Core.sample": of(cgt.core(GAINS)),
    "Core.estimate_centroid": of(cgt.core(GAINS)),
    "Estimate.confidence_interval": of(cgt.estimate_shapley(LARGE, budget=100)),
    "Spread.interval": of(cgt.allocation_spread(GAINS, cgt.shapley_value, 0.1, samples=5)),
    "Game.align": of(GAINS, [1, 2, 3]),
    "Players.align": of(GAINS.players, [1, 2, 3]),
    "Game.from_dict": once({0: 1, 1: 2, 2: 3}) + once({0: 1, 1: 2, (0, 1): 4}),
    "Game.from_vector": once(range(1, 8), order="size"),
    "Game.to_latex": of(table(0.125, Fraction(1, 3), 1)),
    "Game.to_vector": once(GAINS, order="size"),
    "Game.worths": of(GAINS, np.eye(3, dtype=bool)),
    "PartitionGame.from_dict": once({("A", "B"): [1, 2], (("A", "B"),): [5]}),
    "PartitionGame.from_function": once(lambda P: list(map(len, P)), 2),
    "stable_coalitions": once(lambda S: [len(S) ** 2 - i * (i in S) * 5 for i in range(3)], 3),
    "value": once(partition_game(), "albizuri"),
    "AssignmentGame.best_for": of(games.assignment([[1, 2], [3, 1]]), "rows"),
    "BankruptcyGame.divide": of(games.bankruptcy(2, [1, 2]), "talmud"),
    "FlowGame.minimum_cut_allocation": of(games.flow(RING, 0, 2)),
    "LinearProductionGame.owen_allocation": of(games.linear_production([[1]], [2], [[1], [3]])),
    "SpanningTreeGame.bird_allocation": of(games.minimum_spanning_tree(RING)),
    "SpanningTreeGame.folk_allocation": of(games.minimum_spanning_tree(RING)),
    **dict.fromkeys(["additive", "airport"], once([1, 2, 3])),
    "assignment": once([[1, 2]]),
    "bankruptcy": once(2, [1, 2, 3]),
    "facility_location": once([1, 2], [[1, 2], [2, 1], [3, 3]]),
    "few_types": once([1, 2], [[0, 1, 2], [1, 3, 5]]),
    "flow": once(RING, 0, 2),
    **dict.fromkeys(["induced_subgraph", "minimum_spanning_tree"], once(RING)),
    "linear_production": once([[1]], [2], [[1], [3], [4]]),
    **dict.fromkeys(["listed", "observed"], once({0: 1, 1: 2, 2: 3})),
    "marginal_contribution_net": once([([0, 1], [2], 3)]),
    "nearest_neighbours": once([[0], [1], [5]], list("abb"), [[0.2]], ["a"]),
    **dict.fromkeys(["random_ndcs", "random_uniform"], once(3, seed=0)),
    "simple_game": once([[0, 1], [2]]),
    "travelling_salesman": once([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]),
    "weighted_voting": once([2, 1, 1], quota=2) + once([2, 1, 1], share=0.5, total=6),
    "check_axioms": once(cgt.equal_surplus_value, max_examples=8, max_players=3),
    "check_oracle": once(games.glove(2, 2), points=2) + once(Careless(GAINS)),
}
VALUES = {
    **dict.fromkeys(["strict", "per_capita", "proper_only", "maximize"], [True]),  # noqa: RUF024
    **dict.fromkeys(["progress", "transfers"], [True]),  # noqa: RUF024
    **dict.fromkeys(["weight", "capacity", "owner"], ["other"]),  # noqa: RUF024
    **dict.fromkeys(["top", "k", "max_size", "decimals", "source", "depot", "default"], [1]),  # noqa: RUF024
    **dict.fromkeys(["points", "count", "quota", "min_players", "max_examples"], [3]),  # noqa: RUF024
    "exact": [True, False],
    "axioms": [["efficiency"]],
    "budget": [177],
    "concept": [cgt.prenucleolus],
    "constraints": [lambda x: [x[0] <= x[1] - 1.5], lambda x: [x[0] == 4.4]],
    "epsilon": [0.5, -0.5],
    "extra": [{"equal": cgt.equal_surplus_value}],
    "games": [cgt.testing.convex_games],
    "graph": [PATH, [(0, 1), (1, 2), (2, 3)]],
    "index": ["banzhaf"],
    "indices": [["banzhaf"]],
    "kind": ["cost"],
    "level": [0.5],
    "lower_bounds": [[6, 6, 0]],
    "max_players": [2],
    "normalize": [True, False],
    "over": ["imputations", "preimputations"],
    "per": ["size"],
    "players": ["XYZ", [2, 1, 0], "VWXYZ"],
    "rest": [1],
    "route": ["bounds"],
    "samples": [200],
    "seed": [1],
    "share": [0.75],
    "standard_errors": [2.0],
    "start": [[4, 5, 7]],
    "structure": [SPLIT],
    "time_limit": [0],
    "tol": [0.3, 20],
    "total": [20],
    "value": ["banzhaf"],
    "weights": [[1, 2, 3]],
    "what": ["the teams"],
    "worths": [integers(70, 90)],
}


def public_functions():
    modules = [cgt, *filter(inspect.ismodule, (getattr(cgt, name) for name in cgt.__all__))]
    for module in (m for m in modules if m.__name__.rpartition(".")[2] not in ELSEWHERE):
        for name in module.__all__:
            if inspect.isfunction(found := getattr(module, name)):
                yield name, found
            elif inspect.isclass(found):
                for method, function in inspect.getmembers(found, inspect.isfunction):
                    if method in vars(found) and method[0] != "_" and method not in HOOKS:
                        yield f"{name}.{method}", function


OPTIONS = [
    pytest.param(name, function, option, id=f"{name}-{option}")
    for name, function in public_functions()
    if name not in ELSEWHERE
    for option, parameter in inspect.signature(function).parameters.items()
    if parameter.default is not parameter.empty
]


class Watched(pulp.HiGHS):
    calls = 0

    def actualSolve(self, *arguments, **options):
        Watched.calls += 1
        return super().actualSolve(*arguments, **options)


def described(answer):
    """Put all that a user could tell two answers apart by into text."""
    if isinstance(answer, SearchStrategy):
        patient = settings(max_examples=50, database=None, derandomize=True)
        drawn = []
        find(
            answer, lambda game: drawn.append(described(game)) or len(drawn) > 20, settings=patient
        )
        return str(drawn[:20])
    if isinstance(answer, cgt.Core):
        return f"{answer} {answer.is_empty or answer.bounds()}"
    if isinstance(answer, cgt.externalities.PartitionGame):
        return f"{answer} {answer.kind} {answer.players}"
    if isinstance(answer, cgt.Game):
        worths = [answer([player]) for player in answer.players]
        return f"{answer} {answer.players} {worths} {answer.n > 5 or attempt(answer.to_pandas)}"
    numbers = getattr(answer, "values", answer)
    kinds = (
        {type(x) for x in np.ravel(list(numbers()) if callable(numbers) else numbers)}
        if hasattr(answer, "values")
        else ""
    )
    return f"{answer!r} {kinds} {getattr(answer, 'witness', '')}"


def attempt(call):
    try:
        return described(call())
    except cgt.GameError as error:
        return f"refused: {error}"


@pytest.mark.parametrize(("name", "function", "option"), OPTIONS)
def test_an_option_changes_an_answer_or_is_refused(name, function, option, capsys):
    takes_a_game = next(iter(inspect.signature(function).parameters)) in ("game", "self")
    calls = CALLS.get(name, on() if takes_a_game else once())
    for arguments, options in calls:
        call = partial(function, *arguments, **options)
        usual, before = attempt(call), Watched.calls
        for value in [Watched(msg=False)] if option == "solver" else VALUES[option]:
            changed = attempt(partial(call, **{option: value}))
            both_refused = usual.startswith("refused") and changed.startswith("refused")
            differs = changed != usual and (option == "what" or not both_refused)
            if Watched.calls > before if option == "solver" else differs:
                return
            if option == "progress" and capsys.readouterr().err:
                return
    pytest.fail(f"{name} ignores {option}=")


@pytest.mark.parametrize(
    ("name", "function", "option"), [o for o in OPTIONS if o.values[2] == "time_limit"]
)
def test_a_bad_time_limit_is_refused_even_where_a_formula_answers(name, function, option):
    (_, *arguments), options = CALLS.get(name, on())[0]
    with pytest.raises(cgt.GameError, match="time_limit"):
        function(
            games.additive(np.ones(14) if "estimate" in name else [1, 2, 3]),
            *arguments,
            **options,
            time_limit=-1,
        )


@pytest.mark.parametrize("concept", [cgt.kernel_point, cgt.prekernel_point])
@pytest.mark.parametrize("option", ["exact", "solver", "time_limit", "route"])
def test_transfers_refuse_the_options_of_the_nucleolus(concept, option):
    value = Watched(msg=False) if option == "solver" else VALUES[option][0]
    with pytest.raises(cgt.GameError, match=f"no {option}="):
        concept(GAINS, start=[4, 5, 7], **{option: value})
