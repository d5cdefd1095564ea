"""Two-agent zero-sum games, by one linear program (Koller, Megiddo and von Stengel 1994)."""

# These programs always have a solution, which SciPy's stubs cannot know.
# mypy: disable-error-code="index, return-value"

from itertools import product

import numpy as np
from scipy.optimize import linprog

from ..core.model import POMG
from .model import joint, step


def flow_equations(model: POMG, i: int, h: int) -> tuple[dict, np.ndarray]:
    """Agent i's sequences {(history, action): column}, and E, which has a row per history."""
    actions, observations = model.action_counts[i], model.observation_counts[i]
    histories = [tau for t in range(h) for tau in product(joint([actions, observations]), repeat=t)]
    column = {sequence: n for n, sequence in enumerate(product(histories, range(actions)))}
    E = np.zeros((len(histories), len(column)))
    for row, tau in enumerate(histories):
        E[row, [column[tau, a] for a in range(actions)]] = 1  # what flows out of tau
        if tau:
            E[row, column[tau[:-1], tau[-1][0]]] = -1  # what flows into it
    return column, E


def sequence_form(model: POMG, h: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first agent's payoffs U[its sequence, the other's], and their flow equations E and F."""
    if model.n_agents != 2 or not np.allclose(model.rewards.sum(axis=0), 0):
        raise ValueError("the sequence form is for two agents whose rewards add up to 0")
    (rows, E), (columns, F) = (flow_equations(model, i, h) for i in range(2))
    U = np.zeros((len(rows), len(columns)))

    def visit(one: tuple, two: tuple, weights: np.ndarray) -> None:
        for a1, a2 in joint(model.action_counts):
            T, O, R = step(model, (a1, a2))
            U[rows[one, a1], columns[two, a2]] = R[0] @ weights
            for o1, o2 in joint(model.observation_counts) if len(one) + 1 < h else []:
                reached = model.discount * (weights @ T) * O[:, o1, o2]
                visit((*one, (a1, o1)), (*two, (a2, o2)), reached)

    visit((), (), model.start)
    return U, E, F


def maximin(U: np.ndarray, E: np.ndarray, F: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The value of a zero-sum game in sequence form, and the agents' optimal flows x and y."""
    n, m = E.shape[1], len(F)
    result = linprog(  # the unknowns are x, then v
        c=[0] * n + [-1] + [0] * (m - 1),  # maximise v[0]
        A_ub=np.hstack([-U.T, F.T]),  # F'v <= U'x
        b_ub=np.zeros(F.shape[1]),
        A_eq=np.hstack([E, np.zeros((len(E), m))]),  # E x = (1, 0, ..., 0)
        b_eq=np.eye(len(E))[0],
        bounds=[(0, None)] * n + [(None, None)] * m,
    )
    return result.x[n], result.x[:n], -result.ineqlin.marginals
