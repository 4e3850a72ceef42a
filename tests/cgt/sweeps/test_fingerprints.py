import collections
import dataclasses
import datetime
import decimal
import enum
import functools
import itertools
import os
import re
import subprocess
import sys
import threading
import types
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.interpolate
import scipy.sparse
import scipy.stats

import cgt
from cgt.sweeps import fingerprint


@dataclasses.dataclass
class Case:
    size: object = dataclasses.field(compare=False)


class Slotted:
    __slots__ = ("me", "size")

    def __init__(self, size):
        self.size, self.me = size, self


class Guarded:
    def __init__(self, size):
        self.size, self.lock = size, threading.Lock()

    def close(self):
        pass

    @functools.cached_property
    def double(self):
        return 2 * self.size


def counting(k):
    return cgt.Game.from_function(lambda members: k * len(members), "AB")


def module_of(**attributes):
    module = types.ModuleType("configuration")
    vars(module).update(attributes)
    return module


def reading_a_module(k, unused=0):
    def read(source):
        return source.RATE

    configuration = module_of(RATE=k, UNUSED=unused)
    return lambda: read(configuration)


def with_class_attribute(k):
    class Model:
        @classmethod
        def rate(cls):
            return k

    return Model()


def linear_model(k):
    torch = pytest.importorskip("torch")
    model = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.ReLU())
    for parameter in model.parameters():
        torch.nn.init.constant_(parameter, k)
    return model


def chain_ending_in(k):
    return functools.reduce(lambda rest, _: Case(rest), range(3000), k)


MAKERS = {
    "dataclass": Case,
    "slots": Slotted,
    "beside a lock": Guarded,
    "deep": chain_ending_in,
    "fraction": lambda k: Fraction(1, k),
    "decimal": decimal.Decimal,
    "huge": lambda k: 10**5000 + k,
    "date": lambda k: datetime.date(2020, 1, k),
    "pattern": lambda k: re.compile(str(k)),
    "enum": lambda k: enum.Enum("Rate", {"LOW": k}).LOW,
    "set": lambda k: {"a", "b", "c", k},
    "coalition keys": lambda k: {frozenset("AB"): k, ("A", "B"): 1},
    "defaultdict": lambda k: collections.defaultdict(lambda: k),
    "deque": lambda k: collections.deque([k]),
    "named tuple": lambda k: collections.namedtuple("Point", "x")(k),
    "namespace": lambda k: types.SimpleNamespace(rate=k),
    "module": reading_a_module,
    "module by getattr": lambda k: functools.partial(lambda m, a: getattr(m, a), module_of(a=k)),
    "class": with_class_attribute,
    "range": range,
    "path": lambda k: Path(f"{k}.csv"),
    "scalar": np.float32,
    "strided": lambda k: np.arange(2 * k * 3)[::k],
    "records": lambda k: np.array([(1, k)], np.dtype("i1,f8")),
    "objects": lambda k: np.array([Case(k)]),
    "masked": lambda k: np.ma.masked_equal([2, 3], k),
    "generator": np.random.default_rng,
    "series": lambda k: pd.Series({"A": k}),
    "frame": lambda k: pd.DataFrame({k: ["text"], "x": [1.5]}),
    "frame cell": lambda k: pd.DataFrame({"a": [2**60 + k], "x": [1.5]}),
    "zoned times": lambda k: pd.Series(pd.date_range("2020", periods=k, tz="Europe/Oslo")),
    "graph": nx.path_graph,
    "edge weight": lambda k: nx.DiGraph([(0, 1, {"weight": k})]),
    "edge view": lambda k: nx.Graph([(0, 1, {"weight": k})]).edges,
    "sparse": lambda k: scipy.sparse.csr_array([[0, k]]),
    "sparse by keys": lambda k: scipy.sparse.dok_array(np.array([[0, k]])),
    "distribution": scipy.stats.norm,
    "spline": lambda k: scipy.interpolate.CubicSpline([0, 1, 2], [0, 1, k]),
    "torch": linear_model,
    "closure": lambda k: lambda: k,
    "default": lambda k: lambda rate=k: rate,
    "partial": lambda k: functools.partial(max, k),
    "bound": lambda k: {"A": k}.get,
    "cached": lambda k: functools.cache(lambda: k),
    "vectorized": lambda k: np.vectorize(lambda x: k * x),
    "ufunc": lambda k: [np.sqrt, np.exp][k - 2],
    "concept": lambda k: [cgt.nucleolus, cgt.shapley_value][k - 2],
    "table": lambda k: cgt.Game.from_vector([1, 1, k], order="bitmask"),
    "family": lambda k: cgt.games.weighted_voting([2, 1, 1], k),
    "function game": counting,
    "transformed game": lambda k: k * counting(1),
    "allocation": lambda k: cgt.shapley_value(counting(k)),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_objects_are_told_apart_by_their_contents(make):
    assert fingerprint(make(2)) == fingerprint(make(2)) != fingerprint(make(3))


USES = {
    "beside a lock": lambda guarded: guarded.double,
    "graph": lambda graph: (graph.subgraph([0]).edges, graph.degree, nx.shortest_path(graph, 0)),
    "sparse": lambda matrix: (matrix.has_canonical_format, matrix @ matrix.T),
    "frame": lambda frame: frame.describe(),
    "generator": lambda rng: rng.random(),
    "distribution": lambda normal: normal.rvs(),
    "torch": lambda model: model(model[0].weight).sum().backward(),
    "cached": lambda function: function(),
    "family": lambda game: (cgt.prenucleolus(game), cgt.shapley_value(game), game([0])),
    "transformed game": cgt.prenucleolus,
}


@pytest.mark.parametrize("name", USES)
def test_using_an_object_leaves_its_fingerprint(name):
    used = MAKERS[name](2)
    USES[name](used)
    assert fingerprint(used) == fingerprint(MAKERS[name](2))


@pytest.mark.parametrize("name", ["prices", "price_cache", "_cache", "memo"])
def test_a_dict_counts_whatever_it_is_called(name):
    def holders(price):
        scope = {"__name__": "__main__", name: {"A": price}}
        exec(f"def worth(members): return {name}['A']", scope)
        module = module_of(**{name: {"A": price}})
        return (
            scope["worth"],
            types.SimpleNamespace(**{name: {"A": price}}),
            (scope["worth"].__code__, module),
        )

    for old, new in zip(holders(2), holders(3), strict=True):
        assert fingerprint(old) != fingerprint(new)


def test_a_module_counts_by_what_is_read_of_it():
    assert fingerprint(reading_a_module(2, unused=0)) == fingerprint(reading_a_module(2, unused=1))


def test_what_has_no_contents_counts_by_its_type(tmp_path):
    with (tmp_path / "a").open("w") as first, (tmp_path / "b").open("w") as second:
        assert fingerprint([first, itertools.count(1)]) == fingerprint([second, itertools.count(2)])
        assert fingerprint([first, 1]) != fingerprint([first, 2])


ALL_FINGERPRINTS = """
import logging, runpy, sys
import networkx as nx, numpy as np
from cgt.base import kernel
from cgt.sweeps import fingerprint

log, rng = logging.getLogger("mine"), np.random.default_rng()

@kernel
def successor(x):
    return x + 1

class Town:
    def __init__(self, name):
        self.name, self.roads = name, set()

    def __call__(self, player):
        log.info(rng.random())
        return successor(player in {"Ann", "Bo", "Cy"})

towns = {Town(name) for name in "ABCDEFGH"}
for town in towns:
    town.roads |= towns
towns.copy().pop()("Ann")
makers = runpy.run_path(sys.argv[1])["MAKERS"]
made = [make(2) for name, make in makers.items() if name != "torch"]
print(*map(fingerprint, [towns, nx.complete_graph("ABCDEF"), *made]))
"""


def test_another_process_takes_the_same_fingerprints():
    def taken(hash_seed):
        command = [sys.executable, "-c", ALL_FINGERPRINTS, __file__]
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output(command, env=env, timeout=120).split()

    first = taken("1")
    assert len(set(first)) == len(MAKERS) + 1 and first == taken("2")


def test_the_order_of_a_dict_counts():
    assert fingerprint({"a": 1, "b": 2}) != fingerprint({"b": 2, "a": 1})
