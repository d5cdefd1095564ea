"""The commonest subproblem, solved on the spot: one shared belief, one joint action, two steps."""

import numpy as np

from ..compiled import inner
from .beliefs import observe
from .memory import Memory
from .structs import ONE, Floats2, Ints

MOST_SUMS = 20_000  # beyond this, search is quicker than trying everything


@inner
def solve_two_steps(memory: Memory, belief: int, action: int, target: float) -> bool:
    """Bring the action's bound down to the target, or to its value. False if that is too dear."""
    team, reward = memory.team, observe(memory, belief, action, ONE + ONE)
    states, chances, counts = memory.seen_states, memory.seen_chances, memory.seen_count
    informed, A = team.informed, team.informed.shape[2]
    seen, payoff = np.empty(len(counts), np.int64), np.zeros((len(counts), A))
    possible, pooled = 0, 0.0
    for o in range(len(counts)):
        if counts[o]:
            for k in range(counts[o]):
                s, p = states[o, k], chances[o, k]
                for a in range(A):
                    payoff[o, a] += p * informed[0, s, a]
            top = -np.inf
            for a in range(A):
                top = max(top, payoff[o, a])
            seen[possible], possible, pooled = o, possible + 1, pooled + top
            memory.work += counts[o] * A // 2 + 50
    slot = memory.slots[belief + 1 + action]
    slot.upper = min(slot.upper, reward + team.discount * pooled)
    if slot.upper > target:
        best = _best_last_step(memory, seen[:possible], payoff)
        if np.isnan(best):
            return False
        slot.lower = slot.upper = reward + team.discount * best
    return True


@inner
def _best_last_step(memory: Memory, seen: Ints, payoff: Floats2) -> float:
    """Try every rule, with the last agent replying best. NaN if there are too many."""
    actions, own = memory.team.actions, memory.team.own_observation
    width = memory.team.most_observations
    last, replies = len(actions) - 1, actions[-1]
    choices, rules = np.zeros(last * width, np.int64), 1.0  # a digit for each (agent, observation)
    for k in range(len(seen)):
        for agent in range(last):
            digit = agent * width + own[agent, seen[k]]
            rules *= 1 if choices[digit] else actions[agent]
            choices[digit] = actions[agent]
    if rules * len(seen) * replies > MOST_SUMS:
        return np.nan
    rule, sums, best = np.zeros(len(choices), np.int64), np.zeros((width, replies)), -np.inf
    for _ in range(int(rules)):
        for k in range(len(seen)):
            o, joint = seen[k], 0
            for agent in range(last):
                joint = joint * actions[agent] + rule[agent * width + own[agent, o]]
            for reply in range(replies):
                sums[own[last, o], reply] += payoff[o, joint * replies + reply]
        total = 0.0
        for heard in range(width):
            top = -np.inf
            for reply in range(replies):
                top, sums[heard, reply] = max(top, sums[heard, reply]), 0.0
            total += top
        best = max(best, total)
        for digit in range(len(rule)):  # count up, like an odometer
            rule[digit] += 1
            if rule[digit] < choices[digit]:
                break
            rule[digit] = 0
    memory.work += 3 * int(rules) * len(seen) * replies
    return best
