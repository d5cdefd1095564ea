"""A team's optimum, by trying every joint plan."""

from itertools import product

from ..core.model import POMG
from ..core.policies import Plan
from .model import check_team
from .plans import all_plans, plan_utility


def brute_force(model: POMG, h: int) -> tuple[float, tuple[Plan, ...]]:
    """The best value of h steps, and a joint plan that earns it."""
    check_team(model)
    plans = [all_plans(model, i, h) for i in range(model.n_agents)]
    best = max(product(*plans), key=lambda pi: plan_utility(model, pi)[0])
    return plan_utility(model, best)[0], best
