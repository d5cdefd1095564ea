"""What the search remembers: bounds on every subproblem it has met."""

from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from ...core.rounding import ROUNDOFF
from ..compiled import inner
from .structs import Floats, Floats2, Ints, Ints2, Struct
from .team import Team

# Bounds on one subproblem's value, and how often it has been searched. A belief's slots also
# point to its states or outcomes: see beliefs.py.
SLOT = np.dtype(
    [
        ("upper", "f8"),
        ("lower", "f8"),
        ("reward", "f8"),
        ("first", "i4"),
        ("count", "i4"),
        ("passes", "i8"),
    ]
)
CHANCE = np.dtype([("chance", "f8"), ("of", "i4"), ("belief", "i4")])
ENTRY = np.dtype([("hash", "u4"), ("record", "i4")])

TIE = 512 * ROUNDOFF  # relative

Slots: TypeAlias = Annotated[NDArray[Any], numba.from_dtype(SLOT)[::1]]
Chances: TypeAlias = Annotated[NDArray[Any], numba.from_dtype(CHANCE)[::1]]
Entries: TypeAlias = Annotated[NDArray[Any], numba.from_dtype(ENTRY)[::1]]
Words: TypeAlias = Annotated[NDArray[np.int32], numba.int32[::1]]


class Memory(Struct):
    """Pools that grow at the end, a hash table that points into them, and scratch space."""

    team: Team
    slots: Slots
    n_slots: int
    chances: Chances
    n_chances: int
    words: Words  # these two hold the records: see records.py
    n_words: int
    numbers: Floats
    n_numbers: int
    table: Entries
    n_entries: int
    work: int  # roughly, arithmetic operations so far
    stacked: int  # the bytes that the tasks in hand take up
    least_margin: float
    closeness: float  # the share by which two probabilities may differ and yet be merged
    small_steps: bool  # these are some of the `Ideas`
    clustering: bool
    cell_bounds: bool
    block_bounds: bool
    settled_states: bool
    hashing: bool
    predicted: Floats  # [state], all 0 between uses
    reached: Ints
    seen_states: Ints2  # [joint observation, k]
    seen_chances: Floats2
    seen_count: Ints


@inner
def new_memory(team: Team) -> Memory:
    memory = Memory()
    memory.team, memory.table = team, np.zeros(1024, ENTRY)
    memory.slots, memory.chances = np.empty(1024, SLOT), np.empty(1024, CHANCE)
    memory.words, memory.numbers, memory.n_words = np.empty(1024, np.int32), np.empty(1024), 1
    S, O = team.informed.shape[1], team.own_observation.shape[1]
    memory.predicted, memory.reached = np.zeros(S), np.zeros(S, np.int64)
    memory.seen_states, memory.seen_chances = np.empty((O, S), np.int64), np.empty((O, S))
    memory.seen_count = np.zeros(O, np.int64)
    return memory


@inner
def bytes_used(memory: Memory) -> int:
    pools = memory.slots.nbytes + memory.chances.nbytes + memory.words.nbytes
    return pools + memory.numbers.nbytes + memory.table.nbytes + memory.stacked


@inner
def margin(memory: Memory, value: float) -> float:
    """How close another value must be to count as a tie with this one.

    No proof rests on this. A tie raises a lower bound and never cuts an upper one, and the plans
    are evaluated afresh at the end, so a margin that hid something leaves a gap for all to see.
    """
    return memory.least_margin + TIE * abs(value)


@inner
def new_slots(memory: Memory, count: int) -> int:
    """Append slots that know nothing yet; return the first."""
    first = memory.n_slots
    memory.n_slots += count
    if memory.n_slots > len(memory.slots):
        memory.slots = grown(memory.slots, memory.n_slots)
    slots = memory.slots
    for index in range(first, first + count):
        slot = slots[index]
        slot.upper, slot.lower, slot.first, slot.count, slot.passes = np.inf, -np.inf, -1, 0, 0
    return first


@inner
def new_chances(memory: Memory, count: int) -> int:
    memory.n_chances += count
    if memory.n_chances > len(memory.chances):
        memory.chances = grown(memory.chances, memory.n_chances)
    return memory.n_chances - count


@inner
def grown(pool: NDArray[Any], needed: int) -> NDArray[Any]:
    larger = np.empty(needed + needed // 2, pool.dtype)
    for index in range(len(pool)):
        larger[index] = pool[index]
    return larger
