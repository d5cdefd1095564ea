"""The forms in SDMS's grammar (parser_def.hpp), and .posg files from our first release."""

import numpy as np
import pytest
from formats.model_samples import assert_same, read

import adm_lib as adm
from adm_lib.formats import FileFormatError

DUEL = """\
agents: "cat" "mouse"
discount: 1.0
values: "reward"
states: "near" "far"
start: "uniform"
actions:
"run" "rest"
"hide"
observations:
2
1
T: "*" : "identity"
O: "*" : "uniform"
"""


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ('R: "*" : "far" : 1 -2', [[[0, 0], [1, 1]], [[0, 0], [-2, -2]]]),
        ('R: "*" : "far" :\n1 -2', [[[0, 0], [1, 1]], [[0, 0], [-2, -2]]]),
        ('R: "run""hide" : "far" : "mouse" : 5', [[[0, 0], [0, 0]], [[0, 0], [5, 0]]]),
        ('R: 1 0 : "*" : 0 :\n5', [[[0, 5], [0, 5]], [[0, 0], [0, 0]]]),
        ('R: "*" : 0 : 1 2\nR: 0 0 : 0 : 1 : 7', [[[1, 1], [0, 0]], [[7, 2], [0, 0]]]),
        ('R: "*" : 0 : 1 : 7\nR: 0 0 : 0 : "*" : 3', [[[3, 0], [0, 0]], [[3, 7], [0, 0]]]),
        # With a pair of rewards for each joint observation, the third field is the next state.
        ('R: "*" : "*" : 1 : 1 10 3 20', [[[0, 0], [2, 2]], [[0, 0], [15, 15]]]),
    ],
)
def test_each_agents_reward(tmp_path, rules, expected):
    assert read(tmp_path, DUEL + rules, "duel.posg").R[..., 0].tolist() == expected


@pytest.mark.parametrize("suffix", ["dpomdp", "zsposg"])
@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_row_of_rewards_runs_over_the_states(tmp_path, suffix, gap):
    rules = f'R: "*" :{gap}1 2.5\nR: "rest" "hide" :{gap}0 -4'
    assert read(tmp_path, DUEL + rules, f"duel.{suffix}").rewards[0].tolist() == [[1, 0], [2.5, -4]]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('R: "*" : "far" : "near" : 5', "unknown agent 'near'"),
        ('R: "*" : "far" : 2 : 5', "unknown agent '2'"),
        ('R: "*" : "far" : 5', "one reward for each of the 2 agents"),
        ('R: "*" : 1 2 3 4', "expected 'R: joint action : state"),
    ],
)
def test_faulty_rewards(tmp_path, rules, message):
    with pytest.raises(FileFormatError, match=f"line 14: .*{message}"):
        read(tmp_path, DUEL + rules, "duel.posg")


def test_one_number_that_could_be_either_form_is_refused(tmp_path):
    alone = 'agents: "me"\ndiscount: 1\nstates: a b\nactions: 1\nobservations: 1\n'
    alone += "T: * : uniform\nO: * : uniform\nR: * : a : "
    for third, reward in [('"me"', 4), ("*", 4), ("b", 2), ("1", 2), ("0 : *", 2)]:
        assert read(tmp_path, f"{alone}{third} : 4", "alone.posg").R.ravel().tolist() == [reward, 0]
    with pytest.raises(FileFormatError, match="'0' could be the agent or the next state"):
        read(tmp_path, alone + "0 : 4", "alone.posg")


@pytest.mark.parametrize("name", ["x: #1, (a*b)", "2nd", "7", " "])
def test_any_text_in_quotes_is_a_name(tmp_path, name):
    text = DUEL + 'R: "*" : "far" : 1 # "a: b'
    model = read(tmp_path, text.replace("far", name))
    assert_same(model, read(tmp_path, text).replace(states=["near", name]))


def test_a_quoted_number_is_a_name_and_not_an_index(tmp_path):
    text = DUEL.replace('"near" "far"', '"1" "2"')
    assert read(tmp_path, text + 'R: "*" : "1" : 5').R[:, 0, 0].tolist() == [5, 0]
    with pytest.raises(FileFormatError, match="1 could be a name or an index"):
        read(tmp_path, text + 'R: "*" : 1 : 5')
    assert read(tmp_path, DUEL.replace('"hide"', '"3"')).actions[1] == ("3",)


# As write_model left them in the first release: counts beside names, and no line for a reward of 0.
FIRST_RELEASE = """\
# label: ["action", 0, "stay_put", "stay put"]
agents: 2
discount: 0.5
values: "reward"
states: 2
start:
1.0 1e-22
actions:
"stay_put" "go"
1
observations:
1
"dark"
T: "stay_put" 0 : 0 : 0 : 1.0
T: "go" 0 : 0 : 1 : 1.0
T: "stay_put" 0 : 1 : 1 : 1.0
T: "go" 0 : 1 : 1 : 1.0
O: "*" : 0 : 0 "dark" : 1.0
O: "*" : 1 : 0 "dark" : 1.0
R: "stay_put" 0 : 0 : 100000000000000.0 0.1
R: "go" 0 : 1 : 1.0 2.0
"""
FIRST_RELEASE_ALONE = """\
agents: 1
discount: 1.0
values: "reward"
states: 2
start:
0.5 0.5
actions:
1
observations:
1
T: 0 : 0 : 0 : 1.0
T: 0 : 1 : 1 : 1.0
O: "*" : 0 : 0 : 1.0
O: "*" : 1 : 0 : 1.0
R: 0 : 1 : 3.0
"""


def test_files_from_the_first_release_keep_their_meaning(tmp_path):
    T = np.eye(2)[[[[0], [1]], [[1], [1]]]]
    R = np.reshape([1e14, 0, 0, 1, 0.1, 0, 0, 2], (2, 2, 2, 1))
    labels = {"actions": [["stay put", "go"], ["0"]], "observations": [["0"], ["dark"]]}
    pair = adm.POMG(T, np.ones((2, 1, 2, 1, 1)), R, 0.5, [1, 1e-22], **labels)
    alone = adm.POMG(np.eye(2)[:, None], np.ones((1, 2, 1)), [[[0], [3]]], 1)
    for text, model in [
        (FIRST_RELEASE, pair),
        (FIRST_RELEASE.partition("R:")[0], pair.replace(R=0 * R)),
        (FIRST_RELEASE_ALONE, alone),
    ]:
        assert_same(read(tmp_path, text, "old.posg"), model, tolerance=0)
