"""Joint beliefs: each is stored once, with a bound for every joint action and what follows it.

A belief is a run of slots. The first points to its record, which lists its possible states and
their chances. Slot ``belief + 1 + a`` bounds the value of starting with joint action a, and points
to its outcomes. With one step to go, a belief is only a run of expected rewards in ``numbers``.
"""

from typing import Any

import numpy as np

from ..compiled import inner
from .memory import Memory, new_chances, new_slots
from .records import HEAD, KEEP, MEANING, NUMBERS, draft, look_up
from .structs import ZERO, Floats, Ints


@inner
def add_belief(memory: Memory, row: int, total: float, steps: int) -> int:
    """Find or store the belief that a row of the ``seen`` scratch space holds."""
    states, chances, count = memory.seen_states, memory.seen_chances, memory.seen_count[row]
    informed, A = memory.team.informed, memory.team.informed.shape[2]
    at, first = draft(memory, 1 + count, count + A)
    words, numbers = memory.words, memory.numbers
    words[at] = steps
    for k in range(count):
        words[at + 1 + k], numbers[first + k] = states[row, k], chances[row, k] / total
    record = look_up(memory, count, KEEP)
    if words[record + MEANING] >= 0:
        return words[record + MEANING]
    values = numbers[first + count : first + count + A]
    for a in range(A):
        values[a] = 0.0
    for k in range(count):
        s, p = states[row, k], numbers[first + k]
        for a in range(A):
            values[a] += p * informed[steps - 1, s, a]
    if steps == 1:
        belief, memory.n_numbers = first + count, first + count + A
    else:
        belief = new_slots(memory, 1 + A)
        slots = memory.slots
        slots[belief].first, slots[belief].count = record, count
        for a in range(A):
            slots[belief + 1 + a].upper = values[a]
    words[record + MEANING] = belief
    memory.work += count * A // 2 + 100
    return belief


@inner
def support(memory: Memory, belief: int) -> tuple[Any, Any, Any]:
    """Where a belief's states and chances begin in the pools, and how many there are."""
    head = memory.slots[belief]
    return head.first + HEAD + 1, np.int64(memory.words[head.first + NUMBERS]), np.int64(head.count)


@inner
def expand(memory: Memory, belief: int, action: int, steps: int) -> None:
    """Store the reward of a joint action, and each joint observation's chance and next belief."""
    reward = observe(memory, belief, action, steps)
    counts, chances = memory.seen_count, memory.seen_chances
    possible = ZERO
    for o in range(len(counts)):
        possible += counts[o] > 0
    place = new_chances(memory, possible)
    slot = memory.slots[belief + 1 + action]
    slot.reward, slot.first, slot.count = reward, place, possible
    for o in range(len(counts)):
        if counts[o]:
            total = 0.0
            for k in range(counts[o]):
                total += chances[o, k]
            following = add_belief(memory, o, total, steps - 1)
            outcome = memory.chances[place]
            outcome.of, outcome.chance, outcome.belief = o, total, following
            place += 1


@inner
def observe(memory: Memory, belief: int, action: int, steps: int) -> float:
    """Put P(joint observation, next state) in the ``seen`` scratch space; return the reward.

    A settled state is paid off at once and forgotten, which lets more histories merge. It is paid
    the most that any policy earns from it, so no bound falls.
    """
    team, predicted, reached = memory.team, memory.predicted, memory.reached
    move_rows, move_to, move_chance = team.move_rows, team.move_to, team.move_chance
    informed, words, numbers = team.informed, memory.words, memory.numbers
    _, S, A = informed.shape
    reward, n_reached, work = 0.0, 0, 0
    at, first, count = support(memory, belief)
    for k in range(count):
        s, p = words[at + k], numbers[first + k]
        reward += p * informed[0, s, action]
        for m in range(move_rows[s * A + action], move_rows[s * A + action + 1]):
            to, flow = move_to[m], p * move_chance[m]
            if predicted[to] == 0 and flow > 0:
                reached[n_reached] = to
                n_reached += 1
            predicted[to] += flow
            work += 2
    rows, reading, chance = team.sensor_rows, team.sensor_reading, team.sensor_chance
    states, chances, counts = memory.seen_states, memory.seen_chances, memory.seen_count
    settled = team.settled
    _sort(reached, n_reached, predicted)
    for o in range(len(counts)):
        counts[o] = 0
    for k in range(n_reached):
        to = reached[k]
        p, predicted[to] = predicted[to], 0.0
        if settled[steps - 2, to] < np.inf:
            reward += team.discount * p * settled[steps - 2, to]
            continue
        for r in range(rows[action * S + to], rows[action * S + to + 1]):
            o, joint = reading[r], p * chance[r]
            if joint * team.discount > 0:
                states[o, counts[o]], chances[o, counts[o]] = to, joint
                counts[o] += 1
                work += 8
    memory.work += work + len(counts)
    return reward


@inner
def _sort(reached: Ints, count: int, predicted: Floats) -> None:
    """Put the states that have a chance in order, so that equal beliefs have equal records."""
    if count * count > 4 * len(predicted):
        count = 0
        for s in range(len(predicted)):
            if predicted[s] > 0:
                reached[count], count = s, count + 1
        return
    for k in range(1, count):
        s, place = reached[k], k
        while place > 0 and reached[place - 1] > s:
            reached[place], place = reached[place - 1], place - 1
        reached[place] = s
