"""Which passes to run: a restart from nothing, and the improvement of a graph in hand."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.beliefs import guide_values, sample_beliefs
from ...core.model import POMG
from ...core.stopping import Deadline
from .graphs import Graph, Parent, Passes, VisitedLayer, at_belief

SHORT = 40  # steps in the mission that seeds a long one


class GraphImprover(Passes):
    """Improves graphs by giving them companions: other policies, and sampled beliefs."""

    def __init__(self, model: POMG, horizon: int, rng: np.random.Generator, deadline: Deadline):
        super().__init__(model, horizon, rng, deadline)
        self.guide = guide_values(model, horizon, deadline.check)
        self.runs: list[list[VisitedLayer]] = []
        self.blank = np.zeros((self.agents, 1, self.columns), np.int64)

    def initial(self) -> Graph:
        """Build a graph from nothing but sampled beliefs, much as MBDP does.

        For a long mission, solve a short one first and repeat its middle.
        """
        if self.horizon > 4 * SHORT:
            short = GraphImprover(self.model, SHORT, self.rng, self.deadline)
            *_, graph = short.improve(short.initial(), patience=4, limit=16)
            stages = short.forward(graph.rules)
            parents = [self.stretched(stages) for _ in range(2)]
        else:
            parents = [self.sampled_beliefs() for _ in range(4)]
        return self.backward(parents, self.max_width, price=1e-9)

    def improve(
        self, graph: Graph, patience: int, limit: int, other_parent: Graph | None = None
    ) -> Iterator[Graph]:
        """Yield the best graph after each pass, until ``patience`` in a row gain very little."""
        idle = 0
        for _ in range(limit):
            trial, other_parent = self.step(graph, other_parent), None
            idle = 0 if trial.value > graph.value + 1e-4 else idle + 1
            self.work *= 1.5 if idle else 1.15  # narrow graphs first, as their passes are quick
            graph = trial if trial.value >= graph.value - 1e-12 else graph
            yield graph
            if idle >= patience:
                return

    def step(self, graph: Graph, other_parent: Graph | None) -> Graph:
        """One forward and one backward pass, over the graph and its companions."""
        price = 10 ** -(3 + self.rng.exponential(2))  # of keeping a node
        width = self.max_width - self.max_width // 5  # the rest is for the companions
        clones, luck = int(self.rng.integers(5)), self.rng.random()
        stages = self.forward(graph.rules, clones, width, floor=price / 100)
        others: list[Parent]
        if other_parent is not None:
            others = [self.forward(other_parent.rules)]
        elif luck < 0.4:
            others = [self.shifted(stages)]
        elif luck < 0.7:
            others = [self.forward(self.mutated(graph.rules))]
        else:
            others = [self.sampled_beliefs(), self.sampled_beliefs()]
        return self.backward([stages, *others], width, price)

    def shifted(self, stages: Sequence[VisitedLayer]) -> Parent:
        """The same policy, earlier or later: what works at one time often works at another."""
        shift = int(self.horizon ** self.rng.random() * self.rng.choice([-1, 1]))
        times = range(shift, shift + self.horizon)
        return [stages[t] if 0 <= t < self.horizon else None for t in times]

    def stretched(self, stages: list[VisitedLayer]) -> list[VisitedLayer]:
        """A shorter policy, with a stretch of its middle repeated to fill the horizon."""
        first, period = len(stages) // 4, int(self.rng.integers(len(stages) // 4, len(stages) // 2))
        middle = [stages[first + t % period] for t in range(self.horizon - len(stages))]
        return [*stages[:first], *middle, *stages[first:]]

    def mutated(self, rules: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The policy with a joint action forced on it every few steps."""
        rules = [rule.copy() for rule in rules]
        for t in np.flatnonzero(self.rng.random(self.horizon) < 1 / min(self.horizon, 6)):
            self.deadline.check()
            node = self.rng.integers(self.rng.integers(rules[t].shape[1]) + 1)
            rules[t][:, node, 0] = self.rng.integers(self.model.action_counts)
        return rules

    def sampled_beliefs(self) -> list[VisitedLayer]:
        """One belief for each step, pieced together from the openings of sampled runs."""
        self.deadline.check()
        guide = self.guide if self.rng.random() < 0.8 else None
        beliefs = sample_beliefs(self.model, min(self.horizon, 30), self.rng, guide)
        run = [VisitedLayer(self.blank, at_belief(belief, self.agents)) for belief in beliefs]
        self.runs = [*self.runs[-15:], run]
        stages: list[VisitedLayer] = []
        while len(stages) < self.horizon:
            stages += run[: self.rng.integers(len(run)) + 2]
            run = self.runs[self.rng.integers(len(self.runs))]
        return stages[: self.horizon]
