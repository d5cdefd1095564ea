"""The textbook forms give the values that can be worked out by hand, or are published."""

import numpy as np
import pytest

import adm_lib as adm
from adm_lib import textbook

CAREGIVERS, HIKER = adm.problems.caregivers(), adm.problems.lost_hiker()
NEVER = adm.Controller.deterministic([2], [[0, 0]], 3)


def test_two_hours_and_a_night_of_neglect():
    ignore = adm.parse_plan(CAREGIVERS, 0, "I[I | I]")
    assert np.allclose(textbook.plan_values(CAREGIVERS, (ignore, ignore)), [-4.5, -19])
    assert textbook.controller_utility(CAREGIVERS, [NEVER] * 2) == pytest.approx(-1000 / 11)


def test_a_caller_cannot_spoil_the_remembered_values():
    with pytest.raises(ValueError, match="read-only"):
        textbook.plan_values(HIKER, (adm.Plan(0),) * 2)[0] += 1


@pytest.mark.parametrize(("ties", "survivors"), [("keep", 4), ("drop", 3)])
def test_three_hours_of_pruning(ties, survivors):
    assert list(map(len, textbook.dynamic_programming(CAREGIVERS, 3, ties))) == [survivors] * 2


def test_the_dual_is_the_coin_that_beats_a_middling_plan():
    margin, b, mixture = textbook.dominance_program(1 - np.array([[6, 0], [0, 3]]))
    assert (margin, *b, *mixture) == pytest.approx((-1, 1 / 3, 2 / 3, 1 / 3, 2 / 3))


def test_the_volunteers_dilemma():
    U = textbook.payoff_table(CAREGIVERS, textbook.dynamic_programming(CAREGIVERS, 2))
    feeds = [(one[0], two[0]) for one, two in textbook.support_enumeration(U)]
    assert np.allclose(feeds, [(1, 0), (0, 1), (7 / 27, 17 / 27)])


def test_three_agents_who_must_all_mix():
    # Each wants to differ from the next, round a ring, and the first choice pays double.
    U = np.zeros((3, 2, 2, 2))
    for i, *cell in np.ndindex(U.shape):
        U[i, *cell] = (cell[i] != cell[(i + 1) % 3]) * (2 - cell[i])
    assert textbook.pure_equilibria(U) == []
    assert np.allclose(list(textbook.support_enumeration(U)), [[[2 / 3, 1 / 3]] * 3])


def test_the_hiker_with_and_without_a_radio():
    assert textbook.brute_force(HIKER, 2)[0] == pytest.approx(7.36)
    assert textbook.forward_search(HIKER, HIKER.start, 3) == pytest.approx(11.3344)


def test_three_steps_of_dec_tiger():
    assert textbook.multiagent_a_star(adm.problems.dec_tiger(), 3)[0] == pytest.approx(5.1908125)


def test_jesp_keeps_a_convention():
    habit = [adm.parse_plan(HIKER, 0, "A[A | A]")] * 2
    assert list(textbook.jesp(HIKER, habit)) == [(0, tuple(habit))]


@pytest.mark.parametrize(("horizon", "value"), [(3, 6.624), (20, 34.027346)])
def test_mbdp_with_three_plans(horizon, value):
    rng = np.random.default_rng(0)
    runs = [textbook.random_run(HIKER, horizon, rng) for _ in range(3)]
    assert textbook.mbdp(HIKER, runs)[0] == pytest.approx(value)


def test_the_nonlinear_program_sharpens_a_blurred_routine():
    routine = adm.Controller.deterministic([0, 1, 2], [[1, 2], [0, 0], [0, 0]], 3)
    blurred = adm.Controller(0.7 * routine.psi + 0.1, 0.7 * routine.eta + 0.1)
    assert textbook.nonlinear_program(HIKER, [blurred] * 2)[0] == pytest.approx(38.736842)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: textbook.brute_force(model, 1),
        lambda model: textbook.forward_search(model, model.start, 1),
        lambda model: textbook.value_iteration(model, 1),
        lambda model: next(textbook.jesp(model, [adm.Plan(0)] * 2)),
        lambda model: textbook.mbdp(model, [[model.start]]),
        lambda model: textbook.nonlinear_program(model, [NEVER] * 2),
        lambda model: textbook.multiagent_a_star(model, 1),
    ],
)
def test_team_methods_refuse_rivals(call):
    with pytest.raises(ValueError, match="for teams"):
        call(CAREGIVERS)


def test_other_models_that_a_method_is_not_for():
    with pytest.raises(ValueError, match="add up to 0"):
        textbook.sequence_form(CAREGIVERS, 1)
    with pytest.raises(ValueError, match="discount"):
        textbook.controller_utility(HIKER.replace(discount=1), [NEVER] * 2)
