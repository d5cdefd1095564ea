"""The simple game over plans, and its pure equilibria."""

# NumPy's stubs reject starred indices.
# mypy: disable-error-code="arg-type"

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..core.model import POMG
from ..core.policies import Plan
from .model import joint
from .plans import plan_utility


def payoff_table(model: POMG, plans: Sequence[Sequence[Plan]]) -> np.ndarray:
    """U[i, c1, ..., ck]: agent i's utility when each agent j follows plans[j][cj]."""
    utilities = [plan_utility(model, pi) for pi in product(*plans)]
    return np.transpose(utilities).reshape(model.n_agents, *map(len, plans))


def pure_equilibria(U: np.ndarray) -> list[tuple[int, ...]]:
    """The cells of a payoff table from which no agent gains by moving along its own axis."""

    def gain(i: int, cell: tuple[int, ...]) -> float:
        return U[i, *cell[:i], :, *cell[i + 1 :]].max() - U[i, *cell]

    agents = range(len(U))
    return [cell for cell in joint(U.shape[1:]) if all(gain(i, cell) < 1e-9 for i in agents)]
