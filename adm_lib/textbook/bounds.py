"""Upper bounds on a team's value, from telling it more than it can know."""

import numpy as np

from ..core.model import POMG
from .model import check_team, joint, step


def forward_search(model: POMG, b: np.ndarray, h: int) -> float:
    """The best value of h steps from belief b, if the team pools its observations."""
    if h == 0:
        return 0.0
    check_team(model)
    Q = []
    for a in joint(model.action_counts):
        T, O, R = step(model, a)
        Q.append(R[0] @ b)
        for o in joint(model.observation_counts):
            reached = (b @ T) * O[:, *o]  # P(s', o | b, a)
            if (P := reached.sum()) > 0:
                Q[-1] += model.discount * P * forward_search(model, reached / P, h - 1)
    return max(Q)


def value_iteration(model: POMG, h: int) -> np.ndarray:
    """U[s]: the best value of h steps from each state, if the team always sees the state."""
    check_team(model)
    steps = [step(model, a) for a in joint(model.action_counts)]
    U = np.zeros(model.n_states)
    for _ in range(h):
        U = np.max([R[0] + model.discount * T @ U for T, _, R in steps], axis=0)
    return U
