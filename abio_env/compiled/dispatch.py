"""One function, compiled in two ways: as a part for compiled callers, and whole for Python.

Left to itself, Numba gives every function two wrappers, optimises it with all that it calls, and
makes machine code of that, so a helper at depth five is optimised five times. Here a part stops at
LLVM's intermediate form, and only what Python calls is optimised and turned into machine code.
"""

import contextlib
import copy
import functools
import sys
from typing import Any, NamedTuple

from numba import types
from numba.core import compiler, errors, sigutils
from numba.core.environment import Environment
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from abio_env.compiled import cache, pipeline
from abio_env.compiled.fingerprint import fingerprint
from abio_env.compiled.libraries import PartLibrary, WholeLibrary

Types = tuple[Any, ...]


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Looks in the cache before it compiles. Subclasses say how to build, store and restore."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, {}, options, functools.partial(pipeline.PartPipeline, self.key))

    def key(self, arguments: Types) -> str:
        return fingerprint(self.py_func, self.targetoptions, arguments)

    def compile(self, signature: Any) -> Any:
        return self.result_for(tuple(sigutils.normalize_signature(signature)[0])).entry_point

    def result_for(self, arguments: Types) -> Any:
        with pipeline.compiling(), self._compiling_counter:
            if arguments not in self.overloads:
                self.add_overload(self._fetch(arguments))
            return self.overloads[arguments]

    def _fetch(self, arguments: Types) -> Any:
        key = self.key(arguments)
        if stored := cache.load(self.py_func, key):
            pipeline.load_runtime()
            result = self._restore(stored)
            # A class of the main script is stored by value, and comes back as another class.
            if result.signature.args == arguments:
                return result
        pipeline.announce()
        pipeline.load_compiler()
        result = self._build(arguments)
        if not result.library.has_dynamic_globals:  # addresses, which hold in this process only
            cache.save(self.py_func, key, self._store(result))
        return result


class Kernel(_Dispatcher):
    """What the decorators return: a wrapper for Python around the function's part.

    Compiled code that names it gets that part alone.
    """

    def __init__(self, function: Any, local_types: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options)  # Numba unpickles with all three arguments

    @functools.cached_property
    def part(self) -> "_Part":
        options = self.targetoptions | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return _Link(self, options) if options.pop("linked") else _Part(self.py_func, options)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.part)

    def __reduce__(self) -> Any:
        """Pickle by name where that is possible, as for any function."""
        is_global = getattr(sys.modules.get(self.__module__), self.__qualname__, None) is self
        by_name = is_global and self.__module__ != "__main__"
        return self.__qualname__ if by_name else super().__reduce__()

    def _build(self, arguments: Types) -> Any:
        part = self.part.result_for(arguments)
        # The wrapper keeps constants in an environment, which must not be the part's stored one.
        description = copy.copy(part.fndesc)
        description.env_name += "_wrapper"
        environment = Environment.from_fndesc(description)
        counted = self.targetoptions["_nrt"] or not all(map(_needs_no_copy, arguments))
        context = self.targetctx.subtarget(
            enable_nrt=counted, environment=environment, fndesc=description
        )
        library = WholeLibrary(context.codegen(), description.llvm_cpython_wrapper_name)
        library.add_linking_library(part.library)
        library.add_linking_library(rtsys.library)
        with context.push_code_library(library):
            context.create_cpython_wrapper(library, description, environment, None, True)
        return part._replace(
            entry_point=context.get_executable(library, description, environment),
            library=library,
            fndesc=description,
            environment=environment,
            reload_init=list(library._reload_init),
        )

    def _store(self, result: Any) -> Any:
        return result._reduce()

    def _restore(self, stored: Any) -> Any:
        return compiler.CompileResult._rebuild(self.targetctx, *stored)


class _Part(_Dispatcher):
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

    def _build(self, arguments: Types) -> Any:
        try:
            result = self._compiler.compile(arguments, None)
        except errors.ForceLiteralArg as request:
            fold = self._compiler.fold_argument_types
            raise request.bind_fold_arguments(lambda *given: fold(*given)[1]) from None
        result.library.environments.append(result.environment)
        result.fndesc.typemap = result.fndesc.calltypes = None  # large, and no longer needed
        return result

    def _store(self, result: Any) -> Any:
        return result.library.contents(), result.fndesc, result.signature

    def _restore(self, stored: Any) -> Any:
        contents, description, signature = stored
        library = PartLibrary.restore(self.targetctx.codegen(), *contents)
        return self._result(library, description, signature)

    def _result(self, library: Any, description: Any, signature: Any) -> Any:
        return compiler.compile_result(
            target_context=self.targetctx,
            library=library,
            fndesc=description,
            signature=signature,
            objectmode=False,
            lifted=(),
        )


class _Link(_Part):
    """A part that is machine code already. Its callers hold only its name, and how to load it."""

    def __init__(self, kernel: Kernel, options: dict[str, Any]) -> None:
        super().__init__(kernel.py_func, options)
        self._kernel = kernel
        self._loaded: list[Any] = []

    def key(self, arguments: Types) -> str:
        return super().key(arguments) + "L"

    def add_overload(self, result: Any) -> None:
        self._loaded.append(result.library)
        loaders = {_Load(self._kernel, result.signature.args)}
        reference = PartLibrary.restore(result.codegen, {}, [], set())
        reference._reload_init = loaders
        reference._dynamic_globals = result.library._dynamic_globals
        super().add_overload(result._replace(library=reference))

    def _build(self, arguments: Types) -> Any:
        part = super()._build(arguments)
        library = WholeLibrary(part.codegen, part.fndesc.llvm_func_name)
        library.add_linking_library(part.library)
        library.finalize()
        return part._replace(library=library)

    def _restore(self, stored: Any) -> Any:
        contents, description, signature = stored
        library = WholeLibrary.restore(self.targetctx.codegen(), *contents)
        return self._result(library, description, signature)


class _Load(NamedTuple):
    """Stored with each caller of a linked function, and run before that caller is loaded."""

    kernel: Kernel
    arguments: Types

    def __call__(self) -> None:
        self.kernel.part.compile(self.arguments)


def _needs_no_copy(kind: Any) -> bool:
    """Whether Python can hand such a value over with no allocation, as it cannot a list."""
    if isinstance(kind, types.BaseTuple):
        return all(map(_needs_no_copy, kind))
    return isinstance(kind, types.Number | types.Boolean | types.Array | types.Record)
