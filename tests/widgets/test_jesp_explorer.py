from functools import partial

import numpy as np
import pytest
from samples import random_models

import adm_lib as adm
from adm_lib import textbook
from adm_lib.problems import caregivers, lost_hiker, random_model
from adm_lib.teams.jesp import jesp_steps
from adm_lib.widgets import JespExplorer

MODELS = [lost_hiker(), *[m for m in random_models(True) if m.n_agents == 2][1::2]]


@pytest.mark.parametrize("model", MODELS)
def test_paths_are_the_librarys_and_end_where_nobody_can_improve(model):
    data, utility = JespExplorer(model).data, partial(textbook.plan_utility, model)
    values = np.array(data["values"])
    plans = [textbook.all_plans(model, agent, 2) for agent in range(2)]
    for i, j in list(np.ndindex(values.shape))[::7]:
        start = [plans[0][i], plans[1][j]]
        assert values[i, j] == pytest.approx(utility(start)[0], abs=1e-4)
        path = [(plans[0][a], plans[1][b]) for a, b in data["paths"][i][j]]
        assert path == [step.plans for step in jesp_steps(model, start)]

    stable = (values == values.max(axis=0)) & (values == values.max(axis=1, keepdims=True))
    assert {rest["cell"] for rest in data["rests"].values()} == set(zip(*stable.nonzero()))
    for rest in data["rests"].values():
        assert values[rest["escape"]] == values.max()
        assert data["endings"][rest["ending"]]["value"] == pytest.approx(
            values[rest["cell"]], abs=1e-4
        )

    ends = np.array([values[path[-1]] for row in data["paths"] for path in row])
    shares = [np.mean(ends == value) for value in np.unique(ends)[::-1]]
    assert [ending["share"] for ending in data["endings"]] == pytest.approx(shares)


def test_it_opens_on_a_run_that_gets_stuck():
    explorer = JespExplorer(lost_hiker())
    end = [adm.parse_plan(explorer.model, i, text) for i, text in enumerate(explorer.path[-1])]
    assert adm.evaluate(explorer.model, end) < 7
    explorer.step = 2
    explorer.start = ("L[A | B]", "L[A | B]")
    assert (explorer.step, explorer.path) == (0, [explorer.start])


def test_rivals_and_large_tables_are_refused():
    with pytest.raises(ValueError, match="for teams"):
        JespExplorer(caregivers())
    with pytest.raises(adm.TooLargeError, match="81 x 81"):
        JespExplorer(random_model(2, (3, 3), (3, 3), rng=0))
