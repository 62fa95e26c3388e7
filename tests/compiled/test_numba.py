"""What we need of Numba and llvmlite. After an upgrade, a failure here names the cause."""

import ast
import inspect
import pickle
import pkgutil
from pathlib import Path

import numba
import numpy as np
import pytest

from abio_env.compiled import always_compiled, compiled, direct, inlined, kernel, linked, vectors
from abio_env.compiled.memory import copy_into, prefetch, zero

ROOT = Path(__file__).parents[2]

# What we call or override, and the parameters that it had in the version that we tested.
PRIVATE = {
    "numba.core.dispatcher:Dispatcher.__init__": "py_func locals targetoptions pipeline_class",
    "numba.core.dispatcher:Dispatcher.compile": "sig",
    "numba.core.dispatcher:Dispatcher.add_overload": "cres",
    "numba.core.dispatcher:Dispatcher.get_call_template": "args kws",
    "numba.core.dispatcher:_FunctionCompiler.compile": "args return_type",
    "numba.core.dispatcher:_FunctionCompiler.fold_argument_types": "args kws",
    "numba.core.compiler:Compiler.define_pipelines": "",
    "numba.core.compiler:CompileResult._reduce": "",
    "numba.core.compiler:CompileResult._rebuild": "target_context libdata fndesc env signature "
    "objectmode lifted typeann reload_init referenced_envs",
    "numba.core.environment:Environment.from_fndesc": "fndesc",
    "numba.core.cpu:CPUContext.create_cpython_wrapper": "library fndesc env call_helper "
    "release_gil",
    "numba.core.cpu:CPUContext.get_executable": "library fndesc env",
    "numba.core.cpu:CPUContext.insert_user_function": "func fndesc libs",
    "numba.core.codegen:JITCodeLibrary._optimize_functions": "ll_module",
    "numba.core.codegen:JITCodeLibrary._get_module_for_linking": "",
    "numba.core.codegen:JITCodeLibrary._finalize_dynamic_globals": "",
    "numba.core.codegen:JITCodeLibrary._finalize_final_module": "",
    "numba.core.codegen:JITCodeLibrary.serialize_using_object_code": "",
    "numba.core.codegen:JITCPUCodegen._module_pass_manager": "kwargs",
    "numba.core.codegen:JITCPUCodegen._pass_builder": "kwargs",
    "numba.core.codegen:JITCPUCodegen.set_env": "env_name env",
    "numba.core.codegen:JITCPUCodegen.magic_tuple": "",
    "llvmlite.binding:ModulePassManager.add_sroa_pass": "",
    "llvmlite.binding:ModulePassManager.run": "IR pb",
}


@pytest.mark.parametrize("name", PRIVATE)
def test_a_private_function_is_as_it_was(name):
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters
    assert [each for each in parameters if each != "self"] == PRIVATE[name].split()


def test_only_the_compiled_package_imports_numba_or_llvmlite():
    importers = set()
    for package in ("abio_env", "wrappers", "baselines", "harness"):
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                if {name.partition(".")[0] for name in names} & {"numba", "llvmlite"}:
                    importers.add(file.parent)
    assert importers == {ROOT / "abio_env/compiled", ROOT / "abio_env/compiled/lanes"}


@kernel
def scaled(value, factor):
    return value * factor


@compiled
def refuse(value):
    raise ValueError("below zero", value)


@linked
def checked(value):
    if value < 0:
        refuse(value)
    return value


@compiled
def multiples(value):
    return np.array([scaled(value, 2), scaled(value, 3), checked(value)])


def test_callees_get_no_wrapper_and_no_version_for_each_constant():
    assert multiples(1.5).tolist() == [3.0, 4.5, 1.5]
    assert not scaled.signatures
    assert scaled.part.signatures in ([], [(numba.float64, numba.int64)])  # none if it was cached


def test_an_exception_crosses_a_linked_call():
    with pytest.raises(ValueError, match=r"below zero.*-2\.5"):
        multiples(-2.5)


@kernel
def pick(values, place):
    return values[place]


@kernel
def second(values):
    return pick(values, 1)


def test_a_callee_that_needs_a_constant_gets_it():
    assert second((True, 2.5)) == 2.5


def test_numbas_own_decorator_may_call_ours():
    assert numba.njit(lambda value: pick((value, checked(value + 1.0)), 1))(3.0) == 4.0


@kernel
def factorial(count):
    return 1 if count < 2 else count * factorial(count - 1)


def test_a_kernel_may_recurse_and_be_called_directly():
    assert direct(factorial)(10) == 3628800


@kernel
def total_of(values, start=0.5):
    for value in values:
        start += value
    return start


def test_a_kernel_takes_defaults_keywords_and_lists():
    assert total_of(np.ones(2)) == 2.5
    assert total_of(numba.typed.List([1.0, 2.0]), start=1.0) == 4.0


def test_a_kernel_pickles_by_name_or_by_value():
    assert pickle.loads(pickle.dumps(factorial)) is factorial
    assert pickle.loads(pickle.dumps(kernel(lambda value: value + 1)))(1) == 2


@inlined
def with_record(rows):
    return rows[0], 1.0


@kernel
def shift(rows, spare, narrow, wide):
    prefetch(rows)
    copy_into(spare, rows)
    zero(rows)
    copy_into(narrow, wide)
    row, one = with_record(spare)
    row.x += one


def test_whole_array_operations():
    rows = np.array([(1.0, 2), (3.0, 4)], [("x", np.float64), ("y", np.int8)])
    spare, narrow = np.zeros_like(rows), np.zeros(3, np.uint8)
    shift(rows, spare, narrow, np.arange(8)[::2])
    assert (rows.tolist(), spare.tolist()) == ([(0, 0), (0, 0)], [(2, 2), (3, 4)])
    assert narrow.tolist() == [0, 2, 4]


@always_compiled
def sum_of_squares(scratch):
    numbers = vectors.aligned(scratch.ctypes.data)
    for lane in range(vectors.LANES):
        numbers[lane] = lane + 1.0
    vector = vectors.load(numbers, 0)
    return vectors.total(vectors.multiply_add(vector, vector, vectors.spread(0.0)))


def test_pointers_and_vectors():
    assert sum_of_squares(np.zeros(2 * vectors.LANES)) == 30.0
