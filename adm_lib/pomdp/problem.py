"""The POMDP that an agent faces once the others' policies are fixed.

Its hidden state x is the others' nodes together with the state of the world.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..core import limits
from ..core.chain import Step, first_cells, reachable
from ..core.machines import Machine, Table
from ..core.model import POMG
from ..core.progress import progress
from ..core.rows import Links, SparseRows, distinct
from ..core.validation import Floats, Ints, check_size


class PomdpStep(NamedTuple):
    """One step: ``P[x, (a, o, x')]`` as ``move @ observe``, and the agent's ``rewards[0, x, a]``.

    ``rewards[1]`` holds their magnitudes.
    """

    rewards: Floats
    move: Any = None
    observe: Any = None


@dataclass(frozen=True, eq=False)
class Pomdp:
    """A POMDP with no horizon: ``steps[a][x, (o, x')]`` and ``rewards[x, a]``."""

    steps: tuple[sparse.csr_array, ...]
    rewards: Floats
    discount: float
    start: Floats

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of actions, observations and hidden states."""
        states = len(self.start)
        return len(self.steps), self.steps[0].shape[1] // states, states

    @cached_property
    def forward(self) -> sparse.csr_array:
        """All steps in one matrix, ``[(a, o, x'), x]``."""
        return sparse.csr_array(sparse.hstack(self.steps).T)

    def successors(self, beliefs: Floats) -> Floats:
        """Each next belief times its probability, as ``[belief, a, o, x']``."""
        return (self.forward @ beliefs.T).T.reshape(len(beliefs), *self.shape)


def own_pomdp(
    model: POMG, machines: Sequence[Machine], agent: int, horizon: int
) -> tuple[Floats, Iterator[PomdpStep]]:
    """The agent's first belief, and the stages of its POMDP."""
    machines = _with_free_agent(model, machines, agent)
    hidden, start = first_cells(model, machines)

    def stages(hidden: Ints) -> Iterator[PomdpStep]:
        settled = False
        for _ in progress(range(horizon - 1), "Best response"):
            if not settled:  # against controllers, the same stage soon repeats
                stage, following = _stage(model, machines, agent, hidden)
                settled, hidden = np.array_equal(following, hidden), following
            yield stage
        yield PomdpStep(_try_each_action(model, machines, agent, hidden)[1])

    return start, stages(hidden)


def stationary_pomdp(model: POMG, machines: Sequence[Machine], agent: int) -> Pomdp:
    """The agent's POMDP over every hidden state that it can ever meet."""
    A, O = model.action_counts[agent], model.observation_counts[agent]
    machines = _with_free_agent(model, machines, agent)
    hidden, start = first_cells(model, machines)
    hidden, number = reachable(hidden, lambda cells: _stage(model, machines, agent, cells)[1])
    stage, following = _stage(model, machines, agent, hidden)
    move, observe = sparse.csr_array(stage.move), sparse.csr_array(stage.observe)
    advice = "Give a horizon, or use smaller controllers."
    entries = np.diff(observe.indptr)[move.indices].sum()
    check_size(entries, f"Agent {agent}'s POMDP with no horizon", advice, limits.BRANCHES)
    P, X = (move @ observe).tocoo(), hidden.shape[1]
    outcome, x = np.divmod(P.col, following.shape[1])
    column = outcome * X + number(following)[x]
    joined = sparse.csc_array((P.data, (P.row, column)), shape=(X, A * O * X))
    steps = tuple(sparse.csr_array(joined[:, a * O * X : (a + 1) * O * X]) for a in range(A))
    return Pomdp(steps, stage.rewards[0], model.discount, np.pad(start, (0, X - len(start))))


def _with_free_agent(model: POMG, machines: Sequence[Machine], agent: int) -> list[Machine]:
    """In the agent's place put a machine whose node a takes action a and moves to node (a, o)."""
    A, O = model.action_counts[agent], model.observation_counts[agent]
    free = Table(*map(SparseRows.certain, (0, np.arange(A), np.arange(A * O))), O)  # type: ignore
    return [free if i == agent else machine for i, machine in enumerate(machines)]


def _try_each_action(
    model: POMG, machines: Sequence[Machine], agent: int, hidden: Ints
) -> tuple[Step, Floats]:
    A = model.action_counts[agent]
    cells = hidden.repeat(A, axis=1)
    cells[agent] = np.arange(cells.shape[1]) % A
    step = Step(model._measured, machines, cells)
    return step, step.rewards[model.channel(agent) :: len(model.rewards)].reshape(2, -1, A)


def _stage(
    model: POMG, machines: Sequence[Machine], agent: int, hidden: Ints
) -> tuple[PomdpStep, Ints]:
    """The stage that starts from the given hidden states, and those that can follow."""
    A, O = model.action_counts[agent], model.observation_counts[agent]
    step, rewards = _try_each_action(model, machines, agent, hidden)
    move, observe, cells = step.move, step.observe, step.next_cells
    first, x = distinct([row for i, row in enumerate(cells) if i != agent])
    column, following = cells[agent] * len(first) + x, cells[:, first]
    following[agent] = 0
    shape = (hidden.shape[1], move.shape[1])
    move = Links(move.source // A, move.target, move.probability, shape)
    shape = (move.shape[1], A * O * len(first))
    observe = Links(observe.source, column[observe.target], observe.probability, shape)
    return PomdpStep(rewards, move.matrix(), observe.matrix()), following
