import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import adm_lib as adm

CAREGIVERS, HIKER = adm.problems.caregivers(), adm.problems.lost_hiker()


def edited(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def test_arrays_keep_the_constructors_shapes_and_cannot_change():
    model = adm.problems.random_model(4, (2, 3), (3, 1), team=False, rng=0)
    assert (model.T.shape, model.O.shape) == ((4, 2, 3, 4), (2, 3, 4, 3, 1))
    assert model.R.shape == (2, 4, 2, 3)
    R = model.R.copy()
    copy = adm.POMG(model.T.tolist(), model.O, R, 0.9, model.start)
    R += 1
    for other in (copy, pickle.loads(pickle.dumps(model)), model.replace(discount=0.5)):
        for name in ("T", "O", "R", "start"):
            assert np.array_equal(getattr(other, name), getattr(model, name))
            with pytest.raises(ValueError, match="read-only"):
                getattr(other, name)[0] = 0
    with pytest.raises(AttributeError, match="replace"):
        model.discount = 1


def test_sparse_transitions_in_either_shape():
    for T in (sparse.coo_array(HIKER.T), sparse.csr_matrix(HIKER.T.reshape(-1, 2))):
        assert np.array_equal(HIKER.replace(T=T).T, HIKER.T)


def test_team_sums_the_rewards():
    assert np.array_equal(CAREGIVERS.team().R, CAREGIVERS.R.sum(axis=0))
    assert np.array_equal(CAREGIVERS.team([0, 2]).R, 2 * CAREGIVERS.R[1])
    assert HIKER.team() is HIKER


def test_agents_with_equal_rewards_are_a_team_without_doubling():
    twins = adm.POMG(HIKER.T, HIKER.O, [HIKER.R, HIKER.R], 0.9, HIKER.start)
    assert adm.brute_force(twins, 2).value == pytest.approx(7.36)


def test_start_by_label_and_rounded_probabilities():
    assert HIKER.replace(start="right").start.tolist() == [0, 1]
    assert HIKER.replace(start={"left": 0.333333, "right": 0.666666}).start == pytest.approx(
        [1 / 3, 2 / 3], abs=1e-15
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"T": edited(CAREGIVERS.T, (1, 0, 2, 0), 0.9)}, r"'hungry'.*\(feed, ignore\) sum to 0.9"),
        ({"T": edited(CAREGIVERS.T, (0, 1, 1), [1.5, -0.5])}, r"\(sing, sing\).*negative"),
        ({"T": edited(CAREGIVERS.T, (0, 1, 1, 0), np.nan)}, r"\(sing, sing\) include NaN"),
        ({"O": edited(CAREGIVERS.O, (2, 1, 0), 0)}, r"'sated'.*\(ignore, sing\) sum to 0"),
        ({"R": edited(CAREGIVERS.R, (1, 0, 0, 1), np.nan)}, r"R\[1\].*\(feed, sing\) is nan"),
        ({"T": CAREGIVERS.T[0]}, r"should have \(2, 3, 3, 2\)"),
        ({"O": CAREGIVERS.O[..., 0]}, "number of observations"),
        ({"R": CAREGIVERS.R[:1]}, "rewards for 1"),
        ({"R": [[1, 2], [3]]}, "rectangular"),
        ({"R": None}, "laid out"),
        ({"start": [1]}, "each of the 2 states"),
        ({"start": "asleep"}, "'asleep'"),
        ({"states": ["x", "x"]}, "'x' 2 times"),
        ({"actions": ["feed", "sing", "ignore"]}, "one list of labels"),
        ({"observations": [["cry"], ["cry"]]}, "1 labels"),
        ({"gamma": 1}, "cannot replace 'gamma'"),
        *[({"discount": bad}, "from 0 to 1") for bad in (-0.1, 1.1, np.nan, "0.9", None)],
    ],
)
def test_faults_are_named_in_the_users_labels(changes, message):
    with pytest.raises(ValueError, match=message):
        CAREGIVERS.replace(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transition": lambda s, a: {"of": 1}}, "unknown outcome 'of'"),
        ({"transition": lambda s, a: "on"}, "must return a dict"),
        ({"transition": lambda s, a: {}}, "'on'.*sum to 0"),
        ({"transition": lambda s, a: {s: None}}, "not a number"),
        ({"observation": lambda a, s: {"beep": 1}}, r"known one is \('beep',\)"),
        ({"reward": lambda s, a: (1, 2)}, "one number"),
        ({"actions": ["wait"]}, "list of labels"),
    ],
)
def test_faulty_functions_are_named(changes, message):
    arguments = {
        "states": ["on", "off"],
        "actions": [["wait"]],
        "observations": [["beep"]],
        "transition": lambda s, a: {s: 1},
        "observation": lambda a, s: {("beep",): 1},
        "reward": lambda s, a: 0,
        "discount": 1,
    }
    with pytest.raises(ValueError, match=message):
        adm.DecPOMDP.from_functions(**arguments | changes)


def test_the_chapters_algorithms_load_neither_plots_nor_a_compiler():
    program = (
        "import sys, adm_lib as adm\n"
        "adm.jesp(adm.problems.lost_hiker(), 2), adm.dynamic_programming, adm.mbdp, adm.simulate\n"
        "print(*{'matplotlib', 'numba', 'anywidget'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_every_public_name_loads():
    assert all(getattr(adm, name) is not None for name in adm.__all__)


@pytest.mark.parametrize(
    ("states", "start", "chances"),
    [
        ([(0, 1), (1, 0)], (1, 0), [0, 1]),
        ([(0, 1), (1, 0)], [1, 0], [1, 0]),
        ([(0, 1), (1, 0)], (0.25, 0.75), [0.25, 0.75]),
        ([(0, 1), (1, 0)], (np.int64(1), 0.0), [0, 1]),
        ([5, 7], 7, [0, 1]),
        ([1, 0], 0, [0, 1]),
        ([False, True], True, [0, 1]),
        ([frozenset("a"), frozenset("b")], frozenset("b"), [0, 1]),
    ],
)
def test_any_state_can_be_named_as_the_start(states, start, chances):
    model = adm.DecPOMDP.from_functions(
        states=states,
        actions=[["wait"]],
        observations=[["nothing"]],
        transition=lambda s, a: {s: 1},
        observation=lambda a, s: {("nothing",): 1},
        reward=lambda s, a: 0,
        discount=1,
        start=start,
    )
    assert model.start.tolist() == chances
    assert model.replace(start=states[0]).start.tolist() == [1, 0]
