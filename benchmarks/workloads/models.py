"""Games from a model."""

import cgt
from benchmarks.workloads.registry import job
from benchmarks.workloads.tables import equal_split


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


def model_job(name, concept, sizes, tool="pulp", **options):
    def prepare(n):
        from benchmarks.natural_models import Community

        build = getattr(Community(n, 9041, **options), tool)
        build((0, 1))  # imports the tool
        return lambda: concept(cgt.games.from_model(build, n))

    job(f"from_model: {name}", "households", *sizes)(prepare)


def closest_groups(game):
    return cgt.excesses(cgt.subgame(game, game.players[1:]) / 3, equal_split(game)[1:], top=10)


model_job("nucleolus, Pyomo", lambda game: cgt.nucleolus(game), (4, 12, 20), "pyomo")
model_job("excesses(top=10) of a third of a subgame", closest_groups, (4, 12, 20))
model_job("report", lambda game: cgt.report(game, "report.html"), (4, 10, 16))


@job("from_pulp: nucleolus of 8 households, day by day", "days", 3, 30, 120)
def daily(days):
    from benchmarks.model_instances import households

    builds = [households(8, 9041 + day) for day in range(days)]
    return lambda: [cgt.nucleolus(cgt.games.from_pulp(build, 8, kind="cost")) for build in builds]


@job("superadditive_cover of routes: nucleolus", "customers", 6, 16, 22)
def routing(n):
    from benchmarks.model_instances import feasible_routes

    routes = feasible_routes(n, 9041)
    return lambda: cgt.nucleolus(cgt.superadditive_cover(cgt.games.listed(routes, kind="cost")))


@job("from_model: nucleolus of a sum of three days", "households", 4, 10, 16)
def summed_days(n):
    from benchmarks.natural_models import Community

    builds = [Community(n, 9041 + day).pulp for day in range(3)]
    return lambda: cgt.nucleolus(sum(cgt.games.from_model(build, n) for build in builds))


def hurried_nucleolus(game):
    return cgt.nucleolus(game, time_limit=15)


model_job("nucleolus(time_limit=15), four days", hurried_nucleolus, (4, 16, 40), days=4)
