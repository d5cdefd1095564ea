"""The local search as a whole: independent restarts, each crossed with the best so far."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing, suppress
from functools import cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from ..core.bellman import chain_total, solve_chain
from ..core.evaluation import utilities
from ..core.model import POMG, DecPOMDP
from ..core.policies import Controller, Plan
from ..core.stopping import Deadline, OutOfTime
from ..engines.compiled import quick_compiling
from ..engines.local.climbing import Climber
from ..engines.local.folding import folded, looped
from ..engines.local.graphs import Graph, reward_offset, reward_unit, uncollected
from ..engines.local.loops import Loop, Looper
from .controllers import climbs
from .workers import Workers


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
    actions = map(int, np.unravel_index(a, model.action_counts))
    own = list(zip(actions, model.observation_counts))
    if horizon == math.inf:
        sizes = zip(own, model.action_counts)
        loops = [Controller.deterministic([action], [[0] * O], A) for (action, O), A in sizes]
        value = model.start @ solve_chain(model.discount, [T], R[:, None])[:, 0]
        return Found(tuple(loops), float(value))
    plans = {kind: _repeated(*kind, int(horizon)) for kind in set(own)}
    total = chain_total(model.discount, T, R, model.start, int(horizon))
    return Found(tuple(plans[kind] for kind in own), total)


@uncollected()
def _repeated(action: int, observations: int, horizon: int) -> Plan:
    plan = Plan(action)
    for _ in range(horizon - 1):
        plan = Plan._unchecked(action, (plan,) * observations)
    return plan


class Run:
    """One line of search: its best graph and, if the mission is endless, its best loops."""

    def __init__(self, model: POMG, horizon: float, seed: list[int], deadline: Deadline) -> None:
        self.model, self.horizon, self.endless = model, horizon, horizon == math.inf
        deadline.check()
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

    @property
    def outcome(self) -> "Outcome":
        """What another line of search can use."""
        return self.graph, list(self.loops.values())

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
        model, check = self.model, self.climber.deadline.check_grace
        if isinstance(best, Loop):
            best = self.looper.valued(best, precision=1e-14)[0]
            policies: tuple = best.policies(model)
            if best.error > 1e-12 * abs(best.value):  # it follows the largest value of any state
                return Found(policies, float(utilities(model, policies, check=check)[0]))
            steps = 1 / (1 - model.discount)
        else:
            policies = best.policies(model, check)
            steps = float(np.sum(model.discount ** np.arange(self.horizon)))
        return Found(policies, best.value * reward_unit(model) + reward_offset(model) * steps)


Outcome = tuple[Graph | None, list[Loop]]


def restart(model: POMG, horizon: float, seed: int, deadline: Deadline, k: int) -> Outcome | None:
    """Search from nothing, for a short while. This is the task that an executor runs."""
    with suppress(OutOfTime):
        run = Run(model, horizon, [seed, k], deadline)
        deque(run.improve(BRIEF), maxlen=0)
        return run.outcome
    return None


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
    task = partial(restart, model, horizon, seed, deadline)
    top = -math.inf
    with suppress(OutOfTime), closing(Workers(executor, task, restarts or math.inf)) as workers:
        workers.start(patience=min(deadline.left() / 50, 0.5))
        run = Run(model, horizon, [seed, 0], deadline)
        for news in _passes(run, seed, restarts, workers):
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
    run: Run, seed: int, restarts: int | None, workers: Workers[Outcome | None]
) -> Iterator[Found | None]:
    yield from run.improve(BRIEF)
    if restarts is None:  # on a large model, this may be all that there is time for
        yield from run.improve(THOROUGH)
    for k in count(1) if restarts is None else range(1, restarts):
        graph, loops = workers.result(k) or _raced(run, seed, k, workers)
        for loop in loops:
            run.offer(loop)
        behind = restarts is None and workers.result(k + 1)
        yield from run.improve(HURRIED if behind else THOROUGH, mate=graph)
        if run.endless and not behind:
            for one_layer, loop in list(run.loops.items()):
                yield from run.polish(loop, THOROUGH.patience if one_layer else 1)
            yield _stochastic(run, 1 + k % 3)


def _raced(run: Run, seed: int, k: int, workers: Workers[Outcome | None]) -> Outcome:
    """Do restart k here, unless a worker finishes it first."""
    own = Run(run.model, run.horizon, [seed, k], run.climber.deadline)
    for _ in own.improve(BRIEF):
        if outcome := workers.result(k):
            return outcome
    return own.outcome


def _stochastic(run: Run, nodes: int) -> Found | None:
    """Randomising can stand in for memory, so try the nonlinear program where it is quick."""
    model = run.model
    joint = nodes**model.n_agents * max(model.n_states, model.n_joint_observations)
    if joint**2 * model.n_joint_actions > 50_000:
        return None
    return Found(*next(climbs(model, nodes, run.climber.rng, run.climber.deadline.check)))
