"""The two solvers, and a way to make small games use their oracles."""

from unittest import mock

import pulp
import pytest

from cgt.stability.sources import choice

HIGHS = pulp.HiGHS(msg=False)
both_solvers = pytest.mark.parametrize("solver", [None, HIGHS], ids=["compiled", "pulp"])


def oracles_only():
    """Within this context, a game with an oracle is never tabulated for being small."""
    rule = choice._RULES["oracle"]
    return mock.patch.dict(choice._RULES, oracle=lambda *case: rule(*case[:-1], True))
