"""The model as flat arrays."""

from ..compiled import inner
from .structs import Floats, Floats2, Floats3, Ints, Ints2, Ints3, Struct


class Team(Struct):
    """A Dec-POMDP for compiled code. A row of a sparse table runs from ``rows[r]`` to the next."""

    discount: float
    symmetric: bool  # whether the agents are interchangeable
    actions: Ints  # how many each agent has
    own_action: Ints2  # [agent, joint action]
    own_observation: Ints2  # [agent, joint observation]
    most_observations: int
    move_rows: Ints  # row s * A + a of the transitions
    move_to: Ints
    move_chance: Floats
    sensor_rows: Ints  # row a * S + s' of the observations
    sensor_reading: Ints
    sensor_chance: Floats
    effects: Ints3  # [agent, s, own action]: equal only for actions with the same consequences
    informed: Floats3  # [steps - 1, s, a]: no policy that starts with a earns more
    worst: Floats2  # [steps - 1, s]: no policy earns less
    settled: Floats2  # [steps - 1, s]: what every policy earns from s, or inf if they differ


@inner
def joint_action(team: Team, members: Ints2, cell: int, rule: Ints) -> int:
    """What a rule makes the agents do in one cell, or -1 if it has not yet decided."""
    actions, joint = team.actions, 0
    for agent in range(len(actions)):
        own = rule[members[cell, agent]]
        if own < 0:
            return -1
        joint = joint * actions[agent] + own
    return joint
