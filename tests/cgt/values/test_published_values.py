import numpy as np
import pytest

import cgt
from tests.cases import CASES, answers, table_of

CONCEPTS = {
    "tau": lambda game, case: cgt.tau_value(game),
    "gately": lambda game, case: cgt.gately_point(game),
    "solidarity": lambda game, case: cgt.solidarity_value(game),
    "owen": lambda game, case: cgt.owen_value(game, case["unions"]),
    "myerson": lambda game, case: cgt.myerson_value(game, case["edges"]),
}


@pytest.mark.parametrize("key", CONCEPTS)
def test_published_answers(key):
    assert answers(key)
    for name, answer, tolerance in answers(key):
        found = CONCEPTS[key](table_of(name), CASES[name])
        assert np.allclose(found, answer, rtol=0, atol=tolerance), name


def test_special_cases_of_other_values_give_the_published_shapley_values():
    for name, answer, tolerance in answers("shapley"):
        game = table_of(name)
        singles = cgt.shapley_interactions(game, max_size=1)
        for found in [
            cgt.weighted_shapley_value(game, [2] * game.n),
            cgt.semivalue(game, [1 / game.n] * game.n, per="size"),
            cgt.owen_value(game, [[player] for player in game.players]),
            cgt.aumann_dreze_value(game, [game.players]),
            [singles[player] for player in game.players],
        ]:
            assert np.allclose(found, answer, rtol=0, atol=tolerance), name
