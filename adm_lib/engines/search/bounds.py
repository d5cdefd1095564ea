"""The first bounds, state by state, from which the search starts."""

import numpy as np

from ..compiled import kernel
from ..dynamics import observe, predict
from ..structs import Floats3
from .beliefs import pooled_value
from .engine import aim, known, run
from .memory import TIE, Memory
from .start import first_occupancy

LONG = 16  # steps
STATE_WORK = 20_000_000  # once a state's own problem needs more, we stop solving them


class FirstBounds:
    """Fills in ``informed``, from the last step back.

    Its error grows with every step. So when a mission is long and has few states, we also solve
    the Dec-POMDP that starts in each state, while that is quick, and let its value cap the bound:
    no policy earns more from a state than the best one for a team that knows it is there.
    """

    def __init__(self, memory: Memory, informed: Floats3) -> None:
        self.memory, self.informed = memory, informed
        horizon, self.states, self.actions = informed.shape
        self.total, self.filled = informed.size, 0
        self.never = horizon * self.states  # `solved` counts (steps, state) pairs
        self.solved = self.states if horizon >= max(LONG, 2 * self.states) else self.never

    def extend(self, budget: int, room: int) -> int:
        """Do a little more, and return the work done."""
        t, s = divmod(self.solved, self.states)
        needed = min((t + 1) * self.states * self.actions, self.total)
        if self.filled < needed:
            self.filled, work = _fill(self.memory, self.filled, needed, budget)
            return work
        certain = first_occupancy(self.memory, np.array([s], np.uint32), np.ones(1), t + 1)
        work, finished, _ = run(self.memory, aim(self.memory, certain, -np.inf), STATE_WORK, room)
        self.informed[t, s] = np.minimum(self.informed[t, s], known(self.memory, certain)[1])
        self.solved = self.solved + 1 if finished else self.never
        return work + 20_000


@kernel
def _fill(memory: Memory, done: int, needed: int, budget: int) -> tuple[int, int]:
    """Fill in more entries, shortest horizon first. Returns how many are done, and the work.

    ``informed`` is the fast informed bound: the agents pool their observations, and learn each
    state one step late.
    """
    model, informed, worst, began = memory.model, memory.informed, memory.worst, memory.work
    (_, S, A), discount = informed.shape, model.discount
    state, certain = np.empty(1, np.int32), np.empty(1)
    while done < needed and memory.work < began + budget:
        t, s, a = done // (S * A), done // A % S, done % A
        high = low = 0.0
        if t:
            state[0], certain[0] = s, 1.0
            predict(model, state, certain, a)
            for k in range(model.n_reached):
                low += model.predicted[model.reached[k]] * worst[t - 1, model.reached[k]]
            observe(model, a)
            high = pooled_value(memory, t)
        informed[t, s, a] = informed[0, s, a] + discount * high
        worst[t, s] = min(worst[t, s] if a else np.inf, informed[0, s, a] + discount * low)
        if a == A - 1:
            highest = -np.inf
            for first in range(A):
                highest = max(highest, informed[t, s, first])
            alike = memory.ideas.settled_states and highest - worst[t, s] <= TIE * abs(highest)
            memory.settled[t, s] = highest if alike else np.inf
        done, memory.work = done + 1, memory.work + 10
    return done, memory.work - began
