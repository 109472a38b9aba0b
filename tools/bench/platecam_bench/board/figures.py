"""Measures start-up, memory, the bare engine's size, and the built library against the JIT."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from platecam.engine.build.targets import TARGETS
from platecam.engine.library import jit_library, library
from platecam_bench.board.clips import HEIGHT, WIDTH, add_clip_options, chosen_frames
from platecam_bench.board.emulator import QEMU, Job, link_driver, output_of, run_emulated, run_here, tool

PLATECAM = Path(sys.executable).with_name("platecam")
# The kernel's own peak figure would include this process's memory from before the exec.
_WITH_PEAK = "import sys, platecam.commands._main as m; m.main(); sys.stderr.write(open('/proc/self/status').read())"


def _first_line_s(*arguments: str | Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen([PLATECAM, *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout
        line, took = json.loads(process.stdout.readline()), time.perf_counter() - start
        process.communicate()
    assert line.get("text") or line["plates"], line
    return took


def start_and_memory(frames: list[np.ndarray], folder: Path) -> None:
    counts = run_here(library(), Job(frames, stills=len(frames))).answers["count"]
    cv2.imwrite(str(picture := folder / "car.jpg"), frames[int(np.flatnonzero(counts)[3])])
    encode = "-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{WIDTH}x{HEIGHT}", "-i", "-", "-pix_fmt", "yuv420p"
    output_of(tool("ffmpeg"), *encode, clip := folder / "lane.mp4", stdin=np.array(frames).tobytes())
    for verb, path in (("read", picture), ("run", clip)):
        times = [_first_line_s(verb, "--json", path) for _ in range(11)]
        status = subprocess.run([sys.executable, "-c", _WITH_PEAK, verb, path], capture_output=True, text=True).stderr
        peak_mib = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        print(f"{verb} {path.name}: first result after {statistics.median(times):.3f} s, peak {peak_mib:.1f} MiB")


def bare_sizes(frames: list[np.ndarray], folder: Path) -> None:
    for name in QEMU:
        run = run_emulated(TARGETS[name], link_driver(TARGETS[name], folder), Job(frames[:120], stills=20))
        objects = folder / f"platecam-{name}.o", folder / f"platecam-models-{name}.o"
        code, models = (int(output_of(tool("llvm-size"), path).splitlines()[1].split()[3]) for path in objects)
        parts = {
            "code": code,
            "models": models,
            "arena": len(run.arena) + run.answers.itemsize,
            "stack": run.stack_bytes,
        }
        listed = ", ".join(f"{part} {size / 1024:.0f}" for part, size in parts.items())
        print(f"{name}: {listed} KiB; {sum(parts.values()) / 2**20:.2f} MiB")


def against_jit(frames: list[np.ndarray], folder: Path) -> None:
    """In turns, and the best of nine, so that both meet the same machine."""
    # Numba's cache is filled elsewhere, since this process has changed LLVM's options.
    compile_jit = "from platecam.engine.library import jit_library; jit_library()"
    output_of(sys.executable, "-c", compile_jit)
    engines = library(), jit_library()
    for job in (Job(frames), Job(frames, "svm"), Job(frames, stills=len(frames))):
        assert run_here(engines[0], job).answers.tobytes() == run_here(engines[1], job).answers.tobytes()
        times: tuple[list[float], ...] = [], []
        for _ in range(9):
            for entries, own in zip(engines, times, strict=True):
                start = time.thread_time()
                run_here(entries, job)
                own.append((time.thread_time() - start) / len(frames) * 1e6)
        kind = "stills" if job.stills else "video"
        print(f"{job.reader} reader, {kind}: built {min(times[0]):.1f} us a frame, JIT {min(times[1]):.1f}; same bytes")


def main() -> None:
    measures = {"start": start_and_memory, "size": bare_sizes, "jit": against_jit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures)
    add_clip_options(parser)
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    frames = chosen_frames(args)
    for name in [args.only] if args.only else measures:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](frames, Path(folder))


if __name__ == "__main__":
    main()
