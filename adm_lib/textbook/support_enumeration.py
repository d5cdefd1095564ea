"""Mixed equilibria of a payoff table, by guessing which choices are in use."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from scipy.optimize import root


def choice_values(U: np.ndarray, x: Sequence[np.ndarray], i: int) -> np.ndarray:
    """What each of agent i's choices earns when every other agent j plays the mixture x[j]."""
    values = np.moveaxis(U[i], i, 0)
    for mixture in reversed([*x[:i], *x[i + 1 :]]):
        values = values @ mixture
    return values


def equilibrium_on(U: np.ndarray, supports: Sequence[tuple]) -> list[np.ndarray] | None:
    """Mixtures over these supports that leave every agent indifferent, if they are stable."""
    sizes = [len(support) for support in supports]

    def mixtures(z: np.ndarray) -> list[np.ndarray]:
        parts = np.split(z, np.cumsum(sizes)[:-1])
        return [np.bincount(*own) for own in zip(supports, parts, U.shape[1:])]

    def equations(z: np.ndarray) -> np.ndarray:
        x = mixtures(z)
        gaps = [np.diff(choice_values(U, x, i).take(own)) for i, own in enumerate(supports)]
        return np.concatenate([*gaps, [own.sum() - 1 for own in x]])

    z = root(equations, 1 / np.repeat(sizes, sizes), method="lm", tol=1e-14).x
    if z.min() < -1e-12 or abs(equations(z)).max() > 1e-9:
        return None  # no probabilities make everyone indifferent
    x = mixtures(np.where(z > 1e-12, z, 0))
    values = [choice_values(U, x, i) for i in range(len(U))]
    return x if all(v.max() < v @ own + 1e-9 for v, own in zip(values, x)) else None


def support_enumeration(U: np.ndarray) -> Iterator[list[np.ndarray]]:
    """Yield equilibria, as one mixture per agent, trying the smallest supports first.

    With two agents it finds at least one, and all of them unless the game is degenerate.
    With more, the equations are not linear, and their solver can miss solutions.
    """
    found: list[np.ndarray] = []
    for sizes in sorted(product(*(range(1, n + 1) for n in U.shape[1:])), key=sum):
        if len(sizes) == 2 and sizes[0] != sizes[1]:
            continue  # one agent would have more equations to meet than unknowns
        for supports in product(*map(combinations, map(range, U.shape[1:]), sizes)):
            x = equilibrium_on(U, supports)
            if x and not any(np.allclose(np.concatenate(x), old) for old in found):
                found.append(np.concatenate(x))
                yield x
