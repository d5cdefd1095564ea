"""The sequence form of a two-agent game: payoffs by pairs of histories, not pairs of plans.

A *history* is what an agent has done and seen, and a *sequence* is a history followed by an action.
Only histories that can occur are listed, a step at a time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..core import limits
from ..core.chain import Step
from ..core.effects import effects
from ..core.model import POMG
from ..core.policies import Layer, Plan, from_layers
from ..core.rows import Branches, SparseRows, distinct
from ..core.validation import Floats, Ints, check_size


class Level(NamedTuple):
    """One agent's histories of one length. Its sequences are numbered ``history * A + action``.

    History k is the last level's sequence ``parent[k]`` followed by ``observation[k]``.
    ``useful[k, a]`` is False where action a would only repeat the effect of an earlier action.
    """

    parent: Ints
    observation: Ints
    useful: NDArray[np.bool_]


@dataclass(frozen=True)
class _Recorder:
    """A machine whose node is a sequence, and whose next node is a (sequence, observation) pair."""

    n_actions: int
    n_observations: int
    start = SparseRows.certain(0)

    def act(self, nodes: Ints) -> Branches:
        return Branches(np.arange(len(nodes)), nodes % self.n_actions, np.ones(len(nodes)))

    def update(self, nodes: Ints, actions: Ints, observations: Ints) -> Branches:
        return self.act(nodes)._replace(outcome=nodes * self.n_observations + observations)


def sequence_form(
    model: POMG, rewards: Floats, horizon: int
) -> Iterator[tuple[list[Level], sparse.coo_array]]:
    """For each step, both agents' levels and what each pair of sequences adds to the payoff."""
    machines = list(map(_Recorder, model.action_counts, model.observation_counts))
    kinds = effects(model, rewards)
    states = np.flatnonzero(model.start)
    cells, weights = np.array([0 * states, 0 * states, states]), model.start[states]
    outcomes, sequences = _outcome_counts(model), 0
    for t in range(horizon):
        levels = []
        for i, O in enumerate(model.observation_counts):
            first, history = distinct(cells[i : i + 1])
            useful = _useful_actions(history, cells[2], kinds[i])
            levels.append(Level(cells[i, first] // O, cells[i, first] % O, useful))
            cells[i] = history
        sequences += sum(level.useful.size for level in levels)
        _check(sequences, t, limits.SEQUENCES)
        _check(len(weights) * model.n_joint_actions, t, limits.SEQUENCE_CELLS)
        one, two = (level.useful[history] for level, history in zip(levels, cells))
        cell, *actions = np.nonzero(one[:, :, None] & two[:, None, :])
        cells, weights = cells[:, cell], weights[cell]
        cells[:2] = cells[:2] * np.array(model.action_counts)[:, None] + actions
        situation = cells[2], np.ravel_multi_index(actions, model.action_counts)
        shape = (levels[0].useful.size, levels[1].useful.size)
        yield (
            levels,
            sparse.coo_array((weights * rewards[situation], (cells[0], cells[1])), shape=shape),
        )
        if t + 1 < horizon:
            most = math.prod(shape) * model.n_states * model.n_joint_observations
            _check(min(most, outcomes[situation].sum()), t + 1, limits.SEQUENCE_CELLS)
            step = Step(model, machines, cells)
            weights = model.discount * step.observe.push(step.move.push(weights))
            cells = step.next_cells


def flow_constraints(levels: list[Level]) -> sparse.csr_array:
    """A row for each history: its sequences' weights, less the weight of the one that led to it."""
    A = levels[0].useful.shape[1]
    first = np.cumsum([0, *(level.useful.size for level in levels)])
    parents = np.concatenate([level.parent + n for level, n in zip(levels, [0, *first])])[1:]
    own, histories = np.arange(first[-1]), np.arange(1, len(parents) + 1)
    signs = np.repeat([1.0, -1.0], [len(own), len(parents)])
    return sparse.csr_array((signs, (np.append(own // A, histories), np.append(own, parents))))


def as_mixture(levels: list[Level], weights: Floats, n_observations: int) -> dict[Plan, float]:
    """The mixture of plans that plays each sequence with the given weight.

    The first history owns the interval from 0 to 1, and each history shares its interval among its
    actions. Every point then lies in the intervals of exactly one plan.
    """
    ends, begins, width = [], np.zeros(1), np.ones(1)
    for level, own in zip(levels, np.split(weights, np.cumsum([x.useful.size for x in levels]))):
        own = own.reshape(level.useful.shape).clip(min=0)
        own[~own.any(axis=1), 0] = 1
        shares = own / own.sum(axis=1, keepdims=True) * width[level.parent, None]
        ends.append(begins[level.parent, None] + shares.cumsum(axis=1))
        begins, width = (ends[-1] - shares).ravel(), shares.ravel()
    children = [np.zeros((level.useful.size, n_observations), dtype=np.int64) for level in levels]
    for child, following in zip(children, levels[1:]):
        child[following.parent, following.observation] = np.arange(len(following.parent))
    cuts = np.unique(np.concatenate([[0], *map(np.ravel, ends)]))
    cuts = cuts[np.diff(cuts, prepend=-1) > 1e-13]
    mixture: dict[Plan, float] = {}
    for point, share in zip((cuts[:-1] + cuts[1:]) / 2, np.diff(cuts) / cuts[-1]):
        layers = []
        for end, child in zip(ends, children):
            action = (end > point).argmax(axis=1)
            layers.append(Layer(action, child[np.arange(len(end)) * end.shape[1] + action]))
        (plan,) = from_layers(layers)
        mixture[plan] = mixture.get(plan, 0.0) + float(share)
    return mixture


def _check(size: int, t: int, limit: int) -> None:
    check_size(size, f"Step {t + 1} of the sequence form", "Use find_equilibrium.", limit)


def _outcome_counts(model: POMG) -> NDArray:
    """How many (next state, joint observation) pairs can follow each ``[state, joint action]``."""
    T, A = model.transitions.tocoo(), model.n_joint_actions
    return np.bincount(T.row, (model.sensor > 0).sum(axis=2)[T.row % A, T.col]).reshape(-1, A)


def _useful_actions(history: Ints, state: Ints, kinds: Ints) -> NDArray[np.bool_]:
    """Keep one of each set of actions that do the same in every state that a history allows.

    An agent who is waiting for its turn then has one action, which shrinks the program and keeps
    meaningless choices out of the answer.
    """
    S, A = kinds.shape
    allowed = sparse.csr_array((np.ones(len(state)), (history, state)), (history.max() + 1, S))
    useful = np.ones((allowed.shape[0], A), dtype=bool)
    for action in range(1, A):
        useful[:, action] = (allowed @ (kinds[:, :action] != kinds[:, [action]])).all(axis=1)
    return useful
