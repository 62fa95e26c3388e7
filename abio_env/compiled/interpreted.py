"""Kernels as plain Python, under NUMBA_DISABLE_JIT=1, so that a debugger can stop in them.

Compiled code reads a record's fields as attributes, works in 64 bits however small the stored
number, and wraps around in silence. NumPy does none of that, so arguments come in views that do.
"""

import contextvars
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from abio_env.compiled.dispatch import Kernel

_inside = contextvars.ContextVar("inside a kernel", default=False)


class Interpreted(Kernel):
    """Runs as Python, except when compiled code calls it."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        arguments = _each(_as_in_kernel, arguments)
        keywords = {name: _each(_as_in_kernel, value) for name, value in keywords.items()}
        if _inside.get():
            return self.py_func(*arguments, **keywords)
        token = _inside.set(True)
        try:
            with np.errstate(all="ignore"):
                return _each(_as_returned, self.py_func(*arguments, **keywords))
        finally:
            _inside.reset(token)


class _Fields:
    """Reading and writing by index, by a field's name, or by attribute."""

    def __getitem__(self: Any, index: Any) -> Any:
        return _as_in_kernel(self._plain()[index])

    def __setitem__(self: Any, index: Any, value: Any) -> None:
        plain, value = self._plain(), _as_in_python(value)
        if isinstance(value, int):
            value = np.asarray(value).astype(plain[index].dtype)  # this wraps, and does not refuse
        plain[index] = value

    def __getattr__(self: Any, name: str) -> Any:
        if name not in (self._plain().dtype.names or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class _Record(_Fields):
    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def _plain(self) -> Any:
        return vars(self)["_record"]

    def __repr__(self) -> str:
        return repr({name: self[name] for name in self._plain().dtype.names})


class _Array(_Fields, np.ndarray[Any, Any]):
    def _plain(self) -> Any:
        return self.view(np.ndarray)

    def __iter__(self) -> Iterator[Any]:
        return map(_as_in_kernel, self._plain())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return _as_in_kernel(plain if plain.ndim else plain[()])

    def __repr__(self) -> str:
        return repr(self._plain())


def _as_in_kernel(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value if isinstance(value, _Array) else np.asarray(value).view(_Array)
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, np.integer | np.bool_) and not isinstance(value, np.uint64):
        return value.item()
    return value


def _as_in_python(value: Any) -> Any:
    if isinstance(value, _Array | _Record):
        return value._plain()
    return value


def _as_returned(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else _as_in_python(value)


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    """Convert a value, or all that a tuple holds."""
    if not isinstance(value, tuple):
        return convert(value)
    items = [_each(convert, item) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
