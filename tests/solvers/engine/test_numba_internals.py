"""If one of these fails after an upgrade of numba, it names what numba_internals.py has lost."""

import importlib
from functools import reduce

import numba
import numpy as np
import pytest

from solvers.engine import numba_internals
from solvers.engine.compiler import inlined
from solvers.engine.kernel_cache import KernelCache
from solvers.engine.kernels import kernel

PRIVATE_NAMES = """
llvmlite.binding.ffi:lib._lock._cblist
numba._helperlib:rnd_get_state numba._helperlib:rnd_set_state
numba._helperlib:rnd_get_np_state_ptr numba._helperlib:rnd_get_py_state_ptr
numba.core.bytecode:FunctionIdentity._unique_ids
numba.core.codegen:JITCodeLibrary._optimize_functions
numba.core.codegen:JITCodeLibrary._optimize_final_module
numba.core.codegen:JITCodeLibrary._finalize_final_module
numba.core.codegen:JITCodeLibrary._finalize_dynamic_globals
numba.core.codegen:JITCPUCodegen._library_class
numba.core.codegen:JITCPUCodegen._function_pass_manager
numba.core.compiler:CompileResult._reduce numba.core.compiler:CompileResult._rebuild
numba.core.compiler:Flags.no_compile
numba.core.compiler_lock:global_compiler_lock._lock
numba.core.cpu:CPUTargetOptions._nrt
numba.core.types.functions:BaseFunction.get_call_type
numba.np.arrayobj:_empty_nd_impl
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", PRIVATE_NAMES)
def test_numba_still_has(name):
    module, _, path = name.partition(":")
    assert reduce(getattr, path.split("."), importlib.import_module(module)) is not None


def test_a_dispatcher_tells_whether_its_signatures_are_fixed():
    assert numba_internals.has_fixed_signatures(numba.njit("f8(f8)")(lambda x: x))
    assert not numba_internals.has_fixed_signatures(numba.njit(lambda x: x))


@inlined
def doubled(x):
    return min(2 * x, 100.0)


@inlined
def shouted(x):
    print(x)
    return x


def test_a_helper_gets_no_machine_code_and_yet_serves_other_callers(monkeypatch, capsys):
    built, build = [], numba.core.codegen.JITCodeLibrary._finalize_specific
    monkeypatch.setattr(KernelCache, "load_overload", lambda *_: None)
    monkeypatch.setattr(
        numba.core.codegen.JITCodeLibrary,
        "_finalize_specific",
        lambda library: built.append(library.name) or build(library),
    )
    assert kernel(lambda x: shouted(doubled(x)))(2.0) == 4
    assert capsys.readouterr().out == "4.0\n"
    assert "shouted" in built and "doubled" not in built
    assert numba.njit(lambda x: doubled(x))(3.0) == 6


def test_the_generators_of_compiled_code_are_put_back():
    draw = numba.njit(lambda: np.random.random())
    with numba_internals.generators_preserved():
        first = draw()
    assert draw() == first
