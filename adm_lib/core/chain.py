"""One step forward in time: the Markov chain that a model and a joint policy make together.

The chain's states are *cells*. An array of cells has one column per cell, and its rows are each
agent's node and then the state of the world. Cells are listed only as they are needed.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from . import limits
from .machines import Histories, Machine
from .model import POMG
from .rows import Branches, Links, SparseRows, distinct
from .validation import Floats, Ints, check_size

BATCH = 1_000_000  # pairs of cell and joint action listed at a time


def first_cells(model: POMG, machines: Sequence[Machine]) -> tuple[Ints, Floats]:
    """The cells that the chain can start in, and their probabilities."""
    cells, weights = np.zeros((0, 1), dtype=np.int64), np.ones(1)
    for row in (*(machine.start for machine in machines), SparseRows.of(model.start)):
        parent, outcome, probability = row.branch(np.zeros(len(weights), dtype=np.int64))
        cells, weights = np.vstack([cells[:, parent], outcome]), weights[parent] * probability
    return cells, weights


class Step:
    """What happens in one step from the given cells.

    The transition matrix is kept as ``factors``, which hold far fewer entries than their product.
    They are computed on first use, as the last step has no need of them.
    """

    def __init__(self, model: POMG, machines: Sequence[Machine], cells: Ints) -> None:
        self.model, self.machines, self.cells = model, machines, cells
        self._growing = any(isinstance(machine, Histories) for machine in machines)
        self._batch = max(BATCH // model.n_joint_actions, 1024)
        self._only = self._choose(0) if cells.shape[1] <= self._batch else None

    @cached_property
    def rewards(self) -> Floats:
        """The expected ``[reward, cell]``."""
        parts = []
        for cell, action, chance in self._choices(5 * limits.BRANCHES):
            earned = self.model.rewards[:, self.cells[-1, cell], action] * chance
            parts.append([np.bincount(cell - cell[0], row) for row in earned])
        return np.concatenate(parts, axis=1)

    @property
    def move(self) -> Links:
        """From a cell to a *landing*: the nodes, the joint action and the state reached."""
        return self._moved[0]

    @property
    def observe(self) -> Links:
        """From a landing, through a joint observation, to a next cell."""
        links, *others = self._observed[0]
        for later in others:
            links = links.then(later)
        return links

    @property
    def factors(self) -> list[Links]:
        """``move``, then ``observe`` in pieces: one more for each agent with random successors."""
        return [self.move, *self._observed[0]]

    @property
    def next_cells(self) -> Ints:
        """The cells that can come next."""
        return self._observed[1]

    def _choose(self, first: int) -> tuple[Ints, Ints, Floats]:
        """For one batch of cells: each cell, a joint action that it may take, and the chance."""
        cell = np.arange(first, min(first + self._batch, self.cells.shape[1]))
        action, chance = np.zeros_like(cell), np.ones(len(cell))
        for machine, nodes, count in zip(self.machines, self.cells, self.model.action_counts):
            parent, own, probability = machine.act(nodes[cell])
            cell, action = cell[parent], action[parent] * count + own
            chance = chance[parent] * probability
        return cell, action, chance

    def _choices(self, limit: float) -> Iterator[tuple[Ints, Ints, Floats]]:
        listed = 0
        for first in range(0, self.cells.shape[1], self._batch):
            batch = self._only or self._choose(first)
            _check_step(listed := listed + len(batch[0]), limit)
            yield batch

    def _branch(self, table: SparseRows, rows: Ints, width: int, held: int) -> Branches:
        """A function's cells multiply at every step, so refuse before the memory is taken."""
        if self._growing:
            _check_step(table.outcomes(rows) * width + held, limits.NUMBERS)
        return table.branch(rows)

    @cached_property
    def _moved(self) -> tuple[Links, Ints, Ints, Ints]:
        limit = limits.NUMBERS / 13 if self._growing else limits.BRANCHES
        cell, action, chance = self._only or map(np.concatenate, zip(*self._choices(limit)))
        situation = distinct([*self.cells[:-1, cell], action])[1]
        rows = self.cells[-1, cell] * self.model.n_joint_actions + action
        parent, state, probability = self._branch(self.model.dynamics[0], rows, 8, 5 * len(rows))
        del rows
        probability *= chance[parent]
        del chance
        situation = situation[parent]
        first, landing = distinct([situation, state])
        del situation
        state, action, cell = state[first], action[parent[first]], cell[parent]
        links = Links(cell, landing, probability, (self.cells.shape[1], len(first)))
        return links, self.cells[:-1, cell[first]], action, state

    @cached_property
    def _observed(self) -> tuple[list[Links], Ints]:
        model, (move, nodes, action, state) = self.model, self._moved
        width, held = 3 * model.n_agents + 1, 3 * len(move.source) + nodes.size + 2 * len(state)
        rows = action * model.n_states + state
        source, observation, chance = self._branch(model.dynamics[1], rows, width + 9, held)
        _check_step(len(source) * width)
        # Each agent's (node, action, observation) gives way in turn to its next node.
        table, links, size = [state[source]], [], len(state)
        for own, A, O in zip(
            nodes[::-1], model.action_counts[::-1], model.observation_counts[::-1]
        ):
            table[:0] = own[source], (action % A)[source], observation % O
            action, observation = action // A, observation // O
        del rows, action, observation
        for agent, machine in enumerate(self.machines):
            parent, node, probability = machine.update(*table[agent : agent + 3])
            del table[agent : agent + 3]
            if branched := len(parent) > len(source):
                _check_step(len(parent) * len(table))
                table = [row[parent] for row in table]
                source, chance = source[parent], chance[parent] * probability
            table.insert(agent, node)
            del parent, node, probability
            if branched or agent == model.n_agents - 1:  # merge, or the branchings would multiply
                first, target = distinct(table)
                links.append(Links(source, target, chance, (size, len(first))))
                table, size = [row[first] for row in table], len(first)
                source, chance = np.arange(size), np.ones(size)
        return links, np.array(table)


def closed_step(
    model: POMG, machines: Sequence[Machine], cells: Ints, check: Callable[[], None]
) -> tuple[Step, list[Links]]:
    """The step from ``cells``, which are listed first, and from all that they can ever lead to.

    Also returns the step's factors, renumbered so that their product is square.
    """

    def following(cells: Ints) -> Ints:
        check()
        return Step(model, machines, cells).next_cells

    cells, number = reachable(cells, following, model.n_states)
    step = Step(model, machines, cells)
    *factors, last = step.factors
    target, shape = number(step.next_cells)[last.target], (last.shape[0], cells.shape[1])
    return step, [*factors, last._replace(target=target, shape=shape)]


def reachable(
    cells: Ints, following: Callable[[Ints], Ints], states: int = 0
) -> tuple[Ints, Callable[[Ints], Ints]]:
    """These cells and then all that they lead to, and a function that finds cells among them.

    A long corridor is slow to walk. Given the number of ``states``, the nodes met so far are now
    and then paired with every state, which may add cells that cannot be reached.
    """
    index = {cell: n for n, cell in enumerate(map(tuple, cells.T.tolist()))}
    depth, advice = 0, "Give a horizon, or use smaller controllers."
    while cells.size:
        reached, depth = dict.fromkeys(map(tuple, following(cells).T.tolist())), depth + 1
        if depth >= 32 and depth.bit_count() == 1:
            nodes = dict.fromkeys(cell[:-1] for cell in index)
            if len(nodes) * states <= min(500 * depth, limits.CHAIN_CELLS / 10):
                reached |= {(*joint, s): None for joint in nodes for s in range(states)}
        new = [cell for cell in reached if cell not in index]
        index.update(zip(new, range(len(index), len(index) + len(new))))
        cells = np.array(new).T
        check_size(len(index), "Following these controllers for ever", advice, limits.CHAIN_CELLS)
    return np.array(list(index)).T, lambda some: np.array([index[*c] for c in some.T.tolist()])


def _check_step(size: int, limit: float = limits.STEP_NUMBERS) -> None:
    advice = "Use a shorter horizon or smaller policies."
    check_size(size, "One step of these policies", advice, limit)
