"""From a model to the search's own records."""

from typing import NamedTuple

import numpy as np

from ...core.effects import effects
from ...core.model import POMG
from ...core.rounding import SAME_BITS, Rounding
from ...core.scales import ordinary
from ..compiled import kernel
from ..dynamics import dynamics_of
from ..structs import ONE, Floats, Floats3, Indices
from .beliefs import add_belief
from .ideas import Ideas
from .memory import POOLS, TIE, Memory, new_memory
from .occupancy import Occupancy, identify, new_occupancy

# Besides each agent's clusters, one step of a policy can meet this many merges: its belief, its
# occupancy, and blocks within blocks, each with at most a fifth of the cells of the last.
MERGES = 14


class Units(NamedTuple):
    """The search sees rewards of about size one, whatever their scale and origin in the model."""

    rewards: Floats
    offset: float  # taken from each value
    size: float
    least_margin: float

    @classmethod
    def of(cls, model: POMG, rounding: Rounding) -> "Units":
        R, usual = model.rewards[0], ordinary(model.rewards[0])
        size = float(np.abs(usual - usual.mean()).mean()) if np.ptp(usual) else 1.0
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
    kinds = np.tile(np.arange(max(model.action_counts)), (agents, S, 1))
    for own, found in zip(kinds, effects(model) if ideas.dominance else []):
        own[:, : found.shape[1]] = found
    closeness = 2.0**-SAME_BITS / (agents + MERGES) if ideas.merging else -1.0
    symmetric = ideas.symmetry and _symmetric(model)
    pooled = np.empty((model.n_joint_observations, A))
    tables = (kinds, informed, np.empty((horizon, S)), np.empty((horizon, S)), pooled)
    pools = tuple(np.zeros(1024, kind) for kind in POOLS)
    settings = (ideas, symmetric, units.least_margin, closeness)
    return new_memory(dynamics_of(model, informed[0]), tables, settings, pools), informed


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
def first_occupancy(memory: Memory, states: Indices, chances: Floats, steps: int) -> Occupancy:
    """One cell, in which everyone knows only the chances of the states."""
    agents = len(memory.model.action_counts)
    first = new_occupancy(steps, ONE, agents, agents)
    first.belief[0], first.mass[0] = add_belief(memory, states, chances, 1.0, steps), 1.0
    for agent in range(agents):
        first.members[0, agent], first.agent[agent], first.history[agent] = agent, agent, 0
    identify(memory, first)
    return first
