"""Numba's compiler, less two things that take a third of its time here and give nothing.

It optimises each function together with all that it calls, and generates machine code for it. A
helper never runs from that code, since its IR is linked into a kernel that is optimised anyway, so
each level of helpers would repeat the work of all below it. And compiling makes so many objects
that the garbage collector keeps searching the whole process.

The library's hooks are private to Numba. If they are renamed, they are not called, and helpers
compile in full.
"""

import gc
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba goes on to store a pointer in a global, so only the globals are given to the engine.
        variables = self._final_module.global_variables
        shared = [str(variable) for variable in variables if variable.linkage.name == "common"]
        if shared:
            self._finalized = True
            self._get_module_for_linking()  # It keeps the result for the callers.
            self._final_module: Any = binding.parse_assembly("\n".join(shared))
        super()._finalize_final_module()


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()  # The compiler's lock is held, so calls only nest.
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class HelperCompiler(KernelCompiler):
    def __init__(self, typingctx: Any, targetctx: Any, library: Any, *arguments: Any) -> None:
        library = library or _HelperLibrary(targetctx.codegen(), "helper")
        super().__init__(typingctx, targetctx, library, *arguments)
