"""The processors that the engine is built for."""

import shutil
import sys
from typing import NamedTuple

from numpy._core._multiarray_umath import __cpu_features__ as features


class Target(NamedTuple):
    name: str
    triple: str
    cpu: str
    features: str  # for LLVM, and for choosing among the forms in platecam_kernels.forms
    needs: tuple[str, ...] = ()  # NumPy's names for what a Linux machine must have to run it; none without Linux

    @property
    def has_shared_libraries(self) -> bool:
        return bool(self.needs)


_X86, _ARM64 = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
# Within an architecture, the fastest comes first.
TARGETS = {
    target.name: target
    for target in (
        Target("x86_64-avx512", _X86, "x86-64-v4", "+avx2,+avx512vnni,-prefer-256-bit", ("AVX512_SKX", "AVX512VNNI")),
        Target("x86_64-avx2", _X86, "haswell", "+avx2", ("AVX2", "FMA3")),
        Target("x86_64", _X86, "x86-64-v2", "+ssse3", ("SSE42", "POPCNT")),
        Target("cortex-a76", _ARM64, "cortex-a76", "+dotprod", ("ASIMD", "ASIMDDP")),
        Target("cortex-a53", _ARM64, "cortex-a53", "", ("ASIMD",)),
        Target("cortex-a9", "armv7a-unknown-linux-gnueabihf", "cortex-a9", "+neon", ("NEON",)),
        Target("cortex-m7", "thumbv7em-unknown-none-gnueabi", "cortex-m7", "+dsp,+soft-float,-fpregs"),
        Target("hexagon", "hexagon-unknown-none-elf", "hexagonv66", "+hvxv66,+hvx-length128b"),
    )
}


def host_targets() -> list[Target]:
    """The targets whose libraries this process can load, fastest first."""
    return [
        target
        for target in TARGETS.values()
        if sys.platform == "linux"
        and target.has_shared_libraries
        and ("64" in target.triple) == (sys.maxsize > 2**32)
        and all(features.get(name) for name in target.needs)
    ]


def find_linker(target: Target) -> str | None:
    """LLVM's linker serves every target; GNU's only the one that it was made for."""
    machine, _, *system = target.triple.replace("armv7a", "arm").split("-")
    names = ["-".join([machine, *system, "ld"]), "ld.lld", *(f"ld.lld-{version}" for version in range(30, 13, -1))]
    if any(target.triple == own.triple for own in host_targets()):
        names.append("ld")
    return next(filter(None, map(shutil.which, names)), None)
