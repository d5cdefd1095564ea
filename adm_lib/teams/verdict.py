"""The one place where a team's policies are called optimal."""

from ..machines import machines_for
from ..measure import measure
from ..model import POMG
from ..results import Solution
from ..rounding import Rounding


def judged(model: POMG, policies: tuple, horizon: float, bound: float, method: str) -> Solution:
    """Evaluate the policies afresh, and call them optimal if they meet a true upper bound.

    The bound must come from `Rounding.raised` rewards. That lifts it by one error, and the value
    may be off by another.
    """
    value, magnitude = measure(model, *machines_for(model, policies, horizon))[:, 0].tolist()
    rounding = Rounding.of(model, horizon, merges=1)
    optimal = bool(rounding.settles(value, bound - value, 2 * rounding.error(magnitude)))
    bound = value if optimal else max(bound, value)
    return Solution(policies, value, bound, optimal, method, horizon, model)


def raised(model: POMG, horizon: float, merges: int = 0) -> POMG:
    """The team's model with `Rounding.raised` rewards, for computing upper bounds."""
    return model._with_rewards(Rounding.of(model, horizon, 0, merges).raised(model.rewards))
