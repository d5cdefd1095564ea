"""One stage as a game: choose an action for each cluster, to maximise a sum over the cells.

`walk` lists the rules whose sum passes a bar, deciding one cluster at a time. Its bound on a
partial rule holds the last agent to one action per cluster, and lets the others' undecided
clusters choose cell by cell.
"""

import numpy as np

from ..compiled import inner, leaf
from ..structs import Floats, Floats2, Floats3, Indices, Ints, Ints2, Struct
from .memory import Memory
from .occupancy import Occupancy

FORBIDDEN = -1e200  # finite, so that differences are never NaN
FORK, LEAF, PAUSE, END = range(4)


class StageGame(Struct):
    """A stage game, and where a depth-first walk through its partial rules has got to."""

    occupancy: Occupancy
    pins: Ints  # the rule must extend this one
    payoff: Floats2  # [cell, joint action]
    cell_rows: Ints  # each cluster's cells
    cells: Indices
    first_responder: int  # the last agent's first cluster
    worth: Floats2  # [cluster, action]: the most that its cells can pay
    dominated: Ints2  # [cluster, action]: 1 if another action is known to be as good
    order: Ints  # [depth]: the cluster to decide
    rule: Ints
    depth: int
    arrived: bool  # whether the options at this depth are still to be listed
    options: Floats2  # [depth, action]: bounds for the actions not yet tried
    bound: Floats  # [depth]
    cap: Floats  # [depth]: a better bound, if one is known
    sums: Floats3  # [row, last agent's cluster, its action]
    row: Ints  # [depth]: which row of the sums applies
    ceiling: float  # the highest bound among the rules passed over
    scratch: Floats2
    nbytes: int


@inner
def new_stage(memory: Memory, occupancy: Occupancy, pins: Ints) -> StageGame:
    stage, actions, members = StageGame(), memory.model.action_counts, occupancy.members
    (n_cells, agents), clusters, most = members.shape, len(pins), 0
    for agent in range(agents):
        most = max(most, actions[agent])
    rows, cells = np.zeros(clusters + 1, np.int64), np.empty(members.size, np.uint32)
    for cell in range(n_cells):
        for agent in range(agents):
            rows[members[cell, agent]] += 1
    first = 0
    for cluster in range(clusters):
        rows[cluster + 1] += rows[cluster]
        first += occupancy.agent[cluster] < agents - 1
    for cell in range(n_cells - 1, -1, -1):
        for agent in range(agents):
            rows[members[cell, agent]] -= 1
            cells[rows[members[cell, agent]]] = cell
    stage.occupancy, stage.pins, stage.cell_rows, stage.cells = occupancy, pins, rows, cells
    stage.payoff = np.empty((n_cells, memory.model.own_action.shape[1]))
    stage.order, stage.rule = np.empty(clusters, np.int64), np.empty(clusters, np.int64)
    stage.worth, stage.options = np.empty((clusters, most)), np.empty((clusters + 1, most))
    stage.bound, stage.cap = np.empty(clusters + 1), np.empty(clusters + 1)
    stage.sums = np.empty((first * most + 1, clusters - first, actions[agents - 1]))
    stage.row, stage.first_responder = np.zeros(clusters + 1, np.int64), first
    stage.dominated = np.zeros((clusters, most), np.int64)
    stage.scratch = np.empty((max(n_cells, most + 1), most))
    stage.nbytes = stage.sums.nbytes + 2 * stage.payoff.nbytes + 48 * members.size
    return stage


@leaf
def rewind(stage: StageGame) -> None:
    for cluster in range(len(stage.rule)):
        stage.rule[cluster] = -1
    stage.depth, stage.arrived, stage.ceiling, stage.cap[0] = 0, True, -np.inf, np.inf


@leaf
def walk(memory: Memory, stage: StageGame, bar: float, stop_at_forks: bool, until: int) -> int:
    """Go on to the next whole rule whose bound passes the bar, or the next choice between two."""
    options, order, rule = stage.options, stage.order, stage.rule
    bound, cap, whole_only = stage.bound, stage.cap, not memory.ideas.small_steps
    while memory.work < until:
        depth = stage.depth
        if stage.arrived:
            stage.arrived = False
            for action in range(options.shape[1]):
                options[depth, action] = -np.inf
            if depth == len(order):
                return LEAF
            if _list_options(memory, stage, bar) > 1 and stop_at_forks:
                return FORK
        best = 0
        for action in range(options.shape[1]):
            if options[depth, action] > options[depth, best]:
                best = action
        promise = min(options[depth, best], cap[depth])
        unchecked = whole_only and depth + 1 < len(order) and promise > FORBIDDEN / 1e99
        if promise > bar or unchecked:
            rule[order[depth]], bound[depth + 1] = best, options[depth, best]
            options[depth, best], cap[depth + 1] = -np.inf, cap[depth]
            own_row = 1 + order[depth] * options.shape[1] + best
            responder = order[depth] >= stage.first_responder
            stage.row[depth + 1] = stage.row[depth] if responder else own_row
            stage.depth, stage.arrived = depth + 1, True
        else:
            stage.ceiling = max(stage.ceiling, promise)
            if depth == 0:
                return END
            stage.depth, rule[order[depth - 1]] = depth - 1, -1
        memory.work += 20
    return PAUSE


@leaf
def limit(stage: StageGame, bound: float) -> None:
    """Note the last word on a whole rule, or a bound on all that extend a partial one."""
    stage.cap[stage.depth] = min(stage.cap[stage.depth], bound)
    if stage.depth == len(stage.rule):
        stage.ceiling = max(stage.ceiling, bound)


@leaf
def _list_options(memory: Memory, stage: StageGame, bar: float) -> int:
    """Bound each action of the next cluster; return how many pass the bar."""
    depth, options, sums, rule = stage.depth, stage.options, stage.sums, stage.rule
    cluster, base, first = stage.order[depth], stage.row[depth], stage.first_responder
    count = memory.model.action_counts[stage.occupancy.agent[cluster]]
    _, responders, replies = sums.shape
    if cluster >= first:
        top = -np.inf
        for action in range(count):
            top = max(top, sums[base, cluster - first, action])
        for action in range(count):
            regret = top - sums[base, cluster - first, action]
            options[depth, action] = stage.bound[depth] - regret
    else:
        row = 1 + cluster * options.shape[1]
        _update_sums(memory, stage, cluster, base, row)
        for action in range(count):
            total = 0.0
            for j in range(responders):
                top = -np.inf
                for reply in range(replies):
                    if rule[first + j] < 0 or rule[first + j] == reply:
                        top = max(top, sums[row + action, j, reply])
                total += top
            options[depth, action] = total
    passing = 0
    for action in range(count):
        if stage.dominated[cluster, action]:
            options[depth, action] = -np.inf
        passing += options[depth, action] > bar
    return passing


@leaf
def _update_sums(memory: Memory, stage: StageGame, cluster: int, base: int, row: int) -> None:
    """For each action of a cluster, redo the sums with its cells held to that action."""
    sums, payoff, rule, members = stage.sums, stage.payoff, stage.rule, stage.occupancy.members
    own, agent, cells = memory.model.own_action, stage.occupancy.agent[cluster], stage.cells
    count, last = memory.model.action_counts[agent], len(own) - 1
    _, responders, replies = sums.shape
    for action in range(count):
        for j in range(responders):
            for reply in range(replies):
                sums[row + action, j, reply] = sums[base, j, reply]
    best = stage.scratch  # the last row is the best of the others
    for k in range(stage.cell_rows[cluster], stage.cell_rows[cluster + 1]):
        cell = cells[k]
        for action in range(count + 1):
            for reply in range(replies):
                best[action, reply] = FORBIDDEN
        for a in range(0, payoff.shape[1], replies):
            allowed = True
            for other in range(last):
                chosen = rule[members[cell, other]]
                allowed &= chosen < 0 or chosen == own[other, a]
            for reply in range(replies if allowed else 0):
                value = payoff[cell, a + reply]
                best[own[agent, a], reply] = max(best[own[agent, a], reply], value)
                best[count, reply] = max(best[count, reply], value)
        j = members[cell, last] - stage.first_responder
        for action in range(count):
            for reply in range(replies):
                sums[row + action, j, reply] += best[action, reply] - best[count, reply]
        memory.work += 4 * payoff.shape[1]
    memory.work += 3 * count * responders * replies + 100
