"""Families of games that the estimators see only as functions of a boolean batch."""

import networkx as nx
import numpy as np

import cgt


def majority(n, rng):
    weights = rng.integers(1, 11, n)
    return lambda z: 1.0 * (z @ weights > weights.sum() / 2)


def unanimity_sum(n, rng):
    carriers = np.array([rng.permutation(n) < rng.integers(1, 8) for _ in range(50)], dtype=float)
    dividends = rng.uniform(-1, 1, 50)
    return lambda z: (z @ carriers.T == carriers.sum(axis=1)) @ dividends


def data_valuation(n, rng):
    """The variance explained by a ridge regression on the members' data, some of it noisy."""
    truth, features = rng.normal(size=4), rng.normal(size=(n, 6, 4))
    labels = features @ truth + rng.normal(size=(n, 6)) * rng.uniform(0.2, 3, (n, 1))
    grams = (features.mT @ features).reshape(n, -1)
    moments = np.einsum("sri,sr->si", features, labels)

    def worth(z):
        fits = np.linalg.solve((z @ grams).reshape(-1, 4, 4) + np.eye(4), (z @ moments)[..., None])
        return 1 - ((fits[..., 0] - truth) ** 2).sum(axis=1) / (truth @ truth)

    return worth


def airport(n, rng):
    costs = rng.exponential(size=n)
    return lambda z: (z * costs).max(axis=1)


def neural_network(n, rng):
    hidden, bias, out = rng.normal(size=(n, 16)) / 2, rng.normal(size=16), rng.normal(size=16)
    return lambda z: (np.maximum(z @ hidden + bias, 0) - np.maximum(bias, 0)) @ out


def independent_worths(n, rng):
    table = rng.random(2**n)
    return lambda z: table[z @ 2 ** np.arange(n)]


def assignment(n, rng):
    return cgt.games.assignment(rng.uniform(0, 10, (n // 2, n - n // 2))).worths


def bankruptcy(n, rng):
    claims = rng.lognormal(size=n)
    return lambda z: np.maximum(0, z @ claims - 0.4 * claims.sum())


def coverage(n, rng):
    covers, prizes = 1.0 * (rng.random((n, 60)) < 0.2), rng.exponential(size=60)
    return lambda z: (z @ covers > 0) @ prizes


def production(n, rng):
    """The number of units that the members can make, if each needs four pooled resources."""
    endowments = rng.exponential(size=(n, 4))
    return lambda z: (z @ endowments).min(axis=1)


def spanning_tree(n, rng):
    return cgt.games.minimum_spanning_tree(distances(rng.random((n + 1, 2)))).worths


def r_squared(n, rng):
    columns = rng.normal(size=(200, n)) + rng.normal(size=(200, 3)) @ rng.normal(size=(3, n))
    outcome = columns @ rng.normal(size=n) + 3 * rng.normal(size=200)
    return cgt.games.r_squared(columns, outcome).worths


def scheduling(n, rng):
    """The time that three machines take when the longest job left goes to the first one free."""
    jobs = np.sort(rng.lognormal(sigma=0.7, size=n))[::-1]

    def makespan(z):
        loads, rows = np.zeros((len(z), 3)), np.arange(len(z))
        for job, present in zip(jobs, z.T, strict=True):
            loads[rows, loads.argmin(axis=1)] += job * present
        return loads.max(axis=1)

    return makespan


def expected_shortfall(n, rng):
    """The mean of the worst twentieth of the members' joint losses, which have heavy tails."""
    losses = rng.standard_t(4, (200, n)) + rng.standard_t(4, (200, 2)) @ rng.normal(size=(2, n))
    losses *= rng.lognormal(sigma=0.5, size=n)
    return lambda z: np.partition(z @ losses.T, -10, axis=1)[:, -10:].mean(axis=1)


def feature_accuracy(n, rng):
    """The accuracy over chance of a linear classifier that sees only the members' features."""
    effects, labels = rng.exponential(0.4, n), rng.choice([-1, 1], 400)
    features = rng.normal(size=(400, n)) + 0.5 * rng.normal(size=(400, 1))
    votes = (features + np.outer(labels, effects)) * effects * labels[:, None]
    return lambda z: np.sign(z @ votes.T).mean(axis=1) / 2


def queueing(n, rng):
    """The cost of a shared call centre: whole servers for the load and its square root."""
    loads = rng.lognormal(1, 0.8, n)
    return lambda z: np.ceil(z @ loads + 2 * np.sqrt(z @ loads))


def sensors(n, rng):
    """The information that the members' measurements give about six unknowns."""
    readings = rng.normal(size=(n, 6)) * rng.lognormal(size=(n, 1))
    products = np.einsum("si,sj->sij", readings, readings).reshape(n, -1)
    return lambda z: np.linalg.slogdet((z @ products).reshape(-1, 6, 6) + np.eye(6))[1]


def reliability(n, rng):
    """The chance that three subsystems all work, each if any of its members does."""
    failures = np.log(rng.uniform(0.2, 0.7, (n, 1))) * (np.arange(n)[:, None] % 3 == np.arange(3))
    return lambda z: (1 - np.exp(z @ failures)).prod(axis=1)


def travelling_salesman(n, rng):
    return cgt.games.travelling_salesman(distances(rng.random((n + 1, 2)))).tabulate().worths


def risk_pooling(n, rng):
    factors = np.hstack([rng.normal(size=(n, 3)), np.eye(n)]) * rng.lognormal(0, 0.5, (n, 1))
    return lambda z: np.linalg.norm(z @ factors, axis=1)


def facility_location(n, rng):
    """The cheapest choice among six sites, with each member served from the nearest that opens."""
    travel, opening = distances(rng.random((n + 6, 2)))[:n, n:], rng.uniform(0.5, 1, 6)
    choices = (np.arange(1, 64)[:, None] >> np.arange(6) & 1) == 1
    nearest = np.where(choices, travel[:, None], np.inf).min(axis=2)
    return lambda z: (z @ nearest + choices @ opening).min(axis=1)


def net_metering(n, rng):
    """A day's bill: imports cost more than exports earn, and the peak is charged for."""
    sun = np.sin(np.linspace(0, np.pi, 24)) ** 4
    net = rng.gamma(2, 0.5, (n, 24)) - np.outer(rng.uniform(0, 6, n) * (rng.random(n) < 0.6), sun)

    def bill(z):
        imports = np.maximum(z @ net, 0)
        return 0.05 * z @ net.sum(axis=1) + 0.25 * imports.sum(axis=1) + imports.max(axis=1)

    return bill


def whole_trucks(n, rng):
    """The trucks that carry the members' loads on five lanes, each at its own price."""
    loads, prices = rng.random((n, 5)) * (rng.random((n, 5)) < 0.5) * 0.7, rng.uniform(1, 3, 5)
    return lambda z: np.ceil(z @ loads) @ prices


def trade_network(n, rng):
    """The gains from trade along the links between members, of which each has about six."""
    gains = np.triu(rng.lognormal(size=(n, n)) * (rng.random((n, n)) < 6 / n), 1)
    return cgt.games.induced_subgraph(nx.from_numpy_array(gains + gains.T)).worths


def plant(n, rng):
    """The best revenue from five products, made from the members' stocks of six resources."""
    stocks = rng.exponential(size=(n, 6)) * (rng.random((n, 6)) < 0.5)
    needs, prices = rng.uniform(0.1, 2, (6, 5)), rng.uniform(1, 3, 5)
    return cgt.games.linear_production(needs, prices, dict(enumerate(stocks))).worths


def pipelines(n, rng):
    """The flow through the members' pipes, each of which joins two stations on a line."""
    pipes, stations = nx.MultiDiGraph(), 2 + n // 8
    for owner in range(n):
        start = owner % (stations - 1)
        end = min(start + rng.integers(1, 4), stations - 1)
        pipes.add_edge(start, int(end), capacity=rng.uniform(1, 5), owner=owner)
    return cgt.games.flow(pipes, 0, stations - 1, owner="owner", players=range(n)).worths


def veto(n, rng):
    """A third of the players are all needed, with two fifths of the others."""
    vetoes = rng.permutation(n) < n // 3
    return lambda z: 1.0 * (z[:, vetoes].all(axis=1) & (z[:, ~vetoes].mean(axis=1) >= 0.4))


def distances(places):
    return np.linalg.norm(places[:, None] - places, axis=2)


DEVELOPED_ON = [
    majority,
    unanimity_sum,
    data_valuation,
    airport,
    neural_network,
    independent_worths,
    assignment,
    bankruptcy,
    coverage,
    production,
    spanning_tree,
    r_squared,
]
# Never tune an estimator on these: they show how it does on games that it has not met.
HELD_OUT = [scheduling, expected_shortfall, feature_accuracy, queueing, sensors, reliability]
COSTS = [travelling_salesman, risk_pooling, facility_location, net_metering, whole_trucks]
COSTS += [airport, spanning_tree, scheduling, expected_shortfall, queueing]


def black_box(family, n, seed=1):
    worths, kind = family(n, np.random.default_rng(seed)), "cost" if family in COSTS else "profit"
    return cgt.Game.from_function(worths, n, kind=kind, vectorized=True, empty="zero")
