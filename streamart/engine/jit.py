"""The one way kernels are compiled: cached on disk, free of the GIL, never with fastmath."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_HELPER = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True)(function))


def inlined(function: Function) -> Function:
    """For small helpers of kernels: a real call would count references to each array it is given."""
    return cast(Function, njit(cache=True, nogil=True, inline="always")(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that it can pass arrays around without counting references."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def lean(function: Function) -> Function:
    """A helper of lean kernels. It cannot be called from Python, which halves its time to compile."""
    return cast(Function, njit(**_HELPER)(function))


def lean_inlined(function: Function) -> Function:
    return cast(Function, njit(forceinline=True, **_HELPER)(function))
