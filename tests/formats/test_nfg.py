import re
from itertools import product

import numpy as np
import pytest
from samples import random_models

import adm_lib as adm


def export(game, folder):
    adm.write_nfg(game, folder / "game.nfg")
    prologue, _, body = (folder / "game.nfg").read_text().partition('\n""\n')
    return re.findall(r'"((?:[^"\\]|\\")*)"', prologue.splitlines()[2]), body.split()


@pytest.mark.parametrize("scale", [1, 1e-9, 1e18])
def test_the_first_agent_changes_fastest(tmp_path, monkeypatch, scale):
    monkeypatch.setattr("adm_lib.formats.nfg._PROFILES_AT_ONCE", 7)
    for model in random_models(team=False, seeds=1) + random_models(team=True, seeds=1):
        game = adm.plan_game(model.replace(R=model.R * scale), 2)
        _, words = export(game, tmp_path)
        profiles = product(*(range(len(plans)) for plans in reversed(game.plans)))
        expected = [x for profile in profiles for x in game.payoffs[:, *reversed(profile)]]
        assert all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", word) for word in words)
        np.testing.assert_allclose(list(map(float, words)), expected, rtol=0, atol=1e-11 * scale)


def test_plans_are_named_and_ties_stay_exact(tmp_path):
    model = adm.problems.caregivers()
    game = adm.dynamic_programming(model, 3)
    names, words = export(game, tmp_path)
    assert names == [adm.format_plan(model, i, plan) for i in (0, 1) for plan in game.plans[i]]
    assert {"-9.75", "-7.25"} <= set(words)
    assert max(map(len, words)) < 10


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["écoute", "ecoute", "ècoute"], ["ecoute_0", "ecoute", "ecoute_2"]),
        (["门", "窗", "a"], ["a_0", "a_1", "a"]),
        (['say "a"', "b\\", "c\td"], ["say_a", "b", "c_d"]),
        (["a  b", "a b", "\x7f"], ["a_b", "a_b_1", "a"]),
        ([" a", "", "b c"], [r"\" a\"", r"\"\"", "b c"]),
    ],
)
def test_labels_are_distinct_and_legal_in_gambit(tmp_path, labels, expected):
    model = adm.problems.lost_hiker().replace(actions=[labels, ["0", "1", "2"]])
    assert export(adm.plan_game(model, 1), tmp_path)[0] == [*expected, "0", "1", "2"]
    names, _ = export(adm.plan_game(model, 2), tmp_path)
    assert len(set(names)) == 2 * 27
    assert all(re.fullmatch(r"[!-~]+( [!-~]+)*", name) for name in names)


@pytest.mark.parametrize(
    ("rewards", "chance", "expected"),
    [
        (
            [1e14, 2e14, 3e14, 4e14, 5e14, 0.123456789],
            1,
            [1e14, 2e14, 3e14, 4e14, 5e14, 0.123456789],
        ),
        ([-1e14 - 0.25, -1e14 - 0.5, 0.1], 1, [-1e14 - 0.25, -1e14 - 0.5, 0.1]),
        ([0, 1, 3], 1e-22, [0, 1e-22, 3e-22]),
        ([0, 1.23456, 1e14], 1e-12, [0, 1.23456e-12, 100]),
    ],
)
def test_small_payoffs_survive_beside_large_ones(tmp_path, rewards, chance, expected):
    n = len(rewards) + 1
    T = np.eye(2)[:, None].repeat(n, axis=1)
    R = [[*rewards, 7], [0] * (n - 1) + [7]]
    model = adm.DecPOMDP(T, np.ones((n, 2, 1)), R, 1, [chance, 1 - chance])
    _, words = export(adm.plan_game(model, 1), tmp_path)
    assert list(map(float, words)) == pytest.approx([*expected, 7], rel=3e-16, abs=0)


def test_controllers_are_numbered(tmp_path):
    names, words = export(adm.controller_game(adm.problems.caregivers(), 1), tmp_path)
    assert names == ["policy 0", "policy 1", "policy 2"] * 2
    assert float(words[-1]) == pytest.approx(-90.909091)


def test_a_model_is_not_a_game(tmp_path):
    with pytest.raises(ValueError, match="plan_game"):
        adm.write_nfg(adm.problems.caregivers(), tmp_path / "game.nfg")
