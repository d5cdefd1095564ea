"""Checks that a policy given as a function depends on its history and on nothing else.

Histories are asked about once each, a step at a time across all runs, which would scramble any
memory of a run. So afterwards some runs are played again in their own order, and must get the
same answers. If the function is seen to change, all are, each on a copy of it as it first was.
"""

import pickle
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import limits
from .policies import History
from .snapshots import Snapshot
from .validation import Floats, Ints

NOISE = 1e-6  # in a probability; admits the rounding of single precision
FEWEST_CALLS, CALLS_IF_RANDOM = 32, 1000  # to spend on playing runs again
ADVICE = (
    "A policy given as a function must depend on its history alone, as it is asked about "
    "histories in any order. Work out any memory afresh from the whole history on each call, or "
    "write a Controller. To act at random, return the probabilities, and not a draw from them."
)


class Watched:
    """A function of a history, and whether calling it has been seen to change it."""

    def __init__(self, function: Callable, agent: int) -> None:
        self.function, self.agent, self.first = function, agent, Snapshot(function)
        self.calls, self.changed, self.luck = 0, False, self._luck()

    def __call__(self, history: History) -> Any:
        try:
            answer = self.function(history)
        except Exception as error:
            if self._has_changed():
                error.add_note(ADVICE)
            raise
        self.calls += 1
        if self.calls <= 8 or self.calls % 127 == 0:  # a counter may come back to where it began
            self._has_changed()
        return answer

    def audit(self, parent: Ints, step: Callable[[int], tuple], psi: Floats) -> None:
        """Raise unless runs get the answers ``psi[node]``. Node 0 is the empty history."""
        calls = FEWEST_CALLS if self._luck() == self.luck else CALLS_IF_RANDOM
        calls = max(calls, len(psi) // 10)
        if not self._has_changed():
            self._compare(_some_runs(lambda: self, parent, step, calls), psi)
        if self._has_changed():
            try:
                if not _agree(self.first.copy()(()), psi[0]):
                    raise pickle.PickleError("the copy has lost a link between two of its parts")
                self._compare(_all_runs(self.first, parent, step), psi)
                if calls == CALLS_IF_RANDOM or len(psi) < FEWEST_CALLS:
                    self._compare(_some_runs(self.first.copy, parent, step, calls), psi)
            except _ImpureError:
                raise
            except Exception:  # not everything survives being copied
                self._compare(_some_runs(lambda: self, parent, step, calls), psi)

    def _compare(self, answers: Iterator[tuple[int, History, Any]], psi: Floats) -> None:
        for node, history, answer in answers:
            if not _agree(answer, psi[node]):
                raise _ImpureError(
                    f"agent {self.agent}'s function keeps state between calls, or draws random "
                    f"numbers: after the history {history} it returned {psi[node]}, and then "
                    f"{answer}. {ADVICE}"
                )

    def _has_changed(self) -> bool:
        self.changed = self.changed or Snapshot(self.function).data != self.first.data
        return self.changed

    def _luck(self) -> bytes:
        """The state of every random generator that the function is known to reach."""
        kinds = (np.random.Generator, np.random.RandomState, random.Random)
        own = [part for part in self.first.shared.values() if type(part) in kinds]
        return pickle.dumps((own, random.getstate(), np.random.get_state()))


class _ImpureError(ValueError):
    """A function gave two answers for one history."""


def _agree(answer: Any, probabilities: Floats) -> bool:
    again = np.asarray(answer, dtype=float)
    if again.shape != probabilities.shape or not (total := again.sum()) > 0:
        return False
    return bool(np.abs(again / total - probabilities).max() <= NOISE)


def _some_runs(
    fresh: Callable[[], Callable], parent: Ints, step: Callable[[int], tuple], calls: int
) -> Iterator[tuple[int, History, Any]]:
    """Play whole runs, in a scattered order, until so many calls are spent."""
    ends = np.flatnonzero(np.bincount(parent[1:], minlength=len(parent)) == 0)
    rng = np.random.default_rng(0)
    while True:
        for end in rng.permutation(ends):
            path = [int(end)]
            while path[-1]:
                path.append(int(parent[path[-1]]))
            function, history = fresh(), tuple[Any, ...]()
            for node in reversed(path):
                history = (*history, step(node)) if node else ()
                yield node, history, function(history)
            if (calls := calls - len(path)) <= 0:
                return


def _all_runs(
    first: Snapshot, parent: Ints, step: Callable[[int], tuple]
) -> Iterator[tuple[int, History, Any]]:
    """Play every run. Where runs part ways, each goes on with its own copy of the function."""
    children = 1 + parent[1:].argsort(kind="stable")
    offsets = parent[children].searchsorted(np.arange(len(parent) + 1))
    stack: list[tuple[int, History, Any]] = [(0, (), first)]
    copied = 0
    while stack and copied < limits.COPIED_OBJECTS:
        node, history, state = stack.pop()
        if isinstance(state, Snapshot):
            copied, state = copied + len(state.copied), state.copy()
        yield node, history, state(history)
        following = children[offsets[node] : offsets[node + 1]].tolist()
        state = Snapshot(state) if len(following) > 1 else state
        stack += [(child, (*history, step(child)), state) for child in following]
