"""An upper bound on a POMDP's value, from a finite set of beliefs.

The optimal value is convex, so writing a belief as a mixture of known beliefs can only
overestimate it. Doing so for every successor of every known belief leaves a finite
problem that policy iteration solves. The rewards must not be negative.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..core.bellman import iterate
from ..core.rounding import ROUNDOFF, SPARE_OPERATIONS
from ..core.validation import Floats, Ints
from .interpolation import fit_weights
from .problem import Pomdp


class UpperBound:
    """Known beliefs, and the mixtures of them that stand in for their successors.

    The first known beliefs are the certain ones, one for each state, and are not stored.
    The start comes next. Successors are numbered by (known belief, action, observation).
    """

    def __init__(self, pomdp: Pomdp) -> None:
        self.pomdp = pomdp
        actions, _, states = pomdp.shape
        self.beliefs = np.empty((0, states))
        self.rewards = pomdp.rewards
        self.q = np.full((states, actions), pomdp.rewards.max() / (1 - pomdp.discount))
        self.mixtures = sparse.csr_array(sparse.hstack(pomdp.steps).reshape((-1, states)))
        self._known: dict[bytes, int] = {}
        self.add(pomdp.start[None])

    def at_start(self) -> float:
        """Return the bound at the start."""
        return float(self.q[len(self.pomdp.start)].max())

    def tighten(self, accuracy: float) -> None:
        """Solve the finite problem by policy iteration, to about this accuracy."""
        actions, observations, _ = self.pomdp.shape
        discount, mixtures, q = self.pomdp.discount, self.mixtures, self.q
        for _ in range(20):
            later = mixtures @ q
            backed = self.rewards + discount * later.max(axis=1).reshape(*q.shape, -1).sum(axis=2)
            change = (backed - q) * discount / (1 - discount)
            # MacQueen's correction keeps this above the solution, wherever q was.
            self.q = backed + change.max()
            if np.ptp(change) <= accuracy:
                return
            columns = mixtures.indices * actions + later.argmax(axis=1).repeat(
                np.diff(mixtures.indptr)
            )
            entries = (discount * mixtures.data, columns, mixtures.indptr[::observations])
            chain = sparse.csr_array(entries, shape=(q.size, q.size))
            q = iterate(chain.dot, self.rewards, backed, accuracy * (1 - discount) / 2)

    def likely_successors(self) -> tuple[Ints, Floats]:
        """Return the optimistic policy's successors, and roughly how often it asks for each."""
        actions, observations, states = self.pomdp.shape
        known = len(self.q)
        choices = np.arange(known) * actions + self.q.argmax(axis=1)
        rows = (choices[:, None] * observations + np.arange(observations)).ravel()
        moves = self.mixtures[rows].tocoo()
        chain = sparse.csr_array(
            (self.pomdp.discount * moves.data, (moves.col, moves.row // observations)),
            shape=(known, known),
        )
        here = np.eye(1, known, states)[0]
        visits = here.copy()
        for _ in range(int(min(20 / (1 - self.pomdp.discount), 50 + known))):
            here = chain @ here
            visits += here
        return rows, np.repeat(visits, observations)

    def successor_values(self, rows: Ints) -> Floats:
        """Return the bound at the numbered successors, each times its probability."""
        return (self.mixtures[rows] @ self.q).max(axis=1)

    def lower_values(self, rows: Ints, vectors: Floats) -> Floats:
        """Return the best of the value vectors at each of the numbered successors."""
        return (self.mixtures[rows] @ np.vstack([vectors.T, self.beliefs @ vectors.T])).max(axis=1)

    def successor_beliefs(self, rows: Ints) -> Floats:
        """Return the numbered successors, each times its probability."""
        states = self.pomdp.shape[2]
        mixtures = self.mixtures[rows]
        return mixtures[:, :states].toarray() + mixtures[:, states:] @ self.beliefs

    def is_exact(self, rows: Ints) -> NDArray[np.bool_]:
        """Mark the successors that are, up to rounding, one of the stored beliefs."""
        mixtures = self.mixtures[rows]
        largest = mixtures[:, self.pomdp.shape[2] :].max(axis=1).toarray()
        return largest >= mixtures.sum(axis=1) * (1 - 1e-11)

    def add(self, successors: Floats) -> None:
        """Make beliefs known, and find mixtures for what follows them."""
        states = self.pomdp.shape[2]
        distinct = {_key(b): b / b.sum() for b in successors if _key(b) not in self._known}
        if not distinct:
            return
        beliefs = np.array(list(distinct.values()))
        q = self._mix(beliefs) @ self.q
        self._known |= {key: len(self.beliefs) + k for k, key in enumerate(distinct)}
        self.beliefs = np.vstack([self.beliefs, beliefs])
        self.rewards = np.vstack([self.rewards, beliefs @ self.pomdp.rewards])
        self.q = np.vstack([self.q, q])
        earlier = sparse.hstack([self.mixtures, sparse.csr_array((self.mixtures.shape[0], len(q)))])
        following = self._mix(self.pomdp.successors(beliefs).reshape(-1, states))
        self.mixtures = sparse.csr_array(sparse.vstack([earlier, following]))

    def remix(self, rows: Ints, successors: Floats) -> None:
        """Find the best mixtures for the numbered successors, given all that is known."""
        order = np.arange(self.mixtures.shape[0])
        order[rows] = len(order) + np.arange(len(rows))
        stacked = sparse.vstack([self.mixtures, self._mix(successors)])
        self.mixtures = sparse.csr_array(stacked)[order]

    def _mix(self, successors: Floats) -> sparse.csr_array:
        """Cover each successor with known beliefs, at a low bound."""
        states, values = self.pomdp.shape[2], self.q.max(axis=1)
        mass = successors.sum(axis=1)
        possible = np.flatnonzero(mass)
        match = np.array([self._known.get(_key(successors[row]), -1) for row in possible], int)
        weights = np.zeros((len(successors), len(self.beliefs)))
        weights[possible[match >= 0], match[match >= 0]] = 1
        new = possible[match < 0]
        if len(self.beliefs):
            saving = self.beliefs @ values[:states] - values[states:]
            weights[new] = fit_weights(successors[new] / mass[new, None], self.beliefs, saving)
        # Certain beliefs cover the rest, so the bound holds whatever the weights are.
        mixed = sparse.csr_array(weights * mass[:, None])
        rest = successors - mixed @ self.beliefs
        rest[rest < SPARE_OPERATIONS * ROUNDOFF * successors] = 0
        return sparse.csr_array(sparse.hstack([sparse.csr_array(rest), mixed]))


def _key(belief: Floats) -> bytes:
    """A match only proposes weights to `_mix`, so this may be as coarse as is useful."""
    return (belief / belief.sum()).round(12).tobytes()
