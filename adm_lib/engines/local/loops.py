"""Deterministic controllers for missions with no end: layers that lead back on themselves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, bicgstab

from ...core import limits
from ...core.graphs import smallest_graph
from ...core.model import POMG
from ...core.policies import Controller, Layer
from ...core.validation import Floats, Ints
from .graphs import Passes, VisitedLayer, at_belief
from .layer.moves import Pool
from .layer.steps import Occupancy, Values, advance, back_up, edge_flows

NODE_PRICE = 1e-6  # what a node must add to be worth keeping, on the scale of `Dynamics.reward`


@dataclass(frozen=True)
class Loop:
    """Layers as in a `Graph`, except that the children of the last are in layer ``back``.

    With a single layer, that is an ordinary controller for each agent.
    """

    rules: Sequence[Ints]
    counts: Sequence[Ints]
    back: int = 0
    value: float = -math.inf  # on the scale of `Dynamics.reward`
    error: float = 0.0  # the true value is within this of ``value``

    @classmethod
    def of(cls, rules: Sequence[Ints]) -> "Loop":
        """The loop of one layer, from each agent's ``rule[node]``."""
        count = np.array([len(own) for own in rules])
        padded = [np.pad(own, ((0, count.max() - len(own)), (0, 0))) for own in rules]
        return cls([np.array(padded)], [count])

    @property
    def score(self) -> float:
        """The value that is certain, less a small price for each node."""
        return self.value - self.error - NODE_PRICE * float(np.sum(self.counts))

    def after(self, t: int) -> int:
        """The layer that follows layer t."""
        return t + 1 if t + 1 < len(self.rules) else self.back

    def smallest(self, agent: int, observations: int) -> Layer:
        """One agent's nodes as a single graph, without twins or nodes that cannot be reached."""
        first = np.cumsum([0, *(rule.shape[1] for rule in self.rules)])
        action = np.concatenate([rule[agent, :, 0] for rule in self.rules])
        child = [first[self.after(t)] + rule[agent, :, 1:] for t, rule in enumerate(self.rules)]
        return smallest_graph(Layer(action, np.concatenate(child)[:, :observations]))

    def policies(self, model: POMG) -> tuple[Controller, ...]:
        """The controllers."""
        sizes = enumerate(zip(model.action_counts, model.observation_counts))
        return tuple(Controller.deterministic(*self.smallest(i, O), A) for i, (A, O) in sizes)


class Looper:
    """Evaluates and improves loops."""

    def __init__(self, passes: Passes) -> None:
        self.passes, self.model, self.rng = passes, passes.model, passes.rng
        self.dynamics, self.agents = passes.dynamics, np.arange(passes.agents)

    def polish(self, loop: Loop, patience: int) -> Iterator[Loop]:
        """Yield the best loop so far after each attempt, until ``patience`` in a row fail.

        An attempt revises the layers as if its changes applied only once round the loop, and then
        checks what they are really worth. After a failure, it makes only some of its changes.
        """
        loop, later = self.valued(loop)
        yield loop
        visits, idle = self.visits(loop), 0
        for _ in range(8 * patience):
            share = self.rng.random() ** 2 if idle else 1.0
            start = (loop, later, visits)
            if len(loop.rules) == 1:
                start = self.cloned(*start)
            trial, values = self.valued(self.revised(*start, share))
            idle = 0 if trial.score > loop.score + NODE_PRICE / 2 else idle + 1
            if improved := trial.score > loop.score:
                loop, later = trial, values
            yield loop
            if idle >= patience:
                return
            visits = self.visits(loop) if improved else visits

    def revised(self, loop: Loop, later: Values, visits: list[Occupancy], share: float) -> Loop:
        """Revise a ``share`` of the nodes, last layer first. ``later`` values layer ``back``."""
        rules = list(loop.rules)
        for t in reversed(range(len(rules))):
            rules[t] = self.revised_layer(rules[t], visits[t], later, share)
            later = self.backed_up(rules[t], loop.counts[t], later) if t else later
        if len(rules) > 1:
            return replace(loop, rules=rules)
        for i, own in enumerate(rules[0]):  # forget the nodes that were not visited
            own[:, 1:] *= np.isin(own[:, 1:], visits[0].nodes[:, i])
        trial = replace(loop, rules=rules)
        graphs = [trial.smallest(i, self.passes.columns - 1) for i in range(len(self.agents))]
        return Loop.of([np.column_stack(graph) for graph in graphs])

    def revised_layer(self, rule: Ints, now: Occupancy, later: Values, share: float) -> Ints:
        """Revise a layer, leaving every node in its place."""
        pool = Pool(np.zeros_like(rule), np.zeros(rule.shape, bool), np.zeros_like(later.sizes))
        same = np.tile(np.arange(later.sizes.max()), (len(rule), 1))
        price = 10 ** self.rng.uniform(-9, -4) * now.mass.sum()
        seed = int(self.rng.integers(2**31))
        slots = self.passes.revise(
            VisitedLayer(rule, now), same, later, pool, rule.shape[1], price, 8, seed
        )
        changed = np.zeros(slots.shape, bool)
        changed[self.agents, now.nodes] = True
        changed &= self.rng.random(slots.shape) < share
        return np.where(changed[:, :, None], pool.rule[self.agents[:, None], slots], rule)

    def cloned(
        self, loop: Loop, later: Values, visits: list[Occupancy]
    ) -> tuple[Loop, Values, list[Occupancy]]:
        """Grow a loop of one layer, by giving a few busy edges their own copy of a node."""
        rule, count = loop.rules[0].copy(), loop.counts[0]
        room = min(self.passes.max_width, limits.FOLDED_NODES) - count.max()
        if (clones := min(self.rng.integers(4), room)) <= 0:
            return loop, later, visits
        flow = edge_flows(self.dynamics, rule, visits[0]) * self.rng.random(rule.shape) ** 3
        sources = []
        for own, weights, nodes in zip(rule, flow[:, :, 1:], count):
            busiest = np.argsort(-weights, axis=None)[: min(clones, np.count_nonzero(weights))]
            q, o = np.unravel_index(busiest, weights.shape)
            sources.append([*range(nodes), *own[q, 1 + o]])
            own[q, 1 + o] = nodes + np.arange(len(q))
        loop = Loop.of([own[source] for own, source in zip(rule, sources)])
        table = later.table.reshape(-1, *count)[:, *np.ix_(*sources)].reshape(len(later.table), -1)
        return loop, Values(table.copy(), loop.counts[0]), self.visits(loop)

    def visits(self, loop: Loop) -> list[Occupancy]:
        """Roughly, the discounted number of visits to each joint node and state of each layer."""
        totals = [np.zeros((math.prod(count), self.model.n_states)) for count in loop.counts]
        now, t = at_belief(self.model.start, len(self.agents)), 0
        floor = 10 ** self.rng.uniform(-7, -3.7)
        for step in range(self.passes.horizon):
            self.passes.deadline.check()
            joint = np.ravel_multi_index(tuple(now.nodes.T), loop.counts[t])
            weight = max(self.model.discount, 0.5) ** (step - t)  # each layer has its own scale
            totals[t][joint.repeat(np.diff(now.start)), now.state] += weight * now.mass
            now = advance(self.dynamics, loop.rules[t], now, loop.counts[loop.after(t)], floor)
            t = loop.after(t)
        return list(map(_occupancy, totals, loop.counts))

    def valued(self, loop: Loop, precision: float = 1e-9) -> tuple[Loop, Values]:
        """Solve equation 26.3 for layer ``back``. The residual bounds the error, come what may."""
        count, cycle = loop.counts[loop.back], range(loop.back, len(loop.rules))

        def through(layers: range, U: Floats) -> Floats:
            later = Values(U.reshape(self.model.n_states, -1), count)
            for t in reversed(layers):
                later = self.backed_up(loop.rules[t], loop.counts[t], later)
            return later.table.ravel()

        U = R = through(cycle, np.zeros(self.model.n_states * math.prod(count)))
        system = LinearOperator((len(R),) * 2, lambda U: U - through(cycle, U) + R, dtype=float)
        for _ in range(3):  # the method can break down, and a fresh start cures that
            with np.errstate(all="ignore"):
                U, failed = bicgstab(system, R, U, rtol=precision, maxiter=300)
            U = U if np.isfinite(U).all() else R
            if not failed:
                break
        residual = np.abs(through(cycle, U) - U).max() + np.spacing(np.abs(U).max())
        error = residual / (1 - self.model.discount ** len(cycle))
        first = through(range(loop.back), U).reshape(self.model.n_states, -1)
        valued = replace(loop, value=float(self.model.start @ first[:, 0]), error=float(error))
        return valued, Values(U.reshape(self.model.n_states, -1), count)

    def backed_up(self, rule: Ints, count: Ints, later: Values) -> Values:
        """The values of a layer."""
        self.passes.deadline.check()
        return Values(back_up(self.dynamics, rule, count, later), count)


def _occupancy(total: Floats, count: Ints) -> Occupancy:
    used = np.flatnonzero(total.any(axis=1))
    group, state = total[used].nonzero()
    start = group.searchsorted(np.arange(len(used) + 1)).astype(np.uint32)
    nodes = np.column_stack(np.unravel_index(used, count))
    return Occupancy(nodes, start, state.astype(np.uint32), total[used[group], state])
