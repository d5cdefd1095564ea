from dataclasses import asdict

import numpy as np
import pytest

import adm_lib as adm


def model_where(sees, rewards, agents=2, reachable=4):
    """Four states, where `sees(state)` is the joint observation."""
    T = np.zeros((4, *(1,) * agents, 4))
    T[..., :reachable] = 1 / reachable
    O = np.zeros((*(1,) * agents, 4, *(4,) * agents))
    for state in range(4):
        O[(..., state, *sees(state))] = 1
    R = np.outer(rewards, np.arange(4)).reshape(agents, 4, *(1,) * agents)
    return adm.POMG(T, O, R, 0.9)


@pytest.mark.parametrize(
    ("sees", "rewards", "name", "facts"),
    [
        (lambda s: (s,), [1], "MDP", "one shared state jointly common"),
        (lambda s: (s // 2,), [1], "POMDP", "one shared common"),
        (lambda s: (s, 3 - s), [1, 1], "MMDP", "shared state jointly common"),
        (lambda s: divmod(s, 2), [1, 1], "Dec-MDP", "shared jointly"),
        (lambda s: (s, 0), [1, 1], "Dec-MDP", "shared jointly"),
        (lambda s: (s % 2, 1 - s % 2), [1, 1], "MPOMDP", "shared common"),
        (lambda s: (s % 2, 0), [1, 1], "Dec-POMDP", "shared"),
        (lambda s: (s, s), [1, -1], "Markov game", "zero state jointly common"),
        (lambda s: (0, 0, s % 2), [0.1, 0.2, -0.3], "POMG", "zero"),
        (lambda s: (s % 2, 0), [1e-9, 2e-9], "POMG", ""),
    ],
)
def test_each_special_case(sees, rewards, name, facts):
    found = adm.subclasses(model_where(sees, rewards, agents=len(rewards)))
    assert found.name == name
    assert [fact.split("_")[0] for fact, holds in asdict(found).items() if holds] == facts.split()


def test_states_that_are_never_reached_do_not_count():
    def sees(state):
        return state % 3, state % 3

    assert not adm.subclasses(model_where(sees, [1, 1])).state_observed
    assert adm.subclasses(model_where(sees, [1, 1], reachable=3)).state_observed


def test_the_chapters_models():
    caregivers, hiker = adm.problems.caregivers(), adm.problems.lost_hiker()
    models = [caregivers, caregivers.team(), hiker, hiker.pooled()]
    assert [adm.subclasses(m).name for m in models] == ["POMG", "MPOMDP", "Dec-POMDP", "POMDP"]
    assert not adm.subclasses(hiker).zero_sum


def test_not_a_model():
    with pytest.raises(ValueError, match="call the function"):
        adm.subclasses(adm.problems.lost_hiker)
