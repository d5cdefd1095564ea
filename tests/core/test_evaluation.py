import math
from functools import partial

import numpy as np
import pytest
from samples import random_controllers, random_models, random_plans

import adm_lib as adm
from adm_lib import textbook
from adm_lib.core import bellman

MODELS = random_models(team=False)
CAREGIVERS, HIKER = adm.problems.caregivers(), adm.problems.lost_hiker()
IGNORE = adm.Controller.deterministic([2], [[0, 0]], 3)
FEED = adm.Controller.deterministic([0], [[0, 0]], 3)
AFTER_CRY = adm.Controller.deterministic([2, 0], [[1, 0], [1, 0]], 3)


def as_function(model, agent, plan):
    def policy(history):
        node = plan
        for action, observation in history:
            assert action == node.action
            node = node.subplans[observation]
        return np.eye(model.action_counts[agent])[node.action]

    return policy


@pytest.mark.parametrize("model", MODELS)
def test_plans_mixtures_and_functions_match_the_literal_recursion(model):
    rng, utility = np.random.default_rng(0), partial(textbook.plan_utility, model)
    plans, others = random_plans(model, 4, rng), random_plans(model, 4, rng)
    assert adm.evaluate(model, plans) == pytest.approx(utility(plans))
    functions = [as_function(model, i, plan) for i, plan in enumerate(plans)]
    assert adm.evaluate(model, functions, 4) == pytest.approx(utility(plans))
    mixed = adm.evaluate(model, [{plans[0]: 0.25, others[0]: 0.75}, *plans[1:]])
    assert mixed == pytest.approx(0.25 * utility(plans) + 0.75 * utility([others[0], *plans[1:]]))


@pytest.mark.parametrize("model", MODELS)
def test_controllers_match_the_literal_system(model, monkeypatch):
    controllers = random_controllers(model, np.random.default_rng(1))
    expected = textbook.controller_utility(model, controllers)
    assert adm.evaluate(model, controllers) == pytest.approx(expected)
    assert adm.evaluate(model, controllers, 500) == pytest.approx(expected, abs=1e-8)
    monkeypatch.setattr(bellman, "DIRECT_SOLVE", 0)
    assert adm.evaluate(model, controllers, math.inf) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("pair", "values"),
    [
        ((IGNORE, IGNORE), (-90.909091, -90.909091)),
        ((AFTER_CRY, IGNORE), (-47.559743, -39.742647)),
        ((IGNORE, AFTER_CRY), (-39.742647, -55.376838)),
        ((AFTER_CRY, AFTER_CRY), (-47.559743, -55.376838)),
        ((FEED, IGNORE), (-30, -5)),
        (({FEED: 0.5, AFTER_CRY: 0.5}, IGNORE), (-38.7798715, -22.3713235)),
    ],
)
def test_caregiver_controllers(pair, values):
    assert adm.evaluate(CAREGIVERS, pair) == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "texts", "value"),
    [
        (HIKER, ("L[A | B]", "L[A | B]"), 7.36),
        (HIKER, ("L[A | B]", "A[A | A]"), -5.75),
        (HIKER, ("L[A[L | L] | B[L | L]]",) * 2, 5.74),
        (CAREGIVERS, ("I[I | I]", "I[I | I]"), [-11.75, -11.75]),
    ],
)
def test_known_plans(model, texts, value):
    plans = [adm.parse_plan(model, agent, text) for agent, text in enumerate(texts)]
    assert adm.evaluate(model, plans) == pytest.approx(value)


def test_a_function_is_never_asked_about_an_impossible_history():
    table = {(): [1, 0, 0], ((0, 1),): [0, 0, 1]}  # a fed baby never cries
    assert adm.evaluate(CAREGIVERS, [table.__getitem__, IGNORE], 2) == pytest.approx([-7.5, -5])


@pytest.mark.parametrize(
    ("policies", "horizon", "message"),
    [
        ([IGNORE], None, "expected 2 policies"),
        (IGNORE, None, "must be a list"),
        (["I", IGNORE], None, "parse_plan"),
        ([adm.Plan(3), IGNORE], None, "takes action 3.*'feed', 'sing', 'ignore'"),
        ([adm.Plan(0, [adm.Plan(0)]), IGNORE], None, "1 subplan.*'cry', 'quiet'"),
        ([adm.Plan(0), adm.Plan(0, [adm.Plan(0)] * 2)], None, "different horizons"),
        ([adm.Plan(0)] * 2, 2, "cannot be followed for 2"),
        ([adm.Controller.deterministic([0], [[0]], 3), IGNORE], None, "1 observation"),
        ([{adm.Plan(0): 0.5}, IGNORE], None, "sum to 0.5"),
        ([lambda history: [1, 0, 0], IGNORE], None, "finite horizon"),
        ([lambda history: [1, 0], IGNORE], 1, "3 probabilities"),
        ([lambda history: [1, 1, 0], IGNORE], 1, r"history \(\) sum to 2"),
        *[([IGNORE] * 2, bad, "whole number") for bad in (0, -1, 2.5, math.nan, "3", True)],
    ],
)
def test_bad_policies_are_named(policies, horizon, message):
    with pytest.raises(ValueError, match=message):
        adm.evaluate(CAREGIVERS, policies, horizon)


def test_discount_one_needs_a_horizon():
    model = CAREGIVERS.replace(discount=1)
    assert adm.evaluate(model, [FEED, IGNORE], 10) == pytest.approx([-30, -5])
    with pytest.raises(ValueError, match="discount 1 and no horizon"):
        adm.evaluate(model, [FEED, IGNORE])


def test_large_stochastic_controllers():
    # Thirty nodes that all act alike are worth the same as one, however they are wired.
    rng = np.random.default_rng(0)
    large = adm.Controller([[0.2, 0.3, 0.5]] * 30, rng.dirichlet(np.ones(30), (30, 3, 2)))
    small = adm.Controller([[0.2, 0.3, 0.5]], np.ones((1, 3, 2, 1)))
    assert adm.evaluate(HIKER, [large, large]) == pytest.approx(adm.evaluate(HIKER, [small] * 2))
