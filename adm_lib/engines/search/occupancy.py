"""Occupancies: all that a policy's first steps leave behind, with equivalent histories merged.

A *cluster* is a set of one agent's histories that can share a plan at no loss. A *cell* is one
cluster for each agent. A *rule* gives each cluster an action, or -1 while that is undecided.
"""

import numpy as np

from ..compiled import inlined, inner, kernel, leaf
from ..dynamics import Dynamics
from ..structs import ZERO, Floats, Ints, Ints2, Keys, Struct
from .beliefs import expand
from .memory import Memory
from .records import KEEP, close, coarse, draft, look_up, mix


class Occupancy(Struct):
    """A distribution over cells, each with its joint belief. Clusters are numbered by agent."""

    steps: int  # how many are left
    members: Ints2  # [cell, agent]: a cluster
    belief: Ints
    mass: Floats
    agent: Ints  # [cluster]
    history: Keys  # [cluster]: the observations of its likeliest history, as digits
    origin: Ints  # [cluster]: its number in the occupancy that this one was cut from
    pins: Ints  # [cluster]: the actions already decided, or -1
    weight: float  # this one's share of that occupancy
    record: int  # the same for occupancies that differ only in how their clusters are numbered
    rank: Ints  # [cluster]: its number in that record


@inner
def new_occupancy(steps: int, cells: int, agents: int, clusters: int) -> Occupancy:
    made = Occupancy()
    made.steps, made.members = steps, np.empty((cells, agents), np.int64)
    made.belief, made.mass = np.empty(cells, np.int64), np.empty(cells)
    made.agent, made.history = np.empty(clusters, np.int64), np.empty(clusters, np.uint64)
    made.pins = np.full(clusters, -1)
    return made


@inlined
def joint_action(model: Dynamics, members: Ints2, cell: int, rule: Ints) -> int:
    """What a rule makes the agents do in one cell, or -1 if it has not yet decided."""
    counts, joint = model.action_counts, 0
    for agent in range(len(counts)):
        own = rule[members[cell, agent]]
        if own < 0:
            return -1
        joint = joint * counts[agent] + own
    return joint


@kernel
def advance(memory: Memory, now: Occupancy, rule: Ints) -> tuple[float, Occupancy, Ints]:
    """Follow a rule for one step.

    Returns the reward, the next occupancy, and the cluster that each (cluster, observation)
    joins, or -1 if it cannot happen. The next ``weight`` is the chance that anything is at stake.
    """
    reward, unmerged = _branch(memory, now, rule)
    twin, boost = _equivalents(memory, unmerged)
    members, mass = unmerged.members, unmerged.mass
    # Equivalent clusters have proportional cells, so one of them, scaled up, stands for all.
    for cell in range(len(mass)):
        for agent in range(members.shape[1]):
            mass[cell] *= boost[members[cell, agent]]
    following = select(unmerged, mass, ZERO, len(mass))
    identify(memory, following)
    joins, origin = np.full(len(twin), -1), following.origin
    for cluster in range(len(origin)):
        joins[origin[cluster]] = cluster
    for cluster in range(len(twin)):
        joins[cluster] = joins[twin[cluster]]
    memory.work += 40 * len(mass) + 5 * len(twin) + 500
    return reward, following, joins


@inner
def _branch(memory: Memory, now: Occupancy, rule: Ints) -> tuple[float, Occupancy]:
    """The reward, and an occupancy with a cluster for each (cluster, own observation)."""
    model, members, belief, mass = memory.model, now.members, now.belief, now.mass
    (n_cells, agents), width = members.shape, model.most_observations
    taken, count = np.empty(n_cells, np.int64), ZERO
    for cell in range(n_cells):
        action = joint_action(model, members, cell, rule)
        taken[cell] = belief[cell] + 1 + action
        if memory.slots[taken[cell]].first < 0:
            expand(memory, belief[cell], action, now.steps)
        count += memory.slots[taken[cell]].count
    after = new_occupancy(now.steps - 1, count, agents, len(rule) * width)
    owner, history, bits = after.agent, after.history, np.uint64(digit_bits(width))
    for cluster in range(len(rule)):
        agent, shifted = now.agent[cluster], now.history[cluster] << bits
        for o in range(width):
            owner[cluster * width + o], history[cluster * width + o] = agent, shifted + np.uint64(o)
    slots, outcomes, own = memory.slots, memory.chances, model.own_observation
    new_members, new_belief, new_mass = after.members, after.belief, after.mass
    reward, new = 0.0, 0
    for cell in range(n_cells):
        slot = slots[taken[cell]]
        reward += mass[cell] * slot.reward
        for k in range(slot.first, slot.first + slot.count):
            new_belief[new], new_mass[new] = outcomes[k].belief, mass[cell] * outcomes[k].chance
            for agent in range(agents):
                new_members[new, agent] = members[cell, agent] * width + own[agent, outcomes[k].of]
            new += 1
    return reward, after


@leaf
def digit_bits(observations: int) -> int:
    """How many bits one observation takes up in a history."""
    bits = 1
    while 1 << bits < observations:
        bits += 1
    return bits


@inner
def _equivalents(memory: Memory, occupancy: Occupancy) -> tuple[Ints, Floats]:
    """Group clusters with the same beliefs about the state and the other agents' clusters.

    Whatever the others go on to do, such clusters face the same problem, so one plan suits both.
    Returns each one's likeliest equivalent, and what to scale its cells by: 0 for all the others.
    """
    members, belief, mass = occupancy.members, occupancy.belief, occupancy.mass
    owner, (n_cells, agents) = occupancy.agent, members.shape
    weight, view = np.zeros(len(owner)), np.zeros(len(owner), np.uint64)
    for cell in range(n_cells):
        for agent in range(agents):
            weight[members[cell, agent]] += mass[cell]
    first, following = np.full(len(owner), -1), np.empty((n_cells, agents), np.int64)
    for cell in range(n_cells - 1, -1, -1):
        for agent in range(agents if mass[cell] > 0 else 0):
            cluster = members[cell, agent]
            following[cell, agent], first[cluster] = first[cluster], cell
            known = belief[cell]
            for other in range(agents):
                known = known * len(owner) + (members[cell, other] if other != agent else 0)
            if memory.ideas.hashing:
                view[cluster] += mix(known, coarse(mass[cell] / weight[cluster]))
    # A hash table of each view's likeliest cluster. For now, `twin` counts places in it from 1.
    twin, boost = np.zeros(len(owner), np.int64), np.zeros(len(owner))
    likeliest = np.full(2 * len(owner), -1)
    for cluster in range(len(owner) if memory.ideas.clustering else 0):
        if weight[cluster] > 0:
            view[cluster] += np.uint64(owner[cluster])
            place = np.int64(view[cluster] % np.uint64(len(likeliest)))
            while likeliest[place] >= 0 and view[likeliest[place]] != view[cluster]:
                place = (place + 1) % len(likeliest)
            if likeliest[place] < 0 or weight[cluster] > weight[likeliest[place]]:
                likeliest[place] = cluster
            twin[cluster] = 1 + place
    for cluster in range(len(owner)):
        best, agent = likeliest[twin[cluster] - 1] if twin[cluster] else cluster, owner[cluster]
        # The hash has proposed a twin. Compare their cells, which come in the same order.
        mine, its, same = first[cluster], first[best], best != cluster and owner[best] == agent
        while same and mine >= 0 and its >= 0:
            chance = mass[mine] / weight[cluster]
            same = close(chance, mass[its] / weight[best], memory.closeness)
            same &= belief[mine] == belief[its]
            for other in range(agents):
                same &= other == agent or members[mine, other] == members[its, other]
            mine, its = following[mine, agent], following[its, agent]
        twin[cluster] = best if same and mine == its else cluster
        if weight[cluster] > 0:
            boost[twin[cluster]] += weight[cluster] / weight[twin[cluster]]
    return twin, boost


@inner
def select(whole: Occupancy, mass: Floats, start: int, stop: int) -> Occupancy:
    """The cells in a range that have some of the given mass, as an occupancy of their own."""
    members, agents = whole.members, whole.members.shape[1]
    number, n_cells, n_clusters, total = np.full(len(whole.agent), -1), ZERO, ZERO, 0.0
    for cell in range(start, stop):
        if mass[cell] > 0:
            n_cells, total = n_cells + 1, total + mass[cell]
            for agent in range(agents):
                n_clusters += number[members[cell, agent]] < 0
                number[members[cell, agent]] = 0
    part = new_occupancy(whole.steps, n_cells, agents, n_clusters)
    part.weight, part.origin, new = total, np.empty(n_clusters, np.int64), 0
    for cluster in range(len(number)):
        if number[cluster] == 0:
            number[cluster], part.origin[new] = new, cluster
            part.agent[new], part.history[new] = whole.agent[cluster], whole.history[cluster]
            new += 1
    belief, new_members, new_belief, new_mass = whole.belief, part.members, part.belief, part.mass
    new = 0
    for cell in range(start, stop):
        if mass[cell] > 0:
            new_belief[new], new_mass[new] = belief[cell], mass[cell] / total
            for agent in range(agents):
                new_members[new, agent] = number[members[cell, agent]]
            new += 1
    return part


@inner
def identify(memory: Memory, occupancy: Occupancy) -> None:
    """Set ``record`` and ``rank``, so that we know this occupancy when another path leads to it.

    The record lists every cell's belief, mass and ranks. If the agents are interchangeable, a cell
    is worth the same whoever holds which of its clusters, so its ranks are listed in order.
    """
    members, (n_cells, agents) = occupancy.members, occupancy.members.shape
    rank, symmetric = _ranks(memory, occupancy), memory.symmetric
    ranks = np.empty((n_cells, agents), np.int64)
    for cell in range(n_cells):
        for agent in range(agents):
            own, place = rank[members[cell, agent]], agent
            while symmetric and place > 0 and ranks[cell, place - 1] > own:
                ranks[cell, place], place = ranks[cell, place - 1], place - 1
            ranks[cell, place] = own
    at, first = draft(memory, 1 + n_cells * (agents + 1), n_cells)
    words, numbers, belief, mass = memory.words, memory.numbers, occupancy.belief, occupancy.mass
    words[at], order = -occupancy.steps, _sorted_rows(ranks, len(rank))
    for k in range(n_cells):
        cell, row = order[k], at + 1 + k * (agents + 1)
        words[row + agents], numbers[first + k] = belief[cell], mass[cell]
        for agent in range(agents):
            words[row + agent] = ranks[cell, agent]
    occupancy.record, occupancy.rank = look_up(memory, n_cells, KEEP), rank


@inner
def _ranks(memory: Memory, occupancy: Occupancy) -> Ints:
    """Number the clusters by what they hold. Any numbering is safe; this one finds more matches."""
    members, belief, mass = occupancy.members, occupancy.belief, occupancy.mass
    owner, (n_cells, agents) = occupancy.agent, members.shape
    label, rank = np.zeros(len(owner), np.uint64), np.zeros(len(owner), np.int64)
    for cell in range(n_cells):
        content = mix(belief[cell], coarse(mass[cell]))
        for agent in range(agents):
            label[members[cell, agent]] += content
    for cluster in range(len(owner)):
        for other in range(cluster):
            later = label[other] <= label[cluster]
            rank[cluster] += later
            rank[other] += not later
    return rank


@inner
def _sorted_rows(table: Ints2, limit: int) -> Ints:
    """An order of the rows of a table of numbers under ``limit``, by a radix sort."""
    n, width = table.shape
    order, spare = np.empty(n, np.int64), np.empty(n, np.int64)
    place = np.empty(limit + 1, np.int64)
    for row in range(n):
        order[row] = row
    for column in range(width):
        for digit in range(limit + 1):
            place[digit] = 0
        for row in range(n):
            place[table[row, column] + 1] += 1
        for digit in range(limit):
            place[digit + 1] += place[digit]
        for k in range(n):
            digit = table[order[k], column]
            spare[place[digit]] = order[k]
            place[digit] += 1
        order, spare = spare, order
    return order
