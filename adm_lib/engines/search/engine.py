"""The main loop: work on the task at the top of a stack, for as long as the caller allows."""

import numpy as np

from ..compiled import inner, kernel
from ..structs import Ints, Struct
from .memory import Memory, bytes_used, margin
from .occupancy import Occupancy, advance, select
from .parts import find_slot, restrict
from .payoffs import last_reward, load
from .stage import END, FORK, LEAF, walk
from .task import (
    BEGIN,
    BLOCKS,
    CELLS,
    LOAD,
    WALK,
    WHOLE,
    Task,
    begin_sum,
    end_sum,
    lowered,
    new_task,
    note_rule,
    part_to_ask,
    report,
    set_bar,
)
from .two_steps import solve_two_steps

MOST_CLUSTERS = 4096
BLOCK_WORK = 25_000  # for each fork met: the more we branch, the more a block may save


class Stack(Struct):
    """Each task waits for the one after it."""

    tasks: list[Task]


@kernel
def aim(memory: Memory, occupancy: Occupancy, target: float) -> Stack:
    """A stack that will bring an occupancy's bound down to a target, or find its value."""
    free, stack, memory.stacked = occupancy.pins, Stack(), 0
    slot = find_slot(memory, occupancy, free)
    stack.tasks = [new_task(memory, occupancy, free, slot, lowered(memory, slot, target))]
    return stack


@kernel
def run(memory: Memory, stack: Stack, work: int, room: int) -> tuple[int, bool, bool]:
    """Do about this much work. Return how much, and whether it finished or ran out of room."""
    tasks, start = stack.tasks, memory.work
    while len(tasks) and memory.work < start + work:
        task = tasks[-1]
        stage, slot, phase = task.stage, memory.slots[task.slot], task.phase
        steps, tie = stage.occupancy.steps, margin(memory, slot.upper)
        bar = max(task.bar, slot.lower) + tie
        memory.work += 30
        if slot.upper <= slot.lower + tie:
            slot.lower = slot.upper = max(slot.lower, slot.upper)
        if slot.upper <= max(slot.lower, task.target + tie) or memory.work > task.deadline:
            memory.stacked -= tasks.pop().stage.nbytes
            if task.report_to >= 0:
                report(memory, task.slot, task.report_to, task.reward, task.scale)
        elif phase == BEGIN:
            set_bar(memory, task, len(tasks) == 1)
        elif phase == LOAD:
            load(memory, stage, bar)
            task.phase, task.priced, task.stale = WALK, False, 0
        elif phase == WALK:
            event = walk(memory, stage, bar, task.priced and len(task.blocks) > 1, start + work)
            if event == END:
                slot.upper, task.phase = min(slot.upper, max(stage.ceiling, slot.lower)), BEGIN
            elif event == LEAF and steps == 1:
                note_rule(memory, task, last_reward(memory, stage))
            elif event == LEAF:
                task.phase = CELLS if len(stage.payoff) > 1 else WHOLE
            elif event == FORK:
                task.phase, task.forks = BLOCKS, task.forks + 1
        else:
            part = part_to_ask(memory, task, bar)
            if part < 0:
                task.phase = end_sum(memory, task, bar)
            elif bytes_used(memory) > room or not _ask(memory, tasks, part, room):
                return memory.work - start, False, True
        if task.phase != phase and task.phase >= CELLS:
            begin_sum(memory, task)
    return memory.work - start, len(tasks) == 0, False


@inner
def _ask(memory: Memory, tasks: list[Task], k: int, room: int) -> bool:
    """Set a task to lower the bound on a part of the top task's sum. False if it would not fit."""
    task = tasks[-1]
    part, pins = task.stage.occupancy, task.stage.rule
    slot, deadline = task.parts.slot[k], task.deadline
    target = lowered(memory, slot, memory.slots[slot].upper - task.parts.drop)
    if part.steps == 2 and (task.phase == CELLS or len(part.mass) == 1):
        belief = part.belief[k]
        if solve_two_steps(memory, belief, slot - belief - 1, target):
            return True
    if task.phase != WHOLE:
        part = task.blocks[k] if task.phase == BLOCKS else select(part, part.mass, k, k + 1)
        restrict(pins, part)
        pins = part.pins
    if task.phase == BLOCKS:
        deadline = min(deadline, memory.work + BLOCK_WORK * (4 + task.forks))
    undecided = False  # if the rule is whole, the task is about what follows it
    for cluster in range(len(pins)):
        undecided |= pins[cluster] < 0
    report_to, reward, scale = -1, 0.0, 1.0
    if not undecided:
        agents, A = memory.model.own_action.shape
        size = len(part.mass) * memory.model.own_observation.shape[1] * (A + agents)
        if 32 * size > room or len(pins) * memory.model.most_observations > MOST_CLUSTERS:
            return False
        reward, part, _ = advance(memory, part, pins)
        scale, report_to = memory.model.discount * part.weight, slot
        if scale == 0:
            memory.slots[slot].upper = memory.slots[slot].lower = reward
            return True
        pins = part.pins
        slot = find_slot(memory, part, pins)
        report(memory, slot, report_to, reward, scale)
        if memory.slots[report_to].upper <= max(target, memory.slots[report_to].lower):
            return True
        target = lowered(memory, slot, (target - reward) / scale)
    asked = new_task(memory, part, pins, slot, target)
    asked.deadline, asked.report_to, asked.reward, asked.scale = deadline, report_to, reward, scale
    tasks.append(asked)
    return True


@kernel
def known(memory: Memory, occupancy: Occupancy) -> tuple[float, float, Ints, Ints]:
    """An occupancy's lower and upper bound, the rule that earns the lower, and whose each is."""
    rule = np.full(len(occupancy.agent), -1)
    index = find_slot(memory, occupancy, rule)
    slot = memory.slots[index]
    for cluster in range(slot.count):
        rule[cluster] = memory.chances[slot.first + occupancy.rank[cluster]].of
    return slot.lower, slot.upper, rule, occupancy.agent
