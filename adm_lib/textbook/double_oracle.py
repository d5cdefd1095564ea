"""Double oracle (McMahan, Gordon and Blum 2003)."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.model import POMG
from ..core.policies import Plan
from .best_response import best_response
from .game import payoff_table
from .support_enumeration import choice_values, support_enumeration


def double_oracle(model: POMG, start: Sequence[Plan]) -> Iterator[tuple]:
    """Yield each round's mixtures {plan: probability}, payoffs and regrets, until nobody gains."""
    agents, h = range(model.n_agents), start[0].horizon
    plans = [[plan] for plan in start]
    while True:
        U = payoff_table(model, plans)
        if (x := next(support_enumeration(U), None)) is None:
            raise ValueError("support enumeration missed every equilibrium of the small game")
        strategies = [dict(zip(plans[i], x[i])) for i in agents]
        payoffs = [choice_values(U, x, i) @ x[i] for i in agents]
        best, responses = zip(*(best_response(model, strategies, i, h) for i in agents))
        regrets = np.subtract(best, payoffs)
        yield strategies, payoffs, regrets
        if regrets.max() < 1e-8:
            return
        for i in np.flatnonzero(regrets >= 1e-8):
            plans[i].append(responses[i])
