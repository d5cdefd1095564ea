from functools import partial
from itertools import product

import highspy
import numpy as np
import pytest
from samples import random_models

import adm_lib as adm
from adm_lib import textbook

CAREGIVERS, HIKER = adm.problems.caregivers(), adm.problems.lost_hiker()
PURE_PAYOFFS = {
    1: [(-5, -5)],
    2: [(-7.5, -5), (-5, -10)],
    3: [(-9.75, -5), (-7.25, -10)],
    4: [(-11.775, -5), (-9.525, -9.5), (-9.275, -10), (-7.025, -14.5)],
    5: [
        *[(-13.5975, -5), (-11.5725, -9.05), (-11.3475, -9.5)],
        *[(-11.0975, -10), (-9.0725, -14.05), (-8.8475, -14.5)],
    ],
}
COUNTS = {
    "keep": [(3, 1, 1), (3, 2, 2), (12, 4, 4), (48, 32, 32), (3072, 2048, 1728)],
    "drop": [(3, 1, 1), (3, 2, 2), (12, 3, 3), (27, 12, 12), (432, 156, 154)],
}


@pytest.mark.parametrize("ties", ["keep", "drop"])
@pytest.mark.parametrize("horizon", PURE_PAYOFFS)
def test_caregivers(horizon, ties):
    game = adm.dynamic_programming(CAREGIVERS, horizon, ties)
    candidates, *survivors = COUNTS[ties][horizon - 1]
    assert game.steps[-1].counts == ((candidates, candidates), tuple(survivors))
    assert list(adm.group_by_payoff(adm.pure_equilibria(game))) == PURE_PAYOFFS[horizon]


def test_the_variant_in_which_singing_helps():
    model = adm.problems.caregivers(cries_without_song=(0.1, 0.8))
    assert len(adm.pure_equilibria(adm.plan_game(model, 2))) == 2
    assert [s.counts[1] for s in adm.dynamic_programming(model, 4).steps[2:]] == [(4, 5), (36, 74)]
    groups = adm.group_by_payoff(adm.pure_equilibria(adm.dynamic_programming(model, 3)))
    (plan,) = groups[-9.75, -5.25][0].strategies[1]
    assert "S" in adm.format_plan(model, 1, plan)


def test_hiker():
    assert [s.counts[1] for s in adm.dynamic_programming(HIKER, 2).steps] == [(3, 3), (27, 27)]
    steps = adm.dynamic_programming(HIKER, 3, "drop").steps
    assert [step.counts[1] for step in steps] == [(3, 3), (12, 12), (132, 132)]


@pytest.mark.parametrize(
    ("first", "second", "payoffs"),
    [("IIIFI", "FFFII", (-6.8225, -18.55)), ("FIIFI", "IFFII", (-9.3225, -13.55))],
)
def test_threats_are_equilibria_that_pruning_loses(first, second, payoffs):
    plans = []
    for script in (first, second):
        actions = ["FSI".index(letter) for letter in script]
        plan, sulk = adm.Plan(actions[-1]), adm.Plan(2)
        for action in actions[-2::-1]:
            plan, sulk = adm.Plan(action, [sulk, plan]), adm.Plan(2, [sulk, sulk])
        plans.append(plan)
    assert adm.evaluate(CAREGIVERS, plans) == pytest.approx(payoffs)
    assert adm.regret(CAREGIVERS, plans) == pytest.approx([0, 0], abs=1e-9)
    assert payoffs not in PURE_PAYOFFS[5]


@pytest.mark.parametrize("ties", ["keep", "drop"])
@pytest.mark.parametrize("model", random_models(team=False))
def test_every_verdict_comes_with_a_valid_proof(model, ties):
    from_state = [
        partial(textbook.plan_utility, model.replace(start=state)) for state in model.states
    ]
    needed = -1e-9 if ties == "keep" else 1e-9
    for step in adm.dynamic_programming(model, 2, ties).steps:
        alive = list(step.candidates)
        for turn in step.rounds:
            i = turn.agent
            situations = list(product(product(*alive[:i], *alive[i + 1 :]), range(model.n_states)))
            values = {
                plan: np.array([from_state[s]((*o[:i], plan, *o[i:]))[i] for o, s in situations])
                for plan in alive[i]
            }
            for plan, mixture in turn.pruned.items():
                assert plan not in mixture
                assert sum(mixture.values()) == pytest.approx(1)
                mixed = sum(p * values[rival] for rival, p in mixture.items())
                assert (values[plan] - mixed).max() < needed
            for plan, witness in turn.kept.items():
                b = np.array([witness.get(situation, 0) for situation in situations])
                rivals = [rival for rival in turn.kept if rival != plan]
                assert b.sum() == pytest.approx(1)
                assert all(b @ (values[plan] - values[rival]) >= needed for rival in rivals)
                if rivals and turn is step.rounds[-1]:
                    leads = np.array([values[plan] - values[rival] for rival in rivals])
                    assert textbook.dominance_program(leads)[0] >= needed
            alive[i] = list(turn.kept)
        assert tuple(alive) == step.survivors


@pytest.mark.parametrize("ties", ["keep", "drop"])
def test_equilibria_of_the_pruned_game_hold_in_the_full_game(ties):
    games = [adm.dynamic_programming(model, 2, ties) for model in random_models(team=False)]
    found = [equilibrium for game in games for equilibrium in adm.pure_equilibria(game)[:3]]
    assert len(found) > 15
    for equilibrium in found:
        assert equilibrium.pruned
        assert adm.regret(equilibrium.model, equilibrium.strategies).max() < 1e-9


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6), (1e-12, 0)])
def test_the_scale_of_rewards_changes_nothing(scale, shift):
    for ties in ("keep", "drop"):
        scaled = CAREGIVERS.replace(R=CAREGIVERS.R * scale + shift)
        expected = adm.dynamic_programming(CAREGIVERS, 4, ties).plans
        assert adm.dynamic_programming(scaled, 4, ties).plans == expected


def test_a_failed_linear_program_removes_no_plan_that_is_needed(monkeypatch):
    def survivors():
        return adm.dynamic_programming(HIKER, 2, "drop").plans

    needed, failed = survivors(), highspy.HighsModelStatus.kSolveError
    monkeypatch.setattr(highspy.Highs, "getModelStatus", lambda self: failed)
    assert all(map(set.issuperset, map(set, survivors()), needed))
