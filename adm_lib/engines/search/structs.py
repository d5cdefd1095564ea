"""Mutable records that compiled code passes by reference, declared like dataclasses."""

from typing import Annotated, Any, TypeAlias, cast, get_args, get_origin

import numba
import numpy as np
from numba.experimental import structref
from numpy.typing import NDArray

Key: TypeAlias = Annotated[Any, numba.uint64]
Keys: TypeAlias = Annotated[NDArray[np.uint64], numba.uint64[::1]]
Ints: TypeAlias = Annotated[NDArray[np.int64], numba.int64[::1]]
Ints2: TypeAlias = Annotated[NDArray[np.int64], numba.int64[:, ::1]]
Ints3: TypeAlias = Annotated[NDArray[np.int64], numba.int64[:, :, ::1]]
Floats: TypeAlias = Annotated[NDArray[np.float64], numba.float64[::1]]
Floats2: TypeAlias = Annotated[NDArray[np.float64], numba.float64[:, ::1]]
Floats3: TypeAlias = Annotated[NDArray[np.float64], numba.float64[:, :, ::1]]

# numba compiles a function afresh for each plain integer constant that is passed to it.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))


class Struct(structref.StructRefProxy):
    """Subclass this and annotate the fields. In compiled code, ``Name()`` is a zeroed record."""

    kind: Any
    numba_type: Any

    def __init_subclass__(cls) -> None:
        # numba pickles this class into its cache, so it must be found again by name.
        names = {"__module__": cls.__module__, "__qualname__": f"{cls.__name__}.kind"}
        cls.kind = structref.register(type(cls.__name__, (numba.types.StructRef,), names))
        structref.define_boxing(cls.kind, cls)
        fields = [(name, _numba_type(hint)) for name, hint in cls.__annotations__.items()]
        record = cls.numba_type = cls.kind(fields)
        record.name = cls.__name__  # the default spells out every field, in every symbol
        numba.extending.overload(cls)(lambda: lambda: structref.new(record))  # type: ignore[call-arg]

    def __new__(cls) -> Any:
        raise TypeError(f"only compiled code can make a {cls.__name__}")


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        return get_args(hint)[1]
    if get_origin(hint) is list:
        return numba.types.List(_numba_type(get_args(hint)[0]))
    return hint.numba_type if issubclass(hint, Struct) else numba.typeof(hint())
