"""Actions that need no search, because another has the same effect and pays at least as much.

This must hold in every state that the cluster allows, whatever the others do. Swapping the action
for its rival then changes nothing that anyone sees or that happens later, and loses no reward.
"""

from ..compiled import leaf
from .beliefs import support
from .memory import Memory
from .stage import StageGame


@leaf
def rule_out(memory: Memory, stage: StageGame) -> None:
    """Mark each cluster's dominated actions. Only an unmarked rival counts, so one always stays."""
    owner, actions = stage.occupancy.agent, memory.model.action_counts
    for cluster in range(len(owner)):
        marked = stage.dominated[cluster]
        count = actions[owner[cluster]] if stage.pins[cluster] < 0 else 0
        for action in range(count):
            for rival in range(count):
                if rival != action and not (marked[rival] or marked[action]):
                    marked[action] = _dominates(memory, stage, cluster, rival, action)


@leaf
def _dominates(memory: Memory, stage: StageGame, cluster: int, rival: int, action: int) -> bool:
    occupancy, model, words = stage.occupancy, memory.model, memory.words
    agent, own, effects = occupancy.agent[cluster], model.own_action, memory.effects
    shift, rewards = rival - action, model.rewards
    for later in range(agent + 1, len(own)):
        shift *= model.action_counts[later]
    for k in range(stage.cell_rows[cluster], stage.cell_rows[cluster + 1]):
        at, _, count = support(memory, occupancy.belief[stage.cells[k]])
        for place in range(at, at + count):
            s = words[place]
            if effects[agent, s, rival] != effects[agent, s, action]:
                return False
            memory.work += own.shape[1]
            for a in range(own.shape[1]):
                if own[agent, a] == action and rewards[s, a + shift] < rewards[s, a]:
                    return False
    return True
