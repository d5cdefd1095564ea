"""The commonest subproblem, solved on the spot: one shared belief, one joint action, two steps."""

import numpy as np

from ..compiled import inner, leaf
from ..structs import ONE
from .beliefs import look_ahead, pooled_value
from .memory import Memory

MOST_SUMS = 20_000  # beyond this, search is quicker than trying everything


@leaf
def solve_two_steps(memory: Memory, belief: int, action: int, target: float) -> bool:
    """Bring the action's bound down to the target, or to its value. False if that is too dear."""
    model, reward = memory.model, look_ahead(memory, belief, action, ONE + ONE)
    slot = memory.slots[belief + 1 + action]
    slot.upper = min(slot.upper, reward + model.discount * pooled_value(memory, ONE))
    if slot.upper > target:
        best = _best_last_step(memory)
        if np.isnan(best):
            return False
        slot.lower = slot.upper = reward + model.discount * best
    return True


@inner
def _best_last_step(memory: Memory) -> float:
    """Try every rule, with the last agent replying best. NaN if there are too many."""
    actions, own = memory.model.action_counts, memory.model.own_observation
    width, seen = memory.model.most_observations, memory.model.seen[: memory.model.n_seen]
    payoff, last, replies = memory.pooled, len(actions) - 1, actions[-1]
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
