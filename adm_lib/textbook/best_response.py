"""One agent's best response, by forward search over what it may come to believe."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from ..core.model import POMG
from ..core.policies import Plan
from .model import joint, step


def best_response(model: POMG, strategies: Sequence[dict], i: int, h: int) -> tuple[float, Plan]:
    """The most that agent i can earn in h steps, and a plan that earns it.

    Each other agent j draws its plan from strategies[j], a mixture {plan: probability}.
    """
    others = [*strategies[:i], *strategies[i + 1 :]]
    b = {
        plans: math.prod(own[plan] for own, plan in zip(others, plans)) * model.start
        for plans in product(*others)
    }
    return best_plan(model, i, b, h)


def best_plan(model: POMG, i: int, b: dict, h: int) -> tuple[float, Plan]:
    """Agent i's best value and plan, if b[the others' plans][s] weighs each situation.

    The weights are never rescaled, so they carry the chance of getting here.
    """
    options = []
    for action in range(model.action_counts[i]):
        reward = 0.0
        after: list[dict] = [defaultdict(float) for _ in range(model.observation_counts[i])]
        for plans, weights in b.items():
            actions = [plan.action for plan in plans]
            T, O, R = step(model, [*actions[:i], action, *actions[i:]])
            reward += R[i] @ weights
            for o in joint(model.observation_counts) if h > 1 else []:
                subplans = tuple(p.subplans[own] for p, own in zip(plans, o[:i] + o[i + 1 :]))
                after[o[i]][subplans] += (weights @ T) * O[:, *o]
        later = [best_plan(model, i, belief, h - 1) for belief in after] if h > 1 else []
        value = reward + model.discount * sum(U for U, _ in later)
        options.append((value, Plan(action, [subplan for _, subplan in later])))
    return max(options, key=lambda option: option[0])
