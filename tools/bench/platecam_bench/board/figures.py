"""The suites that measure start-up and memory, the bare engine's size, and the built library against the JIT."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from platecam.core.errors import PlatecamError
from platecam.engine.build.targets import TARGETS
from platecam.engine.library import jit_library, library
from platecam_bench.board.clips import clips
from platecam_bench.board.emulator import QEMU, Job, link_driver, run_emulated, run_here
from platecam_bench.clips import write_clip
from platecam_bench.inputs import Inputs
from platecam_bench.programs import PLATECAM, output_of, tool
from platecam_bench.table import Row
from platecam_bench.timing import cost

# The kernel's own peak figure would include this process's memory from before the exec.
_WITH_PEAK = "from platecam.commands._main import main; main(); print(open('/proc/self/status').read())"


def memory(inputs: Inputs) -> Iterator[Row]:
    """A whole process: the time to its first result (median of 11), and its peak memory."""
    for name, frames in clips(inputs):
        with_plate = np.flatnonzero(run_here(library(), Job(frames, stills=len(frames))).answers["count"])
        if len(with_plate) < 4:
            raise PlatecamError(f"{name}: its first {len(frames)} frames show no plate")
        cv2.imwrite(str(picture := inputs.folder / "car.jpg"), frames[with_plate[3]])
        clip = write_clip(inputs.folder / "lane.mp4", frames, options={"preset": "medium", "crf": "23"})
        for call, path in (("read", picture), ("run", clip)):
            first_s = statistics.median(_first_line_s(call, path) for _ in range(11))
            status = output_of(sys.executable, "-c", _WITH_PEAK, call, path)
            peak_mib = int(status.partition(b"VmHWM:")[2].split()[0]) / 1024
            yield {"call": call, "input": name, "first_result_s": first_s, "peak_mib": peak_mib}


def _first_line_s(call: str, path: Path) -> float:
    with_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    began = time.perf_counter()
    with subprocess.Popen([*PLATECAM, call, "--json", str(path)], stdout=subprocess.PIPE, env=with_bytecode) as process:
        assert process.stdout
        line, took = process.stdout.readline(), time.perf_counter() - began
        process.communicate()
    if b'"text"' not in line:
        raise PlatecamError(f"the first result of `{call}` has no plate")
    return took


def bare(inputs: Inputs) -> Iterator[Row]:
    """All that the engine takes on each target, with no operating system. The stack is the deepest seen under QEMU."""
    for name, frames in clips(inputs):
        for target in QEMU:
            program = link_driver(TARGETS[target], folder := inputs.new_folder())
            run = run_emulated(TARGETS[target], program, Job(frames[:120], stills=20))
            objects = folder / f"platecam-{target}.o", folder / f"platecam-models-{target}.o"
            code, models = (int(output_of(tool("llvm-size"), path).splitlines()[1].split()[3]) for path in objects)
            arena = len(run.arena) + run.answers.itemsize
            parts = {"code": code, "models": models, "arena": arena, "stack": run.stack_bytes}
            sizes = {f"{part}_kib": round(size / 1024) for part, size in parts.items()}
            yield {"target": target, "input": name, **sizes, "all_mib": sum(parts.values()) / 2**20}


def jit(inputs: Inputs) -> Iterator[Row]:
    """A frame in the built library and under the JIT, in turns, best of nine. `met`: both gave the same bytes."""
    import numba  # noqa: F401  (so that its absence is named)

    # Numba's cache is filled elsewhere, since this process may have changed LLVM's options.
    output_of(sys.executable, "-c", "from platecam.engine.library import jit_library; jit_library()")
    engines = library(), jit_library()
    for name, frames in clips(inputs):
        for job in (Job(frames), Job(frames, "svm"), Job(frames, stills=len(frames))):
            runs = [partial(run_here, entries, job) for entries in engines]
            same = len({run().answers.tobytes() for run in runs}) == 1
            built_us, jit_us = np.min([[cost(run).cpu_ms for run in runs] for _ in range(9)], 0) * 1e3 / len(frames)
            kind = {"input": name, "as": "stills" if job.stills else "video", "reader": job.reader}
            yield kind | {"built_us": built_us, "jit_us": jit_us, "met": same}
