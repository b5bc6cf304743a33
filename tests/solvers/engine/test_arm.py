"""The kernels hold nothing that only x86 can do."""

import gc
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

import solvers
from solvers.engine.kernels import Kernel

ARM = "aarch64-unknown-linux-gnu"


def kernels():
    found = (value for value in gc.get_objects() if type(value) is Kernel)
    return {result.library for kernel in found for result in kernel.overloads.values()}


@pytest.mark.slow
def test_kernels_compile_for_64_bit_arm():
    rng = np.random.default_rng(0)
    real, whole = rng.normal(size=(150, 150)), rng.integers(-1, 2, (30, 30))
    for weights in (whole, real, real[:70, :70] * (rng.random((70, 70)) < 0.1)):
        for restarts in (1, 64):
            solvers.anneal(solvers.Ising(weights), restarts=restarts, steps=100)
    solvers.anneal(solvers.Qap(abs(whole), abs(whole)), steps=100)
    solvers.anneal(solvers.Tsp.random(20), steps=100)

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(ARM).create_target_machine(cpu="neoverse-n1", opt=1)
    texts = sorted((str(library._get_module_for_linking()) for library in kernels()), key=len)
    # Other tests leave their kernels in this process. Those with vectors are the ones at risk.
    by_vectors = {frozenset(re.findall(r"<\d\d x \w+>", text)): text for text in texts}
    assert len(by_vectors) >= 5
    for text in by_vectors.values():
        text = text.replace("llvm.x86.atomic", "atomic")  # the backend's form of a reference count
        assert "llvm.x86" not in text
        module = llvm.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", text))
        module.triple, module.data_layout = ARM, str(machine.target_data)
        assert machine.emit_object(module)[18:20] == b"\xb7\x00"  # ELF's number for AArch64
