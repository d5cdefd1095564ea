"""The parts of a model, as the equations use them."""

# NumPy's stubs reject starred indices.
# mypy: disable-error-code="arg-type"

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..core.model import POMG


def joint(counts: Sequence[int]) -> list[tuple[int, ...]]:
    """Every way to pick one index per agent, such as all joint actions."""
    return list(product(*map(range, counts)))


def step(model: POMG, a: Sequence[int]) -> tuple:
    """T[s, s'], O[s', o1, ..., ok] and R[i, s] for the joint action a."""
    R = model.R[..., *a] * np.ones((model.n_agents, 1))  # a team stores its one reward once
    return model.T[:, *a], model.O[*a], R


def check_team(model: POMG) -> None:
    """Refuse a model whose agents earn different rewards."""
    if (model.rewards != model.rewards[0]).any():
        raise ValueError("this method is for teams; model.team() makes the agents share a reward")
