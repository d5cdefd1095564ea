"""From a model's defining functions to its arrays."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from .progress import progress
from .validation import Floats, as_floats, as_labels, check_size


def tabulate(
    transition: Callable,
    observation: Callable,
    reward: Callable,
    shared: bool,
    states: Sequence,
    actions: Sequence[Sequence],
    observations: Sequence[Sequence],
) -> tuple[sparse.coo_array, Floats, Floats]:
    """Call each function once per state and joint action, and return ``T``, ``O`` and ``R``."""
    if not all(map(callable, (transition, observation, reward))):
        raise ValueError("transition, observation and reward must be functions")
    S = len(as_labels(states, None, "the states"))
    A, Z = _counts(actions, "actions"), _counts(observations, "observations")
    check_size(S * math.prod(A) * math.prod(Z), "O", "Use fewer states, actions or observations.")
    joint_actions = list(product(*actions))
    try:
        state_index = {state: s for s, state in enumerate(states)}
        observation_index = {joint: o for o, joint in enumerate(product(*observations))}
    except TypeError:
        raise ValueError(
            "states and observations must be hashable: use tuples, not lists"
        ) from None

    entries = []
    O = np.zeros((len(joint_actions), S, len(observation_index)))
    R = np.zeros((S, len(joint_actions), *(() if shared else (len(A),))))
    for s, state in enumerate(progress(states, "Tabulating")):
        for a, action in enumerate(joint_actions):
            for reached, p in _outcomes(transition, "transition", (state, action), state_index):
                entries.append((s * len(joint_actions) + a, reached, p))
            for o, p in _outcomes(observation, "observation", (action, state), observation_index):
                O[a, s, o] = p
            earned = as_floats(reward(state, action), f"reward{state, action}")
            if earned.shape != R.shape[2:]:
                wanted = "one number" if shared else f"{len(A)} numbers, one per agent"
                raise ValueError(f"reward{state, action} must return {wanted}; got {earned}")
            R[s, a] = earned

    rows, columns, chances = np.reshape(entries, (-1, 3)).T
    shape = (S * len(joint_actions), S)
    T = sparse.coo_array((chances, (rows.astype(int), columns.astype(int))), shape=shape)
    R = R.reshape(S, *A) if shared else np.moveaxis(R, -1, 0).reshape(-1, S, *A)
    return T, O.reshape(*A, S, *Z), R


def _counts(labels: Any, what: str) -> list[int]:
    if not isinstance(labels, Sequence) or not labels:
        raise ValueError(f"{what} must hold one list of labels per agent")
    return [len(as_labels(own, None, f"agent {i}'s {what}")) for i, own in enumerate(labels)]


def _outcomes(
    function: Callable, name: str, arguments: tuple, index: dict
) -> Iterator[tuple[int, float]]:
    distribution = function(*arguments)
    if not isinstance(distribution, Mapping):
        raise ValueError(
            f"{name}{arguments} must return a dict from outcomes to probabilities; "
            f"got {distribution!r}"
        )
    for outcome, probability in distribution.items():
        if outcome not in index:
            raise ValueError(
                f"{name}{arguments} gives the unknown outcome {outcome!r}; "
                f"a known one is {next(iter(index))!r}"
            )
        try:
            yield index[outcome], float(probability)
        except (TypeError, ValueError):
            raise ValueError(
                f"{name}{arguments} gives {outcome!r} the probability {probability!r}, "
                "which is not a number"
            ) from None
