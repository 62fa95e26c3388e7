"""Call a kernel without Numba's look at its arguments, which takes longer than a turn."""

from collections.abc import Callable
from typing import Any, cast

import numba

from abio_env.compiled import Function


def direct(function: Function) -> Function:
    """For Python callers only. Nothing checks that each call has the types of the first."""
    dispatcher: Any = function
    entry: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast("Function", call)
