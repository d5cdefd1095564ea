"""The switches of the exact search."""

from typing import NamedTuple


class Ideas(NamedTuple):
    """Switches for the parts of a `Search`, to measure what each buys. All are on by default.

    The optimum is the same without any of them: only the work changes.

    Attributes
    ----------
    small_steps : bool
        Drop a decision rule as soon as the actions chosen so far bound it too low. Without this,
        only whole rules are tested.
    clustering : bool
        Give one plan to those of an agent's histories that leave it with the same beliefs.
    cell_bounds : bool
        Bound a rule by solving the smaller problems in which the joint history is revealed.
    block_bounds : bool
        Bound it more tightly, by revealing only the early observations.
    settled_states : bool
        Stop following a state from which every policy earns the same.
    hashing : bool
        Find earlier results by their hashes. Without this, every hash collides.
    merging : bool
        Take two beliefs, clusters or occupancies for one if their probabilities agree. Without
        this, ``clustering`` has no effect.
    dominance : bool
        Skip an action if another has the same effects and pays at least as much.
    symmetry : bool
        If the agents are interchangeable, reuse results with their places swapped.
    """

    small_steps: bool = True
    clustering: bool = True
    cell_bounds: bool = True
    block_bounds: bool = True
    settled_states: bool = True
    hashing: bool = True
    merging: bool = True
    dominance: bool = True
    symmetry: bool = True
