"""From a Python function to a part: Numba's own passes, up to LLVM's intermediate form."""

import contextlib
import functools
import gc
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import compiler, config, funcdesc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from abio_env.compiled.libraries import PartLibrary

NOTICE = "abio-env: compiling, which later runs will skip (`abio warm` does it all ahead of time)"
QUIET = "ABIO_QUIET_COMPILE"


class PartPipeline(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, key: Callable[[tuple[Any, ...]], str], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._key = key

    def define_pipelines(self) -> Any:
        state = self.state
        # Numba numbers its symbols as it goes, but stored parts need the same name in any process.
        state.func_id.unique_id = key = self._key(tuple(state.args))
        state.targetctx = state.targetctx.subtarget(mangler=functools.partial(_symbol, key))
        state.library = PartLibrary(state.targetctx.codegen(), key)
        state.flags.no_compile = True
        return super().define_pipelines()


def _symbol(key: str, name: str, types: Any, *, abi_tags: Any = (), uid: Any = None) -> Any:
    """A part's key covers its argument types, whose own names differ from process to process."""
    return funcdesc.default_mangler(name, () if uid == key else types, abi_tags=abi_tags, uid=uid)


def load_compiler() -> None:
    """Finish Numba's own loading, which it leaves to the first kernel."""
    with compiling():
        cpu_target.target_context.refresh()


def load_runtime() -> None:
    """Define only the symbols that cached machine code may name, which is far quicker."""
    with compiling():
        rtsys.initialize(cpu_target.target_context)
        importlib.import_module("numba.cpython.hashing")


def announce() -> None:
    """Explain the wait, once."""
    if not os.environ.get(QUIET):
        os.environ[QUIET] = "1"  # in the environment, so that worker processes do not say it again
        print(NOTICE, file=sys.stderr, flush=True)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """The conditions for compiling a function, or for loading one."""
    with global_compiler_lock:
        thresholds, disabled = gc.get_threshold(), config.DISABLE_JIT
        # The compiler makes millions of objects that stay alive, and searching them takes seconds.
        gc.set_threshold(500_000)
        config.DISABLE_JIT = False  # what is `always_compiled` needs Numba's own functions compiled
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
            config.DISABLE_JIT = disabled
