"""From the front end's LLVM code to one target's object files."""

from typing import Any

from llvmlite import binding, ir

from platecam.engine.build.targets import Target
from platecam_kernels.dot import DOT4, DOT16, FOUR_SUMS_FIT
from platecam_kernels.lookup import LOOK_UP
from platecam_kernels.simd import LANES_THAT_PAY, MASK_BITS

binding.initialize_all_targets()
binding.initialize_all_asmprinters()
binding.set_option("", "-unroll-runtime=false")  # the hot loops fill the registers as they are written


def _machine(target: Target) -> Any:
    return binding.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=3, reloc="pic", codemodel="default"
    )


def _for_target(module: Any, machine: Any) -> Any:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def engine_object(bitcode: bytes, target: Target, exports: dict[str, str]) -> bytes:
    """`exports` maps each entry to its symbol. Everything else becomes local."""
    machine, forms = _machine(target), ir.Module()
    for operation in (DOT4, DOT16, FOUR_SUMS_FIT, LANES_THAT_PAY, LOOK_UP, MASK_BITS):
        operation.define(forms, target.triple, target.features)
    module = _for_target(binding.parse_bitcode(bitcode), machine)
    module.link_in(_for_target(binding.parse_assembly(str(forms)), machine))
    for value in (*module.functions, *module.global_variables):
        if value.name in exports:
            value.name = exports[value.name]
        elif not value.is_declaration:
            value.linkage = "internal"
    for function in module.functions:
        function.add_function_attribute("nounwind")  # or ARM objects call for the C++ unwinder
    module.verify()
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


def data_object(target: Target, blobs: dict[str, bytes]) -> bytes:
    """Read-only symbols, each on a cache line and in a section of its own, so that a linker can drop the unused."""
    machine, module = _machine(target), ir.Module()
    for name, blob in blobs.items():
        variable = ir.GlobalVariable(module, ir.ArrayType(ir.IntType(8), len(blob)), name)
        variable.initializer = variable.value_type(bytearray(blob))
        variable.global_constant, variable.align, variable.section = True, 64, f".rodata.{name}"
    return machine.emit_object(_for_target(binding.parse_assembly(str(module)), machine))
