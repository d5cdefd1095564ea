from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from samples import random_models
from scipy.optimize import approx_fprime

import adm_lib as adm
from adm_lib import textbook
from adm_lib.teams.controllers import _Program, local_optima
from adm_lib.teams.jesp import jesp_steps, random_plan

CAREGIVERS, HIKER = adm.problems.caregivers(), adm.problems.lost_hiker()
MODELS = random_models(team=True)


@pytest.mark.parametrize("model", MODELS)
def test_exact_methods_match_a_literal_search(model):
    utility = partial(textbook.plan_utility, model)
    plans = [textbook.all_plans(model, agent, 2) for agent in range(model.n_agents)]
    cells = np.ndindex(*map(len, plans))
    best = max(utility([own[k] for own, k in zip(plans, cell)])[0] for cell in cells)
    for solution in (adm.brute_force(model, 2), adm.optimum_by_pruning(model, 2)):
        assert solution.optimal
        assert solution.value == pytest.approx(best) == utility(solution.policies)[0]


@pytest.mark.parametrize("model", MODELS[:4] + MODELS[8:])
def test_pruning_keeps_the_optimum(model):
    assert adm.optimum_by_pruning(model, 3).value == pytest.approx(adm.brute_force(model, 3).value)


@pytest.mark.parametrize(
    ("horizon", "total"), list(enumerate([-10, -12.5, -14.75, -16.775, -18.5975], 1))
)
def test_the_caregivers_as_a_team(horizon, total):
    assert adm.optimum_by_pruning(CAREGIVERS.team(), horizon).value == pytest.approx(total)


def test_the_hikers_short_optima():
    assert [adm.brute_force(HIKER, h).value for h in (1, 2, 3)] == pytest.approx([0, 7.36, 7.36])
    game = adm.plan_game(HIKER, 3)
    patient = [p.action == p.subplans[0].action == p.subplans[1].action == 0 for p in game.plans[0]]
    assert game.payoffs[0][np.ix_(patient, patient)].max() == pytest.approx(4.83136)


@pytest.mark.parametrize("model", MODELS)
def test_jesp_climbs_to_an_equilibrium(model):
    start = [random_plan(model, agent, 3, rng=agent) for agent in range(model.n_agents)]
    steps = list(jesp_steps(model, start))
    assert all(before.value < after.value for before, after in pairwise(steps))
    assert steps[-1].value == pytest.approx(textbook.plan_utility(model, steps[-1].plans)[0])
    assert adm.regret(model, steps[-1].plans).max() < 1e-9
    assert list(jesp_steps(model, steps[-1].plans))[1:] == []
    assert adm.jesp(model, 3, 2, rng=5) == adm.jesp(model, 3, 2, rng=5)


def test_where_jesp_ends_for_the_hiker():
    ends = Counter(round(adm.jesp(HIKER, 3, 1, seed).value, 6) for seed in range(1000))
    shares = {7.36: 0.18, 6.624: 0.26, 0: 0.30, -1.62: 0.10, 6.64: 0.05, 6.064: 0.05}
    for value, share in shares.items():
        assert ends[value] / 1000 == pytest.approx(share, abs=3 * (share / 1000) ** 0.5)
    payoffs = adm.plan_game(HIKER, 3).payoffs
    U = payoffs[0]
    local_values = {*U[(U.max(0) - 1e-9 < U) & (U.max(1)[:, None] - 1e-9 < U)].round(6)}
    assert len(local_values) == 16
    assert ends.keys() <= local_values


@pytest.mark.parametrize("model", MODELS[1::4])
def test_the_gradient_matches_finite_differences(model):
    program = _Program(model, 2)
    roots = np.random.default_rng(0).uniform(0.5, 1.5, program.ends[-1])
    numerical = approx_fprime(roots, lambda x: program.loss(x, model)[0], 1e-6)
    assert program.loss(roots, model)[1] == pytest.approx(numerical, abs=1e-5)
    solution = adm.optimize_controllers(model, 2, restarts=2, rng=0)
    assert solution.value == pytest.approx(adm.evaluate(model, solution.policies))
    assert solution.value <= solution.upper_bound


def test_where_the_nonlinear_program_ends_for_the_hiker():
    values = np.array([solution.value for solution in local_optima(HIKER, 3, 300, rng=0)])
    assert np.mean(abs(values) < 0.01) == pytest.approx(0.84, abs=0.08)
    assert np.mean(values > 38.7) == pytest.approx(0.03, abs=0.025)
    assert values.max() == pytest.approx(38.736842)


@pytest.mark.parametrize("model", MODELS[:4] + MODELS[8:])
def test_listing_with_bounds_matches_the_whole_table(model):
    solution = adm.best_controllers(model, 2)
    assert solution.value == pytest.approx(adm.controller_game(model, 2).payoffs.max())
    assert solution.value == pytest.approx(adm.evaluate(model, solution.policies))


def test_the_hiker_needs_three_nodes():
    values = [adm.best_controllers(HIKER, nodes).value for nodes in (1, 2, 3)]
    assert values == pytest.approx([0, 0, 38.736842], abs=1e-6)


@pytest.mark.parametrize(
    "method",
    ["brute_force", "optimum_by_pruning", "jesp", "optimize_controllers", "best_controllers"],
)
def test_team_methods_refuse_rivals_and_bad_sizes(method):
    with pytest.raises(ValueError, match=rf"{method} is for teams.*model\.team\(\)"):
        getattr(adm, method)(CAREGIVERS, 2)
    for size in (0, 2.5, 10**9):
        with pytest.raises(ValueError, match=r"whole number|limit"):
            getattr(adm, method)(HIKER, size)


@pytest.mark.parametrize("penalty", [1e6, 1e9, 1e12])
@pytest.mark.parametrize("seed", range(4))
def test_a_forbidding_penalty_does_not_blur_the_other_rewards(seed, penalty):
    model = adm.problems.random_model(3, (3, 2), (2, 2), rng=seed)
    R = model.R.copy()
    R[0, 2] -= penalty
    model = model.replace(R=R)
    best = adm.plan_game(model, 3).payoffs.max()
    assert adm.brute_force(model, 3).value == pytest.approx(best, abs=1e-9)
    assert adm.optimum_by_pruning(model, 3).value == pytest.approx(best, abs=1e-9)
    assert adm.regret(model, adm.jesp(model, 3, 1, seed).policies).max() < 1e-9


def test_ctrl_c_keeps_the_finished_runs(monkeypatch):
    started = []

    def interrupted_in_the_fourth_run(model, start):
        started.append(start)
        if len(started) == 4:
            raise KeyboardInterrupt
        return jesp_steps(model, start)

    expected = adm.jesp(HIKER, 3, restarts=3, rng=0)
    monkeypatch.setattr("adm_lib.teams.jesp.jesp_steps", interrupted_in_the_fourth_run)
    assert adm.jesp(HIKER, 3, restarts=100, rng=0) == expected
    assert len(started) == 4


@pytest.mark.parametrize(
    ("horizon", "private", "pooled"),
    [
        (1, 0, 0),
        (2, 7.36, 8.8),
        (3, 7.36, 11.3344),
        (4, 13.3216, 16.911347),
        (5, 13.3216, 19.913456),
        (6, 18.150496, 23.849845),
        (10, 25.230140, 34.323729),
        (20, 34.027346, 47.514877),
        (50, 38.537201, 54.290616),
    ],
)
def test_the_hiker_with_and_without_a_radio(horizon, private, pooled):
    assert adm.centralized_value(HIKER, horizon) == pytest.approx(pooled, abs=1e-6)
    solution = adm.solve(HIKER, horizon, np.inf, rng=0, restarts=3)
    assert solution.value == pytest.approx(private, abs=1e-6)
