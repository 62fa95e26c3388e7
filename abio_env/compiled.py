"""The decorators behind all compiled code: cached on disk, and free of the GIL."""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (abio_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile on first use. The function may allocate arrays."""
    return _compile(function)


def kernel(function: Function) -> Function:
    """Compile without reference counts, which otherwise dominate small functions.

    The function may slice the arrays that it is given, but may neither make nor return one.
    """
    return _compile(function, _nrt=False)


def fused(function: Function) -> Function:
    """A kernel that LLVM merges into its callers, for hot ones that take many arrays."""
    return _compile(function, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """Paste into each compiled caller, for what Numba cannot return: a tuple with a record."""
    return cast("Function", numba.njit(inline="always")(function))


def _compile(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no source file or no writable folder, Numba refuses to cache: compile in each process.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
        # Numba watches only the function's own file, though it inlines code from others.
        index = dispatcher._cache._cache_file
        index._source_stamp = (index._source_stamp, _digest_of_imports(function.__module__))
    return cast("Function", dispatcher)


@functools.cache
def _digest_of_imports(module: str) -> str:
    reached: set[str] = set()
    pending = {module}
    while pending:
        reached |= pending
        pending = {name for parent in pending for name in _imports(parent)} - reached
    sources = "".join(_source(name) for name in sorted(reached - {module}))
    return hashlib.sha256(sources.encode()).hexdigest()


@functools.cache
def _imports(module: str) -> set[str]:
    found = set()
    for parent, names in _IMPORT.findall(_source(module)):
        found |= {parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))}
    # Packages only gather names, and following them would tie every module to every other.
    modules = found & sys.modules.keys()
    return {name for name in modules if not hasattr(sys.modules[name], "__path__")}


@functools.cache
def _source(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_text(encoding="utf-8") if file else ""
