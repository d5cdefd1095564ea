"""Solve a POMDP with a horizon exactly, over every belief that can be reached."""

from collections.abc import Iterator

import numpy as np

from ..core import limits
from ..core.model import POMG
from ..core.policies import Layer, from_layers
from ..core.results import Response
from ..core.rounding import Rounding, belief_keys
from ..core.validation import Floats, Ints, check_size
from .problem import PomdpStep


def solve_pomdp(
    start: Floats, stages: Iterator[PomdpStep], model: POMG, agent: int, horizon: float
) -> Response:
    """List the reachable beliefs going forward, then choose the best actions going back.

    Three sums go back together: the value, its magnitude, and an upper bound from raised rewards.
    """
    A, O = model.action_counts[agent], model.observation_counts[agent]
    # Each row of `reached` is a belief times the chance of the observation that led to it.
    reached, tree, kept = start[None], [], 0
    for rewards, move, observe in stages:
        if move is not None:
            beliefs, belief = merge_beliefs(reached)
            tree.append((reached.sum(axis=1), belief, rewards.mT @ beliefs.T))
            kept += 2 * len(reached) + A * len(beliefs)
            width = max(observe.shape) + 8 * A * O  # sorting needs room too
            check_room(agent, len(tree) + 1, len(beliefs) * width, kept)
            reached = (beliefs @ move @ observe).reshape(len(beliefs) * A * O, -1)

    rounding, chance = Rounding.of(model, horizon, agent, merges=1), reached.sum(axis=1)
    share, Q = rounding.arithmetic + rounding.merging, rewards.mT @ reached.T
    sums, node = first_best(Q, share * Q[1], rounding)
    layers = [Layer(np.arange(A), np.zeros((A, O), dtype=np.int64))]
    for arrival, belief, earned in reversed(tree):
        later = (sums.reshape(3, -1, A, O) @ np.full(O, model.discount)).mT
        slack = later[2] - later[0] + share * earned[1]
        sums, best = first_best(earned + later[:2], slack, rounding)
        taken = np.arange(len(best)) * A + best
        layers.append(
            Layer(best, subplans(node.reshape(-1, O)[taken], chance.reshape(-1, O)[taken]))
        )
        sums, node, chance = arrival * sums[:, belief], belief, arrival
    layers[-1] = Layer(layers[-1].action[node], layers[-1].child[node])
    value, magnitude, bound = sums[:, 0].tolist()
    bound -= rounding.merging * abs(rounding.offset) * rounding.steps
    bound = value if bound - value <= rounding.negligible(value) / 2 else bound
    plan, error = from_layers(layers[::-1])[0], float(rounding.error(magnitude))
    return Response(plan, value, bound, agent, horizon, model, error)


def check_room(agent: int, step: int, new: int, kept: int) -> None:
    """Refuse a step whose beliefs, or the numbers kept from all the steps so far, would not fit."""
    what = f"Step {step} of agent {agent}'s best response"
    check_size(new, what, "Use a shorter horizon.", limits.BELIEF_NUMBERS)
    check_size(kept, what, "Use a shorter horizon.", 2 * limits.BELIEF_NUMBERS)


def first_best(Q: Floats, slack: Floats | float, rounding: Rounding) -> tuple[Floats, Ints]:
    """The first action that ties for best in ``Q[0, action, belief]``, and the three sums.

    ``Q[1]`` holds the magnitudes, and ``Q[0] + slack`` the upper bounds.
    """
    values, error = Q[0], rounding.arithmetic * Q[1]
    best = (values + error >= (values - error).max(axis=0)).argmax(axis=0)
    sums = np.empty((3, len(best)))
    sums[:2], sums[2] = Q[:, best, np.arange(len(best))], (values + slack).max(axis=0)
    return sums, best


def subplans(child: Ints, chance: Floats) -> Ints:
    """Give each impossible observation the subplan of the likeliest one, to keep plans small."""
    if chance.all():
        return child
    return np.where(chance > 0, child, child[np.arange(len(child)), chance.argmax(axis=1), None])


def merge_beliefs(reached: Floats) -> tuple[Floats, Ints]:
    """Normalise rows and merge the equal ones. Returns the beliefs, and each row's belief."""
    chance = reached.sum(axis=1)
    possible = chance.nonzero()[0]
    keys = np.ascontiguousarray(reached[possible])  # changed in place, as it can be large
    keys /= chance[possible, None]
    bits = belief_keys(keys)
    order = bits.view(f"V{bits.shape[1] * 8}").ravel().argsort(kind="stable")
    new = np.ones(len(order), dtype=bool)
    for first in range(1, len(order), 1024):
        rows = bits[order[first - 1 : first + 1024]]
        new[first : first + 1024] = (rows[1:] != rows[:-1]).any(axis=1)
    del keys, bits
    belief = np.zeros(len(chance), dtype=np.int64)
    belief[possible[order]] = new.cumsum() - 1
    examples = possible[order[new]]
    return reached[examples] / chance[examples, None], belief
