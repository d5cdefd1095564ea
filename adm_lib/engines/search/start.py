"""From a model to the search's own records."""

from typing import NamedTuple

import numpy as np

from ...core.effects import effects
from ...core.model import POMG
from ...core.rounding import SAME_BITS, Rounding
from ...core.scales import softened_then_true
from ..compiled import kernel
from .beliefs import add_belief
from .memory import TIE, Memory, new_memory
from .occupancy import Occupancy, identify, new_occupancy
from .structs import ONE, ZERO, Floats, Floats3
from .team import Team

# Besides each agent's clusters, one step of a policy can meet this many merges: its belief, its
# occupancy, and blocks within blocks, each with at most a fifth of the cells of the last.
MERGES = 14


class Ideas(NamedTuple):
    """Switches for measuring what each idea buys. The answer is the same without any of them."""

    small_steps: bool = True
    clustering: bool = True
    cell_bounds: bool = True
    block_bounds: bool = True
    settled_states: bool = True
    hashing: bool = True  # without it, every hash collides
    merging: bool = True  # of any two beliefs, clusters or occupancies
    dominance: bool = True
    symmetry: bool = True


class Units(NamedTuple):
    """The search sees rewards of about size one, whatever their scale and origin in the model."""

    rewards: Floats
    offset: float  # taken from each value
    size: float
    least_margin: float

    @classmethod
    def of(cls, model: POMG, rounding: Rounding) -> "Units":
        R = model.rewards[0]
        ordinary = R[softened_then_true(R)[0] == R]
        size = float(np.abs(ordinary - ordinary.mean()).mean()) if np.ptp(ordinary) else 1.0
        # Taking the offset off first keeps the digits that tell policies apart.
        rewards = rounding._replace(offset=0).raised(R - rounding.offset) / size
        # Only where gains and losses cancel is a value's rounding error out of proportion to it.
        margin = TIE / 2 * rounding.steps if R.min() < 0 < R.max() else 1e-300
        return cls(rewards, rounding.offset * rounding.steps, size, margin)


def prepare(model: POMG, horizon: int, units: Units, ideas: Ideas) -> tuple[Memory, Floats3]:
    """An empty memory for the model, and its table of first bounds, still to be filled in."""
    S, A, agents = model.n_states, model.n_joint_actions, model.n_agents
    informed = np.empty((horizon, S, A))
    informed[0] = units.rewards
    moves, sensor = model.dynamics
    lists = (model.action_counts, moves.indptr, moves.indices, sensor.indptr, sensor.indices)
    digits = (model.action_counts, model.observation_counts)
    kinds = np.tile(np.arange(max(model.action_counts)), (agents, S, 1))
    for own, found in zip(kinds, effects(model) if ideas.dominance else []):
        own[:, : found.shape[1]] = found
    closeness = 2.0**-SAME_BITS / (agents + MERGES) if ideas.merging else -1.0
    symmetric = ideas.symmetry and _symmetric(model)
    memory = _assemble(
        tuple(np.array(values, np.int64) for values in lists),
        tuple(np.indices(counts, np.int64).reshape(agents, -1) for counts in digits),
        (moves.data.copy(), sensor.data.copy()),
        (informed, np.empty((horizon, S)), np.empty((horizon, S)), kinds),
        (float(model.discount), max(model.observation_counts), bool(symmetric)),
        (units.least_margin, closeness),
        tuple(map(bool, ideas)),
    )
    return memory, informed


def _symmetric(model: POMG) -> bool:
    """Whether swapping any two agents leaves the model as it was."""
    if len(set(model.action_counts)) > 1 or len(set(model.observation_counts)) > 1:
        return False
    S, A, O = model.n_states, model.n_joint_actions, model.n_joint_observations
    for i in range(model.n_agents - 1):
        a = np.arange(A).reshape(model.action_counts).swapaxes(i, i + 1).ravel()
        o = np.arange(O).reshape(model.observation_counts).swapaxes(i, i + 1).ravel()
        rows = (A * np.arange(S)[:, None] + a).ravel()
        if not (
            np.array_equal(model.rewards[0][:, a], model.rewards[0])
            and np.array_equal(model.sensor[a][:, :, o], model.sensor)
            and abs(model.transitions[rows] - model.transitions).sum() == 0
        ):
            return False
    return True


@kernel
def _assemble(
    lists: tuple,
    digits: tuple,
    chances: tuple,
    tables: tuple,
    numbers: tuple,
    margins: tuple,
    ideas: tuple,
) -> Memory:
    team = Team()
    team.actions, team.move_rows, team.move_to, team.sensor_rows, team.sensor_reading = lists
    team.own_action, team.own_observation = digits
    team.move_chance, team.sensor_chance = chances
    team.informed, team.worst, team.settled, team.effects = tables
    team.discount, team.most_observations, team.symmetric = numbers
    memory = new_memory(team)
    memory.least_margin, memory.closeness = margins
    memory.small_steps, memory.clustering, memory.cell_bounds, memory.block_bounds = ideas[:4]
    memory.settled_states, memory.hashing = ideas[4:6]
    return memory


@kernel
def first_occupancy(memory: Memory, states: np.ndarray, chances: Floats, steps: int) -> Occupancy:
    """One cell, in which everyone knows only the chances of the states."""
    agents = len(memory.team.actions)
    for k in range(len(states)):
        memory.seen_states[0, k], memory.seen_chances[0, k] = states[k], chances[k]
    memory.seen_count[0] = len(states)
    first = new_occupancy(steps, ONE, agents, agents)
    first.belief[0], first.mass[0] = add_belief(memory, ZERO, 1.0, steps), 1.0
    for agent in range(agents):
        first.members[0, agent], first.agent[agent], first.history[agent] = agent, agent, 0
    identify(memory, first)
    return first
