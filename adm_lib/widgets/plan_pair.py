"""Two agents' surviving plans, pair by pair."""

from functools import cache
from typing import Any

import numpy as np

from ..core import limits
from ..core.model import POMG
from ..core.notation import parse_plan
from ..core.policies import Plan
from ..games.equilibria import pure_equilibria
from ..games.game import PlanGame
from ..games.ties import payoff_errors
from .base import Choice, Explorer
from .payloads import (
    Catalogue,
    describe_agents,
    describe_plans,
    drawable_games,
    require_pair,
    rounded,
    text_pairs,
)

LONGEST = 4


class PlanPairExplorer(Explorer):
    """Pick a plan for each of two agents, and see what each earns and whether either would switch.

    It offers the horizons from 2 to 4 that have at most 20,000 pairs of candidate plans (fewer
    beyond 100 states), and horizon 1 when none has.

    Parameters
    ----------
    model : POMG
        Any model with two agents. Assigning to ``.model`` solves again.
    noun : str
        What to call an agent, such as "Caregiver".
    **state
        Starting values for the attributes.

    Attributes
    ----------
    horizon : int
    plans : pair of str
        Each agent's plan, in the bracket notation.

    Examples
    --------
    >>> import adm_lib as adm
    >>> explorer = PlanPairExplorer(adm.problems.caregivers(), horizon=2)
    >>> explorer.plans = ("F[I | I]", "I[I | I]")
    >>> adm.evaluate(explorer.model, explorer.policies)
    array([-7.5, -5. ])
    """

    _module = "plan_pair.js"

    horizon = Choice(lambda self: sorted(self._games, key=lambda horizon: horizon != 3))
    plans = Choice(lambda self: self._pairs())

    def __init__(self, model: POMG, *, noun: str = "Agent", **state: Any) -> None:
        self._noun = noun
        super().__init__(model, **state)

    @property
    def policies(self) -> list[Plan]:
        """The chosen plans, ready for `evaluate`."""
        return [parse_plan(self.model, agent, text) for agent, text in enumerate(self.plans)]

    @property
    def _games(self) -> dict[int, Any]:
        return {game["horizon"]: game for game in self.data["games"]}

    def _pairs(self) -> list[tuple[str, str]]:
        game = self._games[self.horizon]
        opening = tuple(plans[k]["text"] for plans, k in zip(game["plans"], game["opening"]))
        return [opening, *text_pairs(game["plans"])]

    def _compute(self, model: POMG) -> dict[str, Any]:
        require_pair(model, "PlanPairExplorer")
        agents = describe_agents(model, self._noun)
        games = drawable_games(model, "keep", LONGEST, limits.DRAWN_PAIRS)
        return {
            "title": "Would either of them switch?",
            "agents": agents,
            "games": [describe_game(game) for game in games[1:] or games],
            "note": "Longer plans are too many to draw." if len(games) < LONGEST else "",
        }


def describe_game(game: PlanGame) -> dict[str, Any]:
    """A pruned game's table, with each agent's best reply and reachable nodes in every cell.

    Pruning keeps a best response to every surviving plan, so the replies are best among all plans.
    """
    model, payoffs = game.model, game.payoffs
    gains = np.array([payoffs[i].max(axis=i, keepdims=True) - payoffs[i] for i in range(2)])
    for agent, error in enumerate(payoff_errors(game)):
        beaten = (payoffs[agent] - error).max(axis=agent, keepdims=True)
        gains[agent, payoffs[agent] + error >= beaten] = 0
    equilibria = [
        [plans.index(*strategy) for plans, strategy in zip(game.plans, found.strategies)]
        for found in pure_equilibria(game)
    ]
    masks = Catalogue()
    reached = [[[masks[mask] for mask in cell] for cell in row] for row in reached_nodes(game)]
    return {
        "horizon": game.horizon,
        "plans": [describe_plans(model, i, plans) for i, plans in enumerate(game.plans)],
        "payoffs": [rounded(table) for table in payoffs],
        "gains": [rounded(table) for table in gains],
        "replies": [(gains[i] == 0).argmax(axis=i).tolist() for i in range(2)],
        "equilibria": equilibria,
        "masks": list(masks),
        "reached": np.moveaxis(np.array(reached), -1, 0).tolist(),
        # Open where there is most to do: the pair that the agents most want to leave.
        "opening": [int(k) for k in np.unravel_index(gains.sum(axis=0).argmax(), gains.shape[1:])],
    }


def reached_nodes(game: PlanGame) -> list[list[list[str]]]:
    """For each pair of plans and each agent, "1" for each node of its tree that can occur."""
    model = game.model
    fans = model.observation_counts

    @cache
    def outcomes(states: tuple[int, ...], action: int) -> list[tuple[tuple[int, int], tuple]]:
        landed = model.transition_by_action[action][list(states)].sum(axis=0) > 0
        possible = landed & (model.sensor[action].T > 0)
        return [
            (divmod(o, fans[1]), tuple(row.nonzero()[0].tolist()))
            for o, row in enumerate(possible)
            if row.any()
        ]

    @cache
    def histories(first: Plan, second: Plan, states: tuple[int, ...]) -> list[set[tuple]]:
        found: list[set[tuple]] = [{()}, {()}]
        if first.subplans:
            action = first.action * model.action_counts[1] + second.action
            for heard, later_states in outcomes(states, action):
                later = histories(first.subplans[heard[0]], second.subplans[heard[1]], later_states)
                for agent in range(2):
                    found[agent].update((heard[agent], *rest) for rest in later[agent])
        return found

    start = tuple(model.start.nonzero()[0].tolist())
    nodes = [[h for t in range(int(game.horizon)) for h in np.ndindex((O,) * t)] for O in fans]
    return [
        [
            [
                "".join("01"[h in own] for h in tree)
                for tree, own in zip(nodes, histories(p, q, start))
            ]
            for q in game.plans[1]
        ]
        for p in game.plans[0]
    ]
