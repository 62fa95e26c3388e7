"""The decorators behind all compiled code, which is cached on disk and free of the GIL.

Only this package imports Numba or llvmlite. CONTRIBUTING.md has the rules for writing a kernel.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from abio_env.compiled.dispatch import Kernel
from abio_env.compiled.interpreted import Interpreted

__all__ = [
    "Function",
    "always_compiled",
    "compiled",
    "direct",
    "fused",
    "inlined",
    "kernel",
    "linked",
]

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba would take an option that is left out from whichever caller came first.
_DEFAULTS: dict[str, Any] = dict.fromkeys(("_nrt", "forceinline", "fastmath", "linked"), False)
_DEFAULTS |= {"nopython": True, "error_model": "numpy"}


def compiled(function: Function) -> Function:
    """Compile on first use. The function may allocate arrays."""
    return _compile(function, _nrt=True)


def kernel(function: Function) -> Function:
    """Compile without reference counts, which otherwise dominate small functions.

    The function may slice the arrays that it is given, but may neither make nor return one.
    """
    return _compile(function)


def fused(function: Function) -> Function:
    """A kernel that LLVM merges into its callers, for hot ones that take many arrays."""
    return _compile(function, forceinline=True)


def inlined(function: Function) -> Function:
    """Paste into each compiled caller, for what Numba cannot return: a tuple with a record."""
    return _compile(function, _nrt=True, inline="always")


def linked(function: Function) -> Function:
    """A large kernel with several callers, which share its machine code and get no copy."""
    return _compile(function, linked=True)


def always_compiled(function: Function) -> Function:
    """A kernel that NUMBA_DISABLE_JIT leaves compiled, with all that it calls."""
    return cast("Function", Kernel(function, None, _DEFAULTS))


def direct(function: Function) -> Function:
    """Call a kernel without Numba's look at its arguments, which takes longer than a turn.

    For Python callers only. Nothing checks that each call has the types of the first.
    """
    if isinstance(function, Interpreted):
        return function
    dispatcher: Any = function
    entry: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast("Function", call)


def _compile(function: Function, **options: Any) -> Function:
    kind = Interpreted if numba.config.DISABLE_JIT else Kernel
    return cast("Function", kind(function, None, _DEFAULTS | options))
