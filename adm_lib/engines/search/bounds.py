"""The first bounds, state by state, from which the search starts."""

import numpy as np

from ..compiled import kernel
from .engine import aim, known, run
from .memory import TIE, Memory
from .start import first_occupancy
from .structs import Floats3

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
        certain = first_occupancy(self.memory, np.array([s]), np.ones(1), t + 1)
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
    team = memory.team
    informed, worst, discount = team.informed, team.worst, team.discount
    move_rows, move_to, move_chance = team.move_rows, team.move_to, team.move_chance
    rows, reading, chance = team.sensor_rows, team.sensor_reading, team.sensor_chance
    _, S, A = informed.shape
    O = team.own_observation.shape[1]
    later, seen, work = np.zeros((O, A)), np.zeros(O, np.int64), 0
    while done < needed and work < budget:
        t, s, a = done // (S * A), done // A % S, done % A
        high = low = 0.0
        for m in range(move_rows[s * A + a], move_rows[s * A + a + 1] if t else 0):
            to = move_to[m]
            low += move_chance[m] * worst[t - 1, to]
            for r in range(rows[a * S + to], rows[a * S + to + 1]):
                o, p = reading[r], move_chance[m] * chance[r]
                seen[o] = 1
                work += A // 4 + 1
                for then in range(A):
                    later[o, then] += p * informed[t - 1, to, then]
        for o in range(O):
            if seen[o]:
                best, seen[o] = -np.inf, 0
                for then in range(A):
                    best, later[o, then] = max(best, later[o, then]), 0.0
                high += best
        informed[t, s, a] = informed[0, s, a] + discount * high
        worst[t, s] = min(worst[t, s] if a else np.inf, informed[0, s, a] + discount * low)
        if a == A - 1:
            highest = -np.inf
            for first in range(A):
                highest = max(highest, informed[t, s, first])
            alike = memory.settled_states and highest - worst[t, s] <= TIE * abs(highest)
            team.settled[t, s] = highest if alike else np.inf
        done, work = done + 1, work + O
    return done, work
