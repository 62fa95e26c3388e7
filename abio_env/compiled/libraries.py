"""What LLVM does with a part, which is little, and with a whole function, which is the rest."""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary, RuntimeLinker


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.parts: dict[str, bytes] = {}  # the bitcode of all that it calls, at any depth
        self.environments: list[Any] = []  # their Python objects, with which they print or raise

    def _optimize_functions(self, module: Any) -> None:
        """Only clear away Numba's copying of tuples, which is most of what it writes."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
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
    """Bitcode, named by its cache key."""

    @classmethod
    def restore(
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
    """Machine code, named by the one symbol that it offers."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()

    def finalize(self) -> None:
        self._gather_callees()
        module = self._link_parts(self._final_module)
        # Mutual recursion finds its functions by name once they are machine code.
        sought = {each.name.removeprefix(RuntimeLinker.PREFIX) for each in module.global_variables}
        for function in _definitions(module):
            if function.name not in {self.name, *sought}:
                function.linkage = "internal"  # so LLVM may drop it, or its unused arguments
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        self._finalize_final_module()
        _bind(self._codegen, self.environments)

    def contents(self) -> tuple[Any, list[Any], set[Any]]:
        return self.serialize_using_object_code(), self.environments, self._reload_init

    @staticmethod
    def restore(codegen: Any, code: Any, environments: list[Any], loaders: set[Any]) -> Any:
        for load in loaders:
            load()
        library = codegen.unserialize_library(code)
        library.environments = environments
        _bind(codegen, environments)
        return library


def _bind(codegen: Any, environments: list[Any]) -> None:
    for environment in environments:
        codegen.set_env(environment.env_name, environment)


def _definitions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]
