"""Users' jobs, from their data to the answer, for `benchmarks.wide`.

A job takes a size, makes its input, and returns the call to time. The sizes are small, usual and
ten times the usual. Where the work doubles with each player, the last has 8 or 16 times the
coalitions. A package is imported only by a job whose user would have imported it already.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cgt

rng = np.random.default_rng(9041)


class Job(NamedTuple):
    prepare: Callable
    unit: str
    sizes: tuple[int, ...]


JOBS = {}


def job(name, unit, *sizes):
    def register(prepare):
        JOBS[name] = Job(prepare, unit, sizes)
        return prepare

    return register


def new_folder():
    return f"saved-{rng.integers(2**62)}"


def solving(concept, build, *data, **options):
    """Return a call that builds the game anew, so that nothing is remembered."""
    return lambda: concept(build(*data), **options)


# Games from a model


def pulp_game(concept, model, n, **options):
    from benchmarks import model_instances

    build = getattr(model_instances, model)(n, 9041)
    return lambda: concept(cgt.games.from_pulp(build, n, kind="cost"), **options)


@job("from_pulp: nucleolus", "households", 4, 20, 24)
def model_nucleolus(n):
    return pulp_game(cgt.nucleolus, "households", n)


@job("from_pulp: nucleolus, 10 households", "time steps", 6, 48, 480)
def long_model(steps):
    from benchmarks.model_instances import households

    build = households(10, 9041, steps=steps)
    return lambda: cgt.nucleolus(cgt.games.from_pulp(build, 10, kind="cost"))


@job("from_pulp: least_core(time_limit=5)", "households", 4, 30, 300)
def model_least_core(n):
    return pulp_game(cgt.least_core, "households", n, time_limit=5)


@job("from_pulp: Shapley value", "households", 4, 10, 14)
def model_shapley(n):
    return pulp_game(cgt.shapley_value, "households", n)


@job("from_pulp: estimate_shapley(budget=500)", "households", 4, 20, 200)
def model_estimate(n):
    return pulp_game(cgt.estimate_shapley, "households", n, budget=500)


@job("from_pulp: dual_allocation", "households", 4, 50, 500)
def model_duals(n):
    return pulp_game(lambda game: game.dual_allocation(), "households", n)


@job("from_pulp: core check of the duals", "households", 4, 20, 200)
def model_check(n):
    return pulp_game(lambda game: cgt.core(game).check(game.dual_allocation()), "households", n)


@job("from_pulp: nucleolus, integer lot sizing", "firms", 4, 12, 16)
def integer_model(n):
    return pulp_game(cgt.nucleolus, "lot_sizing", n)


@job("from_pulp: nucleolus, integer facilities", "customers", 4, 14, 18)
def integer_facilities(n):
    return pulp_game(cgt.nucleolus, "capacitated_facilities", n)


# Tables: constraints, choices and the other new concepts


def costs_of(n, noise=0.02):
    """Return the costs of a shared plant with economies of scale, in bitmask order."""
    volumes = np.zeros(1)
    for volume in rng.lognormal(3, 0.6, n):
        volumes = np.append(volumes, volumes + volume)
    return 40 * volumes**0.8 * (1 + noise * rng.random(2**n) * (volumes < volumes[-1]))


def table_job(name, concept, sizes=(4, 16, 20), noise=0.02):
    def prepare(n):
        costs = costs_of(n, noise)
        return lambda: concept(cgt.Game.from_vector(costs, order="bitmask", kind="cost"))

    job(name, "players", *sizes)(prepare)


def equal_split(game):
    return np.full(game.n, game(game.players) / game.n)


def capped(game):
    cap = 0.97 * cgt.nucleolus(game)[0]
    return cgt.nucleolus(game, constraints=lambda x: [x[0] <= cap])


table_job("nucleolus(constraints=)", capped)
table_job("nucleolus(exact=True)", lambda game: cgt.nucleolus(game, exact=True))
table_job("Core.nearest", lambda game: cgt.core(game).nearest(equal_split(game)))
table_job("Core.optimize", lambda game: cgt.core(game).optimize(lambda x: x[0] - x[1]))
table_job("equal_profit_allocation", lambda game: cgt.equal_profit_allocation(game))
table_job("Core.sample", lambda game: cgt.core(game).sample(1000))
table_job("excesses", lambda game: cgt.excesses(game, equal_split(game)))
table_job("kernel_set", lambda game: cgt.kernel_set(game), (3, 5, 6))
table_job("dutta_ray_solution", lambda game: cgt.dutta_ray_solution(game), noise=0)
table_job("faithful_interactions", lambda game: cgt.faithful_interactions(game))
table_job("compare", lambda game: cgt.compare(game))
table_job(
    "allocation_spread of the nucleolus",
    lambda game: cgt.allocation_spread(game, cgt.nucleolus, standard_errors=1.0),
    (4, 10, 14),
)
table_job(
    "worth_sensitivity of the nucleolus",
    lambda game: cgt.worth_sensitivity(game, cgt.nucleolus),
    (4, 10, 14),
)
table_job("to_latex", lambda game: cgt.to_latex(game), (4, 10, 14))


def function_game(n):
    volumes = rng.lognormal(3, 0.6, n)
    return cgt.Game.from_function(lambda rows: (rows @ volumes) ** 0.8, n, vectorized=True)


@job("estimate_owen", "players", 6, 50, 500)
def sampled_owen(n):
    return partial(cgt.estimate_owen, function_game(n), np.arange(n).reshape(-1, 2).tolist())


@job("estimate_objections", "players", 6, 50, 500)
def sampled_objections(n):
    return partial(cgt.estimate_objections, game := function_game(n), equal_split(game))


@job("tabulate(checkpoint=), then resumed", "players", 4, 14, 18)
def resumed(n):
    game = cgt.Game.from_function(lambda members: len(members) ** 2, n)

    def twice():
        folder = new_folder()
        return [game.tabulate(checkpoint=folder) for _ in range(2)]

    return twice


# Coalition formation


def deliveries(n, shared=True):
    """Each shop is served alone, or in some 20 rounds of up to four nearby shops."""
    shops = rng.uniform(-20, 20, (n, 2))
    far = np.hypot(*shops.T)
    near = np.argsort(np.hypot(*(shops[:, None] - shops).T))[:, 1:11]
    costs = {(i,): 10 + 2 * far[i] for i in range(n)}
    for first in np.repeat(range(n), 20).tolist():
        stops = [first, *rng.permutation(near[first])[: rng.integers(1, 4)].tolist()]
        legs = np.hypot(*np.diff(shops[stops], axis=0).T).sum()
        costs[tuple(sorted(stops))] = 10 + far[first] + legs + far[stops[-1]]
    if shared:
        costs[tuple(range(n))] = 0.3 * (10 + 2 * far).sum()
    return costs


def listed(costs):
    return cgt.games.listed(costs, kind="cost")


@job("listed: least_core", "shops", 6, 100, 1000)
def listed_least_core(n):
    return solving(cgt.least_core, listed, deliveries(n))


@job("listed: nucleolus", "shops", 6, 100, 1000)
def listed_nucleolus(n):
    return solving(cgt.nucleolus, listed, deliveries(n))


@job("listed: least_core(time_limit=5), N not listed", "shops", 6, 100, 1000)
def listed_without_grand(n):
    return solving(cgt.least_core, listed, deliveries(n, shared=False), time_limit=5)


@job("listed: optimal_structure(time_limit=5)", "shops", 6, 100, 1000)
def listed_structure(n):
    return solving(cgt.optimal_structure, listed, deliveries(n, shared=False), time_limit=5)


@job("limit_coalitions: least_core(time_limit=5), triples on a ring", "players", 6, 100, 1000)
def limited(n):
    game, ring = function_game(n), [(i, (i + step) % n) for i in range(n) for step in (1, 2)]
    return lambda: cgt.least_core(
        cgt.limit_coalitions(-1 * game, graph=ring, max_size=3), time_limit=5
    )


@job("induced_subgraph: optimal_structure(time_limit=5)", "nodes", 8, 60, 600)
def clustering(n):
    import networkx as nx

    groups = rng.integers(0, 2 + n // 12, n)
    noisy = np.triu(np.where(groups[:, None] == groups, 1, -1) + rng.normal(0, 0.8, (n, n)), 1)
    graph = nx.from_numpy_array(noisy + noisy.T)
    return solving(cgt.optimal_structure, cgt.games.induced_subgraph, graph, time_limit=5)


@job("plot.structure", "nodes", 8, 60, 600)
def drawn_structure(n):
    import networkx as nx

    graph = nx.random_geometric_graph(n, (2 / n) ** 0.5, seed=9041)
    blocks = nx.community.louvain_communities(graph, seed=0)

    def draw():
        from matplotlib.figure import Figure

        cgt.plot.structure(graph, blocks, ax=Figure().subplots()).figure.savefig("teams.png")

    return draw


def liking(n, mutual):
    values = rng.integers(-3, 6, (n, n))
    return values + values.T if mutual else values


def hedonic_job(name, concept, mutual, sizes, kind="additive"):
    def prepare(n):
        values = liking(n, mutual)
        return lambda: concept(cgt.hedonic, getattr(cgt.hedonic, kind)(values))

    job(f"hedonic: {name}", "players", *sizes)(prepare)


hedonic_job("Nash stable", lambda h, game: h.stable_partition(game, "nash"), True, (8, 400, 4000))
hedonic_job(
    "swap-stable fours, one-sided",
    lambda h, game: h.stable_partition(game, "swap", sizes=(4, 4), time_limit=20),
    False,
    (8, 40, 400),
)
hedonic_job(
    "individually stable, fractional",
    lambda h, game: h.stable_partition(game, "individual", time_limit=20),
    True,
    (8, 40, 400),
    "fractional",
)
hedonic_job(
    "core stable, sizes 3 to 5",
    lambda h, game: h.stable_partition(game, "core", sizes=(3, 5), time_limit=20),
    True,
    (8, 24, 240),
)
hedonic_job(
    "optimal fours, time_limit=5",
    lambda h, game: h.optimal_partition(game, sizes=(4, 4), time_limit=5),
    False,
    (8, 40, 400),
)
hedonic_job("all core stable", lambda h, game: h.stable_partitions(game, "core"), True, (4, 9, 11))


@job("hedonic: core stable rooms, from rankings", "players", 6, 50, 500)
def rooms(n):
    values = liking(n, True) + rng.random(n) + rng.random((n, 1))
    favourites = np.argsort(-values - values.T)[:, :8].tolist()
    rankings = {i: [*((i, j) for j in favourites[i] if j != i), i] for i in range(n)}
    return lambda: cgt.hedonic.stable_partition(cgt.hedonic.from_rankings(rankings), "core")


def cartels(partition):
    return [len(block) ** 0.3 * 100 / (len(partition) + 1) ** 2 for block in partition]


@job("externalities: Macho-Stadler value", "players", 4, 9, 11)
def externality_value(n):
    def solve():
        game = cgt.externalities.PartitionGame.from_function(cartels, n)
        return cgt.externalities.value(game, "macho_stadler")

    return solve


@job("externalities: nucleolus of the delta game", "players", 4, 14, 18)
def externality_core(n):
    def solve():
        game = cgt.externalities.PartitionGame.from_function(cartels, n)
        return cgt.prenucleolus(game.characteristic("delta"))

    return solve


@job("externalities: stable treaties, with transfers", "countries", 4, 12, 16)
def treaties(n):
    harms = rng.uniform(1, 5, n).tolist()

    def payoffs(members):
        joint = sum(harms[i] for i in members)
        abated = [joint if i in members else harms[i] for i in range(n)]
        total = sum(abated)
        return [harm * total - own**2 / 2 for harm, own in zip(harms, abated, strict=True)]

    return lambda: cgt.externalities.stable_coalitions(payoffs, n, transfers=True)


# Ready-made games and voting


def shapley(name, *data, **options):
    return lambda: cgt.shapley_value(getattr(cgt.games, name)(*data, **options))


@job("attribution: Shapley value", "journeys", 20, 100_000, 1_000_000)
def journeys(count):
    steps = np.minimum(rng.zipf(1.5, (count, 6)), 40).tolist()
    paths = (
        " > ".join(f"channel {k}" for k in row[:length])
        for row, length in zip(steps, rng.integers(1, 7, count), strict=True)
    )
    return shapley("attribution", dict.fromkeys(paths, 1))


@job("r_squared: Shapley value, 10,000 rows", "predictors", 4, 20, 24)
def regression(n):
    X = rng.normal(size=(10_000, n)) + rng.normal(size=(10_000, 1))
    return shapley("r_squared", X, X @ rng.normal(size=n) + rng.normal(0, 3, len(X)))


@job("nearest_neighbours: Shapley value, 200 tests", "points", 30, 10_000, 100_000)
def neighbours(n):
    y = rng.integers(0, 4, n + 200)
    X = rng.normal(size=(len(y), 32)) + y[:, None] / 3
    return shapley("nearest_neighbours", X[:n], y[:n], X[n:], y[n:])


def distances(rows, columns):
    return np.linalg.norm(rows[:, None] - columns, axis=2)


@job("travelling_salesman: nucleolus", "customers", 4, 16, 20)
def tour(n):
    places = rng.random((n + 1, 2))
    return lambda: cgt.nucleolus(cgt.games.travelling_salesman(distances(places, places)))


@job("facility_location: least_core, 12 sites", "customers", 5, 30, 300)
def facilities(n):
    data = rng.uniform(40, 90, 12), 100 * distances(rng.random((n, 2)), rng.random((12, 2)))
    return lambda: cgt.least_core(cgt.games.facility_location(*data))


@job("minimum_spanning_tree: the folk rule", "towns", 5, 100, 1000)
def folk(n):
    places = rng.random((n + 1, 2))
    return lambda: cgt.games.minimum_spanning_tree(distances(places, places)).folk_allocation()


@job("ownership: Shapley value, 3 holding companies", "owners", 6, 45, 450)
def pyramid(n):
    holdings = {(f"holding {k}", "firm"): share for k, share in enumerate((35, 33, 32))}
    for k in range(3):
        stakes = rng.multinomial(1000, rng.dirichlet(np.ones(n // 3))) / 10
        holdings |= {(f"owner {k}.{i}", f"holding {k}"): s for i, s in enumerate(stakes) if s}
    return shapley("ownership", holdings, "firm")


def seats(n):
    return rng.lognormal(3, 1, n).astype(int) + 1


def majority(weights):
    return cgt.games.weighted_voting(weights, "majority")


@job("owen_value, blocs of five", "voters", 10, 100, 1000)
def blocs(n):
    unions = np.arange(n).reshape(-1, 5).tolist()
    return solving(lambda game: cgt.owen_value(game, unions), majority, seats(n))


@job("weighted_voting(rest=): Shapley-Shubik", "unlisted holders", 5, 400, 4000)
def free_float(n):
    def solve():
        game = cgt.games.weighted_voting([30, 18, 12], "majority", total=100, rest=40 / n)
        return cgt.shapley_shubik_index(game)

    return solve


@job("fit_weights", "voters", 5, 27, 270)
def fitting(n):
    target = np.sqrt(seats(n))
    return lambda: cgt.fit_weights(target, index="banzhaf")


@job("minimal_winning_coalitions on a line", "voters", 6, 100, 1000)
def connected(n):
    line = [(k, k + 1) for k in range(n - 1)]
    return solving(partial(cgt.minimal_winning_coalitions, graph=line), majority, seats(n))


# Files and the command


def write(name, heading, rows):
    Path(name).write_text("\n".join([heading, *rows, ""]), encoding="utf-8")
    return name


def table_file(n):
    coalitions = [""]
    for name in (f"Town {i}" for i in range(n)):
        coalitions += [f"{members}+{name}" if members else name for members in coalitions]
    rows = map("{};{:.2f}".format, coalitions[1:], costs_of(n)[1:].tolist())
    return write("costs.csv", "Coalition;Cost", (row.replace(".", ",") for row in rows))


def command(*arguments, package="cgt"):
    def run():
        if import_module(f"{package}.cli").main([*map(str, arguments)]):
            raise RuntimeError("the command failed")

    return run


@job("read_game", "players", 4, 16, 20)
def reading(n):
    path = table_file(n)
    return lambda: cgt.read_game(path)


@job("Game.from_frame", "players", 4, 16, 20)
def from_frame(n):
    import pandas as pd

    members = np.arange(1, 2**n)[:, None] >> np.arange(n) & 1
    frame = pd.DataFrame(members).add_prefix("firm ").assign(cost=costs_of(n)[1:])
    return partial(cgt.Game.from_frame, frame)


@job("listed: write_game and read_game, JSON", "shops", 6, 100, 1000)
def stored_list(n):
    game = listed(deliveries(n))
    return lambda: cgt.write_game(game, "routes.json") or cgt.read_game("routes.json")


@job("cgt solve", "players", 4, 14, 18)
def solve_command(n):
    return command("solve", table_file(n))


@job("cgt solve --exact", "players", 4, 12, 16)
def solve_exactly(n):
    return command("solve", table_file(n), "--exact")


@job("cgt solve --plot", "players", 4, 14, 18)
def solve_and_plot(n):
    return command("solve", table_file(n), "--plot", "shares.png")


def route_file(n, shared):
    costs = deliveries(n, shared).items()
    rows = ("+".join(f"Shop {i}" for i in route) + f",{cost:.2f}" for route, cost in costs)
    return write("routes.csv", "route,cost", rows)


@job("cgt solve --missing infeasible", "shops", 6, 100, 1000)
def solve_routes(n):
    return command("solve", route_file(n, True), "--missing", "infeasible")


@job("cgt solve --missing infeasible, N not listed", "shops", 6, 10, 100)
def solve_routes_apart(n):
    return command("solve", route_file(n, False), "--missing", "infeasible")


def voter_file(weights):
    rows = (f"Holder {i},{weight}" for i, weight in enumerate(weights))
    return write("votes.csv", "name,votes", rows)


@job("cgt power", "voters", 6, 200, 2000)
def power_command(n):
    return command("power", voter_file(seats(n)))


@job("cgt power --indices all", "voters", 6, 30, 300)
def every_index(n):
    return command("power", voter_file(seats(n)), "--indices", "all")


@job("cgt power --total --rest", "unlisted holders", 5, 400, 4000)
def power_with_rest(n):
    return command("power", voter_file([30, 18, 11]), "--total", 99, "--rest", 40 / n)


# Learning


def played(n, steps, **options):
    def play():
        import rscg

        game = rscg.mix(*rscg.random_pair(n, seed=9041), 0.5)
        return rscg.play(game, rscg.BayesianLambdaCore(**options), steps=steps, seed=0)

    return play


job("rscg.play, worth_range=, 6 agents", "steps", 10, 300, 3000)(
    partial(played, 6, worth_range=(0, 8))
)
job("rscg.play, change_rate=, 6 agents", "steps", 10, 300, 3000)(
    partial(played, 6, change_rate=0.005)
)
job("rscg.play, 100 steps", "agents", 3, 8, 12)(lambda n: played(n, 100))


@job("rscg.OnlineRun with absences, saved and loaded", "steps", 5, 100, 1000)
def online(steps):
    def run():
        import rscg

        teams = rscg.OnlineRun(7, rscg.BayesianLambdaCore(), seed=0)
        for step in range(steps):
            present = [i for i in range(7) if i != step % 10]
            for block in teams.propose(available=present).structure:
                teams.observe(block, len(block) + np.sin(step + sum(block)))
        teams.save("teams.json")
        return rscg.OnlineRun.load("teams.json").propose()

    return run


def trained(scenario, episodes, **options):
    def train():
        import socf

        return socf.train(scenario(socf), "planner", "thompson", episodes=episodes, **options)

    return train


def crowd(agents, **options):
    return lambda socf: socf.random_scenario(
        agents, 5, 6, coordination_cost=0.45, seed=9041, **options
    )


job("socf.train, setup_open", "episodes", 2, 30, 300)(
    partial(trained, lambda socf: socf.setup_open(seed=9041))
)
job("socf.train, 10 episodes", "agents", 5, 50, 500)(lambda n: trained(crowd(n), 10))
job("socf.train, hidden types, 10 episodes", "agents", 5, 50, 500)(
    lambda n: trained(crowd(n, hidden_types=True), 10)
)
job("socf.train, private beliefs, 10 episodes", "agents", 5, 50, 500)(
    lambda n: trained(crowd(n), 10, private=True, disclose=3)
)
job("socf.train, Shapley split, 10 episodes", "agents", 5, 50, 500)(
    lambda n: trained(crowd(n), 10, split=cgt.shapley_value)
)


@job("socf study, hidden types, 2 seeds", "episodes", 2, 10, 100)
def study_command(episodes):
    options = "--systems", "hidden-A", "--seeds", 2, "--episodes", episodes, "--jobs", 1
    return lambda: command("study", *options, "--out", new_folder(), package="socf")()


@job("rscg reproduce --study change --quick", "run", 1)
def change_command(_):
    options = "--study", "change", "--quick"
    return lambda: command("reproduce", *options, "--out", new_folder(), package="rscg")()
