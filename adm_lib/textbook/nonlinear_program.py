"""Controllers of a fixed size, by nonlinear programming (Amato and others 2010)."""

# SciPy's stubs reject this call to SLSQP.
# mypy: disable-error-code="call-overload"

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import LinearConstraint, minimize

from ..core.model import POMG
from ..core.policies import Controller
from .controllers import controller_chain, controller_utility, joint_controller
from .model import check_team


def controller_gradient(model: POMG, controllers: Sequence[Controller]) -> list[np.ndarray]:
    """The utility's derivatives by agent 0's psi, by its eta, by agent 1's psi, and so on."""
    check_team(model)
    psi, eta = joint_controller(controllers)
    P, R, b = controller_chain(model, controllers)
    S, gamma = model.n_states, model.discount
    T, O = model.T.reshape(S, -1, S), model.sensor
    system = np.eye(len(P)) - gamma * P
    U = np.linalg.solve(system, R[:, 0]).reshape(-1, S)  # what (x, s) is worth
    d = np.linalg.solve(system.T, b).reshape(-1, S)  # how often it is visited, discounted
    later = gamma * np.einsum("xs,sat,ato,yt->xaoy", d, T, O, U)
    by_psi = d @ model.rewards[0] + (eta * later).sum(axis=(2, 3))
    by_eta = psi[:, :, None, None] * later
    gradient = []
    for i in range(model.n_agents):
        gradient.append(own_derivative(by_psi, [own.psi for own in controllers], i))
        gradient.append(own_derivative(by_eta, [own.eta for own in controllers], i))
    return gradient


def own_derivative(by_joint: np.ndarray, tables: Sequence[np.ndarray], i: int) -> np.ndarray:
    """The product rule: from a derivative by the tables' product, that by agent i's table."""
    others = reduce(np.kron, [*tables[:i], np.ones_like(tables[i]), *tables[i + 1 :]])
    # Split each joint axis into one per agent, and sum over all but agent i's.
    terms = (by_joint * others).reshape(np.transpose([own.shape for own in tables]).ravel())
    return terms.sum(axis=tuple(n for n in range(terms.ndim) if n % len(tables) != i))


def nonlinear_program(model: POMG, start: Sequence[Controller]) -> tuple[float, list[Controller]]:
    """Climb from these controllers to a local optimum, and return its value and controllers."""
    tables = [table for own in start for table in (own.psi, own.eta)]
    # The unknowns z are all the tables' entries, and each row of a table must sum to 1.
    rows = block_diag(*(np.ones(t.shape[-1]) for t in tables for _ in np.ndindex(t.shape[:-1])))

    def controllers(z: np.ndarray) -> list[Controller]:
        z = z.clip(0) / (rows.T @ rows @ z.clip(0))  # the solver may stray by a rounding error
        parts = np.split(z, np.cumsum([t.size for t in tables])[:-1])
        shaped = [part.reshape(t.shape) for part, t in zip(parts, tables)]
        return list(map(Controller, shaped[::2], shaped[1::2]))

    result = minimize(
        lambda z: -controller_utility(model, controllers(z))[0],
        np.concatenate(tables, axis=None),
        jac=lambda z: -np.concatenate(controller_gradient(model, controllers(z)), axis=None),
        method="SLSQP",
        bounds=[(0, 1)] * rows.shape[1],
        constraints=LinearConstraint(rows, 1, 1),
        options={"maxiter": 1000, "ftol": 1e-10},
    )
    return -result.fun, controllers(result.x)
