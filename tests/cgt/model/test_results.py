import json

import numpy as np
import pandas as pd
import pytest

import cgt

GAME = cgt.Game.from_vector([6, 12, 21], order="size", players=["<b>", "=1+1"])


def test_an_allocation_behaves_like_a_series():
    x = cgt.shapley_value(GAME)
    assert dict(x) == {"<b>": 7.5, "=1+1": 13.5} and list(x) == [7.5, 13.5] and np.sum(x) == 21
    assert list(x - pd.Series({"=1+1": 13.5, "<b>": 7})) == [0.5, 0]
    assert np.asarray(cgt.shapley_value(GAME, exact=True)).dtype == float
    with pytest.raises(KeyError, match="unknown player 0"):
        x[0]
    with pytest.raises(AttributeError):
        x.method = "mine"
    series = x.to_pandas()
    series.iloc[0] = 0
    assert x["<b>"] == 7.5


@pytest.mark.parametrize(
    "solve",
    [
        cgt.shapley_value,
        cgt.least_core,
        cgt.core,
        cgt.optimal_structure,
        cgt.structure_least_core,
        lambda game: cgt.core(game).bounds(),
        lambda game: cgt.core(game).check([0, 21]),
        lambda game: cgt.least_core(game, exact=True),
    ],
)
def test_every_result_has_text_html_pandas_and_json(solve):
    result = solve(GAME)
    assert "<b>" in repr(result) and "<b>" in json.dumps(json.loads(result.to_json()))
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert len(result.to_pandas())


def test_a_long_allocation_prints_short():
    x = cgt.Allocation(tuple(range(1000)), np.arange(1000), "example")
    assert len(repr(x).splitlines()) == 62 and "999" in repr(x)
