"""What LLVM does with a part, which is little, and with a whole function, which is the rest."""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary, RuntimeLinker


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Named by its function's cache key, which is also a part of that function's symbols."""

    def __init__(self, codegen: Any, key: str) -> None:
        super().__init__(codegen, key)
        self.parts: dict[str, bytes] = {}  # the bitcode of all that it calls, at any depth
        self.environments: list[Any] = []  # of those parts; Numba holds them only weakly

    def _optimize_functions(self, module: Any) -> None:
        """Only clear away Numba's copying of tuples, which is most of what it writes."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_dead_code_elimination_pass()
        passes.run(module, self._codegen._pass_builder())

    def _gather_callees(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._reload_init |= library._reload_init
            if isinstance(library, PartLibrary):
                self.parts |= library.parts
                self.environments += library.environments
                self._dynamic_globals += library._dynamic_globals
            else:
                self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self.environments = list(dict.fromkeys(self.environments))

    def _link_parts(self, module: Any) -> Any:
        for bitcode in self.parts.values():
            module.link_in(binding.parse_bitcode(bitcode))
        return module


class PartLibrary(_Library):
    @classmethod
    def holding(
        cls, codegen: Any, parts: dict[str, bytes], environments: list[Any], loaders: set[Any]
    ) -> "PartLibrary":
        """The library whose `contents` these are."""
        library = cls(codegen, "restored")
        library.parts, library.environments, library._reload_init = parts, environments, loaders
        library._finalized = True
        for load in loaders:
            load()
        return library

    def contents(self) -> tuple[dict[str, bytes], list[Any], set[Any]]:
        return self.parts, self.environments, self._reload_init

    def finalize(self) -> None:
        self._gather_callees()
        self._finalize_dynamic_globals()
        self.parts[self.name] = self._final_module.as_bitcode()
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller under Numba's own decorators."""
        module = self._link_parts(binding.parse_assembly(""))
        for function in _definitions(module):
            if function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class WholeLibrary(_Library):
    def __init__(self, codegen: Any, key: str) -> None:
        super().__init__(codegen, key)
        self.enable_object_caching()

    def finalize(self) -> None:
        self._gather_callees()
        module = self._link_parts(self._final_module)
        # Mutual recursion finds its functions by name once they are machine code.
        sought = {each.name.removeprefix(RuntimeLinker.PREFIX) for each in module.global_variables}
        for function in _definitions(module):
            if self.name not in function.name and function.name not in sought:
                function.linkage = "internal"  # so LLVM may drop it, or its unused arguments
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        self._finalize_final_module()


def _definitions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]
