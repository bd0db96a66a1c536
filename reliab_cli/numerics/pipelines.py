"""numba's compiler without the work that it repeats, which took half of a first run's compiling.

numba optimises a function three times and makes its machine code, and does that again within each of its
callers. Here a kernel and all that it calls are optimised together, once. The names overridden are private.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# A kernel that calls one of these is slower if it is inlined before its loops are optimised.
_OWN_VECTOR_CODE = {"use_widest_registers", "transpose_square"}


class _Library(JITCodeLibrary):
    """The code of one kernel.

    is_inner: it runs only as a part of its callers. is_delicate: it must be optimised as numba would do it.
    """

    def __init__(self, codegen: Any, name: str, *, is_inner: bool, is_delicate: bool) -> None:
        super().__init__(codegen, name)
        self.is_inner, self.is_delicate = is_inner, is_delicate
        self.enable_object_caching()

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        if self.is_delicate:  # numba would set up an optimiser even for a function that is merely declared
            defined = [function for function in ll_module.functions if not function.is_declaration]
            super()._optimize_functions(SimpleNamespace(functions=defined))

    def _optimize_final_module(self) -> None:
        if self.is_delicate or not self.is_inner:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self.is_inner:
            self._finalized = True
            self._get_module_for_linking()  # keeps a copy for the callers
            for function in self._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "available_externally"  # which gets no machine code
        super()._finalize_final_module()


class Pipeline(Compiler):
    """Compiles a kernel into a `_Library`."""

    def compile_extra(self, func: Any) -> Any:
        flags = self.state.flags
        is_summing = "reassoc" in flags.fastmath.flags  # so the passes decide the order of its sums
        self.state.library = _Library(
            self.state.targetctx.codegen(),
            func.__qualname__,
            is_inner=flags.no_cpython_wrapper,
            is_delicate=is_summing or not _OWN_VECTOR_CODE.isdisjoint(func.__code__.co_names),
        )
        return super().compile_extra(func)
