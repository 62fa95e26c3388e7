"""One function, compiled in two ways: as a part for compiled callers, and whole for Python.

Left to itself, Numba gives every function two wrappers, optimises it with all that it calls, and
makes machine code of that, so a helper at depth five is optimised five times. Here a part stops at
LLVM's intermediate form, and only what Python calls is optimised and turned into machine code.
"""

import contextlib
import functools
import gc
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from numba import types
from numba.core import compiler, errors, sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from abio_env.compiled import cache
from abio_env.compiled.fingerprint import fingerprint
from abio_env.compiled.libraries import PartLibrary, WholeLibrary

Types = tuple[Any, ...]

NOTICE = "abio-env: compiling, which later runs will skip (`abio warm` does it all ahead of time)"
QUIET = "ABIO_QUIET_COMPILE"


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Looks in the cache before it compiles."""

    library_class: Any

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, {}, options, functools.partial(_Pipeline, self))

    def key(self, arguments: Types) -> str:
        return fingerprint(self.py_func, self.targetoptions, arguments)

    def compile(self, signature: Any) -> Any:
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        with global_compiler_lock, self._compiling_counter, _few_collections():
            if arguments not in self.overloads:
                self.targetctx.refresh()
                self.add_overload(self._fetch(arguments))
            return self.overloads[arguments].entry_point

    def _fetch(self, arguments: Types) -> Any:
        key = self.key(arguments)
        if stored := cache.load(self.py_func, key):
            result = self._restore(stored)
            # A class of the main script is stored by value, and comes back as another class.
            if result.signature.args == arguments:
                return result
        _announce()
        result = self._compiler.compile(arguments, None)
        result.library.environments.append(result.environment)
        if not result.library.has_dynamic_globals:  # addresses, which hold in this process only
            cache.save(self.py_func, key, self._store(result))
        return result


class Kernel(_Dispatcher):
    """What the decorators return. Compiled code that names it gets its part."""

    library_class = WholeLibrary

    def __init__(self, function: Any, local_types: Any, options: dict[str, Any]) -> None:
        options = dict(options)
        self.is_linked = options.pop("linked", False)
        super().__init__(function, options | {"nogil": True})
        self._part = _Link(self, options) if self.is_linked else _Part(function, options)
        self.typingctx._remove_global(self)
        self.typingctx.insert_global(self, self._numba_type_)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._part)

    def __reduce__(self) -> Any:
        """Pickle by name where that is possible, as for any function."""
        is_global = getattr(sys.modules.get(self.__module__), self.__qualname__, None) is self
        by_name = is_global and self.__module__ != "__main__"
        return self.__qualname__ if by_name else super().__reduce__()

    def add_overload(self, result: Any) -> None:
        # An environment holds the Python objects that a function needs to print or to raise.
        for environment in result._find_referenced_environments():
            result.codegen.set_env(environment.env_name, environment)
        super().add_overload(result)

    def _store(self, result: Any) -> Any:
        return result._reduce()

    def _restore(self, stored: Any) -> Any:
        return compiler.CompileResult._rebuild(self.targetctx, *stored)


class _Part(_Dispatcher):
    library_class = PartLibrary

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options | {"no_cpython_wrapper": True})
        self._compiler._customize_flags = _without_machine_code

    def get_call_template(self, arguments: Types, keywords: dict[str, Any]) -> Any:
        """Compile once for all whole numbers, and not for each constant, if the function allows."""
        constant = (types.IntegerLiteral, types.BooleanLiteral)
        general = tuple(types.unliteral(a) if isinstance(a, constant) else a for a in arguments)
        if general != tuple(arguments):
            with contextlib.suppress(errors.TypingError, errors.ForceLiteralArg):
                return super().get_call_template(general, keywords)
        return super().get_call_template(arguments, keywords)

    def add_overload(self, result: Any) -> None:
        result = result._replace(entry_point=object())  # Numba uses it only as a key
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result

    def _store(self, result: Any) -> Any:
        result.fndesc.typemap = result.fndesc.calltypes = None  # large, and no longer needed
        return result.library.contents(), result.fndesc, result.signature

    def _restore(self, stored: Any) -> Any:
        contents, description, signature = stored
        library = PartLibrary.holding(self.targetctx.codegen(), *contents)
        return compiler.compile_result(library=library, fndesc=description, signature=signature)


class _Link(_Part):
    """A part that holds no code, and has its callers call the whole function's by name."""

    def __init__(self, whole: Kernel, options: dict[str, Any]) -> None:
        super().__init__(whole.py_func, options)
        self._whole = whole

    def _fetch(self, arguments: Types) -> Any:
        contents: Any = ({}, [], {_Load(self._whole, arguments)})
        self._whole.compile(arguments)
        result = self._whole.overloads[arguments]
        return self._restore((contents, result.fndesc, result.signature))


class _Load(NamedTuple):
    """Stored with each caller of a linked function, and run before that caller is loaded."""

    whole: Kernel
    arguments: Types

    def __call__(self) -> None:
        self.whole.compile(self.arguments)


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    """Numba's own passes, writing to our library under a name that is the same in every process."""

    def __init__(self, dispatcher: _Dispatcher, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._dispatcher = dispatcher

    def define_pipelines(self) -> Any:
        state = self.state
        state.func_id.unique_id = key = self._dispatcher.key(tuple(state.args))
        state.library = self._dispatcher.library_class(state.targetctx.codegen(), key)
        return super().define_pipelines()


def _without_machine_code(flags: Any) -> Any:
    flags.no_compile = True
    return flags


def _announce() -> None:
    if not os.environ.get(QUIET):
        os.environ[QUIET] = "1"  # so that worker processes do not say it again
        print(NOTICE, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _few_collections() -> Iterator[None]:
    """The compiler makes millions of objects that stay alive, and searching them takes seconds."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
