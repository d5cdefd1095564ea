import numpy as np
import pytest
from samples import random_controllers, random_models

import adm_lib as adm

HIKER = adm.problems.lost_hiker()
PLANS = [adm.parse_plan(HIKER, 0, "L[A | B]")] * 2


@pytest.mark.parametrize("model", random_models(team=False, seeds=2))
def test_runs_are_possible_and_average_to_the_exact_value(model):
    controllers = random_controllers(model, np.random.default_rng(0))
    runs = adm.simulate(model, controllers, 4, 4000, rng=0)
    margin = runs.interval[1] - runs.mean
    assert (abs(runs.mean - adm.evaluate(model, controllers, 4)) <= 2 * margin + 1e-9).all()
    a, o = np.moveaxis(runs.actions, -1, 0), np.moveaxis(runs.observations, -1, 0)
    before, after = runs.states[:, :-1], runs.states[:, 1:]
    assert (model.T[before, *a, after] * model.O[*a, after, *o] > 0).all()
    assert np.array_equal(model.R[:, before, *a], np.moveaxis(runs.rewards, -1, 0))


def test_the_interval_covers_the_value_95_times_in_100():
    intervals = [adm.simulate(HIKER, PLANS, 2, 300, seed).interval for seed in range(600)]
    assert np.mean([low < 7.36 < high for low, high in intervals]) == pytest.approx(0.95, abs=0.025)


def test_a_seed_repeats():
    first, again, other = (adm.simulate(HIKER, PLANS, rng=seed).returns for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"runs": 10**10}, "limit"), ({"steps": 3}, "cannot be followed"), ({"rng": "x"}, "seed")],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        adm.simulate(HIKER, PLANS, **options)
