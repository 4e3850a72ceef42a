"""The estimators limit their own threads, and not those of the user's function."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cgt
from cgt.sampling.threads import one_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_function_keeps_its_threads_and_the_limit_ends_with_the_call():
    with one_thread():
        assert threads() <= {1}
    with threadpool_limits(2, "blas"):
        seen, before = set(), threads()
        game = cgt.Game.from_function(lambda members: seen.update(threads()) or len(members), 8)
        cgt.estimate_shapley(game, budget=20)
        with pytest.raises(cgt.GameError):
            cgt.estimate_shapley(cgt.Game.from_function(lambda members: 1 / 0, 8), budget=20)
        assert seen == before == threads()
