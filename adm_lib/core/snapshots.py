"""What a callable holds at one moment: its attributes, its closure and the globals that it names.

Only small, plain data is recorded. Copies share everything else with the original, so that a
network's weights, a file or a lock is never duplicated. `copy.deepcopy` would duplicate those, and
would share closures and default arguments, where a memory that is set once can hide for good.
"""

import io
import pickle
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from . import limits

_ATOMS = (int, float, bool, str, bytes, type(None))
_CONTAINERS = (list, tuple, dict, set, deque, defaultdict, Counter, OrderedDict)
_WRAPPERS = (partial, MethodType, SimpleNamespace, CellType)


class Snapshot(pickle.Pickler):
    """Two snapshots of a callable have the same ``data`` if nothing recorded has changed."""

    def __init__(self, function: Callable) -> None:
        super().__init__(stream := io.BytesIO(), protocol=4)
        self.shared: dict[int, Any] = {}
        self.copied: dict[int, Any] = {}
        self.function, self.data = function, b""
        with suppress(Exception):  # what defies pickling is shared as a whole
            self.dump((function, type(function).__call__))
            self.data = stream.getvalue()

    def copy(self) -> Callable:
        """A callable in the state that was recorded."""
        return _Loader(self).load()[0] if self.data else self.function

    def persistent_id(self, part: Any) -> int | None:
        if type(part) in _ATOMS or id(part) in self.copied:
            return None
        room = len(self.copied) < limits.SNAPSHOT_OBJECTS
        if room and id(part) not in self.shared and _is_plain(part):
            self.copied[id(part)] = part
            return None
        self.shared[id(part)] = part
        return id(part)

    def reducer_override(self, part: Any) -> Any:
        if type(part) is CellType:
            with suppress(ValueError):  # an empty cell
                return CellType, (), [part.cell_contents], None, None, _fill_cell
            return CellType, ()
        if type(part) is not FunctionType:
            return NotImplemented
        scope = self.shared[id(part.__globals__)] = part.__globals__
        named = {name: scope[name] for name in part.__code__.co_names if name in scope}
        own = {name: x for name, x in named.items() if _scope(x, scope) is scope}  # not imported
        state = (own, part.__defaults__, part.__kwdefaults__, vars(part))
        return _function, (part.__code__, scope, part.__closure__), state, None, None, _fill


class _Loader(pickle.Unpickler):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(io.BytesIO(snapshot.data))
        self.shared = snapshot.shared

    def persistent_load(self, key: int) -> Any:
        part = self.shared[key]
        if type(part) is np.ndarray:  # a copy must not write into the original's array
            part = part.view()
            part.flags.writeable = False
        return part


def _is_plain(part: Any) -> bool:
    kind: Any = type(part)
    if kind in _CONTAINERS:
        return len(part) <= limits.SNAPSHOT_ITEMS
    if kind is np.ndarray:
        return bool(part.nbytes <= limits.SNAPSHOT_BYTES)
    if kind is FunctionType:
        return part.__globals__ is not globals()
    if kind in _WRAPPERS:
        return True
    special = (kind.__reduce_ex__, kind.__reduce__) != (object.__reduce_ex__, object.__reduce__)
    if special or kind is object or issubclass(kind, type) or hasattr(kind, "__del__"):
        return False
    with suppress(Exception):  # this fails for files, locks and the like
        return bool(part.__reduce_ex__(4))
    return False


def _scope(part: Any, default: dict) -> dict:
    return part.__globals__ if type(part) is FunctionType else default


def _function(code: Any, scope: dict, closure: Any) -> Callable:
    return FunctionType(code, dict(scope), closure=closure)


def _fill(function: Any, state: tuple) -> None:
    own, function.__defaults__, function.__kwdefaults__, function.__dict__ = state
    function.__globals__.update(own)


def _fill_cell(cell: CellType, contents: list) -> None:
    cell.cell_contents = contents[0]
