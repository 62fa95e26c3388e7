"""A cache key from everything that goes into a function's machine code, and from nothing else.

That is its bytecode, each constant and function that it names, at any depth and in any package,
its argument types, and the compiler. File names, file times and line numbers play no part.
"""

import enum
import functools
import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.extending import is_jitted

# The versions in `_compiler` stand for all that these hold.
_LIBRARIES = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}
_SETTINGS = ("OPT", "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE")


def fingerprint(function: FunctionType, options: dict[str, Any], arguments: tuple[Any, ...]) -> str:
    reached = [function]
    facts = [_compiler(), repr(options), _describe(arguments, (), reached)]
    for each in reached:  # it grows on the way
        digest, callees = _examine(each)
        facts.append(digest)
        reached += [callee for callee in callees if callee not in reached]
    return _digest("\n".join(facts).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


@functools.cache
def _compiler() -> str:
    versions = (sys.version_info, np.__version__, numba.__version__, llvmlite.__version__)
    settings = [getattr(numba.config, name) for name in _SETTINGS]
    processor = cpu_target.target_context.codegen().magic_tuple()
    ours = [_digest(file.read_bytes()) for file in sorted(Path(__file__).parent.glob("*.py"))]
    return repr((versions, settings, processor, ours))


@functools.cache
def _examine(function: FunctionType) -> tuple[str, list[FunctionType]]:
    """One function's digest, and those that it names. Like Numba, this reads its globals once."""
    codes = list(_nested(function.__code__))
    names = tuple(dict.fromkeys(name for code in codes for name in code.co_names))
    values = (
        (function.__module__, function.__qualname__, function.__defaults__),
        [(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames) for code in codes],
        [code.co_consts for code in codes],
        [cell.cell_contents for cell in function.__closure__ or ()],
        [(name, function.__globals__[name]) for name in names if name in function.__globals__],
    )
    callees: list[FunctionType] = []
    return _digest(_describe(values, names, callees).encode()), list(dict.fromkeys(callees))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _describe(value: Any, names: tuple[str, ...], callees: list[FunctionType]) -> str:
    """A value as text. `names` are the attributes that may be read, and `callees` is added to."""

    def each(*values: Any) -> str:
        return f"({','.join(_describe(item, names, callees) for item in values)})"

    if isinstance(value, enum.Enum):
        return each(type(value), value.name)
    if isinstance(value, np.ndarray | np.generic):
        layout = (value.dtype, value.shape, value.strides)
        return f"{layout}{_digest(value.tobytes())}"
    if value is None or isinstance(value, int | float | complex | str | bytes | np.dtype):
        return repr(value)
    if isinstance(value, tuple | list):
        return each(type(value), *value)
    if isinstance(value, frozenset):
        return str(sorted(map(each, value)))
    if isinstance(value, numba.types.Type):
        if isinstance(value, numba.types.Dispatcher):
            return each(value.dispatcher)
        members = value.types if isinstance(value, numba.types.BaseTuple) else [str(value)]
        return each(getattr(value, "instance_class", None), *members)
    if isinstance(value, ModuleType):
        if _is_library(value.__name__):
            return value.__name__
        # A name is followed once along a chain of modules, since two may import each other.
        return "".join(
            name + _describe(vars(value)[name], tuple(n for n in names if n != name), callees)
            for name in names
            if name in vars(value)
        )
    if is_jitted(value):
        callees.append(value.py_func)
        return repr((value.__module__, value.__qualname__, value.targetoptions))
    if isinstance(value, slice):
        return each(slice, value.start, value.stop, value.step)
    if isinstance(value, CodeType):  # `_examine` reads the nested code itself
        return value.co_name
    if not hasattr(value, "__name__"):
        return each(type(value), _content(value))
    module, name = getattr(value, "__module__", None), value.__name__
    if isinstance(value, enum.EnumMeta):
        members = [(key, member.value) for key, member in value.__members__.items()]  # type: ignore[var-annotated]
        return each(module, name, members)
    if isinstance(value, type) and hasattr(value, "_fields"):
        return each(module, name, value._fields, value.__new__.__defaults__)
    if module is None or _is_library(module):
        return f"{module}.{name}"
    # An extension of Numba's, such as an overload, whose compiled form is somewhere in its file.
    if isinstance(value, FunctionType):
        callees.append(value)
    return f"{module}.{name}{_source_digest(module)}"


def _content(value: object) -> str:
    """A digest of an object of any other type. One that cannot be read matches nothing."""
    try:
        return _digest(pickle.dumps(value))
    except (pickle.PicklingError, TypeError, AttributeError):
        return uuid.uuid4().hex


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


@functools.cache
def _source_digest(module: str) -> str:
    try:
        return _digest(inspect.getsource(sys.modules[module]).encode())
    except (KeyError, OSError, TypeError):  # typed at a prompt, or built in
        return ""
