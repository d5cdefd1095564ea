import math
from collections import deque
from functools import partial

import numpy as np
import pytest
from samples import random_models

import adm_lib as adm
from adm_lib import textbook
from adm_lib.core import limits
from adm_lib.core.stopping import Deadline
from adm_lib.engines.local import graphs
from adm_lib.engines.local.improvement import GraphImprover
from adm_lib.teams.local_search import BRIEF, Run, constant_policy, local_steps

TEAMS = random_models(team=True, seeds=3)


def best_found(model, horizon, restarts, seed=0):
    found = filter(None, local_steps(model, horizon, seed, restarts, Deadline()))
    return max(found, key=lambda one: one.value)


@pytest.mark.parametrize("model", TEAMS)
def test_every_value_is_that_of_equation_26_1(model):
    utility = partial(textbook.plan_utility, model)
    for found in filter(
        None, [constant_policy(model, 4), *local_steps(model, 4, 0, 1, Deadline())]
    ):
        assert found.value == pytest.approx(utility(found.policies)[0], abs=1e-10)


@pytest.mark.parametrize("model", TEAMS[::2])
def test_both_kinds_of_controller_have_their_exact_value(model):
    run = Run(model, math.inf, [0], Deadline())
    deque(run.improve(BRIEF))
    for found in (constant_policy(model, math.inf), *map(run.exact, run.controllers.values())):
        assert found.value == pytest.approx(adm.evaluate(model, found.policies), abs=1e-9)
        if math.prod(len(controller.psi) for controller in found.policies) <= 6:
            literal = textbook.controller_utility(model, found.policies)[0]
            assert found.value == pytest.approx(literal, abs=1e-9)


def test_it_nearly_always_finds_the_optimum_by_itself():
    optimal = []
    for seed in range(20):
        model = adm.problems.random_model(3, (3, 2), (2, 2), sparsity=0.5 * (seed % 2), rng=seed)
        optimal.append(best_found(model, 3, 5).value > adm.brute_force(model, 3).value - 1e-9)
    assert np.mean(optimal) >= 0.95


def test_a_joint_move_escapes_an_equilibrium():
    hiker = adm.problems.lost_hiker()
    improver = GraphImprover(hiker, 2, np.random.default_rng(0), Deadline())
    search_left = [np.array([[[1, 0, 0]]] * 2)] * 2
    stuck = graphs.Graph(search_left, -math.inf)
    assert adm.regret(hiker, stuck.policies(hiker)).max() < 1e-9
    *_, graph = improver.improve(stuck, patience=100, limit=100)
    assert adm.evaluate(hiker, graph.policies(hiker)) == pytest.approx(7.36)


def test_running_out_of_room_for_payoffs_changes_nothing(monkeypatch):
    def improved():
        improver = GraphImprover(TEAMS[3], 6, np.random.default_rng(0), Deadline())
        return improver.step(improver.initial(), None).value

    monkeypatch.setattr(limits, "LAYER_NODES", 3)
    roomy = improved()
    monkeypatch.setattr(graphs, "ROOM", 9 * TEAMS[3].n_joint_observations)
    assert improved() == roomy


def test_a_long_mission_is_seeded_from_a_short_one():
    tiger = adm.problems.dec_tiger().replace(discount=1)
    graph = GraphImprover(tiger, 400, np.random.default_rng(0), Deadline()).initial()
    assert adm.evaluate(tiger, graph.policies(tiger)) > 400


def test_one_huge_penalty_does_not_hide_the_other_rewards():
    hiker = adm.problems.lost_hiker()
    R = hiker.R.copy()
    R[:, 0, 1] = -1e7  # listening while the other searches left, which the optimum never does
    assert best_found(hiker.replace(R=R), 10, 3).value == pytest.approx(25.230140, abs=1e-5)
