"""Compiled steps through one layer of a policy graph: forward, and backward.

``rule[i, q]`` describes node q of agent i: its action, then its child for each of the
agent's observations. Joint nodes are flat C-order indices.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ...compiled import inner, kernel

# For helpers that allocate nothing: counting references to their arrays would be most of their cost
_options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
leaf = register_jitable(error_model="numpy", **_options)
inlined = register_jitable(error_model="numpy", forceinline=True, **_options)

RARE = 1e-7  # a state is left out of a group below this share of the floor


class Dynamics(NamedTuple):
    """A model as flat sparse rows; row ``a * S + s`` is joint action a in state s."""

    move_start: np.ndarray
    move_state: np.ndarray
    move_chance: np.ndarray
    sense_start: np.ndarray
    sense_joint: np.ndarray
    sense_chance: np.ndarray
    own: np.ndarray  # [joint observation, agent]: that agent's column of a rule
    reward: np.ndarray  # [a, s], shifted and scaled, so that tolerances fit any model
    action_counts: np.ndarray
    discount: float


class Occupancy(NamedTuple):
    """The chance of each (joint node, state), in one group for each joint node."""

    nodes: np.ndarray  # [group, agent]
    start: np.ndarray  # group g holds entries start[g] to start[g + 1]
    state: np.ndarray
    mass: np.ndarray


class Values(NamedTuple):
    """The value of every joint node of a layer, in every state."""

    table: np.ndarray  # [state, joint node]
    sizes: np.ndarray  # the number of nodes of each agent


class Outcomes(NamedTuple):
    """Room for the (joint observation, next state, mass) triples after one action."""

    joint: np.ndarray
    state: np.ndarray
    mass: np.ndarray
    arrived: np.ndarray  # by state; all zero between calls
    reached: np.ndarray


@inner
def make_room(model: Dynamics) -> Outcomes:
    states = model.reward.shape[1]
    size = states * len(model.own)
    return Outcomes(
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size),
        np.zeros(states),
        np.empty(states, np.uint32),
    )


@inlined
def joint_action(counts: np.ndarray, rule: np.ndarray, nodes: np.ndarray, g: int) -> int:
    a = 0
    for i in range(len(counts)):
        a = a * counts[i] + rule[i, nodes[g, i], 0]
    return a


@leaf
def act(model: Dynamics, now: Occupancy, g: int, a: int, out: Outcomes) -> tuple[float, int]:
    """Fill ``out`` with what follows joint action a in group g; give reward and count."""
    rows = a * model.reward.shape[1]
    reward, reached, size = 0.0, 0, 0
    for e in range(now.start[g], now.start[g + 1]):
        s, mass = now.state[e], now.mass[e]
        reward += mass * model.reward[a, s]
        for k in range(model.move_start[rows + s], model.move_start[rows + s + 1]):
            after, flow = model.move_state[k], mass * model.move_chance[k]
            if out.arrived[after] == 0.0 and flow > 0.0:
                out.reached[reached] = after
                reached += 1
            out.arrived[after] += flow
    for r in range(reached):
        s = out.reached[r]
        for k in range(model.sense_start[rows + s], model.sense_start[rows + s + 1]):
            out.joint[size], out.state[size] = model.sense_joint[k], s
            out.mass[size] = out.arrived[s] * model.sense_chance[k]
            size += 1
        out.arrived[s] = 0.0
    return reward, size


@inlined
def joint_child(
    own: np.ndarray, rule: np.ndarray, nodes: np.ndarray, g: int, o: int, count: np.ndarray
) -> int:
    child = 0
    for i in range(len(count)):
        child = child * count[i] + rule[i, nodes[g, i], own[o, i]]
    return child


@inner
def joint_nodes(count: np.ndarray) -> np.ndarray:
    """List every combination of one node for each agent."""
    total = 1
    for size in count:
        total *= size
    nodes = np.empty((total, len(count)), np.int64)
    for joint in range(total):
        rest = joint
        for i in range(len(count) - 1, -1, -1):
            nodes[joint, i] = rest % count[i]
            rest //= count[i]
    return nodes


@kernel
def back_up(model: Dynamics, rule: np.ndarray, count: np.ndarray, later: Values) -> np.ndarray:
    """Value every joint node of a layer. Nodes that act alike are done together."""
    n_actions, states = model.reward.shape
    nodes = joint_nodes(count)
    first = np.full(n_actions, -1)
    following = np.empty(len(nodes), np.int64)
    for joint in range(len(nodes)):
        a = joint_action(model.action_counts, rule, nodes, joint)
        following[joint], first[a] = first[a], joint
    table = np.empty((states, len(nodes)))
    members = np.empty(len(nodes), np.uint32)
    children = np.empty((len(model.own), len(nodes)), np.uint32)
    total = np.empty(len(nodes))
    for a in range(n_actions):
        size, joint = 0, first[a]
        while joint >= 0:
            members[size] = joint
            for o in range(len(model.own)):
                children[o, size] = joint_child(model.own, rule, nodes, joint, o, later.sizes)
            size, joint = size + 1, following[joint]
        if size == 0:
            continue
        rows = a * states
        landed = np.zeros((states, size))
        for s in range(states):
            for k in range(model.sense_start[rows + s], model.sense_start[rows + s + 1]):
                o, chance = model.sense_joint[k], model.discount * model.sense_chance[k]
                for m in range(size):
                    landed[s, m] += chance * later.table[s, children[o, m]]
        for s in range(states):
            for m in range(size):
                total[m] = model.reward[a, s]
            for k in range(model.move_start[rows + s], model.move_start[rows + s + 1]):
                after, chance = model.move_state[k], model.move_chance[k]
                for m in range(size):
                    total[m] += chance * landed[after, m]
            for m in range(size):
                table[s, members[m]] = total[m]
    return table


@kernel
def edge_flows(model: Dynamics, rule: np.ndarray, now: Occupancy) -> np.ndarray:
    """The mass that leaves by each edge, in the shape of ``rule``."""
    flow, out = np.zeros(rule.shape), make_room(model)
    for g in range(len(now.nodes)):
        a = joint_action(model.action_counts, rule, now.nodes, g)
        for k in range(act(model, now, g, a, out)[1]):
            for i in range(len(rule)):
                flow[i, now.nodes[g, i], model.own[out.joint[k], i]] += out.mass[k]
    return flow


@kernel
def advance(
    model: Dynamics, rule: np.ndarray, now: Occupancy, count: np.ndarray, floor: float
) -> Occupancy:
    """The occupancy of the next layer, which has ``count`` nodes.

    Occupancies only steer the search, so groups with less mass than ``floor`` are left out.
    """
    nodes, out, states = joint_nodes(count), make_room(model), model.reward.shape[1]
    dense, total = np.empty((len(nodes), states)), np.zeros(len(nodes))
    for g in range(len(now.nodes)):
        a = joint_action(model.action_counts, rule, now.nodes, g)
        for k in range(act(model, now, g, a, out)[1]):
            joint = joint_child(model.own, rule, now.nodes, g, out.joint[k], count)
            if total[joint] == 0.0:
                for s in range(states):
                    dense[joint, s] = 0.0
            total[joint] += out.mass[k]
            dense[joint, out.state[k]] += out.mass[k]
    groups = entries = 0
    kept = 0.0
    for joint in range(len(nodes)):
        if total[joint] > floor:
            groups, kept = groups + 1, kept + total[joint]
            for s in range(states):
                entries += dense[joint, s] > floor * RARE
    after = Occupancy(
        np.zeros((groups, len(count)), np.int64),
        np.zeros(groups + 1, np.uint32),
        np.empty(entries, np.uint32),
        np.empty(entries),
    )
    g = e = 0
    for joint in range(len(nodes)):
        if total[joint] > floor:
            for i in range(len(count)):
                after.nodes[g, i] = nodes[joint, i]
            for s in range(states):
                if dense[joint, s] > floor * RARE:
                    after.state[e], after.mass[e] = s, dense[joint, s] / kept
                    e += 1
            g += 1
            after.start[g] = e
    return after


@leaf
def take_largest(weights: np.ndarray) -> int:
    """Zero the largest positive weight and give its index, or -1 if there is none."""
    best, top = -1, 0.0
    for k in range(len(weights)):
        if weights[k] > top:
            best, top = k, weights[k]
    if best >= 0:
        weights[best] = 0.0
    return best


@kernel
def split(
    rule: np.ndarray, flow: np.ndarray, later: np.ndarray, clones: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rebuild the next layer from the nodes that ``flow`` reaches, and repoint ``rule``.

    Of the edges that share a child, the ``clones`` heaviest get a copy to themselves.
    """
    agents, size, columns = rule.shape
    layer = np.zeros((agents, max(width, later.shape[1]), columns), np.int64)
    count = np.zeros(agents, np.int64)
    for i in range(agents):
        label = np.full(later.shape[1], -1)
        source = np.empty(layer.shape[1], np.int64)
        weights = np.empty(size * columns)
        for edge in range(size * columns):
            weights[edge] = flow[i, edge // columns, edge % columns]
        sharing = np.empty(size * columns, np.int64)
        shared = 0
        for _ in range(len(weights)):
            edge = take_largest(weights)
            if edge < 0:
                break
            child = rule[i, edge // columns, edge % columns]
            if label[child] < 0:
                label[child], source[count[i]] = count[i], child
                count[i] += 1
            else:
                sharing[shared] = edge
                shared += 1
        for q in range(size):
            for o in range(1, columns):
                rule[i, q, o] = max(label[rule[i, q, o]], 0)
        for k in range(min(shared, clones, width - count[i])):
            q, o = sharing[k] // columns, sharing[k] % columns
            source[count[i]] = source[rule[i, q, o]]
            rule[i, q, o] = count[i]
            count[i] += 1
        for q in range(count[i]):
            for o in range(columns):
                layer[i, q, o] = later[i, source[q], o]
    return layer, count
