"""The local search as a whole: independent restarts, each crossed with the best so far."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import closing, suppress
from functools import cache
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from ...bellman import solve_chain
from ...evaluation import evaluate
from ...model import POMG, DecPOMDP
from ...policies import Controller, Layer, from_layers
from ..bounds import discounted_steps
from ..compiled import quick_compiling
from ..controllers import local_optima
from ..deadline import Deadline, OutOfTime
from .climbing import Climber
from .folding import folded, looped
from .graphs import Graph, reward_offset, reward_unit
from .loops import Loop, Looper

QUEUED = 64  # restarts handed to an executor ahead of need


class Effort(NamedTuple):
    """How long to go on improving a graph."""

    patience: int
    passes: int
    folds: int


BRIEF = Effort(patience=3, passes=12, folds=1)  # a restart
THOROUGH = Effort(patience=8, passes=30, folds=4)  # the best graph, after crossing it with one
HURRIED = Effort(patience=1, passes=1, folds=0)  # the same, when more restarts are waiting


class Found(NamedTuple):
    """A joint policy and its exact value."""

    policies: tuple
    value: float


def constant_policy(model: POMG, horizon: float) -> Found:
    """Repeat the joint action that pays most at the start: an answer to have before any search."""
    a = int((model.start @ model.rewards[0]).argmax())
    T, R = model.transitions[a :: model.n_joint_actions], model.rewards[0, :, a]
    own = zip(np.unravel_index(a, model.action_counts), model.observation_counts)
    layers = [Layer(np.array([action]), np.zeros((1, O), np.int64)) for action, O in own]
    if horizon == math.inf:
        loops = [Controller.deterministic(*one, A) for one, A in zip(layers, model.action_counts)]
        value = model.start @ solve_chain(model.discount, [T], R[:, None])[:, 0]
        return Found(tuple(loops), float(value))
    U, T = np.zeros(model.n_states), model.transition_by_action[a]
    for _ in range(int(horizon)):
        U = R + model.discount * (T @ U)
    plans = tuple(from_layers([layer] * int(horizon))[0] for layer in layers)
    return Found(plans, float(model.start @ U))


class Run:
    """One line of search: its best graph and, if the mission is endless, its best loops."""

    def __init__(self, model: POMG, horizon: float, seed: list[int], deadline: Deadline) -> None:
        self.model, self.horizon, self.endless = model, horizon, horizon == math.inf
        # Without a horizon, plan as far ahead as the discount makes worth while.
        layers = min(48, 2 + 4.4 / (1 - model.discount)) if self.endless else horizon
        self.climber = Climber(model, int(layers), np.random.default_rng(seed), deadline)
        self.looper = Looper(self.climber)
        self.graph: Graph | None = None
        self.loops: dict[bool, Loop] = {}  # the best with one layer, and the best with several

    @property
    def best(self) -> Graph | Loop | None:
        """The best policy so far."""
        if self.endless:
            return max(self.loops.values(), key=lambda loop: loop.score, default=None)
        return self.graph

    def improve(self, effort: Effort, mate: Graph | None = None) -> Iterator[None]:
        """Climb, then make controllers of the result if need be. Yields after each pass."""
        if self.graph is None:
            self.graph = self.climber.fresh()
            if self.endless:
                self.offer(self.looper.valued(looped(self.looper, self.graph))[0])
            yield
        passes = math.ceil(effort.passes / 4) if self.endless else effort.passes
        for graph in self.climber.climb(self.graph, effort.patience, passes, mate):
            self.graph = graph
            yield
        if self.endless and effort.folds:
            sizes = (np.arange(effort.folds) + self.climber.rng.random(effort.folds)) / effort.folds
            yield from self.polish(looped(self.looper, self.graph), patience=1)
            for loop in folded(self.looper, self.graph, sizes):
                yield from self.polish(loop, patience=3)

    def polish(self, start: Loop, patience: int) -> Iterator[None]:
        """Improve a loop, and keep it if it is the best of its kind."""
        for loop in self.looper.polish(start, patience):
            self.offer(loop)
            yield

    def offer(self, loop: Loop) -> None:
        """Keep a loop if it is the best of its kind."""
        kind = len(loop.rules) == 1
        if kind not in self.loops or loop.score > self.loops[kind].score:
            self.loops[kind] = loop

    def exact(self, best: Graph | Loop) -> Found:
        """The policies themselves, and their value in the model's own units."""
        if isinstance(best, Loop):
            best = self.looper.valued(best, precision=1e-14)[0]
        model, policies = self.model, best.policies(self.model)
        steps = discounted_steps(model, self.horizon)
        if isinstance(best, Loop) and best.error > 1e-11 * steps:
            return Found(policies, evaluate(model, policies))
        return Found(policies, best.value * reward_unit(model) + reward_offset(model) * steps)


Outcome = tuple[Graph | None, list[Loop]]


def restart(model: POMG, horizon: float, seed: list[int], deadline: Deadline) -> Outcome:
    """Search from nothing, for a short while. This is the task that an executor runs."""
    run = Run(model, horizon, seed, deadline)
    with suppress(OutOfTime):
        deque(run.improve(BRIEF), maxlen=0)
    return run.graph, list(run.loops.values())


def local_steps(
    model: POMG,
    horizon: float,
    seed: int,
    restarts: int | None,
    deadline: Deadline,
    executor: Executor | None = None,
) -> Generator[Found | None, None, None]:
    """After each pass, yield a policy that may be the best yet, or None if there is no news.

    Restart k draws its luck from ``[seed, k]`` and the results are used in order, so it makes no
    difference who runs them.
    """
    run = Run(model, horizon, [seed, 0], deadline)
    top = -math.inf
    with suppress(OutOfTime), closing(_passes(run, seed, restarts, executor)) as passes:
        for news in passes:
            if best := run.best:
                score = best.score if isinstance(best, Loop) else best.value
                if score > top + 1e-13:
                    yield run.exact(best)
                    top = score
            yield news


@cache
def load_local_kernels() -> None:
    """Compile the local search, or load it from the cache, by solving a tiny problem."""
    tiny = DecPOMDP(np.ones((1, 1, 1)), np.ones((1, 1, 1)), [[0]], 1)
    with quick_compiling():
        deque(local_steps(tiny, 2, 0, 1, Deadline()), maxlen=0)


def _passes(
    run: Run, first: int, restarts: int | None, executor: Executor | None
) -> Generator[Found | None, None, None]:
    model, deadline = run.model, run.climber.deadline
    seeds = ([first, k] for k in islice(count(1), None if restarts is None else restarts - 1))
    queue: deque[Future[Outcome]] = deque()

    def top_up() -> None:
        if executor is not None:
            for seed in islice(seeds, QUEUED - len(queue)):
                queue.append(executor.submit(restart, model, run.horizon, seed, deadline))

    try:
        top_up()
        yield from run.improve(BRIEF)
        if restarts is None:  # on a large model, this may be all that there is time for
            yield from run.improve(THOROUGH)
        for done in count(1):
            if queue:
                graph, loops = _result(queue.popleft(), deadline)
                top_up()
            elif seed := next(seeds, None):
                graph, loops = restart(model, run.horizon, seed, deadline)
            else:
                return
            for loop in loops:
                run.offer(loop)
            behind = restarts is None and queue and queue[0].done()
            yield from run.improve(HURRIED if behind else THOROUGH, mate=graph)
            if run.endless and not behind:
                for one_layer, loop in list(run.loops.items()):
                    yield from run.polish(loop, THOROUGH.patience if one_layer else 1)
                yield _stochastic(model, 1 + done % 3, run.climber.rng)
    finally:
        for future in queue:
            future.cancel()


def _result(future: Future[Outcome], deadline: Deadline) -> Outcome:
    while not wait([future], timeout=0.05).done:
        deadline.check()
    return future.result()


def _stochastic(model: POMG, nodes: int, rng: np.random.Generator) -> Found | None:
    """Randomising can stand in for memory, so try the nonlinear program where it is quick."""
    joint = nodes**model.n_agents * max(model.n_states, model.n_joint_observations)
    if joint**2 * model.n_joint_actions > 50_000:
        return None
    solution = next(local_optima(model, nodes, 1, rng))
    return Found(solution.policies, solution.value)
