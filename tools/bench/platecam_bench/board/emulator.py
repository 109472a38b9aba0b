"""Links a target's objects with the test driver, and runs frames through them under qemu-user."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from platecam.core.results import MAX_SIDE_PX, READERS, Settings
from platecam.engine.build.kit import write_kit
from platecam.engine.build.targets import Target
from platecam.engine.compiled import records
from platecam.engine.library import Library
from platecam.engine.models import load_models, load_networks
from platecam_bench.programs import output_of, tool
from platecam_models import layout, store

HERE = Path(__file__).parent
QEMU = {
    "x86_64": ("qemu-x86_64", "-cpu", "Nehalem"),
    "x86_64-avx2": ("qemu-x86_64", "-cpu", "Haswell"),
    "cortex-a53": ("qemu-aarch64", "-cpu", "cortex-a53"),
    "cortex-a76": ("qemu-aarch64", "-cpu", "cortex-a76"),
    "cortex-a9": ("qemu-arm", "-cpu", "cortex-a9"),
    "cortex-m7": ("qemu-arm", "-cpu", "max"),  # qemu-user aborts with an M-profile core
    "hexagon": ("qemu-hexagon",),
}
_C_OPTIONS = {"x86_64": ["-mstackrealign"], "thumbv7em": ["-mfloat-abi=soft"], "hexagon": ["-G0"]}
FRAME_MS = 40
ANSWER = np.dtype([("count", "i4"), ("output", records.OUTPUT)])


class Job(NamedTuple):
    frames: Sequence[np.ndarray]
    reader: str = "fused"
    stills: int = 0  # this many of the last frames are read as lone pictures

    @property
    def settings(self) -> np.ndarray:
        height, width = self.frames[0].shape
        wanted = width, height, READERS.index(self.reader), Settings().min_plate_px, MAX_SIDE_PX, (0, 0, width, height)
        return np.array([wanted], records.SETTINGS)

    def calls(self) -> list[tuple[int, np.ndarray]]:
        """Each frame with the time since the last."""
        video = len(self.frames) - self.stills
        return [(FRAME_MS if i < video else records.STILL, frame) for i, frame in enumerate(self.frames)]


class Run(NamedTuple):
    answers: np.ndarray  # an ANSWER per frame
    arena: bytes  # after the last
    stack_bytes: int = 0


class Instruction(NamedTuple):
    address: int
    function: str
    text: str


def link_driver(target: Target, folder: Path) -> Path:
    """Writes the target's kit into `folder`, and returns a static program with no C library."""
    processor = "-march" if target.triple.startswith("x86") else "-mcpu"
    compiler = [tool("clang"), f"--target={target.triple}", f"{processor}={target.cpu}", "-O2", "-ffreestanding"]
    compiler += _C_OPTIONS.get(target.triple.split("-")[0], [])
    write_kit(target, Settings(), folder)
    objects = [folder / f"platecam-{target.name}.o", folder / f"platecam-models-{target.name}.o"]
    for name in ("driver", "runtime"):
        objects.append(folder / f"{name}-{target.name}.o")
        options = "-fno-pic", "-fno-stack-protector", "-fno-unwind-tables", "-fomit-frame-pointer", f"-I{folder}"
        output_of(*compiler, *options, "-c", HERE / f"{name}.c", "-o", objects[-1])
    output_of(tool("ld.lld"), "-static", *objects, "-o", program := folder / f"driver-{target.name}")
    return program


def run_emulated(target: Target, program: Path, job: Job, *qemu_options: str) -> Run:
    emulator, *cpu = QEMU[target.name]
    fed = b"".join([job.settings.tobytes(), *(np.int32(ms).tobytes() + f.tobytes() for ms, f in job.calls())])
    out = output_of(tool(emulator), *cpu, *qemu_options, program, stdin=fed)
    answers = np.frombuffer(out, ANSWER, len(job.frames))
    return Run(answers, out[answers.nbytes : -4], int.from_bytes(out[-4:], "little"))


def run_here(entries: Library, job: Job) -> Run:
    settings, output, answers = job.settings, layout.blank(records.OUTPUT), np.zeros(len(job.frames), ANSWER)
    arena = layout.blank(np.dtype(("V", entries.size(settings.ctypes.data))))
    memory = [each.ctypes.data for each in (arena, load_models(store.SHIPPED, ())[0], load_networks(store.SHIPPED))]
    entries.init(arena.ctypes.data, settings.ctypes.data, output.ctypes.data)
    for i, (elapsed_ms, frame) in enumerate(job.calls()):
        count = entries.step(*memory, frame.ctypes.data, frame.strides[0], elapsed_ms, 0, output.ctypes.data)
        answers[i] = count, output[0]
    return Run(answers, arena.tobytes())


def disassemble(target: Target, path: Path) -> list[Instruction]:
    features = [f"--mattr={target.features}"] if target.name == "hexagon" else []
    listing = output_of(tool("llvm-objdump"), "-d", "--no-show-raw-insn", *features, path).decode()
    instructions, function = [], ""
    for label, address, text in re.findall(r"^(?:[0-9a-f]+ <(.*)>:| *([0-9a-f]+):\s+(.*))$", listing, re.MULTILINE):
        function = label.removeprefix("py.") or function
        if text:
            instructions.append(Instruction(int(address, 16), function, " ".join(text.split())))
    return instructions
