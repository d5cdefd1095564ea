"""Joint equilibrium-based search for policies (Nair and others 2003)."""

from collections.abc import Iterator, Sequence

from ..core.model import POMG
from ..core.policies import Plan
from .best_response import best_response
from .model import check_team
from .plans import plan_utility


def jesp(model: POMG, start: Sequence[Plan]) -> Iterator[tuple[float, tuple[Plan, ...]]]:
    """Yield the value and joint plan at the start, and after each agent's improvement."""
    check_team(model)
    value, pi = plan_utility(model, start)[0], tuple(start)
    yield value, pi
    while True:
        before = pi
        for i in range(model.n_agents):
            best, plan = best_response(model, [{own: 1} for own in pi], i, pi[i].horizon)
            if best > value + 1e-9:  # in a tie, keep the current plan
                value, pi = best, (*pi[:i], plan, *pi[i + 1 :])
                yield value, pi
        if pi == before:
            return
