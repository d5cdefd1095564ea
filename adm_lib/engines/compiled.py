"""Compiling hot loops with numba: once, saying so, and never from a stale cache."""

import functools
import gc
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_folders: dict[Any, Path] = {}  # where each kernel comes from
_compiling = threading.RLock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    The code goes beside the source or, if that is read-only, in the user's cache folder. It is
    compiled again when any file in its folder changes, so its callees and constants belong there.
    """
    folder = Path(inspect.getfile(function)).parent
    # numba watches only the function's own file, but names the cache after the function.
    function.__qualname__ += f"_{_digest(folder)}"
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # nowhere to write, so each process compiles for itself
        dispatcher = numba.njit(**_OPTIONS)(function)
    _folders[dispatcher] = folder
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compile a function for kernels to call. It is cached as a part of them.

    Python must not call it: leaving out the wrappers for that shortens the compile.
    """
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


@contextmanager
def quick_compiling() -> Iterator[None]:
    """Optimise lightly, and collect no garbage. Branchy code runs as fast and compiles sooner.

    Both settings belong to the whole process, so threads take turns.
    """
    config: Any = numba.config
    if config.DISABLE_JIT:
        raise RuntimeError(
            "this solver runs only as compiled code, and NUMBA_DISABLE_JIT turns the compiler off; "
            "unset it and start Python again"
        )
    with _compiling:
        level, collecting = config.OPT, gc.isenabled()
        config.OPT = type(level)(1)
        gc.disable()
        try:
            yield
        finally:
            config.OPT = level
            if collecting:
                gc.enable()


class _Announcer(event.Listener):
    """Explains the wait. numba reports a compile only if its cache did not have the code."""

    def on_start(self, compiling: Any) -> None:
        if folder := _folders.get(compiling.data["dispatcher"]):
            _announce(folder.name)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@functools.cache
def _digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in (*sorted(folder.glob("*.py")), Path(__file__))]
    return hashlib.sha256(b"".join([*sources, numba.__version__.encode()])).hexdigest()[:16]


@functools.cache
def _announce(name: str) -> None:
    print(
        f"adm_lib: compiling the {name} kernels. This happens once, and takes up to 30 s.",
        file=sys.stderr,
        flush=True,
    )
