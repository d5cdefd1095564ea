"""Recognising a belief, an occupancy or a partial rule that the search has met before.

Each is written down in full as a *record*: whole numbers (*words*) and probabilities. Two records
are the same if their words are equal and their probabilities agree to ``closeness``. A hash only
says where to look.

Taking one for the other changes any policy's value by at most that share of its magnitude. The
search's rewards are raised by more than all such changes can add up to, so its bounds stay true.
"""

from typing import Any

import numpy as np

from ..compiled import inner, leaf
from ..structs import ONE, ZERO, Key
from .memory import ENTRY, Memory, make_room

# A record's first words: how many it has, where its probabilities are, and what it stands for.
LENGTH, NUMBERS, MEANING, HEAD = range(4)
PEEK, KEEP = ZERO, ONE


@leaf
def draft(memory: Memory, words: int, numbers: int) -> tuple[int, int]:
    """Make room for a record at the end of the pools. Returns where to write it in each."""
    record, first = memory.n_words, memory.n_numbers
    if record + HEAD + words > len(memory.words) or first + numbers > len(memory.numbers):
        make_room(memory, record + HEAD + words, first + numbers)
    pool = memory.words
    pool[record + LENGTH], pool[record + NUMBERS] = HEAD + words, first
    return record + HEAD, first


@leaf
def look_up(memory: Memory, count: int, mode: int) -> int:
    """The record that equals the draft, which has ``count`` probabilities.

    If there is none, return -1 or, if the mode is KEEP, file the draft, with a MEANING of -1.
    """
    words, numbers, table = memory.words, memory.numbers, memory.table
    new, first, key = memory.n_words, memory.n_numbers, np.uint64(0)
    length, closeness, mask = words[new + LENGTH], memory.closeness, len(table) - 1
    for k in range(HEAD, length):
        key = (key + np.uint64(words[new + k])) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    for k in range(count):
        key += mix(k, coarse(numbers[first + k]))
    code = np.uint32(mix(length, key) * np.uint64(memory.ideas.hashing))
    place = np.int64(code) & mask
    while table[place].record:
        old = table[place].record
        if table[place].hash == code and words[old + LENGTH] == length:
            same, theirs = True, words[old + NUMBERS]
            for k in range(HEAD, length):
                same &= words[old + k] == words[new + k]
            for k in range(count if same else 0):
                same &= close(numbers[theirs + k], numbers[first + k], closeness)
            if same:
                return old
            memory.work += length
        place = (place + 1) & mask
    if mode == PEEK:
        return -1
    table[place].hash, table[place].record, words[new + MEANING] = code, new, -1
    memory.n_words, memory.n_numbers = new + length, first + count
    memory.n_entries += 1
    if 3 * memory.n_entries > 2 * len(table):
        _enlarge(memory)
    return new


@inner
def _enlarge(memory: Memory) -> None:
    table = memory.table
    larger, mask = np.zeros(2 * len(table), ENTRY), 2 * len(table) - 1
    for old in range(len(table)):
        if table[old].record:
            place = np.int64(table[old].hash) & mask
            while larger[place].record:
                place = (place + 1) & mask
            larger[place] = table[old]
    memory.table = larger


@leaf
def close(one: float, other: float, closeness: float) -> bool:
    """Whether two probabilities may be merged. The test is relative, so tiny ones stay apart."""
    return abs(one - other) <= closeness * other


@leaf
def coarse(probability: float) -> Key:
    """A probability to 11 digits, for hashing. Close ones nearly always agree in those."""
    return (np.float64(probability).view(np.uint64) + np.uint64(1 << 15)) >> np.uint64(16)


@leaf
def mix(first: Any, second: Any) -> Key:
    """Scramble two integers into one. Sums of these are hashes that ignore order.

    The constants are those of the SplitMix64 generator.
    """
    x = np.uint64(first) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(second) + np.uint64(1)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
