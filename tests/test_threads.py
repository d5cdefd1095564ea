import math
import threading
from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest

import adm_lib as adm
from adm_lib.problems import caregivers, kuhn_poker, lost_hiker

SOLVERS = {
    "solve": lambda team, _: adm.solve(team, 3, rng=0).value,
    "solve for ever": lambda team, _: adm.solve(team, math.inf, rng=0, restarts=1).value,
    "exact_search": lambda team, _: adm.exact_search(team, 4).value,
    "brute_force": lambda team, _: adm.brute_force(team, 2).value,
    "optimum_by_pruning": lambda team, _: adm.optimum_by_pruning(team, 2).value,
    "jesp": lambda team, _: adm.jesp(team, 3, rng=0).value,
    "mbdp": lambda team, _: adm.mbdp(team, 5, rng=0).value,
    "centralized_value": lambda team, _: adm.centralized_value(team, 3),
    "find_equilibrium": lambda _, game: adm.find_equilibrium(game, 3, rng=0).payoffs,
    "dynamic_programming": lambda _, game: adm.dynamic_programming(game, 3).payoffs,
}


@pytest.mark.parametrize("name", SOLVERS)
def test_threads_that_share_a_model_get_the_answer_that_one_gets(name):
    shared, together = (lost_hiker(), caregivers()), threading.Barrier(3)

    def solve(_):
        together.wait()
        return SOLVERS[name](*shared)

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(solve, range(3)))
    alone = SOLVERS[name](lost_hiker(), caregivers())
    for answer in answers:
        np.testing.assert_allclose(answer, alone, atol=1e-9)


def test_two_linear_programs_run_at_once(monkeypatch):
    together, create = threading.Barrier(2, timeout=60), highspy.Highs

    def meeting():
        """A solver that, once it has begun, waits for the other to begin."""
        highs, met = create(), []
        highs.cbIpmInterrupt += lambda _: met or met.append(together.wait())
        meetings.append(met)
        return highs

    meetings = []
    monkeypatch.setattr(highspy, "Highs", meeting)
    with ThreadPoolExecutor(2) as pool:
        solved = list(pool.map(adm.solve_zero_sum, [kuhn_poker()] * 2, [4, 4]))
    assert [each.payoffs[0] for each in solved] == pytest.approx([-1 / 18] * 2)
    assert sorted(meetings) == [[0], [1]]
