"""Fit known beliefs under new ones, by running many small simplex methods at once.

A solver called once for each belief spends most of its time starting up. Stopping early
is safe here, since any weights give a valid bound.
"""

import numpy as np

from ..core import limits
from ..core.validation import Floats

_BLOCK = 30_000
_TINY = 1e-13


def fit_weights(targets: Floats, beliefs: Floats, saving: Floats) -> Floats:
    """For each target, seek w >= 0 with ``w @ beliefs <= target`` and the most ``w @ saving``."""
    step = max(1, _BLOCK // (beliefs.shape[1] + len(beliefs) // 8))
    blocks = np.split(targets, np.arange(step, len(targets), step))
    return np.vstack([_simplex(block, beliefs, saving) for block in blocks])


def _simplex(targets: Floats, beliefs: Floats, saving: Floats) -> Floats:
    count, states = targets.shape
    each, known = np.arange(count), len(beliefs)
    pivots = min(limits.PIVOTS, 3 * states + 2)
    # Variables are the beliefs, then a slack for each state. A belief that holds a state
    # which the target lacks can have no weight.
    profit = np.where((targets == 0) @ beliefs.T > 0, -np.inf, saving)
    basis = np.tile(known + np.arange(states), (count, 1))
    level, price = targets.copy(), np.zeros_like(targets)
    # The basis inverse is kept as I - left.T @ right, which stays small with many states.
    left, right = np.zeros((2, count, pivots, states))
    for k in range(pivots):
        gains = np.hstack([profit - price @ beliefs.T, -price])
        entering = gains.argmax(axis=1)
        column = beliefs[np.minimum(entering, known - 1)]
        column[entering >= known] = entering[entering >= known, None] - known == np.arange(states)
        column -= (column[:, None] @ right[:, :k].mT @ left[:, :k])[:, 0]
        room = np.where(column > 1e-9, level / np.maximum(column, 1e-9), np.inf)
        leaving = room.argmin(axis=1)
        gain, room = gains[each, entering], room[each, leaving]
        moving = (gain > _TINY) & np.isfinite(room)
        if not moving.any():
            break
        scale = np.divide(1, column[each, leaving], out=np.zeros(count), where=moving)
        row = -(left[each, :k, leaving][:, None] @ right[:, :k])[:, 0]
        row[each, leaving] += 1
        column[each, leaving] -= 1
        left[:, k], right[:, k] = column, row * scale[:, None]
        level = np.maximum(level - column * np.where(moving, room, 0)[:, None], 0)
        price += np.where(moving, gain, 0)[:, None] * right[:, k]
        basis[each[moving], leaving[moving]] = entering[moving]
    weights = np.zeros((count, known + states))
    np.put_along_axis(weights, basis, level, axis=1)
    return weights[:, :known]
