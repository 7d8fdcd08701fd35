"""Link-time optimisation for kernels, which more than halves numba's compile time.

By default numba optimises each function and generates its machine code, then does both again inside every caller.
Here a kernel is lowered to LLVM IR once for each signature. Only an *entry point*, a kernel that Python calls, is
optimised and compiled, together with its callees. Functions that are not kernels keep numba's default pipeline.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from llvmlite import binding as llvm
from numba.core import compiler, config, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from predictive_agent._utils.compile_notice import compile_timer

DEFAULT_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    # Left unset, these three would be inherited from whichever caller is compiled first.
    "_nrt": False,
    "fastmath": False,
    "forceinline": False,
}


@dataclass
class EntryOptions:
    """These apply to an entry point and all of its callees."""

    releases_gil: bool = False
    unrolls_loops: bool = True


class _IRLibrary(JITCodeLibrary):
    """The IR of a kernel and its callees. Each function is simplified, but none is inlined or compiled."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                pass_manager, pass_builder = self._codegen._function_pass_manager()
                pass_manager.run(function, pass_builder)

    def _optimize_final_module(self) -> None:
        """The entry point's library does this."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryLibrary(JITCodeLibrary):
    """The machine code of one entry point. It exports only the wrapper that unboxes the arguments."""

    def __init__(self, codegen: Any, name: str, wrapper_name: str, options: EntryOptions) -> None:
        super().__init__(codegen, name)
        self._wrapper_name = wrapper_name
        self._options = options

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if self._options.releases_gil:  # such a kernel runs for long, so its wrapper's speed is irrelevant
            wrapper = module.get_function(self._wrapper_name)
            wrapper.add_function_attribute("noinline")  # which LLVM requires with `optnone`
            wrapper.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        # Internal linkage lets LLVM delete inlined callees, and the unused fields of tuple arguments.
        for function in self._final_module.functions:
            if not function.is_declaration and function.name != self._wrapper_name:
                function.linkage = llvm.Linkage.internal
        numba_config: Any = config  # its attributes are set at run time
        tuning = llvm.create_pipeline_tuning_options(speed_level=int(numba_config.OPT))
        tuning.loop_vectorization = bool(numba_config.LOOP_VECTORIZE)
        tuning.slp_vectorization = bool(numba_config.SLP_VECTORIZE)
        tuning.loop_unrolling = self._options.unrolls_loops
        pass_builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        pass_manager = pass_builder.getModulePassManager()
        pass_manager.add_refprune_pass()
        pass_manager.run(self._final_module, pass_builder)


def _normalize_type(argument_type: Any) -> Any:
    """Map literals and int32 to the types that arithmetic promotes them to, so that calls share a signature."""
    argument_type = types.unliteral(argument_type)
    return types.int64 if argument_type == types.int32 else argument_type


class Kernel:
    """A function's IR for each signature, which its callers and its own entry point share."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.entry_options = EntryOptions()
        self._function = function
        self._options = DEFAULT_OPTIONS | options
        self._lowered: dict[tuple[Any, ...], Any] = {}

    def _lower_function(self, argument_types: Iterable[Any]) -> Any:
        """Return numba's `CompileResult`, without an entry point."""
        signature = tuple(argument_types)
        if signature in self._lowered:
            return self._lowered[signature]
        flags: Any = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, self._options)
        flags.no_compile = True
        # A sum that may be reordered is vectorised before it is inlined, so that it rounds alike in all callers.
        library_class = JITCodeLibrary if flags.fastmath else _IRLibrary
        context = cpu_target.target_context
        library = library_class(context.codegen(), self._function.__qualname__)
        with compile_timer.measure_compilation():
            self._lowered[signature] = compiler.compile_extra(
                cpu_target.typing_context, context, self._function, signature, None, flags, {}, library
            )
        return self._lowered[signature]

    def _compile_entry_point(self, argument_types: Iterable[Any]) -> Any:
        """Return numba's `CompileResult`, with an entry point and machine code that numba can cache."""
        lowered = self._lower_function(argument_types)
        context = lowered.target_context
        descriptor = lowered.fndesc
        options = self.entry_options
        library = _EntryLibrary(
            context.codegen(), descriptor.qualname, descriptor.llvm_cpython_wrapper_name, options
        )
        library.enable_object_caching()
        library.add_linking_library(lowered.library)
        with compile_timer.measure_compilation(), context.push_code_library(library):
            context.create_cpython_wrapper(
                library,
                descriptor,
                lowered.environment,
                lowered.call_helper,
                release_gil=options.releases_gil,
            )
            entry_point = context.get_executable(library, descriptor, lowered.environment)
        return lowered._replace(library=library, entry_point=entry_point)

    def create_pipeline_class(self) -> type:
        """Return the `pipeline_class` with which a numba dispatcher compiles this kernel as an entry point."""
        compile_entry_point = self._compile_entry_point

        class EntryPipeline(compiler.CompilerBase):
            def compile_extra(self, _: Callable[..., Any]) -> Any:
                return compile_entry_point(self.state.args)

        return EntryPipeline

    def register_callee(self, handle: Callable[..., Any]) -> None:
        """Make a call to `handle` in compiled code link to this kernel's IR."""
        lower_function = self._lower_function
        python_signature = inspect.signature(self._function)

        class CallTemplate(AbstractTemplate):
            key = handle

            def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
                bound = python_signature.bind(*arguments, **keywords).arguments
                argument_types = [
                    _normalize_type(bound[name]) if name in bound else types.Omitted(parameter.default)
                    for name, parameter in python_signature.parameters.items()
                ]
                return lower_function(argument_types).signature.replace(pysig=python_signature)

        def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lowered = lower_function(signature.args)
            context.add_linking_libs([lowered.library])
            return context.call_internal(builder, lowered.fndesc, signature, arguments)

        infer_global(handle, types.Function(CallTemplate))
        lower_builtin(handle, types.VarArg(types.Any))(emit_call)
