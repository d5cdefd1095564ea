from functools import partial
from itertools import product

import numpy as np
import pytest
from samples import random_models

import adm_lib as adm
from adm_lib import textbook
from adm_lib.problems import caregivers, lost_hiker, random_model
from adm_lib.widgets import PlanPairExplorer

MODELS = [caregivers(), lost_hiker()] + [m for m in random_models(False) if m.n_agents == 2]


def cells(model, game, how_many):
    """A sample of the table's cells, each with its plans read back from their text."""
    shape = [len(plans) for plans in game["plans"]]
    for flat in np.random.default_rng(0).permutation(np.prod(shape))[:how_many]:
        cell = divmod(int(flat), shape[1])
        texts = [plans[k]["text"] for plans, k in zip(game["plans"], cell)]
        yield cell, [adm.parse_plan(model, agent, text) for agent, text in enumerate(texts)]


def possible_nodes(model, plans):
    """Each agent's reachable tree nodes, by following every path of states and observations."""
    found = [set(), set()]

    def follow(state, plans, nodes):
        for own, node in zip(found, nodes):
            own.add(node)
        a = tuple(plan.action for plan in plans)
        for reached, *o in np.ndindex(model.n_states, *model.observation_counts):
            if plans[0].subplans and model.T[state, *a, reached] * model.O[*a, reached, *o] > 0:
                children = [n * O + 1 + i for n, O, i in zip(nodes, model.observation_counts, o)]
                follow(reached, [plan.subplans[i] for plan, i in zip(plans, o)], children)

    for state in np.flatnonzero(model.start):
        follow(state, plans, [0, 0])
    return found


@pytest.mark.parametrize("model", MODELS)
def test_every_cell_agrees_with_the_equations_and_the_full_game(model):
    utility = partial(textbook.plan_utility, model)
    for game in PlanPairExplorer(model).data["games"]:
        for (i, j), plans in cells(model, game, 8):
            payoffs, gains, masks = (
                np.array(game[k])[:, i, j] for k in ("payoffs", "gains", "reached")
            )
            assert np.allclose(payoffs, utility(plans), atol=1e-4)
            regret = adm.regret(model, plans)
            assert np.allclose(gains, regret, atol=1e-4)
            assert ([i, j] in game["equilibria"]) == (regret.max() < 1e-9) == (not gains.any())
            replies = [(game["replies"][0][j], j), (i, game["replies"][1][i])]
            for agent, nodes in enumerate(possible_nodes(model, plans)):
                row, column = replies[agent]
                assert game["payoffs"][agent][row][column] == pytest.approx(
                    payoffs[agent] + regret[agent], abs=1e-4
                )
                assert {n for n, c in enumerate(game["masks"][masks[agent]]) if c == "1"} == nodes


def test_the_caregivers_open_at_three_steps_away_from_equilibrium():
    explorer = PlanPairExplorer(caregivers())
    games = explorer.data["games"]
    assert {game["horizon"]: len(game["plans"][0]) for game in games} == {2: 2, 3: 4, 4: 32}
    assert [len(game["equilibria"]) for game in games[:2]] == [2, 8]
    assert explorer.horizon == 3
    assert adm.regret(explorer.model, explorer.policies).min() > 0


def test_a_tree_lists_its_actions_level_by_level():
    plans = PlanPairExplorer(caregivers()).data["games"][1]["plans"][0]
    assert {"text": "I[I[I | I] | F[I | I]]", "actions": [2, 2, 0, 2, 2, 2, 2]} in plans


def test_horizons_too_large_to_draw_are_not_offered():
    explorer = PlanPairExplorer(lost_hiker())
    assert explorer.horizon == 2 and "too many" in explorer.data["note"]
    with pytest.raises(ValueError, match=r"horizon must be one of \[2\], not 3"):
        explorer.horizon = 3
    assert PlanPairExplorer(random_model(2, (2, 2), (40, 2), rng=0)).horizon == 1
    with pytest.raises(adm.TooLargeError, match="150 x 150 actions"):
        PlanPairExplorer(random_model(1, (150, 150), (1, 1), rng=0))


def test_the_scale_of_the_rewards_does_not_matter():
    model = caregivers()
    plain = PlanPairExplorer(model).data["games"]
    for scale in (1e-6, 1e6):
        scaled = PlanPairExplorer(model.replace(R=model.R * scale)).data["games"]
        for (game, other), key in product(zip(plain, scaled), ("payoffs", "gains")):
            assert np.allclose(np.divide(other[key], scale), game[key], atol=1e-4)
            assert (other["equilibria"], other["replies"]) == (game["equilibria"], game["replies"])
