"""Bounds from telling the agents which part of an occupancy they are in.

Knowing the part can only help, so a rule is worth at most the weighted sum of its values on the
parts. Each part is a smaller problem of the same kind, which the search can work on in turn.
"""

import numpy as np

from ..compiled import inner, leaf
from ..structs import ONE, ZERO, Floats, Ints, Key, Struct
from .memory import Memory, margin, new_slots
from .occupancy import Occupancy, digit_bits, identify, joint_action, select
from .records import KEEP, MEANING, PEEK, draft, look_up, mix

ODD = np.uint64(1)
BLOCK_SHARE = 0.2  # of the cells. Larger blocks give tighter bounds, but cost too much to solve.


class Sum(Struct):
    """An attempt to bring a weighted sum of upper bounds down to a bar."""

    slot: Ints
    weight: Floats
    count: int
    total: float  # the sum as it stands
    drop: float  # how far each part is asked to fall in this round
    last_round: bool
    cursor: int
    before: float  # the bound of the part at the cursor, when it was asked


@leaf
def next_part(memory: Memory, parts: Sum, bar: float, patience: float) -> int:
    """The part whose bound should next fall by ``drop``, or -1 if we have won or given up.

    Each round shares what is still needed among the unsolved parts. We give up if the share is
    more than ``patience``, or if a part fails to deliver.
    """
    slots, slot, weight, start = memory.slots, parts.slot, parts.weight, parts.count
    if parts.cursor >= 0:
        part, start = slots[slot[parts.cursor]], parts.cursor + 1
        parts.total -= weight[parts.cursor] * (parts.before - part.upper)
        failed = part.upper > max(part.lower, parts.before - parts.drop / 2)
        parts.last_round |= failed and patience < np.inf
    while True:
        for k in range(start, parts.count if parts.total > bar else 0):
            if slots[slot[k]].upper > slots[slot[k]].lower:
                parts.cursor, parts.before = k, slots[slot[k]].upper
                return k
        upper = lower = unsolved = 0.0
        for k in range(parts.count):
            part = slots[slot[k]]
            upper, lower = upper + weight[k] * part.upper, lower + weight[k] * part.lower
            unsolved += weight[k] * (part.upper > part.lower)
        memory.work += 5 * parts.count + 50
        parts.total, start = upper, 0
        if upper <= bar or unsolved == 0 or (lower > bar and parts.count > 1):
            return -1
        parts.drop = (upper - bar) / unsolved + 3 * margin(memory, upper)
        if parts.last_round or parts.drop > patience:
            return -1


@inner
def split(memory: Memory, whole: Occupancy) -> list[Occupancy]:
    """The blocks into which the agents' early observations divide an occupancy.

    Old news is worth the least, so revealing it gives the tightest bound. Any way of dividing
    the cells gives a true bound, so here a hash may decide.
    """
    members, history, mass, age = whole.members, whole.history, whole.mass, _age(memory, whole)
    news, blocks = np.zeros(len(mass), np.uint64), [whole]
    blocks.pop()
    for cell in range(len(mass) if age and memory.ideas.block_bounds else 0):
        for agent in range(members.shape[1]):
            news[cell] = mix(np.int64(history[members[cell, agent]] >> age), news[cell]) | ODD
    for cell in range(len(mass)):
        if news[cell]:
            inside, told = np.zeros(len(mass)), news[cell]
            for other in range(cell, len(mass)):
                if news[other] == told:
                    inside[other], news[other] = mass[other], 0
            block = select(whole, inside, cell, len(mass))
            identify(memory, block)
            blocks.append(block)
            memory.work += 5 * len(mass) + 30 * len(block.mass) + 500
    return blocks


@leaf
def _age(memory: Memory, whole: Occupancy) -> Key:
    """How many of the histories' latest bits can stay private, if every block is to be small."""
    history, owner = whole.history, whole.agent
    bits, age = np.uint64(digit_bits(memory.model.most_observations)), np.uint64(0)
    while age + bits < 64:
        largest, most, size = 1.0, 0, 0
        for cluster in range(len(owner)):
            alike = 0
            for other in range(cluster - size, cluster + 1):
                alike += history[other] >> (age + bits) == history[cluster] >> (age + bits)
            most, size = max(most, alike), size + 1
            if cluster + 1 == len(owner) or owner[cluster + 1] != owner[cluster]:
                largest, most, size = largest * most / size, 0, 0
        if largest > BLOCK_SHARE:
            break
        age += bits
    return age


@leaf
def find_slot(memory: Memory, occupancy: Occupancy, pins: Ints) -> int:
    """The slot that bounds an occupancy's value under a partial rule, made if it is new."""
    model, members, belief = memory.model, occupancy.members, occupancy.belief
    if len(members) == 1 and occupancy.steps > 1:
        action = joint_action(model, members, 0, pins)
        if action >= 0:
            return belief[0] + 1 + action
    at, rank = _draft_rule(memory, occupancy), occupancy.rank
    words = memory.words
    for cluster in range(len(pins)):
        words[at + rank[cluster]] = pins[cluster]
    record = look_up(memory, ZERO, KEEP)
    slot = words[record + MEANING] + ZERO  # the sum widens it
    if slot < 0:
        slot = words[record + MEANING] = new_slots(memory, ONE)
        memory.slots[slot].upper = _cell_by_cell(memory, occupancy, pins)
    memory.work += 5 * len(pins) + 100
    return slot


@leaf
def _draft_rule(memory: Memory, occupancy: Occupancy) -> int:
    """Draft the record of a rule that has decided nothing. Returns where its actions go."""
    clusters = len(occupancy.rank)
    at, _ = draft(memory, 2 + clusters, ZERO)
    words = memory.words
    words[at], words[at + 1] = 0, occupancy.record  # 0 steps: neither a belief nor an occupancy
    for place in range(at + 2, at + 2 + clusters):
        words[place] = -1
    return at + 2


@leaf
def _cell_by_cell(memory: Memory, occupancy: Occupancy, pins: Ints) -> float:
    """The bound from letting each cell take its best joint action among those the pins allow."""
    members, belief, mass = occupancy.members, occupancy.belief, occupancy.mass
    own, slots, rewards, total = memory.model.own_action, memory.slots, memory.numbers, 0.0
    agents, A = own.shape
    for cell in range(len(mass)):
        best = -np.inf
        for a in range(A):
            at = belief[cell] + a
            value = rewards[at] if occupancy.steps == 1 else slots[at + 1].upper
            for agent in range(agents if value > best else 0):
                pin = pins[members[cell, agent]]
                if pin >= 0 and pin != own[agent, a]:
                    value = -np.inf
            best = max(best, value)
        total += mass[cell] * best
    memory.work += 2 * len(mass) * A
    return total


@leaf
def inherit(memory: Memory, slot: int, block: Occupancy, rule: Ints, order: Ints) -> None:
    """Give a block's slot what is known of it under earlier forms of the same rule.

    Deciding more can only lower the value, and a rule that obeys the new pins still earns its own.
    """
    at, rank, origin, slots = _draft_rule(memory, block), block.rank, block.origin, memory.slots
    words, stored, heir = memory.words, memory.chances, slots[slot]
    for cluster in order:
        if rule[cluster] < 0:
            break
        for own in range(len(origin)):
            if origin[own] == cluster:
                found = look_up(memory, ZERO, PEEK)
                words[at + rank[own]] = rule[cluster]
                memory.work += 50
                if found < 0:
                    continue
                looser = slots[words[found + MEANING]]
                heir.upper = min(heir.upper, looser.upper)
                if looser.lower > heir.lower and looser.count:
                    obeys = True
                    for k in range(len(origin)):
                        pin = rule[origin[k]]
                        obeys &= pin < 0 or pin == stored[looser.first + rank[k]].of
                    if obeys:
                        heir.lower, heir.first = looser.lower, looser.first
                        heir.count = looser.count


@leaf
def restrict(rule: Ints, part: Occupancy) -> None:
    """Set a part's ``pins`` to what a rule for the whole says of its clusters."""
    origin, pins = part.origin, part.pins
    for cluster in range(len(origin)):
        pins[cluster] = rule[origin[cluster]]
