"""A lower bound on a POMDP's value: the best controller found so far."""

import numpy as np
from scipy import sparse

from ..core import limits
from ..core.bellman import iterate
from ..core.graphs import smallest_graph
from ..core.policies import Layer
from ..core.validation import Floats, Ints
from .problem import Pomdp

_SWEEPS = 3


class LowerBound:
    """Value vectors that policies achieve, and the best controller made from them."""

    def __init__(self, pomdp: Pomdp, accuracy: float) -> None:
        self.pomdp, self.accuracy = pomdp, accuracy
        actions, observations, states = pomdp.shape
        self.value = -np.inf
        self.vectors = np.empty((0, states))
        repeat_one_action = Layer(np.arange(actions), np.indices((actions, observations))[0])
        self._consider(repeat_one_action, np.zeros((actions, states)))

    def values(self, beliefs: Floats) -> Floats:
        """Return the bound at each belief."""
        return (beliefs @ self.vectors.T).max(axis=-1)

    def improve(self, beliefs: Floats) -> None:
        """Back the vectors up at ``beliefs``, then join them into a controller."""
        # A trace of every state gives impossible observations a sensible child too.
        successors = self.pomdp.successors(beliefs + 1e-12)
        for _ in range(_SWEEPS):
            action, vectors = self._backup(beliefs, successors)
            old = self.vectors[np.unique((beliefs @ self.vectors.T).argmax(axis=1))]
            self.vectors = np.vstack([vectors, old])
        useful, witnesses = np.unique((beliefs @ vectors.T).argmax(axis=1), return_index=True)
        action, vectors = action[useful], vectors[useful]
        child = (successors[witnesses, action] @ vectors.T).argmax(axis=2)
        self._consider(Layer(action, child), vectors)

    def _backup(self, beliefs: Floats, successors: Floats) -> tuple[Ints, Floats]:
        """Return the first action and value vector of each distinct best one-step extension."""
        pomdp = self.pomdp
        best = np.empty(successors.shape[:3], dtype=np.intp)
        q = beliefs @ pomdp.rewards
        for a in range(len(pomdp.steps)):
            later = np.tensordot(successors[:, a], self.vectors, axes=(2, 1))
            best[:, a] = later.argmax(axis=2)
            q[:, a] += pomdp.discount * later.max(axis=2).sum(axis=1)
        action = q.argmax(axis=1)
        nodes = np.unique(np.column_stack([action, best[np.arange(len(q)), action]]), axis=0)
        vectors = pomdp.rewards.T[nodes[:, 0]]
        for a in np.unique(action):
            using = nodes[:, 0] == a
            later = self.vectors[nodes[using, 1:]].reshape(using.sum(), -1)
            vectors[using] += pomdp.discount * (pomdp.steps[a] @ later.T).T
        return nodes[:, 0], vectors

    def _consider(self, graph: Layer, guess: Floats) -> None:
        """Add a controller's value vectors, and keep the controller if it is the best yet."""
        vectors = _evaluate(self.pomdp, graph, guess, self.accuracy)
        self.vectors = np.vstack([vectors, self.vectors])
        at_start = vectors @ self.pomdp.start
        fits = (
            graph.child.size * len(graph.action) * len(self.pomdp.steps)
            <= limits.CONTROLLER_NUMBERS // 2
        )
        if at_start.max() > self.value and (fits or self.value == -np.inf):
            self.value, self._best = float(at_start.max()), (graph, int(at_start.argmax()))

    def controller(self) -> Layer:
        """Return the best controller, starting at node 0, with no node repeated or unused."""
        return smallest_graph(*self._best)


def _evaluate(pomdp: Pomdp, graph: Layer, guess: Floats, accuracy: float) -> Floats:
    """Return each node's value in each state, from below and to within ``accuracy``."""
    states = len(pomdp.start)
    steps = sparse.csr_array(sparse.vstack([pomdp.steps[a] for a in graph.action]))
    node = np.repeat(np.arange(len(graph.action)), np.diff(steps.indptr[::states]))
    observation, state = np.divmod(steps.indices, states)
    chain = sparse.csr_array(
        (
            pomdp.discount * steps.data,
            graph.child[node, observation] * states + state,
            steps.indptr,
        ),
        shape=(guess.size, guess.size),
    )
    rewards = pomdp.rewards.T[graph.action]
    values = iterate(chain.dot, rewards, guess, accuracy * (1 - pomdp.discount) / 2)
    # Charging the worst residual at every step makes this a bound, converged or not.
    residual = (rewards - values).ravel() + chain @ values.ravel()
    return values + residual.min() / (1 - pomdp.discount)
