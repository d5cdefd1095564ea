"""Actions that need no search, because another has the same effect and pays at least as much.

This must hold in every state that the cluster allows, whatever the others do. Swapping the action
for its rival then changes nothing that anyone sees or that happens later, and loses no reward.
"""

from ..compiled import inner
from .beliefs import support
from .memory import Memory
from .stage import StageGame


@inner
def rule_out(memory: Memory, stage: StageGame) -> None:
    """Mark each cluster's needless actions. Only an unmarked rival counts, so one always stays."""
    needless, owner, actions = stage.needless, stage.occupancy.agent, memory.team.actions
    for cluster in range(len(needless)):
        count = actions[owner[cluster]] if stage.pins[cluster] < 0 else 0
        for action in range(count):
            for rival in range(count):
                if rival != action and not (needless[cluster, rival] or needless[cluster, action]):
                    needless[cluster, action] = _dominates(memory, stage, cluster, rival, action)


@inner
def _dominates(memory: Memory, stage: StageGame, cluster: int, rival: int, action: int) -> bool:
    occupancy, team, words = stage.occupancy, memory.team, memory.words
    agent, own, effects = occupancy.agent[cluster], team.own_action, team.effects
    shift, informed = rival - action, team.informed
    for later in range(agent + 1, len(own)):
        shift *= team.actions[later]
    for k in range(stage.cell_rows[cluster], stage.cell_rows[cluster + 1]):
        at, _, count = support(memory, occupancy.belief[stage.cells[k]])
        for place in range(at, at + count):
            s = words[place]
            if effects[agent, s, rival] != effects[agent, s, action]:
                return False
            memory.work += own.shape[1]
            for a in range(own.shape[1]):
                if own[agent, a] == action and informed[0, s, a + shift] < informed[0, s, a]:
                    return False
    return True
