"""A game over a few chosen plans, which grows a plan at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..core import limits
from ..core.backup import backup, final_values
from ..core.machines import machines_for
from ..core.model import POMG, require_model
from ..core.policies import Plan, blind_plan, to_layers
from ..core.validation import Floats, check_horizon, check_size
from .game import PlanGame, per_agent


def small_game(model: POMG, joint_plan: Sequence[Plan]) -> PlanGame:
    """The game in which each agent has just the one plan."""
    plans = tuple([plan] for plan in joint_plan)
    return PlanGame(model, plans, utility_table(model, plans), joint_plan[0].horizon)


def with_plans(game: PlanGame, new: Mapping[int, Plan]) -> PlanGame:
    """Add a plan for each of the given agents, computing only the payoffs that are new."""
    plans, payoffs = list(game.plans), game.payoffs
    for agent, plan in new.items():
        if plan not in plans[agent]:
            added = utility_table(game.model, [*plans[:agent], [plan], *plans[agent + 1 :]])
            payoffs = np.concatenate([payoffs, added], axis=1 + agent)
            plans[agent] = [*plans[agent], plan]
    return replace(game, plans=tuple(plans), payoffs=payoffs)


def utility_table(model: POMG, plans: Sequence[Sequence[Plan]]) -> Floats:
    """The utilities ``[agent, k1, ..., kk]`` of every combination of the given plans."""
    first, *later = zip(*map(to_layers, plans, model.observation_counts))
    U = final_values(model)
    for layers in reversed(later):
        size = math.prod(len(layer.action) for layer in layers) * len(U) * model.n_states
        check_size(size, "Evaluating these plans", "Use a shorter horizon.", limits.PAYOFFS)
        U = backup(model, layers, U)
    return per_agent(model, backup(model, first, U, beliefs=model.start[None])[..., 0])


def blind_plans(model: POMG, horizon: int, rng: np.random.Generator) -> list[Plan]:
    """For each agent, random actions that ignore its observations, which are cheap to answer."""
    sizes = zip(model.action_counts, model.observation_counts)
    return [blind_plan(rng.integers(A, size=horizon).tolist(), O) for A, O in sizes]


def check_start(
    model: POMG, horizon: int, start: Sequence[Plan] | None, rng: np.random.Generator, agents: int
) -> Sequence[Plan]:
    """Return the user's starting plans, or random ones."""
    require_model(model)
    horizon = check_horizon(horizon)
    if model.n_agents != agents:
        raise ValueError(f"this method is for {agents} agents, not {model.n_agents}")
    if start is None:
        return blind_plans(model, horizon, rng)
    machines_for(model, start, horizon)
    if not all(isinstance(plan, Plan) and plan.horizon == horizon for plan in start):
        raise ValueError(f"start must hold one Plan of {horizon} step(s) for each agent")
    return start
