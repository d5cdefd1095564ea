"""The one-step game that the nodes of a layer play, and best responses in it.

Once the occupancy and the values below are fixed, states no longer matter: all that counts is
what each group earns for each joint action, joint observation and joint child.
"""

from typing import NamedTuple

import numpy as np

from ...compiled import inlined, inner, leaf
from ...dynamics import Dynamics
from .steps import Occupancy, Values, act, joint_action, joint_child, joint_nodes

GAIN = 1e-12  # the least that counts as an improvement, on the scale of `Dynamics.rewards`


class Game(NamedTuple):
    """Payoffs, worked out on first use, in one row for each joint observation that can occur."""

    model: Dynamics
    now: Occupancy
    later: Values
    children: np.ndarray  # [joint child, agent]
    first: np.ndarray  # [group, joint action]: its first row
    end: np.ndarray  # and one past its last, or 0 if it has none yet
    reward: np.ndarray
    payoff: np.ndarray  # [row, joint child]
    seen: np.ndarray  # [row]: the joint observation
    chance: np.ndarray  # [row]
    used: np.ndarray  # [0]: how many rows are
    score: np.ndarray  # written by `score_node`
    allowance: np.ndarray  # [0]: the work left. Below 0, nothing more is worked out.


@inner
def make_game(
    model: Dynamics, now: Occupancy, later: Values, room: np.ndarray, allowance: np.ndarray
) -> Game:
    """Set up the game, with its payoffs in the flat array ``room``."""
    shape, joint = (len(now.nodes), model.rewards.shape[1]), later.table.shape[1]
    rows = min(len(room) // joint, shape[0] * shape[1] * len(model.seen))
    actions = width = 0
    for i in range(len(later.sizes)):
        actions, width = max(actions, model.action_counts[i]), max(width, later.sizes[i])
    return Game(
        model,
        now,
        later,
        joint_nodes(later.sizes),
        np.zeros(shape, np.int64),
        np.zeros(shape, np.int64),
        np.empty(shape),
        room[: rows * joint].reshape(rows, joint),
        np.empty(rows, np.uint32),
        np.empty(rows),
        np.zeros(1, np.int64),
        np.empty((actions, 1 + model.most_observations, width + 1)),
        allowance,
    )


@leaf
def tabulate(game: Game, g: int, a: int) -> None:
    """Work out the rows of joint action a in group g, forgetting all others if room is short."""
    model, used, payoff, table = game.model, game.used, game.payoff, game.later.table
    if game.allowance[0] < 0:
        game.first[g, a], game.reward[g, a] = 0, 0.0
        return
    if used[0] + len(model.seen) > len(payoff):
        game.allowance[0] -= game.end.size
        used[0] = 0
        for group in range(len(game.end)):
            for action in range(game.end.shape[1]):
                game.end[group, action] = 0
    game.reward[g, a], work = act(model, game.now, g, a)
    game.first[g, a] = row = used[0]
    for o in model.seen[: model.n_seen]:
        game.seen[row], game.chance[row] = o, model.seen_total[o]
        for child in range(payoff.shape[1]):
            payoff[row, child] = 0.0
        for k in range(model.seen_count[o]):
            s, mass = model.seen_states[o, k], model.discount * model.seen_chances[o, k]
            for child in range(payoff.shape[1]):
                payoff[row, child] += mass * table[s, child]
        row, work = row + 1, work + model.seen_count[o] * payoff.shape[1] // 2
    game.end[g, a] = used[0] = row
    game.allowance[0] -= work


@leaf
def layer_value(game: Game, rule: np.ndarray) -> float:
    """What the team earns from this layer on."""
    value, model, nodes, own = 0.0, game.model, game.now.nodes, game.model.own_observation
    for g in range(len(nodes)):
        a = joint_action(model.action_counts, rule, nodes, g)
        if not game.end[g, a]:
            tabulate(game, g, a)
        value += game.reward[g, a]
        for row in range(game.first[g, a], game.end[g, a]):
            child = joint_child(own, rule, nodes, g, game.seen[row], game.later.sizes)
            value += game.payoff[row, child]
    return value


@leaf
def score_node(game: Game, rule: np.ndarray, i: int, q: int) -> None:
    """Score every choice open to node q of agent i while all other nodes stay as they are.

    ``score[action, 0, 0]`` is the reward, and ``score[action, column, child]`` what an edge adds
    to it. The last entry, past the children, is the chance of that edge.
    """
    model, nodes, count, score = game.model, game.now.nodes, game.later.sizes, game.score
    own, action_stride, child_stride = model.own_observation, 1, 1
    for j in range(i + 1, len(rule)):
        action_stride *= model.action_counts[j]
        child_stride *= count[j]
    for action in range(len(score)):
        for o in range(score.shape[1]):
            for child in range(score.shape[2]):
                score[action, o, child] = 0.0
    for g in range(len(nodes)):
        if nodes[g, i] != q or game.allowance[0] < 0:
            continue
        current = joint_action(model.action_counts, rule, nodes, g)
        for action in range(model.action_counts[i]):
            a = current + (action - rule[i, q, 0]) * action_stride
            if not game.end[g, a]:
                tabulate(game, g, a)
            game.allowance[0] -= (game.end[g, a] - game.first[g, a]) * (2 * len(rule) + count[i])
            score[action, 0, 0] += game.reward[g, a]
            for row in range(game.first[g, a], game.end[g, a]):
                o = 1 + own[i, game.seen[row]]
                first = joint_child(own, rule, nodes, g, game.seen[row], count)
                first -= rule[i, q, o] * child_stride
                score[action, o, -1] += game.chance[row]
                for child in range(count[i]):
                    score[action, o, child] += game.payoff[row, first + child * child_stride]


@inlined
def node_score(score: np.ndarray, rule: np.ndarray, i: int, q: int) -> float:
    """The score of a node as it stands."""
    total = score[rule[i, q, 0], 0, 0]
    for o in range(1, rule.shape[2]):
        total += score[rule[i, q, 0], o, rule[i, q, o]]
    return total


@inlined
def best_child(score: np.ndarray, action: int, o: int, child: int, width: int) -> int:
    """The best end for an edge, keeping ``child`` in a tie."""
    margin = GAIN * score[action, o, -1]
    if margin > 0.0:
        for other in range(width):
            if score[action, o, other] > score[action, o, child] + margin:
                child = other
    return child


@leaf
def respond(game: Game, rule: np.ndarray, i: int, q: int) -> bool:
    """Give a node its best action and children, and say whether that changed it."""
    score_node(game, rule, i, q)
    score, width = game.score, game.later.sizes[i]
    best, top = -1, node_score(score, rule, i, q) + GAIN
    for action in range(game.model.action_counts[i]):
        total = score[action, 0, 0]
        for o in range(1, rule.shape[2]):
            total += score[action, o, best_child(score, action, o, rule[i, q, o], width)]
        if total > top:
            best, top = action, total
    if best >= 0:
        rule[i, q, 0] = best
        for o in range(1, rule.shape[2]):
            rule[i, q, o] = best_child(score, best, o, rule[i, q, o], width)
    return best >= 0


@leaf
def wake_partners(nodes: np.ndarray, i: int, q: int, stale: np.ndarray) -> None:
    """Mark the other agents' nodes that meet node q of agent i."""
    for g in range(len(nodes)):
        if nodes[g, i] == q:
            for j in range(nodes.shape[1]):
                stale[j, nodes[g, j]] |= j != i


@leaf
def settle(game: Game, rule: np.ndarray, stale: np.ndarray, held: int) -> None:
    """Let stale nodes respond until none gains.

    The nodes of group ``held`` sit out the first rounds, so that they do not undo a joint move
    before the rest have followed it.
    """
    nodes = game.now.nodes
    for sweep in range(12):
        for i in range(len(rule)):
            for q in range(rule.shape[1]):
                if stale[i, q] and not (sweep < 2 and held >= 0 and nodes[held, i] == q):
                    stale[i, q] = False
                    if respond(game, rule, i, q):
                        wake_partners(nodes, i, q, stale)
