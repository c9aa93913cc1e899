"""Compile a helper no further than the kernels that link it need.

Left to itself, numba optimises every helper and makes machine code of it, and then does both again inside each
caller. No helper is ever run on its own, so that is a sixth of a first run wasted. This overrides two private methods
of numba's. Should they be renamed, compiling only takes longer.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedOnly(JITCodeLibrary):
    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        whole = self._final_module.clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # for which LLVM makes no code
        super()._finalize_final_module()
        self._final_module = whole


class HelperCompiler(Compiler):
    """A ``pipeline_class`` for a function that only other compiled functions call."""

    def compile_extra(self, function: Any) -> Any:
        """Compile this ``function`` into a library that is only linked."""
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
