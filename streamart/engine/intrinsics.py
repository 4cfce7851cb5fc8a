"""Machine instructions that numba has no name for. LLVM lowers each to what the CPU offers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


def _trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


popcount: Callable[[Any], int] = intrinsic(_popcount)
trailing_zeros: Callable[[Any], int] = intrinsic(_trailing_zeros)
