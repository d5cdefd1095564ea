"""Joint beliefs: each is stored once, with a bound for every joint action and what follows it.

A belief is a run of slots. The first points to its record, which lists its possible states and
their chances. Slot ``belief + 1 + a`` bounds the value of starting with joint action a, and points
to its outcomes. With one step to go, a belief is only a run of expected rewards in ``numbers``.
"""

from typing import Any

import numpy as np

from ..compiled import leaf
from ..dynamics import observe, predict
from ..structs import Floats, Indices
from .memory import Memory, new_chances, new_slots
from .records import HEAD, KEEP, MEANING, NUMBERS, draft, look_up


@leaf
def add_belief(memory: Memory, states: Indices, chances: Floats, total: float, steps: int) -> int:
    """Find or store the belief in which these states have these chances, out of ``total``."""
    informed, count, A = memory.informed, len(states), memory.informed.shape[2]
    at, first = draft(memory, 1 + count, count + A)
    words, numbers = memory.words, memory.numbers
    words[at] = steps
    for k in range(count):
        words[at + 1 + k], numbers[first + k] = states[k], chances[k] / total
    record = look_up(memory, count, KEEP)
    if words[record + MEANING] >= 0:
        return words[record + MEANING]
    values = numbers[first + count : first + count + A]
    for a in range(A):
        values[a] = 0.0
    for k in range(count):
        s, p = states[k], numbers[first + k]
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


@leaf
def support(memory: Memory, belief: int) -> tuple[Any, Any, Any]:
    """Where a belief's states and chances begin in the pools, and how many there are."""
    head = memory.slots[belief]
    return head.first + HEAD + 1, np.int64(memory.words[head.first + NUMBERS]), np.int64(head.count)


@leaf
def expand(memory: Memory, belief: int, action: int, steps: int) -> None:
    """Store the reward of a joint action, and each joint observation's chance and next belief."""
    model, reward = memory.model, look_ahead(memory, belief, action, steps)
    place = new_chances(memory, model.n_seen)
    slot = memory.slots[belief + 1 + action]
    slot.reward, slot.first, slot.count = reward, place, model.n_seen
    for o in range(len(model.seen)):  # in order, as `_equivalents` needs
        count = model.seen_count[o]
        if count:
            states, chances = model.seen_states[o, :count], model.seen_chances[o, :count]
            following = add_belief(memory, states, chances, model.seen_total[o], steps - 1)
            outcome = memory.chances[place]
            outcome.of, outcome.chance, outcome.belief = o, model.seen_total[o], following
            place += 1


@leaf
def look_ahead(memory: Memory, belief: int, action: int, steps: int) -> float:
    """Take the model's step forward from a belief, and return the reward.

    A settled state is paid off at once and forgotten, which lets more histories merge. It is paid
    the most that any policy earns from it, so no bound falls.
    """
    model, predicted = memory.model, memory.model.predicted
    at, first, count = support(memory, belief)
    states, chances = memory.words[at : at + count], memory.numbers[first : first + count]
    reward, work = predict(model, states, chances, action)
    _sort(model.reached, model.n_reached, predicted)
    for to in model.reached[: model.n_reached]:
        settled = memory.settled[steps - 2, to] if model.discount else 0.0
        if settled < np.inf:
            reward, predicted[to] = reward + model.discount * predicted[to] * settled, 0.0
    memory.work += work + observe(model, action) + len(model.seen)
    return reward


@leaf
def pooled_value(memory: Memory, steps: int) -> float:
    """A bound on what follows the step just taken, if the agents pool what they have seen.

    It leaves in ``pooled`` the bound for each joint observation and next joint action.
    """
    model, pooled, informed, total = memory.model, memory.pooled, memory.informed[steps - 1], 0.0
    for o in model.seen[: model.n_seen]:
        values, top = pooled[o], -np.inf
        for a in range(len(values)):
            values[a] = 0.0
        for k in range(model.seen_count[o]):
            s, p = model.seen_states[o, k], model.seen_chances[o, k]
            for a in range(len(values)):
                values[a] += p * informed[s, a]
        for value in values:
            top = max(top, value)
        total += top
        memory.work += model.seen_count[o] * len(values) // 2 + 50
    return total


@leaf
def _sort(reached: Indices, count: int, predicted: Floats) -> None:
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
