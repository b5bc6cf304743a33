"""All that relies on numba's private names. Its test says which of them a new release broke."""

import itertools
import pickle
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType, SimpleNamespace
from typing import Any

from llvmlite import ir
from llvmlite.binding import ffi
from numba import _helperlib
from numba.core import bytecode, serialize
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import CPUContext
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.types.functions import BaseFunction
from numba.np import arrayobj

#: An option of `numba.jit`: no reference counts.
UNCOUNTED = {"_nrt": False}

# numba names machine code by a per-process counter. Two versions of one function, cached by
# different processes, could then share a name, and the one loaded first would serve for both.
bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


class CachedDispatcher(CPUDispatcher):
    """A function that is compiled on first use, unless `cache` has it."""

    def __init__(self, function: FunctionType, cache: Any, **options: Any) -> None:
        super().__init__(function, targetoptions={"nopython": True, **options})
        self._cache = cache


def cached_c_function(function: FunctionType, signature: Any, cache: Any, **options: Any) -> CFunc:
    made = CFunc(function, signature, {}, options)
    made._cache = cache
    made.compile()
    return made


def to_bytes(result: CompileResult) -> bytes:
    return serialize.dumps(result._reduce())


def from_bytes(content: bytes, context: Any) -> CompileResult:
    return CompileResult._rebuild(context, *pickle.loads(content))


def new_array(context: Any, builder: Any, kind: Any, shape: Any) -> Any:
    """Generate `np.empty`."""
    return arrayobj._empty_nd_impl(context, builder, kind, shape)


def has_fixed_signatures(function: Any) -> bool:
    return not function._can_compile


def is_compiling() -> bool:
    """Whether another thread is."""
    lock = global_compiler_lock._lock
    if not lock.acquire(blocking=False):
        return True
    lock.release()
    return False


def load_compiler() -> None:
    """The slow imports that the first kernel needs, even one from the cache."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


@contextmanager
def generators_preserved() -> Iterator[None]:
    """Put back this thread's states of `random` and `np.random` in compiled code."""
    places = _helperlib.rnd_get_py_state_ptr(), _helperlib.rnd_get_np_state_ptr()
    states = [_helperlib.rnd_get_state(place) for place in places]
    try:
        yield
    finally:
        for place, state in zip(places, states, strict=True):
            _helperlib.rnd_set_state(place, state)


@contextmanager
def helpers_unbuilt() -> Iterator[None]:
    """Within the block, a function that only compiled code can call gets no machine code.

    numba would optimise and build each on its own, and then again as part of every caller.
    """
    with global_compiler_lock:
        context, lock = cpu_target.target_context, ffi.lib._lock
        codegen = context.codegen()
        before = codegen._library_class, lock._cblist
        codegen._library_class, lock._cblist = _Library, []  # numba times each call into LLVM
        try:
            with _typing_remembered():
                yield
        finally:
            codegen._library_class, lock._cblist = before


@contextmanager
def _typing_remembered() -> Iterator[None]:
    """numba goes through all the templates of `+` and `[]` at each use, several times over."""
    resolve = BaseFunction.get_call_type
    known: dict[Any, Any] = {}

    def remembering(function: Any, context: Any, kinds: Any, keywords: Any) -> Any:
        key = context, function, tuple(kinds)
        if not keywords and (signature := known.get(key)):
            function._impl_keys[signature.args] = function.typing_key
            return signature
        signature = resolve(function, context, kinds, keywords)
        # An overload has an implementation for each set of the caller's options.
        if not keywords and function._impl_keys[signature.args] is function.typing_key:
            known[key] = signature
        return signature

    is_outermost = resolve is _numba_call_type
    BaseFunction.get_call_type = remembering if is_outermost else resolve
    try:
        yield
    finally:
        BaseFunction.get_call_type = resolve


_numba_call_type = BaseFunction.get_call_type


def _c_wrapper(context: Any, library: Any, *arguments: Any) -> None:
    """numba gives one to each of its own small functions, such as `min`, and none is called."""
    if not getattr(library, "_is_helper", False) or ConfigStack().top().no_compile:  # a `cfunc`
        _numba_c_wrapper(context, library, *arguments)


_numba_c_wrapper, CPUContext.create_cfunc_wrapper = CPUContext.create_cfunc_wrapper, _c_wrapper


class _Library(JITCodeLibrary):
    _is_helper: bool | None = None

    def add_ir_module(self, module: Any) -> None:
        # Each function declares an environment, but only one with machine code can use it.
        text = str(module)
        is_plain = text.count("_ZN08NumbaEnv") == 1 and ".numba.unresolved" not in text
        self._is_helper = is_plain and self._is_helper is None  # a second module is a wrapper
        super().add_ir_module(_Text(module.name, text))

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if not self._is_helper:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_helper:
            self._finalize_dynamic_globals()
            self._finalized = True
        else:
            super()._finalize_final_module()

    def serialize_using_object_code(self) -> Any:
        if self._is_helper:
            return self.serialize_using_bitcode()
        return super().serialize_using_object_code()

    @property
    def codegen(self) -> Any:
        if self._is_helper and self._finalized:
            return SimpleNamespace(set_env=lambda *_: None, magic_tuple=self._codegen.magic_tuple)
        return self._codegen


class _Text(ir.Module):
    """A module that is already written out, which is slow."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self._text = name, text

    def __repr__(self) -> str:
        return self._text
