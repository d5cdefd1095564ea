"""Joint moves, which change several agents at once, and the revision of a whole layer."""

from typing import NamedTuple

import numpy as np

from ...compiled import inner, kernel, leaf
from ...dynamics import Dynamics
from .game import (
    GAIN,
    Game,
    best_child,
    layer_value,
    make_game,
    node_score,
    score_node,
    settle,
    tabulate,
    wake_partners,
)
from .steps import Occupancy, Values, joint_action, take_largest

JOINT_ACTIONS = 40  # the most that one joint move tries
SEARCH_ACTIONS, FORCE_ACTION, REMATCH_EDGES, REDIRECT_EDGE = range(4)


class Pool(NamedTuple):
    """A layer under construction."""

    rule: np.ndarray
    needed: np.ndarray  # which edges some occupancy takes; the others may still be repointed
    sizes: np.ndarray  # the number of nodes of each agent


@leaf
def match_children(
    game: Game, g: int, a: int, edges: int, weights: np.ndarray, choice: np.ndarray
) -> float:
    """Fill ``choice[agent, column]`` greedily for up to ``edges`` joint observations.

    Likelier ones tend to go first. Each takes the best joint child that fits the choices so far.
    """
    if not game.end[g, a]:
        tabulate(game, g, a)
    own, first, total = game.model.own_observation, game.first[g, a], game.reward[g, a]
    for k in range(len(weights)):
        possible = first + k < game.end[g, a]
        weights[k] = game.chance[first + k] * (0.01 + np.random.random()) if possible else 0.0
    for i in range(len(choice)):
        for o in range(choice.shape[1]):
            choice[i, o] = -1
    for _ in range(edges):
        row = first + take_largest(weights)
        game.allowance[0] -= len(weights) + len(game.children)
        if row < first or game.allowance[0] < 0:
            break
        o, best, top = game.seen[row], 0, -np.inf
        for child in range(len(game.children)):
            if game.payoff[row, child] > top:
                fits = True
                for i in range(len(choice)):
                    chosen = choice[i, 1 + own[i, o]]
                    fits &= chosen < 0 or chosen == game.children[child, i]
                if fits:
                    best, top = child, game.payoff[row, child]
        total += top
        for i in range(len(choice)):
            choice[i, 1 + own[i, o]] = game.children[best, i]
    return total


@leaf
def joint_move(
    game: Game, rule: np.ndarray, g: int, kind: int, weights: np.ndarray, choice: np.ndarray
) -> None:
    """Rewrite all the nodes of group g at once, as if no other group used them."""
    counts, nodes, n_actions = game.model.action_counts, game.now.nodes, game.end.shape[1]
    tries = min(n_actions, JOINT_ACTIONS) if kind == SEARCH_ACTIONS else 1
    edges = 1 if kind == REDIRECT_EDGE else len(weights)
    top = -np.inf
    for attempt in range(tries):
        a = attempt if tries == n_actions else int(np.random.random() * n_actions)
        if kind >= REMATCH_EDGES:
            a = joint_action(counts, rule, nodes, g)
        value = match_children(game, g, a, edges, weights, choice)
        if value > top:
            top = value
            for i in range(len(rule) - 1, -1, -1):
                choice[i, 0], a = a % counts[i], a // counts[i]
                for o in range(rule.shape[2]):
                    if choice[i, o] >= 0:
                        rule[i, nodes[g, i], o] = choice[i, o]


@leaf
def draw_group(mass: np.ndarray) -> int:
    """Draw a group by the square root of its mass, so that rare ones get their turn."""
    chosen, total = 0, 0.0
    for g in range(len(mass)):
        total += np.sqrt(mass[g])
        if np.random.random() * total < np.sqrt(mass[g]):
            chosen = g
    return chosen


@inner
def improve(game: Game, rule: np.ndarray, mass: np.ndarray, moves: int) -> np.ndarray:
    """Improve a layer by best responses, and by joint moves that are kept if they pay."""
    nodes, (agents, size, columns) = game.now.nodes, rule.shape
    weights, choice = np.empty(len(game.model.seen)), np.zeros((agents, columns), np.int64)
    stale, top = np.zeros((agents, size), np.int64), -np.inf
    for g in range(len(nodes)):
        for i in range(agents):
            stale[i, nodes[g, i]] = True
    for move in range(moves + 1):
        trial, g, changed = rule.copy(), -1, move == 0
        if move > 0:
            g = draw_group(mass)
            kind = SEARCH_ACTIONS if move == 1 else int(4 * np.random.random())
            joint_move(game, trial, g, kind, weights, choice)
            for i in range(agents):
                q = nodes[g, i]
                for o in range(columns):
                    if trial[i, q, o] != rule[i, q, o]:
                        changed = stale[i, q] = True
                        wake_partners(nodes, i, q, stale)
                        break
        if changed:
            settle(game, trial, stale, g)
            value = layer_value(game, trial)
            if value > top - GAIN:
                rule, top = trial, value
    return rule


@leaf
def admit(
    game: Game, rule: np.ndarray, i: int, q: int, pool: Pool, width: int, price: float
) -> int:
    """Add a node to the pool, and give its slot.

    It shares a slot if that loses less than ``price``, or if the pool has ``width`` nodes already.
    """
    score_node(game, rule, i, q)
    score, children, slot = game.score, game.later.sizes[i], pool.sizes[i]
    top = node_score(score, rule, i, q) - price if slot < width else -np.inf
    for other in range(pool.sizes[i]):
        action = pool.rule[i, other, 0]
        total = score[action, 0, 0]
        for o in range(1, rule.shape[2]):
            child = pool.rule[i, other, o]
            if not pool.needed[i, other, o]:
                child = best_child(score, action, o, child, children)
            total += score[action, o, child]
        if total > top:
            slot, top = other, total + GAIN
    if slot == pool.sizes[i]:
        pool.sizes[i] += 1
        for o in range(rule.shape[2]):
            pool.rule[i, slot, o] = rule[i, q, o]
    action = rule[i, q, 0] = pool.rule[i, slot, 0]
    for o in range(1, rule.shape[2]):
        if not pool.needed[i, slot, o] and score[action, o, -1] > 0.0:
            pool.needed[i, slot, o] = True
            pool.rule[i, slot, o] = best_child(score, action, o, rule[i, q, o], children)
        rule[i, q, o] = pool.rule[i, slot, o]
    return slot


@kernel
def revise(
    model: Dynamics,
    rule: np.ndarray,
    now: Occupancy,
    below: np.ndarray,
    later: Values,
    room: np.ndarray,
    allowance: np.ndarray,
    pool: Pool,
    width: int,
    price: float,
    moves: int,
    seed: int,
) -> np.ndarray:
    """Improve a layer, then add its nodes to the pool, heaviest first, and give their slots.

    ``below[agent, child]`` is the slot that each of its children was given. The work done is
    taken from ``allowance[0]``, and the result means nothing if that runs out.
    """
    np.random.seed(seed)  # numba's own generator, one for each thread
    game, rule = make_game(model, now, later, room, allowance), rule.copy()
    agents, size, columns = rule.shape
    for i in range(agents):
        for q in range(size):
            for o in range(1, columns):
                rule[i, q, o] = below[i, min(rule[i, q, o], below.shape[1] - 1)]
    mass = np.empty(len(now.nodes))
    for g in range(len(mass)):
        mass[g] = 0.0
        for e in range(now.start[g], now.start[g + 1]):
            mass[g] += now.mass[e]
    rule = improve(game, rule, mass, moves)
    slots = np.zeros((agents, size), np.int64)
    for i in range(agents):
        weights = np.zeros(size)
        for g in range(len(mass)):
            weights[now.nodes[g, i]] += mass[g]
        for _ in range(size):
            q = take_largest(weights)
            if q >= 0:
                slots[i, q] = admit(game, rule, i, q, pool, width, price)
    return slots
