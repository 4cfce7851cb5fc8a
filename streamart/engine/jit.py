"""The one way kernels are compiled: cached on disk, free of the GIL, never with fastmath."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from crc32c import crc32c
from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# The packages whose code or constants may be compiled into a kernel of another file.
_KERNEL_HELPERS = ("engine", "records", "formats", "kafka/codec")
_HELPER = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


@cache
def _sources_digest() -> str:
    root = Path(__file__).parents[1]
    paths = sorted(path for package in _KERNEL_HELPERS for path in (root / package).rglob("*.py"))
    return f"{crc32c(b''.join(path.read_bytes() for path in paths)):08x}"


@cache
def _drop_stale_kernels(folder: Path) -> None:
    """numba watches only a kernel's own file, so after an upgrade it could run a helper's old code."""
    marker = folder / f"{_sources_digest()}.sources"
    if not marker.exists():
        for path in (*folder.glob("*.nb[ic]"), *folder.glob("*.sources")):
            path.unlink(missing_ok=True)
        marker.touch()


def _cached(function: Function, **options: Any) -> Function:
    compiled = njit(cache=True, nogil=True, **options)(function)
    _drop_stale_kernels(Path(compiled.stats.cache_path))
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    return _cached(function)


def inlined(function: Function) -> Function:
    """For small helpers of kernels: a real call would count references to each array it is given."""
    return _cached(function, inline="always")


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that it can pass arrays around without counting references."""
    return _cached(function, error_model="numpy", _nrt=False)


def lean(function: Function) -> Function:
    """A helper of lean kernels. It cannot be called from Python, which halves its time to compile."""
    return cast(Function, njit(**_HELPER)(function))


def lean_inlined(function: Function) -> Function:
    return cast(Function, njit(forceinline=True, **_HELPER)(function))
