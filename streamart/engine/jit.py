"""The one way kernels are compiled: cached on disk, free of the GIL, never with fastmath."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True)(function))


def inlined(function: Function) -> Function:
    """For small helpers of kernels: a real call would count references to each array it is given."""
    return cast(Function, njit(cache=True, nogil=True, inline="always")(function))
